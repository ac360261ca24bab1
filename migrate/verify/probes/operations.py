"""What the ops of a graph do, as far as both TensorFlow versions agree."""

from __future__ import annotations

from typing import Any, Container, Iterable

PRODUCTS = frozenset(
    {"MatMul", "BatchMatMul", "BatchMatMulV2", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}
    | {"SparseTensorDenseMatMul"}
)
# An assignment that passes through one of these computes something. Others copy, scale or reset.
MIXING = PRODUCTS | {"Sum", "Mean", "L2Loss", "UnsortedSegmentSum", "FusedBatchNorm", "FusedBatchNormV3"}
ITERATOR_OUTPUTS = frozenset(
    {"IteratorGetNext", "IteratorGetNextSync", "OptionalGetValue"}
    | {"QueueDequeueV2", "QueueDequeueManyV2", "QueueDequeueUpToV2"}
)

_OPTIMIZER_PREFIXES = ("Apply", "SparseApply", "ResourceApply", "ResourceSparseApply")
_WRITE_PREFIXES = (*_OPTIMIZER_PREFIXES, "Assign", "ResourceScatter", "ResourceStridedSliceAssign")
_REFERENCE_WRITES = frozenset(
    {"Scatter" + end for end in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")}
    | {"ScatterNdUpdate", "ScatterNdAdd", "ScatterNdSub", "StridedSliceAssign", "CountUpTo"}
)


def is_source(op_type: str) -> bool:
    """Whether the op delivers data that a replay must be given."""
    prefixes = ("IteratorGetNext", "QueueDequeue", "ReaderRead", "LookupTableFind", "Unstage")
    return op_type.startswith(prefixes) or op_type.endswith("CandidateSampler")


def queue_used(op: Any) -> tuple[Any, str] | None:
    """Returns the queue that the op adds to or takes from, and which of the two."""
    if op.type.startswith("QueueEnqueue"):
        return op.inputs[0].op, "adds"
    if op.type.startswith(("QueueDequeue", "ReaderRead")):
        return op.inputs[1 if op.type.startswith("Reader") else 0].op, "takes"
    return None


def is_optimizer(op_type: str) -> bool:
    return op_type.startswith(_OPTIMIZER_PREFIXES)


def is_write(op_type: str) -> bool:
    """Whether the op changes the variable that is its first input."""
    return op_type.startswith(_WRITE_PREFIXES) or op_type in _REFERENCE_WRITES


def ancestors(roots: Iterable[Any], fed: Container[str] = (), control: bool = False) -> set[Any]:
    """Returns these ops and all that they need, short of the tensors named in `fed`."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        op = waiting.pop()
        needed = [tensor.op for tensor in op.inputs if not (fed and tensor.name in fed)]
        for other in needed + op.control_inputs if control else needed:
            if other not in found:
                found.add(other)
                waiting.append(other)
    return found


def in_order(ops: Iterable[Any]) -> list[Any]:
    return sorted(ops, key=lambda op: op._id)
