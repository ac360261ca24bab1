"""Serving input functions and exports.

A serving function's placeholders become specs, so what it computed from them moves into an inner function.
"""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms import naming
from transforms.analysis.facts import Frame, Read, Site
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import (
    GRAPH_ROLES,
    Container,
    Creates,
    Method,
    Node,
    Role,
    nodes_in,
    options_of,
    text_in,
)
from transforms.api import serving as api
from transforms.api.estimator import PREDICT
from transforms.findings import Code
from transforms.lines import SPACE
from transforms.passes.context import Context
from transforms.plan.needs import WITH_DEFAULT
from transforms.rendering import Renderer
from transforms.syntax import blocks_of, walk

_SHARED = ("export_dir_base", "serving_input_receiver_fn", "assets_extra", "as_text", "checkpoint_path")
_EXPORTS = {
    "export_saved_model": (*_SHARED, "experimental_mode"),
    "export_savedmodel": (*_SHARED, "strip_default_attrs"),
}
_DECLARE_FIRST = "assign each placeholder to a variable at the top of the function, and compute below"


class _Unsplittable(Exception):
    def __init__(self, node: ast.AST, message: str) -> None:
        super().__init__(message)
        self.node = node


def rewrite_serving(context: Context) -> None:
    for module in context.facts.project.modules.values():
        for node in module.nodes_of(ast.Attribute):
            if _is_export(context, module, node):
                _rewrite_export(context, module, node)
    for frames in _serving_functions(context).values():
        try:
            _Splitter(context, frames).run()
        except _Unsplittable as reason:
            context.report(frames[0].module, reason.node, Code.UNSUPPORTED_SHAPE, str(reason), _DECLARE_FIRST)


def _is_export(context: Context, module: Module, method: ast.Attribute) -> bool:
    """Nothing but estimators has methods of these names, so the receiver need not be known."""
    if method.attr not in (*_EXPORTS, "experimental_export_all_saved_models"):
        return False
    if not isinstance(method.ctx, ast.Load) or ast.unparse(method.value) == "tf2_support":
        return False
    callees = [option for value in context.facts.values_of(method) for option in options_of(value)]
    return bool(callees) and all(isinstance(callee, Method | Container) for callee in callees)


def _rewrite_export(context: Context, module: Module, method: ast.Attribute) -> None:
    call = module.parents[method]
    if method.attr not in _EXPORTS or not (isinstance(call, ast.Call) and call.func is method):
        message = f"a trainer has no {method.attr}"
        advice = "call export_saved_model directly; it exports the prediction step"
        context.report(module, method, Code.UNSUPPORTED_API, message, advice)
        return
    params = _EXPORTS[method.attr]
    if last := argument(call, params, params[-1]):
        if params[-1] == "experimental_mode" and not _is_prediction(context, last):
            message = "a trainer exports only its prediction step"
            context.report(module, last, Code.UNSUPPORTED_ARGUMENT, message, "drop experimental_mode")
        else:
            context.editors[module].dropped.add(last)
    context.take(module, call, functools.partial(_export, call, method.value))


def _is_prediction(context: Context, mode: ast.expr) -> bool:
    return {text_in(value) for value in context.facts.values_of(mode)} == {PREDICT}


def _export(call: ast.Call, trainer: ast.expr, render: Renderer) -> str:
    head, _, arguments = render.call(call, "tf2_support.export_saved_model").partition("(")
    if not arguments.startswith("\n"):
        return f"{head}({render(trainer)}, {arguments}"
    margin = arguments[: len(arguments) - len(arguments.lstrip())]
    return f"{head}({margin}{render(trainer)},{arguments}"


def _is_op(node: Node) -> bool:
    """A part that is taken from a dict or list of inputs is no op, but a slice of one input is."""
    return node.role in GRAPH_ROLES and node.role is not Role.INPUT and not isinstance(node.whole, Container)


def _serving_functions(context: Context) -> dict[ast.AST, list[Frame]]:
    """For each use of a receiver, the innermost call that holds both it and all that is computed for it."""
    found: dict[ast.AST, list[Frame]] = defaultdict(list)
    for module, call in context.calls_of(*api.RECEIVERS):
        for site, _ in context.facts.values[call]:
            frames = [frame for frame in site.frame.callers() if frame.traced]
            nodes = [node for inner in frames[-1].all_sites() for node in inner.nodes] if frames else []
            given = nodes_in(*(v for part in walk(call) if (v := context.facts.value_at(part, site))))
            if not frames or any(node.role is Role.INPUT and node not in nodes for node in given):
                message = "the inputs of this receiver are not declared in its serving input function"
                context.report(module, call, Code.UNSUPPORTED_SHAPE, message, _DECLARE_FIRST)
            for node in nodes:
                if node.name == WITH_DEFAULT and node.site:
                    message = "an input of a TF2 signature cannot have a default"
                    where = node.site.frame.module
                    context.report(where, node.expr, Code.UNSUPPORTED_API, message, "use tf.placeholder")
            if places := [node.site.frame.callers() for node in nodes if node.site and _is_op(node)]:
                frame = next(frame for frame in frames if all(frame in callers for callers in places))
                found[frame.node].append(frame)
    return found


