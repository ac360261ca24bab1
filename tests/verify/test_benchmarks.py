"""The GPU checks, on the CPU, and the making of mutants."""

import importlib
import sys
from pathlib import Path

import pytest


@pytest.fixture
def benchmark_script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


def test_the_gpu_checks_run_from_recordings(benchmark_script, tmp_path, tf1_python, monkeypatch, capsys):
    script = benchmark_script("verify_gpu")

    def run(action, *options):
        monkeypatch.setattr(sys, "argv", ["", action, str(tmp_path), "--only", "estimator", *options])
        return script.main()

    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(tf1_python))
    assert run("record") == 0
    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(tmp_path / "nowhere"))
    assert run("check", "--device", "cpu") == 0
    assert "ok   estimator: equivalent, 50 steps" in capsys.readouterr().out


def test_each_mutant_changes_one_thing(benchmark_script, tmp_path):
    source = "x = f('é', 0.5, train=True)\nx = g(x)\nprint(1)\n"
    (tmp_path / "train.py").write_text(source, encoding="utf-8")
    written = set()
    for mutant in benchmark_script("verify_mutants").mutants(tmp_path, "seed"):
        mutant.write(tmp_path)
        written.add((tmp_path / "train.py").read_text(encoding="utf-8"))
        (tmp_path / "train.py").write_text(source, encoding="utf-8")
    edits = [("0.5", "0.495"), ("True", "False"), ("train=True", "**{}"), ("x = g(x)", "pass")]
    assert written == {source.replace(old, new) for old, new in edits}


def test_the_step_benchmark_replays_a_recording(benchmark_script, tmp_path, tf1_python, monkeypatch, capsys):
    script = benchmark_script("step_speed")

    def run(action, *options):
        monkeypatch.setattr(sys, "argv", ["", action, str(tmp_path), "--only", "mlp", *options])
        return script.main()

    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(tf1_python))
    assert run("record") == 0
    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(tmp_path / "nowhere"))
    assert run("replay", "--device", "cpu", "--variants", "xla", "--rounds", "1") == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines() if line.startswith("mlp ")]
    assert rows == [["mlp", "original"], ["mlp", "xla"]]
