"""The RNN cells of tf.contrib. Keras has none of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .rnn_cells import GRUCell, LSTMCell, LSTMStateTuple, RNNCell, _clip_within, _GatedCell
from .rnn_projections import rnn_linear
from .scopes import get_variable_scope, variable_scope
from .slim_normalization import layer_norm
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


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    """An `LSTMBlockCell` with no forget bias, as in cuDNN."""

    def __init__(self, num_units: int, reuse: Any = None) -> None:
        super().__init__(num_units, 0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class GRUBlockCellV2(GRUCell):
    """A `GRUCell` with other argument names."""

    def __init__(
        self, num_units: Any = None, cell_size: Any = None, reuse: Any = None, name: str = "gru_cell"
    ) -> None:
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """A `GRUCell` with other names for its arguments and variables."""

    def build(self, input_shape: Any) -> None:
        rows, units = input_shape[-1] + self._num_units, self._num_units
        self._gate_kernel = self.add_weight("w_ru", [rows, 2 * units])
        self._gate_bias = self.add_weight("b_ru", [2 * units], initializer="ones")
        self._candidate_kernel = self.add_weight("w_c", [rows, units])
        self._candidate_bias = self.add_weight("b_c", [units], initializer="zeros")


class CudnnCompatibleGRUCell(GRUCell):
    """A `GRUCell` that resets after the product, as cuDNN and Keras do."""

    def __init__(self, num_units: int, reuse: Any = None, kernel_initializer: Any = None) -> None:
        super().__init__(num_units, reuse=reuse, kernel_initializer=kernel_initializer)

    def build(self, input_shape: Any) -> None:
        initializer, units = self._kernel_initializer, self._num_units
        self._gate_kernel, self._gate_bias = self._add_gates("gates/", input_shape, 2, initializer, "ones")
        rows = {"candidate/input_projection": input_shape[-1], "candidate/hidden_projection": units}
        self._kernels = [
            self.add_weight(f"{key}/kernel", [rows[key], units], None, initializer) for key in rows
        ]
        self._biases = [self.add_weight(f"{key}/bias", [units], initializer="zeros") for key in rows]

    def call(self, inputs: Any, state: Any) -> Any:
        gates = tf.sigmoid(tf.concat([inputs, state], 1) @ self._gate_kernel + self._gate_bias)
        reset, update = tf.split(gates, 2, 1)
        candidate = inputs @ self._kernels[0] + self._biases[0]
        candidate += reset * (state @ self._kernels[1] + self._biases[1])
        output = update * state + (1 - update) * tf.tanh(candidate)
        return output, output


def _normalized_gate(values: tf.Tensor, name: str, gain: float, shift: float) -> tf.Tensor:
    with variable_scope(name):
        for key, start in (("gamma", gain), ("beta", shift)):
            get_variable(key, values.shape[-1:], values.dtype, keras.initializers.Constant(start))
    return layer_norm(values, reuse=True, scope=name)


class LayerNormBasicLSTMCell(_GatedCell):
    """An LSTM with layer normalization of its gates and memory, and dropout of what it adds to the memory."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._forget_bias, self._keep_prob, self._seed = forget_bias, dropout_keep_prob, dropout_prob_seed
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift

    @property
    def state_size(self) -> Any:
        return LSTMStateTuple(self._num_units, self._num_units)

    def _norm(self, values: tf.Tensor, name: str) -> tf.Tensor:
        return (
            _normalized_gate(values, name, self._norm_gain, self._norm_shift) if self._layer_norm else values
        )

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        gates = rnn_linear([inputs, h], 4 * self._num_units, False)
        if not self._layer_norm:  # this bias does not start at zero
            gates += get_variable("bias", gates.shape[1:], gates.dtype)
        i, j, f, o = map(self._norm, tf.split(gates, 4, 1), ("input", "transform", "forget", "output"))
        added = self._activation(j)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            added = tf.nn.dropout(added, 1.0 - self._keep_prob, seed=self._seed)
        c = self._norm(c * tf.sigmoid(f + self._forget_bias) + tf.sigmoid(i) * added, "state")
        h = self._activation(c) * tf.sigmoid(o)
        return h, LSTMStateTuple(c, h)


