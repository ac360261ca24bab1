"""Programs whose Python values take odd ways to the graph. Each follows START, and most end with TRAINING."""

START = """\
import collections, contextlib, copy, sys

import numpy as np
import tensorflow as tf

yes, no = len(sys.argv) == 1, len(sys.argv) > 1  # unknown to the analysis
x = tf.placeholder(tf.float32, [3])
w = tf.Variable([1., 2., 3.])
class Net:
    pass
"""
# Two steps, so that the model is traced twice.
TRAINING = """\
train = tf.train.GradientDescentOptimizer(0.001).minimize(total)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(2):
        sess.run(train, {x: [1, 2, 1]})
        print("RESULT", sess.run(total, {x: [2, 1, 3]}))
"""

READING_SEVERAL = {
    "helper_reads_two_objects": """
        def doubled(net):
            return net.loss * 2
        a, b = Net(), Net()
        a.loss = tf.reduce_sum(x * w) ** 2
        b.loss = tf.reduce_sum(x + w)
        total = doubled(a) + doubled(b)
        """,
    "condition_picks_the_object": """
        a, b = Net(), Net()
        a.loss = tf.reduce_sum(x * w) ** 2
        b.loss = tf.reduce_sum(x + w)
        net = a if yes else b
        total = net.loss * 2
        """,
    "tensor_or_number_in_a_comprehension": """
        a, b = Net(), Net()
        a.scale = tf.reduce_sum(x)
        b.scale = 0.5
        total = tf.add_n([tf.reduce_sum(w * w) * net.scale for net in (a, b)])
        """,
    "two_closures": """
        def scaler(t):
            return lambda v: v * t
        first = tf.reduce_sum(x)
        second = tf.reduce_max(x * w)
        f, g = scaler(first), scaler(second)
        total = tf.reduce_sum(f(w) + g(w))
        """,
    "constructor_given_tensor_or_number": """
        class Model:
            def __init__(self, scale):
                self.bias = tf.placeholder_with_default(0., [])
                self.scale = scale
                self.loss = tf.reduce_sum(w * x) * self.scale + self.bias
        a = Model(tf.reduce_sum(x))
        b = Model(0.5)
        total = a.loss + b.loss
        """,
    "constructor_given_tensor_or_setting": """
        class Model:
            def __init__(self, scale):
                self.bias = tf.placeholder_with_default(0., [])
                self.loss = tf.reduce_sum(w * x) * scale + self.bias
        half = len(sys.argv) / 2
        a = Model(tf.reduce_sum(x))
        b = Model(half)
        total = a.loss + b.loss
        """,
    "helper_reads_tensor_or_number": """
        def scaled(net):
            return tf.reduce_sum(w * w) * net.scale
        a, b = Net(), Net()
        a.scale = tf.reduce_sum(x)
        b.scale = 0.5
        first = scaled(a)
        second = scaled(b)
        total = first + second
        """,
    "global_is_number_then_tensor": """
        def head():
            return tf.reduce_sum(w * h)
        h = 0.5
        first = head()
        h = x * 2
        second = head()
        h = x * w
        total = first + second + head()
        """,
    "loop_assigns_to_unknown_objects": """
        nets = [Net() for _ in range(len(sys.argv) + 1)]
        for k, net in enumerate(nets):
            net.loss = tf.reduce_sum(w * x) * (k + 1)
        total = tf.add_n([net.loss for net in nets])
        """,
    "loop_assigns_to_known_objects": """
        nets = [Net(), Net()]
        for k, net in enumerate(nets):
            net.loss = tf.reduce_sum(w * x) * (k + 1)
        total = nets[0].loss + 3 * nets[1].loss
        """,
    "object_is_copied": """
        a = Net()
        a.loss = tf.reduce_sum(w * x)
        b = copy.copy(a)
        a.loss = a.loss * 3
        total = a.loss + b.loss
        """,
    "step_needs_less_of_the_second_object": """
        class Model:
            def __init__(self):
                self.bias = tf.placeholder_with_default(0., [])
                self.penalty = tf.reduce_sum(w * w)
                self.loss = tf.reduce_sum(w * x) + self.bias
        a, b = Model(), Model()
        total = a.loss + a.penalty + b.penalty
        """,
    "gradients_of_two_workers": """
        class Net:
            def __init__(self, k):
                self.states = tf.placeholder(tf.float32, [None, 3])
                w = tf.get_variable("w%d" % k, initializer=np.full(3, k / 10., np.float32))
                self.loss = tf.reduce_mean((tf.reduce_sum(self.states * w, 1) - 1) ** 2)
                self.optimizer = tf.train.RMSPropOptimizer(0.05, 0.99, 0.0, 1e-6)
                self.grads_and_vars = self.optimizer.compute_gradients(self.loss)
                self.grads_and_vars = [[grad, var] for grad, var in self.grads_and_vars if grad is not None]
        def make_train_op(local_net, global_net):
            local_grads, _ = zip(*local_net.grads_and_vars)
            local_grads, _ = tf.clip_by_global_norm(local_grads, 5.0)
            _, global_vars = zip(*global_net.grads_and_vars)
            return global_net.optimizer.apply_gradients(list(zip(local_grads, global_vars)))
        with tf.variable_scope("global"):
            policy, value = Net(1), Net(2)
        with tf.variable_scope("worker"):
            local_policy = Net(3)
            local_value = Net(4)
        policy_op = make_train_op(local_policy, policy)
        value_op = make_train_op(local_value, value)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            rng = np.random.RandomState(0)
            for i in range(3):
                x = rng.rand(4, 3)
                sess.run([policy_op, value_op], {local_policy.states: x, local_value.states: x})
                print("RESULT", sess.run(policy.loss, {policy.states: x}))
                print("RESULT", sess.run(value.loss, {value.states: x}))
        """,
}

