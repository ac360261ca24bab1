"""Shows a report in the terminal."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from migrate.verify.report import Curve, Outcome, Report, Side, Verdict

_HEIGHT = 9
_MOST_PLOTS = 6
_ORIGINAL, _MIGRATED, _BOTH = ("o", "cyan"), ("x", "magenta"), ("*", "green")
_COLOURS = {Verdict.EQUIVALENT: "green", Verdict.INCONCLUSIVE: "yellow"}


def show(report: Report, console: Console) -> None:
    curves = [(n, curve) for n, phase in enumerate(report.phases, 1) for curve in phase.curves]
    for number, curve in curves[:_MOST_PLOTS]:
        title = (
            f"Phase {number}, {curve.title}" if len(report.phases) > 1 else curve.title.replace("l", "L", 1)
        )
        console.print(Text(title, "bold"))
        console.print(plot(curve, min(console.width, 100)), no_wrap=True, crop=True)
    if len(curves) > _MOST_PLOTS:
        console.print(f"{len(curves) - _MOST_PLOTS} more curves are in the --html and --json reports.\n")

    rows = [(name.capitalize(), describe_side(side)) for name, side in report.sides.items()]
    rows += [("Speed-up", describe_speed_up(report.speed_up))] if report.speed_up else []
    for number, phase in enumerate(report.phases, 1):
        text = f"{phase.steps_compared:,} of {phase.steps_run:,} steps compared"
        if phase.deviations:
            text += f"; largest difference {max(phase.deviations):.2g} x its threshold"
        rows.append((f"Phase {number}", text))
    for title, items in (("Compared", report.compared), ("Not compared", report.not_compared)):
        rows += [("" if index else title, item) for index, item in enumerate(items)]
    indent = max((len(label) + 2 for label, _ in rows), default=0)
    for label, text in rows:
        lines = textwrap.wrap(text, max(30, console.width - indent), subsequent_indent="  ")
        body = ("\n" + " " * indent).join(lines)
        console.print(Text.assemble((label.ljust(indent), "bold"), body), soft_wrap=True)
    if rows:
        console.print()

    outcome = report.outcome
    if outcome.log:
        console.print(Text(textwrap.indent(outcome.log, "  ") + "\n", "dim"), soft_wrap=True)
    colour = _COLOURS.get(outcome.verdict, "red")
    console.print(Text.assemble((headline(outcome), f"bold {colour}"), ": ", outcome.reason), soft_wrap=True)
    for side_name, line in (("original", outcome.original_line), ("migrated", outcome.migrated_line)):
        if line:
            console.print(Text(f"  {side_name}: {line}"), soft_wrap=True)


def headline(outcome: Outcome) -> str:
    text = outcome.verdict.value + (f" ({outcome.cause.value})" if outcome.cause else "")
    if outcome.step:
        text += f" at step {outcome.step}" + (f" of phase {outcome.phase}" if outcome.phase != 1 else "")
    return text


def describe_side(side: Side) -> str:
    names = {"tensorflow": "TensorFlow", "keras": "Keras", "python": "Python"}
    parts = [f"{name} {side.versions[key]}" for key, name in names.items() if key in side.versions]
    parts += [side.device] if side.device else []
    parts += [f"{side.step_milliseconds:,.1f} ms a step"] if side.step_milliseconds else []
    return ", ".join(parts)


def describe_speed_up(speed_up: float) -> str:
    advice = "" if speed_up >= 1 else ". That is slower, so try it without XLA"
    return f"{speed_up:.2f} x with XLA, against the replayed original{advice}"


def plot(curve: Curve, width: int) -> Text:
    """Draws both curves with one mark for each, and a third where they share a cell."""
    values = [v for v in (*curve.original, *curve.migrated) if v is not None and math.isfinite(v)]
    if not values:
        return Text("  (not finite)\n")
    low, high = min(values), max(values)
    columns = max(10, width - 14)
    original, migrated = (_rows(series, columns, low, high) for series in (curve.original, curve.migrated))
    text = Text()
    for row in reversed(range(_HEIGHT)):
        labelled = row in (0, _HEIGHT // 2, _HEIGHT - 1)
        text.append(
            f"{low + (high - low) * row / (_HEIGHT - 1):>10.4g} +" if labelled else f"{'|':>12}", "dim"
        )
        for a, b in zip(original, migrated, strict=True):
            mark = _BOTH if a == b == row else _ORIGINAL if a == row else _MIGRATED if b == row else (" ", "")
            text.append(*mark)
        text.rstrip()
        text.append("\n")
    text.append(f"{'+':>12}{'-' * columns}\n", "dim")
    first, last = f"step {curve.steps[0]}", str(curve.steps[-1])
    legend = Text("  ").join(
        Text(f"{mark} {name}", style)
        for name, (mark, style) in (("original", _ORIGINAL), ("migrated", _MIGRATED), ("both", _BOTH))
    )
    legend.align("center", max(len(legend), columns - len(first) - len(last)))
    return Text.assemble(text, " " * 12, (first, "dim"), legend, (last, "dim"), "\n")


def _rows(series: Sequence[float | None], columns: int, low: float, high: float) -> list[int | None]:
    rows: list[int | None] = []
    for column in range(columns):
        place = column * (len(series) - 1) / (columns - 1)
        left, right = series[math.floor(place)], series[math.ceil(place)]
        value = math.nan if left is None or right is None else left + (right - left) * (place % 1)
        rows.append(
            round((value - low) / (high - low or 1) * (_HEIGHT - 1)) if math.isfinite(value) else None
        )
    return rows
