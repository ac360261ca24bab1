"""The parts that need no TensorFlow."""

import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from migrate import environment
from migrate.verify import starts, terminal
from migrate.verify.probes.arrays import ArrayReader, ArrayWriter, describe_start, fingerprint
from migrate.verify.probes.limits import same_batch
from migrate.verify.report import Curve, Outcome, Phase, Report, Verdict
from migrate.verify.workspace import Program

SAMPLE, OTHER = np.random.RandomState(0).randn(2, 400).astype(np.float32)


def start(original, migrated):
    return describe_start(migrated, original, np.array_equal(original, migrated), converted=False)


@pytest.mark.parametrize(
    ("migrated", "drawn", "expected"),
    [
        (SAMPLE, False, "equal"),
        (SAMPLE[::-1], True, "rearranged"),
        (SAMPLE[::-1], False, "different"),
        (1.001 * SAMPLE[::-1], True, "different"),
        (OTHER, True, "plausible"),
        (2 * OTHER, True, "different"),
        (0 * OTHER, True, "different"),
    ],
)
def test_starting_values(migrated, drawn, expected):
    assert starts.agreement(start(SAMPLE, migrated), drawn, slack=0, same_draws=True) == expected


def test_a_target_network_that_was_not_copied_is_noticed():
    online = start(SAMPLE, SAMPLE)
    assert starts.broken_ties({"online": online, "target": start(SAMPLE, SAMPLE[::-1])}) == [
        "online",
        "target",
    ]
    assert starts.broken_ties({"online": online, "target": online}) == []


def test_batches_are_recognised_across_types_but_not_across_orders():
    assert same_batch(fingerprint(SAMPLE), fingerprint(SAMPLE.astype(np.float64).reshape(20, 20)))
    assert not same_batch(fingerprint(SAMPLE), fingerprint(SAMPLE[::-1]))


def test_arrays_come_back_as_they_were_stored(tmp_path):
    values = [
        SAMPLE.reshape(20, 20).T,
        np.int64(3),
        np.zeros((0, 2)),
        np.array([b"\xff\0", b""], dtype=object),
    ]
    writer = ArrayWriter(str(tmp_path / "arrays"))
    numbers = [writer.add(value) for value in values]
    writer.flush()
    reader = ArrayReader(str(tmp_path / "arrays"), json.loads(json.dumps(writer.index)))
    for number, value in zip(numbers, values, strict=True):
        np.testing.assert_array_equal(reader[number], value, strict=True)


def test_the_plot_marks_where_the_curves_part():
    rows = terminal.plot(Curve("loss", [1, 2, 3], [4, 2, 0], [4, 2, 4]), 40).plain.splitlines()
    assert rows[0].startswith("         4 +*")
    assert rows[0].endswith("x")
    assert rows[8].endswith("o")


def test_json_has_no_nan():
    phase = Phase(1, 1, None, [Curve("loss", [1], [math.nan], [None])], [math.inf])
    text = Report(Outcome(Verdict.DIVERGED, ""), phases=[phase]).to_json()
    assert json.loads(text)["phases"][0]["deviations"] == [None]
    assert "NaN" not in text


def test_the_scratch_copy_keeps_relative_paths_and_links_large_data(tmp_path, monkeypatch):
    root = tmp_path / "repository"
    for folder in (".git", "data", "code", "venv"):
        (root / folder).mkdir(parents=True)
    for file in ("venv/pyvenv.cfg", "data/small", "data/large", "code/train.py", "code/support.py"):
        (root / file).write_text("user")
    os.truncate(root / "data/large", 100 << 20)
    (root / "code/logs").symlink_to(root / "data")
    monkeypatch.chdir(root / "code")
    replaced = {root / "code/train.py": b"original", root / "code/support.py": None}
    copy = Program.at(Path("train.py"), replaced).copy_to(tmp_path / "copy")

    (copy.folder / "logs/small").write_text("changed")
    assert (copy.folder / "../data/small").read_text() == "changed"
    assert (root / "data/small").read_text() == (root / "code/train.py").read_text() == "user"
    assert (copy.folder / "../data/large").is_symlink()
    assert sorted(os.listdir(copy.root)) == ["code", "data"]
    assert sorted(os.listdir(copy.folder)) == ["logs", "train.py"]
    assert copy.script.read_text() == "original"


def test_the_probes_are_valid_python_3_7(tf1_python):
    files = sorted(Path(starts.__file__).with_name("probes").glob("*.py"))
    check = "import ast, sys\nfor path in sys.argv[1:]: ast.parse(open(path).read(), path)"
    assert subprocess.run([tf1_python, "-c", check, *files], check=False).returncode == 0


def test_the_chosen_interpreter_is_used_and_its_link_is_kept(tmp_path, monkeypatch, tf1_python):
    (tmp_path / "python").symlink_to(tf1_python)
    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(tmp_path / "python"))
    assert environment.reference_python() == tmp_path / "python"


def test_an_unusable_interpreter_or_cache_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(tmp_path / "absent"))
    with pytest.raises(environment.EnvironmentUnavailable, match="TFLIFT_TF1_PYTHON is"):
        environment.reference_python()
    monkeypatch.delenv("TFLIFT_TF1_PYTHON")
    (tmp_path / "file").touch()
    monkeypatch.setenv("TFLIFT_CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.raises(environment.EnvironmentUnavailable, match="--tf1-python"):
        environment.reference_python()


def test_a_column_of_an_array_is_stored(tmp_path):
    column = SAMPLE.reshape(100, 4)[:, 2:3]
    writer = ArrayWriter(str(tmp_path / "arrays"))
    number = writer.add(column)
    writer.flush()
    assert np.array_equal(ArrayReader(str(tmp_path / "arrays"), writer.index)[number], column)
