"""Datasets that compute an element only when it is asked for."""

from __future__ import annotations

import tensorflow as tf


def on_demand(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Keeps tf.data from reading ahead in the pipeline, except where it says `prefetch` or is parallel.

    TF2 does so unasked. Python code in a pipeline would then see earlier state, and draw other numbers.
    """
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    options.experimental_optimization.map_parallelization = False
    return dataset.with_options(options)
