"""Says why lines changed.

A line passes through many stages of the rewriter, so the reason is read off the result: from the TF1 that
went, the TF2 that came, and where else the same code now stands.
"""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from migrate.review.alignment import Line, Row, are_alike
from migrate.review.constructs import CONSTRUCTS, Reason
from transforms import api

_TF1_NAME = re.compile(r"\b(tf|slim)((?:\.\w+)+)")
_SUPPORT_NAME = re.compile(r"\btf2_support\.(\w+)")
_ASSIGNED = re.compile(r"^(?:return |[\w., ()]+ = )")
_ATTRIBUTE = re.compile(r"\bself\.")
_KEYWORD = re.compile(r"\b(\w+)=(?!=)")
_DEFINITION = re.compile(r"\s*(def|class) \w+")

_INDENTED = Reason("Indentation", "The block around this code went, or a new one came.")
_WRAPPED = Reason("Line breaks", "The statement is the same, and is broken to fit the line.")
_SPACING = Reason("Spacing", "Blank lines follow the code that was added or removed.")
_NEW_FUNCTION = Reason("Function", "Graph-building code becomes a function or class, for the steps to call.")
_SIGNATURE = Reason(
    "Parameters", "Steps pass in what this code once took from the graph, and no session is handed on."
)
_REMOVED = Reason("Graph code", "What this did for the graph is now done in the steps, or is not needed.")
_ADDED = Reason("New code", "Spells out what the graph or the session did by itself.")
_PASSED = Reason("Tensors", "They last for one step, so they are passed and returned, not kept.")
UNSPECIFIC = Reason("Follows", "Adapted to the changes around it.")


def support_summaries(text: str) -> dict[str, str]:
    """The first paragraph of each docstring in a tf2_support.py, by name."""
    with contextlib.suppress(SyntaxError):
        nodes = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef | ast.ClassDef))
        return {
            n.name: " ".join(doc.split("\n\n")[0].split()) for n in nodes if (doc := ast.get_docstring(n))
        }
    return {}


def topics(before: str, after: str) -> list[str]:
    """The TF1 constructs that a file loses."""
    kept = {line.strip() for line in after.split("\n")}
    gone = "\n".join(_code(line) for line in before.split("\n") if line.strip() not in kept)
    found = (each.reason.topic for each in CONSTRUCTS if each.is_major and re.search(each.old, gone))
    return [topic.lower() if topic[1:].islower() else topic for topic in dict.fromkeys(found)]


def explain_rows(rows: Sequence[Row], support: Mapping[str, str]) -> dict[int, list[Reason]]:
    """By the index of the row. Each run of changed rows has a reason, and has each reason once."""
    changed = [row for row in rows if row.is_changed and len({text.strip() for text in row.texts}) > 1]
    sides = _Sides(
        removed={_essence(row.old.text): row.old for row in reversed(changed) if row.old},
        added={_essence(row.new.text): row.new for row in reversed(changed) if row.new},
        support=support,
    )
    found: dict[int, list[Reason]] = {}
    for run in _runs(rows):
        said: set[str] = set()
        if _is_rewrapped([rows[index] for index in run]):
            found[run[0]] = [_WRAPPED]
            continue
        for index in run:
            reasons = [r for r in dict.fromkeys(sides.reasons(rows[index])) if r.topic not in said]
            if said & {"Step", "Shared", "Model", "Estimators"} and _NEW_FUNCTION in reasons:
                reasons.remove(_NEW_FUNCTION)
            if reasons:
                said.update(reason.topic for reason in reasons)
                found[index] = reasons
        if not said:
            found[run[0]] = [_by_shape([rows[index] for index in run])]
    return found


