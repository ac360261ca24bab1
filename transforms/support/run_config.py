"""A trainer's settings."""

from __future__ import annotations

import copy
import json
import os
from typing import Any

import tensorflow as tf

from .startup import USE_DEFAULT


class RunConfig:
    """Where and how often a trainer saves and logs, its seed, and its tf.distribute strategies.

    Training is in one process, so `session_config`, `device_fn`, `protocol` and the waiting times are
    kept but have nothing to act on. Use `replace` to change a setting.
    """

    is_chief = True
    master = evaluation_master = ""
    num_ps_replicas = task_id = global_id_in_cluster = 0
    num_worker_replicas = 1

    def __init__(
        self,
        model_dir: Any = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = USE_DEFAULT,
        save_checkpoints_secs: float | None = USE_DEFAULT,
        session_config: Any = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: Any = None,
        device_fn: Any = None,
        protocol: str | None = None,
        eval_distribute: Any = None,
        experimental_distribute: None = None,
        experimental_max_worker_delay_secs: int | None = None,
        session_creation_timeout_secs: float = 7200,
    ) -> None:
        if save_checkpoints_secs is USE_DEFAULT:
            save_checkpoints_secs = 600 if save_checkpoints_steps is USE_DEFAULT else None
        environment = _single_process_tf_config()
        given, preset = model_dir and os.fspath(model_dir), environment.get("model_dir")
        if given is not None and preset is not None and given != preset:
            raise ValueError(f"model_dir is {given!r}, but TF_CONFIG sets it to {preset!r}.")
        self.model_dir: Any = preset if given is None else given
        self.tf_random_seed = tf_random_seed
        self.save_summary_steps = save_summary_steps
        self.save_checkpoints_steps = (
            None if save_checkpoints_steps is USE_DEFAULT else save_checkpoints_steps
        )
        self.save_checkpoints_secs = save_checkpoints_secs
        self.session_config = session_config
        self.keep_checkpoint_max = keep_checkpoint_max
        self.keep_checkpoint_every_n_hours = keep_checkpoint_every_n_hours
        self.log_step_count_steps = log_step_count_steps
        self.train_distribute = train_distribute
        self.device_fn = device_fn
        self.protocol = protocol
        self.eval_distribute = eval_distribute
        self.experimental_distribute = experimental_distribute
        self.experimental_max_worker_delay_secs = experimental_max_worker_delay_secs
        self.session_creation_timeout_secs = session_creation_timeout_secs
        self._replaceable = list(vars(self))
        self.service = environment.get("service")
        self.cluster_spec = tf.train.ClusterSpec(environment.get("cluster", {}))
        self.task_type = environment.get("task", {}).get("type", "worker")
        self._check()

    def replace(self, **settings: Any) -> Any:
        """A copy with other settings. One checkpoint interval takes the place of the other."""
        if unknown := sorted(settings.keys() - self._replaceable):
            raise ValueError(f"Replacing {unknown[0]} is not supported. These can be: {self._replaceable}.")
        changed = copy.copy(self)
        if any(settings.get(f"save_checkpoints_{unit}") is not None for unit in ("steps", "secs")):
            changed.save_checkpoints_steps = changed.save_checkpoints_secs = None
        vars(changed).update(settings)
        changed._check()
        return changed

    def _check(self) -> None:
        if self.save_checkpoints_steps is not None and self.save_checkpoints_secs is not None:
            raise ValueError("save_checkpoints_steps and save_checkpoints_secs cannot both be set.")
        if self.model_dir == "":
            raise ValueError("model_dir should be non-empty.")
        if not isinstance(self.tf_random_seed, int | None):
            raise ValueError(f"tf_random_seed must be an integer, not {self.tf_random_seed!r}.")
        if self.experimental_distribute:
            raise NotImplementedError("experimental_distribute needs a cluster; use train_distribute.")
        for name in (
            "save_summary_steps",
            "save_checkpoints_steps",
            "save_checkpoints_secs",
            "keep_checkpoint_max",
        ):
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"{name} should be >= 0.")
        for name in (
            "keep_checkpoint_every_n_hours",
            "log_step_count_steps",
            "session_creation_timeout_secs",
        ):
            if getattr(self, name) is not None and getattr(self, name) <= 0:
                raise ValueError(f"{name} should be > 0.")


def _single_process_tf_config() -> dict[str, Any]:
    settings = json.loads(os.environ.get("TF_CONFIG") or "{}")
    cluster, task = settings.get("cluster") or {}, settings.get("task", {})
    own_job = task.get("type", "worker") in (cluster or ["worker"])
    if sum(map(len, cluster.values())) > 1 or not own_job or int(task.get("index", 0)):
        raise NotImplementedError(
            "TF_CONFIG describes a cluster, but this trainer runs in one process. Unset TF_CONFIG, "
            "or write the loop for tf.distribute.MultiWorkerMirroredStrategy."
        )
    return settings
