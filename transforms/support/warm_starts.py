"""Starting some variables from a checkpoint, to fine-tune."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import absl.logging
import numpy as np
import tensorflow as tf

from .checkpoint_reader import CheckpointReader
from .checkpoints import Checkpoints, _by_checkpoint_name
from .collections_ import get_collection
from .store import current_store
from .tracing import once
from .variables import variable_name


def assign_from_checkpoint_fn(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[], None] | None:
    """A function that restores `var_list` by name; None if the checkpoint has none of them to offer."""
    if not var_list:
        raise ValueError("var_list cannot be empty")
    variables = _by_checkpoint_name(var_list)
    if ignore_missing_vars:
        reader = CheckpointReader(model_path)
        for name in [name for name in variables if not reader.has_tensor(name)]:
            absl.logging.warning("Variable %s missing in checkpoint %s", name, model_path)
            del variables[name]
    if not variables:
        return None
    checkpoints = Checkpoints(variables, reshape=reshape_variables)
    return lambda: checkpoints.restore(model_path)


def assign_from_values_fn(var_names_to_values: Mapping[str, Any]) -> Callable[[], None]:
    """A function that gives each named variable its value, reshaped to fit."""
    variables = current_store().variables
    if unknown := [name for name in var_names_to_values if name.removesuffix(":0") not in variables]:
        raise ValueError(f"There is no variable named {', '.join(unknown)}.")
    pairs = [(variables[name.removesuffix(":0")], value) for name, value in var_names_to_values.items()]

    def assign() -> None:
        for variable, value in pairs:
            variable.assign(np.asarray(value, variable.dtype.as_numpy_dtype).reshape(variable.shape))

    return assign


def init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: Mapping[str, Any]) -> None:
    """Makes values from a checkpoint the initial values of variables, and assigns them now.

    Each entry maps a name in the checkpoint to a variable or its name, or "scope/" to "scope/".
    """
    once(_init_from_checkpoint, ckpt_dir_or_file, assignment_map)


def _init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: Mapping[str, Any]) -> None:
    store = current_store()
    reader = CheckpointReader(ckpt_dir_or_file)
    pairs = [pair for key in sorted(assignment_map) for pair in _assigned_variables(key, assignment_map[key])]
    for name, variable in pairs:
        try:
            reader.restore({name: variable})
        except (tf.errors.NotFoundError, tf.errors.InvalidArgumentError) as error:
            raise ValueError(error.message) from None
        store.initializers[variable_name(variable)] = _stored_value(reader, name)


def _stored_value(reader: CheckpointReader, name: str) -> Callable[..., Any]:
    return lambda _known: reader.get_tensor(name)


def _assigned_variables(source: str, target: Any) -> list[tuple[str, tf.Variable]]:
    # As in TF1, a name or a scope finds only the variables of layers and of get_variable.
    named = current_store().shareable
    if isinstance(target, tf.Variable):
        return [(source, target)]
    if not isinstance(target, str):
        raise TypeError(f"{source} must be mapped to one variable or to a name, not to {target!r}.")
    if target in named:
        return [(source, named[target])]
    if not source.endswith("/"):
        raise ValueError(f"No variable is named {target}. To map a scope, write 'scope/': 'other_scope/'.")
    scope = target.rpartition("/")[0]
    old_prefix, new_prefix = "" if source == "/" else source, scope and f"{scope}/"
    return [
        (old_prefix + name.removeprefix(new_prefix), named[name])
        for name in sorted(named)
        if name.startswith(new_prefix)
    ]


class _WarmStartFields(NamedTuple):
    ckpt_to_initialize_from: Any
    vars_to_warm_start: Any
    var_name_to_vocab_info: Any
    var_name_to_prev_var_name: Any


class WarmStartSettings(_WarmStartFields):
    """The arguments of `warm_start`, for a trainer to use when its `model_dir` has no checkpoint."""

    def __new__(
        cls,
        ckpt_to_initialize_from: Any,
        vars_to_warm_start: Any = ".*",
        var_name_to_vocab_info: Any = None,
        var_name_to_prev_var_name: Any = None,
    ) -> WarmStartSettings:
        if not ckpt_to_initialize_from:
            raise ValueError("WarmStartSettings needs ckpt_to_initialize_from.")
        by_name = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
        return super().__new__(cls, ckpt_to_initialize_from, vars_to_warm_start, *by_name)


def warm_start(
    ckpt_to_initialize_from: Any,
    vars_to_warm_start: Any = ".*",
    var_name_to_vocab_info: Mapping[str, Any] | None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    """Starts variables from a checkpoint.

    One pattern selects among the trainable variables, so it leaves out moving statistics, optimizer slots
    and the step. A list of patterns selects among all. None selects only those that have a vocabulary.
    """
    vocabularies, old_names = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
    chosen = {variable_name(variable): variable for variable in _warm_variables(vars_to_warm_start)}
    if unused := sorted((vocabularies.keys() | old_names.keys()) - chosen.keys()):
        raise ValueError(f"{unused} are not among the variables to warm-start: {list(chosen)}")
    absl.logging.info("Warm-starting from: %s", ckpt_to_initialize_from)
    plain = [name for name in chosen if vars_to_warm_start and name not in vocabularies]
    init_from_checkpoint(
        ckpt_to_initialize_from, {old_names.get(name) or name: chosen[name] for name in plain}
    )
    for name, vocabulary in vocabularies.items():
        once(_start_remapped, chosen[name], vocabulary, ckpt_to_initialize_from, old_names.get(name) or name)


def _warm_variables(selection: Any) -> list[tf.Variable]:
    if isinstance(selection, str | None):
        return get_collection("trainable_variables", selection)
    if isinstance(selection, list) and all(isinstance(pattern, str) for pattern in selection):
        # A canned model's slots had other names in TF1's graph than in its checkpoints.
        named = [
            (getattr(variable, "name_in_graph", variable.name), variable)
            for variable in get_collection("variables")
        ]
        return [variable for pattern in selection for name, variable in named if re.match(pattern, name)]
    if isinstance(selection, list) and all(isinstance(variable, tf.Variable) for variable in selection):
        return selection
    raise ValueError(f"vars_to_warm_start must be a str, or a list of strs or of variables: {selection!r}")


def _start_remapped(variable: tf.Variable, vocabulary: Any, checkpoint: Any, name: str) -> None:
    value = vocabulary.remapped(CheckpointReader(checkpoint).get_tensor(name), variable.shape)
    current_store().initializers[variable_name(variable)] = lambda _known: value
    variable.assign(value)
