import os
import subprocess

import pytest

from migrate.errors import InputError
from migrate.files import load_project
from migrate.source import Source
from tests.trees import write_tree
from transforms.findings import Code


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_gives_its_python_files_but_not_environments_or_hidden_ones(tmp_path):
    skipped = ["env/lib/a.py", "conda/b.py", ".git/c.py", ".tflift/d.py", "x/site-packages/e.py", "._f.py"]
    marks = ["env/pyvenv.cfg", "conda/conda-meta/history", "notes.txt"]
    write_tree(tmp_path, dict.fromkeys(["train.py", "nets/vgg.py", "envs/maze.py", *skipped, *marks], ""))
    project = load_project(["."])
    assert (project.root, list(project.sources)) == (tmp_path, ["envs/maze.py", "nets/vgg.py", "train.py"])


@pytest.mark.parametrize("pattern", ["old", "old/", "./old", "old/*.py", "*_v1.py"])
def test_an_excluded_file_is_left_out_even_when_it_is_imported(tmp_path, pattern):
    write_tree(tmp_path, {"train.py": "import old.net_v1", "old/net_v1.py": ""})
    assert list(load_project(["."], [pattern]).sources) == ["train.py"]


def test_an_absolute_pattern_excludes_and_the_import_is_still_known(tmp_path):
    write_tree(tmp_path, {"train.py": "import old.net", "old/net.py": "", "new/old/net.py": ""})
    project = load_project(["."], [str(tmp_path / "old")])
    assert list(project.sources) == ["new/old/net.py", "train.py"]
    assert project.imports["train.py"] == {"old/net.py"}


def test_skip_leaves_out_even_a_file_that_was_named(tmp_path):
    write_tree(tmp_path, {"a.py": "", "b.py": ""})
    assert list(load_project(["a.py", "b.py"], skip=lambda file: file.name == "b.py").sources) == ["a.py"]


def test_what_git_ignores_is_skipped_as_git_would(tmp_path):
    names = "a.py a_gen.py keep_gen.py top.py private.py build/b.py src/top.py src/c_gen.py src/d_gen.py"
    names += " src/build/e.py src/runs/1/f.py src/runs/keep.py src/local/g.py src/local/h.py src/build.py"
    rules = {
        ".gitignore": "# notes\r\nbuild/\r\n*_gen.py\r\n!keep_gen.py\r\n/top.py\r\n!\r\n[z-a]\r\n",
        "src/.gitignore": "!d_gen.py\nruns/\n!runs/keep.py\nlocal/*\n!local/h.py\n",
        ".git/info/exclude": "private.py\n",
    }
    subprocess.run(["git", "init", "--quiet"], check=True)
    write_tree(tmp_path, dict.fromkeys(names.split(), "") | rules)
    listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard", "*.py"], text=True)
    assert list(load_project(["."]).sources) == listed.split()
    assert list(load_project(["src"]).sources) == ["build.py", "d_gen.py", "local/h.py", "top.py"]


def test_an_ignored_file_is_read_if_it_is_named_or_imported(tmp_path):
    files = {"train.py": "import local", "local.py": "", "build/demo/a.py": "", ".git/HEAD": ""}
    write_tree(tmp_path, {**files, ".gitignore": "local.py\nbuild/\n"})
    assert list(load_project(["."]).sources) == ["local.py", "train.py"]
    assert list(load_project(["local.py"]).sources) == ["local.py"]
    assert list(load_project(["build/demo"]).sources) == ["a.py"]


def test_a_single_file_brings_the_modules_that_it_imports(tmp_path):
    imported = {
        "train.py": "import os, model\ndef f():\n  try:\n    from nets import vgg\n  finally: pass",
        "model.py": "import train",
        "nets/__init__.py": "",
        "nets/vgg.py": "from .blocks import *",
        "nets/blocks.py": "",
    }
    write_tree(tmp_path / "app", {**imported, "other.py": "", "nets/unused.py": ""})
    project = load_project(["app/train.py"])
    assert (project.root, set(project.sources)) == (tmp_path / "app", set(imported))


