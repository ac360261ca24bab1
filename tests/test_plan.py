"""What happens to the rewriter's output on its way to the disk or into a patch."""

import subprocess
import sys

import pytest
import unidiff

from migrate.api import InputError, checked_plan
from migrate.files import load_project
from migrate.library import Library
from tests.trees import snapshot, write_tree
from transforms.bundle import bundle, bundled_names
from transforms.findings import Code
from transforms.result import EntryPoint, Migration

ENTRY = EntryPoint("train.py", ("session",), ("train.py",), complete=True)


def plan_for(root, outputs):
    return checked_plan(load_project([root]), Migration(outputs, entry_points=[ENTRY]))


@pytest.mark.parametrize("in_repository", [False, True])
def test_git_applies_the_patch_to_the_same_bytes_as_apply(tmp_path, in_repository):
    files = {
        "crlf.py": b"a = 1\r\nold = 2\r\n",
        "bom.py": b"\xef\xbb\xbfold = 1\n",
        "latin.py": b"# coding: latin-1\n\x0c\nold = '\xe9\x85'\n",
        "my nets/no end.py": b"old = 1",
    }
    patched, applied = (write_tree(tmp_path / name, files) for name in ("patched", "applied"))
    outputs = {path: s.text.replace("old", "new") for path, s in load_project([applied]).sources.items()}
    plan = plan_for(applied, {**outputs, "lib/vgg.py": "x = 1\n", "lib/__init__.py": ""})
    plan.apply()

    if in_repository:
        subprocess.run(["git", "init", "-q"], cwd=patched, check=True)
    subprocess.run(["git", "apply"], input=plan.diff(), cwd=patched, check=True)
    visible = [{k: v for k, v in snapshot(root).items() if k[0] != "."} for root in (patched, applied)]
    assert visible[0] == visible[1]
    parsed = unidiff.PatchSet(plan.diff().decode("latin-1"))
    assert {file.path for file in parsed.added_files} == {"lib/vgg.py", "lib/__init__.py"}
    assert {file.path for file in parsed.modified_files} == set(files)


@pytest.mark.parametrize("output", ["def broken(:\n", "return 1\n", "# coding: ascii\nx = '\u00e9'\n"])
def test_output_that_python_would_reject_is_not_written(tmp_path, output):
    write_tree(tmp_path, {"train.py": "# coding: ascii\n", "other.py": ""})
    plan = plan_for(tmp_path, {"train.py": output, "other.py": "x = 1\n"})
    assert [change.path for change in plan.changes] == ["other.py"]
    assert [(finding.path, finding.code) for finding in plan.findings] == [("train.py", Code.INTERNAL)]
    assert not plan.complete and not plan.entry_points[0].complete


def test_an_entry_point_that_imports_an_unreadable_module_is_not_complete(tmp_path):
    write_tree(tmp_path, {"train.py": "import model\n", "model.py": b"\xff"})
    assert not plan_for(tmp_path, {}).entry_points[0].complete


def test_a_link_that_leaves_the_project_is_not_written_through(tmp_path):
    write_tree(tmp_path, {"shared.py": "", "project/setup.py": ""})
    (tmp_path / "project/train.py").symlink_to("../shared.py")
    plan = plan_for(tmp_path / "project", {"train.py": "x = 1\n"})
    assert plan.changes == () and "outside the project" in plan.findings[0].message


def test_the_support_file_keeps_what_an_earlier_migration_needs(tmp_path):
    write_tree(tmp_path, {"train.py": "", "tf2_support.py": bundle(["div"])})
    [change] = plan_for(tmp_path, {"tf2_support.py": bundle(["where"])}).changes
    assert bundled_names(change.after.decode()) == {"div", "where"}
    write_tree(tmp_path, {"tf2_support.py": change.after})
    assert plan_for(tmp_path, {"tf2_support.py": bundle(["where"])}).changes == ()


@pytest.mark.parametrize(("name", "text"), [("tf2_support.py", bundle(["div"])), ("vgg.py", "x = 1\n")])
def test_a_new_file_never_replaces_one_of_the_users(tmp_path, name, text):
    write_tree(tmp_path, {"train.py": "", name: "mine = 1\n"})
    with pytest.raises(InputError, match=f"{name}.*rename it"):
        checked_plan(load_project([tmp_path / "train.py"]), Migration({name: text}))


def test_a_copy_holds_the_data_and_leaves_the_original_alone(tmp_path):
    root = write_tree(tmp_path / "project", {"train.py": "", "data/a.csv": "1", ".git/HEAD": ""})
    before = snapshot(root)
    plan = plan_for(root, {"train.py": "x = 1\n"})
    plan.write_copy(tmp_path / "out")
    copied = {name: content for name, (_, content) in snapshot(tmp_path / "out").items()}
    assert copied == {"train.py": b"x = 1\n", "data": None, "data/a.csv": b"1"}
    assert snapshot(root) == before
    with pytest.raises(InputError, match="not an empty folder"):
        plan.write_copy(tmp_path / "out")


def test_the_library_reads_files_of_tf_1_15(tf1_python):
    library = Library(tf1_python)
    assert "def vgg_16(" in library("contrib/slim/python/slim/nets/vgg.py")
    assert library("contrib/slim/python/slim/nets/absent.py") is None
    assert library.failure is None


def test_the_library_says_when_the_interpreter_has_no_tf_1_15():
    library = Library(sys.executable)
    assert library("contrib/slim/python/slim/nets/vgg.py") is None
    assert "does not have TensorFlow 1.15" in library.failure
