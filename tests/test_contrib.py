"""Programs that use tf.contrib migrate whole. Real TF 1.15 gives the expected results."""

from textwrap import dedent

import pytest

from tests.contrib_programs import PROGRAMS, START
from tests.harness import assert_migrates
from tests.running import runner
from transforms.engine import migrate
from transforms.findings import Code


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    if "Scipy" in PROGRAMS[name]:
        pytest.importorskip("scipy")
    for folder in (original := tmp_path / "original", migrated := tmp_path / "migrated"):
        folder.mkdir()
        (folder / "train.py").write_text(START + dedent(PROGRAMS[name]))
    run = runner(tf1_python).run(original)
    if "No module named 'scipy'" in run.stderr:
        pytest.skip("TF 1.15's environment has no SciPy")
    assert_migrates(migrated, run.results())


@pytest.mark.parametrize(
    ("statement", "code", "advice"),
    [
        ("tf.contrib.quantize.create_training_graph()", Code.UNSUPPORTED_API, "quantiz"),
        ("tf.contrib.cudnn_rnn.CudnnLSTM(1, 4)", Code.UNSUPPORTED_API, "LSTMBlockFusedCell"),
        ("tf.contrib.slim.recompute_grad(abs)", Code.UNSUPPORTED_API, "memory"),
        ("print(tf.contrib.training.train(*rng.rand(2)))", Code.UNSUPPORTED_API, "statement of its own"),
        (
            "o = tf.contrib.opt.ScipyOptimizerInterface(1, equalities=[1])",
            Code.UNSUPPORTED_ARGUMENT,
            "constraints",
        ),
        (
            "tf.contrib.seq2seq.BeamSearchDecoder(coverage_penalty_weight=1)",
            Code.UNSUPPORTED_ARGUMENT,
            "rescore",
        ),
    ],
)
def test_what_has_no_translation_gets_advice(statement, code, advice):
    (finding,) = migrate({"train.py": f"{START}{statement}\n"}).findings
    assert (finding.code, advice in finding.advice) == (code, True)
