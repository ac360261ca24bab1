"""What configures an estimator: its settings, input functions and warm starts."""

from __future__ import annotations

from transforms.api.builders import literal, refused, spell
from transforms.api.rows import Call, Kind, Row, Unsupported

_RUN_CONFIG = """model_dir tf_random_seed save_summary_steps save_checkpoints_steps save_checkpoints_secs
    session_config keep_checkpoint_max keep_checkpoint_every_n_hours log_step_count_steps train_distribute
    device_fn protocol eval_distribute experimental_distribute experimental_max_worker_delay_secs
    session_creation_timeout_secs"""
_RESOLVERS = "distribute.cluster_resolver"
_ARRAYS = "x y batch_size num_epochs shuffle queue_capacity num_threads"


def _support(name: str, params: str = "", target: str | None = None) -> Row:
    return Row(
        f"tf.{name}", Kind.PYTHON, f"tf2_support.{target or name.rpartition('.')[2]}", tuple(params.split())
    )


def _tpu_cluster(call: Call) -> str:
    # A name from a flag may well be unset, or the call guarded, so only a written one is refused.
    name = literal(call.arguments.get("tpu", "None"))
    if isinstance(name, str) and name:
        raise Unsupported(
            f"this trains on the TPU {name!r}",
            "run on a CPU or GPU, or write the loop under tf.distribute.TPUStrategy",
        )
    return spell("tf2_support.tpu_cluster", call)


ROWS: list[Row] = [
    _support("estimator.RunConfig", _RUN_CONFIG),
    _support(
        "estimator.WarmStartSettings",
        "ckpt_to_initialize_from vars_to_warm_start var_name_to_vocab_info var_name_to_prev_var_name",
    ),
    _support("estimator.inputs.numpy_input_fn", _ARRAYS),
    _support("estimator.inputs.pandas_input_fn", f"{_ARRAYS} target_column"),
    _support(
        "train.VocabInfo",
        "new_vocab new_vocab_size num_oov_buckets old_vocab old_vocab_size backup_initializer axis",
    ),
    _support("estimator.tpu.RunConfig", "tpu_config evaluation_master master cluster", "TPURunConfig"),
    _support("estimator.tpu.TPUConfig"),
    _support("estimator.tpu.InputPipelineConfig"),
    Row(
        f"tf.{_RESOLVERS}.TPUClusterResolver",
        Kind.PYTHON,
        "tf2_support.tpu_cluster",
        ("tpu", "zone", "project"),
        rewrite=_tpu_cluster,
    ),
    *refused(
        "contrib.cluster_resolver",
        "train in one process, or write the loop for a tf.distribute strategy",
        Kind.PYTHON,
    ),
]

ALIASES: dict[str, str] = {
    "tf.estimator.VocabInfo": "tf.train.VocabInfo",
    "tf.contrib.cluster_resolver.TPUClusterResolver": f"tf.{_RESOLVERS}.TPUClusterResolver",
    "tf.python.estimator.run_config": "tf.estimator",
    **{f"tf.python.estimator.inputs.{module}": "tf.estimator.inputs" for module in ("numpy_io", "pandas_io")},
    **{
        f"tf.{module}.{name}": f"tf.estimator.tpu.{name}"
        for module in ("contrib.tpu", "contrib.tpu.python.tpu.tpu_config")
        for name in ("RunConfig", "TPUConfig", "InputPipelineConfig")
    },
}
