"""Rewrites within TF1 that bring a program into the forms that the planner works on.

Each takes a fresh analysis and edits what it can; they are repeated until none has anything to do.
"""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis import graphs
from transforms.analysis.facts import Facts, Site
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import Const, External, Instance, Node, Role, has_role, nodes_in
from transforms.api import all_rows, is_tensorflow
from transforms.api.structure import CONTRIB_CREATE_TRAIN_OP, CREATE_TRAIN_OP, WITH_DEPENDENCIES
from transforms.editing import Editor, blocks_of
from transforms.passes.context import Context, has_calls
from transforms.plan.requests import fetch_exprs, is_flat, made_in_call, runs_eagerly
from transforms.plan.units import Layout

_LAZY = (
    ast.Lambda,
    ast.IfExp,
    ast.BoolOp,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
    ast.While,
)


def separate_statements(context: Context) -> None:
    """Gives a line of its own to each statement that may have to move, or to get lines before it."""
    layout = Layout(context.facts, context.decisions)
    for site in context.facts.sites:
        statement, editor = site.statement, context.editor(site)
        is_import = isinstance(statement, ast.Import | ast.ImportFrom) and any(
            is_tensorflow(getattr(write.value, "name", "")) for write in site.writes
        )
        has_effects = any(node.is_effect or node.role is Role.OPERATION for node in site.nodes)
        in_graph_code = site.nodes or site.callees or any(nodes_in(read.value) for read in site.reads)
        matters = is_import or site.is_root or has_effects or (layout.is_open(site.frame) and in_graph_code)
        if matters and not blocks_of(statement) and not editor.owns_lines(statement):
            _break_line(editor, statement)


def _break_line(editor: Editor, statement: ast.stmt) -> None:
    parent = editor.module.parents[statement]
    block = next(block for block in blocks_of(parent) if statement in block)
    follows_header = not editor.starts_line(block[0])
    prefix = editor.indentation(block[0]) + editor.indent_unit * follows_header
    for previous, current in zip([None, *block], block, strict=False):
        if not editor.starts_line(current):
            start = editor.span(current)[0]
            gap = editor.span(previous)[1] if previous else len(editor.text[:start].rstrip())
            editor.raw_edits[gap, start] = f"\n{prefix}"


class _Hoister:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._taken: dict[Editor, set[str]] = {}
        self._busy: set[ast.AST] = set()

    def hoist(self, site: Site, expr: ast.expr, names: list[str], wrap: str = "{}", use: str = "{}") -> None:
        """Evaluates the expression in a statement of its own, just before."""
        editor = self.context.editor(site)
        module = editor.module
        statement = module.statement_of(expr)
        between = [
            node
            for node in module.ancestors(expr)
            if node is statement or statement in module.ancestors(node)
        ]
        is_elif = isinstance(statement, ast.If) and editor.source(statement).startswith("elif")
        is_nested = any(node in self._busy for node in (*between, *ast.walk(expr)))
        if (
            is_nested
            or is_elif
            or any(isinstance(node, _LAZY) for node in between)
            or not editor.starts_line(statement)
        ):
            return
        self._busy.add(expr)
        taken = self._taken.setdefault(editor, naming.identifiers(module.tree))
        scope = next((n for n in module.ancestors(statement) if isinstance(n, ast.FunctionDef)), module.tree)
        mine = (
            taken
            if scope is module.tree
            else self._taken.setdefault(
                scope, naming.variables(scope) | {a.arg for a in ast.walk(scope) if isinstance(a, ast.arg)}
            )
        )  # type: ignore[call-overload]
        name = next((name for name in names if name not in mine), None) or naming.fresh(names[-1], mine)
        mine.add(name)
        text = editor.source(expr)
        text = f"({text})" if "\n" in text and not isinstance(expr, ast.Call | ast.List) else text
        editor.insert_before(
            self._outside_loops(site, expr, statement),
            f"{name} = {wrap.format(editor.dedented(text, statement))}\n",
        )
        editor.replace(expr, use.format(name))

    def _outside_loops(self, site: Site, expr: ast.expr, statement: ast.stmt) -> ast.stmt:
        """An op that is the same on every turn of a loop is made, and so traced, once before it."""
        inside = set(ast.walk(expr))
        reads = [read for read in site.reads if read.expr in inside]
        is_pure = not site.callees and not any(node.creates for node in site.nodes if node.expr in inside)
        calls = (node.func for node in inside if isinstance(node, ast.Call))
        if not is_pure or not site.is_root or not all(map(self.context.symbol, calls)):
            return statement
        for outer in site.frame.module.ancestors(statement):
            if not isinstance(outer, ast.For | ast.While | ast.If):
                break
            changed = {
                ast.unparse(n) for n in ast.walk(outer) if isinstance(getattr(n, "ctx", None), ast.Store)
            }
            is_fixed = all(isinstance(read.value, Node | External | Const | Instance) for read in reads)
            if not is_fixed or not changed.isdisjoint(ast.unparse(read.expr) for read in reads):
                break
            statement = statement if isinstance(outer, ast.If) else outer
        return statement


