"""`getattr(tf.train, name)`: symbols that are picked by name are spelled out, so that their rows apply."""

from __future__ import annotations

import ast

from transforms import api, naming
from transforms.analysis.project import Module
from transforms.api.builders import operand
from transforms.api.rows import Kind, Row
from transforms.passes.context import Context
from transforms.rendering import Renderer
from transforms.syntax import walk

_CELLS = ("CELLS", "BasicRNNCell BasicLSTMCell GRUCell LSTMCell")
_OPTIMIZERS = ("Adadelta", "Adagrad", "Adam", "Ftrl", "GradientDescent", "Momentum", "RMSProp")
# A name for the table, and the classes that a setting is likely to name.
_CLASSES = {
    "tf.contrib.rnn": _CELLS,
    "tf.nn.rnn_cell": _CELLS,
    "tf.train": ("OPTIMIZERS", " ".join(f"{name}Optimizer" for name in _OPTIMIZERS)),
}
# TF2 has these modules too, with the same activations and types in them.
_KEPT = ("tf", "tf.math", "tf.nn")


def spell_out_lookup(context: Context, module: Module, call: ast.Call, path: str) -> None:
    """`path` is that of the call's first argument. A class that the table lacks raises KeyError."""
    if not 2 <= len(call.args) <= 3 or not api.is_namespace(path):
        return
    owner, key, *default = call.args
    editor = context.editors[module]
    if isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value.isidentifier():
        exists, member = api.is_in_tf1(f"{path}.{key.value}"), key.value
        if exists or not default:
            editor.rewrites[call] = lambda render: f"{render(owner)}.{member}"
        elif exists is False:
            editor.rewrites[call] = lambda render: operand(render(default[0]))
        return
    if api.canonical(path) not in _CLASSES:
        return
    name, usual = _CLASSES[api.canonical(path)]
    named = _named_in_project(context, path, Kind.OPTIMIZER, Kind.CELL, Kind.SCHEDULE)
    members = sorted({*usual.split(), *named} - {"Optimizer", "RNNCell"})
    entries = [f'"{member}": {ast.unparse(owner)}.{member}' for member in members]
    top = [*module.ancestors(call)][-2]
    if isinstance(top, ast.stmt) and _is_bound_before(owner, top):
        while name in naming.identifiers(module.tree):
            name = f"_{name}"
        if editor.before:  # one table a round, so that each gets a name of its own
            return
        lines = editor.indented("".join(f"{entry},\n" for entry in entries))
        editor.insert_before(top, f"{name} = {{\n{lines}}}\n\n\n")
    else:
        name = f"{{{', '.join(entries)}}}"

    def pick(render: Renderer) -> str:
        return f"{name}.get({render(key)}, {render(default[0])})" if default else f"{name}[{render(key)}]"

    editor.rewrites[call] = pick


def _is_bound_before(expr: ast.expr, top: ast.stmt) -> bool:
    """Whether the name that `expr` starts with is not one of the statement's own."""
    root = ast.unparse(expr).partition(".")[0]
    own = (node for node in walk(top) if isinstance(node, ast.alias | ast.arg | ast.Name))
    return not any(
        root == (node.asname or node.name if isinstance(node, ast.alias) else ast.unparse(node))
        for node in own
        if not isinstance(getattr(node, "ctx", None), ast.Load)
    )


def keep_lookup(context: Context, module: Module, expr: ast.expr, path: str) -> bool:
    """Keeps `getattr(tf.nn, name)`, but for the changed functions that the program's strings name."""
    call, name = module.parents[expr], api.canonical(path)
    is_lookup = isinstance(call, ast.Call) and ast.unparse(call.func) == "getattr" and call.args[0] is expr
    if not (isinstance(call, ast.Call) and is_lookup and name in _KEPT and len(call.args) > 1):
        return False
    named = _named_in_project(context, path, Kind.OP, Kind.RANDOM)
    changed = {word: row.target or row.stand_in for word, row in named.items() if row.target != row.name}
    editor, key = context.editors[module], call.args[1]
    editor.replace(expr, name)
    if changed:
        table = ", ".join(f'"{word}": {text}' for word, text in sorted(changed.items()))
        editor.rewrites[call] = lambda render: f"({{{table}}}.get({render(key)}) or {render.call(call)})"
    return True


def _named_in_project(context: Context, path: str, *kinds: Kind) -> dict[str, Row]:
    """The members of these kinds that some string of the program names."""
    words = {
        node.value
        for module in context.facts.project.modules.values()
        for node in module.nodes_of(ast.Constant)
        if isinstance(node.value, str) and node.value.isidentifier()
    }
    rows = {word: api.find(f"{path}.{word}") for word in words if api.has_own_row(f"{path}.{word}")}
    return {
        word: row for word, row in rows.items() if row and (row.target or row.stand_in) and row.kind in kinds
    }
