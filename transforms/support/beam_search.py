"""Beam search as a decoder for `dynamic_decode`. Keras has nothing like it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import tensorflow as tf

from .rnn_loops import _known_size
from .seq2seq_decoding import SequenceDecoder, _embedding_function


class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any


class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """The symbols of each beam, best first, and what each step gave before the beams were traced back."""

    predicted_ids: Any
    beam_search_decoder_output: Any


def _regrouped(tensor: tf.Tensor, axes: int, sizes: list[Any]) -> tf.Tensor:
    """`tensor` with `sizes` in place of its first `axes` axes."""
    return tf.reshape(
        tensor, [*sizes, *(_known_size(tensor, axis) for axis in range(axes, tensor.shape.rank))]
    )


def tile_batch(t: Any, multiplier: int, name: str | None = None) -> Any:
    """Repeats each row of each tensor in a nest, once for each beam."""

    def tile(part: Any) -> tf.Tensor:
        part = tf.convert_to_tensor(part)
        return tf.gather(part, tf.range(_known_size(part, 0) * multiplier) // multiplier)

    return tf.nest.map_structure(tile, t)


def gather_tree(
    step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any, name: str | None = None
) -> tf.Tensor:
    """Traces each beam back through `[time, batch, beam]` steps, and pads it with `end_token`."""
    step_ids, parent_ids = tf.convert_to_tensor(step_ids), tf.convert_to_tensor(parent_ids)
    within = (tf.range(tf.shape(step_ids)[0])[:, None] < max_sequence_lengths)[:, :, None]
    own = tf.zeros_like(step_ids[0]) + tf.range(tf.shape(step_ids)[2])

    def back(later: tuple[tf.Tensor, tf.Tensor], step: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
        ids, parents, counts = step
        beams = later[1]
        results = (
            tf.where(counts, tf.gather(ids, beams, axis=1, batch_dims=1), end_token),
            tf.where(counts, tf.gather(parents, beams, axis=1, batch_dims=1), beams),
        )
        return tuple(tf.ensure_shape(result, own.shape) for result in results)

    traced, _ = tf.scan(back, (step_ids, parent_ids, within), (own, own), reverse=True)
    ended = tf.cumsum(tf.cast(tf.equal(traced, end_token), tf.int32)) > 0
    return tf.ensure_shape(tf.where(ended, end_token, traced), step_ids.shape)


class BeamSearchDecoder(SequenceDecoder):
    """Keeps the `beam_width` best sequences. The state, and any memory, must come from `tile_batch`."""

    tracks_own_finished = True

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: float = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        if coverage_penalty_weight != 0:
            raise NotImplementedError("Beam search has no coverage penalty.")
        self._cell, self._output_layer, self._embedding_fn = (
            cell,
            output_layer,
            _embedding_function(embedding),
        )
        self._beam_width, self._length_penalty_weight = beam_width, length_penalty_weight
        self._reorder_tensor_arrays = reorder_tensor_arrays
        start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self.batch_size = _known_size(start_tokens, 0)
        self._start_tokens = tf.tile(start_tokens[:, None], [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)
        self._initial_cell_state = self._by_beam(initial_state)
        self._dtype = tf.nest.flatten(initial_state)[0].dtype
        self.output_dtype = BeamSearchDecoderOutput(self._dtype, tf.int32, tf.int32)

    def _for_rows(self, function: Any, nest: Any) -> Any:
        """Applies `function` to the tensors that have a row for each beam."""
        return tf.nest.map_structure(lambda x: function(x) if tf.is_tensor(x) and x.shape.rank else x, nest)

    def _by_beam(self, nest: Any) -> Any:
        return self._for_rows(lambda x: _regrouped(x, 1, [self.batch_size, self._beam_width]), nest)

    def _by_row(self, nest: Any) -> Any:
        return self._for_rows(lambda x: _regrouped(x, 2, [self.batch_size * self._beam_width]), nest)

    def initialize(self, name: str | None = None) -> Any:
        lengths = tf.zeros_like(self._start_tokens, tf.int64)
        spare = lengths < tf.range(self._beam_width, dtype=tf.int64)  # all beams but the first
        log_probs = tf.where(spare, tf.constant(-math.inf, self._dtype), 0)
        return (
            spare,
            self._start_inputs,
            BeamSearchDecoderState(self._initial_cell_state, log_probs, spare, lengths, ()),
        )

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        logits, cell_state = self._by_beam(self._cell(self._by_row(inputs), self._by_row(state.cell_state)))
        if self._output_layer is not None:
            logits = self._output_layer(logits)
        classes, dtype = _known_size(logits, 2), logits.dtype
        is_end, was_finished = tf.equal(tf.range(classes), self._end_token), state.finished[:, :, None]
        only_end = tf.where(is_end, tf.zeros([], dtype), dtype.min)
        totals = state.log_probs[:, :, None] + tf.where(was_finished, only_end, tf.nn.log_softmax(logits))
        lengths = tf.cast(state.lengths[:, :, None], tf.float32) + tf.cast(
            ~(was_finished | is_end), tf.float32
        )
        penalty = tf.cast(((5 + lengths) / 6) ** self._length_penalty_weight, dtype)
        scores, best = tf.math.top_k(tf.reshape(totals / penalty, [self.batch_size, -1]), self._beam_width)
        ids, parents = best % classes, best // classes

        def of_parents(values: tf.Tensor) -> tf.Tensor:
            return tf.gather(values, parents, axis=1, batch_dims=1)

        finished = of_parents(state.finished) | tf.equal(ids, self._end_token)
        state = BeamSearchDecoderState(
            self._for_rows(of_parents, cell_state),
            tf.gather(tf.reshape(totals, [self.batch_size, -1]), best, axis=1, batch_dims=1),
            finished,
            of_parents(state.lengths + tf.cast(~state.finished, tf.int64)),
            (),
        )
        inputs = self._embedding_fn(tf.where(tf.reduce_all(finished), self._start_tokens, ids))
        return BeamSearchDecoderOutput(scores, ids, parents), state, inputs, finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        longest = tf.cast(tf.reduce_max(final_state.lengths, 1), tf.int32)
        ids = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)

        def traced_back(history: Any) -> Any:
            if not isinstance(history, tf.TensorArray):
                return history
            own = tf.zeros_like(ids) + tf.range(self._beam_width)
            beams = gather_tree(own, outputs.parent_ids, longest, self._beam_width + 1)
            within = tf.range(tf.shape(ids)[0])[:, None, None] < tf.cast(final_state.lengths, tf.int32)
            steps = history.stack()
            by_beam = tf.reshape(steps, [tf.shape(ids)[0], self.batch_size, self._beam_width, -1])
            ordered = tf.gather(by_beam, tf.where(within, beams, own), axis=2, batch_dims=2)
            return tf.ensure_shape(tf.reshape(ordered, tf.shape(steps)), steps.shape)

        if self._reorder_tensor_arrays:
            final_state = final_state._replace(
                cell_state=tf.nest.map_structure(traced_back, final_state.cell_state)
            )
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state
