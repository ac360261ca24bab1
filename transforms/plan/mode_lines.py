"""The statements of a model function that one mode runs, and those of them that its step needs."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transforms.analysis.facts import Site
from transforms.analysis.values import Node, Role, Value
from transforms.api.estimator import TRAIN
from transforms.plan.folding import Folds, binds, result_of, taken_branch
from transforms.plan.modes import ModeView, is_average_update, is_metric, makes_weights, trains
from transforms.syntax import blocks_of, has_calls, own_nodes, walk


class Line(NamedTuple):
    statement: ast.stmt
    blocks: tuple[ast.With, ...] = ()  # the scopes around it, which each piece of it opens again
    is_heading: bool = False  # only the comments above a condition that is gone

    @property
    def code(self) -> list[ast.AST]:
        headers = [item for block in self.blocks for item in block.items]
        return [] if self.is_heading else [*headers, self.statement]


def code_of(lines: Iterable[Line]) -> list[ast.AST]:
    return [node for line in lines for node in line.code]


def has_jump(statement: ast.AST) -> bool:
    return any(isinstance(node, ast.Return) for node in own_nodes(statement))


class Flattener:
    def __init__(self, function: ast.FunctionDef, views: list[ModeView]) -> None:
        self.views = views
        # A test of the mode within the forward pass stays, so that the pass is written once.
        layers = [
            node.lineno
            for statement in function.body
            for node in own_nodes(statement)
            if isinstance(node, ast.stmt) and not blocks_of(node)
            if all(any(map(makes_weights, view.nodes(node))) for view in views)
        ]
        self.last_layer = max(layers, default=0)

    def lines(self, view: ModeView, folds: Folds, body: list[ast.stmt]) -> list[Line]:
        found: list[Line] = []
        for line in self._walk(view, body, ()):
            statement = line.statement
            if (
                isinstance(statement, ast.Return)
                and found
                and _returns_last_spec(view, folds, found, statement)
            ):
                break
            found.append(line)
            if isinstance(statement, ast.Return | ast.Raise):
                break
        if found and found[-1].statement in folds.results:
            fields = folds.results[found[-1].statement].fields.values()
            found[-1] = found[-1] if any(map(has_calls, fields)) else Line(found[-1].statement)
        return found

    def _walk(self, view: ModeView, body: list[ast.stmt], blocks: tuple[ast.With, ...]) -> Iterator[Line]:
        for statement in body:
            branch = taken_branch(view, statement)
            if branch is not None and self._divides(statement):
                assert isinstance(statement, ast.If)
                if branch is statement.body:
                    yield Line(statement, blocks, is_heading=True)
                yield from self._walk(view, branch, blocks)
            elif isinstance(statement, ast.With) and self._is_scope(statement) and self._is_mixed(statement):
                yield from self._walk(view, statement.body, (*blocks, statement))
            elif not (isinstance(statement, ast.Assert) and _holds(view, statement.test)):
                yield Line(statement, blocks)

    def _divides(self, statement: ast.stmt) -> bool:
        return statement.lineno > self.last_layer or self._is_mixed(statement) or self._holds_layer(statement)

    def _holds_layer(self, statement: ast.stmt) -> bool:
        return statement.lineno <= self.last_layer <= (statement.end_lineno or 0)

    def _is_mixed(self, statement: ast.stmt) -> bool:
        """Whether it holds more than forward computation."""
        late_tests = (
            node
            for node in own_nodes(statement)
            if isinstance(node, ast.If) and node.lineno > self.last_layer
            if any(taken_branch(view, node) is not None for view in self.views)
        )
        return (
            has_jump(statement)
            or any(trains(view.nodes(statement)) for view in self.views)
            or (isinstance(statement, ast.With) and any(late_tests))
        )

    def _is_scope(self, statement: ast.With) -> bool:
        facts = self.views[0].facts
        return all(
            isinstance(item.context_expr, ast.Call)
            and (managers := facts.values_of(item.context_expr))
            and all(isinstance(manager, Node) and manager.role is Role.SCOPE for manager in managers)
            for item in statement.items
        )


def _holds(view: ModeView, test: ast.expr) -> bool:
    known = view.constant(test)
    return known is not None and bool(known.value)


def _returns_last_spec(view: ModeView, folds: Folds, found: list[Line], statement: ast.Return) -> bool:
    """`spec = EstimatorSpec(...)` and then `return spec`: the first becomes the return."""
    last = found[-1].statement
    if not (isinstance(last, ast.Assign) and isinstance(statement.value, ast.Name)):
        return False
    is_same = [ast.unparse(target) for target in last.targets] == [statement.value.id]
    if is_same and (result := result_of(view, last)):
        folds.results[last] = result
    return last in folds.results


def needed_lines(view: ModeView, folds: Folds, lines: list[Line]) -> list[Line]:
    kept: list[Line] = []
    live: set[str] = set()
    late = {n for line in lines for s in line.code for c in _closures(s) for n in folds.reads(c)}
    for line in reversed(lines):
        statement = line.statement
        is_wanted = not line.is_heading and bool(binds(statement) & live)
        is_late = not line.is_heading and binds(statement) & late and not trains(view.nodes(statement))
        if line.is_heading or is_wanted or is_late or not _can_go(view, folds, statement):
            exposed, sure = folds.flow(line.code)
            live = (live - sure) | exposed
            kept.append(line)
    return kept[::-1]


def _closures(node: ast.AST) -> Iterator[ast.AST]:
    """Named functions read their free names when they are called, which may be after later assignments."""
    return (inner for inner in walk(node) if isinstance(inner, ast.FunctionDef))


def _can_go(view: ModeView, folds: Folds, statement: ast.stmt) -> bool:
    """Whether nothing would miss it but those who read the names that it assigns."""
    if statement in folds.results:
        return False
    if statement in folds.branches:
        return all(_can_go(view, folds, inner) for inner in folds.branches[statement])
    if isinstance(statement, ast.If | ast.For | ast.With):
        return all(_can_go(view, folds, inner) for block in blocks_of(statement) for inner in block)
    if isinstance(statement, ast.FunctionDef | ast.Pass):
        return True
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
        return False
    sites, nodes = view.sites(statement), view.nodes(statement)
    if not view.reached.isdisjoint(nodes) or any(map(is_average_update, nodes)):
        return False
    if any(_leaves_a_mark(site, sites) for site in sites):
        return False
    if trains(nodes) or any(node.is_effect and not makes_weights(node) for node in nodes):
        return view.mode != TRAIN or not any(map(makes_weights, nodes))
    if any(map(_is_run_for_its_own_sake, sites)):
        return False
    if not nodes:
        return not isinstance(statement, ast.Expr) and not has_calls(statement)
    is_named = any(isinstance(n, ast.keyword) and n.arg == "name" for n in walk(statement))
    may_be_asked_for = (is_named or view.asks_by_name) and any(
        node.role is Role.TENSOR and not (is_metric(node) and not view.asks_by_name) for node in nodes
    )
    return not (may_be_asked_for or any(map(makes_weights, nodes)))


def _leaves_a_mark(site: Site, own: list[Site]) -> bool:
    """It prints, draws, restores, or changes an object that is older than its statement."""
    owners = [write.slot[0] for write in site.writes if write.slot[0] is not site.frame]
    changed = [*owners, *(value for value, _ in site.mutated)]
    is_older = any(not isinstance(owner, Value) or owner.site not in own for owner in changed)
    return bool(site.side_effects or site.is_root or is_older)


def _is_run_for_its_own_sake(site: Site) -> bool:
    """A bare call, or a store into something, may change a scope or a collection. A summary does not."""
    statement = site.statement
    if isinstance(statement, ast.Expr):
        summaries = (node in node.graph.collections["summaries"] for node in site.nodes)
        return has_calls(statement) and not any(summaries)
    targets = statement.targets if isinstance(statement, ast.Assign | ast.Delete) else []
    return any(isinstance(target, ast.Subscript) for target in targets) and not site.mutated
