"""`diff --html`: one self-contained page with no script, with findings and reasons beside their lines."""

from __future__ import annotations

import html
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from migrate import report
from migrate.api import Change, Finding, Plan
from migrate.patch import count_lines
from migrate.review.alignment import Line, Row, align, differences
from migrate.review.explain import explanation
from migrate.review.groups import is_support
from migrate.review.reasons import explain_rows, support_summaries
from migrate.review.terminal import counted, printable

_CONTEXT = 3
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">"""
_COLUMNS = (
    '<div class="part heads"><div class="row"><span></span><span>Before</span><span></span><span>After</span>'
    "</div><aside>Why</aside></div>"
)
_ABOUT_SUPPORT = (
    "<p>The parts of TF1's behaviour that this program needs and that TF2 and Keras lack. "
    "It is yours to keep, and needs only TensorFlow.</p>"
)


def render(plan: Plan) -> str:
    changes = {change.path: change for change in plan.changes}
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in plan.findings:
        findings[finding.path].append(finding)
    paths = sorted({*changes, *findings}, key=lambda p: (is_support(p), p not in plan.project.sources, p))
    support: dict[str, str] = {}
    for path in filter(is_support, changes):
        support |= support_summaries(plan.texts_of(changes[path])[1])
    page = _Page(plan, paths, support)
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    parts = [
        _HEAD,
        f"<title>tflift diff: {_escaped(plan.root.name)}</title><style>\n{style}</style>",
        *page.summary(changes),
        *(part for path in paths for part in page.file(path, changes.get(path), findings[path])),
        *page.glossary(),
    ]
    return "\n".join(parts) + "\n</html>\n"


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _with_code(markdown: str) -> str:
    return re.sub("`([^`]*)`", r"<code>\1</code>", _escaped(" ".join(markdown.split())))


