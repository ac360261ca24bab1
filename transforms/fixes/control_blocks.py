"""W202: a `control_dependencies` block that only passes on ops made earlier gets ops of its own."""

from __future__ import annotations

import ast
import functools

from transforms.analysis import graphs
from transforms.analysis.facts import ControlBlock, Facts
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, has_role, nodes_in
from transforms.editing import Editors
from transforms.findings import Code, Finding
from transforms.fixes.proposals import Fix, NotEvident, remark, require_own_lines
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.mistakes import empty_control_blocks
from transforms.rendering import Renderer
from transforms.syntax import value_of

_CHANGE = "the dependencies of this block now run"
_SPEC_PARAMETERS = ("mode", "predictions", "loss", "train_op")


def warnings(facts: Facts) -> dict[Finding, functools.partial[Fix]]:
    found = empty_control_blocks(facts)
    return {finding: functools.partial(_fix, facts, block) for finding, block in found.items()}


def _fix(facts: Facts, block: ControlBlock) -> Fix:
    statement, module = block.site.statement, block.site.frame.module
    assert isinstance(statement, ast.With)
    require_own_lines(block.site, statement)
    functions = {
        expr: function
        for inner in statement.body
        if isinstance(inner, ast.Assign | ast.Return) and (value := value_of(inner))
        for expr in _passed_on(value)
        if (function := _op_for(facts, expr, inner))
    }
    if not functions:
        raise NotEvident("the block assigns or returns no op or tensor that could wait for them")

    def edit(editors: Editors) -> None:
        tf = tensorflow_name(editors[module])
        for expr, function in functions.items():
            editors[module].rewrites[expr] = functools.partial(_called, f"{tf}.{function}", expr)
        remark(editors[module], module.statement_of(next(iter(functions))), Code.EMPTY_CONTROL_BLOCK, _CHANGE)

    return Fix(_CHANGE, edit)


def _called(function: str, expr: ast.expr, render: Renderer) -> str:
    return f"{function}({render.unchanged(expr)})"


def _passed_on(expr: ast.expr) -> list[ast.expr]:
    """The parts of a value that stand for something which exists already."""
    if isinstance(expr, ast.Tuple | ast.List | ast.Dict):
        parts = expr.values if isinstance(expr, ast.Dict) else expr.elts
        return [found for part in parts for found in _passed_on(part)]
    if isinstance(expr, ast.Call) and ast.unparse(expr.func).endswith("EstimatorSpec"):
        return list(filter(None, [argument(expr, _SPEC_PARAMETERS, "train_op")]))
    return [expr] if isinstance(expr, ast.Name | ast.Attribute | ast.Subscript) else []


def _op_for(facts: Facts, expr: ast.expr, statement: ast.stmt) -> str | None:
    values = facts.values_of(expr)
    if not values:
        return None
    if all(has_role(value, Role.OPERATION) for value in values):
        return "group"
    if all(has_role(value, Role.TENSOR) for value in values):
        return "identity"
    if all(has_role(value, Role.VARIABLE) for value in values):
        if _is_still_needed_as_variable(facts, nodes_in(*values), statement):
            raise NotEvident(f"{ast.unparse(expr)} would have to become a tensor, but is used as a variable")
        return "identity"
    return None


def _is_still_needed_as_variable(facts: Facts, variables: list[Node], statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Return) or any(variable.is_list for variable in variables):
        return True
    identities = set(map(graphs.identity, variables))
    readers = (
        site
        for site in facts.sites
        if any(write.site.statement is statement for read in site.reads for write in read.writes)
    )
    return any(
        site.callees
        or any(n.takes_gradients or identities & set(map(graphs.identity, n.changes)) for n in site.nodes)
        for site in readers
    )
