"""Step time and peak memory of five models, migrated over original, without and with --xla.

    step_speed.py                   on the CPU, against TensorFlow 1.15.5
    step_speed.py record FOLDER     on an x86-64 machine: records the originals and writes their migrations
    step_speed.py replay FOLDER     on a GPU host, against the recorded graphs. It needs no TF1

The programs of a model take short turns, so that a change in the machine's speed falls on all of them.
Needs Linux. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from verify_common import ROOT, migrated_copy, summary, writable_copy

from migrate.environment import child_variables, reference_python
from migrate.errors import InputError
from migrate.verify import Options, Verdict, recording, shared_interpreters, verify
from transforms.options import Options as Rewriting

BENCHMARKS = ROOT / "benchmarks"
MODELS = ("mlp", "convnet", "lstm", "transformer", "resnet")
VARIANTS = {"plain": Rewriting(), "xla": Rewriting(xla=True)}
BATCH_SIZE, RESNET_CPU_BATCH_SIZE = 32, 2
RECORDING, RECORDED_STEPS = "original.tflift", 2
TURN_SECONDS = 0.25
MEAN_TIME, MOST_TIME, MOST_MEMORY, MEAN_TIME_ON_GPU = 1.0, 1.5, 1.25, 0.6

Turn = dict[str, Any]


class Program:
    """A training program under step_speed_meter.py. It trains only during its turns."""

    def __init__(self, command: list[Any], folder: Path, device: str, log: IO[str]) -> None:
        variables = child_variables() | {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "NVIDIA_TF32_OVERRIDE": "0"}
        if device == "cpu":
            variables["CUDA_VISIBLE_DEVICES"] = "-1"
        self.log = log
        self.process = subprocess.Popen(
            [command[0], BENCHMARKS / "step_speed_meter.py", device, *map(str, command[1:])],
            cwd=folder,
            env=variables | {"TMPDIR": str(folder)},  # an Estimator writes its checkpoints there
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )

    def take_turn(self) -> Turn:
        with contextlib.suppress(BrokenPipeError):
            print(TURN_SECONDS, file=self.process.stdin, flush=True)
        return self.answer()

    def answer(self) -> Turn:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return json.loads(line)
        raise SystemExit(f"{' '.join(map(str, self.process.args))} failed:\n{self.output()[-2000:]}")

    def output(self) -> str:
        return Path(self.log.name).read_text(errors="replace")


@dataclass(frozen=True)
class Ratios:
    time: float
    memory: float
    running_memory: float  # beyond TensorFlow's first op, not only its import

    @classmethod
    def of(cls, turns: list[Turn], original: list[Turn], clock: str) -> Ratios:
        time = statistics.median(a[clock] / b[clock] for a, b in zip(turns, original, strict=True))
        return cls(time, *(turns[-1][key] / original[-1][key] for key in ("beyond_import", "beyond_start")))


def measure(commands: dict[str, list[Any]], device: str, rounds: int) -> dict[str, list[Turn]]:
    with contextlib.ExitStack() as stack:
        programs = {}
        for name, command in commands.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            programs[name] = Program(command, folder, device, stack.enter_context((folder / "log").open("a")))
            stack.enter_context(programs[name].process)
            programs[name].answer()  # the first step, which traces and compiles
            programs[name].take_turn()
        turns: dict[str, list[Turn]] = {name: [] for name in programs}
        for _ in range(rounds):
            for name, program in programs.items():
                turns[name].append(program.take_turn())
        if "xla" in programs and "runs without XLA" in programs["xla"].output():
            raise SystemExit(f"XLA did not compile {commands['xla'][1]}:\n{programs['xla'].output()[:2000]}")
        return turns


def write_migrations(model: str, folder: Path, variants: list[str]) -> None:
    for name in variants:
        migrated_copy(BENCHMARKS / "step_speed_models" / model, folder / name, VARIANTS[name])


def batch_size(model: str, device: str) -> int:
    return RESNET_CPU_BATCH_SIZE if model == "resnet" and device == "cpu" else BATCH_SIZE


def record(model: str, folder: Path, device: str) -> bool:
    write_migrations(model, folder, list(VARIANTS))
    original = writable_copy(BENCHMARKS / "step_speed_models" / model, folder / "original") / "train.py"
    arguments = [str(RECORDED_STEPS), str(batch_size(model, device))]
    options = Options(arguments, device="cpu", record=folder / RECORDING, free_runs=False)
    report = verify(original, folder / "plain" / "train.py", options)
    print(f"{model}: {summary(report)}", flush=True)
    return report.verdict is Verdict.EQUIVALENT


def commands_for(model: str, scratch: Path, arguments: argparse.Namespace) -> dict[str, list[Any]]:
    endless = 10**9
    if arguments.action == "replay":
        folder = arguments.folder.resolve() / model
        batch = recording.unpack(folder / RECORDING, scratch)["arguments"][1]
        original = [sys.executable, BENCHMARKS / "step_speed_replay.py", scratch]
    else:
        folder, batch = scratch, batch_size(model, "cpu")
        write_migrations(model, folder, arguments.variants)
        script = BENCHMARKS / "step_speed_models" / model / "train.py"
        original = [reference_python(), script, endless, batch]
    migrated = {v: [sys.executable, folder / v / "train.py", endless, batch] for v in arguments.variants}
    return {"original": original, **migrated}


def compare(arguments: argparse.Namespace) -> bool:
    clock = "cpu_seconds" if arguments.cpu_time else "seconds"
    found: dict[str, list[Ratios]] = {name: [] for name in arguments.variants}
    print(f"{'':22}{'ms a step':>10}{'ratio':>7}{'MB':>8}{'ratio':>7}{'MB after first op':>19}{'ratio':>7}")
    for model in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            turns = measure(commands_for(model, Path(scratch), arguments), arguments.device, arguments.rounds)
        for name, own in turns.items():
            ratios = Ratios.of(own, turns["original"], clock)
            found.get(name, []).append(ratios)
            print(
                f"{model:13}{name:9}{1000 * statistics.median(turn[clock] for turn in own):10.2f}"
                f"{ratios.time:7.2f}{own[-1]['beyond_import']:8.0f}{ratios.memory:7.2f}"
                f"{own[-1]['beyond_start']:19.0f}{ratios.running_memory:7.2f}",
                flush=True,
            )
    print(f"\nOn {turns['original'][-1]['device']}; load {os.getloadavg()[0]:.1f}")
    means = {name: statistics.geometric_mean(r.time for r in ratios) for name, ratios in found.items()}
    for name, mean in means.items():
        print(f"Geometric mean of step time, {name}: {mean:.2f}")
    targets = []
    if arguments.device == "gpu" and "xla" in means:
        targets.append(("mean step time with --xla", means["xla"], MEAN_TIME_ON_GPU))
    if arguments.action == "run" and "plain" in means:
        targets.append(("mean step time", means["plain"], MEAN_TIME))
        targets.append(("worst step time", max(r.time for r in found["plain"]), MOST_TIME))
        targets.append(("worst memory", max(r.memory for r in found["plain"]), MOST_MEMORY))
    for what, value, most in targets:
        print(f"{'met   ' if value <= most else 'MISSED'} {what}: {value:.2f}, at most {most}")
    return all(value <= most for _, value, most in targets)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", nargs="?", choices=["run", "record", "replay"], default="run")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="for `record` and `replay`")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--rounds", type=int, default=15, help="how many turns each program takes")
    parser.add_argument("--cpu-time", action="store_true", help="in place of wall time, on a busy machine")
    arguments = parser.parse_args()
    if (arguments.folder is None) != (arguments.action == "run"):
        parser.error("`record` and `replay` take a FOLDER, and `run` takes none")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.action == "run":
        arguments.device = "cpu"
    folders = {model: arguments.folder.resolve() / model for model in arguments.only if arguments.folder}
    for folder in folders.values():
        if arguments.action == "record" and folder.exists():
            parser.error(f"{folder} exists already")
        if arguments.action == "replay" and not (folder / RECORDING).exists():
            parser.error(f"{folder} holds no recording; run `record` first")
    try:
        if arguments.action != "record":
            return int(not compare(arguments))
        with shared_interpreters():
            held = [record(model, folder, arguments.device) for model, folder in folders.items()]
    except InputError as error:
        parser.error(str(error))
    return int(not all(held))


if __name__ == "__main__":
    raise SystemExit(main())
