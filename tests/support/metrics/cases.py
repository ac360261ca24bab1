"""Metrics in TF1's spelling, and batches for them. TF 1.15 imports this too, so it keeps to Python 3.7."""

import numpy as np

CLASSES = 4


def batches(*sizes):
    """Values are coarse, so that there are ties and exact hits."""
    rng = np.random.RandomState(0)

    def coarse(*shape):
        return (rng.randint(0, 11, shape) / 10).astype(np.float32)

    return [
        {
            "x": rng.randn(size, 3).astype(np.float32),
            "y": rng.randint(-1, 2, (size, 3)).astype(np.float32),
            "p": coarse(size),
            "scores": coarse(size, CLASSES),
            "flag": rng.randint(0, 2, size).astype(np.int32),
            "label": rng.randint(0, CLASSES - 1, size).astype(np.int64),
            "guess": rng.randint(0, CLASSES - 1, size).astype(np.int32),
            "labels": rng.randint(-1, CLASSES + 2, (size, 3)).astype(np.int64),
            "w": coarse(size) * 2,
            "ws": coarse(size, 3),
        }
        for size in sizes
    ]


EVEN, UNEVEN = batches(7, 7), batches(5, 3)


def namespace(tf, batch):
    """The batch's tensors, and some made from them."""
    given = tf.where(batch["labels"] > 0)
    shape = tf.shape(batch["labels"], out_type=tf.int64)
    return dict(
        batch,
        sparse=tf.SparseTensor(given, tf.gather_nd(batch["labels"], given), shape),
        top=tf.math.top_k(batch["scores"], 2).indices,
        hot=tf.one_hot(batch["label"], CLASSES),
        rankless=lambda value: tf.raw_ops.PlaceholderWithDefault(input=value, shape=None),
    )


def result_of(tf, metric, arguments):
    """What a Keras metric gives once it has been updated with these arguments from each batch."""
    for batch in UNEVEN:
        names = namespace(tf, tf.nest.map_structure(tf.constant, batch))
        eval(f"metric.update_state({arguments})", dict(names, metric=metric))
    return metric.result().numpy()


_OUTCOMES = ["true_positives", "false_positives", "true_negatives", "false_negatives"]
_ERRORS = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error"]
_SUMS = ["trapezoidal", "careful_interpolation", "minoring", "majoring"]

CORE = [
    "mean(x)",
    "mean(label, 2, name='named')",
    "mean(x, w, name='named')",
    "mean(p, -w[:, None])",
    "mean(x, ws[:1])",
    "mean(rankless(x), w)",
    "mean_tensor(tf.reduce_sum(x, 0), tf.reduce_max(ws, 0))",
    "accuracy(label, guess)",
    "accuracy(label[:, None], p * 3, w)",
    "accuracy(rankless(label), rankless(guess[:, None]), rankless(w[:, None]))",
    "accuracy(tf.strings.as_string(label), tf.strings.as_string(guess))",
    *(f"{name}(y, x, w)" for name in _ERRORS),
    "mean_squared_error(p, x[:, :1])",
    "mean_relative_error(y, x, y, ws)",
    "mean_cosine_distance(y, x, 1, w)",
    "percentage_below(x, 0.25, ws)",
    *(f"{name}(flag, p, w)" for name in [*_OUTCOMES, "precision", "recall"]),
    "precision(flag, p * 0)",
    "recall(y, ws > 0.5, w)",
    *(f"{name}_at_thresholds(flag, p, [0.3, 0.0, 0.7], w)" for name in [*_OUTCOMES, "precision", "recall"]),
    "auc(flag, p[:, None])",
    "auc(hot, scores, w, thresholds=[0.6, 0.2], summation_method='minoring')",
    *(f"auc(flag, p, w, 11, curve='PR', summation_method='{method}')" for method in _SUMS),
    "sensitivity_at_specificity(flag, p, 0.6, w, 30)",
    "specificity_at_sensitivity(flag, p, 0.6, w, 30)",
    "mean_iou(label, guess, 4)",
    "mean_iou(label[:, None], guess[:, None], 4, w[:, None])",
    "mean_per_class_accuracy(label, guess, 4, w)",
    "precision_at_k(label, scores, 2)",
    "precision_at_k(labels, scores, 2, class_id=9)",
    "sparse_precision_at_k(labels, scores, 3, 1, w)",
    "precision_at_top_k(sparse, top, weights=w, name='named')",
    "recall_at_k(labels, scores, 2, weights=w)",
    "recall_at_k(sparse, scores, 2, class_id=2)",
    "recall_at_top_k(sparse, top, k=2)",
    "average_precision_at_k(label, scores, 3, w)",
    "average_precision_at_k(tf.abs(labels) % 5 * [1, 1, 0], scores, 2)",
    "sparse_average_precision_at_k(tf.sparse.from_dense(tf.abs(labels) + 1), scores, 3)",
]

