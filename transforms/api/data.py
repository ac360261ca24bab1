"""tf.data: the functions that make datasets, and those that are handed to `Dataset.apply`."""

from __future__ import annotations

from transforms.api.builders import refused, same, spelled_out
from transforms.api.rows import Kind, Row

DATASET, PYTHON = Kind.DATASET, Kind.PYTHON

ROWS: list[Row] = [
    *same(DATASET, "data", "Dataset FixedLengthRecordDataset TFRecordDataset TextLineDataset"),
    *same(DATASET, "data.Dataset", "from_generator from_tensor_slices from_tensors list_files range zip"),
    *same(PYTHON, "data", "DatasetSpec Options"),
    *same(
        DATASET,
        "data.experimental",
        """Counter CsvDataset RandomDataset SqlDataset choose_from_datasets make_batched_features_dataset
        make_csv_dataset sample_from_datasets""",
    ),
    *same(
        PYTHON,
        "data.experimental",
        """AUTOTUNE INFINITE_CARDINALITY Reducer UNKNOWN_CARDINALITY bucket_by_sequence_length copy_to_device
        dense_to_sparse_batch enumerate_dataset group_by_reducer group_by_window ignore_errors map_and_batch
        parallel_interleave parse_example_dataset prefetch_to_device rejection_resample scan
        shuffle_and_repeat take_while unbatch unique""",
    ),
    *(
        row
        for name, field in (("shapes", "shape"), ("types", "dtype"))
        for row in spelled_out(
            f"data.get_output_{name}",
            "dataset_or_iterator",
            f"tf.nest.map_structure(lambda spec: spec.{field}, {{dataset_or_iterator}}.element_spec)",
            PYTHON,
        )
    ),
    *same(Kind.OP, "data.experimental", "cardinality get_single_element"),
    *spelled_out(
        "contrib.data.batch_and_drop_remainder",
        "batch_size",
        "(lambda unbatched: unbatched.batch({batch_size}, drop_remainder=True))",
        PYTHON,
    ),
    *refused(
        "contrib.data.padded_batch_and_drop_remainder",
        "call dataset.padded_batch(..., drop_remainder=True)",
        PYTHON,
    ),
    *refused("contrib.data.sliding_window_batch", "call dataset.window, then flat_map and batch", PYTHON),
    *refused("contrib.data.sloppy_interleave", "call dataset.interleave(..., deterministic=False)", PYTHON),
    *refused("data.Dataset.from_sparse_tensor_slices", "call tf.data.Dataset.from_tensor_slices", DATASET),
]

ALIASES = {
    "tf.contrib.data": "tf.data.experimental",
    **{
        f"tf.contrib.data.{name}": f"tf.data.{name}"
        for name in ("Dataset", "FixedLengthRecordDataset", "Iterator", "TFRecordDataset", "TextLineDataset")
    },
}
