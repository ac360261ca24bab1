"""Finds and reads a project's Python files, and turns migrated text back into their bytes."""

from __future__ import annotations

import contextlib
import difflib
import io
import itertools
import os
import re
import tokenize
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from migrate.errors import InputError
from migrate.imports import ImportFinder, starting_root
from migrate.walking import matcher, python_files, walk
from transforms.findings import Code, Finding

_MAX_SEARCHED_FILES = 200_000  # a data set may lie beside the script
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Source:
    """A file as it is on disk, and as the rewriter sees it: `text` has no BOM and `\\n` line ends."""

    raw: bytes
    encoding: str
    text: str

    @classmethod
    def decode(cls, raw: bytes) -> Source:
        """Decodes as Python does. Raises SyntaxError or ValueError for what Python would not read."""
        if b"\0" in raw:
            raise ValueError("it holds NUL bytes, as UTF-16 and binary files do")
        encoding, _ = tokenize.detect_encoding(io.BytesIO(raw).readline)
        return cls(raw, encoding, _LINE_END.sub("\n", raw.decode(encoding)))

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding. Unchanged lines keep their ends; new ones get the commonest."""
        old_ends = _LINE_END.findall(self.raw.decode(self.encoding))
        styles = Counter(old_ends)
        lines = text.split("\n")
        ends = [styles.most_common(1)[0][0] if styles else "\n"] * (len(lines) - 1)
        if len(styles) > 1:
            matcher = difflib.SequenceMatcher(None, self.text.split("\n")[:-1], lines[:-1], autojunk=False)
            for old, new, size in matcher.get_matching_blocks():
                ends[new : new + size] = old_ends[old : old + size]
        return "".join(map(str.__add__, lines, [*ends, ""])).encode(self.encoding)


@dataclass(frozen=True)
class Project:
    """The files that were asked for, and those that they import. Keys are POSIX paths below `root`."""

    root: Path
    folders: tuple[Path, ...]  # those among the paths that were given
    sources: dict[str, Source]
    imports: dict[str, set[str]]
    findings: list[Finding]  # one for each file or folder that could not be read


def load_project(
    paths: Sequence[str | os.PathLike[str]],
    exclude: Sequence[str] = (),
    replaced: Mapping[Path, bytes | None] | None = None,
    *,
    skip: Callable[[Path], bool] = lambda file: False,
) -> Project:
    """Reads `paths`, files or folders. `exclude` holds glob patterns for what to skip in the folders.

    `replaced` has contents to read in the place of the disk's; None stands for an empty file.
    `skip` leaves out any file, even one of `paths`. A module that is left out stays in `imports`.
    """
    given = [_checked(Path(path)) for path in paths]
    if not given:
        raise InputError("no file or folder was given")
    problems: dict[Path, tuple[int, str, str]] = {}

    def unreadable(error: OSError) -> None:
        problems[Path(error.filename)] = (1, f"cannot be read: {error.strerror}", "check that it may be read")

    pending = [
        file
        for path in given
        for file in (python_files(path, exclude, unreadable) if path.is_dir() else [path])
    ]
    if not pending and not problems:
        raise InputError(f"{', '.join(map(str, paths))}: no Python files found")

    roots = [starting_root(path) for path in given]
    finder = ImportFinder(roots, _texts_below)
    is_excluded = matcher(exclude, [*given, Path.cwd()])
    sources: dict[Path, Source] = {}
    imports: dict[Path, set[Path]] = {}
    while pending:
        if (file := pending.pop()) in sources or file in problems or skip(file):
            continue
        try:
            sources[file] = Source.decode(
                (replaced[file] or b"") if replaced and file in replaced else file.read_bytes()
            )
        except OSError as error:
            unreadable(error)
        except (SyntaxError, ValueError, LookupError) as error:
            line = (
                error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
            )
            problems[file] = (
                line,
                f"cannot be decoded: {error}",
                "save it as UTF-8, or declare its encoding",
            )
        else:
            imports[file] = finder.imported_by(file, sources[file].text)
            pending += (module for module in imports[file] if not is_excluded(module))

    root = Path(os.path.commonpath([*roots, *finder.roots_used]))

    def key(path: Path) -> str:
        return path.relative_to(root).as_posix()

    return Project(
        root=root,
        folders=tuple(path for path in given if path.is_dir()),
        sources={key(file): sources[file] for file in sorted(sources)},
        imports={key(file): set(map(key, modules)) for file, modules in imports.items()},
        findings=[
            Finding(key(path), line, 1, Code.UNREADABLE, message, advice)
            for path, (line, message, advice) in sorted(problems.items())
        ],
    )


def _texts_below(folder: Path) -> dict[Path, str]:
    texts = {}
    for file in itertools.islice(walk(folder), _MAX_SEARCHED_FILES):
        if file.suffix == ".py" and os.path.isfile(file):
            with contextlib.suppress(OSError, SyntaxError, ValueError, LookupError):
                texts[file] = Source.decode(file.read_bytes()).text
    return texts


def _checked(path: Path) -> Path:
    try:
        real = path.resolve(strict=True)
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if real.is_dir() or (real.is_file() and real.suffix == ".py"):
        return real
    hint = "; export it with `jupyter nbconvert --to script`" if real.suffix == ".ipynb" else ""
    raise InputError(f"{path}: not a .py file or a folder{hint}")
