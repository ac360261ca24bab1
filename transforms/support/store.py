"""The store: variables by name, collections, open scopes and name counters."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from .replay import _replay, recorded
from .traces import _open_traces, _trace_notes


class _Reuse(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE


@dataclass(eq=False)
class VariableScope:
    """A prefix for variable names, with the defaults of the variables made under it."""

    reuse: Any = False
    name: str = ""
    original_name_scope: str = ""
    initializer: Any = None
    regularizer: Any = None
    custom_getter: Any = None
    dtype: Any = tf.float32
    constraint: Any = None
    partitioner: Any = None
    caching_device: Any = None
    use_resource: bool | None = None
    counts_when_left: dict[str, int] | None = field(default=None, init=False, repr=False)

    def adopt_changes(self, before: VariableScope, after: VariableScope) -> None:
        vars(self).update({key: new for key, new in vars(after).items() if new is not getattr(before, key)})

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_custom_getter(self, custom_getter: Any) -> None:
        self.custom_getter = custom_getter

    def set_dtype(self, dtype: Any) -> None:
        self.dtype = dtype

    def set_partitioner(self, partitioner: Any) -> None:
        self.partitioner = partitioner

    def set_caching_device(self, caching_device: Any) -> None:
        self.caching_device = caching_device

    def set_use_resource(self, use_resource: bool) -> None:
        self.use_resource = use_resource

    def get_collection(self, name: str) -> list[Any]:
        return current_store().get_collection(name, self.name and self.name + "/")

    def trainable_variables(self) -> list[tf.Variable]:
        return self.get_collection("trainable_variables")

    def global_variables(self) -> list[tf.Variable]:
        return self.get_collection("variables")

    def local_variables(self) -> list[tf.Variable]:
        return self.get_collection("local_variables")


@dataclass(eq=False)
class _Penalty:
    """A member of "regularization_losses". It is computed when it is read, so under the reader's tape."""

    name: str
    variable: tf.Variable
    regularizer: Callable[[Any], Any]


class TraceValue:
    """Base of objects that hold tensors. Like tensors, they stay in a collection for one trace."""


@dataclass
class _TracedCollection:
    """The members of a collection that belong to one trace."""

    values: list[Any] = field(default_factory=list)
    by_origin: dict[object, Any] = field(default_factory=dict)
    # By the id of a value: how many lasting members came before it, and its full name.
    details: dict[int, tuple[int, str | None]] = field(default_factory=dict)


