"""Feature columns, of `tf.feature_column` and of `tf.contrib.layers`."""

from __future__ import annotations

from transforms.api.builders import adapted, refused, renamed
from transforms.api.rows import Kind, Row

PYTHON, LAYER = Kind.PYTHON, Kind.LAYER


def _in_support(module: str, targets: dict[str, str]) -> list[Row]:
    return renamed(PYTHON, {f"{module}.{old}": f"tf2_support.{new or old}" for old, new in targets.items()})


_CORE = _in_support(
    "feature_column",
    {
        "bucketized_column": "BucketizedColumn",
        "categorical_column_with_hash_bucket": "HashedColumn",
        "categorical_column_with_identity": "IdentityColumn",
        "categorical_column_with_vocabulary_file": "VocabularyFileColumn",
        "categorical_column_with_vocabulary_list": "VocabularyListColumn",
        "crossed_column": "CrossedColumn",
        "embedding_column": "EmbeddingColumn",
        "indicator_column": "IndicatorColumn",
        "make_parse_example_spec": "",
        "numeric_column": "NumericColumn",
        "shared_embedding_columns": "",
        "weighted_categorical_column": "WeightedColumn",
    },
)
_CONTRIB = _in_support(
    "contrib.layers",
    {
        "bucketized_column": "ContribBucketizedColumn",
        "create_feature_spec_for_parsing": "",
        "crossed_column": "ContribCrossedColumn",
        "embedding_column": "ContribEmbeddingColumn",
        "infer_real_valued_columns": "",
        "one_hot_column": "OneHotColumn",
        "real_valued_column": "RealValuedColumn",
        "shared_embedding_columns": "contrib_shared_embedding_columns",
        "sparse_column_with_hash_bucket": "",
        "sparse_column_with_integerized_feature": "",
        "sparse_column_with_keys": "",
        "sparse_column_with_vocabulary_file": "",
        "weighted_sparse_column": "WeightedSparseColumn",
    },
)
_CONTRIB_LAYERS = [
    *adapted(
        "contrib.layers.input_from_feature_columns",
        "tf2_support.input_from_feature_columns",
        "columns_to_tensors feature_columns weight_collections trainable scope cols_to_outs",
        LAYER,
    ),
    *adapted(
        "contrib.layers.weighted_sum_from_feature_columns",
        "tf2_support.weighted_sum_from_feature_columns",
        "columns_to_tensors feature_columns num_outputs weight_collections trainable scope",
        LAYER,
    ),
]

ROWS: list[Row] = [
    *_CORE,
    *_CONTRIB,
    *_CONTRIB_LAYERS,
    *adapted(
        "feature_column.input_layer",
        "tf2_support.input_layer",
        "features feature_columns weight_collections trainable cols_to_vars cols_to_output_tensors",
        LAYER,
    ),
    *adapted(
        "feature_column.linear_model",
        "tf2_support.linear_model",
        "features feature_columns units sparse_combiner weight_collections trainable cols_to_vars",
        LAYER,
    ),
    *adapted(
        "keras.layers.DenseFeatures",
        "tf2_support.DenseFeatures",
        "feature_columns trainable name",
        Kind.KERAS,
    ),
    Row("tf.contrib.layers.SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY", PYTHON, "0xDECAFCAFFE"),
    *refused(
        """feature_column.sequence_categorical_column_with_hash_bucket
        feature_column.sequence_categorical_column_with_identity
        feature_column.sequence_categorical_column_with_vocabulary_file
        feature_column.sequence_categorical_column_with_vocabulary_list feature_column.sequence_numeric_column
        contrib.feature_column contrib.layers.sequence_input_from_feature_columns""",
        "look the ids up in a table, pad them, and embed them with tf.nn.embedding_lookup",
        PYTHON,
    ),
    *refused(
        "contrib.layers.joint_weighted_sum_from_feature_columns",
        "call weighted_sum_from_feature_columns, which has the same result and one variable for each column",
        PYTHON,
    ),
    *refused(
        "contrib.layers.scattered_embedding_column",
        "use embedding_column on sparse_column_with_hash_bucket",
        PYTHON,
    ),
    *refused(
        "contrib.layers.parse_feature_columns_from_examples",
        "call tf.io.parse_example with create_feature_spec_for_parsing(feature_columns)",
        PYTHON,
    ),
]

ALIASES = {
    **{
        f"tf.python.feature_column.{module}": "tf.feature_column"
        for module in ("feature_column", "feature_column_lib", "feature_column_v2")
    },
    **{
        f"tf.contrib.layers.{module}.{row.name.rpartition('.')[2]}": row.name
        for module in ("feature_column", "python.layers.feature_column", "python.layers.feature_column_ops")
        for row in (*_CONTRIB, *_CONTRIB_LAYERS)
    },
}
