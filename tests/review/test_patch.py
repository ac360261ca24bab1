"""The patch gives exactly the bytes that `apply` writes."""

import os
import shutil
import subprocess

import pytest
import unidiff

from tests.review.projects import PROGRAM, sources, tflift
from tests.trees import write_tree

NOTE = "# caf\u00e9\n"
FORMS = {
    "crlf.py": PROGRAM.replace("\n", "\r\n").encode(),
    "cr.py": PROGRAM.replace("\n", "\r").encode(),
    "mixed.py": PROGRAM.replace("\n", "\r\n", 4).encode(),
    "bom.py": (PROGRAM + NOTE).encode("utf-8-sig"),
    "latin.py": f"# coding: latin-1\n{PROGRAM}{NOTE}# \x85\n".encode("latin-1"),
    "gbk.py": f"# coding: gbk\n{PROGRAM}# \u8bad\u7ec3\n".encode("gbk"),
    "unended.py": PROGRAM.rstrip("\n").encode(),
    "feed.py": PROGRAM.replace("\nwith", "\f\nwith").encode(),
    "signs.py": PROGRAM.replace("with tf", '"""\n-- a/x\n++ b/x\n@@ -1 +1 @@\n"""\nwith tf').encode(),
}
NAMES = [
    "with space/a b.py",
    "caf\u00e9/\u8bad\u7ec3.py",
    'quo"te.py',
    "back\\slash.py",
    "tab\t.py",
    "line\n.py",
]
NAMES += ["-dash.py", "b/a.py", os.fsdecode(b"not utf-8 \xff.py")]


@pytest.mark.parametrize("place", ["no repository", "top of one", "folder in one"])
@pytest.mark.parametrize("files", [FORMS, dict.fromkeys(NAMES, PROGRAM)], ids=["forms", "names"])
def test_git_apply_gives_what_apply_writes(root, tmp_path, files, place):
    write_tree(root, files)
    (root / next(iter(files))).chmod(0o755)
    copy = shutil.copytree(root, tmp_path / "outer/copy")
    if place != "no repository":
        subprocess.run(["git", "init", "-q", copy if place == "top of one" else copy.parent], check=True)
    before = sources(root)
    patch = tflift("diff", ".").stdout_bytes
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=copy, check=True)
    tflift("apply", ".")
    after = sources(root)
    assert sources(copy) == after
    assert all(after[name] != before[name] for name in files) and "tf2_support.py" in after
    assert os.access(copy / next(iter(files)), os.X_OK)

    parsed = unidiff.PatchSet(patch.decode("latin-1"))
    assert (len(parsed.modified_files), len(parsed.added_files)) == (len(files), len(after) - len(files))


def test_a_linked_file_is_patched_where_it_really_is(root, tmp_path):
    write_tree(root, {"code/train.py": PROGRAM})
    (root / "run.py").symlink_to("code/train.py")
    copy = shutil.copytree(root, tmp_path / "copy", symlinks=True)
    subprocess.run(["git", "apply"], input=tflift("diff", ".").stdout_bytes, cwd=copy, check=True)
    tflift("apply", ".")
    assert sources(copy) == sources(root) and (copy / "run.py").is_symlink()


def test_stat_counts_what_the_patch_holds(root):
    write_tree(root, {"train.py": FORMS["signs.py"], "plain.py": "x = 1\n"})
    patch = unidiff.PatchSet(tflift("diff", ".").stdout)
    *rows, total = tflift("diff", "--stat", "--check", ".", expect=1).stdout.splitlines()
    assert {row.split()[0]: int(row.split()[2]) for row in rows} == {
        f.path: f.added + f.removed for f in patch
    }
    assert total == f" 2 files changed, {patch.added} insertions(+), {patch.removed} deletions(-)"
    tflift("apply", ".")
    assert tflift("diff", "--stat", "--check", ".").stdout == ""


def test_a_patch_for_another_folder_says_where_it_applies(root, tmp_path):
    write_tree(tmp_path / "elsewhere", {"train.py": PROGRAM})
    assert f"applies in {tmp_path / 'elsewhere'}" in tflift("diff", "../elsewhere").stderr


def test_standard_input_gives_the_patch_of_a_file(root):
    piped = tflift("diff", "-", typed=FORMS["latin.py"])
    assert "stdin.py (session): will run" in piped.stderr
    assert "only scan and diff" in tflift("apply", "-", typed=PROGRAM, expect=2).stderr
    write_tree(root, {"stdin.py": FORMS["latin.py"]})
    assert piped.stdout_bytes == tflift("diff", "stdin.py").stdout_bytes
