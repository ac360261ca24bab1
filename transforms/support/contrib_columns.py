"""The older feature columns of `tf.contrib.layers`, and the layers that read them.

Their default initializers, variable names and order differ from those of `tf.feature_column`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from .column_base import CategoricalColumn, ColumnBatch, DenseColumn, _as_sparse, _sparse_rows
from .column_layers import _sum_over_ids
from .columns import (
    BucketizedColumn,
    CrossedColumn,
    EmbeddingColumn,
    IndicatorColumn,
    NumericColumn,
    WeightedColumn,
    make_parse_example_spec,
)
from .initializers import truncated_normal_initializer
from .lookup_tables import _as_text, index_table_from_file, index_table_from_tensor
from .scopes import variable_scope
from .warm_starts import init_from_checkpoint


class ContribColumn:
    """Marks a column of this family. Layers take these by kind first, and then by name."""

    @property
    def order(self) -> tuple[Any, ...]:
        raise NotImplementedError


def _flat_rows(values: tf.Tensor) -> tf.Tensor:
    if values.shape.rank == 2:
        return values
    width = values.shape[1:].num_elements()
    return tf.reshape(values, [tf.shape(values)[0], -1 if width is None else width])


class RealValuedColumn(NumericColumn, ContribColumn):
    """A feature's own values. Only parsing and bucketizing hold them to `dimension`."""

    def __init__(
        self,
        column_name: str,
        dimension: int = 1,
        default_value: Any = None,
        dtype: Any = tf.float32,
        normalizer: Callable[[Any], Any] | None = None,
    ) -> None:
        super().__init__(column_name, (dimension,), default_value, dtype, normalizer)
        self.column_name, self.dimension = column_name, dimension

    @property
    def order(self) -> tuple[Any, ...]:
        return "RealValued", self.name


class ContribBucketizedColumn(BucketizedColumn, ContribColumn):
    """Unlike `BucketizedColumn`, ignores a repeated boundary."""

    def __init__(self, source_column: RealValuedColumn, boundaries: Iterable[float]) -> None:
        super().__init__(source_column, dict.fromkeys(boundaries))
        self.length, self.combiner = len(self.boundaries) + 1, "sum"

    @property
    def order(self) -> tuple[Any, ...]:
        return "Bucketized", self.source_column.name, str(self.boundaries)


@dataclass(unsafe_hash=True)
class SparseColumn(CategoricalColumn, ContribColumn):
    """Turns the values of one feature into ids with `find_ids`."""

    kind: str
    column_name: str
    length: int
    combiner: str
    dtype: Any
    find_ids: Callable[[tf.SparseTensor], tf.SparseTensor]

    def __post_init__(self) -> None:
        self.num_buckets = self.length

    @property
    def name(self) -> str:
        return self.column_name

    @property
    def order(self) -> tuple[Any, ...]:
        return f"Sparse{self.kind}", self.name

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.name: tf.io.VarLenFeature(self.dtype)}

    def transform(self, batch: ColumnBatch) -> tf.SparseTensor:
        values = batch[self.name]
        return self.find_ids(
            values if isinstance(values, tf.SparseTensor) else _as_sparse(_flat_rows(values))
        )


def sparse_column_with_integerized_feature(
    column_name: str, bucket_size: int, combiner: str = "sum", dtype: Any = tf.int64
) -> SparseColumn:
    def find_ids(feature: tf.SparseTensor) -> tf.SparseTensor:
        return feature.with_values(tf.cast(feature.values, tf.int64) % bucket_size)

    return SparseColumn("Integerized", column_name, bucket_size, combiner, dtype, find_ids)


