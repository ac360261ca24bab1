"""Managed training loops against TF 1.15; hooks and iterators."""

import collections
import time

import numpy as np
import pytest
import tensorflow as tf

from transforms.support import hooks, saving_hooks
from transforms.support.adam import Adam
from transforms.support.checkpoint_reader import load_variable
from transforms.support.global_step import get_or_create_global_step
from transforms.support.iterators import Iterator
from transforms.support.monitor import Monitor
from transforms.support.slim_training import apply_training
from transforms.support.startup import Scaffold
from transforms.support.store import LayerStore
from transforms.support.summaries import merge_all_summaries, scalar_summary
from transforms.support.supervision import Supervision
from transforms.support.tracing import shared
from transforms.support.training_loop import TrainingLoop, run_train_step
from transforms.support.variables import get_variable

from . import loop_cases as cases
from .harness import run_reference, step, written_scalars


@pytest.fixture(scope="module")
def tf1_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("loops")


@pytest.fixture(scope="module")
def reference(tf1_python, tf1_folder):
    return run_reference(tf1_python, "loop_reference.py", tf1_folder)


def build(batches, watched=False):
    w = get_variable("w", initializer=0.0)
    iterator, optimizer = Iterator(cases.dataset(batches)), Adam(0.1)

    @step()
    def train():
        with tf.GradientTape() as tape:
            loss = cases.compute_loss(w, iterator.get_next())
        scalar_summary("cost", loss)
        result = apply_training(loss, optimizer, tape=tape)
        return (
            hooks.Watched(result, {"loss": loss, "summaries": merge_all_summaries()}) if watched else result
        )

    return w, train


def run_loop(train, folder, **arguments):
    with TrainingLoop(folder, **arguments) as loop:
        while not loop.should_stop():
            loop.run(train)
    return loop.last_loss


def run_monitor(train, **arguments):
    with Monitor(**arguments) as monitor:
        while not monitor.should_stop():
            monitor.step(train)


def run_slim_case(folder, batches, arguments):
    with LayerStore():
        w, train = build(batches)
        loss = run_loop(train, folder, init_fn=lambda: w.assign(1.0), save_interval_secs=0, **arguments)
    return pytest.approx(loss, rel=1e-5), cases.checkpoints_in(folder)


def run_monitor_case(folder, batches, arguments):
    log, arguments = [], dict(arguments)
    with LayerStore():
        w, train = build(batches, watched=True)
        chosen = [cases.recording_hook(hooks.Hook, hooks.HookRequest({"loss": "loss:0"}), log)]
        if "stop" in arguments:
            chosen.append(hooks.StopAtStepHook(**arguments.pop("stop")))
        scaffold = Scaffold(init_fn=lambda _: w.assign(1.0))
        run_monitor(train, checkpoint_dir=folder, scaffold=scaffold, hooks=chosen, **arguments)
    return log, cases.checkpoints_in(folder)


@pytest.mark.parametrize("case", cases.SLIM)
def test_training_loop(case, reference, tmp_path):
    assert [run_slim_case(tmp_path, *run) for run in cases.SLIM[case]] == reference[f"slim_{case}"]


@pytest.mark.parametrize("case", cases.MONITOR)
def test_monitor(case, reference, tf1_folder, tmp_path):
    assert [run_monitor_case(tmp_path, *run) for run in cases.MONITOR[case]] == reference[f"monitor_{case}"]
    ours, theirs = written_scalars(tmp_path), written_scalars(tf1_folder / f"monitor_{case}")
    assert [(tag, number, pytest.approx(value, rel=1e-5)) for tag, number, value in ours] == theirs


def test_a_second_loop_starts_afresh(reference):
    _, train = build(50)
    for steps in (3, 2):
        with Monitor() as monitor:
            losses = [monitor.step(train) for _ in range(steps)]
        np.testing.assert_allclose(losses, reference["same_graph", steps], rtol=1e-5)


