"""Names the segments and steps, and decides which segments need no function of their own."""

from __future__ import annotations

import ast
import functools
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import TYPE_CHECKING

from transforms import api, naming
from transforms.analysis.facts import Frame, Scope, Style
from transforms.analysis.project import Module
from transforms.analysis.values import Instance, Role, has_role
from transforms.plan.segments import Segment, Stop
from transforms.plan.steps import Step, name_given_to

if TYPE_CHECKING:
    from transforms.plan.planner import Plan

_MOST_TWINS = 8
_LONGEST_PAIR = 24  # characters of `loss_and_accuracy`


class _Namer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._given: dict[Hashable, set[str]] = defaultdict(set)
        self._in_use = functools.cache(self._surviving)

    def _surviving(self, module: Module) -> set[str]:
        """The module's names, less those of ops: an op's name is free for the step that runs it."""
        return naming.identifiers(module.tree) - self._names_of_ops - _replaced_imports(module)

    @functools.cached_property
    def _names_of_ops(self) -> set[object]:
        layout = self.plan.layout
        writes = [write for site in layout.facts.sites for write in site.writes]
        others = {
            w.slot[1] for w in writes if not (has_role(w.value, Role.OPERATION) and layout.is_moved(w.site))
        }
        return {write.slot[1] for write in writes} - others

    def give(self, wanted: list[str], stop: Stop, frame: Frame) -> str:
        receiver = frame.receiver
        # By its definition, since a module that is followed again makes its classes anew.
        own = (isinstance(receiver, Instance) and receiver.cls.lineage()[-1].node) or stop.scope
        taken = self._in_use(stop.module) | self._given[own] | self._given[stop.module.tree]
        if own is stop.module.tree:
            taken |= {name for given in self._given.values() for name in given}
        name = naming.first_free(wanted, taken)
        self._given[own].add(name)
        return name


def _replaced_imports(module: Module) -> set[str]:
    """Names that only an import from TensorFlow binds. Their uses are spelled anew, and the import goes."""
    imports = (s for s in module.statements if isinstance(s, ast.ImportFrom) and not s.level)
    names = {a.asname or a.name for s in imports if api.is_tensorflow(s.module or "") for a in s.names}
    return names and names - {
        getattr(node, "id", None) or getattr(node, "name", None) or getattr(node, "arg", None)
        for node in module.nodes_of(ast.Name, ast.FunctionDef, ast.arg)
        if not isinstance(getattr(node, "ctx", None), ast.Load)
    }


def name_definitions(plan: Plan) -> None:
    namer = _Namer(plan)
    namesakes: dict[tuple[Scope, str], list[Step]] = defaultdict(list)
    trainers = Counter((step.stop.scope, _anchor_name(plan, step)) for step in plan.steps if _trains(step))
    for step in plan.steps:
        is_only = sum(scope is step.stop.scope for scope, _ in trainers) == 1
        names = _step_names(plan, step, is_only)
        earlier = namesakes[step.stop.scope, names[0]]
        if shared := _name_of_alternatives(step, earlier):
            step.definition.name = shared
            earlier.append(step)
            continue
        if differences := {twin: _differences(plan, step, twin) for twin in earlier[:_MOST_TWINS]}:
            twin = min(differences, key=lambda twin: len(differences[twin]))
            names[:0] = [f"{twin.definition.name}_{words}" for words in differences[twin]]
        earlier.append(step)
        step.definition.name = namer.give(names, step.stop, step.invocations[0].place.frame)
    for segment, interface in plan.interfaces.of.items():
        frame = segment.units[0].occurrences[0].frame
        interface.definition.name = namer.give(_segment_names(plan, segment), segment.stop, frame)


def _name_of_alternatives(step: Step, earlier: list[Step]) -> str | None:
    """Where each branch of a condition builds its own step for one call, the call needs one name for them."""
    calls = {invocation.request.run.call for invocation in step.invocations}
    for twin in earlier:
        if any(invocation.request.run.call in calls for invocation in twin.invocations):
            named_alike = (other for other in earlier if other.definition.name == twin.definition.name)
            if all(_are_exclusive(step.stop, other.stop) for other in named_alike):
                return twin.definition.name
    return None


def _are_exclusive(first: Stop, second: Stop) -> bool:
    """Whether one execution of their function reaches at most one of them."""
    own, other = ([stop.after, *stop.module.ancestors(stop.after)] for stop in (first, second))
    fork = next(node for node in own if node in other)
    if not isinstance(fork, ast.If) or fork in (first.after, second.after):
        return False
    around = own[own.index(fork) : own.index(first.scope)]
    is_repeated = any(isinstance(node, ast.For | ast.While) for node in around)
    return not is_repeated and set(fork.body).isdisjoint(own) != set(fork.body).isdisjoint(other)


def _trains(step: Step) -> bool:
    return any(
        node.is_effect and node.name.endswith(("minimize", "apply_gradients", "train_op", "optimize_loss"))
        for node in step.invocations[0].needs.reached
    )


