"""Plans the classes that a model function becomes: a model for what its modes share, and a step for each."""

from __future__ import annotations

import ast
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from transforms import naming
from transforms.analysis import estimators
from transforms.analysis.facts import Facts, Site, Trace
from transforms.analysis.project import Module
from transforms.analysis.values import (
    Container,
    Node,
    contents,
    is_none,
    nodes_in,
    options_of,
    text_in,
    upstream,
)
from transforms.api import all_rows
from transforms.api.estimator import EVAL, MODEL_PARAMETERS, MODES, PREDICT, REQUIRED_FIELDS, TRAIN
from transforms.findings import Code
from transforms.plan.decisions import Refusal, unsupported_shape
from transforms.plan.folding import Folds, binds, closures, fold_for
from transforms.plan.interfaces import TAPE
from transforms.plan.mode_lines import Flattener, Line, code_of, has_jump, needed_lines
from transforms.plan.modes import ModeView, makes_weights, trains
from transforms.syntax import own_nodes, walk

TRAINING = "training"
_SHARING = ((TRAIN, EVAL, PREDICT), (TRAIN, EVAL), (TRAIN, PREDICT), (EVAL, PREDICT), *((m,) for m in MODES))
_SHORTEST_METHOD = 4  # lines; fewer are written out in both steps


@dataclass(eq=False)
class Shared:
    """Statements that several steps begin with."""

    lines: list[Line]
    modes: tuple[str, ...]
    folds: Folds
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    unset: list[str] = field(default_factory=list)  # outputs that only some paths assign


@dataclass(eq=False)
class ModeStep:
    view: ModeView
    folds: Folds
    lines: list[Line]  # all that the mode runs
    needed: list[Line]
    pieces: list[Line | Shared] = field(default_factory=list)
    taped: int = 0  # how many of the pieces the tape covers
    is_persistent: bool = False

    def sites(self, piece: Line | Shared) -> list[Site]:
        lines = piece.lines if isinstance(piece, Shared) else [piece]
        return [site for line in lines if not line.is_heading for site in self.view.sites(line.statement)]

    def nodes(self, piece: Line | Shared) -> list[Node]:
        return [node for site in self.sites(piece) for node in site.nodes]

    def exposed(self, start: int) -> set[str]:
        """The names that the pieces from this one on take from before."""
        live: set[str] = set()
        for piece in reversed(self.pieces[start:]):
            if isinstance(piece, Shared):
                live = (live - set(piece.outputs)) | set(piece.inputs)
            else:
                exposed, sure = self.folds.flow(piece.code)
                live = (live - sure) | exposed
        return live


@dataclass(eq=False)
class TrainerPlan:
    function: ast.FunctionDef
    module: Module
    traces: list[Trace]
    steps: dict[str, ModeStep]
    model: Shared | None = None
    objective: Shared | None = None  # what training and evaluation share after the model

    @property
    def parameters(self) -> list[str]:
        return [name for name in MODEL_PARAMETERS if name in naming.parameters(self.function.args)]


def plan_trainers(facts: Facts, unread: set[ast.AST]) -> list[TrainerPlan]:
    """`unread` are the mentions of ops that only made control edges."""
    by_function: dict[ast.AST, list[Trace]] = defaultdict(list)
    for trace in facts.traces:
        if trace.model_fn:
            by_function[_function_of(facts, trace)].append(trace)
    return [
        _plan(facts, function, traces, unread)
        for function, traces in by_function.items()
        if isinstance(function, ast.FunctionDef)
    ]


def can_become_class(facts: Facts, trace: Trace) -> bool:
    """It must be a plain function that only estimators call."""
    frame = trace.frame
    if frame is None or frame.function is not trace.model_fn or not isinstance(frame.node, ast.FunctionDef):
        return False
    spec = frame.node.args
    has_extras = spec.vararg or spec.kwarg or not naming.parameters(spec) <= set(MODEL_PARAMETERS)
    roots = {other.frame for other in facts.traces if other.model_fn and other.frame}
    is_only_model = all(
        other in roots and other.receiver is None for other in facts.frames if other.node is frame.node
    )
    return is_only_model and not (has_extras or frame.node.decorator_list)


def _function_of(facts: Facts, trace: Trace) -> ast.AST:
    site = trace.estimator.site or trace.site
    wrapper = all_rows().get(trace.model_fn.origin) if isinstance(trace.model_fn, Container) else None
    if wrapper and wrapper.advice:
        message = f"{wrapper.name} has no faithful TF2 translation in tflift"
        raise Refusal(site, Code.UNSUPPORTED_API, message, wrapper.advice)
    if not can_become_class(facts, trace):
        message = "tflift cannot tell which function this model_fn is"
        raise unsupported_shape(site, message, "pass a function that is defined in the project, by its name")
    if not all(estimators.is_spec(option) or not nodes_in(option) for option in options_of(trace.spec)):
        message = "the EstimatorSpec of this model_fn is not in view"
        raise unsupported_shape(site, message, "return EstimatorSpec(...) from the project's own code")
    assert trace.frame
    return trace.frame.node


