"""Branches and loops whose results TF1 packed differently."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Callable[[], Any] | None = None,
    fn2: Callable[[], Any] | None = None,
) -> Any:
    """tf.cond, but a branch's list of one result is unpacked unless `strict`."""

    def unpacked(branch: Any) -> Callable[[], Any]:
        def run() -> Any:
            result = branch()
            is_single = isinstance(result, list | tuple) and len(result) == 1
            return result[0] if is_single and not strict else result

        return run

    return tf.cond(pred, unpacked(true_fn or fn1), unpacked(false_fn or fn2), name)


def case(
    pred_fn_pairs: Any,
    default: Callable[[], Any] | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """tf.case, which also takes a mapping. Its predicates are tried in the order of their names."""
    if isinstance(pred_fn_pairs, Mapping):
        is_ordered = getattr(pred_fn_pairs, "is_ordered", False)
        pred_fn_pairs = list(pred_fn_pairs.items())
        if not (exclusive or is_ordered):
            pred_fn_pairs.sort(key=lambda pair: pair[0].name)
    return tf.case(pred_fn_pairs, default, exclusive, strict, name)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """tf.while_loop, but a single loop variable is returned by itself, not in a list."""
    is_single = len(loop_vars) == 1 and not tf.nest.is_nested(loop_vars[0])

    def packed_body(*values: Any) -> Any:
        result = body(*values)
        return [*tf.nest.flatten(result)] if is_single else result

    result = tf.while_loop(
        cond,
        packed_body,
        list(loop_vars) if is_single else loop_vars,
        list(shape_invariants) if is_single and shape_invariants is not None else shape_invariants,
        parallel_iterations,
        swap_memory=swap_memory,
        maximum_iterations=maximum_iterations,
        name=name,
    )
    if not back_prop:
        result = tf.nest.map_structure(lambda x: tf.stop_gradient(x) if tf.is_tensor(x) else x, result)
    is_unpacked = len(loop_vars) == 1 and (
        maximum_iterations is not None or (is_single and not return_same_structure)
    )
    return result[0] if is_unpacked else result