def test_a_run_that_tf1_stopped_carries_on(reference, tf1_folder, tmp_path):
    for file in (tf1_folder / "slim_resumed").glob("model.ckpt-4.*"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "model.ckpt-4"\n')
    assert run_slim_case(tmp_path, *cases.SLIM["resumed"][1]) == reference["slim_resumed"][1]


def test_a_step_whose_input_has_run_out_changes_nothing(store):
    _, train = build(1)
    train()
    before = {name: v.numpy() for name, v in store.variables.items()}
    for _ in range(50):
        with pytest.raises(tf.errors.OutOfRangeError):
            train()
    assert {name: v.numpy() for name, v in store.variables.items()} == before


def test_training_loop_writes_at_the_start_and_calls_train_step_fn(tmp_path):
    w, train = build(50)
    seen = []

    def train_step_fn(train_step, global_step, options):
        result = run_train_step(train_step, global_step, options)
        seen.append((int(global_step), options["should_log"]()))
        return result

    summary_step = step()(lambda: scalar_summary("weight", w + 2))
    options = {"train_step_fn": train_step_fn, "log_every_n_steps": 2, "summary_step": summary_step}
    run_loop(train, tmp_path, number_of_steps=3, **options)
    assert seen == [(1, False), (2, True), (3, False)]
    assert cases.checkpoints_in(tmp_path) == ["model.ckpt-0.index", "model.ckpt-3.index"]
    assert written_scalars(tmp_path) == [("weight", 0, 2.0)]


def test_a_step_that_returns_no_loss_is_logged(caplog):
    @step()
    def advance():
        get_or_create_global_step().assign_add(1)

    with caplog.at_level("INFO", "absl"):
        assert run_loop(advance, None, number_of_steps=1) is None
    assert caplog.messages[0].startswith("global step 1: loss = None")


def test_an_error_leaves_no_final_checkpoint(tmp_path):
    _, train = build(50)
    with pytest.raises(KeyError), TrainingLoop(tmp_path / "slim") as loop:
        loop.run(train)
        raise KeyError
    with pytest.raises(KeyError), Monitor(checkpoint_dir=tmp_path / "monitor") as monitor:
        monitor.step(train)
        raise KeyError
    for folder in tmp_path.iterdir():
        assert cases.checkpoints_in(folder) == ["model.ckpt-0.index"]


@pytest.mark.parametrize(
    "start",
    [
        lambda: TrainingLoop(None, master="another-machine"),
        lambda: TrainingLoop(None, is_chief=False),
        lambda: TrainingLoop(None, sync_optimizer=object()),
        lambda: TrainingLoop(None, trace_every_n_steps=5),
        lambda: TrainingLoop(None, init_feed_dict={"x": 1}),
        lambda: Monitor(is_chief=False),
        lambda: Supervision(summary_op="merged"),
        lambda: Scaffold(ready_op=object()),
    ],
)
def test_what_cannot_be_honoured_is_an_error(start):
    with pytest.raises(NotImplementedError):
        start()


@pytest.mark.parametrize("asks", [True, False])
def test_supervision_saves_on_a_timer(asks, tmp_path):
    w, train = build(50)
    supervision = Supervision(logdir=tmp_path, save_model_secs=0.05)
    with supervision.managed_session():
        train()
        deadline = time.monotonic() + 30
        while tf.train.latest_checkpoint(tmp_path) != f"{supervision.save_path}-1":
            assert time.monotonic() < deadline and not (asks and supervision.should_stop())
            time.sleep(0.01)
    assert load_variable(tmp_path, "w") == w.numpy() != 0


def test_supervision_ends_quietly_only_when_input_runs_out():
    _, train = build(2)
    supervision = Supervision()
    with supervision.managed_session():
        while not supervision.should_stop():
            train()
    assert int(supervision.global_step) == 2
    with pytest.raises(KeyError), supervision.managed_session(), supervision.stop_on_exception():
        raise KeyError


def test_logging_and_final_hooks(caplog):
    w, train = build(3, watched=True)
    final = hooks.FinalOpsHook({"w": w, "double": step()(lambda: 2 * w)})
    logger = hooks.LoggingTensorHook({"step": "global_step", "loss": "loss"}, every_n_iter=2)
    with caplog.at_level("INFO", "absl"):
        run_monitor(train, hooks=[logger, final])
    assert caplog.messages[0] == "loss = 9.0, step = 1"
    assert "step = 3 (" in caplog.messages[1]
    assert final.final_ops_values == {"w": w.numpy(), "double": 2 * w.numpy()}


def test_nan_hook():
    diverged = step()(lambda: hooks.Watched(None, {"loss": tf.constant(np.nan)}))
    with pytest.raises(hooks.NanLossDuringTrainingError):
        run_monitor(diverged, hooks=[hooks.NanTensorHook("loss")])
    with pytest.raises(KeyError, match="watches only"):
        run_monitor(diverged, hooks=[hooks.NanTensorHook("other")])
    with Monitor(hooks=[hooks.NanTensorHook("loss", fail_on_nan_loss=False)]) as monitor:
        monitor.step(diverged)
        assert monitor.should_stop()


def test_a_listener_can_stop_training(tmp_path):
    class StopAtFour(saving_hooks.CheckpointSaverListener):
        def after_save(self, global_step_value):
            return global_step_value >= 4

    _, train = build(50)
    run_monitor(train, hooks=[saving_hooks.CheckpointSaverHook(tmp_path, None, 2, listeners=[StopAtFour()])])
    assert int(get_or_create_global_step()) == 4


def read_all(read):
    values = []
    with pytest.raises(tf.errors.OutOfRangeError):
        while True:
            values.append(read().tolist())
    return values


def test_iterator_restarts_with_feeds():
    source = step(tf.TensorSpec([None], tf.int32))(lambda x: tf.data.Dataset.from_tensor_slices(x).batch(2))
    iterator = Iterator(source)
    read = step()(lambda: iterator.get_next())
    with pytest.raises(tf.errors.FailedPreconditionError):
        read()
    iterator.restart([1, 2, 3])
    assert read_all(read) == [[1, 2], [3]]
    iterator.restart(x=[4])
    assert read_all(read) == [[4]]


def test_iterator_made_in_a_shared_function_is_one_iterator():
    dataset = tf.data.Dataset.range(5).map(lambda number: number * 2)
    take = shared(lambda: Iterator(dataset).get_next())
    first, second = step()(take), step()(take)
    assert [first(), second(), first()] == [0, 2, 4]


def test_iterator_from_structure():
    pair = collections.namedtuple("pair", "features label")
    iterator = Iterator.from_structure(pair({"x": tf.float32}, tf.int32), pair({"x": [None]}, []))
    read = step()(lambda: iterator.get_next().features["x"])
    for row in ([1.0], [2.0, 3.0]):
        iterator.restart_with(tf.data.Dataset.from_tensors(pair({"x": row}, 0)))
        assert read_all(read) == [row]
    with pytest.raises(tf.errors.InvalidArgumentError):
        iterator.restart_with(tf.data.Dataset.from_tensors(pair({"x": [1]}, 0)))


def test_iterator_over_sparse_tensors_and_a_generator():
    rows = tf.data.Dataset.from_generator(lambda: [[0, 5], [7, 0]], tf.int32, [2])
    iterator = Iterator(rows.map(tf.sparse.from_dense))
    del rows
    read = step()(lambda: tf.sparse.to_dense(iterator.get_next()))
    assert read_all(read) == [[0, 5], [7, 0]]
    iterator.restart()
    assert read().tolist() == [0, 5]


def test_a_dataset_of_the_trace_in_progress_is_refused():
    with pytest.raises(TypeError, match="only inside a trace"):
        step()(lambda: Iterator(tf.data.Dataset.range(3)).get_next())
