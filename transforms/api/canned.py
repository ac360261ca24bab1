"""Canned estimators, and the rest of `tf.contrib.learn`. passes/canned.py rewrites the constructors."""

from __future__ import annotations

from transforms.api.builders import adapted, literal, refused, renamed, require, rewritten
from transforms.api.rows import Call, Kind, Row, Unsupported

PYTHON = Kind.PYTHON
LEARN = "tf.contrib.learn"

_DEEP = "hidden_units feature_columns model_dir"
_DNN = "dnn_feature_columns dnn_optimizer dnn_hidden_units dnn_activation_fn dnn_dropout"
_CLASSES = "n_classes weight_column label_vocabulary"
_VALUES = "label_dimension weight_column"
_LINEAR_END = "optimizer config partitioner warm_start_from loss_reduction sparse_combiner"
_DEEP_END = "input_layer_partitioner config warm_start_from loss_reduction batch_norm"
_COMBINED = f"model_dir linear_feature_columns linear_optimizer {_DNN}"
_ESTIMATORS = {
    "LinearClassifier": f"feature_columns model_dir {_CLASSES} {_LINEAR_END}",
    "LinearRegressor": f"feature_columns model_dir {_VALUES} {_LINEAR_END}",
    "DNNClassifier": f"{_DEEP} {_CLASSES} optimizer activation_fn dropout {_DEEP_END}",
    "DNNRegressor": f"{_DEEP} {_VALUES} optimizer activation_fn dropout {_DEEP_END}",
    "DNNLinearCombinedClassifier": f"{_COMBINED} {_CLASSES} {_DEEP_END} linear_sparse_combiner",
    "DNNLinearCombinedRegressor": f"{_COMBINED} {_VALUES} {_DEEP_END} linear_sparse_combiner",
}

_TRAINING = "gradient_clip_norm enable_centered_bias"
_LEARN_DEEP = f"weight_column_name optimizer activation_fn dropout {_TRAINING} config feature_engineering_fn"
_LEARN_PARTS = f"weight_column_name linear_feature_columns linear_optimizer _joint_linear_weights {_DNN}"
_EMBEDDINGS = "embedding_lr_multipliers input_layer_min_slice_size"
_LEARN_ESTIMATORS = {
    "LinearClassifier": f"""feature_columns model_dir n_classes weight_column_name optimizer {_TRAINING}
        _joint_weight config feature_engineering_fn label_keys""",
    "LinearRegressor": f"""feature_columns model_dir weight_column_name optimizer {_TRAINING} label_dimension
        _joint_weights config feature_engineering_fn""",
    "DNNClassifier": f"{_DEEP} n_classes {_LEARN_DEEP} {_EMBEDDINGS} label_keys",
    "DNNRegressor": f"{_DEEP} {_LEARN_DEEP} label_dimension {_EMBEDDINGS}",
    "DNNLinearCombinedClassifier": f"""model_dir n_classes {_LEARN_PARTS} {_TRAINING} config
        feature_engineering_fn {_EMBEDDINGS} label_keys fix_global_step_increment_bug""",
    "DNNLinearCombinedRegressor": f"""model_dir {_LEARN_PARTS} {_TRAINING} label_dimension config
        feature_engineering_fn {_EMBEDDINGS} fix_global_step_increment_bug""",
}

_CALL_IT = "call it, in place of subclassing it or testing for its type"
CONSTRUCTORS = {
    f"{module}.{name}": Row(f"{module}.{name}", Kind.ESTIMATOR, None, tuple(params.split()), advice=_CALL_IT)
    for module, table in (("tf.estimator", _ESTIMATORS), (LEARN, _LEARN_ESTIMATORS))
    for name, params in table.items()
}
TRAINER_PARAMETERS = ("model_dir", "config", "warm_start_from")  # the others are the model's


def model_class(constructor: str) -> str:
    return f"tf2_support.{'Learn' if constructor.startswith(LEARN) else ''}{constructor.rpartition('.')[2]}"


def _load_dataset(call: Call) -> str:
    require(call, "name")
    if literal(call.arguments["name"]) != "mnist":
        raise Unsupported(
            "only the files of MNIST can be found without TensorFlow 1",
            "copy its CSV file from contrib/learn/python/learn/datasets/data, and call load_csv_with_header",
        )
    return 'tf2_support.read_mnist("MNIST-data")'


