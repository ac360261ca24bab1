"""Checks what tflift makes of whole repositories, whether or not their programs migrate.

    python benchmarks/whole_trees.py FOLDER... [--keep DIR]

For each folder, on a copy: nothing crashes, all output compiles, a second run changes nothing, and every use
of TF1 that is left has a finding. The installed TensorFlow, not tflift's tables, says which names are TF1's.
No code of the folders is imported or run.
"""

from __future__ import annotations

import argparse
import ast
import functools
import importlib
import os
import re
import shutil
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from migrate import api
from migrate.walking import walk
from transforms.findings import Code
from transforms.legacy.parsing import PARSE_ERRORS, parse_any

_ROOTS = ("tensorflow", "tensorflow_estimator", "tf_slim")
_NOT_NATIVE = re.compile(r"^tf_slim|^tensorflow_estimator|^tensorflow\.(compat\.v1|python)\b")


@functools.cache
def is_tf1(name: str) -> bool:
    if _NOT_NATIVE.match(name):
        return True
    value = importlib.import_module("tensorflow")
    parts = name.split(".")[1:]
    if parts[:1] in (["core"], ["keras"]):
        return False  # protocol buffers, and names that Keras answers for
    for part in parts:
        if not isinstance(value, type(sys)):
            break
        if not hasattr(value, part):
            return True
        value = getattr(value, part)
    return False


def tf1_uses(tree: ast.Module) -> Iterator[tuple[str, list[ast.stmt]]]:
    """Each TF1 name, with the statements around it."""
    bound = {"tf": "tensorflow", "slim": "tensorflow.contrib.slim"}  # they may come from a star import

    def visit(node: ast.AST, around: list[ast.stmt]) -> Iterator[tuple[str, list[ast.stmt]]]:
        around = [*around, node] if isinstance(node, ast.stmt) else around
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                name, root = prefix + alias.name, alias.name.partition(".")[0]
                bound[alias.asname or root] = name if alias.asname or prefix else root
                yield name.removesuffix(".*"), around
        elif isinstance(node, ast.Attribute) and re.fullmatch(r"[\w.]+", chain := ast.unparse(node)):
            root, _, rest = chain.partition(".")
            yield f"{bound.get(root, '')}.{rest}", around
        else:
            for child in ast.iter_child_nodes(node):
                yield from visit(child, around)

    return (use for use in visit(tree, []) if use[0].partition(".")[0] in _ROOTS and is_tf1(use[0]))


def has_todo(statement: ast.stmt, lines: list[str]) -> bool:
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
    for line in reversed(lines[: first - 1]):
        if "# TODO(tflift)" in line or not line.lstrip().startswith("#"):
            return "# TODO(tflift)" in line
    return False


def unreported(path: str, old: str, new: str, reported: bool) -> Iterator[str]:
    """A file that kept all its TF1 needs a finding; one that was migrated needs a TODO at each use."""
    try:
        before, after = (parse_any(path, text).module for text in (old, new))
    except PARSE_ERRORS:
        yield from () if reported else [f"{path}: does not parse, and has no finding"]
        return
    uses = list(tf1_uses(after.tree))
    if Counter(name for name, _ in uses) == Counter(name for name, _ in tf1_uses(before.tree)):
        if uses and not reported:
            yield f"{path}:{uses[0][1][-1].lineno}: {uses[0][0]} is left, and the file has no finding"
        return
    lines = after.text.split("\n")
    for name, around in uses:
        if not any(has_todo(statement, lines) for statement in around):
            yield f"{path}:{around[-1].lineno}: {name} is left with no TODO"


@dataclass
class Checked:
    name: str
    summary: str
    faults: list[str]
    files: list[tuple[str, str, str, bool]] = field(default_factory=list)  # arguments for `unreported`

    def all_faults(self) -> list[str]:
        """Imports TensorFlow."""
        return [*self.faults, *(fault for file in self.files for fault in unreported(*file))]


def migrate_twice(folder: Path, copy: Path) -> Checked:
    for file in walk(folder):
        if file.suffix in (".py", ".ipynb") and file.is_file():
            (target := copy / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    (copy / ".git").mkdir(parents=True)  # marks the project's root
    start = sum(os.times()[:4])
    first = api.plan([copy])
    seconds = sum(os.times()[:4]) - start
    first.apply()
    second = api.plan([copy])

    faults = [str(f) for f in dict.fromkeys([*first.findings, *second.findings]) if f.code is Code.INTERNAL]
    faults += [f"{change.path}: a second run changes it" for change in second.changes]
    before, after = ({path: s.text for path, s in plan.project.sources.items()} for plan in (first, second))
    for change in first.changes:
        try:
            compile(after.get(change.path, change.after), change.path, "exec", dont_inherit=True)
        except SyntaxError as error:
            faults.append(f"{change.path}: does not compile: {error}")
    reported = [
        {f.path for f in p.findings if f.code.severity is not api.Severity.WARNING} for p in (first, second)
    ]
    files = [
        (path, before.get(path, ""), text, all(path in paths for paths in reported))
        for path, text in after.items()
    ]

    lines = sum(text.count("\n") for text in before.values())
    running = f"{sum(entry.runs for entry in first.entry_points)} of {len(first.entry_points)}"
    codes = " ".join(f"{c}:{n}" for c, n in sorted(Counter(f.code.value for f in first.findings).items()))
    summary = f"{lines:,} lines, {seconds:.0f} CPU s, {running} entry points run; {codes}"
    return Checked(folder.name, summary, faults, files)


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="leave the migrated copies in this folder")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results = []
    # All migrations come first: once TensorFlow has started its threads, tflift keeps to one core.
    with tempfile.TemporaryDirectory() as scratch:
        for folder in (given.resolve() for given in arguments.folders):
            try:
                result = migrate_twice(folder, (arguments.keep or Path(scratch)) / folder.name)
            except Exception as error:
                result = Checked(folder.name, "crashed", [f"{type(error).__name__}: {error}"])
            results.append(result)
            print(f"{result.name}: {result.summary}", *result.faults, sep="\n    ", flush=True)
    print()
    for result in results:
        result.faults = result.all_faults()
        print(f"{'FAIL' if result.faults else 'ok  '} {result.name}", *result.faults, sep="\n    ")
    failed = sum(bool(result.faults) for result in results)
    print(f"{len(results) - failed} of {len(results)} pass")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
