"""Calls and methods that Python 3 does not have, and that take more than a new name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from transforms.legacy.flows import last_name
from transforms.legacy.sources import Source, argument, constant_of
from transforms.legacy.splices import Fix
from transforms.syntax import nodes_of_scope, walk

_DICT_METHODS = {f"{kind}{part}": part for kind in ("iter", "view") for part in ("keys", "values", "items")}
_SPECIAL_METHODS = {"next": "__next__", "__nonzero__": "__bool__", "__div__": "__truediv__"}
_MERGED_TYPES = {"long": "int", "unicode": "str"}
_LOOSER_THAN_IN = (ast.stmt, ast.BoolOp, ast.IfExp, ast.comprehension, ast.Lambda, ast.Call, ast.keyword)
SHEBANG = re.compile(r"#!.*\bpython(2[\d.]*)")
_SET_MAKERS = ("set", "frozenset", "keys", "items", "difference", "union", "intersection")
_OPENERS = ("builtins.open", "builtins.file")
_PICKLE_LOADS = ("pickle.load", "pickle.loads", "six.moves.cPickle.load", "six.moves.cPickle.loads")


def python2_only(source: Source) -> Iterator[tuple[ast.AST, str, Fix]]:
    """What fails under any Python 3, with its name and its fix."""
    for finder in (_dict_methods, _has_key, _default_encoding, _builtin_calls, _comparisons):
        yield from (found for found in finder(source) if not source.is_guarded(found[0]))


def fixes(source: Source) -> Iterator[Fix]:
    """For any module: none of these changes what worked."""
    yield from (fix for _, _, fix in python2_only(source))
    yield from _type_tuples(source)
    yield from _next_calls(source, only_evident=True)
    yield from _draws(source)
    yield from _loose_continuations(source)
    yield from _late_globals(source)
    for call, method in source.method_calls("isAlive"):
        if not call.args and not source.sources.defines("isAlive"):
            yield Fix([source.renaming(method, "is_alive")])
    for call in source.calls(*_OPENERS):
        mode = argument(call, 1, "mode")
        if mode and constant_of(mode) in ("U", "rU"):
            yield Fix([source.replacing(mode, source.code(mode).replace("r", "").replace("U", "r"))])


def python2_fixes(source: Source) -> Iterator[Fix]:
    """For a module that ran under Python 2 alone, where these meant something else."""
    if shebang := SHEBANG.match(source.text):
        yield Fix([(*shebang.span(1), "3")])
    yield from _next_calls(source, only_evident=False)
    yield from _special_methods(source)
    yield from _metaclasses(source)
    yield from _file_modes(source)
    for call in source.calls(*_PICKLE_LOADS):
        if len(call.args) == 1 and not call.keywords and not source.is_guarded(call):
            # The only encoding under which Python 2's strings and arrays both load.
            yield Fix([source.appending(call, 'encoding="latin1"')])


def evaluate_input(source: Source) -> Iterator[Fix]:
    """Must come before `raw_input` is renamed."""
    for call in source.calls("builtins.input"):
        parent = source.parent(call)
        if not isinstance(parent, ast.Expr) and last_name(getattr(parent, "func", parent)) != "eval":
            yield Fix(source.wrapping(call, "eval("))


def _dict_methods(source: Source) -> Iterator[tuple[ast.AST, str, Fix]]:
    for call, method in source.method_calls(*_DICT_METHODS):
        if not call.args and not source.sources.defines(method.attr):
            splices = [source.renaming(method, _DICT_METHODS[method.attr])]
            parent = source.parent(call)
            is_stepped = last_name(getattr(parent, "func", parent)) == "next" or isinstance(
                parent, ast.Assign
            )
            if method.attr.startswith("iter") and is_stepped:
                splices += source.wrapping(call, "iter(")
            yield call, method.attr, Fix(splices)


def _has_key(source: Source) -> Iterator[tuple[ast.AST, str, Fix]]:
    for call, method in source.method_calls("has_key"):
        if len(call.args) == 1 and not source.sources.defines("has_key"):
            whole: ast.AST = call
            parent = source.parent(call)
            if is_negated := isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not):
                whole, parent = parent, source.parent(parent)
            text = f"{source.operand(call.args[0])} {'not in' if is_negated else 'in'} "
            text += source.operand(method.value)
            is_bare = isinstance(parent, _LOOSER_THAN_IN) and "\n" not in text
            yield call, "has_key", Fix([source.replacing(whole, text if is_bare else f"({text})")])


def _default_encoding(source: Source) -> Iterator[tuple[ast.AST, str, Fix]]:
    for call in source.calls("sys.setdefaultencoding", "builtins.reload"):
        statement = source.parent(call)
        is_other_reload = last_name(call.func) == "reload" and list(map(source.name_of, call.args)) != ["sys"]
        if isinstance(statement, ast.Expr) and not is_other_reload:
            yield call, last_name(call.func), Fix([source.restating(statement, [])])


def _builtin_calls(source: Source) -> Iterator[tuple[ast.AST, str, Fix]]:
    for call in source.calls("builtins.file", "builtins.execfile", "builtins.cmp"):
        name, given = last_name(call.func), call.args
        if not isinstance(call.func, ast.Name) or source.stars_of(call.func) or not given:
            continue
        if name == "file":
            yield call, name, Fix([source.replacing(call.func, "open")])
        elif name == "execfile":
            splices = [source.replacing(call.func, "exec"), *source.wrapping(given[0], "open(", ").read()")]
            yield call, name, Fix(splices)
        elif len(given) == 2:
            a, b = map(source.operand, given)
            yield call, name, Fix([source.replacing(call, f"(int({a} > {b}) - int({a} < {b}))")])


def _comparisons(source: Source) -> Iterator[tuple[ast.AST, str, Fix]]:
    """Sorting by a function of two items."""
    sorts = [(call, 1) for call in source.calls("builtins.sorted")]
    for call, position in sorts + [(call, 0) for call, _ in source.method_calls("sort")]:
        function = argument(call, position, "cmp")
        if function is None or any(keyword.arg == "key" for keyword in call.keywords):
            continue
        is_positional = function in call.args
        if is_positional and (
            call.args[-1] is not function or not (position or isinstance(function, ast.Lambda))
        ):
            continue
        start, end = source.span(function)
        first = start if is_positional else source.span(source.parent(function))[0]
        splices = [(first, start, "key=functools.cmp_to_key("), (end, end, ")")]
        yield call, "cmp", source.fix(*splices, needs="functools")


def _type_tuples(source: Source) -> Iterator[Fix]:
    """`(int, long)` is just `int`."""
    if not source.words.isdisjoint(_MERGED_TYPES):
        for node in source.nodes(ast.Tuple):
            names = [source.name_of(item).removeprefix("builtins.") for item in node.elts]
            kept = [i for i, n in zip(node.elts, names, strict=True) if _MERGED_TYPES.get(n) not in names]
            is_test = last_name(getattr(source.parent(node), "func", node)) == "isinstance"
            if len(kept) < len(names) and is_test and not source.is_guarded(node):
                text = ", ".join(map(source.code, kept))
                yield Fix([source.replacing(node, text if len(kept) == 1 else f"({text})")])


def _next_calls(source: Source, *, only_evident: bool) -> Iterator[Fix]:
    for call, method in source.method_calls("next"):
        if call.args or call.keywords or not source.is_free("next", call) or source.is_guarded(call):
            continue
        values = source.values_of(method.value)
        is_evident = bool(values) and all(_is_iterator(source, value) for value in values)
        has_own_method = source.sources.defines("next") or source.sources.imports("tarfile")
        if is_evident or not (only_evident or has_own_method):
            yield Fix([source.replacing(call, f"next({source.code(method.value)})")])


def _is_iterator(source: Source, expr: ast.expr) -> bool:
    if not isinstance(expr, ast.Call):
        return isinstance(expr, ast.GeneratorExp)
    if source.name_of(expr.func).startswith(("builtins.iter", "builtins.open", "itertools.", "csv.")):
        return True
    functions = source.lookup(expr.func.id, expr)[1] if isinstance(expr.func, ast.Name) else []
    return any(isinstance(node, ast.Yield) for function in functions for node in walk(function))


def _special_methods(source: Source) -> Iterator[Fix]:
    for owner in source.nodes(ast.ClassDef):
        for method in owner.body:
            if not isinstance(method, ast.FunctionDef) or method.name not in _SPECIAL_METHODS:
                continue
            new, indentation = _SPECIAL_METHODS[method.name], source.indentation(method)
            if (owner, new) not in source.bindings and len(method.args.args) == 1 + (new == "__truediv__"):
                end = (source.text + "\n").index("\n", source.span(method)[1])
                yield Fix([(end, end, f"\n\n{indentation}{new} = {method.name}")])


def _metaclasses(source: Source) -> Iterator[Fix]:
    for owner in source.nodes(ast.ClassDef) if "__metaclass__" in source.words else ():
        for target in source.bindings.get((owner, "__metaclass__"), ()):
            statement = source.parent(target)
            if isinstance(statement, ast.Assign) and owner.bases and not owner.keywords:
                end = source.span(owner.bases[-1])[1]
                keyword = f", metaclass={source.code(statement.value)}"
                yield Fix([(end, end, keyword), source.restating(statement, [])])


def _file_modes(source: Source) -> Iterator[Fix]:
    """Python 2 did not tell text from bytes: pickle now needs the one, and csv and json the other."""
    users = [(call, 0, True) for call in source.calls("pickle.load", "six.moves.cPickle.load")]
    users += [(call, 1, True) for call in source.calls("pickle.dump", "six.moves.cPickle.dump")]
    users += [(call, 0, False) for call in source.calls("csv.reader", "csv.writer", "csv.DictReader")]
    users += [(call, 1, False) for call in source.calls("json.dump")]
    for call, position, is_binary in users:
        for opening in _openings(source, argument(call, position)):
            mode = argument(opening, 1, "mode")
            old = "r" if mode is None else constant_of(mode)
            if not isinstance(old, str) or ("b" in old) == is_binary:
                continue
            if mode is None:
                yield Fix([source.appending(opening, '"rb"')])
            else:
                new = old.replace("t", "") + "b" if is_binary else old.replace("b", "")
                yield Fix([source.replacing(mode, source.code(mode).replace(old, new))])


def _openings(source: Source, file: ast.expr | None) -> list[ast.Call]:
    """The `open` call that a file comes from: the nearest one above, if a variable has had several."""
    value = file
    if isinstance(file, ast.Name):
        owner, binders = source.lookup(file.id, file)
        earlier = [
            b for b in binders if owner is source and isinstance(b, ast.Name) and b.lineno <= file.lineno
        ]
        holder = source.parent(max(earlier, key=lambda binder: binder.lineno)) if earlier else None
        value = getattr(holder, "context_expr", None) or getattr(holder, "value", None)
    is_opening = isinstance(value, ast.Call) and value.args and source.name_of(value.func) in _OPENERS
    return [value] if is_opening and isinstance(value, ast.Call) else []


def _loose_continuations(source: Source) -> Iterator[Fix]:
    """A backslash before a blank line would join its statement to whatever is written there."""
    if source.module.imports_tensorflow and re.search(r"\\\n[ \t]*\n", source.text):
        marks = re.finditer(r"[ \t]*\\(?=\n[ \t]*\n)", source.text)
        ends = {source.span(node)[1] for node in source.module.parents if isinstance(node, ast.stmt)}
        yield from (Fix([(*mark.span(), "")]) for mark in marks if mark.start() in ends)


def _late_globals(source: Source) -> Iterator[Fix]:
    """Python 2 let a function declare a name global after using it, and only warned."""
    for statement in source.nodes(ast.Global):
        function = source.scope_of(statement)
        if not isinstance(function, ast.FunctionDef) or source.indentation(statement) is None:
            continue
        names = (node for node in nodes_of_scope(function) if isinstance(node, ast.Name))
        if any(node.id in statement.names and node.lineno < statement.lineno for node in names):
            start = source.span(first := function.body[ast.get_docstring(function) is not None])[0]
            declaration = f"{source.code(statement)}\n{source.indentation(first)}"
            yield Fix([(start, start, declaration), source.restating(statement, [])])


def _draws(source: Source) -> Iterator[Fix]:
    """`random` used to make an integer of a bound such as 1e6, and a tuple of a set, by itself."""
    for call in source.calls("random.randint", "random.randrange"):
        bounds = (bound for bound in call.args if isinstance(constant_of(bound), float))
        yield from (Fix(source.wrapping(bound, "int(")) for bound in bounds)
    for call in source.calls("random.sample"):
        if call.args and any(_is_set(source, value) for value in source.values_of(call.args[0])):
            yield Fix(source.wrapping(call.args[0], "tuple("))


def _is_set(source: Source, expr: ast.expr) -> bool:
    if isinstance(expr, ast.BinOp):
        return _is_set(source, expr.left) or _is_set(source, expr.right)
    is_made = isinstance(expr, ast.Call) and last_name(expr.func) in _SET_MAKERS
    return is_made or isinstance(expr, ast.Set | ast.SetComp)
