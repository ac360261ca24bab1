"""Works out which of a project's files a file imports, and so where the project's root is."""

from __future__ import annotations

import ast
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from migrate import limits
from transforms.analysis import dynamic_imports
from transforms.analysis.project import may_be_vendored, parse
from transforms.legacy import broken
from transforms.legacy.parsing import PARSE_ERRORS, first_look, parse_any

_PROJECT_MARKS = (".git", ".hg", ".tflift", "pyproject.toml", "setup.cfg", "setup.py")
_MAX_SUBFOLDERS = 100


def starting_root(path: Path) -> Path:
    """The folder of `path`, or the folder that holds its package. Imports may move the root further up."""
    folder = path if path.is_dir() else path.parent
    # Many repositories have a stray __init__.py at the top.
    while _is_package(folder) and not _is_project(folder) and folder not in (Path.cwd(), folder.parent):
        folder = folder.parent
    return folder


class ImportFinder:
    """Looks for modules beside the importing file, then in each folder above it within the project."""

    def __init__(self, roots: Iterable[Path], texts_below: Callable[[Path], dict[Path, str]]) -> None:
        self._texts_below = texts_below
        self._limits = {upper_limit(root) for root in roots}
        self._subfolders: dict[Path, list[Path]] = {}
        self._search_path = functools.cache(self._folders_to_search)
        self._module_files = functools.cache(_module_files)
        self.roots_used: set[Path] = set()

    def imported_by(self, file: Path, text: str) -> set[Path]:
        """The project files that `text` imports. Raises `Unreadable` if it is nested too deeply."""
        try:
            module = first_look(file.name, text)
        except (RecursionError, MemoryError) as error:  # how the parser says that its stack is full
            raise limits.too_deep() from error
        except PARSE_ERRORS:
            module = parse(file.name, broken.imports_in(text))
        limits.check_nesting(module.tree, module.text)
        folders = self._search_path(file.parent)
        found = self._loaded(file, module.tree, module.loading_calls) if module.loading_calls else set()
        for level, names in _imports(module.tree):
            if level:
                found.update(self._relative(file, level, names))
            else:
                found.update(self._absolute(folders, names))
        return found

    def _loaded(self, file: Path, tree: ast.Module, calls: list[ast.Call]) -> set[Path]:
        """The files in and below its folder that the file's `importlib.import_module` calls may load."""
        trees = {}
        for other, text in self._texts_below(file.parent).items():
            with contextlib.suppress(*PARSE_ERRORS):
                trees[other.relative_to(file.parent).as_posix()] = parse_any(other.name, text).module.tree
        trees[file.name] = tree
        paths = (path for call in calls for path in dynamic_imports.loadable(file.name, call, trees))
        return set(_module_files(file.parent, [path.removesuffix(".py").replace("/", ".") for path in paths]))

    def _folders_to_search(self, own: Path) -> list[Path]:
        above = [folder for folder in [own, *own.parents] if any(map(folder.is_relative_to, self._limits))]
        above += [folder.parent for folder in above[-1:] if _is_package(folder) and not _is_project(folder)]
        return [*above, *(folder / "src" for folder in above if _is_project(folder))]

    def _absolute(self, folders: list[Path], names: list[str]) -> list[Path]:
        top = names[0].partition(".")[0]
        if top == "tensorflow":
            return []
        for folder in folders[:1] if top in sys.stdlib_module_names else folders:
            if files := self._module_files(folder, tuple(names)):
                self.roots_used.add(folder)
                return files
        return self._vendored(folders[0], names) if folders and may_be_vendored(top) else []

    def _vendored(self, folder: Path, names: list[str]) -> list[Path]:
        """A package one folder below its importer, which is reached through PYTHONPATH."""
        if folder not in self._subfolders:
            self._subfolders[folder] = _subfolders(folder)
        top = names[0].partition(".")[0]
        holders = [inner for inner in self._subfolders[folder] if _is_package(inner / top)]
        return _module_files(holders[0], names) if len(holders) == 1 else []

    def _relative(self, file: Path, level: int, names: list[str]) -> list[Path]:
        if level >= len(file.parents):
            return []
        package = file.parents[level - 1]
        if files := _module_files(package, names):
            self.roots_used.add(package if _is_project(package) else package.parent)
        return files


def _subfolders(folder: Path) -> list[Path]:
    """None if there are very many, as in a data set."""
    try:
        with os.scandir(folder) as entries:
            found = [Path(e.path) for e in entries if e.is_dir(follow_symlinks=False) and e.name[0] != "."]
    except OSError:
        return []
    return found if len(found) <= _MAX_SUBFOLDERS else []


def _is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")


def _is_project(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS)


def upper_limit(root: Path) -> Path:
    """The nearest folder that is marked as a project, else the working folder if `root` is inside it."""
    here = Path.cwd()
    marked = (folder for folder in [root, *root.parents] if _is_project(folder) and folder != Path.home())
    return next(marked, here if root.is_relative_to(here) else root)


def _imports(node: ast.AST) -> Iterator[tuple[int, list[str]]]:
    """For each import, its level and the dotted names that may be modules."""
    if isinstance(node, ast.Import):
        yield from ((0, [alias.name]) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield node.level, [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
    for field in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in getattr(node, field, []):
            yield from _imports(child)


def _module_files(folder: Path, names: Sequence[str]) -> list[Path]:
    """The files below `folder` that importing `names` runs, the packages on the way included."""
    files = []
    for name in names:
        place = folder
        for part in name.split("."):
            place = place / part
            if _is_package(place):
                files.append(place / "__init__.py")
            elif os.path.isfile(module := place.with_name(f"{part}.py")):
                files.append(module)
                break
    return files
