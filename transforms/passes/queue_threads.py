"""A dataset needs no threads, so the code that starts and stops queue runners goes."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator

from transforms.analysis.project import Module
from transforms.analysis.repetition import has_several
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, has_role
from transforms.api import queues as api
from transforms.api.structure import SESSIONS
from transforms.editing import Editor
from transforms.lines import dedent
from transforms.passes.context import Context
from transforms.rendering import Renderer, filled
from transforms.syntax import walk

_RESTART = "tf2_support.restart_input()\n"
_EMPTY_FINALLY = re.compile(r"^finally:[ \t]*\n((?:[ \t]*(?:#.*|\x01)?\n)*)[ \t]+pass\n?\Z", re.MULTILINE)


def remove_threads(context: Context) -> None:
    starts = dict.fromkeys(_starts(context))
    deleted: dict[ast.stmt, Module] = {}
    for module, call in starts:
        statement = module.statement_of(call)
        outer = module.parents[statement]
        if (
            isinstance(outer, ast.For)
            and outer.body == [statement]
            and "QUEUE_RUNNERS" in ast.unparse(outer.iter)
        ):
            deleted[outer] = module
        elif isinstance(module.parents[call], ast.Expr):
            deleted[statement] = module
        else:
            context.editors[module].replace(call, "[]")
    for module, call in context.calls_of(api.ADD_RUNNER):
        runner = argument(call, ["qr"], "qr")
        if isinstance(runner, ast.Call):
            context.take(module, call, filled("{}", runner))
        else:
            deleted[module.statement_of(call)] = module
    for module, call in context.calls_of(api.RUNNERS_BLOCK):
        _remove_item(context.editors[module], module.parents[call])
    if starts:
        calls = {call for _, call in starts}
        for module, call in context.calls_of("tf.train.Coordinator"):
            deleted |= dict.fromkeys(_remove_coordinator(context, module, call, calls), module)
    for statement, module in deleted.items():
        editor, outer = context.editors[module], module.parents[statement]
        editor.delete(statement)
        if isinstance(outer, ast.Try) and outer.finalbody and all(s in deleted for s in outer.finalbody):
            editor.rewrites[outer] = functools.partial(_without_finally, outer)


def restart_for_later_sessions(context: Context, consumers: list[Node]) -> None:
    """Queues belonged to a session, so each new one read from the start."""
    restarts: dict[ast.stmt, Editor] = {}
    for graph, consumer in {consumer.graph: consumer for consumer in consumers}.items():
        sessions = [node for node in graph.nodes if node.role is Role.SESSION and node.name in SESSIONS]
        for index, session in enumerate(sessions):
            if session.site and has_several(sessions[: index + 1], consumer):
                restarts[session.site.statement] = context.editor(session.site)
    for statement, editor in restarts.items():
        if isinstance(statement, ast.With):
            editor.insert_before(statement.body[0], _RESTART)
        else:
            editor.insert_before(statement, _RESTART)


def _starts(context: Context) -> Iterator[tuple[Module, ast.Call]]:
    yield from context.calls_of(api.START_RUNNERS)
    for module, call, method, receivers in context.method_calls():
        is_supervisor = all(has_role(receiver, Role.SUPERVISOR) for receiver in receivers)
        is_runner = all(getattr(receiver, "origin", "") == api.RUNNER for receiver in receivers)
        if (method.attr == "start_queue_runners" and is_supervisor) or (
            method.attr == "create_threads" and is_runner
        ):
            yield module, call
    for module in context.modules:
        if "QUEUE_RUNNERS" in module.text:
            loops = module.nodes_of(ast.For, ast.ListComp)
            for node in (n for loop in loops if "QUEUE_RUNNERS" in ast.unparse(loop) for n in walk(loop)):
                if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "create_threads":
                    yield module, node


def _remove_item(editor: Editor, item: ast.AST) -> None:
    statement = editor.module.parents[item]
    if not (isinstance(item, ast.withitem) and isinstance(statement, ast.With)):
        return
    kept = [other for other in statement.items if other is not item]

    def spell(render: Renderer) -> str:
        body = render.block(statement.body)
        if not kept:
            return body
        items = ", ".join(render.splice(*editor.span(other), [other.context_expr]) for other in kept)
        return f"with {editor.dedented(items, statement)}:\n{editor.indented(body)}"

    editor.rewrites[statement] = spell


def _without_finally(statement: ast.Try, render: Renderer) -> str:
    editor = render.editor
    text = editor.dedented(render.unchanged(statement), statement)
    found = _EMPTY_FINALLY.search(text)
    if found is None:
        return text
    comments = dedent(found.group(1), editor.indent_unit)
    return (text[: found.start()] if statement.handlers else render.block(statement.body)) + comments


def _remove_coordinator(
    context: Context, module: Module, maker: ast.Call, starts: set[ast.Call]
) -> list[ast.stmt]:
    """Returns the statements to delete; none if the coordinator has more to do than to stop runners."""
    editor, statement = context.editors[module], module.parents[maker]
    if not (isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)):
        return []
    scope = editor.scope_of(statement)
    reads = (read for site in context.facts.sites for read in site.reads)
    uses = {read.expr for read in reads if any(w.target is statement.targets[0] for w in read.writes)}
    deleted: list[ast.stmt] = [statement]
    stops: list[ast.stmt] = []
    tests: list[ast.Call] = []
    for use in uses:
        if use not in module.parents or editor.scope_of(use) is not scope:
            return []
        if not starts.isdisjoint(module.ancestors(use)):
            continue
        method = module.parents[use]
        call, whole = module.parents[method], module.statement_of(use)
        if not (isinstance(method, ast.Attribute) and isinstance(call, ast.Call)):
            return []
        is_statement = module.parents[call] is whole and isinstance(whole, ast.Expr)
        if method.attr == "should_stop":
            tests.append(call)
        elif method.attr == "request_stop" and is_statement and not (call.args or call.keywords):
            stops.append(whole)
        elif method.attr == "join" and is_statement:
            if (threads := _only_runners(scope, module, call, starts)) is None:
                return []
            deleted += [whole, *threads]
        else:
            return []
    if any(_may_precede(module, stop, test, statement) for stop in stops for test in tests):
        return []
    for test in tests:
        deleted += _never_true(editor, test)
    return [*deleted, *stops]


def _only_runners(
    scope: ast.AST, module: Module, join: ast.Call, starts: set[ast.Call]
) -> list[ast.stmt] | None:
    """The assignments of the threads that the call joins, if those are all queue runners."""
    threads = argument(join, ["threads"], "threads")
    if threads is None:
        return []
    if not isinstance(threads, ast.Name):
        return None
    mentions = [n for n in walk(scope) if isinstance(n, ast.Name) and n.id == threads.id]
    statements = [module.statement_of(node) for node in mentions]
    others = [s for s in statements if not (isinstance(s, ast.Expr) and ".join(" in ast.unparse(s.value))]
    is_started = all(isinstance(s, ast.Assign) and s.value in starts for s in others)
    return others if others and is_started else None


def _may_precede(module: Module, stop: ast.stmt, test: ast.Call, maker: ast.stmt) -> bool:
    loops = {node for node in module.ancestors(stop) if isinstance(node, ast.For | ast.While)}
    loops -= set(module.ancestors(maker))
    return stop.lineno < test.lineno or not loops.isdisjoint(module.ancestors(test))


def _never_true(editor: Editor, test: ast.Call) -> list[ast.stmt]:
    """Simplifies the condition around `should_stop()`. Returns the statement, if that can go."""
    parents = editor.module.parents
    is_negated = isinstance(parents[test], ast.UnaryOp)
    condition = parents[test] if is_negated else test
    outer = parents[condition]
    is_plain_if = isinstance(outer, ast.If) and not outer.orelse and editor.source(outer).startswith("if")
    if isinstance(outer, ast.If) and is_plain_if and not is_negated:
        return [outer]
    if isinstance(outer, ast.BoolOp) and isinstance(outer.op, ast.And if is_negated else ast.Or):
        rest = [operand for operand in outer.values if operand is not condition]
        if len(rest) == 1 and not isinstance(rest[0], ast.BoolOp | ast.IfExp):
            editor.rewrites[outer] = filled("{}", rest[0])
    editor.replace(condition, str(is_negated))
    return []
