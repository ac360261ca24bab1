"""The columns of `tf.feature_column`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .collections_ import add_to_collection, get_collection
from .column_base import (
    CategoricalColumn,
    ColumnBatch,
    DenseColumn,
    FeatureColumn,
    _as_sparse,
    _require_column,
    _require_positive,
)
from .initializers import truncated_normal_initializer
from .lookup_tables import _as_text, index_table_from_file, index_table_from_tensor
from .warm_starts import init_from_checkpoint


def _as_tuples(values: Any) -> Any:
    return tuple(map(_as_tuples, values)) if isinstance(values, list) else values


@dataclass(unsafe_hash=True)
class NumericColumn(DenseColumn):
    """A feature's own values, as float32."""

    key: str
    shape: Any = (1,)
    default_value: Any = None
    dtype: Any = tf.float32
    normalizer_fn: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        self.shape = tuple(tf.nest.flatten(self.shape))
        for size in self.shape:
            _require_positive(size, f"Each dimension of {self.key}")
        if self.default_value is not None:
            self.default_value = _as_tuples(np.broadcast_to(self.default_value, self.shape).tolist())

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.FixedLenFeature(self.shape, self.dtype, self.default_value)}

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self.shape)

    def transform(self, batch: ColumnBatch) -> tf.Tensor:
        values = batch[self.key]
        if isinstance(values, tf.SparseTensor):
            raise ValueError(f"The numeric feature {self.key!r} cannot be a SparseTensor.")
        return tf.cast(values if self.normalizer_fn is None else self.normalizer_fn(values), tf.float32)


@dataclass(unsafe_hash=True)
class BucketizedColumn(DenseColumn, CategoricalColumn):
    """The range that each value falls in. A boundary belongs to the range above it."""

    source_column: NumericColumn
    boundaries: Any

    def __post_init__(self) -> None:
        _require_column(self.source_column, NumericColumn, "A bucketized column")
        self.boundaries = tuple(self.boundaries)
        if len(self.source_column.shape) > 1:
            raise ValueError(f"{self.source_column.name} must have one dimension to be bucketized.")
        if not self.boundaries or list(self.boundaries) != sorted(set(self.boundaries)):
            raise ValueError(f"The boundaries of {self.name} must increase: {self.boundaries}.")
        self.num_buckets = self.variable_shape.num_elements()

    @property
    def name(self) -> str:
        return f"{self.source_column.name}_bucketized"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.source_column.parse_example_spec

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([*self.source_column.shape, len(self.boundaries) + 1])

    def transform(self, batch: ColumnBatch) -> tf.Tensor:
        boundaries = [float(boundary) for boundary in self.boundaries]
        return tf.cast(tf.raw_ops.Bucketize(input=batch[self.source_column], boundaries=boundaries), tf.int64)

    def dense(self, batch: ColumnBatch) -> tf.Tensor:
        return tf.one_hot(batch[self], len(self.boundaries) + 1)

    def ids(self, batch: ColumnBatch) -> tf.SparseTensor:
        width, ranges = self.variable_shape
        buckets = tf.reshape(batch[self], [tf.shape(batch[self])[0], width])
        return _as_sparse(buckets + ranges * tf.range(width, dtype=tf.int64))


