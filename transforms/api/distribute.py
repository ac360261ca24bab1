"""Distribution strategies. Those that work in one process migrate; clusters and TPUs do not."""

from __future__ import annotations

from transforms.api.builders import refused, same, spell
from transforms.api.rows import Call, Kind, Row

PYTHON = Kind.PYTHON
STRATEGIES = (
    "tf.distribute.MirroredStrategy",
    "tf.contrib.distribute.MirroredStrategy",
    "tf.distribute.OneDeviceStrategy",
    "tf.contrib.distribute.OneDeviceStrategy",
)
_CONTRIB_MIRRORED = "devices num_gpus num_gpus_per_worker cross_device_ops auto_shard_dataset cross_tower_ops"
_ONE_MACHINE = "use tf.distribute.MirroredStrategy to train on one machine"


def _contrib_mirrored(call: Call) -> str:
    """Only `devices` has the same place in both of TF1's classes."""
    return spell("tf2_support.MirroredStrategy", call, 1)


ROWS: list[Row] = [
    Row(STRATEGIES[0], PYTHON, "tf2_support.MirroredStrategy", ("devices", "cross_device_ops")),
    Row(STRATEGIES[1], PYTHON, params=tuple(_CONTRIB_MIRRORED.split()), rewrite=_contrib_mirrored),
    *(Row(name, PYTHON, "tf2_support.OneDeviceStrategy", ("device",)) for name in STRATEGIES[2:]),
    *same(
        PYTHON,
        "distribute",
        """HierarchicalCopyAllReduce InputContext NcclAllReduce ReduceOp ReductionToOneDevice get_strategy
        has_strategy in_cross_replica_context""",
    ),
    Row("tf.contrib.distribute.AllReduceCrossDeviceOps", PYTHON, "tf2_support.all_reduce_by"),
    *refused(
        """distribute.experimental.ParameterServerStrategy contrib.distribute.ParameterServerStrategy
        distribute.experimental.CentralStorageStrategy""",
        f"trainers have no parameter servers: {_ONE_MACHINE}, "
        "or write the loop for tf.distribute.ParameterServerStrategy",
        PYTHON,
    ),
    *refused(
        """distribute.experimental.MultiWorkerMirroredStrategy distribute.experimental.CollectiveCommunication
        contrib.distribute.CollectiveAllReduceStrategy contrib.distribute.MultiWorkerAllReduce
        contrib.distribute.DistributeConfig""",
        f"trainers run in one process: {_ONE_MACHINE}, "
        "or write the loop for tf.distribute.MultiWorkerMirroredStrategy",
        PYTHON,
    ),
    *refused(
        """distribute.experimental.TPUStrategy contrib.distribute.TPUStrategy
        contrib.distribute.initialize_tpu_system""",
        "trainers run on a CPU or GPU: drop it, or write the loop for tf.distribute.TPUStrategy",
        PYTHON,
    ),
    *refused(
        "distribute.Server contrib.distribute.run_standard_tensorflow_server",
        "trainers run in one process: drop the cluster, or write the loop for a multi-worker strategy",
        PYTHON,
    ),
    *refused(
        "distribute.get_replica_context distribute.get_loss_reduction distribute.experimental_set_strategy",
        "pass the strategy as RunConfig's train_distribute, and leave combining replicas to the optimizer",
        PYTHON,
    ),
    *refused(
        "contrib.estimator.replicate_model_fn contrib.estimator.TowerOptimizer",
        "drop it, and pass tf.distribute.MirroredStrategy as RunConfig's train_distribute; each device then "
        "takes a whole batch, so divide the batch size by the number of devices",
        PYTHON,
    ),
]

ALIASES = {
    "tf.contrib.distribute.ReductionToOneDeviceCrossDeviceOps": "tf.distribute.ReductionToOneDevice",
    "tf.contrib.distribute.get_distribution_strategy": "tf.distribute.get_strategy",
    "tf.contrib.distribute.has_distribution_strategy": "tf.distribute.has_strategy",
    **{
        f"tf.contrib.distribute.{name}": f"tf.distribute.{name}"
        for name in ("get_strategy", "has_strategy", "in_cross_replica_context", "get_replica_context")
    },
}
