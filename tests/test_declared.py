"""Declared layers: the same variables, in the same order, with the same training as under TF 1.15."""

from textwrap import dedent

import pytest

from tests.declared_programs import DECLARED, HEAD, LAZY, program
from tests.harness import assert_migrates
from tests.running import runner
from transforms.engine import migrate
from transforms.refine.declared.names import RESERVED

LAZY_CALLS = ("tf2_support.layer(", "tf2_support.fully_connected(", "tf2_support.conv2d(", "LayerStore")

METHODS = """
class Agent:
    def __init__(self, width):
        self.width = width
        self.x = tf.placeholder(tf.float32, [None, 4])
        with tf.variable_scope("online"):
            self.q = self._net(self.x)
        with tf.variable_scope("target"):
            target = self._net(self.x)
        self.loss = tf.reduce_mean(tf.square(self.q - tf.stop_gradient(target)))
        self.train = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)

    def _scaled(self):
        return self.width * 2

    def _net(self, x):
        # The last hidden layer is twice as wide.
        x = tf.layers.dense(x, self.width, tf.tanh, kernel_initializer=start)
        return tf.layers.dense(x, self._scaled(), kernel_initializer=start)


agent = Agent(3)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        print("RESULT", sess.run([agent.train, agent.loss], {agent.x: data})[1])
    print("RESULT", sess.run(agent.q, {agent.x: data}).sum(), [v.name for v in tf.trainable_variables()])
"""


def one_line(text):
    return " ".join(text.split()).replace("( ", "(")


def assert_declared(tmp_path, tf1_python, source, lines):
    script = tmp_path / "train.py"
    script.write_text(source)
    forms = migrate({"train.py": source}).models
    assert forms
    assert all(form.is_declared for form in forms), forms
    assert_migrates(tmp_path, runner(tf1_python).run(tmp_path).results())
    output = one_line(script.read_text())
    assert [line for line in lines if line not in output] == []
    assert [call for call in LAZY_CALLS if call in output] == []


@pytest.mark.parametrize("name", DECLARED)
def test_a_declared_model_trains_as_in_tf1(name, tmp_path, tf1_python):
    network, lines = DECLARED[name]
    assert_declared(tmp_path, tf1_python, program(network), lines)


def test_a_method_becomes_a_model_with_an_object_for_each_use(tmp_path, tf1_python):
    lines = ["class Net(tf2_support.NamedModel):", "keras.layers.Dense(agent.width,", "= Net(self)"]
    assert_declared(tmp_path, tf1_python, HEAD + METHODS, lines)


@pytest.mark.parametrize("name", LAZY)
def test_what_is_not_proven_stays_lazy_with_the_reason(name):
    network, reason = LAZY[name]
    migration = migrate({"train.py": program(network)})
    assert [(form.is_declared, reason in form.reason) for form in migration.models] == [(False, True)]
    assert "NamedModel" not in migration.outputs["train.py"]


@pytest.mark.parametrize(
    ("between", "is_shared"),
    [("", False), ('tf.get_variable("late", [], regularizer=slim.l2_regularizer(1.0))', True)],
)
def test_a_shared_function_keeps_its_record_only_if_a_later_trace_would_differ(between, is_shared):
    source = f"""
        x = tf.placeholder(tf.float32, [None, 4])
        output = tf.layers.dense(x, 1, kernel_regularizer=slim.l2_regularizer(0.1))
        loss = tf.reduce_mean(output) + tf.losses.get_regularization_loss()
        {between}
        train = tf.train.AdamOptimizer().minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(train, {{x: data}})
            print(sess.run(loss, {{x: data}}))
        """
    output = migrate({"train.py": HEAD + dedent(source)}).outputs["train.py"]
    assert ("@tf2_support.shared" in output) == is_shared


def test_layer_code_that_nothing_calls_stays_as_it_is():
    network = """
        def spare(x):
            with slim.arg_scope([slim.conv2d], stride=2) as scope:
                return slim.conv2d(x, x.shape[-1].value + len(scope), 1)

        def net(x, training):
            return slim.fully_connected(x, 1)
        """
    output = migrate({"train.py": program(network)}).outputs["train.py"]
    assert "tf2_support.FullyConnected(1)" in output
    assert "with tf2_support.arg_scope([tf2_support.conv2d], stride=2) as scope:" in output


def test_importers_follow_a_model_that_becomes_a_class():
    library = HEAD + "def build_net(x, training):\n    return tf.layers.dense(x, 2)\n"
    script = program("from nets import build_net as net")
    outputs = migrate({"nets.py": library, "train.py": script}).outputs
    assert "class Net(tf2_support.NamedModel):" in outputs["nets.py"]
    assert "from nets import Net as net" in outputs["train.py"]


def test_a_model_lists_the_variables_of_its_layers():
    import keras
    import tensorflow as tf

    from transforms.support.named_models import NamedModel
    from transforms.support.store import VariableStore

    class Net(NamedModel):
        def __init__(self):
            super().__init__(name="net")
            self.dense = keras.layers.Dense(2)
            self.frozen = keras.layers.Dense(1, trainable=False)

        def call(self, x):
            return self.frozen(self.dense(x))

    with VariableStore():
        net = Net()
        net(tf.ones([1, 3]))
    assert [weight.name for weight in net.trainable_variables] == ["net/dense/kernel:0", "net/dense/bias:0"]
    assert (len(net.weights), len(net.layers)) == (4, 2)

    attributes = {name for name in {*dir(NamedModel), *vars(NamedModel())} if not name.startswith("_")}
    assert {name for name in attributes if "_" not in name} <= RESERVED
