"""What the verifier's benchmarks share."""

from __future__ import annotations

import json
import shutil
import stat
from pathlib import Path

from migrate import api
from migrate.verify import Report
from migrate.verify.terminal import headline
from transforms.options import FAITHFUL, Options

ROOT = Path(__file__).resolve().parents[1]
PAIRS = ROOT / "benchmarks" / "verify_programs" / "pairs"
RESNET = ROOT / "benchmarks" / "verify_programs" / "resnet"


def subfolders(root: Path, prefixes: list[str], holding: str) -> list[Path]:
    """Returns the folders in `root` that hold that file, and whose names begin with one of the prefixes."""
    folders = sorted(path.parent for path in root.resolve().glob(f"*/{holding}"))
    chosen = [folder for folder in folders if folder.name.startswith(tuple(prefixes) or "")]
    if not chosen:
        raise SystemExit(f"no such folder with a {holding} in {root}")
    return chosen


def writable_copy(source: Path, target: Path) -> Path:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
    return target


def migrated_copy(source: Path, target: Path, options: Options = FAITHFUL) -> Path:
    plan = api.plan([writable_copy(source, target)], options=options)
    if not plan.complete:
        raise SystemExit("\n".join([f"tflift cannot migrate {source}:", *map(str, plan.findings)]))
    plan.apply()
    return target


def faults(pair: Path) -> list[dict[str, str]]:
    path = pair / "faults.json"
    return json.loads(path.read_text()) if path.exists() else []


def plant(script: Path, fault: dict[str, str]) -> None:
    text = script.read_text()
    if text.count(fault["old"]) != 1:
        raise SystemExit(f"{fault['old']!r} must occur exactly once in {script}")
    script.write_text(text.replace(fault["old"], fault["new"]))


def summary(report: Report) -> str:
    """One line: the verdict, and how far the worst step went towards its threshold."""
    outcome = report.outcome
    deviations = [deviation for phase in report.phases for deviation in phase.deviations]
    worst = max(deviations, default=0)
    text = f"{outcome.verdict.value}, {len(deviations)} steps, at most {worst:.2g} x threshold"
    if outcome.verdict.exit_code:
        text += f"; {headline(outcome)}: {outcome.reason}"
    return text
