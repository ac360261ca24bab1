"""Symbols that shape a graph or run it. The analysis and the passes know these by name."""

from __future__ import annotations

from transforms.api.rows import Kind, Row

SLIM_TRAIN = "tf.contrib.slim.learning.train"
SLIM_TRAIN_STEP = "tf.contrib.slim.learning.train_step"
CREATE_TRAIN_OP = "tf.contrib.slim.learning.create_train_op"
CONTRIB_CREATE_TRAIN_OP = "tf.contrib.training.create_train_op"
WITH_DEPENDENCIES = "tf.python.ops.control_flow_ops.with_dependencies"
MONITORED_SESSION = "tf.train.MonitoredTrainingSession"
PLAIN_MONITORS = {
    "tf.train.MonitoredSession": "session_creator hooks stop_grace_period_secs",
    "tf.train.SingularMonitoredSession": """hooks scaffold master config checkpoint_dir stop_grace_period_secs
        checkpoint_filename_with_path""",
}
_PLAIN_MONITOR_ADVICE = "write its arguments out, with no session_creator or checkpoint_filename_with_path"

SESSIONS = ("tf.Session", "tf.InteractiveSession")
SESSION_CONFIGS = ("tf.ConfigProto", "tf.GPUOptions", "tf.RunOptions", "tf.RunMetadata", "tf.GraphOptions")
INITIALIZERS = (
    "tf.global_variables_initializer",
    "tf.local_variables_initializer",
    "tf.variables_initializer",
    "tf.tables_initializer",
)
# TF2 always behaves as the first three ask; the rest turned that behaviour off.
SWITCHES = tuple(
    f"tf.{name}"
    for name in (
        *("enable_resource_variables", "enable_control_flow_v2", "enable_v2_tensorshape"),
        *("disable_v2_behavior", "disable_eager_execution", "disable_resource_variables"),
        *("disable_control_flow_v2", "disable_v2_tensorshape", "disable_tensor_equality"),
    )
)

COLLECTION_KEYS = {
    "GLOBAL_VARIABLES": "variables",
    "VARIABLES": "variables",
    "QUEUE_RUNNERS": "queue_runners",
    "TABLE_INITIALIZERS": "table_initializer",
    **{
        name: name.lower()
        for name in (
            *("LOCAL_VARIABLES", "MODEL_VARIABLES", "TRAINABLE_VARIABLES", "MOVING_AVERAGE_VARIABLES"),
            *("METRIC_VARIABLES", "SUMMARIES", "REGULARIZATION_LOSSES", "UPDATE_OPS", "LOSSES", "WEIGHTS"),
            *("BIASES", "ACTIVATIONS", "GLOBAL_STEP", "TRAIN_OP", "SUMMARY_OP", "SAVERS"),
        )
    },
}
VARIABLE_COLLECTIONS = frozenset(key for key in COLLECTION_KEYS.values() if "variables" in key) | {
    "global_step"
}


def _row(name: str, params: str = "", target: str | None = None) -> Row:
    return Row(name, Kind.STRUCTURE, target, tuple(params.split()))


_TRAIN_OP_PARAMS = "total_loss optimizer global_step update_ops variables_to_train"

