"""Control edges become statement order.

A step holds just the effects that its fetches reach, in the order in which they were made, and every
edge leads from an earlier op to a later one. So the edges themselves can go.
"""

from __future__ import annotations

import ast
import functools

from transforms import naming
from transforms.analysis import graphs
from transforms.analysis.facts import Site
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import Role, nodes_in, upstream
from transforms.api import all_rows
from transforms.api.structure import WITH_DEPENDENCIES
from transforms.findings import Code
from transforms.passes import blocks
from transforms.passes.context import Context
from transforms.plan.links import leaves_no_value
from transforms.plan.planner import Plan
from transforms.rendering import Renderer, constant
from transforms.syntax import callee_of, has_calls, last_name, receiver_of, unstarred, walk

_EDGE_PARAMETERS = {
    "tf.control_dependencies": "control_inputs",
    WITH_DEPENDENCIES: "dependencies",
    "tf.tuple": "control_inputs",
}


def edges_of(call: ast.Call, name: str) -> ast.expr | None:
    """The control inputs of a call of the function with this canonical name, if it takes any."""
    return (
        argument(call, all_rows()[name].params, _EDGE_PARAMETERS[name]) if name in _EDGE_PARAMETERS else None
    )


def _holds_updates(context: Context, expr: ast.expr) -> bool:
    return any(map(graphs.holds_updates, context.facts.values_of(unstarred(expr))))


def _groups(context: Context) -> list[tuple[Module, ast.Call]]:
    return [
        (m, call) for m, call in context.calls_of("tf.group") if not context.is_always(call, Role.INITIALIZER)
    ]


def may_make_ops(context: Context, expr: ast.expr) -> bool:
    """By a call, or through a property or `__getitem__`."""
    return has_calls(expr) or any(
        node.is_effect and node.time > site.time
        for site, value in context.facts.values.get(unstarred(expr), ())
        if site.callees
        for node in upstream(nodes_in(value))
    )


def _members(context: Context, group: ast.Call) -> list[ast.expr]:
    """The arguments of a group that still do something: they make an op, or hold updates to apply."""
    given = [
        part
        for expr in group.args
        for part in (expr.elts if isinstance(expr, ast.List | ast.Tuple) else [expr])
    ]
    return [expr for expr in given if may_make_ops(context, expr) or _holds_updates(context, expr)]


def dissolved_expressions(context: Context) -> set[ast.AST]:
    """The mentions of ops that only made edges."""
    found: set[ast.AST] = set()
    for _, call in _groups(context):
        kept = {node for expr in _members(context, call) for node in walk(expr)}
        found.update(node for expr in call.args for node in walk(expr) if node not in kept)
    for _, call, name in context.calls:
        if expr := edges_of(call, name):
            found.update(walk(expr))
    return found


def rewrite_control_edges(context: Context, plan: Plan) -> None:
    for module, call, name in context.calls:
        if name not in _EDGE_PARAMETERS:
            continue
        params = all_rows()[name].params
        edges, parent = edges_of(call, name), module.parents[call]
        if edges is not None and _holds_updates(context, edges):
            context.report(
                module,
                call,
                Code.ENTANGLED_EFFECT,
                "update ops are made a dependency inside an expression",
                "give them a `with` block",
            )
        elif isinstance(parent, ast.withitem) and _lends_its_block(module, parent):
            message = "these edges are for the ops that the caller of a context manager makes"
            context.report(module, call, Code.ENTANGLED_EFFECT, message, "open the block in the caller")
        elif isinstance(parent, ast.withitem):
            context.take(module, call, constant(""))
            blocks.drop_item(context.editors[module], parent)
        elif name == WITH_DEPENDENCIES and (output := argument(call, params, "output_tensor")):
            template = "tf.identity({})" if context.is_always(output, Role.VARIABLE) else "{}"
            context.take(module, call, functools.partial(_formatted, template, output))
        elif name == "tf.tuple" and (tensors := argument(call, params, "tensors")):
            context.take(module, call, functools.partial(_formatted, "list({})", tensors))
    for module, call in _groups(context):
        context.take(module, call, functools.partial(_group_value, context, call))
    _drop_unused_targets(context, plan)
    _wait_for_input(context)


def _lends_its_block(module: Module, item: ast.withitem) -> bool:
    decorators = (each for outer in module.ancestors(item) for each in getattr(outer, "decorator_list", ()))
    yields = any(isinstance(node, ast.Yield) for node in walk(module.parents[item]))
    return yields and any(last_name(each) == "contextmanager" for each in decorators)


def _wait_for_input(context: Context) -> None:
    """tf.function orders effects only by the variables they touch, and input may run out part-way."""
    for node in context.nodes:
        call, is_assignment = node.expr, node.name.rpartition(".")[2].startswith("assign")
        if not (is_assignment and node.site and node.controls and isinstance(call, ast.Call)):
            continue
        if node.name.startswith("tf."):
            variable, value = argument(call, ("ref",), "ref"), argument(call, ("ref", "value"), "value")
        else:
            variable, value = receiver_of(call), argument(call, ("value",), "value")
        data = upstream(source for source in node.inputs if source not in node.controls)
        if value and variable and any(n.name == "get_next" for n in upstream(node.controls) - data):
            template = f"tf2_support.after_input({{}}, {ast.unparse(variable)})"
            context.wrap(node.site.frame.module, value, template)