def hoist_expressions(context: Context) -> None:
    """Names the objects and ops that have to be made at another time than the statement around them."""
    hoister, facts = _Hoister(context), context.facts
    layout = Layout(facts, context.decisions)
    fed = [key for run in facts.runs if run.feed for key in nodes_in(run.feed)]
    for run in facts.runs:
        if (
            run.fetch_expr is not None
            and run.style != "dataset"
            and not runs_eagerly(run, nodes_in(run.fetch), fed)
        ):
            made = [node for node in made_in_call(run) if node.varies]
            for expr in fetch_exprs(run.fetch_expr):
                inside = set(ast.walk(expr))
                if any(
                    node.expr in inside or any(s.frame.call in inside for s in node.site.stack())
                    for node in made
                    if node.site
                ):
                    hoister.hoist(
                        run.site,
                        expr,
                        [naming.name_of(expr, "result") + suffix for suffix in ("", "_op")]
                        if not isinstance(expr, ast.BinOp)
                        else [_target_name(run.site, "result") + "_op"],
                    )
        others = (
            node for node in run.site.nodes if node.varies and node.time > run.time and node.whole is None
        )
        if run.style in ("session", "eval") and any(
            not _is_fetched_in_place(facts, run.site, node) for node in others
        ):
            hoister.hoist(run.site, run.call, [f"{naming.name_of(run.fetch_expr)}_value"])
    for site in facts.sites:
        if layout.is_open(site.frame) and not site.frame.detached:
            _hoist_from_graph_statement(hoister, layout, site)
    _hoist_dependencies(hoister, context)


def _is_fetched_in_place(facts: Facts, site: Site, node: Node) -> bool:
    return any(node in made_in_call(run) for run in facts.runs if run.site is site)


def _target_name(site: Site, default: str) -> str:
    targets = getattr(site.statement, "targets", [None])
    return naming.name_of(targets[0], default)


def _hoist_from_graph_statement(hoister: _Hoister, layout: Layout, site: Site) -> None:
    facts, module = layout.facts, site.frame.module
    whole = getattr(site.statement, "value", None) if not isinstance(site.statement, ast.Return) else None
    stem = _target_name(site, "result").removesuffix("_op")
    builds = [node for node in site.nodes if node.varies and node.role is not Role.INPUT]
    for node in site.nodes:
        expr, parent = node.expr, module.parents.get(node.expr)
        if not isinstance(expr, ast.Call) or expr is whole:
            continue
        if node.role in (Role.OPTIMIZER, Role.ITERATOR) and (
            isinstance(parent, ast.Attribute) or any(n.is_effect for n in builds)
        ):
            kind = node.role.name.lower()
            hoister.hoist(
                site,
                expr,
                [kind, f"{stem}_{kind}"]
                if node.role is Role.ITERATOR or _is_only(facts, site)
                else [f"{stem}_{kind}"],
            )
        elif node.role is Role.INPUT and any(other.whole is None for other in builds):
            hoister.hoist(site, expr, [f"{stem}_input"])
    for node in site.nodes:
        if node.takes_gradients and isinstance(node.expr, ast.Call) and not site.loops:
            keyword = {
                "tf.gradients": "ys",
                CREATE_TRAIN_OP: "total_loss",
                CONTRIB_CREATE_TRAIN_OP: "total_loss",
            }.get(node.name, "loss")
            loss = argument(node.expr, [keyword], keyword)
            if loss is not None and any(other.expr is loss and other.whole is None for other in site.nodes):
                hoister.hoist(
                    site,
                    loss,
                    [
                        "total_loss" if "total" in ast.unparse(loss) and has_calls(loss) else "objective",
                        "objective",
                    ],
                )
    open_calls = [callee.call for callee in site.callees if layout.is_open(callee) and callee.call]
    helper_builds = any(
        n.varies
        for callee in site.callees
        if not layout.is_open(callee)
        for s in callee.all_sites()
        for n in s.nodes
    )
    if not (any(node.whole is None for node in builds) or helper_builds) or (site.is_root and not open_calls):
        return
    if isinstance(site.statement, ast.Return) and site.statement.value and not open_calls:
        parts = (
            site.statement.value.elts
            if isinstance(site.statement.value, ast.Tuple)
            else [site.statement.value]
        )
        for part in parts:
            if any(n.varies for v in facts.values_of(part) for n in nodes_in(v)) and not isinstance(
                part, ast.Name | ast.Attribute
            ):
                hoister.hoist(
                    site, part, [naming.name_of(part, "result") + "_op" if has_calls(part) else "result"]
                )
    for call in open_calls:
        if call is not whole and call is not getattr(site.statement, "value", None):
            hoister.hoist(site, call, [naming.name_of(call).lower() + suffix for suffix in ("", "_result")])
            continue
        for given in (*call.args, *(keyword.value for keyword in call.keywords)):
            makes = has_calls(given) or isinstance(given, ast.BinOp | ast.UnaryOp | ast.Subscript)
            if makes and any(
                n.varies and n.time > site.time for v in facts.values_of(given) for n in nodes_in(v)
            ):
                hoister.hoist(site, given, [naming.name_of(given, "tensor") + "_result"])


