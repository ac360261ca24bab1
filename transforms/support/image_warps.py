"""The geometric transforms of contrib.image. Unlike in Keras's layers, outside the image is 0.

A transform is the first eight entries of the 3 by 3 matrix that maps an output pixel to its source.
"""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf


def _as_image_batch(images: tf.Tensor) -> tf.Tensor:
    if images.shape.rank not in (2, 3, 4):
        raise TypeError(f"Images must have rank 2, 3 or 4, not the shape {images.shape}.")
    if images.shape.rank == 4:
        return images
    return images[None] if images.shape.rank == 3 else images[None, :, :, None]


def transform_images(
    images: Any,
    transforms: Any,
    interpolation: str = "NEAREST",
    output_shape: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """Applies one projective transform to all images, or one to each."""
    images = tf.convert_to_tensor(images)
    batch = _as_image_batch(images)
    size = batch.shape[1:3].as_list() if batch.shape[1:3].is_fully_defined() else tf.shape(batch)[1:3]
    outputs = tf.raw_ops.ImageProjectiveTransformV2(
        images=batch,
        transforms=tf.reshape(tf.cast(transforms, tf.float32), [-1, 8]),
        output_shape=size if output_shape is None else output_shape,
        interpolation=interpolation.upper(),
    )
    if images.shape.rank == 4:
        return outputs
    return outputs[0] if images.shape.rank == 3 else outputs[0, :, :, 0]


def angles_to_projective_transforms(
    angles: Any, image_height: Any, image_width: Any, name: str | None = None
) -> tf.Tensor:
    """The transforms that turn an image about its centre, anticlockwise, in radians."""
    angles = tf.reshape(tf.cast(angles, tf.float32), [-1])
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    right, bottom = image_width - 1, image_height - 1
    across, down = (right - (cos * right - sin * bottom)) / 2, (bottom - (sin * right + cos * bottom)) / 2
    return tf.stack([cos, -sin, across, sin, cos, down, zero, zero], 1)


def translations_to_projective_transforms(translations: Any, name: str | None = None) -> tf.Tensor:
    """The transforms that move an image by `[right, down]`."""
    across, down = tf.unstack(tf.reshape(tf.cast(translations, tf.float32), [-1, 2]), axis=1)
    zero, one = tf.zeros_like(across), tf.ones_like(across)
    return tf.stack([one, zero, -across, zero, one, -down, zero, zero], 1)


def rotate_images(
    images: Any, angles: Any, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    """Turns images about their centre, anticlockwise, in radians."""
    size = tf.cast(tf.shape(_as_image_batch(tf.convert_to_tensor(images))), tf.float32)
    return transform_images(images, angles_to_projective_transforms(angles, size[1], size[2]), interpolation)


def translate_images(
    images: Any, translations: Any, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    """Moves images by `[right, down]`."""
    return transform_images(images, translations_to_projective_transforms(translations), interpolation)


def flat_transforms_to_matrices(transforms: Any) -> tf.Tensor:
    """Transforms as `[n, 3, 3]` matrices."""
    return tf.reshape(
        tf.pad(tf.reshape(transforms, [-1, 8]), [[0, 0], [0, 1]], constant_values=1), [-1, 3, 3]
    )


def matrices_to_flat_transforms(transform_matrices: Any) -> tf.Tensor:
    """Matrices as `[n, 8]` transforms."""
    entries = tf.reshape(transform_matrices, [-1, 9])
    return entries[:, :8] / entries[:, 8:]


def compose_transforms(*transforms: Any) -> tf.Tensor:
    """One transform that does what these do in turn."""
    return matrices_to_flat_transforms(
        functools.reduce(tf.matmul, map(flat_transforms_to_matrices, transforms))
    )


def dense_image_warp(image: Any, flow: Any, name: str = "dense_image_warp") -> tf.Tensor:
    """Takes each pixel from `[down, right]` less its `flow`, bilinearly. Edges go on outwards."""
    image, flow = tf.convert_to_tensor(image), tf.convert_to_tensor(flow)
    size = tf.shape(image)[1:3]
    grid = tf.stack(tf.meshgrid(tf.range(size[0]), tf.range(size[1]), indexing="ij"), -1)
    points = tf.cast(grid, flow.dtype) - flow
    corner = tf.clip_by_value(tf.cast(tf.floor(points), tf.int32), 0, size - 2)
    shares = tf.minimum(tf.maximum(tf.zeros([], flow.dtype), points - tf.cast(corner, flow.dtype)), 1)
    down, across = tf.split(tf.cast(shares, image.dtype), 2, -1)

    def row(offset: int) -> tf.Tensor:
        left, right = (tf.gather_nd(image, corner + tf.constant([offset, step]), 1) for step in (0, 1))
        return left + across * (right - left)

    top = row(0)
    return top + down * (row(1) - top)
