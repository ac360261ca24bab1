"""Each op must get the Python values that it got in TF1, which gives the expected results."""

from textwrap import dedent

import pytest

from tests import dataflow_programs as programs
from tests.harness import assert_prints_as_in_tf1, migrate_fully
from transforms.engine import migrate

MIGRATING = programs.READING_SEVERAL | programs.BY_NAME | programs.THROUGH_OBJECTS
MIGRATING |= programs.CHANGED_LATER | programs.FEEDS
REASONS = {
    "tensor_as_default": "leaves `features` to its default",
    "cached_helper": "caches the tensors",
    "helper_unpacks_into_changed_setting": "would set net.k again",
    "helper_loops_over_changed_global": "would set k again",
    "helper_reads_global_of_its_branch": "sets k, and calls a function that reads it",
    "global_set_inside_and_outside": "both build on h",
    "grown_in_loop": "builds on the total of its last turn",
    "fetched_attribute_is_replaced": "cannot be followed",
    "regularizer_reads_changed_setting": "a regularizer reads config.k",
    "regularizer_reads_loop_variable": "a regularizer reads k",
}


def sources_of(body):
    return {"train.py": programs.START + dedent(body) + ("" if "RESULT" in body else programs.TRAINING)}


@pytest.mark.parametrize("name", MIGRATING)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    sources = sources_of(MIGRATING[name])
    assert_prints_as_in_tf1(tmp_path, sources, tf1_python, trains="minimize" in sources["train.py"])


@pytest.mark.parametrize("name", programs.REFUSED)
def test_what_cannot_be_kept_is_refused(name):
    [finding] = migrate(sources_of(programs.REFUSED[name])).findings
    assert finding.code.value == "T106" and REASONS[name] in finding.message


def test_a_dict_of_weights_that_grows_is_read_plainly():
    body = """
        weights = {}
        weights["first"] = tf.Variable(2.)
        hidden = x * w * weights["first"]
        weights["second"] = tf.Variable(3.)
        total = tf.reduce_sum(hidden * weights["second"])
        """
    assert "as_first_traced" not in migrate_fully(sources_of(body))["train.py"]


def test_importing_a_module_again_changes_nothing():
    body = """
        def part():
            return tf.reduce_sum(w * x) * np.float32(2)
        first = tf.square(part())
        import numpy as np
        import tensorflow as tf
        total = first + part()
        """
    migration = migrate(sources_of(body))
    assert not migration.findings
    assert "as_first_traced" not in migration.outputs["train.py"]
