"""TF1 expressions on feature columns and tables. TF 1.15 reads this too, so it is Python 3.7."""

import re

import numpy as np

WORDS = "vet\ncook\n"

# In the expressions, fc is tf.feature_column, old is tf.contrib.layers and lookup is tf.contrib.lookup.
COLUMNS = {
    "age": "fc.numeric_column('age', normalizer_fn=lambda x: (x - 30.0) / 10.0)",
    "size": "fc.numeric_column('Size', shape=2, default_value=1, dtype=tf.int64)",
    "sizes": "fc.bucketized_column(size, [2, 3, 8])",
    "town": "fc.categorical_column_with_vocabulary_list('town', ['rye', 'ely'], num_oov_buckets=3)",
    "job": "fc.categorical_column_with_vocabulary_file('job', 'words.txt', default_value=0)",
    "floor": "fc.categorical_column_with_identity('floor', 4, default_value=1)",
    "floors": "fc.categorical_column_with_hash_bucket('floor', 5, tf.int64)",
    "tags": "fc.categorical_column_with_vocabulary_list('tags', ['a', 'b', 'c'])",
    "more": "fc.categorical_column_with_vocabulary_list('more', ['a', 'b', 'c'])",
    "voted": "fc.weighted_categorical_column(tags, 'votes')",
    "cross": "fc.crossed_column(['job', fc.crossed_column([sizes, 'tags'], 5), town], 11)",
    "old_age": "old.real_valued_column('age', normalizer=lambda x: x / 50.0)",
    "old_size": "old.real_valued_column('Size', 2)",
    "old_sizes": "old.bucketized_column(old_size, [2, 3, 3, 8])",
    "old_town": "old.sparse_column_with_keys('town', ['rye', 'ely'])",
    "old_job": "old.sparse_column_with_vocabulary_file('job', 'words.txt', 2, 2)",
    "old_floor": "old.sparse_column_with_integerized_feature('floor', 4)",
    "old_tags": "old.sparse_column_with_hash_bucket('tags', 7, 'sqrtn')",
    "old_more": "old.sparse_column_with_hash_bucket('more', 7, hash_keys=[[1, 2], [3, 4]])",
    "old_cross": "old.crossed_column([old_tags, old_job, old_sizes], 13)",
}

TENSORS = [
    "fc.input_layer(features, [sizes, age, size] + list(map(fc.indicator_column, [floors, voted, cross])))",
    "fc.input_layer(features, [fc.embedding_column(voted, 2, 'sqrtn', max_norm=0.8)])",
    "fc.input_layer(features, fc.shared_embedding_columns([tags, more], 2))",
    "[layer(features) + layer(features) for layer in "
    "[tf.keras.layers.DenseFeatures([fc.embedding_column(job, 2)])]]",
    "[fc.linear_model(features, [sizes, floor], 2), fc.linear_model(features, [floor, age], 2)]",
    "old.input_from_feature_columns(features, [old_size, old.one_hot_column(old_floor), old_age, old_sizes])",
    "old.input_from_feature_columns(features, old.shared_embedding_columns([old_tags, old_more], 2))",
    "old.input_from_feature_columns(features, [old.one_hot_column(old_cross), "
    "old.embedding_column(old_job, 2)])",
    "fc.input_layer(features, [old.one_hot_column(old.crossed_column([old_tags, old_job], 9, "
    "hash_key=7)), age])",
    "old.weighted_sum_from_feature_columns(features, [old_town, "
    "old.weighted_sparse_column(old_tags, 'votes'), old_age], 1)[0]",
    "lookup.index_table_from_file('words.txt', 3).lookup(features['job'])",
    "lookup.index_table_from_tensor(tf.constant([7, 2]), 2, dtype=tf.int64).lookup(features['floor'])",
    "lookup.index_to_string_table_from_file('words.txt', default_value='?').lookup(features['floor'])",
    "lookup.index_to_string_table_from_tensor(['x', 'y', 'z']).lookup(features['floor'])",
    "lookup.HashTable(tf.lookup.KeyValueTensorInitializer(['ely'], [1.5]), 0.5).lookup(features['town'])",
    "tf.lookup.StaticVocabularyTable(lookup.TextFileIdTableInitializer('words.txt'), "
    "5).lookup(features['job'])",
]
SPECS = [
    "fc.make_parse_example_spec([sizes, cross, voted])",
    "old.create_feature_spec_for_parsing([old_cross, old_floor])",
    "tf.estimator.classifier_parse_example_spec([town], 'label', weight_column='weight')",
]


def in_full(expression):
    for short, module in (("fc", "feature_column"), ("old", "contrib.layers"), ("lookup", "contrib.lookup")):
        expression = re.sub(rf"(?<![.\w]){short}\.", f"tf.{module}.", expression)
    return expression


def features(tf):
    def ragged(values):
        return tf.SparseTensor([[0, 0], [0, 1], [0, 2], [2, 0], [3, 0], [3, 1]], values, [4, 3])

    return {
        "age": tf.constant([18.0, 45.0, 30.0, 71.0]),
        "Size": tf.constant([[1, 8], [2, 5], [3, 3], [9, 0]]),
        "town": tf.constant(["ely", "", "rye", "bath"]),
        "job": tf.constant([["cook"], ["vet"], ["cook"], ["spy"]]),
        "floor": tf.constant([2, -1, 7, 0], tf.int64),
        "tags": ragged(["a", "b", "a", "zz", "c", "b"]),
        "more": ragged(["c", "c", "q", "a", "b", "a"]),
        "votes": ragged([0.5, 2.0, 1.5, 1.0, -1.0, 3.0]),
    }


def filling(variable):
    shape = variable.shape.as_list()
    return np.cos(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)


def described(spec):
    def plain(field):
        return getattr(field, "name", None) or np.asarray(field).tolist()

    return {key: [type(entry).__name__, *map(plain, entry)] for key, entry in spec.items()}
