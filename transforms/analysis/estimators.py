"""Estimators: each call follows the input function, and the model function in that call's mode."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from transforms.analysis import containers, graphs, hooks, serving, sessions
from transforms.analysis.facts import Input, Run, Style, Trace
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Bound,
    Class,
    Const,
    Container,
    Function,
    Instance,
    Node,
    Role,
    Value,
    contents,
    is_none,
    nodes_in,
    options_of,
)
from transforms.api import estimator as api
from transforms.api.estimator import EVAL, MODEL_PARAMETERS, MODES, PREDICT, TRAIN
from transforms.api.rows import Row
from transforms.syntax import walk

_METHODS = {
    "train": (TRAIN, ("input_fn", "hooks", "steps", "max_steps", "saving_listeners")),
    "evaluate": (EVAL, ("input_fn", "steps", "hooks")),
    "predict": (PREDICT, ("input_fn", "predict_keys", "hooks")),
}
_LEARN_METHODS = {
    **dict.fromkeys(("fit", "partial_fit"), (TRAIN, ("x", "y", "input_fn"))),
    "evaluate": (EVAL, ("x", "y", "input_fn")),
    **dict.fromkeys(
        ("predict", "predict_classes", "predict_proba", "predict_scores"), (PREDICT, ("x", "input_fn"))
    ),
}
_HOOK_PARAMETERS = ("hooks", "saving_listeners", "monitors")


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    if row.name in (api.SPEC, api.TPU_SPEC):
        return _spec(machine, row, given, arguments, expr)
    if row.name in (api.TRAIN_SPEC, api.EVAL_SPEC):
        _follow_input(machine, None, TRAIN if row.name == api.TRAIN_SPEC else EVAL, row.params, given, expr)
        return machine.opaque([given[key] for key in ("hooks", "exporters") if key in given], row.name)
    if row.name == api.TRAIN_AND_EVALUATE:
        for estimator in nodes_in(given.get("estimator", machine.opaque())):
            for mode, key in ((TRAIN, "train_spec"), (EVAL, "eval_spec")):
                _use(machine, estimator, mode, [given[key]] if key in given else [], expr)
        return machine.opaque()
    estimator = machine.made(Node(Role.ESTIMATOR, expr, machine.graph, row.name, given))
    machine.facts.estimators.append(estimator)
    return estimator


def call_method(machine: Machine, estimator: Node, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    methods = _LEARN_METHODS if estimator.name.startswith("tf.contrib.learn.") else _METHODS
    if name in methods:
        mode, params = methods[name]
        given = arguments.named(params)
        _follow_input(machine, estimator, mode, params, given, expr)
        _use(machine, estimator, mode, [given[key] for key in _HOOK_PARAMETERS if key in given], expr)
        return estimator if mode == TRAIN else machine.opaque()
    if "export" in name:
        serving.follow_input_functions(machine, arguments, expr)
        _use(machine, estimator, PREDICT, [], expr)
    return machine.opaque()


def follow_other_modes(machine: Machine, estimator: Node) -> None:
    """The trainer gets a step for each mode that the model function has, used or not."""
    assert estimator.site
    machine.site = estimator.site
    for mode in MODES:
        if not _traces_of(machine, estimator, mode):
            _trace(machine, estimator, mode, estimator.expr)


def is_model_function(function: Function) -> bool:
    """By its looks, for a function that no estimator was seen to be given."""
    names = [parameter.arg for parameter in function.node.args.args]
    if not {"features", "mode"} <= set(names) <= set(MODEL_PARAMETERS):
        return False
    calls = (node for node in walk(function.node) if isinstance(node, ast.Call))
    return any(ast.unparse(call.func).lower().endswith("spec") for call in calls)


def follow_model_function(machine: Machine, function: Function) -> None:
    estimator = Node(Role.ESTIMATOR, function.node, machine.graph, api.ESTIMATOR, {"model_fn": function})
    follow_other_modes(machine, machine.made(estimator))


def _traces_of(machine: Machine, estimator: Node, mode: str) -> list[Trace]:
    return [trace for trace in machine.facts.traces if trace.estimator is estimator and trace.mode == mode]


def _use(machine: Machine, estimator: Node, mode: str, given_hooks: list[Value], expr: ast.AST) -> None:
    if estimator.role is not Role.ESTIMATOR:
        return
    for trace in _traces_of(machine, estimator, mode) or _trace(machine, estimator, mode, expr):
        trace.is_used = True
        trace.watched += _follow_hooks(machine, trace, given_hooks, expr)


def _follow_hooks(machine: Machine, trace: Trace, given: list[Value], expr: ast.AST) -> list[Value]:
    """Hooks run around the step, and are no part of the statement that starts the run."""
    facts = machine.facts
    first_run = len(facts.runs)
    with machine.tracing() as graph:
        graph.collections |= {key: list(held) for key, held in trace.graph.collections.items()}
        wanted = hooks.follow(machine, given, graph, expr)
    facts.hook_graphs.append(graph)
    facts.hook_runs += facts.runs[first_run:]
    del facts.runs[first_run:]
    return wanted


def _trace(machine: Machine, estimator: Node, mode: str, expr: ast.AST) -> list[Trace]:
    """A canned estimator has no model function, but may be given functions that make its optimizers."""
    model_fn = estimator.arguments.get("model_fn")
    traces = []
    for callee in [option for option in options_of(model_fn) if not is_none(option)] if model_fn else [None]:
        with machine.tracing() as graph:
            trace = Trace(estimator, callee, mode, graph, machine.site, machine.opaque())
            if callee:
                _call_model(machine, trace, callee, expr)
            elif mode == TRAIN:
                optimizers = [value for key, value in estimator.arguments.items() if "optimizer" in key]
                rates = [rate for node in nodes_in(*optimizers) for rate in node.arguments.values()]
                for function in graphs.callbacks([*optimizers, *rates]):
                    machine.call(function, Arguments(), expr)
        machine.facts.traces.append(trace)
        trace.watched += _follow_hooks(machine, trace, fields_of(trace.spec, api.SERVICE_FIELDS[mode]), expr)
        traces.append(trace)
    return traces


def _call_model(machine: Machine, trace: Trace, callee: Value, expr: ast.AST) -> None:
    features, labels = (machine.node(Role.TENSOR, expr, name=name) for name in ("features", "labels"))
    features.varies = labels.varies = True
    labels.whole = features  # so that it may be None, as it is when the input has no labels
    params = trace.estimator.arguments.get("params")
    offered = {
        "features": features,
        "labels": machine.made(Const(None, of_mode=True)) if trace.mode == PREDICT else labels,
        "mode": machine.made(Const(trace.mode, of_mode=True)),
        "params": params if params and not is_none(params) else machine.opaque(),
        "config": machine.opaque(),
    }
    trace.spec = machine.call(callee, _by_signature(machine, callee, offered, expr), expr)
    results = [_result(machine, option, trace.mode) for option in options_of(trace.spec)]
    trace.fetch = machine.choice(results, getattr(trace.spec, "since", 0))
    if trace.mode == TRAIN and isinstance(expr, ast.Call):
        trace.graph.runs.append(Run(trace.site, expr, Style.ESTIMATOR, None, trace.fetch))
    if trace.mode == TRAIN and (summaries := sessions.merged_summaries(machine, trace.graph, expr)):
        trace.summaries = summaries


def _result(machine: Machine, spec: Value, mode: str) -> Value:
    return machine.container("tuple", fields_of(spec, api.RESULT_FIELDS[mode]))


def is_spec(value: Value) -> bool:
    return isinstance(value, Container) and value.origin in (api.SPEC, api.TPU_SPEC)


def fields_of(spec: Value, names: Iterable[str]) -> list[Value]:
    """What the specs that the value may be have in these fields."""
    return [
        item.value
        for option in options_of(spec)
        if isinstance(option, Container) and is_spec(option) and option.cls
        for name, item in zip(option.cls.fields or (), option.items, strict=True)
        if name in names
    ]


def function_behind(machine: Machine, callee: Value, expr: ast.AST) -> tuple[Function | None, list[str]]:
    """The project's function that a callable calls, and those of its parameters that are still open."""
    if isinstance(callee, Instance):
        return function_behind(machine, machine.attribute(callee, "__call__", expr), expr)
    if isinstance(callee, Bound):
        function, names = function_behind(machine, callee.function, expr)
        return function, [name for name in names[len(callee.args) :] if name not in callee.keywords]
    if isinstance(callee, Function):
        spec = callee.node.args
        return callee, [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    return None, []


def _by_signature(machine: Machine, callee: Value, offered: dict[str, Value], expr: ast.AST) -> Arguments:
    """An estimator passes by keyword, and only what the function names."""
    _, names = function_behind(machine, callee, expr)
    return Arguments(keywords={name: offered[name] for name in names if name in offered})


def _spec(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    given = dict(given)
    for key in ("eval_metrics", "host_call"):  # each is a function and its arguments
        if (pair := containers.elements(machine, given.get(key, Value()))) and len(pair) == 2:
            given[key] = machine.call(pair[0], _spread_out(machine, pair[1]), expr)
    if "scaffold_fn" in given:
        made = [machine.call(fn, Arguments(), expr) for fn in graphs.callbacks([given["scaffold_fn"]])]
        given["scaffold_fn"] = machine.container("list", made)

    def missing(name: str) -> Value:
        found = [containers.subscript(machine, more, machine.const(name), expr) for more in arguments.spread]
        return machine.choice(found, 0) if found else machine.const(None)

    spec = machine.container("tuple", [given.get(name) or missing(name) for name in row.params])
    spec.cls, spec.origin = Class(None, [], row.params), row.name
    return spec


def _spread_out(machine: Machine, values: Value) -> Arguments:
    if isinstance(values, Container) and values.kind == "dict" and values.is_exact():
        entries = containers.entries(values).items()
        return Arguments(keywords={str(key): items[-1].value for key, items in entries})
    known = containers.elements(machine, values)
    return Arguments(spread=[values]) if known is None else Arguments(known)


def _follow_input(
    machine: Machine,
    estimator: Node | None,
    mode: str,
    params: tuple[str, ...],
    given: dict[str, Value],
    expr: ast.AST,
) -> None:
    site = machine.site
    settings = estimator and estimator.arguments.get("params")
    for callee in graphs.callbacks(options_of(given.get("input_fn", Value()))):
        offered = {
            "mode": machine.const(mode),
            "params": settings if settings and not is_none(settings) else machine.opaque(),
            "config": machine.opaque(),
        }
        with machine.tracing() as graph:
            result = machine.call(callee, _by_signature(machine, callee, offered, expr), expr)
            argument = sessions.argument(expr, params, "input_fn")
            machine.facts.inputs.append(Input(site, argument, machine.site, graph, result))


def gives_tensors(result: Value) -> bool:
    """Whether an input function gives the tensors of one batch, and not a dataset."""
    options = [option for option in options_of(result) if not is_none(option)]
    return any(
        (isinstance(option, Container) and option.kind != "opaque")
        or any(isinstance(inner, Node) and inner.role is not Role.DATASET for inner in contents(option))
        for option in options
    )
