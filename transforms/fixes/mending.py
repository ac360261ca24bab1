"""Mends a TF1 program as its author evidently meant it, and then migrates it as usual."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from transforms.analysis.explore import Analyser
from transforms.analysis.facts import Facts
from transforms.analysis.project import Project
from transforms.editing import Editors
from transforms.findings import Code, Finding, Severity
from transforms.fixes import control_blocks, metrics, steps, update_ops
from transforms.fixes.proposals import Fix, NotEvident, announced, declined
from transforms.options import Options
from transforms.rewriting import Rewritten, in_original, rewrite

# Each warning of one code, with a function that gives its fix or raises NotEvident.
Warnings = Callable[[Facts], Mapping[Finding, Callable[[], Fix]]]

# A mended block comes first, since it may be what runs the updates, or the train op itself.
_FIXERS: dict[Code, Warnings] = {
    Code.EMPTY_CONTROL_BLOCK: control_blocks.warnings,
    Code.UPDATES_NEVER_RUN: update_ops.warnings,
    Code.FROZEN_SCHEDULE: steps.warnings,
    Code.UNSAVED_METRIC: metrics.warnings,
}


def rewrite_with_fixes(original: Project, options: Options) -> Rewritten:
    if not options.fixes:
        return rewrite(original, options)
    analyse = Analyser()
    facts = analyse(original)
    outcomes: list[Finding] = []
    for code, warnings in _FIXERS.items():
        if code in options.fixes:
            facts, found = _mend(original, facts, warnings, analyse)
            outcomes += found
    mended = facts.project
    result = rewrite(mended, options)
    if any(outcome.code is Code.TRAINING_CHANGED for outcome in outcomes) and _obstacles(result):
        faithful = rewrite(original, replace(options, fixes=frozenset()))
        if result.refusal or len(_obstacles(faithful)) < len(_obstacles(result)):
            reason = f"the mended program would not migrate: {_obstacles(result)[0].message}"
            faithful.findings = [
                declined(found, reason) if found.code in options.fixes else found
                for found in faithful.findings
            ]
            return faithful
    others = [
        in_original(found, original, mended) for found in result.findings if found.code not in options.fixes
    ]
    result.findings = [*outcomes, *others]
    changed = {path: m.text for path, m in mended.modules.items() if m.text != original.modules[path].text}
    result.texts = changed | result.texts
    return result


def _obstacles(result: Rewritten) -> list[Finding]:
    left = [finding for finding in result.findings if finding.code.severity is not Severity.WARNING]
    return [result.refusal] if result.refusal else left


def _mend(
    original: Project, facts: Facts, warnings: Warnings, analyse: Analyser
) -> tuple[Facts, list[Finding]]:
    """An edit is kept only if the analysis of the edited program no longer gives the warning."""
    fixes: dict[Finding, Fix] = {}
    outcomes = []
    for found, propose in warnings(facts).items():
        warning = in_original(found, original, facts.project)
        try:
            fixes[warning] = propose()
        except NotEvident as reason:
            outcomes.append(declined(warning, str(reason)))
    while fixes:
        editors = Editors()
        for fix in fixes.values():
            fix.edit(editors)
        if not (texts := editors.results()):
            break
        mended = analyse(facts.project.with_texts(texts))
        left = [in_original(found, original, mended.project) for found in warnings(mended)]
        failed = [old for old in fixes if any((old.path, old.line) == (new.path, new.line) for new in left)]
        if not failed and len(left) <= len(outcomes):
            facts = mended
            break
        for warning in failed or list(fixes):
            del fixes[warning]
            outcomes.append(declined(warning, "the usual edit would not cure it here"))
    return facts, [*outcomes, *(announced(warning, fix.change) for warning, fix in fixes.items())]
