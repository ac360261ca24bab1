"""Copies the networks of `slim.nets` that a program uses into its project, to migrate like its own code."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Callable

from transforms.analysis.project import Module, Project, parse
from transforms.editing import Editor
from transforms.findings import Code, Finding, finding_at
from transforms.syntax import Import, import_of_only

PACKAGE = "slim_nets"
Library = Callable[[str], str | None]
SOURCE_FOLDER = "contrib/slim/python/slim/nets"
_HOME = re.compile(r"(tensorflow\.contrib\.slim\.(python\.slim\.)?|tf_slim\.)nets\b")


def imports_networks(module: Module) -> bool:
    return any(_HOME.match(name) for name, _ in module.imports)


def adopt_networks(project: Project, library: Library | None) -> tuple[Project, list[Finding]]:
    texts: dict[str, str] = {}
    wanted: dict[str, tuple[Module, ast.AST]] = {}
    for module in project.modules.values():
        if imports_networks(module):
            editor = Editor(module)
            wanted |= {name: (module, node) for name, node in _redirect(editor)}
            if (text := editor.result()) != module.text:
                texts[module.path] = text
    if not texts:
        return project, []
    folder = posixpath.join(posixpath.commonpath([posixpath.dirname(path) for path in texts]), PACKAGE)
    used = sorted(wanted)
    waiting = list(used)
    for name in waiting:
        path = f"{folder}/{name}.py"
        source = library and library(f"{SOURCE_FOLDER}/{name}.py")
        if not source:
            module, node = wanted.get(name) or next(iter(wanted.values()))
            message = f"the source of slim.nets.{name} was not found in TF 1.15"
            return project, [
                finding_at(module.path, node, Code.MISSING_LIBRARY, message, "pass --tf1-python")
            ]
        editor = Editor(parse(path, source))
        waiting += [other for other, _ in _redirect(editor, ".") if other not in waiting]
        texts[path] = editor.result()
    docstring = '"""The networks of TF-Slim that this project uses, migrated from TensorFlow 1.15."""\n'
    exports = f"from . import {', '.join(used)}\n\n__all__ = {list(used)!r}\n"
    texts[f"{folder}/__init__.py"] = docstring + (exports if used else "")
    return project.with_texts(texts), []


def _redirect(editor: Editor, package: str = PACKAGE) -> list[tuple[str, ast.AST]]:
    """Points the module's imports at the copy. Returns the networks that it names, and where."""
    found: list[tuple[str, ast.AST]] = []
    names: set[str] = set()  # what the module calls the package
    for node in editor.module.statements:
        if isinstance(node, ast.ImportFrom) and (match := _HOME.match(node.module or "")):
            inner = (node.module or "")[match.end() :].lstrip(".")
            found += [(inner or alias.name, node) for alias in node.names]
            source = f"{package.rstrip('.')}.{inner}" if inner else package
            editor.replace(node, f"from {source} import {', '.join(map(ast.unparse, node.names))}\n")
        elif isinstance(node, Import):
            for network, local in _redirect_whole_modules(editor, node):
                if network:
                    found.append((network, node))
                elif local:
                    names.add(local)
    return found + _redirect_attributes(editor, names) if editor.rewrites else found


def _redirect_whole_modules(editor: Editor, statement: Import) -> list[tuple[str, str | None]]:
    """Returns each network that is imported (empty for the package), and the name that it gets."""
    prefix = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
    ours = [alias for alias in statement.names if _HOME.match(prefix + alias.name)]
    imported = [
        (_HOME.sub("", prefix + alias.name).lstrip("."), alias.asname or (alias.name if prefix else None))
        for alias in ours
    ]
    if ours:
        text = import_of_only(statement, [alias for alias in statement.names if alias not in ours])
        for network, local in imported:
            source = f"{PACKAGE}.{network}" if network else PACKAGE
            text += f"import {source} as {local}\n" if local else f"import {source}\n"
        editor.replace(statement, text)
    return imported


def _redirect_attributes(editor: Editor, names: set[str]) -> list[tuple[str, ast.AST]]:
    """Finds `nets.vgg` under any of the package's names, and redirects `slim.nets.vgg`."""
    found: list[tuple[str, ast.AST]] = []
    for node in editor.module.nodes:
        if isinstance(node, ast.Attribute):
            owner = node.value
            through_slim = (
                isinstance(owner, ast.Attribute)
                and owner.attr == "nets"
                and "slim" in ast.unparse(owner.value)
            )
            if through_slim:
                editor.replace(owner, min(names, default=PACKAGE))
            if through_slim or (isinstance(owner, ast.Name) and owner.id in names):
                found.append((node.attr, node))
    return found
