"""Runs snippets under TensorFlow 1.15 on Python 3.7: reference.py REQUEST.json ANSWER.json."""

import copy
import functools
import importlib
import inspect
import json
import sys

import numpy as np
import tensorflow as tf

tf.logging.set_verbosity(tf.logging.ERROR)
slim = tf.contrib.slim

# Each graph runs once, so optimizing it would take most of the time.
UNOPTIMIZED = tf.ConfigProto()
UNOPTIMIZED.graph_options.rewrite_options.disable_meta_optimizer = True
UNOPTIMIZED.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0


def pattern(tensor):
    """Unequal weights for the elements of an output, so that no gradient cancels out."""
    if tensor.shape.is_fully_defined():
        return tf.constant(np.cos(np.arange(tensor.shape.num_elements())), tensor.dtype, tensor.shape)
    values = tf.cos(tf.cast(tf.range(tf.size(tensor)), tensor.dtype))
    return tf.reshape(values, tf.shape(tensor))


def run(source, inputs, modules):
    fed = {name: tf.placeholder(given["dtype"], given["shape"]) for name, given in inputs.items()}
    feed = {fed[name]: given["value"] for name, given in inputs.items()}
    names = {**modules, "copy": copy, "np": np, "functools": functools, "facts": None, **fed}
    exec(source, names)
    outputs = [tf.convert_to_tensor(part) for part in tf.nest.flatten(names["y"])]
    totals = [tf.losses.get_regularization_loss(), *tf.losses.get_losses()]
    targets = [tensor for tensor in outputs + totals if tensor.dtype.is_floating]
    sources = tf.trainable_variables() + [tensor for tensor in fed.values() if tensor.dtype.is_floating]
    gradients = tf.gradients(targets, sources, list(map(pattern, targets)), unconnected_gradients="zero")
    variables, random = tf.global_variables(), np.random.RandomState(0)
    with tf.Session(config=UNOPTIMIZED) as session:
        session.run(tf.global_variables_initializer())
        initial = session.run(variables)
        starts = {}
        for variable in variables:
            lowest = 0.3 if "variance" in variable.name or "local_step" in variable.name else -0.7
            starts[variable.initializer.inputs[1]] = random.uniform(lowest, 0.7, variable.shape.as_list())
        session.run([variable.initializer for variable in variables], starts)
        before = session.run(variables)
        values = session.run((outputs, totals, [tf.convert_to_tensor(g) for g in gradients]), feed)
        session.run(tf.get_collection("update_ops"), feed)
        after = session.run(variables)
    arrays = {"outputs": values[0], "totals": values[1], "gradients": values[2]}
    arrays.update(initial=initial, before=before, after=after)
    return {
        "arrays": {key: [np.asarray(part).tolist() for part in parts] for key, parts in arrays.items()},
        "summary": {
            "variables": [(v.name, v.dtype.base_dtype.name, v.shape.as_list()) for v in variables],
            "trainable": [v.name for v in tf.trainable_variables()],
            "model": [v.name for v in tf.model_variables()],
            "outputs": [(t.dtype.base_dtype.name, t.shape.as_list()) for t in outputs],
            "updates": len(tf.get_collection("update_ops")),
            "facts": names["facts"],
        },
    }


def parameters(name):
    *path, last = name.split(".")[1:]
    if "python" in path:
        module = importlib.import_module(".".join(["tensorflow", *path]))
    else:
        module = functools.reduce(getattr, path, tf)
    symbol = getattr(module if hasattr(module, last) else slim, last)  # slim exports a few more
    if hasattr(symbol, "_fields"):
        return list(symbol._fields)
    if inspect.isclass(symbol):
        # Some constructors only pass their arguments on.
        owners = (c for c in symbol.__mro__ if "*args" not in str(inspect.signature(c.__init__)))
        parameters = inspect.signature(next(owners).__init__).parameters
        return [p for p in parameters if p not in ("self", "kwargs")]
    return list(inspect.signature(symbol).parameters)


def main(request_path, answer_path):
    with open(request_path) as file:
        request = json.load(file)
    answer = {"parameters": {name: parameters(name) for name in request["symbols"]}, "cases": {}}
    modules = {alias: importlib.import_module(path) for alias, path in request["modules"].items()}
    for name, (source, inputs) in request["cases"].items():
        with tf.Graph().as_default():
            try:
                answer["cases"][name] = run(source, inputs, modules)
            except Exception as error:
                answer["cases"][name] = {"error": repr(error)}
    with open(answer_path, "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
