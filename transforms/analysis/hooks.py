"""Hooks, scaffolds and saving listeners: what a managed session calls around its steps."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from transforms.analysis import graphs
from transforms.analysis.facts import Graph
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Class,
    Container,
    Instance,
    Node,
    Role,
    Value,
    contents,
)

_SESSION, _CONTEXT, _OTHER = "session", "context", "other"
_METHODS = {
    "begin": (),
    "after_create_session": (_SESSION, _OTHER),
    "before_run": (_CONTEXT,),
    "after_run": (_CONTEXT, _OTHER),
    "end": (_SESSION,),
}
_LISTENER_METHODS = {"begin": (), **dict.fromkeys(("before_save", "after_save", "end"), (_SESSION, _OTHER))}


def methods_of(cls: Class) -> dict[str, tuple[str, ...]]:
    """What TensorFlow calls on objects of the class, with the kind of each argument."""
    bases = {base.canonical for base in cls.external_bases()}
    if "tf.train.CheckpointSaverListener" in bases:
        return _LISTENER_METHODS
    return _METHODS if any(base.startswith("tf.") and base.endswith("Hook") for base in bases) else {}


def arguments_for(machine: Machine, kinds: Iterable[str], graph: Graph, expr: ast.AST) -> list[Value]:
    session = machine.made(Node(Role.SESSION, expr, graph, "tf.Session"))
    context = machine.opaque()
    machine.store(context, "session", session, expr)
    return [{_SESSION: session, _CONTEXT: context}.get(kind) or machine.opaque() for kind in kinds]


def follow(machine: Machine, given: Iterable[Value], graph: Graph, expr: ast.AST) -> list[Value]:
    """Calls the hooks among the values, and returns what they ask for."""
    wanted: list[Value] = []
    for hook in dict.fromkeys(inner for value in given for inner in contents(value)):
        if isinstance(hook, Instance):
            for method, kinds in (methods_of(hook.cls) or _METHODS).items():
                arguments = Arguments(arguments_for(machine, kinds, graph, expr))
                result = machine.call(machine.attribute(hook, method, expr), arguments, expr)
                if method == "before_run":
                    wanted.append(result)
        elif isinstance(hook, Container) and hook.origin.endswith("Hook"):
            wanted.append(hook)
        elif isinstance(hook, Container) and hook.origin.endswith("Scaffold"):
            for init_fn in graphs.callbacks([hook]):
                arguments = Arguments(arguments_for(machine, (_OTHER, _SESSION), graph, expr))
                machine.call(init_fn, arguments, expr)
    return wanted
