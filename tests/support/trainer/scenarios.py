"""Programs that run both under TF 1.15's estimators and under trainers. `api` hides the spelling.

Each works in a folder of its own, and returns plain values to compare.
"""

import functools
import glob
import os

import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).randn(10, 3).astype(np.float32)
Y = X.dot(np.float32([1, -2, 0.5])) + np.float32(0.3)
NOT_ADAM = [r"(?!.*/Adam(_1)?:0|beta[12]_power:0)"]
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def once_through():
    return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(4)


def endless():
    return once_through().repeat()


def regression(api, extras=None, scope="line", adam=False):
    """A model function. `extras(mode, loss, guess)` gives more fields of its result."""

    def model_fn(features, labels, mode, params):
        with api.tape() as tape, api.variable_scope(scope):
            w = api.get_variable("w", initializer=np.float32([0.1, 0.2, 0.3]))
            b = api.get_variable("b", initializer=np.float32(0))
            guess = tf.add(tf.reduce_sum(features["x"] * w, 1), b, name="guess")
            loss = None if labels is None else tf.reduce_mean(tf.square(guess - labels))
        fields = {"loss": loss, "predictions": {"guess": guess, "twice": 2 * guess}}
        if mode == "train":
            fields["train_op"] = api.minimize((api.Adam if adam else api.GradientDescent)(0.1), loss, tape)
        if mode == "eval":
            fields["eval_metric_ops"] = {"mean": api.streaming_mean(guess)}
        fields.update(extras(mode, loss, guess) if extras else {})
        return api.Outputs(mode, **fields)

    return model_fn


def state(trainer):
    names = [name for name in trainer.get_variable_names() if "early_stopping" not in name]
    return {name: trainer.get_variable_value(name) for name in names}


def checkpoints(folder):
    listed = tf.train.get_checkpoint_state(folder).all_model_checkpoint_paths
    on_disk = sorted(os.path.basename(path) for path in glob.glob(folder + "/*.index"))
    return [os.path.basename(path) for path in listed], on_disk


