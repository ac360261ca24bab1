"""Warm-starting a matrix whose vocabulary has changed."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .variables import _bind_initializer


class VocabInfo(NamedTuple):
    """Moves each row of a matrix (with axis 1, each column) to its word's line in the new vocabulary file.

    New words and the out-of-vocabulary buckets start from `backup_initializer`, or else from zero.
    """

    new_vocab: Any
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: Any
    old_vocab_size: int = -1
    backup_initializer: Any = None
    axis: int = 0

    def remapped(self, old: np.ndarray, shape: tf.TensorShape) -> np.ndarray:
        if self.axis not in (0, 1) or shape.rank != 2 or old.ndim != 2:
            raise ValueError(f"A vocabulary is for axis 0 or 1 of a matrix, not axis {self.axis} of {shape}.")
        length, other = shape[self.axis], 1 - self.axis
        if length > self.new_vocab_size + self.num_oov_buckets or old.shape[other] != shape[other]:
            raise ValueError(f"A matrix of shape {shape} does not fit {self} and the old shape {old.shape}.")
        words = min(length, self.new_vocab_size)
        old_lines = tf.raw_ops.GenerateVocabRemapping(
            new_vocab_file=os.fspath(self.new_vocab),
            old_vocab_file=os.fspath(self.old_vocab),
            new_vocab_offset=0,
            num_new_vocab=words,
            old_vocab_size=-1 if self.axis else self.old_vocab_size,  # TF1 limited only rows
        ).remapping.numpy()
        matrix = np.take(old, np.maximum(old_lines, 0), self.axis)
        is_new = np.broadcast_to(np.expand_dims(old_lines < 0, other), matrix.shape)
        matrix[is_new] = self._backup([int(is_new.sum()), 1])[:, 0]
        if length == words:
            return matrix
        buckets = [shape[0], length - words] if self.axis else [length - words, shape[1]]
        return np.concatenate([matrix, self._backup(buckets)], self.axis)

    def _backup(self, shape: list[int]) -> np.ndarray:
        initializer = self.backup_initializer or tf.zeros
        return np.asarray(_bind_initializer("new words", initializer, tf.TensorShape(shape), tf.float32)[0]())
