"""`getattr(tf.train, name)`: symbols that are picked by name are spelled out, so that their rows apply."""

from __future__ import annotations

import ast

from transforms import api
from transforms.analysis.project import Module
from transforms.api.rows import Kind
from transforms.passes.context import Context
from transforms.rendering import Renderer

_CELLS = "BasicRNNCell BasicLSTMCell GRUCell LSTMCell"
_ACTIVATIONS = "elu leaky_relu relu relu6 selu sigmoid softmax softplus softsign swish tanh"
# What a setting that names a member of these modules is likely to be given.
_CHOICES = {
    "tf": "float16 float32 float64 identity int32 int64 sigmoid tanh",
    "tf.contrib.rnn": _CELLS,
    "tf.nn": _ACTIVATIONS,
    "tf.nn.rnn_cell": _CELLS,
    "tf.train": """AdadeltaOptimizer AdagradOptimizer AdamOptimizer FtrlOptimizer GradientDescentOptimizer
        MomentumOptimizer RMSPropOptimizer""",
}


def spell_out_lookups(context: Context, module: Module, call: ast.Call, path: str | None) -> None:
    """`path` is that of the call's first argument. A name that the table lacks raises KeyError."""
    if path is None or not 2 <= len(call.args) <= 3 or not api.is_namespace(path):
        return
    owner, key, *default = call.args
    editor = context.editors[module]
    if isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value.isidentifier():
        exists, member = api.is_in_tf1(f"{path}.{key.value}"), key.value
        if exists or not default:
            editor.rewrites[call] = lambda render: f"{render(owner)}.{member}"
        elif exists is False:
            editor.rewrites[call] = lambda render: render.operand(default[0])
        return
    usual = _CHOICES.get(api.canonical(path), "").split()
    names = sorted({*usual, *_named_in_project(context, path, usual)})

    def table(render: Renderer) -> str:
        entries = ", ".join(f'"{name}": {render(owner)}.{name}' for name in names)
        picked = f".get({render(key)}, {render(default[0])})" if default else f"[{render(key)}]"
        return f"{{{entries}}}{picked}"

    if names and (usual or not default):
        editor.rewrites[call] = table


def _named_in_project(context: Context, path: str, usual: list[str]) -> set[str]:
    """The members that some string of the program names, if they are of a kind with the usual ones."""
    kinds = {row.kind for name in usual if (row := api.find(f"{path}.{name}"))}
    words = {
        node.value
        for module in context.facts.project.modules.values()
        for node in ast.walk(module.tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isidentifier()
    }
    rows = {word: api.find(f"{path}.{word}") for word in words if api.has_own_row(f"{path}.{word}")}
    return {
        word
        for word, row in rows.items()
        if row and (row.target or row.stand_in) and row.kind is not Kind.STRUCTURE
        if row.kind in kinds or not kinds
    }
