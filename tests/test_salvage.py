"""What one refusal costs the rest of a project, and that no TF1 is left without a finding."""

import functools

import pytest

from benchmarks import whole_trees
from tests.test_engine import TRAINS, places
from tests.trees import write_tree
from transforms import left_behind, salvage
from transforms.engine import migrate
from transforms.findings import Code

SHARED = "import tensorflow as tf\n\ndef half(x):\n    return tf.log(x) / 2\n"
RUNS_ANYTHING = SHARED + "\ndef show(sess):\n    print(sess.run(input()))\n"
GOOD = "import shared\n" + TRAINS
REFUSED = GOOD + "sess.run(input())\n"


def running(migration):
    return {entry.path for entry in migration.entry_points if entry.runs}


def test_a_refusal_in_a_shared_module_stops_only_the_script_that_leads_there():
    sources = {"shared.py": RUNS_ANYTHING, "train.py": GOOD, "show.py": GOOD + "shared.show(sess)\n"}
    migration = migrate(sources)
    assert running(migration) == {"train.py"}
    assert "T111 this script is still TF1, because in shared.py" in migration.outputs["show.py"]
    again = migrate(sources | migration.outputs)
    assert again.outputs == {} and ("show.py", Code.LEFT_BEHIND) in places(again)


def test_a_refused_main_block_does_not_stop_those_that_import_its_module():
    demo = SHARED + "\nif __name__ == '__main__':\n    tf.Session().run(input())\n"
    migration = migrate({"shared.py": demo, "train.py": GOOD})
    assert running(migration) == {"train.py"} and "tf.math.log" in migration.outputs["shared.py"]


def test_each_module_of_a_refused_program_has_a_finding():
    migration = migrate({"shared.py": SHARED, "train.py": REFUSED})
    assert places(migration) == [("shared.py", Code.LEFT_BEHIND), ("train.py", Code.UNRESOLVED_FETCH)]
    assert set(migration.outputs) == {"train.py"}


def test_many_refusals_do_not_each_cost_an_analysis_of_the_whole(monkeypatch):
    started, rewrite = [], salvage.rewrite_with_fixes
    monkeypatch.setattr(
        salvage,
        "rewrite_with_fixes",
        lambda part, options: started.extend(part.entry_modules()) or rewrite(part, options),
    )
    scripts = {f"script{number}.py": REFUSED for number in range(12)}
    assert running(migrate({"shared.py": SHARED, "train.py": GOOD, **scripts})) == {"train.py"}
    assert len(started) <= 4 * 13


@pytest.mark.parametrize(("call", "runs"), [("", True), ("shared.read()\n", False)])
def test_a_script_runs_if_it_does_not_use_what_has_a_todo(call, runs):
    shared = SHARED + "\ndef read():\n    return tf.contrib.kafka.KafkaDataset([])\n"
    (entry,) = migrate({"shared.py": shared, "train.py": GOOD + call}).entry_points
    assert (entry.complete, entry.runs) == (False, runs)


def test_a_script_finds_the_modules_of_a_src_folder():
    migration = migrate({"src/shared.py": SHARED, "tools/train.py": GOOD})
    assert [entry.files for entry in migration.entry_points] == [("src/shared.py", "tools/train.py")]


def test_a_todo_finds_a_statement_that_ends_in_a_backslash():
    output = migrate({"train.py": TRAINS + "tf.contrib.kafka.KafkaDataset([])\\\n\n"}).outputs["train.py"]
    assert output.rstrip().split("\n")[-2].startswith("# TODO(tflift): T101") and output.count("TODO") == 1


def test_tf1_in_a_keras_program_is_reported():
    migration = migrate({"fit.py": "import tensorflow as tf\ntf.keras.Sequential()\ntf.set_random_seed(1)\n"})
    assert places(migration) == [("fit.py", Code.LEFT_BEHIND)] and migration.outputs == {}


def test_a_new_tf1_script_beside_migrated_ones_is_reported():
    sources = {"shared.py": SHARED, "train.py": GOOD}
    migration = migrate(sources | migrate(sources).outputs | {"new.py": GOOD})
    assert places(migration) == [("new.py", Code.LEFT_BEHIND)]


def test_what_parses_but_never_compiled_is_not_blamed_on_tflift():
    assert places(migrate({"train.py": TRAINS + "return\n"})) == [("train.py", Code.SYNTAX)]


def test_names_that_count_as_left_behind_are_not_in_tf2():
    import tensorflow as tf

    def find(root, name):
        return functools.reduce(lambda value, part: getattr(value, part, None), name.split(".")[1:], root)

    assert [name for name in left_behind._GONE if find(tf, name) is not None] == []


def test_the_check_of_whole_trees_passes_a_mixed_project_and_sees_a_silent_leftover(tmp_path):
    write_tree(tmp_path / "tree", {"shared.py": SHARED, "train.py": GOOD, "refused.py": REFUSED})
    assert whole_trees.migrate_twice(tmp_path / "tree", tmp_path / "copy").all_faults() == []
    half_done = GOOD.replace("tf.placeholder", "tf.TensorSpec")
    assert any(
        "tensorflow.Session" in fault for fault in whole_trees.unreported("a.py", GOOD, half_done, True)
    )
    assert list(whole_trees.unreported("a.py", GOOD, GOOD, False)) != []


def test_the_todo_for_a_decorator_stands_above_it():
    text = "import tensorflow as tf\nx = tf.log(1.)\n\n\n@tf.contrib.eager.defun\ndef f(x):\n    return x\n"
    lines = migrate({"m.py": text}).outputs["m.py"].split("\n")
    assert lines[lines.index("@tf.contrib.eager.defun") - 1].startswith("# TODO(tflift)")
