"""Runs the probes: records the original, shadows and free-runs the migration, measures noise if needed."""

from __future__ import annotations

import dataclasses
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from migrate import environment
from migrate.errors import InputError
from migrate.verify import compiled, coverage, examples, loose_input, recording, verdict
from migrate.verify.comparison import Comparison, Difference, Step, too_large
from migrate.verify.interpreters import Interpreter, shared_interpreters
from migrate.verify.options import Options
from migrate.verify.processes import Probe, Result
from migrate.verify.recording import Recording
from migrate.verify.report import Cause, Outcome, Report, Side, Verdict
from migrate.verify.workspace import NotMigrated, Program, both_versions

Progress = Callable[[str, int | None, int | None], None]
"""Is told the stage, how many steps of it are done, and how many there are."""

# The replay's twins are this far from the recorded weights. The second look catches kinks further off.
_NUDGES = (3e-6, 5e-5)
# An update that is off by this many thresholds, and by this share of itself, needs no second look.
_CLEAR_EXCESS, _CLEAR_SHARE = 100, 0.2
# A step that is off by fewer thresholds than this is run a second time.
_MARGINAL = 3
# Above this much state the two runs of the migrated program take turns, to save memory.
_SIDE_BY_SIDE_BYTES = 300 << 20
# TF1 stalls with this if a loop's gradient is under control_dependencies, and it runs one turn at a time.
_STALLED = "does not have value"


def verify(
    original: str | os.PathLike[str],
    migrated: str | os.PathLike[str] | None = None,
    options: Options | None = None,
    progress: Progress = lambda stage, done, total: None,
) -> Report:
    """Says whether `migrated` trains like `original`, a TF1 script or a recording. Runs both programs' code.

    With one script, the other version is tflift's migration of it, or its original in the undo journal.
    Raises `InputError` for bad input.
    """
    options = options or Options()
    paths = [Path(path) for path in (original, migrated) if path is not None]
    for path in paths:
        if not path.is_file() or not os.access(path, os.R_OK):
            raise InputError(
                f"{path}: {'not a readable file' if path.exists() else 'No such file or directory'}"
            )
    if options.record and any(options.record.resolve() == path.resolve() for path in paths):
        raise InputError(f"--record would overwrite {options.record}")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tflift-"))).resolve()
        try:
            return _Run(options, scratch, stack, progress).verify(*paths)
        except NotMigrated as error:
            reason = "tflift cannot migrate all of this program. Apply it, settle the TODOs, and verify again"
            return Report(Outcome(Verdict.INCONCLUSIVE, reason, log=str(error)))
        except environment.EnvironmentUnavailable as error:
            return Report(Outcome(Verdict.INCONCLUSIVE, str(error)))


