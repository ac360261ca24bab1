"""NumPy calls that need more than a new name."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.legacy.sources import Source, argument, constant_of
from transforms.legacy.splices import Fix
from transforms.syntax import callee_of, last_name, walk

_CONSTANTS = {"numpy.NINF": "-{}.inf", "numpy.PZERO": "0.0", "numpy.NZERO": "-0.0"}
_SIZE_POSITIONS = {"rand": 0, "randn": 0, "random": 0, "choice": 1, "randint": 2, "uniform": 2, "normal": 2}
_TO_SCALAR = ("squeeze", "item")
_STACKING = ("numpy.stack", "numpy.vstack", "numpy.hstack", "numpy.dstack", "numpy.column_stack")


def fixes(source: Source) -> Iterator[Fix]:
    for node, fix in (*_arguments(source), *_functions(source), *_bytes(source), *_scalars(source)):
        if not source.is_guarded(node):
            yield fix


def _arguments(source: Source) -> Iterator[tuple[ast.AST, Fix]]:
    for call in source.calls("numpy.reshape"):
        for keyword in (keyword for keyword in call.keywords if keyword.arg == "newshape"):
            start = source.span(keyword)[0]
            if len(call.args) == 1 and keyword is call.keywords[0]:  # by position, every NumPy takes it
                yield call, Fix([(start, source.text.index("=", start) + 1, "")])
            elif not call.args and call.keywords[0].arg == "a" and keyword is call.keywords[1]:
                starts = (source.span(call.keywords[0])[0], start)
                yield call, Fix([(first, source.text.index("=", first) + 1, "") for first in starts])
    for call in source.calls("numpy.array"):
        copies = [keyword.value for keyword in call.keywords if keyword.arg == "copy"]
        if copies and constant_of(copies[0]) is False:  # it now means never, where it meant if needed
            yield call, Fix([source.replacing(copies[0], "None")])
    for call in source.calls(*_STACKING):
        given = argument(call, 0)
        if isinstance(given, ast.GeneratorExp):
            start, end = source.span(given)
            brackets = ("([", "])") if end == source.span(call)[1] else ("[", "]")
            yield call, Fix([(start, start + 1, brackets[0]), (end - 1, end, brackets[1])])
        elif isinstance(given, ast.Call) and source.name_of(given.func) in ("builtins.map", "builtins.zip"):
            yield call, Fix(source.wrapping(given, "list("))


def _functions(source: Source) -> Iterator[tuple[ast.AST, Fix]]:
    for call in source.calls("numpy.asscalar"):
        if len(call.args) == 1:
            yield call, Fix([source.replacing(call, f"{source.operand(call.args[0])}.item()")])
    for call in source.calls("numpy.alen"):
        yield call, Fix([source.replacing(call.func, "len")])
    for call in source.calls("numpy.asfarray", "numpy.in1d", "numpy.rank"):
        if not isinstance(function := call.func, ast.Attribute) or not call.args:
            continue
        if function.attr == "rank":
            yield call, Fix([source.renaming(function, "ndim")])
        elif function.attr == "in1d":  # it flattened its first argument
            end = source.span(call)[1]
            yield call, Fix([source.renaming(function, "isin"), (end, end, ".ravel()")])
        else:
            typed = [] if argument(call, 1, "dtype") else [source.appending(call, "dtype=float")]
            yield call, Fix([source.renaming(function, "asarray"), *typed])
    if not source.words.isdisjoint(("NINF", "PZERO", "NZERO")):
        for node in source.nodes(ast.Attribute):
            if template := _CONSTANTS.get(source.name_of(node)):
                text = template.format(source.code(node.value))
                is_operand = isinstance(source.parent(node), ast.BinOp | ast.Attribute)
                yield node, Fix([source.replacing(node, f"({text})" if is_operand else text)])


def _scalars(source: Source) -> Iterator[tuple[ast.AST, Fix]]:
    """Since NumPy 2.4, an array of one item is no number. Only a draw of that size is known to be one."""
    for call in source.calls("builtins.int", "builtins.float") if "random" in source.words else ():
        given = call.args[0] if call.args else None
        if given is None or isinstance(given, ast.Subscript) or last_name(callee_of(given)) in _TO_SCALAR:
            continue
        inside = (node for value in source.values_of(given) for node in walk(value))
        if numpy := next(filter(None, (_numpy_if_one_draw(source, node) for node in inside)), None):
            yield call, Fix(source.wrapping(given, f"{numpy}.squeeze("))


def _numpy_if_one_draw(source: Source, node: ast.AST) -> str | None:
    match node:
        case ast.Call(ast.Attribute(ast.Attribute(numpy, "random"), name)) if (
            source.name_of(numpy) == "numpy"
        ):
            size = argument(node, _SIZE_POSITIONS[name], "size") if name in _SIZE_POSITIONS else None
            return source.code(numpy) if size and constant_of(size) == 1 else None
    return None


def _bytes(source: Source) -> Iterator[tuple[ast.AST, Fix]]:
    for call, method in source.method_calls("tostring"):
        if not call.args and not source.name_of(method) and not source.sources.defines("tostring"):
            yield call, Fix([source.renaming(method, "tobytes")])
    for call in source.calls("numpy.fromstring"):
        separator = argument(call, 3, "sep")
        if separator is None and isinstance(call.func, ast.Attribute):
            end = source.span(call)[1]  # the copy is writable, as fromstring's result was
            yield call, Fix([source.renaming(call.func, "frombuffer"), (end, end, ".copy()")])
