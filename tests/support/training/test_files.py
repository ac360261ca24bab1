"""Checkpoints and summaries, against TF 1.15."""

import numpy as np
import pytest
import tensorflow as tf

from transforms.support import summaries
from transforms.support.checkpoint_reader import CheckpointReader, list_variables, load_variable
from transforms.support.checkpoints import Checkpoints
from transforms.support.scopes import name_scope, variable_scope
from transforms.support.store import LayerStore
from transforms.support.summary_protos import Summary
from transforms.support.variables import get_variable, initialize, variable
from transforms.support.warm_starts import (
    assign_from_checkpoint_fn,
    assign_from_values_fn,
    init_from_checkpoint,
)

from . import files_cases as cases
from .harness import run_reference, step, written_scalars


@pytest.fixture(scope="module")
def tf1_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def reference(tf1_python, tf1_folder):
    return run_reference(tf1_python, "files_reference.py", tf1_folder)


@pytest.fixture(params=["model", "single_file", "tf2"])
def saved(request, reference, tf1_folder, tmp_path):
    """The path of a checkpoint in each of the three formats, and the values in it."""
    with LayerStore():
        values = [v.numpy() for v in cases.create_variables(get_variable, 1)]
        if request.param == "tf2":
            return Checkpoints().save(tmp_path / "model"), values
    return str(tf1_folder / "tf1" / request.param), values


@pytest.mark.parametrize("case", cases.SAVES)
def test_files_and_state(case, reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases.create_variables(get_variable, 1)
    assert cases.save_all(case, Checkpoints) == reference[case]


def test_restore_and_read(saved, reference):
    path, values = saved
    variables = cases.create_variables(get_variable, 2)
    Checkpoints().restore(path)
    np.testing.assert_equal([v.numpy() for v in variables], values)
    assert list_variables(path) == reference["list_variables"]
    np.testing.assert_equal(load_variable(path, "net/v1.Scale:0"), values[1])
    assert CheckpointReader(path).get_variable_to_dtype_map()["count"] == tf.int64


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("absent", np.zeros(2), tf.errors.NotFoundError),
        ("net/w", np.zeros((2, 3), np.float32), tf.errors.InvalidArgumentError),
        ("net/w", np.zeros((3, 2), np.float64), tf.errors.InvalidArgumentError),
    ],
)
def test_a_variable_that_does_not_match_stops_the_whole_restore(saved, name, value, error):
    count = variable(np.int64(7))
    with pytest.raises(error, match=name):
        Checkpoints({"count": count, name: variable(value)}).restore(saved[0])
    assert count.numpy() == 7


def test_restore_needs_a_checkpoint(tmp_path):
    variable(1.0)
    for path in (None, tmp_path, tmp_path / "absent"):
        with pytest.raises(ValueError, match="save_path"):
            Checkpoints().restore(path)


def test_stock_checkpoint_classes_read_what_is_saved(tmp_path):
    variable(4.0, name="net/w")
    Checkpoints().save(tmp_path / "model", global_step=variable(3))
    target = tf.Variable(0.0)
    checkpoint = tf.train.Checkpoint(variables={"net/w": target})
    checkpoint.read(tf.train.CheckpointManager(checkpoint, tmp_path, 1).latest_checkpoint).expect_partial()
    assert target.numpy() == 4.0


def test_a_newer_format_is_refused(tmp_path):
    path = tf.train.Checkpoint(tf2_support_format=tf.Variable(99)).write(str(tmp_path / "model"))
    with pytest.raises(ValueError, match="has checkpoint format 99"):
        CheckpointReader(path)


@pytest.mark.parametrize("case", cases.ASSIGNMENT_MAPS)
def test_init_from_checkpoint(case, reference, tf1_folder, store):
    with variable_scope("new"):
        cases.create_variables(get_variable, 2)
    init_from_checkpoint(tf1_folder / "tf1" / "model", cases.ASSIGNMENT_MAPS[case])
    np.testing.assert_equal({name: v.numpy() for name, v in store.variables.items()}, reference[case])
    initialize()
    np.testing.assert_equal({name: v.numpy() for name, v in store.variables.items()}, reference[case])
    with pytest.raises(ValueError, match="not found"):
        init_from_checkpoint(tf1_folder / "tf1" / "model", {"absent/": "new/"})


def test_assign_functions(saved):
    path, values = saved
    flat, new = variable(np.zeros(6, np.float32), name="net/w"), variable(1.0, name="new")
    assign_from_checkpoint_fn(path, [flat, new], ignore_missing_vars=True, reshape_variables=True)()
    np.testing.assert_equal(flat.numpy(), values[0].ravel())
    assert assign_from_checkpoint_fn(path, [new], ignore_missing_vars=True) is None
    with pytest.raises(tf.errors.NotFoundError):
        assign_from_checkpoint_fn(path, [new])()
    assign_from_values_fn({"new": np.array([5])})()
    assert new.numpy() == 5.0


def decoded(serialized):
    """With pixels in place of PNG data, which depends on the compressor."""
    summary = Summary.FromString(serialized)
    for value in summary.value:
        if value.HasField("image"):
            value.image.encoded_image_string = (
                tf.io.decode_png(value.image.encoded_image_string).numpy().tobytes()
            )
    return summary


def test_summaries(reference):
    @step()
    def summarize():
        cases.create_summaries(lambda kind: getattr(summaries, f"{kind}_summary"), name_scope)
        return [summaries.merge_all_summaries(*arguments) for arguments in cases.MERGES]

    assert list(map(decoded, summarize())) == list(map(decoded, reference["summaries"]))
    assert step()(lambda: summaries.merge_all_summaries())() is None


def test_writer(tmp_path):
    with summaries.SummaryWriter(tmp_path) as writer:
        writer.add_summary(step()(lambda: summaries.scalar_summary("loss", 0.5))(), np.int32(3))
        writer.add_summary(Summary(value=[Summary.Value(tag="by_hand", simple_value=2)]))
    with pytest.warns(UserWarning, match="closed"):
        writer.add_summary(Summary(value=[Summary.Value(tag="late", simple_value=2)]))
    assert written_scalars(tmp_path) == [("by_hand", 0, 2.0), ("loss", 3, 0.5)]
