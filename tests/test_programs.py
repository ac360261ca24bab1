"""Each program in tests/programs prints the same results before and after its migration, or is refused."""

import pytest

from migrate.library import Library
from tests.harness import (
    PROGRAMS,
    assert_migrates,
    assert_same_results,
    copy_program,
    expected_refusal,
    expected_results,
    program_names,
    read_sources,
)
from tests.running import runner
from transforms.engine import migrate
from transforms.findings import Severity


@pytest.mark.parametrize("name", [name for name in program_names() if not expected_refusal(name)])
def test_migrated_program_prints_the_expected_results(name, tmp_path, tf1_python):
    assert_migrates(copy_program(name, tmp_path), expected_results(name), Library(tf1_python))


@pytest.mark.parametrize("name", [name for name in program_names() if expected_refusal(name)])
def test_program_out_of_reach_gets_a_todo_and_no_second_one(name):
    sources = read_sources(PROGRAMS / name)
    migration = migrate(sources)
    codes = {finding.code.value for finding in migration.findings if finding.code.severity is Severity.TODO}
    assert codes - {"T111"} == {expected_refusal(name)}  # T111 marks the other files of the program
    assert not any(entry.complete for entry in migration.entry_points)
    marked = sources | migration.outputs
    assert any(f"# TODO(tflift): {expected_refusal(name)} " in text for text in marked.values())

    again = migrate(marked)
    assert marked | again.outputs == marked
    assert codes <= {finding.code.value for finding in again.findings}


@pytest.mark.parametrize("name", program_names())
def test_expected_results_are_what_tf1_prints(name, tmp_path, tf1_python):
    printed = runner(tf1_python).run(copy_program(name, tmp_path)).results()
    assert_same_results(printed, expected_results(name))
