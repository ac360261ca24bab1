"""Helpers that took a tensor from a global or an attribute get it as a parameter; so with the tape."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms import naming
from transforms.analysis.facts import Frame, Read, Site
from transforms.analysis.graphs import also_summarizes
from transforms.analysis.values import Bound, Function, Value
from transforms.passes.context import Context
from transforms.plan.decisions import unsupported_shape
from transforms.plan.interfaces import TAPE
from transforms.plan.links import holder_of, leaves_no_value
from transforms.plan.needs import makes_state
from transforms.plan.planner import Plan
from transforms.plan.segments import Segment
from transforms.plan.units import Unit
from transforms.rendering import Renderer, constant, filled
from transforms.syntax import callee_of, receiver_of, walk


class HelperInputs:
    def __init__(self, context: Context, plan: Plan) -> None:
        self.context, self.plan, self.layout = context, plan, plan.layout
        self.parameters: dict[ast.AST, list[str]] = defaultdict(list)  # by function
        self.given: dict[Unit, dict[str, str]] = defaultdict(dict)  # what each unit passes for them
        self._names: dict[str, str] = {}
        self._keys: dict[str, ast.AST] = {}

    def key(self, name: str) -> ast.AST:
        """Stands for the argument in a renderer's overrides."""
        return self._keys.setdefault(name, ast.Name(name))

    def add_tensors(self) -> None:
        for unit, segment in self.plan.segmenter.segment_of.items():
            self._pass_outside_tensors(unit, segment)
            self._pass_fed_values(unit)
            self._pass_switches(unit)
            for node in unit.nodes:
                if node.site and node.expr in self.layout.decisions.if_used:
                    self.context.wrap(node.site.frame.module, node.expr, "tf2_support.if_used(lambda: {})")

    def _pass_outside_tensors(self, unit: Unit, segment: Segment) -> None:
        interfaces = self.plan.interfaces
        for occurrence in unit.occurrences:
            for use in self.plan.linker.uses(occurrence):
                if not use.in_helper or interfaces.is_pinned(use):
                    continue
                site, expr = use.read.site, use.read.expr
                if leaves_no_value(use.link.value):
                    self.context.editor(site).replace(expr, "None")
                    continue
                name = self._parameter_name(site, expr)
                self.context.editor(site).replace(expr, name)
                self.given[unit][name] = interfaces.of[segment].spellings[unit][expr]
                self.provide(site, name)

    def _pass_fed_values(self, unit: Unit) -> None:
        for node, name in self.plan.interfaces.replaced(unit.nodes).items():
            holder = holder_of(node)
            trailer = functools.partial(_take_fed_value, holder.target, name)
            self.context.editor(holder.site).trailers[holder.site.statement][name] = trailer
            self.given[unit][name] = name
            self.provide(holder.site, name)

    def _pass_switches(self, unit: Unit) -> None:
        for node, switch in self.plan.interfaces.switched(unit.nodes).items():
            assert node.site
            module = node.site.frame.module
            if node.name == "apply" and isinstance(node.expr, ast.Call):
                # A moving average exists whether or not this step updates it.
                method = node.expr.func
                self.context.editors[module].rewrites[method] = functools.partial(
                    _apply_or_track, method, switch
                )
            elif (
                node.name == "get_next"
                and isinstance(node.expr, ast.Call)
                and (iterator := receiver_of(node.expr))
            ):
                self.context.take(module, node.expr, filled(f"tf2_support.next_if({{}}, {switch})", iterator))
            elif also_summarizes(node):
                self.context.editors[module].appended[node.expr]["update"] = constant(f"update={switch}")
            elif makes_state(node, unit.nodes):
                self.context.wrap(module, node.expr, f"tf2_support.only_if({switch}, lambda: {{}})")
            else:
                self.context.wrap(module, node.expr, f"{{}} if {switch} else tf.no_op()")
            self.given[unit][switch] = switch
            self.provide(node.site, switch)

    def _parameter_name(self, site: Site, expr: ast.expr) -> str:
        text = ast.unparse(expr)
        if text not in self._names:
            helpers = (outer.frame.node for outer in site.stack() if not self.layout.is_open(outer.frame))
            bound = {
                node.arg if isinstance(node, ast.arg) else node.id
                for helper in helpers
                for node in walk(helper)
                if isinstance(node, ast.arg)
                or (isinstance(node, ast.Name) and (node.id != text or isinstance(node.ctx, ast.Store)))
            }
            taken = bound | set(self._names.values())
            short = naming.name_of(expr)
            self._names[text] = short if short not in taken else naming.fresh(f"{short}_tensor", taken)
        return self._names[text]

    def provide(self, site: Site, name: str) -> None:
        """Makes `name` visible at a site inside helpers, by passing it down from the unit."""
        occurrence = self.layout.occurrence(site)
        assert occurrence
        if name == TAPE:
            self.given[occurrence.unit][name] = name
        self._add_parameter(_takers(site, occurrence.frame, occurrence.unit.statement), name)

    def provide_in_trace(self, site: Site, name: str) -> bool:
        """The same, from a trainer's step. Returns False if TensorFlow makes one of the calls between."""
        roots = {trace.frame for trace in self.context.facts.traces}
        top = next((outer for outer in site.stack() if outer.frame in roots), None)
        if top is None:
            return False
        takers = _takers(site, top.frame, top.statement)
        if not all(frame.call for frame in takers):
            return False
        self._add_parameter(takers, name)
        return True

    def _add_parameter(self, frames: list[Frame], name: str) -> None:
        for frame in frames:
            if name not in self.parameters[frame.node]:
                self.parameters[frame.node].append(name)

    def finish(self) -> None:
        """Edits the signatures, and every call of the functions that changed."""
        frames = self.context.facts.frames
        by_call: dict[ast.AST, list[Frame]] = defaultdict(list)
        for frame in frames:
            by_call[frame.call or frame.node].append(frame)
        for callees in [*by_call.values()] * 2:  # functions that one call picks from need one signature
            names = [name for frame in callees for name in self.parameters.get(frame.node, ())]
            if names:
                for frame in callees:
                    self.parameters[frame.node] = list(dict.fromkeys([*self.parameters[frame.node], *names]))
        for frame in frames:
            for name in self.parameters.get(frame.node, ()):
                self.context.editors[frame.module].appended[frame.node][name] = constant(name)
            if self.parameters.get(frame.node) and frame.caller and frame.caller in frame.caller.frame.sites:
                self._pass_at_call(frame, frame.caller)

    def _pass_at_call(self, frame: Frame, caller: Site) -> None:
        names = self.parameters[frame.node]
        if frame.call:
            for name in names:
                argument = functools.partial(self.argument, caller, frame.call, name)
                self.context.editor(caller).appended[frame.call][name] = argument
            return
        occurrence = self.layout.occurrence(caller)
        reads = occurrence.reads if occurrence else ()
        mentions = [read for read in reads if _is_function(read.value, frame) and not _is_called(read)]
        if not mentions:
            function = getattr(frame.node, "name", "a lambda")
            raise unsupported_shape(
                caller,
                f"{function} uses the tensor {names[0]} from outside, and is called indirectly",
                "pass that tensor to it as an argument",
            )
        for read in mentions:
            self.context.editor(read.site).rewrites[read.expr] = functools.partial(
                self._partial, read.site, read.expr, names
            )

    def _partial(self, site: Site, expr: ast.expr, names: list[str], render: Renderer) -> str:
        arguments = ", ".join(self.argument(site, expr, name, render) for name in names)
        return f"functools.partial({render.unchanged(expr)}, {arguments})"

    def argument(self, site: Site, place: ast.AST, name: str, render: Renderer) -> str:
        if given := render.overrides.get(self.key(name)):
            return f"{name}={given(render)}"
        is_at_hand = any(name in self.parameters.get(node, ()) for node in site.frame.module.ancestors(place))
        return f"{name}={name if is_at_hand else None}"


def _takers(site: Site, top: Frame, statement: ast.AST) -> list[Frame]:
    """The helpers between a statement of `top` and a site, less the closures, which see its names anyway."""
    stack = [outer.frame for outer in site.stack()]
    helpers = stack[: stack.index(top)]
    return [
        frame
        for frame in helpers
        if frame.parent not in helpers and statement not in frame.module.ancestors(frame.node)
    ]


def _take_fed_value(target: ast.AST, name: str, render: Renderer) -> str:
    return f"if {name} is not None:\n" + render.editor.indented(f"{render(target)} = {name}\n")


def _apply_or_track(method: ast.expr, switch: str, render: Renderer) -> str:
    apply = render.unchanged(method)
    return f"({apply} if {switch} else {apply.removesuffix('apply')}track)"


def _is_function(value: Value, frame: Frame) -> bool:
    function = value.function if isinstance(value, Bound) else value
    return isinstance(function, Function) and function.node is frame.node


def _is_called(read: Read) -> bool:
    return callee_of(read.site.frame.module.parents[read.expr]) is read.expr
