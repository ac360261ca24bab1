"""The linear, deep and combined models of `tf.contrib.learn`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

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
from .contrib_columns import ContribColumn, input_from_feature_columns, weighted_sum_from_feature_columns
from .dropout import layers_dropout
from .global_step import get_or_create_global_step
from .gradients import gradients
from .learn_heads import LearnClassificationHead, LearnHead, LearnRegressionHead
from .optimize_loss import optimize_loss
from .scopes import variable_scope
from .slim_layers import fully_connected
from .tracing import _map_leaves, _spec_of, unfed
from .trainers import Model
from .variable_lists import trainable_variables


class _LearnSettings:
    """A constructor's arguments. Those that it does not have are None."""

    label_specs: Any = None  # of the last labels seen, to stand in for them in a prediction

    def __init__(self, given: dict[str, Any]) -> None:
        vars(self).update({key: value for key, value in given.items() if key not in ("self", "__class__")})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return None


def _all_contrib(columns: Iterable[Any]) -> bool:
    return all(isinstance(column, ContribColumn) for column in columns)


class LearnModel(Model):
    """Unlike the models of `tf.estimator`, trains on the mean loss, and has other names and rates."""

    def __init__(self, given: dict[str, Any]) -> None:
        super().__init__()
        self.settings = settings = _LearnSettings(given)
        _refuse_settings(
            enable_centered_bias=settings.enable_centered_bias,
            joint_weights=any(value for key, value in given.items() if key.startswith("_joint")),
        )
        self.head: LearnHead
        if "n_classes" in given:
            self.head = LearnClassificationHead(
                settings.n_classes, settings.weight_column_name, settings.label_keys
            )
        else:
            self.head = LearnRegressionHead(settings.label_dimension, settings.weight_column_name)
        for key in given:
            if key.endswith(("feature_columns", "hidden_units")):
                setattr(settings, key, tuple(() if given[key] is None else given[key]))

    def prepared(self, features: Any, labels: Any = None) -> tuple[dict[str, Any], Any]:
        """A batch after `feature_engineering_fn`. Features that are not in a dict are named ""."""
        settings = self.settings
        if settings.feature_engineering_fn:
            if labels is not None:
                settings.label_specs = _map_leaves(_spec_of, labels)
            elif settings.label_specs is not None:
                labels = unfed(settings.label_specs)
            features, labels = settings.feature_engineering_fn(features, labels)
        return (features if isinstance(features, dict) else {"": features}), labels

    def deep_logits(self, features: Any, columns: Any, layers: tuple[Any, ...], separator: str) -> tf.Tensor:
        hidden_units, activation, dropout = layers
        if isinstance(activation, str):
            activation = {"relu": tf.nn.relu, "tanh": tf.tanh, "sigmoid": tf.sigmoid}[activation]
        with variable_scope("dnn"):
            with variable_scope("input_from_feature_columns") as scope:
                if _all_contrib(columns):
                    net = input_from_feature_columns(features, columns, ["dnn"], scope=scope)
                else:
                    net = input_layer(features, columns, ["dnn"])
            for number, units in enumerate(hidden_units):
                name = f"hiddenlayer_{number}"
                net = fully_connected(net, units, activation, variables_collections=["dnn"], scope=name)
                if dropout is not None:
                    net = layers_dropout(net, dropout, training=True)
                _summarize_activations(net, f"dnn/{name}{separator}")
            logits = fully_connected(
                net, self.head.width, None, variables_collections=["dnn"], scope="logits"
            )
            _summarize_activations(logits, f"dnn/logits{separator}")
        return logits

    def wide_logits(self, features: Any, columns: Any, summarize: bool = False) -> tf.Tensor:
        with variable_scope("linear") as scope:
            if _all_contrib(columns):
                logits, _, _ = weighted_sum_from_feature_columns(
                    features, columns, self.head.width, ["linear"], scope=scope
                )
            else:
                logits = linear_model(features, columns, self.head.width, weight_collections=["linear"])
            if summarize:
                _summarize_activations(logits, "linear/")
        return logits

    def optimize(self, loss: tf.Tensor, name: str, optimizer: Any, rate: float, **options: Any) -> None:
        """A named optimizer reads its rate from a variable, so a checkpoint's rate wins."""
        multipliers = {
            variable: factor
            for column, factor in (self.settings.embedding_lr_multipliers or {}).items()
            for variable in get_collection("dnn", f"dnn/input_from_feature_columns/{column.name}")
        }
        optimize_loss(
            loss,
            get_or_create_global_step(),
            rate,
            optimizer,
            gradient_multipliers=multipliers,
            clip_gradients=self.settings.gradient_clip_norm,
            name=name,
            summaries=[],
            **options,
        )


def _made(optimizer: Any) -> Any:
    return optimizer() if callable(optimizer) else optimizer


class _LearnLinear(LearnModel):
    def call(self, features: Any, training: bool = False) -> tf.Tensor:
        return self.wide_logits(features, self.settings.feature_columns)

    def minimize(self, loss: tf.Tensor, *, tape: tf.GradientTape) -> None:
        settings, variables = self.settings, get_collection("linear")
        rate = 0.2 if settings.optimizer else _rate_for_columns(0.2, settings.feature_columns)
        optimizer = _canned_optimizer(settings.optimizer or "Ftrl", rate)
        slopes = gradients(loss, variables, tape=tape)
        if settings.gradient_clip_norm:
            slopes, _ = tf.clip_by_global_norm(slopes, settings.gradient_clip_norm)
        scope = f"linear/{self.head.scope}"
        with _optimizer_scope(scope, f"{scope}/train_op/"):
            optimizer.apply_gradients(list(zip(slopes, variables, strict=True)), get_or_create_global_step())


