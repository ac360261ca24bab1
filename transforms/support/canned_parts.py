"""What the canned models of `tf.estimator` and of `tf.contrib.learn` have in common."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from .optimize_loss import OPTIMIZER_CLS_NAMES
from .optimizer_base import Optimizer
from .scopes import name_scope, variable_scope
from .store import current_store
from .summaries import histogram_summary, scalar_summary
from .variables import variable_name


def _canned_optimizer(choice: Any, rate: float) -> Optimizer:
    """`choice` is an optimizer, a function that makes one, or a name. Only a name uses `rate`."""
    if isinstance(choice, str):
        if choice not in OPTIMIZER_CLS_NAMES:
            raise ValueError(f"Unknown optimizer {choice!r}; choose from {list(OPTIMIZER_CLS_NAMES)}.")
        return OPTIMIZER_CLS_NAMES[choice](learning_rate=rate)
    optimizer = choice() if callable(choice) else choice
    if not isinstance(optimizer, Optimizer):
        raise ValueError(f"The optimizer must be one of tf2_support's, not {optimizer!r}.")
    return optimizer


def _rate_for_columns(limit: float, columns: Any) -> float:
    return min(limit, 1 / math.sqrt(len(columns)))


def _summarize_activations(values: tf.Tensor, prefix: str) -> None:
    scalar_summary(f"{prefix}fraction_of_zero_values", tf.nn.zero_fraction(values))
    histogram_summary(f"{prefix}activation", values)


def _refuse_settings(**settings: Any) -> None:
    if given := [name for name, value in settings.items() if value]:
        raise NotImplementedError(f"A canned model cannot be given {given[0]}.")


@contextlib.contextmanager
def _optimizer_scope(variables: str, names: str) -> Iterator[None]:
    """Gives the optimizer state that is created inside it the names that TF1's checkpoints have.

    There each weight was the only slice, "part_0", of a partitioned variable. A slot was saved under the
    variable's name plus its own, from which as many characters were cut as the slice's name had.
    A strategy turned partitioning off, and a mirrored one opened the variable scope once more.
    """
    if variables and isinstance(tf.distribute.get_strategy(), tf.distribute.MirroredStrategy):
        names += f"{variables}/"
    store = current_store()
    before = set(store.variables)
    weights = [variable_name(variable) for variable in store.collections.get("variables", ())]
    with variable_scope(variables) if variables else contextlib.nullcontext(), name_scope(names):
        yield
    if tf.distribute.has_strategy():
        return
    for name in [name for name in store.variables if name not in before]:
        for weight in weights:
            scope, found, suffix = name.rpartition(f"{weight}/")
            if found:
                in_graph = f"{scope}{weight}/part_0/{suffix}"
                _rename_slot(name, f"{weight}/{in_graph[len(f'{weight}/part_0/') :]}", in_graph)
                break


def _rename_slot(old: str, new: str, in_graph: str) -> None:
    store = current_store()
    slot = store.variables[old]
    slot.full_name, slot.name_in_graph = new, f"{in_graph}:0"
    by_name: dict[str, Any]
    for by_name in (store.variables, store.shareable, store.initializers):
        if old in by_name:
            by_name[new] = by_name.pop(old)


def trainer_maker(trainer_class: Callable[..., Any], model_class: Any) -> Callable[..., Any]:
    """A function that takes a canned estimator's arguments, and gives each to the model or its trainer."""
    positions: Mapping[int, str] = model_class.trainer_arguments

    def make(*args: Any, **kwargs: Any) -> Any:
        by_position = {positions[index]: value for index, value in enumerate(args) if index in positions}
        by_keyword = {name: kwargs.pop(name) for name in positions.values() if name in kwargs}
        model = model_class(*(value for index, value in enumerate(args) if index not in positions), **kwargs)
        return trainer_class(model, **by_position, **by_keyword)

    return make
