"""What a tf.keras layer is configured with: activations, initializers, regularizers, the learning phase."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .initializers import (
    constant_initializer,
    glorot_normal_initializer,
    glorot_uniform_initializer,
    he_normal_initializer,
    he_uniform_initializer,
    identity_initializer,
    lecun_normal_initializer,
    lecun_uniform_initializer,
    ones_initializer,
    orthogonal_initializer,
    random_normal_initializer,
    random_uniform_initializer,
    truncated_normal_initializer,
    variance_scaling_initializer,
    zeros_initializer,
)
from .replay import recorded
from .store import current_store


def set_learning_phase(value: Any) -> None:
    """Sets `training` for the layers that are called from now on without one."""
    if value not in (0, 1):
        raise ValueError(f"The learning phase must be 0 or 1, not {value!r}.")
    recorded("setting the learning phase", lambda: vars(current_store()).update(learning_phase=value))


def learning_phase() -> Any:
    return recorded("the learning phase", lambda: getattr(current_store(), "learning_phase", False))


def _training_or_phase(training: Any) -> Any:
    phase = learning_phase()
    training = phase if training is None else training
    return tf.cast(training, tf.bool) if tf.is_tensor(training) else bool(training)


def keras_hard_sigmoid(x: Any) -> tf.Tensor:
    """Has a slope of 0.2, where `keras.activations.hard_sigmoid` has 1/6."""
    return tf.clip_by_value(tf.multiply(x, 0.2) + 0.5, 0.0, 1.0)


def keras_softmax(x: Any, axis: int = -1) -> tf.Tensor:
    """Unlike `keras.activations.softmax`, lets a cross-entropy find the logits only if they are a matrix."""
    x = tf.convert_to_tensor(x)
    return tf.nn.softmax(x) if x.shape.rank == 2 else tf.identity(tf.nn.softmax(x, axis))


def keras_relu(x: Any, alpha: float = 0.0, max_value: Any = None, threshold: float = 0) -> tf.Tensor:
    """`keras.activations.relu`, which calls `alpha` negative_slope."""
    return keras.activations.relu(x, negative_slope=alpha, max_value=max_value, threshold=threshold)


def keras_activation(identifier: Any) -> Callable[..., Any]:
    """`keras.activations.get`, with the older softmax and hard_sigmoid."""
    older = {"hard_sigmoid": keras_hard_sigmoid, "softmax": keras_softmax}
    if isinstance(identifier, str) and identifier in older:
        return older[identifier]
    return keras.activations.get(identifier)


class keras_random_uniform(random_uniform_initializer):
    """Like `keras.initializers.RandomUniform`, but can be shared between layers."""

    def __init__(
        self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None, dtype: Any = tf.float32
    ) -> None:
        super().__init__(minval, maxval, seed, dtype)


class keras_random_normal(random_normal_initializer):
    """Like `keras.initializers.RandomNormal`, but can be shared between layers."""

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None, dtype: Any = tf.float32
    ) -> None:
        super().__init__(mean, stddev, seed, dtype)


class keras_truncated_normal(truncated_normal_initializer):
    """Like `keras.initializers.TruncatedNormal`, but can be shared between layers."""

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None, dtype: Any = tf.float32
    ) -> None:
        super().__init__(mean, stddev, seed, dtype)


def keras_initializer(identifier: Any) -> Any:
    """`keras.initializers.get`, for initializers that follow the program's seed and draw afresh."""
    if not isinstance(identifier, str):
        return identifier() if inspect.isclass(identifier) else identifier
    known: dict[str, Callable[[], Any]] = {
        "zero zeros": zeros_initializer,
        "one ones": ones_initializer,
        "constant": constant_initializer,
        "uniform randomuniform": keras_random_uniform,
        "normal randomnormal": keras_random_normal,
        "truncatednormal": keras_truncated_normal,
        "variancescaling": variance_scaling_initializer,
        "glorotuniform": glorot_uniform_initializer,
        "glorotnormal": glorot_normal_initializer,
        "heuniform": he_uniform_initializer,
        "henormal": he_normal_initializer,
        "lecununiform": lecun_uniform_initializer,
        "lecunnormal": lecun_normal_initializer,
        "orthogonal": orthogonal_initializer,
        "identity": identity_initializer,
    }
    for names, make in known.items():
        if identifier.replace("_", "").lower() in names.split():
            return make()
    raise ValueError(f"Unknown initializer {identifier!r}.")


class L1L2Penalty:
    """Unlike `keras.regularizers.L1L2`, can be made in one trace and used in another."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1, self.l2 = float(l1), float(l2)

    def __call__(self, x: Any) -> tf.Tensor:
        terms = [
            scale * tf.reduce_sum(size(x))
            for scale, size in ((self.l1, tf.abs), (self.l2, tf.square))
            if scale
        ]
        return tf.add_n(terms) if terms else tf.constant(0.0)


def keras_l1(l: float = 0.01) -> L1L2Penalty:  # noqa: E741
    return L1L2Penalty(l1=l)


def keras_l2(l: float = 0.01) -> L1L2Penalty:  # noqa: E741
    return L1L2Penalty(l2=l)


def keras_l1_l2(l1: float = 0.01, l2: float = 0.01) -> L1L2Penalty:
    return L1L2Penalty(l1, l2)


def keras_regularizer(identifier: Any) -> Any:
    """`keras.regularizers.get`, for the regularizers here."""
    named: dict[str, Callable[[], Any]] = {"l1": keras_l1, "l2": keras_l2, "l1_l2": keras_l1_l2}
    return named[identifier]() if isinstance(identifier, str) else identifier
