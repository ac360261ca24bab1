"""Kinds of file, as datasets of (key, record) pairs. A key names the file and the place in it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import tensorflow as tf

from .examples import _as_written, shared_dataset


class FileReader(ABC):
    """Unlike tf.data's readers, gives each record with a key, and can be chosen apart from the files."""

    _first_number = 0

    @abstractmethod
    def values(self, filename: tf.Tensor) -> tf.data.Dataset:
        """The records of one file."""

    def keyed(self, filename: tf.Tensor) -> tf.data.Dataset:
        numbered = self.values(filename).enumerate(self._first_number)
        return numbered.map(_as_written(lambda number, value: (_record_key(filename, number), value)))

    def records(self, filenames: tf.data.Dataset, up_to: int | None = None) -> tf.data.Dataset:
        """With `up_to`, each element holds that many records, or the rest of a file."""
        if up_to is None:
            return filenames.flat_map(_as_written(self.keyed))
        return filenames.flat_map(_as_written(lambda name: self.keyed(name).batch(tf.cast(up_to, tf.int64))))

    def shared_records(self, filenames: tf.data.Dataset, up_to: int | None = None) -> tf.data.Dataset:
        """Like `records`, but all who ask read on from one place."""
        made = vars(self).setdefault("_shared", {})
        if filenames not in made:
            made[filenames] = shared_dataset(self.records(filenames, up_to))
        return made[filenames]


def _record_key(filename: tf.Tensor, place: tf.Tensor) -> tf.Tensor:
    return tf.strings.join([filename, tf.strings.as_string(place)], ":")


class TFRecordReader(FileReader):
    """The place in a key is the record's offset in bytes."""

    def __init__(self, name: str | None = None, options: Any = None) -> None:
        self._compression = tf.io.TFRecordOptions.get_compression_type_string(options)

    def values(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.TFRecordDataset(filename, self._compression)

    def keyed(self, filename: tf.Tensor) -> tf.data.Dataset:
        def advance(offset: tf.Tensor, value: tf.Tensor) -> Any:
            framing = 16  # the length, and two checksums
            size = tf.cast(tf.strings.length(value), tf.int64) + framing
            return offset + size, (_record_key(filename, offset), value)

        return self.values(filename).scan(tf.constant(0, tf.int64), _as_written(advance))


class TextLineReader(FileReader):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        self._skipped = int(skip_header_lines or 0)
        self._first_number = self._skipped + 1

    def values(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.TextLineDataset(filename).skip(self._skipped)


class FixedLengthRecordReader(FileReader):
    """With `hop_bytes`, records start that far apart, and may overlap."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self._size, self._hop, self._encoding = record_bytes, hop_bytes or record_bytes, encoding or ""
        self._header, self._footer = header_bytes or 0, footer_bytes or 0

    def values(self, filename: tf.Tensor) -> tf.data.Dataset:
        # FixedLengthRecordDataset has no hop, and rejects a file that ends in part of a record.
        data = tf.io.decode_compressed(tf.io.read_file(filename), self._encoding)
        last = tf.cast(tf.strings.length(data), tf.int64) - self._footer - self._size
        starts = tf.data.Dataset.range(self._header, last + 1, self._hop)
        size = tf.constant(self._size, tf.int64)
        return starts.map(_as_written(lambda start: tf.strings.substr(data, start, size)))


class WholeFileReader(FileReader):
    """A file is one record, and its name is the key."""

    def __init__(self, name: str | None = None) -> None:
        pass

    def values(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensors(tf.io.read_file(filename))

    def keyed(self, filename: tf.Tensor) -> tf.data.Dataset:
        return self.values(filename).map(_as_written(lambda value: (filename, value)))


class IdentityReader(WholeFileReader):
    """Opens no file: the name is the key and the record."""

    def values(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensors(filename)
