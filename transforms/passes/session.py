"""Sessions go away. Those that managed a run, with hooks or checkpoints, become objects that only do that."""

from __future__ import annotations

import ast
import functools
import sys

from transforms.analysis.facts import Site
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import External, Node, Role, Value, has_role, nodes_in, options_of, upstream
from transforms.api import all_rows, is_tensorflow, structure
from transforms.editing import Editor
from transforms.findings import Code
from transforms.passes import blocks
from transforms.passes.context import Context
from transforms.passes.runs import step_of
from transforms.plan.builds import has_iterator
from transforms.plan.decisions import unsupported_shape
from transforms.plan.liveness import is_plain_session
from transforms.plan.planner import Plan
from transforms.plan.routes import Route
from transforms.rendering import Renderer, constant, filled
from transforms.syntax import argument_values, callee_of

_MANAGERS = (structure.SLIM_TRAIN, "tf.train.Supervisor", "tf.train.Scaffold")
_PLANNED_ARGUMENTS = ("train_op", "summary_op", "global_step")
_KNOWN_METHODS = {
    Role.SESSION: ("run", "close", "as_default", "should_stop"),
    Role.GRAPH: ("as_default", "finalize", "get_collection", "get_collection_ref", "clear_collection"),
}


def rewrite_sessions(context: Context, plan: Plan) -> None:
    _check_sessions_do_not_overlap(context)
    for module, call, name in context.calls:
        if name in (*structure.SESSIONS, "tf.get_default_session"):
            context.take(module, call, functools.partial(_session_value, context, call))
        elif name in structure.SESSION_CONFIGS or name in structure.SWITCHES:
            context.take(module, call, constant("None"))
        elif call in context.facts.switched and name not in (structure.SLIM_TRAIN, "tf.summary.FileWriter"):
            statement = module.statement_of(call)
            context.editors[module].rewrites[statement] = functools.partial(
                _in_store, context, call, statement
            )
        parent = module.parents[call]
        if isinstance(parent, ast.Expr) and name in (*structure.SESSIONS, *structure.SWITCHES):
            context.editors[module].delete(parent)
    for module, call in context.calls_of(*_MANAGERS):
        _check_manager_arguments(context, module, call)
    for module, call, method, receivers in context.method_calls():
        if call not in context.handled:
            _method(context, module, call, method, receivers)
    for module in context.modules:
        editor = context.editors[module]
        for node in module.nodes_of(ast.withitem, ast.Assign, ast.Expr, ast.Attribute, ast.Name):
            _mention(context, editor, node)
    for (call, style), route in plan.routes.items():
        editor = context.editor(route.invocations[0].request.run.site)
        if style == "summaries":
            if expr := route.invocations[0].request.run.fetch_expr:
                editor.dropped.add(expr)
            editor.appended[call]["summary_step"] = functools.partial(_summary_step, route)


def _check_manager_arguments(context: Context, module: Module, call: ast.Call) -> None:
    """Variables start out initialised. Any other op that TF1 ran for the program would be lost."""
    for keyword in call.keywords:
        nodes = nodes_in(*context.facts.values_of(keyword.value))
        initializes = all(
            node.role is Role.INITIALIZER and not has_iterator(node) for node in upstream(nodes)
        )
        # TF1 took only a SyncReplicasOptimizer there, which has a finding of its own.
        if nodes and (initializes or keyword.arg == "sync_optimizer"):
            context.editors[module].dropped.add(keyword.value)
        elif keyword.arg not in _PLANNED_ARGUMENTS and any(node.varies for node in nodes):
            message = f"the ops given as {keyword.arg} would not run"
            context.report(module, call, Code.UNSUPPORTED_ARGUMENT, message, "run them in an init_fn")


def _summary_step(route: Route, render: Renderer) -> str:
    return f"summary_step={step_of(route, render)}"


def graph_argument(context: Context, call: ast.Call) -> ast.expr:
    return next(expr for expr in argument_values(call) if context.is_always(expr, Role.GRAPH))


def _in_store(context: Context, call: ast.Call, statement: ast.stmt, render: Renderer) -> str:
    """tf2_support takes no graph arguments: it works in the store that is current."""
    text = render.editor.dedented(render.unchanged(statement), statement).rstrip("\n")
    return f"with {render(graph_argument(context, call))}:\n" + render.editor.indented(f"{text}\n")


def _is_needed(context: Context, expr: ast.AST) -> bool:
    """A session that the program tests, or takes the graph from, stays as that graph's store."""
    return any(
        option in context.facts.tested
        for value in context.facts.values_of(expr)
        for option in options_of(value)
    )


def _session_value(context: Context, call: ast.Call, render: Renderer) -> str:
    graph = argument(call, all_rows()["tf.Session"].params, "graph")
    if graph is not None and not isinstance(graph, ast.Constant):
        return (
            render(graph)
            if _is_needed(context, call) or isinstance(render.editor.module.parents[call], ast.withitem)
            else "None"
        )
    return "tf2_support.current_store()" if _is_needed(context, call) else "None"


