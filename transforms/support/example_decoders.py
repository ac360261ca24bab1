"""Decodes a serialized tf.train.Example into named items: images, boxes and tensors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tensorflow as tf


class DataDecoder(ABC):
    """Turns one record into items."""

    @abstractmethod
    def list_items(self) -> list[str]: ...

    @abstractmethod
    def decode(self, data: tf.Tensor, items: Iterable[str]) -> list[Any]: ...


class ExampleDecoder(DataDecoder):
    """`tf.io.parse_single_example`, and then a handler for each item."""

    def __init__(self, keys_to_features: Mapping[str, Any], items_to_handlers: Mapping[str, Any]) -> None:
        self._keys_to_features, self._items_to_handlers = keys_to_features, items_to_handlers

    def list_items(self) -> list[str]:
        return list(self._items_to_handlers)

    def decode(self, serialized_example: tf.Tensor, items: Iterable[str] | None = None) -> list[Any]:
        features = tf.io.parse_single_example(serialized_example, self._keys_to_features)
        handlers = [self._items_to_handlers[item] for item in items or self._items_to_handlers]
        return [handler.tensors_to_item({key: features[key] for key in handler.keys}) for handler in handlers]


class ItemHandler:
    """Makes one item out of the parsed features that `keys` names."""

    def __init__(self, keys: Any) -> None:
        self._keys = list(keys) if isinstance(keys, list | tuple) else [keys]

    @property
    def keys(self) -> list[str]:
        return self._keys

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> Any:
        raise NotImplementedError


def _densified(feature: Any, default_value: Any = None) -> tf.Tensor:
    return tf.sparse.to_dense(feature, default_value) if isinstance(feature, tf.SparseTensor) else feature


class CallbackItem(ItemHandler):
    def __init__(self, keys: Any, func: Callable[[Mapping[str, Any]], Any]) -> None:
        super().__init__(keys)
        self._func = func

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> Any:
        return self._func(keys_to_tensors)


class BoxesItem(ItemHandler):
    """A row for each box, from four lists of coordinates."""

    def __init__(self, keys: Any = None, prefix: str = "") -> None:
        sides = ["ymin", "xmin", "ymax", "xmax"] if keys is None else keys
        if len(sides) != 4:
            raise ValueError(f"A box has 4 sides, but there are {len(sides)} keys.")
        super().__init__([prefix + side for side in sides])

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> tf.Tensor:
        sides = [keys_to_tensors[key] for key in self.keys]
        return tf.transpose(tf.stack([s.values if isinstance(s, tf.SparseTensor) else s for s in sides]))


class TensorItem(ItemHandler):
    """A feature as a dense tensor. Its shape is given, or is stored under `shape_keys`."""

    def __init__(
        self, tensor_key: str, shape_keys: Any = None, shape: Any = None, default_value: Any = 0
    ) -> None:
        if shape_keys and shape is not None:
            raise ValueError("Give shape_keys or shape, not both.")
        shape_keys = shape_keys if isinstance(shape_keys, list) else [shape_keys] if shape_keys else []
        super().__init__([tensor_key, *shape_keys])
        self._shape, self._default_value = shape, default_value

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> tf.Tensor:
        feature, *sizes = (keys_to_tensors[key] for key in self.keys)
        shape = tf.reshape(tf.stack([*map(_densified, sizes)]), [-1]) if sizes else self._shape
        if shape is not None:
            reshape = tf.sparse.reshape if isinstance(feature, tf.SparseTensor) else tf.reshape
            feature = reshape(feature, shape)
        return _densified(feature, self._default_value)


class LookupItem(TensorItem):
    def __init__(
        self, tensor_key: str, table: Any, shape_keys: Any = None, shape: Any = None, default_value: Any = ""
    ) -> None:
        super().__init__(tensor_key, shape_keys, shape, default_value)
        self._table = table

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> tf.Tensor:
        return self._table.lookup(super().tensors_to_item(keys_to_tensors))


class BackupItem(ItemHandler):
    """The item of `handler`, or that of `backup` where the first is empty."""

    def __init__(self, handler: ItemHandler, backup: ItemHandler) -> None:
        super().__init__([*handler.keys, *backup.keys])
        self._handler, self._backup = handler, backup

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> tf.Tensor:
        first = self._handler.tensors_to_item(keys_to_tensors)
        return tf.cond(
            tf.size(first) > 0, lambda: first, lambda: self._backup.tensors_to_item(keys_to_tensors)
        )


class SparseItem(ItemHandler):
    """A sparse tensor, from one list of positions and one of values."""

    def __init__(
        self,
        indices_key: str | None = None,
        values_key: str | None = None,
        shape_key: str | None = None,
        shape: Any = None,
        densify: bool = False,
        default_value: Any = 0,
    ) -> None:
        super().__init__([indices_key or "indices", values_key or "values", *filter(None, [shape_key])])
        self._shape, self._densify, self._default_value = shape, densify, default_value

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> Any:
        positions, values, *stored = (keys_to_tensors[key] for key in self.keys)
        shape = _densified(stored[0]) if stored else self._shape or positions.dense_shape
        indices = tf.concat([positions.indices[:, :-1], tf.cast(positions.values, tf.int64)[:, None]], 1)
        sparse = tf.SparseTensor(indices, values.values, shape)
        return _densified(sparse, self._default_value) if self._densify else sparse


class ImageItem(ItemHandler):
    """Decodes by the content, unless the format is "raw". With `repeated`, the feature lists images."""

    def __init__(
        self,
        image_key: str | None = None,
        format_key: str | None = None,
        shape: Any = None,
        channels: int = 3,
        dtype: tf.DType = tf.uint8,
        repeated: bool = False,
        dct_method: str = "",
    ) -> None:
        super().__init__([image_key or "image/encoded", format_key or "image/format"])
        self._shape, self._channels, self._dtype = shape, channels, dtype
        self._repeated, self._dct_method = repeated, dct_method

    def tensors_to_item(self, keys_to_tensors: Mapping[str, Any]) -> tf.Tensor:
        encoded, kind = (keys_to_tensors[key] for key in self.keys)
        if self._repeated:
            return tf.map_fn(lambda one: self._decode(one, kind), encoded, fn_output_signature=self._dtype)
        return self._decode(encoded, kind)

    def _decode(self, encoded: tf.Tensor, kind: tf.Tensor) -> tf.Tensor:
        def decompress() -> tf.Tensor:
            pixels = tf.cond(
                tf.io.is_jpeg(encoded),
                lambda: tf.io.decode_jpeg(encoded, self._channels or 0, dct_method=self._dct_method),
                lambda: tf.io.decode_image(encoded, self._channels),
            )
            return tf.cast(pixels, self._dtype)

        is_raw = tf.equal(kind, "raw") | tf.equal(kind, "RAW")
        image = tf.cond(is_raw, lambda: tf.io.decode_raw(encoded, self._dtype), decompress)
        if self._shape is not None:
            return tf.reshape(image, self._shape)
        image.set_shape([None, None, self._channels])
        return image
