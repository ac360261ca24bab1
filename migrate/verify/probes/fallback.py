"""Lets TensorFlow 2.15 stand in for TF 1.15, on machines for which that was never built."""

from __future__ import annotations

import builtins
import importlib.util
import os
import types
from typing import Any

import tensorflow as tf

from .patching import patch

# The parts of tf.contrib that live on in the package tf_slim.
_IN_SLIM = ("slim", "layers", "framework", "losses")
_BATCH_NORM = "keras.src.legacy_tf_layers.normalization"


def pose_as_tf1(root: str) -> None:
    """Gives the files below `root` tf.compat.v1 for `tensorflow`. Libraries still get the real one."""
    tf.compat.v1.disable_v2_behavior()

    def import_as_v1(
        real: Any, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        first, _, rest = name.partition(".")
        importer = (globals or {}).get("__file__") if first == "tensorflow" and not level else None
        if not importer or not os.path.abspath(importer).startswith(root + os.sep):
            return real(name, globals, locals, fromlist, level)
        parts = rest.split(".") if rest else []
        if parts[:2] == ["contrib", "slim"] or (parts[:1] == ["contrib"] and parts[-1] in _IN_SLIM):
            inner = parts[4:] if parts[2:4] == ["python", "slim"] else parts[2:]
            module = real(".".join(["tf_slim", *inner]), globals, locals, fromlist or ["__name__"])
        elif parts in ([], ["contrib"]):
            module = contrib if parts else tf.compat.v1
        else:
            module = real(name, globals, locals, fromlist, level)
        return module if fromlist else tf.compat.v1

    if importlib.util.find_spec(_BATCH_NORM.rpartition(".")[0]):
        # TensorFlow 2.15 looks for this module, which slim needs, in the wrong package.
        layers: Any = importlib.import_module("tensorflow.python.layers.normalization")
        layers.normalization = importlib.import_module(_BATCH_NORM)
    contrib = tf.compat.v1.contrib = types.ModuleType("tensorflow.contrib")
    contrib.__getattr__ = _of_contrib  # type: ignore[method-assign]
    patch(builtins, "__import__", import_as_v1)


def _of_contrib(name: str) -> Any:
    if name in _IN_SLIM and importlib.util.find_spec("tf_slim"):
        return importlib.import_module("tf_slim")
    raise AttributeError(
        f"TensorFlow {tf.__version__}, which stands in for TF 1.15 here, has no tf.contrib.{name}. "
        "Make a recording under real TF 1.15"
    )
