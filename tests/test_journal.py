import hashlib
import json
import shutil

import pytest

from migrate import journal
from migrate.errors import InputError
from migrate.journal import Change
from tests.trees import snapshot, write_tree

CHANGES = [
    Change("nets/slim/vgg.py", None, b"library\n"),
    Change("tf2_support.py", None, b"support\n"),
    Change("train.py", b"old\r\n", b"new\r\n"),
]


@pytest.fixture
def root(tmp_path):
    root = write_tree(tmp_path / "project", {"train.py": b"old\r\n", "nets/own.py": b"own"})
    (root / "train.py").chmod(0o751)
    return root


def test_apply_keeps_the_mode_and_undo_leaves_no_trace(root):
    before = snapshot(root)
    journal.apply(root, CHANGES)
    assert snapshot(root)["train.py"] == (before["train.py"][0], b"new\r\n")
    write_tree(root, {"nets/slim/__pycache__/vgg.pyc": b""})
    assert journal.undo(root / "nets") == [root / change.path for change in CHANGES]
    assert snapshot(root) == before


def test_nothing_to_change_writes_no_journal(root):
    journal.apply(root, [])
    assert not (root / ".tflift").exists()
    with pytest.raises(InputError, match="nothing to undo"):
        journal.undo(root)


def test_applies_are_undone_newest_first(root):
    journal.apply(root, CHANGES)
    journal.apply(root, [Change("train.py", b"new\r\n", b"newer\r\n")])
    for expected in (b"new\r\n", b"old\r\n"):
        journal.undo(root)
        assert (root / "train.py").read_bytes() == expected


@pytest.mark.parametrize("edited", ["train.py", "tf2_support.py"])
def test_undo_refuses_to_overwrite_a_later_edit(root, edited):
    before = snapshot(root)
    journal.apply(root, CHANGES)
    (root / edited).write_bytes(b"mine")
    after_edit = snapshot(root)
    with pytest.raises(InputError, match=f"{edited}: edited since"):
        journal.undo(root)
    assert snapshot(root) == after_edit
    journal.undo(root, force=True)
    assert snapshot(root) == before


def test_an_apply_that_stopped_half_way_can_be_undone(root):
    before = snapshot(root)
    journal.apply(root, CHANGES)
    (root / "train.py").write_bytes(b"old\r\n")
    (root / "tf2_support.py").unlink()
    journal.undo(root)
    assert snapshot(root) == before


def test_a_failed_write_takes_the_earlier_ones_back(root):
    before = snapshot(root)
    with pytest.raises(InputError, match=r"cannot write .*own\.py/inner\.py"):
        journal.apply(root, [*CHANGES, Change("nets/own.py/inner.py", None, b"")])
    assert snapshot(root) == before


def test_a_file_that_changed_after_it_was_read_stops_the_apply(root):
    (root / "train.py").write_bytes(b"saved meanwhile")
    before = snapshot(root)
    with pytest.raises(InputError, match=r"train\.py changed while"):
        journal.apply(root, CHANGES)
    assert snapshot(root) == before


def test_a_link_stays_a_link(root):
    (root / "link.py").symlink_to("train.py")
    journal.apply(root, [Change("link.py", b"old\r\n", b"new\r\n"), CHANGES[-1]])
    assert (root / "link.py").is_symlink() and (root / "link.py").read_bytes() == b"new\r\n"
    journal.undo(root)
    assert (root / "link.py").is_symlink() and (root / "link.py").read_bytes() == b"old\r\n"


def test_undo_finds_the_one_migrated_project_below(root, tmp_path):
    journal.apply(root, CHANGES)
    other = shutil.copytree(root, tmp_path / "other")
    with pytest.raises(InputError, match="several projects"):
        journal.undo(tmp_path)
    journal.undo(other)
    assert root / "train.py" in journal.undo(tmp_path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: "{", "damaged"),
        (lambda data: json.dumps({**data, "version": 99}), "format 99"),
        (lambda data: json.dumps({**data, "new_folders": ["../elsewhere"]}), "outside the project"),
    ],
)
def test_a_journal_that_cannot_be_trusted_changes_nothing(root, damage, message):
    journal.apply(root, CHANGES)
    [file] = root.glob(".tflift/undo/*/journal.json")
    file.write_text(damage(json.loads(file.read_text())))
    before = snapshot(root)
    with pytest.raises(InputError, match=message):
        journal.undo(root)
    assert snapshot(root) == before


def test_the_original_tree_goes_back_through_every_apply_and_edit(root, tmp_path):
    assert journal.original_tree(root / "train.py") is None
    journal.apply(root, CHANGES)
    (root / "train.py").write_bytes(b"edited")
    journal.apply(root, [Change("train.py", b"edited", b"newer")])

    tree = journal.original_tree(root / "train.py")
    copy = shutil.copytree(tree.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".tflift"))
    tree.restore_into(copy)
    files = {name: content for name, (_, content) in snapshot(copy).items() if content is not None}
    assert files == {"train.py": b"old\r\n", "nets/own.py": b"own"}
    assert (root / "train.py").read_bytes() == b"newer"


def test_undo_names_every_file_that_was_edited_or_removed(root):
    journal.apply(root, CHANGES)
    (root / "train.py").unlink()
    (root / "tf2_support.py").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"tf2_support\.py, \S*train\.py: edited since"):
        journal.undo(root)


def test_undo_does_not_write_through_a_link_that_now_leaves_the_project(root, tmp_path):
    journal.apply(root, CHANGES)
    (root / "train.py").rename(tmp_path / "moved.py")
    (root / "train.py").symlink_to(tmp_path / "moved.py")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=r"train\.py is a link to .*outside the project"):
        journal.undo(root, force=True)
    assert snapshot(tmp_path) == before


def test_the_saved_copy_of_a_private_file_is_private(root):
    (root / "train.py").chmod(0o600)
    journal.apply(root, CHANGES)
    [copy] = (file for file in root.glob(".tflift/undo/*/*") if file.read_bytes() == b"old\r\n")
    assert copy.stat().st_mode & 0o777 == 0o600


def test_a_journal_of_format_1_opens(tmp_path):
    old, new = (hashlib.sha256(content).hexdigest() for content in (b"old\n", b"new\n"))
    files = [
        {"path": "train.py", "before": old, "after": new},
        {"path": "lib/a.py", "before": None, "after": new},
    ]
    entry = {"version": 1, "files": files, "new_folders": ["lib"]}
    state = {".gitignore": "*\n", "undo/0001/journal.json": json.dumps(entry), f"undo/0001/{old}": "old\n"}
    write_tree(tmp_path / ".tflift", state)
    journal.undo(write_tree(tmp_path, {"train.py": "new\n", "lib/a.py": "new\n"}))
    assert {path: content for path, (_, content) in snapshot(tmp_path).items()} == {"train.py": b"old\n"}
