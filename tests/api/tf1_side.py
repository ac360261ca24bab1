"""Runs under TF 1.15: answers the questions in argv[1] (JSON) in argv[2] (a pickle of plain values)."""

import importlib
import inspect
import json
import pickle
import sys

import numpy as np
import tensorflow as tf
from tensorflow.python.util import tf_decorator

from tests.api.inputs import inputs, plain


def find(name):
    parts = ["tensorflow", *name.split(".")[1:]]
    value = tf
    for count, part in enumerate(parts[1:], 2):
        try:
            value = getattr(value, part)
        except AttributeError:
            value = importlib.import_module(".".join(parts[:count]))
    return value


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


def called_alike(private, public):
    """Whether the public function's parameters start with the private one's; None if there is none."""
    own = parameters(private)
    if own is None or not inspect.isfunction(find(private)):
        return None
    return parameters(public)[: len(own)] == own


def evaluate(expression):
    with tf.Graph().as_default(), tf.Session() as session:
        try:
            result = eval(expression, {"np": np, "tf": tf, **inputs(tf)})
            return plain(session.run(result))
        except Exception as error:
            return f"{type(error).__name__}: {error}"


with open(sys.argv[1]) as file:
    questions = json.load(file)
answers = {
    "parameters": {name: parameters(name) for name in questions["parameters"]},
    "called_alike": {tuple(pair): called_alike(*pair) for pair in questions["called_alike"]},
    "values": {expression: evaluate(expression) for expression in questions["values"]},
}
with open(sys.argv[2], "wb") as file:
    pickle.dump(answers, file)
