"""What a script does once its graph is built: open a session and train, or hand over to slim."""

from dataclasses import dataclass, field

from .dice import when
from .inputs import Inputs
from .recipe import Recipe
from .runs import evaluation_run, training_run
from .text import block, lines, listed
from .training import Training

_NEXT_BATCH = """
    def next_batch(step):
        start = step * &batch_size % len(train_x)
        return train_x[start:start + &batch_size], train_y[start:start + &batch_size]
    """
_STEP_FUNCTION = """
    def logging_step(sess, train_op, global_step, train_step_kwargs):
        total_loss, should_stop = slim.learning.train_step(sess, train_op, global_step, train_step_kwargs)
        print("RESULT step", total_loss)
        return total_loss, should_stop
    """
_READ_CHECKPOINT = """
    for name, _ in tf.train.list_variables(&model_dir):
        if name.startswith("net/head"):
            print("RESULT saved", name, np.abs(tf.train.load_variable(&model_dir, name)).sum())
    """


@dataclass(frozen=True)
class Routine:
    """Statements that stand where a line reads `<name>`, or in a function that is called there."""

    name: str
    body: str
    result: str


@dataclass
class Loop:
    code: str
    graph: str = ""  # what it needs in the graph beyond the model
    routines: list[Routine] = field(default_factory=list)


def slim_loop(recipe: Recipe) -> Loop:
    dice = recipe.dice
    logs = not dice.one_in(3, "stock_train_step")
    if logs:
        recipe.define("train", _STEP_FUNCTION)
    # The threads that save and summarise would race with the steps.
    arguments = listed(
        "$train_op, &model_dir, number_of_steps=&num_steps, save_interval_secs=0, save_summaries_secs=0",
        when(logs, "train_step_fn=logging_step"),
        when(dice.one_in(3, "own_saver"), "saver=tf.train.Saver(max_to_keep=2)"),
    )
    code = lines(
        f"final_loss = slim.learning.train({arguments})",
        'print("RESULT final", final_loss)',
        when(dice.one_in(2, "print_weights"), _READ_CHECKPOINT),
    )
    return Loop(code, lines(when(dice.one_in(2, "summaries"), 'tf.summary.scalar("loss", $loss)')))


def session_loop(recipe: Recipe, inputs: Inputs, training: Training, resumes: bool) -> Loop:
    dice, is_free = recipe.dice, not recipe.graph_is_final
    if recipe.driver == "session":
        dice.pick("session", "with", "with", "plain", "as_default")
    may_stop = recipe.driver == "monitored" and not training.after
    has_hook = dice.pick("stop", "count", when(may_stop, "hook")) == "hook"
    summarises, streams = dice.one_in(3, "summaries"), not has_hook and dice.one_in(5, "streaming_metric")
    saving = "resume" if resumes and is_free else "none"
    if is_free and not resumes:
        saving = dice.pick("saving", "none", "none", "rewind", "reinitialize")
    early_init = is_free and dice.one_in(2, "init_in_graph")
    initializer = "tf.global_variables_initializer()"
    if streams:
        initializer = f"tf.group({initializer}, tf.local_variables_initializer())"
    graph = lines(
        when(summarises, _summaries(recipe, training)),
        when(streams, "$mean_loss, $mean_update = tf.metrics.mean($loss)"),
        when(saving != "none", "$saver = tf.train.Saver()"),
        when(early_init, f"$init_op = {initializer}"),
    )
    initialize = f"sess.run({'$init_op' if early_init else initializer})"
    save = '$saver.save(sess, os.path.join(&model_dir, "model"), global_step={})'
    restore = "$saver.restore(sess, tf.train.latest_checkpoint(&model_dir))"
    evaluate = lines("<evaluate>", 'print("RESULT test", *measured)')
    evaluates_between = not inputs.start_evaluation and (has_hook or dice.one_in(2, "evaluate_between"))

    step = lines(
        when(evaluates_between, block("if step % 3 == 2", evaluate)),
        when(inputs.is_fed, "batch_x, batch_y = next_batch(step)"),
        "<train_step>",
        'print("RESULT step", step, *values)',
        when(saving == "rewind", block("if step == 1", save.format("step"))),
    )
    if inputs.is_fed:
        recipe.define("data_loader", _NEXT_BATCH)
    watched = [*training.watched, "$global_step", *["$mean_loss"] * streams]
    weights = block(
        "for var in tf.trainable_variables()", 'print("RESULT", var.name, np.abs(sess.run(var)).sum())'
    )
    ending = lines(
        evaluate,
        f'print("RESULT state", *[np.sum(value) for value in sess.run([{listed(*watched)}])])',
        when(saving in ("reinitialize", "resume"), save.format("$global_step")),
        when(saving == "reinitialize", initialize),
        when(saving in ("rewind", "reinitialize"), lines(restore, evaluate)),
        when(dice.one_in(3, "print_weights"), weights),
    )
    has_threads = inputs.has_queues and is_free
    body = lines(
        when(is_free, initialize),
        when(saving != "none", "os.makedirs(&model_dir, exist_ok=True)"),
        when(saving == "resume", block("if tf.train.latest_checkpoint(&model_dir)", restore)),
        when(summarises, 'writer = tf.summary.FileWriter("logs", sess.graph)'),
        when(has_threads, "coord = tf.train.Coordinator()"),
        when(has_threads, "threads = tf.train.start_queue_runners(sess=sess, coord=coord)"),
        inputs.start_training,
        _repetition(recipe, inputs, step, has_hook),
        when(not has_hook, ending),
        when(summarises, "writer.close()"),
        when(has_threads, "coord.request_stop()\ncoord.join(threads)"),
    )
    routines = [
        Routine(
            "train_step",
            training_run(recipe, inputs, training, ["$mean_update"] * streams, summarises),
            "values",
        ),
        Routine("evaluate", evaluation_run(recipe, inputs), "measured"),
    ]
    used = [routine for routine in routines if f"<{routine.name}>" in body]
    return Loop(_in_session(recipe, body, has_hook, resumes), graph, used)


