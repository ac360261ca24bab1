"""Networks for the tests of declared layers. Each defines `net(x, training)`, and FRAME trains it.

`start` draws from one stream, so a variable that is created out of turn gets other values.
"""

from textwrap import dedent

HEAD = """\
import functools

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
rng = np.random.RandomState(0)
data = rng.randn(6, 4).astype(np.float32)


def start(shape, dtype=None, partition_info=None):
    return (0.5 * rng.randn(*[int(size) for size in shape])).astype(np.float32)

"""

FRAME = """

x = tf.placeholder(tf.float32, [None, 4])
training = tf.placeholder(tf.bool, [])
loss = tf.reduce_mean(tf.square(net(x, training) - 0.5))
objective = loss + tf.losses.get_regularization_loss()
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train = tf.train.GradientDescentOptimizer(0.05).minimize(objective)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train, {x: data, training: True})
        print("RESULT", sess.run(loss, {x: data, training: False}))
    for variable in tf.global_variables():
        size = np.abs(sess.run(variable)).sum()
        print("RESULT", variable.name, variable.trainable, "drawn" in variable.name or size)
    print("RESULT", len(slim.get_model_variables()))
"""

# By name: the network, and lines that its migration must have.
DECLARED = {
    "unnamed_layers_count_on_across_blocks": (
        """
        def block(x, width, training):
            '''One hidden layer.'''
            x = tf.layers.dense(x, width, use_bias=False, kernel_initializer=start)  # the norm has the bias
            return tf.tanh(tf.layers.batch_normalization(x, momentum=0.5, training=training))

        def net(x, training):
            x = tf.layers.dense(x, 3, kernel_initializer=start)
            # Two blocks in the scope of their caller.
            x = block(block(x, 5, training), 2, training)
            return tf.layers.dense(x, 1, kernel_initializer=start)
        """,
        ["class Block(tf2_support.NamedModel):", "self.block1 = Block(5)", "def call(self, x, training):"],
    ),
    "scopes_give_names_and_defaults": (
        """
        def net(x, training):
            with tf.variable_scope("net", initializer=start, regularizer=slim.l2_regularizer(0.1)):
                x = tf.layers.dense(x, 3)
                for _ in range(2):
                    with tf.variable_scope(None, "unit"), tf.name_scope("ops"):
                        x = tf.layers.dense(tf.tanh(tf.layers.dense(x, 3)), 3)
                x = tf.layers.dense(x, 2, name="dense_7", trainable=False)
                glorot = tf.glorot_uniform_initializer()
                x += 0 * tf.stop_gradient(tf.layers.dense(x, 2, kernel_initializer=glorot, name="drawn"))
                x = tf.layers.dense(x, 4 / 2, name="last/but_one")
                return tf.layers.dense(x, 1)
        """,
        [
            'with self.variable_scope(None, "unit"):',
            'tf2_support.named("last/but_one", keras.layers.Dense(int(4 / 2)))',
        ],
    ),
    "loops_and_conditions": (
        """
        def net(x, training, widths=(3, 2, 3), normalizes=True, last=None):
            total = 0.0
            for position, width in enumerate(widths):
                x = tf.layers.dense(x, width, kernel_initializer=start, name="hidden%d" % position)
                total += position * tf.reduce_mean(x)
            for width in widths:
                if width == 2:
                    continue
                for _ in range(2):
                    x = tf.layers.dense(x, width, tf.tanh, kernel_initializer=start)
            x = tf.layers.batch_normalization(x, training=training) if normalizes else x
            if last:
                x = tf.layers.dense(x, last, kernel_initializer=start)
            elif len(widths) > 2:
                x = tf.layers.dense(x, 2, kernel_initializer=start, name="wide")
            if last is None:
                return x + total
            return tf.layers.dense(x, last + 1)
        """,
        ["self.hidden_layers.append(", "if self.wide is not None:"],
    ),
    "variables_follow_the_input_shape": (
        """
        def weight(shape):
            values = rng.randn(*shape).astype(np.float32)
            return tf.Variable(values)

        def linear(x, width, name):
            with tf.name_scope(name):
                # The rows of the input are the columns of w.
                w = weight([int(x.get_shape()[1]), width])
                return tf.matmul(x, w) + tf.Variable(tf.zeros([width]), name="bias")

        def net(x, training):
            x = tf.layers.dense(x, 3, kernel_initializer=start)
            return linear(tf.tanh(linear(x, 5, "layer")), 1, "layer")
        """,
        ["def build(self, x_shape):", "self.w = weight([int(x_shape[1]), self.width])"],
    ),
    "reuse_is_one_model_called_twice": (
        """
        def tower(x, training, reuse=False):
            with tf.variable_scope("tower") as scope:
                if reuse:
                    scope.reuse_variables()
                x = tf.layers.dense(x, 3, use_bias=False, kernel_initializer=start)
                return tf.layers.batch_normalization(x, momentum=1.0, training=training)

        def net(x, training):
            return tower(x, training) * tower(x * 2, False, reuse=True)
        """,
        ["return self.tower(x, training) * self.tower(x * 2, False)", 'super().__init__(name="tower")'],
    ),
    "reuse_with_other_settings_shares_by_name": (
        """
        def tower(x, activation, reuse=None):
            with tf.variable_scope("tower", reuse=reuse):
                return tf.layers.dense(x, 3, activation, kernel_initializer=start)

        def net(x, training):
            one = tf.layers.dense(x, 3, kernel_initializer=start, name="side")
            other = tf.layers.dense(-x, 3, name="side", reuse=True)
            return tower(x, tf.tanh) * tower(x, tf.sigmoid, True) + one * tf.tanh(other)
        """,
        ["Tower(tf.sigmoid, True)", "reuse=True)"],
    ),
    "a_scope_stays_where_summaries_need_it": (
        """
        def net(x, training):
            x = tf.layers.dense(x, 3, kernel_initializer=start)
            with tf.variable_scope("head"):
                x = tf.layers.dense(x, 2, kernel_initializer=start)
                print("RESULT", tf.get_variable_scope().name)
            return x
        """,
        ['with tf2_support.variable_scope("head"):', "self.head_dense(x)"],
    ),
    "a_large_arg_scope_goes_with_the_layers_without_the_mode": (
        """
        def net(x, training):
            with slim.arg_scope([slim.conv2d, slim.conv2d_transpose, slim.fully_connected],
                                weights_initializer=start, activation_fn=tf.tanh,
                                normalizer_fn=slim.batch_norm,
                                weights_regularizer=slim.l2_regularizer(0.1)):
                with slim.arg_scope([slim.batch_norm], is_training=training, decay=0.5), \\
                        slim.arg_scope([slim.avg_pool2d], stride=1):
                    x = slim.repeat(tf.reshape(x, [-1, 2, 2, 1]), 2, slim.conv2d, 3, 2)
                    x = slim.conv2d_transpose(x, 2, 2, 2, normalizer_params={"scale": True})
                    x = slim.flatten(slim.avg_pool2d(x, 3))
                    x = slim.stack(x, slim.fully_connected, [3, 4], scope="fc")
                    x = slim.layer_norm(slim.batch_norm(x, scale=True, fused=False))
                    return slim.fully_connected(x, 1, normalizer_fn=None)
        """,
        [
            "tf2_support.Repeat(2, tf2_support.Conv2D, 3, 2)",
            "[tf2_support.BatchNorm], decay=0.5):",
            "training=training)",
        ],
    ),
    "a_small_arg_scope_is_resolved": (
        """
        def net(x, training):
            with slim.arg_scope([slim.fully_connected], weights_initializer=start,
                                normalizer_fn=slim.batch_norm):
                with slim.arg_scope([slim.batch_norm], is_training=training, decay=0.5):
                    x = slim.fully_connected(x, 3, normalizer_params={"scale": True})
                    return slim.fully_connected(
                        x, 2, normalizer_params={"is_training": False, "center": False})
        """,
        [
            'normalizer_params={"decay": 0.5, "scale": True})',
            "self.dense1(x, training=training)",
            "training=False)",
        ],
    ),
    "the_mode_leaves_the_parameters_of_a_normalizer": (
        """
        def net(x, training):
            norm = {"decay": 0.5, "is_training": training}
            with slim.arg_scope([slim.fully_connected], weights_initializer=start,  # for all layers
                                normalizer_fn=slim.batch_norm, normalizer_params=norm):
                return slim.fully_connected(slim.fully_connected(x, 3), 1, tf.tanh)
        """,
        ['norm = {"decay": 0.5}', "self.dense1(x, training=training)"],
    ),
    "an_arg_scope_from_elsewhere_goes_with_the_layers": (
        """
        def defaults():
            with slim.arg_scope([slim.fully_connected], weights_initializer=start, activation_fn=tf.tanh):
                with slim.arg_scope([slim.dropout], keep_prob=1.0) as scope:
                    return scope

        def residual(x):
            return x + slim.dropout(slim.fully_connected(x, x.shape[-1].value))

        def net(x, training):
            with slim.arg_scope(defaults()):
                return slim.fully_connected(residual(slim.fully_connected(x, 3)), 1)
        """,
        ["tf2_support.arg_scope([tf2_support.FullyConnected]", "tf2_support.FullyConnected(x_shape[-1])"],
    ),
    "closures_and_partials": (
        """
        def net(x, training, width=2):
            dense = functools.partial(tf.layers.dense, activation=tf.tanh, kernel_initializer=start)

            def unit(x):
                return tf.layers.dense(x, width, tf.tanh, kernel_initializer=start)

            return unit(unit(dense(dense(x, 3), 2, activation=None)))
        """,
        ["class Unit(tf2_support.NamedModel):", "Unit(width=width)"],
    ),
    "initial_values_are_drawn_in_order": (
        """
        def net(x, training):
            for rows in (4, 3):
                values = rng.randn(rows, 3)
                x = tf.layers.dense(x, 3, tf.tanh, kernel_initializer=tf.constant_initializer(values))
            return x
        """,
        ["values = rng.randn(rows, 3)"],
    ),
    "cells_are_made_once": (
        """
        def net(x, training):
            with tf.variable_scope("reader", initializer=start):
                cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.GRUCell(3) for _ in range(2)])
                outputs, _ = tf.nn.dynamic_rnn(cell, tf.reshape(x, [-1, 2, 2]), dtype=tf.float32)
                return tf.layers.dense(outputs[:, -1], 1)
        """,
        ["self.cell = tf2_support.MultiRNNCell(", "tf2_support.dynamic_rnn(self.cell,"],
    ),
    "variables_are_named_after_their_scopes": (
        """
        def net(x, training):
            x = tf.layers.flatten(tf.layers.max_pooling1d(tf.reshape(x, [-1, 4, 1]), 2, 1))
            with tf.variable_scope("hidden"):
                weights = tf.get_variable("w", [3, 2], initializer=start)
                x = tf.tanh(tf.matmul(x, weights))
            with tf.variable_scope("top"):
                weights = tf.get_variable("w", [2, 1], initializer=start)
                return tf.matmul(x, weights)
        """,
        ["tf.matmul(x, self.hidden_weights)", "self.top_weights = ", "self.flatten(self.pool("],
    ),
    "layers_take_the_type_of_their_input": (
        """
        def net(x, training):
            wide = tf.cast(x, tf.float64) * 1e-9 + 1.0
            wide = tf.layers.dense(wide, 2, kernel_initializer=tf.constant_initializer(1.0), trainable=False)
            return tf.layers.dense(tf.cast((wide - 4.0) * 1e9, tf.float32), 1, kernel_initializer=start)
        """,
        ["keras.layers.Dense(1, kernel_initializer=start)"],
    ),
}

