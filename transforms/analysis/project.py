"""The parsed modules of a project, and how their imports find each other."""

from __future__ import annotations

import ast
import functools
import posixpath
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar, overload

from transforms import api
from transforms.analysis import dynamic_imports
from transforms.syntax import parents_below, statements_below

MAX_PARSED_AHEAD = 5_000_000  # characters; a tree takes some thirty bytes for each

_WELL_KNOWN = (
    *("absl", "cv2", "gym", "h5py", "keras", "matplotlib", "numpy", "pandas", "PIL", "scipy", "six"),
    *("sklearn", "tensorboard", "torch", "tqdm", "yaml"),
)
_LASTING = ("path", "text", "imports", "loading_calls", "has_main_guard")
_OF_THE_TREE = ("parents", "nodes", "_by_kind", "statements")
_Result = TypeVar("_Result")
_Node = TypeVar("_Node", bound=ast.AST)


class Module:
    """Never changed once it is parsed, so whatever follows from its text is worked out once."""

    def __init__(self, path: str, text: str, tree: ast.Module) -> None:
        self.path, self.text = path, text
        self.__dict__["tree"] = tree
        self.known: dict[object, Any] = {}

    @functools.cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.text, self.path)

    def respelled(self, text: str) -> Module:
        """For a text with the same syntax in the same places. It takes over the tree."""
        module = Module(self.path, text, self.tree)
        module.__dict__ |= {name: value for name, value in vars(self).items() if name in _OF_THE_TREE}
        return module

    def release(self) -> None:
        """Frees the tree until it is needed again, and keeps what places the module in its project."""
        if not self.loading_calls:  # projects know these by their nodes
            kept = {name: getattr(self, name) for name in _LASTING}
            self.__dict__ = kept | {"known": {}}

    @functools.cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return parents_below(self.tree)

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        """In the order of `ast.walk`."""
        return [self.tree, *self.parents]

    @functools.cached_property
    def _by_kind(self) -> dict[type, list[ast.AST]]:
        found = defaultdict(list)
        for node in self.nodes:
            found[type(node)].append(node)
        return found

    @overload
    def nodes_of(self, kind: type[_Node], /) -> list[_Node]: ...

    @overload
    def nodes_of(self, *kinds: type[ast.AST]) -> list[ast.AST]: ...

    def nodes_of(self, *kinds: type[ast.AST]) -> list[Any]:
        """Those of `nodes` that are of these kinds."""
        if kinds not in self.known:
            found = [nodes for kind, nodes in self._by_kind.items() if issubclass(kind, kinds)]
            if len(found) > 1:
                exact = {type(nodes[0]) for nodes in found}
                found = [[node for node in self.nodes if type(node) in exact]]
            self.known[kinds] = found[0] if found else []
        return self.known[kinds]

    @functools.cached_property
    def statements(self) -> list[ast.stmt]:
        """In the order of `nodes`, which need not be worked out for this."""
        return statements_below(self.tree)

    @functools.cached_property
    def has_crowded_lines(self) -> bool:
        """Whether some statement has other code before it on its line."""
        lines = self.text.encode().split(b"\n")
        return any(lines[node.lineno - 1][: node.col_offset].strip() for node in self.statements)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        parents = self.parents
        while node in parents:
            node = parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    @functools.cached_property
    def imports(self) -> list[tuple[str, int]]:
        """Each dotted name that an import statement may load, with its number of leading dots."""
        found: list[tuple[str, int]] = []
        for node in self.statements:
            if isinstance(node, ast.Import):
                found += [(alias.name, 0) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = node.module or ""
                found.append((base, node.level))
                found += [(f"{base}.{alias.name}".lstrip("."), node.level) for alias in node.names]
        return found

    @functools.cached_property
    def loading_calls(self) -> list[ast.Call]:
        """Those of `importlib.import_module` and `__import__`."""
        may_load = "import_module" in self.text or "__import__" in self.text
        return dynamic_imports.loading_calls(self.tree) if may_load else []

    @functools.cached_property
    def imports_tensorflow(self) -> bool:
        return any(api.is_tensorflow(name) for name, level in self.imports if not level)

    @functools.cached_property
    def tensorflow_alias(self) -> str:
        aliases = (a for node in self.tree.body if isinstance(node, ast.Import) for a in node.names)
        return next((alias.asname or alias.name for alias in aliases if alias.name == "tensorflow"), "tf")

    @functools.cached_property
    def has_main_guard(self) -> bool:
        return any(map(is_main_guard, self.tree.body))


def per_module(work_out: Callable[[Module], _Result]) -> Callable[[Module], _Result]:
    """Keeps a function's result with the module. A cache of one's own would outlast `Module.release`."""

    @functools.wraps(work_out, updated=())
    def remembered(module: Module) -> _Result:
        if work_out not in module.known:
            module.known[work_out] = work_out(module)
        return module.known[work_out]

    return remembered


def is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)


