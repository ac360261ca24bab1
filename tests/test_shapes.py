"""Programs that pick fetches, feeds or models while they run. Real TF 1.15 gives the expected results."""

from textwrap import dedent

import pytest

from tests.harness import assert_migrates
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import migrate

START = """\
import sys

import numpy as np
import tensorflow as tf

data = np.random.RandomState(0).randn(6, 2).astype(np.float32)
yes, no = len(sys.argv) == 1, len(sys.argv) > 1  # unknown to the analysis
"""

PROGRAMS = {
    "train_op_picked_for_each_epoch": """
        x = tf.placeholder(tf.float32, [None, 2])
        a, b = tf.Variable(1.0), tf.Variable(2.0)
        loss = tf.reduce_sum((x * a - b) ** 2)
        warm_up = tf.train.AdamOptimizer(0.1).minimize(loss, var_list=[a])
        full = tf.train.AdamOptimizer(0.1).minimize(loss)
        doubled = loss * 2
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for epoch in range(6):
                if epoch < 3:
                    train_op = warm_up
                else:
                    train_op = full
                _, value = sess.run([train_op, doubled], {x: data})
                print("RESULT", value)
        """,
    "fetches_and_feeds_picked_together": """
        left, right = tf.placeholder(tf.float32, [2]), tf.placeholder(tf.float32, [2])
        w = tf.Variable([1.0, 2.0])
        forward, backward = left * w, right / w
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(forward + backward))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {left: data[0], right: data[1]})
            for turn in range(6):
                output, given = (forward, left) if turn % 2 else (backward, right)
                print("RESULT", *sess.run(output, {given: data[turn]}))
        """,
    "fetch_list_grows_under_conditions_with_calls": """
        x = tf.placeholder(tf.float32, [None, 2])
        w = tf.Variable(1.0)
        train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_sum((x * w - 1) ** 2))
        size = tf.reduce_sum(x)
        turns = iter([True, False, True])
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(3):
                fetches = [train]
                if next(turns):
                    fetches.extend([size])
                print("RESULT", *sess.run(fetches, {x: data})[1:])
                fetches = [size]
                print("RESULT", *sess.run(fetches + [size], {x: data}), sess.run(w))
        """,
    "placeholder_or_iterator": """
        class Model:
            def __init__(self, reads):
                if reads:
                    batches = tf.data.Dataset.from_tensor_slices(data).batch(2)
                    self.inputs = batches.make_one_shot_iterator().get_next()
                else:
                    self.inputs = tf.placeholder(tf.float32, [None, 2])
                self.scale = tf.placeholder(tf.float32, [])
                self.loss = tf.reduce_sum((self.inputs * tf.Variable(1.0) - self.scale) ** 2)
                self.train = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)

        def fit(reads):
            tf.reset_default_graph()
            model = Model(reads)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                for _ in range(3):
                    feed = {model.scale: 2.0}
                    if not reads:
                        feed[model.inputs] = data
                    print("RESULT", sess.run([model.loss, model.train], feed)[0])

        fit(yes)
        fit(no)
        """,
    "placeholders_made_in_a_loop": """
        inputs, weights = [], []
        for index in range(len(data)):
            inputs.append(tf.placeholder(tf.float32, [2], name="input%d" % index))
            weights.append(tf.placeholder(tf.float32, []))
        w = tf.Variable([1.0, 2.0])
        first = tf.reduce_sum(inputs[0] * w)
        loss = tf.add_n([tf.reduce_sum(x * w) ** 2 * weight for x, weight in zip(inputs, weights)])
        train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(2):
                feed = dict(zip(inputs, data))
                for index in range(len(data)):
                    feed[weights[index]] = index
                print("RESULT", sess.run([loss, train], feed)[0])
            print("RESULT", sess.run(first, {inputs[0]: data[3]}))
        """,
    "one_of_two_model_classes": """
        class Linear:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.loss = tf.reduce_sum((self.x * tf.Variable(1.0) - 1) ** 2)
                self.size = tf.reduce_sum(self.x)
                self.train = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)

        class Squashed:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.loss = tf.reduce_sum((tf.tanh(self.x * tf.Variable(1.0)) - 1) ** 2)
                self.size = tf.reduce_max(self.x)
                self.train = tf.train.AdamOptimizer(0.01).minimize(self.loss)

        def fit(is_linear):
            tf.reset_default_graph()
            if is_linear:
                model = Linear()
            else:
                model = Squashed()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                for _ in range(2):
                    _, loss, size = sess.run([model.train, model.loss, model.size], {model.x: data})
                    print("RESULT", loss, size)

        fit(yes)
        fit(no)
        """,
    "layers_numbered_by_a_global": """
        COUNTS = {}

        def number(kind):
            COUNTS[kind] = COUNTS.get(kind, 0) + 1
            return COUNTS[kind]

        def layer(x):
            return x * tf.get_variable("scale_%d" % number("scale"), initializer=2.0)

        x = tf.placeholder(tf.float32, [None, 2])
        loss = tf.reduce_sum(layer(layer(x)) ** 2)
        train = tf.train.GradientDescentOptimizer(0.001).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: data})
            print("RESULT", sess.run(loss, {x: data}), COUNTS["scale"])
            print("RESULT", *[v.name for v in tf.global_variables()])
        """,
    "batch_norm_whose_output_a_setting_drops": """
        x = tf.placeholder(tf.float32, [None, 2])
        used = tf.contrib.layers.batch_norm(x, decay=0.5, updates_collections=None)
        dropped = tf.contrib.layers.batch_norm(x * 2, decay=0.5, updates_collections=None)
        if yes:
            output = used
        else:
            output = dropped
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(output ** 3))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: data})
            print("RESULT", *[value.sum() for value in sess.run(tf.global_variables())])
        """,
    "attribute_summed_from_a_plain_start": """
        class Model:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.loss = 0
                for start in data[:, 0]:
                    self.loss += tf.reduce_sum((self.x * tf.Variable(start) - 1) ** 2)
                self.train = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)

        model = Model()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(model.train, {model.x: data})
            print("RESULT", sess.run(model.loss, {model.x: data}))
        """,
    "methods_fill_one_object_that_has_two_train_ops": """
        class Base:
            def __init__(self):
                self.outputs, self.loss = [], 0

            def build(self, x):
                self.outputs.append(x)
                for _ in range(len(data) // 3):
                    self.add_layer()
                self.loss += tf.reduce_sum(self.outputs[-1] ** 2)
                self.descend = tf.train.MomentumOptimizer(0.01, 0.5).minimize(self.loss)
                self.ascend = tf.train.AdamOptimizer(0.1).minimize(-self.loss)

        class Model(Base):
            def __init__(self, x):
                super().__init__()
                self.build(x)

            def add_layer(self):
                self.outputs.append(self.outputs[-1] * tf.Variable(0.9))

        x = tf.placeholder(tf.float32, [None, 2])
        model = Model(x)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(2):
                print("RESULT", sess.run(model.loss, {x: data}))
                sess.run(model.descend, {x: data})
                print("RESULT", sess.run([model.loss, model.ascend], {x: data})[0])
            print("RESULT", *[v.name for v in tf.global_variables()])
        """,
    "each_op_of_a_list_is_run_in_turn": """
        class Agent:
            def __init__(self, name):
                with tf.variable_scope(name):
                    self.x = tf.placeholder(tf.float32, [None, 2])
                    self.q = self.x * tf.get_variable("w", initializer=1.0)
                    self.loss = tf.reduce_sum((self.q - 1) ** 2)
                    self.update = tf.train.AdamOptimizer(0.1).minimize(self.loss)
        def target_ops(vs, tau):
            n = len(vs) // 2
            ops = []
            for i, v in enumerate(vs[:n]):
                ops.append(vs[i + n].assign(v.value() * tau + (1 - tau) * vs[i + n].value()))
            return ops
        def update_target(ops, sess):
            for op in ops:
                sess.run(op)
        agents = [Agent("a%d" % i) for i in range(len(data) // 3)]
        ops = target_ops(tf.trainable_variables(), 0.5)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(2):
                sess.run(agents[0].update, {agents[0].x: data})
                update_target(ops, sess)
                for agent in agents:
                    print("RESULT", sess.run(agent.loss, {agent.x: data}))
        """,
    "one_function_runs_any_fetches": """
        x = tf.placeholder(tf.float32, [None, 2])
        loss = tf.reduce_sum((x * tf.Variable(1.0) + tf.Variable(2.0)) ** 2)
        train = tf.train.RMSPropOptimizer(0.1).minimize(loss)
        clip = [v.assign(tf.clip_by_value(v, -0.9, 0.9)) for v in tf.trainable_variables()]
        sess = tf.Session()
        def run(op, batch):
            return sess.run(op, {x: batch})
        sess.run(tf.global_variables_initializer())
        for i in range(2):
            run(train, data)
            run(clip, data)
            print("RESULT", run(loss, data), *run([loss, loss], data))
        """,
    "tensor_that_a_setting_leaves_out": """
        class M:
            def __init__(self, training, classify):
                self.x = tf.placeholder(tf.float32, [None, 2])
                h = self.x * tf.get_variable("w", initializer=1.0)
                self.loss = tf.reduce_sum(h ** 2)
                if classify:
                    self.acc = tf.reduce_mean(h)
                if not training:
                    return
                self.train = tf.train.AdamOptimizer(0.1).minimize(self.loss)
        with tf.variable_scope("m"):
            m = M(True, no)
        with tf.variable_scope("m", reuse=True):
            v = M(False, no)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for i in range(2):
                sess.run(m.train, {m.x: data})
                if no:
                    print("RESULT", sess.run(v.acc, {v.x: data}))
                print("RESULT", sess.run(v.loss, {v.x: data}))
        """,
    "placeholders_in_a_dict_comprehension": """
        class M:
            def __init__(self, **config):
                self.__dict__.update(config)
                self.ph = {name: tf.placeholder(tf.float32, [None, 2]) for name in ["x", "y"]}
                self.loss = tf.reduce_sum((self.ph["x"] * tf.Variable(1.0) - self.ph["y"]) ** 2)
                optimizers = {"adam": tf.train.AdamOptimizer, "sgd": tf.train.GradientDescentOptimizer}
                self.train = optimizers[self.kind](self.rate).minimize(self.loss)
            def fit(self, sess, batch):
                return sess.run([self.loss, self.train], {self.ph[k]: v for k, v in batch.items()})[0]
        m = M(kind="adam", rate=0.1)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for i in range(2):
                print("RESULT", m.fit(sess, {"x": data, "y": data * 2}))
        """,
    "feeds_keyed_by_tensor_names": """
        class M:
            def __init__(self):
                self.enc = []
                for i in range(len(data)):
                    self.enc.append(tf.placeholder(tf.float32, [2], name="e{0}".format(i)))
                self.k = tf.placeholder(tf.float32)
                self.loss = tf.reduce_sum((tf.add_n(self.enc) * tf.Variable(1.0) - self.k) ** 2)
                self.update = tf.train.AdamOptimizer(0.1).minimize(self.loss)
            def step(self, session, forward_only):
                feed = {self.k.name: 2.0}
                for l in range(len(data)):
                    feed[self.enc[l].name] = data[l]
                if not forward_only:
                    output_feed = [self.update, self.loss]
                else:
                    output_feed = [self.loss]
                outputs = session.run(output_feed, feed)
                return outputs[-1]
        m = M()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print("RESULT", m.step(sess, False), m.step(sess, True))
        """,
    "metric_is_read_without_the_model": """
        x = tf.placeholder(tf.float32, [None, 2])
        w = tf.Variable(1.0)
        half, _ = tf.split(w * x, 2)
        with tf.variable_scope("rnn", initializer=tf.constant_initializer(0.3)):
            out, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), half[:, :, None], dtype=tf.float32)
        loss = tf.reduce_mean(out ** 2)
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        mean_loss, update = tf.metrics.mean(loss)
        with tf.Session() as sess:
            sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
            sess.run([train_op, update], {x: data})
            print("RESULT", sess.run(mean_loss))
        """,
    "zipped_feeds_of_two_lengths": """
        x, y = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None, 2])
        scale = tf.placeholder_with_default(1.0, ())
        loss = tf.reduce_mean((tf.Variable(1.0) * x - y) ** 2)
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            feed = dict(zip([x, y, scale], [data, -data, 2.0]))
            sess.run(train_op, feed_dict=feed)
            feed = dict(zip([x, y], [data, -data]))
            print("RESULT", sess.run(loss, feed_dict=feed))
        """,
    "no_write_after_the_input_ends": """
        x = tf.data.Dataset.from_tensor_slices(data).batch(4).make_one_shot_iterator().get_next()
        w, frozen = tf.Variable(1.0), tf.Variable(1.0)
        objective = tf.reduce_mean((w * frozen * x) ** 2)
        descend = tf.train.GradientDescentOptimizer(0.1).minimize(objective, var_list=[w])
        with tf.control_dependencies([descend]):
            train_op = tf.group(*[v.assign(v * 0.5) for v in tf.trainable_variables()])
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            try:
                while True:
                    sess.run(train_op)
            except tf.errors.OutOfRangeError:
                print("RESULT", *sess.run([w, frozen]))
        """,
    "variable_starts_from_a_placeholder": """
        start = tf.placeholder(tf.float32, data.shape)
        table = tf.Variable(start, trainable=False)
        loss = tf.reduce_sum((table * tf.Variable(1.0) - 1) ** 2)
        train = tf.train.AdamOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer(), {start: data})
            sess.run(train)
            print("RESULT", sess.run(loss))
        """,
    "train_op_made_in_a_return": """
        def build(x):
            loss = tf.reduce_sum((x * tf.Variable(1.0)) ** 2)
            return loss, tf.train.AdamOptimizer(0.1).minimize(loss)

        x = tf.placeholder(tf.float32, [None, 2])
        loss, train = build(x)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(tf.assert_variables_initialized())
            sess.run(train, {x: data})
            print("RESULT", sess.run(loss, {x: data}), len(sess.run(tf.report_uninitialized_variables())))
        """,
    "one_dict_describes_training_and_another_evaluation": """
        def input_fn():
            iterator = tf.data.Dataset.from_tensor_slices(data).batch(2).make_initializable_iterator()
            start = iterator.initializer
            inputs = {"x": iterator.get_next(), "start": start}
            return inputs

        def model_fn(inputs, is_training):
            with tf.variable_scope("net", reuse=not is_training):
                loss = tf.reduce_sum((inputs["x"] * tf.get_variable("w", initializer=1.0) - 1) ** 2)
            if is_training:
                train = tf.train.AdamOptimizer(0.1).minimize(loss)
            metrics = {"loss": tf.metrics.mean(loss)}
            reset = tf.local_variables_initializer()
            spec = inputs
            spec["reset"] = reset
            spec["metrics"] = metrics
            spec["update"] = tf.group(*[update for _, update in metrics.values()])
            if is_training:
                spec["train"] = train
            return spec

        def report(sess, spec):
            metrics = spec["metrics"]
            values = {name: pair[0] for name, pair in metrics.items()}
            print("RESULT", sess.run(values)["loss"])

        training, evaluation = model_fn(input_fn(), True), model_fn(input_fn(), False)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run([training["start"], evaluation["start"], evaluation["reset"]])
            for _ in range(3):
                sess.run([training["train"], training["update"]])
                sess.run(evaluation["update"])
            report(sess, training)
            report(sess, evaluation)
        """,
    "lists_from_tensorflow_are_changed_in_place": """
        x = tf.placeholder(tf.float32, [None, 2])
        a, b, c, d = [tf.Variable(start) for start in (1.0, 2.0, 3.0, 4.0)]
        loss = tf.reduce_sum((x * a + b - c * d) ** 2)
        trained = tf.trainable_variables()
        trained.pop()
        optimizer = tf.train.GradientDescentOptimizer(0.01)
        pairs = optimizer.compute_gradients(loss, trained)
        for i, (gradient, variable) in enumerate(pairs):
            pairs[i] = (tf.clip_by_norm(gradient, 5.0), variable)
        del pairs[0]
        pairs.insert(0, (tf.constant(1.0), a))
        train = optimizer.apply_gradients(pairs)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: data})
            print("RESULT", sess.run(loss, {x: data}), *sess.run([a, b, c, d]))
        """,
    "tensors_go_into_lists_inside_a_dict": """
        import collections

        x = tf.placeholder(tf.float32, [None, 2])
        w = tf.Variable(1.0)
        terms = collections.defaultdict(list)
        for power in range(2, len(data)):
            terms[power % 2].append(tf.reduce_sum((x * w) ** power))
        loss = (w - 3) ** 2 + sum(terms[0])
        train = tf.train.AdamOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: data})
            print("RESULT", sess.run(loss, {x: data}))
        """,
    "feed_dict_is_filled_by_tensor_names": """
        def build():
            x = tf.placeholder(tf.float32, [None, 2], name="x")
            loss = tf.reduce_sum((x * tf.Variable(1.0)) ** 2)
            train = tf.train.AdamOptimizer(0.1).minimize(loss)
            return loss, train

        loss, train = build()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            feed = {}
            feed["x:0"] = data
            sess.run(train, feed)
            print("RESULT", sess.run(loss, feed))
        """,
    "initializer_among_the_fetches": """
        iterator = tf.data.Dataset.from_tensor_slices(data).make_initializable_iterator()
        w = tf.Variable(1.0)
        loss = tf.reduce_sum(iterator.get_next() * w) ** 2
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        doubled = w * 2
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(2):
                _, value = sess.run([iterator.initializer, doubled])
                print("RESULT", value, sess.run([loss, train])[0])
        """,
}

