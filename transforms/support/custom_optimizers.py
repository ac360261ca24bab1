"""The protected methods through which a program's own optimizer class defines its update rule."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .optimizer_base import Optimizer, StockOptimizer, _constrain, _summed_gradient
from .replay import _following_record, _Record, outside_record, recorded
from .scopes import name_scope, unique_name
from .store import VariableStore, current_store
from .variables import _bind_initializer, create_variable, variable_name


def _without_tape(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*args: Any, tape: tf.GradientTape | None = None, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    return call


class CustomOptimizer(Optimizer):
    """The base of a program's own optimizers. A class that extends a stock one lists this before it.

    `apply_gradients` calls `_create_slots`, `_prepare`, one `_apply_*` method for each variable, and
    `_finish`. What they assign takes effect at once, in that order.

    An override of `minimize` or `compute_gradients` that has no `tape` parameter may compute with the
    loss where no tape records, so its gradients are taken from the step's trace.
    """

    resource_variables = False  # whether the TF1 program had enabled them for all variables
    # Plain attributes, which Keras would make properties.
    learning_rate: Any = None
    iterations: Any = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in ("minimize", "compute_gradients"):
            if "tape" not in inspect.signature(getattr(cls, name), follow_wrapped=False).parameters:
                setattr(cls, name, _without_tape(getattr(cls, name)))

    def _update_variables(self, pairs: list[tuple[Any, tf.Variable]], name: str | None) -> None:
        # On a record of its own, as it may create variables on one call and skip that on the next.
        with _following_record(recorded("an optimizer's slots", lambda: _Record("_create_slots"))):
            self._create_slots([variable for _, variable in pairs])
        with name_scope(name, self._name) as scope:
            self._applied_gradients = [gradient for gradient, _ in pairs]
            self._prepare()
            updates = []
            for gradient, variable in pairs:
                with name_scope(f"update_{variable_name(variable)}"):
                    updates.append(self._apply_rule(gradient, variable))
                    _constrain(variable, gradient)
            self._finish(updates, scope)

    def _apply_rule(self, gradient: Any, variable: tf.Variable) -> Any:
        if not isinstance(gradient, tf.IndexedSlices):
            is_resource = self._takes_resource_rule(variable, "apply_dense")
            return (self._resource_apply_dense if is_resource else self._apply_dense)(gradient, variable)
        if self._takes_resource_rule(variable, "apply_sparse", "apply_sparse_duplicate_indices"):
            return self._resource_apply_sparse_duplicate_indices(gradient.values, variable, gradient.indices)
        return self._apply_sparse_duplicate_indices(gradient, variable)

    def _takes_resource_rule(self, variable: tf.Variable, *rules: str) -> bool:
        """TF1 chose by the kind of variable. A class that has rules for only one kind uses them for both."""

        def has(prefix: str) -> bool:
            return isinstance(self, StockOptimizer) or any(
                getattr(type(self), prefix + rule) is not getattr(CustomOptimizer, prefix + rule)
                for rule in rules
            )

        all_were = self.resource_variables or current_store().replicas is not None
        was_resource = all_were or getattr(variable, "was_resource", True)
        return has("_resource_") and (was_resource or not has("_"))

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        if isinstance(self, StockOptimizer):
            with outside_record():
                self.build(var_list)

    def _prepare(self) -> None:
        if isinstance(self, StockOptimizer):
            for key, tensor in self._read_settings().items():
                setattr(self, _tensor_attribute(self, key), tensor)

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return _apply_stock_rule(self, grad, var)

    def _resource_apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> Any:
        return _apply_stock_rule(self, grad, var)

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        return CustomOptimizer._resource_apply_sparse(self, grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad: tf.Tensor, var: tf.Variable, indices: tf.Tensor) -> Any:
        if getattr(self, "_shares_sparse_rule", False):
            return self._apply_sparse_shared(grad, var, indices, self._resource_scatter_add)
        return _apply_stock_rule(self, tf.IndexedSlices(grad, indices), var)

    def _apply_sparse_shared(self, grad: tf.Tensor, var: tf.Variable, indices: Any, scatter_add: Any) -> Any:
        return _apply_stock_rule(self, tf.IndexedSlices(grad, indices), var)

    def _resource_scatter_add(self, x: tf.Variable, i: tf.Tensor, v: tf.Tensor) -> tf.Tensor:
        return x.scatter_add(tf.IndexedSlices(v, i)).read_value()

    def _apply_sparse_duplicate_indices(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        if getattr(self, "_takes_repeated_rows", False):
            return _apply_stock_rule(self, _summed_gradient(grad), var)
        return self._apply_sparse(_summed_gradient(grad), var)

    def _resource_apply_sparse_duplicate_indices(
        self, grad: tf.Tensor, var: tf.Variable, indices: tf.Tensor
    ) -> Any:
        summed = _summed_gradient(tf.IndexedSlices(grad, indices))
        if getattr(self, "_takes_repeated_rows", False):
            return _apply_stock_rule(self, summed, var)
        return self._resource_apply_sparse(summed.values, var, summed.indices)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        if isinstance(self, StockOptimizer):
            self._advance_powers(_prepared_settings(self), self._applied_gradients)
        return tf.no_op()

    def _zeros_slot(self, var: tf.Variable, slot_name: str, op_name: str) -> tf.Variable:
        return self._get_or_make_slot(var, lambda: tf.zeros_like(var), slot_name, op_name)

    def _get_or_make_slot(self, var: tf.Variable, val: Any, slot_name: str, op_name: str) -> tf.Variable:
        return self._find_or_add_slot(var, slot_name, op_name, val)

    def _get_or_make_slot_with_initializer(
        self, var: tf.Variable, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> tf.Variable:
        value, _ = _bind_initializer(slot_name, initializer, tf.TensorShape(shape), tf.as_dtype(dtype))
        return self._find_or_add_slot(var, slot_name, op_name, value)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> tf.Variable:
        others = self._present_state().others
        if name not in others:
            with outside_record():
                others[name] = create_variable(unique_name(name), initial_value)
        return others[name]

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> tf.Variable | None:
        return self._present_state().others.get(name)

    def _non_slot_variables(self) -> list[tf.Variable]:
        return list(self._present_state().others.values())

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _valid_dtypes(self) -> set[tf.DType]:
        return {tf.float16, tf.bfloat16, tf.float32, tf.float64}

    def _assert_valid_dtypes(self, tensors: list[Any]) -> None:
        for tensor in tensors:
            if tensor.dtype not in self._valid_dtypes():
                raise ValueError(f"{type(self).__name__} cannot optimize values of type {tensor.dtype.name}.")


def store_of(variable: tf.Variable) -> VariableStore | None:
    """The current store, unless `variable` is left over from another one."""
    store = current_store()
    return store if store.variables.get(variable_name(variable)) is variable else None


def _tensor_attribute(optimizer: StockOptimizer, key: str) -> str:
    """Where TF1's `_prepare` left a setting: `_lr_t` and the like, or `_learning_rate_tensor`."""
    attributes = optimizer._setting_attributes
    return attributes[key] + ("_t" if attributes["lr"] == "_lr" and key != "weight_decay" else "_tensor")


def _prepared_settings(optimizer: StockOptimizer) -> dict[str, tf.Tensor]:
    return {
        key: getattr(optimizer, _tensor_attribute(optimizer, key)) for key in optimizer._setting_attributes
    }


def _apply_stock_rule(optimizer: Optimizer, gradient: Any, variable: tf.Variable) -> tf.Variable:
    if not isinstance(optimizer, StockOptimizer):
        kind = "sparse" if isinstance(gradient, tf.IndexedSlices) else "dense"
        raise NotImplementedError(f"{type(optimizer).__name__} has no _apply_{kind} for {variable.name}.")
    optimizer._update_variable(gradient, variable, _prepared_settings(optimizer) | optimizer._read_powers())
    return variable