def sparse_column_with_hash_bucket(
    column_name: str,
    hash_bucket_size: int,
    combiner: str = "sum",
    dtype: Any = tf.string,
    hash_keys: Any = None,
) -> SparseColumn:
    def find_ids(feature: tf.SparseTensor) -> tf.SparseTensor:
        text = _as_text(feature.values)
        if not hash_keys:
            return feature.with_values(tf.strings.to_hash_bucket_fast(text, hash_bucket_size))
        hashes = [tf.strings.to_hash_bucket_strong(text, hash_bucket_size, key) for key in hash_keys]
        return tf.sparse.concat(1, [feature.with_values(ids) for ids in hashes])

    return SparseColumn("Hashed", column_name, hash_bucket_size, combiner, dtype, find_ids)


def sparse_column_with_keys(
    column_name: str,
    keys: Iterable[Any],
    default_value: int = -1,
    combiner: str = "sum",
    dtype: Any = tf.string,
) -> SparseColumn:
    vocabulary = tuple(keys)

    def find_ids(feature: tf.SparseTensor) -> tf.SparseTensor:
        return index_table_from_tensor(vocabulary, default_value=default_value, dtype=dtype).lookup(feature)

    return SparseColumn("Keys", column_name, len(vocabulary), combiner, dtype, find_ids)


def sparse_column_with_vocabulary_file(
    column_name: str,
    vocabulary_file: str,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    combiner: str = "sum",
    dtype: Any = tf.string,
) -> SparseColumn:
    if vocab_size is None:
        raise ValueError(f"The column {column_name!r} needs a vocab_size.")

    def find_ids(feature: tf.SparseTensor) -> tf.SparseTensor:
        table = index_table_from_file(vocabulary_file, num_oov_buckets, vocab_size, default_value)
        return feature.with_values(table.lookup(_as_text(feature.values)))

    return SparseColumn("Vocabulary", column_name, vocab_size + num_oov_buckets, combiner, dtype, find_ids)


class WeightedSparseColumn(WeightedColumn, ContribColumn):
    def __init__(self, sparse_id_column: Any, weight_column_name: str, dtype: Any = tf.float32) -> None:
        super().__init__(sparse_id_column, weight_column_name, dtype)
        self.sparse_id_column = sparse_id_column
        self.length, self.combiner = sparse_id_column.length, sparse_id_column.combiner

    @property
    def order(self) -> tuple[Any, ...]:
        return "Weighted", self.sparse_id_column.order, self.weight_feature_key


def _early_cross(inputs: list[Any], num_buckets: int) -> tf.SparseTensor:
    """`tf.sparse.cross_hashed` with the weaker hash that came before it."""
    inputs = sorted(inputs, key=lambda values: not isinstance(values, tf.SparseTensor))
    count = tf.cast(tf.shape(inputs[0])[0], tf.int64)
    rows, hashes = tf.range(count), tf.fill([count], tf.constant(0xDECAFCAFFE, tf.int64))
    for feature in inputs:
        if isinstance(feature, tf.SparseTensor):
            values, owners = feature.values, feature.indices[:, 0]
        else:
            values = tf.reshape(feature, [-1])
            owners = tf.repeat(tf.range(count), tf.shape(feature)[1])
        if values.dtype == tf.string:
            values = tf.bitcast(tf.fingerprint(values), tf.int64)
        met = tf.gather(tf.RaggedTensor.from_value_rowids(tf.cast(values, tf.int64), owners, count), rows)
        rows, hashes = tf.gather(rows, met.value_rowids()), tf.gather(hashes, met.value_rowids())
        shifted = tf.bitwise.left_shift(hashes, 10) + tf.bitwise.right_shift(hashes, 4)
        hashes = tf.bitwise.bitwise_xor(hashes, met.values + (0x9E3779B97F4A7800 - 2**64) + shifted)
    ids = tf.cast(tf.bitcast(hashes, tf.uint64) % num_buckets, tf.int64)
    return tf.RaggedTensor.from_value_rowids(ids, rows, count).to_sparse()


