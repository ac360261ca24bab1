"""The tf.distribute strategies that a trainer's RunConfig takes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

import absl.logging
import tensorflow as tf

from .distribution import Replicas


def _provide_devices(devices: list[str]) -> list[str]:
    """Splits the CPU into as many logical devices as are named. Returns the devices that are missing."""
    specs = [tf.DeviceSpec.from_string(device) for device in devices]
    if remote := [spec.to_string() for spec in specs if spec.job not in (None, "localhost") or spec.task]:
        raise NotImplementedError(f"Training runs in one process, so it cannot use {', '.join(remote)}.")
    count = 1 + max((spec.device_index or 0 for spec in specs if spec.device_type == "CPU"), default=0)
    cpu = tf.config.list_physical_devices("CPU")[0]
    if count > len(tf.config.get_logical_device_configuration(cpu) or [cpu]):
        with contextlib.suppress(RuntimeError):  # TensorFlow has started, and its devices are fixed
            tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)
    missing = [
        device
        for device, spec in zip(devices, specs, strict=True)
        if (spec.device_index or 0) >= len(tf.config.list_logical_devices(spec.device_type))
    ]
    if missing:
        absl.logging.warning("This process has no %s, so other devices do that work.", ", ".join(missing))
        tf.config.set_soft_device_placement(True)
    return missing


class MirroredStrategy(tf.distribute.MirroredStrategy):
    """tf.distribute.MirroredStrategy, with the arguments of both of TF1's classes.

    A replica whose device is missing runs on another one, so the results do not depend on the machine.
    """

    def __init__(
        self,
        devices: Iterable[str] | None = None,
        cross_device_ops: Any = None,
        *,
        num_gpus: int | None = None,
        num_gpus_per_worker: int | None = None,
        auto_shard_dataset: bool = False,
        cross_tower_ops: Any = None,
    ) -> None:
        counts = [count for count in (num_gpus, num_gpus_per_worker) if count is not None]
        if len(counts) + (devices is not None) > 1:
            raise ValueError("Give only one of devices, num_gpus and num_gpus_per_worker.")
        if not (names := list(devices or ())):
            count = counts[0] if counts else len(tf.config.list_logical_devices("GPU"))
            names = [f"/device:GPU:{index}" for index in range(count)] or ["/device:CPU:0"]
        # The other ways to add up gradients need GPUs. All give the same sums.
        has_gpus = not _provide_devices(names) and all("GPU" in name.upper() for name in names)
        summing = (cross_device_ops or cross_tower_ops) if has_gpus else tf.distribute.ReductionToOneDevice()
        super().__init__(names, summing)

    def replicas(self) -> Replicas:
        return Replicas(self)


class OneDeviceStrategy(tf.distribute.OneDeviceStrategy):
    """tf.distribute.OneDeviceStrategy. If the device is missing, another one does the work."""

    def __init__(self, device: str) -> None:
        _provide_devices([device])
        super().__init__(device)

    def replicas(self) -> Replicas:
        return Replicas(self)


def all_reduce_by(
    all_reduce_alg: str = "nccl",
    num_packs: int = 1,
    agg_small_grads_max_bytes: int = 0,
    agg_small_grads_max_group: int = 10,
) -> tf.distribute.CrossDeviceOps:
    """The way to add up gradients across GPUs that has this name."""
    if all_reduce_alg == "nccl":
        return tf.distribute.NcclAllReduce(num_packs)
    return tf.distribute.HierarchicalCopyAllReduce(num_packs)
