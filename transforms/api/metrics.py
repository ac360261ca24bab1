"""Running metrics. Each keeps its arguments and gives a value and an update, as in TF1."""

from __future__ import annotations

import functools

from transforms.api.builders import refused, require, spell
from transforms.api.rows import Call, Kind, Row

_COLLECTIONS = "metrics_collections updates_collections"
_TAIL = f"weights {_COLLECTIONS} name"
_CURVE = f"weights num_thresholds {_COLLECTIONS}"
_COUNTS = ("true_positives", "false_positives", "true_negatives", "false_negatives", "precision", "recall")
_ERRORS = ("mean_absolute_error", "mean_squared_error", "root_mean_squared_error")

_PARAMETERS = {
    **dict.fromkeys(("mean", "mean_tensor"), f"values {_TAIL}"),
    **dict.fromkeys(("accuracy", *_COUNTS, *_ERRORS), f"labels predictions {_TAIL}"),
    **{f"{name}_at_thresholds": f"labels predictions thresholds {_TAIL}" for name in _COUNTS},
    **dict.fromkeys(("mean_iou", "mean_per_class_accuracy"), f"labels predictions num_classes {_TAIL}"),
    **dict.fromkeys(("precision_at_k", "recall_at_k"), f"labels predictions k class_id {_TAIL}"),
    **dict.fromkeys(("precision_at_top_k", "recall_at_top_k"), f"labels predictions_idx k class_id {_TAIL}"),
    "average_precision_at_k": f"labels predictions k {_TAIL}",
    "mean_relative_error": f"labels predictions normalizer {_TAIL}",
    "mean_cosine_distance": f"labels predictions dim {_TAIL}",
    "percentage_below": f"values threshold {_TAIL}",
    "auc": f"labels predictions {_CURVE} curve name summation_method thresholds",
    "sensitivity_at_specificity": f"labels predictions specificity {_CURVE} name",
    "specificity_at_sensitivity": f"labels predictions sensitivity {_CURVE} name",
}


# tf.contrib took the predictions first. By its name after `streaming_`: the function of tf.metrics.
_SWAPPED = {
    **{
        name: name for name in ("accuracy", *_COUNTS, *_ERRORS, "mean_relative_error", "mean_cosine_distance")
    },
    **{name: name for name in ("mean_iou", "precision_at_thresholds", "recall_at_thresholds")},
    **{name: name for name in ("sensitivity_at_specificity", "specificity_at_sensitivity")},
    **{f"sparse_{name}": name for name in ("precision_at_k", "recall_at_k", "average_precision_at_k")},
}
_RATES = ("false_positive_rate", "false_negative_rate")
_CONTRIB_ONLY = {
    **dict.fromkeys((*_RATES, "covariance", "pearson_correlation"), f"predictions labels {_TAIL}"),
    **{f"{rate}_at_thresholds": f"predictions labels thresholds {_TAIL}" for rate in _RATES},
}

_CONTRIB = "tf.contrib.metrics"
AGGREGATE, AGGREGATE_MAP = f"{_CONTRIB}.aggregate_metrics", f"{_CONTRIB}.aggregate_metric_map"
KERAS = "tf.keras.metrics"
KERAS_METHODS = tuple(
    f"{KERAS}.Metric.{method}" for method in ("update_state", "__call__", "result", "reset_states")
)
KERAS_UPDATE, KERAS_CALL, KERAS_RESULT, KERAS_RESET = KERAS_METHODS
_KERAS_PARAMETERS = {
    "name dtype": """Accuracy CategoricalAccuracy CategoricalHinge Hinge KLDivergence LogCoshError Mean
        MeanAbsoluteError MeanAbsolutePercentageError MeanSquaredError MeanSquaredLogarithmicError Poisson
        RootMeanSquaredError SparseCategoricalAccuracy SquaredHinge Sum""",
    "name dtype threshold": "BinaryAccuracy",
    "name dtype axis": "CosineSimilarity",
    "k name dtype": "TopKCategoricalAccuracy SparseTopKCategoricalAccuracy",
    "thresholds name dtype": "FalseNegatives FalsePositives TrueNegatives TruePositives",
    "thresholds top_k class_id name dtype": "Precision Recall",
    "num_thresholds curve summation_method name dtype thresholds": "AUC",
    "num_classes name dtype": "MeanIoU",
    "name dtype from_logits label_smoothing": "CategoricalCrossentropy",
    "name dtype from_logits axis": "SparseCategoricalCrossentropy",
}
_KERAS_3 = {"BinaryAccuracy": "tf2_support.binary_accuracy_metric", "MeanIoU": "tf2_support.mean_iou_metric"}


