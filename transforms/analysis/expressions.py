"""Evaluates expressions."""

from __future__ import annotations

import ast
import builtins
import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any

from transforms import naming
from transforms.analysis import (
    calls,
    containers,
    graphs,
    objects,
    tensors,
)
from transforms.analysis.facts import Frame, Read
from transforms.analysis.machine import Machine
from transforms.analysis.selections import doubted, may_lose_ops
from transforms.analysis.values import (
    Bound,
    Choice,
    Class,
    Const,
    Container,
    External,
    Function,
    Guard,
    Item,
    Method,
    Node,
    Role,
    Value,
    contents,
    has_role,
    is_none,
    is_of_mode,
    nodes_in,
    options_of,
    text_in,
    tick,
)
from transforms.syntax import children_of, last_name

_MAX_UNROLLED = 24
_MAX_UNROLLED_CONSTANTS = 4
_BUILTINS = {name: f"builtins.{name}" for name in (*dir(builtins), "xrange")}
_OPERATOR_METHODS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.MatMult: "matmul",
}
_FOLDED: dict[type[ast.operator], Callable[[Any, Any], object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
}


def evaluate(machine: Machine, expr: ast.expr) -> Value:
    """For the kinds of expression that are too rare to be in `EVALUATORS`."""
    match expr:
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(machine, expr)
        case ast.Lambda():
            return make_function(machine, expr)
        case ast.NamedExpr(target, source):
            result = machine.evaluate(source)
            machine.assign(target, result)
            return result
        case ast.Yield(source) | ast.YieldFrom(source):
            if source:
                machine.frame.returned.append(machine.evaluate(source))
            return machine.opaque()
        case ast.Slice():
            bounds = [machine.evaluate(b) if b else Const(None) for b in (expr.lower, expr.upper, expr.step)]
            known = [b.value for b in bounds if isinstance(b, Const) and isinstance(b.value, int | None)]
            return machine.const(slice(*known)) if len(known) == 3 else machine.opaque(nodes_in(*bounds))
    machine.inspect(*(machine.evaluate(c) for c in children_of(expr) if isinstance(c, ast.expr)))
    return machine.opaque()


def _constant(machine: Machine, expr: ast.Constant) -> Value:
    return Const(expr.value, site=machine.site)


def _look_up(machine: Machine, expr: ast.Name) -> Value:
    name, site = expr.id, machine.site
    if name in machine.temporaries:
        return machine.temporaries[name]
    frame: Frame | None = site.frame.outer_names.get(name, site.frame)
    while frame:
        if binding := frame.attributes.get(name):
            site.reads.append(Read(site, expr, binding.value, (frame, name), binding.writes))
            return binding.value
        frame = frame.parent
    return External(_BUILTINS[name]) if name in _BUILTINS else machine.opaque()


def _attribute(machine: Machine, expr: ast.Attribute) -> Value:
    return objects.attribute(machine, machine.evaluate(expr.value), expr.attr, expr)


def _subscript(machine: Machine, expr: ast.Subscript) -> Value:
    return containers.subscript(machine, machine.evaluate(expr.value), machine.evaluate(expr.slice), expr)


def _call(machine: Machine, expr: ast.Call) -> Value:
    return calls.call(
        machine, machine.evaluate(expr.func), calls.arguments_of(machine, expr), expr, direct=True
    )


def make_function(machine: Machine, node: ast.FunctionDef | ast.Lambda) -> Function:
    spec = node.args
    positional = [*spec.posonlyargs, *spec.args]
    pairs = [*zip(reversed(positional), reversed(spec.defaults), strict=False)]
    pairs += [
        (arg, default) for arg, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default
    ]
    defaults = {parameter.arg: machine.evaluate(default) for parameter, default in pairs}
    scope: Frame = next(f for f in machine.frame.lexical_chain() if not isinstance(f.node, ast.ClassDef))
    return machine.made(Function(node, scope, defaults, dict(machine.temporaries)))


def _sequence(machine: Machine, expr: ast.List | ast.Tuple | ast.Set) -> Container:
    result = machine.container("tuple" if isinstance(expr, ast.Tuple) else "list")
    result.literal = expr
    for part in expr.elts:
        if isinstance(part, ast.Starred):
            containers.extend(machine, result, machine.evaluate(part.value), part)
        else:
            result.items.append(Item(machine.evaluate(part), machine.site, machine.guards))
    return result


def _dict(machine: Machine, expr: ast.Dict) -> Container:
    result = machine.container("dict")
    result.literal = expr
    for key, value in zip(expr.keys, expr.values, strict=True):
        if key is None:
            containers.update(machine, result, machine.evaluate(value), expr)
        else:
            containers.put(machine, result, machine.evaluate(key), machine.evaluate(value), key)
    return result


def iterations(machine: Machine, source: Value) -> list[Value] | None:
    """The elements to unroll a loop over, when there are few and it matters which is which."""
    known = containers.elements(machine, source)
    if not known or len(known) > _MAX_UNROLLED:
        return None
    plain = all(isinstance(inner, Const | Container) for value in known for inner in contents(value))
    return None if plain and len(known) > _MAX_UNROLLED_CONSTANTS else known


def _comprehension(
    machine: Machine, expr: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
) -> Value:
    result = machine.container("dict" if isinstance(expr, ast.DictComp) else "list")
    is_for_names = _gives_each_a_name(machine, expr)
    result.is_iterator = isinstance(expr, ast.GeneratorExp)
    makes_inputs = isinstance(expr, ast.ListComp) and _is_placeholder_call(expr.elt)

    def each(generators: list[ast.comprehension]) -> Iterator[None]:
        if not generators:
            yield
            return
        source = machine.evaluate(generators[0].iter)
        known = None if makes_inputs else iterations(machine, source)
        known = (is_for_names and containers.elements(machine, source)) or known
        if known is None or generators[0].ifs:
            result.exact_until = 0
        for element in known or [containers.any_element(machine, source, generators[0].iter)]:
            _bind_temporary(machine, generators[0].target, element)
            for condition in generators[0].ifs:
                machine.evaluate(condition)
            # A filter may leave any item out.
            guard = Guard(tick() if generators[0].ifs else -tick(), True)
            is_sure = known is not None and not generators[0].ifs
            with contextlib.nullcontext() if is_sure else machine.guarded(guard):
                yield from each(generators[1:])

    outer = dict(machine.temporaries)
    for _ in each(expr.generators):
        if isinstance(expr, ast.DictComp):
            containers.put(
                machine, result, machine.evaluate(expr.key), machine.evaluate(expr.value), expr.key
            )
        else:
            containers.add(machine, result, [machine.evaluate(expr.elt)])
    machine.temporaries = outer
    inputs = result.items[0].value if makes_inputs and not result.is_exact() else None
    if isinstance(inputs, Node) and inputs.role is Role.INPUT:
        inputs.is_input_list = True
        return inputs
    return result


def _gives_each_a_name(
    machine: Machine, expr: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
) -> bool:
    """Whether it makes placeholders for `x, y = [...]`, also by way of `x, y = make(...)`."""
    if isinstance(expr, ast.DictComp) or not isinstance(expr.elt, ast.Call):
        return False
    frame = machine.frame
    user = frame.module.parents[expr]
    if isinstance(user, ast.Return) and frame.call and frame.caller:
        user = frame.caller.frame.module.parents[frame.call]
    is_unpacked = isinstance(user, ast.Assign) and isinstance(user.targets[0], ast.Tuple | ast.List)
    return is_unpacked and "placeholder" in last_name(expr.elt.func)


def _is_placeholder_call(expr: ast.expr) -> bool:
    return isinstance(expr, ast.Call) and last_name(expr.func).endswith("placeholder")


def _bind_temporary(machine: Machine, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        machine.temporaries[target.id] = value
    elif isinstance(target, ast.Starred):
        _bind_temporary(machine, target.value, machine.opaque([value]))
    elif isinstance(target, ast.Tuple | ast.List):
        for part, inner in zip(
            target.elts, containers.unpack(machine, value, len(target.elts), target), strict=True
        ):
            _bind_temporary(machine, part, inner)


def truth(machine: Machine, value: Value) -> bool | None:
    """Numbers and strings stay undecided: they are the settings that people edit after migrating."""
    machine.facts.tested.update(options_of(value))
    if isinstance(value, Const):
        return bool(value.value) if value.value is None or isinstance(value.value, bool) else None
    return True if isinstance(value, Function | Bound | Class | Node) else None


def decide(machine: Machine, node: ast.If | ast.IfExp) -> bool | None:
    condition = machine.evaluate(node.test)
    taken = truth(machine, condition)
    # A trainer's steps must hold for other settings too, so in a model function only the mode decides.
    is_planned = machine.frame.traced and machine.frame.call is None and not machine.detached
    if (node in machine.undecided or is_planned) and not is_of_mode(condition):
        taken = None
    # Left to `analyse`, a branch that only unknown callers take would cost a second exploration.
    is_new_in_uncalled = machine.site.time > machine.facts.called_until and node not in machine.facts.branches
    if taken is not None and is_new_in_uncalled and not is_of_mode(condition) and hides_code(node, {taken}):
        taken = None
    machine.facts.branches[node] |= {True, False} if taken is None else {taken}
    if taken is not None:
        machine.facts.decided.append((machine.site, node))
    return taken


def hides_code(node: ast.If | ast.IfExp, taken: set[bool]) -> bool:
    if len(taken) == 2 or "__name__" in naming.identifiers(node.test):
        return False
    skipped = node.orelse if True in taken else node.body
    statements = skipped if isinstance(skipped, list) else [skipped]
    return any(not isinstance(statement, ast.Raise | ast.Pass | ast.Constant) for statement in statements)


def _conditional(machine: Machine, expr: ast.IfExp) -> Value:
    taken = decide(machine, expr)
    if taken is not None:
        return machine.evaluate(expr.body if taken else expr.orelse)
    return calls.each_way(
        machine, [lambda: machine.evaluate(expr.body), lambda: machine.evaluate(expr.orelse)]
    )


def _boolean(machine: Machine, expr: ast.BoolOp) -> Value:
    since = tick()
    deciding = isinstance(expr.op, ast.Or)
    values = [machine.evaluate(operand) for operand in expr.values]
    for value in values:
        if is_of_mode(value) and truth(machine, value) is deciding:
            return value
    possible: list[Value] = []
    for value in values[:-1]:
        taken = truth(machine, value)
        if taken is deciding:
            return (
                value
                if isinstance(value, Const) or not possible
                else machine.choice([*possible, value], since)
            )
        if taken is None:
            possible += [option for option in options_of(value) if not (deciding and is_none(option))]
    last = values[-1]
    if possible and isinstance(last, Const) and last.value is deciding and not nodes_in(*possible):
        return last
    if isinstance(last, Const) and last.of_mode and not all(map(is_of_mode, values)):
        last = machine.const(last.value)  # a setting has its say too
    return machine.choice([*possible, last], since)


def _compare(machine: Machine, expr: ast.Compare) -> Value:
    values = [machine.evaluate(operand) for operand in (expr.left, *expr.comparators)]
    left, right, op = values[0], values[1], expr.ops[0]
    if isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return machine.op(expr, values) if nodes_in(*values) else machine.opaque()
    if len(values) == 2:
        holds = (_contains if isinstance(op, ast.In | ast.NotIn) else _equal)(machine, left, right)
        if holds is not None:
            is_positive = isinstance(op, ast.Is | ast.Eq | ast.In)
            return machine.made(Const(holds == is_positive, any(map(is_of_mode, values))))
    if not is_none(right):
        machine.inspect(*values)
    return machine.opaque()


def _contains(machine: Machine, mode: Value, modes: Value) -> bool | None:
    known = containers.elements(machine, modes)
    if not is_of_mode(mode) or known is None or not all(map(text_in, (mode, *known))):
        return None
    return text_in(mode) in map(text_in, known)


def _equal(machine: Machine, left: Value, right: Value) -> bool | None:
    if is_none(right):
        machine.facts.tested.update(options_of(left))
        unknown = isinstance(left, Choice | Method | External) or (
            isinstance(left, Container) and left.kind == "opaque"
        )
        is_part = isinstance(left, Node) and left.whole is not None  # a gradient may be None
        return None if unknown or is_part else is_none(left)
    if isinstance(left, Const) and isinstance(right, Const):
        comparable = all(isinstance(side.value, str | bool) for side in (left, right))
        return left.value == right.value if comparable else None
    return None


def _unary(machine: Machine, expr: ast.UnaryOp) -> Value:
    op, operand = expr.op, machine.evaluate(expr.operand)
    if isinstance(op, ast.Not):
        taken = truth(machine, operand)
        return machine.opaque() if taken is None else machine.made(Const(not taken, is_of_mode(operand)))
    if isinstance(op, ast.USub) and isinstance(operand, Const) and isinstance(operand.value, int | float):
        return machine.const(-operand.value)
    return machine.op(expr, [operand]) if nodes_in(operand) else machine.opaque()


def _operation(machine: Machine, expr: ast.BinOp) -> Value:
    return binary(machine, expr.op, machine.evaluate(expr.left), machine.evaluate(expr.right), expr)


def binary(machine: Machine, op: ast.operator, left: Value, right: Value, expr: ast.AST) -> Value:
    if method := _OPERATOR_METHODS.get(type(op)):
        own = machine.call_special(left, f"__{method}__", [right], expr)
        if own := own or machine.call_special(right, f"__r{method}__", [left], expr):
            return own
    if isinstance(left, Const) and isinstance(right, Const) and type(op) in _FOLDED:
        both_text = isinstance(op, ast.Add) and isinstance(left.value, str) and isinstance(right.value, str)
        if both_text or (type(left.value) is int and type(right.value) is int):
            return machine.const(_FOLDED[type(op)](left.value, right.value))
    if isinstance(op, ast.Mod) and isinstance(left, Const) and isinstance(left.value, str):
        machine.inspect(right)
        return machine.opaque()
    lists = [side for side in (left, right) if isinstance(side, Container) and side.kind in ("list", "tuple")]
    if lists and isinstance(op, ast.Add) and not any(tensors.is_tensor(side) for side in (left, right)):
        result = machine.container(lists[0].kind)
        containers.extend(machine, result, left, expr)
        containers.extend(machine, result, right, expr)
        return result
    if (
        len(lists) == 1
        and isinstance(op, ast.Mult)
        and not any(isinstance(side, Node) for side in (left, right))
    ):
        return may_lose_ops(machine.container(lists[0].kind, [i.value for i in lists[0].items], exact=False))
    if isinstance(op, ast.Add) and all(tensors.is_variable_list(side) for side in (left, right)):
        return graphs.variable_list(machine, expr, [left, right])
    if isinstance(op, ast.Add) and any(has_role(side, Role.UPDATE) for side in (left, right)):
        return machine.container("list", [left, right], exact=False)  # both are lists of ops
    if not nodes_in(left, right):
        return machine.opaque()
    is_union = isinstance(op, ast.Add | ast.BitOr)
    operands = [left, right] if is_union else [doubted(machine, left), doubted(machine, right)]
    has_updates = any(node.role is Role.UPDATE for node in nodes_in(left))  # a set of them
    return machine.op(expr, operands, role=Role.UPDATE if has_updates else Role.TENSOR)


EVALUATORS: dict[type, Callable[[Machine, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: _look_up,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.BinOp: _operation,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.IfExp: _conditional,
    ast.Dict: _dict,
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
}
