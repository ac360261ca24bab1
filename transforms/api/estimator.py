"""Estimators with a model function. The analysis and the passes know these by name."""

from __future__ import annotations

from transforms.api.builders import refused
from transforms.api.rows import Kind, Row

TRAIN, EVAL, PREDICT = MODES = ("train", "eval", "infer")
MODE_NAMES = {TRAIN: "TRAIN", EVAL: "EVAL", PREDICT: "PREDICT"}
MODE_KEYS = {f"tf.estimator.ModeKeys.{name}": mode for mode, name in MODE_NAMES.items()}
MODEL_PARAMETERS = ("features", "labels", "mode", "params", "config")

ESTIMATOR = "tf.estimator.Estimator"
TPU_ESTIMATOR = "tf.contrib.tpu.TPUEstimator"
SPEC = "tf.estimator.EstimatorSpec"
TPU_SPEC = "tf.contrib.tpu.TPUEstimatorSpec"
TRAIN_SPEC = "tf.estimator.TrainSpec"
EVAL_SPEC = "tf.estimator.EvalSpec"
TRAIN_AND_EVALUATE = "tf.estimator.train_and_evaluate"

SPEC_FIELDS = (
    *("mode", "predictions", "loss", "train_op", "eval_metric_ops", "export_outputs"),
    *("training_chief_hooks", "training_hooks", "scaffold", "evaluation_hooks", "prediction_hooks"),
)
# What an estimator takes from the spec in each mode: the results, then the hooks.
RESULT_FIELDS = {
    TRAIN: ("loss", "train_op"),
    EVAL: ("loss", "eval_metric_ops", "eval_metrics"),
    PREDICT: ("predictions", "export_outputs"),
}
SERVICE_FIELDS = {
    TRAIN: ("training_chief_hooks", "training_hooks", "scaffold", "scaffold_fn", "host_call"),
    EVAL: ("evaluation_hooks", "scaffold", "scaffold_fn", "host_call"),
    PREDICT: ("prediction_hooks", "scaffold", "scaffold_fn", "host_call"),
}
REQUIRED_FIELDS = {TRAIN: "train_op", EVAL: "loss", PREDICT: "predictions"}

# The classes that stand for these where they are named as types.
TYPES = {ESTIMATOR: "tf2_support.Trainer", TPU_ESTIMATOR: "tf2_support.TPUTrainer"}


def _row(name: str, params: str, target: str | None = None, advice: str = "") -> Row:
    return Row(name, Kind.ESTIMATOR, target, tuple(params.split()), advice=advice)


_SAVED_STEP = "tf.python.estimator.estimator._load_global_step_from_checkpoint_dir"
_CALL_IT = "call it directly with a model_fn, in place of subclassing it or passing it around"

ROWS = [
    _row(ESTIMATOR, "model_fn model_dir config params warm_start_from", advice=_CALL_IT),
    _row(TPU_ESTIMATOR, "model_fn model_dir config params use_tpu train_batch_size", advice=_CALL_IT),
    _row(SPEC, " ".join(SPEC_FIELDS), "tf2_support.Outputs"),
    _row(
        TPU_SPEC,
        """mode predictions loss train_op eval_metrics export_outputs scaffold_fn host_call training_hooks
        evaluation_hooks prediction_hooks""",
        "tf2_support.tpu_outputs",
    ),
    _row(TRAIN_SPEC, "input_fn max_steps hooks", "tf2_support.TrainSpec"),
    _row(
        EVAL_SPEC,
        "input_fn steps name hooks exporters start_delay_secs throttle_secs",
        "tf2_support.EvalSpec",
    ),
    _row(TRAIN_AND_EVALUATE, "estimator train_spec eval_spec", "tf2_support.train_and_evaluate"),
    Row("tf.estimator.ModeKeys", Kind.PYTHON, "tf2_support.Mode"),
    Row(_SAVED_STEP, Kind.PYTHON, "tf2_support.saved_step"),
    *refused(
        "estimator contrib.estimator",
        "write what it did into the steps or loops of the trainer class",
        Kind.PYTHON,
    ),
]

ALIASES = {
    "tf.estimator.tpu.TPUEstimator": TPU_ESTIMATOR,
    "tf.estimator.tpu.TPUEstimatorSpec": TPU_SPEC,
    "tf.contrib.learn.ModeKeys": "tf.estimator.ModeKeys",
    "tf.contrib.learn.ModeKeys.INFER": "tf.estimator.ModeKeys.PREDICT",
    **{f"tf.python.estimator.{module}": "tf.estimator" for module in ("estimator", "model_fn", "training")},
    "tf.python.estimator.api._v1.estimator": "tf.estimator",
    "tf.python.estimator.estimator_lib": "tf.estimator",
    "tf.python.estimator.early_stopping": "tf.estimator.experimental",
}
