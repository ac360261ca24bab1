"""tf.raw_ops: the bare kernels. Their names tell the pure ones from those with state."""

from __future__ import annotations

import re

from transforms.api.rows import Kind, Row

MODULE = "tf.raw_ops"

_STATEFUL = re.compile(
    r"""Accumulator|Apply|Assign|Barrier|BoostedTrees|Cache|Collective|Cudnn|Dataset|Generator|Handle|Iterator
    |Mutex|Nccl|Optional|PyFunc|Queue|Reader|Ref|Resource|[Ss]tage|Stateful|Summary|Table|Tensor(Array|List)
    |TPU|Variable(?!Quality)|Variant|(In|Out)feed|SessionTensor|TensorsMap|CompareAndBitpack
    |^(Ordered)?Map|^Scatter(?!Nd$|NdNon)|^(Prelinearize|Print|Restore|Save|Stack)
    |^(Assert|Case|CheckNumerics|CountUpTo|DeepCopy|Empty|GuaranteeConst|If|ImportEvent|LoadAndRemapMatrix
    |MergeV2Checkpoints|NonDeterministicInts|RecordInput|RemoteCall|RngSkip|SdcaShrinkL1|VarIsInitializedOp
    |While|WorkerHeartbeat|WriteFile|Placeholder.*)$""",
    re.VERBOSE,
)
_RANDOM = re.compile(r"^(Random|Multinomial|SampleDistorted|Timestamp|\w*Sampler|(Param\w+)?TruncatedNormal)")

ROWS = [Row(MODULE, Kind.OP, MODULE)]


def row_of(name: str) -> Row:
    kernel = name.removeprefix(f"{MODULE}.")
    if _STATEFUL.search(kernel):
        return Row(name, Kind.EFFECT, advice="call the public function or method that wraps this kernel")
    return Row(name, Kind.RANDOM if _RANDOM.match(kernel) else Kind.OP, name)