def error_of(function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except Exception as error:
        return type(error).__name__
    return None


def recorder(api, events, fetches=None):
    class Recorder(api.Hook):
        wanted = fetches

        def begin(self):
            events.append("begin")

        def after_create_session(self, *args):
            events.append("created")

        def before_run(self, run_context):
            events.append("before")
            return None if self.wanted is None else api.HookRequest(self.wanted)

        def after_run(self, run_context, run_values):
            events.append(run_values.results)

        def end(self, *args):
            events.append("end")

    return Recorder()


@scenario
def steps_checkpoints_and_summaries(api):
    traces, seen = [], []

    def extras(mode, loss, guess):
        traces.append(mode)
        api.scalar_summary("running", api.streaming_mean(loss)[1])  # moves only when it is written
        return {}

    config = api.RunConfig("run", save_checkpoints_steps=3, keep_checkpoint_max=3, save_summary_steps=2)
    trainer = api.trainer(regression(api, extras), config=config)
    trainer.train(endless, steps=7)
    seen.append((state(trainer), checkpoints("run")))
    trainer.train(endless, max_steps=7)
    trainer = api.trainer(regression(api, extras), config=config)
    trainer.train(once_through, max_steps=50)
    return seen, state(trainer), checkpoints("run"), traces, api.scalars("run", ["loss", "running"])


@scenario
def evaluation_and_prediction(api):
    def extras(mode, loss, guess):
        if mode != "eval":
            return {}
        mean, squares = api.streaming_mean(guess), api.streaming_mean(guess * guess)
        spread = squares[0] - mean[0] * mean[0], tf.stack([mean[1], squares[1]])
        pair = tf.stack([mean[0], squares[0]]), mean[1]
        return {"eval_metric_ops": {"mean": mean, "spread": spread, "pair": pair}}

    def features():
        return once_through().map(lambda features, labels: features)

    trainer = api.trainer(regression(api, extras), model_dir="evaluated")
    results = [trainer.evaluate(once_through), list(trainer.predict(features, ["twice"]))]
    trainer.train(endless, steps=4)
    results.append(trainer.evaluate(endless, 5, checkpoint_path="evaluated/model.ckpt-0", name="long"))
    results.append(list(trainer.predict(once_through, yield_single_examples=False)))
    written = [dict(api.read_eval_metrics(trainer.eval_dir(name))) for name in (None, "long")]
    return results, list(results[0]), written


@scenario
def a_metric_whose_value_needs_a_batch(api):
    def extras(mode, loss, guess):
        return {"eval_metric_ops": {"last": (loss, loss), "mean": api.streaming_mean(guess)}}

    return api.trainer(regression(api, extras)).evaluate(endless, steps=2)


@scenario
def hooks_and_listeners(api):
    events = []

    class Listener(api.CheckpointSaverListener):
        def before_save(self, *args):
            events.append(("saving", int(args[-1])))

        def end(self, *args):
            events.append(("saved", int(args[-1])))

    def extras(mode, loss, guess):
        logged = api.LoggingTensorHook(
            {"loss": loss}, 2, formatter=lambda values: events.append(values) or ""
        )
        return {"training_hooks": [logged], "training_chief_hooks": [recorder(api, events, {"loss": loss})]}

    trainer = api.trainer(regression(api, extras), config=api.RunConfig(save_checkpoints_steps=2))
    by_name = recorder(api, events, ["line/guess:0", "IteratorGetNext:1"])
    trainer.train(once_through, hooks=[by_name], saving_listeners=[Listener()])
    return events


@scenario
def seeded_draws_go_on_through_summaries_and_evaluations(api):
    draws = []

    def extras(mode, loss, guess):
        api.set_random_seed(4)
        noise = tf.random.uniform([], seed=5)
        api.scalar_summary("noise", noise)
        return {"training_hooks": [recorder(api, draws, noise)]}

    config = api.RunConfig(tf_random_seed=3, save_summary_steps=3, save_checkpoints_steps=3)
    trainer = api.trainer(regression(api, extras), config=config)
    api.train_and_evaluate(trainer, api.TrainSpec(endless, 5), api.EvalSpec(once_through, throttle_secs=0))
    return draws


@scenario
def alternating_with_exports_and_early_stopping(api):
    class Exporter(api.Exporter):
        name = "notes"

        def export(self, estimator, export_path, checkpoint_path, eval_result, is_the_final_export):
            calls.append((export_path, checkpoint_path, eval_result, bool(is_the_final_export)))
            return len(calls)

    calls = []
    trainer = api.trainer(regression(api), config=api.RunConfig("alternated", save_checkpoints_steps=2))
    throttled = api.EvalSpec(once_through, exporters=Exporter(), throttle_secs=1000)
    results = [api.train_and_evaluate(trainer, api.TrainSpec(endless, 5), throttled) for _ in range(2)]
    trainer = api.trainer(regression(api), config=api.RunConfig("stopped", save_checkpoints_steps=3))
    stop = api.stop_if_no_increase_hook(trainer, "loss", 3, run_every_secs=None, run_every_steps=1)
    each = api.EvalSpec(once_through, throttle_secs=0)
    results.append(api.train_and_evaluate(trainer, api.TrainSpec(endless, 50, [stop]), each))
    return results, calls


@scenario
def evaluation_in_memory(api):
    trainer = api.trainer(regression(api), model_dir="in_memory")
    trainer.train(endless, [api.InMemoryEvaluatorHook(trainer, once_through, every_n_iter=2)], steps=3)
    return dict(api.read_eval_metrics(trainer.eval_dir()))


@scenario
def resuming_what_tf1_wrote(api):
    trainer = api.trainer(regression(api, adam=True), model_dir=api.copy_of_tf1_run("resumed"))
    trainer.train(endless, steps=3)
    return state(trainer), checkpoints("resumed")


@scenario
def warm_starts(api):
    source = api.copy_of_tf1_run("source")
    renamed = api.WarmStartSettings(source, "other/w", var_name_to_prev_var_name={"other/w": "line/w"})
    only_optimizer_reset = api.WarmStartSettings(source, NOT_ADAM)
    results = []
    for start in (api.WarmStartSettings(source, [".*"]), renamed, only_optimizer_reset):
        trainer = api.trainer(
            regression(api, scope="other" if start is renamed else "line", adam=True), warm_start_from=start
        )
        results.append(state(trainer.train(endless, steps=2)))
    results.append(state(trainer.train(endless, steps=1)))  # its own checkpoint now wins
    results.append(api.trainer(regression(api), warm_start_from=source).evaluate(once_through))
    return results


@scenario
def scaffolds_and_initial_values_from_a_checkpoint(api):
    source, calls = api.copy_of_tf1_run("pretrained"), []

    def extras(mode, loss, guess):
        api.init_from_checkpoint(source, {"line/w": "line/w"})
        saver = api.Checkpoints(max_to_keep=1)
        return {"scaffold": api.Scaffold(init_fn=lambda *args: calls.append(mode), saver=saver)}

    trainer = api.trainer(regression(api, extras), model_dir="scaffolded")
    trainer.train(endless, steps=2).train(endless, steps=1)
    return state(trainer), checkpoints("scaffolded"), calls


@scenario
def changed_vocabularies(api):
    for name, words in (("old.txt", "a b c"), ("new.txt", "c x a y")):
        with open(name, "w") as file:
            file.write("\n".join(words.split()) + "\n")

    def tables(size, features, labels, mode, params):
        values = np.arange(2 * size, dtype=np.float32).reshape(size, 2) + 1
        rows, columns = (
            api.get_variable("rows", initializer=values),
            api.get_variable("columns", initializer=values.T),
        )
        outputs = {"rows": tf.identity(rows), "columns": tf.identity(columns)}
        return api.Outputs(mode, outputs, tf.constant(0.0), api.get_global_step().assign_add(1))

    def counting(shape, dtype=None, partition_info=None):
        return -tf.cast(tf.reshape(tf.range(shape[0] * shape[1]), shape), tf.float32) - 1

    api.trainer(functools.partial(tables, 3), model_dir="words").train(endless, steps=1)
    vocabularies = {
        "rows": api.VocabInfo("new.txt", 4, 1, "old.txt", old_vocab_size=2),
        "columns": api.VocabInfo("new.txt", 4, 1, "old.txt", backup_initializer=counting, axis=1),
    }
    settings = api.WarmStartSettings("words", None, vocabularies)
    trainer = api.trainer(functools.partial(tables, 5), warm_start_from=settings)
    return next(trainer.predict(endless, yield_single_examples=False))


@scenario
def a_tpu_program_on_the_cpu(api):
    seen = []

    def input_fn(params):
        return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(params["batch_size"])

    def model_fn(features, labels, mode, params):
        seen.append((mode, params))
        spec = regression(api)(features, labels, mode, params)
        guess = spec.predictions["guess"]
        return api.tpu_outputs(
            mode,
            loss=spec.loss,
            train_op=spec.train_op,
            eval_metrics=(lambda values: {"mean": api.streaming_mean(values)}, {"values": guess}),
            scaffold_fn=lambda: api.Scaffold(init_fn=lambda *args: seen.append("initialised")),
            host_call=(lambda loss: [loss + 1], [spec.loss]),
        )

    pipeline = api.InputPipelineConfig.PER_HOST_V2
    config = api.TPURunConfig(api.TPUConfig(100, 8, per_host_input_for_training=pipeline), master=None)
    sizes = {"train_batch_size": 3, "eval_batch_size": 6}
    trainer = api.tpu_trainer(model_fn, config=config, params={"depth": 2}, use_tpu=False, **sizes)
    trainer.train(input_fn)
    reserved = error_of(api.tpu_trainer, model_fn, config=config, params={"batch_size": 1}, use_tpu=False)
    return seen, state(trainer), trainer.evaluate(input_fn), reserved, config.tpu_config.num_shards


@scenario
def batches_of_arrays(api):
    labels = {"name": np.array(list("abcdefghij")), "count": np.arange(10, dtype=np.int32)}
    functions = [
        api.numpy_input_fn({"x": X.astype(np.float64)}, labels, 4, 2, False),
        api.numpy_input_fn(X, Y, 7, None, False),
        api.numpy_input_fn({"x": X}, None, 32, 3, False),
    ]
    shuffled = api.read_input(api.numpy_input_fn(np.arange(10), None, 4, 3, True), 20)[1]
    return [api.read_input(function, 6) for function in functions], sorted(np.concatenate(shuffled))


@scenario
def input_that_is_tensors(api):
    def input_fn(mode, params):
        assert (mode, params) == ("train", {"rows": 6})
        return {"x": tf.constant(X[: params["rows"]])}, tf.constant(Y[: params["rows"]])

    trainer = api.trainer(regression(api), params={"rows": 6})
    return state(trainer.train(api.batches_from(input_fn), steps=3).train(api.batches_from(once_through)))


@scenario
def settings(api):
    names = """model_dir tf_random_seed save_summary_steps save_checkpoints_steps save_checkpoints_secs
        keep_checkpoint_max keep_checkpoint_every_n_hours log_step_count_steps is_chief master task_type
        task_id num_ps_replicas num_worker_replicas global_id_in_cluster evaluation_master service"""
    default = api.RunConfig()
    configs = [
        default,
        api.RunConfig("there", 4, save_checkpoints_steps=9),
        api.RunConfig(save_checkpoints_secs=None),
        default.replace(save_checkpoints_steps=5, keep_checkpoint_max=None),
        default.replace(save_checkpoints_steps=5).replace(save_checkpoints_secs=7),
        default.replace(save_checkpoints_steps=None),
    ]
    return [[getattr(config, name) for name in names.split()] for config in configs]


@scenario
def errors(api):
    def returning(**fields):
        return api.trainer(regression(api, lambda mode, loss, guess: fields))

    trainer, diverging = api.trainer(regression(api)), returning()
    no_saving = api.trainer(regression(api), config=api.RunConfig(save_checkpoints_secs=None))
    vector_loss = api.trainer(regression(api, lambda mode, loss, guess: {"loss": tf.zeros([2])}))
    loss_metric = api.trainer(
        regression(api, lambda mode, loss, guess: {"eval_metric_ops": {"loss": (loss, loss)}})
    )
    misspelt = api.WarmStartSettings(api.copy_of_tf1_run("unused"), var_name_to_prev_var_name={"v": "line/w"})
    return [
        error_of(trainer.train, endless, steps=1, max_steps=1),
        error_of(trainer.train, endless, steps=0),
        error_of(trainer.train, endless, max_steps=-1),
        error_of(trainer.train, endless, hooks=[print]),
        error_of(trainer.train, endless, saving_listeners=[print]),
        error_of(trainer.train, lambda: tf.data.Dataset.from_tensors((X, Y, Y))),
        error_of(trainer.evaluate, endless, steps=0),
        error_of(trainer.evaluate, once_through, checkpoint_path="nowhere"),
        error_of(list, trainer.predict(once_through, ["absent"])),
        error_of(trainer.get_variable_names),
        error_of(no_saving.train, endless, saving_listeners=[api.CheckpointSaverListener()]),
        error_of(returning(loss=None).evaluate, once_through),
        error_of(vector_loss.evaluate, once_through),
        error_of(loss_metric.evaluate, once_through),
        error_of(diverging.train, lambda: tf.data.Dataset.from_tensors(({"x": X * np.nan}, Y))),
        error_of(api.trainer(regression(api), warm_start_from=misspelt).train, endless),
        error_of(api.trainer, regression(api), model_dir="one", config=api.RunConfig("another")),
        error_of(api.trainer, regression(api), config={}),
        error_of(api.trainer, regression(api), warm_start_from=3),
        error_of(api.RunConfig, save_checkpoints_steps=1, save_checkpoints_secs=1),
        error_of(api.RunConfig, log_step_count_steps=0),
        error_of(api.RunConfig, model_dir=""),
        error_of(api.RunConfig().replace, master="x"),
        error_of(api.WarmStartSettings, None),
        error_of(api.TrainSpec, None),
        error_of(api.EvalSpec, endless, throttle_secs=-1),
        error_of(api.numpy_input_fn, X),
        error_of(api.numpy_input_fn([1], shuffle=False)),
        error_of(api.numpy_input_fn(X, Y[1:], shuffle=False)),
        error_of(api.numpy_input_fn({"x": X}, {"x": Y}, shuffle=False)),
    ]


def plain(value):
    """Lists, dicts and Python scalars, with the type of each NumPy value."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(part) for part in value]
    if isinstance(value, (np.ndarray, np.generic)):
        return [value.dtype.name, value.tolist()]
    return value
