"""Decoding one step at a time: a decoder runs the cell, and a helper picks its next input.

Keras has nothing like them.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from .rnn_loops import _keep_finished, _known_size, _loop_over_nests, transpose_batch_time
from .scopes import variable_scope


def _embedding_function(embedding: Any) -> Callable[[Any], Any]:
    return embedding if callable(embedding) else functools.partial(tf.nn.embedding_lookup, embedding)


def _sampled_classes(logits: tf.Tensor, seed: int | None) -> tf.Tensor:
    return tf.random.categorical(logits, 1, tf.int32, seed)[:, 0]


class DecoderHelper:
    """Has `batch_size`, `sample_ids_shape` and `sample_ids_dtype`, and these three methods."""

    def initialize(self, name: str | None = None) -> Any:
        """Which sequences are finished at the start, and the first input."""
        raise NotImplementedError

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        """What this step's outputs are taken to say."""
        raise NotImplementedError

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        """Which sequences are finished now, the next input, and the state."""
        raise NotImplementedError


class _SymbolHelper(DecoderHelper):
    _batch_size: Any
    _sample_shape: Any = ()
    _sample_dtype: Any = tf.int32

    batch_size = property(lambda self: self._batch_size)
    sample_ids_shape = property(lambda self: tf.TensorShape(self._sample_shape))
    sample_ids_dtype = property(lambda self: self._sample_dtype)

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return tf.argmax(outputs, -1, tf.int32)


class TrainingHelper(_SymbolHelper):
    """Feeds the given inputs, whatever the decoder says."""

    def __init__(
        self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None
    ) -> None:
        self.inputs = tf.convert_to_tensor(inputs)
        self.sequence_length = self._sequence_length = tf.convert_to_tensor(sequence_length)
        steps = self.inputs if time_major else transpose_batch_time(self.inputs)
        array = tf.TensorArray(steps.dtype, _known_size(steps, 0), element_shape=steps.shape[1:])
        self._input_tas, self._batch_size = array.unstack(steps), tf.size(self._sequence_length)

    def initialize(self, name: str | None = None) -> Any:
        return tf.equal(self._sequence_length, 0), self._input_tas.read(0)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> Any:
        finished = time + 1 >= self._sequence_length
        # When all have finished there may be no next input, and none is used.
        return finished, self._input_tas.read(tf.where(tf.reduce_all(finished), 0, time + 1)), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With `sampling_probability`, feeds a draw from the outputs in place of the given input."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._seed, self._scheduling_seed = (
            _embedding_function(embedding),
            seed,
            scheduling_seed,
        )
        self._sampling_probability = tf.convert_to_tensor(sampling_probability)

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        probability = self._sampling_probability
        draws = tf.random.uniform([self._batch_size], dtype=probability.dtype, seed=self._scheduling_seed)
        return tf.where(draws < probability, _sampled_classes(outputs, self._seed), -1)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> Any:
        finished, given, state = super().next_inputs(time, outputs, state)
        rows = tf.where((sample_ids >= 0) & ~tf.reduce_all(finished))
        sampled = self._embedding_fn(tf.gather_nd(sample_ids, rows))
        return finished, tf.tensor_scatter_nd_update(given, rows, sampled), state