class _Splitter:
    """Parts the statements of one function, as seen in all its calls."""

    def __init__(self, context: Context, frames: list[Frame]) -> None:
        self.function, self.module = frames[0].node, frames[0].module
        self.editor = context.editors[self.module]
        self.frames = set(frames)
        self.sites: dict[ast.AST, list[Site]] = defaultdict(list)  # all that runs as part of a statement
        for site in (site for frame in self.frames for site in frame.sites):
            inner = [site, *(inner for callee in site.callees for inner in callee.all_sites())]
            for statement in dict.fromkeys([site.statement, *self.module.ancestors(site.statement)]):
                self.sites[statement] += inner

    def run(self) -> None:
        if not isinstance(self.function, ast.FunctionDef):
            raise _Unsplittable(self.function, "this lambda both declares inputs and computes with them")
        for node in walk(self.function):
            if isinstance(node, ast.Global | ast.Nonlocal):
                raise _Unsplittable(node, "this serving input function assigns variables outside itself")
        self._split(self.function.body)

    def _nodes(self, statement: ast.stmt) -> list[Node]:
        return [node for site in self.sites[statement] for node in site.nodes]

    def _declares(self, statement: ast.stmt) -> bool:
        return any(node.role is Role.INPUT for node in self._nodes(statement))

    def _split(self, block: list[ast.stmt]) -> None:
        tail: list[ast.stmt] = []
        last = max((index for index, statement in enumerate(block) if self._declares(statement)), default=-1)
        for index, statement in enumerate(block):
            declares, computes = self._declares(statement), any(map(_is_op, self._nodes(statement)))
            if declares and computes and not tail and self._can_enter(statement):
                for inner in blocks_of(statement):
                    self._split(inner)
            elif declares and (computes or any(_depend(statement, other) for other in tail)):
                raise _Unsplittable(statement, "this declares an input in the midst of computing features")
            elif computes or (tail and (index > last or any(_depend(statement, other) for other in tail))):
                tail.append(statement)
        if not tail:
            return
        if not isinstance(block[-1], ast.Return) and self.module.parents[block[-1]] is not self.function:
            raise _Unsplittable(
                tail[0], "this block declares inputs and computes with them, but goes on after"
            )
        if self._declares(block[-1]) or not all(map(self.editor.owns_lines, tail)):
            raise _Unsplittable(block[-1], "this declares an input in the midst of computing features")
        name = naming.fresh("receive", naming.variables(self.function))
        self.editor.moved.update(tail)
        self.editor.after[block[-1]].append(functools.partial(_receive, name, self._parameters(tail), tail))

    def _can_enter(self, statement: ast.stmt) -> bool:
        """A `with` block is over by the time the inner function runs, which only variables would notice."""
        own = [node for site in self.sites[statement] if site.statement is statement for node in site.nodes]
        makes_state = any(node.creates & Creates.STATE for node in self._nodes(statement))
        is_plain = isinstance(statement, ast.If) or (isinstance(statement, ast.With) and not makes_state)
        return is_plain and not any(node.role in GRAPH_ROLES for node in own)

    def _parameters(self, tail: list[ast.stmt]) -> list[str]:
        """The variables that hold inputs, and those that the inner function both inherits and assigns."""
        sites = dict.fromkeys(site for statement in tail for site in self.sites[statement])
        own = {node for statement in tail for node in walk(statement)}
        assigned = {node.id for node in own if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        names = []
        for read in (read for site in sites for read in site.reads):
            if all(write.site in sites for write in read.writes):
                continue
            if (
                isinstance(read.expr, ast.Name)
                and read.expr in own
                and read.slot
                and read.slot[0] in self.frames
            ):
                names += [read.expr.id] if _holds_input(read) or read.expr.id in assigned else []
            elif _holds_input(read) and not (read.slot and isinstance(read.slot[0], Container)):
                message = f"{ast.unparse(read.expr)} holds an input, and is no variable of this function"
                raise _Unsplittable(read.expr if read.expr in own else self.function, message)
        return list(dict.fromkeys(names))


def _holds_input(read: Read) -> bool:
    return any(node.role is Role.INPUT for node in nodes_in(read.value, time=read.time))


def _changed(statement: ast.stmt) -> set[str]:
    """The variables that a statement assigns, or whose objects it may change."""
    targets = [
        node for node in walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
    ]
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(receiver))):
            targets.append(receiver)
        case ast.FunctionDef(name):
            return {name}
    return {name for target in targets for name in naming.variables(target)}


def _depend(one: ast.stmt, other: ast.stmt) -> bool:
    return bool(_changed(one) & naming.variables(other) or _changed(other) & naming.variables(one))


def _receive(name: str, parameters: list[str], tail: list[ast.stmt], render: Renderer) -> str:
    editor = render.editor

    def spaced(statement: ast.stmt) -> str:
        above = editor.text[: editor.line_span(statement)[0]]
        follows_gap = statement is not tail[0] and above.rstrip(" \t\n") != above[:-1].rstrip(" \t")
        return "\n" * follows_gap + render.statement(statement)

    body = editor.indented("".join(map(spaced, tail)))
    call = f"tf2_support.ServingInput({', '.join([name, *parameters])})"
    return f"{SPACE}def {name}({', '.join(parameters)}):\n{body}{SPACE}return {call}\n"