class _Run:
    def __init__(self, options: Options, scratch: Path, stack: ExitStack, progress: Progress) -> None:
        self.options, self.scratch, self.stack, self.progress = options, scratch, stack, progress
        self.folder = scratch / "recording"
        self.folder.mkdir()
        self.original: Program | None = None
        self.tf2 = _given(options.tf2_python, "--tf2-python") or Path(sys.executable)
        self.tf1 = _given(options.tf1_python, "--tf1-python")
        self._interpreters = stack.enter_context(shared_interpreters())
        self._probes = 0
        self._resource_variables = self._loops_in_order = True
        self._given: str | None = None  # where steps get the original's batches: "in calls" or "eagerly"
        self._draw_sizes: list[Any] | None = None  # once set, the migrated program runs with XLA as written
        self._noises: dict[int, Result] = {}

    def verify(self, first: Path, second: Path | None = None) -> Report:
        recorded = None
        if recording.is_recording(first):
            recorded = self._load(first, second)
        if second is None:
            self.progress("Migrating", None, None)
            self.original, migrated = both_versions(
                first, self.tf1, self.options.rewriting, self.options.plan
            )
        else:
            self.original, migrated = None if recorded else Program.at(first), Program.at(second)
        if self.options.device == "gpu":
            self._require_gpu()
        if self.original:
            self.original = self.original.in_python3()
            self.progress("", None, None)  # building the environment shows progress of its own
            self.tf1 = self.tf1 or environment.python_for_originals()

        self._interpreter(2)  # imports TensorFlow while the original runs
        recorded = recorded or self._record()
        if outcome := _unusable(recorded):
            return Report(
                _labelled(outcome, recorded), sides={"original": Side(recorded.get("versions", {}))}
            )
        if self.original:
            self._store(recorded)
        return self._follow(recorded, migrated)

    def _follow(self, recorded: Recording, migrated: Program) -> Report:
        compared = [step for step in recorded["steps"] if "before" in step]
        shadow = self._probe(2, "follow", migrated, shadow=True)
        small = (self.folder / "arrays.bin").stat().st_size / len(compared) < _SIDE_BY_SIDE_BYTES
        free = self._probe(2, "follow", migrated, shadow=False) if small and self.options.free_runs else None
        shadowed = self._wait(shadow, "Shadowing the migrated program", len(recorded["steps"]))
        if "steps" not in shadowed or shadowed["ending"] == "hung":
            return Report(verdict.failure(shadowed, original=False))
        on_gpu, has_xla = "gpu" in shadowed, "xla" in shadowed
        if free and has_xla:  # it will run as written, and alone, so that it can be timed
            free.stop()
            free = None
        unaligned = loose_input.first_unaligned(Comparison(recorded, shadowed))
        unpaired = None
        if unaligned:
            if free:
                free.stop()
            free, self._given = None, "eagerly" if unaligned.seen.get("eager") else "in calls"
            probe = self._probe(2, "follow", migrated, shadow=True)
            given = self._wait(probe, "Shadowing it on the original's batches", len(recorded["steps"]))
            if "steps" not in given or given["ending"] in ("hung", "probe_failed"):
                return Report(verdict.failure(given, original=False))
            if unpaired := examples.unpaired(given):
                self._given = None
            else:
                shadowed = given
        free_run = {} if has_xla else self._run_freely(recorded, migrated, free)
        if unaligned and unpaired:
            comparison = Comparison(recorded, shadowed)
            outcome = loose_input.without_given_batches(unpaired, unaligned)
        else:
            comparison = self._compare(recorded, shadowed, on_gpu)
            outcome = self._confirmed(verdict.decide(comparison), comparison)
            outcome = self._repeated(outcome, comparison, migrated)
        report = Report(outcome, *coverage.lists(comparison))
        if unaligned and not unpaired:
            finding, held = self._compare_examples(comparison, migrated)
            report.outcome = loose_input.combined(outcome, comparison, finding, unaligned)
            loose_input.add_coverage(report, finding, held)
        if has_xla:
            self._judge_with_xla(report, comparison, migrated, on_gpu)
            free_run = self._run_freely(recorded, migrated)
        report.outcome = _labelled(report.outcome, recorded)
        report.phases, report.matches = coverage.phases(comparison, free_run), coverage.matches(comparison)
        report.sides["original"] = Side(recorded["versions"], "CPU", _step_time(compared))
        is_timed = self._draw_sizes is not None
        if self.options.free_runs and (on_gpu or is_timed or not self.original):
            self._add_replay(report, recorded, 1 if self.original and not on_gpu else 2, is_timed)
        device = _device(shadowed["devices"], shadowed)
        report.sides["migrated"] = Side(
            shadowed["versions"], device, _step_time(free_run.get("steps", {}).values())
        )
        if is_timed:
            compiled.add_speed_up(report)
        return report

    def _run_freely(self, recorded: Recording, migrated: Program, started: Probe | None = None) -> Result:
        if not self.options.free_runs:
            return {}
        probe = started or self._probe(2, "follow", migrated, shadow=False)
        return self._wait(probe, "Running it freely", len(recorded["steps"]))

    def _judge_with_xla(self, report: Report, plain: Comparison, migrated: Program, on_gpu: bool) -> None:
        """A compiled step shows less of itself, so faults are first looked for without XLA."""
        if report.verdict is not Verdict.EQUIVALENT:
            compiled.add_coverage(report, None)
            return
        self._draw_sizes = plain.shadow["draw_sizes"]
        probe = self._probe(2, "follow", migrated, shadow=True)
        shadowed = self._wait(probe, "Shadowing it with XLA", len(plain.recording["steps"]))
        comparison = self._compare(plain.recording, shadowed, on_gpu)
        outcome = self._repeated(verdict.decide(comparison), comparison, migrated)
        report.outcome = compiled.combined(report.outcome, outcome)
        compiled.add_coverage(report, comparison)

    def _load(self, path: Path, migrated: Path | None) -> Recording:
        if migrated is None:
            raise InputError(f"{path} is a recording; name the migrated program after it")
        if self.options.record:
            raise InputError(f"{path} is a recording already, so --record has nothing to do")
        recorded = recording.unpack(path, self.folder)
        self.options = dataclasses.replace(
            self.options, arguments=self.options.arguments or recorded["arguments"]
        )
        if recording.shorten(recorded, self.options.steps):
            recording.write_index(self.folder, recorded)
        return recorded

    def _interpreter(self, major: int) -> Interpreter:
        if major == 2:
            return self._interpreters.get(self.tf2, self.options.tf2_packages)
        assert self.tf1
        return self._interpreters.get(self.tf1, self.options.tf1_packages)

    def _probe(self, major: int, name: str, program: Program | None = None, **job: Any) -> Probe:
        options = self.options
        settings = {
            "probe": name,
            "stop_after": math.inf,
            "given": self._given,
            "compiled": self._draw_sizes,
            "loops_in_order": self._loops_in_order,
            "held": None,
            "one_reader": False,
            "tensorflow_major": major,
            "fallback": environment.FALLBACK_VERSION,
            "recording": str(self.folder),
            "arguments": list(options.arguments),
            **{key: getattr(options, key) for key in ("steps", "seed", "device", "timeout")},
            **{key: getattr(options, key) for key in ("search_seconds", "max_bytes")},
        }
        self._probes += 1
        folder = self.scratch / f"{name}-{self._probes}"
        return self.stack.enter_context(Probe(self._interpreter(major), settings | job, folder, program))

    def _wait(self, probe: Probe, stage: str, total: int | None = None) -> Result:
        self.progress(stage, 0, total)
        result = probe.result(lambda steps: self.progress(stage, steps, total))
        if result["ending"] == "no_tensorflow":
            raise InputError(f"{probe.python} cannot run TensorFlow {probe.major}: {result['error']}")
        return result

    def _require_gpu(self) -> None:
        if self._wait(self._probe(2, "devices"), "Looking for a GPU")["ending"] != "finished":
            raise InputError(f"--device gpu: TensorFlow under {self.tf2} sees no GPU")

    def _record(self, **job: Any) -> Recording:
        def attempt(resource_variables: bool) -> Recording:
            probe = self._probe(1, "record", self.original, resource_variables=resource_variables, **job)
            return self._wait(probe, "Recording the original")

        recorded = attempt(self._resource_variables)
        if recorded["ending"] == "crashed" and self._loops_in_order and _STALLED in recorded["error"]:
            self._loops_in_order = False
            recorded = attempt(self._resource_variables)
        if recorded["ending"] == "crashed" and self._resource_variables and "missing_module" not in recorded:
            # Some programs work only with TF1's default kind of variable.
            self._resource_variables = False
            recorded = attempt(False)
        if not self._loops_in_order and any(
            d[1] for s in recorded.get("steps", ()) for d in s.get("draws", ())
        ):
            recorded["caveats"].append("its loops draw random numbers, and do not run one turn at a time")
        assert self.original
        ported = [path.relative_to(self.original.root).as_posix() for path in self.original.ported]
        return recorded | {"arguments": list(self.options.arguments), "python2_files": sorted(ported)}

    def _store(self, recorded: Recording) -> None:
        recording.write_index(self.folder, recorded)
        if any(kind["races"] for kind in recorded["kinds"]):
            ordered = self._wait(self._probe(1, "replay", task="ordered"), "Replaying steps that race in TF1")
            if ordered["ending"] == "finished":
                recorded["ordered"] = {key: ordered[key] for key in ("arrays", "steps", "losses")}
                recording.write_index(self.folder, recorded)
        if self.options.record:
            recording.pack(self.folder, self.options.record)

    def _compare(self, recorded: Recording, shadowed: Result, on_gpu: bool) -> Comparison:
        """Starts with the thresholds of float32 alone, and measures noise only if a step exceeds them."""
        noises: list[Result] = []
        comparison = Comparison(recorded, shadowed)
        for seed, nudge in enumerate(_NUDGES):
            step = comparison.first_failure
            differences = too_large([*step.losses, *step.updates]) if step and not step.wrong_start else []
            if not step or not differences or (noises and any(_is_clear(step, d) for d in differences)):
                break
            major = 1 if self.original and not on_gpu else 2
            stage = "Confirming a small difference" if noises else "Measuring rounding noise"
            if seed not in self._noises:
                probe = self._probe(major, "replay", task="noise", nudge=nudge, seed=seed)
                self._noises[seed] = self._wait(probe, stage, len(recorded["steps"]))
            noise = self._noises[seed]
            if noise["ending"] != "finished":
                break
            noises.append(noise)
            comparison = Comparison(recorded, shadowed, noises)
        return comparison

    def _compare_examples(self, comparison: Comparison, migrated: Program) -> tuple[examples.Finding, bool]:
        """Also returns whether the draws of the input had to be held.

        If the examples do not match, both programs run again with nothing left that depends on their order.
        """
        noted = comparison.recording["pipeline"]
        draws = noted["draws"] or noted["callbacks"]
        one_reader = noted["like_readers"] and not noted["unlike_readers"]
        finding = examples.judge(comparison.recording, comparison.shadow, same_draws=not draws)
        if finding.agreement == "same" or not (draws or (one_reader and finding.agreement == "unknown")):
            return finding, False
        if not self.original:
            advice = ". To find out why, verify against the original script"
            unknown = finding.agreement == "unknown"
            return dataclasses.replace(finding, reason=finding.reason + advice * unknown), False
        for level in loose_input.HELD_DRAWS[: None if draws else 1]:
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                job = {"recording": folder, "held": level, "one_reader": one_reader}
                recorded = self._record(**job)
                if _unusable(recorded):
                    return finding, False
                recording.write_index(Path(folder), recorded)
                probe = self._probe(2, "follow", migrated, shadow=False, **job)
                held = examples.judge(recorded, self._wait(probe, "Comparing the examples"), same_draws=True)
            if held.agreement != "same":
                break
        return held, draws

    def _confirmed(self, outcome: Outcome, comparison: Comparison) -> Outcome:
        """Different data proves nothing if the original does not repeat itself, as with a clock seed."""
        step = comparison.first_failure
        if (
            outcome.cause not in (Cause.INPUT, Cause.INITIALIZER)
            or not self.original
            or not step
            or self._given
        ):
            return outcome
        (self.scratch / "again").mkdir()
        again = self._record(stop_after=step.position + 1, recording=str(self.scratch / "again")).get(
            "steps", []
        )
        shutil.rmtree(self.scratch / "again")
        losses = again[step.position].get("losses", []) if len(again) > step.position else []
        if all(
            math.isclose(a, b, rel_tol=1e-4) for a, b in zip(losses, step.recorded["losses"], strict=False)
        ):
            return outcome
        reason = f"{outcome.reason}; but two runs of the original differ too. Give it fixed seeds"
        return dataclasses.replace(outcome, verdict=Verdict.INCONCLUSIVE, cause=None, reason=reason)

    def _repeated(self, outcome: Outcome, comparison: Comparison, migrated: Program) -> Outcome:
        """Threads and GPU kernels add in no fixed order, so a marginal difference must show twice."""
        step = comparison.first_failure
        if outcome.verdict is not Verdict.DIVERGED or not step or step.wrong_start or step.excess > _MARGINAL:
            return outcome
        probe = self._probe(2, "follow", migrated, shadow=True, stop_after=step.position + 1)
        shadowed = self._wait(probe, "Running it again", step.position + 1)
        again = Comparison(comparison.recording, shadowed, comparison.noises).first_failure
        if again and again.position <= step.position:
            return outcome
        reason = (
            f"{outcome.reason}; but that is marginal, and a second run did not repeat it. Try another --seed"
        )
        return dataclasses.replace(outcome, verdict=Verdict.INCONCLUSIVE, cause=None, reason=reason)

    def _add_replay(self, report: Report, recorded: Recording, major: int, timed: bool) -> None:
        """Trains the original's recorded graph on the migrated program's device."""
        probe = self._probe(major, "replay", task="free", timed=timed)
        replay = self._wait(probe, "Training the original's graph")
        if replay["ending"] != "finished":
            report.not_compared.append(f"the original's graph under TensorFlow {major}: {replay['error']}")
            return
        steps = replay["steps"]
        kinds = sorted({kind for step in steps.values() for kind in step["devices"]})
        report.sides["original, replayed"] = Side(
            replay["versions"], _device(kinds, replay), _step_time(steps.values())
        )
        gaps = [
            abs(a - b) / abs(b)
            for position, step in steps.items()
            for a, b in zip(step["losses"], recorded["steps"][int(position)]["losses"], strict=True)
            if b
        ]
        if gaps:
            report.compared.append(
                f"the replayed graph's loss with the recorded one: {gaps[0]:.1e} apart at first, "
                f"{max(gaps):.1e} at most"
            )


