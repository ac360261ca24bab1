"""The linear, deep and combined models of `tf.estimator`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import keras
import tensorflow as tf

from .canned_parts import (
    _canned_optimizer,
    _optimizer_scope,
    _rate_for_columns,
    _refuse_settings,
    _summarize_activations,
)
from .collections_ import get_collection
from .column_layers import input_layer, linear_model
from .columns import NumericColumn, make_parse_example_spec
from .dropout import layers_dropout
from .global_step import get_global_step
from .heads import ClassificationHead, Head, RegressionHead
from .layers import layer
from .losses import Reduction
from .normalization import BatchNormalization
from .pending_updates import apply_updates
from .scopes import variable_scope
from .summaries import histogram_summary, scalar_summary
from .trainers import Model
from .variable_lists import trainable_variables


@dataclass
class _DeepPart:
    """Dense layers on the columns. Each is followed by its activation, dropout and batch norm."""

    scope = "dnn"
    columns: tuple[Any, ...]
    hidden_units: tuple[int, ...]
    activation: Callable[[tf.Tensor], tf.Tensor] | None
    dropout: float | None
    batch_norm: bool
    optimizer: Any
    rate: float

    def logits(self, features: Any, width: int, training: bool) -> tf.Tensor:
        with variable_scope("input_from_feature_columns"):
            net = input_layer(features, self.columns)
        for number, units in enumerate(self.hidden_units):
            name = f"hiddenlayer_{number}"
            net = layer(name, keras.layers.Dense, units)(net)
            if self.activation is not None:
                net = self.activation(net)
            if self.dropout is not None:
                net = layers_dropout(net, self.dropout, training=training)
            if self.batch_norm:
                normalize = layer(f"{name}/batchnorm_{number}", BatchNormalization, momentum=0.999)
                net = normalize(net, training=training)
            _summarize_activations(net, f"dnn/{name}/")
        logits = layer("logits", keras.layers.Dense, width)(net)
        _summarize_activations(logits, "dnn/logits/")
        return logits


@dataclass
class _WidePart:
    """A weighted sum of the columns."""

    scope = "linear"
    columns: tuple[Any, ...]
    combiner: str
    optimizer: Any
    rate: float

    def logits(self, features: Any, width: int, training: bool) -> tf.Tensor:
        variables: dict[Any, Any] = {}
        logits = linear_model(features, self.columns, width, self.combiner, cols_to_vars=variables)
        (bias,) = variables.pop("bias")
        if width > 1:
            histogram_summary("bias", bias)
        else:
            scalar_summary("bias", bias[0])
        weights = [weight for own in variables.values() for weight in own]
        nonzero = tf.add_n([tf.math.count_nonzero(weight) for weight in weights])
        size = sum(weight.shape.num_elements() for weight in weights)
        scalar_summary("fraction_of_zero_weights", 1 - nonzero / size)
        return logits


def _linear_parts(columns: Iterable[Any], optimizer: Any, combiner: str) -> list[Any]:
    columns = tuple(columns)
    rate = 0.2 if optimizer else _rate_for_columns(0.2, columns)
    return [_WidePart(columns, combiner, optimizer or "Ftrl", rate)]


class CannedModel(Model):
    """The sum of its parts' logits. `head` turns them into a loss, metrics and predictions."""

    is_combined = False

    def __init__(self, head: Head, parts: list[Any]) -> None:
        super().__init__()
        self.head, self.parts = head, parts

    def call(self, features: Any, training: bool = False) -> tf.Tensor:
        logits = []
        for part in self.parts:
            with variable_scope(part.scope):
                logits.append(part.logits(features, self.head.width, training))
                if self.is_combined and isinstance(part, _WidePart):
                    _summarize_activations(logits[-1], "linear/")
        return tf.add_n(logits)

    def minimize(self, loss: tf.Tensor, *, tape: tf.GradientTape) -> None:
        """Updates each part with its own optimizer, and adds one to the global step."""
        optimizers = [_canned_optimizer(part.optimizer, part.rate) for part in self.parts]
        scope = "" if self.is_combined else self.parts[0].scope
        with _optimizer_scope(scope, f"{scope}/head/".lstrip("/")):
            for optimizer, part in zip(optimizers, self.parts, strict=True):
                step = get_global_step() if part is self.parts[-1] else None
                optimizer.minimize(loss, step, trainable_variables(part.scope), tape=tape)
        apply_updates(get_collection("update_ops"))