def _row(name: str, metric: str, params: str | None = None) -> Row:
    params = params or _PARAMETERS[metric]
    return Row(name, Kind.METRIC, f"tf2_support.streaming_{metric}", tuple(params.split()))


def _by_keyword(metric: str, call: Call) -> str:
    if not all(text.startswith("**") for text in call.extra):
        require(call)
    return spell(f"tf2_support.streaming_{metric}", call, 0, {"top_k_predictions": "predictions_idx"})


def _reordered(name: str, metric: str, params: str) -> Row:
    rewrite = functools.partial(_by_keyword, metric)
    return Row(f"{_CONTRIB}.{name}", Kind.METRIC, params=tuple(params.split()), rewrite=rewrite)


def _with_first(name: str, params: str, function: str, first: str) -> Row:
    """A symbol that becomes `function` with one more argument in front."""

    def rewrite(call: Call) -> str:
        return spell(function, Call({"": first, **call.arguments}, call.positional + 1, call.extra))

    return Row(name, Kind.METRIC, params=tuple(params.split()), rewrite=rewrite)


ROWS = [
    *(_row(f"tf.metrics.{metric}", metric) for metric in _PARAMETERS),
    *(_row(f"tf.metrics.sparse_{metric}", metric) for metric in ("precision_at_k", "average_precision_at_k")),
    *(_row(f"{_CONTRIB}.streaming_{metric}", metric) for metric in ("mean", "mean_tensor")),
    *(_row(f"{_CONTRIB}.streaming_{metric}", metric, params) for metric, params in _CONTRIB_ONLY.items()),
    _row(f"{_CONTRIB}.streaming_percentage_less", "percentage_below"),
    _row(f"{_CONTRIB}.streaming_recall_at_k", "in_top_k", f"predictions labels k {_TAIL}"),
    _row(f"{_CONTRIB}.f1_score", "f1_score", f"labels predictions {_CURVE} name"),
    _row(f"{_CONTRIB}.count", "count", f"values {_TAIL}"),
    *(
        _reordered(
            f"streaming_{name}",
            metric,
            _PARAMETERS[metric].replace("labels predictions", "predictions labels"),
        )
        for name, metric in _SWAPPED.items()
    ),
    _reordered("streaming_auc", "auc", f"predictions labels {_CURVE} curve name"),
    _reordered("sparse_recall_at_top_k", "recall_at_top_k", f"labels top_k_predictions class_id {_TAIL}"),
    _reordered(
        "streaming_sparse_precision_at_top_k",
        "precision_at_top_k",
        f"top_k_predictions labels class_id {_TAIL}",
    ),
    _reordered(
        "streaming_sparse_average_precision_at_top_k",
        "average_precision_at_top_k",
        f"top_k_predictions labels {_TAIL}",
    ),
    *(
        _with_first(
            f"{_CONTRIB}.streaming_{outcome}_at_thresholds",
            "predictions labels thresholds weights",
            "tf2_support.streaming_outcomes_at_thresholds",
            f'"{outcome}"',
        )
        for outcome in _COUNTS[:4]
    ),
    Row(AGGREGATE, Kind.METRIC, "tf2_support.aggregate_metrics"),
    Row(AGGREGATE_MAP, Kind.METRIC, "tf2_support.aggregate_metric_map", ("names_to_tuples",)),
    Row(
        f"{_CONTRIB}.accuracy",
        Kind.OP,
        "tf2_support.batch_accuracy",
        ("predictions", "labels", "weights", "name"),
    ),
    *refused("contrib.metrics", "fetch the predictions of each batch, and compute this metric with NumPy"),
    *(
        _with_first(
            f"{KERAS}.{name}", params, "tf2_support.keras_metric", _KERAS_3.get(name, f"keras.metrics.{name}")
        )
        for params, names in _KERAS_PARAMETERS.items()
        for name in names.split()
    ),
    *(Row(method, Kind.METRIC, advice="call it as a method of the metric") for method in KERAS_METHODS),
    *refused("keras.metrics", "use the nearest of keras.metrics, and compare the results: Keras 3 differs"),
]

# Those that give a value and an update.
PAIRS = frozenset(row.name for row in ROWS if row.kind is Kind.METRIC and not row.name.startswith(KERAS))

ALIASES = {
    "tf.contrib.slim.metrics": _CONTRIB,
    f"{_CONTRIB}.confusion_matrix": "tf.math.confusion_matrix",
    **{
        f"{_CONTRIB}.set_{name}": f"tf.sets.{name}"
        for name in ("difference", "intersection", "size", "union")
    },
    "tf.contrib.metrics.python.ops.metric_ops": _CONTRIB,
    "tf.python.ops.metrics": "tf.metrics",
    "tf.python.ops.metrics_impl": "tf.metrics",
}