def _plan(facts: Facts, function: ast.FunctionDef, traces: list[Trace], unread: set[ast.AST]) -> TrainerPlan:
    views = [ModeView(facts, mode, [t for t in traces if t.mode == mode]) for mode in MODES]
    views = [view for view in views if view.traces and _is_supported(view)]
    site = traces[0].estimator.site or traces[0].site
    if not views:
        raise unsupported_shape(site, "this model_fn returns no EstimatorSpec", "return one in each mode")
    if TAPE in naming.variables(function):
        raise unsupported_shape(site, f"the model_fn has a variable named {TAPE}", "rename it")
    flattener, steps = Flattener(function, views), {}
    body = function.body[1:] if ast.get_docstring(function) is not None else function.body
    body = [statement for statement in body if not isinstance(statement, ast.Global | ast.Nonlocal)]
    for view in views:
        view.check_effects()
        folds = fold_for(view, function, unread)
        lines = flattener.lines(view, folds, body)
        steps[view.mode] = ModeStep(view, folds, lines, needed_lines(view, folds, lines))
    plan = TrainerPlan(function, views[0].frames[0].module, traces, steps)
    _share(plan, unread)
    for step in steps.values():
        _place_tape(step)
    return plan


def _is_supported(view: ModeView) -> bool:
    specs = [trace.spec for trace in view.traces]
    given = [value for spec in specs for value in estimators.fields_of(spec, [REQUIRED_FIELDS[view.mode]])]
    return any(trace.is_used for trace in view.traces) or not all(map(is_none, given))


def _share(plan: TrainerPlan, unread: set[ast.AST]) -> None:
    rest = {mode: step.lines for mode, step in plan.steps.items()}
    for modes in (modes for modes in _SHARING if rest.keys() >= set(modes)):
        if lines := _model_lines(plan, modes, _common_start(plan, [rest[mode] for mode in modes])):
            plan.model = Shared(lines, modes, _shared_folds(plan, lines, unread))
            rest |= {mode: rest[mode][len(lines) :] for mode in modes}
            break
    both = (TRAIN, EVAL)
    if plan.model and set(plan.model.modes) >= set(both):
        lines = _common_start(plan, [rest[mode] for mode in both])
        while lines and not _is_needed(plan, both, lines[-1]):
            lines.pop()
        used = [line for line in lines if any(line in plan.steps[mode].needed for mode in both)]
        if sum(_length(line) for line in used) >= _SHORTEST_METHOD:
            plan.objective = Shared(used, both, _shared_folds(plan, used, unread))
            rest |= {mode: rest[mode][len(lines) :] for mode in both}
    parts = [part for part in (plan.model, plan.objective) if part]
    for mode, step in plan.steps.items():
        step.pieces = [part for part in parts if mode in part.modes]
        step.pieces += [line for line in rest[mode] if line in step.needed]
    for index, part in reversed(list(enumerate(parts))):
        _connect(plan, part, index, parts[:index])


def _length(line: Line) -> int:
    return 0 if line.is_heading else (line.statement.end_lineno or 0) - line.statement.lineno + 1


def _is_needed(plan: TrainerPlan, modes: tuple[str, ...], line: Line) -> bool:
    return not line.is_heading and all(line in plan.steps[mode].needed for mode in modes)


def _common_start(plan: TrainerPlan, sequences: list[list[Line]]) -> list[Line]:
    views = [step.view for step in plan.steps.values()]
    unasked = {node.expr for view in views for node in view.unasked}

    def can_be_shared(index: int, line: Line) -> bool:
        nodes = [] if line.is_heading else [node for view in views for node in view.nodes(line.statement)]
        later = {name for lines in sequences for node in code_of(lines[index + 1 :]) for name in binds(node)}
        functions = [f for node in line.code for f in closures(node) if isinstance(f, ast.FunctionDef)]
        is_closure = any(Folds().reads(function) & later for function in functions) or any(
            isinstance(node, ast.Nonlocal) for function in functions for node in walk(function)
        )
        ends = any(line.statement in step.folds.results for step in plan.steps.values())
        return not (
            is_closure
            or (not line.is_heading and (ends or has_jump(line.statement)))
            or trains(nodes)
            or any(node.is_effect and node.expr in unasked for node in nodes)
        )

    rows = itertools.takewhile(
        lambda row: len(set(row[1])) == 1 and can_be_shared(row[0], row[1][0]),
        enumerate(zip(*sequences, strict=False)),
    )
    return [lines[0] for _, lines in rows]


