"""Classic mistakes and surprises of Estimator programs."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.analysis import estimators
from transforms.analysis.facts import Facts, Site, Trace
from transforms.analysis.sessions import argument
from transforms.analysis.values import (
    Const,
    Container,
    Node,
    Role,
    Value,
    is_none,
    nodes_in,
    options_of,
    upstream,
)
from transforms.api import all_rows
from transforms.api.estimator import PREDICT, TPU_ESTIMATOR, TRAIN
from transforms.findings import Code, Finding
from transforms.passes.mistakes import warning
from transforms.passes.outside_schedules import outside_nodes, step_variables
from transforms.syntax import blocks_of, callee_of, walk

_WARM_START_PARAMETERS = ("ckpt_to_initialize_from", "vars_to_warm_start")


def find_mistakes(facts: Facts) -> list[Finding]:
    found = [*_outside_schedules(facts), *_tpu_switches(facts)]
    for trace in facts.traces:
        if trace.mode != PREDICT:
            found += _constant_losses(trace)
        if trace.mode == TRAIN:
            found += _cold_optimizers(facts, trace)
    return list(dict.fromkeys(found))


def _constant_losses(trace: Trace) -> Iterator[Finding]:
    losses = estimators.fields_of(trace.spec, ["loss"])
    losses += [n.arguments["loss"] for n in trace.graph.nodes if n.takes_gradients and "loss" in n.arguments]
    options = [option for loss in losses for option in options_of(loss)]
    sources = upstream(nodes_in(*losses))
    places: list[tuple[Site, ast.AST, bool]] = [
        (loss.site, loss.site.statement, False)
        for loss in losses
        if loss.site and loss.site.frame is trace.frame and _is_fixed(loss) and not is_none(loss)
    ]
    for frame in (
        (callee for site in trace.frame.all_sites() for callee in site.callees) if trace.frame else ()
    ):
        tensors = [node for node in frame.returned if isinstance(node, Node) and node in sources]
        made_here = (option for option in options if option.site and option.site.frame is frame)
        is_loss = any(is_none(option) or option in frame.returned for option in made_here)
        takes_labels = any(node.name == "labels" for node in upstream(tensors))
        if isinstance(frame.node, ast.FunctionDef) and frame.call and (is_loss or takes_labels):
            fixed = (value for value in frame.returned if _is_fixed(value))
            places += [(value.site, value.site.statement, is_none(value)) for value in fixed if value.site]
            places += [] if _always_leaves(frame.node.body) else [(frame.sites[0], frame.node, True)]
    for site, node, is_missing in places:
        what = "None, which TF1 rejects" if is_missing else "a constant, which has no gradient"
        advice = "return a tensor that is computed from the model's output on every path"
        yield warning(site, node, Code.LOSS_MAY_BE_CONSTANT, f"the loss can be {what}", advice)


def _is_fixed(value: Value) -> bool:
    is_constant_tensor = isinstance(value, Node) and value.role is Role.TENSOR and not value.varies
    return isinstance(value, Const) or is_constant_tensor


def _always_leaves(block: list[ast.stmt]) -> bool:
    last = block[-1]
    if isinstance(last, ast.If | ast.With | ast.Try):
        lacks_else = isinstance(last, ast.If) and not last.orelse
        return not lacks_else and (any if isinstance(last, ast.Try) else all)(
            map(_always_leaves, blocks_of(last))
        )
    return isinstance(last, ast.Return | ast.Raise | ast.Assert | ast.While)


def _outside_schedules(facts: Facts) -> Iterator[Finding]:
    outside = outside_nodes(facts)
    steps = step_variables(facts, outside)
    rates = [node for node in outside if node.role is Role.TENSOR]
    last = [node for node in rates if not any(node in other.inputs for other in rates)]
    for node in (last or steps) if steps else ():
        yield warning(
            node.site,
            node.expr,
            Code.OUTSIDE_SCHEDULE,
            f"this {'schedule' if last else 'step'} is built outside the estimator's graph, "
            "which crashes TF1, so the migrated program puts it on the training step instead",
            "check that this is the decay you meant, since there is no original run to compare with",
        )


def _cold_optimizers(facts: Facts, trace: Trace) -> Iterator[Finding]:
    estimator = trace.estimator
    source = estimator.arguments.get("warm_start_from")
    optimizers = [node for node in trace.graph.nodes if node.role is Role.OPTIMIZER]
    optimizers += nodes_in(*(value for key, value in estimator.arguments.items() if "optimizer" in key))
    if source is None or (optimizers and all("GradientDescent" in node.name for node in optimizers)):
        return
    for option in options_of(source):
        is_settings = isinstance(option, Container) and option.origin.endswith("WarmStartSettings")
        call = _call_that_made(facts, option) if is_settings else estimator.expr
        selection = (
            argument(call, _WARM_START_PARAMETERS, "vars_to_warm_start") if is_settings and call else None
        )
        chosen = [o for value in facts.values_of(selection) for o in options_of(value)] if selection else []
        if call and not is_none(option) and (not chosen or any(isinstance(value, Const) for value in chosen)):
            yield warning(
                option.site if is_settings else estimator.site,
                call,
                Code.OPTIMIZER_NOT_WARM,
                "this warm start selects among trainable variables only, "
                "so the optimizer's state, moving statistics and the step start afresh",
                'to carry them over, give WarmStartSettings a list: vars_to_warm_start=[".*"]',
            )


def _call_that_made(facts: Facts, value: Value) -> ast.AST | None:
    calls = walk(value.site.statement) if value.site else ()
    return next((c for c in calls if callee_of(c) is not c and value in facts.values_of(c)), None)


def _tpu_switches(facts: Facts) -> Iterator[Finding]:
    for estimator in facts.estimators:
        if estimator.name == TPU_ESTIMATOR:
            switch = argument(estimator.expr, all_rows()[TPU_ESTIMATOR].params, "use_tpu")
            if switch is not None and not isinstance(switch, ast.Constant):
                yield warning(
                    estimator.site,
                    switch,
                    Code.TPU_SWITCH,
                    "the migrated trainer runs on a CPU or GPU, and raises an error if use_tpu is true",
                    "for a TPU, run its steps under tf.distribute.TPUStrategy",
                )
