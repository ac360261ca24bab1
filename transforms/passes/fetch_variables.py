"""Puts a fetch list that is built in a local variable into the run call, one call for each condition."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple

from transforms import naming
from transforms.analysis.facts import Run
from transforms.analysis.values import Container, Role, Value, items_of, nodes_in, upstream
from transforms.editing import Editor
from transforms.lines import indent
from transforms.passes.context import Context
from transforms.rendering import Renderer
from transforms.syntax import (
    blocks_of,
    has_calls,
    per_node,
    value_of,
    walk,
)

_MAX_CALLS = 16


class _Literal(NamedTuple):
    brackets: str
    entries: tuple[str, ...]

    def __str__(self) -> str:
        comma = "," if self.brackets == "()" and len(self.entries) == 1 else ""
        return f"{self.brackets[:1]}{', '.join(self.entries)}{comma}{self.brackets[1:]}"


class _Fork(NamedTuple):
    condition: ast.expr
    if_true: _Fetches
    if_false: _Fetches


_Fetches = _Literal | _Fork | None


class _NotSimple(Exception):
    pass


def inline_fetch_variables(context: Context) -> None:
    done: set[ast.AST] = set()
    for run in context.facts.runs:
        editor = context.editor(run.site)
        if (
            run.style != "session"
            or run.call in done
            or not isinstance(run.site.frame.node, ast.FunctionDef | ast.Module)
        ):
            continue
        try:
            if variable := _variable_of(run):
                done |= _inline(context, editor, run, variable)
            elif isinstance(run.fetch_expr, ast.IfExp):
                _spell_out(editor, run, _read(editor, run.fetch_expr))
                done.add(run.call)
        except _NotSimple:
            continue


def _variable_of(run: Run) -> ast.Name | None:
    """`fetches`, in `run(fetches)` or `run(fetches + [more])`."""
    match run.fetch_expr:
        case (ast.Name() as variable) | ast.BinOp(ast.Name() as variable, ast.Add(), ast.List()):
            return variable
    return None


def _mentions(run: Run, variable: ast.Name) -> set[ast.AST]:
    """The uses of the name that have to do with this one. The function may use it for other lists too."""
    sites = run.site.frame.sites
    reads = [read for site in sites for read in site.reads if read.slot and read.slot[1] == variable.id]
    groups = [{read.expr, *(write.target for write in read.writes)} for read in reads]
    groups += [
        {write.target, *(read.expr for read in site.reads if read in reads)}
        for site in sites
        for write in site.writes
        if write.slot[1] == variable.id
    ]
    found: set[ast.AST] = {variable}
    while linked := [group for group in groups if group & found and not group <= found]:
        found = found.union(*linked)
    in_closure = variable.id in _names_in_closures(run.site.frame.node)
    if in_closure or not all(isinstance(node, ast.Name) for node in found):
        raise _NotSimple
    return found


@per_node
def _names_in_closures(scope: ast.AST) -> set[str]:
    inner = (node for node in walk(scope)[1:] if isinstance(node, ast.FunctionDef | ast.Lambda))
    return {name for function in inner for name in _free_names(function)}


def _free_names(function: ast.AST) -> set[str]:
    stored = {n.id for n in walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return naming.variables(function) - stored - naming.parameters(function)


def _inline(context: Context, editor: Editor, run: Run, variable: ast.Name) -> set[ast.AST]:
    module, name = editor.module, variable.id
    mentions = _mentions(run, variable)
    if not all(run.site.frame.node in module.ancestors(node) for node in mentions):
        raise _NotSimple
    runs = {
        other.call: other
        for other in context.facts.runs
        if _variable_of(other) in mentions and other.style == "session"
    }
    fetched = {_variable_of(other) for other in runs.values()}
    building = sorted((node for node in mentions if node not in fetched), key=editor.span)
    if not building or any(editor.span(building[-1]) > editor.span(expr) for expr in fetched if expr):
        raise _NotSimple
    # The statements that build it are those of the innermost block that holds the runs too.
    around = [set(module.ancestors(node)) for node in mentions]
    owner = next(
        node for node in module.ancestors(building[0]) if blocks_of(node) and all(node in a for a in around)
    )
    holding = {outer for node in building for outer in module.ancestors(node)}
    statements = [s for block in blocks_of(owner) for s in block if s in holding]
    if not {node for statement in statements for node in walk(statement)}.issuperset(building):
        raise _NotSimple
    builders: list[ast.stmt] = []
    fetches = _follow(editor, statements, name, None, builders)
    if not isinstance(fetches, _Fork) and not (fetches and fetches.brackets):
        raise _NotSimple
    whole = {call: _with_additions(editor, other, fetches) for call, other in runs.items()}
    for call, other in runs.items():
        _check(editor, other, whole[call])
    if tests := [test for test in _conditions(fetches) if has_calls(test)]:
        _name_conditions(editor, tests, name)
        return set(runs)
    for statement in statements:
        inputs = {n for part in _inputs(statement, builders) for n in naming.variables(part)} - {name}
        if _may_change(editor, inputs, owner, statement, runs):
            raise _NotSimple
    if any(_reads_what_changes(context, other, builders) for other in runs.values()):
        raise _NotSimple
    for call, other in runs.items():
        _spell_out(editor, other, whole[call])
    for statement in statements:
        _remove(editor, statement, builders)
    return set(runs)


def _with_additions(editor: Editor, run: Run, fetches: _Fetches) -> _Fetches:
    match run.fetch_expr:
        case ast.BinOp(_, _, ast.List(parts)):
            return _extended(fetches, [_entry(editor, part) for part in parts])
    return fetches


def _conditions(fetches: _Fetches) -> list[ast.expr]:
    if not isinstance(fetches, _Fork):
        return []
    return [fetches.condition, *_conditions(fetches.if_true), *_conditions(fetches.if_false)]


def _name_conditions(editor: Editor, tests: list[ast.expr], fetches: str) -> None:
    """A condition that calls something must be evaluated once, and in its place."""
    statements = {test: editor.module.statement_of(test) for test in tests}
    if any(editor.source(s).startswith("elif") or not editor.starts_line(s) for s in statements.values()):
        raise _NotSimple
    taken = naming.identifiers(editor.module.tree)
    for test, statement in statements.items():
        added = (n for n in walk(statement) if isinstance(n, ast.Subscript | ast.List))
        part = next((n.elts[0] if isinstance(n, ast.List) and n.elts else n for n in added), None)
        flag = naming.fresh(f"wants_{naming.name_of(part, fetches)}", taken)
        taken.add(flag)
        editor.insert_before(statement, f"{flag} = {Renderer(editor).expression(test, statement)}\n")
        editor.replace(test, flag)


def _may_change(
    editor: Editor, names: set[str], owner: ast.AST, start: ast.stmt, calls: Collection[ast.Call]
) -> bool:
    """Whether one of the names may be assigned between `start` and the last time that a call runs."""
    module, first = editor.module, editor.span(start)[0]
    around = (node for call in calls for node in module.ancestors(call))
    loops = [
        node for node in around if isinstance(node, ast.For | ast.While) and editor.span(node)[0] > first
    ]
    end = max(editor.span(node)[1] for node in (*calls, *loops))
    own_targets = set() if loops else {n for call in calls for n in walk(module.statement_of(call))}
    stored = (n for n in walk(owner) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    return any(n.id in names and first < editor.span(n)[0] < end and n not in own_targets for n in stored)


def _reads_what_changes(context: Context, run: Run, builders: list[ast.stmt]) -> bool:
    """Whether an attribute or item that was put into the list holds something else by the time of the run."""
    sites = (site for site in run.site.frame.sites if site.statement in builders and site.time < run.time)
    reads = [read for site in sites for read in site.reads if not isinstance(read.expr, ast.Name)]
    first_read = {read.slot: read.time for read in reversed(reads)}
    writes = (write for site in context.facts.sites for write in site.writes if write.slot in first_read)
    return any(first_read[write.slot] < write.time < run.site.time for write in writes)


def _inputs(statement: ast.stmt, builders: list[ast.stmt]) -> list[ast.AST]:
    return [
        n.test if isinstance(n, ast.If) else n
        for n in walk(statement)
        if isinstance(n, ast.If) or n in builders
    ]


def _remove(editor: Editor, statement: ast.stmt, builders: list[ast.stmt]) -> None:
    leaves = [node for node in walk(statement) if isinstance(node, ast.stmt) and not isinstance(node, ast.If)]
    if all(leaf in builders for leaf in leaves):
        editor.replace(statement, editor.comment_lines(statement))
    else:
        for leaf in leaves:
            if leaf in builders:
                editor.delete(leaf)


def _follow(
    editor: Editor, block: list[ast.stmt], name: str, fetches: _Fetches, builders: list[ast.stmt]
) -> _Fetches:
    for statement in block:
        if name not in naming.variables(statement):
            continue
        match statement:
            case ast.If(test, body, orelse) if name not in naming.variables(test):
                branches = [_follow(editor, branch, name, fetches, builders) for branch in (body, orelse)]
                fetches = _Fork(test, *branches)
                continue
            case ast.Assign([ast.Name()], ast.BinOp(ast.Name(left), ast.Add(), ast.List(parts))) if (
                left == name
            ):
                fetches = _extended(fetches, [_entry(editor, part) for part in parts])
            case ast.Assign([ast.Name(target)], value) if target == name and name not in naming.variables(
                value
            ):
                fetches = _read(editor, value)
            case ast.Assign([ast.Subscript(ast.Name(), ast.Constant(str()) as key)], value):
                fetches = _extended(fetches, [f"{editor.source(key)}: {_entry(editor, value)}"])
            case ast.AugAssign(ast.Name(), ast.Add(), ast.List(parts)):
                fetches = _extended(fetches, [_entry(editor, part) for part in parts])
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "append"), [part])):
                fetches = _extended(fetches, [_entry(editor, part)])
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "extend"), [ast.List(parts)])):
                fetches = _extended(fetches, [_entry(editor, part) for part in parts])
            case _:
                raise _NotSimple
        if not editor.owns_lines(statement):
            raise _NotSimple
        builders.append(statement)
    return fetches


def _entry(editor: Editor, expr: ast.expr) -> str:
    if has_calls(expr) or isinstance(expr, ast.Starred):
        raise _NotSimple
    return editor.source(expr)


def _read(editor: Editor, expr: ast.expr) -> _Fetches:
    match expr:
        case ast.IfExp(test, body, orelse) if not has_calls(test):
            return _Fork(test, _read(editor, body), _read(editor, orelse))
        case ast.List(parts) | ast.Tuple(parts):
            return _Literal(
                "[]" if isinstance(expr, ast.List) else "()", tuple(_entry(editor, p) for p in parts)
            )
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            pairs = zip(keys, values, strict=True)
            return _Literal(
                "{}", tuple(f"{editor.source(key)}: {_entry(editor, value)}" for key, value in pairs if key)
            )
    return _Literal("", (_entry(editor, expr),))


def _extended(fetches: _Fetches, entries: list[str]) -> _Fetches:
    if isinstance(fetches, _Fork):
        return _Fork(
            fetches.condition, _extended(fetches.if_true, entries), _extended(fetches.if_false, entries)
        )
    if fetches is None or not fetches.brackets:
        raise _NotSimple
    return _Literal(fetches.brackets, (*fetches.entries, *entries))


def _check(editor: Editor, run: Run, fetches: _Fetches) -> None:
    statement = editor.module.statement_of(run.call)
    if fetches is None or len(_conditions(fetches)) >= _MAX_CALLS:
        raise _NotSimple
    if isinstance(fetches, _Fork):
        if blocks_of(statement) or not editor.owns_lines(statement) or statement in editor.rewrites:
            raise _NotSimple
        for branch in (fetches.if_true, fetches.if_false):
            _check(editor, run, branch)


def _spell_out(editor: Editor, run: Run, fetches: _Fetches) -> None:
    assert run.fetch_expr
    _check(editor, run, fetches)
    statement = editor.module.statement_of(run.call)
    if not isinstance(fetches, _Fork):
        editor.replace(run.fetch_expr, str(fetches))
        return
    (start, end), (first, last) = editor.span(statement), editor.span(run.fetch_expr)

    def spell(chosen: _Fetches) -> str:
        if not isinstance(chosen, _Fork):
            return editor.dedented(f"{editor.text[start:first]}{chosen}{editor.text[last:end]}\n", statement)
        branches = (indent(spell(branch), editor.indent_unit) for branch in (chosen.if_true, chosen.if_false))
        condition = Renderer(editor).expression(chosen.condition, chosen.condition)
        return "if {}:\n{}else:\n{}".format(condition, *branches)

    editor.replace(statement, spell(fetches))


def run_lists_at_once(context: Context) -> None:
    """`for op in ops: run(op)` becomes `run(ops)`. A step runs ops in the order of their making."""
    for run in context.facts.runs:
        editor = context.editor(run.site)
        loop = editor.module.parents[run.site.statement]
        match loop, run.fetch_expr:
            case ast.For(ast.Name(name), ops, [ast.Expr(run.call)], []), ast.Name(fetched) if name == fetched:
                pass
            case _:
                continue
        reads = (
            read for site in run.site.frame.sites for read in site.reads if read.expr is not run.fetch_expr
        )
        is_read_later = any(write.site.statement is loop for read in reads for write in read.writes)
        is_plain = run.style == "session" and not run.feed_expr and not is_read_later
        if is_plain and all(map(_is_in_order_of_making, context.facts.values_of(ops))):
            call = f"{editor.source(run.call.func)}({editor.source(ops)})\n"
            editor.replace(loop, editor.comment_lines(loop) + editor.dedented(call, loop))


def _is_in_order_of_making(ops: Value) -> bool:
    """And whether they are plain assignments that share no other effect, which each run would repeat."""
    nodes = [item.value for item in items_of(ops)]
    is_list = isinstance(ops, Container) and ops.kind in ("list", "tuple") and nodes == nodes_in(ops)
    effects = {node for node in upstream(nodes_in(ops)) if node.is_effect}
    return is_list and effects == set(nodes) and nodes == sorted(nodes, key=lambda node: node.time)


def run_initializers_apart(context: Context) -> None:
    """An initializer that is fetched with other ops gets a call of its own, before them."""
    for run in context.facts.runs:
        editor, fetches = context.editor(run.site), run.fetch_expr
        statement = editor.module.statement_of(run.call)
        if run.style != "session" or not isinstance(fetches, ast.List | ast.Tuple):
            continue
        first = [part for part in fetches.elts if context.is_always(part, Role.INITIALIZER)]
        is_plain = value_of(statement) is run.call and editor.owns_lines(statement)
        if not first or first == fetches.elts or not is_plain or first[0] in editor.rewrites:
            continue
        feed = f", {editor.source(run.feed_expr)}" if isinstance(run.feed_expr, ast.Name) else ""
        if run.feed_expr and not feed:
            continue
        for part in first:
            editor.insert_before(statement, f"{editor.source(run.call.func)}({editor.source(part)}{feed})\n")
            editor.replace(part, "[]")