def _summaries(recipe: Recipe, training: Training) -> str:
    ways = {
        "merge_all": lines(
            'tf.summary.scalar("loss", $loss)',
            when(training.has_rate, 'tf.summary.scalar("rate", $rate)'),
            "$summary_op = tf.summary.merge_all()",
        ),
        "merge": """
            loss_summary = tf.summary.scalar("loss", $loss)
            $summary_op = tf.summary.merge([loss_summary, tf.summary.histogram("logits", $logits)])
            """,
        "variables": """
            for var in tf.trainable_variables():
                tf.summary.histogram(var.op.name, var)
            $summary_op = tf.summary.merge_all()
            """,
    }
    return recipe.dice.one_of("summary", ways)


def _repetition(recipe: Recipe, inputs: Inputs, step: str, has_hook: bool) -> str:
    if has_hook:
        return lines("step = 0", block("while not sess.should_stop()", step, "step += 1"))
    if inputs.runs_out:
        attempt = lines(block("try", step), block("except tf.errors.OutOfRangeError", "break"))
        return lines("step = 0", block("while True", attempt, "step += 1"))
    ways = {
        "range": block("for step in range(&num_steps)", step),
        "epochs": block(
            "for epoch in range(2)", block("for index in range(3)", "step = 3 * epoch + index", step)
        ),
        "while": lines("step = 0", block("while step < &num_steps", step, "step += 1")),
    }
    return recipe.dice.one_of("loop", ways)


def _in_session(recipe: Recipe, body: str, has_hook: bool, resumes: bool) -> str:
    dice = recipe.dice
    if recipe.driver == "interactive":
        return lines("sess = tf.InteractiveSession()", body, "sess.close()")
    if recipe.driver == "supervisor":
        start = "sv = tf.train.Supervisor(logdir=None, summary_op=None)"
        return lines(start, block("with sv.managed_session() as sess", body))
    if recipe.driver == "monitored":
        folder = "checkpoint_dir=&model_dir, save_summaries_steps=None, save_summaries_secs=None"
        arguments = listed(
            when(resumes or dice.one_in(2, "checkpoint_dir"), folder),
            when(has_hook, "hooks=[tf.train.StopAtStepHook(num_steps=&num_steps)]"),
        )
        return block(f"with tf.train.MonitoredTrainingSession({arguments}) as sess", body)
    session = f"tf.Session({'config=tf.ConfigProto(allow_soft_placement=True)' * dice.one_in(3, 'config')})"
    return {
        "with": block(f"with {session} as sess", body),
        "plain": lines(f"sess = {session}", body, "sess.close()"),
        "as_default": lines(f"sess = {session}", block("with sess.as_default()", body)),
    }[dice.chosen["session"]]
