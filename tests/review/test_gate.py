"""`apply --verify`, with real TensorFlow on both sides."""

import pytest

from migrate.verify import shared_interpreters
from tests.review.projects import FROZEN, PROGRAM, WITH_KAFKA, sources, tflift
from tests.trees import snapshot, write_tree

TAKES_STEPS = "import sys\n" + PROGRAM.replace("range(3)", "range(int(sys.argv[1]))")


@pytest.fixture(scope="module")
def flags(tf1_python):
    with shared_interpreters():
        yield ["--tf1-python", str(tf1_python), "--device", "cpu"]


def test_an_equivalent_migration_is_written(root, flags):
    write_tree(root, {"app/train.py": TAKES_STEPS, "app/other.py": PROGRAM})
    tflift("apply", "app", "--out", "../expected")
    stderr = tflift("apply", "app", "--verify", "train.py", *flags, "--", "2").stderr
    assert "2 of 2 steps compared" in stderr and "Not verified: app/other.py" in stderr
    assert sources(root / "app") == sources(root.parent / "expected")


def test_one_that_trains_differently_is_not(root, flags):
    before = snapshot(write_tree(root, {"train.py": FROZEN}))
    stderr = tflift("apply", ".", "--fix", "W204", "--verify", "train.py", *flags, expect=1).stderr
    assert "Nothing was written, as the verdict is: diverged" in stderr
    assert snapshot(root) == before


def test_ignoring_a_todo_does_not_get_it_past_the_verifier(root, flags):
    before = snapshot(write_tree(root, {"train.py": WITH_KAFKA}))
    stderr = tflift("apply", ".", "--ignore", "T101", "--verify", "train.py", *flags, expect=3).stderr
    assert "inconclusive" in stderr and "T101" in stderr
    assert snapshot(root) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train.py --verify absent.py", "absent.py: No such file"),
        ("train.py --verify plain.py", "not among the files being migrated"),
        (". --verify plain.py", "its program does not change"),
        (". --steps 3", "need --verify"),
    ],
)
def test_an_entry_that_would_prove_nothing_is_refused(root, arguments, cause):
    before = snapshot(write_tree(root, {"train.py": PROGRAM, "plain.py": "x = 1\n"}))
    assert cause in tflift("apply", *arguments.split(), expect=2).stderr
    assert snapshot(root) == before
