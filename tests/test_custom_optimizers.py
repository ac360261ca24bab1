"""Optimizer classes of a program's own. Real TF 1.15 gives the expected results."""

import copy
from textwrap import dedent

import pytest
import tensorflow as tf

from tests.harness import assert_migrates
from tests.running import runner
from transforms.engine import migrate
from transforms.support.adam import Adam
from transforms.support.optimizer_wrappers import ClipByNorm, CrossShard
from transforms.support.store import LayerStore
from transforms.support.variables import variable

START = """\
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops
from tensorflow.python.ops import control_flow_ops, math_ops, state_ops
from tensorflow.python.training import optimizer, training_ops

rng = np.random.RandomState(0)
ids = tf.placeholder(tf.int32, [None])
rate = tf.placeholder(tf.float32, [])
table = tf.get_variable("table", initializer=rng.randn(5, 2).astype(np.float32))
w = tf.get_variable("w", initializer=rng.randn(2, 2).astype(np.float32), use_resource=True)
step = tf.train.get_or_create_global_step()
loss = tf.reduce_mean(tf.matmul(tf.nn.embedding_lookup(table, ids), w) ** 2)
"""
END = """
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for batch in [[0, 1, 1], [2, 0], [4, 4, 1], [3]]:
        print("RESULT", sess.run([loss, train], {ids: batch, rate: 0.1})[0])
    for variable in tf.global_variables():
        print("RESULT", variable.name, np.abs(sess.run(variable)).sum())
"""

