"""The update that `tf.contrib.layers.optimize_loss` built."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tensorflow as tf

from .adam import Adam
from .collections_ import get_collection
from .global_step import get_global_step
from .gradients import _tape_paused
from .optimizer_base import Optimizer
from .optimizers import Adagrad, Ftrl, GradientDescent, Momentum, RMSProp
from .ordering import after
from .pending_updates import apply_updates
from .scopes import variable_scope
from .slim_training import _scaled_gradient
from .summaries import histogram_summary, scalar_summary
from .tracing import only_if
from .variables import get_variable

OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Optimizer]] = {
    "Adagrad": Adagrad,
    "Adam": Adam,
    "Ftrl": Ftrl,
    "Momentum": functools.partial(Momentum, momentum=0.9),
    "RMSProp": RMSProp,
    "SGD": GradientDescent,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]


def optimize_loss(
    loss: tf.Tensor,
    global_step: tf.Variable | None,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Callable[[Any, tf.Variable], Any] | None = None,
    update_ops: Iterable[Any] | None = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Iterable[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
    *,
    tape: tf.GradientTape | None = None,
    update: bool | None = None,
) -> tf.Tensor:
    """Trains for one step, and returns the loss from before it.

    Gradients get noise, then their multipliers, and are clipped by their global norm. This creates
    variables, so two steps that use it must call it through one shared function. If `update` is
    False, it only makes the summaries; as in TF1, that of the loss still applies `update_ops`.
    """
    wanted = {"loss", "learning_rate", "global_gradient_norm"} if summaries is None else set(summaries)
    if unknown := wanted.difference(OPTIMIZER_SUMMARIES):
        raise ValueError(f"Unknown summaries {sorted(unknown)}; choose from {OPTIMIZER_SUMMARIES}.")
    step = get_global_step() if global_step is None else global_step
    with variable_scope(name, "OptimizeLoss"), _tape_paused(tape):
        updates = get_collection("update_ops") if update_ops is None else list(update_ops)
        if update is not False or "loss" in wanted:
            apply_updates(updates)
        rate = learning_rate
        if isinstance(rate, float):
            rate = get_variable("learning_rate", initializer=tf.constant(rate, tf.float32), trainable=False)
        if rate is not None and learning_rate_decay_fn is not None:
            if step is None:
                raise ValueError("learning_rate_decay_fn needs a global step.")
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in wanted:
                scalar_summary("learning_rate", rate)
        chosen = _chosen_optimizer(optimizer, rate)
        pairs = [
            (_adjusted_gradient(gradient, variable, gradient_noise_scale, gradient_multipliers), variable)
            for gradient, variable in chosen.compute_gradients(loss, variables, tape=tape)
        ]
        pairs = _clipped_and_summarized(pairs, clip_gradients, loss, wanted)
        counter = step if increment_global_step else None
        if update is None:
            chosen.apply_gradients(pairs, global_step=counter)
        else:
            only_if(update, lambda: chosen.apply_gradients(pairs, global_step=counter))
        return after(loss, [gradient for gradient, _ in pairs])


def _chosen_optimizer(optimizer: Any, rate: Any) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    if isinstance(optimizer, str) and optimizer not in OPTIMIZER_CLS_NAMES:
        raise ValueError(f"Unknown optimizer {optimizer!r}; choose from {list(OPTIMIZER_CLS_NAMES)}.")
    if not isinstance(optimizer, str | type):
        return optimizer() if rate is None else optimizer(rate)
    if rate is None:
        raise ValueError(f"The optimizer {optimizer} needs a learning_rate.")
    return (OPTIMIZER_CLS_NAMES[optimizer] if isinstance(optimizer, str) else optimizer)(learning_rate=rate)


def _adjusted_gradient(gradient: Any, variable: tf.Variable, noise_scale: Any, multipliers: Any) -> Any:
    if gradient is None:
        return None
    if noise_scale is not None:
        gradient = tf.convert_to_tensor(gradient) + tf.random.truncated_normal(variable.shape) * noise_scale
    for key in (variable, variable.name) if multipliers else ():
        if key in multipliers:
            return _scaled_gradient(gradient, tf.cast(multipliers[key], gradient.dtype))
    return gradient


def _clipped_and_summarized(pairs: list[Any], clip: Any, loss: tf.Tensor, wanted: set[str]) -> list[Any]:
    norms_wanted = bool(wanted & {"global_gradient_norm", "gradient_norm"})
    grads, variables = zip(*pairs, strict=True)
    if norms_wanted:
        scalar_summary("global_norm/gradient_norm", tf.linalg.global_norm(grads))
    if callable(clip):
        pairs = list(clip(pairs))
    elif clip is not None:
        pairs = list(zip(tf.clip_by_global_norm(grads, clip)[0], variables, strict=True))
    if "loss" in wanted:
        scalar_summary("loss", loss)
    for gradient, variable in pairs:
        values = gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient
        if values is not None and "gradients" in wanted:
            histogram_summary(f"gradients/{variable.name}", values)
        if values is not None and "gradient_norm" in wanted:
            scalar_summary(f"gradient_norm/{variable.name}", tf.linalg.global_norm([values]))
    if clip is not None and norms_wanted:
        scalar_summary("global_norm/clipped_gradient_norm", tf.linalg.global_norm([g for g, _ in pairs]))
    return pairs
