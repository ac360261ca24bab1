"""The hooks of a monitored training loop, and of an estimator."""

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
_WHEN = "eval_dir min_steps run_every_secs run_every_steps"
_FOR_ESTIMATORS = {
    "InMemoryEvaluatorHook": "estimator input_fn steps hooks name every_n_iter",
    "make_early_stopping_hook": "estimator should_stop_fn run_every_secs run_every_steps",
    "make_stop_at_checkpoint_step_hook": "estimator last_step wait_after_file_check_secs",
    "stop_if_higher_hook": f"estimator metric_name threshold {_WHEN}",
    "stop_if_lower_hook": f"estimator metric_name threshold {_WHEN}",
    "stop_if_no_increase_hook": f"estimator metric_name max_steps_without_increase {_WHEN}",
    "stop_if_no_decrease_hook": f"estimator metric_name max_steps_without_decrease {_WHEN}",
}
_READ_METRICS = "tf.contrib.estimator.python.estimator.early_stopping.read_eval_metrics"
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
    *(
        Row(f"tf.estimator.experimental.{name}", Kind.PYTHON, f"tf2_support.{name}", tuple(params.split()))
        for name, params in _FOR_ESTIMATORS.items()
    ),
    Row(_READ_METRICS, Kind.PYTHON, "tf2_support.read_eval_metrics", ("eval_dir",)),
    *(Row(f"tf.train.{name}", Kind.PYTHON, advice=advice) for name, advice in _REFUSED.items()),
]

_SESSION_RUN = [f"SessionRun{part}" for part in ("Hook", "Args", "Context", "Values")]

ALIASES: dict[str, str] = {
    **{
        f"tf.python.training.{module}": "tf.train"
        for module in ("basic_session_run_hooks", "monitored_session", "session_run_hook", "supervisor")
    },
    **{
        f"tf.estimator.{name}": f"tf.train.{name}"
        for name in (*_SAME_NAME, *_REFUSED, *_SESSION_RUN)
        if name != "Scaffold"
    },
    # Where they were until TF 1.13.
    "tf.contrib.estimator.read_eval_metrics": _READ_METRICS,
    **{f"tf.contrib.estimator.{name}": f"tf.estimator.experimental.{name}" for name in _FOR_ESTIMATORS},
}
