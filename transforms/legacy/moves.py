"""Follows names to where they have moved: in the import if it can be done there, else at each use."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from transforms.legacy.sources import Source, bound_name
from transforms.legacy.splices import Fix, Splice
from transforms.syntax import Import

_LOADED_WITH_PARENT = ("numpy.", "os.path", "PIL.Image.")


class Moves:
    """`table` maps full names, of modules or of their members, to new ones. The longest match counts."""

    def __init__(self, table: Mapping[str, str]) -> None:
        self.table = table
        self._last_words = {name.rpartition(".")[2] for name in table}

    def moved(self, name: str) -> str | None:
        old = name
        while old and old not in self.table:
            old = old.rpartition(".")[0]
        return self.table[old] + name.removeprefix(old) if old else None

    def uses(self, source: Source) -> Iterator[tuple[ast.alias | ast.Name | ast.Attribute, str]]:
        """Each import or mention of a name that has moved, with that name, unless the author guards it."""
        if self._last_words.isdisjoint(source.words):
            return
        for alias in source.nodes(ast.alias):
            if self.moved(name := source.imported(alias)) and not source.is_guarded(alias):
                yield alias, name
        for node in source.nodes(ast.Name):
            if (
                node.id in self._last_words
                and isinstance(node.ctx, ast.Load)
                and source.is_free(node.id, node)
            ):
                names = (f"{module}.{node.id}" for module in ["builtins", *source.stars_of(node)])
                if (name := next((n for n in names if n in self.table), "")) and not source.is_guarded(node):
                    yield node, name
        for member in source.nodes(ast.Attribute):
            if member.attr in self._last_words and isinstance(member.ctx, ast.Load):
                name = source.name_of(member)
                if name in self.table and not self._is_left(source, member, name):
                    yield member, name

    def _is_left(self, source: Source, member: ast.Attribute, name: str) -> bool:
        parent = source.parent(member)
        has_longer_match = isinstance(parent, ast.Attribute) and f"{name}.{parent.attr}" in self.table
        owner, binders = source.lookup(_root(member).id, member)
        return has_longer_match or source.is_guarded(member) or any(map(owner.is_guarded, binders))

    def fixes(self, source: Source) -> Iterator[Fix]:
        """Uses come first. An import changes once none of them needs its old meaning."""
        uses = list(self.uses(source))
        mentions = [(node, name) for node, name in uses if not isinstance(node, ast.alias)]
        for node, name in mentions:
            text, imports = _spelled(source, node, self.table[name])
            yield Fix([source.replacing(node, text)] if text != source.code(node) else [], imports)
        if not mentions:
            aliases = {node for node, _ in uses}
            for statement in source.import_statements:
                if not aliases.isdisjoint(statement.names):
                    yield self._import(source, statement)

    def _import(self, source: Source, statement: Import) -> Fix:
        splices: list[Splice] = []
        names: dict[str, list[str]] = {}  # by the start of their statement
        old_start = f"from {statement.module} import" if isinstance(statement, ast.ImportFrom) else "import"
        for alias in statement.names:
            new = self.moved(source.imported(alias))
            start, text = self._alias(source, alias, new, splices) if new else (old_start, ast.unparse(alias))
            if start:
                names.setdefault(start, []).append(text)
        lines = [f"{start} {', '.join(texts)}" for start, texts in names.items()]
        present = {ast.unparse(n) for n in source.module.tree.body if isinstance(n, Import)}
        later = {ast.unparse(n) for n in source.import_statements if n.lineno > statement.lineno}
        return Fix([source.restating(statement, [s for s in lines if s not in present - later]), *splices])

    def _alias(self, source: Source, alias: ast.alias, new: str, splices: list[Splice]) -> tuple[str, str]:
        """The start of the new import, and the rest. Adds to `splices` if the name is to change as well."""
        package, _, last = new.rpartition(".")
        if alias.name == "*":
            return f"from {package} import", "*"
        is_plain = isinstance(source.parent(alias), ast.Import) and not alias.asname
        if is_plain and "." in alias.name:
            return "import", new
        local, wanted = bound_name(alias), new if is_plain else last
        uses = [n for n in source.nodes(ast.Name) if n.id == local and alias in source.lookup(local, n)[1]]
        if not alias.asname and local != wanted and _may_rename(source, alias, uses, wanted):
            splices += (source.replacing(use, wanted) for use in uses)
            local = wanted
        if package == "builtins" and local == last:
            return "", ""
        if local == new:
            return "import", new
        return f"from {package} import" if package else "import", last + (f" as {local}" * (local != last))


def _may_rename(source: Source, alias: ast.alias, uses: list[ast.Name], wanted: str) -> bool:
    local, root = bound_name(alias), wanted.partition(".")[0]
    others = (other for other in source.sources if other is not source and local in other.words)
    is_exported = any(source in other.visible for other in others)
    has_one_binding = len(source.lookup(local, alias)[1]) == 1
    return has_one_binding and not is_exported and all(_is_usable(source, root, n) for n in [alias, *uses])


def _is_usable(source: Source, name: str, place: ast.AST) -> bool:
    """Whether the name is free, or is already the module of that name."""
    owner, binders = source.lookup(name, place)
    return all(isinstance(node, ast.alias) and owner.meaning(node) == name for node in binders)


def _root(expr: ast.expr) -> ast.Name:
    while isinstance(expr, ast.Attribute):
        expr = expr.value
    assert isinstance(expr, ast.Name)
    return expr


def _spelled(source: Source, node: ast.Name | ast.Attribute, new: str) -> tuple[str, list[str]]:
    """How to say `new` in the place of `node`, and the imports for that."""
    module, _, last = new.rpartition(".")
    root = _root(node)
    if (module == "builtins" or module in source.stars_of(root)) and source.is_free(last, node):
        return last, []
    if isinstance(node, ast.Name) and node.id == last:
        return last, [f"from {module} import {last}"]
    wanted = module or new
    imports = [] if source.has_import(wanted) else [f"import {wanted}"]
    meaning = source.name_of(root)
    if meaning and f"{module}.".startswith(f"{meaning}."):
        is_loaded = module == meaning or module.startswith(_LOADED_WITH_PARENT)
        return root.id + new.removeprefix(meaning), [] if is_loaded else imports
    if _is_usable(source, new.partition(".")[0], node):
        return new, imports
    local = wanted.replace(".", "_") + "_module"
    return local + new.removeprefix(wanted), [f"import {wanted} as {local}"] * source.is_free(local, node)
