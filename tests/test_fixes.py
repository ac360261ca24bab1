"""With --fix, a migrated program trains as real TF 1.15 trains the program that was mended by hand."""

import pytest

from tests.fix_programs import MENDED, METRIC_IN_ESTIMATOR, METRIC_IN_SLIM, NOT_EVIDENT, START
from tests.harness import assert_same_results, variant
from tests.nativeness import assert_native, comments
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import migrate
from transforms.findings import Code, Severity
from transforms.options import FIXABLE, Options


def version(program, is_mended):
    return {"train.py": START + variant(program, is_mended)}


def fixing(codes):
    return Options(fixes=frozenset(map(Code, codes.split())))


@pytest.mark.parametrize("name", MENDED)
def test_trains_like_the_program_mended_by_hand(name, tmp_path, tf1_python):
    codes, program = MENDED[name]
    sources = version(program, is_mended=False)
    migration = migrate(sources, options=fixing(codes))

    warned = {(f.line, f.code.value) for f in migrate(sources).findings if f.code.value in codes}
    changes = [f for f in migration.findings if f.code is Code.TRAINING_CHANGED]
    assert {(f.line, f.message.split()[1].rstrip(":")) for f in changes} == warned
    assert {code for _, code in warned} == set(codes.split())
    assert not [f for f in migration.findings if f.code in FIXABLE or f.code.severity is not Severity.WARNING]
    assert all(f"(--fix {code})." in migration.outputs["train.py"] for code in codes.split())
    assert comments(sources) <= comments(migration.outputs)
    assert_native(migration.outputs)

    write_tree(tmp_path / "by_hand", version(program, is_mended=True))
    write_tree(tmp_path / "fixed", migration.outputs)
    expected = runner(tf1_python).run(tmp_path / "by_hand").results()
    assert_same_results(runner().run(tmp_path / "fixed").results(), expected)


@pytest.mark.parametrize("name", NOT_EVIDENT)
def test_keeps_the_warning_and_says_why(name):
    code, reason, program = NOT_EVIDENT[name]
    sources = {"train.py": START + program}
    migration = migrate(sources, options=fixing(code))
    (warning,) = (f for f in migration.findings if f.code.value in (code, "W219"))
    assert warning.code.value == code
    assert "not fixed, because" in warning.message and reason in warning.message
    assert migration.outputs == migrate(sources).outputs != {}


def test_fixes_only_the_codes_that_are_named():
    sources = version(MENDED["updates_and_step_of_a_session"][1], is_mended=False)
    migration = migrate(sources, options=fixing("W204"))
    assert sorted(f.code.value for f in migration.findings) == ["W203", "W219"]
    assert "update_ops" not in migration.outputs["train.py"]


def test_a_program_without_the_mistake_is_migrated_as_usual():
    sources = version(MENDED["updates_and_step_of_a_session"][1], is_mended=True)
    assert migrate(sources, options=Options(fixes=FIXABLE)) == migrate(sources)


def test_a_checkpoint_without_the_metric_still_restores(tmp_path):
    sources = version(METRIC_IN_ESTIMATOR, is_mended=False)
    write_tree(tmp_path, migrate(sources).outputs)
    assert not any("running/count" in line for line in runner().run(tmp_path).results())
    write_tree(tmp_path, migrate(sources, options=fixing("W208")).outputs)
    assert {"RESULT global_step 12", "RESULT running/count 6.0"} <= set(runner().run(tmp_path).results())


def test_slim_loop_saves_the_metric(tmp_path):
    """TF1 ran slim's summaries on a timer, so it has no sums to compare with."""
    write_tree(
        tmp_path, migrate({"train.py": START + METRIC_IN_SLIM.format("")}, options=fixing("W208")).outputs
    )
    assert any(line.startswith("RESULT running/count ") for line in runner().run(tmp_path).results())
