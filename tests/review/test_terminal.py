"""Colour, paging and progress on a real terminal; completion in a real shell; the pre-commit hook."""

import contextlib
import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from migrate.review import terminal
from tests.review.projects import COMMAND, ENVIRONMENT, PROGRAM, tflift
from tests.trees import write_tree

GREEN, RED = "\x1b[32m", "\x1b[31m"


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {**ENVIRONMENT, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen(
        [*COMMAND, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
            while piece := os.read(ours, 65536):
                screen += piece
    os.close(ours)
    return screen.decode()


def test_the_diff_is_coloured_and_paged_and_source_cannot_drive_the_terminal(root, tmp_path):
    source = "# coding: latin-1\n" + PROGRAM.replace("2])\n", "2])  # caf\u00e9 \x1b[2J\n", 1)
    write_tree(root, {"train.py": source.encode("latin-1")})
    screen = on_a_terminal("diff", ".", PAGER=shlex.join(["tee", str(tmp_path / "paged")]))
    paged = (tmp_path / "paged").read_text()
    assert f"{RED}-x = tf.placeholder(tf.float32, [None, 2])  # caf\u00e9 \\x1b[2J" in paged
    assert f"{GREEN}+import tf2_support" in paged and "\x1b[2J" not in screen
    assert paged.index("b/train.py") < paged.index("b/tf2_support.py")
    assert re.search(r"Migrating: \d+%.*\r\x1b\[K\r", screen) and "1 file to rewrite" in screen


def test_no_color_is_obeyed(root):
    screen = on_a_terminal("diff", str(write_tree(root, {"train.py": PROGRAM})), PAGER="cat", NO_COLOR="1")
    assert "+import tf2_support" in screen and not re.search(r"\x1b\[\d+m", screen)


def test_explain_is_laid_out_for_a_terminal():
    screen = on_a_terminal("explain", "W203")
    assert "Before" in screen and "```" not in screen


def test_a_log_gets_progress_only_when_the_work_is_long(monkeypatch, capsys):
    clock = iter([0, 1, 11, 12])
    monkeypatch.setattr(terminal, "monotonic", lambda: next(clock))
    with terminal.progress_line() as update:
        for done in (1, 2, 3):
            update(done, 4)
    assert capsys.readouterr().err == "Migrating: 50% after 11 s\n"


@pytest.mark.parametrize(
    ("line", "offered"),
    [("ex", "explain"), ("apply --int", "--interactive"), ("diff --fix W", "W202 W203 W204 W208")],
)
def test_bash_completes(tmp_path, line, offered):
    write_tree(tmp_path, {"tflift": f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n'})
    (tmp_path / "tflift").chmod(0o755)
    script = f"""{tflift("completion", "bash").stdout}
        COMP_WORDS=(tflift {line}) COMP_CWORD={len(line.split())}
        _tflift_completion tflift
        echo "${{COMPREPLY[@]}}"
    """
    environment = {**ENVIRONMENT, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True).strip() == offered


def test_the_pre_commit_hook_fails_until_the_files_are_migrated(root):
    hook = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    program, *arguments = shlex.split(re.search(r"entry: (.*)", hook)[1])
    write_tree(root, {"train.py": PROGRAM, "plain.py": "x = 1\n", "old/train.py": PROGRAM})
    write_tree(root, {"pyproject.toml": '[tool.tflift]\nexclude = ["old"]\n'})
    assert program == "tflift" and "train.py" in tflift(*arguments, "plain.py", "train.py", expect=1).stdout
    tflift("apply", ".")
    for files in (["plain.py"], ["old/train.py"], ["tf2_support.py", "train.py"]):
        tflift(*arguments, *files)