class _Page:
    """Ids are numbers, so that no name from the user's project stands in an attribute."""

    def __init__(self, plan: Plan, paths: Sequence[str], support: Mapping[str, str]) -> None:
        self.plan, self.support = plan, support
        self.file_ids = {path: f"file-{number}" for number, path in enumerate(paths)}
        self.finding_ids = {finding: f"finding-{number}" for number, finding in enumerate(plan.findings)}
        self.statuses = report.file_statuses(plan)

    def summary(self, changes: Mapping[str, Change]) -> Iterator[str]:
        plan = self.plan
        yield f"<h1>Migration of {_escaped(plan.root.name)}</h1>"
        yield f"<p>{_escaped(report.totals(plan, written=False))}</p>"
        entries = [
            f'<code>{_escaped(report.entry_name(plan, entry))}</code>: <b class="{kind}">{verdict}</b> '
            + _escaped(rest)
            for entry in plan.entry_points
            for verdict, rest in [report.outlook(plan, entry, self.statuses)]
            for kind in ["good" if entry.complete or entry.runs else "bad"]
        ]
        yield _list("Entry points", entries)
        models = [f"<code>{_escaped(m.path)}</code>: {_escaped(report.model_form(m))}" for m in plan.models]
        yield _list("Models", models)
        findings = [
            f'<a href="#{self.finding_ids[f]}"><code>{_escaped(f.path)}:{f.line}</code></a> {_worded(f)}'
            for f in plan.findings
        ]
        yield _list("Findings", findings)
        files = [
            f'<a href="#{id_}"><code>{_escaped(path)}</code></a> {self._status(path, changes.get(path))}'
            for path, id_ in self.file_ids.items()
        ]
        yield _list("Files", files)

    def file(self, path: str, change: Change | None, findings: list[Finding]) -> Iterator[str]:
        source = self.plan.project.sources.get(path)
        before, after = self.plan.texts_of(change) if change else (source.text if source else "",) * 2
        state = "" if is_support(path) and not findings else " open"
        yield f'<details class="file" id="{self.file_ids[path]}"{state}>'
        yield f"<summary>{_escaped(path)} {self._status(path, change)}</summary>"
        is_new = change is not None and (change.before is None or is_support(path))
        rows = [] if is_new else align(before, after)
        if rows:
            yield _COLUMNS
            yield from self._parts(rows, findings)
        else:
            yield from map(self._finding, findings)
        if is_new:
            yield _ABOUT_SUPPORT if is_support(path) else ""
            yield "<pre>\n" + "\n".join(map(_escaped, after.split("\n"))) + "</pre>"
        yield "</details>"

    def glossary(self) -> Iterator[str]:
        if codes := sorted({finding.code for finding in self.plan.findings}, key=lambda code: code.value):
            yield "<h2>What the findings mean</h2><dl>"
            for page in map(explanation, codes):
                yield f'<dt id="{page.code.value}">{page.code.value} {_escaped(page.title)}</dt>'
                yield f"<dd>{_with_code(page.reason)}</dd>"
            yield "</dl>"

    def _status(self, path: str, change: Change | None) -> str:
        lines = ", +{} -{}".format(*count_lines([change])) if change else ""
        return f"<small>{self.statuses.get(path, 'not given')}{lines}</small>"

    def _finding(self, finding: Finding) -> str:
        kind, id_ = finding.code.severity.value, self.finding_ids[finding]
        return f'<p class="finding {kind}" id="{id_}">{_worded(finding)}</p>'

    def _parts(self, rows: list[Row], findings: list[Finding]) -> Iterator[str]:
        """A part is a row with notes and the rows up to the next one. What is far from any is folded."""
        places = [index for index, row in enumerate(rows) if row.old] or [0]
        notes: dict[int, list[str]] = defaultdict(list)
        flags: dict[int, str] = {}
        for finding in findings:
            index = places[min(max(finding.line, 1), len(places)) - 1]
            notes[index].append(self._finding(finding))
            flags.setdefault(index, f" flagged {finding.code.severity.value}")
        for index, reasons in explain_rows(rows, self.support).items():
            notes[index] += (
                f'<p class="note"><b>{_escaped(r.topic)}.</b> {_with_code(r.text)}</p>' for r in reasons
            )

        drawn = [_row(row, flags.get(index, "")) for index, row in enumerate(rows)]
        marked = (index for index, row in enumerate(rows) if row.is_changed or index in notes)
        near = {index + offset for index in marked for offset in range(-_CONTEXT, _CONTEXT + 1)}
        for is_near, group in itertools.groupby(range(len(rows)), near.__contains__):
            indices = list(group)
            starts = [index for index in indices if index in notes or index == indices[0]]
            parts = "\n".join(
                f'<div class="part"><div>{"".join(drawn[start:end])}'
                f"</div><aside>{''.join(notes.get(start, ()))}</aside></div>"
                for start, end in itertools.pairwise([*starts, indices[-1] + 1])
            )
            if is_near or len(indices) <= _CONTEXT:
                yield parts
            else:
                label = counted(len(indices), "unchanged line")
                yield f'<details class="fold"><summary>{label}</summary>{parts}</details>'


def _list(title: str, items: list[str]) -> str:
    return f"<h2>{title}</h2><ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>" if items else ""


def _worded(finding: Finding) -> str:
    code, kind = finding.code.value, finding.code.severity.value
    words = _escaped(f"{finding.message}; {finding.advice}")
    return f'<a class="code {kind}" href="#{code}">{code}</a> {words}'


def _row(row: Row, flag: str) -> str:
    old, new = differences(row)
    kinds = (" old", " new") if row.is_changed else ("", "")
    return f'<div class="row{flag}">{_side(row.old, old, kinds[0])}{_side(row.new, new, kinds[1])}</div>\n'


def _side(line: Line | None, pieces: list[tuple[str, bool]], kind: str) -> str:
    if line is None:
        return '<span class="absent"></span><span class="absent"></span>'
    text = "".join(f"<mark>{_escaped(p)}</mark>" if is_edit and p else _escaped(p) for p, is_edit in pieces)
    return f'<span class="number{kind}">{line.number}</span><span class="text{kind}">{text}</span>'
