"""tf.keras's recurrent layers, with TF 1.15's defaults."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .dropout import layers_dropout
from .keras_base import StoredLayer
from .keras_settings import _training_or_phase, keras_activation, keras_initializer
from .scopes import name_scope


class _StoredRecurrent(StoredLayer):
    """Unlike Keras 3's, each gate has dropout masks of its own, unless `implementation` is 2."""

    gates, state_count = 1, 1

    def __init__(self, units: int, activation: Any = "tanh", **settings: Any) -> None:
        self._arguments = {"units": units, "activation": activation, **settings}
        if settings.pop("stateful", False):
            raise NotImplementedError("A recurrent layer cannot be stateful. Feed its state back.")
        settings.pop("unroll", None)
        if "input_dim" in settings or "input_length" in settings:
            shape = (settings.pop("input_length", None), settings.pop("input_dim", None))
            settings.setdefault("input_shape", shape)
        self.units, self.activation = units, keras_activation(activation)
        self.recurrent_activation = keras_activation(settings.pop("recurrent_activation", "hard_sigmoid"))
        self.use_bias, self.unit_forget_bias = (
            settings.pop(key, True) for key in ("use_bias", "unit_forget_bias")
        )
        self.dropout, self.recurrent_dropout = (
            settings.pop(key, 0.0) for key in ("dropout", "recurrent_dropout")
        )
        self.implementation, self.reset_after = (
            settings.pop("implementation", 1),
            settings.pop("reset_after", False),
        )
        self.return_sequences = settings.pop("return_sequences", False)
        self.return_state = settings.pop("return_state", False)
        self.go_backwards, self.time_major = (
            settings.pop(key, False) for key in ("go_backwards", "time_major")
        )
        self.zero_output_for_mask = settings.pop("zero_output_for_mask", False)
        self._options = {
            name: {
                key: settings.pop(f"{name}_{key}", default)
                for key, default in (("initializer", start), ("regularizer", None), ("constraint", None))
            }
            for name, start in {
                "kernel": "glorot_uniform",
                "recurrent": "orthogonal",
                "bias": "zeros",
            }.items()
        }
        super().__init__(**settings)

    def build(self, input_shape: Any) -> None:
        width, options = self.gates * self.units, self._options
        self._kernel = self.add_weight("kernel", (input_shape[-1], width), **options["kernel"])
        self._recurrent = self.add_weight("recurrent_kernel", (self.units, width), **options["recurrent"])
        shape = (2, width) if self.reset_after else (width,)
        self._bias = self.add_weight("bias", shape, **self._bias_options()) if self.use_bias else None
        self.built = True

    def _bias_options(self) -> dict[str, Any]:
        return self._options["bias"]

    def step(self, driven: list[tf.Tensor], states: list[tf.Tensor], recur: Any) -> list[tf.Tensor]:
        """The next states, the output first. `recur(h, gate)` is what a gate gets from the state `h`."""
        raise NotImplementedError

    def _masks(self, like: tf.Tensor, rate: float, training: Any) -> list[Any]:
        if not 0 < rate < 1:
            return [1.0] * self.gates
        count = 1 if self.implementation == 2 else self.gates
        masks = [layers_dropout(tf.ones_like(like), rate, training=training) for _ in range(count)]
        return masks * (self.gates // count)

    def __call__(self, inputs: Any, initial_state: Any = None, **kwargs: Any) -> Any:
        if isinstance(inputs, list):
            inputs, initial_state = inputs[0], inputs[1:] or initial_state
        return super().__call__(inputs, initial_state=initial_state, **kwargs)

    def call(
        self, inputs: tf.Tensor, mask: Any = None, training: Any = None, initial_state: Any = None
    ) -> Any:
        def by_time(tensor: tf.Tensor) -> tf.Tensor:
            if not self.time_major:
                tensor = tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])
            return tensor[::-1] if self.go_backwards else tensor

        sequence, training = by_time(inputs), _training_or_phase(training)
        zeros = tf.zeros([tf.shape(sequence)[1], self.units], inputs.dtype)
        zeros.set_shape([sequence.shape[1], self.units])
        first = [zeros] * self.state_count if initial_state is None else tf.nest.flatten(initial_state)
        first = [tf.ensure_shape(state, zeros.shape) for state in first]
        keep = self._masks(sequence[0], self.dropout, training)
        keep_state = self._masks(zeros, self.recurrent_dropout, training)
        kernels, recurrent = (tf.split(weight, self.gates, 1) for weight in (self._kernel, self._recurrent))
        rows = [] if self._bias is None else tf.unstack(self._bias) if self.reset_after else [self._bias]
        bias, state_bias = [*(tf.split(row, self.gates) for row in rows), *[[0.0] * self.gates] * 2][:2]
        driven = [tf.tensordot(sequence * keep[i], kernels[i], 1) + bias[i] for i in range(self.gates)]

        def recur(state: tf.Tensor, gate: int) -> tf.Tensor:
            return tf.matmul(state * keep_state[gate], recurrent[gate]) + state_bias[gate]

        def advance(last: list[tf.Tensor], now: list[tf.Tensor]) -> list[tf.Tensor]:
            states = self.step(now[: self.gates], last[1:], recur)
            new = [states[0], *states]
            if mask is not None:
                held = [zeros if self.zero_output_for_mask else last[0], *last[1:]]
                new = [tf.where(now[-1][:, None], *pair) for pair in zip(new, held, strict=True)]
            return [tf.ensure_shape(a, b.shape) for a, b in zip(new, last, strict=True)]

        present = [] if mask is None else [by_time(tf.cast(tf.nest.flatten(mask)[0], tf.bool))]
        outputs, *states = tf.scan(advance, [*driven, *present], [zeros, *first])
        if not self.return_sequences:
            outputs = outputs[-1]
        elif not self.time_major:
            outputs = tf.transpose(outputs, [1, 0, 2])
        return [outputs, *(state[-1] for state in states)] if self.return_state else outputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask if self.return_sequences else None


