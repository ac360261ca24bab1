"""RNN wrappers with weights of their own, and the dense layer that hand-written cells are built on."""

from __future__ import annotations

import math
from typing import Any

import keras
import tensorflow as tf

from .rnn_cells import RNNCell
from .rnn_wrappers import _CellWrapper
from .scopes import get_variable_scope, variable_scope
from .variables import get_variable


class RNNLinear:
    """A dense layer on tensors joined side by side. Its `kernel` and `bias` are in the current scope."""

    def __init__(
        self,
        args: Any,
        output_size: int,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        parts = tf.nest.flatten(args)
        if not parts or any(part.shape.rank != 2 or part.shape[1] is None for part in parts):
            raise ValueError(f"A linear layer needs matrices of known width, not {[p.shape for p in parts]}.")
        shape, dtype = [sum(part.shape[1] for part in parts), output_size], parts[0].dtype
        self._weights = get_variable("kernel", shape, dtype, kernel_initializer)
        start = keras.initializers.Zeros() if bias_initializer is None else bias_initializer
        self._biases = get_variable("bias", [output_size], dtype, start) if build_bias else None

    def __call__(self, args: Any) -> tf.Tensor:
        outputs = tf.matmul(tf.concat(tf.nest.flatten(args), 1), self._weights)
        return outputs if self._biases is None else tf.nn.bias_add(outputs, self._biases)


def rnn_linear(
    args: Any, output_size: int, bias: bool, bias_initializer: Any = None, kernel_initializer: Any = None
) -> tf.Tensor:
    """Applies an `RNNLinear` to `args`."""
    return RNNLinear(args, output_size, bias, bias_initializer, kernel_initializer)(args)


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
        return self._activation(rnn_linear(output, self._output_size, True)), state


class InputProjectionWrapper(_CellWrapper):
    """Puts a dense layer before `cell` at each time step."""

    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj, self._activation = num_proj, activation or tf.identity

    def call(self, inputs: Any, state: Any) -> Any:
        return self.cell(self._activation(rnn_linear(inputs, self._num_proj, True)), state)


class EmbeddingWrapper(_CellWrapper):
    """Gives `cell` the embeddings of its inputs. Unlike in Keras, they start with a variance of 1."""

    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._shape, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Any, state: Any) -> Any:
        initializer = self._initializer or get_variable_scope().initializer
        initializer = initializer or keras.initializers.RandomUniform(-math.sqrt(3), math.sqrt(3))
        embedding = get_variable("embedding", self._shape, tf.nest.flatten(state)[0].dtype, initializer)
        return self.cell(tf.nn.embedding_lookup(embedding, tf.reshape(inputs, [-1])), state)


class HighwayWrapper(_CellWrapper):
    """Mixes the input of `cell` into its output through a learned gate."""

    def __init__(
        self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._coupled, self._carry_bias_init = couple_carry_transform_gates, carry_bias_init

    def _highway(self, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        def gate(name: str, start: float) -> tf.Tensor:
            size = inputs.shape[1]
            kernel = get_variable(f"{name}_w", [size, size])
            bias = get_variable(f"{name}_b", [size], initializer=keras.initializers.Constant(start))
            return tf.sigmoid(tf.matmul(inputs, kernel) + bias)

        carry = gate("carry", self._carry_bias_init)
        transform = 1 - carry if self._coupled else gate("transform", -self._carry_bias_init)
        return inputs * carry + outputs * transform

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return tf.nest.map_structure(self._highway, inputs, outputs), state


def _attended(values: tf.Tensor, keys: tf.Tensor, query: tf.Tensor, weights: Any) -> tf.Tensor:
    """The mean of `values` over time, weighted by additive attention."""
    shares = tf.nn.softmax(tf.reduce_sum(weights * tf.tanh(keys + query[:, None]), 2))
    return tf.reduce_sum(shares[:, :, None] * values, 1)


class AttentionCellWrapper(RNNCell):
    """Lets `cell` attend to its own last `attn_length` outputs."""

    def __init__(
        self,
        cell: Any,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        if attn_length <= 0:
            raise ValueError(f"attn_length must be positive, not {attn_length}.")
        super().__init__(_reuse=reuse)
        self._cell, self._attn_length, self._input_size = cell, attn_length, input_size
        self._attn_size = attn_size or cell.output_size
        self._attn_vec_size, self._state_is_tuple = attn_vec_size or self._attn_size, state_is_tuple
        self._sizes = (cell.state_size, self._attn_size, self._attn_size * attn_length)

    @property
    def state_size(self) -> Any:
        return self._sizes if self._state_is_tuple else sum(self._sizes)

    @property
    def output_size(self) -> Any:
        return self._attn_size

    def call(self, inputs: Any, state: Any) -> Any:
        size, key_size = self._attn_size, self._attn_vec_size
        state, read, window = state if self._state_is_tuple else tf.split(state, self._sizes, 1)
        inputs = rnn_linear([inputs, read], self._input_size or inputs.shape[1], True)
        output, state = self._cell(inputs, state)
        with variable_scope("attention"):
            past = tf.reshape(window, [-1, self._attn_length, size])
            keys = past @ get_variable("attn_w", [1, 1, size, key_size])[0, 0]
            weights = get_variable("attn_v", [key_size])
            read = _attended(past, keys, rnn_linear(tf.nest.flatten(state), key_size, True), weights)
        with variable_scope("attn_output_projection"):
            output = rnn_linear([output, read], size, True)
        parts = (state, read, tf.concat([window[:, size:], output], 1))
        return output, parts if self._state_is_tuple else tf.concat(parts, 1)
