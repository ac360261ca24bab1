"""Creates variables under their full names, once."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .collections_ import add_regularizer
from .initial_values import _initial_tensor
from .replay import outside_record, recorded
from .store import current_store
from .switches import _in_use
from .traces import _open_traces, _trace_notes


def variable_name(variable: Any) -> str:
    """The full name of a variable, without ":0". A Keras variable's own name is only the last part."""
    inner = variable if isinstance(variable, tf.Variable) else getattr(variable, "value", variable)
    return getattr(inner, "name", variable.name).partition(":")[0]


@functools.cache
def _stored_variable_class(base: Any) -> type:
    class StoredVariable(base):
        """A tf.Variable that compares by identity, so `v in variables` and `set(variables)` work."""

        __hash__ = object.__hash__
        # `v += x` gave a new tensor and left the variable as it was. TF2 rejects it.
        __iadd__, __isub__, __imul__ = base.__add__, base.__sub__, base.__mul__
        __itruediv__, __ipow__ = base.__truediv__, base.__pow__

        def __eq__(self, other: object) -> bool:
            return self is other

        def __ne__(self, other: object) -> bool:
            return self is not other

        @property
        def name(self) -> str:
            return self.full_name + ":0"

    if _in_use("initial_value"):
        StoredVariable.initial_value = property(_drawn_anew)
    return StoredVariable


def _drawn_anew(variable: tf.Variable) -> tf.Tensor:
    with tf.init_scope(), outside_record():
        return current_store().initializers[variable.full_name]({})


def register_variable(
    variable: tf.Variable,
    name: str,
    initial_value: Any,
    trainable: bool = False,
    collections: Iterable[str] | None = None,
) -> tf.Variable:
    """Puts an existing tf.Variable in the store and names it."""
    store = current_store()
    if name in store.variables:
        raise ValueError(f"Variable {name} already exists.")
    if not hasattr(variable, "full_name"):
        base: Any = type(variable)
        variable.__class__ = _stored_variable_class(base)
        variable.was_resource = False  # in TF1, where optimizers had other methods for resource variables
    variable.full_name = name
    store.variables[name] = variable
    if _in_use("initializers"):
        store.initializers[name] = functools.partial(_initial_tensor, initial_value, variable.dtype)
    store.name_counts.setdefault(name.lower(), 1)
    keys = ["variables"] if collections is None else list(collections)
    for key in dict.fromkeys([*keys, "trainable_variables"] if trainable else keys):
        store.collections.setdefault(key, []).append(variable)
    return variable


def create_variable(
    name: str,
    initial_value: Any,
    trainable: bool = False,
    dtype: Any = None,
    collections: Iterable[str] | None = None,
    constraint: Callable[[Any], Any] | None = None,
    shape: Any = None,
    mirroring: dict[str, Any] | None = None,
) -> tf.Variable:
    """Creates a variable with exactly this name, and initialises it now, even during a trace."""
    traces = _open_traces()
    # Variables that start from one random tensor get one draw.
    known = _trace_notes(traces[-1]).setdefault("initial values", {}) if traces else {}
    with tf.init_scope(), outside_record():
        value = _initial_tensor(initial_value, dtype, known)
        if replicas := current_store().replicas:
            options = {"constraint": constraint, "shape": shape, **(mirroring or {})}
            created = replicas.create_variable(value, trainable=trainable, name=name + "/", **options)
        else:
            created = tf.Variable(
                value, trainable=trainable, name=name + "/", constraint=constraint, shape=shape
            )
    return register_variable(created, name, initial_value, trainable, collections)


def _is_trainable(trainable: bool | None, synchronization: Any) -> bool:
    return synchronization != tf.VariableSynchronization.ON_READ if trainable is None else bool(trainable)


def _mirroring(synchronization: Any, aggregation: Any) -> dict[str, Any] | None:
    """How the copies of a new variable are kept in step, if it is to have copies."""
    if not (replicas := current_store().replicas):
        return None
    return {"synchronization": synchronization, "aggregation": aggregation, **replicas.variable_options}