class GreedyEmbeddingHelper(_SymbolHelper):
    """Feeds the embedding of the likeliest symbol, until that is `end_token`."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = _embedding_function(embedding)
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> Any:
        return tf.zeros_like(self._start_tokens, tf.bool), self._start_inputs

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        finished = tf.equal(sample_ids, self._end_token)
        symbols = tf.where(tf.reduce_all(finished), self._start_tokens, sample_ids)
        return finished, self._embedding_fn(symbols), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds the embedding of a symbol that is drawn from the outputs."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        temperature = self._softmax_temperature
        return _sampled_classes(outputs if temperature is None else outputs / temperature, self._seed)


class InferenceHelper(_SymbolHelper):
    """Feeds `next_inputs_fn(sample_fn(outputs))`, until `end_fn` is true of the sample."""

    def __init__(
        self,
        sample_fn: Any,
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Any,
        next_inputs_fn: Any = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn or tf.identity
        self._sample_shape, self._sample_dtype = sample_shape, sample_dtype
        self._start_inputs = tf.convert_to_tensor(start_inputs)
        self._batch_size = _known_size(self._start_inputs, 0)

    def initialize(self, name: str | None = None) -> Any:
        return tf.zeros([self._batch_size], tf.bool), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        inputs = self._next_inputs_fn(sample_ids)
        return self._end_fn(sample_ids), inputs, state


class CustomHelper(_SymbolHelper):
    """A helper made of three functions, which take the arguments of its methods by keyword."""

    def __init__(
        self,
        initialize_fn: Any,
        sample_fn: Any,
        next_inputs_fn: Any,
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self._sample_shape, self._sample_dtype = sample_ids_shape or (), sample_ids_dtype or tf.int32

    def initialize(self, name: str | None = None) -> Any:
        finished, inputs = self._initialize_fn()
        self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class SequenceDecoder:
    """What `dynamic_decode` runs. It has `output_dtype`, a nest like that of a step's outputs."""

    tracks_own_finished = False

    def initialize(self, name: str | None = None) -> Any:
        """Which sequences are finished at the start, the first input, and the first state."""
        raise NotImplementedError

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        """The outputs, the next state, the next input, and which sequences are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(SequenceDecoder):
    """Runs `cell` and then `output_layer`, on the inputs that `helper` picks."""

    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None) -> None:
        self._cell, self._helper, self._initial_state, self._output_layer = (
            cell,
            helper,
            initial_state,
            output_layer,
        )

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    def _rnn_output_size(self) -> Any:
        size, layer = self._cell.output_size, self._output_layer
        if layer is None:
            return size
        return tf.TensorShape(layer.compute_output_shape(tf.TensorShape([None]).concatenate(size)))[1:]

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = tf.nest.flatten(self._initial_state)[0].dtype
        dtypes = tf.nest.map_structure(lambda _: dtype, self._cell.output_size)
        return BasicDecoderOutput(dtypes, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        now = {"time": time, "outputs": outputs, "state": state}
        sample_ids = self._helper.sample(**now)
        finished, inputs, state = self._helper.next_inputs(**now, sample_ids=sample_ids)
        return BasicDecoderOutput(outputs, sample_ids), state, inputs, finished


def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, tf.Tensor]:
    """Steps `decoder` until all sequences have finished: the outputs, the last state and the lengths.

    With `impute_finished`, a finished sequence gives zeros and keeps its state.
    """
    shapes: list[tf.TensorShape] = []

    def step(time: Any, finished: Any, arrays: Any, state: Any, inputs: Any, lengths: Any) -> tuple[Any, ...]:
        outputs, new_state, inputs, ended = decoder.step(time, inputs, state)
        if impute_finished:
            outputs = _keep_finished(finished, tf.nest.map_structure(tf.zeros_like, outputs), outputs)
            new_state = _keep_finished(finished, state, new_state)
        parts = tf.nest.flatten(outputs)
        shapes[:] = [part.shape for part in parts]
        arrays = [array.write(time, part) for array, part in zip(arrays, parts, strict=True)]
        lengths = tf.where(finished, lengths, time + 1)
        return (
            time + 1,
            ended if decoder.tracks_own_finished else finished | ended,
            arrays,
            new_state,
            inputs,
            lengths,
        )

    with variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        arrays = [
            tf.TensorArray(dtype, 0, dynamic_size=True) for dtype in tf.nest.flatten(decoder.output_dtype)
        ]
        _, _, arrays, state, _, lengths = _loop_over_nests(
            lambda time, finished, *_: ~tf.reduce_all(finished),
            step,
            (0, finished, arrays, state, inputs, tf.zeros_like(finished, tf.int32)),
            parallel_iterations=parallel_iterations,
            maximum_iterations=maximum_iterations,
            swap_memory=swap_memory,
        )
        stacked = [array.stack() for array in arrays]
        for output, shape in zip(stacked, shapes, strict=True):
            output.set_shape(tf.TensorShape([None]).concatenate(shape))
        outputs = tf.nest.pack_sequence_as(decoder.output_dtype, stacked)
        with contextlib.suppress(NotImplementedError):
            outputs, state = decoder.finalize(outputs, state, lengths)
    return (
        outputs if output_time_major else tf.nest.map_structure(transpose_batch_time, outputs),
        state,
        lengths,
    )