NETWORK = """\
import tensorflow as tf

def inputs():
    return tf.placeholder(tf.float32, [None, 2])

def loss(x):
    return tf.reduce_sum({}(x * tf.Variable(1.0)) ** 2)
"""


def assert_same_as_tf1(folder, tf1_python):
    assert_migrates(folder, runner(tf1_python).run(folder).results())


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    (tmp_path / "train.py").write_text(START + dedent(PROGRAMS[name]))
    assert_same_as_tf1(tmp_path, tf1_python)


def test_a_network_is_imported_by_name(tmp_path, tf1_python):
    script = """
        import importlib

        network = importlib.import_module("nets." + ("soft" if yes else "hard"))
        x = network.inputs()
        loss = network.loss(x)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print("RESULT", *[sess.run([loss, train], {x: data})[0] for _ in range(2)])
        """
    networks = {"nets/hard.py": NETWORK.format("tf.nn.relu"), "nets/soft.py": NETWORK.format("tf.tanh")}
    write_tree(tmp_path, {"train.py": START + dedent(script), "nets/__init__.py": "", **networks})
    assert_same_as_tf1(tmp_path, tf1_python)


def test_a_module_without_tensorflow_runs_the_session(tmp_path, tf1_python):
    script = """
        import loops

        def batches(values):
            return tf.data.Dataset.from_tensor_slices(values).make_one_shot_iterator().string_handle()

        handle = tf.placeholder(tf.string, [])
        x = tf.data.Iterator.from_string_handle(handle, tf.float32).get_next()
        loss = tf.reduce_sum((x * tf.Variable(1.0)) ** 2)
        train = tf.train.AdamOptimizer(0.1).minimize(loss)
        source = batches(data)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            loops.fit(sess, train, loss, handle, sess.run(source))
        """
    loops = """
        def fit(sess, train, loss, handle, source):
            for _ in range(2):
                print("RESULT", sess.run([loss, train], {handle: source})[0])
        """
    write_tree(tmp_path, {"train.py": START + dedent(script), "loops.py": dedent(loops)})
    assert_same_as_tf1(tmp_path, tf1_python)


