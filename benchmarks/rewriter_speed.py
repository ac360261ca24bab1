"""Times `tflift diff` beside `tf_upgrade_v2`, and measures how it scales.

    python benchmarks/rewriter_speed.py [TREE...] [--only single|trees|scaling] [--repeats N]

Each figure is a whole process's wall time on two cores, with bytecode cached. Without a TREE, the tree is six
folders of TF 1.15's own `contrib`, from the reference environment. Scaling uses copies of the first tree.
"""

from __future__ import annotations

import argparse
import compileall
import contextlib
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from migrate.environment import reference_python
from migrate.library import Library

ROOT = Path(__file__).parents[1]
_PROGRAMS = ("session_gan", "slim_batchnorm_resnet", "estimator_cnn")
_CONTRIB = ("learn", "layers", "seq2seq", "slim", "rnn", "training")
_CORES = 2
_LARGE = 500_000  # lines
_POLL = 0.25  # seconds between looks at memory


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(command: Sequence[str | Path], folder: Path, *, watch_memory: bool = False) -> Cost:
    """Exit status 1 only says that something is left for a person."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryFile() as log:
        before, start, peak = os.times(), time.perf_counter(), 0.0
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=log
        )
        while process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL if watch_memory else None)
            peak = max(peak, megabytes_of(process.pid))
        seconds, after = time.perf_counter() - start, os.times()
        log.seek(0)
        errors = log.read().decode(errors="replace")
    if process.returncode not in (0, 1) or "\nTraceback (most recent call last)" in f"\n{errors}":
        raise ChildProcessError(f"{command[0]} failed on {folder.name}: {errors.strip().splitlines()[-1:]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu, peak)


def megabytes_of(pid: int) -> float:
    """Of a process and its workers together, with shared pages counted once."""
    try:
        fields = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(fields[fields.index("Pss:") + 1]) / 1024 + sum(megabytes_of(int(c)) for c in children)
    except (OSError, ValueError):  # it has just ended
        return 0.0


def copy_sources(source: Path, target: Path) -> int:
    """Returns the number of lines."""
    lines = 0
    for file in sorted(source.rglob("*.py")):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        lines += copy.write_bytes(content := file.read_bytes()) and content.count(b"\n")
    return lines


def tflift(folder: Path, python: str, path: str = ".", *, watch_memory: bool = False) -> Cost:
    command = [sys.executable, ROOT / "tflift.py", "diff", "--tf1-python", python, path]
    return run(command, folder, watch_memory=watch_memory)


def upgrade(folder: Path) -> Cost:
    script = Path(sys.executable).with_name("tf_upgrade_v2")
    with tempfile.TemporaryDirectory() as out:
        arguments = ["--intree", str(folder), "--outtree", f"{out}/tree", "--reportfile", f"{out}/report.txt"]
        return run([script, *arguments], folder)


def compare(source: Path, scratch: Path, python: str, repeats: int, goal: int) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        lines = copy_sources(source, folder := Path(name))
        try:
            pairs = [(tflift(folder, python), upgrade(folder)) for _ in range(repeats)]
        except ChildProcessError as error:
            print(f"{source.name}: no ratio, since {error}")
            return
    ours, theirs = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    our_cpu, their_cpu = (statistics.median(pair[side].cpu_seconds for pair in pairs) for side in (0, 1))
    print(
        f"{source.name}, {lines:,} lines: tflift {ours:.2f} s, tf_upgrade_v2 {theirs:.2f} s: "
        f"{theirs / ours:.1f} times as fast (goal {goal}). CPU: {our_cpu:.2f} s and {their_cpu:.2f} s",
        flush=True,
    )


def scale(source: Path, scratch: Path, python: str) -> None:
    """Each copy has a comment of its own in every file, so that no cache by text can help."""
    folder, costs = scratch / "copies", {}
    lines = copy_sources(source, scratch / "counted")
    unit = math.ceil(_LARGE / 10 / lines)
    for number in range(10 * unit):
        copy_sources(source, copy := folder / f"copy{number}")
        for file in copy.rglob("*.py"):
            file.write_bytes(file.read_bytes() + b"\n# copy %d\n" % number)
        if number + 1 in (unit, 10 * unit):
            cost = costs[number + 1] = tflift(folder, python, watch_memory=True)
            print(
                f"{(number + 1) * lines:,} lines: {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB", flush=True
            )
    ratio = costs[10 * unit].seconds / costs[unit].seconds
    print(f"Ten times the code takes {ratio:.1f} times as long (goal 12, and 2,000 MB)")


def contrib(python: str, target: Path) -> Path:
    package = Library(python).package
    if package is None:
        sys.exit(f"{python} does not have TensorFlow 1.15")
    for name in _CONTRIB:
        copy_sources(package / "contrib" / name, target / name)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("trees", nargs="*", type=Path, metavar="TREE")
    parser.add_argument("--only", choices=("single", "trees", "scaling"))
    parser.add_argument("--repeats", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()
    if not shutil.which("tf_upgrade_v2", path=Path(sys.executable).parent):
        sys.exit("tf_upgrade_v2 is not installed beside this Python")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORES])
    for package in ("migrate", "transforms"):
        compileall.compile_dir(ROOT / package, quiet=1)
    python = str(reference_python())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        trees = [tree.resolve() for tree in arguments.trees] or [contrib(python, scratch / "contrib")]
        for program in _PROGRAMS if arguments.only in (None, "single") else ():
            compare(ROOT / "tests" / "programs" / program, scratch, python, arguments.repeats, goal=6)
        for tree in trees if arguments.only in (None, "trees") else ():
            compare(tree, scratch, python, arguments.repeats, goal=2)
        if arguments.only in (None, "scaling"):
            scale(trees[0], scratch, python)


if __name__ == "__main__":
    main()
