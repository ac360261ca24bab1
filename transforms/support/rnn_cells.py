"""RNN cells with one kernel for input and state together.

Keras cells have two kernels, order their gates differently and start from other values, which initializers,
per-tensor clipping and old checkpoints would all notice.
"""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from .layer_objects import ScopedLayer
from .replay import recorded


class LSTMStateTuple(NamedTuple):
    """The cell state and the output. Keras lists them the other way round."""

    c: Any
    h: Any

    @property
    def dtype(self) -> tf.DType:
        return self.c.dtype


def zero_state_tensors(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    """Zeros for each size in a nest: a number, a shape or a tensor."""
    batch = tf.reshape(tf.cast(batch_size, tf.int32), []) if tf.is_tensor(batch_size) else batch_size

    def zeros(size: Any) -> tf.Tensor:
        sizes = tf.unstack(tf.reshape(size, [-1])) if tf.is_tensor(size) else tf.TensorShape(size)
        return tf.zeros([batch, *sizes], dtype)

    return tf.nest.map_structure(zeros, state_size)


def assert_like_rnncell(cell_name: str, cell: Any) -> None:
    """Raises unless `cell` can be called and has a cell's sizes."""
    if not (callable(cell) and {"output_size", "state_size"} <= set(dir(cell))):
        raise TypeError(f"{cell_name} is not an RNN cell: {cell!r}.")


class RNNCell(ScopedLayer):
    """Maps `(inputs, state)` to `(output, state)`. Unlike in Keras, a single state is not put in a list."""

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size.")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_size.")

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return zero_state_tensors(self.state_size, batch_size, dtype)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        if inputs is not None:
            batch_size, dtype = inputs.shape[0] or tf.shape(inputs)[0], inputs.dtype
        return self.zero_state(batch_size, dtype)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        # Cells often make their parts on first use. A cell that outlives a trace must do so in each.
        own = vars(self)
        for key in recorded("a cell's unset parts", lambda: [name for name in own if own[name] is None]):
            if own.get(key) is not None and key != "_dtype":
                own[key], self.built = None, False
        return super().__call__(inputs, state, scope=scope)

    def __deepcopy__(self, memo: dict[int, Any]) -> RNNCell:
        """The same settings. If this cell has not been called yet, the copy gets variables of its own."""

        def copied(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(copied, value))
            return copy.deepcopy(value, memo) if isinstance(value, RNNCell) else value

        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update({key: copied(value) for key, value in vars(self).items()})
        if kept := vars(self).get("_kept"):
            twin.built = False
            twin._kept = recorded("a copy of a cell", lambda: {key: copy.copy(kept[key]) for key in kept})
            if not twin._kept["build"].complete:
                twin._kept["build"].entries = []
        return twin


class _GatedCell(RNNCell):
    def __init__(self, num_units: int, activation: Any, reuse: Any, **kwargs: Any) -> None:
        super().__init__(_reuse=reuse, **kwargs)
        self._num_units = int(num_units)
        self._activation = keras.activations.get(activation) if activation else tf.tanh

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _add_gates(
        self,
        prefix: str,
        input_shape: Any,
        gates: int,
        initializer: Any = None,
        bias_initializer: Any = "zeros",
    ) -> tuple[Any, Any]:
        if input_shape[-1] is None:
            raise ValueError(f"The last dimension of an RNN's input must be known, not {input_shape}.")
        shape = [input_shape[-1] + self.output_size, gates * self._num_units]
        kernel = self.add_weight(f"{prefix}kernel", shape, initializer=initializer)
        return kernel, self.add_weight(f"{prefix}bias", shape[1:], initializer=bias_initializer)


def _product_and_gradient(batch: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Any]:
    """`tf.matmul`. Its own gradient transposes the kernel, which on a CPU takes longer than the product."""

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        of_batch = tf.transpose(tf.matmul(kernel, upstream, transpose_b=True))
        return of_batch, tf.matmul(batch, upstream, transpose_a=True)

    return tf.matmul(batch, kernel), gradient


