"""What a piece of a model function comes to in one mode, and the local names that it then uses."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from transforms.analysis.sessions import argument
from transforms.analysis.values import Const, External, Node
from transforms.api import all_rows
from transforms.api import estimator as api
from transforms.plan.modes import ModeView, is_average_update, makes_weights
from transforms.syntax import COMPREHENSIONS, children_of, has_calls, own_nodes, walk


@dataclass
class Result:
    """The return of a spec, with just the fields that this mode uses."""

    kind: str
    fields: dict[str, ast.expr]


@dataclass
class Folds:
    texts: dict[ast.AST, str] = field(default_factory=dict)
    choices: dict[ast.AST, ast.expr] = field(default_factory=dict)
    branches: dict[ast.AST, list[ast.stmt]] = field(default_factory=dict)
    results: dict[ast.AST, Result] = field(default_factory=dict)
    unread: set[ast.AST] = field(default_factory=set)  # mentions that the rewrite takes out

    def children(self, node: ast.AST) -> Iterable[ast.AST]:
        if node in self.results:
            return self.results[node].fields.values()
        if node in self.choices:
            return [self.choices[node]]
        return self.branches.get(node, () if node in self.texts else children_of(node))

    def reads(self, node: ast.AST) -> set[str]:
        """The names that it takes from the function around it."""
        if isinstance(node, ast.Name):
            is_read = not isinstance(node.ctx, ast.Store) and node not in self.unread
            return {node.id} if is_read and node not in self.texts else set()
        found = {name for child in self.children(node) for name in self.reads(child)}
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            found.add(node.target.id)
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            own = {n.arg for n in walk(node.args) if isinstance(n, ast.arg)}
            own |= {n for s in node.body for n in binds(s)} if isinstance(node, ast.FunctionDef) else set()
            return (found - own) | self.reads(node.args)
        if isinstance(node, COMPREHENSIONS):
            own = {name for generator in node.generators for name in binds(generator.target)}
            return (found - own) | self.reads(node.generators[0].iter)
        return found

    def flow(self, nodes: Iterable[ast.AST], assigned: Iterable[str] = ()) -> tuple[set[str], set[str]]:
        """The names that the code may read before it assigns them, and those that it surely assigns."""
        exposed: set[str] = set()
        sure = set(assigned)
        for node in nodes:
            if node in self.branches:
                more, sure = self.flow(self.branches[node], sure)
            elif isinstance(node, ast.With):
                more, sure = self.flow([*node.items, *node.body], sure)
            elif isinstance(node, ast.If):
                (more, first), (other, second) = (self.flow(b, sure) for b in (node.body, node.orelse))
                more |= other | (self.reads(node.test) - sure)
                sure = first & second
            elif isinstance(node, ast.For):
                more = self.flow([node.iter, node.target, *node.body], sure)[0]
                more |= self.flow(node.orelse, sure)[0]
            else:
                more = self.reads(node) - sure
                sure |= set() if isinstance(node, ast.While | ast.Try | ast.Match) else binds(node)
            exposed |= more
        return exposed, sure


def binds(node: ast.AST) -> set[str]:
    """The names that it may assign in the function around it."""
    match node:
        case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.alias(name, asname):
            return {asname or name.partition(".")[0]}
    inner = () if isinstance(node, (ast.Lambda, *COMPREHENSIONS)) else children_of(node)
    return {name for child in inner for name in binds(child)}


def closures(node: ast.AST) -> Iterator[ast.FunctionDef | ast.Lambda]:
    return (inner for inner in walk(node) if isinstance(inner, ast.FunctionDef | ast.Lambda))


def spelled(constant: object) -> str:
    return f"tf2_support.Mode.{api.MODE_NAMES[constant]}" if isinstance(constant, str) else repr(constant)


def is_elif(statement: ast.AST, parent: ast.AST) -> bool:
    is_only = isinstance(parent, ast.If) and parent.orelse == [statement]
    return is_only and getattr(statement, "col_offset", 0) == getattr(parent, "col_offset", 0)


def taken_branch(view: ModeView, statement: ast.AST) -> list[ast.stmt] | None:
    if isinstance(statement, ast.If) and (condition := view.constant(statement.test)):
        return statement.body if condition.value else statement.orelse
    return None


def fold_for(view: ModeView, function: ast.FunctionDef, unread: set[ast.AST]) -> Folds:
    folds = Folds(unread=unread)
    parents = view.frames[0].module.parents
    for node in (inner for statement in function.body for inner in own_nodes(statement)):
        stands_alone = not is_elif(node, parents[node]) or parents[node] in folds.branches
        if stands_alone and (branch := taken_branch(view, node)) is not None:
            folds.branches[node] = branch
        elif isinstance(node, ast.IfExp) and (condition := view.constant(node.test)):
            folds.choices[node] = node.body if condition.value else node.orelse
        elif isinstance(node, ast.Name | ast.Compare | ast.BoolOp | ast.UnaryOp) and not has_calls(node):
            constant = view.constant(node)
            if constant and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                folds.texts[node] = spelled(constant.value)
            elif isinstance(node, ast.BoolOp) and getattr(parents[node], "test", None) is node:
                settings = [operand for operand in node.values if not view.constant(operand)]
                folds.choices |= {node: settings[0]} if len(settings) == 1 else {}
        elif isinstance(node, ast.Return) and (result := result_of(view, node)):
            folds.results[node] = result
    asked = {node.expr for node in view.reached if node.is_effect}
    for effect in view.unasked:
        if view.is_own(effect) and effect.expr not in asked and can_be_left_out(effect):
            folds.texts[effect.expr] = "tf.no_op()"
    return folds


def can_be_left_out(effect: Node) -> bool:
    is_layer = makes_weights(effect) or effect.name == "get_next"
    return isinstance(effect.expr, ast.Call) and not is_layer and not is_average_update(effect)


def result_of(view: ModeView, statement: ast.Return | ast.Assign) -> Result | None:
    """None if the statement does not spell out a spec, or needs all of it."""
    call = statement.value
    if not isinstance(call, ast.Call) or any(isinstance(given, ast.Starred) for given in call.args):
        return None
    kinds = {v.canonical if isinstance(v, External) else "" for v in view.facts.values_of(call.func)}
    kind = kinds.pop() if len(kinds) == 1 else ""
    if kind not in (api.SPEC, api.TPU_SPEC) or not all(keyword.arg for keyword in call.keywords):
        return None
    params = all_rows()[kind].params
    given = {name: expr for name in params if (expr := argument(call, params, name))}
    wanted = {*api.RESULT_FIELDS[view.mode], *api.SERVICE_FIELDS[view.mode]} - {"train_op"}
    dropped = [expr for name, expr in given.items() if name not in wanted and has_calls(expr)]
    if dropped and any(
        makes_weights(n) or (n.is_effect and n in view.reached) for n in view.nodes(statement)
    ):
        return None
    return Result(kind, {name: e for name, e in given.items() if name in wanted and not _is_none(view, e)})


def _is_none(view: ModeView, expr: ast.expr) -> bool:
    """Written as None, or a local name that is None whenever this mode gets here."""
    values = [value for site, value in view.facts.values.get(expr, ()) if site.frame in view.frames]
    return bool(values) and all(
        isinstance(value, Const) and value.value is None and value.site and value.site.frame in view.frames
        for value in values
    )