_SAME_NAMES = """estimator.classifier_parse_example_spec estimator.regressor_parse_example_spec
    contrib.learn.MetricSpec contrib.learn.SKCompat contrib.learn.monitors.ValidationMonitor
    contrib.learn.infer_real_valued_columns_from_input contrib.learn.infer_real_valued_columns_from_input_fn
    contrib.learn.datasets.base.load_csv_with_header contrib.learn.datasets.base.load_csv_without_header"""
_FEEDING = "x y batch_size num_epochs shuffle queue_capacity num_threads"

ROWS: list[Row] = [
    *CONSTRUCTORS.values(),
    *renamed(PYTHON, {name: f"tf2_support.{name.rpartition('.')[2]}" for name in _SAME_NAMES.split()}),
    *renamed(
        PYTHON,
        {
            "contrib.learn.RunConfig": "tf2_support.learn_run_config",
            "contrib.learn.datasets.base.Dataset": "tf2_support.LabelledRows",
        },
    ),
    *(
        Row(f"{LEARN}.PredictionKey.{key.upper()}", PYTHON, f'"{key}"')
        for key in ("classes", "logistic", "logits", "probabilities", "scores")
    ),
    *rewritten("contrib.learn.datasets.load_dataset", "name size test_with_fake_data", _load_dataset, PYTHON),
    *adapted(
        "contrib.learn.io.numpy_input_fn",
        "tf2_support.numpy_input_fn",
        _FEEDING,
        PYTHON,
        defaults={"shuffle": "True"},
    ),
    *adapted(
        "contrib.learn.io.pandas_input_fn",
        "tf2_support.pandas_input_fn",
        f"{_FEEDING} target_column",
        PYTHON,
        defaults={"shuffle": "True"},
    ),
    *refused(
        """estimator.BoostedTreesClassifier estimator.BoostedTreesEstimator estimator.BoostedTreesRegressor
        contrib.boosted_trees contrib.tensor_forest""",
        "trees are not trained by gradient descent: use the ydf package",
        PYTHON,
    ),
    *refused(
        "estimator.experimental.LinearSDCA contrib.linear_optimizer contrib.learn.SVM",
        "SDCA is no gradient method: give the linear model an Ftrl optimizer, which changes the training",
        PYTHON,
    ),
    *refused(
        "estimator.experimental.KMeans contrib.factorization contrib.learn.KMeansClustering",
        "cluster with scikit-learn",
        PYTHON,
    ),
    *refused(
        """estimator.DNNEstimator estimator.DNNLinearCombinedEstimator estimator.LinearEstimator
        contrib.learn.DNNEstimator contrib.learn.DNNLinearCombinedEstimator contrib.learn.LinearEstimator""",
        "use the classifier or regressor of that name, or write the head's loss in a model_fn",
        PYTHON,
    ),
    *refused(
        "estimator.BaselineClassifier estimator.BaselineEstimator estimator.BaselineRegressor",
        "write a model_fn whose logits are one bias variable",
        PYTHON,
    ),
    *refused(
        "contrib.learn.Estimator contrib.learn.ModelFnOps",
        "return a tf.estimator.EstimatorSpec and use tf.estimator.Estimator, then run tflift again",
        PYTHON,
    ),
    *refused(
        "contrib.learn.Experiment contrib.learn.learn_runner",
        "call the estimator's train and evaluate, or tf.estimator.train_and_evaluate, then run tflift again",
        PYTHON,
    ),
    *refused(
        "contrib.learn.monitors", "write it as a tf.train.SessionRunHook, then run tflift again", PYTHON
    ),
]

_INNER = f"{LEARN}.python.learn"
ALIASES = {
    **{
        f"tf.python.estimator.canned.{name}": "tf.estimator"
        for name in ("dnn", "dnn_linear_combined", "linear")
    },
    _INNER: LEARN,
    f"{LEARN}.learn_io": f"{LEARN}.io",
    f"{LEARN}.metric_spec": LEARN,
    f"{LEARN}.estimators": LEARN,
    **{
        f"{LEARN}.estimators.{name}": LEARN
        for name in ("dnn", "dnn_linear_combined", "estimator", "linear", "prediction_key", "run_config")
    },
}