# By name: the network, and a part of the reason.
LAZY = {
    "a_width_follows_an_earlier_layer": (
        """
        def net(x, training):
            x = tf.layers.dense(x, 3)
            return tf.layers.dense(x, x.shape[1].value)
        """,
        "the result of an earlier one",
    ),
    "a_variable_comes_after_a_layer": (
        """
        def net(x, training):
            x = tf.layers.dense(x, 3, kernel_initializer=start)
            return x + tf.get_variable("b", [3], initializer=start)
        """,
        "in another order",
    ),
    "a_draw_would_overtake_an_initializer": (
        """
        def net(x, training):
            x = tf.layers.dense(x, 3, kernel_initializer=start)
            return tf.layers.dense(x, 1, kernel_initializer=tf.constant_initializer(rng.randn(3, 1)))
        """,
        "in another order",
    ),
    "a_setting_follows_a_variable": (
        """
        progress = tf.Variable(0.5, trainable=False)

        def net(x, training):
            return tf.layers.batch_normalization(x, momentum=0.9 * progress, training=training)
        """,
        "follows a variable",
    ),
    "a_setting_is_computed_in_the_step": (
        """
        def net(x, training):
            return tf.layers.batch_normalization(x, momentum=tf.reduce_mean(x), training=training)
        """,
        "computed in the step",
    ),
    "a_lambda_reads_a_loop_variable": (
        """
        def net(x, training):
            for slope in (0.1, 0.2):
                x = tf.layers.dense(x, 3, activation=lambda y: tf.maximum(y, slope * y))
            return x
        """,
        "`slope`, which changes",
    ),
    "settings_change_between_layers": (
        """
        settings = {"width": 4}

        def shrink(config):
            config["width"] -= 1

        def net(x, training):
            x = tf.layers.dense(x, settings["width"])
            shrink(settings)
            return tf.layers.dense(x, settings["width"])
        """,
        "which the steps change",
    ),
    "the_network_is_picked_from_a_table": (
        """
        def small(x):
            return tf.layers.dense(x, 1)

        def net(x, training):
            return {"small": small}["small"](x)
        """,
        "not all calls of small()",
    ),
    "objects_make_variables_in_each_trace": (
        """
        class Scaled:
            def __init__(self):
                self.scale = tf.Variable(1.0)

        def make(x):
            return x * Scaled().scale

        def net(x, training):
            return [make][0](x)
        """,
        "not all calls of Scaled()",
    ),
    "a_class_inside_has_its_own_self": (
        """
        def net(x, training):
            scale = tf.Variable(1.0)

            class Scaler:
                def __call__(self, x):
                    return x * scale

            return Scaler()(tf.layers.dense(x, 1))
        """,
        "`self`",
    ),
    "layers_are_made_in_a_while_loop": (
        """
        def net(x, training):
            while x.shape[1] > 1:
                x = tf.layers.dense(x, 1)
            return x
        """,
        "`while`",
    ),
}


def program(network):
    return HEAD + dedent(network) + FRAME
