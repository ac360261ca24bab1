"""What configures an estimator: its settings, input functions and warm starts."""

from __future__ import annotations

from transforms.api.rows import Kind, Row

_RUN_CONFIG = """model_dir tf_random_seed save_summary_steps save_checkpoints_steps save_checkpoints_secs
    session_config keep_checkpoint_max keep_checkpoint_every_n_hours log_step_count_steps train_distribute
    device_fn protocol eval_distribute experimental_distribute experimental_max_worker_delay_secs
    session_creation_timeout_secs"""
_ARRAYS = "x y batch_size num_epochs shuffle queue_capacity num_threads"


def _support(name: str, params: str = "", target: str | None = None) -> Row:
    return Row(
        f"tf.{name}", Kind.PYTHON, f"tf2_support.{target or name.rpartition('.')[2]}", tuple(params.split())
    )


ROWS: list[Row] = [
    _support("estimator.RunConfig", _RUN_CONFIG),
    _support(
        "estimator.WarmStartSettings",
        "ckpt_to_initialize_from vars_to_warm_start var_name_to_vocab_info var_name_to_prev_var_name",
    ),
    _support("estimator.inputs.numpy_input_fn", _ARRAYS),
    _support("estimator.inputs.pandas_input_fn", f"{_ARRAYS} target_column"),
]
