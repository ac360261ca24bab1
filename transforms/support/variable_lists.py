"""Selects variables from the store. A `scope` is a pattern that their names must start with."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import tensorflow as tf

from .collections_ import get_collection
from .replay import recorded
from .store import VariableScope, current_store
from .variables import variable_name


def trainable_variables(scope: str | None = None) -> list[tf.Variable]:
    """The trainable variables created so far, in order, whichever layer or function made them."""
    return current_store().members("trainable_variables", scope)


def global_variables(scope: str | None = None) -> list[tf.Variable]:
    """The variables that checkpoints hold: weights, statistics, optimizer slots and the step."""
    return current_store().members("variables", scope)


def local_variables(scope: str | None = None) -> list[tf.Variable]:
    return current_store().members("local_variables", scope)


def model_variables(scope: str | None = None) -> list[tf.Variable]:
    return current_store().members("model_variables", scope)


def moving_average_variables(scope: str | None = None) -> list[tf.Variable]:
    return current_store().members("moving_average_variables", scope)


def add_model_variable(var: tf.Variable) -> None:
    store = current_store()

    def add() -> None:
        if not any(var is member for member in model_variables()):
            store.add_to_collection("model_variables", var)

    recorded("a model variable", add)


def _name_pattern(scope: str | VariableScope | None, suffix: str | None) -> str | None:
    pattern = scope.name if isinstance(scope, VariableScope) else scope
    return pattern if suffix is None else f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"


def get_variables(
    scope: str | VariableScope | None = None, suffix: str | None = None, collection: str = "variables"
) -> list[tf.Variable]:
    return get_collection(collection, _name_pattern(scope, suffix))


def get_trainable_variables(
    scope: str | VariableScope | None = None, suffix: str | None = None
) -> list[tf.Variable]:
    return trainable_variables(_name_pattern(scope, suffix))


def get_model_variables(
    scope: str | VariableScope | None = None, suffix: str | None = None
) -> list[tf.Variable]:
    return get_variables(scope, suffix, "model_variables")


def get_local_variables(
    scope: str | VariableScope | None = None, suffix: str | None = None
) -> list[tf.Variable]:
    return get_variables(scope, suffix, "local_variables")


def get_variables_by_suffix(suffix: str, scope: str | VariableScope | None = None) -> list[tf.Variable]:
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: str | VariableScope | None = None) -> list[tf.Variable]:
    """The variables whose name ends in this part. One outside all scopes matches whatever `scope` is."""
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_unique_variable(var_op_name: str) -> tf.Variable:
    for candidate in get_variables(var_op_name):
        if variable_name(candidate) == var_op_name:
            return candidate
    raise ValueError(f"There is no variable named {var_op_name}.")


def get_variables_to_restore(
    include: Sequence[str] | None = None, exclude: Sequence[str] | None = None
) -> list[tf.Variable]:
    """The global variables in any scope of `include` and in none of `exclude`."""
    for label, scopes in (("include", include), ("exclude", exclude)):
        if not (scopes is None or isinstance(scopes, list | tuple)):
            raise TypeError(f"{label} must be a list or a tuple of scopes, not {scopes!r}.")
    included = get_variables() if include is None else [v for scope in include for v in get_variables(scope)]
    excluded = {id(v) for scope in exclude or () for v in get_variables(scope)}
    return [v for v in included if id(v) not in excluded]


def filter_variables(
    var_list: Iterable[tf.Variable],
    include_patterns: Sequence[str] | None = None,
    exclude_patterns: Sequence[str] | None = None,
    reg_search: bool = True,
) -> list[tf.Variable]:
    find = re.search if reg_search else re.match
    return [
        v
        for v in var_list
        if (include_patterns is None or any(find(pattern, v.name) for pattern in include_patterns))
        and not any(find(pattern, v.name) for pattern in exclude_patterns or ())
    ]
