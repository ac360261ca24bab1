"""A few of the random programs; `python -m benchmarks.random_programs` tries hundreds."""

import pytest

from benchmarks.random_programs import Reference, try_program
from benchmarks.random_tf1 import Dice, generate


@pytest.mark.parametrize(("seed", "driver"), [(1, "session"), (3, "estimator"), (7, "slim")])
def test_random_program_migrates_to_the_same_losses(seed, driver, tf1_python):
    outcome = try_program(Dice(seed, {"driver": driver}), Reference(tf1_python))
    assert outcome.verdict == "same", outcome.detail


@pytest.mark.parametrize(("divisor", "is_unstable"), [("1.0", False), ("1e-7", True)])
def test_only_a_program_that_magnifies_rounding_is_unstable(divisor, is_unstable, tf1_python):
    text = "import numpy as np\nx = np.random.RandomState(0).randn(1)[0]\n"
    text += f"print('RESULT', (x - 1.764052) / {divisor})\n"
    assert Reference(tf1_python).is_unstable({"train.py": text}) == is_unstable


def test_each_seed_gives_one_valid_program_of_its_own():
    programs = [generate(Dice(seed)) for seed in range(50)]
    assert programs == [generate(Dice(seed)) for seed in range(50)]
    assert len({repr(program) for program in programs}) == len(programs)
    for program in programs:
        for path, source in program.items():
            compile(source, path, "exec")


def test_a_pinned_choice_leaves_the_others_alone():
    free, pinned = Dice(5), Dice(5, {"settings": "argparse"})
    generate(free)
    assert "argparse" in "".join(generate(pinned).values())
    assert pinned.chosen == {**free.chosen, "settings": "argparse"}
