"""Default arguments for a block of code. Keras has nothing like it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .store import _surroundings


def current_arg_scope() -> Mapping[Any, Any]:
    """The default arguments in force, by function."""
    return _surroundings.arg_scope or {}


def arg_scope_func_key(op: Any) -> Any:
    """The key of `op` in `current_arg_scope()`."""
    return getattr(op, "arg_scope_key", str(op))


def has_arg_scope(func: Any) -> bool:
    """Whether `func` takes defaults from `arg_scope`."""
    return hasattr(func, "arg_scope_key")


def add_arg_scope(func: Callable[..., Any]) -> Callable[..., Any]:
    """Lets `arg_scope` give defaults for the keyword arguments of `func`."""
    key = arg_scope_func_key(func)

    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **{**current_arg_scope().get(key, {}), **kwargs})

    vars(with_defaults)["arg_scope_key"] = key
    return with_defaults


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[dict[Any, Any]]:
    """Makes `kwargs` defaults of the listed functions, or goes back to the defaults of an earlier block."""
    outer = current_arg_scope()
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("An arg_scope that is used again takes no further arguments.")
        defaults = dict(list_ops_or_scope)
    else:
        defaults = dict(outer)
        for op in list_ops_or_scope:
            if not has_arg_scope(op):
                raise ValueError(f"{op} is not decorated with add_arg_scope.")
            defaults[op.arg_scope_key] = {**defaults.get(op.arg_scope_key, {}), **kwargs}
    _surroundings.arg_scope = defaults
    try:
        yield defaults
    finally:
        _surroundings.arg_scope = outer
