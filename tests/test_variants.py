"""The result of a migration does not depend on how a program spells or arranges things."""

import itertools

import pytest

from tests import variants
from tests.harness import assert_migrates, copy_program, expected_results, program_names, read_sources
from tests.trees import write_tree

# Each change of structure comes with one style of import, which halves the number of runs.
EDITS = {
    "renamed": (variants.renamed, variants.other_aliases),
    "inside_a_function": (variants.inside_a_function, variants.compat_v1),
    "in_another_module": (variants.in_another_module, variants.from_imports),
}
# Estimator programs take longest to run, so each gets one of the edits.
CASES = [
    *itertools.product(program_names("session_", "slim_"), EDITS),
    *zip(program_names("estimator_"), itertools.cycle(EDITS)),
]


@pytest.mark.parametrize(("name", "variant"), CASES)
def test_edited_program_prints_the_same_results(name, variant, tmp_path):
    restructure, respell = EDITS[variant]
    original = read_sources(copy_program(name, tmp_path))
    restructured = restructure(original)
    assert restructured != original
    write_tree(tmp_path, respell(restructured))
    assert_migrates(tmp_path, expected_results(name))
