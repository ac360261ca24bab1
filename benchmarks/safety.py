"""Checks that nothing is lost when tflift is killed, or is given damaged sources.

    python -m benchmarks.safety kills [--count 200]
    python -m benchmarks.safety fuzz [--count 400] [--keep DIR] [FOLDER...]

`kills` sends SIGKILL at random times while the migration of all samples is written or undone. `fuzz` mutates
the TensorFlow scripts of each FOLDER, by default the test programs, then applies and undoes each. No code of
theirs is run. Exits with 1 if a byte was lost or a traceback shown.
"""

from __future__ import annotations

import argparse
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from migrate import api
from migrate.files import load_project
from migrate.walking import python_files
from tests import faults, fuzzing
from tests.trees import write_tree

_CHECKOUT = Path(__file__).parents[1]
_LARGEST_PROGRAM = 40_000  # bytes; larger ones would only make fewer trials fit into the time
# By the start of a finding's code, the gravest first.
_OUTCOMES = {
    "E003": "left untouched with E003",
    "E00": "unreadable or unparsable",
    "T1": "got a TODO",
    "": "migrated",
}


def kills(count: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(_CHECKOUT / "samples", Path(scratch, "samples").resolve())
        changes = api.plan(root).changes
        states = Counter(faults.random_kills(root, changes, count, seed))
    print(f"{count} kills while {len(changes)} files were written or restored; undo gave every byte back")
    print(f"They left {states['old']} trees old, {states['mixed']} mixed and {states['new']} new")


def fuzz(count: int, seed: int, folders: list[Path], keep: Path | None) -> bool:
    scripts = [file for folder in folders for file in python_files(folder.resolve()) if file.suffix == ".py"]
    scripts = [file for file in scripts if b"tensorflow" in file.read_bytes()]
    if not scripts:
        sys.exit("no TensorFlow scripts were found")
    outcomes: Counter[str] = Counter()
    for trial in range(seed, seed + count):
        files = fuzzing.mutated(_program(scripts, random.Random(trial)), trial)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                printed = fuzzing.assert_nothing_lost(Path(scratch).resolve(), files)
            except Exception as error:
                outcome, details = "FAILED", repr(error)
            else:
                gravest = min(re.findall(r":\d+: (E003.*|E00|T1)", printed), key=_gravity, default="")
                outcome, details = _OUTCOMES[gravest[:4]], gravest
        outcomes[outcome] += 1
        if outcome in ("FAILED", _OUTCOMES["E003"]):
            print(f"seed {trial}: {details[:300]}", flush=True)
            if keep:
                write_tree(keep / str(trial), files)
    print(
        f"{count} mutants of {len(scripts)} scripts; {outcomes['FAILED']} lost a byte or showed a traceback"
    )
    print(", ".join(f"{outcomes[outcome]} {outcome}" for outcome in _OUTCOMES.values()))
    return not outcomes["FAILED"]


def _gravity(code: str) -> int:
    return list(_OUTCOMES).index(code[:4])


def _program(scripts: list[Path], choices: random.Random) -> dict[str, bytes]:
    for _ in range(100):
        files = {path: source.raw for path, source in load_project([choices.choice(scripts)]).sources.items()}
        if 0 < sum(map(len, files.values())) <= _LARGEST_PROGRAM:
            return files
    sys.exit(f"no readable program of at most {_LARGEST_PROGRAM} bytes was found")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=["kills", "fuzz"])
    parser.add_argument("folders", nargs="*", type=Path, default=[_CHECKOUT / "tests/programs"])
    parser.add_argument("--count", type=int)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    parser.add_argument("--keep", type=Path, help="where to save the mutants that tflift failed on")
    options = parser.parse_intermixed_args()
    if options.check == "kills":
        kills(options.count or 200, options.seed)
    elif not fuzz(options.count or 400, options.seed, options.folders, options.keep):
        sys.exit(1)


if __name__ == "__main__":
    main()
