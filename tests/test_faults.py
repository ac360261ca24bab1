"""Whatever stops an apply or an undo, the tree is whole, or `undo` makes it so."""

import fcntl
import itertools
import os
import resource
import signal

import pytest

from migrate import api, journal, locks
from migrate.errors import InputError
from migrate.journal import Change
from tests import faults
from tests.faults import (
    DONE,
    NO_SUCH_STEP,
    REFUSED,
    assert_undo_restores,
    finish,
    start,
    state_of,
    with_fault,
)
from tests.trees import snapshot, write_tree

CHANGES = [
    Change("model.py", b"old model\n", b"new model\n" * 1000),
    Change("nets/slim/vgg.py", None, b"library\n"),
    Change("tf2_support.py", None, b"support\n"),
    Change("train.py", b"old\r\n", b"new\r\n"),
]
FAULTS = [faults.io_error, faults.full_disk, faults.disk_gone, faults.ctrl_c, faults.kill]


@pytest.fixture
def trees(tmp_path):
    """The project, and its files before and after the apply."""
    root = write_tree(tmp_path / "project", {c.path: c.before for c in CHANGES if c.before})
    (root / "train.py").chmod(0o751)
    before = snapshot(root)
    journal.apply(root, CHANGES)
    after = faults.own_files(root)
    journal.undo(root)
    return root, before, after


def apply_of(root):
    return lambda: journal.apply(root, CHANGES)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_every_write_of_an_apply(trees, fault):
    root, before, after = trees
    states = set()
    for step in itertools.count():
        code = with_fault(apply_of(root), step, fault)
        states.add(state := state_of(root, before, after))
        assert code != faults.CRASHED
        if code in (DONE, NO_SUCH_STEP):
            assert state == "new"
        elif fault not in (faults.kill, faults.disk_gone):
            assert snapshot(root) == before, f"step {step}"
        assert_undo_restores(root, before)
        if code == NO_SUCH_STEP:
            break
    assert step > 20 and ("mixed" in states) == (fault in (faults.kill, faults.disk_gone))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_every_write_of_an_undo(trees, fault):
    root, before, after = trees
    for step in itertools.count():
        journal.apply(root, CHANGES)
        code = with_fault(lambda: journal.undo(root), step, fault)
        state = state_of(root, before, after)
        assert code != faults.CRASHED
        assert state == "old" or code not in (DONE, NO_SUCH_STEP)
        assert state != "mixed" or fault is not faults.full_disk
        assert_undo_restores(root, before)
        if code == NO_SUCH_STEP:
            break
    assert step > 10


def test_after_a_kill_the_next_run_goes_on_if_the_tree_is_whole_and_else_asks_for_undo(trees):
    root, before, after = trees
    for step in itertools.count():
        if with_fault(apply_of(root), step, faults.kill) == NO_SUCH_STEP:
            break
        if (state := state_of(root, before, after)) == "mixed":
            for run in (lambda: api.plan(root), apply_of(root)):
                with pytest.raises(InputError, match=r"half migrated.*tflift undo"):
                    run()
        elif state == "old":
            journal.apply(root, CHANGES)
            assert state_of(root, before, after) == "new"
        assert_undo_restores(root, before)


def test_undo_after_a_second_apply_was_killed_does_not_take_back_the_first(trees):
    root, _, after = trees
    journal.apply(root, CHANGES)
    second = [Change("train.py", b"new\r\n", b"newer\r\n")]
    assert with_fault(lambda: journal.apply(root, second), 3, faults.kill) == -signal.SIGKILL
    assert journal.undo(root) == []
    assert faults.own_files(root) == after


def test_random_kills(trees):
    assert len(list(faults.random_kills(trees[0], CHANGES, count=20, seed=0))) == 20


def test_a_write_that_the_system_cuts_short_changes_nothing(trees):
    root, before, _ = trees

    def apply_with_little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        with pytest.raises(
            InputError, match=r"cannot write .*model\.py: File too large; nothing was changed"
        ):
            journal.apply(root, CHANGES)

    assert finish(start(apply_with_little_room)) == DONE
    assert snapshot(root) == before


@pytest.mark.parametrize("second_root", ["project", "."])
def test_of_two_applies_at_once_exactly_one_writes(trees, tmp_path, second_root):
    root, before, after = trees
    prefix = "project/" * (second_root == ".")
    rival = [Change(prefix + change.path, change.before, change.after) for change in CHANGES]
    for _ in range(10):
        children = [start(apply_of(root)), start(lambda: journal.apply(tmp_path / second_root, rival))]
        assert sorted(map(finish, children)) == [DONE, REFUSED]
        assert state_of(root, before, after) == "new"
        journal.undo(root)
        assert snapshot(root) == before and os.listdir(tmp_path) == ["project"]


def test_an_apply_gives_up_on_a_lock_that_is_never_released(trees, monkeypatch):
    root, before, _ = trees
    monkeypatch.setattr(locks, "_PATIENCE_SECONDS", 0.05)
    descriptor = os.open(root, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    with pytest.raises(InputError, match="locked by another process"):
        journal.apply(root, CHANGES)
    os.close(descriptor)
    assert snapshot(root) == before


def test_a_file_that_an_editor_saves_during_the_apply_is_kept(trees):
    root, before, _ = trees

    def save(event, is_first):
        if event == "fsync" and list(root.glob(".tflift-*")) and (root / "train.py").read_bytes() != b"mine":
            (root / "train.py").write_bytes(b"mine")

    assert with_fault(apply_of(root), 0, save) == REFUSED
    assert snapshot(root) == {**before, "train.py": (before["train.py"][0], b"mine")}
