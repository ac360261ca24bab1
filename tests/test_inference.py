"""Evaluation, look-ups by name, exports and their consumers, each beside real TF 1.15."""

from textwrap import dedent

import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from tests import inference_programs as programs
from tests.harness import assert_migrates, assert_same_results
from tests.inference_programs import program
from tests.nativeness import assert_native
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import migrate

FROZEN_RESULTS, META_GRAPH_RESULTS = 6, 2  # how many lines those consumers print


def run_both(source, folder, tf1_python):
    """Runs the original in folder/old and its migration in folder/new; they must print the same."""
    for side in ("old", "new"):
        write_tree(folder / side, {"train.py": source})
    assert_migrates(folder / "new", runner(tf1_python).run(folder / "old").results())
    return folder / "old", folder / "new"


def scalars(folder):
    events = (e for path in sorted(folder.iterdir()) for e in LegacyEventFileLoader(str(path)).Load())
    return sorted((v.tag, e.step, v.simple_value) for e in events for v in e.summary.value)


@pytest.fixture(scope="module")
def exported(tf1_python, tmp_path_factory):
    return run_both(program(programs.EXPORT), tmp_path_factory.mktemp("exported"), tf1_python)


@pytest.fixture(scope="module")
def consumer(exported, tf1_python, tmp_path_factory):
    """A migrated script that loads every kind of export, and what its original printed for those of TF1."""
    folder = tmp_path_factory.mktemp("consumer")
    source = program(programs.FROZEN_CONSUMER, programs.SAVED_MODEL_CONSUMER, programs.META_GRAPH_CONSUMER)
    migration = migrate({"train.py": source})
    assert [".meta file" in finding.message for finding in migration.findings] == [True]
    assert_native(migration.outputs, trains=False)
    write_tree(folder, {"original.py": source, **migration.outputs})
    return str(folder / "train.py"), runner(tf1_python).run(
        exported[0], str(folder / "original.py")
    ).results()


def test_tensors_are_found_by_name(tmp_path, tf1_python):
    run_both(program(programs.NAMES), tmp_path, tf1_python)


def test_evaluations_give_the_same_metrics_and_summaries(tmp_path, tf1_python):
    old, new = run_both(program(programs.EVALUATION), tmp_path, tf1_python)
    for logdir in ("once", "loop", "hooks"):
        got, expected = (
            [" ".join(map(str, entry)) for entry in scalars(side / logdir)] for side in (new, old)
        )
        assert_same_results(got, expected)


def test_tf1_loads_the_frozen_graphs_of_the_migration(exported, consumer, tf1_python):
    write_tree(exported[1], {"frozen.py": program(programs.FROZEN_CONSUMER)})
    printed = runner(tf1_python).run(exported[1], "frozen.py").results()
    assert_same_results(printed, consumer[1][:FROZEN_RESULTS])


def test_a_migrated_consumer_loads_all_that_tf1_wrote(exported, consumer):
    script, expected = consumer
    assert_same_results(runner().run(exported[0], script).results(), expected)


def test_it_loads_the_new_exports_too_but_for_the_meta_graph(exported, consumer):
    script, expected = consumer
    run = runner().run(exported[1], script)
    assert_same_results(run.stdout.splitlines(), expected[:-META_GRAPH_RESULTS])
    assert "holds no graph" in run.stderr


def test_the_projector_names_a_key_of_the_checkpoint(exported):
    key = (exported[1] / "model/projector_config.pbtxt").read_text().split('"')[1]
    assert tf.train.load_variable(str(exported[1] / "model"), key).shape == (5, 3)


TRAINING = """
    x = tf.placeholder(tf.float32, [None, 3], name="x")
    y = tf.layers.dense(x, 2)
    train = tf.train.AdamOptimizer().minimize(tf.reduce_sum(y))
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: data})
"""
SHARED = """
    import tensorflow as tf

    def load_model(path):
        tf.train.import_meta_graph(path + ".meta").restore(tf.get_default_session(), path)
"""


@pytest.mark.parametrize(
    "last_line",
    [
        'print(sess.run("y:0", {"x:0": [[1.0]]}))',
        'loss = tf.layers.dense(sess.graph.get_tensor_by_name("y:0"), 1)',
    ],
)
def test_a_script_that_needs_a_meta_graph_does_not_hold_up_training(last_line):
    script = "import tensorflow as tf\nimport shared\nsess = tf.Session()\nshared.load_model('m')\n"
    migration = migrate(
        {
            "shared.py": dedent(SHARED),
            "train.py": "import shared\n" + program(TRAINING),
            "predict.py": f"{script}{last_line}\n",
        }
    )
    assert {(finding.path, finding.code.value) for finding in migration.findings} == {("predict.py", "T110")}
    assert "GradientTape" in migration.outputs["train.py"]


@pytest.mark.parametrize(
    ("code", "words", "trains"),
    [
        ('tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["z"])', "called z:0", True),
        (
            'tf.graph_util.convert_variables_to_constants(sess, None, ["dense/BiasAdd"], ["dense/bias"])',
            "variable_names_whitelist",
            True,
        ),
        ('tf.saved_model.Builder("m").add_meta_graph_and_variables(sess, ["serve"])', "no signature", True),
        ('sess.run("missing:0")', "called missing:0", False),
        (
            'tf.contrib.slim.evaluation.evaluate_once("", "m", "logs")\nsess.run(train, {x: data})',
            "an open session",
            False,
        ),
        ('tf.contrib.training.evaluate_once("m", hooks=[tf.train.StopAtStepHook(1)])', "hooks", False),
    ],
)
def test_what_has_no_tf2_form_gets_one_precise_finding(code, words, trains):
    migration = migrate({"train.py": program(TRAINING) + code + "\n"})
    (finding,) = migration.findings
    assert finding.code.value == "T110"
    assert words in finding.message
    assert ("GradientTape" in migration.outputs["train.py"]) == trains
