"""Graphs that are written, frozen, exported, loaded or searched by name. Passes rewrite most of these."""

from __future__ import annotations

from transforms.api.builders import moved, refused, renamed, spelled_out
from transforms.api.rows import Kind, Row

# Preparations write methods in this unbound form, so that the analysis meets them as symbols.
TENSOR_BY_NAME = "tf.Graph.get_tensor_by_name"
OPERATION_BY_NAME = "tf.Graph.get_operation_by_name"
IN_TRACE_BY_NAME = (
    "tf.Graph.as_graph_element"  # a tensor that is to be searched for, even where it is certain
)
LOOKUPS = (TENSOR_BY_NAME, OPERATION_BY_NAME, IN_TRACE_BY_NAME)
OPERATIONS = "tf.Graph.get_operations"
GRAPH_DEF = "tf.Graph.as_graph_def"
RUN_LOADED = "tf.Session.run"

IMPORT_GRAPH = "tf.import_graph_def"
IMPORT_META_GRAPH = "tf.train.import_meta_graph"
LOAD_SAVED_MODEL = "tf.saved_model.load"
LOADERS = (IMPORT_GRAPH, IMPORT_META_GRAPH, LOAD_SAVED_MODEL)

WRITE_GRAPH = "tf.io.write_graph"
FREEZE = "tf.graph_util.convert_variables_to_constants"
FREEZE_TOOL = "tf.python.tools.freeze_graph.freeze_graph"

SIMPLE_SAVE = "tf.saved_model.simple_save"
BUILDER = "tf.saved_model.Builder"
MAIN_OP = "tf.saved_model.main_op"
TENSOR_INFO = "tf.saved_model.build_tensor_info"
TENSOR_FROM_INFO = "tf.saved_model.get_tensor_from_tensor_info"
SIGNATURE = "tf.saved_model.build_signature_def"
PREDICT_SIGNATURE = "tf.saved_model.predict_signature_def"
CLASSIFY_SIGNATURE = "tf.saved_model.classification_signature_def"
REGRESS_SIGNATURE = "tf.saved_model.regression_signature_def"
SIGNATURE_KEYS = {
    **{f"tf.saved_model.{method}_INPUTS": "inputs" for method in ("CLASSIFY", "PREDICT", "REGRESS")},
    **{f"tf.saved_model.{method}_OUTPUTS": "outputs" for method in ("PREDICT", "REGRESS")},
    "tf.saved_model.CLASSIFY_OUTPUT_CLASSES": "classes",
    "tf.saved_model.CLASSIFY_OUTPUT_SCORES": "scores",
}

SLIM_EVALUATE = "tf.contrib.slim.evaluation.evaluate_once"
SLIM_EVALUATION_LOOP = "tf.contrib.slim.evaluation.evaluation_loop"
EVALUATE = "tf.contrib.training.evaluate_once"
EVALUATE_REPEATEDLY = "tf.contrib.training.evaluate_repeatedly"
EVALUATIONS = (SLIM_EVALUATE, SLIM_EVALUATION_LOOP, EVALUATE, EVALUATE_REPEATEDLY)
STOP_HOOK = "tf.contrib.training.StopAfterNEvalsHook"
SUMMARY_HOOK = "tf.contrib.training.SummaryAtEndHook"

_PROJECTOR = "tf.contrib.tensorboard.plugins.projector"
_SLIM_OPS = """eval_op eval_op_feed_dict final_op final_op_feed_dict summary_op summary_op_feed_dict
    variables_to_restore"""
_CONTRIB_OPS = "master scaffold eval_ops feed_dict final_ops final_ops_feed_dict"
_PARAMETERS = {
    TENSOR_BY_NAME: "self name",
    OPERATION_BY_NAME: "self name",
    IN_TRACE_BY_NAME: "self obj",
    OPERATIONS: "self",
    GRAPH_DEF: "self",
    RUN_LOADED: "self fetches feed_dict",
    IMPORT_GRAPH: "graph_def input_map return_elements name",
    IMPORT_META_GRAPH: "meta_graph_or_file clear_devices import_scope",
    LOAD_SAVED_MODEL: "sess tags export_dir import_scope",
    FREEZE: "sess input_graph_def output_node_names variable_names_whitelist variable_names_blacklist",
    FREEZE_TOOL: """input_graph input_saver input_binary input_checkpoint output_node_names restore_op_name
        filename_tensor_name output_graph clear_devices initializer_nodes variable_names_whitelist
        variable_names_blacklist input_meta_graph input_saved_model_dir""",
    SIMPLE_SAVE: "session export_dir inputs outputs legacy_init_op",
    TENSOR_INFO: "tensor",
    TENSOR_FROM_INFO: "tensor_info graph",
    SIGNATURE: "inputs outputs method_name",
    PREDICT_SIGNATURE: "inputs outputs",
    CLASSIFY_SIGNATURE: "examples classes scores",
    REGRESS_SIGNATURE: "examples predictions",
    SLIM_EVALUATE: f"""master checkpoint_path logdir num_evals initial_op initial_op_feed_dict {_SLIM_OPS}
        session_config hooks""",
    SLIM_EVALUATION_LOOP: f"""master checkpoint_dir logdir num_evals initial_op initial_op_feed_dict init_fn
        {_SLIM_OPS} eval_interval_secs max_number_of_evaluations session_config timeout timeout_fn hooks""",
    EVALUATE: f"checkpoint_path {_CONTRIB_OPS} hooks config",
    EVALUATE_REPEATEDLY: f"""checkpoint_dir {_CONTRIB_OPS} eval_interval_secs hooks config
        max_number_of_evaluations timeout timeout_fn""",
}
_IN_VIEW = "call it directly, in a statement of its own, with each argument written out"

