"""Lists the public symbols of the TensorFlow that is installed. Runs under TF 1.15."""

import importlib
import inspect
import json

CONTRIB = "slim layers framework losses metrics rnn training opt data lookup learn tpu"
# The same tree again, TF2's, and contrib, of which only some parts are listed.
_SKIPPED = ("tf.compat.v1", "tf.compat.v2", "tf.contrib")
# What a module exposes of its own imports.
_IMPLEMENTATION = (
    *("tf.compiler", "tf.core", "tf.examples", "tf.python", "tf.pywrap_tensorflow", "tf.tools"),
    *(
        f"tf.contrib.slim.{name}"
        for name in [
            "bucketization_op",
            "checkpoint_utils",
            "contrib_framework",
            "contrib_sparse_ops",
            "contrib_variables",
            "embedding_ops",
            "encoders",
            "fc",
            "feature_column_ops",
            "gen_sparse_feature_cross_op",
            "loader",
            "lookup",
            "loss_ops",
            "metric_ops",
            "rev_block_lib",
            "sparse_feature_cross_op",
            "target_column",
        ]
    ),
)
_FROM_FUTURE = ("absolute_import", "division", "print_function", "unicode_literals")


def _is_own(name, value):
    """Whether a module that has no list of its exports defines this, or merely imported it."""
    if inspect.ismodule(value):
        return name.startswith("tf.contrib.") and value.__name__.startswith("tensorflow.contrib.")
    home = getattr(value, "__module__", None) if callable(value) else None
    if name.endswith(".experimental"):  # a decorator of contrib's own
        return False
    return home is None or (home.startswith(("tensorflow", "absl")) and ".python.util." not in home)


def _walk(name, module, path):
    is_generated = "_api" in (getattr(module, "__file__", None) or "") or name == "tf"
    exports = None if is_generated else getattr(module, "__all__", None)
    for attribute in sorted(exports or dir(module)):
        full = f"{name}.{attribute}"
        if attribute.startswith("_") or attribute in _FROM_FUTURE or full in _SKIPPED + _IMPLEMENTATION:
            continue
        value = getattr(module, attribute, None)
        if not inspect.ismodule(value):
            if is_generated or exports or _is_own(full, value):
                yield full, value
        elif value not in path and (is_generated or exports or (_is_own(full, value) and len(path) == 1)):
            yield from _walk(full, value, [*path, value])


def public_symbols():
    """Each public name, with what it stands for."""
    tf = importlib.import_module("tensorflow")
    found = dict(_walk("tf", tf, [tf]))
    for part in CONTRIB.split():
        module = getattr(tf.contrib, part)
        found.update(_walk(f"tf.contrib.{part}", module, [module]))
    return found


if __name__ == "__main__":
    print(json.dumps(sorted(public_symbols())))
