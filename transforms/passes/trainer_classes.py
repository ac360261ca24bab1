"""Writes the model class and the trainer class that take a model function's place."""

from __future__ import annotations

import ast
import functools
import itertools
import re
import textwrap
from collections.abc import Mapping

from transforms import naming
from transforms.analysis.scopes import NAMING_SCOPES
from transforms.api import estimator as api
from transforms.api.estimator import EVAL, PREDICT, TRAIN
from transforms.lines import SPACE, STRING_NEWLINE, has_code, split_lines
from transforms.passes import blocks
from transforms.passes.context import Context
from transforms.passes.trainer_loops import STEP_NAMES, loop
from transforms.passes.xla import step_decorators
from transforms.plan.folding import Folds, Result, binds, spelled
from transforms.plan.interfaces import TAPE
from transforms.plan.mode_lines import Line
from transforms.plan.trainers import TRAINING, ModeStep, Shared, TrainerPlan
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import blocks_of

_PLAIN_RESULTS = {TRAIN: ("loss",), EVAL: ("loss", "eval_metric_ops"), PREDICT: ("predictions",)}
_LIST_WIDTH = 64
_OBJECTIVE = "compute_loss"


class ClassWriter:
    def __init__(
        self,
        context: Context,
        plan: TrainerPlan,
        names: tuple[str, str],
        overrides: Mapping[str, Mapping[ast.AST, Rewrite]],
    ) -> None:
        """`names` are those of the model and the trainer; `overrides` are further rewrites, by mode."""
        self.context, self.plan, self.overrides = context, plan, overrides
        self.editor = context.editors[plan.module]
        self.model_name, self.trainer_name = names
        # A model function that was a method still needs its own `self`.
        mentioned = naming.variables(plan.function)
        self.receiver = naming.fresh("trainer", mentioned) if "self" in mentioned else "self"
        self.model_receiver = naming.fresh("model", mentioned) if "self" in mentioned else "self"
        declarations = (s for s in plan.function.body if isinstance(s, ast.Global | ast.Nonlocal))
        self.declarations = "".join(f"{ast.unparse(statement)}\n" for statement in declarations)

    def __call__(self, render: Renderer) -> str:
        plan, function = self.plan, self.plan.function
        members = [f"model = {self.model_name}()\n"] if plan.model else []
        if plan.objective:
            members.append(self._method(_OBJECTIVE, self.receiver, plan.objective))
        members += [self._step(mode, step) for mode, step in plan.steps.items()]
        members += [loop(self.editor, mode) for mode in plan.steps]
        if ast.get_docstring(function) is not None:
            members.insert(0, render.statement(function.body[0]))
        model = self._method("call", self.model_receiver, plan.model) if plan.model else ""
        written = model + "".join(members)
        _, first, last = self.editor.line_span(function)
        heading_end = self.editor.line_span(function.body[0])[0]
        inside = self.editor.comments_between(max(first, heading_end), last)
        members[0] = "".join(f"{c}\n" for c in dict.fromkeys(inside) if c not in written) + members[0]
        is_tpu = any(trace.estimator.name == api.TPU_ESTIMATOR for trace in plan.traces)
        base = api.TYPES[api.TPU_ESTIMATOR if is_tpu else api.ESTIMATOR]
        trainer = f"class {self.trainer_name}({base}):\n" + self.editor.indented("\n".join(members))
        if not model:
            return trainer
        return f"class {self.model_name}(tf2_support.Model):\n{self.editor.indented(model)}{SPACE}{trainer}"

    def _renderer(self, folds: Folds, mode: str | None) -> Renderer:
        overrides: dict[ast.AST, Rewrite] = dict(self.overrides.get(mode or "", {}))
        overrides |= {node: constant(text) for node, text in folds.texts.items()}
        overrides |= {node: functools.partial(_chosen, expr) for node, expr in folds.choices.items()}
        overrides |= {node: functools.partial(_branch, body) for node, body in folds.branches.items()}
        for node, result in folds.results.items():
            overrides[node] = functools.partial(_return, node, result, mode or TRAIN)
        return Renderer(self.editor, overrides)

    def _method(self, name: str, receiver: str, part: Shared) -> str:
        earlier = self.plan.model.lines if self.plan.model and part is not self.plan.model else []
        opened = {block for line in earlier for block in line.blocks}
        code = self.declarations + "".join(f"{name} = None\n" for name in part.unset)
        code += self._lines(part.lines, self._renderer(part.folds, None), opened)
        code += f"return {_listed(part.outputs, len('return '))}\n" if part.outputs else ""
        return f"def {name}({', '.join([receiver, *part.inputs])}):\n{self.editor.indented(code)}"

    def _step(self, mode: str, step: ModeStep) -> str:
        render, opened = self._renderer(step.folds, mode), set[ast.With]()
        taped, rest = (
            self._pieces(step, indices, render, opened)
            for indices in (range(step.taped), range(step.taped, len(step.pieces)))
        )
        if taped:
            options = "persistent=True" if step.is_persistent else ""
            taped = f"with tf.GradientTape({options}) as {TAPE}:\n{self.editor.indented(taped.lstrip())}"
        code = (self._prologue(mode, step) + taped + rest).lstrip("\n")
        is_foreign = "labels" in naming.variables(self.plan.function) - set(self.plan.parameters)
        parameters = [
            self.receiver,
            "features",
            *["unused_labels" if is_foreign else "labels"] * (mode != PREDICT),
        ]
        decorators = step_decorators(self.context, step, "autograph=False")
        heading = f"{decorators}def {STEP_NAMES[mode]}({', '.join(parameters)}):\n"
        return heading + self.editor.indented(code if has_code(code) else f"{code}pass\n")

    def _given(self, mode: str) -> dict[str, str]:
        """What the estimator passed, other than the step's own parameters."""
        given = {
            "mode": spelled(mode),
            "params": f"{self.receiver}.params",
            "config": f"{self.receiver}.config",
        }
        return given | ({"labels": "None"} if mode == PREDICT else {})

    def _literals(self, mode: str) -> dict[str, str]:
        """The arguments that a step spells out where it passes them on."""
        assigned = {name for statement in self.plan.function.body for name in binds(statement)}
        fixed = {n: text for n, text in self._given(mode).items() if n in {"mode", "labels"} - assigned}
        return fixed | {TRAINING: f"{TRAINING}={mode == TRAIN}"}

    def _prologue(self, mode: str, step: ModeStep) -> str:
        shared = sum(isinstance(piece, Shared) for piece in step.pieces)
        read = (step.exposed(0) - self._literals(mode).keys()) | (step.exposed(shared) & step.exposed(0))
        names = [name for name in self.plan.parameters if name in read and name in self._given(mode)]
        return self.declarations + "".join(f"{name} = {self._given(mode)[name]}\n" for name in names)

    def _pieces(self, step: ModeStep, indices: range, render: Renderer, opened: set[ast.With]) -> str:
        text = ""
        for index in indices:
            if isinstance(part := step.pieces[index], Shared):
                text += self._call(step, part, step.exposed(index + 1))
                opened.update(block for line in part.lines for block in line.blocks)
        lines = [line for index in indices if isinstance(line := step.pieces[index], Line)]
        own = self._lines(lines, render, opened, follows_code=bool(text or indices.start))
        # The blank lines of the model function stood between other statements than these.
        return text + re.sub(r"\A\n+(?![\n#])|(?<=\n)\n+(?=return\b)", "", own)

    def _call(self, step: ModeStep, part: Shared, wanted: set[str]) -> str:
        literals = self._literals(step.view.mode)
        if not any(TRAINING in text for text in part.folds.texts.values()):
            del literals[TRAINING]
        arguments = ", ".join(literals.get(name, name) for name in part.inputs)
        call = f"{self.receiver}.{'model' if part is self.plan.model else _OBJECTIVE}({arguments})\n"
        targets = _listed([name if name in wanted else "_" for name in part.outputs])
        return f"{targets} = {call}" if wanted.intersection(part.outputs) else call

    def _lines(
        self,
        lines: list[Line],
        render: Renderer,
        opened: set[ast.With],
        depth: int = 0,
        follows_code: bool = False,
    ) -> str:
        text = ""
        for chain, group in itertools.groupby(lines, key=lambda line: line.blocks[depth : depth + 1]):
            members = list(group)
            if not chain:
                text += "".join(self._line(line, render) for line in members)
                continue
            block = chain[0]
            body = self._lines(members, render, opened, depth + 1)
            header = self._header(block, render, block in opened) if has_code(body) else ""
            text += "" if block in opened else self._heading(block)
            text += header + self.editor.indented(body) if header else body
            opened.update([block] if header else [])
        text = text.replace("\n\n\n", "\n\n")
        return text if follows_code else text.lstrip("\n")

    def _header(self, block: ast.With, render: Renderer, is_reopened: bool) -> str:
        calls = [item.context_expr for item in block.items if isinstance(item.context_expr, ast.Call)]
        resumed: dict[ast.AST, Rewrite] = {
            call: constant(f"{render(call)[:-1].rstrip().rstrip(',')}, resume=True)")
            for call in calls
            if is_reopened and self.context.symbol(call.func) in NAMING_SCOPES
        }
        return blocks.header(Renderer(self.editor, {**render.overrides, **resumed}), block)

    def _line(self, line: Line, render: Renderer) -> str:
        if line.is_heading:
            return self._heading(line.statement)
        code = _as_if(render.statement(line.statement, with_comments=False))
        return self._above(line.statement) + code if code else ""

    def _heading(self, statement: ast.stmt) -> str:
        """The comments above a compound statement and in its header."""
        first, body = self.editor.line_span(statement)[1], blocks_of(statement)[0][0]
        header_end = self.editor.line_span(body)[1] - len(self._gap(body))
        remarks = self.editor.comments_between(first, header_end)
        return self._above(statement) + "".join(f"{remark}\n" for remark in remarks)

    def _gap(self, statement: ast.stmt) -> str:
        """The comments and blank lines between the statement and the code before it."""
        editor = self.editor
        top = first = editor.line_span(statement)[1]
        while (line := editor.text[editor.line_start(top - 1) : top]).strip()[:1] in ("", "#"):
            if STRING_NEWLINE in line or editor.text[editor.line_start(top - 1) - 1] == STRING_NEWLINE:
                break
            top = editor.line_start(top - 1)
        return editor.text[top:first]

    def _above(self, statement: ast.stmt) -> str:
        return "".join(line.lstrip() or "\n" for line in split_lines(self._gap(statement)))


