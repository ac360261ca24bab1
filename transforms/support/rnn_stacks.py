"""Stacks of bidirectional RNNs, and a loop that leaves each step's input to the caller."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .rnn_loops import _keep_finished, _loop_over_nests, bidirectional_dynamic_rnn, static_bidirectional_rnn
from .scopes import variable_scope


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Any,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[tf.Tensor, Any, Any]:
    """Bidirectional layers, each of which reads both directions of the one before."""
    unset, settings = [None] * len(cells_fw), (dtype, parallel_iterations, swap_memory, time_major)
    levels = zip(cells_fw, cells_bw, initial_states_fw or unset, initial_states_bw or unset, strict=True)
    states = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for number, (forward, backward, state_fw, state_bw) in enumerate(levels):
            with variable_scope(f"cell_{number}"):
                outputs, last = bidirectional_dynamic_rnn(
                    forward, backward, inputs, sequence_length, state_fw, state_bw, *settings
                )
            inputs = tf.concat(outputs, 2)
            states.append(last)
    states_fw, states_bw = zip(*states, strict=True)
    return inputs, states_fw, states_bw


def stack_bidirectional_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Sequence[Any],
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Sequence[Any], Any, Any]:
    """`stack_bidirectional_dynamic_rnn`, unrolled over a list of time steps."""
    unset = [None] * len(cells_fw)
    levels = zip(cells_fw, cells_bw, initial_states_fw or unset, initial_states_bw or unset, strict=True)
    states = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for number, (forward, backward, state_fw, state_bw) in enumerate(levels):
            inputs, *last = static_bidirectional_rnn(
                forward, backward, inputs, state_fw, state_bw, dtype, sequence_length, f"cell_{number}"
            )
            states.append(last)
    states_fw, states_bw = zip(*states, strict=True)
    return inputs, states_fw, states_bw


def raw_rnn(
    cell: Any,
    loop_fn: Callable[..., Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Runs `cell` on what `loop_fn(time, output, state, loop_state)` gives it. Keras has no such loop.

    Returns TensorArrays of what was emitted, the last state and the last loop state.
    """

    def step(time: Any, finished: Any, inputs: Any, arrays: Any, state: Any, own: Any) -> tuple[Any, ...]:
        ended, inputs, new_state, emitted, new_own = loop_fn(time + 1, *cell(inputs, state), own)
        emitted = _keep_finished(finished, tf.nest.map_structure(tf.zeros_like, emitted), emitted)
        arrays = tf.nest.map_structure(lambda array, part: array.write(time, part), arrays, emitted)
        state = _keep_finished(finished, state, new_state)
        return time + 1, finished | ended, inputs, arrays, state, own if new_own is None else new_own

    def new_array(size: Any, dtype: tf.DType) -> tf.TensorArray:
        shape = tf.nest.flatten(inputs)[0].shape[:1].concatenate(size)
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    with variable_scope(scope or "rnn"):
        start = tf.constant(0)
        finished, inputs, state, example, own = loop_fn(start, None, None, None)
        if example is None:
            dtype = tf.convert_to_tensor(tf.nest.flatten(state)[0]).dtype
            arrays = tf.nest.map_structure(lambda size: new_array(size, dtype), cell.output_size)
        else:
            arrays = tf.nest.map_structure(lambda part: new_array(part.shape, part.dtype), example)
        *_, arrays, state, last_own = _loop_over_nests(
            lambda time, finished, *_: ~tf.reduce_all(finished),
            step,
            (start, finished, inputs, arrays, state, start if own is None else own),
            parallel_iterations=parallel_iterations or 32,
            swap_memory=swap_memory,
        )
    return arrays, state, None if own is None else last_own
