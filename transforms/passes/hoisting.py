"""Prepares a TF1 program for planning, by giving names and statements of their own to expressions."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis import graphs
from transforms.analysis.facts import Facts, Frame, Run, Site
from transforms.analysis.sessions import argument
from transforms.analysis.values import (
    Container,
    Node,
    Role,
    has_role,
    nodes_in,
    options_of,
)
from transforms.api.estimator import SPEC, SPEC_FIELDS, TPU_SPEC
from transforms.api.structure import CONTRIB_CREATE_TRAIN_OP, CREATE_TRAIN_OP
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.passes.control_dependencies import edges_of, may_make_ops
from transforms.passes.hoister import Hoister, is_lazy
from transforms.plan.requests import fetch_exprs, has_keys_by_id, is_flat, made_in_call, runs_eagerly
from transforms.plan.units import Layout
from transforms.syntax import argument_values, has_calls, value_of, walk

_LOSS_PARAMETERS = {
    "tf.gradients": "ys",
    CREATE_TRAIN_OP: "total_loss",
    CONTRIB_CREATE_TRAIN_OP: "total_loss",
}


def hoist_expressions(context: Context) -> None:
    """Names the objects and ops that have to be made at another time than the statement around them."""
    hoister, facts = Hoister(context), context.facts
    layout = context.layout
    fed = {key for run in facts.runs if run.feed for key in nodes_in(run.feed)}
    for run in facts.runs:
        if run.fetch_expr and run.style != "dataset" and not runs_eagerly(run, nodes_in(run.fetch), fed):
            _hoist_fetched_ops(hoister, run, run.fetch_expr)
        if run.style == "dataset":
            _hoist_fed_dataset(hoister, run)
        if run.feed_expr and _needs_a_name(run, run.feed_expr):
            hoister.hoist(run.site, run.feed_expr, ["feed_dict", "feeds"])
        others = (
            node for node in run.site.nodes if node.varies and node.time > run.time and node.whole is None
        )
        if run.style in ("session", "eval") and any(
            not _is_fetched_in_place(facts, run.site, node) for node in others
        ):
            hoister.hoist(run.site, run.call, [f"{naming.name_of(run.fetch_expr)}_value"])
    for site in facts.sites:
        if layout.is_open(site.frame) and not (site.frame.detached or site.frame.traced):
            _hoist_from_graph_statement(hoister, layout, site)
    _hoist_dependencies(hoister, context)
    _hoist_train_ops(hoister, context)


def _hoist_fed_dataset(hoister: Hoister, run: Run) -> None:
    """A dataset of placeholders is made by a step, and its iterator outside."""
    for node in nodes_in(run.fetch):
        if node.site is run.site and isinstance(node.expr, ast.Call):
            hoister.hoist(run.site, node.expr, ["dataset", f"{_target_name(run.site)}_dataset"])


def _needs_a_name(run: Run, feed: ast.expr) -> bool:
    """Whether the step's arguments have to be looked up in the feed dict, one by one."""
    if isinstance(feed, ast.Name | ast.Attribute) or run.feed is None:
        return False
    options = options_of(run.feed)
    varies = len(options) > 1 or any(isinstance(o, Container) and not o.is_exact() for o in options)
    return any(map(has_keys_by_id, options)) or (varies and not isinstance(feed, ast.Dict))


def _is_fetched_in_place(facts: Facts, site: Site, node: Node) -> bool:
    return any(node in made_in_call(run) for run in facts.runs if run.site is site)


def _hoist_fetched_ops(hoister: Hoister, run: Run, fetches: ast.expr) -> None:
    """Ops that are made in the run call itself, directly or by a helper."""
    made: set[ast.AST | None] = set()
    for node in made_in_call(run):
        if node.varies and node.site:
            made.update([node.expr, *(site.frame.call for site in node.site.stack())])
    for expr in fetch_exprs(fetches):
        if made.isdisjoint(walk(expr)):
            continue
        if isinstance(expr, ast.BinOp):
            hoister.hoist(run.site, expr, [f"{_target_name(run.site)}_op"])
        else:
            name = naming.name_of(expr, "result")
            hoister.hoist(run.site, expr, [name, f"{name}_op"])


def _target_name(site: Site) -> str:
    target = site.statement.targets[0] if isinstance(site.statement, ast.Assign) else None
    return naming.name_of(target, "result")


def _hoist_from_graph_statement(hoister: Hoister, layout: Layout, site: Site) -> None:
    builds = [node for node in site.nodes if node.varies and node.role is not Role.INPUT]
    _hoist_objects(hoister, site, builds)
    _hoist_losses(hoister, site)
    open_calls = [callee.call for callee in site.callees if layout.is_open(callee) and callee.call]
    helpers = [callee for callee in site.callees if not layout.is_open(callee)]
    helper_builds = any(n.varies for helper in helpers for inner in helper.all_sites() for n in inner.nodes)
    if not helper_builds and not any(node.whole is None for node in builds):
        return
    if open_calls:
        _hoist_around_calls(hoister, site, open_calls)
    elif isinstance(site.statement, ast.Return) and site.statement.value and not site.is_root:
        _hoist_returned_ops(hoister, site, site.statement.value)


