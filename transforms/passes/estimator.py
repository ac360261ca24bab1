"""A model function becomes a trainer class, and an estimator an object of that class."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable

from transforms import naming
from transforms.analysis.sessions import argument
from transforms.analysis.values import Function, Method, Role, has_role, name_of_scope
from transforms.api import all_rows
from transforms.api import estimator as api
from transforms.findings import Code
from transforms.lines import SPACE
from transforms.passes.context import Context
from transforms.passes.helper_inputs import HelperInputs
from transforms.passes.mode_effects import ModeEffects
from transforms.passes.trainer_classes import ClassWriter
from transforms.plan.decisions import unsupported_shape
from transforms.plan.trainers import TrainerPlan
from transforms.rendering import Renderer
from transforms.syntax import has_calls, walk

_FILLER = {
    "model",
    "fn",
    "func",
    "function",
    "builder",
    "build",
    "make",
    "create",
    "get",
    "my",
    "estimator",
    "call",
}


def unread_train_ops(context: Context) -> set[ast.AST]:
    """A step has run its train op by the time that it returns, so the mention can go."""
    keywords = (k for _, call in context.calls_of(api.SPEC, api.TPU_SPEC) for k in call.keywords)
    return {n for k in keywords if k.arg == "train_op" and not has_calls(k.value) for n in walk(k)}


def rewrite_estimators(context: Context, plans: list[TrainerPlan], helper_inputs: HelperInputs) -> None:
    _rewrite_specs(context)
    overrides = ModeEffects(context, plans, helper_inputs).run()
    taken: dict[ast.AST, set[str]] = defaultdict(set)
    modules = list(context.facts.project.modules.values()) if plans else []
    in_use = {name for module in modules for name in naming.variables(module.tree)}
    in_use |= {name_of_scope(node) for module in modules for node in module.statements}
    for plan in plans:
        scope = context.editors[plan.module].scope_of(plan.function)
        names = _class_names(plan, in_use | taken[scope])
        taken[scope].update(names)
        in_use.update(names if isinstance(scope, ast.Module) else ())
        writer = ClassWriter(context, plan, names, overrides[plan])
        context.editors[plan.module].rewrites[plan.function] = writer
        _rename(context, plan, names[1])
    for module, call in context.calls_of(*api.TYPES):
        model_fn = argument(call, ["model_fn"], "model_fn")
        if model_fn is None or not any(trace.estimator.expr is call for trace in context.facts.traces):
            message = "the model_fn of this estimator is not in view"
            context.report(module, call, Code.UNSUPPORTED_ARGUMENT, message, "pass it by name")
            continue
        context.editors[module].dropped.add(model_fn)
        context.take(module, call, functools.partial(_construct, call, model_fn))
    _check_uses(context, plans)
    for module, call in context.calls_of(api.TPU_ESTIMATOR):
        switch = argument(call, all_rows()[api.TPU_ESTIMATOR].params, "use_tpu")
        is_hidden = any(keyword.arg is None for keyword in call.keywords)
        if (switch is None and not is_hidden) or (isinstance(switch, ast.Constant) and switch.value):
            message = "this TPUEstimator trains on a TPU, and its trainer runs on one CPU or GPU"
            advice = "pass use_tpu=False, or run the trainer's steps under tf.distribute.TPUStrategy"
            context.report(module, call, Code.NEEDS_CLUSTER, message, advice)


def _construct(call: ast.Call, model_fn: ast.expr, render: Renderer) -> str:
    return render.call(call, render.operand(model_fn))


def _rewrite_specs(context: Context) -> None:
    unread = unread_train_ops(context)
    for module, call in context.calls_of(api.SPEC, api.TPU_SPEC):
        context.editors[module].dropped.update(k.value for k in call.keywords if k.value in unread)
        for site, _ in context.facts.values[call]:
            if not site.frame.traced and not _is_traced_too(context, call):
                message = "no estimator was seen to reach this EstimatorSpec, so its modes are not known"
                advice = "migrate it together with the code that creates the estimator"
                context.report(module, call, Code.UNSUPPORTED_SHAPE, message, advice)


def _is_traced_too(context: Context, call: ast.Call) -> bool:
    return any(site.frame.traced for site, _ in context.facts.values[call])


def _class_names(plan: TrainerPlan, taken: set[str]) -> tuple[str, str]:
    """`glyph_model_fn` gives GlyphModel and GlyphTrainer."""
    around = [name_of_scope(node) for node in plan.module.ancestors(plan.function)]
    stems = [_stem(name) for name in (plan.function.name, *around)]
    named = [stem for stem in stems if stem]
    file = _stem(plan.module.path.rpartition("/")[2].removesuffix(".py"))
    numbered = (f"{(named or ['Network'])[0]}{number}" for number in itertools.count(2))
    for stem in itertools.chain(named, ["", file, "Network"], numbered):
        names = f"{stem}Model", f"{stem}Trainer"
        if taken.isdisjoint(names):
            break
    return names


def _stem(name: str) -> str:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z0-9]*", name)
    return "".join(word.title() for word in words if word.lower() not in _FILLER)


def _rename(context: Context, plan: TrainerPlan, new: str) -> None:
    """Mentions of the function, here and where it is imported, now name the class."""
    old = plan.function.name
    aliases = {
        write.target: site
        for site in context.facts.sites
        for write in site.writes
        if isinstance(write.target, ast.alias) and write.target.name == old
        if isinstance(write.value, Function) and write.value.node is plan.function
    }
    sources = {plan.function, *(alias for alias in aliases if not alias.asname)}
    reads = [
        r for site in context.facts.sites for r in site.reads if any(w.target in sources for w in r.writes)
    ]
    if not reads or any(write.target not in sources for read in reads for write in read.writes):
        # It is found by its name at run time, or that name may hold another function.
        context.editors[plan.module].insert_after(plan.function, f"{SPACE}{old} = {new}\n")
        return
    for alias, site in aliases.items():
        context.editor(site).replace(alias, f"{new} as {alias.asname}" if alias.asname else new)
    for read in reads:
        context.editor(read.site).rewrites[read.expr] = functools.partial(_renamed, read.expr, old, new)


def _renamed(expr: ast.expr, old: str, new: str, render: Renderer) -> str:
    return render.unchanged(expr).removesuffix(old) + new


def _check_uses(context: Context, plans: Iterable[TrainerPlan]) -> None:
    for plan in plans:
        if len({trace.estimator.name for trace in plan.traces}) > 1:
            site = plan.traces[-1].estimator.site or plan.traces[-1].site
            message = "this model_fn serves both an Estimator and a TPUEstimator"
            raise unsupported_shape(site, message, "use TPUEstimator with use_tpu=False for both")
    for module in context.modules:
        for node in module.nodes_of(ast.Attribute):
            if node.attr == "model_fn" or node.attr.startswith("_"):
                values = context.facts.values_of(node)
                if any(isinstance(v, Method) and has_role(v.receiver, Role.ESTIMATOR) for v in values):
                    message = f"a trainer has no {node.attr}"
                    context.report(module, node, Code.UNSUPPORTED_API, message, "call its model or a step")
