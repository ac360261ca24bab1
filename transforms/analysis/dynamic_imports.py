"""Which of the project's modules `importlib.import_module(setting)` may load."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Mapping

from transforms import naming
from transforms.syntax import walk

_LOADERS = ("import_module", "__import__")
_ANY_NAME = r"[\w.]*"


def loading_calls(tree: ast.Module) -> list[ast.Call]:
    calls = (node for node in walk(tree) if isinstance(node, ast.Call) and node.args)
    return [call for call in calls if ast.unparse(call.func).rpartition(".")[2] in _LOADERS]


def loadable(path: str, call: ast.Call, trees: Mapping[str, ast.Module]) -> list[str]:
    """The paths among `trees` that fit the name, and define all that the module at `path` takes from it."""
    tree, pattern = trees[path], _pattern(call.args[0])
    used = _attributes_used(tree, call)
    if not used and not pattern.replace(_ANY_NAME, ""):
        return []
    found = [
        other
        for other in trees
        if other != path
        and re.search(rf"(^|\.){pattern}$", _dotted(other))
        and used <= _defined(trees[other])
    ]
    # A default such as "models.resnet" shows the folder that the choices are in.
    texts = {n.value for n in walk(tree) if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    named = (other for other in found if any(f".{_dotted(other)}".endswith(f".{text}") for text in texts))
    folders = {posixpath.dirname(other) for other in named}
    return sorted(other for other in found if not folders or posixpath.dirname(other) in folders)


def _dotted(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _pattern(name: ast.expr) -> str:
    match name:
        case ast.Constant(str(text)):
            return _ANY_NAME.join(map(re.escape, re.split(r"%s|\{\w*\}", text.lstrip("."))))
        case ast.BinOp(left, ast.Add(), right):
            return _pattern(left) + _pattern(right)
        case ast.BinOp(template, ast.Mod()) | ast.Call(ast.Attribute(template, "format")):
            return _pattern(template)
        case ast.JoinedStr(parts):
            return "".join(map(_pattern, parts))
    return _ANY_NAME


def _attributes_used(tree: ast.Module, call: ast.Call) -> set[str]:
    holders = {ast.unparse(call)}
    for node in walk(tree):
        if isinstance(node, ast.Assign) and node.value is call:
            holders.update(map(ast.unparse, node.targets))
    reads = (n for n in walk(tree) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Load))
    return {node.attr for node in reads if ast.unparse(node.value) in holders and node.attr[:2] != "__"}


def _defined(tree: ast.Module) -> set[str]:
    found: set[str] = set()
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found.add(statement.name)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            found.update(alias.asname or alias.name for alias in statement.names)
        else:
            found |= naming.variables(statement)
    return found