def _is_only(facts: object, site: Site) -> bool:
    """Whether the site's function makes just one optimizer."""
    return (
        len({node.expr for other in site.frame.sites for node in other.nodes if node.role is Role.OPTIMIZER})
        == 1
    )


def _hoist_dependencies(hoister: _Hoister, context: Context) -> None:
    """Control inputs that do something become a `group`, which the edges then only name."""
    wanted = {
        "tf.control_dependencies": "control_inputs",
        WITH_DEPENDENCIES: "dependencies",
        "tf.tuple": "control_inputs",
    }
    for module, call, name in context.calls:
        if name in wanted and (expr := argument(call, all_rows()[name].params, wanted[name])) is not None:
            for site, value in context.facts.values.get(expr, ())[:1]:
                holds_updates = any(graphs.holds_updates(v) for v in context.facts.values_of(expr))
                if holds_updates or (
                    has_calls(expr) and any(node.time > site.time for node in nodes_in(value))
                ):
                    group = f"{_tensorflow_name(context, module, call)}.group({{}})"
                    hoister.hoist(site, expr, ["updates", "dependencies"], group, "[{}]")


def _tensorflow_name(context: Context, module: Module, call: ast.Call) -> str:
    """What the module calls TensorFlow; it is imported here if the module has no name for it."""
    for node in module.tree.body:
        for alias in node.names if isinstance(node, ast.Import) else ():
            if alias.name in ("tensorflow", "tensorflow.compat.v1") and (
                alias.asname or alias.name == "tensorflow"
            ):
                return alias.asname or alias.name
    imports = [node for node in module.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    editor = context.editors[module]
    if imports and not editor.after[imports[-1]]:
        editor.insert_after(imports[-1], "import tensorflow as tf\n")
    return "tf"


def unpack_mixed_fetches(context: Context) -> None:
    """A list of variables and tensors whose result is used whole gets a name for each result."""
    for run in context.facts.runs:
        editor, expr = context.editor(run.site), run.fetch_expr
        statement = editor.module.statement_of(run.call)
        if run.style != "session" or not is_flat(expr) or run.call in editor.rewrites:
            continue
        values = [context.facts.value_at(part, run.site) for part in expr.elts]  # type: ignore[union-attr]
        kinds = {
            has_role(value, Role.VARIABLE) or not any(n.varies for n in nodes_in(value))
            for value in values
            if value
        }
        parent = editor.module.parents[run.call]
        is_unpacked = isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple | ast.List)
        is_lazy = any(
            isinstance(n, _LAZY) and statement in (n, *editor.module.ancestors(n))
            for n in editor.module.ancestors(run.call)
        )
        if len(kinds) == 2 and not is_unpacked and not isinstance(parent, ast.Expr) and not is_lazy:
            taken = naming.identifiers(editor.module.tree)
            names = []
            for part in expr.elts:  # type: ignore[union-attr]
                names.append(naming.fresh(f"{naming.name_of(part)}_value", {*taken, *names}))
            editor.insert_before(
                statement, f"{', '.join(names)} = {editor.dedented(editor.source(run.call), statement)}\n"
            )
            editor.replace(run.call, f"[{', '.join(names)}]")