def _listed(names: list[str], column: int = 0) -> str:
    text = ", ".join(names)
    lines = textwrap.wrap(text, _LIST_WIDTH, break_long_words=False)
    return text if len(lines) == 1 else "(" + f"\n {' ' * column}".join(lines) + ")"


def _as_if(code: str) -> str:
    """An `elif` whose `if` is gone."""
    lines = split_lines(code)
    first = next((index for index, line in enumerate(lines) if has_code(line)), None)
    if first is not None and lines[first].startswith(("elif ", "elif(")):
        lines[first] = lines[first].removeprefix("el")
    return "".join(lines)


def _chosen(expr: ast.expr, render: Renderer) -> str:
    return render(expr) if isinstance(expr, ast.Constant) else render.operand(expr)


def _branch(body: list[ast.stmt], render: Renderer) -> str:
    return _as_if(render.block(body)) if body else ""


def _return(statement: ast.AST, result: Result, mode: str, render: Renderer) -> str:
    texts = {name: render.expression(expr, statement) for name, expr in result.fields.items()}
    plain = _PLAIN_RESULTS[mode]
    if plain[0] in texts and texts.keys() <= set(plain):
        return f"return {', '.join(texts[name] for name in plain if name in texts)}\n"
    is_tpu_only = not texts.keys() <= set(api.SPEC_FIELDS)
    function = "tf2_support.tpu_outputs" if is_tpu_only else "tf2_support.Outputs"
    return f"return {function}({', '.join(f'{name}={text}' for name, text in texts.items())})\n"
