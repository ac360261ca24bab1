"""Whole verifications, under real TF 1.15 and TF 2."""

import json
import os
import shutil
import sys
import zipfile
from importlib import metadata

import pytest

from migrate import api, environment
from migrate.verify import Options
from migrate.verify import verify as run
from tests.verify.conftest import PROGRAMS, edit


def test_a_faithful_migration_by_hand_is_equivalent(faithful):
    result, _ = faithful
    assert (result.exit_code, result.report["verdict"]) == (0, "equivalent"), result.output
    (phase,) = result.report["phases"]
    assert phase["steps_compared"] == 8
    (curve,) = phase["curves"]
    assert curve["migrated"] == pytest.approx(curve["original"], rel=1e-4)
    assert len(set(curve["original"])) == 8
    assert "each update of 5 weights and 3 other variables" in result.report["compared"]
    assert "the norm of the last layer's output in 1 evaluation" in result.report["compared"]
    assert result.report["sides"]["migrated"]["device"] == "CPU"
    assert any("shuffled" in item for item in result.report["not_compared"])
    assert result.report["sides"]["original"]["versions"]["tensorflow"] == "1.15.5"
    assert "* both" in result.output


def test_the_programs_leave_the_users_folder_as_it_was(faithful):
    assert sorted(os.listdir(faithful[1] / "project")) == sorted(os.listdir(PROGRAMS))


def test_the_page_holds_curves_and_variables_and_loads_nothing(faithful):
    page = (faithful[1] / "page.html").read_text()
    assert page.count("<svg") == 2
    assert "batch_normalization/moving_mean" in page
    assert not any(word in page for word in ("<script", "src=", "href="))


def test_a_recording_holds_only_json_arrays_and_graphs(recording):
    names = zipfile.ZipFile(recording).namelist()
    assert {name.rsplit(".")[-1] for name in names} == {"json", "bin", "pb"}


@pytest.mark.parametrize(
    ("old", "new", "cause", "step"),
    [
        ("epsilon=1e-8", "epsilon=1e-7", "optimizer", 1),
        ("0.01 * tf.nn", "0.0101 * tf.nn", "loss", 1),
        ("Dropout(0.25)", "Dropout(0.3)", "forward", 1),
        ("momentum=0.9", "momentum=0.901", "state", 1),
        ("(x / 2, y)", "(x / 3, y)", "input", 1),
        ("RandomNormal(0, 0.3)", "RandomNormal(0, 0.31)", "initializer", 1),
    ],
)
def test_a_slip_is_caught_and_named(verify, project, old, new, cause, step):
    edit(project / "migrated.py", old, new)
    result = verify("original.py", "migrated.py", "--", "3")
    found = [result.report[key] for key in ("verdict", "cause", "step")]
    assert (result.exit_code, found) == (1, ["diverged", cause, step]), result.output
    assert result.report["original_line"].startswith("original.py:")
    assert result.report["migrated_line"].startswith("migrated.py:")


@pytest.mark.parametrize("model", ["model", "tf.function(model)"])
def test_an_evaluation_in_training_mode_is_caught(verify, project, recording, model):
    edit(
        project / "migrated.py",
        "model(features / 2, training=False)",
        f"{model}(features / 2, training=True)",
    )
    result = verify(recording, "migrated.py")
    assert (result.exit_code, result.report["cause"]) == (1, "forward"), result.output
    assert "an evaluation after 8 steps" in result.report["reason"]


def test_array_queues_sloppy_pipelines_and_races_are_put_in_order(verify):
    result = verify("arrays_original.py", "arrays_migrated.py")
    assert result.exit_code == 0, result.output
    assert [phase["steps_compared"] for phase in result.report["phases"]] == [6, 3]
    assert any("race in TF1" in item for item in result.report["not_compared"])


def test_a_race_is_put_in_order_only_in_the_kind_of_step_that_has_it(project, tf1_python):
    report = run("critic.py", options=Options(tf1_python=tf1_python, free_runs=False, record=project / "run"))
    assert report.verdict == "equivalent", report.outcome
    recorded = json.loads(zipfile.ZipFile(project / "run").read("recording.json"))
    assert [bool(kind["races"]) for kind in recorded["kinds"]] == [True, False]
    assert len(recorded["ordered"]["steps"]) == 4


def test_the_mnist_reader_reseeds_numpy_alike_on_both_sides(verify):
    result = verify("digits.py")
    assert result.exit_code == 0, result.output