class _LearnDeep(LearnModel):
    def call(self, features: Any, training: bool = False) -> tf.Tensor:
        settings = self.settings
        layers = settings.hidden_units, settings.activation_fn, settings.dropout if training else None
        return self.deep_logits(features, settings.feature_columns, layers, "_")

    def minimize(self, loss: tf.Tensor, *, tape: tf.GradientTape) -> None:
        optimizer, scope = _made(self.settings.optimizer or "Adagrad"), f"dnn/{self.head.scope}"
        with _optimizer_scope(scope, f"{scope}/train_op/"):
            self.optimize(loss, "dnn", optimizer, 0.05, variables=trainable_variables(), tape=tape)


class _LearnCombined(LearnModel):
    def call(self, features: Any, training: bool = False) -> tf.Tensor:
        settings, logits = self.settings, []
        if settings.dnn_feature_columns:
            if not settings.dnn_hidden_units:
                raise ValueError("dnn_feature_columns need dnn_hidden_units.")
            dropout = settings.dnn_dropout if training else None
            layers = settings.dnn_hidden_units, settings.dnn_activation_fn or tf.nn.relu, dropout
            logits.append(self.deep_logits(features, settings.dnn_feature_columns, layers, "/"))
        if settings.linear_feature_columns:
            logits.append(self.wide_logits(features, settings.linear_feature_columns, summarize=True))
        if not logits:
            raise ValueError("Give linear_feature_columns or dnn_feature_columns.")
        return tf.add_n(logits)

    def minimize(self, loss: tf.Tensor, *, tape: tf.GradientTape) -> None:
        """Each part adds one to the global step, unless `fix_global_step_increment_bug` is set."""
        settings, parts = self.settings, []
        if settings.dnn_feature_columns:
            parts.append(("dnn", _made(settings.dnn_optimizer or "Adagrad"), 0.05))
        if wide := settings.linear_feature_columns:
            parts.append(("linear", _made(settings.linear_optimizer or "Ftrl"), _rate_for_columns(0.2, wide)))
        with _optimizer_scope(self.head.scope, f"{self.head.scope}/train_op/"):
            for name, optimizer, rate in parts:
                options = {"variables": get_collection(name), "increment_global_step": False, "tape": tape}
                self.optimize(loss, name, optimizer, rate, **options)
        get_or_create_global_step().assign_add(1 if settings.fix_global_step_increment_bug else len(parts))


class LearnLinearClassifier(_LearnLinear):
    """Logistic regression, by default with Ftrl at a rate of at most 0.2."""

    trainer_arguments: ClassVar = {1: "model_dir", 8: "config"}

    def __init__(
        self,
        feature_columns: Iterable[Any],
        n_classes: int = 2,
        weight_column_name: str | None = None,
        optimizer: Any = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        _joint_weight: bool = False,
        feature_engineering_fn: Any = None,
        label_keys: Any = None,
    ) -> None:
        super().__init__(locals())


class LearnLinearRegressor(_LearnLinear):
    """Linear regression, by default with Ftrl at a rate of at most 0.2."""

    trainer_arguments: ClassVar = {1: "model_dir", 8: "config"}

    def __init__(
        self,
        feature_columns: Iterable[Any],
        weight_column_name: str | None = None,
        optimizer: Any = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        label_dimension: int = 1,
        _joint_weights: bool = False,
        feature_engineering_fn: Any = None,
    ) -> None:
        super().__init__(locals())


class LearnDNNClassifier(_LearnDeep):
    """A multilayer perceptron, by default with Adagrad at a rate of 0.05."""

    trainer_arguments: ClassVar = {2: "model_dir", 10: "config"}

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Any],
        n_classes: int = 2,
        weight_column_name: str | None = None,
        optimizer: Any = None,
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        feature_engineering_fn: Any = None,
        embedding_lr_multipliers: Any = None,
        input_layer_min_slice_size: int | None = None,
        label_keys: Any = None,
    ) -> None:
        super().__init__(locals())


class LearnDNNRegressor(_LearnDeep):
    """A multilayer perceptron, by default with Adagrad at a rate of 0.05."""

    trainer_arguments: ClassVar = {2: "model_dir", 9: "config"}

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Any],
        weight_column_name: str | None = None,
        optimizer: Any = None,
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        feature_engineering_fn: Any = None,
        label_dimension: int = 1,
        embedding_lr_multipliers: Any = None,
        input_layer_min_slice_size: int | None = None,
    ) -> None:
        super().__init__(locals())


class LearnDNNLinearCombinedClassifier(_LearnCombined):
    """Wide and deep, by default with Ftrl at a rate of at most 0.2 and Adagrad at 0.05."""

    trainer_arguments: ClassVar = {0: "model_dir", 13: "config"}

    def __init__(
        self,
        n_classes: int = 2,
        weight_column_name: str | None = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = None,
        _joint_linear_weights: bool = False,
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = None,
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        feature_engineering_fn: Any = None,
        embedding_lr_multipliers: Any = None,
        input_layer_min_slice_size: int | None = None,
        label_keys: Any = None,
        fix_global_step_increment_bug: bool = False,
    ) -> None:
        super().__init__(locals())


class LearnDNNLinearCombinedRegressor(_LearnCombined):
    """Wide and deep, by default with Ftrl at a rate of at most 0.2 and Adagrad at 0.05."""

    trainer_arguments: ClassVar = {0: "model_dir", 13: "config"}

    def __init__(
        self,
        weight_column_name: str | None = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = None,
        _joint_linear_weights: bool = False,
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = None,
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False,
        label_dimension: int = 1,
        feature_engineering_fn: Any = None,
        embedding_lr_multipliers: Any = None,
        input_layer_min_slice_size: int | None = None,
        fix_global_step_increment_bug: bool = False,
    ) -> None:
        super().__init__(locals())
