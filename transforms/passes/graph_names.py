"""Prepares the look-ups of a program: each gets one form, and those that are certain become Python names."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator

from transforms import naming
from transforms.analysis import lookups, op_names
from transforms.analysis.facts import Run, Site, Style
from transforms.analysis.named_graphs import problem_of, uses
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import (
    Container,
    Node,
    Role,
    Value,
    contents,
    has_role,
    items_of,
    nodes_in,
    options_of,
    text_in,
)
from transforms.api import graphs as api
from transforms.passes.context import Context
from transforms.passes.graph_calls import (
    call_unbound,
    is_uncalled,
    module_of,
    refusal,
    site_of,
    spelled,
    written,
)
from transforms.plan.links import paths
from transforms.plan.requests import fetch_exprs
from transforms.rendering import Renderer
from transforms.syntax import argument_values, receiver_of, value_of, walk

_NAME = re.compile(r"[\w./*-]+(:[\d*]+)?")
_METHODS = ("_by_name", "get_operations", "graph_def", "as_graph_element")
FOUND_LATER = (lookups.IN_LOADED_GRAPH, lookups.IN_TRACE, lookups.IN_STORE)


def unbind_methods(context: Context) -> None:
    """`graph.get_tensor_by_name(name)` becomes `tf.Graph.get_tensor_by_name(graph, name)`, and so on."""
    modules = [module for module in context.modules if any(word in module.text for word in _METHODS)]
    for module, call, method, receivers in context.method_calls() if modules else ():
        symbol = f"tf.Graph.{method.attr}"
        if not all(has_role(receiver, Role.GRAPH) for receiver in receivers):
            continue
        is_in_trainer = any(site.frame.traced for site, _ in context.facts.values[call.func])
        if symbol in (api.OPERATIONS, api.GRAPH_DEF):
            call_unbound(context, module, call, symbol, "{}", method.value)
        elif (symbol in api.LOOKUPS or method.attr == "as_graph_element") and not is_in_trainer:
            for name in argument_values(call)[:1]:
                _unbind_lookup(context, module, call, method, name)
    for module in modules:
        for node in module.nodes_of(ast.Attribute):
            if node.attr == "graph_def" and context.is_always(node.value, Role.SESSION):
                call_unbound(context, module, node, api.GRAPH_DEF, "{}.graph", node.value)
    for module, call in context.calls_of(api.WRITE_GRAPH):
        graph = argument(call, ["graph_or_graph_def"], "graph_or_graph_def")
        if graph and context.is_always(graph, Role.GRAPH):
            function = spelled(context, module, api.GRAPH_DEF)
            context.editors[module].rewrites[graph] = functools.partial(_around, f"{function}({{}})", graph)
    for call, (use, *_) in uses(context.facts, api.TENSOR_FROM_INFO).items():
        module, info, graph = module_of(use), written(use, "tensor_info"), written(use, "graph")
        default = spelled(context, module, "tf.get_default_graph()")
        if info:
            fields = f"{'{}' if graph else default}, {{}}.name"
            call_unbound(context, module, call, api.TENSOR_BY_NAME, fields, *filter(None, [graph, info]))


def _around(template: str, node: ast.AST, render: Renderer) -> str:
    return template.replace("{}", render.unchanged(node))


def _unbind_lookup(
    context: Context, module: Module, call: ast.Call, method: ast.Attribute, name: ast.expr
) -> None:
    """An op that only serves to get one of its outputs is looked up as that tensor."""
    outputs = module.parents[call]
    picked = module.parents[outputs]
    picked = module.parents[picked] if isinstance(picked, ast.Call) and picked.func is outputs else picked
    match method.attr, outputs, picked, name:
        case "get_operation_by_name", ast.Attribute(_, "outputs" | "values"), ast.Subscript(), _:
            assert isinstance(picked, ast.Subscript)
            if isinstance(picked.slice, ast.Constant):
                function, index = spelled(context, module, api.TENSOR_BY_NAME), f":{picked.slice.value!r}"
                literal = (
                    name.value if isinstance(name, ast.Constant) and isinstance(name.value, str) else None
                )
                context.editors[module].rewrites[picked] = lambda render: (
                    f'{function}({render(method.value)}, "{literal}{index}")'
                    if literal
                    else f'{function}({render(method.value)}, {render.operand(name)} + "{index}")'
                )
                return
    is_op = method.attr == "get_operation_by_name" or _names_an_op(context, name)
    call_unbound(context, module, call, api.LOOKUPS[is_op], "{}, {}", method.value, name)


def _names_an_op(context: Context, name: ast.expr) -> bool:
    return any(":" not in (text_in(value) or ":") for value in context.facts.values_of(name))


def _is_text(context: Context, site: Site, expr: ast.expr) -> bool:
    if nodes_in(*context.facts.values_of(expr)):  # such as `step + 1`
        return False
    pattern = op_names.text_pattern(context.facts, site, expr)
    return pattern.strip(op_names.UNKNOWN) != "" and _NAME.fullmatch(pattern) is not None


def look_up_strings(context: Context) -> None:
    """Fetches and keys of feed dicts that are names."""
    for run in context.facts.runs:
        if run.style not in Style.EXPLICIT or run.is_optional or not run.fetch_expr:
            continue
        session = receiver_of(run.call) if run.session else None
        for site, expr in strings_of(context, run):
            module, editor = site.frame.module, context.editor(site)
            default = spelled(context, module, "tf.get_default_graph()")
            graph = f"{editor.source(session)}.graph" if session and site is run.site else default
            function = spelled(context, module, api.LOOKUPS[_names_an_op(context, expr)])
            editor.rewrites[expr] = functools.partial(_around, f"{function}({graph}, {{}})", expr)


def strings_of(context: Context, run: Run) -> Iterator[tuple[Site, ast.expr]]:
    assert run.fetch_expr
    places = [(run.site, expr) for expr in fetch_exprs(run.fetch_expr)]
    for held in options_of(run.fetch):
        if isinstance(held, Container) and held.literal and held.site:
            places += [(held.site, expr) for expr in fetch_exprs(held.literal)]
    for feed in options_of(run.feed) if run.feed else ():
        places += [(item.site, item.key_expr) for item in items_of(feed) if item.key_expr]
    return ((site, expr) for site, expr in places if _is_text(context, site, expr))


def use_python_names(context: Context) -> None:
    """Where a variable or attribute in reach holds what a look-up is certain to find, it takes its place."""
    for call, executions in uses(context.facts, *api.LOOKUPS).items():
        editor = context.editor(site_of(executions[0]))
        found = [_holders(use, call) if is_certain(use) else [] for use in executions]
        if text := next((text for text in found[0] if all(text in other for other in found)), None):
            statement = editor.module.parents[call]
            if isinstance(statement, ast.Assign) and list(map(ast.unparse, statement.targets)) == [text]:
                editor.delete(statement)
            else:
                editor.replace(call, text)


def is_certain(use: Node) -> bool:
    return use.whole is not None and not (isinstance(use.whole, Node) and use.whole.name in FOUND_LATER)


def _holders(use: Node, call: ast.Call) -> list[str]:
    """The expressions that give the result, at the time and place of the look-up."""
    site, found = site_of(use), []
    inner = (a for a in site.frame.module.ancestors(call) if isinstance(a, ast.comprehension | ast.Lambda))
    hidden = {name for node in inner for name in naming.variables(node)}
    for frame in site.frame.lexical_chain():
        last = {
            write.slot[1]: write for write in frame.writes if write.slot[0] is frame and write.time < use.time
        }
        rebound = {
            write.slot[1]
            for write in frame.writes
            if write.time > use.time and write.site is not site and set(write.site.loops) & set(site.loops)
        }
        for name, write in last.items():
            if name not in hidden and name not in rebound:
                found += [f"{name}{path}" for path, part in paths(write.value, use.time) if part is use.whole]
        hidden |= {str(write.slot[1]) for write in frame.writes if write.slot[0] is frame}
    return sorted(found, key=lambda text: (text.count(".") + text.count("["), len(text)))


def _kinds(executions: list[Node]) -> set[str]:
    """How the executions of a look-up find their results; the empty string where that is certain."""
    names = (use.whole.name if isinstance(use.whole, Node) else "" for use in executions if use.whole)
    return {name if name in FOUND_LATER else "" for name in names}


def search_alike(context: Context) -> None:
    """One text serves every execution, so if one of them has to search the trace, all do."""
    for call, executions in uses(context.facts, api.TENSOR_BY_NAME).items():
        if _kinds(executions) == {"", lookups.IN_TRACE}:
            module = module_of(executions[0])
            context.editors[module].replace(call.func, spelled(context, module, api.IN_TRACE_BY_NAME))


def check_lookups(context: Context) -> None:
    """Refuses a script that looks up what cannot be found, unless only an export or uncalled code does."""
    signatures = uses(context.facts, api.PREDICT_SIGNATURE)
    for call, executions in uses(context.facts, *api.LOOKUPS).items():
        if not signatures.keys().isdisjoint(module_of(executions[0]).ancestors(call)):
            continue
        reached = [use for use in executions if not is_uncalled(context, site_of(use))]
        if problem := problem_of(reached):
            raise refusal(site_of(problem[0]), *problem[1:])
        if len(_kinds(reached)) > 1:
            message = "this look-up finds things of different kinds at different times"
            raise refusal(site_of(reached[-1]), message, "write one look-up for each")
        for use in filter(is_certain, reached):
            if _is_computed_with(context, use):
                message = "this builds on a tensor that it finds by name, and that no variable here holds"
                raise refusal(site_of(use), message, "pass the tensor to this function")


def _is_computed_with(context: Context, use: Node) -> bool:
    """Whether the result is needed for more than saying what a run fetches or feeds."""
    found: set[Value] = set(nodes_in(use.whole)) if use.whole else set()
    start = site_of(use)
    carriers, sites = set(start.writes), [start]
    for site in context.facts.sites:
        is_later = site.time > start.time or site in start.stack()
        if is_later and (site in start.stack() or any(carriers & read.writes for read in site.reads)):
            sites += [site, *(inner for callee in site.callees for inner in callee.all_sites())]
            carriers.update(w for w in site.writes if not found.isdisjoint(contents(w.value)))
    return any(
        not found.isdisjoint([*site.inspected, *_given_to_hooks(context, site)])
        or any(node.time > use.time and not found.isdisjoint(node.inputs) for node in site.nodes)
        for site in sites
        if site.time >= start.time or site in start.stack()
    )


def _given_to_hooks(context: Context, site: Site) -> list[Node]:
    calls = (node for node in walk(value_of(site.statement) or ast.Pass()) if isinstance(node, ast.Call))
    made = (context.facts.value_at(call, site) for call in calls)
    return nodes_in(*(value for value in made if isinstance(value, Container) and value.kind == "opaque"))
