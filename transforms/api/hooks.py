"""The hooks of a monitored training loop."""

from __future__ import annotations

from transforms.api.rows import Kind, Row

_SAME_NAME = {
    "StopAtStepHook": "num_steps last_step",
    "LoggingTensorHook": "tensors every_n_iter every_n_secs at_end formatter",
    "NanTensorHook": "loss_tensor fail_on_nan_loss",
    "NanLossDuringTrainingError": "",
    "CheckpointSaverHook": "checkpoint_dir save_secs save_steps saver checkpoint_basename scaffold listeners",
    "CheckpointSaverListener": "",
    "SummarySaverHook": "save_steps save_secs output_dir summary_writer scaffold summary_op",
    "StepCounterHook": "every_n_steps every_n_secs output_dir summary_writer",
    "FinalOpsHook": "final_ops final_ops_feed_dict",
    "SecondOrStepTimer": "every_secs every_steps",
    "Scaffold": (
        "init_op init_feed_dict init_fn ready_op ready_for_local_init_op local_init_op summary_op saver "
        "copy_from_scaffold"
    ),
}
_REFUSED = {
    "FeedFnHook": "pass the values to the step as arguments",
    "GlobalStepWaiterHook": "remove it, or train under a tf.distribute strategy",
    "ProfilerHook": "profile with tf.profiler.experimental.start and stop",
}

ROWS: list[Row] = [
    Row("tf.train.SessionRunHook", Kind.PYTHON, "tf2_support.Hook"),
    Row("tf.train.SessionRunContext", Kind.PYTHON, "tf2_support.HookContext"),
    Row("tf.train.SessionRunValues", Kind.PYTHON, "tf2_support.HookValues"),
    *(
        Row(f"tf.train.{name}", Kind.PYTHON, f"tf2_support.{name}", tuple(params.split()))
        for name, params in _SAME_NAME.items()
    ),
    *(Row(f"tf.train.{name}", Kind.PYTHON, advice=advice) for name, advice in _REFUSED.items()),
]

ALIASES: dict[str, str] = {
    f"tf.python.training.{module}": "tf.train"
    for module in ("basic_session_run_hooks", "monitored_session", "session_run_hook", "supervisor")
}
