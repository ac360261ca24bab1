"""Compares a TF1 snippet, run by TensorFlow 1.15, with what the API rows make of it.

A snippet is an expression, or statements that set `y` and perhaps `facts`. It may use the names in `INPUTS`.
Compared are the variables, their initial values, `y`, the collected losses, the gradients, and the state
after the update ops have run. The TF2 side uses the bundled module, and computes in a second trace.
"""

from __future__ import annotations

import ast
import copy
import functools
import json
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tests.support.tf1_process import tf1_environment
from transforms.api import (
    canonical,
    contrib_ops,
    contrib_sequences,
    initializers,
    layers,
    losses,
    rnn,
    slim_layers,
)
from transforms.api.rows import Call, Kind, Row
from transforms.bundle import bundle

FAMILIES = (contrib_ops, contrib_sequences, initializers, layers, losses, rnn, slim_layers)
_SCAFFOLDING = """variable_scope name_scope get_variable get_collection trainable_variables AUTO_REUSE
    contrib.layers.repeat contrib.layers.stack"""
ROWS = {row.name: row for family in FAMILIES for row in family.ROWS} | {
    f"tf.{name}": Row(f"tf.{name}", Kind.LAYER, f"tf2_support.{name.rpartition('.')[2]}")
    for name in _SCAFFOLDING.split()
}
_MODULES = {
    "tf": "tensorflow",
    **{name: f"tensorflow.contrib.{name}" for name in ("slim", "rnn", "seq2seq", "legacy_seq2seq", "crf")},
    "metric_loss_ops": "tensorflow.contrib.losses.python.metric_learning.metric_loss_ops",
    "core_rnn_cell": "tensorflow.contrib.rnn.python.ops.core_rnn_cell",
    "attention_wrapper": "tensorflow.contrib.seq2seq.python.ops.attention_wrapper",
    "rnn_cell_impl": "tensorflow.python.ops.rnn_cell_impl",
}

_normal = np.random.RandomState(1).standard_normal
INPUTS = {
    "x2": np.float32(_normal((4, 6))),
    "t2": np.float32(_normal((4, 6))),
    "x3": np.float32(_normal((4, 7, 6))),
    "x4": np.float32(_normal((3, 7, 6, 4))),
    "x5": np.float32(_normal((2, 4, 5, 4, 2))),
    "d2": _normal((4, 6)),
    "d3": _normal((4, 7, 6)),
    "d4": _normal((3, 7, 6, 4)),
    "classes": np.int32([2, 0, 5, 1]),
    "lengths": np.int32([5, 0, 2, 6]),
    "spans": np.int32([3, 1, 2, 4]),
    "tags": np.random.RandomState(2).randint(0, 6, (4, 7), np.int32),
    "w1": np.float32([0.5, 0, 2, 1]),
    "on": np.bool_(True),
    "off": np.bool_(False),
    "share": np.float32(0.7),
}
# As from placeholders that were given no shape, or only their last axis known.
_SHAPES = {"any_on": None, "any_share": None, "any_classes": None, "any_t2": None, "any_w1": None}
_SHAPES |= {"any_x3": [None, None, 6], "any_x4": [None, None, None, 4]}
INPUTS |= {name: INPUTS[name.removeprefix("any_")] for name in _SHAPES}


class _ApplyRows(ast.NodeTransformer):
    def __init__(self) -> None:
        self.used: set[str] = set()

    def _row(self, node: ast.expr) -> Row | None:
        root, _, rest = ast.unparse(node).partition(".")
        row = ROWS.get(canonical(f"{_MODULES[root]}.{rest}")) if root in _MODULES else None
        self.used.update([row.name] if row else [])
        return row

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        row = self._row(node)
        return ast.parse(row.target, mode="eval").body if row else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        row = self._row(node.func)
        if not (row and row.rewrite):
            return self.generic_visit(node)
        positional = [ast.unparse(self.visit(arg)) for arg in node.args]
        named = {keyword.arg: ast.unparse(self.visit(keyword.value)) for keyword in node.keywords}
        extra = [f"**{named.pop(None)}"] if None in named else []
        call = Call(dict(zip(row.params, positional, strict=False)) | named, len(positional), extra)
        return ast.parse(row.rewrite(call), mode="eval").body


def _statements(snippet: str) -> str:
    source = textwrap.dedent(snippet).strip()
    return source if "\n" in source else f"y = {source}"


def migrate(snippet: str) -> tuple[str, set[str]]:
    """The snippet in TF2, and the names of the rows that it uses."""
    rewriter = _ApplyRows()
    return ast.unparse(rewriter.visit(ast.parse(_statements(snippet)))), rewriter.used


def _inputs_of(snippet: str) -> dict[str, tf.TensorSpec]:
    names = {node.id for node in ast.walk(ast.parse(_statements(snippet))) if isinstance(node, ast.Name)}
    return {
        name: tf.TensorSpec(_SHAPES.get(name, [None, *value.shape[1:]] if value.ndim else []), value.dtype)
        for name, value in INPUTS.items()
        if name in names
    }


