"""Feature columns as a layer of a tf.keras model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from .column_base import ColumnBatch
from .column_layers import _joined_columns, _sorted_columns
from .keras_base import StoredLayer
from .replay import recorded
from .scopes import variable_scope


class DenseFeatures(StoredLayer):
    """`input_layer` as an object that keeps its embeddings from call to call. Keras 3 has no such layer."""

    def __init__(
        self, feature_columns: Any, trainable: bool = True, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        self.feature_columns = _sorted_columns(feature_columns)
        self._scopes: list[Any] = recorded("a layer's scope", list)

    def call(self, inputs: Mapping[str, Any], cols_to_output_tensors: Any = None) -> tf.Tensor:
        batch = ColumnBatch(inputs, trainable=self.trainable)
        first = recorded("the scope of a first call", lambda: next(iter(self._scopes), None))
        with variable_scope(first, reuse=True) if first else variable_scope(self.name) as scope:
            self._scopes[:] = [first or scope]
            outputs = _joined_columns(batch, self.feature_columns, None, cols_to_output_tensors)
        self._kept.weights.update({weight.name: weight for weight in batch.weights})
        return outputs
