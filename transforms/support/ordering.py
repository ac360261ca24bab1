"""Order between effects on different variables, which `tf.function` does not keep by itself."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def after(value: Any, *earlier: Any) -> tf.Tensor:
    """`value`, but available only once every tensor in `earlier` (nested) has been computed.

    A traced step runs `counter.assign_add(1)` even when its input has run out and it raises.
    With `counter.assign_add(after(1, loss))` it does not.
    """
    tensors = tf.nest.flatten(earlier, expand_composites=True)
    needed = [tensor for tensor in tensors if tf.is_symbolic_tensor(tensor)]
    return tf.tuple([tf.convert_to_tensor(value)], control_inputs=needed)[0]
