"""W204: the train op that uses a schedule is given the schedule's step to increment."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from transforms import api
from transforms.analysis import graphs
from transforms.analysis.facts import Facts
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, Value, is_excluded, nodes_in, upstream
from transforms.editing import Editors
from transforms.findings import Code, Finding
from transforms.fixes.proposals import Fix, NotEvident, remark, require_own_lines
from transforms.fixes.train_ops import lines_of, made_by, outermost_trainers, site_of
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.mistakes import TrainedGraph, frozen_schedules, step_sources, trained_graphs
from transforms.rendering import constant
from transforms.syntax import callee_of, walk

_GLOBAL_STEP = "train.get_global_step()"
_CHANGE = "each update now increments the step that the schedule reads"


def warnings(facts: Facts) -> dict[Finding, functools.partial[Fix]]:
    frozen: dict[Finding, list[tuple[TrainedGraph, Node]]] = {}
    for trained in trained_graphs(facts):
        for finding, schedule in frozen_schedules(trained).items():
            frozen.setdefault(finding, []).append((trained, schedule))
    return {finding: functools.partial(_fix, facts, each) for finding, each in frozen.items()}


def _fix(facts: Facts, frozen: list[tuple[TrainedGraph, Node]]) -> Fix:
    steps: dict[Node, str] = {}
    for trained, schedule in frozen:
        counter = _counter(trained, schedule)
        for trainer in _trainers_on(trained, counter):
            steps[trainer] = _spelling(facts, counter, schedule, trainer)
    for trainer, text in steps.items():
        if any(steps.get(other) != text for other in made_by(facts, trainer.expr)):
            raise NotEvident(f"line {trainer.line} also makes train ops that do not follow this schedule")
        _check(trainer)

    def edit(editors: Editors) -> None:
        for trainer, name in steps.items():
            site = site_of(trainer)
            editor = editors[site.frame.module]
            text = f"{tensorflow_name(editor)}.{name}" if name == _GLOBAL_STEP else name
            if given := _step_argument(trainer):
                editor.replace(given, text)
            else:
                editor.appended[trainer.expr]["global_step"] = constant(f"global_step={text}")
            remark(editor, site.statement, Code.FROZEN_SCHEDULE, _CHANGE)

    return Fix(_CHANGE, edit)


def _counter(trained: TrainedGraph, schedule: Node) -> Value:
    variables = [node for node in step_sources(schedule) if node.role is Role.VARIABLE]
    counters = set(map(graphs.identity, variables))
    if len(counters) > 1:
        raise NotEvident("its step is computed from several variables")
    fed = nodes_in(*(run.feed for run in trained.graph.runs if run.feed))
    loaded = nodes_in(
        *(r.value for s in trained.graph.restores if ".load(" in ast.unparse(s.statement) for r in s.reads)
    )
    if schedule in fed or counters & set(map(graphs.identity, [*fed, *loaded])):
        raise NotEvident("the program sets the step or the rate itself")
    return counters.pop()


def _trainers_on(trained: TrainedGraph, counter: Value) -> list[Node]:
    """The one train op whose rate depends on the counter; or one for each branch of a condition."""
    users = [node for node in outermost_trainers(trained) if counter in _read_by_optimizer(node)]
    if not users:
        raise NotEvident("the schedule is not the rate of a train op")
    for first in users:
        if any(not is_excluded(site_of(o).guards, site_of(first).guards) for o in users if o is not first):
            raise NotEvident(f"several train ops (line {lines_of(users)}) use it, and any could count steps")
    return users


def _read_by_optimizer(trainer: Node) -> set[Value]:
    return set(map(graphs.identity, upstream(n for n in trainer.inputs if n.role is Role.OPTIMIZER)))


def _spelling(facts: Facts, counter: Value, schedule: Node, trainer: Node) -> str:
    """An expression for the counter, at the place of the train op."""
    site = site_of(trainer)

    def is_counter(value: Value | None) -> bool:
        return isinstance(value, Node) and graphs.identity(value) is counter

    def names() -> Iterator[str]:
        for frame in site.frame.lexical_chain():
            latest = {ast.unparse(w.target): w.value for w in frame.writes if w.time < trainer.time}
            yield from (name for name, value in latest.items() if is_counter(value) and name.isidentifier())
        made = site_of(schedule)
        if made.frame is site.frame or (made.frame.receiver and made.frame.receiver is site.frame.receiver):
            attributes = (node for node in walk(schedule.expr) if isinstance(node, ast.Attribute))
            yield from (ast.unparse(node) for node in attributes if is_counter(facts.value_at(node, made)))
        if counter is trainer.graph.global_step:
            yield _GLOBAL_STEP

    if name := next(names(), None):
        return name
    raise NotEvident(f"the step has no name where the train op is made, on line {trainer.line}")


def _step_argument(trainer: Node) -> ast.expr | None:
    row = api.all_rows().get(trainer.name)
    return argument(trainer.expr, row.params if row else ("", "global_step"), "global_step")


def _check(trainer: Node) -> None:
    site, call, given = site_of(trainer), trainer.expr, _step_argument(trainer)
    require_own_lines(site, site.statement)
    is_left_out = trainer.name in ("minimize", "apply_gradients") and given is None
    if not is_left_out and not (isinstance(given, ast.Constant) and given.value is None):
        raise NotEvident(f"the train op on line {trainer.line} is already given another step")
    is_plain = isinstance(call, ast.Call) and all(keyword.arg for keyword in call.keywords)
    if not is_plain or any(isinstance(node, ast.Starred) for node in getattr(call, "args", ())):
        raise NotEvident(f"the arguments of {ast.unparse(callee_of(call))} are not written out")
