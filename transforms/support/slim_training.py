"""The update that slim's `create_train_op` built, and its gradient helpers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tensorflow as tf

from .collections_ import get_collection
from .global_step import get_or_create_global_step
from .gradients import _tape_paused
from .ordering import after
from .pending_updates import apply_updates
from .scopes import name_scope
from .startup import USE_DEFAULT
from .summaries import histogram_summary, scalar_summary
from .tracing import only_if
from .variables import variable_name


def apply_training(
    total_loss: tf.Tensor,
    optimizer: Any,
    global_step: tf.Variable | None = USE_DEFAULT,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: Iterable[tf.Variable] | None = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = 1,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    check_numerics: bool = True,
    *,
    transform_grads_fn: Callable[[list[Any]], Any] | None = None,
    tape: tf.GradientTape | None = None,
    update: bool | None = None,
) -> tf.Tensor:
    """Trains for one step, and returns the loss from before it.

    It applies `update_ops` (by default all of them), multiplies the gradients, clips each one by its
    own norm, updates the variables and adds one to the global step. If `update` is False, it only
    makes the summaries.
    """
    if global_step is USE_DEFAULT:
        global_step = get_or_create_global_step()
    variables = None if variables_to_train is None else list(variables_to_train)
    with _tape_paused(tape):
        updates = get_collection("update_ops") if update_ops is None else list(update_ops)
        if update is not False:
            apply_updates(updates)
        pairs = optimizer.compute_gradients(total_loss, variables, tape=tape)
        if gradient_multipliers:
            pairs = multiply_gradients(pairs, gradient_multipliers)
        if clip_gradient_norm > 0:
            pairs = clip_gradient_norms(pairs, clip_gradient_norm)
        if transform_grads_fn:
            pairs = list(transform_grads_fn(pairs))
        if summarize_gradients:
            with name_scope("summarize_grads"):
                add_gradients_summaries(pairs, separator="_")
        if update is None:
            optimizer.apply_gradients(pairs, global_step=global_step)
        else:
            only_if(update, lambda: optimizer.apply_gradients(pairs, global_step=global_step))
        loss = after(total_loss, [gradient for gradient, _ in pairs])
        return tf.debugging.check_numerics(loss, "LossTensor is inf or nan") if check_numerics else loss


def clip_gradient_norms(gradients_to_variables: Iterable[Any], max_norm: Any) -> list[Any]:
    """Clips each gradient by its own norm; a sparse one before its repeated rows are summed."""
    return [
        (None if gradient is None else tf.clip_by_norm(gradient, max_norm), variable)
        for gradient, variable in gradients_to_variables
    ]


def clip_gradient_norms_fn(max_norm: Any) -> Callable[[Iterable[Any]], list[Any]]:
    """`clip_gradient_norms` as a `transform_grads_fn`."""
    return lambda pairs: clip_gradient_norms(pairs, max_norm)


def multiply_gradients(grads_and_vars: Iterable[Any], gradient_multipliers: Mapping[Any, Any]) -> list[Any]:
    """Scales the gradients of the variables that are keys, themselves or by name."""
    if not gradient_multipliers:
        raise ValueError("gradient_multipliers is empty.")
    multiplied = []
    for gradient, variable in grads_and_vars:
        factor = gradient_multipliers.get(variable, gradient_multipliers.get(variable_name(variable)))
        if factor is not None and gradient is None:
            raise ValueError(f"{variable.name} has a multiplier, but no gradient.")
        multiplied.append((gradient if factor is None else _scaled_gradient(gradient, factor), variable))
    return multiplied


def _scaled_gradient(gradient: Any, factor: Any) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        values = _scaled_gradient(gradient.values, factor)
        return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
    return gradient * tf.convert_to_tensor(factor, gradient.dtype)


def add_gradients_summaries(grads_and_vars: Iterable[Any], *, separator: str = "/") -> list[tf.Tensor]:
    """A histogram and a norm for each gradient."""
    summaries = []
    for gradient, variable in grads_and_vars:
        if gradient is not None:
            values = gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient
            name = f"{variable_name(variable)}{separator}gradient"
            summaries.append(histogram_summary(name, values))
            summaries.append(scalar_summary(f"{name}_norm", tf.linalg.global_norm([values])))
    return summaries