BY_NAME = {
    "getattr_with_default": """
        class Model:
            def __init__(self):
                self.bias = tf.placeholder_with_default(0., [])
                self.penalty = tf.reduce_sum(w * w)
                self.loss = tf.reduce_sum(w * x) + self.bias + getattr(self, "penalty", 0.)
        total = Model().loss
        """,
    "hasattr_in_the_model": """
        class Model:
            def __init__(self):
                self.bias = tf.placeholder_with_default(0., [])
                if yes:
                    self.penalty = tf.reduce_sum(w * w)
                self.loss = tf.reduce_sum(w * x) + self.bias
                if hasattr(self, "penalty"):
                    self.loss += self.penalty
        model = Model()
        total = model.loss
        """,
    "getattr_in_a_loop": """
        class Model:
            def __init__(self):
                self.bias = tf.placeholder_with_default(0., [])
                self.a = tf.reduce_sum(w * w)
                self.b = tf.reduce_sum(w * x) + self.bias
        model = Model()
        total = tf.add_n([getattr(model, name, 0.) for name in ("a", "b")])
        """,
    "computed_names": """
        class Model:
            def __init__(self):
                self.bias = tf.placeholder_with_default(0., [])
                for i in range(2):
                    setattr(self, "loss%d" % i, tf.reduce_sum(w * x) * (i + 1) + self.bias)
        model = Model()
        total = model.loss0 + getattr(model, "loss" + str(len(sys.argv)), 0.)
        """,
    "hasattr_inside_and_outside": """
        class Model:
            def __init__(self, wanted):
                self.bias = tf.placeholder_with_default(0., [])
                if wanted:
                    self.penalty = tf.reduce_sum(w * w)
                self.loss = tf.reduce_sum(w * x) + self.bias
        a, b = Model(yes), Model(not yes)
        factor = 1 + hasattr(a, "penalty") + 2 * hasattr(b, "penalty")
        extra = getattr(a, "penalty", 0.) + getattr(b, "penalty", 0.)
        total = a.loss * factor + extra
        """,
    "hasattr_outside": """
        class Model:
            def __init__(self, wanted):
                self.bias = tf.placeholder_with_default(0., [])
                if wanted:
                    self.penalty = tf.reduce_sum(w * w * x)
                self.loss = tf.reduce_sum(w * x) + self.bias
        a, b = Model(yes), Model(not yes)
        factor = 1 + hasattr(a, "penalty") + 2 * hasattr(b, "penalty")
        total = a.loss * factor + b.loss
        """,
    "none_unless_a_branch_ran": """
        penalty = None
        if no:
            penalty = tf.reduce_sum(w * w * x)
        has = penalty is not None
        print("has", has)
        total = tf.reduce_sum(w * x) * (2. if has else 3.)
        """,
    "none_from_a_conditional": """
        aux = tf.reduce_sum(w * w * x) if no else None
        factor = 2. if aux is not None else 3.
        print(factor)
        total = tf.reduce_sum(w * x) * factor
        """,
    "tensor_from_a_conditional": """
        aux = tf.reduce_sum(w * w * x) if yes else None
        factor = 2. if aux is not None else 3.
        print(factor)
        total = tf.reduce_sum(w * x) * factor
        """,
    "none_from_a_helper": """
        def net():
            aux = None
            if no:
                aux = tf.reduce_sum(w * w * x)
            return tf.reduce_sum(w * x), aux
        total, aux = net()
        print("RESULT", aux is None)
        train = tf.train.GradientDescentOptimizer(0.001).minimize(total)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: [1, 2, 1]})
            if aux is not None:
                print("RESULT", sess.run(aux, {x: [1, 2, 1]}))
        """,
    "op_that_may_be_none": """
        class Model:
            def __init__(self, wanted):
                self.p = tf.placeholder_with_default(1., [])
                self.extra_op = None
                self.loss = tf.reduce_sum(w * x) * self.p
                if wanted:
                    self.extra_op = tf.assign(w, w * 2)
                self.train = tf.train.GradientDescentOptimizer(0.001).minimize(self.loss)
        for wanted in (yes, no):
          m = Model(wanted)
          with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(m.train, {x: [1, 2, 1]})
            if m.extra_op is not None:
                print("RESULT extra")
                sess.run(m.extra_op)
            print("RESULT", sess.run(m.loss, {x: [1, 2, 1]}))
        """,
    "helper_leaves_an_attribute": """
        class Model:
            width = 1
            def layer(self, t):
                self.width = 4
                return t * 1.1
        m = Model()
        h = m.layer(w * x)
        v = tf.Variable(float(m.width))
        total = tf.reduce_sum(h) * v
        """,
    "helper_leaves_a_global": """
        width = 1
        def layer(t):
            global width
            width = 4
            return t * 1.1
        h = layer(w * x)
        v = tf.Variable(float(width))
        total = tf.reduce_sum(h) * v
        """,
}