def test_an_original_under_tensorflow_2_is_labelled(verify, project, monkeypatch):
    edit(project / "line.py", "while True", "for _ in range(3)")
    assert verify("line.py", "--tf1-python", sys.executable).exit_code == 2
    monkeypatch.setattr(environment, "FALLBACK_VERSION", metadata.version("tensorflow"))
    result = verify("line.py", "--tf1-python", sys.executable)
    assert result.exit_code == 0, result.output
    assert result.report["reason"].endswith("in v1 mode, which is not real TF1")


def test_a_recording_without_the_later_fields_still_serves(verify):
    result = verify("format1.tflift", "phases_migrated.py")
    assert result.exit_code == 0, result.output


def test_a_recording_needs_no_tf1_and_its_graph_is_trained_again(verify, project, recording, monkeypatch):
    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(project / "nowhere"))
    edit(project / "migrated.py", "0.01, 5, 0.5", "0.01, 6, 0.5")
    result = verify(recording, "migrated.py")
    assert [result.report[key] for key in ("verdict", "cause", "step")] == ["diverged", "schedule", 6]
    replayed = result.report["sides"]["original, replayed"]
    assert replayed["versions"]["tensorflow"].startswith("2.")
    assert replayed["device"] == result.report["sides"]["migrated"]["device"] is not None


def test_stock_rnn_layers_fit_eager_accumulation_and_two_optimizers(verify):
    result = verify("phases_original.py", "phases_migrated.py")
    assert result.exit_code == 0, result.output
    assert [phase["steps_compared"] for phase in result.report["phases"]] == [4, 12]
    assert [row["matched_by"] for row in result.report["matches"] if row["phase"] == 1] == ["layout"] * 6


def test_one_file_is_migrated_in_a_scratch_copy_and_an_endless_run_is_cut(verify, project):
    result = verify("line.py", "--steps", "5")
    assert result.exit_code == 0, result.output
    assert result.report["phases"][0]["steps_compared"] == 5
    assert any("cut off" in item for item in result.report["not_compared"])
    assert any("evaluations" in item for item in result.report["compared"])
    assert sorted(os.listdir(project)) == sorted(os.listdir(PROGRAMS))


def test_a_python_2_original_runs_as_python_3_and_keeps_its_line_numbers(verify, project):
    edit(project / "line.py", "while True", "for _ in xrange(7 / 2)")
    edit(project / "line.py", "print(sess", "print 'loss', (sess")
    result = verify("line.py")
    assert result.exit_code == 0, result.output
    assert "The original is Python 2" in result.report["reason"]
    (phase,) = result.report["phases"]
    assert (phase["steps_run"], phase["line"]) == (3, "line.py:15")


@pytest.mark.parametrize(("when", "verdict"), [("True", "diverged"), ("first_run", "inconclusive")])
def test_a_marginal_difference_must_show_in_a_second_run(project, tf1_python, when, verdict):
    edit(project / "line.py", "while True", "for _ in range(2)")
    shutil.copy(project / "line.py", project / "line_original.py")
    api.plan("line.py").apply()
    mark = project.parent / "has_run"
    first_run = (
        f"import os\nfirst_run = not os.path.exists({str(mark)!r})\nopen({str(mark)!r}, 'w').close()\n"
    )
    edit(project / "line.py", "import numpy as np\n", f"{first_run}import numpy as np\n")
    edit(project / "line.py", "0.05", f"0.05 * (1.0002 if {when} else 1)")
    stages = []
    options = Options(tf1_python=tf1_python, free_runs=False)
    report = run("line_original.py", "line.py", options, lambda stage, done, total: stages.append(stage))
    assert report.verdict == verdict, report.outcome
    assert stages[-1] == "Running it again"


def test_an_applied_file_is_compared_with_its_original_in_the_journal(verify, project):
    edit(project / "line.py", "while True", "for _ in range(3)")
    api.plan("line.py").apply()
    edit(project / "line.py", "0.05", "0.06")
    result = verify("line.py")
    assert (result.exit_code, result.report["cause"]) == (1, "schedule"), result.output
    assert "1.2 times" in result.report["reason"]


def test_the_order_of_a_set_and_dropout_that_tf1_never_ran_are_no_difference(verify):
    result = verify("letters.py")
    assert result.report["verdict"] == "equivalent", result.output


def test_a_thread_that_trains_on_its_own_results_is_followed(verify, project):
    api.plan(project / "agent.py").write_copy(project / "new")
    assert verify("agent.py", "new/agent.py").report["verdict"] == "equivalent"
    edit(project / "new" / "agent.py", "(0.1)", "(0.11)")
    assert verify("agent.py", "new/agent.py").report["cause"] == "schedule"