def _method(
    context: Context, module: Module, call: ast.Call, method: ast.Attribute, receivers: list[Value]
) -> None:
    editor = context.editors[module]
    for role, known in _KNOWN_METHODS.items():
        if any(has_role(receiver, role) for receiver in receivers) and method.attr not in known:
            message = f"{role.name.title()}.{method.attr} has no counterpart in TF2"
            context.report(
                module, call, Code.UNSUPPORTED_API, message, "refer to tensors by their Python names"
            )
    if method.attr == "close" and all(map(is_plain_session, receivers)):
        editor.replace(call, "None")
        if isinstance(statement := module.parents[call], ast.Expr):
            editor.delete(statement)


def _mention(context: Context, editor: Editor, node: ast.AST) -> None:
    if isinstance(node, ast.withitem):
        _with_item(context, editor, node)
    elif isinstance(node, (ast.Assign, ast.Expr)):
        if _only_configures(context, node):
            editor.delete(node)
    elif isinstance(node, ast.Attribute) and node.attr == "graph" and context.is_always(node, Role.GRAPH):
        if context.is_always(node.value, Role.SESSION) and _is_needed(context, node.value):
            editor.rewrites[node] = filled("{}", node.value)
        elif nodes_in(*context.facts.values_of(node.value)):
            editor.replace(node, "tf2_support.current_store()")
    elif isinstance(node, (ast.Name, ast.Attribute)) and _goes_away(context, node):
        editor.replace(node, "None")
        if context.is_always(node, Role.SESSION) and (call := _outside_call(context, editor.module, node)):
            message = f"{ast.unparse(call.func)} is not part of the project, and is given a session"
            context.report(editor.module, call, Code.UNSUPPORTED_API, message, "migrate that code too")


def _outside_call(context: Context, module: Module, argument: ast.AST) -> ast.Call | None:
    """The call of another package's function that the expression is an argument of."""
    parent = module.parents[argument]
    call = module.parents[parent] if isinstance(parent, ast.keyword) else parent
    if not isinstance(call, ast.Call):
        return None
    packages = (
        v.name.partition(".")[0] for v in context.facts.values_of(call.func) if isinstance(v, External)
    )
    return (
        call
        if any(name not in sys.stdlib_module_names and not is_tensorflow(name) for name in packages)
        else None
    )


def _goes_away(context: Context, mention: ast.Name | ast.Attribute) -> bool:
    """Whether it reads a session's settings, or a session that nothing needs."""
    if not context.is_always(mention, Role.SESSION_CONFIG, Role.SESSION) or type(mention.ctx) is not ast.Load:
        return False
    if context.is_always(mention, Role.SESSION_CONFIG):
        return True
    is_plain = any(map(is_plain_session, context.facts.values_of(mention)))
    return is_plain and context.is_always(mention, Role.SESSION) and not _is_needed(context, mention)


def _only_configures(context: Context, statement: ast.Assign | ast.Expr) -> bool:
    """`config.gpu_options.allow_growth = True` and the like."""
    subject: ast.expr | None = None
    if isinstance(statement, ast.Assign):
        subject = statement.targets[0]
    elif isinstance(statement.value, ast.Call):
        subject = statement.value.func
    return isinstance(subject, ast.Attribute) and context.is_always(subject.value, Role.SESSION_CONFIG)


def _with_item(context: Context, editor: Editor, item: ast.withitem) -> None:
    values = context.facts.values_of(item.context_expr)
    if not values or not all(map(is_plain_session, values)):
        return
    expr = item.context_expr
    function = expr.func if isinstance(expr, ast.Call) else None
    is_managed = isinstance(function, ast.Attribute) and function.attr == "managed_session"
    if _is_needed(context, item.context_expr) and not is_managed:
        return
    blocks.drop_item(editor, item)
    if is_managed or item in context.facts.switched:
        editor.dropped.discard(item)
        if item.optional_vars:
            editor.dropped.add(item.optional_vars)


def _check_sessions_do_not_overlap(context: Context) -> None:
    """Each TF1 session had its own copy of the variables; a store has one."""
    for graph in context.facts.graphs:
        finished: set[Node] = set()
        current = None
        for run in graph.runs:
            session = run.session
            if session is None or not _is_own_session(context, session, run.site):
                continue
            is_reached = not any(site.frame.node in context.facts.uncalled for site in run.site.stack())
            if session in finished and is_reached:
                raise unsupported_shape(
                    run.site,
                    "two sessions on one graph are used in turn, each with its own values of the variables",
                    "build a second graph for the second session",
                )
            if current and current is not session:
                finished.add(current)
            current = session


def _is_own_session(context: Context, session: Node, used_at: Site) -> bool:
    """Whether the program always opens this session itself, not only where it was given none."""
    site = session.site
    if not site or not site.is_root or context.symbol(callee_of(session.expr)) not in structure.SESSIONS:
        return False
    return set(site.guards) <= set(used_at.guards)
