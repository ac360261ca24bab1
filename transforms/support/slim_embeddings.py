"""slim's layers for sequences of ids."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .arg_scopes import add_arg_scope
from .scopes import variable_scope
from .slim_outputs import collect_named_outputs
from .slim_variables import model_variable


def embedding_lookup_unique(
    params: Any, ids: Any, partition_strategy: str = "mod", name: str | None = None
) -> tf.Tensor:
    """`tf.nn.embedding_lookup` that reads each row once, so that its gradient names each row once."""
    if len(tf.nest.flatten(params)) > 1:
        raise NotImplementedError("An embedding cannot be split into shards.")
    ids = tf.convert_to_tensor(ids)
    rows, positions = tf.unique(tf.reshape(ids, [-1]))
    embedded = tf.gather(tf.nn.embedding_lookup(params, rows), tf.reshape(positions, tf.shape(ids)))
    return tf.ensure_shape(embedded, ids.shape.concatenate(tf.nest.flatten(params)[0].shape[1:]))


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    """Like `keras.layers.Embedding`, but it starts from the scope's initializer, or Glorot uniform."""
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError("embed_sequence needs vocab_size and embed_dim, unless it reuses.")
    with variable_scope(scope, "EmbedSequence", reuse=reuse):
        shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        table = model_variable(
            "embeddings", shape=shape, initializer=initializer, regularizer=regularizer, trainable=trainable
        )
        return embedding_lookup_unique(table, ids) if unique else tf.nn.embedding_lookup(table, ids)


def _sparse_without(tensor: Any, absent: Any) -> tf.SparseTensor:
    tensor = tf.convert_to_tensor(tensor)
    indices = tf.where(tf.not_equal(tensor, absent))
    return tf.SparseTensor(indices, tf.gather_nd(tensor, indices), tf.shape(tensor, tf.int64))


@add_arg_scope
def dense_to_sparse(
    tensor: Any, eos_token: Any = 0, outputs_collections: Any = None, scope: Any = None
) -> tf.SparseTensor:
    """`tf.sparse.from_dense`, leaving out `eos_token` rather than 0."""
    with variable_scope(scope, "dense_to_sparse") as scope:
        return collect_named_outputs(outputs_collections, scope.name, _sparse_without(tensor, eos_token))


def bow_encoder(
    ids: Any,
    vocab_size: int,
    embed_dim: int,
    sparse_lookup: bool = True,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    """The mean embedding of each row of ids. With `sparse_lookup`, the id 0 is padding."""
    with variable_scope(scope, "bow_encoder", reuse=reuse):
        table = model_variable(
            "embeddings",
            shape=[vocab_size, embed_dim],
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        if not sparse_lookup:
            return tf.reduce_mean(tf.nn.embedding_lookup(table, ids), 1)
        ids = ids if isinstance(ids, tf.SparseTensor) else _sparse_without(ids, 0)
        return tf.nn.safe_embedding_lookup_sparse(table, tf.cast(ids, tf.int64), default_id=0)
