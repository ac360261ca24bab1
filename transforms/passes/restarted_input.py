"""TF1 made a dataset anew for each start of an iterator. In TF2 its shuffles and caches last."""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms.analysis.pipelines import ONE_SHOT, Pipelines, is_read_by_several_sessions
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, nodes_in, upstream
from transforms.editing import Editor
from transforms.findings import Code
from transforms.passes.context import Context
from transforms.passes.queue_threads import restart_for_later_sessions
from transforms.passes.xla_obstacles import may_be_seeded
from transforms.rendering import Rewrite, constant, filled
from transforms.syntax import has_calls, last_name, receiver_of

_RESHUFFLE = "reshuffle_each_iteration"
_PARAMETERS = {
    "shuffle": ("buffer_size", "seed", _RESHUFFLE),
    "list_files": ("file_pattern", "shuffle", "seed"),
    "shuffle_and_repeat": ("buffer_size", "count", "seed"),
    "cache": ("filename",),
}


def keep_restarts(context: Context) -> None:
    """Follows the pass that spells one-shot iterators as `iter`."""
    _restart_with_each_session(context)
    _renew_shuffles_and_caches(context)


def _restart_with_each_session(context: Context) -> None:
    iterators = [
        node for node in context.nodes if node.name == ONE_SHOT and is_read_by_several_sessions(node)
    ]
    for node in iterators:
        assert node.site and isinstance(node.expr, ast.Call)
        is_function = context.symbol(node.expr.func) is not None
        if dataset := argument(node.expr, ["dataset"], "dataset") if is_function else receiver_of(node.expr):
            context.take(node.site.frame.module, node.expr, filled("tf2_support.Iterator({})", dataset))
    restart_for_later_sessions(context, iterators)


def _renew_shuffles_and_caches(context: Context) -> None:
    by_call: dict[ast.Call, list[Node]] = defaultdict(list)
    for node in context.nodes:
        # One that depends on a placeholder is made by a step, at each start.
        if node.role is Role.DATASET and not node.varies and (call := _call_with_state(node)):
            by_call[call].append(node)
    pipelines = Pipelines(context.facts, context.nodes if by_call else [])
    for call, nodes in by_call.items():
        assert nodes[0].site
        editor, kind = context.editor(nodes[0].site), last_name(call.func)
        if not _would_differ(context, call, nodes) or not any(map(pipelines.is_started_again, nodes)):
            continue
        is_one_pass = not any(map(pipelines.is_repeated, nodes))
        if is_one_pass and kind == "shuffle":
            _shuffle_alike(context, editor, call)
        elif is_one_pass and kind == "cache":
            _drop_cache(editor, call)
        else:
            message = f"TF1 began this `{kind}` anew for each start of an iterator, and TF2 goes on with it"
            advice = "build the dataset once for each iterator, and split data before you shuffle it"
            context.report(editor.module, call, Code.INPUT_NOT_RESTARTED, message, advice)


def _call_with_state(node: Node) -> ast.Call | None:
    call = node.expr
    if node.name == "apply" and isinstance(call, ast.Call) and call.args:
        call = call.args[0]
    return call if node.site and isinstance(call, ast.Call) and last_name(call.func) in _PARAMETERS else None


def _given(call: ast.Call, parameter: str) -> ast.expr | None:
    """None also for a literal None."""
    expr = argument(call, _PARAMETERS[last_name(call.func)], parameter)
    return None if isinstance(expr, ast.Constant) and expr.value is None else expr


def _would_differ(context: Context, call: ast.Call, nodes: list[Node]) -> bool:
    if last_name(call.func) == "cache":
        sources = upstream(nodes_in(*nodes))
        is_random = any(
            n.draws or n.shares_state or n.name.endswith(("shuffle", "list_files")) for n in sources
        )
        return is_random and _given(call, "filename") is None
    if getattr(_given(call, "shuffle"), "value", None) is False:
        return False
    seed, reshuffle = _given(call, "seed"), _given(call, _RESHUFFLE)
    may_keep_order = reshuffle is not None and getattr(reshuffle, "value", None) is not True
    if isinstance(seed, ast.Constant):
        return getattr(reshuffle, "value", None) is not False
    return may_keep_order or seed is not None or may_be_seeded(context)


def _shuffle_alike(context: Context, editor: Editor, call: ast.Call) -> None:
    """With a seed, each start gave the same order. Without one it gave another, whatever the call said."""
    seed, value = _given(call, "seed"), constant("True")
    if seed is not None and (isinstance(seed, ast.Constant) or has_calls(seed)):
        value = constant("False")
    elif may_be_seeded(context):
        value = (
            filled("not tf2_support.is_seeded({})", seed) if seed else constant("not tf2_support.is_seeded()")
        )
    elif seed is not None:
        value = _is_none(seed)
    if old := argument(call, _PARAMETERS["shuffle"], _RESHUFFLE):
        editor.rewrites[old] = value
    else:
        editor.appended[call][_RESHUFFLE] = lambda render: f"{_RESHUFFLE}={value(render)}"
    _explain(editor, call, "As in TF1, each iterator gets the same order if, and only if, there is a seed.")


def _is_none(expr: ast.expr) -> Rewrite:
    return lambda render: f"{render.operand(expr)} is None"


def _drop_cache(editor: Editor, call: ast.Call) -> None:
    """With no `repeat` after it, it was never read."""
    assert isinstance(call.func, ast.Attribute)
    source = call.func.value
    match editor.module.parents[call]:
        case ast.Assign([target]) as statement if ast.unparse(target) == ast.unparse(source):
            editor.delete(statement)
        case _:
            editor.rewrites[call] = filled("{}", source)
    _explain(
        editor, call, "No cache: TF1 emptied it at each start, and TF2 would keep the first pass's draws."
    )


def _explain(editor: Editor, call: ast.Call, comment: str) -> None:
    statement = editor.module.statement_of(call)
    if editor.owns_lines(statement):
        editor.notes[statement].append(f"# {comment}\n")
