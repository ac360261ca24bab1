"""Runs under TF 1.15: answers the questions in argv[1] (JSON) in argv[2] (a pickle of plain values)."""

import contextlib
import functools
import gc
import importlib
import inspect
import io
import json
import pickle
import sys

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.util import tf_decorator

from tests.api.inputs import FLOATS, dense, differentiable, inputs, leaves, plain
from tests.api.public_names import public_symbols

CONFIG = tf.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True


@functools.lru_cache(maxsize=None)  # noqa: UP033
def find(name):
    owner, _, last = name.rpartition(".")
    if not owner:
        return tf
    try:
        return getattr(find(owner), last)
    except AttributeError:
        return importlib.import_module("tensorflow" + name[2:])


def parameters(name):
    """None for a name that does not exist; no parameters for one that has no signature."""
    try:
        value = tf_decorator.unwrap(find(name))[1]
    except ImportError:
        return None
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def defaults(value):
    try:
        found = inspect.signature(tf_decorator.unwrap(value)[1]).parameters.values()
    except (TypeError, ValueError):
        return {}
    return {p.name: p.default for p in found if type(p.default) in (bool, int, float, str)}


def called_alike(private, public):
    """Whether the public function's parameters start with the private one's; None if there is none."""
    own = parameters(private)
    if own is None or not inspect.isfunction(find(private)):
        return None
    return parameters(public)[: len(own)] == own


def gradients(results, given):
    """None if some op has no gradient."""
    sources, targets = [given[name] for name in given if name in FLOATS], differentiable(tf, results)
    if not (sources and targets):
        return None
    try:
        return dense(tf, tf.gradients(targets, sources, [target + 1 for target in targets]), sources)
    except (LookupError, NotImplementedError):
        return None


def evaluate(expression):
    with tf.Graph().as_default() as graph, tf.Session(config=CONFIG) as session:
        tf.set_random_seed(1)
        try:
            given = inputs(tf, expression)
            results = leaves(tf, eval(expression, {"functools": functools, "np": np, "tf": tf, **given}))
            stateful = sorted({op.type for op in graph.get_operations() if op.op_def.is_stateful})
            slopes = gradients(results, given)
            values = session.run(results + (slopes or []))
            return {"values": plain(values), "has_gradients": slopes is not None, "stateful": stateful}
        except Exception as error:
            return f"{type(error).__name__}: {error}"


def output_of(program):
    printed = io.StringIO()
    with tf.Graph().as_default(), contextlib.redirect_stdout(printed):
        try:
            exec(program, {"__name__": "__main__"})
        except Exception as error:
            print(f"{type(error).__name__}: {error}")
    return printed.getvalue().splitlines()


def has_state(definition):
    ends = [*definition.input_arg, *definition.output_arg]
    return definition.is_stateful or any(end.is_ref or end.type == tf.resource for end in ends)


gc.disable()  # graphs are large webs of objects, and the process is short
with open(sys.argv[1]) as file:
    questions = json.load(file)
symbols = public_symbols()
answers = {
    "functions": {name: id(tf_decorator.unwrap(value)[1]) for name, value in symbols.items()},
    "defaults": {name: defaults(value) for name, value in symbols.items() if ".raw_ops." not in name},
    "stateful": [name for name, op in op_def_registry.get_registered_ops().items() if has_state(op)],
    "parameters": {name: parameters(name) for name in questions["parameters"]},
    "called_alike": {tuple(pair): called_alike(*pair) for pair in questions["called_alike"]},
    "values": {expression: evaluate(expression) for expression in questions["values"]},
    "outputs": {program: output_of(program) for program in questions["programs"]},
}
with open(sys.argv[2], "wb") as file:
    pickle.dump(answers, file)
