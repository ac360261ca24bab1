"""What has no faithful translation, each with the way forward. A module's row covers all that is in it."""

from __future__ import annotations

from transforms.api.builders import refused
from transforms.api.rows import Kind, Row

PYTHON = Kind.PYTHON


def _in(module: str, names: str) -> str:
    return " ".join(f"{module}.{name}" for name in names.split())


_EAGER = "tflift migrates graph code; port eager code by hand"

_EXECUTION = [
    *refused(
        "init_scope",
        "delete it if it only creates variables; in TF2 anything else in it would run once, not in each step",
        PYTHON,
    ),
    *refused("enable_tensor_equality enable_v2_behavior", _EAGER, PYTHON),
    *refused("GradientTape", "take the gradients with tf.gradients, and migrate again", PYTHON),
    *refused(
        "function wrap_function autograph experimental.function_executor_type",
        "build the ops in a plain function, with tf.cond and tf.while_loop, and migrate again",
        PYTHON,
    ),
    *refused(
        """control_flow_v2_enabled experimental.output_all_intermediates resource_variables_enabled
        layers.experimental""",
        "delete it: the migrated program does not depend on this switch",
        PYTHON,
    ),
    *refused("xla", "delete it, and give the step jit_compile=True", PYTHON),
    *refused(
        """train.ChiefSessionCreator train.SessionCreator train.SessionManager
        train.WorkerSessionCreator train.basic_train_loop""",
        "use tf.train.MonitoredTrainingSession, and migrate again",
        PYTHON,
    ),
    *refused(
        "get_session_handle get_session_tensor delete_session_tensor",
        "keep the tensor itself: in TF2 it stays on its device",
    ),
    *refused(
        "CriticalSection container nondifferentiable_batch_function",
        "these coordinate concurrent runs of one session; guard the step with a threading.Lock",
        PYTHON,
    ),
    *refused(
        "register_tensor_conversion_function variable_creator_scope",
        "wrap the values or variables where they are made; a variable scope's custom_getter migrates",
        PYTHON,
    ),
]

_MACHINES = [
    *refused("contrib.tpu tpu", "train under tf.distribute.TPUStrategy", PYTHON),
    *refused(
        f"""contrib.distribute distribute train.ClusterDef train.ClusterSpec train.JobDef train.Server
        train.ServerDef {_in("distribute", "CrossDeviceOps InputReplicationMode ReplicaContext Strategy")}
        distribute.StrategyExtended distribute.cluster_resolver""",
        "drop it to train on one machine, or create the variables under a tf.distribute strategy",
        PYTHON,
    ),
    *refused(
        """keras.mixed_precision train.experimental.DynamicLossScale train.experimental.FixedLossScale
        train.experimental.LossScale train.experimental.MixedPrecisionLossScaleOptimizer
        train.experimental.disable_mixed_precision_graph_rewrite
        train.experimental.enable_mixed_precision_graph_rewrite""",
        "migrate in float32, then set a policy with keras.mixed_precision",
        PYTHON,
    ),
]

_TOOLS = [
    *refused("lite", "convert with tf.lite.TFLiteConverter.from_concrete_functions", PYTHON),
    *refused(
        "profiler contrib.tfprof python.client.timeline python.debug",
        "use tf.profiler.experimental or tf.debugging.experimental",
        PYTHON,
    ),
    *refused(
        """contrib.quantize nn.quantized_avg_pool nn.quantized_conv2d nn.quantized_max_pool
        nn.quantized_relu_x quantize_v2 train.do_quantize_training_on_graphdef""",
        "quantize with tf.lite or tensorflow_model_optimization",
    ),
    *refused("resource_loader", "find the files with importlib.resources", PYTHON),
    *refused("user_ops", "rebuild the library against TF2", PYTHON),
    *refused(
        "train.experimental.PythonState", "save the Python state in a file beside the checkpoint", PYTHON
    ),
]

