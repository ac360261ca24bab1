"""`with` blocks that change how a graph is built."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator

from transforms.analysis import graphs
from transforms.analysis.facts import ControlBlock
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Creates,
    External,
    Instance,
    Node,
    Role,
    Value,
    contents,
    is_none,
    text_in,
)

ARG_SCOPE = "tf.contrib.framework.arg_scope"
CONTROL_DEPENDENCIES = "tf.control_dependencies"
NAMING_SCOPES = ("tf.variable_scope", "tf.name_scope")


def make_scope(
    machine: Machine, name: str, given: dict[str, Value], arguments: Arguments, expr: ast.AST
) -> Node:
    first = next(iter(given.values()), None)
    if name == ARG_SCOPE:
        scope = machine.node(Role.SCOPE, expr, [*arguments.keywords.values(), *arguments.spread], name)
        scope.arguments = _arg_scope_defaults(machine, first, arguments)
        if isinstance(first, Node):
            scope.inputs += first.inputs
        scope.varies = any(node.varies for node in scope.inputs)
        return scope
    scope = machine.node(Role.SCOPE, expr, name=name)
    scope.arguments = given
    if name in NAMING_SCOPES:
        label = text_in(given.get("default_name") if is_none(first) else first)
        scope.scope += graphs.UNKNOWN_SCOPE if label is None else f"{label}/"
        scope.creates = Creates.NAME
    return scope


def _arg_scope_defaults(machine: Machine, targets: Value | None, arguments: Arguments) -> dict[str, Value]:
    """Keys are `function:parameter`."""
    if isinstance(targets, Node):
        return targets.arguments
    defaults = {
        key: value
        for scope in machine.scopes
        if scope.name == ARG_SCOPE
        for key, value in scope.arguments.items()
    }
    for target in contents(targets) if targets else ():
        if isinstance(target, External) and target.row:
            defaults |= {f"{target.row.target}:{key}": value for key, value in arguments.keywords.items()}
    return defaults


def defaults_for(machine: Machine, callee: External) -> dict[str, Value]:
    for scope in reversed(machine.scopes):
        if scope.name == ARG_SCOPE:
            prefix = f"{callee.row and callee.row.target}:"
            return {
                key.removeprefix(prefix): v for key, v in scope.arguments.items() if key.startswith(prefix)
            }
    return {}


@contextlib.contextmanager
def entered(machine: Machine, manager: Value, item: ast.withitem) -> Iterator[Value]:
    """Yields what `as` binds."""
    if isinstance(manager, Instance):
        yield machine.call(machine.attribute(manager, "__enter__", item), Arguments(), item)
        return
    with contextlib.ExitStack() as stack:

        def push(onto: list, entry: object) -> None:
            onto.append(entry)
            stack.callback(onto.pop)

        if not isinstance(manager, Node):
            pass
        elif manager.name == CONTROL_DEPENDENCIES:
            dependencies = manager.arguments.get("control_inputs")
            block = (
                None
                if dependencies is None or is_none(dependencies)
                else ControlBlock(machine.site, item, dependencies)
            )
            if block:
                machine.facts.control_blocks.append(block)
            push(machine.control_blocks, block)
        elif manager.role is Role.SCOPE:
            push(machine.scopes, manager)
        elif manager.role in (Role.SESSION, Role.GRAPH):
            machine.site.is_root = True
            if manager.graph is not machine.graph:
                machine.facts.switched.add(item)
                if manager.expr is not item.context_expr:
                    machine.facts.tested.add(manager)
                outer_scopes, machine.scopes = machine.scopes, []
                stack.callback(setattr, machine, "scopes", outer_scopes)
            push(machine.graphs, manager.graph)
            if manager.role is Role.SESSION:
                push(machine.sessions, manager)
        yield manager