class _KeyedColumn(CategoricalColumn):
    """Turns each value of one feature into an id."""

    key: str
    dtype: Any

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.VarLenFeature(self.dtype)}

    def transform(self, batch: ColumnBatch) -> tf.SparseTensor:
        feature = _as_sparse(batch[self.key])
        if not (feature.dtype.is_integer if self.dtype.is_integer else feature.dtype == tf.string):
            raise ValueError(f"The column {self.key!r} is {self.dtype.name}, but got {feature.dtype.name}.")
        values = tf.cast(feature.values, tf.int64) if self.dtype.is_integer else feature.values
        return feature.with_values(self.ids_of(values))

    def ids_of(self, values: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError


@dataclass(unsafe_hash=True)
class HashedColumn(_KeyedColumn):
    """The hash of each value."""

    key: str
    hash_bucket_size: int
    dtype: Any = tf.string

    def __post_init__(self) -> None:
        _require_positive(self.hash_bucket_size, "hash_bucket_size")
        self.num_buckets = self.hash_bucket_size

    def ids_of(self, values: tf.Tensor) -> tf.Tensor:
        return tf.strings.to_hash_bucket_fast(_as_text(values), self.num_buckets)


@dataclass(unsafe_hash=True)
class IdentityColumn(_KeyedColumn):
    """Integers that are ids already. One out of range is an error, unless there is a default."""

    key: str
    num_buckets: int
    default_value: int | None = None

    def __post_init__(self) -> None:
        _require_positive(self.num_buckets, "num_buckets")
        if self.default_value is not None and not 0 <= self.default_value < self.num_buckets:
            raise ValueError(f"The default_value of {self.key!r} is not in [0, {self.num_buckets}).")
        self.dtype = tf.int64

    def ids_of(self, values: tf.Tensor) -> tf.Tensor:
        in_range = (values >= 0) & (values < self.num_buckets)
        if self.default_value is not None:
            return tf.where(in_range, values, tf.constant(self.default_value, tf.int64))
        message = f"The feature {self.key!r} must be in [0, {self.num_buckets}):"
        tf.Assert(tf.reduce_all(in_range), [message, values])
        return values


@dataclass(unsafe_hash=True)
class VocabularyListColumn(_KeyedColumn):
    """The position of each value in a list."""

    key: str
    vocabulary_list: Any
    dtype: Any = None
    default_value: int = -1
    num_oov_buckets: int = 0

    def __post_init__(self) -> None:
        self.vocabulary_list = tuple(self.vocabulary_list)
        if not self.vocabulary_list or len(set(self.vocabulary_list)) < len(self.vocabulary_list):
            raise ValueError(f"The vocabulary of {self.key!r} is empty or has duplicates.")
        if self.num_oov_buckets and self.default_value != -1:
            raise ValueError(f"{self.key!r} cannot have both num_oov_buckets and a default_value.")
        self.dtype = self.dtype or tf.as_dtype(np.array(self.vocabulary_list).dtype)
        self.num_buckets = len(self.vocabulary_list) + self.num_oov_buckets

    def ids_of(self, values: tf.Tensor) -> tf.Tensor:
        table = index_table_from_tensor(
            self.vocabulary_list, self.num_oov_buckets, self.default_value, dtype=values.dtype
        )
        return table.lookup(values)


@dataclass(unsafe_hash=True)
class VocabularyFileColumn(_KeyedColumn):
    """The line of a file on which each value stands."""

    key: str
    vocabulary_file: str
    vocabulary_size: Any = None
    num_oov_buckets: int = 0
    default_value: Any = None
    dtype: Any = tf.string

    def __post_init__(self) -> None:
        if self.vocabulary_size is None:
            with tf.io.gfile.GFile(self.vocabulary_file, "rb") as lines:
                self.vocabulary_size = sum(1 for _ in lines)
        _require_positive(self.vocabulary_size, "vocabulary_size")
        if self.num_oov_buckets and self.default_value not in (None, -1):
            raise ValueError(f"{self.key!r} cannot have both num_oov_buckets and a default_value.")
        self.num_oov_buckets = self.num_oov_buckets or 0
        self.default_value = -1 if self.default_value is None else self.default_value
        self.num_buckets = self.vocabulary_size + self.num_oov_buckets

    def ids_of(self, values: tf.Tensor) -> tf.Tensor:
        sizes = self.num_oov_buckets, self.vocabulary_size
        table = index_table_from_file(
            self.vocabulary_file, *sizes, self.default_value, key_dtype=values.dtype
        )
        return table.lookup(values)


@dataclass(unsafe_hash=True)
class WeightedColumn(CategoricalColumn):
    """The ids of another column, each with a weight from a second feature."""

    categorical_column: CategoricalColumn
    weight_feature_key: str
    dtype: Any = tf.float32

    def __post_init__(self) -> None:
        _require_column(self.categorical_column, CategoricalColumn, "A weighted column")
        self.num_buckets = self.categorical_column.num_buckets

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        weights = {self.weight_feature_key: tf.io.VarLenFeature(self.dtype)}
        return self.categorical_column.parse_example_spec | weights

    def ids(self, batch: ColumnBatch) -> tf.SparseTensor:
        return self.categorical_column.ids(batch)

    def id_weights(self, batch: ColumnBatch) -> tf.SparseTensor:
        return tf.cast(_as_sparse(batch[self.weight_feature_key], missing=0), tf.float32)


@dataclass(unsafe_hash=True)
class CrossedColumn(CategoricalColumn):
    """The hash of each combination of an example's values. A key is a column, or a feature's name."""

    keys: Any
    hash_bucket_size: int
    hash_key: int | None = None

    def __post_init__(self) -> None:
        self.keys = tuple(self.keys)
        _require_positive(self.hash_bucket_size, "hash_bucket_size")
        if len(self.keys) < 2:
            raise ValueError("A crossed column needs at least two keys.")
        for key in self.keys:
            if isinstance(key, WeightedColumn) or not isinstance(key, str | CategoricalColumn):
                raise ValueError(f"Only names and categorical columns without weights can be crossed: {key}.")
        self.num_buckets = self.hash_bucket_size

    @property
    def leaves(self) -> list[Any]:
        nested = (key.leaves if isinstance(key, type(self)) else [key] for key in self.keys)
        return [leaf for leaves in nested for leaf in leaves]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(getattr(leaf, "name", leaf) for leaf in self.leaves))

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        spec: dict[str, Any] = {}
        for key in self.keys:
            spec |= {key: tf.io.VarLenFeature(tf.string)} if isinstance(key, str) else key.parse_example_spec
        return spec

    def transform(self, batch: ColumnBatch) -> tf.SparseTensor:
        inputs = [batch[leaf] if isinstance(leaf, str) else leaf.ids(batch) for leaf in self.leaves]
        return tf.sparse.cross_hashed(inputs, self.num_buckets, self.hash_key)


