"""Attention over an encoder's outputs, for an RNN that decodes one step at a time.

Keras's attention layers take all queries at once, and have no projections of their own.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from .layer_functions import KeptLayer
from .rnn_cells import RNNCell, zero_state_tensors
from .rnn_loops import _known_size
from .scopes import variable_scope
from .variables import get_variable


def _projection_layer(units: int, name: str, dtype: Any) -> KeptLayer:
    return KeptLayer(keras.layers.Dense, units, use_bias=False, name=name, dtype=dtype or tf.float32)


class AttentionMechanism:
    """Maps `(query, state)` to `(alignments, state)`, and has the `values` that they weigh."""


class MemoryAttention(AttentionMechanism):
    """Keeps a memory, masked by its lengths, as `values` and projected as `keys`."""

    def __init__(
        self,
        query_layer: Any,
        memory: Any,
        probability_fn: Callable[[Any, Any], Any],
        memory_sequence_length: Any = None,
        memory_layer: Any = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: Any = None,
        custom_key_value_fn: Any = None,
        name: str | None = None,
    ) -> None:
        self._query_layer, self._memory_layer, self._name = query_layer, memory_layer, name
        values = tf.convert_to_tensor(memory)
        self.dtype, self._probability_fn = values.dtype, probability_fn
        if memory_sequence_length is not None:
            present = tf.sequence_mask(memory_sequence_length, _known_size(values, 1))
            values *= tf.cast(present, values.dtype)[:, :, None]
            absent = tf.cast(-math.inf if score_mask_value is None else score_mask_value, values.dtype)

            def masked(score: tf.Tensor, previous: Any) -> Any:
                tf.debugging.assert_positive(memory_sequence_length, "A memory cannot be empty.")
                return probability_fn(tf.where(present, score, absent), previous)

            self._probability_fn = masked
        keys = memory_layer(values) if memory_layer else values
        self._keys, self._values = (
            custom_key_value_fn(keys, values) if custom_key_value_fn else (keys, values)
        )
        self._batch_size, self._alignments_size = _known_size(self._keys, 0), _known_size(self._keys, 1)

    query_layer = property(lambda self: self._query_layer)
    memory_layer = property(lambda self: self._memory_layer)
    keys = property(lambda self: self._keys)
    values = property(lambda self: self._values)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = property(lambda self: self._alignments_size)
    state_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size: Any, dtype: Any) -> tf.Tensor:
        return zero_state_tensors(self._alignments_size, batch_size, dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> tf.Tensor:
        return self.initial_alignments(batch_size, dtype)


class LuongAttention(MemoryAttention):
    """Scores by the dot product of the query and the keys, times a learned factor if `scale`."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "LuongAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            lambda score, _: (probability_fn or tf.nn.softmax)(score),
            memory_sequence_length,
            _projection_layer(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._scale = num_units, scale

    def __call__(self, query: Any, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        with variable_scope(None, "luong_attention"):
            score = tf.linalg.matvec(self._keys, query)
            if self._scale:
                score *= get_variable("attention_g", [], query.dtype, keras.initializers.Ones())
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class BahdanauAttention(MemoryAttention):
    """Scores by a small network on the sum of the query and the keys, with weight norm if `normalize`."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "BahdanauAttention",
    ) -> None:
        super().__init__(
            _projection_layer(num_units, "query_layer", dtype),
            memory,
            lambda score, _: (probability_fn or tf.nn.softmax)(score),
            memory_sequence_length,
            _projection_layer(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._normalize = num_units, normalize

    def __call__(self, query: Any, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        units, dtype = self._num_units, query.dtype
        with variable_scope(None, "bahdanau_attention"):
            hidden = self._keys + self._query_layer(query)[:, None]
            weights = get_variable("attention_v", [units], dtype)
            if self._normalize:
                length = get_variable("attention_g", [], dtype, keras.initializers.Constant(units**-0.5))
                hidden += get_variable("attention_b", [units], dtype, keras.initializers.Zeros())
                weights = length * weights * tf.math.rsqrt(tf.reduce_sum(tf.square(weights)))
        alignments = self._probability_fn(tf.reduce_sum(weights * tf.tanh(hidden), 2), state)
        return alignments, alignments


def hardmax(logits: Any, name: str | None = None) -> tf.Tensor:
    """1 at the largest entry of the last axis, and 0 elsewhere."""
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), _known_size(logits, -1), dtype=logits.dtype)


class AttentionWrapperState(NamedTuple):
    """The state of an `AttentionWrapper`. The history is a TensorArray, or `()` if none is kept."""

    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> AttentionWrapperState:
        """A copy with some fields replaced. Their tensors must fit the shapes of the old ones."""

        def fitted(old: Any, new: Any) -> Any:
            return tf.ensure_shape(new, old.shape) if isinstance(old, tf.Tensor) else new

        changed = {key: tf.nest.map_structure(fitted, getattr(self, key), kwargs[key]) for key in kwargs}
        return self._replace(**changed)


def compute_attention(
    attention_mechanism: Any, cell_output: Any, attention_state: Any, attention_layer: Any
) -> tuple[tf.Tensor, tf.Tensor, Any]:
    """The attention for one step, the alignments behind it, and the mechanism's next state."""
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    attention = tf.linalg.matvec(attention_mechanism.values, alignments, transpose_a=True)
    if attention_layer is not None:
        attention = attention_layer(tf.concat([cell_output, attention], 1))
    return attention, alignments, state


class AttentionWrapper(RNNCell):
    """Gives `cell` the last step's attention beside its input, and attends with its output."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Any = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Any = None,
        dtype: Any = None,
    ) -> None:
        if attention_layer_size is not None and attention_layer is not None:
            raise ValueError("Give attention_layer_size or attention_layer, not both.")
        super().__init__(name=name, dtype=dtype)
        self._cell, self._initial_cell_state = cell, initial_cell_state
        self._is_multi = isinstance(attention_mechanism, (list, tuple))
        self._attention_mechanisms = mechanisms = self._each(attention_mechanism)
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: tf.concat([inputs, attention], -1))
        self._attention_fn = attention_fn or compute_attention
        self._alignment_history, self._output_attention = alignment_history, output_attention
        sizes = [mechanism.values.shape[-1] for mechanism in mechanisms]
        layers: list[Any] = [None] * len(mechanisms)
        if attention_layer_size is not None:
            sizes = tf.nest.flatten(attention_layer_size)
            pairs = zip(sizes, mechanisms, strict=True)
            layers = [_projection_layer(size, "attention_layer", each.dtype) for size, each in pairs]
        elif attention_layer is not None:
            layers = tf.nest.flatten(attention_layer)
            pairs = zip(sizes, layers, strict=True)
            sizes = [layer.compute_output_shape((None, cell.output_size + size))[-1] for size, layer in pairs]
        self._attention_layers, self._attention_layer_size = layers, sum(sizes)

    def _each(self, given: Any) -> list[Any]:
        return list(given) if self._is_multi else [given]

    def _item_or_tuple(self, parts: Any) -> Any:
        return tuple(parts) if self._is_multi else next(iter(parts))

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> Any:
        sizes = [mechanism.alignments_size for mechanism in self._attention_mechanisms]
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            self._item_or_tuple(sizes),
            self._item_or_tuple(size if self._alignment_history else () for size in sizes),
            self._item_or_tuple(mechanism.state_size for mechanism in self._attention_mechanisms),
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        mechanisms, given = self._attention_mechanisms, self._initial_cell_state
        alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in mechanisms]
        histories = [
            tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=each.shape)
            if self._alignment_history
            else ()
            for each in alignments
        ]
        return AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype) if given is None else given,
            zero_state_tensors(self._attention_layer_size, batch_size, dtype),
            tf.zeros([], tf.int32),
            self._item_or_tuple(alignments),
            self._item_or_tuple(histories),
            self._item_or_tuple(mechanism.initial_state(batch_size, dtype) for mechanism in mechanisms),
        )

    def call(self, inputs: Any, state: Any) -> Any:
        output, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        parts = zip(
            self._attention_mechanisms, self._each(state.attention_state), self._attention_layers, strict=True
        )
        results = [self._attention_fn(mechanism, output, before, layer) for mechanism, before, layer in parts]
        attentions, alignments, attention_states = zip(*results, strict=True)
        histories = self._each(state.alignment_history)
        if self._alignment_history:
            histories = [old.write(state.time, new) for old, new in zip(histories, alignments, strict=True)]
        attention = tf.concat(attentions, 1)
        lists = map(self._item_or_tuple, (alignments, histories, attention_states))
        state = AttentionWrapperState(cell_state, attention, state.time + 1, *lists)
        return attention if self._output_attention else output, state
