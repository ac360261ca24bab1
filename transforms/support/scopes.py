"""Variable scopes and name scopes."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from .replay import _is_replaying, _replayed, recorded
from .store import VariableScope, VariableStore, _Reuse, current_store
from .switches import _in_use


def unique_name(name: str) -> str:
    """`name` under the current name scope, with `_1`, `_2`, ... added if it has been used."""
    store = current_store()
    return recorded(f"the name {name!r}", lambda: store.claim_name(store.name_scope + name))


def get_name_scope() -> str:
    return current_store().get_name_scope()


def get_variable_scope() -> VariableScope:
    return current_store().variable_scope


@contextlib.contextmanager
def _under_name_scope(store: VariableStore, prefix: str) -> Iterator[str]:
    outer, store.name_scope = store.name_scope, prefix
    try:
        with tf.name_scope(prefix):
            yield prefix
    finally:
        store.name_scope = outer


def _name_scope_prefix(store: VariableStore, name: str | None) -> str:
    if not name or name.endswith("/"):
        return name or ""
    return store.claim_name(store.name_scope + name) + "/"


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: Any = None, *, resume: bool = False
) -> Iterator[str]:
    """Prefixes the names of tensors, summaries and `variable()`s, but not those of `get_variable()`.

    Unlike tf.name_scope, a name that is used again gets a number in eager code too. With `resume`, the
    scope that was last opened from here under this name goes on.
    """
    if not (default_name is None or isinstance(default_name, str)):
        raise TypeError(f"default_name must be a string, not {default_name!r}. Did you mean `values=`?")
    store = current_store()
    name = default_name if name is None else name
    key = (store.name_scope, name)
    if _is_replaying():
        prefix = _replayed("a name scope")
    else:
        prefix = (
            store.last_opened[key] if resume and key in store.last_opened else _name_scope_prefix(store, name)
        )
        store.last_opened[key] = prefix
        recorded("a name scope", lambda: prefix)
    with _under_name_scope(store, prefix):
        yield prefix


def _counts_below(store: VariableStore, scope: VariableScope) -> dict[str, int]:
    prefix = scope.name and scope.name + "/"
    return {name: count for name, count in store.scope_counts.items() if name.startswith(prefix)}


def _set_counts_below(store: VariableStore, scope: VariableScope, counts: dict[str, int]) -> None:
    for name in _counts_below(store, scope):
        del store.scope_counts[name]
    store.scope_counts.update(counts)


@contextlib.contextmanager
def _counting_on(store: VariableStore, scope: VariableScope, is_counted: bool = False) -> Iterator[None]:
    """Numbers unnamed layers and scopes as if `scope` had never been left."""
    if scope.counts_when_left is None or is_counted:
        yield
        return
    outside = _counts_below(store, scope)
    _set_counts_below(store, scope, scope.counts_when_left)
    scope.counts_when_left = None
    try:
        yield
    finally:
        scope.counts_when_left = _counts_below(store, scope)
        _set_counts_below(store, scope, outside)


@contextlib.contextmanager
def _counting_anew(store: VariableStore, scope: VariableScope, reentered: bool) -> Iterator[None]:
    """Counts one use of `scope`. The numbering inside it starts again the next time it is opened."""
    store.scope_counts[scope.name] = store.scope_counts.get(scope.name, 0) + 1
    before = dict(store.scope_counts) if reentered else None
    try:
        yield
    finally:
        if _in_use("_counting_on") and (reentered or scope.name):
            scope.counts_when_left = _counts_below(store, scope)
        if before is not None:
            store.scope_counts = before
        elif scope.name:
            _set_counts_below(store, scope, {})


@contextlib.contextmanager
def _under_variable_scope(store: VariableStore, scope: VariableScope, prefix: str) -> Iterator[None]:
    outer, store.variable_scope = store.variable_scope, scope
    try:
        with _under_name_scope(store, prefix):
            yield
    finally:
        store.variable_scope = outer


def _unused_scope_name(store: VariableStore, name: str) -> str:
    """The last part of the name for an unnamed scope: `name`, `name_1`, ..."""
    outer = store.variable_scope.name
    candidate, number = name, 0
    while store.scope_counts.get(f"{outer}/{candidate}" if outer else candidate):
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _chained_getter(inner: Callable[..., Any], outer: Callable[..., Any] | None) -> Callable[..., Any]:
    if outer is None:
        return inner
    return lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)


@contextlib.contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Callable[..., Any] | None = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: bool | None = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
    *,
    resume: bool = False,
) -> Iterator[VariableScope]:
    """Prefixes the names of layers and of `get_variable()`s, and sets their defaults.

    Keras shares weights by calling one layer object twice; here `reuse` shares them by name. With
    `resume`, the scope that was last opened from here under this name goes on, as if never left.
    """
    if name_or_scope is None and default_name is None:
        raise TypeError("variable_scope needs a name, a scope or a default_name.")
    if not (name_or_scope is None or isinstance(name_or_scope, str | VariableScope)):
        raise TypeError(f"variable_scope takes a string or a VariableScope, not {name_or_scope!r}.")
    if reuse is not None and not isinstance(reuse, bool | _Reuse):
        raise ValueError(f"reuse must be True, False, None or AUTO_REUSE, not {reuse!r}.")
    if reuse and name_or_scope is None:
        raise ValueError("reuse=True cannot be used without a name_or_scope.")

    store = current_store()
    reentered = isinstance(name_or_scope, VariableScope)
    parent: VariableScope = (
        name_or_scope if isinstance(name_or_scope, VariableScope) else store.variable_scope
    )
    label = parent.name.rpartition("/")[2] if reentered else name_or_scope
    key = (store.name_scope, parent.name, reentered, label, default_name if label is None else None)
    scope: VariableScope
    counting: contextlib.AbstractContextManager[None]
    if _is_replaying():
        as_opened, prefix = _replayed("a variable scope")
        scope, counting = dataclasses.replace(as_opened), contextlib.nullcontext()
        if not resume:  # these two may hold tensors, so they come from the present call
            scope.regularizer, scope.custom_getter = parent.regularizer, parent.custom_getter
    elif resume and key in store.last_opened:
        scope, prefix = store.last_opened[key]
        counting = _counting_on(store, scope)
        recorded("a variable scope", lambda: (dataclasses.replace(scope), prefix))
    else:
        prefix = store.name_scope
        if auxiliary_name_scope and label != "":
            prefix = _name_scope_prefix(store, str(default_name if label is None else label))
        scope = dataclasses.replace(parent)
        if reuse:
            scope.reuse = reuse
        if not reentered:
            own = _unused_scope_name(store, str(default_name)) if label is None else str(label)
            scope.name = f"{parent.name}/{own}" if parent.name else own
            scope.original_name_scope = prefix if label != "" or not auxiliary_name_scope else ""
        counting = _counting_anew(store, scope, reentered)
        store.last_opened[key] = (scope, prefix)
        recorded("a variable scope", lambda: (dataclasses.replace(scope), prefix))
    if custom_getter is not None:
        scope.custom_getter = _chained_getter(custom_getter, parent.custom_getter)
    if initializer is not None:
        scope.initializer = initializer
    if regularizer is not None:
        scope.regularizer = regularizer
    if caching_device is not None:
        scope.caching_device = caching_device
    if partitioner is not None:
        scope.partitioner = partitioner
    if dtype is not None:
        scope.dtype = dtype
    if use_resource is not None:
        scope.use_resource = use_resource
    if constraint is not None:
        scope.constraint = constraint
    with counting, _under_variable_scope(store, scope, prefix):
        yield scope


class Template:
    """A function that creates its variables on the first call and reuses them on the others."""

    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool,
        fixed_name: str | None,
        custom_getter: Callable[..., Any] | None,
    ) -> None:
        self.name = name
        self.func = func
        self._open = functools.partial(variable_scope, fixed_name, name, custom_getter=custom_getter)
        self._state: dict[str, Any] = recorded("a template", dict)
        if create_scope_now:
            with self._open(auxiliary_name_scope=False) as scope:
                self._state.setdefault("scope", scope)

    @property
    def variable_scope(self) -> VariableScope | None:
        return self._state.get("scope")

    @property
    def trainable_variables(self) -> list[tf.Variable]:
        return self.variable_scope.trainable_variables() if self.variable_scope else []

    @property
    def global_variables(self) -> list[tf.Variable]:
        return self.variable_scope.global_variables() if self.variable_scope else []

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        known, called = recorded("a template call", lambda: (self.variable_scope, "called" in self._state))
        self._state["called"] = True
        with variable_scope(known, reuse=called) if known else self._open() as scope:
            self._state.setdefault("scope", scope)
            return self.func(*args, **kwargs)


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Callable[..., Any] | None = None,
    **kwargs: Any,
) -> Template:
    """Wraps `func_` so that all its calls share one set of variables, as the calls of a Keras layer do."""
    if name_ is None:
        raise ValueError("A template needs a name.")
    func = functools.partial(func_, **kwargs) if kwargs else func_
    return Template(name_, func, create_scope_now_, unique_name_, custom_getter_)