CONTRIB = [
    "count(x, w)",
    "f1_score(flag, p, w, 9)",
    "sparse_recall_at_top_k(labels, top, 1)",
    "streaming_mean(x, w)",
    "streaming_accuracy(p * 3, label, w)",
    "streaming_precision(p, flag)",
    "streaming_auc(p, flag, w, 9, None, None, 'PR')",
    "streaming_false_negatives_at_thresholds(x, y, [0.5, -0.5], w)",
    *(f"streaming_false_{side}_rate(p, flag, w)" for side in ("positive", "negative")),
    *(f"streaming_false_{side}_rate_at_thresholds(x, y, [0.2])" for side in ("positive", "negative")),
    "streaming_recall_at_k(scores, label, 2, w)",
    "streaming_sparse_recall_at_k(scores, label, 2)",
    "streaming_sparse_average_precision_at_top_k(top, label, w)",
    "streaming_covariance(x, y, w)",
    "streaming_pearson_correlation(p, x[:, 0])",
]

PAIRS = [*(f"tf.metrics.{case}" for case in CORE), *(f"tf.contrib.metrics.{case}" for case in CONTRIB)]

_ROW_MEANS = """CategoricalHinge CosineSimilarity Hinge KLDivergence LogCoshError MeanAbsoluteError Poisson
    MeanAbsolutePercentageError MeanSquaredError MeanSquaredLogarithmicError RootMeanSquaredError SquaredHinge
    BinaryAccuracy"""
_DECISIONS = "AUC FalseNegatives FalsePositives Precision Recall TrueNegatives TruePositives"

# A Keras metric, and the arguments of its update_state.
OBJECTS = [
    (f"tf.keras.metrics.{metric}", batch)
    for metric, batch in [
        ("Mean()", "x, 2.0"),
        ("Mean('named')", "x, w"),
        ("Sum()", "x, ws"),
        *((f"{name}()", "hot, scores, w") for name in _ROW_MEANS.split()),
        ("MeanSquaredError()", "flag[:, None], p"),
        ("BinaryAccuracy(threshold=0.3)", "flag, p[:, None]"),
        *((f"{name}()", "flag, p, w") for name in _DECISIONS.split()),
        ("AUC(11, 'PR')", "flag, p"),
        ("Recall(top_k=2, class_id=1)", "hot, scores"),
        ("Accuracy()", "label, guess, w"),
        ("MeanIoU(4)", "label, guess, w"),
        ("CategoricalAccuracy()", "hot, scores"),
        ("TopKCategoricalAccuracy(2)", "hot, scores"),
        ("CategoricalCrossentropy(from_logits=True, label_smoothing=0.1)", "hot, scores"),
        ("SparseCategoricalAccuracy()", "label[:, None], scores, w"),
        ("SparseTopKCategoricalAccuracy(2)", "label, scores"),
        ("SparseCategoricalCrossentropy()", "label, scores + 0.1"),
    ]
]
