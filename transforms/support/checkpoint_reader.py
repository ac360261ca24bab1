"""Reads values by TF1 name, from checkpoints that TF1 wrote and from those that `Checkpoints` writes."""

from __future__ import annotations

import os
import re
from typing import Any

import numpy as np
import tensorflow as tf

# Raise this whenever the layout that `Checkpoints.save` writes changes.
_CHECKPOINT_FORMAT = 1


class CheckpointReader:
    """Like `tf.train.load_checkpoint`, but gives TF1's names in place of object paths."""

    def __init__(self, ckpt_dir_or_file: Any) -> None:
        self.path = tf.compat.as_str(os.fspath(ckpt_dir_or_file))
        self._reader = tf.train.load_checkpoint(self.path)
        stored = self._shapes = self._reader.get_variable_to_shape_map()
        self._dtypes = self._reader.get_variable_to_dtype_map()
        self._keys = {key: key for key in stored}
        version_key = "tf2_support_format/.ATTRIBUTES/VARIABLE_VALUE"
        self.is_from_tf1 = version_key not in stored
        if self.is_from_tf1:
            return
        if (version := int(self._reader.get_tensor(version_key))) > _CHECKPOINT_FORMAT:
            raise ValueError(
                f"{self.path} has checkpoint format {version}, but this tf2_support reads formats up to "
                f"{_CHECKPOINT_FORMAT}. Use the tf2_support.py of the program that wrote it."
            )
        self._keys = {}
        for key in stored:
            if match := re.fullmatch(r"variables/(.*)/\.ATTRIBUTES/VARIABLE_VALUE", key):
                # tf.train.Checkpoint writes "/" as ".S" and "." as "..".
                name = re.sub(r"\.[.S]", lambda escape: "/" if escape[0] == ".S" else ".", match[1])
                self._keys[name] = key

    def has_tensor(self, name: str | bytes) -> bool:
        return tf.compat.as_str(name) in self._keys

    def get_tensor(self, name: str | bytes) -> Any:
        if not self.has_tensor(name):
            raise tf.errors.NotFoundError(None, None, f"Key {name!s} not found in checkpoint {self.path}")
        return self._reader.get_tensor(self._keys[tf.compat.as_str(name)])

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: self._shapes[key] for name, key in self._keys.items()}

    def get_variable_to_dtype_map(self) -> dict[str, tf.DType]:
        return {name: self._dtypes[key] for name, key in self._keys.items()}

    def debug_string(self) -> bytes:
        shapes, dtypes = self.get_variable_to_shape_map(), self.get_variable_to_dtype_map()
        return "".join(f"{name} ({dtypes[name].name}) {shapes[name]}\n" for name in sorted(shapes)).encode()

    def restore(self, variables: dict[str, tf.Variable], reshape: bool = False) -> None:
        """Assigns each variable the value of its name. If one is missing or does not fit, none changes."""
        if missing := sorted(variables.keys() - self._keys.keys()):
            message = f"Key {', '.join(missing)} not found in checkpoint {self.path}"
            raise tf.errors.NotFoundError(None, None, message)
        shapes, dtypes = self.get_variable_to_shape_map(), self.get_variable_to_dtype_map()
        for name, variable in variables.items():
            fits = variable.shape.is_compatible_with(shapes[name])
            if reshape:
                fits = np.prod(shapes[name]) == variable.shape.num_elements()
            if not fits or dtypes[name] != variable.dtype:
                message = (
                    f"{name} is {dtypes[name].name} {shapes[name]} in {self.path}, "
                    f"but the variable is {variable.dtype.name} {variable.shape}"
                )
                raise tf.errors.InvalidArgumentError(None, None, message)
        for name, variable in variables.items():
            value = self.get_tensor(name)
            variable.assign(np.reshape(value, variable.shape) if reshape else value)


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """Like `tf.train.list_variables`, with TF1's names."""
    return sorted(CheckpointReader(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    """Like `tf.train.load_variable`, by TF1's name."""
    return CheckpointReader(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def saved_step(checkpoint_dir: Any) -> int:
    """The global step of the folder's latest checkpoint, or 0 if it has none."""
    try:
        return (
            load_variable(path, "global_step") if (path := tf.train.latest_checkpoint(checkpoint_dir)) else 0
        )
    except tf.errors.NotFoundError:
        return 0


def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    """Whether the prefix names a checkpoint, in the present file layout or the older single file."""
    prefix = tf.compat.as_str(os.fspath(checkpoint_prefix))
    return any(tf.io.gfile.exists(path) or tf.io.gfile.glob(path) for path in (f"{prefix}.index", prefix))
