"""The optimizers of `tf.train` other than Adam, on TF1's own update rules."""

from __future__ import annotations

from typing import Any, ClassVar

import tensorflow as tf

from .optimizer_base import StockOptimizer

_STRENGTH_ATTRIBUTES = {key: f"_{key}_regularization_strength" for key in ("l1", "l2", "l2_shrinkage")}


class GradientDescent(StockOptimizer):
    """The same update as Keras's SGD."""

    _takes_repeated_rows = True  # so TF1 never called a subclass's _apply_sparse
    _adds_up_rows = True

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(learning_rate, use_locking, name)

    def update_step(self, gradient: Any, variable: tf.Variable, lr: tf.Tensor) -> None:
        if isinstance(gradient, tf.IndexedSlices):
            variable.scatter_sub(tf.IndexedSlices(lr * gradient.values, gradient.indices))
        else:
            tf.raw_ops.ResourceApplyGradientDescent(
                var=variable.handle, alpha=lr, delta=gradient, use_locking=self._use_locking
            )


class Momentum(StockOptimizer):
    """Unlike Keras's SGD, keeps the rate out of the velocity, and moves only a sparse gradient's rows."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, use_locking, name, momentum=momentum)
        self._use_nesterov = use_nesterov

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        for variable in variables:
            self._add_slot(variable, "momentum")

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        lr, momentum = settings["lr"], settings["momentum"]
        (slot,) = self._slots_of(variable, "momentum")
        if not isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceApplyMomentum(
                var=variable.handle,
                accum=slot.handle,
                lr=lr,
                grad=gradient,
                momentum=momentum,
                use_locking=self._use_locking,
                use_nesterov=self._use_nesterov,
            )
            return
        # Spelled out, because the sparse kernel does not run on a GPU.
        rows, values = gradient.indices, gradient.values
        velocity = tf.gather(slot, rows) * momentum + values
        slot.scatter_update(tf.IndexedSlices(velocity, rows))
        direction = values + velocity * momentum if self._use_nesterov else velocity
        variable.scatter_sub(tf.IndexedSlices(lr * direction, rows))


class RMSProp(StockOptimizer):
    """Unlike Keras, starts the mean square at 1, and updates only a sparse gradient's rows."""

    _renamed: ClassVar = {"rho": "_decay"}

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(learning_rate, use_locking, name, rho=decay, momentum=momentum, epsilon=epsilon)
        self._centered = centered

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        for variable in variables:
            self._add_slot(variable, "rms", 1.0)
            if self._centered:
                self._add_slot(variable, "mg")
            self._add_slot(variable, "momentum")

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: Any) -> None:
        if isinstance(gradient, tf.IndexedSlices):
            self._update_rows(gradient, variable, **settings)
            return
        square, velocity = self._slots_of(variable, "rms", "momentum")
        settings.update(var=variable.handle, ms=square.handle, mom=velocity.handle, grad=gradient)
        if self._centered:
            (mean,) = self._slots_of(variable, "mg")
            tf.raw_ops.ResourceApplyCenteredRMSProp(mg=mean.handle, use_locking=self._use_locking, **settings)
        else:
            tf.raw_ops.ResourceApplyRMSProp(use_locking=self._use_locking, **settings)

    def _update_rows(
        self,
        gradient: tf.IndexedSlices,
        variable: tf.Variable,
        lr: Any,
        rho: Any,
        momentum: Any,
        epsilon: Any,
    ) -> None:
        # Spelled out, because the sparse kernels do not run on a GPU.
        def accumulate(name: str, kept: tf.Tensor, added: tf.Tensor) -> tf.Tensor:
            (slot,) = self._slots_of(variable, name)
            updated = tf.gather(slot, gradient.indices) * kept + added
            slot.scatter_update(tf.IndexedSlices(updated, gradient.indices))
            return updated

        spread = accumulate("rms", rho, tf.square(gradient.values) * (1 - rho))
        if self._centered:
            spread -= tf.square(accumulate("mg", rho, gradient.values * (1 - rho)))
        velocity = accumulate("momentum", momentum, tf.math.rsqrt(spread + epsilon) * lr * gradient.values)
        variable.scatter_sub(tf.IndexedSlices(velocity, gradient.indices))