class LinearClassifier(CannedModel):
    """Logistic regression. An optimizer that is given by name has a rate of 0.2."""

    trainer_arguments: ClassVar = {1: "model_dir", 6: "config", 8: "warm_start_from"}

    def __init__(
        self,
        feature_columns: Iterable[Any],
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Any = None,
        optimizer: Any = "Ftrl",
        partitioner: None = None,
        loss_reduction: str = Reduction.SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        _refuse_settings(partitioner=partitioner)
        head = ClassificationHead(n_classes, weight_column, label_vocabulary, loss_reduction)
        super().__init__(head, _linear_parts(feature_columns, optimizer, sparse_combiner))


class LinearRegressor(CannedModel):
    """Linear regression. An optimizer that is given by name has a rate of 0.2."""

    trainer_arguments: ClassVar = {1: "model_dir", 5: "config", 7: "warm_start_from"}

    def __init__(
        self,
        feature_columns: Iterable[Any],
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Ftrl",
        partitioner: None = None,
        loss_reduction: str = Reduction.SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        _refuse_settings(partitioner=partitioner)
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        super().__init__(head, _linear_parts(feature_columns, optimizer, sparse_combiner))


class DNNClassifier(CannedModel):
    """A multilayer perceptron. An optimizer that is given by name has a rate of 0.05."""

    trainer_arguments: ClassVar = {2: "model_dir", 10: "config", 11: "warm_start_from"}

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Any],
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Any = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: None = None,
        loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False,
    ) -> None:
        _refuse_settings(input_layer_partitioner=input_layer_partitioner)
        layers = tuple(hidden_units), activation_fn, dropout, batch_norm
        head = ClassificationHead(n_classes, weight_column, label_vocabulary, loss_reduction)
        super().__init__(head, [_DeepPart(tuple(feature_columns), *layers, optimizer, 0.05)])


class DNNRegressor(CannedModel):
    """A multilayer perceptron. An optimizer that is given by name has a rate of 0.05."""

    trainer_arguments: ClassVar = {2: "model_dir", 9: "config", 10: "warm_start_from"}

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Any],
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: None = None,
        loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False,
    ) -> None:
        _refuse_settings(input_layer_partitioner=input_layer_partitioner)
        layers = tuple(hidden_units), activation_fn, dropout, batch_norm
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        super().__init__(head, [_DeepPart(tuple(feature_columns), *layers, optimizer, 0.05)])


class _CombinedModel(CannedModel):
    is_combined = True

    def __init__(self, head: Head, given: dict[str, Any]) -> None:
        _refuse_settings(input_layer_partitioner=given["input_layer_partitioner"])
        parts: list[Any] = []
        if deep := tuple(given["dnn_feature_columns"] or ()):
            if not (units := tuple(given["dnn_hidden_units"] or ())):
                raise ValueError("dnn_feature_columns need dnn_hidden_units.")
            layers = units, given["dnn_activation_fn"], given["dnn_dropout"], given["batch_norm"]
            parts.append(_DeepPart(deep, *layers, given["dnn_optimizer"], 0.001))
        if wide := tuple(given["linear_feature_columns"] or ()):
            rate = _rate_for_columns(0.005, wide)
            parts.append(_WidePart(wide, given["linear_sparse_combiner"], given["linear_optimizer"], rate))
        if not parts:
            raise ValueError("Give linear_feature_columns or dnn_feature_columns.")
        super().__init__(head, parts)


class DNNLinearCombinedClassifier(_CombinedModel):
    """Wide and deep. Optimizers that are given by name have rates of 0.005 and 0.001."""

    trainer_arguments: ClassVar = {0: "model_dir", 12: "config", 13: "warm_start_from"}

    def __init__(
        self,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Any = None,
        input_layer_partitioner: None = None,
        loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        super().__init__(
            ClassificationHead(n_classes, weight_column, label_vocabulary, loss_reduction), locals()
        )


class DNNLinearCombinedRegressor(_CombinedModel):
    """Wide and deep. Optimizers that are given by name have rates of 0.005 and 0.001."""

    trainer_arguments: ClassVar = {0: "model_dir", 11: "config", 12: "warm_start_from"}

    def __init__(
        self,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        input_layer_partitioner: None = None,
        loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        super().__init__(RegressionHead(label_dimension, weight_column, loss_reduction), locals())


def regressor_parse_example_spec(
    feature_columns: Iterable[Any],
    label_key: str,
    label_dtype: Any = tf.float32,
    label_default: Any = None,
    label_dimension: int = 1,
    weight_column: Any = None,
) -> dict[str, Any]:
    """`make_parse_example_spec`, with the label and the examples' weights."""
    weights = NumericColumn(weight_column) if isinstance(weight_column, str) else weight_column
    spec = make_parse_example_spec([*feature_columns, *([weights] if weights else [])])
    if label_key in spec:
        raise ValueError(f"The label {label_key!r} is also a feature.")
    return spec | {label_key: tf.io.FixedLenFeature((label_dimension,), label_dtype, label_default)}


def classifier_parse_example_spec(
    feature_columns: Iterable[Any],
    label_key: str,
    label_dtype: Any = tf.int64,
    label_default: Any = None,
    weight_column: Any = None,
) -> dict[str, Any]:
    """`make_parse_example_spec`, with the label and the examples' weights."""
    return regressor_parse_example_spec(
        feature_columns, label_key, label_dtype, label_default, 1, weight_column
    )
