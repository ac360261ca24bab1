"""Running metrics. Each keeps its arguments and gives a value and an update, as in TF1."""

from __future__ import annotations

from transforms.api.rows import Kind, Row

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


def _row(name: str, metric: str) -> Row:
    return Row(name, Kind.METRIC, f"tf2_support.streaming_{metric}", tuple(_PARAMETERS[metric].split()))


ROWS = [
    *(_row(f"tf.metrics.{metric}", metric) for metric in _PARAMETERS),
    *(_row(f"tf.metrics.sparse_{metric}", metric) for metric in ("precision_at_k", "average_precision_at_k")),
]