class Adagrad(StockOptimizer):
    """Unlike Keras, has no epsilon, and sums a sparse gradient's repeated rows before squaring."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(learning_rate, use_locking, name)
        self._initial_accumulator_value = _positive_accumulator(initial_accumulator_value)

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        for variable in variables:
            self._add_slot(variable, "accumulator", self._initial_accumulator_value)

    def update_step(self, gradient: Any, variable: tf.Variable, lr: tf.Tensor) -> None:
        (squares,) = self._slots_of(variable, "accumulator")
        kernels = tf.raw_ops.ResourceApplyAdagrad, tf.raw_ops.ResourceSparseApplyAdagrad
        self._run_kernel(*kernels, gradient, variable, accum=squares.handle, lr=lr)


class AdagradDA(StockOptimizer):
    """Adagrad with dual averaging, which Keras lacks. It reads `global_step` and does not change it."""

    _renamed = _STRENGTH_ATTRIBUTES

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        super().__init__(
            learning_rate, use_locking, name, l1=l1_regularization_strength, l2=l2_regularization_strength
        )
        self._initial_accumulator_value = _positive_accumulator(initial_gradient_squared_accumulator_value)
        self._global_step = global_step

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        for variable in variables:
            self._add_slot(variable, "gradient_accumulator")
            self._add_slot(variable, "gradient_squared_accumulator", self._initial_accumulator_value)

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        sums, squares = self._slots_of(variable, "gradient_accumulator", "gradient_squared_accumulator")
        self._run_kernel(
            tf.raw_ops.ResourceApplyAdagradDA,
            tf.raw_ops.ResourceSparseApplyAdagradDA,
            gradient,
            variable,
            gradient_accumulator=sums.handle,
            gradient_squared_accumulator=squares.handle,
            global_step=tf.cast(self._global_step, tf.int64) + 1,
            **settings,
        )


class Adadelta(StockOptimizer):
    """Unlike Keras, has an epsilon of 1e-8, and updates only a sparse gradient's rows."""

    _renamed: ClassVar = {"lr": "_lr"}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(learning_rate, use_locking, name, rho=rho, epsilon=epsilon)

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        for variable in variables:
            self._add_slot(variable, "accum")
            self._add_slot(variable, "accum_update")

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        squares, updates = self._slots_of(variable, "accum", "accum_update")
        kernels = tf.raw_ops.ResourceApplyAdadelta, tf.raw_ops.ResourceSparseApplyAdadelta
        settings.update(accum=squares.handle, accum_update=updates.handle)
        self._run_kernel(*kernels, gradient, variable, **settings)


class Ftrl(StockOptimizer):
    """Unlike Keras, updates only a sparse gradient's rows."""

    _renamed = _STRENGTH_ATTRIBUTES | {"lr_power": "_learning_rate_power"}

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        strengths = {"l1": l1_regularization_strength, "l2": l2_regularization_strength}
        if l2_shrinkage_regularization_strength:
            strengths["l2_shrinkage"] = l2_shrinkage_regularization_strength
        if learning_rate_power > 0 or min(initial_accumulator_value, *strengths.values()) < 0:
            raise ValueError("Ftrl needs learning_rate_power <= 0, and strengths and an accumulator >= 0.")
        super().__init__(learning_rate, use_locking, name, lr_power=learning_rate_power, **strengths)
        self._initial_accumulator_value = initial_accumulator_value
        self._accum_name = accum_name
        self._linear_name = linear_name

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        for variable in variables:
            self._add_slot(variable, "accum", self._initial_accumulator_value, self._accum_name)
            self._add_slot(variable, "linear", 0.0, self._linear_name)

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        squares, linear = self._slots_of(variable, "accum", "linear")
        if "l2_shrinkage" in settings:
            kernels = tf.raw_ops.ResourceApplyFtrlV2, tf.raw_ops.ResourceSparseApplyFtrlV2
        else:
            kernels = tf.raw_ops.ResourceApplyFtrl, tf.raw_ops.ResourceSparseApplyFtrl
        self._run_kernel(*kernels, gradient, variable, accum=squares.handle, linear=linear.handle, **settings)


class ProximalGradientDescent(StockOptimizer):
    """Gradient descent with a proximal L1 and L2 step, which Keras lacks."""

    _renamed = _STRENGTH_ATTRIBUTES

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(
            learning_rate, use_locking, name, l1=l1_regularization_strength, l2=l2_regularization_strength
        )

    def update_step(self, gradient: Any, variable: tf.Variable, lr: tf.Tensor, **settings: Any) -> None:
        settings.update(var=variable.handle, alpha=lr, use_locking=self._use_locking)
        if isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceSparseApplyProximalGradientDescent(
                grad=gradient.values, indices=gradient.indices, **settings
            )
        else:
            tf.raw_ops.ResourceApplyProximalGradientDescent(delta=gradient, **settings)


class ProximalAdagrad(StockOptimizer):
    """Adagrad with a proximal L1 and L2 step, which Keras lacks."""

    _renamed = _STRENGTH_ATTRIBUTES

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        super().__init__(
            learning_rate, use_locking, name, l1=l1_regularization_strength, l2=l2_regularization_strength
        )
        self._initial_accumulator_value = _positive_accumulator(initial_accumulator_value)

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        for variable in variables:
            self._add_slot(variable, "accumulator", self._initial_accumulator_value)

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        (squares,) = self._slots_of(variable, "accumulator")
        kernels = tf.raw_ops.ResourceApplyProximalAdagrad, tf.raw_ops.ResourceSparseApplyProximalAdagrad
        self._run_kernel(*kernels, gradient, variable, accum=squares.handle, **settings)


def _positive_accumulator(value: float) -> float:
    if value <= 0:
        raise ValueError(f"The accumulator's initial value must be positive, not {value}.")
    return value
