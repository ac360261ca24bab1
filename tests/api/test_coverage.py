"""Every public name of TF 1.15 has a row that fits both TensorFlows, and the docs say so."""

import inspect

from tests.api import coverage
from tests.api.tables import ALL_ROWS, migrated_namespace, path_of
from transforms import api
from transforms.analysis.project import parse
from transforms.analysis.versions import is_tf1

# For these, None in TF2 means what TF1 had as the default.
_SAME_IN_EFFECT = {"data_format", "axis"}
_ABSENT = object()


def _in_tf2(text):
    try:
        return eval(text, migrated_namespace())
    except (AttributeError, ImportError):
        return _ABSENT


def _kept_rows(tf1):
    rows = (api.find(path_of(name)) for name in tf1["functions"])
    return [row for row in rows if row and (row.target or "").startswith(("tf.", "absl.", "keras."))]


def test_every_public_name_is_classified(tf1):
    assert {"tf.log", "tf.keras.layers.Dense", "tf.contrib.slim.learning.train"} < tf1["functions"].keys()
    assert [name for name in tf1["functions"] if coverage.classify(name) is None] == []


def test_a_refusal_of_a_whole_module_does_not_classify_what_programs_use():
    assert coverage.classify("tf.contrib.learn.no_such_name") is None
    assert coverage.classify("tf.lite.no_such_name") == "Refused"


def test_the_docs_have_the_current_tables(tf1):
    page = coverage.PAGE.read_text()
    assert page == coverage.updated(page, list(tf1["functions"])), "run python -m tests.api.coverage"


def test_what_a_module_passes_on_exists_in_tf2(tf1):
    assert [row.name for row in _kept_rows(tf1) if _in_tf2(row.target) is _ABSENT] == []


def test_no_default_changes_unnoticed(tf1):
    changed = {}
    for row in _kept_rows(tf1):
        if not inspect.isfunction(target := _in_tf2(row.target)):
            continue
        new = inspect.signature(target).parameters
        for name, old in tf1["defaults"].get(row.name, {}).items():
            now = new.get(row.renames.get(name, name))
            if (
                now
                and name != "name"
                and now.default != old
                and not (name in _SAME_IN_EFFECT and now.default is None)
            ):
                changed[row.name, name] = old, now.default
    assert changed == {}


def test_no_name_that_tf2_has_marks_a_program_as_tf1():
    def is_taken_for_tf1(name):
        return is_tf1([parse("program.py", f"import tensorflow as tf\n{name}\n")])

    public = (row.name for row in ALL_ROWS if not row.name.startswith(("tf.python.", "tf.core.")))
    assert [name for name in public if _in_tf2(name) is not _ABSENT and is_taken_for_tf1(name)] == []
