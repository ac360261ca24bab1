"""What trainers do that has no counterpart in TF1, or that TF1's test environment cannot show."""

import functools
import json
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support.training.harness import written_scalars
from transforms.bundle import bundle

from .programs import api, support, trainer_class
from .scenarios import X, Y, endless, once_through, recorder, regression


def quiet(**settings):
    return api.RunConfig(save_checkpoints_secs=None, log_step_count_steps=None, **settings)


def test_a_step_computes_only_what_is_asked_for():
    calls = []

    def extras(mode, loss, guess):
        counted = tf.numpy_function(
            lambda value: calls.append(1) or value, [loss], tf.float32, stateful=False
        )
        api.scalar_summary("counted", tf.reshape(counted, []))
        return {}

    api.trainer(regression(api, extras), config=quiet(save_summary_steps=4)).train(endless, steps=9)
    assert len(calls) == 3


def test_a_compiled_step_still_writes_its_summaries():
    def extras(mode, loss, guess):
        api.histogram_summary("guesses", guess)
        api.image_summary("picture", guess[None, :, None, None])
        return {}

    compiled = trainer_class(api.Trainer, regression(api, extras), jit_compile=True)
    compiled("run", quiet()).train(endless, steps=1)
    assert [row[0] for row in written_scalars(Path("run"))] == ["guesses", "loss", "picture/image/0"]


def test_a_step_keeps_its_autograph_option():
    def model_fn(features, labels, mode, params):
        return features["x"] if tf.size(features["x"]) > 6 else -features["x"]

    predictions = trainer_class(api.Trainer, model_fn, autograph=True)().predict(once_through)
    np.testing.assert_array_equal(list(predictions), np.concatenate([X[:8], -X[8:]]))


def test_hooks_find_tensors_in_closures_collections_and_by_name():
    seen = []

    def extras(mode, loss, guess):
        api.add_to_collection("kept", guess + 1)
        doubled, weight = 2 * loss, api.tensor_named("line/b:0") + 0

        class Probe(api.Hook):
            watches = ("line/guess:0",)

            def begin(self):
                self.late = [api.tensor_named("line/guess:0"), api.get_collection("kept")[0]]
                self.summaries = api.merge_all_summaries()

            def before_run(self, run_context):
                return api.HookRequest([*self.late, loss, doubled, self.summaries])

            def after_run(self, run_context, run_values):
                seen.extend([*run_values.results, api.current_value(weight)])
                with pytest.raises(ValueError, match="cannot be computed from the variables alone"):
                    api.current_value(doubled)

        return {"training_hooks": [Probe()]}

    api.trainer(regression(api, extras), config=quiet()).train(endless, steps=1)
    guess, kept, loss, doubled, summaries, weight = seen
    np.testing.assert_allclose(guess, X[:4] @ [0.1, 0.2, 0.3], rtol=1e-5)
    np.testing.assert_array_equal(kept, guess + 1)
    assert doubled == 2 * loss
    assert b"loss" in summaries
    assert weight == pytest.approx(0.2 * np.mean(Y[:4] - guess), rel=1e-4)  # after the update


def test_a_name_that_no_tensor_has_is_an_error():
    with pytest.raises(KeyError, match="absent:0"):
        api.trainer(regression(api)).evaluate(endless, hooks=[recorder(api, [], "absent:0")])


def test_a_hook_that_asks_for_a_value_from_outside_the_step_gets_a_warning(caplog):
    api.trainer(regression(api)).evaluate(endless, 3, [recorder(api, [], tf.constant(1.0))])
    assert caplog.text.count("its value never changes") == 1


def test_a_step_may_return_a_loss_and_keras_metrics():
    def model_fn(features, labels, mode, params):
        mean = api.once(keras.metrics.Mean)
        mean.update_state(labels)
        return tf.reduce_mean(labels), {"mean": mean}

    of_batches = np.mean([Y[:4].mean(), Y[4:8].mean(), Y[8:].mean()])
    expected = {"loss": of_batches, "mean": Y.mean(), "global_step": 0}
    assert api.trainer(model_fn).evaluate(once_through) == pytest.approx(expected, rel=1e-5)


def test_an_unfinished_prediction_leaves_no_store_open():
    outer = api.current_store()
    predictions = api.trainer(regression(api)).predict(endless)
    next(predictions)
    assert api.current_store() is outer


def test_sparse_features_and_tensors_from_an_iterator():
    def input_fn():
        rows = api.once(lambda: tf.data.Dataset.from_tensor_slices(np.eye(3, dtype=np.float32)).batch(2))
        return {"sparse": tf.sparse.from_dense(api.Iterator(rows).get_next()), "scale": 3}

    def model_fn(features, labels, mode, params):
        return tf.sparse.to_dense(features["sparse"]) * int(features["scale"])

    predictions = api.trainer(model_fn).predict(api.batches_from(input_fn))
    np.testing.assert_array_equal(list(predictions), 3 * np.eye(3))


