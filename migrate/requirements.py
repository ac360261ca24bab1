"""What a migrated project must install, and the lines of its own lists that stand in the way."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from migrate.journal import Change

_LISTS = ("*requirements*.txt", "setup.py", "setup.cfg", "pyproject.toml", "Pipfile", "environment*.y*ml")
_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Requirement:
    name: str
    specifier: str  # such as ">=2.18", or empty
    reason: str


@dataclass(frozen=True)
class Pin:
    """A line that asks for what TensorFlow 2 cannot be installed or used with."""

    path: str
    line: int
    text: str
    advice: str


_TENSORFLOW = Requirement("tensorflow", ">=2.18", "the migrated code is TensorFlow 2")
_BY_USE = {
    r'\n[ \t"]*(import|from) keras\b': Requirement(
        "keras", ">=3", "layers or optimizers; comes with TensorFlow"
    ),
    r'\n[ \t"]*(import|from) absl\b': Requirement("absl-py", "", "flags or logging; comes with TensorFlow"),
    r"tf(?<!\wtf)\.summary\.\w+\(": Requirement(
        "tensorboard", ">=2.18", "summaries are written; install it yourself"
    ),
}
_UNBUNDLED = ("joblib", "six")  # scikit-learn had copies of them

_OLDEST = {"tensorflow": "2.18", "tensorflow-cpu": "2.18", "tensorboard": "2.18", "keras": "3"}
_OLDEST_IF_CAPPED = {"numpy": "2", "protobuf": "3.20.3", "h5py": "3.11", "absl-py": "1"}
_GONE = {
    "tensorflow-gpu": "use tensorflow[and-cuda]>=2.18",
    "tensorflow-estimator": "remove it",
    "tensorflow-tensorboard": "use tensorboard>=2.18",
    "tf-slim": "remove it",
}
_INSTALL = re.compile(r'"\s*[!%](?:pip3?|conda) install (.*)')  # a line of a notebook's JSON
_ENTRY = re.compile(
    r"""(?:^[ \t]*(?:-[ \t]+)?|["'])(?P<name>[A-Za-z][\w.-]*)(?:\[[\w,-]*\])?[ \t]*"""
    r"""(?:=[ \t]*["'])?(?P<versions>(?:(?:[<>=~!]=?=?|\^)[ \t]*\d[\w.*+]*[ \t,]*)*)(?=$|["';*\s])"""
)


def needed(changes: Sequence[Change]) -> list[Requirement]:
    before, after = (
        b"".join(b"\n" + (text or b"") for text in texts).decode(errors="replace")
        for texts in ([c.before for c in changes], [c.after for c in changes])
    )
    if not changes:
        return []
    found = [_TENSORFLOW, *(wanted for use, wanted in _BY_USE.items() if re.search(use, after))]
    for name in _UNBUNDLED:
        imports = re.compile(rf"\n[ \t]*(import|from) {name}\b").search
        if f" {name}" in after and imports(after) and not imports(before):
            found.append(Requirement(name, "", "no longer part of scikit-learn"))
    return found


def outdated_pins(root: Path, changes: Sequence[Change]) -> list[Pin]:
    """Looks in changed notebooks, in the folders of the changed files, and in those above them."""
    folders = {root / folder for change in changes for folder in Path(change.path).parents}
    in_notebooks = [
        Pin(change.path, number, word, advice)
        for change in changes
        if change.path.endswith(".ipynb")
        for number, line in enumerate(change.before.splitlines() if change.before else (), 1)
        for command in _INSTALL.findall(line.decode(errors="replace"))
        for word in re.findall(r"[\w.*<>=~!,\[\]-]+", command.replace("\\n", " "))
        for advice in _advice(word, quoted_only=False)[:1]
    ]
    return in_notebooks + [
        Pin(file.relative_to(root).as_posix(), number, line.strip(), advice)
        for file in sorted(_lists_in(folders))
        for number, line in enumerate(_lines(file), 1)
        for advice in _advice(line.partition("#")[0], quoted_only=file.suffix == ".py")[:1]
    ]


def _lists_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        for place, patterns in ((folder, _LISTS), (folder / "requirements", ("*.txt",))):
            names = os.listdir(place) if os.path.isdir(place) and os.access(place, os.R_OK) else []
            yield from {place / name for pattern in patterns for name in fnmatch.filter(names, pattern)}


def _lines(file: Path) -> list[str]:
    try:
        raw = file.read_bytes() if file.is_file() and file.stat().st_size < _MAX_BYTES else b""
    except OSError:
        return []
    # `pip freeze >` writes UTF-16 in PowerShell.
    encoding = "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return raw.decode(encoding, errors="replace").splitlines()


def _advice(line: str, *, quoted_only: bool) -> list[str]:
    found = []
    for entry in _ENTRY.finditer(line):
        name = entry["name"].lower().replace("_", "-")
        bounds = re.findall(r"([<>=~!^]+)\s*([\d.]+)", entry["versions"])
        if quoted_only and entry[0][0] not in "\"'":
            continue
        if name in _GONE:
            found.append(_GONE[name])
        elif oldest := _OLDEST.get(name) or _OLDEST_IF_CAPPED.get(name):
            old = [sign for sign, version in bounds if _is_below(sign, version, oldest)]
            if any(name in _OLDEST or not sign.startswith(">") for sign in old):
                found.append(f"use {name}>={oldest}")
    return found


def _is_below(sign: str, version: str, oldest: str) -> bool:
    given, wanted = ([*map(int, re.findall(r"\d+", text)), 0, 0, 0][:3] for text in (version, oldest))
    return sign != "!=" and (given <= wanted if sign == "<" else given < wanted)