def variable(
    initial_value: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    validate_shape: bool = True,
    caching_device: Any = None,
    name: str | None = None,
    variable_def: None = None,
    dtype: Any = None,
    expected_shape: Any = None,
    import_scope: None = None,
    constraint: Callable[[Any], Any] | None = None,
    use_resource: bool | None = None,
    synchronization: Any = tf.VariableSynchronization.AUTO,
    aggregation: Any = tf.VariableAggregation.NONE,
    shape: Any = None,
) -> tf.Variable:
    """A tf.Variable with a unique name that joins the store. A shared function creates it only once."""
    if variable_def is not None or import_scope is not None:
        raise NotImplementedError("A variable cannot be rebuilt from a VariableDef.")
    if initial_value is None:
        raise ValueError("initial_value must be specified.")
    if shape is None and not validate_shape:
        shape = tf.TensorShape(None)
    store = current_store()

    def create() -> tf.Variable:
        own = name or "Variable"
        full_name = own[:-1] if own.endswith("/") else store.claim_name(store.name_scope + own)
        learns = _is_trainable(trainable, synchronization)
        mirroring = _mirroring(synchronization, aggregation)
        created = create_variable(
            full_name, initial_value, learns, dtype, collections, constraint, shape, mirroring
        )
        created.was_resource = bool(
            store.variable_scope.use_resource if use_resource is None else use_resource
        )
        return created

    return recorded("a variable", create)


def _default_initial_value(shape: list[int], dtype: tf.DType) -> tf.Tensor:
    """Glorot uniform for floats, zeros for the rest."""
    if not dtype.is_floating:
        return tf.zeros(shape, dtype)
    fans = sum(shape[-2:]) * math.prod(shape[:-2]) if len(shape) > 1 else 2 * math.prod(shape)
    limit = math.sqrt(3 / max(1, fans / 2))
    return tf.random.uniform(shape, -limit, limit, dtype)


def _bind_initializer(name: str, initializer: Any, shape: tf.TensorShape, dtype: tf.DType) -> tuple[Any, Any]:
    """The initial value, or a function without arguments that gives it, and the type that it must have."""
    if initializer is None:
        initializer = _default_initial_value
    if not callable(initializer):
        return initializer, None
    if inspect.isclass(initializer):
        initializer = initializer()
    parameters = inspect.signature(initializer).parameters
    if shape.is_fully_defined():
        # Keras initializers take no partition_info; hand-written ones may require it.
        extra = {"partition_info": None} if "partition_info" in parameters else {}
        return functools.partial(initializer, shape.as_list(), dtype=dtype, **extra), dtype
    if any(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters.values()):
        raise ValueError(f"The shape of the new variable {name} must be fully defined, but it is {shape}.")
    return initializer, None


