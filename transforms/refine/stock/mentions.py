"""Where a program mentions a name, and which mentions are of one variable or function."""

from __future__ import annotations

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterator

from transforms.analysis.project import Module, Project
from transforms.refine.draft import dotted
from transforms.syntax import COMPREHENSIONS

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_NAMESPACES = (*_FUNCTIONS, *COMPREHENSIONS)
_LIBRARIES = ("tf", "keras", "tf2_support", "np", "numpy", "math")


def last_name(expr: ast.AST) -> str:
    return expr.id if isinstance(expr, ast.Name) else expr.attr if isinstance(expr, ast.Attribute) else ""


def is_library(name: str) -> bool:
    return name.partition(".")[0] in _LIBRARIES and ".FLAGS." not in name


def decorators(module: Module, function: ast.AST) -> set[str]:
    listed = getattr(function, "decorator_list", ())
    return {dotted(module, each.func if isinstance(each, ast.Call) else each) for each in listed}


def scopes_around(module: Module, node: ast.AST, kinds: tuple[type, ...] = _FUNCTIONS) -> list[ast.AST]:
    """The functions that the node runs in, innermost first, and the module."""
    scopes, inner = [], node
    for outer in module.ancestors(node):
        is_default = isinstance(inner, ast.arguments) and not isinstance(node, ast.arg)
        is_outside = is_default or inner in getattr(outer, "decorator_list", ())
        if isinstance(outer, (*kinds, ast.Module)) and not is_outside:
            scopes.append(outer)
        inner = outer
    return scopes


class Mentions:
    def __init__(self, project: Project) -> None:
        self._modules = list(project.modules.values())
        self._mentions = functools.cache(_mentions)
        self._owners = functools.cache(self._find_owners)
        self._variables = functools.cache(self._find_variables)

    def mentions(self, name: str) -> Iterator[tuple[Module, ast.AST]]:
        """Every variable, attribute, parameter, keyword, import and definition of this name."""
        for module in self._modules:
            if name in module.text:
                yield from ((module, node) for node in self._mentions(module).get(name, ()))

    def same_variable(self, module: Module, name: ast.Name) -> list[ast.AST]:
        """The mentions of the variable in its own module."""
        return self._variables(module, name.id)[self._home(module, name, name.id)]

    def _find_variables(self, module: Module, name: str) -> dict[ast.AST, list[ast.AST]]:
        by_home = defaultdict(list)
        for node in self._mentions(module)[name]:
            if not isinstance(node, ast.Attribute | ast.keyword | ast.Constant):
                by_home[self._home(module, node, name)].append(node)
        return by_home

    def _home(self, module: Module, node: ast.AST, name: str) -> ast.AST:
        owners = self._owners(module, name)
        return next((s for s in scopes_around(module, node, _NAMESPACES) if s in owners), module.tree)

    def _find_owners(self, module: Module, name: str) -> set[ast.AST]:
        """The scopes that have a variable of this name."""
        mentions = [node for node in self._mentions(module)[name] if not isinstance(node, ast.Attribute)]
        binding = {scopes_around(module, node, _NAMESPACES)[0] for node in mentions if binds(node)}
        declarations = (node for node in mentions if isinstance(node, ast.Global | ast.Nonlocal))
        return binding - {scopes_around(module, node)[0] for node in declarations}

    def calls_of(self, module: Module, function: ast.AST) -> list[tuple[Module, ast.Call]] | None:
        """The calls that may be of the function. None if it may also be called in other ways."""
        if not isinstance(function, ast.FunctionDef):
            return None
        name, owner = function.name, module.parents[function]
        if name == "__init__" and isinstance(owner, ast.ClassDef):
            name = owner.name
        elif name.startswith("__") or name in ("call", "build"):
            return None
        found = []
        for user, node in self.mentions(name):
            parent = user.parents[node]
            if isinstance(node, ast.alias) and node.asname:
                return None
            if isinstance(node, ast.Name | ast.Attribute) and not is_library(dotted(user, node)):
                if isinstance(parent, ast.Call) and parent.func is node:
                    found.append((user, parent))
                elif not binds(node) and not _is_harmless_mention(user, node, parent):
                    return None
        return found


def _mentions(module: Module) -> dict[str, list[ast.AST]]:
    """Also the strings that may name a flag or a field."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for node in module.nodes:
        match node:
            case ast.Name(name) | ast.Attribute(_, name) | ast.arg(name) | ast.keyword(str(name)):
                found[name].append(node)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                found[name].append(node)
            case ast.alias(name, other):
                for each in {name, other or name}:
                    found[each].append(node)
            case ast.Global(names) | ast.Nonlocal(names):
                for name in names:
                    found[name].append(node)
            case ast.Constant(str(text)) if _names_fields(module, node):
                for name in re.findall(r"\w+", text.lstrip("-").replace("-", "_")):
                    found[name].append(node)
    return found


def _names_fields(module: Module, text: ast.Constant) -> bool:
    call = next((outer for outer in module.ancestors(text) if isinstance(outer, ast.Call)), None)
    name = last_name(call.func) if call else ""
    if call and (name.startswith("DEFINE_") or name == "add_argument"):
        parent = module.parents[text]
        is_name = text in call.args[:1] or (text in call.args and str(text.value).startswith("--"))
        return is_name or (isinstance(parent, ast.keyword) and parent.arg in ("dest", "name"))
    return name.lower() == "namedtuple"


def binds(node: ast.AST) -> bool:
    is_definition = isinstance(node, ast.arg | ast.alias | ast.FunctionDef | ast.ClassDef)
    return is_definition or isinstance(getattr(node, "ctx", None), ast.Store)


def _is_harmless_mention(module: Module, node: ast.AST, parent: ast.AST) -> bool:
    """One that leads to no call with other arguments than those in sight."""
    if isinstance(parent, ast.Call):
        return dotted(module, parent.func) in ("super", "isinstance", "tf2_support.run_app")
    if isinstance(parent, ast.Assign):  # self.step = step
        return all(last_name(target) == last_name(node) for target in parent.targets)
    return isinstance(parent, ast.Attribute) and parent.attr != "__init__"
