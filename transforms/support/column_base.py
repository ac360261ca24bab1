"""What all feature columns share: their two kinds, and the batch that they read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from .variables import get_variable


class FeatureColumn:
    """Says how one input of a model is computed from a dict of features. It holds no state.

    Keras's preprocessing layers number, hash and combine values differently, and have other weights.
    """

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def scope_name(self) -> str:
        """The variable scope of the column's weights."""
        return self.name

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        raise NotImplementedError

    def transform(self, batch: ColumnBatch) -> Any:
        """The work that other columns can share. `batch[column]` does it once."""
        raise NotImplementedError


class DenseColumn(FeatureColumn):
    """A column of floats."""

    @property
    def variable_shape(self) -> tf.TensorShape:
        """The shape of one example."""
        raise NotImplementedError

    def dense(self, batch: ColumnBatch) -> tf.Tensor:
        return batch[self]


class CategoricalColumn(FeatureColumn):
    """A column of ids below `num_buckets`, any number of them for each example."""

    num_buckets: Any

    def ids(self, batch: ColumnBatch) -> tf.SparseTensor:
        return batch[self]

    def id_weights(self, batch: ColumnBatch) -> tf.SparseTensor | None:
        return None


class ColumnBatch:
    """One batch of features, what columns have computed from it, and how they create weights."""

    def __init__(
        self,
        features: Mapping[Any, Any],
        collections: Iterable[str] | None = None,
        trainable: bool = True,
        expands_vectors: bool = True,
    ) -> None:
        if not isinstance(features, Mapping):
            raise ValueError(f"features must be a dict from names to tensors, not {type(features).__name__}.")
        self._features, self._trainable, self._expands_vectors = features, trainable, expands_vectors
        self._collections = list(dict.fromkeys([*(collections or ()), "variables"]))
        self._computed: dict[Any, Any] = {}
        self.weights: list[tf.Variable] = []

    def __getitem__(self, key: str | FeatureColumn) -> Any:
        if key not in self._computed:
            self._computed[key] = key.transform(self) if isinstance(key, FeatureColumn) else self._raw(key)
        return self._computed[key]

    def _raw(self, key: str) -> Any:
        if key not in self._features:
            raise ValueError(f"There is no feature {key!r} among {list(self._features)}.")
        value = self._features[key]
        if not isinstance(value, tf.SparseTensor):
            value = tf.convert_to_tensor(value)
        if value.shape.rank == 0:
            raise ValueError(f"The feature {key!r} is a scalar, but needs a batch dimension.")
        if not self._expands_vectors or value.shape.rank not in (1, None):
            return value
        if isinstance(value, tf.SparseTensor):
            return _sparse_rows(value) if value.shape.rank == 1 else value
        if value.shape.rank == 1:
            return value[:, None]
        return tf.cond(tf.rank(value) == 1, lambda: tf.expand_dims(value, -1), lambda: value)

    def weight(self, name: str, shape: list[int], initializer: Any, trainable: bool = True) -> tf.Variable:
        learns = self._trainable and trainable
        self.weights.append(
            get_variable(name, shape, tf.float32, initializer, None, learns, self._collections)
        )
        return self.weights[-1]


def _as_sparse(values: Any, missing: Any = None) -> tf.SparseTensor:
    """A dense tensor's values, without those that stand for nothing: by default "" or -1."""
    if isinstance(values, tf.SparseTensor):
        return values
    if missing is None:
        missing = "" if values.dtype == tf.string else tf.cast(-1, values.dtype)
    indices = tf.where(tf.not_equal(values, missing))
    return tf.SparseTensor(indices, tf.gather_nd(values, indices), tf.shape(values, tf.int64))


def _sparse_rows(values: Any) -> Any:
    """One row for each example."""
    if values is None or values.shape.rank == 2:
        return values
    shape = values.dense_shape
    return tf.sparse.reshape(values, tf.stack([shape[0], tf.reduce_prod(shape[1:])]))


def _require_column(column: Any, kind: type, user: str) -> None:
    if not isinstance(column, kind):
        raise ValueError(f"{user} needs a {kind.__name__}, not {column!r}.")


def _require_positive(value: Any, parameter: str) -> None:
    if value is None or value < 1:
        raise ValueError(f"{parameter} must be at least 1, not {value}.")