class ContribCrossedColumn(CrossedColumn, ContribColumn):
    """Unlike `CrossedColumn`, crosses a sparse column's raw values, and by default with an older hash."""

    def __init__(
        self,
        columns: Iterable[Any],
        hash_bucket_size: int,
        combiner: str = "sum",
        ckpt_to_load_from: str | None = None,
        tensor_name_in_ckpt: str | None = None,
        hash_key: int | None = None,
    ) -> None:
        super().__init__(sorted(columns, key=lambda column: column.name), hash_bucket_size, hash_key)
        self.columns, self.length, self.combiner = self.keys, hash_bucket_size, combiner
        self.ckpt_to_load_from, self.tensor_name_in_ckpt = ckpt_to_load_from, tensor_name_in_ckpt

    @property
    def name(self) -> str:
        return "_X_".join(column.name for column in self.columns)

    @property
    def order(self) -> tuple[Any, ...]:
        return "Crossed", [column.order for column in self.columns], f"{self.length},"

    def transform(self, batch: ColumnBatch) -> tf.SparseTensor:
        inputs = [
            batch[leaf.name] if isinstance(leaf, SparseColumn) else leaf.ids(batch) for leaf in self.leaves
        ]
        if self.hash_key:
            return tf.sparse.cross_hashed(inputs, self.length, self.hash_key)
        return _early_cross(inputs, self.length)


class OneHotColumn(IndicatorColumn, ContribColumn):
    def __init__(self, sparse_id_column: Any) -> None:
        super().__init__(sparse_id_column)
        self.sparse_id_column, self.length = sparse_id_column, sparse_id_column.length

    @property
    def name(self) -> str:
        return f"{self.sparse_id_column.name}_one_hot"

    @property
    def order(self) -> tuple[Any, ...]:
        return "OneHot", self.sparse_id_column.order


class ContribEmbeddingColumn(EmbeddingColumn, ContribColumn):
    """Unlike `EmbeddingColumn`, scales its first values by the number of ids, not by `dimension`."""

    def __init__(
        self,
        sparse_id_column: Any,
        dimension: int,
        combiner: str = "mean",
        initializer: Any = None,
        ckpt_to_load_from: str | None = None,
        tensor_name_in_ckpt: str | None = None,
        max_norm: float | None = None,
        trainable: bool = True,
        shared_name: str | None = None,
    ) -> None:
        if initializer is None:
            initializer = truncated_normal_initializer(0.0, 1 / math.sqrt(sparse_id_column.length))
        start = initializer, ckpt_to_load_from, tensor_name_in_ckpt
        super().__init__(sparse_id_column, dimension, combiner, *start, max_norm, trainable, shared_name)
        self.sparse_id_column, self.length = sparse_id_column, sparse_id_column.length

    @property
    def scope_name(self) -> str:
        return self.name

    @property
    def order(self) -> tuple[Any, ...]:
        return "Embedding", self.sparse_id_column.order, f"{self.dimension},", str(self.combiner)

    def dense(self, batch: ColumnBatch) -> tf.Tensor:
        source, shared = self.sparse_id_column, self.shared_name
        table = self.embeddings(
            batch, shared or "weights", shared and f"SHARED_EMBEDDING_COLLECTION_{shared.upper()}"
        )
        return self.combined(table, _sparse_rows(source.ids(batch)), _sparse_rows(source.id_weights(batch)))