_MODELS = [
    *refused(
        """ConditionalAccumulator ConditionalAccumulatorBase SparseConditionalAccumulator
        sparse.SparseConditionalAccumulator""",
        "accumulate in a tf.Variable with assign_add",
    ),
    *refused(
        "train.sdca_fprint train.sdca_optimizer train.sdca_shrink_l1",
        "train the linear model with tf.train.FtrlOptimizer, and migrate again",
    ),
    *refused(
        "ragged.RaggedTensorValue ragged.constant_value ragged.placeholder",
        "feed the values and the row lengths, and call tf.RaggedTensor.from_row_lengths",
    ),
    *refused(
        _in(
            "estimator",
            """BinaryClassHead Head LogisticRegressionHead MultiClassHead MultiHead MultiLabelHead
            PoissonRegressionHead RegressionHead add_metrics experimental.call_logit_fn
            experimental.dnn_logit_fn_builder experimental.linear_logit_fn_builder""",
        ),
        "write the logits, the loss and the metrics out in a model_fn, and migrate again",
        PYTHON,
    ),
    *refused(
        "estimator.experimental.build_raw_supervised_input_receiver_fn estimator.export.ExportOutput",
        "export for serving only, with PredictOutput, and migrate again",
        PYTHON,
    ),
    *refused("lookup.experimental.DenseHashTable", "make the table outside the step, and checkpoint it"),
    *refused("estimator.tpu.experimental", "use tf.tpu.experimental.embedding.TPUEmbedding", PYTHON),
    *refused("contrib.learn", "write the model as a Keras model with a training loop", PYTHON),
    *refused(
        "contrib.learn.datasets", "load the arrays with keras.datasets, or read the files with NumPy", PYTHON
    ),
    *refused("contrib.learn.preprocessing", "use keras.layers.TextVectorization", PYTHON),
    *refused("contrib.image", "use the affine transforms in keras.ops.image"),
    *refused(
        "saved_model contrib.predictor contrib.saved_model",
        "put the variables and a tf.function on a tf.Module, and call tf.saved_model.save or load",
        PYTHON,
    ),
    *refused(
        "graph_util", "TF2 has no global graph: save and load a tf.function with tf.saved_model", PYTHON
    ),
]

_DATA = [
    *refused(
        _in(
            "data.experimental",
            """DistributeOptions MapVectorizationOptions OptimizationOptions StatsAggregator StatsOptions
            ThreadingOptions bytes_produced_stats latency_stats""",
        ),
        "delete it: it tunes or measures the pipeline, and leaves the elements as they are",
        PYTHON,
    ),
    *refused(
        _in("data.experimental", "CheckpointInputPipelineHook make_saveable_from_iterator"),
        "put the dataset's iterator in a tf.train.Checkpoint",
        PYTHON,
    ),
    *refused(
        "OptionalSpec data.get_output_classes "
        + _in(
            "data.experimental",
            """DatasetStructure OptionalStructure RaggedTensorStructure SparseTensorStructure Structure
            TensorArrayStructure TensorStructure from_variant get_structure to_variant""",
        ),
        "describe the elements with the dataset's element_spec",
        PYTHON,
    ),
    *refused(
        _in("data.experimental", "Optional get_next_as_optional"),
        "call get_next, and catch tf.errors.OutOfRangeError",
    ),
    *refused("contrib.data.LMDBDataset", "read the records with the lmdb package, in from_generator", PYTHON),
    *refused("contrib.data.assert_element_shape", "map tf.ensure_shape over the dataset", PYTHON),
    *refused("contrib.data.read_batch_features", "call tf.data.experimental.make_batched_features_dataset"),
    *refused("contrib.data.reduce_dataset", "call dataset.reduce"),
    *refused("data.experimental.TFRecordWriter", "write the records with tf.io.TFRecordWriter", Kind.EFFECT),
    *refused("data.experimental.map_and_batch_with_legacy_function", "call dataset.map, then batch", PYTHON),
]

ROWS: list[Row] = [*_EXECUTION, *_MACHINES, *_TOOLS, *_MODELS, *_DATA]