def _is_clear(step: Step, difference: Difference) -> bool:
    """A kink changes the gradient, but not the loss or the statistics of the forward pass."""
    forward = difference.name not in step.kind["trained"] and not any(
        d.name in step.kind["trained"] for d in too_large(step.updates)
    )
    large = forward or difference in step.losses or not difference.relative < _CLEAR_SHARE
    return large and difference.excess > _CLEAR_EXCESS


def _given(python: str | Path | None, flag: str) -> Path | None:
    try:
        return environment.find_interpreter(python, flag) if python else None
    except environment.EnvironmentUnavailable as error:
        raise InputError(str(error)) from error


def _unusable(recorded: Recording) -> Outcome | None:
    steps = recorded.get("steps", [])
    # A failure after the steps that were asked for only ends the search for more phases.
    late = bool(steps) and "before" not in steps[-1] and recorded["ending"] != "probe_failed"
    if recorded["ending"] not in ("finished", "cut") and not late:
        return verdict.failure({"log": None, **recorded}, original=True)
    if not steps:
        reason = "no training step was seen: the original never changed its weights through Session.run"
        return Outcome(Verdict.INCONCLUSIVE, reason, log=recorded.get("log"))
    return None


def _labelled(outcome: Outcome, recorded: Recording) -> Outcome:
    parts = [outcome.reason]
    if recorded.get("python2_files"):
        parts.append("The original is Python 2, and ran after tflift had turned it into Python 3")
    if version := recording.stand_in(recorded):
        parts.append(f"The original ran under TensorFlow {version} in v1 mode, which is not real TF1")
    return dataclasses.replace(outcome, reason=". ".join(parts))


def _step_time(steps: Any) -> float | None:
    """A first call also optimizes and compiles, so it counts only if there is no other."""
    seconds = [s["seconds"] for s in steps if s.get("warm", True)] or [s["seconds"] for s in steps]
    return 1000 * statistics.median(seconds) if seconds else None


def _device(kinds: list[str], result: Result) -> str | None:
    return " and ".join(f"GPU ({result['gpu']})" if kind == "GPU" else kind for kind in kinds) or None
