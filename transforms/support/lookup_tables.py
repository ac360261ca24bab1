"""Lookup tables that may be constructed inside a traced step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from .initial_values import _initial_tensor
from .store import current_store
from .tracing import once

_WHOLE_LINE, _LINE_NUMBER = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER


class HasherSpec(NamedTuple):
    """How keys outside a vocabulary are hashed: "fasthash", "legacy", or "stronghash" with a key."""

    hasher: str
    key: Any


FAST_HASH = HasherSpec("fasthash", None)


def strong_hash(key: Any) -> HasherSpec:
    return HasherSpec("stronghash", key)


class TableSource(NamedTuple):
    """Makes a table's initializer. It is called outside the trace, when the table is made."""

    make: Callable[[], Any]


def table_entries(
    keys: Any, values: Any, key_dtype: Any = None, value_dtype: Any = None, name: str | None = None
) -> TableSource:
    """`tf.lookup.KeyValueTensorInitializer`, which also takes constant tensors of a trace."""
    return TableSource(
        lambda: tf.lookup.KeyValueTensorInitializer(
            _initial_tensor(keys, key_dtype, {}), _initial_tensor(values, value_dtype, {})
        )
    )


def table_file(
    filename: Any,
    key_dtype: Any,
    key_index: int,
    value_dtype: Any,
    value_index: int,
    vocab_size: int | None = None,
    delimiter: str = "\t",
    name: str | None = None,
) -> TableSource:
    """`tf.lookup.TextFileInitializer`, which also takes a constant tensor of a trace for the name."""

    def make() -> Any:
        path = _initial_tensor(filename, tf.string, {})
        return _FileInitializer(path, key_dtype, key_index, value_dtype, value_index, vocab_size, delimiter)

    return TableSource(make)


class _FileInitializer(tf.lookup.TextFileInitializer):
    """Without a shared name, so that each table reads the file as it is now."""

    _shared_name = ""


def id_table_file(
    filename: Any,
    key_column_index: int = _WHOLE_LINE,
    value_column_index: int = _LINE_NUMBER,
    vocab_size: int | None = None,
    delimiter: str = "\t",
    name: str | None = None,
    key_dtype: Any = tf.string,
) -> TableSource:
    return table_file(
        filename, key_dtype, key_column_index, tf.int64, value_column_index, vocab_size, delimiter
    )


def string_table_file(
    filename: Any,
    key_column_index: int = _LINE_NUMBER,
    value_column_index: int = _WHOLE_LINE,
    vocab_size: int | None = None,
    delimiter: str = "\t",
    name: str | None = None,
) -> TableSource:
    return table_file(
        filename, tf.int64, key_column_index, tf.string, value_column_index, vocab_size, delimiter
    )


class _FilledTable:
    """A table is filled when it is made, so running its initializer does nothing."""

    initializer = init = property(lambda self: tf.no_op())