PROGRAMS = {
    "apply_gradients_with_its_own_slots": """
        class Decoupled(tf.train.Optimizer):
            def __init__(self, learning_rate, weight_decay, name="Decoupled"):
                self.weight_decay = weight_decay
                super(Decoupled, self).__init__(False, name)
                self.learning_rate = learning_rate

            def apply_gradients(self, grads_and_vars, global_step=None, name=None):
                writes = []
                for grad, var in grads_and_vars:
                    m = tf.get_variable(var.op.name + "/m", var.shape, trainable=False,
                                        initializer=tf.zeros_initializer())
                    next_m = 0.9 * m + tf.multiply(0.1, grad)
                    next_var = var - self.learning_rate * (next_m + self.weight_decay * var)
                    writes.extend([var.assign(next_var), m.assign(next_m)])
                return tf.group(*writes, name=name)

        decoupled = Decoupled(rate / tf.cast(step + 1, tf.float32), 0.5)
        update = decoupled.minimize(loss, global_step=step)
        with tf.control_dependencies([update]):
            train = step.assign_add(2)
        """,
    "the_protected_methods": """
        class AMSGrad(optimizer.Optimizer):
            def __init__(self, learning_rate, beta=0.9):
                optimizer.Optimizer.__init__(self, False, "AMSGrad")
                self._lr, self._beta = learning_rate, beta
                self._count = None

            def _create_slots(self, var_list):
                first = min(var_list, key=lambda v: v.name)
                self._create_non_slot_variable(self._beta, "beta_power", first)
                if self._count is None or self._count.graph is not first.graph:
                    with ops.colocate_with(first):
                        self._count = tf.Variable(1.0, name="count", trainable=False)
                for v in var_list:
                    self._zeros_slot(v, "m", self._name)
                    self._get_or_make_slot(v, tf.constant(0.1, shape=v.get_shape()), "peak", self._name)

            def _power(self):
                with ops.init_scope():
                    graph = None if tf.executing_eagerly() else ops.get_default_graph()
                    return self._get_non_slot_variable("beta_power", graph=graph)

            def _prepare(self):
                self._lr_t = ops.convert_to_tensor(self._call_if_callable(self._lr), name="rate")

            def _apply_dense(self, grad, var):
                lr = math_ops.cast(self._lr_t, var.dtype.base_dtype) / (1 - self._power()) / self._count
                m, peak = self.get_slot(var, "m"), self.get_slot(var, "peak")
                m_t = state_ops.assign(m, self._beta * m + 0.1 * grad, use_locking=self._use_locking)
                peak_t = peak.assign(math_ops.maximum(peak, grad * grad))
                moved = state_ops.assign_sub(var, lr * m_t / math_ops.sqrt(peak_t))
                return control_flow_ops.group(*[moved, m_t, peak_t])

            def _resource_apply_dense(self, grad, var):
                return self._apply_dense(2 * grad, var)

            def _apply_sparse(self, grad, var):
                m = self.get_slot(var, "m")
                m_t = state_ops.assign(m, m * self._beta)
                with ops.control_dependencies([m_t]):
                    m_t = state_ops.scatter_add(m, grad.indices, grad.values ** 2)
                return state_ops.assign_sub(var, self._lr_t * m_t).op

            def _finish(self, update_ops, name_scope):
                with ops.control_dependencies(update_ops):
                    power = self._power()
                    updates = [power.assign(power * self._beta), self._count.assign_add(1.0)]
                return control_flow_ops.group(*update_ops + updates, name=name_scope)

        amsgrad = AMSGrad(rate)
        with tf.control_dependencies([amsgrad.minimize(loss, global_step=step, var_list=[table])]):
            train = amsgrad.minimize(loss, var_list=[w])
        """,
    "a_stock_optimizer_is_extended": """
        class Ahead(tf.train.AdamOptimizer):
            def __init__(self, learning_rate, weight_decay):
                self.weight_decay = weight_decay
                super().__init__(learning_rate, beta2=0.9, name="Ahead")
                self._epsilon = 0.01

            def compute_gradients(self, loss, *args, **kwargs):
                return super().compute_gradients(loss + self.weight_decay * tf.nn.l2_loss(w), *args, **kwargs)

            def _resource_apply_dense(self, grad, var):
                first, second = self._get_beta_accumulators()
                return training_ops.resource_apply_adam(
                    var.handle, self.get_slot(var, "m").handle, self.get_slot(var, "v").handle, first, second,
                    self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t, grad, use_nesterov=True)

            def _apply_sparse_shared(self, grad, var, indices, scatter_add):
                return super()._apply_sparse_shared(2 * grad, var, indices, scatter_add)

            def _apply_sparse(self, grad, var):
                shrunk = training_ops.apply_gradient_descent(var, self._lr_t, 0.5 * var).op
                with tf.control_dependencies([shrunk]):
                    return super()._apply_sparse(grad, var)

        train = Ahead(rate, 0.3).minimize(loss, step)
        """,
    "wrappers": """
        class Scaled(tf.train.Optimizer):
            def __init__(self, inner, scale):
                self._inner, self._scale = inner, scale

            def compute_gradients(self, loss, var_list=None, **kwargs):
                return self._inner.compute_gradients(loss * self._scale, var_list, **kwargs)

            def apply_gradients(self, grads_and_vars, global_step=None, name=None):
                clipped = [(tf.clip_by_norm(g, 3.0), v) for g, v in grads_and_vars]
                return self._inner.apply_gradients(clipped, global_step, name)

        inner = tf.contrib.opt.MovingAverageOptimizer(tf.train.MomentumOptimizer(rate, 0.5), 0.7)
        scaled = Scaled(inner, 4.0)
        pairs = scaled.compute_gradients(loss)
        train = scaled.apply_gradients(pairs, step)
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    (tmp_path / "train.py").write_text(START + dedent(PROGRAMS[name]) + END)
    assert_migrates(tmp_path, runner(tf1_python).run(tmp_path).results())


def test_one_optimizer_starts_anew_in_each_store():
    adam = Adam(0.1)
    clipped = ClipByNorm(adam, 1.0)
    for optimizer in (clipped, clipped, copy.deepcopy(clipped)):
        with LayerStore() as store:
            w = variable(1.0, name="w")
            optimizer.apply_gradients([(tf.constant(3.0), w)])
            assert list(store.variables) == ["w", "beta1_power", "beta2_power", "w/Adam", "w/Adam_1"]
            assert float(store.variables["beta1_power"]) == pytest.approx(0.81)
            assert float(optimizer.get_slot(w, "m")) == pytest.approx(0.1)
            assert len(adam.variables()) == (4 if optimizer is clipped else 0)


def test_a_cross_shard_optimizer_cannot_be_applied():
    with LayerStore(), pytest.raises(NotImplementedError, match="TPU"):
        CrossShard(Adam()).apply_gradients([(tf.constant(1.0), variable(1.0))])


def test_a_read_that_races_with_an_assignment_is_reported():
    program = dedent("""
        class Late(tf.train.Optimizer):
            def _apply_dense(self, grad, var):
                m = self._zeros_slot(var, "m", "m")
                update = m.assign(0.5 * m + grad)
                return tf.group(update, var.assign_sub(0.1 * m))

        train = Late(False, "Late").minimize(loss * rate)
        """)
    source = START + program + END
    (finding,) = migrate({"train.py": source}).findings
    assert "0.1 * m" in source.splitlines()[finding.line - 1]
    assert "old value" in finding.message
    assert not migrate({"train.py": source.replace("0.1 * m", "0.1 * update")}).findings
