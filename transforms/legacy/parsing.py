"""Parses a module of either Python."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from transforms.analysis.project import Module, parse, parse_ahead
from transforms.legacy.python2_syntax import keyword_splices, syntax_splices, tab_splices
from transforms.legacy.splices import own_lines, spliced

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
_ODD_PRINT = re.compile(r"\bprint *(>>|[-+]|\(.*\) *[%+*.])")


@dataclass
class Parsed:
    module: Module
    origins: list[int]  # for each line, its number in the user's file
    was_python2: bool = False
    had_old_print: bool = False  # in a form that Python 3 parses, so it may just be a slip
    is_readable: bool = True
    is_shared: bool = False  # by programs that migrate apart, and may be of either Python


def parse_any(path: str, text: str) -> Parsed:
    """Parses Python 3, or else Python 2 as Python 3. Raises what stopped the attempt that came furthest."""
    origins = own_lines(text)
    try:
        return _with_print_mended(parse(path, text), origins)
    except SyntaxError as error:
        failure = error
    for splices_of in (keyword_splices, syntax_splices, tab_splices):
        text, origins = spliced(text, origins, splices_of(text))
        try:
            module = parse(path, text)
        except SyntaxError as error:
            error.lineno = origins[min(error.lineno or 1, len(origins)) - 1]
            failure = max(failure, error, key=lambda found: found.lineno or 0)
        else:
            if splices_of is keyword_splices:
                return _with_print_mended(module, origins)
            return Parsed(module, origins, was_python2=True)
    raise failure


def first_look(name: str, text: str) -> Module:
    """For its imports. The rewriter then need not parse it again."""
    try:
        return Module(name, text, parse_ahead(text))
    except SyntaxError:
        return parse_any(name, text).module


def _with_print_mended(module: Module, origins: list[int]) -> Parsed:
    if not _misreads_print(module):
        return Parsed(module, origins)
    text, origins = spliced(module.text, origins, syntax_splices(module.text))
    return Parsed(parse(module.path, text), origins, had_old_print=True)


def _misreads_print(module: Module) -> bool:
    """`print >>f, x` and `print ("%d") % x` parse as Python 3, and then fail."""
    if "print_function" in module.text or "print" not in module.text or not _ODD_PRINT.search(module.text):
        return False
    for node in module.statements:
        first: ast.AST | None = node.value if isinstance(node, ast.Expr) else None
        first = first.elts[0] if isinstance(first, ast.Tuple) and first.elts else first
        if isinstance(first, ast.BinOp) or isinstance(getattr(first, "func", None), ast.Attribute):
            while isinstance(first, ast.BinOp | ast.Call | ast.Attribute):
                first = next(ast.iter_child_nodes(first))
            if isinstance(first, ast.Name) and first.id == "print":
                return True
    return False