def record(tf1_python: Path, folder: Path, cases: dict[str, str], rows: list[Row]) -> dict:
    """What TensorFlow 1.15 makes of `cases`, and the parameters that it has for `rows`."""

    def describe(name: str, spec: tf.TensorSpec) -> dict:
        return {
            "dtype": spec.dtype.name,
            "shape": None if spec.shape.rank is None else spec.shape.as_list(),
            "value": INPUTS[name].tolist(),
        }

    request = {
        "modules": _MODULES,
        "symbols": [row.name for row in rows if row.params and ".utils." not in row.name],
        "cases": {
            name: (
                _statements(snippet),
                {key: describe(key, spec) for key, spec in _inputs_of(snippet).items()},
            )
            for name, snippet in cases.items()
        },
    }
    (folder / "request.json").write_text(json.dumps(request))
    command = [tf1_python, Path(__file__).with_name("reference.py"), "request.json", "answer.json"]
    environment = tf1_environment()
    finished = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert finished.returncode == 0, finished.stderr[-2000:]
    return json.loads((folder / "answer.json").read_text())


@functools.cache
def support() -> types.ModuleType:
    """The bundled module, as a migrated program gets it."""
    targets = {
        row.target.removeprefix("tf2_support.")
        for row in ROWS.values()
        if "tf2_support" in (row.target or "")
    }
    own = "layer KeptLayer BatchNormalization LayerStore shared build apply_updates"
    lists = "global_variables model_variables"
    module = sys.modules["layers_support"] = types.ModuleType("layers_support")
    exec(compile(bundle([*targets, *own.split(), *lists.split()]), "tf2_support.py", "exec"), vars(module))
    return module


def execute(snippet: str, **inputs: object) -> dict:
    """Runs the migrated snippet, and returns its names."""
    names = {"tf": tf, "copy": copy, "keras": keras, "np": np, "functools": functools, "facts": None}
    exec(migrate(snippet)[0], names := {**names, "tf2_support": support(), **inputs})
    return names


def _pattern(tensor: tf.Tensor) -> tf.Tensor:
    values = tf.cos(tf.cast(tf.range(tf.size(tensor)), tensor.dtype))
    return tf.reshape(values, tf.shape(tensor))


def _assert_starts_alike(variable: tf.Variable, expected: np.ndarray) -> None:
    got = variable.numpy()
    if np.ptp(expected) == 0 and expected.size > 1:
        np.testing.assert_allclose(got, expected, err_msg=variable.name)
    elif expected.size >= 4000:
        np.testing.assert_allclose(got.std(), expected.std(), rtol=0.06, err_msg=variable.name)
        np.testing.assert_allclose(abs(got).max(), abs(expected).max(), rtol=0.3, err_msg=variable.name)
    else:
        assert np.ptp(got) > 0 or got.size == 1, variable.name


def assert_same(snippet: str, reference: dict) -> None:
    assert "error" not in reference, reference["error"]
    lib, specs, arrays, summary = support(), _inputs_of(snippet), reference["arrays"], {}

    def step(fed: dict[str, tf.Tensor]) -> dict[str, list[tf.Tensor]]:
        floats = [fed[name] for name in specs if fed[name].dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(floats)
            outputs, summary["facts"] = model(fed)
            totals = [lib.get_regularization_loss(), *lib.get_losses()]
            # A tape counts a target that is listed twice only once.
            targets = [tf.identity(tensor) for tensor in outputs + totals if tensor.dtype.is_floating]
        gradients = tape.gradient(
            targets, lib.trainable_variables() + floats, list(map(_pattern, targets)), "zero"
        )
        summary["outputs"] = [(t.dtype.name, t.shape.as_list()) for t in outputs]
        summary["updates"] = len(lib.get_collection("update_ops"))
        lib.apply_updates(lib.get_collection("update_ops"))
        return {"outputs": outputs, "totals": totals, "gradients": list(map(tf.convert_to_tensor, gradients))}

    with lib.LayerStore():

        @lib.shared
        def model(fed: dict[str, tf.Tensor]) -> tuple[list[tf.Tensor], object]:
            names = execute(snippet, **fed)
            return [tf.convert_to_tensor(part) for part in tf.nest.flatten(names["y"])], names["facts"]

        lib.build(model, specs)
        traced = tf.function(step, autograph=False).get_concrete_function(specs)
        variables = lib.global_variables()
        summary["variables"] = [(v.name, v.dtype.name, v.shape.as_list()) for v in variables]
        summary["trainable"] = [v.name for v in lib.trainable_variables()]
        summary["model"] = [v.name for v in lib.model_variables()]
    for key, expected in reference["summary"].items():
        assert json.loads(json.dumps(summary[key])) == expected, f"{key}: {summary[key]} is not {expected}"

    for variable, initial, before in zip(variables, arrays["initial"], arrays["before"], strict=True):
        _assert_starts_alike(variable, np.asarray(initial))
        variable.assign(before)
    results = {**traced({name: tf.constant(INPUTS[name]) for name in specs}), "after": variables}
    for key, parts in results.items():
        for index, (got, expected) in enumerate(zip(parts, arrays[key], strict=True)):
            scale = max(1.0, np.abs(expected).max(initial=0))
            np.testing.assert_allclose(got.numpy(), expected, 0, 2e-5 * scale, err_msg=f"{key}[{index}]")


def assert_rows_hold(rows: list[Row], cases: dict[str, str], reference: dict) -> None:
    """Each row has a case, and lists the parameters that TensorFlow 1.15 has."""
    used = set().union(*(migrate(snippet)[1] for snippet in cases.values()))
    assert sorted({row.name for row in rows} - used) == []
    for name, parameters in reference["parameters"].items():
        listed, real = list(ROWS[name].params), [p for p in parameters if p not in ("conv_dims", "kwargs")]
        assert listed == real, f"{name} has {real}"
