"""What an expression is sure to hold."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from transforms.analysis.project import Module
from transforms.refine.draft import dotted
from transforms.refine.stock.flows import Source, parts_of
from transforms.refine.stock.mentions import last_name
from transforms.refine.stock.program import Program, is_literal

Ask = Callable[[Source], bool]

_MAKES_VARIABLE = re.compile(r"(tf2_support\.(get_|model_)?variable|tf\.Variable)$")
_MAKES_STEP = ("tf2_support.get_or_create_global_step", "tf2_support.create_global_step")
_LISTS_TRAINABLE = ("tf2_support.trainable_variables", "tf2_support.get_trainable_variables")


def is_number(program: Program, module: Module, expr: ast.AST) -> bool:
    """A Python number, and so neither a tensor nor something that changes."""
    return program.flows.every(Source(module, expr), _is_number)


def is_float(program: Program, module: Module, expr: ast.AST) -> bool:
    def holds(source: Source, ask: Ask) -> bool:
        match node := source.node:
            case ast.Constant(value):
                return isinstance(value, float)
            case ast.BinOp(left, operator, right):
                return isinstance(operator, ast.Div) or ask(source.at(left)) or ask(source.at(right))
            case ast.Call():
                return source.callee == "float" or _flag_type(node) == "float"
        return False

    return is_number(program, module, expr) and program.flows.every(Source(module, expr), holds)


def _is_number(source: Source, ask: Ask) -> bool:
    match node := source.node:
        case ast.Constant(value):
            return type(value) in (int, float)
        case ast.BinOp(left, _, right):
            return ask(source.at(left)) and ask(source.at(right))
        case ast.UnaryOp(ast.USub(), operand):
            return ask(source.at(operand))
        case ast.Call():
            return source.callee in ("float", "int", "len") or _flag_type(node) in ("float", "int")
    return False


def flag_default(call: ast.Call) -> ast.expr | None:
    by_position = call.args[1:2] if last_name(call.func).startswith("DEFINE_") else []
    return next(iter([*by_position, *(k.value for k in call.keywords if k.arg == "default")]), None)


def _flag_type(call: ast.Call) -> str:
    name, default = last_name(call.func), flag_default(call)
    value = default.value if isinstance(default, ast.Constant) else None
    if value is None or any(keyword.arg in ("nargs", "action") for keyword in call.keywords):
        return ""
    if name == "add_argument":  # which does not convert a default
        types = [ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg == "type"]
        return type(value).__name__ if types in (["float"], ["int"]) else ""
    return {"DEFINE_float": "float", "DEFINE_integer": "int"}.get(name, "")


def makes_variable(source: Source) -> bool:
    return bool(_MAKES_VARIABLE.match(source.callee)) or source.callee in _MAKES_STEP


def is_variable(program: Program, module: Module, expr: ast.AST) -> bool:
    """One variable: not None, nor a list of shards."""
    may_be_other = program.says(r"partitioner|custom_getter")

    def holds(source: Source, ask: Ask) -> bool:
        if source.node and source.callee == "tf2_support.get_global_step":
            return trainer_around(source.module, source.node) is not None  # its loop has made one
        return makes_variable(source)

    return not may_be_other and program.flows.every(Source(module, expr), holds)


def trainer_around(module: Module, node: ast.AST) -> ast.ClassDef | None:
    classes = (outer for outer in module.ancestors(node) if isinstance(outer, ast.ClassDef))
    return next((c for c in classes if [dotted(module, b) for b in c.bases] == ["tf2_support.Trainer"]), None)


def is_trainable_list(program: Program, module: Module, expr: ast.AST) -> bool:
    """A flat list of variables that a tape watches unasked."""
    checked: set[ast.AST] = set()

    def is_member(source: Source, ask: Ask) -> bool:
        node = source.node
        if isinstance(node, ast.Subscript):
            return program.flows.every(source.at(node.value), is_list)
        if not isinstance(node, ast.Call) or not _MAKES_VARIABLE.match(source.callee):
            return False
        switches = [k.value for k in node.keywords if k.arg in ("trainable", None)]
        switches += node.args[5:6] if "get_" in source.callee else node.args[1:2]
        return all(is_literal(switch, True) for switch in switches)

    def is_list(source: Source, ask: Ask) -> bool:
        node = source.node
        if isinstance(node, ast.BinOp):
            return isinstance(node.op, ast.Add) and ask(source.at(node.left)) and ask(source.at(node.right))
        if isinstance(node, ast.Subscript):
            return isinstance(node.slice, ast.Slice) and ask(source.at(node.value))
        if isinstance(node, ast.List | ast.Tuple | ast.ListComp):
            parts = [] if node in checked else parts_of(node)  # a list may be filtered into itself
            checked.add(node)
            return all(program.flows.every(source.at(part), is_member) for part in parts)
        if isinstance(node, ast.Call) and source.callee == "tf2_support.get_collection":
            return is_literal([*node.args, *(k.value for k in node.keywords)][0], "trainable_variables")
        return source.callee in _LISTS_TRAINABLE

    return has_plain_trainables(program) and program.flows.every(Source(module, expr), is_list)


def has_plain_trainables(program: Program) -> bool:
    """Whether the collection of trainable variables holds just those that are trainable."""
    keys = len(re.findall(r"[\"']trainable_variables[\"']", program.code))
    reads = len(re.findall(r"get_collection\(\s*(?:key=)?[\"']trainable_variables[\"']", program.code))
    return keys == reads and not program.says("custom_getter")
