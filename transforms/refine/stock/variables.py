"""Plain `tf.Variable`, for a program in which nothing asks for names or collections."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from transforms.analysis.project import Module
from transforms.passes import blocks
from transforms.refine.draft import dotted
from transforms.refine.stock import kinds
from transforms.refine.stock.flows import Source, parts_of
from transforms.refine.stock.mentions import decorators, is_library, last_name, scopes_around
from transforms.refine.stock.program import Program, arguments
from transforms.rendering import call_as
from transforms.syntax import argument_values, walk

_STORES = ("VariableStore", "LayerStore")
_STEP = "get_or_create_global_step"
_REPLACED = frozenset({"variable", "trainable_variables", "name_scope", "reset_store", _STEP, *_STORES})
_INDIFFERENT = frozenset(
    {
        "numpy_step",
        "xla_with_fallback",
        "get_next",
        "to_numpy",
        "unfed",
        "run_app",
        "FLAGS",
        "set_random_seed",
        "device",
        "Iterator",
        "on_demand",
        "drawn_anew",
        "read_mnist",
    }
)
_GLOBAL_STEP = 'tf.Variable(0, trainable=False, dtype=tf.int64, name="global_step")'
_TF1_MEMBERS = frozenset({"name", "op", "initial_value", "index", "count", "remove"})
_GIVES_NO_VARIABLE = frozenset({"numpy", "int", "float", "len", "str", "format", "print", "gradient"})
_LONGEST_LIST = 6


def use_plain_variables(program: Program) -> None:
    if "variable" not in program.support or not program.support <= _REPLACED | _INDIFFERENT:
        return
    if not program.is_whole or program.says("getattr") or not all(map(program.is_only_called, _REPLACED)):
        return
    creations = program.calls("variable")
    for module, call in creations:
        given = arguments(call, "initial_value trainable name dtype constraint")
        if given is None or len(call.args) > 2 or not _is_outside_traces(program, module, call, set()):
            return
    lists = {
        (m, call): _listed(program, m, call, creations) for m, call in program.calls("trainable_variables")
    }
    stores = [_uses_of_store(program, m, call) for name in _STORES for m, call in program.calls(name)]
    scopes = program.calls("name_scope")
    if not (all(lists.values()) and all(stores) and _has_one_step(program)):
        return
    if not all(_is_plain_scope(module, call) for module, call in scopes) or _needs_tf1_behaviour(program):
        return

    editors = program.editors
    for module, call in creations:
        editors[module].rewrites[call] = call_as("tf.Variable", call)
    for module, call in scopes:
        editors[module].rewrites[call] = call_as("tf.name_scope", call)
    for module, call in program.calls(_STEP):
        editors[module].replace(call, _GLOBAL_STEP)
    for (module, call), text in lists.items():
        editors[module].replace(call, text)
    resets = [(module, module.parents[call]) for module, call in program.calls("reset_store")]
    for module, node in [*resets, *(use for uses in stores for use in uses)]:
        if isinstance(node, ast.withitem):
            blocks.drop_item(editors[module], node)
        else:
            editors[module].delete(module.statement_of(node))


def _is_outside_traces(program: Program, module: Module, node: ast.AST, seen: set[ast.AST]) -> bool:
    """A trace would take the variable for its own, and run a second time."""
    scope = scopes_around(module, node)[0]
    if scope is module.tree or scope in seen:
        return True
    seen.add(scope)
    calls = program.flows.calls_of(module, scope)
    is_plain = calls is not None and decorators(module, scope) <= {"staticmethod", "classmethod"}
    return is_plain and all(_is_outside_traces(program, *call, seen) for call in calls or ())


def _has_one_step(program: Program) -> bool:
    """Whether each call for the global step is the first in its store."""
    calls = program.calls(_STEP)
    for module, call in calls:
        around = list(module.ancestors(module.statement_of(call)))
        opens_store = isinstance(around[0], ast.With) and "Store()" in ast.unparse(around[0].items[0])
        is_once = around == [module.tree] or opens_store
        if len(calls) > 1 or call.args or not is_once or not _is_outside_traces(program, module, call, set()):
            return False
    return True


def _is_plain_scope(module: Module, call: ast.Call) -> bool:
    item, given = module.parents[call], argument_values(call)
    is_named = len(call.args) == len(given) == 1 and isinstance(given[0], ast.Constant)
    is_valid = is_named and re.fullmatch(r"'[A-Za-z0-9.][\w./-]*'", ast.unparse(given[0]))
    return isinstance(item, ast.withitem) and not item.optional_vars and bool(is_valid)


def _uses_of_store(program: Program, module: Module, call: ast.Call) -> list[tuple[Module, ast.AST]]:
    """The `with` items and the assignment that can go with the store. None if it is used in other ways."""

    def item_of(owner: Module, expr: ast.AST) -> ast.AST | None:
        parent = owner.parents[expr]
        if last_name(parent) == "as_default":
            parent = owner.parents[owner.parents[parent]]
        return parent if isinstance(parent, ast.withitem) and not parent.optional_vars else None

    parent = module.parents[call]
    if item := item_of(module, call):
        return [(module, item)]
    if not isinstance(parent, ast.Assign) or len(parent.targets) > 1:
        return []
    target = parent.targets[0]
    mentions = [(m, node) for m, node in program.flows.mentions(last_name(target)) if node is not target]
    items = [(owner, item) for owner, node in mentions if (item := item_of(owner, node))]
    return [(module, parent), *items] if last_name(target) and len(items) == len(mentions) else []


def _listed(
    program: Program, module: Module, call: ast.Call, creations: list[tuple[Module, ast.Call]]
) -> str:
    """What stands for a call of `trainable_variables`; empty if nothing can."""
    if argument_values(call):
        return ""
    names = _named_before(program, module, call, creations)
    tape = _tape_that_follows(module, call)
    if names and (len(names) <= _LONGEST_LIST or not tape):
        return f"[{', '.join(names)}]"
    return f"{tape}.watched_variables()" if tape else ""


def _named_before(
    program: Program, module: Module, call: ast.Call, creations: list[tuple[Module, ast.Call]]
) -> list[str]:
    """The trainable variables, if the script makes each once, under a name of its own, before the call."""
    place = scopes_around(module, call)[:-1]
    is_in_script = not place or (len(place) == 1 and "tf2_support.numpy_step" in decorators(module, place[0]))
    if not is_in_script or not program.support.isdisjoint({"reset_store", *_STORES}):
        return []
    names = []
    for owner, creation in sorted(creations, key=lambda pair: (pair[1].lineno, pair[1].col_offset)):
        trainable = (arguments(creation, "initial_value trainable name dtype constraint") or {}).get(
            "trainable"
        )
        if trainable is not None and not isinstance(trainable, ast.Constant):
            return []
        if trainable is not None and trainable.value is False:
            continue
        statement = owner.parents[creation]
        if owner is not module or not isinstance(statement, ast.Assign) or statement.lineno > call.lineno:
            return []
        target, around = statement.targets[0], module.ancestors(statement)
        if not isinstance(target, ast.Name) or not all(isinstance(a, ast.With | ast.Module) for a in around):
            return []
        namesakes = (node for m, node in program.flows.mentions(target.id) if m is module)
        if sum(isinstance(n, ast.arg) or isinstance(getattr(n, "ctx", 0), ast.Store) for n in namesakes) > 1:
            return []
        names.append(target.id)
    return names


def _tape_that_follows(module: Module, call: ast.Call) -> str:
    """For a list that only goes to an update. The variables that the tape did not see have no gradient."""
    statement = module.parents[call]
    if not isinstance(statement, ast.Assign) or not isinstance(target := statement.targets[0], ast.Name):
        return ""
    block = getattr(module.parents[statement], "body", [])
    following = block[block.index(statement) + 1 :] if statement in block else []
    update = rf"[\w.]+\.apply_gradients\(zip\((\w+)\.gradient\(.+, {target.id}\), {target.id}\)\)"
    found = re.fullmatch(update, ast.unparse(following[0])) if following else None
    scope = scopes_around(module, call)[0]
    reads = sum(isinstance(node, ast.Name) and node.id == target.id for node in walk(scope))
    return found[1] if found and reads == 3 else ""


def _needs_tf1_behaviour(program: Program) -> bool:
    """TF2's variables compare by value, cannot be hashed, reject `+=`, and need not have unique names."""

    def inner(source: Source) -> list[ast.expr]:
        node = source.node
        if isinstance(node, ast.BinOp):  # lists are joined
            sides = [node.left, node.right]
            is_list = any(parts_of(s.node) for side in sides for s in program.sources(source.module, side))
            return sides if is_list and isinstance(node.op, ast.Add) else []
        if isinstance(node, ast.Call) and not is_library(source.callee):
            if last_name(node.func) in _GIVES_NO_VARIABLE:
                return []
            return [
                *argument_values(node),
                *([node.func.value] if isinstance(node.func, ast.Attribute) else []),
            ]
        return parts_of(node)

    def may_hold_variable(module: Module, expr: ast.expr, is_deep: bool) -> bool:
        start = Source(module, expr)
        found = program.flows.reach(start, lambda s: inner(s) if is_deep or _is_item(s) else [])
        if any(source.node is None for source in found) and last_name(module.parents[expr]) in ("name", "op"):
            return True
        return any(kinds.makes_variable(s) or s.callee == "tf2_support.trainable_variables" for s in found)

    modules = program.draft.project.modules.values()
    return any(
        may_hold_variable(module, expr, is_deep=not isinstance(module.parents[expr], ast.AugAssign))
        for module in modules
        for expr in _delicate_operands(module)
    )


def _is_item(source: Source) -> bool:
    return isinstance(source.node, ast.Subscript)


def _delicate_operands(module: Module) -> Iterator[ast.expr]:
    for node in module.nodes:
        match node:
            case ast.Compare(left, operators, rights):
                if any(isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn) for op in operators):
                    yield from (left, *rights)
            case ast.AugAssign(target):
                yield target
            case ast.Attribute(owner, name) if name in _TF1_MEMBERS:
                yield owner
            case ast.Subscript(_, key) | ast.DictComp(key) | ast.SetComp(key):
                yield key
            case ast.Dict(keys) | ast.Set(keys):
                yield from filter(None, keys)
            case ast.Call(function, given) if dotted(module, function) in (
                "set",
                "frozenset",
                "dict",
                "hash",
            ):
                yield from given
