"""Functions that nothing calls are left as they are, if they would hold up their program.

Each one that goes costs another analysis. So the more that has been spent, the more go at once.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from transforms.analysis.explore import Analyser, full_name
from transforms.analysis.facts import Facts, Frame, Site
from transforms.analysis.project import Module, Project
from transforms.analysis.uncalled import is_test
from transforms.editing import Editor, Editors
from transforms.findings import Code, Finding
from transforms.passes.context import Context
from transforms.plan.decisions import REFUSALS_ONE_BY_ONE, Refusal
from transforms.rendering import Renderer

# In statements followed: by one analysis, and then by all those that ended in a refusal.
_TOO_LARGE_FOR_TESTS = 30_000  # each refused test would cost half a minute
_SPENT_FOR_HASTE = 30_000  # from here on, all that reach a refused statement go together
_SPENT_FOR_RUNNERS = 200_000  # then all that run or train a graph, from which nearly all refusals come
_SPENT_FOR_ALL = 500_000
_TOO_LARGE = "its program is too large to try such functions one by one"


class LeftOut:
    def __init__(self, analyse: Analyser) -> None:
        self._analyse = analyse
        self._reasons: dict[tuple[str, str], tuple[Code, str]] = {}
        self._repeats: Counter[Finding] = Counter()
        self._spent = 0

    def take(self, facts: Facts, refusal: Refusal) -> bool:
        """Returns whether the refusal came from such a function, which the next analysis then skips."""
        first = facts.uncalled_root(refusal.site)
        if first is None or first.node in self._analyse.skipped_in(facts.project):
            return False
        self._repeats[refusal.finding] += 1
        self._spent += len(facts.sites)
        for frame, finding in self._refused(facts, refusal):
            self._skip(frame.module, frame.node, finding.code, finding.message)
        if self._spent > _SPENT_FOR_ALL:
            self.take_all(facts.project)
        elif self._spent > _SPENT_FOR_RUNNERS:
            for frame in _leading_to(facts, filter(_runs_or_trains, facts.sites)):
                self._skip(frame.module, frame.node, Code.UNSUPPORTED_SHAPE, _TOO_LARGE)
        return True

    def take_all(self, project: Project) -> None:
        for module in filter(project.uses_tensorflow, project.modules.values()):
            for function in module.nodes_of(ast.FunctionDef):
                self._skip(module, function, Code.UNSUPPORTED_SHAPE, _TOO_LARGE)

    def _skip(self, module: Module, function: ast.AST, code: Code, reason: str) -> None:
        self._analyse.skip(module, function)
        self._reasons.setdefault(full_name(module, function), (code, reason))

    def _refused(self, facts: Facts, refusal: Refusal) -> Iterator[tuple[Frame, Finding]]:
        """A file of tests must not cost an analysis for each test."""
        is_hasty, is_in_test = self._spent > _SPENT_FOR_HASTE, _is_in_test(facts, refusal.site)
        refusals = [refusal, *refusal.others]
        for each in refusals if is_hasty or self._repeats.total() > REFUSALS_ONE_BY_ONE else [refusal]:
            holds_up_all = each is refusal and (
                is_in_test or self._repeats[each.finding] >= REFUSALS_ONE_BY_ONE
            )
            sites = _with_other_runs(facts, each.site) if is_hasty or holds_up_all else [each.site]
            frames = self._in_haste(facts, each, sites) if is_hasty else _roots(facts, sites)
            yield from ((frame, each.finding) for frame in frames)
        if is_in_test and len(facts.sites) > _TOO_LARGE_FOR_TESTS:
            reason = replace(refusal.finding, message="its program is too large to try its tests one by one")
            tests = (site for site in facts.sites if site.is_root and _is_in_test(facts, site))
            yield from ((root, reason) for root in _roots(facts, tests))

    def _in_haste(self, facts: Facts, refusal: Refusal, sites: list[Site]) -> list[Frame]:
        # A helper on the way may be fine by itself, unless the refusal has come back without its callers.
        frames = _leading_to(facts, sites) if self._repeats[refusal.finding] > 1 else _roots(facts, sites)
        spares_library = _is_in_test(facts, refusal.site)  # scripts may need it
        return [frame for frame in frames if not spares_library or is_test(frame.module.path)]

    def put_back(self, facts: Facts, original: Project) -> Project:
        """The program, less what preparations have done to the skipped functions that nothing calls."""
        called = {
            frame.node
            for frame in facts.frames
            if frame.sites and facts.uncalled_root(frame.sites[0]) is not frame
        }
        skipped, editors = self._analyse.skipped_in(facts.project), Editors()
        for function, module in skipped.items():
            before = original.modules[module.path]
            if function in called or module.text == before.text:
                continue
            versions = [f for f in before.nodes_of(ast.FunctionDef) if f.name == function.name]
            versions = [f for f in versions if full_name(before, f) == full_name(module, function)]
            old = Editor(before)
            if len(versions) == 1 and old.source(versions[0]) != editors[module].source(function):
                editors[module].replace(function, Renderer(old).statement(versions[0], with_comments=False))
        return facts.project.with_texts(editors.results())

    def report(self, context: Context) -> None:
        """One that was skipped is still migrated if something else calls it."""
        skipped = self._analyse.skipped_in(context.facts.project)
        left = skipped.keys() - {frame.node for frame in context.facts.frames} if skipped else set()
        for function, module in skipped.items():
            if function in left and left.isdisjoint(module.ancestors(function)):
                code, reason = self._reasons[full_name(module, function)]
                message = f"nothing here calls {function.name}(), and it is still TF1: {reason}"
                advice = "migrate it together with its callers, or delete it"
                context.report(module, function, code, message, advice)


def _with_other_runs(facts: Facts, site: Site) -> list[Site]:
    return [site, *(other for other in facts.sites if other.statement is site.statement)]


def _roots(facts: Facts, sites: Iterable[Site]) -> list[Frame]:
    return [root for root in map(facts.uncalled_root, sites) if root]


def _leading_to(facts: Facts, sites: Iterable[Site]) -> list[Frame]:
    """The calls on the way to these sites, in code that nothing calls. Each would be tried in its turn."""
    found: dict[Frame, None] = {}
    for site in sites:
        for frame in (outer.frame for outer in site.stack()):
            if frame in found or frame.start < facts.called_until:
                break
            found[frame] = None
    return [frame for frame in found if isinstance(frame.node, ast.FunctionDef)]


def _runs_or_trains(site: Site) -> bool:
    return site.is_root or any(node.takes_gradients for node in site.nodes)


def _is_in_test(facts: Facts, site: Site) -> bool:
    root = facts.uncalled_root(site)
    return root is not None and is_test(root.module.path)
