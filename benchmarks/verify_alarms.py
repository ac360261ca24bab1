"""Counts the verifier's false alarms on faithful pairs over many seeds, and the faults that it catches.

A pair is a folder with original.py, migrated.py and perhaps faults.json, a list of {name, old, new, cause}.
Faults are judged against a recording of the original.
"""

from __future__ import annotations

import argparse
import dataclasses
import tempfile
from collections import Counter
from pathlib import Path

from verify_common import PAIRS, faults, plant, subfolders, summary, writable_copy

from migrate.verify import Options, Verdict, shared_interpreters, verify


def judge_faults(pair: Path, recording: Path, options: Options, scratch: Path, counts: Counter[str]) -> None:
    for fault in faults(pair):
        script = writable_copy(pair, scratch / "faulty") / "migrated.py"
        plant(script, fault)
        report = verify(recording, script, options)
        print(f"{pair.name} seed {options.seed} {fault['name']}: {summary(report)}", flush=True)
        counts.update(
            faulty=1, caught=report.verdict is Verdict.DIVERGED, named=report.cause == fault["cause"]
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prefixes", nargs="*", help="of the pairs' names (default: all)")
    parser.add_argument("--pairs", type=Path, default=PAIRS, help="the folder that holds the pairs")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument(
        "--fault-seeds", type=int, default=1, help="how many of those the faults are tried on"
    )
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()

    counts: Counter[str] = Counter()
    with shared_interpreters(), tempfile.TemporaryDirectory() as name:
        scratch, recording = Path(name), Path(name, "run.tflift")
        for pair in subfolders(arguments.pairs, arguments.prefixes, "original.py"):
            copy = writable_copy(pair, scratch / "faithful")
            for seed in range(arguments.seeds):
                options = Options(steps=arguments.steps, seed=seed)
                recorded = dataclasses.replace(options, record=recording)
                report = verify(copy / "original.py", copy / "migrated.py", recorded)
                print(f"{pair.name} seed {seed}: {summary(report)}", flush=True)
                counts.update(faithful=1, equivalent=report.verdict is Verdict.EQUIVALENT)
                if seed < arguments.fault_seeds and recording.exists():
                    judge_faults(pair, recording, options, scratch, counts)
                recording.unlink(missing_ok=True)
    print(f"{counts['equivalent']} of {counts['faithful']} faithful runs are equivalent")
    print(
        f"{counts['caught']} of {counts['faulty']} faults are caught, {counts['named']} with the right cause"
    )
    return int(counts["equivalent"] < counts["faithful"] or counts["caught"] < counts["faulty"])


if __name__ == "__main__":
    raise SystemExit(main())
