"""slim's descriptions of data sets, read with tf.data."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .examples import _as_written, epochs_of


class DatasetDescription(types.SimpleNamespace):
    """Where a data set's files are, and how to read and decode them. Other keywords become attributes."""

    def __init__(
        self,
        data_sources: Any,
        reader: Any,
        decoder: Any,
        num_samples: int,
        items_to_descriptions: Any,
        **details: Any,
    ) -> None:
        super().__init__(data_sources=data_sources, reader=reader, decoder=decoder, **details)
        self.num_samples, self.items_to_descriptions = num_samples, items_to_descriptions


def get_data_files(data_sources: Any) -> list[str]:
    """The files that a name, a pattern or a list of them stands for."""
    if isinstance(data_sources, list | tuple):
        files = [file for source in data_sources for file in get_data_files(source)]
    else:
        files = tf.io.gfile.glob(data_sources) if set("*?[") & set(data_sources) else [data_sources]
    if not files:
        raise ValueError(f"No data files found in {data_sources}")
    return files


def parallel_records(
    data_sources: Any,
    reader_class: Any,
    num_epochs: int | None = None,
    num_readers: int = 4,
    reader_kwargs: dict[str, Any] | None = None,
    shuffle: Any = True,
    capacity: int = 256,
    seed: int | None = None,
    keyed: bool = True,
) -> tf.data.Dataset:
    """Records from `num_readers` files at a time. `shuffle` mixes the files, and then `capacity` records."""
    reader = reader_class(**(reader_kwargs or {}))
    records = epochs_of(get_data_files(data_sources), num_epochs, shuffle, seed).interleave(
        _as_written(reader.keyed if keyed else reader.values),
        cycle_length=num_readers,
        num_parallel_calls=num_readers if num_readers > 1 else None,
    )
    return records.shuffle(capacity, seed) if shuffle else records


def read_records(dataset: Any, num_readers: int = 1, keyed: bool = False, **settings: Any) -> tf.data.Dataset:
    """The records of a `DatasetDescription`, still encoded. `settings` are those of `parallel_records`."""
    return parallel_records(
        dataset.data_sources, dataset.reader, num_readers=num_readers, keyed=keyed, **settings
    )


def decode_items(dataset: Any, record: tf.Tensor, items: Sequence[str]) -> list[Any]:
    """These items of one record."""
    decoded = decoded_items(dataset, (None, record))
    if unknown := [item for item in items if item not in decoded]:
        raise ValueError(f"The data set has no item {unknown[0]!r}, only {sorted(decoded)}.")
    return [decoded[item] for item in items]


def decoded_items(dataset: Any, keyed_record: Any, record_key: str = "record_key") -> dict[str, Any]:
    """All items of one record, and its key. Those that nothing uses are never computed."""
    key, record = keyed_record
    names = dataset.decoder.list_items()
    items = dict(zip(names, dataset.decoder.decode(record, names), strict=True))
    return items if key is None else {**items, record_key: key}