ROWS = [
    *(_row(name, "target graph config") for name in SESSIONS),
    *map(_row, (*SESSION_CONFIGS, *SWITCHES, "tf.get_default_session")),
    *(_row(name, "var_list name" if name == "tf.variables_initializer" else "") for name in INITIALIZERS),
    _row("tf.Graph", target="tf2_support.LayerStore"),
    _row("tf.get_default_graph", target="tf2_support.current_store"),
    _row("tf.reset_default_graph", target="tf2_support.reset_store"),
    _row("tf.placeholder", "dtype shape name"),
    _row("tf.placeholder_with_default", "input shape name"),
    _row("tf.sparse_placeholder", "dtype shape name"),
    _row("tf.control_dependencies", "control_inputs"),
    _row("tf.group"),
    _row("tf.no_op", "name", "tf.no_op"),
    _row("tf.tuple", "tensors name control_inputs"),
    _row(WITH_DEPENDENCIES, "dependencies output_tensor name"),
    Row(
        "tf.cond",
        Kind.OP,
        "tf.cond",
        ("pred", "true_fn", "false_fn", "strict", "name"),
        renames={"fn1": "true_fn", "fn2": "false_fn"},
    ),
    Row("tf.case", Kind.OP, "tf.case"),
    Row("tf.switch_case", Kind.OP, "tf.switch_case"),
    Row("tf.while_loop", Kind.OP, "tf.while_loop"),
    _row(
        "tf.gradients",
        "ys xs grad_ys name colocate_gradients_with_ops gate_gradients aggregation_method stop_gradients",
    ),
    _row("tf.add_to_collection", "name value", "tf2_support.add_to_collection"),
    _row("tf.add_to_collections", "names value", "tf2_support.add_to_collections"),
    _row("tf.get_collection", "key scope", "tf2_support.get_collection"),
    _row("tf.get_collection_ref", "key", "tf2_support.get_collection_ref"),
    *(Row(f"tf.GraphKeys.{name}", Kind.PYTHON, f'"{key}"') for name, key in COLLECTION_KEYS.items()),
    _row("tf.train.global_step", "sess global_step_tensor"),
    _row(
        "tf.train.ExponentialMovingAverage",
        "decay num_updates zero_debias name",
        "tf2_support.ExponentialMovingAverage",
    ),
    _row(
        MONITORED_SESSION,
        "master is_chief checkpoint_dir scaffold hooks chief_only_hooks save_checkpoint_secs",
        "tf2_support.Monitor",
    ),
    *(
        Row(name, Kind.PYTHON, params=tuple(params.split()), advice=_PLAIN_MONITOR_ADVICE)
        for name, params in PLAIN_MONITORS.items()
    ),
    _row("tf.train.Supervisor", "graph ready_op ready_for_local_init_op is_chief", "tf2_support.Supervision"),
    _row("tf.train.SessionRunArgs", "fetches feed_dict options", "tf2_support.HookRequest"),
    _row(
        SLIM_TRAIN,
        """train_op logdir train_step_fn train_step_kwargs log_every_n_steps graph master is_chief global_step
        number_of_steps init_op init_feed_dict local_init_op init_fn ready_op summary_op save_summaries_secs
        summary_writer startup_delay_steps saver save_interval_secs sync_optimizer session_config""",
    ),
    _row(SLIM_TRAIN_STEP, "sess train_op global_step train_step_kwargs", "tf2_support.run_train_step"),
    _row(
        CREATE_TRAIN_OP,
        f"""{_TRAIN_OP_PARAMS} clip_gradient_norm summarize_gradients gate_gradients aggregation_method
        colocate_gradients_with_ops gradient_multipliers check_numerics""",
    ),
    _row(CONTRIB_CREATE_TRAIN_OP, f"{_TRAIN_OP_PARAMS} transform_grads_fn summarize_gradients"),
    _row("tf.contrib.layers.optimize_loss", "loss global_step learning_rate optimizer"),
    _row("tf.contrib.layers.repeat", "inputs repetitions layer", "tf2_support.repeat"),
    _row("tf.contrib.layers.stack", "inputs layer stack_args", "tf2_support.stack"),
    _row("tf.app.run", "main argv", "tf2_support.run_app"),
    _row("tf.data.make_one_shot_iterator", "dataset"),
    _row("tf.data.make_initializable_iterator", "dataset shared_name"),
    _row(
        "tf.data.Iterator.from_structure", "output_types output_shapes", "tf2_support.Iterator.from_structure"
    ),
    Row(
        "tf.enable_eager_execution", Kind.PYTHON, advice="tflift migrates graph code; port eager code by hand"
    ),
]

ALIASES = {
    "tf.initialize_all_variables": "tf.global_variables_initializer",
    "tf.initialize_local_variables": "tf.local_variables_initializer",
    "tf.initialize_variables": "tf.variables_initializer",
    "tf.initialize_all_tables": "tf.tables_initializer",
    "tf.initializers.global_variables": "tf.global_variables_initializer",
    "tf.initializers.local_variables": "tf.local_variables_initializer",
    "tf.initializers.variables": "tf.variables_initializer",
    "tf.sparse.placeholder": "tf.sparse_placeholder",
    "tf.contrib.data.Iterator": "tf.data.Iterator",
    "tf.contrib.slim.repeat": "tf.contrib.layers.repeat",
    "tf.contrib.slim.stack": "tf.contrib.layers.stack",
    "tf.contrib.slim.python.slim.learning": "tf.contrib.slim.learning",
    "tf.contrib.training.python.training.training": "tf.contrib.training",
    "tf.python.client.session": "tf",
    "tf.python.training.moving_averages.ExponentialMovingAverage": "tf.train.ExponentialMovingAverage",
}
