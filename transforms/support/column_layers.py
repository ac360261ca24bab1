"""Layers that read feature columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from .collections_ import get_collection
from .column_base import (
    CategoricalColumn,
    ColumnBatch,
    DenseColumn,
    FeatureColumn,
    _require_column,
    _sparse_rows,
)
from .scopes import variable_scope


def _sorted_columns(feature_columns: Any) -> list[Any]:
    columns = [feature_columns] if isinstance(feature_columns, FeatureColumn) else list(feature_columns)
    for column in columns:
        _require_column(column, FeatureColumn, "feature_columns")
    names = [column.name for column in columns]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"feature_columns must be one or more columns with different names: {names}.")
    return sorted(columns, key=lambda column: column.name)


def _dense_rows(batch: ColumnBatch, column: DenseColumn) -> tf.Tensor:
    if not isinstance(column, DenseColumn):
        raise ValueError(f"{column.name} is categorical: wrap it in an embedding or indicator column.")
    values = column.dense(batch)
    return tf.reshape(values, [tf.shape(values)[0], column.variable_shape.num_elements()])


def _joined_columns(batch: ColumnBatch, columns: list[Any], variables: Any, outputs: Any) -> tf.Tensor:
    parts = {}
    for column in columns:
        with variable_scope(None, column.scope_name) as scope:
            parts[column] = _dense_rows(batch, column)
        if variables is not None:
            variables[column] = get_collection("variables", scope.name)
    if outputs is not None:
        outputs.update(parts)
    return tf.concat(list(parts.values()), 1)


def input_layer(
    features: Mapping[str, Any],
    feature_columns: Any,
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
    cols_to_output_tensors: dict[Any, Any] | None = None,
) -> tf.Tensor:
    """The dense columns side by side, in the order of their names."""
    batch = ColumnBatch(features, [*(weight_collections or ()), "model_variables"], trainable)
    with variable_scope(None, "input_layer"):
        return _joined_columns(batch, _sorted_columns(feature_columns), cols_to_vars, cols_to_output_tensors)


def _sum_over_ids(batch: ColumnBatch, column: CategoricalColumn, weights: Any, combiner: str) -> tf.Tensor:
    ids, amounts = _sparse_rows(column.ids(batch)), _sparse_rows(column.id_weights(batch))
    return tf.nn.safe_embedding_lookup_sparse(weights, ids, amounts, combiner)


def _unused_scope(default_name: str) -> str:
    with variable_scope(None, default_name) as scope:
        return scope.name.rpartition("/")[2]


def linear_model(
    features: Mapping[str, Any],
    feature_columns: Any,
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
) -> tf.Tensor:
    """A weighted sum of the columns, plus a bias. All weights start at zero."""
    batch = ColumnBatch(features, [*(weight_collections or ()), "model_variables"], trainable)
    name = _unused_scope("linear_model")
    # TF1 numbered the columns' scopes outside the model's own: linear_model_1/age_1/weights.
    columns = {_unused_scope(column.scope_name): column for column in _sorted_columns(feature_columns)}
    sums = []
    with variable_scope(name):
        for scope_name, column in sorted(columns.items()):
            with variable_scope(None, scope_name) as scope:
                if isinstance(column, CategoricalColumn):
                    weights = batch.weight("weights", [column.num_buckets, units], tf.zeros)
                    sums.append(_sum_over_ids(batch, column, weights, sparse_combiner))
                else:
                    weights = batch.weight("weights", [column.variable_shape.num_elements(), units], tf.zeros)
                    sums.append(tf.matmul(_dense_rows(batch, column), weights))
            if cols_to_vars is not None:
                cols_to_vars[column] = get_collection("variables", scope.name)
        bias = batch.weight("bias_weights", [units], tf.zeros)
        if cols_to_vars is not None:
            cols_to_vars["bias"] = [bias]
        return tf.nn.bias_add(tf.add_n(sums), bias, name="weighted_sum")
