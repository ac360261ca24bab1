"""contrib.learn's readers, which go from a file pattern to batches in one call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from .examples import _as_written, epochs_of
from .readers import TFRecordReader


def record_batches(
    file_pattern: Any,
    batch_size: int,
    reader: Callable[[], Any] = TFRecordReader,
    features: Mapping[str, Any] | None = None,
    randomize_input: Any = True,
    num_epochs: int | None = None,
    queue_capacity: int = 10000,
    num_threads: int = 1,
    read_batch_size: int | None = None,
    parse_fn: Callable[[tf.Tensor], Any] | None = None,
    seed: int | None = None,
    keyed: bool = False,
) -> tf.data.Dataset:
    """Batches of records, or of their `features`; with `keyed`, each comes after its keys.

    Unlike `make_batched_features_dataset`, batches run on across epochs, and `parse_fn` comes first. It is
    given `read_batch_size` records at once if that is more than one.
    """
    patterns = file_pattern if isinstance(file_pattern, list) else [file_pattern]
    names = sorted(name for pattern in patterns for name in tf.io.gfile.glob(pattern))
    if not names:
        raise ValueError(f"No files match {file_pattern}.")
    at_once = read_batch_size or (1 if features is None else batch_size)
    read_file = reader().keyed
    records = epochs_of(names, num_epochs, randomize_input, seed).interleave(
        _as_written(lambda name: read_file(name).batch(at_once) if at_once > 1 else read_file(name)),
        cycle_length=num_threads,
    )
    if parse_fn is not None:
        records = records.map(_as_written(lambda key, record: (key, parse_fn(record))), num_threads)
    records = records.unbatch() if at_once > 1 else records
    records = records.shuffle(queue_capacity, seed) if randomize_input else records

    def finish(keys: tf.Tensor, batch: Any) -> Any:
        batch = batch if features is None else tf.io.parse_example(batch, features)
        return (keys, batch) if keyed else batch

    return records.batch(batch_size, drop_remainder=num_epochs is None).map(_as_written(finish)).prefetch(2)
