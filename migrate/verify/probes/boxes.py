"""Builds `sample_distorted_bounding_box` from uniform draws, so that both programs crop the same boxes.

Its kernel draws numbers of its own. This stand-in obeys the same constraints, with a similar distribution.
"""

from __future__ import annotations

import inspect
from typing import Any, Callable

import tensorflow as tf
from tensorflow.python.ops import gen_image_ops

from .patching import patch

_SAMPLERS = (
    "sample_distorted_bounding_box",
    "sample_distorted_bounding_box_v2",
    "stateless_sample_distorted_bounding_box",
)


def install(note: Callable[[], None]) -> None:
    def sample(real: Any, *args: Any, **kwargs: Any) -> Any:
        note()
        call = inspect.signature(real).bind(*args, **kwargs)
        call.apply_defaults()
        made = real(*args, **kwargs)
        parts = _sample(call.arguments)
        return type(made)(*(tf.reshape(tf.cast(new, old.dtype), old.shape) for new, old in zip(parts, made)))

    for name in _SAMPLERS:
        if hasattr(gen_image_ops, name):
            patch(gen_image_ops, name, sample)


def _sample(given: dict[str, Any]) -> tuple[Any, Any, Any]:
    """Returns the first attempt that fits and covers enough of some object, or else the whole image."""
    attempts = given["max_attempts"] or 100
    extent = tf.cast(tf.convert_to_tensor(given["image_size"])[:2], tf.float32)
    units = tf.random.uniform([attempts, 4])
    ratio = _between(given["aspect_ratio_range"] or (0.75, 1.33), units[:, 0])
    area = _between(given["area_range"] or (0.05, 1), units[:, 1]) * extent[0] * extent[1]
    sizes = tf.maximum(tf.floor(tf.sqrt(tf.stack([area / ratio, area * ratio], 1))), 1)
    sizes = tf.concat([sizes, [extent]], 0)
    corners = tf.floor(tf.pad(units[:, 2:], [[0, 1], [0, 0]]) * (extent - sizes + 1))
    crops = tf.concat([corners / extent, (corners + sizes) / extent], 1)

    objects = tf.reshape(tf.cast(given["bounding_boxes"], tf.float32), [-1, 4])
    whole = tf.constant([[0.0, 0, 1, 1]])[: tf.cast(tf.equal(tf.size(objects), 0), tf.int32)]
    objects = tf.concat([objects, whole], 0)
    sides = tf.minimum(crops[:, None, 2:], objects[:, 2:]) - tf.maximum(crops[:, None, :2], objects[:, :2])
    needed = tf.cast(given["min_object_covered"], tf.float32) * _area(objects[:, 2:] - objects[:, :2])
    good = tf.reduce_any(_area(sides) >= needed, 1) & tf.reduce_all(sizes <= extent, 1)
    chosen = tf.reduce_min(tf.range(attempts + 1) + attempts * tf.cast(~good, tf.int32))
    chosen = tf.minimum(chosen, attempts)
    return tf.concat([corners[chosen], [0]], 0), tf.concat([sizes[chosen], [-1]], 0), crops[chosen]


def _between(limits: Any, units: Any) -> Any:
    return limits[0] + (limits[1] - limits[0]) * units


def _area(sides: Any) -> Any:
    return tf.reduce_prod(tf.maximum(sides, 0), -1)