def _gate_inputs(inputs: tf.Tensor, state: tf.Tensor, kernel: Any, bias: Any) -> tf.Tensor:
    multiply = tf.custom_gradient(_product_and_gradient)
    return tf.nn.bias_add(multiply(tf.concat([inputs, state], 1), tf.convert_to_tensor(kernel)), bias)


class BasicRNNCell(_GatedCell):
    """`keras.layers.SimpleRNNCell` with its two kernels stacked into one."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype, **kwargs)

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._add_gates("", input_shape, 1)

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(_gate_inputs(inputs, state, self._kernel, self._bias))
        return output, output


class GRUCell(_GatedCell):
    """Unlike `keras.layers.GRUCell`, resets before the product, and starts the gates' bias at 1."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype, **kwargs)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        kernel, bias = self._kernel_initializer, self._bias_initializer
        self._gate_kernel, self._gate_bias = self._add_gates("gates/", input_shape, 2, kernel, bias or "ones")
        self._candidate_kernel, self._candidate_bias = self._add_gates(
            "candidate/", input_shape, 1, kernel, bias or "zeros"
        )

    def call(self, inputs: Any, state: Any) -> Any:
        gates = tf.sigmoid(_gate_inputs(inputs, state, self._gate_kernel, self._gate_bias))
        reset, update = tf.split(gates, 2, 1)
        candidate = _gate_inputs(inputs, reset * state, self._candidate_kernel, self._candidate_bias)
        output = update * state + (1 - update) * self._activation(candidate)
        return output, output


def _clip_within(values: tf.Tensor, limit: Any) -> tf.Tensor:
    return values if limit is None else tf.clip_by_value(values, -limit, limit)


class LSTMCell(_GatedCell):
    """Unlike `keras.layers.LSTMCell`, orders its gates i, j, f, o and adds `forget_bias` on each call."""

    _peephole_order = "fio"

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: None = None,
        num_proj_shards: None = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        if num_unit_shards is not None or num_proj_shards is not None:
            raise NotImplementedError("The variables of an LSTM cannot be split into shards.")
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype, **kwargs)
        self._use_peepholes, self._cell_clip, self._initializer = use_peepholes, cell_clip, initializer
        self._num_proj, self._proj_clip = num_proj, proj_clip
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        initializer, units = self._initializer, self._num_units
        self._kernel, self._bias = self._add_gates("", input_shape, 4, initializer)
        gates = self._peephole_order if self._use_peepholes else ""
        self._peepholes = {g: self.add_weight(f"w_{g}_diag", [units], initializer=initializer) for g in gates}
        if self._num_proj:
            self._proj_kernel = self.add_weight(
                "projection/kernel", [units, self._num_proj], initializer=initializer
            )

    def call(self, inputs: Any, state: Any) -> Any:
        def gate(name: str, value: tf.Tensor, c: tf.Tensor) -> tf.Tensor:
            return tf.sigmoid(value + self._peepholes[name] * c if self._peepholes else value)

        c, h = state if self._state_is_tuple else tf.split(state, [self._num_units, self.output_size], 1)
        i, j, f, o = tf.split(_gate_inputs(inputs, h, self._kernel, self._bias), 4, 1)
        c = gate("f", f + self._forget_bias, c) * c + gate("i", i, c) * self._activation(j)
        c = _clip_within(c, self._cell_clip)
        h = gate("o", o, c) * self._activation(c)
        if self._num_proj:
            h = _clip_within(tf.matmul(h, self._proj_kernel), self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else tf.concat([c, h], 1)


class BasicLSTMCell(LSTMCell):
    """An `LSTMCell` with no peepholes, clipping or projection."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            num_units,
            forget_bias=forget_bias,
            state_is_tuple=state_is_tuple,
            activation=activation,
            reuse=reuse,
            name=name,
            dtype=dtype,
            **kwargs,
        )