class _TreesAhead(dict[str, ast.Module]):
    """By text. Each is given out once, since two modules must not share their nodes."""

    size = 0


_ahead = _TreesAhead()


def parse_ahead(text: str) -> ast.Module:
    """For a first look at a file whose path is not settled yet. `parse` takes the tree over."""
    tree = ast.parse(text)
    _ahead.size = len(text) + (_ahead.size if _ahead else 0)
    if _ahead.size <= MAX_PARSED_AHEAD:
        _ahead[text] = tree
    return tree


def forget_trees_ahead() -> None:
    _ahead.clear()


@functools.lru_cache(maxsize=64)
def parse(path: str, text: str) -> Module:
    return Module(path, text, _ahead.pop(text) if text in _ahead else ast.parse(text, path))


class Project:
    def __init__(self, modules: Iterable[Module], started: Collection[str] | None = None) -> None:
        """`started` has the paths of the entry modules, if not all that could be started are meant."""
        self._started = None if started is None else set(started)
        self.modules = {module.path: module for module in modules}
        self._folders = {folder for path in self.modules for folder in _folders_above(path)}
        self._last_names = {
            posixpath.basename(p).removesuffix(".py") for p in (*self.modules, *self._folders)
        }
        self._locations: dict[tuple[Module, str, int], str | None] = {}
        self._imported: dict[Module, list[Module]] = {}
        self._loaded: dict[ast.Call, list[Module]] = {}
        self._closures: dict[Module, list[Module]] = {}

    def with_texts(self, texts: dict[str, str]) -> Project:
        return self.with_modules(parse(path, text) for path, text in texts.items())

    def with_modules(self, modules: Iterable[Module]) -> Project:
        return Project((self.modules | {module.path: module for module in modules}).values(), self._started)

    def locate(self, importer: Module, name: str, level: int = 0) -> str | None:
        """The path, without `.py`, of the project module or package that an import means."""
        if (key := (importer, name, level)) not in self._locations:
            self._locations[key] = self._locate(importer, name, level)
        return self._locations[key]

    def _locate(self, importer: Module, name: str, level: int) -> str | None:
        relative = name.replace(".", "/")
        folders = _folders_above(importer.path)
        if level:
            candidates = [posixpath.join(folder, relative) for folder in folders[level - 1 : level]]
            return next((c.rstrip("/") for c in candidates if self.exists(c.rstrip("/"))), None)
        if api.is_tensorflow(name) or not name:
            return None
        # A `src` folder is usually on PYTHONPATH, or installed.
        is_possible = relative.rpartition("/")[2] in self._last_names
        for folder in [*folders, *(posixpath.join(above, "src") for above in folders)] if is_possible else ():
            if self.exists(candidate := posixpath.join(folder, relative)):
                is_importer = f"{candidate}.py" == importer.path
                if not is_importer and (self.module_at(candidate) or not _is_standard(name)):
                    return candidate
        if is_possible and may_be_vendored(name) and (vendor := self._vendor_folder(folders[0], name)):
            return candidate if self.exists(candidate := f"{vendor}/{relative}") else None
        # Programs often extend sys.path by hand; a name that only one file has is that file.
        if "sys.path" not in importer.text or _is_standard(name):
            return None
        matches = [
            path for path in self.modules if path.endswith(f"/{relative}.py") and path != importer.path
        ]
        return matches[0].removesuffix(".py") if len(matches) == 1 else None

    def _vendor_folder(self, beside: str, name: str) -> str | None:
        """A package one folder below its importer, as `third_party/nets`, is reached through PYTHONPATH."""
        package = f"/{name.partition('.')[0]}/__init__.py"
        holders = (path.removesuffix(package) for path in self.modules if path.endswith(package))
        found = [folder for folder in holders if posixpath.dirname(folder) == beside]
        return found[0] if len(found) == 1 else None

    def exists(self, location: str) -> bool:
        return location in self._folders or f"{location}.py" in self.modules

    def module_at(self, location: str) -> Module | None:
        return self.modules.get(f"{location}.py") or self.modules.get(posixpath.join(location, "__init__.py"))

    def loaded_by(self, module: Module, call: ast.Call) -> list[Module]:
        """The modules that a call of `importlib.import_module` may load."""
        if call not in self._loaded:
            trees = _Trees(self.modules | {module.path: module})
            self._loaded[call] = [self.modules[p] for p in dynamic_imports.loadable(module.path, call, trees)]
        return self._loaded[call]

    def imported_by(self, module: Module) -> list[Module]:
        if module not in self._imported:
            found: dict[Module | None, None] = {}
            for name, level in module.imports:
                if not level and api.is_tensorflow(name):
                    continue
                parts = name.split(".")
                for length in range(1, len(parts) + 1):
                    location = self.locate(module, ".".join(parts[:length]), level)
                    found[None if location is None else self.module_at(location)] = None
            for call in module.loading_calls:
                for loaded in self.loaded_by(module, call):
                    found |= dict.fromkeys([*self._packages_between(module, loaded), loaded])
            self._imported[module] = [other for other in found if other and other is not module]
        return self._imported[module]

    def _packages_between(self, importer: Module, module: Module) -> list[Module | None]:
        folders = [f for f in _folders_above(module.path) if f not in _folders_above(importer.path)]
        return [self.modules.get(f"{folder}/__init__.py") for folder in reversed(folders)]

    def closure(self, module: Module) -> list[Module]:
        """The module and every project module that it imports, directly or not."""
        if module not in self._closures:
            found, seen = [module], {module}
            for current in found:
                found += [other for other in self.imported_by(current) if other not in seen]
                seen.update(self.imported_by(current))
            self._closures[module] = found
        return list(self._closures[module])

    def uses_tensorflow(self, module: Module) -> bool:
        return module in self._users

    @functools.cached_property
    def _users(self) -> set[Module]:
        importers = defaultdict(list)
        for module in self.modules.values():
            for other in self.imported_by(module):
                importers[other].append(module)
        found = set(waiting := [module for module in self.modules.values() if module.imports_tensorflow])
        for module in waiting:
            waiting += [other for other in importers[module] if other not in found]
            found.update(importers[module])
        return found

    def entry_modules(self) -> list[Module]:
        """The modules that somebody might start; together they reach every module that uses TensorFlow."""
        return list(self._entry_modules)

    @functools.cached_property
    def _entry_modules(self) -> list[Module]:
        if self._started is not None:
            return [module for path, module in self.modules.items() if path in self._started]
        users = [module for module in self.modules.values() if self.uses_tensorflow(module)]
        imported = {other for module in users for other in self.imported_by(module)}
        entries = [module for module in users if module not in imported or module.has_main_guard]
        reached = {other for module in entries for other in self.closure(module)}
        for module in users:  # import cycles have no unimported member
            if module not in reached:
                entries.append(module)
                reached.update(self.closure(module))
        return entries

    def programs(self) -> list[Project]:
        """Splits the project into parts that share no TensorFlow code, and so migrate independently."""
        groups: dict[Module, set[Module]] = {}  # by their latest entry module
        group_of: dict[Module, Module] = {}
        for entry in self.entry_modules():
            group = set(self.closure(entry))
            for other in {group_of[module] for module in group if module in group_of}:
                group |= groups.pop(other)
            groups[entry] = group
            group_of |= dict.fromkeys(filter(self.uses_tensorflow, group), entry)
        return [Project(sorted(group, key=lambda module: module.path)) for group in groups.values()]


class _Trees(Mapping[str, ast.Module]):
    """Parses only the released modules that are asked for."""

    def __init__(self, modules: Mapping[str, Module]) -> None:
        self._modules = modules

    def __getitem__(self, path: str) -> ast.Module:
        return self._modules[path].tree

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)


@functools.lru_cache(maxsize=4096)
def _folders_above(path: str) -> tuple[str, ...]:
    """From the file's own folder up to the project root, which is the empty string."""
    folders = []
    while path:
        path = posixpath.dirname(path)
        folders.append(path)
    return tuple(folders)


def may_be_vendored(name: str) -> bool:
    """A folder with the name of a well-known package is more likely to wrap it than to be a copy."""
    return not _is_standard(name) and name.partition(".")[0] not in _WELL_KNOWN


def _is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names
