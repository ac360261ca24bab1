"""Functions that nothing calls are left as they are, if they would hold up their program."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from transforms.analysis.explore import Analyser
from transforms.analysis.facts import Facts, Site
from transforms.analysis.uncalled import is_test
from transforms.analysis.values import name_of_scope
from transforms.findings import Finding
from transforms.passes.context import Context
from transforms.plan.decisions import REFUSALS_ONE_BY_ONE, Refusal

_TOO_LARGE_FOR_TESTS = 30_000  # statements followed; each refused test would cost half a minute


class LeftOut:
    def __init__(self, analyse: Analyser) -> None:
        self._analyse = analyse
        self._reasons: dict[str, Finding] = {}
        self._repeats: Counter[Finding] = Counter()

    def take(self, facts: Facts, refusal: Refusal) -> bool:
        """Returns whether the refusal came from such a function, which the next analysis then skips."""
        skipped: set[ast.AST] = set(self._analyse.skipped_in(facts.project))
        first = facts.uncalled_root(refusal.site)
        if first is None or first.node in skipped:
            return False
        self._repeats[refusal.finding] += 1
        for site, finding in self._refused(facts, refusal):
            if (root := facts.uncalled_root(site)) and root.node not in skipped:
                self._analyse.skip(root)
                skipped.add(root.node)
                self._reasons[name_of_scope(root.node)] = finding
        return True

    def _refused(self, facts: Facts, refusal: Refusal) -> Iterator[tuple[Site, Finding]]:
        """A file of tests must not cost an analysis for each test."""
        yield refusal.site, refusal.finding
        if self._repeats.total() > REFUSALS_ONE_BY_ONE:
            yield from ((other.site, other.finding) for other in refusal.others)
        if self._repeats[refusal.finding] >= REFUSALS_ONE_BY_ONE:  # a helper that holds up whoever calls it
            alike = (site for site in facts.sites if site.statement is refusal.site.statement)
            yield from ((site, refusal.finding) for site in alike)
        if len(facts.sites) > _TOO_LARGE_FOR_TESTS and _is_in_test(facts, refusal.site):
            reason = replace(refusal.finding, message="its program is too large to try its tests one by one")
            yield from ((site, reason) for site in facts.sites if site.is_root and _is_in_test(facts, site))

    def report(self, context: Context) -> None:
        for function, module in self._analyse.skipped_in(context.facts.project).items():
            reason = self._reasons[function.name]
            message = f"nothing here calls {function.name}(), and it is still TF1: {reason.message}"
            advice = "migrate it together with its callers, or delete it"
            context.report(module, function, reason.code, message, advice)


def _is_in_test(facts: Facts, site: Site) -> bool:
    root = facts.uncalled_root(site)
    return root is not None and is_test(root.module.path)
