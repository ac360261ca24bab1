"""Lookup tables. They count as ops, because what they are made from may be a tensor."""

from __future__ import annotations

from transforms.api.builders import adapted, refused, renamed
from transforms.api.rows import Kind, Row

_CONTRIB = "contrib.lookup"
_UNCHANGED = """index_table_from_file index_table_from_tensor index_to_string index_to_string_table_from_file
    index_to_string_table_from_tensor string_to_index HashTable"""
_PRIVATE = "python.ops.lookup_ops"

ROWS: list[Row] = [
    *renamed(Kind.OP, {f"{_CONTRIB}.{name}": f"tf2_support.{name}" for name in _UNCHANGED.split()}),
    *renamed(
        Kind.OP,
        {
            f"{_CONTRIB}.IdTableWithHashBuckets": "tf2_support.BucketedTable",
            f"{_CONTRIB}.TextFileIdTableInitializer": "tf2_support.id_table_file",
            f"{_CONTRIB}.TextFileStringTableInitializer": "tf2_support.string_table_file",
            "lookup.KeyValueTensorInitializer": "tf2_support.table_entries",
            "lookup.StaticHashTable": "tf2_support.static_hash_table",
            "lookup.StaticVocabularyTable": "tf2_support.vocabulary_table",
            "lookup.TextFileInitializer": "tf2_support.table_file",
        },
    ),
    *adapted(
        f"{_CONTRIB}.string_to_index_table_from_file",
        "tf2_support.index_table_from_file",
        "vocabulary_file num_oov_buckets vocab_size default_value hasher_spec | name",
    ),
    *adapted(
        f"{_CONTRIB}.string_to_index_table_from_tensor",
        "tf2_support.index_table_from_tensor",
        "mapping num_oov_buckets default_value hasher_spec | name",
    ),
    *adapted(
        f"{_PRIVATE}.index_table_from_tensor",
        "tf2_support.index_table_from_tensor",
        "vocabulary_list=mapping num_oov_buckets default_value hasher_spec dtype name",
    ),
    *adapted(
        f"{_PRIVATE}.index_to_string_table_from_tensor",
        "tf2_support.index_to_string_table_from_tensor",
        "vocabulary_list=mapping default_value name",
    ),
    *renamed(
        Kind.PYTHON,
        {
            f"{_CONTRIB}.FastHashSpec": "tf2_support.FAST_HASH",
            f"{_CONTRIB}.HasherSpec": "tf2_support.HasherSpec",
            f"{_CONTRIB}.StrongHashSpec": "tf2_support.strong_hash",
            "lookup.TextFileIndex": "lookup.TextFileIndex",
        },
    ),
    *refused(
        f"{_CONTRIB}.MutableDenseHashTable {_CONTRIB}.MutableHashTable lookup.experimental",
        "make a tf.lookup.experimental.MutableHashTable outside the step, and checkpoint it yourself",
    ),
]

ALIASES = {
    f"tf.{_PRIVATE}": f"tf.{_CONTRIB}",
    f"tf.{_CONTRIB}.lookup_ops": f"tf.{_CONTRIB}",
    **{
        f"tf.{_CONTRIB}.{name}": f"tf.lookup.{name}"
        for name in ("KeyValueTensorInitializer", "TextFileIndex", "TextFileInitializer")
    },
}