def contrib_shared_embedding_columns(
    sparse_id_columns: Any,
    dimension: int,
    combiner: str = "mean",
    shared_embedding_name: str | None = None,
    initializer: Any = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> Any:
    """Embedding columns that use one table."""
    name, count = shared_embedding_name, len(sparse_id_columns)
    if not name and count > 1:
        ranked = sorted((isinstance(column, WeightedColumn), column.name) for column in sparse_id_columns)
        others = f"_plus_{count - 3}_others" if count > 3 else ""
        name = "_".join(own for _, own in ranked[:3]) + f"{others}_shared_embedding"
    settings = combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable, name
    columns = [ContribEmbeddingColumn(column, dimension, *settings) for column in sparse_id_columns]
    return tuple(columns) if count > 1 else columns


def _in_contrib_order(feature_columns: Iterable[Any]) -> list[Any]:
    columns = list(feature_columns)
    if not all(isinstance(column, ContribColumn) for column in columns):
        raise ValueError("This layer reads only tf.contrib.layers' columns; use input_layer or linear_model.")
    if len({id(column) for column in columns}) < len(columns):
        raise ValueError("A feature column is listed twice.")
    return sorted(columns, key=lambda column: column.order)


def _contrib_batch(features: Mapping[Any, Any], collections: Any, trainable: bool) -> ColumnBatch:
    return ColumnBatch(features, [*(collections or ()), "model_variables"], trainable, expands_vectors=False)


def input_from_feature_columns(
    columns_to_tensors: Mapping[Any, Any],
    feature_columns: Iterable[Any],
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    scope: Any = None,
    cols_to_outs: dict[Any, Any] | None = None,
) -> tf.Tensor:
    """The dense columns side by side: bucketized, embedding, one-hot, then real-valued."""
    batch = _contrib_batch(columns_to_tensors, weight_collections, trainable)
    parts = []
    with variable_scope(scope, "input_from_feature_columns"):
        for column in _in_contrib_order(feature_columns):
            if not isinstance(column, DenseColumn):
                raise ValueError(f"{column.name} is sparse: wrap it in an embedding or one-hot column.")
            with variable_scope(None, column.name):
                parts.append(_flat_rows(column.dense(batch)))
            if cols_to_outs is not None:
                cols_to_outs[column] = parts[-1]
        return tf.concat(parts, 1)


def weighted_sum_from_feature_columns(
    columns_to_tensors: Mapping[Any, Any],
    feature_columns: Iterable[Any],
    num_outputs: int,
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    scope: Any = None,
) -> tuple[tf.Tensor, dict[Any, list[tf.Variable]], tf.Variable]:
    """A linear model's outputs, its weights by column, and its bias."""
    batch = _contrib_batch(columns_to_tensors, weight_collections, trainable)
    sums, variables = [], {}
    with variable_scope(scope, "weighted_sum_from_feature_columns"):
        for column in _in_contrib_order(feature_columns):
            with variable_scope(None, column.name):
                if isinstance(column, RealValuedColumn):
                    values = _flat_rows(batch[column])
                    weights = batch.weight("weight", [values.shape[1], num_outputs], tf.zeros)
                    sums.append(tf.matmul(values, weights))
                elif isinstance(column, DenseColumn) and not isinstance(column, BucketizedColumn):
                    raise ValueError(f"A linear model takes the sparse column itself, not {column.name}.")
                else:
                    weights = batch.weight("weights", [column.num_buckets, num_outputs], tf.zeros)
                    sums.append(_sum_over_ids(batch, column, weights, column.combiner or "mean"))
            if isinstance(column, ContribCrossedColumn) and column.tensor_name_in_ckpt:
                init_from_checkpoint(column.ckpt_to_load_from, {column.tensor_name_in_ckpt: weights})
            variables[column] = [weights]
        bias = batch.weight("bias_weight", [num_outputs], tf.zeros)
        return tf.nn.bias_add(tf.add_n(sums), bias), variables, bias


def create_feature_spec_for_parsing(feature_columns: Any) -> dict[str, Any]:
    return make_parse_example_spec(
        feature_columns.values() if isinstance(feature_columns, dict) else feature_columns
    )


def infer_real_valued_columns(features: Any) -> list[RealValuedColumn]:
    """A column for each feature. One that is not in a dict is named ""."""
    named = features if isinstance(features, dict) else {"": features}
    return [
        RealValuedColumn(name, math.prod(values.shape[1:]), dtype=tf.as_dtype(values.dtype))
        for name, values in named.items()
    ]
