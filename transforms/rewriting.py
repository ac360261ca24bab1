"""Takes one program through preparation, planning and the passes."""

from __future__ import annotations

import ast
from collections.abc import Collection
from dataclasses import dataclass, field

from transforms import line_map, memory
from transforms.analysis.explore import Analyser
from transforms.analysis.facts import Facts
from transforms.analysis.interpreter import TooLarge
from transforms.analysis.project import Project
from transforms.analysis.uncalled import only_defines
from transforms.findings import Finding
from transforms.fixes.metrics import checkpoint_metrics
from transforms.left_out import LeftOut
from transforms.options import FAITHFUL, Options
from transforms.passes import (
    canned,
    collected_assignments,
    contrib,
    control_dependencies,
    custom_optimizers,
    estimator,
    estimator_hooks,
    estimator_mistakes,
    fallbacks,
    fed_starts,
    feed_forms,
    fetch_variables,
    fetched_names,
    gradients,
    heads,
    hoisting,
    hook_feeds,
    hook_ops,
    initialization,
    input_functions,
    keras_layers,
    lazy_ops,
    leftovers,
    looped_lookups,
    methods,
    mistakes,
    model_functions,
    named_graphs,
    op_collections,
    op_tables,
    outside_schedules,
    placeholders,
    plain_monitors,
    python_ops,
    queues,
    read_ahead,
    restarted_input,
    run_once,
    runs,
    schedules,
    seeded_starts,
    separation,
    serving,
    session,
    slim_train,
    state_feeds,
    strategies,
    switches,
    todos,
    total_loss,
    xla,
)
from transforms.passes.api_calls import ApiPass
from transforms.passes.context import Context
from transforms.passes.definitions import DefinitionWriter
from transforms.passes.helper_inputs import HelperInputs
from transforms.plan.decisions import Refusal
from transforms.plan.planner import Plan, make_general_plan, make_plan
from transforms.plan.trainers import plan_trainers
from transforms.syntax import walk

# Rewrites within TF1. Each gets a fresh analysis, and they are repeated until none has anything to do.
_PREPARATIONS = (
    separation.separate_statements,
    fallbacks.remove_fallbacks,
    switches.raise_where_switched_on,
    contrib.prepare_contrib,
    plain_monitors.use_training_sessions,
    named_graphs.prepare_names,
    queues.prepare_queues,
    heads.write_specs_out,
    model_functions.simplify_model_functions,
    outside_schedules.defer_schedules,
    hook_feeds.remove_feeds,
    hook_ops.defer_ops,
    python_ops.relax_python_ops,
    input_functions.return_datasets,
    state_feeds.feed_whole_states,
    fed_starts.load_fed_starts,
    feed_forms.gather_placeholders,
    feed_forms.write_keys_out,
    fetched_names.fetch_what_is_named,
    lazy_ops.make_ops_at_once,
    collected_assignments.collect_pairs,
    fetch_variables.inline_fetch_variables,
    fetch_variables.run_lists_at_once,
    fetch_variables.run_initializers_apart,
    total_loss.add_losses_up,
    op_tables.name_entries,
    hoisting.hoist_expressions,
    hoisting.unpack_mixed_fetches,
)
_MAX_PREPARATIONS = 24


@dataclass
class Rewritten:
    texts: dict[str, str] = field(default_factory=dict)  # with imports still to be finished
    findings: list[Finding] = field(default_factory=list)
    styles: dict[str, set[str]] = field(default_factory=dict)
    size: int = 0  # statements that an analysis follows
    refusal: Finding | None = None  # if there is one, there are no texts
    refused_in: str | None = None  # the module whose top level led to the refusal
    has_too_much_uncalled: bool = False


def rewrite(original: Project, options: Options = FAITHFUL, *, only_called: bool = False) -> Rewritten:
    """`only_called` is a quicker way to a refusal. Its texts are of no use."""
    try:
        analyse = Analyser(only_called=only_called)
        return _rewrite(original, options, analyse, LeftOut(analyse))
    except TooLarge as error:
        if not error.is_uncalled or any(map(only_defines, original.entry_modules())):
            raise
    left_out = LeftOut(analyse := Analyser())  # scripts that use a small part of a large library
    left_out.take_all(original)
    return _rewrite(original, options, analyse, left_out)


def _rewrite(original: Project, options: Options, analyse: Analyser, left_out: LeftOut) -> Rewritten:
    context = Context(analyse(original), options)
    result = Rewritten(findings=mistakes.find_mistakes(context.facts))
    result.findings += estimator_mistakes.find_mistakes(context.facts)
    result.findings += switches.find_mistakes(context)
    result.findings += looped_lookups.find_mistakes(context.facts)
    result.findings += op_collections.find_mistakes(context.facts)
    result.size = len(context.facts.sites)
    result.styles = {module.path: styles for module, styles in context.facts.styles.items()}
    try:
        plan, edited = _rewrite_what_is_called(original, context, analyse, left_out)
    except Refusal as refusal:
        result.refusal = in_original(refusal.finding, original, context.facts.project)
        result.refused_in = refusal.site.frame.callers()[-1].module.path
        return result
    facts = context.facts
    texts = {path: module.text for path, module in facts.project.modules.items()} | edited
    result.texts = {path: text for path, text in texts.items() if text != original.modules[path].text}
    found = [*_left_for_a_person(context, plan), *plan.layout.decisions.warnings.values()]
    result.findings += [in_original(finding, original, facts.project) for finding in found]
    return result