class StoredSimpleRNN(_StoredRecurrent):
    """`keras.layers.SimpleRNN`, for the layers here."""

    def step(self, driven: list[tf.Tensor], states: list[tf.Tensor], recur: Any) -> list[tf.Tensor]:
        return [self.activation(driven[0] + recur(states[0], 0))]


class StoredGRU(_StoredRecurrent):
    """Unlike `keras.layers.GRU`, by default has hard sigmoid gates, and resets before it multiplies."""

    gates = 3

    def build(self, input_shape: Any) -> None:
        if self.implementation == 2 and self.recurrent_dropout:
            raise NotImplementedError("A GRU with recurrent_dropout needs implementation=1.")
        super().build(input_shape)

    def step(self, driven: list[tf.Tensor], states: list[tf.Tensor], recur: Any) -> list[tf.Tensor]:
        (h,) = states
        update, reset = (self.recurrent_activation(driven[gate] + recur(h, gate)) for gate in (0, 1))
        candidate = driven[2] + (reset * recur(h, 2) if self.reset_after else recur(reset * h, 2))
        return [update * h + (1 - update) * self.activation(candidate)]


class StoredLSTM(_StoredRecurrent):
    """Unlike `keras.layers.LSTM`, has hard sigmoid gates by default."""

    gates, state_count = 4, 2

    def _bias_options(self) -> dict[str, Any]:
        options, units = self._options["bias"], self.units
        make = keras_initializer(options["initializer"])

        def open_forget_gate(shape: Any, dtype: Any) -> tf.Tensor:
            return tf.concat(
                [make((units,), dtype=dtype), tf.ones(units, dtype), make((2 * units,), dtype=dtype)], 0
            )

        return options | {"initializer": open_forget_gate} if self.unit_forget_bias else options

    def step(self, driven: list[tf.Tensor], states: list[tf.Tensor], recur: Any) -> list[tf.Tensor]:
        h, c = states
        admit, keep, candidate, emit = (driven[gate] + recur(h, gate) for gate in range(4))
        gate = self.recurrent_activation
        c = gate(keep) * c + gate(admit) * self.activation(candidate)
        return [gate(emit) * self.activation(c), c]


class StoredBidirectional(StoredLayer):
    """`keras.layers.Bidirectional`, for the layers here."""

    def __init__(
        self, layer: Any, merge_mode: str | None = "concat", *, backward_layer: Any = None, **kwargs: Any
    ) -> None:
        if type(layer) not in (StoredSimpleRNN, StoredGRU, StoredLSTM):
            raise NotImplementedError(f"Bidirectional cannot wrap a {type(layer).__name__}.")

        def remake(source: Any, direction: str, go_backwards: bool) -> Any:
            changes = {
                "name": f"{direction}_{source.name}",
                "go_backwards": go_backwards,
                "zero_output_for_mask": source.return_sequences,
            }
            return type(source)(**source._arguments | changes)

        self.forward_layer = remake(layer, "forward", layer.go_backwards)
        self.backward_layer = remake(backward_layer or layer, "backward", not layer.go_backwards)
        super().__init__(**kwargs)
        self.merge_mode = merge_mode

    def build(self, input_shape: Any) -> None:
        for layer in (self.forward_layer, self.backward_layer):
            with name_scope(layer.name):
                layer._build_once(input_shape, tf.float32)
        self.built = True

    def __call__(self, inputs: Any, initial_state: Any = None, **kwargs: Any) -> Any:
        if isinstance(inputs, list):
            inputs, initial_state = inputs[0], inputs[1:] or initial_state
        return super().__call__(inputs, initial_state=initial_state, **kwargs)

    def call(
        self, inputs: tf.Tensor, training: Any = None, mask: Any = None, initial_state: Any = None
    ) -> Any:
        count = self.forward_layer.state_count
        starts = (None, None) if initial_state is None else (initial_state[:count], initial_state[count:])
        (forward, *forward_states), (backward, *backward_states) = (
            tf.nest.flatten(layer(inputs, start, training=training, mask=mask))
            for layer, start in zip((self.forward_layer, self.backward_layer), starts, strict=True)
        )
        if self.forward_layer.return_sequences:
            backward = backward[:, ::-1]
        merges = {
            "concat": lambda: [tf.concat([forward, backward], -1)],
            "sum": lambda: [forward + backward],
            "ave": lambda: [(forward + backward) / 2],
            "mul": lambda: [forward * backward],
            None: lambda: [forward, backward],
        }
        results = [*merges[self.merge_mode](), *forward_states, *backward_states]
        return results if len(results) > 1 else results[0]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return [mask] * (1 if self.merge_mode else 2) if self.forward_layer.return_sequences else None
