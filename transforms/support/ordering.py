"""Order between effects on different variables, which `tf.function` does not keep by itself."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .traces import _open_traces


def after_input(value: Any, variable: tf.Variable) -> tf.Tensor:
    """`value` in the type of `variable`, once the step has got the batches it has asked for so far.

    A traced step runs `counter.assign_add(1)` even when its input has run out and it raises.
    With `counter.assign_add(after_input(1, counter))` it does not.
    """
    operations = [op for trace in _open_traces() for op in trace.get_operations()]
    batches = [op.outputs for op in operations if op.type == "IteratorGetNext"]
    return after(tf.convert_to_tensor(value, variable.dtype), batches)


def after(value: Any, *earlier: Any) -> tf.Tensor:
    """`value`, but available only once every tensor in `earlier` (nested) has been computed."""
    tensors = tf.nest.flatten(earlier, expand_composites=True)
    needed = [tensor for tensor in tensors if tf.is_symbolic_tensor(tensor)]
    return tf.tuple([tf.convert_to_tensor(value)], control_inputs=needed)[0]
