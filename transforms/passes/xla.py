"""`--xla`: chooses the steps to compile, and says why it leaves out the others."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Run, Style
from transforms.analysis.project import Module
from transforms.analysis.values import Node, Role
from transforms.findings import Code
from transforms.passes.context import Context
from transforms.passes.trainer_loops import STEP_NAMES
from transforms.passes.xla_obstacles import Obstacle, distribution_obstacle, first_obstacle, may_be_seeded
from transforms.plan.planner import Plan
from transforms.plan.trainers import TrainerPlan
from transforms.rendering import filled

_STYLES = (*Style.EXPLICIT, Style.SLIM, Style.SUMMARIES)


def step_decorators(context: Context, step: object, options: str) -> str:
    """The lines above a step, from `@tf.function` with these options on."""
    if step in context.compiled:
        return f"@tf2_support.xla_with_fallback\n@tf.function({options}, jit_compile=True)\n"
    return f"@tf.function({options})\n"


def compile_trainer_steps(context: Context, trainers: list[TrainerPlan]) -> None:
    if not context.options.xla:
        return
    for trainer in trainers:
        for mode, step in trainer.steps.items():
            # Summaries are encoded after the step, and its batch is an argument.
            nodes = [
                node
                for node in step.view.reached
                if step.view.is_own(node) and not node.name.startswith("tf.summary.")
            ]
            obstacle = first_obstacle(nodes, may_be_seeded(context))
            obstacle = obstacle or distribution_obstacle(context, step.view.traces[0].estimator)
            if obstacle is None:
                context.compiled.add(step)
            elif any(trace.is_used for trace in step.view.traces):
                _explain(context, trainer.module, trainer.function, STEP_NAMES[mode], obstacle)
    canned = {trace.estimator for trace in context.facts.traces if not trace.model_fn and trace.is_used}
    for estimator in sorted(canned, key=lambda node: node.time):
        assert estimator.site
        context.report(
            estimator.site.frame.module,
            estimator.expr,
            Code.NOT_COMPILED,
            "a canned estimator is not compiled: XLA would drop its checks of the labels",
            "write the model as a model_fn, on dense features",
        )


def compile_steps(context: Context, plan: Plan) -> None:
    """Follows the passes that may rewrite a `get_next`."""
    if not context.options.xla:
        return
    for step in plan.steps:
        runs = [invocation.request.run for invocation in step.invocations]
        if step.invocations[0].only_reads_metrics or not all(map(_is_run_by_program, runs)):
            continue
        reached = {node for invocation in step.invocations for node in invocation.needs.reached}
        reads = [node for node in reached if node.name == "get_next"]
        nodes = reached - _input_pipelines(reads)
        nodes.update(node for node in reads if not _can_read_ahead(context, node))
        if obstacle := first_obstacle(nodes, may_be_seeded(context)):
            _explain(context, runs[0].site.frame.module, runs[0].call, "the step for this call", obstacle)
            continue
        context.compiled.add(step)
        for read in reads:
            assert read.site and isinstance(read.expr, ast.Call) and isinstance(read.expr.func, ast.Attribute)
            rewrite = filled("tf2_support.get_next({})", read.expr.func.value)
            context.editor(read.site).rewrites[read.expr] = rewrite
            context.compiled.add(read.expr)


def _is_run_by_program(run: Run) -> bool:
    """False for what only describes a dataset or an exported model."""
    return run.style in _STYLES and not run.is_optional


def _input_pipelines(reads: list[Node]) -> set[Node]:
    """The reads, and the iterators and datasets behind them. All that runs outside the step."""
    found, waiting = set(reads), list(reads)
    while waiting:
        node = waiting.pop()
        sources = {s for s in node.inputs if s not in node.controls and s.role is not Role.INPUT} - found
        found |= sources
        waiting += sources
    return found


def _can_read_ahead(context: Context, read: Node) -> bool:
    call = read.expr
    if not (read.site and isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return False
    is_rewritten = call in context.editor(read.site).rewrites and call not in context.compiled
    is_chosen_in_step = any(source.varies for source in read.inputs if source.role is Role.ITERATOR)
    return not (is_rewritten or is_chosen_in_step or read.controls)


def _explain(context: Context, module: Module, place: ast.AST, step: str, obstacle: Obstacle) -> None:
    message = f"{step} is not compiled: {obstacle.reason.format(_described(module, obstacle.node))}"
    context.report(module, place, Code.NOT_COMPILED, message, obstacle.advice)


def _described(module: Module, node: Node) -> str:
    """Lines are not given, since they are those of the prepared text."""
    name = ast.unparse(node.expr.func) if isinstance(node.expr, ast.Call) else node.name
    frame = node.site.frame if node.site else None
    function = f" in {frame.node.name}()" if frame and isinstance(frame.node, ast.FunctionDef) else ""
    file = f" of {frame.module.path}" if frame and function and frame.module is not module else ""
    return f"{name if len(name) < 60 else node.name}{function}{file}"