CHANGED_LATER = {
    "scope_changes_between_layers": """
        tf.get_variable_scope().set_initializer(tf.constant_initializer(2.))
        hidden = tf.layers.dense(x[None], 2)
        tf.get_variable_scope().set_initializer(tf.constant_initializer(3.))
        tf.get_variable_scope().set_regularizer(tf.nn.l2_loss)
        total = tf.reduce_sum(tf.layers.dense(hidden, 2)) + tf.losses.get_regularization_loss()
        """,
    "array_changed_after": """
        mask = np.array([1., 0., 1.], np.float32)
        a = tf.reduce_sum(w * x * mask)
        mask[1] = 5
        total = a + tf.reduce_sum(w * mask)
        """,
    "array_changed_in_helper": """
        def part(m):
            r = tf.reduce_sum(w * x * m)
            m *= 2
            return r
        mask = np.ones(3, np.float32)
        total = part(mask) + part(mask)
        """,
    "array_iadd_after": """
        order = np.array([3., 2., 1.], np.float32)
        a = tf.reduce_sum(w * x * order)
        order += 1
        total = a + tf.reduce_sum(w * order)
        """,
    "shuffle_after": """
        order = np.array([1., 2., 3.], np.float32)
        a = tf.reduce_sum(w * x * order)
        np.random.RandomState(0).shuffle(order)
        total = a + tf.reduce_sum(w * order)
        """,
    "list_changed_after": """
        sizes = [1., 2., 3.]
        a = tf.reduce_sum(w * x * sizes)
        sizes.reverse()
        total = a + tf.reduce_sum(w * sizes)
        """,
    "last_of_list": """
        ws = []
        ws.append(tf.Variable(2.))
        h = w * x * ws[-1]
        ws.append(tf.Variable(5.))
        total = tf.reduce_sum(h * ws[-1])
        """,
    "config_changed_between": """
        config = Net()
        config.scale = 2.
        def model(c):
            return tf.reduce_sum(w * x) * c.scale
        a = model(config)
        config.scale = 5.
        total = a + model(config)
        """,
    "config_two_models": """
        class Config:
            scale = 2.
        class Model:
            def __init__(self, config):
                self.p = tf.placeholder_with_default(1., [])
                self.loss = tf.reduce_sum(w * x) * config.scale * self.p
        config = Config()
        a = Model(config)
        config.scale = 5.
        b = Model(config)
        total = a.loss + b.loss
        """,
    "dict_changed_between": """
        config = {"scale": 2.}
        def model():
            return tf.reduce_sum(w * x) * config["scale"]
        a = model()
        config["scale"] = 5.
        total = a + model()
        """,
    "nested_config": """
        config = {"model": {"k": 2.}}
        def part(c):
            return tf.reduce_sum(w * x) * c["model"]["k"]
        a = part(config)
        config["model"]["k"] = 5.
        total = a + part(config)
        """,
    "global_changed_between": """
        scale = 2.
        def model():
            return tf.reduce_sum(w * x) * scale
        a = model()
        scale = 5.
        total = a + model()
        """,
    "global_changed_by_function": """
        scale = 2.
        def model():
            return tf.reduce_sum(w * x) * scale
        def retune():
            global scale
            scale = 5.
        a = model()
        retune()
        total = a + model()
        """,
    "class_attr_changed": """
        class Config:
            scale = 2.
        def model():
            return tf.reduce_sum(w * x) * Config.scale
        a = model()
        Config.scale = 5.
        total = a + model()
        """,
    "args_changed": """
        import argparse
        args = argparse.ArgumentParser().parse_args([], argparse.Namespace(scale=2.))
        def model():
            return tf.reduce_sum(w * x) * args.scale
        a = model()
        args.scale = 5.
        total = a + model()
        """,
    "flags_changed": """
        tf.flags.DEFINE_float("scale", 2., "")
        FLAGS = tf.flags.FLAGS
        def model():
            return tf.reduce_sum(w * x) * FLAGS.scale
        a = model()
        FLAGS.scale = 5.
        total = a + model()
        """,
    "hparams_set": """
        hp = tf.contrib.training.HParams(scale=2.)
        def model():
            return tf.reduce_sum(w * x) * hp.scale
        a = model()
        hp.set_hparam("scale", 5.)
        total = a + model()
        """,
    "function_redefined_inner": """
        def act(t):
            return t * 2
        def model():
            return tf.reduce_sum(act(w * x))
        a = model()
        def act(t):
            return t * t
        total = a + model()
        """,
    "late_lambda": """
        fns = []
        for k in (2., 3.):
            fns.append(lambda t: t * k)
        a = fns[0](w * x)
        k = 7.
        total = tf.reduce_sum(a + fns[1](w))
        """,
    "layer_config_changed": """
        config = Net()
        config.units, config.act = 2, tf.tanh
        def model(t, name):
            return tf.layers.dense(t, config.units, config.act, True, tf.ones_initializer(), name=name)
        h = model(tf.reshape(w * x, [1, 3]), "a")
        config.units, config.act = 4, tf.nn.relu
        total = tf.reduce_sum(model(h, "b"))
        """,
    "attr_reset_outside": """
        class Model:
            def layer(self, t):
                self.width = 4.
                return t * 1.1
        m = Model()
        h = m.layer(w * x)
        m.width = 2.
        total = tf.reduce_sum(h) * m.width
        """,
    "attr_reset_outside_run": """
        class Model:
            def layer(self, t):
                self.rate = 4.
                return t * 1.1
        m = Model()
        h = m.layer(w * x)
        m.rate = 2.
        total = tf.reduce_sum(h * h)
        train = tf.train.GradientDescentOptimizer(0.001).minimize(total)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: [m.rate, 2, 1]})
            print("RESULT", m.rate, sess.run(total, {x: [1, 1, 1]}))
        """,
    "generator_consumed": """
        scales = (k + 1. for k in range(3))
        total = tf.add_n([tf.reduce_sum(w * x) * k for k in scales]) if yes else 0
        """,
    "zip_consumed": """
        pairs = zip([1., 2.], [3., 4.])
        total = tf.reduce_sum(w)
        for a, b in pairs:
            total += tf.reduce_sum(w * x) * a * b
        """,
    "map_consumed": """
        sizes = map(float, "1,2,3".split(","))
        def model(sizes):
            h = w * x
            for s in sizes:
                h = h * s
            return tf.reduce_sum(h)
        total = model(sizes)
        """,
    "file_read": """
        import io
        f = io.StringIO("2\\n3\\n5\\n7\\n11\\n13\\n")
        def part():
            return tf.reduce_sum(w * x) * float(f.readline())
        total = part() + part()
        """,
    "deque_pop": """
        scales = collections.deque([2., 3., 5., 7., 11., 13.])
        def part():
            return tf.reduce_sum(w * x) * scales.popleft()
        total = part() + part()
        """,
    "args_list_append": """
        import argparse
        args = argparse.ArgumentParser().parse_args([], argparse.Namespace(sizes=[2., 3.]))
        def build():
            args.sizes.append(1.5)
            return tf.reduce_sum(w * x) * float(np.prod(args.sizes))
        total = build()
        """,
    "regularizer_default": """
        for k in (1., 4.):
            v = tf.get_variable("v%d" % k, initializer=2., regularizer=lambda t, k=k: t * t * k)
        total = tf.reduce_sum(w * x) * v + tf.losses.get_regularization_loss()
        """,
    "regularizer_factory": """
        def decay(k):
            return lambda t: t * t * k
        for k in range(len(sys.argv) + 1):
            v = tf.get_variable("v%d" % k, initializer=2., regularizer=decay(k + 1.))
        total = tf.reduce_sum(w * x) * v + tf.losses.get_regularization_loss()
        """,
    "changed_in_the_training_loop": """
        class Model:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [3])
                self.k = 2.
                self.loss = tf.reduce_sum(w * self.x) * self.k
            def norm(self, sess):
                return sess.run(tf.square(self.loss), {self.x: [1, 2, 1]})
        m = Model()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for i in range(len(sys.argv) + 1):
                print("RESULT", m.norm(sess))
                m.k = 5.
        """,
}

