"""Warns where Python 2 code still runs, or fails only later, because something means something else."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.findings import Code, Finding, finding_at
from transforms.legacy.sources import Source, argument, constant_of
from transforms.syntax import walk

_TEXT_ENCODINGS = ("utf", "ascii", "latin", "gb")
_LOST_METHODS = {
    "__cmp__": "define __eq__ and __lt__",
    "__getslice__": "handle slices in __getitem__",
    "__unicode__": "name it __str__",
}


def changed_meanings(source: Source) -> Iterator[Finding]:
    for node, message, advice in (*_calls(source), *_text(source), *_names(source)):
        if not source.is_guarded(node):
            yield finding_at(source.path, node, Code.PYTHON2_MEANING, message, advice)


def _calls(source: Source) -> Iterator[tuple[ast.AST, str, str]]:
    for call in source.calls("builtins.round"):
        if len(call.args) == 1:
            message = (
                "Python 2 rounded halves away from zero, to a float; Python 3 rounds them to an even int"
            )
            yield call, message, "use math.floor(x + 0.5) if a half can occur"
    for call in source.calls("builtins.map"):
        if call.args and ast.unparse(call.args[0]) == "None":
            yield call, "Python 3 has no map(None, ...)", "use itertools.zip_longest"
    for call in source.calls("builtins.filter"):
        if "str." in ast.unparse(call.args[0] if call.args else call):
            yield call, "Python 2's filter gave a string for a string", 'use "".join(filter(...))'
    for call, _ in source.method_calls("next"):
        if not call.args and source.sources.defines("next"):
            yield call, "Python 3's generators and files have no next method", "use next(x) if this is one"


def _text(source: Source) -> Iterator[tuple[ast.AST, str, str]]:
    message = "Python 2's strings were bytes, and Python 3's cannot be decoded"
    advice = "drop the decoding if this is text already, and give the encoding to open()"
    for call, _ in source.method_calls("decode"):
        if str(constant_of(argument(call, 0))).lower().startswith(_TEXT_ENCODINGS):
            yield call, message, advice
    yield from ((call, message, advice) for call in source.calls("builtins.unicode") if len(call.args) > 1)
    for call in source.calls("StringIO.StringIO", "cStringIO.StringIO"):
        yield call, "Python 2's StringIO also held bytes", "use io.BytesIO if this holds an image or a file"


def _names(source: Source) -> Iterator[tuple[ast.AST, str, str]]:
    for function in source.nodes(ast.FunctionDef):
        if function.name in _LOST_METHODS:
            yield function, f"Python 3 never calls {function.name}", _LOST_METHODS[function.name]
    for comprehension in source.nodes(ast.ListComp):
        targets = (node for loop in comprehension.generators for node in walk(loop.target))
        for target in (node for node in targets if isinstance(node, ast.Name)):
            if use := _leaked_use(source, comprehension, target):
                message = f"Python 2 let the comprehension of line {target.lineno} overwrite {target.id}"
                yield use, message, "check which value is meant here"


def _leaked_use(source: Source, comprehension: ast.ListComp, target: ast.Name) -> ast.Name | None:
    """The first later read in the same scope that no other binding comes before."""
    end = source.span(comprehension)[1]
    later = [source.span(b)[0] for b in source.lookup(target.id, target)[1] if source.span(b)[0] > end]
    for use in sorted(source.uses_of(target), key=source.span):
        if end < source.span(use)[0] < min(later, default=len(source.text)):
            loops = (
                loop for outer in source.module.ancestors(use) for loop in getattr(outer, "generators", ())
            )
            is_own = any(getattr(n, "id", "") == use.id for loop in loops for n in walk(loop.target))
            if not is_own and source.scope_of(use) is source.scope_of(target):
                return use
    return None
