"""RNN cells that are made of other cells."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .rnn_cells import LSTMStateTuple, RNNCell
from .scopes import variable_scope


class MultiRNNCell(RNNCell):
    """Like `keras.layers.StackedRNNCells`, with the cells' variables under cell_0, cell_1 and so on."""

    def __init__(self, cells: Sequence[Any], state_is_tuple: bool = True) -> None:
        if not cells:
            raise ValueError("MultiRNNCell needs at least one cell.")
        super().__init__()
        self._cells, self._state_is_tuple = cells, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        states = tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
        return states if self._state_is_tuple else tf.concat(states, 1)

    def call(self, inputs: Any, state: Any) -> Any:
        states = (
            state if self._state_is_tuple else tf.split(state, [cell.state_size for cell in self._cells], 1)
        )
        new_states = []
        for number, cell in enumerate(self._cells):
            with variable_scope(f"cell_{number}"):
                inputs, new_state = cell(inputs, states[number])
            new_states.append(new_state)
        return inputs, tuple(new_states) if self._state_is_tuple else tf.concat(new_states, 1)


class _CellWrapper(RNNCell):
    def __init__(self, cell: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = self._cell = self.wrapped_cell = cell

    @property
    def state_size(self) -> Any:
        return self.cell.state_size

    @property
    def output_size(self) -> Any:
        return self.cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.cell.zero_state(batch_size, dtype)


class ResidualWrapper(_CellWrapper):
    """Adds the input of `cell` to its output. Keras has no such cell."""

    def __init__(self, cell: Any, residual_fn: Any = None, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self._residual_fn = residual_fn or (lambda x, y: tf.nest.map_structure(tf.add, x, y))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return self._residual_fn(inputs, outputs), state


class DeviceWrapper(_CellWrapper):
    """Runs `cell` on `device`."""

    def __init__(self, cell: Any, device: Any, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self._device = device

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        with tf.device(self._device):
            return self.cell(inputs, state, scope=scope)


class CompiledWrapper(_CellWrapper):
    """Runs `cell` as it is. To compile it, give the step's `tf.function` `jit_compile=True`."""

    def __init__(self, cell: Any, compile_stateful: bool = False) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        return self.cell(inputs, state, scope=scope)


def _droppable_parts(state: Any) -> list[bool]:
    """For each tensor of a state, whether dropout applies: an LSTM's memory is left alone."""
    if isinstance(state, LSTMStateTuple):
        return [False, True]
    if isinstance(state, (list, tuple)):
        return [flag for part in state for flag in _droppable_parts(part)]
    return [not isinstance(part, tf.TensorArray) for part in tf.nest.flatten(state)]


class DropoutWrapper(_CellWrapper):
    """Dropout around `cell`. Unlike in Keras it is always on, and draws a new mask at each time step.

    The arguments are shares to keep, and may be tensors. With `variational_recurrent` one mask, drawn where
    the wrapper is constructed, serves the whole batch and sequence.
    """

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
        dropout_state_filter_visitor: None = None,
        **kwargs: Any,
    ) -> None:
        if dropout_state_filter_visitor is not None:
            raise NotImplementedError("DropoutWrapper takes no dropout_state_filter_visitor.")
        super().__init__(cell, dtype=dtype, **kwargs)
        given = {"input": input_keep_prob, "state": state_keep_prob, "output": output_keep_prob}
        self._keep = {place: keep for place, keep in given.items() if tf.is_tensor(keep) or keep != 1}
        self._seed = seed
        self._noise: dict[str, list[tf.Tensor]] = {}
        if variational_recurrent:
            if dtype is None or (input_size is None and "input" in self._keep):
                raise ValueError("variational_recurrent needs a dtype, and input_size to drop inputs.")
            if self._keep and tf.executing_eagerly():
                raise NotImplementedError(
                    "Construct a variational DropoutWrapper inside the step, or its masks would never change."
                )
            sizes = {"input": input_size, "state": cell.state_size, "output": cell.output_size}
            for place in self._keep:
                self._noise[place] = [
                    tf.random.uniform([1, *tf.TensorShape(size)], dtype=dtype, seed=self._seed_for(place, i))
                    for i, size in enumerate(tf.nest.flatten(sizes[place]))
                ]

    def _seed_for(self, place: str, index: int) -> int | None:
        digest = hashlib.md5(f"{self._seed}{place}_{index}".encode(), usedforsecurity=False).hexdigest()
        return None if self._seed is None else int(digest[:8], 16) & 0x7FFFFFFF

    def _drop(self, place: str, values: Any) -> Any:
        if place not in self._keep:
            return values
        keep, parts = self._keep[place], tf.nest.flatten(values)
        droppable = _droppable_parts(values) if place == "state" else [True] * len(parts)
        for i in itertools.compress(range(len(parts)), droppable):
            if self._noise:
                parts[i] = parts[i] / keep * tf.floor(keep + self._noise[place][i])
            else:
                parts[i] = tf.nn.dropout(parts[i], 1.0 - keep, seed=self._seed_for(place, i))
        return tf.nest.pack_sequence_as(values, parts)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        output, state = self.cell(self._drop("input", inputs), state, scope=scope)
        state = self._drop("state", state)
        return self._drop("output", output), state