def _find_or_create(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    constraint: Any = None,
    synchronization: Any = tf.VariableSynchronization.AUTO,
    aggregation: Any = tf.VariableAggregation.NONE,
) -> tf.Variable:
    """`get_variable` for a full name."""
    store = current_store()
    if shape is not None and initializer is not None and not callable(initializer):
        raise ValueError(f"The initializer of {name} is a value, so do not specify a shape.")
    shape, dtype = tf.TensorShape(shape), tf.as_dtype(dtype)
    if partitioner is not None and shape.rank and math.prod(partitioner(shape=shape, dtype=dtype)) > 1:
        raise NotImplementedError(f"The partitioner of {name} gives several shards; a variable has one.")

    def find(found: tf.Variable) -> tf.Variable:
        if reuse is False:
            raise ValueError(f"Variable {name} already exists. To share it, set reuse=True or AUTO_REUSE.")
        if not shape.is_compatible_with(found.shape) or dtype != found.dtype:
            raise ValueError(
                f"Cannot share variable {name}: it is {found.dtype.name} {found.shape}, "
                f"but {dtype.name} {shape} was asked for."
            )
        return found

    def create() -> tf.Variable:
        if reuse is True:
            raise ValueError(f"Variable {name} does not exist, or was not created with get_variable().")
        value, value_dtype = _bind_initializer(name, initializer, shape, dtype)
        learns = _is_trainable(trainable, synchronization)
        any_shape = None if validate_shape else tf.TensorShape(None)
        mirroring = _mirroring(synchronization, aggregation)
        store.shareable[name] = created = create_variable(
            store.claim_name(name), value, learns, value_dtype, collections, constraint, any_shape, mirroring
        )
        created.was_resource = bool(use_resource)
        return created

    is_new = recorded(f"the variable {name}", lambda: name not in store.shareable)
    result = recorded(f"the variable {name}", lambda: create() if is_new else find(store.shareable[name]))
    if is_new and regularizer:
        add_regularizer(result, regularizer, name + "/Regularizer/")
    return result


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Callable[..., Any] | None = None,
    constraint: Callable[[Any], Any] | None = None,
    synchronization: Any = tf.VariableSynchronization.AUTO,
    aggregation: Any = tf.VariableAggregation.NONE,
) -> Any:
    """Creates the variable `name` in the current variable scope, or finds it if the scope reuses.

    Unlike Keras's `add_weight`, it needs no layer, and takes its defaults from the scope.
    """
    scope = current_store().variable_scope
    if dtype is not None and initializer is not None and not callable(initializer):
        given = initializer.dtype if tf.is_tensor(initializer) else tf.convert_to_tensor(initializer).dtype
        if given != dtype:
            raise ValueError(f"The initializer of {name} is {given.name}, but its dtype is given as {dtype}.")
    name = f"{scope.name}/{name}" if scope.name else name
    dtype = scope.dtype if dtype is None else dtype
    initializer = scope.initializer if initializer is None else initializer
    regularizer = scope.regularizer if regularizer is None else regularizer
    use_resource = scope.use_resource if use_resource is None else use_resource
    partitioner = scope.partitioner if partitioner is None else partitioner
    constraint = scope.constraint if constraint is None else constraint
    if getter := scope.custom_getter if custom_getter is None else custom_getter:
        takes_constraint = any(
            p.name == "constraint" or p.kind is p.VAR_KEYWORD
            for p in inspect.signature(getter).parameters.values()
        )
        return getter(
            getter=_find_or_create,
            name=name,
            shape=shape,
            dtype=dtype,
            initializer=initializer,
            regularizer=regularizer,
            reuse=scope.reuse,
            trainable=_is_trainable(trainable, synchronization),
            collections=collections,
            caching_device=caching_device,
            partitioner=partitioner,
            validate_shape=validate_shape,
            use_resource=use_resource,
            synchronization=synchronization,
            aggregation=aggregation,
            **({"constraint": constraint} if takes_constraint else {}),
        )
    return _find_or_create(
        name,
        shape,
        dtype,
        initializer,
        regularizer,
        scope.reuse,
        trainable,
        collections,
        caching_device,
        partitioner,
        validate_shape,
        use_resource,
        constraint,
        synchronization,
        aggregation,
    )


def get_local_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = False,
    collections: Iterable[str] | None = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """`get_variable` for a variable that is never trained, and not saved."""
    keys = [*(collections or ()), "local_variables"]
    return get_variable(name, shape, dtype, initializer, regularizer, False, keys, *args, **kwargs)


def no_regularizer(_: Any) -> None:
    """Exempts a variable from the regularizer of its scope."""


def initialize(variables: Iterable[tf.Variable] | None = None) -> None:
    """Gives variables their initial values again; by default the global ones, which include slots.

    Initializers draw anew. A value that was computed before it was handed over is used as it was.
    """
    store = current_store()
    chosen = {
        variable_name(v) for v in (store.collections.get("variables", ()) if variables is None else variables)
    }
    if unknown := chosen - store.variables.keys():
        raise ValueError(f"These variables are not in the current store: {', '.join(sorted(unknown))}.")
    known: dict[Any, Any] = {}
    for name, target in list(store.variables.items()):  # in order of creation: one may start from another
        if name in chosen:
            with tf.init_scope(), outside_record():
                value = store.initializers[name](known)
            target.assign(value)
