"""Serving input functions, export outputs, exporters and predictors."""

from __future__ import annotations

from transforms.api.builders import moved, require, spell
from transforms.api.rows import Call, Kind, Row, Unsupported

_EXPORT = "tf.estimator.export"
RECEIVERS = (f"{_EXPORT}.ServingInputReceiver", f"{_EXPORT}.TensorServingInputReceiver")
RAW_INPUT = f"{_EXPORT}.build_raw_serving_input_receiver_fn"
PARSED_INPUT = f"{_EXPORT}.build_parsing_serving_input_receiver_fn"
TRAINER_PREDICTOR = "tf.contrib.predictor.from_estimator"

_SETTINGS = "assets_extra as_text"
_PARAMETERS = {
    **dict.fromkeys(RECEIVERS, "features receiver_tensors receiver_tensors_alternatives"),
    RAW_INPUT: "features default_batch_size",
    PARSED_INPUT: "feature_spec default_batch_size",
    f"{_EXPORT}.PredictOutput": "outputs",
    f"{_EXPORT}.ClassificationOutput": "scores classes",
    f"{_EXPORT}.RegressionOutput": "value",
    "tf.estimator.Exporter": "",
    "tf.estimator.FinalExporter": f"name serving_input_receiver_fn {_SETTINGS}",
    "tf.estimator.LatestExporter": f"name serving_input_receiver_fn {_SETTINGS} exports_to_keep",
    "tf.estimator.BestExporter": (
        f"name serving_input_receiver_fn event_file_pattern compare_fn {_SETTINGS} exports_to_keep"
    ),
}
_SIGNATURE_CONSTANTS = """CLASSIFY_INPUTS CLASSIFY_METHOD_NAME CLASSIFY_OUTPUT_CLASSES CLASSIFY_OUTPUT_SCORES
    DEFAULT_SERVING_SIGNATURE_DEF_KEY PREDICT_INPUTS PREDICT_METHOD_NAME PREDICT_OUTPUTS REGRESS_INPUTS
    REGRESS_METHOD_NAME REGRESS_OUTPUTS"""
_TAGS = "GPU SERVING TPU TRAINING"
_FILE_NAMES = """ASSETS_DIRECTORY SAVED_MODEL_FILENAME_PB SAVED_MODEL_FILENAME_PBTXT VARIABLES_DIRECTORY
    VARIABLES_FILENAME"""


def _load_predictor(call: Call) -> str:
    require(call, "export_dir")
    for name in ("signature_def", "input_names", "output_names"):
        if call.arguments.get(name, "None") != "None":
            raise Unsupported(f"{name} picks tensors of a TF1 graph", "name a signature in signature_def_key")
    unused = ("signature_def", "input_names", "output_names", "graph", "config")
    return spell("tf2_support.load_predictor", call, 2, dict.fromkeys(unused, ""))


def _trainer_predictor(call: Call) -> str:
    require(call)
    return spell(
        "tf2_support.trainer_predictor", call, 3, {"estimator": "trainer", "graph": "", "config": ""}
    )


ROWS = [
    *(
        Row(name, Kind.SERVING, f"tf2_support.{name.rpartition('.')[2]}", tuple(params.split()))
        for name, params in _PARAMETERS.items()
    ),
    Row(
        "tf.contrib.predictor.from_saved_model",
        Kind.PYTHON,
        params=("export_dir", "signature_def_key", "signature_def", "input_names", "output_names", "tags"),
        rewrite=_load_predictor,
    ),
    Row(
        TRAINER_PREDICTOR,
        Kind.SERVING,
        params=("estimator", "serving_input_receiver_fn", "output_key", "graph", "config"),
        rewrite=_trainer_predictor,
    ),
    *moved(Kind.PYTHON, "saved_model", "saved_model", f"{_SIGNATURE_CONSTANTS} {_TAGS} {_FILE_NAMES}"),
    *(
        Row(f"tf.saved_model.{name}", Kind.PYTHON, "tf.saved_model.contains_saved_model")
        for name in ("contains_saved_model", "maybe_saved_model_directory")
    ),
]

ALIASES = {
    **{
        f"{home}.{module}": "tf.saved_model"
        for home in ("tf.saved_model", "tf.python.saved_model")
        for module in ("signature_constants", "tag_constants", "constants")
    },
    "tf.python.estimator.export.export": _EXPORT,
    "tf.python.estimator.export.export_output": _EXPORT,
    "tf.python.estimator.exporter": "tf.estimator",
}
