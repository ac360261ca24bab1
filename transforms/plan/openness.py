"""Finds the functions whose statements are planned one by one.

A function is *open* if it declares an input or runs a graph, itself or through a call.
"""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms.analysis.facts import Facts, Frame, Site
from transforms.analysis.values import Node, Role, name_of_scope, nodes_in, upstream
from transforms.plan.decisions import Decisions


def find_open_code(facts: Facts, decisions: Decisions) -> tuple[set[ast.AST], set[ast.AST]]:
    """The open modules and functions, and the syntax that holds a root or a call of an open function."""
    opened: set[ast.AST] = {module.tree for module in facts.project.modules.values()}
    opened |= {node for node in decisions.opened if isinstance(node, ast.FunctionDef)}
    splits_methods = not decisions.keeps_methods_whole
    if splits_methods:
        opened |= {frame.node for frame in facts.frames if not frame.traced and _keeps_train_op(frame)}
    holds_root: set[ast.AST] = set()
    roots = [site for site in facts.sites if site.is_root and not (site.frame.detached or site.frame.traced)]
    size = -1
    while size != len(opened):
        size = len(opened)
        callers = [frame.caller for frame in facts.frames if frame.caller and frame.node in opened]
        for outer in (outer for site in (*roots, *callers) for outer in site.stack()):
            if outer.statement is not outer.frame.node and not isinstance(outer.statement, ast.FunctionDef):
                holds_root.update((outer.statement, *outer.frame.module.ancestors(outer.statement)))
            opened.add(outer.frame.node)
        opened |= _build_methods(facts, opened, holds_root) if splits_methods else set()
        open_calls = {frame.call for frame in facts.frames if frame.call and frame.node in opened}
        opened |= {frame.node for frame in facts.frames if frame.call in open_calls}
        opened |= _lasting_constructors(facts, opened) if splits_methods else set()
    return opened, holds_root


def _lasting_constructors(facts: Facts, opened: set[ast.AST]) -> set[ast.AST]:
    """An object that lives on outside the steps cannot be made inside them."""
    lasting = {frame.receiver for frame in facts.frames if frame.receiver and frame.node in opened}
    return {
        frame.node
        for frame in facts.frames
        if frame.receiver in lasting and _is_constructor(frame)
        if any(node.varies for site in frame.all_sites() for node in site.nodes)
    }


def _build_methods(facts: Facts, opened: set[ast.AST], holds_root: set[ast.AST]) -> set[ast.AST]:
    """Methods that open code calls once for each object, for the tensors that they leave on it."""
    calls: dict[ast.AST, list[Frame]] = defaultdict(list)
    for frame in facts.frames:
        calls[frame.node].append(frame)

    def is_build_call(frame: Frame) -> bool:
        caller = _calling_statement(frame)
        if not caller or caller.frame.node not in opened:
            return False
        is_outside_loops = set(caller.loops) <= set(caller.frame.sites[0].loops)
        is_unconditional = caller.statement in holds_root or is_outside_loops
        return is_unconditional and any(node.varies for node in _left_on_receiver(frame))

    return {
        function
        for function, frames in calls.items()
        if all(map(is_build_call, frames)) and len({frame.receiver for frame in frames}) == len(frames)
    }


def _keeps_train_op(frame: Frame) -> bool:
    """A constructor, or a method that is called as a statement, which leaves train ops on its object."""
    if not _calling_statement(frame) and not _is_constructor(frame):
        return False
    ops = (node for node in _left_on_receiver(frame) if node.role is Role.OPERATION)
    return any(source.takes_gradients for source in upstream(ops))


def _calling_statement(frame: Frame) -> Site | None:
    """The caller, if the call is all of its statement."""
    caller = frame.caller
    if caller and isinstance(caller.statement, ast.Expr) and caller.statement.value is frame.call:
        return caller
    return None


def _is_constructor(frame: Frame) -> bool:
    return name_of_scope(frame.node) == "__init__"


def _left_on_receiver(frame: Frame) -> list[Node]:
    return nodes_in(*(write.value for write in frame.writes if write.slot[0] is frame.receiver))
