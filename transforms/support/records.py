"""Reading TFRecord files from plain Python."""

from __future__ import annotations

from collections import abc
from typing import Any

import tensorflow as tf


class RecordCompression:
    """Compression types by number. tf.io takes these as well as their names."""

    NONE = 0
    ZLIB = 1
    GZIP = 2


def tf_record_iterator(path: str, options: Any = None) -> abc.Iterator[bytes]:
    """Yields the records of a file as bytes. Unlike a dataset's iterator, it also works during tracing."""
    compression = tf.io.TFRecordOptions.get_compression_type_string(options)
    with tf.init_scope():
        records = tf.data.TFRecordDataset(path, compression).as_numpy_iterator()
    while True:
        with tf.init_scope():
            record = next(records, None)
        if record is None:
            return
        yield record
