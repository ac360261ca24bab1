"""The encoders and decoders of contrib.legacy_seq2seq. They are unrolled over lists of time steps."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .rnn_loops import static_rnn
from .rnn_projections import EmbeddingWrapper, OutputProjectionWrapper, _attended, rnn_linear
from .scopes import get_variable_scope, variable_scope
from .sequence_losses import legacy_sequence_loss, sequence_loss_by_example
from .variables import get_variable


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


def basic_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """Encodes with a copy of `cell`, and decodes from its last state."""
    with variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    loop_function: Any = None,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """Encodes and decodes with the same weights."""
    with variable_scope("combined_tied_rnn_seq2seq") as own_scope:
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope or "tied_rnn_seq2seq")
        own_scope.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope or "tied_rnn_seq2seq")


def _argmax_embedder(
    embedding: Any, output_projection: Any = None, update_embedding: bool = True
) -> Callable[[Any, Any], tf.Tensor]:
    """A loop function that feeds the embedding of the likeliest symbol."""

    def embed_best(output: Any, index: Any) -> tf.Tensor:
        if output_projection is not None:
            output = tf.matmul(output, output_projection[0]) + output_projection[1]
        embedded = tf.nn.embedding_lookup(embedding, tf.argmax(output, 1))
        return embedded if update_embedding else tf.stop_gradient(embedded)

    return embed_best


def _embedded_steps(
    steps: Sequence[Any], shape: list[int], projection: Any, feeds: bool, learns: bool
) -> Any:
    """The embedded inputs, and the loop function if outputs are fed back."""
    embedding = get_variable("embedding", shape)
    loop_function = _argmax_embedder(embedding, projection, learns) if feeds else None
    return [tf.nn.embedding_lookup(embedding, ids) for ids in steps], loop_function


def embedding_rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """`rnn_decoder` on symbols. With `feed_previous` it reads only the first, and then its own choices."""
    with variable_scope(scope or "embedding_rnn_decoder"):
        inputs, loop_function = _embedded_steps(
            decoder_inputs,
            [num_symbols, embedding_size],
            output_projection,
            feed_previous,
            update_embedding_for_previous,
        )
        return rnn_decoder(inputs, initial_state, cell, loop_function)


def _decode_either_way(decode: Callable[..., Any], feed_previous: Any) -> Any:
    """If `feed_previous` is a tensor, builds both decoders on the same variables."""
    if isinstance(feed_previous, bool):
        return decode(feed_previous=feed_previous)

    def branch(feeds: bool) -> Any:
        with variable_scope(get_variable_scope(), reuse=None if feeds else True):
            return decode(feed_previous=feeds, update_embedding_for_previous=False)

    return tf.cond(tf.convert_to_tensor(feed_previous), lambda: branch(True), lambda: branch(False))


def embedding_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """`basic_rnn_seq2seq` on symbols. The outputs are logits, unless there is an `output_projection`."""
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype) as own_scope:
        encoder = EmbeddingWrapper(copy.deepcopy(cell), num_encoder_symbols, embedding_size)
        _, state = static_rnn(encoder, encoder_inputs, dtype=own_scope.dtype)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        decode = functools.partial(
            embedding_rnn_decoder,
            decoder_inputs,
            state,
            cell,
            num_decoder_symbols,
            embedding_size,
            output_projection,
        )
        return _decode_either_way(decode, feed_previous)


def attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Any = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    """`rnn_decoder` that reads `attention_states` after each step, with additive attention."""
    size = attention_states.shape[2]
    heads: list[tuple[tf.Tensor, Any]] = []

    def attend(state: Any, reuse: bool | None = None) -> list[tf.Tensor]:
        reads = []
        for number, (keys, weights) in enumerate(heads):
            with variable_scope(f"Attention_{number}", reuse=reuse):
                query = rnn_linear(tf.nest.flatten(state), size, True)
            reads.append(_attended(attention_states, keys, query, weights))
        return reads

    with variable_scope(scope or "attention_decoder", dtype=dtype) as own_scope:
        for number in range(num_heads):
            kernel = get_variable(f"AttnW_{number}", [1, 1, size, size])
            heads.append((attention_states @ kernel[0, 0], get_variable(f"AttnV_{number}", [size])))
        state, nothing = initial_state, tf.zeros([tf.shape(decoder_inputs[0])[0], size], own_scope.dtype)
        reads = attend(state) if initial_state_attention else [nothing] * num_heads
        outputs: list[Any] = []
        for index, inputs in enumerate(decoder_inputs):
            if loop_function is not None and outputs:
                with variable_scope("loop_function", reuse=True):
                    inputs = loop_function(outputs[-1], index)
            inputs = rnn_linear([tf.cast(inputs, own_scope.dtype), *reads], inputs.shape[1], True)
            output, state = cell(inputs, state)
            reads = attend(state, initial_state_attention or None)
            with variable_scope("AttnOutputProjection"):
                outputs.append(rnn_linear([output, *reads], output_size or cell.output_size, True))
            own_scope.reuse_variables()
    return outputs, state


def embedding_attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    """`attention_decoder` on symbols."""
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        inputs, loop_function = _embedded_steps(
            decoder_inputs,
            [num_symbols, embedding_size],
            output_projection,
            feed_previous,
            update_embedding_for_previous,
        )
        return attention_decoder(
            inputs,
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            loop_function,
            initial_state_attention=initial_state_attention,
        )


def embedding_attention_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    """`embedding_rnn_seq2seq` whose decoder attends to the encoder's outputs."""
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype) as own_scope:
        encoder = EmbeddingWrapper(copy.deepcopy(cell), num_encoder_symbols, embedding_size)
        encoded, state = static_rnn(encoder, encoder_inputs, dtype=own_scope.dtype)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        decode = functools.partial(
            embedding_attention_decoder,
            decoder_inputs,
            state,
            tf.stack(encoded, 1),
            cell,
            num_decoder_symbols,
            embedding_size,
            num_heads,
            output_projection=output_projection,
            initial_state_attention=initial_state_attention,
        )
        return _decode_either_way(decode, feed_previous)


def model_with_buckets(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Any, Any], Any],
    softmax_loss_function: Any = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[tf.Tensor]]:
    """The outputs and the loss of `seq2seq` for each pair of lengths in `buckets`, on shared variables."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(f"There are too few inputs, targets or weights for the bucket {buckets[-1]}.")
    loss: Any = sequence_loss_by_example if per_example_loss else legacy_sequence_loss
    outputs: list[Any] = []
    losses = []
    for read, written in buckets:
        with variable_scope(get_variable_scope(), reuse=True if outputs else None):
            outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
            steps = outputs[-1], targets[:written], weights[:written]
            losses.append(loss(*steps, softmax_loss_function=softmax_loss_function))
    return outputs, losses
