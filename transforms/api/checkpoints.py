"""Savers, checkpoint readers and warm starts."""

from __future__ import annotations

from transforms.api.builders import refused
from transforms.api.rows import Kind, Row

_SAVER = (
    "var_list reshape sharded max_to_keep keep_checkpoint_every_n_hours name restore_sequentially saver_def "
    "builder defer_build allow_empty write_version pad_step_number save_relative_paths filename"
)

ROWS: list[Row] = [
    Row("tf.train.Saver", Kind.CHECKPOINT, "tf2_support.Checkpoints", tuple(_SAVER.split())),
    Row("tf.train.SaverDef.V1", Kind.PYTHON, "1"),
    Row("tf.train.SaverDef.V2", Kind.PYTHON, "2"),
    Row(
        "tf.train.init_from_checkpoint",
        Kind.CHECKPOINT,
        "tf2_support.init_from_checkpoint",
        ("ckpt_dir_or_file", "assignment_map"),
    ),
    Row(
        "tf.train.warm_start",
        Kind.CHECKPOINT,
        "tf2_support.warm_start",
        (
            "ckpt_to_initialize_from",
            "vars_to_warm_start",
            "var_name_to_vocab_info",
            "var_name_to_prev_var_name",
        ),
    ),
    Row(
        "tf.contrib.framework.init_from_checkpoint",
        Kind.CHECKPOINT,
        "tf2_support.init_from_checkpoint",
        ("checkpoint_dir", "assignment_map"),
        renames={"checkpoint_dir": "ckpt_dir_or_file"},
    ),
    Row(
        "tf.contrib.framework.assign_from_checkpoint_fn",
        Kind.CHECKPOINT,
        "tf2_support.assign_from_checkpoint_fn",
        ("model_path", "var_list", "ignore_missing_vars", "reshape_variables"),
    ),
    Row(
        "tf.contrib.framework.assign_from_values_fn",
        Kind.CHECKPOINT,
        "tf2_support.assign_from_values_fn",
        ("var_names_to_values",),
    ),
    *(
        Row(f"tf.contrib.framework.{name}", Kind.CHECKPOINT, advice=f"use {name}_fn, and call its result")
        for name in ("assign_from_checkpoint", "assign_from_values")
    ),
    *(
        Row(f"tf.train.{name}", Kind.PYTHON, f"tf.train.{name}")
        for name in ("latest_checkpoint", "get_checkpoint_state", "checkpoints_iterator")
    ),
    *(
        Row(f"tf.train.{name}", Kind.PYTHON, f"tf2_support.{name}")
        for name in ("checkpoint_exists", "list_variables", "load_variable")
    ),
    *(
        Row(
            f"tf.contrib.framework.{name}",
            Kind.PYTHON,
            f"tf2_support.{name}",
            params,
            renames={"checkpoint_dir": "ckpt_dir_or_file"},
        )
        for name, params in {
            "list_variables": ("checkpoint_dir",),
            "load_variable": ("checkpoint_dir", "name"),
        }.items()
    ),
    Row("tf.train.load_checkpoint", Kind.PYTHON, "tf2_support.CheckpointReader"),
    *(
        Row(
            name,
            Kind.PYTHON,
            "tf2_support.CheckpointReader",
            ("filepattern",),
            renames={"filepattern": "ckpt_dir_or_file"},
        )
        for name in ("tf.train.NewCheckpointReader", "tf.contrib.framework.load_checkpoint")
    ),
    *(
        Row(f"tf.train.{name}", Kind.PYTHON, f"tf2_support.{name}")
        for name in ("export_meta_graph", "remove_checkpoint")
    ),
    *refused(
        "train.Checkpoint train.CheckpointManager",
        "save with tf.train.Saver for the migration, which makes it a tf.train.Checkpoint of all variables",
        Kind.PYTHON,
    ),
    *refused(
        "train.SaverDef train.generate_checkpoint_state_proto train.update_checkpoint_state",
        "let the saver keep the list of checkpoints, and give its settings as arguments",
        Kind.PYTHON,
    ),
    *refused("train.get_checkpoint_mtimes", "call tf.io.gfile.stat on each .index file", Kind.PYTHON),
]

ALIASES: dict[str, str] = {
    **{
        f"tf.python.training.{module}": "tf.train"
        for module in ("saver", "checkpoint_management", "checkpoint_utils", "warm_starting_util")
    },
    **{
        f"tf.contrib.slim.{name}": f"tf.contrib.framework.{name}"
        for base in ("assign_from_checkpoint", "assign_from_values")
        for name in (base, f"{base}_fn")
    },
    "tf.contrib.framework.python.framework.checkpoint_utils": "tf.contrib.framework",
    "tf.contrib.training.checkpoints_iterator": "tf.train.checkpoints_iterator",
    "tf.contrib.slim.evaluation.checkpoints_iterator": "tf.train.checkpoints_iterator",
    "tf.core.protobuf.saver_pb2.SaverDef": "tf.train.SaverDef",
    "tf.python.pywrap_tensorflow.NewCheckpointReader": "tf.train.NewCheckpointReader",
    "tf.pywrap_tensorflow.NewCheckpointReader": "tf.train.NewCheckpointReader",
}