FEEDS = {
    "helper_makes_several_placeholders": """
        def placeholder(dim=None):
            return tf.placeholder(dtype=tf.float32, shape=(None, dim) if dim else (None,))
        def placeholders(*args):
            return [placeholder(dim) for dim in args]
        def net(x, a):
            w = tf.get_variable("w", initializer=np.full((5, 1), 0.1, np.float32))
            return tf.squeeze(tf.matmul(tf.concat([x, a], 1), w), 1)
        def train(actor_critic=net):
            x_ph, a_ph, r_ph = placeholders(3, 2, None)
            with tf.variable_scope("main"):
                q = actor_critic(x_ph, a_ph)
            loss = tf.reduce_mean((q - r_ph) ** 2)
            train_op = tf.train.AdamOptimizer(0.1).minimize(loss)
            sess = tf.Session()
            sess.run(tf.global_variables_initializer())
            rng = np.random.RandomState(0)
            for i in range(3):
                feed = {x_ph: rng.rand(4, 3), a_ph: rng.rand(4, 2), r_ph: rng.rand(4)}
                print("RESULT", sess.run([loss, train_op], feed)[0])
        train()
        """,
    "inputs_of_one_name": """
        class Net:
            def __init__(self, name, k):
                with tf.variable_scope(name):
                    self.states = tf.placeholder(tf.float32, [None, 3])
                    self.targets = tf.placeholder(tf.float32, [None])
                    w = tf.get_variable("w", initializer=np.full(3, k, np.float32))
                    errors = tf.reduce_sum(self.states * w, 1) - self.targets
                    self.loss = tf.reduce_mean(errors ** 2)
                    self.train_op = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)
        class Worker:
            def __init__(self):
                self.policy_net = Net("policy", 0.1)
                self.value_net = Net("value", 0.5)
            def update(self, sess, rng):
                feed_dict = {
                    self.policy_net.states: rng.rand(4, 3),
                    self.policy_net.targets: rng.rand(4),
                    self.value_net.states: rng.rand(4, 3),
                    self.value_net.targets: rng.rand(4),
                }
                a, b = sess.run([self.policy_net.loss, self.value_net.loss], feed_dict)
                sess.run([self.policy_net.train_op, self.value_net.train_op], feed_dict)
                print("RESULT", a, b)
        worker = Worker()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            rng = np.random.RandomState(0)
            for i in range(3):
                worker.update(sess, rng)
        """,
    "assignments_collected_between_runs": """
        class Net:
            def __init__(self, k):
                self.params = [tf.Variable(np.full((3, 1), k, np.float32)), tf.Variable(k)]
                self.x = tf.placeholder(tf.float32, [None, 3])
                self.loss = tf.reduce_mean((tf.matmul(self.x, self.params[0]) + self.params[1]) ** 2)
                self.train_op = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)
            def set_session(self, session):
                self.session = session
            def copy_from(self, other):
                ops = []
                for p, q in zip(self.params, other.params):
                    actual = self.session.run(q)
                    op = p.assign(actual)
                    ops.append(op)
                self.session.run(ops)
        model, target = Net(0.1), Net(0.5)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        model.set_session(sess)
        target.set_session(sess)
        rng = np.random.RandomState(0)
        for i in range(4):
            x = rng.rand(4, 3)
            sess.run(model.train_op, {model.x: x})
            print("RESULT", sess.run(model.loss, {model.x: x}), sess.run(target.loss, {target.x: x}))
            if i % 2:
                target.copy_from(model)
        """,
    "placeholders_for_gradients": """
        X = tf.placeholder(tf.float32, shape=[None, 3])
        y = tf.placeholder(tf.float32, shape=[None, 1])
        hidden = tf.layers.dense(X * w, 4, tf.nn.elu, kernel_initializer=tf.constant_initializer(0.1))
        logits = tf.layers.dense(hidden, 1, kernel_initializer=tf.constant_initializer(0.2))
        cross_entropy = tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=logits)
        optimizer = tf.train.AdamOptimizer(0.1)
        grads_and_vars = optimizer.compute_gradients(cross_entropy)
        gradients = [grad for grad, variable in grads_and_vars]
        gradient_placeholders = []
        grads_and_vars_feed = []
        for grad, variable in grads_and_vars:
            gradient_placeholder = tf.placeholder(tf.float32, shape=grad.get_shape())
            gradient_placeholders.append(gradient_placeholder)
            grads_and_vars_feed.append((gradient_placeholder, variable))
        training_op = optimizer.apply_gradients(grads_and_vars_feed)
        init = tf.global_variables_initializer()
        rng = np.random.RandomState(0)
        with tf.Session() as sess:
            init.run()
            for iteration in range(3):
                all_gradients = [sess.run(gradients, {X: rng.rand(1, 3), y: [[1.]]}) for _ in range(2)]
                feed_dict = {}
                for var_index, gradient_placeholder in enumerate(gradient_placeholders):
                    feed_dict[gradient_placeholder] = np.mean([g[var_index] for g in all_gradients], axis=0)
                sess.run(training_op, feed_dict=feed_dict)
                print("RESULT", *logits.eval({X: np.ones((1, 3))})[0])
        """,
    "entry_deleted": """
        total = tf.reduce_sum(w * x) ** 2
        k = tf.placeholder_with_default(1., [])
        total = total * k
        train = tf.train.GradientDescentOptimizer(0.001).minimize(total)
        feed = {x: [1, 2, 1]}
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for i in range(4):
                print("RESULT", sess.run(total, feed))
                sess.run(train, feed)
                if i == 0:
                    feed[k] = 3.
                if i == 2:
                    del feed[k]
        """,
    "entry_popped": """
        k = tf.placeholder_with_default(1., [])
        total = tf.reduce_sum(w * x) ** 2 * k
        feed = {x: [1, 2, 1], k: 3.}
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print("RESULT", sess.run(total, feed))
            feed.pop(k)
            print("RESULT", sess.run(total, feed))
        """,
    "entry_looked_up": """
        k = tf.placeholder_with_default(1., [])
        total = tf.reduce_sum(w * x) ** 2 * k
        def complete(feed):
            if k not in feed:
                feed[k] = 7.
            return feed
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            feed = complete({x: [1, 2, 1], k: 3.})
            print("RESULT", sess.run(total, feed), feed.get(k, 0), feed[k])
        """,
    "fetch_is_a_sum": """
        rate = 0.001
        total = tf.reduce_sum(w * x) ** 2
        train = tf.train.GradientDescentOptimizer(rate).minimize(total)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for i in range(3):
                rate *= 0.5
                sess.run(train, {x: [1, 2, 1]})
                print("RESULT", sess.run(total + 0, {x: [1, 2, 1]}))
        """,
}