class CoupledInputForgetGateLSTMCell(_GatedCell):
    """An LSTM whose input gate is one minus its forget gate. As in TF1, `initializer` has no effect."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = tf.tanh,
        reuse: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        if (num_unit_shards, num_proj_shards) != (1, 1):
            raise NotImplementedError("The variables of an LSTM cannot be split into shards.")
        super().__init__(num_units, activation, reuse)
        self._use_peepholes, self._num_proj, self._proj_clip = use_peepholes, num_proj, proj_clip
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def _norm(self, values: tf.Tensor, name: str) -> tf.Tensor:
        return (
            _normalized_gate(values, name, self._norm_gain, self._norm_shift) if self._layer_norm else values
        )

    def call(self, inputs: Any, state: Any) -> Any:
        units, dtype = self._num_units, inputs.dtype
        c, h = state if self._state_is_tuple else tf.split(state, [units, self.output_size], 1)
        kernel = get_variable("W_0", [inputs.shape[1] + self.output_size, 3 * units], dtype)
        bias = get_variable("B", [3 * units], dtype, keras.initializers.Zeros())
        gates = tf.concat([inputs, h], 1) @ kernel
        gates = tf.split(gates if self._layer_norm else gates + bias, 3, 1)
        j, f, o = map(self._norm, gates, ("transform", "forget", "output"))
        peepholes = [get_variable(f"W_{g}_diag", [units], dtype) for g in "FO" if self._use_peepholes]
        forget = tf.sigmoid(f + self._forget_bias + (peepholes[0] * c if peepholes else 0))
        c = self._norm(forget * c + (1 - forget) * self._activation(j), "state")
        h = tf.sigmoid(o + peepholes[1] * c if peepholes else o) * self._activation(c)
        if self._num_proj:
            h = _clip_within(h @ get_variable("W_P_0", [units, self._num_proj], dtype), self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else tf.concat([c, h], 1)


class NASCell(_GatedCell):
    """The cell that Zoph and Le found by architecture search."""

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, None, reuse, **kwargs)
        self._num_proj, self._use_bias = num_proj, use_bias

    @property
    def state_size(self) -> Any:
        return LSTMStateTuple(self._num_units, self.output_size)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        width = 8 * self._num_units
        self.recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, width])
        self.kernel = self.add_weight("kernel", [input_shape[-1], width])
        if self._use_bias:
            self.bias = self.add_weight("bias", [width], initializer="zeros")
        if self._num_proj:
            self.projection_weights = self.add_weight("projection_weights", [self._num_units, self._num_proj])

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        recurrent = tf.matmul(h, self.recurrent_kernel)
        xs = tf.split(inputs @ self.kernel, 8, 1)
        hs = tf.split(recurrent + self.bias if self._use_bias else recurrent, 8, 1)
        sums = [x + h for x, h in zip(xs, hs, strict=True)]
        memory = tf.tanh(tf.tanh(tf.sigmoid(sums[0]) * tf.nn.relu(sums[1])) + c)
        c = memory * tf.tanh(tf.sigmoid(sums[2]) + tf.nn.relu(xs[3] * hs[3]))
        gate = tf.tanh(tf.tanh(sums[4]) * tf.sigmoid(sums[5]))
        gate += tf.sigmoid(tf.tanh(sums[6]) + tf.sigmoid(sums[7]))
        h = tf.tanh(c * tf.tanh(gate))
        if self._num_proj:
            h = tf.matmul(h, self.projection_weights)
        return h, LSTMStateTuple(c, h)


class UGRNNCell(_GatedCell):
    """A plain RNN with one gate, which chooses between the old state and the new."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tf.tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._initializer, self._forget_bias = initializer, forget_bias

    def call(self, inputs: Any, state: Any) -> Any:
        with variable_scope(get_variable_scope(), initializer=self._initializer):
            gate, candidate = tf.split(rnn_linear([inputs, state], 2 * self._num_units, True), 2, 1)
        keep = tf.sigmoid(gate + self._forget_bias)
        output = keep * state + (1 - keep) * self._activation(candidate)
        return output, output


class SRUCell(_GatedCell):
    """The simple recurrent unit, whose gates see only the input."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, **kwargs)

    def build(self, input_shape: Any) -> None:
        self._kernel = self.add_weight("kernel", [input_shape[-1], 4 * self._num_units])
        self._bias = self.add_weight("bias", [2 * self._num_units], initializer="zeros")

    def call(self, inputs: Any, state: Any) -> Any:
        units = self._num_units
        candidate, gates, skipped = tf.split(inputs @ self._kernel, [units, 2 * units, units], 1)
        forget, reset = tf.split(tf.sigmoid(gates + self._bias), 2, 1)
        c = forget * state + (1 - forget) * candidate
        return reset * self._activation(c) + (1 - reset) * skipped, c


class IndRNNCell(_GatedCell):
    """A plain RNN in which each unit sees only its own past."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype)

    def build(self, input_shape: Any) -> None:
        units = self._num_units
        self._kernel_w = self.add_weight("kernel_w", [input_shape[-1], units])
        self._kernel_u = self.add_weight(
            "kernel_u", [1, units], None, keras.initializers.RandomUniform(-1, 1)
        )
        self._bias = self.add_weight("bias", [units], initializer="zeros")

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(inputs @ self._kernel_w + state * self._kernel_u + self._bias)
        return output, output


class ConvLSTMCell(RNNCell):
    """Unlike `keras.layers.ConvLSTM2D`, has one kernel and orders its gates i, j, f, o."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        if conv_ndims != len(input_shape) - 1:
            raise ValueError(f"input_shape {input_shape} does not have {conv_ndims} axes and channels.")
        super().__init__(name=name)
        self._input_shape, self._kernel_shape = list(input_shape), list(kernel_shape)
        self._output_channels, self._use_bias = output_channels, use_bias
        self._skip_connection, self._forget_bias = skip_connection, forget_bias

    @property
    def state_size(self) -> Any:
        size = tf.TensorShape([*self._input_shape[:-1], self._output_channels])
        return LSTMStateTuple(size, size)

    @property
    def output_size(self) -> Any:
        *area, channels = self._input_shape
        return tf.TensorShape([*area, self._output_channels + (channels if self._skip_connection else 0)])

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        both, width = tf.concat([inputs, h], -1), 4 * self._output_channels
        kernel = get_variable("kernel", [*self._kernel_shape, both.shape[-1], width], both.dtype)
        gates = tf.nn.convolution(both, kernel, padding="SAME")
        if self._use_bias:
            gates += get_variable("biases", [width], both.dtype, keras.initializers.Zeros())
        i, j, f, o = tf.split(gates, 4, -1)
        c = tf.sigmoid(f + self._forget_bias) * c + tf.sigmoid(i) * tf.tanh(j)
        h = tf.tanh(c) * tf.sigmoid(o)
        if self._skip_connection:
            h = tf.concat([h, inputs], -1)
        return h, LSTMStateTuple(c, h)


class Conv1DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` over one axis."""

    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` over images."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` over volumes."""

    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