@dataclass(unsafe_hash=True)
class IndicatorColumn(DenseColumn):
    """For each id, how often an example has it, or the sum of its weights."""

    categorical_column: CategoricalColumn

    def __post_init__(self) -> None:
        _require_column(self.categorical_column, CategoricalColumn, "An indicator column")

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_indicator"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([1, self.categorical_column.num_buckets])

    def transform(self, batch: ColumnBatch) -> tf.Tensor:
        source, width = self.categorical_column, self.categorical_column.num_buckets
        ids, weights = source.ids(batch), source.id_weights(batch)
        amounts = tf.ones_like(ids.values, tf.float32) if weights is None else weights.values
        known = (ids.values >= 0) & (ids.values < width)
        places = tf.stack([ids.indices[:, 0], ids.values], 1)
        counts = tf.scatter_nd(places[known], amounts[known], tf.stack([ids.dense_shape[0], width]))
        return tf.ensure_shape(counts, [None, width])


@dataclass(unsafe_hash=True)
class EmbeddingColumn(DenseColumn):
    """The combined embeddings of an example's ids; zeros if it has none."""

    categorical_column: CategoricalColumn
    dimension: int
    combiner: str = "mean"
    initializer: Any = None
    ckpt_to_load_from: str | None = None
    tensor_name_in_ckpt: str | None = None
    max_norm: float | None = None
    trainable: bool = True
    shared_name: str | None = None

    def __post_init__(self) -> None:
        _require_column(self.categorical_column, CategoricalColumn, "An embedding column")
        _require_positive(self.dimension, "dimension")
        if (self.ckpt_to_load_from is None) != (self.tensor_name_in_ckpt is None):
            raise ValueError("Give both ckpt_to_load_from and tensor_name_in_ckpt, or neither.")
        if self.initializer is None:
            self.initializer = truncated_normal_initializer(0.0, 1 / math.sqrt(self.dimension))

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_{'shared_' if self.shared_name else ''}embedding"

    @property
    def scope_name(self) -> str:
        return self.shared_name or self.name

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([self.dimension])

    def dense(self, batch: ColumnBatch) -> tf.Tensor:
        source = self.categorical_column
        table = self.embeddings(batch, "embedding_weights", self.shared_name)
        return self.combined(table, source.ids(batch), source.id_weights(batch))

    def embeddings(self, batch: ColumnBatch, name: str, shared_in: str | None) -> tf.Variable:
        shape = [self.categorical_column.num_buckets, self.dimension]
        if shared_in and (shared := get_collection(shared_in)):
            if shared[0].shape != shape:
                raise ValueError(f"{self.name} needs the shape {shape}, but shares {shared[0].shape}.")
            return shared[0]
        table = batch.weight(name, shape, self.initializer, self.trainable)
        if shared_in:
            add_to_collection(shared_in, table)
        if self.tensor_name_in_ckpt is not None:
            init_from_checkpoint(self.ckpt_to_load_from, {self.tensor_name_in_ckpt: table})
        return table

    def combined(self, table: tf.Variable, ids: tf.SparseTensor, weights: Any) -> tf.Tensor:
        combiner = self.combiner or "mean"
        return tf.nn.safe_embedding_lookup_sparse(table, ids, weights, combiner, max_norm=self.max_norm)


def shared_embedding_columns(
    categorical_columns: Iterable[CategoricalColumn],
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> list[EmbeddingColumn]:
    """Embedding columns that use one table."""
    sources = list(categorical_columns)
    name = "_".join([*sorted(source.name for source in sources), "shared_embedding"])
    settings = combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return [
        EmbeddingColumn(source, dimension, *settings, shared_embedding_collection_name or name)
        for source in sources
    ]


def make_parse_example_spec(feature_columns: Iterable[FeatureColumn]) -> dict[str, Any]:
    """The `features` argument of `tf.io.parse_example` for these columns."""
    spec: dict[str, Any] = {}
    for column in feature_columns:
        for key, feature in column.parse_example_spec.items():
            if spec.setdefault(key, feature) != feature:
                raise ValueError(f"The columns parse {key!r} in two ways: {spec[key]} and {feature}.")
    return spec
