"""Each program in tests/programs prints the same results before and after its migration."""

import pytest

from migrate.library import Library
from tests.harness import assert_migrates, assert_same_results, copy_program, expected_results, program_names
from tests.running import runner


@pytest.mark.parametrize("name", program_names())
def test_migrated_program_prints_the_expected_results(name, tmp_path, tf1_python):
    assert_migrates(copy_program(name, tmp_path), expected_results(name), Library(tf1_python))


@pytest.mark.parametrize("name", program_names())
def test_expected_results_are_what_tf1_prints(name, tmp_path, tf1_python):
    printed = runner(tf1_python).run(copy_program(name, tmp_path)).results()
    assert_same_results(printed, expected_results(name))
