"""Mutates tflift's own output, and counts how many of the mutants that change training the verifier catches.

Each program is a folder with a deterministic TF1 train.py. A mutant has one constant, flag or statement of
the migrated program changed or dropped. It changes training if, run plainly, any of its updates of a float
variable, other than a metric's, differs in any bit. Mutants that crash when run plainly are not counted.
"""

from __future__ import annotations

import argparse
import ast
import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from verify_common import ROOT, migrated_copy, subfolders, summary, writable_copy

from migrate.verify import Options, Verdict, shared_interpreters, verify

sys.path.append(str(ROOT))
from tests.running import runner

OPTIONS = Options(steps=1000, free_runs=False)
TARGET = 0.95
# Without these a program computes the same, though perhaps in another order.
NEUTRAL_ARGUMENTS = ("autograph", "input_signature", "tape")
PADDINGS = {"SAME": "VALID", "VALID": "SAME", "same": "valid", "valid": "same"}

Updates = dict[str, np.ndarray]


@dataclass(frozen=True)
class Mutant:
    kind: str
    file: Path
    node: ast.expr | ast.stmt | ast.keyword
    replacement: str

    def write(self, folder: Path) -> None:
        lines, node = (folder / self.file).read_bytes().splitlines(keepends=True), self.node
        head = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
        tail = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
        (folder / self.file).write_bytes(head + self.replacement.encode() + tail)

    def __str__(self) -> str:
        return f"{self.file}:{self.node.lineno} {ast.unparse(self.node)[:70]} -> {self.replacement}"


def mutations(node: ast.AST) -> Iterator[tuple[str, ast.AST, str]]:
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))) | ast.JoinedStr():
            return
        case ast.Constant(bool(flag)):
            yield "flag", node, repr(not flag)
        case ast.Constant(str(text)) if text in PADDINGS:
            yield "flag", node, repr(PADDINGS[text])
        case ast.Constant(int(number)):
            yield "constant", node, repr(number + 1)
        case ast.Constant(float(number)):
            yield "constant", node, repr(float(f"{0.99 * number:.6g}") or 0.01)
        case ast.keyword(str(name)) if name not in NEUTRAL_ARGUMENTS:
            yield "argument", node, "**{}"
        case ast.keyword(str()):
            return
        case ast.Expr() | ast.AugAssign():
            yield "statement", node, "pass"
        case ast.Assign([ast.Name(name)], value):
            # Dropping any other assignment gives a NameError.
            if any(isinstance(part, ast.Name) and part.id == name for part in ast.walk(value)):
                yield "statement", node, "pass"
    for child in ast.iter_child_nodes(node):
        yield from mutations(child)


def mutants(folder: Path, seed: str) -> list[Mutant]:
    """Returns them in random order. The kinds take turns, so that constants do not crowd out the rest."""
    files = sorted(path.relative_to(folder) for path in folder.rglob("*.py"))
    found = [
        Mutant(kind, file, node, replacement)
        for file in files
        if file.name != "tf2_support.py" and not file.parts[0].startswith(".")
        for kind, node, replacement in mutations(ast.parse((folder / file).read_bytes()))
    ]
    random.Random(seed).shuffle(found)
    turns: Counter[str] = Counter()
    turn = {}
    for mutant in found:
        turns[mutant.kind] += 1
        turn[mutant] = turns[mutant.kind]
    return sorted(found, key=turn.get)


def plain_updates(folder: Path, scratch: Path, most_calls: int) -> Updates | None:
    """Returns None if the program fails."""
    copy, output = writable_copy(folder, scratch / "plain"), scratch / "updates.npz"
    watcher = str(Path(__file__).resolve().with_name("verify_updates.py"))
    if runner().run(copy, watcher, "train.py", str(output), str(most_calls)).returncode:
        return None
    with np.load(output) as file:
        return dict(file)


def change(faithful: Updates, mutated: Updates) -> str | None:
    """Describes the first call whose updates differ. Variables count by their order, as names may change."""
    for (key, wanted), got in zip(faithful.items(), mutated.values(), strict=False):
        if not np.array_equal(wanted, got):
            call, name = key.split(" ", 1)
            if wanted.shape != got.shape:
                return f"call {call} updates other variables"
            share = np.linalg.norm(got[1] - wanted[1]) / np.linalg.norm(wanted[1] - wanted[0])
            return f"after call {call}, {name} is off by {share:.1e} of its update"
    return None if len(faithful) == len(mutated) else f"{len(mutated)} updates for {len(faithful)}"


def examine(program: Path, scratch: Path, wanted: int, seed: int) -> Counter[str]:
    original = writable_copy(program, scratch / "original") / "train.py"
    migrated, recording = migrated_copy(program, scratch / "migrated"), scratch / "run.tflift"
    report = verify(original, migrated / "train.py", replace(OPTIONS, record=recording))
    print(f"{program.name}: {summary(report)}", flush=True)
    faithful = plain_updates(migrated, scratch, sys.maxsize)
    if report.verdict is not Verdict.EQUIVALENT or not faithful:
        return Counter(unusable=1)
    most_calls = 2 + max(int(key.split()[0]) for key in faithful)
    if change(faithful, plain_updates(migrated, scratch, most_calls) or {}):
        print("  two plain runs differ, so its mutants cannot be judged")
        return Counter(unusable=1)

    counts: Counter[str] = Counter()
    for mutant in mutants(migrated, f"{seed} {program.name}"):
        if counts["changing"] == wanted:
            break
        folder = writable_copy(migrated, scratch / "mutant")
        mutant.write(folder)
        updates = plain_updates(folder, scratch, most_calls)
        if updates is None or not (difference := change(faithful, updates)):
            counts["crashing" if updates is None else "harmless"] += 1
            continue
        report = verify(recording, folder / "train.py", OPTIONS)
        caught = report.verdict is Verdict.DIVERGED
        counts.update({"changing": 1, "caught": caught, mutant.kind: 1})
        if caught:
            print(f"  caught ({report.cause.value}): {mutant}", flush=True)
        else:
            print(f"  SURVIVED: {mutant}\n    {difference}\n    {summary(report)}", flush=True)
    print(f"  not counted: {counts['harmless']} harmless, {counts['crashing']} that crash", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prefixes", nargs="*", default=["session_", "slim_", "estimator_"])
    parser.add_argument("--programs", type=Path, default=ROOT / "tests" / "programs")
    parser.add_argument("--mutants", type=int, default=6, help="that change training, for each program")
    parser.add_argument("--seed", type=int, default=0, help="chooses the mutants")
    arguments = parser.parse_args()

    # On programs this small, further threads mostly spin.
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", OMP_NUM_THREADS="1")
    counts: Counter[str] = Counter()
    with shared_interpreters(), tempfile.TemporaryDirectory() as scratch:
        for program in subfolders(arguments.programs, arguments.prefixes, "train.py"):
            counts += examine(program, Path(scratch), arguments.mutants, arguments.seed)
    kinds = ", ".join(f"{counts[kind]} {kind}s" for kind in ("constant", "flag", "argument", "statement"))
    print(f"{counts['caught']} of {counts['changing']} mutants that change training are caught ({kinds})")
    print(f"not counted: {counts['harmless']} harmless, {counts['crashing']} that crash")
    return int(bool(counts["unusable"]) or counts["caught"] < TARGET * counts["changing"])


if __name__ == "__main__":
    raise SystemExit(main())
