"""The most used parts of contrib's RNN and sequence-to-sequence libraries. Keras has none of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .rnn_cells import LSTMCell
from .rnn_loops import bidirectional_dynamic_rnn
from .rnn_wrappers import _CellWrapper
from .scopes import variable_scope
from .variables import get_variable


class LSTMBlockCell(LSTMCell):
    """An `LSTMCell` with other argument names, and no projection."""

    _peephole_order = "ifo"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        if cell_clip is not None and cell_clip > 0:
            raise NotImplementedError("LSTMBlockCell's gradient ignored cell_clip. Use LSTMCell to clip.")
        super().__init__(
            num_units, use_peephole, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype
        )


class OutputProjectionWrapper(_CellWrapper):
    """Follows `cell` with a dense layer at each time step."""

    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, _reuse=reuse)
        self._output_size, self._activation = output_size, activation or tf.identity

    @property
    def output_size(self) -> Any:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self.cell(inputs, state)
        kernel = get_variable("kernel", [output.shape[1], self._output_size], output.dtype)
        bias = get_variable("bias", [self._output_size], output.dtype, keras.initializers.Zeros())
        return self._activation(tf.nn.bias_add(tf.matmul(output, kernel), bias)), state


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


def rnn_decoder(
    decoder_inputs: Sequence[Any], initial_state: Any, cell: Any, loop_function: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """Runs `cell` over a list of steps. `loop_function(last output, index)` gives the later inputs."""
    outputs: list[Any] = []
    state = initial_state
    with variable_scope(scope or "rnn_decoder") as own_scope:
        for index, inputs in enumerate(decoder_inputs):
            if loop_function is not None and outputs:
                with variable_scope("loop_function", reuse=True):
                    inputs = loop_function(outputs[-1], index)
            output, state = cell(inputs, state)
            outputs.append(output)
            own_scope.reuse_variables()
    return outputs, state


def _token_losses(labels: Any, logits: Any) -> tf.Tensor:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(labels, [-1]), logits)


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The weighted cross entropy of each sequence, from lists with one tensor for each time step."""
    loss, steps = softmax_loss_function or _token_losses, zip(logits, targets, weights, strict=True)
    total = tf.add_n([loss(labels=labels, logits=scores) * weight for scores, labels, weight in steps])
    return total / (tf.add_n(weights) + 1e-12) if average_across_timesteps else total


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The weighted cross entropy of `[batch, time, classes]` logits.

    An average divides by the sum of the weights; a "sum" divides by how many of them are not 0.
    """
    averaged = [
        axis for axis, wanted in enumerate([average_across_batch, average_across_timesteps]) if wanted
    ]
    summed = [axis for axis, wanted in enumerate([sum_over_batch, sum_over_timesteps]) if wanted]
    if set(averaged) & set(summed):
        raise ValueError("An axis cannot be both averaged and summed.")
    loss, scores = softmax_loss_function or _token_losses, tf.reshape(logits, [-1, tf.shape(logits)[2]])
    losses = loss(labels=tf.reshape(targets, [-1]), logits=scores) * tf.reshape(weights, [-1])
    losses = tf.reshape(losses, tf.shape(logits)[:2])
    if not (axes := averaged or summed):
        return losses
    counted = weights if averaged else tf.cast(tf.not_equal(weights, 0), losses.dtype)
    return tf.math.divide_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(counted, axes))