def test_an_input_function_gets_the_arguments_that_are_still_open():
    def input_fn(rows, params=None, mode=None):
        assert (rows, params, mode) == (2, "bound", "infer")
        return tf.data.Dataset.from_tensors({"x": X[:rows]})

    assert (
        len(list(api.trainer(regression(api)).predict(functools.partial(input_fn, 2, params="bound")))) == 2
    )
    with pytest.raises(TypeError, match="batches_from"):
        next(api.trainer(regression(api)).predict(lambda: {"x": tf.constant(X)}))


def test_a_data_frame_is_batched_by_column():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"name": list("abc"), "age": [1.5, 2.5, 3.5]}, index=[7, 3, 5])
    labels = pandas.Series([1, 0, 1], index=frame.index)
    _, batches = api.read_input(api.pandas_input_fn(frame, labels, 4, 2, False), 9)
    assert [(list(x["name"]), x["age"].dtype, list(y)) for x, y in batches] == [
        ([b"a", b"b", b"c", b"a"], np.float64, [1, 0, 1, 1]),
        ([b"b", b"c"], np.float64, [0, 1]),
    ]
    with pytest.raises(ValueError, match="mismatched"):
        api.pandas_input_fn(frame, pandas.Series([1, 0, 1]), shuffle=False)


@pytest.mark.parametrize(
    ("name", "limit", "min_steps", "stops"),
    [
        ("stop_if_lower_hook", 1.5, 0, True),
        ("stop_if_lower_hook", 1.0, 0, False),
        ("stop_if_higher_hook", 2.5, 0, True),
        ("stop_if_higher_hook", 2.5, 10, False),
        ("stop_if_no_decrease_hook", 10, 0, True),
        ("stop_if_no_decrease_hook", 11, 0, False),
        ("stop_if_no_increase_hook", 20, 0, True),
        ("stop_if_no_increase_hook", 20, 10, False),
    ],
)
def test_early_stopping_reads_the_latest_result_of_each_step(name, limit, min_steps, stops):
    trainer = api.Trainer("run")
    for step, loss in [(0, 3.0), (10, 0.0), (20, 2.0), (10, 1.0)]:
        support._write_evaluation(trainer.eval_dir(), {"loss": loss, "global_step": step}, None)
    hook, context = getattr(api, name)(trainer, "loss", limit, min_steps=min_steps), support.HookContext()
    with support.VariableStore():
        support.create_global_step()
        hook.begin()
        hook.after_run(context, None)
    assert context.stop_requested == stops


def test_a_metric_that_is_a_summary_is_written_under_its_name():
    summary = tf.raw_ops.ScalarSummary(tags=["a", "b"], values=[1.0, 2.0]).numpy()
    support._write_evaluation("eval", {"plots": summary, "text": b"\xff\xff", "global_step": 4}, None)
    assert api.read_eval_metrics("eval") == {4: {"plots/0": 1.0, "plots/1": 2.0}}


def test_a_tpu_trainer_adds_its_settings_to_hparams():
    def input_fn(params):
        assert params.values() == {"depth": 2, "use_tpu": False, "batch_size": 3}
        return tf.data.Dataset.from_tensor_slices({"x": X}).batch(params.batch_size)

    settings = {"config": api.TPURunConfig(), "use_tpu": False, "predict_batch_size": 3}
    trainer = api.tpu_trainer(regression(api), params=api.HParams(depth=2), **settings)
    assert len(next(trainer.predict(input_fn, yield_single_examples=False))["guess"]) == 3
    assert "batch_size" not in trainer.params


def test_a_cluster_or_a_tpu_is_refused(monkeypatch):
    for refused in (
        lambda: api.TPUTrainer(config=api.TPURunConfig()),
        lambda: api.TPURunConfig(master="elsewhere"),
        lambda: api.tpu_cluster("my-tpu"),
    ):
        with pytest.raises(NotImplementedError, match="TPUStrategy"):
            refused()
    chief = {"cluster": {"chief": ["one"]}, "task": {"type": "chief", "index": 0}, "model_dir": "run"}
    monkeypatch.setenv("TF_CONFIG", json.dumps(chief))
    assert (api.RunConfig().model_dir, api.RunConfig().task_type) == ("run", "chief")
    monkeypatch.setenv("TF_CONFIG", json.dumps({**chief, "cluster": {"chief": ["one"], "ps": ["two"]}}))
    with pytest.raises(NotImplementedError, match="TF_CONFIG describes a cluster"):
        api.RunConfig()


def test_a_model_lists_the_variables_of_the_current_store():
    class Line(api.Model):
        def call(self, features, training):
            api.get_variable("count", initializer=0, trainable=False)
            return features * api.get_variable("w", initializer=np.float64(2))

    model = Line()
    for _ in range(2):
        with support.VariableStore():
            assert model(np.float64(3), training=False).dtype == tf.float64
            assert [v.name for v in model.trainable_variables + model.non_trainable_weights] == [
                "w:0",
                "count:0",
            ]


def test_a_plain_trainer_bundles_no_optional_part():
    text = bundle(["Trainer", "Training", "Evaluation", "Prediction"])
    optional = ["TPUConfig", "VocabInfo", "EvalSpec", "Monitor"]
    assert [name for name in optional if f"class {name}" in text] == []