def _formatted(template: str, expr: ast.expr, render: Renderer) -> str:
    return template.format(render.operand(expr) if template == "{}" else render(expr))


def _group_value(context: Context, group: ast.Call, render: Renderer) -> str:
    members = _members(context, group)
    function = "tf2_support.apply_updates" if any(_holds_updates(context, m) for m in members) else "tf.group"
    return f"{function}({', '.join(map(render, members))})" if members else "tf.no_op()"


def _drop_unused_targets(context: Context, plan: Plan) -> None:
    """`update = v.assign(x)` becomes `v.assign(x)`, once nothing mentions `update` any more."""
    layout, mentioned = plan.layout, set(plan.interfaces.used)
    candidates: dict[ast.Assign | ast.Expr, Site] = {}
    names_read = functools.cache(functools.partial(_names_read, plan.linker.dissolved))
    for site in context.facts.sites:
        statement = site.statement
        if (
            not (layout.is_moved(site) or site.frame.traced)
            or not isinstance(statement, ast.Assign | ast.Expr)
            or site.frame.detached
        ):
            continue
        acts = any(
            (node.is_effect and node.name != "get_next") or node.role is Role.OPERATION for node in site.nodes
        )
        if acts or any(leaves_no_value(write.value) for write in site.writes):
            candidates[statement] = site
        for write in site.writes:
            if site.frame.traced:
                is_local = isinstance(write.target, ast.Name) and write.slot[0] is site.frame
                if not is_local or write.slot[1] in names_read(site.frame.node):
                    mentioned.add(write.target)
                continue
            is_kept_on_object = write.slot[0] is not site.frame and plan.linker.pins.is_pinned(write)
            readers = (read for read in layout.readers[write] if read.expr not in plan.linker.dissolved)
            if is_kept_on_object or any(
                layout.occurrence(read.site) is layout.occurrence(site) for read in readers
            ):
                mentioned.add(write.target)
    for statement, site in candidates.items():
        editor = context.editor(site)
        targets = statement.targets if isinstance(statement, ast.Assign) else []
        is_unused = all(isinstance(t, ast.Name | ast.Attribute) and t not in mentioned for t in targets)
        is_group = context.symbol(callee_of(statement.value)) == "tf.group"
        if is_unused and (targets or is_group) and statement not in editor.rewrites:
            editor.rewrites[statement] = functools.partial(_as_statements, context, statement.value)
            context.unassigned.add(statement)


def _names_read(dissolved: set[ast.AST], function: ast.AST) -> set[str]:
    nodes = [node for node in walk(function) if node not in dissolved]
    reads = [node for node in nodes if not isinstance(getattr(node, "ctx", None), ast.Store)]
    reads += [node.target for node in nodes if isinstance(node, ast.AugAssign)]
    return {node.id for node in reads if isinstance(node, ast.Name)}


def _as_statements(context: Context, expr: ast.expr, render: Renderer) -> str:
    name = context.symbol(expr.func) if isinstance(expr, ast.Call) and not context.is_wrapped(expr) else None
    is_left_out = expr in render.overrides and render(expr) == "tf.no_op()"  # in this mode of a trainer
    if name == "tf.no_op" or is_left_out or not may_make_ops(context, expr):
        return ""
    if isinstance(expr, ast.Call) and name == "tf.group":
        return "".join(
            f"tf2_support.apply_updates({render(unstarred(member))})\n"
            if _holds_updates(context, member)
            else _as_statements(context, unstarred(member), render)
            for member in _members(context, expr)
        )
    if isinstance(expr, ast.List):
        return "".join(_as_statements(context, unstarred(e), render) for e in expr.elts)
    if isinstance(expr, ast.ListComp) and len(expr.generators) == 1 and not expr.generators[0].ifs:
        loop = expr.generators[0]
        if not _leaks(render, expr, loop.target):
            body = render.editor.indented(_as_statements(context, expr.elt, render) or "pass\n")
            return f"for {render(loop.target)} in {render.expression(loop.iter, expr)}:\n{body}"
    return f"{render.expression(expr, expr)}\n"


def _leaks(render: Renderer, comprehension: ast.AST, target: ast.expr) -> bool:
    """Whether a loop over the same names would overwrite a variable of the code around it."""
    scope = render.editor.scope_of(comprehension)
    names = naming.variables(target) - {"_"}
    in_comprehensions = {
        n for c in walk(scope) if isinstance(c, ast.ListComp | ast.GeneratorExp) for n in walk(c)
    }
    return any(
        (node.id if isinstance(node, ast.Name) else node.arg) in names
        for node in walk(scope)
        if isinstance(node, ast.Name | ast.arg | ast.keyword) and node not in in_comprehensions
    )