def _hoist_objects(hoister: Hoister, site: Site, builds: list[Node]) -> None:
    """Optimizers, iterators and placeholders that are made inside a larger expression."""
    whole = None if isinstance(site.statement, ast.Return) else value_of(site.statement)
    stem = _target_name(site).removesuffix("_op")
    has_effects = any(node.is_effect for node in builds)
    for node in site.nodes:
        expr = node.expr
        if not isinstance(expr, ast.Call) or expr is whole:
            continue
        is_receiver = isinstance(site.frame.module.parents.get(expr), ast.Attribute)
        if node.role in (Role.OPTIMIZER, Role.ITERATOR) and (is_receiver or has_effects):
            kind = node.role.name.lower()
            short = [kind] if node.role is Role.ITERATOR or _makes_one_optimizer(site.frame) else []
            hoister.hoist(site, expr, [*short, *naming.for_part(stem, kind)])
        elif node.role is Role.INPUT and any(other.whole is None for other in builds):
            hoister.hoist(site, expr, [f"{stem}_input"])


def _makes_one_optimizer(frame: Frame) -> bool:
    return len({node.expr for site in frame.sites for node in site.nodes if node.role is Role.OPTIMIZER}) == 1


def _hoist_losses(hoister: Hoister, site: Site) -> None:
    """A loss that is computed in the very call that takes its gradients."""
    for node in site.nodes:
        if node.takes_gradients and isinstance(node.expr, ast.Call) and not site.loops:
            keyword = _LOSS_PARAMETERS.get(node.name, "loss")
            loss = argument(node.expr, [keyword], keyword)
            if loss is not None and any(other.expr is loss and other.whole is None for other in site.nodes):
                is_total = "total" in ast.unparse(loss) and has_calls(loss)
                hoister.hoist(site, loss, ["total_loss", "objective"] if is_total else ["objective"])


def _varying_nodes(facts: Facts, expr: ast.expr) -> list[Node]:
    return [node for node in nodes_in(*facts.values_of(expr)) if node.varies]


def _hoist_returned_ops(hoister: Hoister, site: Site, returned: ast.expr) -> None:
    for part in returned.elts if isinstance(returned, ast.Tuple) else [returned]:
        if not isinstance(part, ast.Name | ast.Attribute) and _varying_nodes(hoister.context.facts, part):
            name = f"{naming.name_of(part, 'result')}_op" if has_calls(part) else "result"
            hoister.hoist(site, part, [name])


def _hoist_around_calls(hoister: Hoister, site: Site, calls: list[ast.Call]) -> None:
    """A call of a function that is split up gets a statement in which nothing else makes ops."""
    for call in calls:
        if call is not value_of(site.statement):
            name = naming.name_of(call).lower()
            hoister.hoist(site, call, [name, f"{name}_result"])
            continue
        for given in argument_values(call):
            makes = has_calls(given) or isinstance(given, ast.BinOp | ast.UnaryOp | ast.Subscript)
            if makes and any(node.time > site.time for node in _varying_nodes(hoister.context.facts, given)):
                hoister.hoist(site, given, [f"{naming.name_of(given, 'tensor')}_result"])


def _hoist_dependencies(hoister: Hoister, context: Context) -> None:
    """Control inputs that do something become a `group`, which the edges then only name."""
    for module, call, name in context.calls:
        expr = edges_of(call, name)
        if expr is None or not context.facts.values.get(expr):
            continue
        site, value = context.facts.values[expr][0]
        makes_ops = may_make_ops(context, expr) and any(node.time > site.time for node in nodes_in(value))
        if makes_ops or any(map(graphs.holds_updates, context.facts.values_of(expr))):
            group = f"{tensorflow_name(context.editors[module])}.group({{}})"
            hoister.hoist(site, expr, ["updates", "dependencies"], group, "[{}]")


def _hoist_train_ops(hoister: Hoister, context: Context) -> None:
    """An op that is made in the spec itself. A loss that is made there too must come before it."""
    for _, call in context.calls_of(SPEC, TPU_SPEC):
        loss, train_op = (argument(call, SPEC_FIELDS, name) for name in ("loss", "train_op"))
        if train_op is not None and has_calls(train_op) and context.facts.values.get(call):
            site = context.facts.values[call][0][0]
            if loss is not None and not isinstance(loss, ast.Name | ast.Attribute | ast.Constant):
                hoister.hoist(site, loss, ["loss", "reported_loss"])
            hoister.hoist(site, train_op, ["train_op", "update"])


def unpack_mixed_fetches(context: Context) -> None:
    """A list of variables and tensors whose result is used whole gets a name for each result."""
    for run in context.facts.runs:
        editor, expr = context.editor(run.site), run.fetch_expr
        statement = editor.module.statement_of(run.call)
        if run.style != "session" or not is_flat(expr) or run.call in editor.rewrites:
            continue
        assert isinstance(expr, ast.List | ast.Tuple)
        values = [context.facts.value_at(part, run.site) for part in expr.elts]
        kinds = {
            has_role(value, Role.VARIABLE) or not any(n.varies for n in nodes_in(value))
            for value in values
            if value
        }
        parent = editor.module.parents[run.call]
        is_unpacked = isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple | ast.List)
        is_used_whole = not is_unpacked and not isinstance(parent, ast.Expr)
        if len(kinds) == 2 and is_used_whole and not is_lazy(editor.module, run.call):
            taken = naming.identifiers(editor.module.tree)
            names: list[str] = []
            for part in expr.elts:
                names.append(naming.fresh(f"{naming.name_of(part)}_value", {*taken, *names}))
            editor.insert_before(
                statement, f"{', '.join(names)} = {editor.dedented(editor.source(run.call), statement)}\n"
            )
            editor.replace(run.call, f"[{', '.join(names)}]")