THROUGH_OBJECTS = {
    "variables_combined_by_library_functions": """
        import functools, operator
        v = tf.Variable([2., 1., 1.])
        product = operator.mul(w, v)
        both = functools.reduce(tf.add, [w, v])
        listed = functools.reduce(operator.add, [[w], [v]])
        total = tf.reduce_sum(product * both * x) + tf.add_n([tf.nn.l2_loss(each) for each in listed])
        """,
    "dataset_element_is_compared_by_identity": """
        def negated(row, mode=1):
            return -row["y"] if mode == 1 and row["y"].shape.ndims == 0 else row["y"]
        rows = tf.data.Dataset.range(4).filter(lambda i: i != 2).map(lambda i: {"y": i})
        numbers = rows.filter(lambda row: row["y"] != 1).map(negated).batch(4)
        batch = numbers.make_one_shot_iterator().get_next()
        with tf.Session() as sess:
            print("RESULT", *sess.run(batch))
        """,
    "iterators_made_through_map": """
        def batches(data):
            return data.batch(2).make_one_shot_iterator().get_next()
        a, b = map(batches, [tf.data.Dataset.range(9), tf.data.Dataset.range(3, 9)])
        with tf.Session() as sess:
            print("RESULT", *sess.run(a + b), *sess.run(a + b))
        """,
    "tensor_default_that_every_call_replaces": """
        def part(features=x, scale=w):
            return tf.reduce_sum(features * scale)
        total = part(x) + part(features=x * 2)
        """,
    "properties_that_only_return": """
        class Model:
            def __init__(self, k):
                self.p = tf.placeholder_with_default(1., [])
                self._cost = tf.reduce_sum(w * x) * self.p * k
            @property
            def cost(self):
                return self._cost
            def doubled(self):
                return self.cost * 2
        a, b = Model(1.), Model(2.)
        total = a.cost + a.doubled() + b.doubled()
        """,
    "method_reads_what_its_branch_set": """
        class Model:
            def __init__(self):
                self.p = tf.placeholder_with_default(1., [])
                self.h = w * x * self.p
                if yes:
                    self.h = self.h * 3
                    self.h = self.step()
                self.loss = tf.reduce_sum(self.h)
            def step(self):
                return self.h * 1.5
        total = Model().loss
        """,
    "helper_reads_what_its_loop_set": """
        config = Net()
        def part():
            return tf.reduce_sum(w * x) * config.k
        parts = []
        for k in range(len(sys.argv) + 1):
            config.k = k + 1.
            parts.append(part())
        total = tf.add_n(parts)
        """,
    "setting_from_an_unneeded_branch": """
        config = Net()
        config.k = 1.
        def part():
            return tf.reduce_sum(w * x) * config.k
        if yes:
            config.k = 3.
            unused = part()
        total = part()
        """,
    "property_computes": """
        class Model:
            def __init__(self):
                self.p = tf.placeholder_with_default(1., [])
                self.h = w * x * self.p
            @property
            def loss(self):
                return tf.reduce_sum(self.h)
        m = Model()
        a = m.loss
        m.h = m.h * 2
        total = a + m.loss
        """,
    "property_setter": """
        class Model:
            @property
            def h(self):
                return self._h
            @h.setter
            def h(self, value):
                self._h = value * 2
        m = Model()
        m.h = w * x
        total = tf.reduce_sum(m.h)
        """,
    "item_methods": """
        class Table:
            def __init__(self):
                self.items = {}
            def __setitem__(self, k, v):
                self.items[k] = v
            def __getitem__(self, k):
                return self.items[k]
        t = Table()
        t["h"] = w * x
        total = tf.reduce_sum(t["h"])
        """,
    "operator_method": """
        class Box:
            def __init__(self, t):
                self.t = t
            def __add__(self, other):
                return Box(self.t + other.t * 2)
        total = tf.reduce_sum((Box(w * x) + Box(w)).t)
        """,
    "iterable": """
        class Stack:
            def __init__(self):
                self.parts = [tf.reduce_sum(w * x), tf.reduce_sum(w)]
            def __iter__(self):
                return iter(self.parts)
        total = tf.add_n([p for p in Stack()])
        """,
    "dict_with_attributes": """
        class Bag(dict):
            __getattr__ = dict.__getitem__
            __setattr__ = dict.__setitem__
        c = Bag(k=2.)
        def part():
            return tf.reduce_sum(w * x) * c.k
        a = part()
        c.k = 5.
        b = part()
        c["k"] = 7.
        total = a + b + part()
        """,
    "context_manager_around_an_input": """
        state = Net()
        state.k = 1.
        @contextlib.contextmanager
        def scaled(k):
            state.k = k
            yield
            state.k = 1.
        def part():
            return tf.reduce_sum(w * x) * state.k
        with scaled(3.):
            p = tf.placeholder_with_default(1., [])
            b = part() * p
        total = b + part()
        """,
}

