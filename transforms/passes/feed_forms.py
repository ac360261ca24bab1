"""Prepares feeds for planning: placeholders made in a loop become one list, and every key is written out."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.facts import Site
from transforms.analysis.values import Container, Role, Value, items_of, nodes_in, options_of
from transforms.editing import Editor
from transforms.passes.context import Context
from transforms.rendering import filled
from transforms.syntax import children_of, has_calls, walk

_PLACEHOLDERS = ("tf.placeholder", "tf.sparse_placeholder")
_FED = (Role.INPUT, Role.TENSOR)


def gather_placeholders(context: Context) -> None:
    """`for ...: inputs.append(tf.placeholder(...))` becomes a list comprehension."""
    for module, call in context.calls_of(*_PLACEHOLDERS):
        statement, editor = module.statement_of(call), context.editors[module]
        loop = module.parents[statement]
        if isinstance(loop, ast.For) and (appending := _only_appended_by(context, loop, statement, call)):
            editor.replace(appending.args[0], editor.source(call))
            editor.replace(statement, editor.comment_lines(statement))
        elif isinstance(loop, ast.For) and _loop_over_them_too(context, editor, loop, statement, call):
            continue
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(holder, "append"), [given])) if given is call:
                pass
            case _:
                continue
        if not isinstance(loop, ast.For) or not _can_leave_loop(loop, statement, holder, call):
            continue
        if all(_starts_empty(site, held, statement) for site, held in context.facts.values[holder]):
            made = editor.dedented(editor.source(call), statement)
            turns = f"for {editor.source(loop.target)} in {editor.source(loop.iter)}"
            editor.insert_before(loop, f"{editor.source(holder)} = [{made} {turns}]\n")
            editor.delete(statement)
            if all(inner in editor.rewrites for inner in loop.body):
                editor.replace(loop, editor.comment_lines(loop))


def _loop_over_them_too(
    context: Context, editor: Editor, loop: ast.For, statement: ast.stmt, call: ast.Call
) -> bool:
    """For `p = tf.placeholder(...)` and `inputs.append(p)`, where the rest of the loop uses `p` as well."""
    match loop.body[loop.body.index(statement) :][:2] if statement in loop.body else []:
        case [
            ast.Assign([ast.Name(name)], made),
            ast.Expr(ast.Call(ast.Attribute(holder, "append"), [ast.Name(item)])) as appending,
        ] if made is call and item == name and len(loop.body) > 2:
            pass
        case _:
            return False
    rest = ast.For(loop.target, loop.iter, [s for s in loop.body if s is not statement], loop.orelse)
    starts_empty = all(_starts_empty(site, held, appending) for site, held in context.facts.values[holder])
    is_iterator = any(isinstance(v, Container) and v.is_iterator for v in context.facts.values_of(loop.iter))
    is_used_up = is_iterator and not has_calls(loop.iter)
    if is_used_up or not (starts_empty and _can_leave_loop(rest, appending, holder, call)):
        return False
    target, source, inputs = map(editor.source, (loop.target, loop.iter, holder))
    spec = editor.dedented(editor.source(call), statement)
    comments = editor.comment_lines(statement) + editor.comment_lines(appending)
    editor.insert_before(loop, f"{comments}{inputs} = [{spec} for {target} in {source}]\n")
    editor.replace(
        loop.target, f"({target}), {name}" if isinstance(loop.target, ast.Tuple) else f"{target}, {name}"
    )
    editor.replace(loop.iter, f"zip({source}, {inputs})")
    editor.delete(statement)
    editor.delete(appending)
    return True


def _only_appended_by(
    context: Context, loop: ast.For, statement: ast.stmt, call: ast.Call
) -> ast.Call | None:
    """For `p = tf.placeholder(...)`, the `inputs.append(p)` after it, if nothing else reads `p`."""
    pair = loop.body[loop.body.index(statement) :][:2] if statement in loop.body else []
    match pair:
        case [
            ast.Assign([target], made),
            ast.Expr(ast.Call(ast.Attribute(_, "append"), [item]) as appending),
        ]:
            sites = (site for site, _ in context.facts.values[call])
            writes = [write for site in sites for write in site.writes if write.target is target]
            reads = {read.expr for write in writes for read in context.facts.readers[write]}
            return appending if made is call and isinstance(target, ast.Name) and reads == {item} else None
    return None


def _starts_empty(site: Site, held: Value, statement: ast.stmt) -> bool:
    """Whether the same function made the list, and only this statement fills it."""
    is_new = isinstance(held, Container) and held.literal and held.site and held.site.frame is site.frame
    return bool(is_new) and all(item.site.statement is statement for item in items_of(held))


def _can_leave_loop(loop: ast.For, statement: ast.stmt, holder: ast.expr, call: ast.Call) -> bool:
    others = [node for inner in loop.body if inner is not statement for node in walk(inner)]
    assigned = {n.id for n in others if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    is_range = isinstance(loop.iter, ast.Call) and ast.unparse(loop.iter.func) in ("range", "xrange")
    is_counted = isinstance(loop.iter, ast.Call) and ast.unparse(loop.iter.func) == "enumerate"
    is_repeatable = is_range or not any(map(has_calls, children_of(loop.iter) if is_counted else [loop.iter]))
    return (
        statement in loop.body
        and not loop.orelse
        and is_repeatable
        and assigned.isdisjoint(naming.variables(call) | naming.variables(holder))
        and naming.variables(loop.target).isdisjoint(naming.variables(holder))
        and not any(isinstance(node, ast.Break | ast.Continue | ast.Return) for node in others)
        and not any(isinstance(n, ast.expr) and ast.unparse(n) == ast.unparse(holder) for n in others)
    )


def write_keys_out(context: Context) -> None:
    """`dict(zip(inputs, values))` and `feed.update(zip(...))` become comprehensions; `x.name` becomes `x`."""
    for site, key in _keys(context):
        if isinstance(key, ast.Attribute) and key.attr == "name" and context.is_always(key.value, *_FED):
            context.editor(site).rewrites[key] = filled("{}", key.value)
    for module in (module for module in context.modules if "zip" in module.text):
        for node in module.nodes_of(ast.Call):
            match node:
                case ast.Call(ast.Name("dict"), [ast.Call(ast.Name("zip"), [keys, _]) as pairs], []):
                    replaced: ast.expr = node
                case ast.Call(
                    ast.Attribute(_, "update"), [ast.Call(ast.Name("zip"), [keys, _]) as pairs], []
                ):
                    replaced = pairs
                case _:
                    continue
            if _holds_inputs(context, keys):
                _replace_by_comprehension(context.editors[module], replaced, pairs)


def _keys(context: Context) -> set[tuple[Site, ast.expr | None]]:
    feeds = {option for run in context.facts.runs if run.feed for option in options_of(run.feed)}
    return {(item.site, item.key_expr) for feed in feeds for item in items_of(feed)}


def _holds_inputs(context: Context, keys: ast.expr) -> bool:
    values = [option for value in context.facts.values_of(keys) for option in options_of(value)]
    nodes = nodes_in(*values)
    is_flat = all(nodes_in(item.value) == [item.value] for value in values for item in items_of(value))
    return bool(nodes) and is_flat and all(node.role is Role.INPUT for node in nodes)


def _replace_by_comprehension(editor: Editor, replaced: ast.expr, pairs: ast.Call) -> None:
    key, value = (naming.fresh(name, naming.variables(pairs)) for name in ("key", "value"))
    editor.replace(replaced, f"{{{key}: {value} for {key}, {value} in {editor.source(pairs)}}}")