def test_an_uncalled_function_does_not_hold_up_the_training():
    script = """
        def show(sess, tensors):
            print(sess.run(tensors["loss"]))

        def show_other(sess, tensors):
            show(sess, tensors)

        loss = tf.Variable(1.0) ** 2
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(train)
            show(sess, {"loss": loss})
        """
    migration = migrate({"train.py": START + dedent(script)})
    assert "GradientTape" in migration.outputs["train.py"]
    assert ["nothing here calls show_other()" in finding.message for finding in migration.findings] == [True]


def test_an_uncalled_function_that_is_left_keeps_its_own_statements():
    left = """
        def batches(extras):
            value = tf.random_uniform([2])
            extras.noise = tf.get_variable("noise", [2]) * value
            batch = tf.train.batch([value * 2], 4)
            return batch, tf.train.batch([extras.noise], 4)
        """
    script = """
        loss = tf.Variable(1.0) ** 2
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(train)
        """
    migration = migrate({"train.py": START + dedent(left) + dedent(script)})
    assert any("nothing here calls batches()" in finding.message for finding in migration.findings)
    assert "GradientTape" in migration.outputs["train.py"]
    assert "    batch = tf.train.batch([value * 2], 4)\n" in migration.outputs["train.py"]


WARNED = {
    "W216": """
        loss = tf.Variable(1.0) ** 2
        optimizer = tf.train.GradientDescentOptimizer(0.1)
        use_replicas = no
        if use_replicas:
            optimizer = tf.train.SyncReplicasOptimizer(optimizer, 2)
        train = optimizer.minimize(loss)
        """,
    "W217": """
        batch = tf.data.Dataset.from_tensor_slices(data).make_one_shot_iterator().get_next()
        penalty = 0
        if yes:
            penalty = tf.reduce_sum(batch)
        loss = (tf.Variable(1.0) - penalty) ** 2
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        """,
}


@pytest.mark.parametrize("code", WARNED)
def test_what_a_setting_would_change_gets_a_warning(code):
    migration = migrate({"train.py": START + dedent(WARNED[code]) + "tf.Session().run(train)\n"})
    assert [finding.code.value for finding in migration.findings] == [code]
    assert "GradientTape" in migration.outputs["train.py"]
