"""Writes a report as one self-contained HTML page, with no script."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape

from migrate.verify.report import Phase, Report, VariableRow
from migrate.verify.terminal import describe_side, describe_speed_up, headline

_WIDTH, _HEIGHT, _LEFT, _MARGIN = 460, 220, 62, 24
_STYLE = """
:root { color-scheme: light dark; --original: #1c7ed6; --migrated: #e8590c; --rule: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; color: #e03131 } h1.equivalent { color: #2f9e44 } h1.inconclusive { color: #f08c00 }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(19rem, 1fr)); gap: 0 2rem }
figure { margin: 0 0 1rem; max-width: 30rem } figcaption { font-size: 13px } svg { width: 100% }
svg text { font-size: 11px; fill: currentColor } svg line { stroke: var(--rule) }
polyline { fill: none; stroke-width: 1.6; stroke: currentColor; stroke-linecap: round }
.original { color: var(--original) } polyline.original { stroke-width: 4; opacity: .45 }
.migrated { color: var(--migrated) } .limit, tr.over { color: #e03131 } polyline.limit { stroke-dasharray: 5 }
.scroll, pre { overflow-x: auto } table { border-collapse: collapse; font-size: 13px; width: 100% }
th, td { text-align: left; padding: .2rem .8rem .2rem 0; border-bottom: 1px solid var(--rule) }
td { white-space: nowrap } td:nth-child(2), td:nth-child(3) { white-space: normal; overflow-wrap: anywhere }
table { min-width: 44rem } p, li { overflow-wrap: break-word }
"""

_LEGEND = '<b class="original">original</b>, <b class="migrated">migrated</b>'

Series = tuple[str, Sequence[float], Sequence[float | None]]


def render(report: Report) -> str:
    outcome = report.outcome
    lines = (("Original", outcome.original_line), ("Migrated", outcome.migrated_line))
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>tflift verify: {outcome.verdict.value}</title><style>{_STYLE}</style>",
        f'<h1 class="{outcome.verdict.value}">{escape(headline(outcome))}</h1>',
        f"<p>{escape(outcome.reason[:1].upper() + outcome.reason[1:])}.</p>",
        *(f"<div>{side}: <code>{escape(line)}</code></div>" for side, line in lines if line),
        f"<p>Speed-up: {describe_speed_up(report.speed_up)}.</p>" if report.speed_up else "",
        f"<pre>{escape(outcome.log)}</pre>" if outcome.log else "",
        *(_phase(number, phase) for number, phase in enumerate(report.phases, 1)),
        '<div class="columns">',
        _list("Compared", report.compared),
        _list("Not compared", report.not_compared),
        "</div>",
        _list("Runs", [f"{name.capitalize()}: {describe_side(side)}" for name, side in report.sides.items()]),
        _table(report.matches),
    ]
    return "\n".join(filter(None, parts)) + "\n</html>\n"


def _list(title: str, items: list[str]) -> str:
    entries = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f"<section><h2>{title}</h2><ul>{entries}</ul></section>" if items else ""


def _phase(number: int, phase: Phase) -> str:
    figures = [
        _figure(
            f"Free-running {escape(curve.title)}: {_LEGEND}",
            [("original", curve.steps, curve.original), ("migrated", curve.steps, curve.migrated)],
        )
        for curve in phase.curves
    ]
    if phase.deviations:
        steps = range(1, len(phase.deviations) + 1)
        logs = [math.log10(min(max(deviation, 1e-4), 1e6)) for deviation in phase.deviations]
        caption = 'Largest one-step difference, in multiples of its <b class="limit">threshold</b>'
        figures.append(
            _figure(caption, [("", steps, logs), ("limit", steps, [0.0] * len(logs))], powers=True)
        )
    title = f"Phase {number}: {phase.steps_compared:,} of {phase.steps_run:,} steps compared"
    return f'<h2>{title}</h2><div class="columns">{"".join(figures)}</div>'


def _figure(caption: str, series: list[Series], powers: bool = False) -> str:
    lines = [
        (name, [(x, y) for x, y in zip(xs, ys, strict=True) if y is not None and math.isfinite(y)])
        for name, xs, ys in series
    ]
    points = [point for _, line in lines for point in line]
    if not points:
        return ""
    (first, last), (low, high) = ((min(values), max(values)) for values in zip(*points, strict=True))
    ticks = [low + (high - low) * quarter / 4 for quarter in range(5)]
    if powers:
        low, high = math.floor(low), math.ceil(high + 0.1)
        ticks = list(range(low, high + 1))

    def place(x: float, y: float) -> tuple[float, float]:
        across = _LEFT + (x - first) / (last - first or 1) * (_WIDTH - _LEFT - 4)
        return round(across, 1), round(_HEIGHT - _MARGIN - (y - low) / (high - low or 1) * (_HEIGHT - 34), 1)

    shapes = []
    for tick in ticks:
        y, label = place(first, tick)[1], 10.0**tick if powers else tick
        shapes.append(f'<line x1="{_LEFT}" x2="{_WIDTH}" y1="{y}" y2="{y}"/>')
        shapes.append(f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{label:.4g}</text>')
    shapes.append(f'<text x="{_LEFT}" y="{_HEIGHT - 6}">step {first}</text>')
    shapes.append(f'<text x="{_WIDTH}" y="{_HEIGHT - 6}" text-anchor="end">{last}</text>')
    for name, line in lines:
        path = " ".join("{},{}".format(*place(x, y)) for x, y in line + line[-1:])
        shapes.append(f'<polyline class="{name}" points="{path}"/>')
    image = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(shapes)}</svg>'
    return f"<figure><figcaption>{caption}</figcaption>{image}</figure>"


def _table(rows: list[VariableRow]) -> str:
    if not rows:
        return ""
    heads = ("Phase", "Original", "Migrated", "Shape", "Matched by", "Difference", "Threshold")
    body = ["<tr>" + "".join(f"<th>{head}</th>" for head in heads) + "</tr>"]
    for row in rows:
        shares = ["" if share is None else f"{share:.1e}" for share in (row.deviation, row.threshold)]
        migrated = "the same" if row.migrated_name == row.name else row.migrated_name or "none"
        cells = [str(row.phase), row.name, migrated, str(row.shape), row.matched_by or ""]
        over = row.deviation is not None and not row.deviation <= (row.threshold or 0)
        start = '<tr class="over">' if over else "<tr>"
        body.append(start + "".join(f"<td>{escape(cell)}</td>" for cell in cells + shares) + "</tr>")
    note = "<p>Both figures are shares of the variable's update, at the step where it did worst.</p>"
    return f'<h2>Variables</h2>{note}<div class="scroll"><table>{"".join(body)}</table></div>'
