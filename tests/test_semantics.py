"""Short programs, each about one rule of the rewrite. Real TF 1.15 gives the expected results."""

from textwrap import dedent

import pytest

from migrate.library import Library
from tests.harness import assert_migrates
from tests.running import runner
from transforms.engine import migrate

START = """\
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
data = rng.randn(6, 2).astype(np.float32)
"""

PROGRAMS = {
    "plain_monitored_sessions_restore_but_save_only_by_their_hooks": """
        import tempfile

        folder = tempfile.mkdtemp()
        saving = tf.train.CheckpointSaverHook(folder, save_steps=1)
        w = tf.get_variable("w", initializer=data[0])
        loss = tf.reduce_sum(tf.square(w))
        train = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss, tf.train.create_global_step())
        with tf.train.MonitoredSession(hooks=[saving, tf.train.StopAtStepHook(2)]) as sess:
            while not sess.should_stop():
                sess.run(train)
        for _ in range(2):
            hooks = [tf.train.StopAtStepHook(3)]
            with tf.train.SingularMonitoredSession(hooks, checkpoint_dir=folder) as sess:
                while not sess.should_stop():
                    print("RESULT", sess.run(loss))
                    sess.run(train)
        """,
    "variables_are_fetched_by_their_names": """
        w = tf.Variable(data[0], name="w")
        b = tf.Variable(1.0, name="b")
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(w * b) ** 2)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            names = [v.name for v in tf.trainable_variables()]
            some = [v.name for v in tf.trainable_variables() if v.name != "w:0"]
            sess.run(train)
            for name, value in zip(names, sess.run(names)):
                print("RESULT", name, np.sum(value))
            print("RESULT", sess.run(some)[0], sess.run(b.name), sess.run([v.name for v in (b, w)])[0])
        """,
    "each_branch_of_a_constructor_builds_the_network": """
        class Net:
            def __init__(self, scope):
                if scope.endswith("l"):
                    with tf.variable_scope(scope):
                        self.x = tf.placeholder(tf.float32, [None, 2])
                        self.build(1.0)
                else:
                    with tf.variable_scope(scope):
                        self.x = tf.placeholder(tf.float32, [None, 2])
                        self.build(2.0)
                        self.loss = tf.square(self.y)
                        self.train = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)

            def build(self, start):
                self.state = tf.zeros([2]) + tf.get_variable("w", initializer=start)
                self.y = tf.reduce_sum(self.x * self.state)

            def predict(self, state):
                return sess.run([self.loss, self.y], {self.x: data, self.state: state})

        shared, net = Net("global"), Net("worker")
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        sess.run(net.train, {net.x: data})
        print("RESULT", *net.predict(3 * sess.run(net.state)))
        print("RESULT", *sess.run(shared.state))
        """,
    "a_branch_that_is_not_taken_feeds_an_input_that_does_not_exist": """
        class Net:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.scale = tf.placeholder(tf.float32, [])
                self.y = tf.reduce_sum(self.x * tf.Variable(2.0)) * self.scale
                self.train = tf.train.GradientDescentOptimizer(0.1).minimize(self.y)

        net = Net()
        feed = {net.x: data}
        if len(data) > 9:
            feed[net.label] = 1
        else:
            feed[net.scale] = 2
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        sess.run(net.train, feed)
        print("RESULT", sess.run(net.y, feed))
        """,
    "settings_are_popped_from_a_callers_dict_once": """
        class Net:
            def __init__(self, options):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.loss = self.cost(self.x * tf.Variable(1.0), options)
                self.train = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)

            def cost(self, y, options):
                return tf.reduce_sum(y**2) * options.pop("scale", 1.0)

        options = {"scale": 3.0, "other": 1}
        net = Net(options)
        print("RESULT", len(options))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(net.train, {net.x: data})
            print("RESULT", sess.run(net.loss, {net.x: data}))
        """,
    "gradients_are_fed_to_a_placeholder_for_each_variable": """
        class Agent:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.loss = tf.reduce_sum((self.x * tf.Variable(data[0]) + tf.Variable(1.0)) ** 2)
                variables = tf.trainable_variables()
                self.holders = []
                for index, _ in enumerate(variables):
                    holder = tf.placeholder(tf.float32, name=str(index) + "_holder")
                    self.holders.append(holder)
                self.gradients = tf.gradients(self.loss, variables)
                self.update = tf.train.AdamOptimizer(0.1).apply_gradients(zip(self.holders, variables))

        agent = Agent()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(2):
                gradients = sess.run(agent.gradients, {agent.x: data})
                feed = dict(zip(agent.holders, gradients))
                sess.run(agent.update, feed)
            print("RESULT", sess.run(agent.loss, {agent.x: data}))
        """,
    "helpers_draw_and_print_once": """
        def layer(x):
            print("RESULT building", x.get_shape()[1].value)
            noise = rng.randn(2).astype(np.float32)
            return tf.matmul(x + noise, tf.Variable(rng.randn(2, 2), dtype=tf.float32))

        x = tf.placeholder(tf.float32, [None, 2])
        loss = tf.reduce_sum(layer(layer(x)) ** 2)
        train = tf.train.AdamOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: data})
            print("RESULT", sess.run(loss, {x: data}), rng.rand())
        """,
    "a_name_is_bound_when_the_op_is_made": """
        x = tf.placeholder(tf.float32, [None, 2])
        w = tf.Variable(1.0)
        scale = 2.0
        y = tf.reduce_sum(w * x) * scale
        train = tf.train.GradientDescentOptimizer(0.1).minimize(y)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        sess.run(train, {x: data})
        scale = 5.0
        print("RESULT", sess.run(y * scale, {x: data}))
        """,
    "lists_filled_while_building_are_whole_afterwards": """
        x = tf.placeholder(tf.float32, [None, 2])
        h, weights = x, []
        for width in [3, 4, 2, 5, 2]:
            weights.append(tf.Variable(rng.randn(int(h.shape[1]), width), dtype=tf.float32))
            h = tf.tanh(tf.matmul(h, weights[-1]))
        train = tf.train.AdagradOptimizer(0.1).minimize(tf.reduce_mean(h ** 2))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            train.run({x: data})
            print("RESULT", len(weights), h.shape[1], *[sess.run(w).sum() for w in weights])
        """,
    "lists_of_fetches_are_passed_around": """
        class Model:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.w = tf.Variable(1.0)
                self.scale = tf.Variable(3.0, trainable=False)
                self.loss = self.scale * tf.reduce_sum((self.w * self.x) ** 2)
                self.train = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)

            def fetches(self, training):
                if training:
                    return {"loss": self.loss, "train": self.train}
                return {"loss": self.loss, "scale": self.scale}

            def epoch(self, sess, training):
                return sess.run(self.fetches(training), {self.x: data})

        def first_of(sess, model, fetches):
            return sess.run(fetches, {model.x: data})[0]

        model = Model()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print("RESULT", first_of(sess, model, [model.loss, model.train]))
            print("RESULT", first_of(sess, model, [model.loss]), first_of(sess, model, [model.loss]))
            print("RESULT", model.epoch(sess, True)["loss"], *model.epoch(sess, False).values())
        """,
    "a_counter_waits_for_the_batch": """
        batch = tf.data.Dataset.from_tensor_slices(data).batch(2).make_one_shot_iterator().get_next()
        w, count = tf.Variable(1.0), tf.Variable(0, trainable=False)
        update = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(w * batch))
        with tf.control_dependencies([update]):
            train = count.assign_add(1)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(8):
                try:
                    sess.run(train)
                except tf.errors.OutOfRangeError:
                    pass
            print("RESULT", *sess.run([w, count]))
        """,
    "each_branch_declares_its_own_inputs": """
        class Model:
            def __init__(self, kind):
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.w = tf.Variable(1.0)
                if kind.startswith("weighted"):
                    self.weight = tf.placeholder(tf.float32, [])
                    self.loss = self.weight * tf.reduce_sum((self.w * self.x) ** 2)
                else:
                    self.loss = tf.reduce_sum(self.w * self.x)
                self.train = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)

        model = Model("plain")
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(model.train, {model.x: data})
            print("RESULT", sess.run(model.w))
        """,
    "a_state_is_fed_through_its_unpacked_parts": """
        x = tf.placeholder(tf.float32, [3, 2, 2])
        cell = tf.nn.rnn_cell.LSTMCell(2, initializer=tf.constant_initializer(rng.randn(4, 8)))
        initial = cell.zero_state(3, tf.float32)
        outputs, final = tf.nn.dynamic_rnn(cell, x, initial_state=initial)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(outputs))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            state = sess.run(initial)
            for _ in range(3):
                feed = {x: data.reshape(3, 2, 2)}
                c, h = initial
                feed[c] = state.c
                feed[h] = state.h
                state, _ = sess.run([final, train], feed)
            print("RESULT", *state.c.ravel())
        """,
    "a_second_initialization_draws_again": """
        def weights():
            initial = tf.random_normal([50])
            return tf.Variable(initial)

        w = weights()
        train = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(w * w))
        starts = []
        for _ in range(2):
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                starts.append(sess.run(w))
                sess.run(train)
                print("RESULT first step", np.abs(sess.run(w) - starts[-1]).max().round(3))
        print("RESULT same start", np.allclose(*starts))
        """,
    "update_ops_of_two_scopes_are_added_up": """
        x = tf.constant(data)
        for scope in "ab":
            x = tf.layers.batch_normalization(x * 2, momentum=0.5, training=True, name=scope)
        updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS, "a")
        updates += tf.get_collection(tf.GraphKeys.UPDATE_OPS, "b")
        with tf.control_dependencies(updates):
            train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(x ** 3))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train)
            print("RESULT", *[value.sum() for value in sess.run(tf.global_variables())])
        """,
    "a_library_network_keeps_its_variables": """
        import tensorflow.contrib.slim.nets
        slim = tf.contrib.slim

        images = tf.constant(rng.rand(2, 8, 8, 3), tf.float32)
        blocks = [slim.nets.resnet_v1.resnet_v1_block("block", 2, 2, 2)]
        start = lambda shape, **_: np.cos(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)
        with slim.arg_scope(slim.nets.resnet_v1.resnet_arg_scope()):
            with slim.arg_scope([slim.conv2d], weights_initializer=start):
                logits, _ = slim.nets.resnet_v1.resnet_v1(images, blocks, 3, include_root_block=False)
        tf.losses.sparse_softmax_cross_entropy([0, 2], logits[:, 0, 0])
        optimizer = tf.train.GradientDescentOptimizer(0.01)
        train = slim.learning.create_train_op(tf.losses.get_total_loss(), optimizer)
        print("RESULT", *[v.op.name for v in tf.global_variables()])
        print("RESULT", slim.learning.train(train, None, number_of_steps=2))
        """,
    "a_train_step_fn_fetches_more_than_its_train_op": """
        def step_fn(sess, train_op, global_step, options):
            loss, count = tf.get_collection("watched")[0], tf.get_collection("watched")[-1]
            _, value, counted = sess.run([train_op, loss, count])
            print("RESULT", value, counted)
            return loss, sess.run(options["should_stop"])

        def main():
            x = tf.data.Dataset.from_tensor_slices(data).make_one_shot_iterator().get_next()
            loss = tf.reduce_sum(tf.square(tf.get_variable("w", initializer=1.0) * x - 3))
            count = tf.assign_add(tf.Variable(0, trainable=False), 2)
            tf.add_to_collection("watched", loss)
            tf.add_to_collection("watched", count)
            step = tf.train.get_or_create_global_step()
            train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
            tf.contrib.slim.learning.train(train, None, train_step_fn=step_fn, number_of_steps=4)

        main()
        """,
    "a_slice_of_the_variables_is_a_list": """
        a, b, c = tf.Variable(1.0), tf.Variable(2.0), tf.Variable(3.0)
        early = tf.trainable_variables()[:-1]
        copy = [tf.assign(old, new) for old, new in zip(early[:1], tf.trainable_variables()[2:])]
        train = tf.train.GradientDescentOptimizer(0.1).minimize(a * b * c, var_list=early)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train)
            print("RESULT", *sess.run(tf.trainable_variables()[:-1]), sess.run(early[1]))
            sess.run(copy)
            print("RESULT", *sess.run(early), sess.run(c))
        """,
    **{
        f"the_summaries_of_{name}_do_not_train": f"""
            x = tf.placeholder(tf.float32, [None, 2])
            hidden = tf.layers.batch_normalization(x * tf.Variable([1.0, 2.0]), momentum=0.5, training=True)
            loss = tf.reduce_sum((hidden + x) ** 2)
            step = tf.train.get_or_create_global_step()
            optimizer = tf.train.AdagradOptimizer(0.1)
            train = tf.contrib.{call}
            merged = tf.summary.merge_all()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                for _ in range(2):
                    summary = tf.Summary.FromString(sess.run(merged, {{x: data + 1}}))
                    print("RESULT", *sorted(value.simple_value for value in summary.value))
                    sess.run([train, merged], {{x: data}})
                    sess.run(train, {{x: data}})
                for variable in sorted(tf.global_variables(), key=lambda variable: variable.name):
                    print("RESULT", sess.run(variable).sum())
            """
        for name, call in {
            "optimize_loss": 'layers.optimize_loss(loss, step, 0.01, "Momentum")',
            "a_train_op": "training.create_train_op(loss, optimizer, summarize_gradients=True)",
        }.items()
    },
    "a_name_holds_a_placeholder_or_a_plain_value": """
        x, p = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [])
        y = tf.Variable(1.0) * x
        if len(data) > 9:
            share = p
        else:
            share = 0.5
        if len(data) > 9:
            never = p
        else:
            never = None
        if len(data) > 3:
            always = p
        else:
            always = None
        loss = tf.reduce_sum((y if never is None else y * never) * share + always) ** 2
        train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {x: data, p: 0.3})
            print("RESULT", sess.run(loss, {x: data, p: 0.3}), sess.run(y, {x: data}).sum())
        """,
    "placeholders_come_out_of_a_collection": """
        def build():
            x, scale = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [])
            loss = tf.reduce_sum(tf.square(tf.Variable(1.0) * x - scale))
            tf.add_to_collection("inputs", x)
            tf.add_to_collection("inputs", scale)
            tf.add_to_collection("loss", loss)
            return tf.train.GradientDescentOptimizer(0.01).minimize(loss)

        train = build()
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        x = tf.get_collection("inputs")[0]
        for step in range(3):
            feed = {x: data, tf.get_collection("inputs")[1]: step}
            print("RESULT", sess.run([train, tf.get_collection("loss")[0]], feed)[1])
        doubled = tf.get_collection("loss")[0] * 2
        print("RESULT", sess.run(doubled, feed))
        """,
    "a_helper_changes_an_attribute_once_for_each_call": """
        class Net:
            def __init__(self):
                self.scale = 2.0
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.y = self.forward(self.x)
                self.z = self.forward(self.y)
                self.loss = tf.reduce_sum(self.z ** 2)
                self.train = tf.train.GradientDescentOptimizer(1e-5).minimize(self.loss)

            def forward(self, x):
                self.scale *= 2
                return x * tf.Variable(1.0) * self.scale

        net = Net()
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        print("RESULT", sess.run([net.train, net.loss], {net.x: data})[1])
        print("RESULT", sess.run(net.loss, {net.x: data}))
        print("RESULT", sess.run(net.y, {net.x: data}).sum(), net.scale)
        """,
    "helpers_change_a_global_and_a_default_of_a_class_once": """
        class Config:
            width = 2.0

        def forward(x, config):
            config.width = config.width * 2
            return x * tf.Variable(1.0) * config.width

        def deeper(x):
            global depth
            depth += 1
            return x * depth

        depth = 1.0
        config = Config()
        x = tf.placeholder(tf.float32, [None, 2])
        y = deeper(forward(x, config))
        loss = tf.reduce_sum(y ** 2)
        train = tf.train.GradientDescentOptimizer(1e-4).minimize(loss)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        print("RESULT", sess.run(y, {x: data}).sum())
        print("RESULT", sess.run([train, loss], {x: data})[1])
        print("RESULT", sess.run(loss, {x: data}), depth, config.width)
        """,
    "a_flag_and_a_cache_send_every_trace_the_way_of_the_first": """
        class Block:
            def __init__(self):
                self.is_first, self.kernel = True, None

            def apply(self, x):
                if self.kernel is None:
                    self.kernel = tf.Variable(0.5) * 2
                if self.is_first:
                    x = x + 1
                    self.is_first = False
                return x * self.kernel

        block = Block()
        x = tf.placeholder(tf.float32, [None, 2])
        y = block.apply(x)
        loss = tf.reduce_sum(block.apply(y) ** 2)
        train = tf.train.GradientDescentOptimizer(1e-3).minimize(loss)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        print("RESULT", sess.run([train, loss], {x: data})[1])
        print("RESULT", sess.run(y, {x: data}).sum())
        print("RESULT", sess.run(loss, {x: data}))
        """,
    "helpers_add_penalties_to_a_sum_that_each_trace_starts_once": """
        class Net:
            def __init__(self):
                self.penalty = 0
                self.x = tf.placeholder(tf.float32, [None, 2])
                self.hidden = self.layer(self.x, 0.5)
                self.y = self.layer(self.hidden, 0.25)
                self.error = tf.reduce_sum((self.y - 1) ** 2)
                self.loss = self.error + self.penalty
                self.train = tf.train.GradientDescentOptimizer(0.01).minimize(self.loss)

            def layer(self, x, start):
                kernel = tf.Variable(start)
                self.penalty += 3 * tf.nn.l2_loss(kernel)
                return x * kernel

        net = Net()
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        for _ in range(2):
            print("RESULT", sess.run([net.train, net.loss], {net.x: data})[1])
            print("RESULT", sess.run(net.hidden, {net.x: data}).sum(), sess.run(net.error, {net.x: data}))
            print("RESULT", sess.run(net.loss, {net.x: data}), sess.run(net.penalty))
        """,
    "a_helper_changes_arguments_flags_a_closure_and_optional_attributes_once": """
        import argparse

        class Notes:
            pass

        def make_counter():
            count = 0

            def following():
                nonlocal count
                count += 1
                return count

            return following

        def block(x):
            args.width *= 2
            FLAGS.depth = FLAGS.depth + 1
            notes.calls = getattr(notes, "calls", 0) + 1
            if not hasattr(notes, "is_shifted"):
                notes.is_shifted = True
                x = x + 1
            return x * tf.Variable(0.1) * args.width + FLAGS.depth * notes.calls + counter()

        tf.app.flags.DEFINE_integer("depth", 1, "")
        FLAGS = tf.app.flags.FLAGS
        parser = argparse.ArgumentParser()
        parser.add_argument("--width", default=1.0)
        args = parser.parse_args([])
        notes, counter = Notes(), make_counter()
        x = tf.placeholder(tf.float32, [None, 2])
        y = block(x)
        loss = tf.reduce_sum(block(y) ** 2)
        train = tf.train.GradientDescentOptimizer(1e-5).minimize(loss)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        print("RESULT", sess.run(y, {x: data}).sum())
        print("RESULT", sess.run([train, loss], {x: data})[1])
        print("RESULT", sess.run(loss, {x: data}), args.width, FLAGS.depth, notes.calls)
        """,
    "a_setting_gives_way_to_a_tensor_and_a_folder_is_made_once": """
        import os
        import tempfile

        class Net:
            def __init__(self):
                self.activation, self.folder = "tanh", os.path.join(tempfile.mkdtemp(), "plots")

            def forward(self, x):
                os.mkdir(self.folder)
                function = tf.tanh if self.activation == "tanh" else tf.abs
                self.activation = function(x * tf.Variable(0.5))
                return self.activation * 2

        net = Net()
        x = tf.placeholder(tf.float32, [None, 2])
        y = net.forward(x)
        loss = tf.reduce_sum((y - 1) ** 2)
        train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        print("RESULT", sess.run([train, loss], {x: data})[1])
        print("RESULT", sess.run(y, {x: data}).sum())
        print("RESULT", sess.run(loss, {x: data}))
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    (tmp_path / "train.py").write_text(START + dedent(PROGRAMS[name]))
    expected = runner(tf1_python).run(tmp_path).results()
    assert_migrates(tmp_path, expected, Library(tf1_python))


def test_a_number_that_a_helper_turns_into_a_tensor_is_refused():
    source = """
        class Net:
            total = 1.0

            def forward(self, x):
                self.total += tf.reduce_sum(x * tf.Variable(0.5))
                return self.total * 2

        net = Net()
        x = tf.placeholder(tf.float32, [None, 2])
        y = net.forward(x)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        print(sess.run(y, {x: data}))
        """
    findings = migrate({"train.py": START + dedent(source)}).findings
    assert any("reads self.total and then replaces it" in finding.message for finding in findings)


def test_steps_of_two_scripts_never_take_one_name_in_one_block():
    model = """
        class Trainer:
            def __init__(self, kind):
                self.kind = kind

            def make(self, step):
                if self.kind == "sgd":
                    self.rate = tf.train.exponential_decay(0.1, step, 1, 0.5)
                    op = tf.train.GradientDescentOptimizer(self.rate).minimize(self.loss, step)
                elif self.kind == "adam":
                    self.rate = tf.Variable(0.01, trainable=False)
                    op = tf.train.AdamOptimizer(self.rate).minimize(self.loss, step)
                return op

            def train(self):
                self.x = tf.placeholder(tf.float32, [None])
                self.loss = tf.reduce_sum((self.x * tf.Variable(1.0) - 3) ** 2)
                op = self.make(tf.Variable(0, trainable=False))
                doubled = self.loss * 2 * self.rate
                with tf.Session() as sess:
                    sess.run(tf.global_variables_initializer())
                    for _ in range(3):
                        sess.run([op, doubled], {self.x: [1.]})
                        print("R", sess.run(doubled, {self.x: [1.]}))
        """
    scripts = {
        f"{kind}.py": f"from model import Trainer\nTrainer({kind!r}).train()\n" for kind in ("sgd", "adam")
    }
    result = migrate({"model.py": START + dedent(model), **scripts})
    assert result.outputs["model.py"].count("def train_step(") == 1
    assert any("runs different parts of the graph" in finding.message for finding in result.findings)


def test_a_train_step_fn_cannot_be_given_two_steps():
    extra = "    tf.contrib.slim.learning.train_step(sess, train_op, global_step, options)\n    return loss,"
    source = dedent(PROGRAMS["a_train_step_fn_fetches_more_than_its_train_op"]).replace(
        "    return loss,", extra
    )
    findings = migrate({"train.py": START + source}).findings
    assert any("is run with different fetches" in finding.message for finding in findings)


def test_a_saver_takes_no_session_in_a_function_that_nothing_calls():
    source = """
        def keep(sess, path):
            tf.train.Saver().save(sess, path)
            tf.train.Saver().restore(save_path=path, sess=sess)
        """
    output = migrate({"train.py": START + dedent(source)}).outputs["train.py"]
    assert ".save(path)" in output
    assert ".restore(save_path=path)" in output


def test_a_choice_between_fed_placeholders_is_refused():
    source = """
        p, q = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
        if len(data) > 9:
            share = p
        else:
            share = q
        tf.Session().run(tf.square(share), {p: 1, q: 2})
        """
    (finding,) = migrate({"train.py": START + dedent(source)}).findings
    assert "one of several placeholders" in finding.message


def test_two_scripts_may_each_start_a_variable_from_a_placeholder():
    source = """
        import shared

        start = tf.placeholder(tf.float32, [6, 2])
        table = tf.Variable(start)
        sess = tf.Session()
        sess.run(tf.global_variables_initializer(), {start: data})
        print(sess.run(shared.total(table)))
        """
    shared = "import tensorflow as tf\n\ndef total(x):\n    return tf.reduce_sum(x)\n"
    script = START + dedent(source)
    migration = migrate({"first.py": script, "second.py": script, "shared.py": shared})
    assert migration.findings == []
    assert all("table.assign(" in migration.outputs[name] for name in ("first.py", "second.py"))


def test_a_fetch_that_nothing_sets_is_named():
    source = """
        class Net:
            def __init__(self):
                self.loss = tf.random_uniform([])

        net = Net()
        tf.Session().run([net.loss, net.error])
        """
    (finding,) = migrate({"train.py": START + dedent(source)}).findings
    assert finding.message.endswith("nothing sets `net.error`")


def test_a_monitored_session_with_a_creator_is_refused():
    source = "with tf.train.MonitoredSession(make_creator()) as sess:\n    sess.run(tf.constant(1))\n"
    assert any(
        "session_creator" in finding.advice for finding in migrate({"train.py": START + source}).findings
    )