@dataclass(frozen=True)
class _Sides:
    removed: dict[str, Line]
    added: dict[str, Line]
    support: Mapping[str, str]

    def reasons(self, row: Row) -> list[Reason]:
        old, new = row.texts
        if old.strip() == new.strip():
            return [_INDENTED] if old.strip() else []
        if row.old and row.new and not are_alike(old, new):
            return [*self.reasons(Row(row.old, None)), *self.reasons(Row(None, row.new))]
        if not row.new and (place := self.added.get(_essence(old))) and _essence(old):
            return [
                Reason("Moved", f"To line {place.number}. Ops go into the steps, and state stays outside.")
            ]
        if not row.old and (place := self.removed.get(_essence(new))) and _essence(new):
            return [Reason("Moved here", f"From line {place.number}.")]
        constructs = [each.reason for each in CONSTRUCTS if each.explains(_code(old), _code(new))]
        if new.lstrip().startswith("# TODO(tflift)"):
            return [Reason("TODO", "Marks what is left for a person.")]
        if _DEFINITION.match(new) and not constructs:
            return [_SIGNATURE if row.old else _NEW_FUNCTION]
        named = constructs or [*self._from_support(old, new)] or [*_from_tables(old, new)]
        return named or ([_PASSED] if _essence(old) and _essence(old) == _essence(new) else [])

    def _from_support(self, old: str, new: str) -> Iterator[Reason]:
        for name in _SUPPORT_NAME.findall(_code(new)):
            if f"tf2_support.{name}" not in old:
                yield Reason(
                    name, self.support.get(name, "TF2 has nothing that does exactly what TF1's did.")
                )


def _from_tables(old: str, new: str) -> Iterator[Reason]:
    for root, rest in _TF1_NAME.findall(_code(old)):
        row = api.find(("tensorflow" if root == "tf" else "tensorflow.contrib.slim") + rest)
        name = root + rest
        if row and row.target and row.target != name and row.target in new:
            yield Reason(name, f"Is {row.target} in TF2.")
        elif row and new and not re.search(rf"{re.escape(name)}\b", new):
            yield Reason(name, "TF2 lacks it, or means something else by it. This computes the same.")
        elif row and name in new and (row.rewrite or row.renames) and _has_new_keyword(old, new):
            yield Reason(name, "Its parameters have other names, or another order, in TF2.")


def _has_new_keyword(old: str, new: str) -> bool:
    return not set(_KEYWORD.findall(new)) <= set(_KEYWORD.findall(old))


def _by_shape(rows: list[Row]) -> Reason:
    old, new = ("".join(row.texts[side] for row in rows).strip() for side in (0, 1))
    if not old or not new:
        return _REMOVED if old else _ADDED if new else _SPACING
    is_call = are_alike(old, new) and old.partition("(")[0] == new.partition("(")[0] and "(" in old
    return _SIGNATURE if is_call else UNSPECIFIC


def _runs(rows: Sequence[Row]) -> list[list[int]]:
    """Of changed rows. A new run starts where new code is defined, so that its reasons stand beside it."""
    runs: list[list[int]] = []
    for index, row in enumerate(rows):
        if row.is_changed:
            goes_on = bool(runs) and runs[-1][-1] == index - 1
            if goes_on and not _starts_definition(rows, index, runs[-1]):
                runs[-1].append(index)
            else:
                runs.append([index])
    return runs


def _starts_definition(rows: Sequence[Row], index: int, run: list[int]) -> bool:
    is_head = rows[index].texts[1].lstrip().startswith(("@", "def ", "class "))
    follows_blank = not rows[index - 1].texts[1].strip()
    return is_head and follows_blank and any("".join(rows[earlier].texts).strip() for earlier in run)


def _is_rewrapped(rows: list[Row]) -> bool:
    old, new = ("".join("".join(row.texts[side].split()) for row in rows) for side in (0, 1))
    return bool(old) and old == new and any(len({text.strip() for text in row.texts}) > 1 for row in rows)


def _code(line: str) -> str:
    return "" if line.lstrip().startswith("#") else line


def _essence(line: str) -> str:
    """What a statement computes, wherever the result goes. Empty if that is too little to tell it by."""
    essence = _ATTRIBUTE.sub("", _ASSIGNED.sub("", line.strip()))
    return essence if len(essence) > 10 else ""
