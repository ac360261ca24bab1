"""Checks the verifier on a GPU, from recordings, so that the GPU host needs no TF1.

    verify_gpu.py record FOLDER    on an x86-64 machine: records the originals and writes their migrations
    verify_gpu.py check FOLDER     on the GPU host, with a copy of FOLDER

Each check must give the expected verdict, with the original's graph and the migration both on the device.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from verify_common import PAIRS, RESNET, faults, migrated_copy, plant, summary, writable_copy

from migrate.errors import InputError
from migrate.verify import Options, Report, Verdict, shared_interpreters, verify
from migrate.verify.terminal import describe_side

RECORDING, EXPECTATION = "original.tflift", "expected.json"


@dataclass(frozen=True)
class Check:
    """`source` holds a pair, or else a train.py for tflift to migrate."""

    source: Path
    arguments: tuple[str, ...] = ()
    fault: str | None = None


CHECKS = {
    "session": Check(PAIRS / "deep_convnet"),
    "slim": Check(PAIRS / "slim_convnet"),
    "estimator": Check(PAIRS / "estimator_regressor"),
    "resnet": Check(RESNET, ("5",)),
    "fault": Check(PAIRS / "deep_convnet", fault="momentum_0.899"),
}


def record(check: Check, folder: Path) -> bool:
    if (check.source / "migrated.py").exists():
        original, migrated = check.source / "original.py", writable_copy(check.source, folder) / "migrated.py"
    else:
        original, migrated = check.source / "train.py", migrated_copy(check.source, folder) / "train.py"
    if check.fault:
        plant(migrated, next(fault for fault in faults(check.source) if fault["name"] == check.fault))
    expected = Verdict.DIVERGED if check.fault else Verdict.EQUIVALENT
    (folder / EXPECTATION).write_text(json.dumps({"script": migrated.name, "verdict": expected}))
    report = verify(original, migrated, Options(check.arguments, device="cpu", record=folder / RECORDING))
    print(f"{folder.name}: {summary(report)}", flush=True)
    return report.verdict is expected


def ran_on(device: str, report: Report) -> bool:
    places = [
        report.sides[name].device for name in ("original, replayed", "migrated") if name in report.sides
    ]
    return len(places) == 2 and all((place or "").startswith(device.upper()) for place in places)


def check(folder: Path, device: str) -> bool:
    expected = json.loads((folder / EXPECTATION).read_text())
    report = verify(folder / RECORDING, folder / expected["script"], Options(device=device))
    holds = report.verdict == expected["verdict"] and ran_on(device, report)
    print(f"{'ok  ' if holds else 'FAIL'} {folder.name}: {summary(report)}")
    for name, side in report.sides.items():
        print(f"     {name}: {describe_side(side)}", flush=True)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="where `check` trains")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    arguments = parser.parse_args()

    folders = [arguments.folder.resolve() / name for name in arguments.only]
    for folder in folders:
        if arguments.action == "record" and folder.exists():
            parser.error(f"{folder} exists already")
        if arguments.action == "check" and not (folder / RECORDING).exists():
            parser.error(f"{folder} holds no recording; run `record` first")
    try:
        with shared_interpreters():
            if arguments.action == "record":
                held = [record(CHECKS[folder.name], folder) for folder in folders]
            else:
                held = [check(folder, arguments.device) for folder in folders]
    except InputError as error:
        parser.error(str(error))
    print(f"{sum(held)} of {len(held)} hold")
    return int(not all(held))


if __name__ == "__main__":
    raise SystemExit(main())
