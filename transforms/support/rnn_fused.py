"""RNNs that take a whole sequence in one call, with time as the first axis."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .layer_objects import ScopedLayer
from .rnn_cells import LSTMStateTuple
from .rnn_loops import _known_size, _reverse_in_time, dynamic_rnn, static_rnn


class LSTMBlockFusedCell(ScopedLayer):
    """An `LSTMCell` over all time steps in one kernel. Past a sequence's end the outputs are zero."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.num_units, self._forget_bias, self._use_peephole = num_units, forget_bias, use_peephole
        self._cell_clip = -1 if cell_clip is None else cell_clip

    def build(self, input_shape: Any) -> None:
        units, shape = self.num_units, tf.nest.flatten(input_shape)[0]
        self._kernel = self.add_weight("kernel", [shape[-1] + units, 4 * units])
        self._bias = self.add_weight("bias", [4 * units], initializer="zeros")
        self._peepholes = [self.add_weight(f"w_{g}_diag", [units]) for g in "ifo" if self._use_peephole]

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> Any:
        sequence = tf.stack(inputs) if isinstance(inputs, list) else inputs
        steps, dtype = _known_size(sequence, 0), sequence.dtype
        if initial_state is None:
            initial_state = [tf.zeros([_known_size(sequence, 1), self.num_units], dtype)] * 2
        c, h = map(tf.convert_to_tensor, initial_state)
        wci, wcf, wco = self._peepholes or [tf.zeros([self.num_units], dtype)] * 3
        longest = steps if sequence_length is None else tf.reduce_max(sequence_length)
        _, memories, *_, outputs = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(longest, tf.int64),
            x=sequence,
            cs_prev=c,
            h_prev=h,
            w=self._kernel,
            wci=wci,
            wcf=wcf,
            wco=wco,
            b=self._bias,
            forget_bias=self._forget_bias,
            cell_clip=self._cell_clip,
            use_peephole=self._use_peephole,
        )
        if sequence_length is None:
            state = LSTMStateTuple(memories[-1], outputs[-1])
        else:
            lengths = tf.cast(sequence_length, tf.int32)
            outputs *= tf.transpose(tf.sequence_mask(lengths, steps, dtype))[:, :, None]
            ends = tf.stack([lengths, tf.range(tf.size(lengths))], 1)
            histories = tf.concat([c[None], memories], 0), tf.concat([h[None], outputs], 0)
            state = LSTMStateTuple(*(tf.gather_nd(history, ends) for history in histories))
        return tf.unstack(outputs) if isinstance(inputs, list) else outputs, state


class FusedRNNCellAdaptor:
    """Gives an ordinary cell the interface of `LSTMBlockFusedCell`."""

    def __init__(self, cell: Any, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._use_dynamic_rnn = cell, use_dynamic_rnn

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> Any:
        is_list = isinstance(inputs, list)
        if self._use_dynamic_rnn:
            outputs, state = dynamic_rnn(
                self._cell,
                tf.stack(inputs),
                sequence_length,
                initial_state,
                dtype,
                time_major=True,
                scope=scope,
            )
            return tf.unstack(outputs) if is_list else outputs, state
        steps = inputs if is_list else tf.unstack(inputs)
        outputs, state = static_rnn(self._cell, steps, initial_state, dtype, sequence_length, scope)
        return outputs if is_list else tf.stack(outputs), state


class TimeReversedFusedRNN:
    """Runs a fused cell backwards. Unlike Keras's `go_backwards`, gives the outputs in forward order."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> Any:
        def reverse(steps: Any) -> Any:  # as in TF1, a list is reversed whole, whatever the lengths
            return steps[::-1] if isinstance(steps, list) else _reverse_in_time(steps, sequence_length, 0)

        outputs, state = self._cell(
            reverse(inputs),
            initial_state=initial_state,
            dtype=dtype,
            sequence_length=sequence_length,
            scope=scope,
        )
        return reverse(outputs), state
