"""Input pipelines whose batches cannot be aligned."""

import numpy as np
import pytest

from migrate.verify import Cause, Options, Verdict, examples, verify
from migrate.verify.probes.batches import GivenBatch
from tests.verify.conftest import edit

IMAGES = np.random.RandomState(0).rand(400, 4, 4).astype(np.float32)
LABELS = np.random.RandomState(1).randint(0, 5, 400)
FIRST = np.arange(96)


def batches(order, images=IMAGES, labels=LABELS):
    return [[images[rows], labels[rows]] for rows in order.reshape(-1, 8)]


def judged(original, migrated, any_order=True, same_draws=True):
    steps = {}
    for position, (recorded, own) in enumerate(zip(original, migrated, strict=True)):
        given = GivenBatch({"batch": [["x", "y"]], "feeds": {"x": 0, "y": 1}}, recorded)
        given.swap(own)
        steps[position] = {"batch": given.describe()}
    recording = {
        "steps": [{"phase": 0}] * len(steps),
        "pipeline": {"any_order": any_order},
        "shuffles": False,
    }
    return examples.judge(recording, {"steps": steps}, same_draws)


@pytest.mark.parametrize(
    ("migrated", "agreement", "words"),
    [
        (batches(FIRST[::-1], IMAGES * np.float32(1 + 2e-7)), "same", ""),
        (batches(np.r_[0:80, 100:116]), "same", ""),
        (batches(FIRST + 200), "unknown", "only 0 of"),
        (batches(FIRST, IMAGES * 255 / 256), "different", "16 values"),
        (batches(FIRST, IMAGES[:, ::-1]), "different", "16 values"),
        (batches(FIRST + 200, IMAGES - 0.5), "different", "another distribution"),
        (batches(FIRST[::-1], labels=LABELS + 1), "different", "other labels"),
        (batches(FIRST[::-1], labels=np.roll(LABELS, 1)), "different", "other labels"),
        (batches(FIRST % 20), "different", "never gives 76 examples"),
        (batches(FIRST, IMAGES[:, :3]), "different", "shape [8, 4, 4]"),
    ],
)
def test_examples_are_matched_in_any_order(migrated, agreement, words):
    finding = judged(batches(FIRST), migrated)
    assert finding.agreement == agreement
    assert words in finding.reason


def test_the_order_counts_if_the_original_has_only_one():
    assert judged(batches(FIRST), batches(FIRST[::-1]), any_order=False).agreement == "different"


def test_a_like_distribution_alone_proves_nothing_either_way():
    assert judged(batches(FIRST), batches(FIRST, IMAGES[::-1]), same_draws=False).agreement == "unknown"


def test_other_readers_with_the_same_augmentation_are_equivalent(project, tf1_python):
    options = Options(["read"], tf1_python=tf1_python, free_runs=False)
    report = verify("queues_original.py", "queues_migrated.py", options)
    assert report.verdict is Verdict.EQUIVALENT, report.outcome
    assert any("48 of 48 examples" in item and "held" in item for item in report.compared)
    assert any("given the original's batches" in item for item in report.not_compared)


def test_a_wrong_scale_is_caught_although_the_step_is_given_its_batches(project, tf1_python):
    edit(project / "queues_migrated.py", "/ 255", "/ 256")
    options = Options(["fed"], tf1_python=tf1_python, free_runs=False)
    report = verify("queues_original.py", "queues_migrated.py", options)
    assert (report.verdict, report.cause) == (Verdict.DIVERGED, Cause.INPUT), report.outcome
    assert report.outcome.reason.startswith("training agrees on the original's batches")


def test_a_batch_that_only_summarizes_gradients_is_put_back(project, tf1_python):
    (project / "summarized.py").write_text(
        """\
import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
rows = np.random.RandomState(0).randn(64, 3).astype("f")
x = tf.data.Dataset.from_tensor_slices(rows).batch(4).make_one_shot_iterator().get_next()
loss = tf.reduce_mean(tf.square(slim.fully_connected(x, 2, None) - 1))
train = slim.learning.create_train_op(loss, tf.train.MomentumOptimizer(0.1, 0.5), summarize_gradients=True)
slim.learning.train(train, "log", number_of_steps=4)
"""
    )
    report = verify("summarized.py", options=Options(tf1_python=tf1_python, free_runs=False))
    assert report.verdict is Verdict.EQUIVALENT, report.outcome