def _rewrite_what_is_called(
    original: Project, context: Context, analyse: Analyser, left_out: LeftOut
) -> tuple[Plan, dict[str, str]]:
    """A function that nothing calls is left as it is, if it would hold up the program."""
    while True:
        try:
            plan, found_schedules = _prepare_and_plan(context, analyse)
            _apply_passes(context, plan, found_schedules)
            left_out.report(context)
            return plan, _with_todos(context, plan)
        except Refusal as refusal:
            if not left_out.take(context.facts, refusal):
                raise
        _analyse_again(context, analyse, left_out.put_back(context.facts, original))


def _left_for_a_person(context: Context, plan: Plan) -> list[Finding]:
    return list(dict.fromkeys([*context.findings, *plan.layout.decisions.refused_runs.values()]))


def _with_todos(context: Context, plan: Plan) -> dict[str, str]:
    """Rendering finds the arguments that cannot be translated, and is done again if it found any."""
    marked = None
    while marked != (found := _left_for_a_person(context, plan)):
        todos.mark(context.editors, context.facts.project, marked := found)
        texts = context.editors.results()
    return texts


def _prepare(context: Context, analyse: Analyser) -> bool:
    """Returns whether the text changed."""
    has_changed = False
    for _ in range(_MAX_PREPARATIONS):
        for prepare in _PREPARATIONS:
            prepare(context)
            if texts := context.editors.results():
                _analyse_again(context, analyse, context.facts.project.with_texts(texts))
                has_changed = True
                break
        else:
            break
    return has_changed


def _analyse_again(
    context: Context, analyse: Analyser, project: Project, undecided: Collection[ast.AST] = ()
) -> None:
    context.restart(Facts(project))  # lets go of the old analysis
    memory.collect_if_worthwhile()
    context.restart(analyse(project, undecided))


def _prepare_and_plan(context: Context, analyse: Analyser) -> tuple[Plan, list[schedules.Schedule]]:
    _prepare(context, analyse)
    attempts_left = _MAX_PREPARATIONS
    while True:
        _follow_both_ways(context, analyse)
        found_schedules = schedules.find_schedules(context.layout)
        dissolved = control_dependencies.dissolved_expressions(context) | estimator.unread_train_ops(context)
        dissolved.update(
            node for schedule in found_schedules for rate in schedule.rates for node in walk(rate)
        )
        try:
            return make_plan(context.facts, dissolved, context.decisions), found_schedules
        except Refusal:
            # Planning may have split more functions, whose statements then need preparing too.
            attempts_left -= 1
            del context.layout
            if not attempts_left or not _prepare(context, analyse):
                if plan := make_general_plan(context.facts, dissolved):
                    return plan, found_schedules
                raise


def _follow_both_ways(context: Context, analyse: Analyser) -> None:
    """A condition that steps will hold must not be decided, so that one text serves every caller."""
    undecided: set[ast.AST] = set()
    while True:
        layout = context.layout
        decided = {
            node
            for site, node in context.facts.decided
            if layout.is_open(site.frame) and (occurrence := layout.occurrence(site))
            if not occurrence.unit.is_header and any(built.varies for built in occurrence.unit.nodes)
        }
        if decided <= undecided:
            return
        undecided |= decided
        del layout
        _analyse_again(context, analyse, context.facts.project, undecided)


def _apply_passes(context: Context, plan: Plan, found_schedules: list[schedules.Schedule]) -> None:
    """Passes that know a symbol by name come first; the API tables take what is left; wrappers come last."""
    fed_starts.check_none_is_left(context)
    helper_inputs = HelperInputs(context, plan)
    estimator_hooks.rewrite_hooks(context)
    input_functions.rewrite_tensor_inputs(context)
    outside_schedules.check_graphs_are_apart(context)
    trainers = plan_trainers(context.facts, plan.linker.dissolved)
    xla.compile_trainer_steps(context, trainers)
    estimator.rewrite_estimators(context, trainers, helper_inputs)
    session.rewrite_sessions(context, plan)
    placeholders.rewrite_placeholders(context, plan)
    serving.rewrite_serving(context)
    queues.rewrite_queues(context, plan)
    canned.rewrite_canned(context)
    keras_layers.rewrite_keras_layers(context)
    runs.rewrite_runs(context, plan)
    named_graphs.rewrite_named_graphs(context, plan)
    seeded_starts.draw_starts_anew(context, plan)
    initialization.rewrite_initializers(context, plan)
    slim_train.rewrite_slim_loops(context, plan)
    gradients.rewrite_gradients(context, plan, helper_inputs)
    control_dependencies.rewrite_control_edges(context, plan)
    methods.rewrite_methods(context)
    restarted_input.keep_restarts(context)
    leftovers.remove_dead_names(context, plan)
    custom_optimizers.rewrite_optimizer_classes(context)
    strategies.report_direct_uses(context)
    ApiPass(context).run()
    schedules.rewrite_schedules(context, plan, found_schedules)
    checkpoint_metrics(context)
    helper_inputs.add_tensors()
    helper_inputs.finish()
    read_ahead.keep_on_demand(context)
    run_once.keep_to_once(context, plan)
    leftovers.hand_over_definitions(context, plan)
    xla.compile_steps(context, plan)
    DefinitionWriter(context, plan, helper_inputs).run()
    context.apply_wrappers()


def in_original(finding: Finding, original: Project, prepared: Project) -> Finding:
    """Preparation adds lines; users know their file's own."""
    return line_map.moved(finding, prepared.modules[finding.path].text, original.modules[finding.path].text)
