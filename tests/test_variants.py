"""The result of a migration does not depend on how a program spells or arranges things."""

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


@pytest.mark.parametrize("variant", EDITS)
@pytest.mark.parametrize("name", program_names("session_", "slim_"))
def test_edited_program_prints_the_same_results(name, variant, tmp_path):
    restructure, respell = EDITS[variant]
    original = read_sources(copy_program(name, tmp_path))
    restructured = restructure(original)
    assert restructured != original
    write_tree(tmp_path, respell(restructured))
    assert_migrates(tmp_path, expected_results(name))