@pytest.mark.parametrize("given", ["repo/scripts", "repo/scripts/train.py"])
@pytest.mark.parametrize("module", ["models/net.py", "src/models/net.py"])
def test_the_root_moves_up_to_where_an_import_is_found(tmp_path, given, module):
    write_tree(
        tmp_path / "repo", {"setup.cfg": "", "scripts/train.py": "from models.net import f", module: ""}
    )
    project = load_project([given])
    assert (project.root, set(project.sources)) == (tmp_path / "repo", {module, "scripts/train.py"})


def test_imports_are_not_followed_out_of_the_project(tmp_path):
    write_tree(tmp_path, {"utils.py": "", "repo/.git/HEAD": "", "repo/train.py": "import utils"})
    assert list(load_project(["repo"]).sources) == ["train.py"]


def test_a_module_in_a_package_has_its_root_above_the_package(tmp_path):
    write_tree(tmp_path / "repo", {"pkg/__init__.py": "", "pkg/a/__init__.py": "", "pkg/a/train.py": ""})
    assert load_project(["repo/pkg/a/train.py"]).root == tmp_path / "repo"


def test_a_stray_init_file_does_not_move_the_root_out_of_the_working_folder(tmp_path):
    write_tree(tmp_path, {"__init__.py": "", "train.py": "import model", "model.py": ""})
    assert load_project(["."]).root == tmp_path


def test_a_folder_named_tensorflow_is_not_taken_for_the_library(tmp_path):
    write_tree(tmp_path, {"tensorflow/__init__.py": "", "nlp/train.py": "import tensorflow"})
    assert list(load_project(["nlp/train.py"]).sources) == ["train.py"]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"a = 1\nb = 2\nc = '\xe9'\n", 3, "utf-8"),
        (b"# coding: klingon\n", 1, "klingon"),
        ("a = 1\n".encode("utf-16"), 1, "UTF-16"),
    ],
)
def test_a_file_that_python_cannot_decode_becomes_a_finding(tmp_path, content, line, cause):
    write_tree(tmp_path, {"bad.py": content, "good.py": ""})
    project = load_project(["."])
    [finding] = project.findings
    assert (finding.path, finding.line, finding.code) == ("bad.py", line, Code.UNREADABLE)
    assert cause in finding.message
    assert list(project.sources) == ["good.py"]


def test_odd_directory_entries_do_not_stop_the_search(tmp_path):
    write_tree(tmp_path, {"good.py": "", "folder.py/inner.py": ""})
    (tmp_path / "dangling.py").symlink_to("nowhere.py")
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / "pipe.py")
    project = load_project(["."])
    assert list(project.sources) == ["folder.py/inner.py", "good.py"]
    assert [finding.path for finding in project.findings] == ["dangling.py"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing.py", "missing.py: No such file"),
        ("data", "data: no Python files"),
        ("data/a.csv", "a.csv: not a .py file"),
    ],
)
def test_a_bad_path_is_named_with_the_cause(tmp_path, path, message):
    write_tree(tmp_path, {"data/a.csv": ""})
    with pytest.raises(InputError, match=message):
        load_project([path])


@pytest.mark.parametrize(
    "raw",
    [
        b"a = 1\nold = 2\n",
        b"a = 1\r\nold = 2\r\n",
        b"a = 1\rold = 2\r",
        b"a = 1\nold = 2",
        b"\xef\xbb\xbfa = '\xc3\xa9'\nold = 2\n",
        b"# coding: latin-1\r\nold = '\xe9\x85'\r\n",
        "# -*- coding: gbk -*-\nold = '\u8bad\u7ec3'\n".encode("gbk"),
        b"a = 1\n\x0c\nb = 2\r\nold = 3\r\nc = 4\r\nd = 5\r\ne = 6\n",
    ],
)
def test_an_edit_changes_no_other_byte(raw):
    source = Source.decode(raw)
    assert "\r" not in source.text and "\ufeff" not in source.text
    assert source.encode(source.text.replace("old", "new")) == raw.replace(b"old", b"new")
