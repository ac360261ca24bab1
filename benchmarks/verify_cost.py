"""Measures what `tflift verify` costs: time against running both programs plainly, and memory against steps.

Times are those of whole processes, so use an idle machine. Memory is the peak proportional set size of
tflift and its probes together, which needs Linux.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from verify_common import PAIRS, RESNET, migrated_copy, subfolders, writable_copy

from migrate.environment import child_variables, reference_python

MOST_TIME, MOST_GROWTH = 2.5, 0.2
TFLIFT = [sys.executable, "-c", "from migrate.cli import main; main()"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def megabytes_below(pid: int) -> float:
    total = 0.0
    with contextlib.suppress(OSError, IndexError):  # it has just ended
        total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(megabytes_below(int(child)) for child in children.read_text().split())
    return total


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str | Path], folder: Path, memory: bool = False) -> Cost:
    started, cpu_before, peak = time.perf_counter(), cpu_seconds(), 0.0
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=folder, env=child_variables(), stdout=log, stderr=log)
        while memory and process.poll() is None:
            peak = max(peak, megabytes_below(process.pid))
            time.sleep(0.2)
        if process.wait():
            log.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{log.read()[-2000:]}")
    return Cost(time.perf_counter() - started, cpu_seconds() - cpu_before, peak)


def verification(original: Path, migrated: Path, steps: int, *arguments: str, memory: bool = False) -> Cost:
    command = [*TFLIFT, "verify", original, migrated, "--steps", str(steps), "--", *arguments]
    return measure(command, original.parent, memory)


def is_fast(name: str, original: Path, migrated: Path, *arguments: str) -> bool:
    verified = verification(original, migrated, 200, *arguments)
    sides = ((reference_python(), original), (sys.executable, migrated))
    plain = [measure([python, script.name, *arguments], script.parent) for python, script in sides]
    ratio = verified.seconds / sum(cost.seconds for cost in plain)
    cpu_ratio = verified.cpu_seconds / sum(cost.cpu_seconds for cost in plain)
    print(
        f"{name}: plain {plain[0].seconds:.1f} + {plain[1].seconds:.1f} s, verify {verified.seconds:.1f} s: "
        f"{ratio:.2f} x ({cpu_ratio:.2f} x the CPU time; load {os.getloadavg()[0]:.1f})",
        flush=True,
    )
    return ratio <= MOST_TIME


def is_lean(name: str, steps: int, few: Cost, many: Cost) -> bool:
    growth = many.megabytes / few.megabytes - 1
    sizes = f"{few.megabytes:,.0f} MB for {steps} steps, {many.megabytes:,.0f} MB for {10 * steps}"
    print(f"{name}: {sizes}: {growth:+.1%}", flush=True)
    return growth < MOST_GROWTH


def main() -> int:
    checks = ["pair-time", "pair-memory", "resnet-time", "resnet-memory"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=checks, default=checks)
    parser.add_argument("--pairs", type=Path, default=PAIRS, help="the folder that holds the pairs")
    arguments = parser.parse_args()

    held = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for pair in subfolders(arguments.pairs, [], "original.py") if "pair-time" in arguments.only else ():
            copy = writable_copy(pair, scratch / "pair")
            held.append(is_fast(pair.name, copy / "original.py", copy / "migrated.py"))
        if "pair-memory" in arguments.only:
            copy = writable_copy(PAIRS / "deep_convnet", scratch / "pair")
            scripts = copy / "original.py", copy / "migrated.py"
            held.append(
                is_lean("deep_convnet", 20, *(verification(*scripts, n, memory=True) for n in (20, 200)))
            )
        if any(check.startswith("resnet") for check in arguments.only):
            folders = writable_copy(RESNET, scratch / "original"), migrated_copy(RESNET, scratch / "migrated")
            scripts = [folder / "train.py" for folder in folders]
            if "resnet-time" in arguments.only:
                held.append(is_fast("ResNet-50, 10 steps", *scripts, "10"))
            if "resnet-memory" in arguments.only:
                held.append(
                    is_lean(
                        "ResNet-50", 3, *(verification(*scripts, n, str(n), memory=True) for n in (3, 30))
                    )
                )
    return int(not all(held))


if __name__ == "__main__":
    raise SystemExit(main())
