"""Prepares an Estimator program whose hooks feed placeholders, by saying the same without a feed."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.facts import Facts, Run, Site
from transforms.analysis.sessions import argument
from transforms.analysis.values import Container, Node, Role, Value, has_role, nodes_in, upstream
from transforms.api import all_rows
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.plan.needs import WITH_DEFAULT
from transforms.syntax import has_calls, receiver_of, walk

Feeds = dict[Node, tuple[ast.expr, ast.expr]]  # the key and the value for each fed node


def remove_feeds(context: Context) -> None:
    for run in context.facts.hook_runs:
        feeds, fetched = _written_feeds(context.facts, run.feed_expr, run.site), nodes_in(run.fetch)
        if feeds and len({node.expr for node in fetched}) == 1 and not isinstance(run.fetch, Container):
            _load_variable(context, run, fetched[0], feeds)
            _build_dataset_from_values(context, run, fetched[0], feeds)
    for _, call in context.calls_of("tf.train.SessionRunArgs"):
        sites = [site for site, _ in context.facts.values.get(call, ())]
        if sites and all(site.frame.traced for site in sites):
            _set_variables_before_step(context, call, sites)


def _written_feeds(facts: Facts, expr: ast.expr | None, site: Site) -> Feeds:
    """Empty unless it is a dict display whose keys are all known."""
    pairs = list(zip(expr.keys, expr.values, strict=True)) if isinstance(expr, ast.Dict) else []
    found = {
        node: (key, value)
        for key, value in pairs
        if key and isinstance(node := facts.value_at(key, site), Node)
    }
    return found if len(found) == len(pairs) else {}


def _means_the_same(facts: Facts, expr: ast.expr, made_at: Site, used_at: Site) -> bool:
    """Whether an expression from one place can be written at another."""
    if isinstance(expr, ast.Attribute) and isinstance(expr.value, ast.Name):
        receiver = made_at.frame.receiver
        return receiver is used_at.frame.receiver and facts.value_at(expr.value, made_at) is receiver
    chain = list(used_at.frame.lexical_chain())
    if made_at.frame not in chain or not isinstance(expr, ast.Name):
        return False
    is_hidden = any(expr.id in frame.attributes for frame in chain[: chain.index(made_at.frame)])
    return not is_hidden and sum(write.slot[1] == expr.id for write in made_at.frame.writes) <= 1


def _load_variable(context: Context, run: Run, fetch: Node, feeds: Feeds) -> None:
    """`session.run(assign_op, {placeholder: value})` and its like are `variable.load(value, session)`."""
    (fed, (_, value)), *others = feeds.items()
    variable: ast.expr | None = None
    if fetch.role is Role.INITIALIZER and fed.name == "initial_value" and fed.whole is fetch.whole:
        variable = run.fetch_expr.value if isinstance(run.fetch_expr, ast.Attribute) else None
    elif fetch.name in ("tf.assign", "assign") and fetch.site and isinstance(fetch.expr, ast.Call):
        target = argument(fetch.expr, ["ref"], "ref") if "." in fetch.name else receiver_of(fetch.expr)
        is_plain = fed.role is Role.INPUT and set(fetch.inputs) == {fed, *fetch.changes}
        if target and is_plain and _means_the_same(context.facts, target, fetch.site, run.site):
            variable = target
    editor, session = context.editor(run.site), receiver_of(run.call)
    if (
        variable
        and session
        and not others
        and isinstance(editor.module.parents[run.call], ast.Expr | ast.Lambda)
    ):
        editor.replace(
            run.call, f"{ast.unparse(variable)}.load({editor.source(value)}, {editor.source(session)})"
        )
        _delete_if_only_run(context, run, [fetch, fed])


def _delete_if_only_run(context: Context, run: Run, nodes: list[Node]) -> None:
    gone = set(walk(run.call))
    for node in nodes:
        statement = node.site.statement if node.site else None
        reads = (r for site in context.facts.sites for r in site.reads if _same_source(r.value, node))
        is_own = isinstance(statement, ast.Assign) and statement.value is node.expr
        if node.site and statement and is_own and all(read.expr in gone for read in reads):
            context.editor(node.site).delete(statement)
            gone.update(walk(statement))


def _same_source(value: Value, node: Node) -> bool:
    return any(other.expr is node.expr for other in nodes_in(value))


def _build_dataset_from_values(context: Context, run: Run, fetch: Node, feeds: Feeds) -> None:
    """An iterator that is started once, on arrays that the input function itself can see."""
    iterator, site = fetch.whole, run.site
    if not (isinstance(iterator, Node) and iterator.name == "make_initializable_iterator" and iterator.site):
        return
    maker, call = iterator.site.frame, iterator.expr
    inputs = {node for node in upstream(nodes_in(iterator.whole or iterator)) if node.role is Role.INPUT}
    starts = [outer.frame.node for outer in site.stack()]
    is_at_start = any(getattr(node, "name", "") == "after_create_session" for node in starts)
    used = {name for _, value in feeds.values() for name in naming.variables(value)}
    first = min(node.time for node in feeds)
    assigned_later = (write.slot[1] for write in maker.writes if write.time > first)
    is_visible = site.frame.parent is maker and used.isdisjoint([*site.frame.attributes, *assigned_later])
    are_own = all(node.name == "tf.placeholder" and node.site and node.site.frame is maker for node in feeds)
    if not (inputs == set(feeds) and is_at_start and is_visible and are_own and isinstance(call, ast.Call)):
        return
    editor = context.editor(site)
    module = tensorflow_name(editor)
    for node, (_, value) in feeds.items():
        dtype = argument(node.expr, ["dtype"], "dtype")
        assert dtype
        editor.replace(node.expr, f"{module}.constant({editor.source(value)}, {editor.source(dtype)})")
    editor.replace(call.func, editor.source(call.func).replace("initializable", "one_shot"))
    editor.replace(run.call, "None")


def _set_variables_before_step(context: Context, call: ast.Call, sites: list[Site]) -> None:
    """A scalar that a hook feeds on every step becomes a variable that it sets, and that is not saved."""
    given = argument(call, ("fetches", "feed_dict"), "feed_dict")
    feeds = [_written_feeds(context.facts, given, site) for site in sites]
    method, statement = sites[0].frame.node, sites[0].statement
    if not (given and all(feeds) and isinstance(method, ast.FunctionDef) and method.name == "before_run"):
        return
    returns = [node for node in walk(method) if isinstance(node, ast.Return)]
    nodes = {node.expr: node for found in feeds for node in found}
    if (
        returns != [statement]
        or statement is not method.body[-1]
        or not all(map(_is_scalar_input, nodes.values()))
    ):
        return
    editor = context.editor(sites[0])
    session = f"{method.args.args[1].arg}.session"
    for key, value in feeds[0].values():
        text = editor.dedented(editor.source(value), statement)
        editor.insert_before(statement, f"{editor.source(key)}.load({text}, {session})\n")
    editor.dropped.add(given)
    if argument(call, ["fetches"], "fetches") is None:
        editor.replace(call, "None")
    for node in nodes.values():
        assert node.site
        context.editor(node.site).replace(node.expr, _as_variable(context, node, node.site))


def _is_scalar_input(node: Node) -> bool:
    if not (has_role(node, Role.INPUT) and node.site and node.site.frame.traced):
        return False
    shape = argument(node.expr, all_rows()[node.name].params, "shape")
    return shape is not None and not has_calls(shape) and ast.unparse(shape) in ("[]", "()")


def _as_variable(context: Context, node: Node, site: Site) -> str:
    editor, params = context.editor(site), all_rows()[node.name].params
    module = tensorflow_name(editor)
    first, name = (argument(node.expr, params, key) for key in (params[0], "name"))
    assert first
    start = (
        editor.source(first) if node.name == WITH_DEFAULT else f"{module}.zeros([], {editor.source(first)})"
    )
    label = editor.source(name) if name else '"Placeholder"'
    return f"{module}.Variable({start}, False, [{module}.GraphKeys.LOCAL_VARIABLES], name={label})"
