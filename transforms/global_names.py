"""Which of a module's global names are read, and which are bound."""

from __future__ import annotations

import ast
import symtable

from transforms.analysis.project import Module, per_module

_NAMED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)


def is_read(module: Module, name: str) -> bool:
    """Whether the global of this name is read anywhere in the module."""
    loaded, hidden = _spellings(module)
    return name in loaded and (name not in hidden or name in _globals(module)[0])


def is_unbound(module: Module, name: str) -> bool:
    """Whether it is read, though the top level does not bind it."""
    may_be_bound = name in _spellings(module)[1] or name in _imported(module, at_top=True)
    return is_read(module, name) and not (may_be_bound and name in _globals(module)[1])


def _imported(module: Module, *, at_top: bool) -> set[str]:
    aliases = (a for a in module.nodes_of(ast.alias) if (module.parents[a] in module.tree.body) == at_top)
    return {alias.asname or alias.name.partition(".")[0] for alias in aliases}


@per_module
def _spellings(module: Module) -> tuple[set[str], set[str | None]]:
    """The names that are loaded, and those that may be local somewhere. Only these need the symbol table."""
    names = module.nodes_of(ast.Name)
    loaded = {node.id for node in names if type(node.ctx) is not ast.Store}
    hidden: set[str | None] = {node.id for node in names if type(node.ctx) is not ast.Load}
    hidden.update(node.arg for node in module.nodes_of(ast.arg))
    hidden.update(getattr(node, "name", None) for kind in _NAMED for node in module.nodes_of(kind))
    hidden.update(node.rest for node in module.nodes_of(ast.MatchMapping))
    return loaded, hidden | _imported(module, at_top=False)


@per_module
def _globals(module: Module) -> tuple[set[str], set[str]]:
    """The global names that the module reads anywhere, and those that its top level binds."""
    top = symtable.symtable(module.text, module.path, "exec")
    tables = [top]
    for table in tables:
        tables += table.get_children()
    read = (s for table in tables for s in table.get_symbols() if s.is_referenced() and s.is_global())
    bound = (s for s in top.get_symbols() if s.is_assigned() or s.is_imported())
    return {s.get_name() for s in read}, {s.get_name() for s in bound}