ROWS: list[Row] = [
    *(Row(name, Kind.GRAPH, params=tuple(p.split()), advice=_IN_VIEW) for name, p in _PARAMETERS.items()),
    Row(WRITE_GRAPH, Kind.PYTHON, WRITE_GRAPH, ("graph_or_graph_def", "logdir", "name", "as_text")),
    Row(BUILDER, Kind.PYTHON, "tf2_support.SavedModelBuilder", ("export_dir",)),
    Row(STOP_HOOK, Kind.PYTHON, "tf2_support.StopAfterNEvalsHook", ("num_evals", "log_progress")),
    Row(SUMMARY_HOOK, Kind.PYTHON, "tf2_support.SummaryAtEndHook", ("log_dir", "summary_writer")),
    *renamed(
        Kind.PYTHON,
        {
            **{name: f"tf2_support.{name}" for name in ("GraphDef", "NodeDef", "AttrValue")},
            "graph_util.extract_sub_graph": "tf2_support.extract_sub_graph",
            "contrib.training.wait_for_new_checkpoint": "tf2_support.wait_for_new_checkpoint",
            "saved_model.load_v2": "saved_model.load",
        },
    ),
    *(
        Row(f"{_PROJECTOR}.{name}", Kind.PYTHON, f"tf2_support.{name}")
        for name in ("ProjectorConfig", "EmbeddingInfo", "SpriteMetadata", "visualize_embeddings")
    ),
    *moved(Kind.PYTHON, "saved_model", "saved_model", "ASSETS_KEY SAVED_MODEL_SCHEMA_VERSION"),
    Row("tf.saved_model.LEGACY_INIT_OP_KEY", Kind.PYTHON, '"legacy_init_op"'),
    Row("tf.saved_model.MAIN_OP_KEY", Kind.PYTHON, '"saved_model_main_op"'),
    # It only took out identities and checks, which consumers pass through anyway.
    *spelled_out(
        "graph_util.remove_training_nodes", "input_graph protected_nodes", "{input_graph}", Kind.PYTHON
    ),
    *refused(
        "saved_model.main_op saved_model.main_op_with_restore",
        "delete it: a SavedModel of TF2 initialises its tables when it is loaded",
        Kind.PYTHON,
    ),
    *refused(
        "saved_model.is_valid_signature MetaGraphDef NameAttrList TensorInfo",
        "delete it: tf.saved_model.save builds and checks these messages itself",
        Kind.PYTHON,
    ),
    *refused(
        "saved_model.save saved_model.experimental.save",
        "export with tf.saved_model.simple_save for the migration, or call this after it",
        Kind.PYTHON,
    ),
    *refused(
        "graph_util.must_run_on_cpu graph_util.tensor_shape_from_node_def_name",
        "read the node's device or shape from the step's trace",
        Kind.PYTHON,
    ),
    *refused(
        "python.tools tools.graph_transforms",
        "delete it: the frozen graph holds only what its outputs need; optimise further with tf.lite",
        Kind.PYTHON,
    ),
    *refused("contrib.tensorboard", "import it from the tensorboard package", Kind.PYTHON),
    *refused("contrib.training.get_or_create_eval_step", "count the batches in Python", Kind.PYTHON),
]

_EVALUATION_MODULES = ("contrib.training.python.training.evaluation", "contrib.training.evaluation")

ALIASES: dict[str, str] = {
    "tf.train.write_graph": WRITE_GRAPH,
    "tf.python.framework.graph_io.write_graph": WRITE_GRAPH,
    "tf.graph_util.import_graph_def": IMPORT_GRAPH,
    "tf.python.framework.importer.import_graph_def": IMPORT_GRAPH,
    "tf.python.framework.graph_util": "tf.graph_util",
    "tf.python.framework.graph_util_impl": "tf.graph_util",
    "tf.python.client.graph_util": "tf.graph_util",
    "tf.core.framework.graph_pb2.GraphDef": "tf.GraphDef",
    "tf.core.framework.node_def_pb2.NodeDef": "tf.NodeDef",
    "tf.core.framework.attr_value_pb2.AttrValue": "tf.AttrValue",
    **{
        f"{home}.{module}": "tf.saved_model"
        for home in ("tf.saved_model", "tf.python.saved_model")
        for module in ("builder", "loader", "signature_def_utils", "utils")
    },
    "tf.python.saved_model.signature_def_utils_impl": "tf.saved_model",
    "tf.python.saved_model.simple_save": "tf.saved_model",
    "tf.saved_model.SavedModelBuilder": BUILDER,
    "tf.contrib.slim.python.slim.evaluation": "tf.contrib.slim.evaluation",
    "tf.contrib.slim.evaluation.wait_for_new_checkpoint": "tf.contrib.training.wait_for_new_checkpoint",
    **{f"tf.{module}": "tf.contrib.training" for module in _EVALUATION_MODULES},
}