def _anchor_name(plan: Plan, step: Step) -> str:
    invocation = step.invocations[0]
    fetches = sorted(invocation.request.fetches, key=lambda fetch: fetch is invocation.anchor)
    fetch = max(fetches, key=lambda f: (has_role(f.value, Role.OPERATION), f is invocation.anchor))
    return name_given_to(plan.layout, fetch.value, naming.name_of(fetch.expr, "result"))


def _output_names(plan: Plan, step: Step) -> list[str]:
    fetches = step.invocations[0].outputs
    names = (name_given_to(plan.layout, f.value, naming.name_of(f.expr, "result")) for f in fetches)
    return list(dict.fromkeys(name.removesuffix("_op") for name in names))


def _differences(plan: Plan, step: Step, twin: Step) -> list[str]:
    """Words that tell a step from an earlier one of the same name: what it gives, or else what it takes."""
    own, other = (
        [*_output_names(plan, each), *each.invocations[0].parameters.values()] for each in (step, twin)
    )
    more = [f"with_{name}" for name in own if name not in other]
    return more + [f"without_{name}" for name in other if name not in own]


def _step_names(plan: Plan, step: Step, is_only_trainer: bool) -> list[str]:
    invocation = step.invocations[0]
    style, anchor = invocation.request.run.style, _anchor_name(plan, step)
    if style in (Style.SUMMARIES, Style.DATASET):
        return ["summary_step" if style == Style.SUMMARIES else "make_dataset"]
    stem = anchor.removesuffix("_op").removesuffix("_ops").removesuffix("_step")
    outputs = _output_names(plan, step)
    if _trains(step):
        names = ["train_step", "training_step"] if is_only_trainer else []
        return [*names, f"{stem}_step", f"run_{stem}_step"]
    has_effects = any(node.is_effect and node.name != "get_next" for node in invocation.needs.reached)
    if has_effects and anchor.removesuffix("_op") not in outputs:
        return [anchor, f"{stem}_step", f"run_{anchor}"]
    if not outputs:
        return [f"run_{anchor}"]
    measures = [name for name in outputs if "summar" not in name and "state" not in name] or outputs
    both = "_and_".join(measures)
    losses = [name for name in measures if _is_loss(name)]
    subject = both if len(measures) == 2 and len(both) <= _LONGEST_PAIR else (losses or measures)[-1]
    return [f"evaluate_{subject}", f"run_{subject}"]


def _is_loss(name: str) -> bool:
    return name.lower().endswith(("loss", "cost"))


def _segment_names(plan: Plan, segment: Segment) -> list[str]:
    writes = [
        w for unit in segment.units for o in unit.occurrences[:1] for w in o.writes if w.site.frame is o.frame
    ]
    writes = [write for write in writes if naming.name_of(write.target).strip("_")]
    results = plan.interfaces.results(segment)
    last = naming.name_of(writes[-1].target) if writes else ""
    has_effects = any(plan.segmenter.footprint(unit).has_effects for unit in segment.units)
    if any(
        node.name == "get_next" and node.site and plan.layout.is_open(node.site.frame)
        for node in segment.units[-1].nodes
    ):
        return ["next_batch", f"next_{last}"]
    if not last:
        subjects = plan.interfaces.of[segment].inputs
        if not segment.nodes:
            return ["collect", *(f"collect_{name}" for name in subjects)]
        if "summar" in segment.nodes[-1].name:
            return ["add_summaries", *(f"add_{name}_summaries" for name in subjects)]
        return ["add_to_collections", *(f"add_{name}_to_collections" for name in subjects)]
    is_run = (has_effects and has_role(writes[-1].value, Role.OPERATION)) or any(
        node.takes_gradients and node.is_effect for node in segment.units[-1].nodes
    )
    if is_run:
        return [f"run_{name}" for name in dict.fromkeys([last, *reversed(results)])]
    # The last name may be that of a temporary in a loop, or of a measure that only goes with the loss.
    is_temporary = isinstance(segment.units[-1].statement, ast.For | ast.While) and last not in results
    losses = [name for write in writes if _is_loss(name := naming.name_of(write.target))]
    first = losses[-1:] if "acc" in last.lower() else results[-1:] if is_temporary else []
    return [
        f"compute_{name.removesuffix('_op')}" for name in dict.fromkeys([*first, last, *reversed(results)])
    ]


def choose_inlined(plan: Plan) -> None:
    """A segment that one step alone uses, and defines beside itself, becomes part of that step's text."""
    users = defaultdict(list)
    for step in plan.steps:
        for part in step.body.parts:
            users[part.segment].append((step, part))
    built = {part.segment for build in plan.builds.values() for part in build.body.parts}
    for segment, found in users.items():
        (step, part), interface = found[0], plan.interfaces.of[segment]
        local_names = {
            *step.body.parameters,
            *(name for other in step.body.parts for name in other.results.values()),
        }
        local_names |= {name for other in step.body.parts for name in other.arguments}
        is_only_user = len(found) == 1 and segment not in built
        is_beside = segment.stop is step.stop and part.frame is step.invocations[0].place.frame
        segment.is_inlined = is_only_user and is_beside and interface.captured.isdisjoint(local_names)