class HashTable(_FilledTable):
    """A `tf.lookup.StaticHashTable` that is made once, however often the code around it is traced.

    The store keeps it in the collection "lookup_tables", where an export finds it.
    """

    def __init__(
        self,
        initializer: TableSource,
        default_value: Any,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        def make() -> tf.lookup.StaticHashTable:
            entries = initializer.make()
            table = tf.lookup.StaticHashTable(
                entries, _initial_tensor(default_value, entries.value_dtype, {})
            )
            current_store().add_to_collection("lookup_tables", table)
            return table

        self.table = once(make)
        self.key_dtype, self.value_dtype = self.table.key_dtype, self.table.value_dtype
        self.default_value = self.table.default_value

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        return self.table.lookup(keys, name)

    def size(self, name: str | None = None) -> tf.Tensor:
        return self.table.size(name)

    def export(self, name: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        return self.table.export(name)


def static_hash_table(initializer: TableSource, default_value: Any, name: str | None = None) -> HashTable:
    return HashTable(initializer, default_value)


def _as_text(values: tf.Tensor) -> tf.Tensor:
    return values if values.dtype == tf.string else tf.strings.as_string(values)


class BucketedTable(_FilledTable):
    """Gives each key that `table` lacks one of `num_oov_buckets` further ids, by its hash."""

    value_dtype = tf.int64

    def __init__(
        self,
        table: HashTable | None,
        num_oov_buckets: int,
        hasher_spec: HasherSpec = FAST_HASH,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        if num_oov_buckets < (1 if table is None else 0):
            raise ValueError(f"num_oov_buckets is too small: {num_oov_buckets}.")
        self.table, self.num_oov_buckets, self.hasher_spec = table, num_oov_buckets, hasher_spec
        self.key_dtype = key_dtype or (tf.string if table is None else table.key_dtype)

    def size(self, name: str | None = None) -> tf.Tensor:
        known = tf.constant(0, tf.int64) if self.table is None else self.table.size()
        return known + self.num_oov_buckets

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        if isinstance(keys, tf.SparseTensor):
            return keys.with_values(self.lookup(keys.values))
        if self.table is None:
            return self._buckets(keys)
        ids = self.table.lookup(tf.cast(keys, tf.int64) if keys.dtype.is_integer else keys)
        if not self.num_oov_buckets:
            return ids
        return tf.where(ids != self.table.default_value, ids, self._buckets(keys) + self.table.size())

    def _buckets(self, keys: tf.Tensor) -> tf.Tensor:
        hasher, key = self.hasher_spec
        if hasher == "stronghash":
            return tf.strings.to_hash_bucket_strong(_as_text(keys), self.num_oov_buckets, key)
        hashes = {"fasthash": tf.strings.to_hash_bucket_fast, "legacy": tf.strings.to_hash_bucket}
        return hashes[hasher](_as_text(keys), self.num_oov_buckets)


def vocabulary_table(
    initializer: TableSource | None,
    num_oov_buckets: int,
    lookup_key_dtype: Any = None,
    name: str | None = None,
) -> BucketedTable:
    """`tf.lookup.StaticVocabularyTable`, made once however often the code around it is traced."""
    table = None if initializer is None else HashTable(initializer, -1)
    return BucketedTable(table, num_oov_buckets, key_dtype=lookup_key_dtype)


def index_table_from_tensor(
    mapping: Any,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: HasherSpec = FAST_HASH,
    dtype: Any = tf.string,
    name: str | None = None,
) -> Any:
    """A table from each member of `mapping` to its position."""

    def make() -> Any:
        keys = _initial_tensor(mapping, None, {})
        if keys.dtype.is_integer != dtype.is_integer:
            raise ValueError(f"The vocabulary is {keys.dtype.name}, but dtype is {dtype.name}.")
        positions = tf.range(tf.size(keys, tf.int64))
        return table_entries(tf.cast(keys, tf.int64) if dtype.is_integer else keys, positions).make()

    table = HashTable(TableSource(make), default_value)
    return BucketedTable(table, num_oov_buckets, hasher_spec, key_dtype=dtype) if num_oov_buckets else table


def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: HasherSpec = FAST_HASH,
    key_dtype: Any = tf.string,
    name: str | None = None,
    key_column_index: int = _WHOLE_LINE,
    value_column_index: int = _LINE_NUMBER,
    delimiter: str = "\t",
) -> Any:
    """A table from each line of a file to its number."""
    stored = tf.int64 if key_dtype.is_integer else key_dtype
    lines = id_table_file(
        vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter, key_dtype=stored
    )
    table = HashTable(lines, default_value)
    if not num_oov_buckets:
        return table
    return BucketedTable(table, num_oov_buckets, hasher_spec, key_dtype=key_dtype)


def index_to_string_table_from_tensor(
    mapping: Any, default_value: str = "UNK", name: str | None = None
) -> HashTable:
    """A table from each position in `mapping` to its member."""

    def make() -> Any:
        words = _initial_tensor(mapping, tf.string, {})
        return table_entries(tf.range(tf.size(words, tf.int64)), words).make()

    return HashTable(TableSource(make), default_value)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: str = "UNK",
    name: str | None = None,
    key_column_index: int = _LINE_NUMBER,
    value_column_index: int = _WHOLE_LINE,
    delimiter: str = "\t",
) -> HashTable:
    """A table from each line number of a file to that line."""
    lines = string_table_file(vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter)
    return HashTable(lines, default_value)


def string_to_index(tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None) -> Any:
    return index_table_from_tensor(mapping, default_value=default_value).lookup(tensor)


def index_to_string(tensor: Any, mapping: Any, default_value: str = "UNK", name: str | None = None) -> Any:
    return index_to_string_table_from_tensor(mapping, default_value).lookup(tensor)
