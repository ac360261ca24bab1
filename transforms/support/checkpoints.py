"""Saving and restoring, with the file names and retention of TF1's Saver."""

from __future__ import annotations

import math
import os
import time
import types
from collections.abc import Iterable, Mapping
from typing import Any

import absl.logging
import numpy as np
import tensorflow as tf

from .checkpoint_reader import _CHECKPOINT_FORMAT, CheckpointReader, checkpoint_exists
from .store import current_store
from .switches import _in_use
from .tracing import once
from .variable_lists import global_variables
from .variables import variable_name


class Checkpoints:
    """Keeps variables in a `tf.train.Checkpoint`, as one flat dict from TF1 name to variable.

    Unlike `tf.train.Checkpoint`, it also restores what TF1 wrote, and a missing variable is an error.
    Unlike `tf.train.CheckpointManager`, it takes a path with each save, and deletes only checkpoints
    that it wrote or was told to recover. A manager can open the directory all the same.
    Sharding, `write_version` and the graph options only ever chose among TF1's file layouts.
    """

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: None = None,
        builder: None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if saver_def is not None or builder is not None:
            raise NotImplementedError("saver_def and builder need a TF1 graph; pass var_list instead.")
        self._var_list = var_list
        self._variables: dict[str, tf.Variable] | None = None
        self._tf1_path: str | None = None  # the checkpoint last restored, if TF1 wrote it
        self._reshape = reshape
        self._allow_empty = allow_empty
        self._max_to_keep = max_to_keep
        self._keep_interval = (keep_checkpoint_every_n_hours or 0) * 3600 or math.inf
        self._keep_after = time.time() + self._keep_interval
        self._step_format = "08d" if pad_step_number else "d"
        self._relative_paths = save_relative_paths
        self._saved_at: dict[str, float] = once(dict)  # oldest first
        if not defer_build:
            self.build()

    def build(self) -> None:
        """Fixes the set of variables: by default, the global variables that exist now."""
        if self._variables is None:
            everything = global_variables()
            if _in_use("checkpointed"):
                everything += current_store().members("saved_metrics")
            variables = _by_checkpoint_name(everything if self._var_list is None else self._var_list)
            if not variables and not self._allow_empty:
                raise ValueError("No variables to save")
            self._variables = variables

    def save(
        self,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Writes `save_path`, or `save_path-<global_step>`, and returns that prefix."""
        if self._variables is None:
            raise RuntimeError("With defer_build, call build() before save().")
        if not self._variables:
            return None
        path = os.fspath(save_path)
        if global_step is not None:
            path += f"-{int(global_step):{self._step_format}}"
        state_file = os.path.join(os.path.dirname(path), latest_filename or "checkpoint")
        if path == state_file:
            raise ValueError(f"{path} is the name of the file that lists the checkpoints.")
        if not self._is_unchanged_tf1_checkpoint(path, self._variables):
            version = tf.Variable(_CHECKPOINT_FORMAT, trainable=False)
            tf.train.Checkpoint(variables=dict(self._variables), tf2_support_format=version).write(path)
            if write_meta_graph:
                export_meta_graph(f"{path}.{meta_graph_suffix}")
        if write_state:
            self._record(path, state_file, meta_graph_suffix)
        return path

    def restore(self, save_path: Any) -> None:
        if self._variables is None:
            raise RuntimeError("With defer_build, call build() before restore().")
        if not self._variables:
            return
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        if not checkpoint_exists(save_path) or tf.io.gfile.isdir(save_path):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {save_path}")
        absl.logging.info("Restoring parameters from %s", save_path)
        reader = CheckpointReader(save_path)
        wanted = self._variables
        if _in_use("checkpointed"):
            wanted = {name: v for name, v in wanted.items() if reader.has_tensor(name) or not _is_optional(v)}
        reader.restore(wanted, self._reshape)
        self._tf1_path = os.path.abspath(reader.path) if reader.is_from_tf1 else None

    def export_meta_graph(self, filename: Any = None, *args: Any, **kwargs: Any) -> None:
        export_meta_graph(filename)

    def as_saver_def(self) -> types.SimpleNamespace:
        """The settings. The names of the ops that saved and restored are empty, as there are none."""
        names = dict.fromkeys(("filename_tensor_name", "save_tensor_name", "restore_op_name"), "")
        return types.SimpleNamespace(max_to_keep=self._max_to_keep or 0, sharded=False, version=2, **names)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        """By the names that they have in a checkpoint."""
        return dict(self._variables or {})

    @property
    def last_checkpoints(self) -> list[str]:
        return list(self._saved_at)

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Iterable[tuple[str, float]]) -> None:
        self._saved_at.clear()
        self._saved_at.update(last_checkpoints_with_time)

    def set_last_checkpoints(self, last_checkpoints: Iterable[str]) -> None:
        self.set_last_checkpoints_with_time((path, math.inf) for path in last_checkpoints)

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[str]) -> None:
        """Counts an earlier run's checkpoints towards `max_to_keep`."""
        self.set_last_checkpoints_with_time(
            (path, tf.io.gfile.stat(f"{path}.index").mtime_nsec / 1e9)
            for path in checkpoint_paths
            if tf.io.gfile.exists(f"{path}.index")
        )

    def _is_unchanged_tf1_checkpoint(self, path: str, variables: dict[str, tf.Variable]) -> bool:
        """A loop saves as soon as it has restored. That must not replace a file that TF1 can still read."""
        if os.path.abspath(path) != self._tf1_path or not checkpoint_exists(path):
            return False
        reader = CheckpointReader(path)
        if _in_use("checkpointed"):
            variables = {name: v for name, v in variables.items() if not _is_optional(v)}
        return all(np.array_equal(reader.get_tensor(name), v.numpy()) for name, v in variables.items())

    def _record(self, path: str, state_file: str, meta_suffix: str) -> None:
        if not self._max_to_keep:
            self._write_state(state_file, [path])
            return
        self._saved_at.pop(path, None)
        self._saved_at[path] = time.time()
        oldest = next(iter(self._saved_at))
        dropped_at = self._saved_at.pop(oldest) if len(self._saved_at) > self._max_to_keep else None
        # The list goes first, so that it never names a deleted checkpoint.
        self._write_state(state_file, self.last_checkpoints)
        if dropped_at is None or os.path.abspath(oldest) in map(os.path.abspath, self._saved_at):
            return
        if dropped_at > self._keep_after:
            self._keep_after += self._keep_interval
            return
        remove_checkpoint(oldest, meta_graph_suffix=meta_suffix)

    def _write_state(self, state_file: str, paths: list[str]) -> None:
        def line(field: str, path: str) -> str:
            if self._relative_paths or not os.path.isabs(path):
                path = os.path.relpath(path, os.path.dirname(state_file) or ".")
            escaped = path.replace("\\", "\\\\").replace('"', '\\"')
            return f'{field}: "{escaped}"\n'

        with tf.io.gfile.GFile(f"{state_file}.tmp", "w") as file:
            file.write(line("model_checkpoint_path", paths[-1]))
            file.write("".join(line("all_model_checkpoint_paths", path) for path in paths))
        tf.io.gfile.rename(f"{state_file}.tmp", state_file, overwrite=True)


def export_meta_graph(filename: Any = None, *args: Any, **kwargs: Any) -> None:
    """Writes an empty file, as there is no graph to store; programs look for it to find checkpoints."""
    if filename:
        tf.io.write_file(os.fsdecode(filename), "")


def remove_checkpoint(
    checkpoint_prefix: Any, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    """Deletes the files of one checkpoint."""
    for suffix in ("index", "data-?????-of-?????", meta_graph_suffix):
        for file in tf.io.gfile.glob(f"{os.fsdecode(checkpoint_prefix)}.{suffix}"):
            tf.io.gfile.remove(file)


def _is_optional(variable: tf.Variable) -> bool:
    """Older checkpoints do not hold the sums of a running metric."""
    return getattr(variable, "may_be_missing", False)


def _by_checkpoint_name(var_list: Any) -> dict[str, tf.Variable]:
    if isinstance(var_list, Mapping):
        pairs = list(var_list.items())
    else:
        pairs = [(variable_name(variable), variable) for variable in var_list]
    variables: dict[str, tf.Variable] = {}
    for name, variable in pairs:
        if not isinstance(variable, tf.Variable):
            raise TypeError(f"Only variables can be saved, and {name} is {variable!r}.")
        if variables.setdefault(name, variable) is not variable:
            raise ValueError(f"At least two variables have the same name: {name}")
    if len(set(map(id, variables.values()))) < len(variables):
        raise ValueError("The same variable is listed under two names.")
    return variables
