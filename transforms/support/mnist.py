"""The MNIST reader of TF1's tutorials."""

from __future__ import annotations

import gzip
import os
import struct
import urllib.request
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .store import current_store

_MNIST_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"


class MnistSplit:
    """Images and labels, served in batches that are reshuffled for each epoch.

    As in TF1, making one reseeds NumPy's global generator: with `seed`, or else with the seed given to
    set_random_seed, or else at random.
    """

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = tf.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        np.random.seed(_mnist_seed(seed))
        if tf.as_dtype(dtype) not in (tf.uint8, tf.float32):
            raise TypeError(f"MNIST images are uint8 or float32, not {dtype!r}.")
        if not fake_data:
            if len(images) != len(labels):
                raise ValueError(f"There are {len(images)} images and {len(labels)} labels.")
            if reshape:
                images = images.reshape(len(images), images.shape[1] * images.shape[2])
            if tf.as_dtype(dtype) == tf.float32:
                images = images.astype(np.float32) * np.float32(1 / 255)
        self.one_hot = one_hot
        # Programs set these by TF1's private names, to train on a subset.
        self._images, self._labels = images, labels
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """A batch that runs past the end of an epoch is filled from the next one."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and self._epochs_completed == self._index_in_epoch == 0:
            self._shuffle()
        left = self._num_examples - self._index_in_epoch
        images, labels = self._take(min(batch_size, left))
        if batch_size <= left:
            return images, labels
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        more_images, more_labels = self._take(batch_size - left)
        return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])

    def _take(self, count: int) -> tuple[Any, Any]:
        rows = slice(self._index_in_epoch, self._index_in_epoch + count)
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]


def _mnist_seed(seed: int | None) -> int | None:
    limit, graph_seed = 2**31 - 1, current_store().seed
    if seed is None:
        return None if graph_seed is None else graph_seed % limit
    both_are_zero = graph_seed is not None and graph_seed % limit == seed % limit == 0
    return limit if both_are_zero else seed % limit


class MnistSplits(NamedTuple):
    train: Any
    validation: Any
    test: Any


def read_mnist(
    train_dir: Any,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str = _MNIST_URL,
) -> MnistSplits:
    """Reads the four gzip files in `train_dir`, and downloads those that are missing.

    Unlike keras.datasets.mnist, it flattens the images, scales them to [0, 1] and holds out the first
    `validation_size` training examples.
    """
    if fake_data:
        return MnistSplits(*(MnistSplit([], [], True, one_hot, dtype, seed=seed) for _ in range(3)))

    def read(part: str) -> tuple[Any, Any]:
        images = _read_idx(train_dir, f"{part}-images-idx3-ubyte.gz", 3, source_url or _MNIST_URL)
        labels = _read_idx(train_dir, f"{part}-labels-idx1-ubyte.gz", 1, source_url or _MNIST_URL)
        return images[..., np.newaxis], np.eye(10)[labels] if one_hot else labels

    (images, labels), test = read("train"), read("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size is {validation_size}, but there are {len(images)} images.")
    train = images[validation_size:], labels[validation_size:]
    validation = images[:validation_size], labels[:validation_size]
    return MnistSplits(
        *(MnistSplit(*split, dtype=dtype, reshape=reshape, seed=seed) for split in (train, validation, test))
    )


def _read_idx(folder: Any, name: str, rank: int, source_url: str) -> Any:
    path = os.path.join(folder, name)
    if not tf.io.gfile.exists(path):
        tf.io.gfile.makedirs(folder)
        with urllib.request.urlopen(source_url + name) as response:
            content = response.read()
        with tf.io.gfile.GFile(path, "wb") as file:
            file.write(content)
        print("Successfully downloaded", name, len(content), "bytes.")
    print("Extracting", path)
    with tf.io.gfile.GFile(path, "rb") as file:
        content = gzip.decompress(file.read())
    if content[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"{path} is not an MNIST file of {'labels' if rank == 1 else 'images'}.")
    shape = struct.unpack_from(f">{rank}I", content, 4)
    return np.frombuffer(content, np.uint8, int(np.prod(shape)), 4 + 4 * rank).reshape(shape)
