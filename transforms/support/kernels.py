"""TF1's update kernels, which hand-written optimizers call by their private names."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

_STATE_ARGUMENTS = frozenset(
    [
        *("var", "resource", "m", "v", "vhat", "ms", "mg", "mom", "accum", "accum_update", "linear"),
        *("gradient_accumulator", "gradient_squared_accumulator"),
    ]
)


class _Kernels:
    """`kernels.apply_adam(...)` runs `tf.raw_ops.ResourceApplyAdam`, on variables or on their handles."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        words = name.removeprefix("resource_").replace("_", "")
        spellings = (words, f"resource{words}")
        found = [op for op in dir(tf.raw_ops) if op.lower() in spellings and op.endswith("VariableOp")]
        found += [op for op in dir(tf.raw_ops) if op.lower() == spellings[1]]
        if not found:
            raise AttributeError(name)
        kernel = getattr(tf.raw_ops, found[0])

        def run(*args: Any, **kwargs: Any) -> Any:
            given = inspect.signature(kernel).bind(*args, **kwargs).arguments
            variables = {
                k: v for k, v in given.items() if k in _STATE_ARGUMENTS and isinstance(v, tf.Variable)
            }
            done = kernel(**given | {key: variable.handle for key, variable in variables.items()})
            return variables.get("var", done)

        return run


kernels = _Kernels()
