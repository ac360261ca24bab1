"""Dispatches a call by what is called."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence

from transforms import api
from transforms.analysis import (
    containers,
    estimators,
    objects,
    outside,
    sessions,
    tensorflow,
    tensors,
)
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Bound,
    Choice,
    Class,
    Container,
    External,
    Function,
    Instance,
    Method,
    Node,
    Role,
    Value,
    has_role,
    is_none,
    nodes_in,
    tick,
)


def arguments_of(machine: Machine, call: ast.Call) -> Arguments:
    arguments = Arguments([], {}, [])
    for argument in call.args:
        if type(argument) is ast.Starred:
            value = machine.evaluate(argument.value)
            known = containers.elements(machine, value)
            if known is None:
                arguments.spread.append(value)
            else:
                arguments.args += known
        else:
            (arguments.spread or arguments.args).append(machine.evaluate(argument))
    for keyword in call.keywords:
        value = machine.evaluate(keyword.value)
        if keyword.arg:
            arguments.keywords[keyword.arg] = value
        elif isinstance(value, Container) and value.kind == "dict" and value.is_exact():
            arguments.keywords |= {
                str(key): items[-1].value for key, items in containers.entries(value).items()
            }
        else:
            arguments.spread.append(value)
    return arguments


def call(machine: Machine, callee: Value, arguments: Arguments, expr: ast.AST, direct: bool) -> Value:
    """`direct` says that `expr` is the call itself, so that its argument list can be edited."""
    if type(callee) is External:
        if api.is_tensorflow(callee.name):
            return tensorflow.call(machine, callee, arguments, expr)
        return outside.call_external(machine, callee.name, arguments, expr)
    if type(callee) is Function:
        own_call = expr if direct and isinstance(expr, ast.Call) else None
        return objects.call_function(machine, callee, arguments, own_call)
    if type(callee) is Method:
        return _call_method(machine, callee.receiver, callee.name, arguments, expr)
    match callee:
        case Bound(function, args, keywords):
            merged = Arguments(
                [*args, *arguments.args], keywords | arguments.keywords, list(arguments.spread)
            )
            return call(machine, function, merged, expr, direct)
        case Class():
            return objects.instantiate(machine, callee, arguments, expr, direct)
        case Instance():
            return call(machine, machine.attribute(callee, "__call__", expr), arguments, expr, direct)
        case Node() if "__call__" in callee.attributes:
            return call(machine, callee.attributes["__call__"].value, arguments, expr, direct)
        case Node():
            return tensors.call_method(machine, callee, "__call__", arguments, expr)
        case Choice(options):
            branches = [o for o in options if not is_none(o)]
            ways = [functools.partial(call, machine, o, arguments, expr, direct) for o in branches]
            return each_way(machine, ways)
    return outside.call_unresolved(machine, arguments, expr)


def _call_method(machine: Machine, receiver: Value, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    match receiver:
        case Container() if name in containers.METHODS:
            return containers.call_method(machine, receiver, name, arguments, expr)
        case Container():
            if (result := tensors.call_on_unknown(machine, receiver, name, arguments, expr)) is not None:
                return result
            return outside.call_opaque_method(machine, receiver, name, arguments, expr)
        case Node(role=Role.ESTIMATOR):
            return estimators.call_method(machine, receiver, name, arguments, expr)
        case Node():
            return tensors.call_method(machine, receiver, name, arguments, expr)
        case Choice() if has_role(receiver, Role.SESSION):
            return sessions.run(machine, nodes_in(receiver)[-1], arguments, expr)
        case Choice():
            return sessions.evaluate(machine, receiver, arguments, expr)
        case Instance():
            return tensorflow.call_inherited(machine, receiver, name, arguments, expr)
        case Method():
            outside.note_change_of_member(machine, receiver, name, arguments, expr)
    machine.inspect(*arguments.all())
    return machine.opaque(node for node in nodes_in(*arguments.all()) if node.role is Role.TENSOR)


def each_way(machine: Machine, ways: Sequence[Callable[[], Value]]) -> Value:
    if len(ways) == 1:
        return ways[0]()
    since = tick()
    return machine.choice(machine.each_way(ways), since)
