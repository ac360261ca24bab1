"""Functions of tf.image whose TF2 namesakes give other pixels."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def resize_images(
    images: Any,
    size: Any,
    method: int | str = "bilinear",
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Unlike tf.image.resize, samples at pixel corners, and returns an image of the right size as it is."""
    kernels: dict[int | str, Any] = {
        "bilinear": tf.raw_ops.ResizeBilinear,
        "nearest": tf.raw_ops.ResizeNearestNeighbor,
        "bicubic": tf.raw_ops.ResizeBicubic,
        "area": tf.raw_ops.ResizeArea,
    }
    kernels.update(enumerate(list(kernels.values())))  # TF1 numbered them
    if method not in kernels:
        raise ValueError(f"unknown resize method {method!r}")
    images = tf.convert_to_tensor(images)
    if images.shape.rank not in (3, 4):
        raise ValueError(f"images must have 3 or 4 dimensions, not shape {images.shape}")

    size = tf.convert_to_tensor(size, tf.int32)
    old_size = images.shape[-3:-1]
    if preserve_aspect_ratio:
        extent = tf.cast(old_size if old_size.is_fully_defined() else tf.shape(images)[-3:-1], tf.float32)
        size = tf.cast(tf.round(tf.reduce_min(tf.cast(size, tf.float32) / extent) * extent), tf.int32)
    elif (known := tf.get_static_value(size)) is not None and old_size.as_list() == list(known):
        return images

    single = images.shape.rank == 3
    batch = images[tf.newaxis] if single else images
    resized = kernels[method](images=batch, size=size, align_corners=align_corners, name=name)
    return resized[0] if single else resized


def resize_image_with_pad(
    image: Any, target_height: Any, target_width: Any, method: int | str = 0, align_corners: bool = False
) -> tf.Tensor:
    """Unlike tf.image.resize_with_pad, samples at pixel corners."""
    extent = tf.cast(tf.shape(image)[-3:-1], tf.float64)
    target = tf.cast([target_height, target_width], tf.float64)
    fitted = extent / tf.reduce_max(extent / target)
    top, left = tf.unstack(tf.maximum(0, tf.cast(tf.floor((target - fitted) / 2), tf.int32)))
    resized = resize_images(image, tf.cast(tf.floor(fitted), tf.int32), method, align_corners)
    return tf.image.pad_to_bounding_box(resized, top, left, target_height, target_width)


def per_image_standardization(image: Any) -> tf.Tensor:
    """Unlike tf.image's, keeps the type of the image, as TF 1.15 did. That ruins integers: cast first."""
    image = tf.convert_to_tensor(image)
    standardized = tf.image.per_image_standardization(tf.image.convert_image_dtype(image, tf.float32))
    return tf.image.convert_image_dtype(standardized, image.dtype, saturate=True)
