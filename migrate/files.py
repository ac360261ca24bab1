"""Reads the files that were asked for, and the project's modules that they import."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from migrate import journal, limits
from migrate.errors import InputError, Unreadable
from migrate.imports import ImportFinder, starting_root, upper_limit
from migrate.source import Source
from migrate.walking import has_source_name, is_notebook, matcher, python_files, walk
from transforms.findings import Code, Finding
from transforms.legacy import broken

_MAX_SEARCHED_FILES = 200_000  # a data set may lie beside the script
_HEAD_BYTES = 100_000  # where the imports of a file are
_CHECK_ACCESS = "check that it may be read"


@dataclass(frozen=True)
class Project:
    """The files that were asked for, and those that they import. Keys are POSIX paths below `root`."""

    root: Path
    folders: tuple[Path, ...]  # those among the paths that were given
    sources: dict[str, Source]
    imports: dict[str, set[str]]
    findings: list[Finding]  # one for each file or folder that could not be read
    unread: dict[str, str] = field(default_factory=dict)  # the import lines of those files
    links: dict[str, str] = field(default_factory=dict)  # where a source that is a link leads, within `root`

    def texts(self) -> dict[str, str]:
        """What the rewriter is given.

        An unreadable file is there as one that does not parse, which holds up its program. A module that is
        only imported through a link is there under that name alone.
        """
        imported = set().union(*self.imports.values())
        aliased = {real for real in self.links.values() if real not in imported}
        texts = {p: s.text for p, s in self.sources.items() if p not in aliased or "__main__" in s.text}
        return texts | {path: f"{imports}(" for path, imports in self.unread.items()}

    def placed(self, finding: Finding) -> Finding:
        """The finding as it is shown: in a notebook, at its line of the JSON, and with its cell named."""
        source, file = self.sources.get(finding.path), self.root / finding.path
        if not source and is_notebook(file) and finding.path not in self.unread:
            with contextlib.suppress(OSError, Unreadable):  # it imports what changes, and was not given
                source = decode_source(file, _content(file))
        return source.placed(finding) if source else finding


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
    reader = _Reader([starting_root(path) for path in given], replaced or {})
    found = [
        file
        for path in given
        for file in (python_files(path, exclude, reader.note_error) if path.is_dir() else [path])
    ]
    if not found and not reader.problems:
        raise InputError(f"{', '.join(map(str, paths))}: no Python files found")
    reader.follow(found, skip, matcher(exclude, [*given, Path.cwd()]))
    journal.require_whole(reader.imports)
    reader.drop_unrelated_notebooks(given)
    return reader.project(tuple(path for path in given if path.is_dir()))


def decode_source(path: str | PurePath, raw: bytes) -> Source:
    """A module or a notebook, by the name's ending. Raises `Unreadable`."""
    limits.check_size(len(raw), _size_limit(PurePath(path)))
    try:
        if is_notebook(PurePath(path)):
            from migrate.notebooks.notebook import Notebook

            source: Source = Notebook.decode(raw)
        else:
            source = Source.decode(raw)
    except Unreadable as error:
        if line := broken.merge_marker_line(raw.decode("latin-1")):
            raise Unreadable("has merge conflict markers", "finish the merge", line) from error
        raise
    limits.check_code(source.text)
    return source