class VariableStore:
    """Keeps a model's variables under their full names, and its collections.

    Keras finds variables through the layers that own them. Here they are found by name, which is what
    sharing, freezing and restoring by scope need. There is a default store; `with VariableStore():`
    starts a separate one.
    """

    def __init__(self) -> None:
        self.variables: dict[str, tf.Variable] = {}  # by name without ":0", in order of creation
        self.shareable: dict[str, tf.Variable] = {}  # those of get_variable, by the name asked for
        self.initializers: dict[str, Callable[..., Any]] = {}
        self.collections: dict[Hashable, list[Any]] = {}
        self.variable_scope = VariableScope()
        self.name_scope = ""  # empty, or ends with "/"
        self.scope_counts: dict[str, int] = {}
        self.name_counts: dict[str, int] = {}
        self.last_opened: dict[Hashable, Any] = {}
        self.seed: int | None = None
        self.trace_prefix = ""  # the name scope around the trace in progress, which its tensors lack
        self.replicas: Any = None  # of the tf.distribute strategy that the store's run is under
        self.replica = 0  # the one whose step is being traced
        self.last_loss_was_summed = False  # which decides whether replicas sum or average their losses
        self._has_tensors = False  # in any of its collections
        self._eager_notes: dict[Hashable, Any] = {}

    def __enter__(self) -> VariableStore:
        _surroundings.stores.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        _surroundings.stores.pop()

    def as_default(self) -> VariableStore:
        return self

    def finalize(self) -> None:
        """Has nothing to guard: running a step never adds to the store."""

    def get_name_scope(self) -> str:
        return self.name_scope[:-1]

    def claim_name(self, name: str) -> str:
        """`name`, or the first of `name_1`, `name_2`, ... that is free. Case makes no difference."""
        key = name.lower()
        count = self.name_counts.get(key, 0)
        self.name_counts[key] = count + 1
        if not count:
            return name
        while f"{key}_{count}" in self.name_counts:
            count += 1
        self.name_counts[f"{key}_{count}"] = 1
        return f"{name}_{count}"

    def keep(self, name: Hashable, value: Any) -> None:
        """Adds to a collection what outlasts any trace."""
        recorded(f"a place in {name!r}", lambda: self.collections.setdefault(name, []).append(value))

    def add_to_collection(self, name: Hashable, value: Any) -> None:
        if not _belongs_to_trace(value):
            self.keep(name, value)
            return
        self._has_tensors = True
        first_call, place = recorded(
            f"a place for a tensor in {name!r}", lambda: (object(), len(self.collections.get(name, ())))
        )
        traced, origin = self._traced(name), (first_call, self.replica) if self.replicas else first_call
        # A shared function that runs twice in one trace replaces its own members.
        earlier = [i for i, member in enumerate(traced.values) if member is traced.by_origin.get(origin)]
        if earlier:
            traced.values[earlier[0]] = value
        else:
            traced.values.append(value)
        traced.by_origin[origin] = value
        traced.details[id(value)] = (place, self._full_name(value))

    def add_to_collections(self, names: str | Iterable[Hashable], value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def members(self, name: Hashable, scope: str | None = None) -> list[Any]:
        """A copy of a collection. With `scope`, the members whose name starts with that pattern."""
        members = recorded(f"the collection {name!r}", lambda: list(self.collections.get(name, ())))
        if self._has_tensors:
            return self._with_tensors(name, members, scope)
        if scope is not None:
            return [member for member in members if _is_in_scope(getattr(member, "name", None), scope)]
        return members[:]

    def get_collection(self, name: Hashable, scope: str | None = None) -> list[Any]:
        """The members of a collection, with each regularizer's loss computed."""
        members = self.members(name, scope)
        if any(isinstance(member, _Penalty) for member in members):
            return list(self._with_losses(members))
        return members

    def _with_tensors(self, name: Hashable, lasting: list[Any], scope: str | None) -> list[Any]:
        """The lasting members and those of the present trace, in the order in which they were added."""
        traced = self._traced(name)
        members = [
            (*traced.details.get(id(value), (len(lasting), self._full_name(value))), value)
            for value in traced.values
        ]
        members += [(place, getattr(value, "name", None), value) for place, value in enumerate(lasting)]
        members.sort(key=lambda member: member[0])
        return [member[2] for member in members if scope is None or _is_in_scope(member[1], scope)]

    def _with_losses(self, members: list[Any]) -> Iterator[Any]:
        for member in members:
            if not isinstance(member, _Penalty):
                yield member
            elif (loss := member.regularizer(member.variable)) is not None:
                if self.replica:  # TF1 had only the first one's gradient
                    loss = tf.stop_gradient(loss)
                yield loss

    def get_collection_ref(self, name: Hashable) -> Any:
        """The collection itself. One that mixes lasting members with tensors is read-only."""
        lasting = self.collections.setdefault(name, [])
        self._has_tensors, this_call = True, object()
        first_call, before = recorded(f"the list of {name!r}", lambda: (this_call, list(lasting)))
        traced = self._traced(name).values
        if name == "regularization_losses" or (before and traced):
            return tuple(self.get_collection(name))
        if traced or (not before and name in ("update_ops", "losses", "summaries")):
            return traced
        return lasting if first_call is this_call else list(before)  # an edit is made only once

    def clear_collection(self, name: Hashable) -> None:
        recorded(f"clearing {name!r}", lambda: self.collections.pop(name, None))
        self._traced(name).values.clear()

    def _traced(self, name: Hashable) -> _TracedCollection:
        traces = _open_traces()
        notes = _trace_notes(traces[-1]) if traces else self._eager_notes
        # As in TF1, replicas add to the same collections, but only the first one's summaries count.
        if self.replica and not (isinstance(name, str) and name != "summaries"):
            return notes.setdefault((self, name, self.replica), _TracedCollection())
        return notes.setdefault((self, name), _TracedCollection())

    def _full_name(self, value: Any) -> str | None:
        if tf.is_symbolic_tensor(value) or isinstance(value, tf.Operation):
            return value.name if value.name.startswith(self.trace_prefix) else self.trace_prefix + value.name
        return self.name_scope if isinstance(value, tf.Tensor) else getattr(value, "name", None)


class LayerStore(VariableStore):
    """The store of a model whose layers are written where they are used, and found again by scope name."""


def _is_in_scope(full_name: str | None, scope: str) -> bool:
    return full_name is not None and bool(re.match(scope, full_name))


def _belongs_to_trace(value: Any) -> bool:
    recomputed = _replay.cursor is not None or not tf.executing_eagerly()
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(_belongs_to_trace(part) for part in value)
    if isinstance(value, tf.Variable):  # the result of an assignment is a new object on each trace
        return recomputed and all(value is not known for known in current_store().variables.values())
    return isinstance(value, TraceValue) or (
        recomputed and isinstance(value, tf.Tensor | tf.Operation | tf.SparseTensor | tf.IndexedSlices)
    )


@dataclass
class _Surroundings:
    stores: list[VariableStore] = field(default_factory=lambda: [VariableStore()])
    # The default arguments in force. They carry over into a store that is opened under them.
    arg_scope: Mapping[Any, Any] | None = None


_surroundings = _Surroundings()


def current_store() -> VariableStore:
    return _surroundings.stores[-1]


def reset_store() -> None:
    """Starts a new default store. Steps that were built on the old one keep working."""
    if len(_surroundings.stores) > 1:
        raise AssertionError("reset_store() cannot be used inside a `with` block of another store.")
    _surroundings.stores[0] = VariableStore()