REFUSED = {
    "tensor_as_default": """
        hidden = w * x
        def part(features=hidden):
            return tf.reduce_sum(features * features)
        total = part()
        """,
    "cached_helper": """
        import functools
        @functools.lru_cache(None)
        def part():
            return tf.reduce_sum(w * x * tf.Variable(2.))
        total = part() + part()
        """,
    "helper_unpacks_into_changed_setting": """
        net = Net()
        def part():
            net.k, net.j = 2., 3.
            return tf.reduce_sum(w * x)
        total = tf.square(part())
        net.k = 7.
        print(net.k)
        """,
    "helper_loops_over_changed_global": """
        def part():
            global k
            h = x
            for k in range(2):
                h = h * w
            return tf.reduce_sum(h)
        total = tf.square(part())
        k = 7.
        print(k)
        """,
    "helper_reads_global_of_its_branch": """
        k = 1.
        def part():
            return tf.reduce_sum(w * x) * k
        if yes:
            k = 3.
            total = part()
        else:
            total = part() * 2
        """,
    "global_set_inside_and_outside": """
        def double():
            global h
            h = h * 2
        h = w * x
        double()
        h = h + 1
        double()
        total = tf.reduce_sum(h)
        """,
    "grown_in_loop": """
        total = tf.reduce_sum(w * x)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for i in range(len(sys.argv) + 2):
                total = total * 2
                print("RESULT", sess.run(total, {x: [1, 2, 1]}))
        """,
    "fetched_attribute_is_replaced": """
        class Model:
            def run(self, k):
                self.out = tf.reduce_sum(w * x) * k
                return self.out * 2
        m = Model()
        a = m.run(2.)
        outs = [m.out]
        b = m.run(3.)
        outs.append(m.out)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print("RESULT", *sess.run(outs, {x: [1, 2, 1]}))
        """,
    "regularizer_reads_changed_setting": """
        config = Net()
        config.k = 2.
        v = tf.get_variable("v", initializer=2., regularizer=lambda t: t * t * config.k)
        config.k = 5.
        total = tf.reduce_sum(w * x) * v + tf.losses.get_regularization_loss()
        """,
    "regularizer_reads_loop_variable": """
        for k in (1., 4.):
            v = tf.get_variable("v%d" % k, initializer=2., regularizer=lambda t: t * t * k)
        total = tf.reduce_sum(w * x) * v + tf.losses.get_regularization_loss()
        """,
}