class _Reader:
    def __init__(self, roots: list[Path], replaced: Mapping[Path, bytes | None]) -> None:
        self.roots, self.replaced = roots, replaced
        self.finder = ImportFinder(roots, _texts_below)
        self.sources: dict[Path, Source] = {}
        self.imports: dict[Path, set[Path]] = {}
        self.unread: dict[Path, str] = {}
        self.problems: dict[Path, Unreadable] = {}

    def note_error(self, error: OSError) -> None:
        self.problems[Path(error.filename)] = Unreadable(f"cannot be read: {error.strerror}", _CHECK_ACCESS)

    def follow(
        self, found: Iterable[Path], skip: Callable[[Path], bool], is_excluded: Callable[[Path], bool]
    ) -> None:
        pending = [real for file in found if (real := self._unlinked(file)) == file or not is_excluded(real)]
        while pending:
            if (file := pending.pop()) not in self.imports and not skip(file):
                self.imports[file] = self._read(file)
                pending += (module for module in self.imports[file] if not is_excluded(module))

    def drop_unrelated_notebooks(self, named: Sequence[Path]) -> None:
        """Scratch cells that do not parse are common, and only matter where there may be TensorFlow."""
        for file in [file for file in self.sources if is_notebook(file) and file not in named]:
            if not self.imports[file] and b"tensorflow" not in self.sources[file].raw:
                del self.sources[file], self.imports[file]

    def project(self, folders: tuple[Path, ...]) -> Project:
        root = Path(os.path.commonpath([*self.roots, *self.finder.roots_used]))

        def key(path: Path) -> str:
            return path.relative_to(root).as_posix()

        places = {file: Path(os.path.realpath(file)) for file in self.sources}
        return Project(
            root=root,
            folders=folders,
            sources={key(file): self.sources[file] for file in sorted(self.sources)},
            imports={key(file): set(map(key, modules)) for file, modules in self.imports.items()},
            findings=[
                Finding(key(path), problem.line, 1, Code.UNREADABLE, str(problem), problem.advice)
                for path, problem in sorted(self.problems.items())
            ],
            unread={key(file): imports for file, imports in self.unread.items()},
            links={key(f): key(real) for f, real in places.items() if real != f and root in real.parents},
        )

    def _unlinked(self, file: Path) -> Path:
        """A link that nothing imports is just a second name for a file."""
        if not os.path.islink(file) or not os.path.isfile(file):
            return file
        real = file.resolve()
        return real if real.suffix == file.suffix and any(map(real.is_relative_to, self.roots)) else file

    def _current(self, file: Path) -> bytes:
        if self.replaced and (name := file if file in self.replaced else file.resolve()) in self.replaced:
            return self.replaced[name] or b""
        return _content(file)

    def _read(self, file: Path) -> set[Path]:
        """Returns the files that it imports."""
        raw = b""
        try:
            raw = self._current(file)
            source = decode_source(file, raw)
            imported = self.finder.imported_by(file, source.text)
        except OSError as error:
            self.problems[file] = Unreadable(f"cannot be read: {error.strerror}", _CHECK_ACCESS)
        except Unreadable as problem:
            self.problems[file] = Unreadable(str(problem), problem.advice, problem.line)  # frees its frames
        else:
            self.sources[file] = source
            return imported
        head = raw[:_HEAD_BYTES].replace(b"\0", b"").decode(errors="ignore")
        self.unread[file] = broken.imports_in(head)
        return self.finder.imported_by(file, self.unread[file])


def _size_limit(file: PurePath) -> int:
    return limits.MAX_NOTEBOOK_BYTES if is_notebook(file) else limits.MAX_CODE_BYTES


def _content(file: Path) -> bytes:
    """Reads no more than it takes to see that a file is too large."""
    with file.open("rb") as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, _size_limit(file)) + 1)


def _texts_below(folder: Path) -> dict[Path, str]:
    texts = {}
    for file in itertools.islice(walk(folder), _MAX_SEARCHED_FILES):
        if file.suffix == ".py" and os.path.isfile(file):
            with contextlib.suppress(OSError, Unreadable):
                texts[file] = decode_source(file, _content(file)).text
    return texts


def _starts_python(file: Path) -> bool:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return (line := stream.readline(200)).startswith(b"#!") and b"python" in line
    return False


def _checked(path: Path) -> Path:
    try:
        real = path.resolve(strict=True)
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if real.is_dir():
        return real
    # A shell's `*.py` names links too. One that leaves the project stays a link, and is not written through.
    named = path.parent.resolve() / path.name
    file = real if has_source_name(real) and real.is_relative_to(upper_limit(named.parent)) else named
    if not file.is_file() or not (has_source_name(file) or _starts_python(file)):
        raise InputError(f"{path}: not a .py file, a notebook or a folder")
    return file
