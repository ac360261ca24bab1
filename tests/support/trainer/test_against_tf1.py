"""Trainers against TF 1.15's estimators."""

import pickle
import shutil
import subprocess
import types
from pathlib import Path

import pytest

from tests.support.tf1_process import tf1_environment
from tests.support.training.harness import written_scalars

from . import programs, scenarios


@pytest.fixture(scope="module")
def tf1_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("estimators")


@pytest.fixture(scope="module")
def reference(tf1_python, tf1_folder):
    command = [tf1_python, "-B", Path(__file__).with_name("reference.py")]
    done = subprocess.run(command, cwd=tf1_folder, env=tf1_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return pickle.loads((tf1_folder / "results.pickle").read_bytes())


@pytest.fixture
def api(reference, tf1_folder):
    return types.SimpleNamespace(
        **vars(programs.api),
        copy_of_tf1_run=lambda folder: shutil.copytree(tf1_folder / "tf1_run", folder),
        scalars=lambda folder, tags: [row for row in written_scalars(Path(folder)) if row[0] in tags],
    )


def approximately(value):
    if isinstance(value, dict):
        return {key: approximately(part) for key, part in value.items()}
    if isinstance(value, list):
        return [approximately(part) for part in value]
    return pytest.approx(value, rel=1e-5, abs=1e-6) if isinstance(value, float) else value


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_a_trainer_does_what_the_estimator_did(name, api, reference):
    assert scenarios.plain(scenarios.SCENARIOS[name](api)) == approximately(reference[name])


def test_every_mistake_in_the_scenario_is_an_error(reference):
    assert None not in reference["errors"]


def test_resuming_leaves_the_files_of_tf1_as_they_were(api):
    folder = Path(api.copy_of_tf1_run("run"))
    before = {file: file.read_bytes() for file in folder.glob("model.ckpt-5.*")}
    api.trainer(scenarios.regression(api), model_dir=folder).train(scenarios.endless, steps=1)
    assert before and {file: file.read_bytes() for file in folder.glob("model.ckpt-5.*")} == before
