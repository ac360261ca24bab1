"""Writes the segments, builds and steps of each stop, and takes their statements out of their old places."""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Iterable

from transforms import naming
from transforms.analysis.project import Module
from transforms.analysis.scopes import NAMING_SCOPES
from transforms.analysis.values import Container, Role, nodes_in, options_of
from transforms.editing import Editor
from transforms.lines import SPACE, has_code
from transforms.passes import blocks
from transforms.passes.context import Context
from transforms.passes.handles import entries_left_behind, handles
from transforms.passes.helper_inputs import HelperInputs
from transforms.passes.xla import step_decorators
from transforms.plan.access import PARTS, Definition
from transforms.plan.builds import Build
from transforms.plan.interfaces import TAPE
from transforms.plan.planner import Plan
from transforms.plan.segments import Segment, Stop
from transforms.plan.steps import Step
from transforms.plan.units import Unit
from transforms.plan.wiring import Body, Part
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import callee_of, surely_assigned, walk


class DefinitionWriter:
    def __init__(self, context: Context, plan: Plan, helper_inputs: HelperInputs) -> None:
        self.context, self.plan, self.helper_inputs = context, plan, helper_inputs
        self._headings: dict[tuple[ast.With, Unit], str] = {}

    def run(self) -> None:
        self._move_statements()
        self._declare_conditional_segments()
        self._alias_specs()

    def _move_statements(self) -> None:
        plan = self.plan
        for stop in plan.segmenter.stops.values():
            editor = self.context.editors[stop.module]
            editor.after[stop.after].append(functools.partial(self._stop, stop))
            for unit in (*(u for segment in stop.segments for u in segment.units), *stop.deferred):
                editor.moved.add(unit.statement)
                for block in plan.segmenter.blocks_around[unit]:
                    editor.rewrites[block] = functools.partial(
                        blocks.spell_with, block, self._binds_for_outside(block)
                    )
            for unit in (unit for segment in stop.segments for unit in segment.units):
                self._move_headings(editor, unit)

    def _move_headings(self, editor: Editor, unit: Unit) -> None:
        """The comments above a scope block of which nothing stays go with its first statement."""
        first: ast.stmt = unit.statement
        for block in reversed(self.plan.segmenter.blocks_around[unit]):
            top, start, end = editor.line_span(block)
            if block.body[0] is not first or not all(s in editor.moved for s in block.body):
                return
            spans = [editor.line_span(statement) for statement in block.body]
            moving = [comment for low, _, high in spans for comment in editor.comments_between(low, high)]
            has_lines = any(editor.before.get(s) or editor.after.get(s) for s in block.body)
            is_kept = (
                has_lines or self._binds_for_outside(block) or not editor.comments_stay.isdisjoint(block.body)
            )
            if is_kept or moving != editor.comments_between(start, end):
                return
            if top < start and block not in editor.comments_stay:
                editor.moved.add(block)
                self._headings[block, unit] = "".join(f"{c}\n" for c in editor.comments_between(top, start))
            first = block

    def _declare_conditional_segments(self) -> None:
        """A function that only one branch defines is None before it, so that steps can test for it."""
        parts = (part for body in self.plan.bodies() for part in body.parts)
        conditional = dict.fromkeys(p.segment for p in parts if p.is_conditional and "." not in p.function)
        for segment in sorted(conditional, key=lambda segment: segment.stop.after.lineno):
            if branching := _outermost_branching(segment.stop.module, segment.stop.after):
                name = self.plan.interfaces.of[segment].definition.name
                self.context.editors[segment.stop.module].insert_before(branching, f"{name} = None\n")

    def _alias_specs(self) -> None:
        plan = self.plan
        for link, definition in plan.specs.values():
            site = link.writes[-1].site
            if not plan.layout.step_occurrence(site):
                held = ast.unparse(link.writes[-1].target) + link.path
                alias = f"{definition.name} = {held}\n{_exposed(definition)}"
                editor = self.context.editor(site)
                editor.after[site.statement].insert(0, constant(alias))
                if branching := _outermost_branching(editor.module, site.statement):
                    # Steps ignore a value for (), and reject one for [].
                    absent = "[]" if any(node.may_be_computed for node in nodes_in(link.value)) else "()"
                    editor.insert_before(branching, f"{definition.name} = {absent}\n{_exposed(definition)}")

    def _binds_for_outside(self, block: ast.With) -> bool:
        """Whether code after the block uses what its `as` names."""
        inside = set(walk(block))
        writes = (write for o in self.plan.layout.units[block].occurrences for write in o.site.writes)
        return any(read.expr not in inside for write in writes for read in self.plan.layout.readers[write])

    def _stop(self, stop: Stop, render: Renderer) -> str:
        editor, plan = render.editor, self.plan
        texts = [
            self._segment_function(editor, segment) for segment in stop.segments if not segment.is_inlined
        ]
        if stop in plan.builds:
            texts.append(self._build(editor, stop, plan.builds[stop]))
        texts += [self._step(editor, step) for step in plan.steps if step.stop is stop]
        lines = handles(plan, stop)
        entries = [line for line in lines if "[" in line.partition(" = ")[0]]  # their dict may be deferred
        texts += [line for line in lines if line not in entries]
        for unit in stop.deferred:
            if not plan.liveness.is_dead(unit.statement):
                texts.append(Renderer(editor).statement(unit.statement, with_comments=not unit.copied))
            elif not unit.copied:
                texts.append(Renderer(editor).statement(unit.statement))
        texts += entries + entries_left_behind(plan, stop)
        return "".join(texts)

    def _renderer(self, editor: Editor, segment: Segment, unit: Unit) -> Renderer:
        spellings = dict(self.plan.interfaces.of[segment].spellings[unit])
        spellings |= {
            self.helper_inputs.key(name): text for name, text in self.helper_inputs.given[unit].items()
        }
        return Renderer(editor, {node: constant(text) for node, text in spellings.items()})

    def _code(self, editor: Editor, segment: Segment, returned: str | None = None) -> tuple[str, bool]:
        """The segment's statements, and whether the last one could be made to return `returned` itself."""
        texts, returns = {}, False
        for unit in segment.units:
            render, statement = self._renderer(editor, segment, unit), unit.statement
            texts[unit] = render.statement(statement)
            if unit is not segment.units[-1] or statement in editor.rewrites or statement in editor.trailers:
                continue
            if not isinstance(statement, ast.Assign) or self._uses_up_iterator(statement):
                continue
            if list(map(render, statement.targets)) == [returned]:
                overrides: dict[ast.AST, Rewrite] = dict(render.overrides)
                overrides[statement] = functools.partial(_return, statement)
                texts[unit], returns = Renderer(editor, overrides).statement(statement), True
        return self._nested(editor, segment.units, texts, 0), returns

    def _uses_up_iterator(self, statement: ast.Assign) -> bool:
        """Returned as it is, it would make its ops and variables in the caller."""
        values = (o for value in self.context.facts.values_of(statement.value) for o in options_of(value))
        may_be_lazy = any(isinstance(v, Container) and (v.is_iterator or v.kind == "opaque") for v in values)
        return may_be_lazy and isinstance(statement.targets[0], ast.Tuple | ast.List)

    def _nested(self, editor: Editor, units: list[Unit], texts: dict[Unit, str], depth: int) -> str:
        around = self.plan.segmenter.blocks_around
        found = []
        for block, group in itertools.groupby(units, lambda unit: around[unit][depth : depth + 1]):
            members = list(group)
            if not block:
                found += [texts[unit] for unit in members]
                continue
            body = self._nested(editor, members, texts, depth + 1)
            opening = (
                self._opening(editor, block[0], members[0])
                if has_code(body) and self._needs(block[0], members)
                else ""
            )
            found.append(self._headings.get((block[0], members[0]), ""))
            found.append(opening + editor.indented(body) if opening else body)
        return "".join(found)

    def _needs(self, block: ast.With, units: list[Unit]) -> bool:
        """A name scope means nothing to code that makes no names."""
        names_only = all(self.context.symbol(callee_of(i.context_expr)) != "tf.device" for i in block.items)
        bound = {
            name
            for item in block.items
            if item.optional_vars
            for name in naming.variables(item.optional_vars)
        }
        return not names_only or any(
            unit.creates or bound & naming.variables(unit.statement) for unit in units
        )

    def _opening(self, editor: Editor, block: ast.With, first: Unit) -> str:
        layout = self.plan.layout
        inside = [layout.units[node] for node in walk(block) if node in layout.units and node is not block]
        earlier = [
            u
            for u in inside
            if u.in_steps and u.statement.lineno < first.statement.lineno and self._needs(block, [u])
        ]
        was_opened = earlier or self._binds_for_outside(block) or has_code(Renderer(editor).block(block.body))
        overrides: dict[ast.AST, Rewrite] = {
            item.context_expr: functools.partial(_resumed, item.context_expr)
            for item in block.items
            if was_opened
            and isinstance(item.context_expr, ast.Call)
            and self.context.symbol(item.context_expr.func) in NAMING_SCOPES
        }
        return blocks.header(Renderer(editor, overrides), block)

    def _is_shared(self, segment: Segment) -> bool:
        has_iterator = any(node.role is Role.ITERATOR for node in segment.nodes)
        opens_scope = any(self.plan.segmenter.blocks_around[unit] and unit.creates for unit in segment.units)
        return bool(segment.creates or segment.needs_building or has_iterator or opens_scope)

    def _segment_function(self, editor: Editor, segment: Segment) -> str:
        interface = self.plan.interfaces.of[segment]
        results = ", ".join(self.plan.interfaces.results(segment))
        code, returns = self._code(editor, segment, results)
        if not has_code(code):
            return code
        is_called = any(segment is part.segment for body in self.plan.bodies() for part in body.parts)
        if not results and not is_called:
            results = self._last_targets(editor, segment.units[-1])
            code, returns = self._code(editor, segment, results)
        code += f"return {results}\n" if results and not returns else ""
        code = "".join(f"{name} = None\n" for name in self._perhaps_unset(segment)) + code
        parameters = [*interface.inputs, *(f"{name}={text}" for name, text in interface.defaults.items())]
        decorator = "@tf2_support.shared\n" if self._is_shared(segment) else ""
        definition = interface.definition
        return _function(editor, definition.name, parameters, code, decorator) + _exposed(definition)

    def _perhaps_unset(self, segment: Segment) -> list[str]:
        """Results that only a branch sets. A step that takes the others must not fail for lack of them."""
        interface = self.plan.interfaces.of[segment]
        sure = surely_assigned([unit.statement for unit in segment.units])
        return [
            name
            for name in self.plan.interfaces.results(segment)
            if len(interface.outputs) > 1 and name not in (*interface.inputs, *interface.defaults)
            if isinstance(target := interface.outputs[name].target, ast.Name | ast.Attribute)
            if ast.unparse(target) not in sure
        ]

    def _last_targets(self, editor: Editor, unit: Unit) -> str:
        """What a function that no step calls returns: the names that its last statement assigns."""
        if unit.statement in editor.rewrites:
            return ""
        occurrence = unit.occurrences[0]
        writes = (write for write in occurrence.writes if write.site.frame is occurrence.frame)
        return ", ".join(dict.fromkeys(map(self.plan.interfaces.name_of, writes)))

    def _body(self, editor: Editor, body: Body) -> str:
        texts = []
        last_lines = list(body.last_lines)
        for index, part in enumerate(body.parts):
            may_return = index == len(body.parts) - 1 >= body.taped and len(last_lines) == 1
            returned = last_lines[0].removeprefix("return ") if may_return else None
            text, returns = self._part(editor, body, part, returned)
            texts.append(text)
            last_lines = [] if returns else last_lines
        if body.taped:
            tape = f"with tf.GradientTape({'persistent=True' * body.is_persistent}) as {TAPE}:\n"
            texts[: body.taped] = [tape + editor.indented("".join(texts[: body.taped]))]
        saved = "".join(f"{second} = {name}\n" for name, second in body.saved.items())
        text = saved + "".join(texts) + "".join(f"{line}\n" for line in last_lines)
        return text if has_code(text) else text + "pass\n"

    def _part(self, editor: Editor, body: Body, part: Part, returned: str | None) -> tuple[str, bool]:
        segment = part.segment
        if segment.is_inlined:
            aliases = {name: text for name, text in part.arguments.items() if name != text}
            code, returns = self._code(editor, segment, returned)
            renaming = f"{', '.join(aliases)} = {', '.join(aliases.values())}\n" if aliases else ""
            return renaming + code, returns
        if not has_code(self._code(self.context.editors[segment.stop.module], segment)[0]):
            return "", False
        call = f"{part.function}({', '.join(part.arguments.values())})"
        names = [part.results.get(name, "_") for name in self.plan.interfaces.results(segment)]
        targets = ", ".join(name if name in body.mentioned else "_" for name in names)
        if targets == returned and not part.is_conditional:
            return f"return {call}\n", True
        line = f"{targets} = {call}\n" if targets.strip("_, ") else f"{call}\n"
        if not part.is_conditional:
            return line, False
        known = {
            *body.parameters,
            *(name for other in body.parts[: body.parts.index(part)] for name in other.results.values()),
        }
        new = [name for name in names if name in body.mentioned - known]
        unset = "".join(f"{name} = " for name in new if name not in body.fallbacks)
        owner, _, name = part.function.rpartition(".")
        exists = f'hasattr({owner}, "{name}")' if owner else name
        defaults = f"{unset}None\n" if unset else ""
        defaults += "".join(f"{name} = {body.fallbacks[name]}\n" for name in new if name in body.fallbacks)
        return f"{defaults}if {exists}:\n{editor.indented(line)}", False

    def _step(self, editor: Editor, step: Step) -> str:
        body = step.body
        signature = ", ".join(body.parameters.values())
        kind = "reading_step" if step.invocations[0].only_reads_metrics else "numpy_step"
        options = f"input_signature=[{signature}], autograph=False"
        decorators = f"@tf2_support.{kind}\n{step_decorators(self.context, step, options)}"
        code = self._body(editor, body)
        return _function(editor, step.definition.name, body.parameters, code, decorators) + _exposed(
            step.definition
        )

    def _build(self, editor: Editor, stop: Stop, build: Build) -> str:
        body = build.body
        targets = f"{', '.join(build.targets)} = " if build.targets else ""
        exposed = "".join(_exposed(d) for _, d in self.plan.specs.values() if d.name in build.targets)
        only = body.parts[0]
        returned = [line.removeprefix("return ").split(", ") for line in body.last_lines] or [[]]
        target_of = dict(zip(returned[0], build.targets, strict=False))
        results = [only.results.get(name) for name in self.plan.interfaces.results(only.segment)]
        is_direct = all(
            text in (*body.parameters, "None", "True", "False") for text in only.arguments.values()
        )
        if len(body.parts) == 1 and is_direct and set(target_of) <= set(results):
            unpacked = (
                f"{', '.join(target_of.get(name or '', '_') for name in results)} = " if target_of else ""
            )
            arguments = [body.parameters.get(text, text) for text in only.arguments.values()]
            return f"{unpacked}tf2_support.build({', '.join([only.function, *arguments])})\n{exposed}"
        name = naming.fresh("create_variables", naming.identifiers(stop.module.tree))
        function = _function(editor, name, body.parameters, self._body(editor, body))
        return (
            f"{function}{targets}tf2_support.build({', '.join([name, *body.parameters.values()])})\n{exposed}"
        )


def _function(editor: Editor, name: str, parameters: Iterable[str], code: str, decorators: str = "") -> str:
    return f"{SPACE}{decorators}def {name}({', '.join(parameters)}):\n{editor.indented(code)}{SPACE}"


def _return(statement: ast.Assign, render: Renderer) -> str:
    return f"return {render.expression(statement.value, statement)}\n"


def _resumed(call: ast.expr, render: Renderer) -> str:
    text = Renderer(render.editor)(call)
    return f"{text[:-1].rstrip().rstrip(',')}, resume=True)"


def _outermost_branching(module: Module, statement: ast.stmt) -> ast.If | ast.Try | None:
    inside = itertools.takewhile(lambda n: not isinstance(n, ast.FunctionDef), module.ancestors(statement))
    branchings = [node for node in inside if isinstance(node, ast.If | ast.Try)]
    return branchings[-1] if branchings else None


def _exposed(definition: Definition) -> str:
    owners = [definition.on_receiver] * bool(definition.on_receiver) + [PARTS] * definition.on_parts
    return "".join(f"{owner}.{definition.name} = {definition.name}\n" for owner in owners)
