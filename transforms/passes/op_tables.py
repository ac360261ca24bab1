"""Prepares a TF1 program, by giving each op in a literal list, tuple or dict a statement of its own."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from transforms import naming
from transforms.analysis.facts import Facts, Site
from transforms.analysis.values import Container, Node, Role, Value, contents, nodes_in, upstream
from transforms.passes.context import Context
from transforms.passes.hoister import Hoister, standing_alone
from transforms.syntax import has_calls, value_of, walk


class _Entry(NamedTuple):
    expr: ast.expr
    label: str  # its key, keyword or field
    row: str  # the text that its own list or tuple starts with


def name_entries(context: Context) -> None:
    """Only where the entries go separate ways: a run takes one out, or does without its effect."""
    facts, hoister = context.facts, Hoister(context)
    seen: set[ast.stmt] = set()
    for site in facts.sites:
        table = value_of(site.statement) if isinstance(site.statement, ast.Assign | ast.Return) else None
        if table is None or not site.nodes or site.statement in seen or not _is_table(facts, site, table):
            continue
        if site.frame.detached or site.frame.traced or not context.layout.is_open(site.frame):
            continue
        entries = list(_entries(facts, site, _Entry(table, "", "")))
        held = {entry: _held(facts, site, entry.expr) for entry in entries}
        making = [entry for entry in entries if any(_is_made_in(node, site) for node in held[entry])]
        if not making or not _go_separate_ways(facts, site, table, [n for e in entries for n in held[e]]):
            continue
        seen.add(site.statement)
        # Earlier calls go too, so that they keep their order.
        leading = entries[: entries.index(making[-1]) + 1]
        moving = [entry for entry in leading if entry in making or has_calls(entry.expr)]
        if not _split_unpacking(context, site) and not any(isinstance(e.expr, ast.Starred) for e in moving):
            for entry in moving:
                hoister.hoist(site, entry.expr, _names(entry, held[entry]))


def _is_table(facts: Facts, site: Site, expr: ast.expr) -> bool:
    if isinstance(expr, ast.List | ast.Tuple | ast.Dict):
        return True
    if not isinstance(expr, ast.Call) or any(callee.call is expr for callee in site.callees):
        return False
    value = facts.value_at(expr, site)
    return isinstance(value, Container) and bool(value.cls or (value.kind == "dict" and not expr.args))


def _entries(facts: Facts, site: Site, whole: _Entry) -> Iterator[_Entry]:
    """In the order in which Python evaluates them."""
    expr = whole.expr
    if not _is_table(facts, site, expr):
        yield whole
        return
    parts: list[tuple[ast.expr, str]] = []
    match expr:
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                parts += [(key, "")] if key and not isinstance(key, ast.Constant) else []
                parts.append((value, _text(key)))
        case ast.Call(_, arguments, keywords):
            made = facts.value_at(expr, site)
            fields = (isinstance(made, Container) and made.cls and made.cls.fields) or ()
            parts += zip(arguments, [*fields, *[""] * len(arguments)], strict=False)
            parts += [(keyword.value, keyword.arg or "") for keyword in keywords]
        case ast.List(items) | ast.Tuple(items):
            parts += [(item, "") for item in items]
    row = (_text(parts[0][0]) if parts else "") or whole.label or whole.row
    for part, label in parts:
        yield from _entries(facts, site, _Entry(part, label, row))


def _text(expr: ast.expr | None) -> str:
    return expr.value if isinstance(expr, ast.Constant) and isinstance(expr.value, str) else ""


def _held(facts: Facts, site: Site, expr: ast.expr) -> list[Node]:
    value = None if isinstance(expr, ast.Starred) else facts.value_at(expr, site)
    return [node for node in nodes_in(value) if node.varies] if value else []


def _is_made_in(node: Node, site: Site) -> bool:
    return node.time > site.time and node.whole is None


def _go_separate_ways(facts: Facts, site: Site, table: ast.expr, nodes: list[Node]) -> bool:
    whole = facts.value_at(table, site) or Value()
    effects = {node for node in upstream(nodes) if node.is_effect and _is_made_in(node, site)}
    is_unpacked = isinstance(table, ast.Tuple) and not (
        isinstance(site.statement, ast.Assign) and isinstance(site.statement.targets[0], ast.Name)
    )
    for run in (run for run in facts.runs if run.time > site.time and run.site is not site):
        fetched = nodes_in(run.fetch)
        if not is_unpacked and not set(fetched).isdisjoint(nodes) and whole not in contents(run.fetch):
            return True
        reached = upstream(fetched) if effects else set()
        if not reached.isdisjoint(nodes) and not reached >= effects:
            return True
    return False


def _split_unpacking(context: Context, site: Site) -> bool:
    """`a, b = x, y` has a name for each already."""
    editor = context.editor(site)
    match site.statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            read = {ast.unparse(node) for value in values for node in walk(value)}
            is_plain = not any(isinstance(each, ast.Starred) for each in (*targets, *values))
            if not is_plain or "#" in editor.source(site.statement):
                return False
            if not read.isdisjoint(map(ast.unparse, targets)) or not editor.owns_lines(site.statement):
                return False
            lines = (
                f"{editor.source(target)} = {standing_alone(editor, value)}\n"
                for target, value in zip(targets, values, strict=True)
            )
            editor.replace(site.statement, "".join(lines))
            return True
    return False


def _names(entry: _Entry, nodes: list[Node]) -> list[str]:
    is_op = any(node.role is Role.OPERATION for node in nodes)
    label = naming.identifier(entry.label or naming.name_of(entry.expr, "result"))
    label = f"{label}_op" if is_op and not label.endswith(("op", "step")) else label
    in_row = [naming.identifier(f"{entry.row}_{label}").lower()] if entry.row else []
    return [*in_row, label, label if is_op else f"{label}_{'tensor' if nodes else 'value'}"]
