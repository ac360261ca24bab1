"""Migrates random TF1 programs, and compares the losses of each with those under real TF 1.15.

Run it from the root of the repository, as `python -m benchmarks.random_programs`. A refusal is a failure.
A program whose results TF 1.15 cannot hold to the tolerance itself has no reference, and the next seed takes
its place.
"""

import argparse
import hashlib
import re
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.random_tf1 import Dice, generate
from migrate.environment import reference_python
from tests.harness import assert_same_results, migrate_fully
from tests.running import runner
from tests.trees import write_tree

WITH_RESOURCE_VARIABLES = """\
import runpy
import tensorflow as tf

tf.enable_resource_variables()
runpy.run_path("train.py", run_name="__main__")
"""
WITH_NUDGED_DRAWS = """\
import runpy
import numpy as np


class Nudged(np.random.RandomState):
    def randn(self, *shape):
        return super().randn(*shape) * (1 + 2 ** -23)  # one unit in the last place of a float32


np.random.RandomState = Nudged
runpy.run_path("train.py", run_name="__main__")
"""


@dataclass(frozen=True)
class Outcome:
    """`invalid` is the generator's fault: TF1 fails, or gives other results with resource variables."""

    verdict: str  # same, migrated, refused, crashed, different, invalid or unstable
    detail: str = ""
    migrated: Mapping[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.verdict in ("same", "migrated")

    @property
    def summary(self) -> str:
        lines = self.detail.splitlines() or [""]
        # T111 only says that another finding holds a file up.
        return next((line for line in lines if " T111 " not in line), lines[0])

    @property
    def kind(self) -> tuple[str, str]:
        """What stays the same while a failing program is simplified."""
        if self.verdict == "different":
            return self.verdict, ""
        return self.verdict, re.sub(r"^\S+:\d+:\d+: |\d|`.*?`|'.*?'", "", self.summary)[:40]


def results_of(sources: Mapping[str, str], python: Path, script: str = "train.py") -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        return runner(python).run(write_tree(Path(scratch), sources), script).results()


@dataclass(frozen=True)
class Reference:
    """Runs originals under TF 1.15, and remembers what they printed if it has a folder."""

    python: Path
    folder: Path | None = None

    def results(self, sources: Mapping[str, str]) -> list[str]:
        if self.folder is None:
            return results_of(sources, self.python)
        name = hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()
        if not (self.folder / name).exists():
            write_tree(self.folder, {name: "\n".join(results_of(sources, self.python))})
        return (self.folder / name).read_text().splitlines()

    def races(self, sources: Mapping[str, str]) -> bool:
        """Whether a program prints something else with resource variables."""
        changed = {path: text.replace("tf.disable_v2_behavior()", "") for path, text in sources.items()}
        return self._differs(sources, {**changed, "again.py": WITH_RESOURCE_VARIABLES})

    def is_unstable(self, sources: Mapping[str, str]) -> bool:
        """Whether rounding alone changes what it prints, as when Adam gets a gradient of pure noise."""
        return self._differs(sources, {**sources, "again.py": WITH_NUDGED_DRAWS})

    def _differs(self, sources: Mapping[str, str], again: Mapping[str, str]) -> bool:
        printed = None
        try:
            printed = results_of(again, self.python, "again.py")
            assert_same_results(printed, self.results(sources))
        except AssertionError:
            return printed is not None  # not every program can run that way
        return False


def try_program(dice: Dice, reference: Reference | None) -> Outcome:
    """Without a reference, the program is only migrated."""
    sources = generate(dice)
    migrated: dict[str, str] = {}
    verdict = "invalid"
    try:
        expected = reference.results(sources) if reference else []
        verdict = "refused"
        migrated = migrate_fully(sources)
        if not reference:
            return Outcome("migrated", migrated=migrated)
        verdict = "crashed"
        printed = results_of(migrated, Path(sys.executable))
        verdict = "different"
        assert_same_results(printed, expected)
    except AssertionError as error:
        if reference and verdict == "different" and reference.races(sources):
            return Outcome("invalid", f"TF1 races with itself; {error}", migrated)
        if reference and verdict == "different" and reference.is_unstable(sources):
            return Outcome("unstable", f"TF1 differs from itself after a nudge; {error}", migrated)
        return Outcome(verdict, str(error), migrated)
    except Exception as error:  # tflift's own, which TFLIFT_DEBUG lets through
        if verdict != "refused":
            raise
        return Outcome(verdict, f"{error!r}\n{traceback.format_exc()}")
    return Outcome("same", migrated=migrated)


def simplified(dice: Dice, outcome: Outcome, reference: Reference | None) -> tuple[Dice, Outcome]:
    """Makes choices plain, in ever smaller groups, for as long as the program fails in the same way."""
    groups = [list(dice.unusual())]
    while groups:
        names = [name for name in groups.pop() if name in dice.unusual()]
        if not names:
            continue
        plainer = Dice(dice.seed, {**dice.chosen, **{name: dice.plainest[name] for name in names}})
        known = set(dice.chosen)
        generate(plainer)
        plainer = Dice(
            dice.seed, {**plainer.plainest, **{k: v for k, v in plainer.chosen.items() if k in known}}
        )
        if (result := try_program(plainer, reference)).kind == outcome.kind:
            dice, outcome = plainer, result
        elif len(names) > 1:
            groups += [names[len(names) // 2 :], names[: len(names) // 2]]
    return dice, outcome


def keep(folder: Path, dice: Dice, outcome: Outcome) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    write_tree(folder / "original", generate(dice))
    write_tree(folder / "migrated", outcome.migrated)
    (folder / "outcome.txt").write_text(f"{choices(dice)}\n{outcome.verdict}: {outcome.detail}\n")


def choices(dice: Dice) -> str:
    return " ".join(f"{name}={option}" for name, option in dice.unusual().items())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="how many programs (default: 200)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--seeds", type=int, nargs="+", help="these seeds instead")
    parser.add_argument("--pin", nargs="+", default=[], metavar="CHOICE=OPTION", help="as in driver=slim")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write each failure to FOLDER/seed_N")
    parser.add_argument("--references", type=Path, metavar="FOLDER", help="reuse what TF1 printed before")
    parser.add_argument("--migrate-only", action="store_true", help="run nothing, so find only refusals")
    parser.add_argument("--simplify", action="store_true", help="reduce each failure to the choices it needs")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    seeds = options.seeds or list(range(options.first, options.first + options.count))
    pinned = dict(pin.partition("=")[::2] for pin in options.pin)
    reference = None if options.migrate_only else Reference(reference_python(), options.references)
    verdicts: Counter[str] = Counter()
    passed = 0
    for seed in seeds:
        dice = Dice(seed, pinned)
        outcome = try_program(dice, reference)
        verdicts[outcome.verdict] += 1
        passed += outcome.passed
        if outcome.verdict == "unstable" and not options.seeds and len(seeds) < 2 * options.count:
            seeds.append(seeds[-1] + 1)
        if not outcome.passed and options.simplify:
            dice, outcome = simplified(dice, outcome, None if outcome.verdict == "refused" else reference)
            print(f"{seed:4} needs     {choices(dice)}")
        print(f"{seed:4} {outcome.verdict:9} {outcome.summary[:240]}".rstrip(), flush=True)
        if options.keep and not outcome.passed:
            keep(options.keep / f"seed_{seed}", dice, outcome)
    wanted = len(options.seeds or ()) or options.count
    print(f"{passed} of {wanted} pass:", ", ".join(f"{n} {name}" for name, n in verdicts.most_common()))
    return int(passed < wanted)


if __name__ == "__main__":
    sys.exit(main())
