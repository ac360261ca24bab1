"""Runs RNN cells over sequences.

Past the end of a sequence the output is zero and the state stays, where a Keras mask repeats the output.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .scopes import variable_scope


def _first_state(cell: Any, initial_state: Any, batch_size: Any, dtype: Any) -> Any:
    if initial_state is not None:
        return tf.nest.map_structure(
            lambda x: x if isinstance(x, tf.TensorArray) else tf.convert_to_tensor(x), initial_state
        )
    if dtype is None:
        raise ValueError("An RNN needs an initial_state or a dtype.")
    if not hasattr(cell, "zero_state"):
        raise TypeError(f"{cell} has no zero_state. Run a Keras cell with keras.layers.RNN.")
    return cell.zero_state(batch_size, dtype)


def _known_size(tensor: tf.Tensor, axis: int) -> Any:
    return tf.shape(tensor)[axis] if tensor.shape[axis] is None else tensor.shape[axis]


def _keep_finished(finished: tf.Tensor, old: Any, new: Any) -> Any:
    """`new`, but with the rows of `old` for the sequences that have ended."""

    def pick(new: Any, old: Any) -> Any:
        if isinstance(new, tf.TensorArray) or new.shape.rank == 0:
            return new
        return tf.raw_ops.Select(condition=finished, x=old, y=new)  # picks whole rows

    return tf.nest.map_structure(pick, new, old, check_types=False)


def _cell_step(cell: Any, inputs: Any, state: Any, time: Any, lengths: tf.Tensor | None) -> tuple[Any, Any]:
    output, new_state = cell(inputs, state)
    if lengths is None:
        return output, new_state
    ended, zeros = time >= lengths, tf.nest.map_structure(tf.zeros_like, output)
    return _keep_finished(ended, zeros, output), _keep_finished(ended, state, new_state)


def _loop_over_nests(goes_on: Any, step: Any, start: Any, **options: Any) -> Any:
    """`tf.while_loop` over nests that may have empty parts. Tensors keep the shapes that they start with."""

    def flat_step(*parts: Any) -> list[Any]:
        results = tf.nest.flatten(step(*tf.nest.pack_sequence_as(start, parts)))
        for old, new in zip(parts, results, strict=True):
            if isinstance(new, tf.Tensor):
                new.set_shape(old.shape)
        return results

    final = tf.while_loop(
        lambda *parts: goes_on(*tf.nest.pack_sequence_as(start, parts)),
        flat_step,
        tf.nest.flatten(start),
        **options,
    )
    return tf.nest.pack_sequence_as(start, final)


def transpose_batch_time(x: Any) -> tf.Tensor:
    """Swaps the first two axes, if there are two."""
    return x if len(x.shape) < 2 else tf.transpose(x, [1, 0, *range(2, len(x.shape))])


def _swap_batch_and_time(values: Any) -> Any:
    return tf.nest.map_structure(transpose_batch_time, values)


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """Every output and the last state. Unlike `keras.layers.RNN`, takes lengths and pads with zeros."""
    inputs = tf.nest.map_structure(tf.convert_to_tensor, inputs)
    inputs = inputs if time_major else _swap_batch_and_time(inputs)
    sources = tf.nest.flatten(inputs)
    steps, batch_size = _known_size(sources[0], 0), _known_size(sources[0], 1)
    lengths = None if sequence_length is None else tf.cast(sequence_length, tf.int32)
    last = steps if lengths is None else tf.minimum(steps, tf.maximum(1, tf.reduce_max(lengths)))

    with variable_scope(scope or "rnn"):
        state = _first_state(cell, initial_state, batch_size, dtype)
        dtype = dtype or tf.nest.flatten(state)[0].dtype
        readers = [tf.TensorArray(x.dtype, steps, element_shape=x.shape[1:]).unstack(x) for x in sources]
        batch_shape = sources[0].shape[1:2]
        sizes = [tf.TensorShape(size) for size in tf.nest.flatten(cell.output_size)]
        writers = [tf.TensorArray(dtype, steps, element_shape=batch_shape + size) for size in sizes]

        def step(time: tf.Tensor, writers: list[tf.TensorArray], flat_state: list[Any]) -> tuple[Any, ...]:
            nonlocal state
            now = tf.nest.pack_sequence_as(inputs, [reader.read(time) for reader in readers])
            output, state = _cell_step(cell, now, tf.nest.pack_sequence_as(state, flat_state), time, lengths)
            new_state = tf.nest.flatten(state)
            for old, new in zip(flat_state, new_state, strict=True):
                if not isinstance(new, tf.TensorArray):
                    new.set_shape(old.shape)
            written = [w.write(time, x) for w, x in zip(writers, tf.nest.flatten(output), strict=True)]
            return time + 1, written, new_state

        _, writers, final = tf.while_loop(
            lambda time, *_: time < last,
            step,
            (0, writers, tf.nest.flatten(state)),
            # With more, the backward pass runs ahead and piles up the weights' gradients of its steps.
            parallel_iterations=parallel_iterations or 4,
            swap_memory=swap_memory,
            maximum_iterations=steps,
        )

    # Steps that were never written come out as zeros.
    stacked = [writer.stack() for writer in writers]
    for output, size in zip(stacked, sizes, strict=True):
        output.set_shape(sources[0].shape[:2] + size)
    outputs = tf.nest.pack_sequence_as(cell.output_size, stacked)
    return outputs if time_major else _swap_batch_and_time(outputs), tf.nest.pack_sequence_as(state, final)


def _reverse_in_time(values: Any, lengths: Any, time_axis: int) -> Any:
    if lengths is None:
        return tf.nest.map_structure(lambda x: tf.reverse(x, [time_axis]), values)
    return tf.nest.map_structure(lambda x: tf.reverse_sequence(x, lengths, time_axis, 1 - time_axis), values)


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """`dynamic_rnn` in both directions. Unlike `keras.layers.Bidirectional`, gives the outputs as a pair."""
    axis, settings = 0 if time_major else 1, (dtype, parallel_iterations, swap_memory, time_major)
    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = dynamic_rnn(cell_fw, inputs, sequence_length, initial_state_fw, *settings, "fw")
        inputs = _reverse_in_time(inputs, sequence_length, axis)
        backward, state_bw = dynamic_rnn(cell_bw, inputs, sequence_length, initial_state_bw, *settings, "bw")
    return (forward, _reverse_in_time(backward, sequence_length, axis)), (state_fw, state_bw)


def static_rnn(
    cell: Any,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """Like `keras.layers.RNN(unroll=True)`, but from a list of time steps to a list of outputs."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise TypeError("static_rnn needs a list of inputs, one for each time step.")
    lengths = None if sequence_length is None else tf.cast(sequence_length, tf.int32)
    outputs = []
    with variable_scope(scope or "rnn") as own_scope:
        state = _first_state(cell, initial_state, _known_size(tf.nest.flatten(inputs)[0], 0), dtype)
        for index, now in enumerate(inputs):
            output, state = _cell_step(cell, now, state, index, lengths)
            outputs.append(output)
            own_scope.reuse_variables()
    return outputs, state


def _reverse_steps(steps: Sequence[Any], lengths: Any) -> list[Any]:
    if lengths is None:
        return list(reversed(steps))
    stacked = tf.nest.map_structure(lambda *parts: tf.stack(parts), *steps)
    parts = [tf.unstack(part, len(steps)) for part in tf.nest.flatten(_reverse_in_time(stacked, lengths, 0))]
    return [tf.nest.pack_sequence_as(steps[0], step) for step in zip(*parts, strict=True)]


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """`static_rnn` in both directions: the concatenated outputs, and each direction's last state."""
    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, sequence_length, "fw")
        inputs = _reverse_steps(inputs, sequence_length)
        backward, state_bw = static_rnn(cell_bw, inputs, initial_state_bw, dtype, sequence_length, "bw")
    backward = _reverse_steps(backward, sequence_length)
    return tf.nest.map_structure(lambda *both: tf.concat(both, 1), forward, backward), state_fw, state_bw