def _model_lines(plan: TrainerPlan, modes: tuple[str, ...], common: list[Line]) -> list[Line]:
    """As far as the last layer, and then what every mode computes from it without the labels."""
    step = plan.steps[modes[0]]
    layers = [index for index, line in enumerate(common) if any(map(makes_weights, step.nodes(line)))]
    if not layers:
        return []
    tail = itertools.takewhile(
        lambda line: _is_needed(plan, modes, line) and "labels" not in step.folds.flow(line.code)[0],
        common[layers[-1] + 1 :],
    )
    return [*common[: layers[-1] + 1], *tail]


def _shared_folds(plan: TrainerPlan, lines: list[Line], unread: set[ast.AST]) -> Folds:
    """`mode == TRAIN` becomes Keras's `training` argument, unless that name means something else."""
    facts = next(iter(plan.steps.values())).view.facts
    folds = Folds(unread=unread)
    for node in (inner for outer in code_of(lines) for inner in own_nodes(outer)):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.Is | ast.NotEq | ast.IsNot):
            sides = [node.left, *node.comparators]
            others = [side for side in sides if ast.unparse(side) != "mode"]
            is_known = all(
                step.view.constant(node) for step in plan.steps.values() if step.view.mode == TRAIN
            )
            if len(others) == 1 and is_known and set(map(text_in, facts.values_of(others[0]))) == {TRAIN}:
                is_equal = isinstance(node.ops[0], ast.Eq | ast.Is)
                folds.texts[node] = TRAINING if is_equal else f"(not {TRAINING})"
    repeats = [
        line.statement
        for line in lines
        if isinstance(line.statement, ast.Assign) and folds.texts.get(line.statement.value) == TRAINING
        if binds(line.statement) == {TRAINING}
    ]
    names = [node for node in walk(plan.function) if isinstance(node, ast.Name) and node.id == TRAINING]
    stores = [name for name in names if isinstance(name.ctx, ast.Store)]
    is_reassigned = "mode" in {name for statement in plan.function.body for name in binds(statement)}
    if is_reassigned or (names and not (len(stores) == len(repeats) == 1)):
        return Folds(unread=unread)
    for line in lines:  # without the brackets that the comparison may have had
        if isinstance(flag := line.statement, ast.Assign) and folds.texts.get(flag.value) == TRAINING:
            targets = "".join(f"{ast.unparse(target)} = " for target in flag.targets)
            if all(isinstance(target, ast.Name) for target in flag.targets):
                folds.texts[flag] = "" if flag in repeats else f"{targets}{TRAINING}\n"
    return folds


def _connect(plan: TrainerPlan, part: Shared, index: int, earlier: list[Shared]) -> None:
    code = code_of(part.lines)
    exposed, sure = part.folds.flow(code)
    assigned = _in_order(code)
    wanted = set().union(*(plan.steps[mode].exposed(index + 1) for mode in part.modes))
    part.outputs = [name for name in assigned if name in wanted]
    known = [*plan.parameters, *_in_order(code_of(line for other in earlier for line in other.lines))]
    passed_on = set(part.outputs) - sure
    part.inputs = [name for name in dict.fromkeys(known) if name in exposed | passed_on and name != TRAINING]
    is_given = any(TRAINING in text for text in part.folds.texts.values())
    if is_given or (TRAINING in exposed and TRAINING in known):
        part.inputs.append(TRAINING)
    part.unset = [name for name in part.outputs if name in passed_on and name not in part.inputs]


def _in_order(code: list[ast.AST]) -> list[str]:
    return list(dict.fromkeys(name for node in code for name in sorted(binds(node))))


def _place_tape(step: ModeStep) -> None:
    """The tape covers everything up to the last expression that is differentiated."""
    nodes = [step.nodes(piece) for piece in step.pieces]
    gradients = [node for made in nodes for node in made if node.takes_gradients]
    if step.view.reached.isdisjoint(gradients):
        return
    losses = upstream(
        source
        for node in gradients
        for source in (nodes_in(node.arguments["loss"]) if "loss" in node.arguments else node.inputs)
    )
    covered = [index for index, made in enumerate(nodes) if any(n.varies and n in losses for n in made)]
    # What another library computes from tensors has no nodes.
    given = (node.arguments["loss"] for node in gradients if "loss" in node.arguments)
    foreign = {
        v.site for loss in given for v in contents(loss) if isinstance(v, Container) and v.kind == "opaque"
    }
    covered += [index for index, piece in enumerate(step.pieces) if not foreign.isdisjoint(step.sites(piece))]
    step.taped = max(covered, default=0) + 1
    step.is_persistent = (
        len({node.graph for node in gradients}) < len(gradients)
        or any(node.site and node.site.loops for node in gradients)
        or any(node.takes_gradients for made in nodes[: step.taped] for node in made)
    )
