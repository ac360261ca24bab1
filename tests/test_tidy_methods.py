"""Closures that become methods, and the reasons for which they stay."""

from textwrap import dedent

import pytest

from tests.tidying import tidied

ORIGINAL = """\
class Agent:
    def __init__(self, rate, gamma):
        self.x = optimizer = None
"""
CLOSURES = """\
class Agent:
    def __init__(self, rate, gamma):
        self.x = tf.TensorSpec([3])
        optimizer = tf2_support.Adam(rate)

        def compute_loss(x):
            return net(x) * gamma

        self.compute_loss = compute_loss

        @tf2_support.numpy_step
        @tf.function(input_signature=[self.x], autograph=False)
        def train_step(x):
            optimizer.minimize(compute_loss(x))

        self.train_step = train_step
"""
USER = "def evaluate(agent):\n    return agent.compute_loss\n"


def test_closures_become_methods():
    assert tidied(CLOSURES, ORIGINAL, user=USER) == dedent("""\
        class Agent:
            def __init__(self, rate, gamma):
                self.gamma = gamma
                self.x = tf.TensorSpec([3])
                self.optimizer = tf2_support.Adam(rate)

                self.train_step = tf2_support.numpy_step(tf.function(self._train_step, \
input_signature=[self.x], autograph=False))

            def compute_loss(self, x):
                return net(x) * self.gamma

            def _train_step(self, x):
                self.optimizer.minimize(self.compute_loss(x))
        """)


def test_a_spec_that_becomes_an_attribute_is_one_in_the_signature_too():
    text = CLOSURES.replace("self.x", "spec").replace("net(x)", "net(x, spec.shape)")
    result = tidied(text, ORIGINAL, user=USER)
    assert "input_signature=[self.spec]" in result and "net(x, self.spec.shape)" in result


@pytest.mark.parametrize(
    "other",
    [
        "class Child(Agent):\n    def _train_step(self):\n        pass\n",
        "class Child(Agent):\n    def reset(self):\n        self.optimizer = None\n",
        "class Child(Agent, Mixin):\n    pass\nclass Mixin:\n    gamma = 1\n",
        "class Child(Agent, keras.Model):\n    pass\n",
        "class Child(Agent):\n    def show(self):\n        print(vars(self))\n",
        "agent.gamma *= 2\n",
        "hasattr(agent, 'optimizer')\n",
        "twin = copy.copy(agent)\n",
    ],
    ids=["method", "attribute", "mixin", "outside base", "reflection", "set outside", "tested", "copied"],
)
def test_closures_stay_beside(other):
    assert tidied(CLOSURES, ORIGINAL, user=USER, other=other) == CLOSURES


def test_the_attributes_of_an_unrelated_class_do_not_matter():
    other = "class Other:\n    def _train_step(self):\n        self.optimizer = None\n"
    assert "def _train_step(self, x)" in tidied(CLOSURES, ORIGINAL, user=USER, other=other)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.train_step = train_step\n", "self.train_step = train_step\n        keep(compute_loss)\n"),
        ("def compute_loss(x):", "def compute_loss(x, gamma=gamma):"),
        ("self.train_step = train_step\n", "self.train_step = train_step\n        gamma = f(gamma)\n"),
    ],
    ids=["a segment is handed on", "a segment binds a value", "a parameter changes"],
)
def test_closures_stay_if(old, new):
    text = CLOSURES.replace(old, new)
    assert tidied(text, ORIGINAL.replace("None", "gamma = f(gamma)"), user=USER) == text


@pytest.mark.parametrize(("method", "is_lifted"), [("__init__", True), ("build", False)])
def test_a_method_that_may_run_again_must_renew_all_that_it_leaves(method, is_lifted):
    text = CLOSURES.replace("(rate)\n", "(rate)\n        if not gamma:\n            return\n")
    result = tidied(*(each.replace("__init__", method) for each in (text, ORIGINAL)), user=USER)
    assert ("self._train_step" in result) == is_lifted


FORWARDING = """\
def compute_loss(x, y):
    return tf.square(net(x) - y)


@tf2_support.numpy_step
@tf.function(input_signature=[x, y], autograph=False)
def evaluate_loss(x, y):
    return compute_loss(x, y)


run(compute_loss, evaluate_loss)
"""


def test_a_step_that_only_forwards_wraps_its_segment():
    function = "tf.function(compute_loss, input_signature=[x, y], autograph=False)"
    assert f"evaluate_loss = tf2_support.numpy_step({function})" in tidied(FORWARDING).splitlines()


@pytest.mark.parametrize(
    "change",
    [
        ("return compute_loss(x, y)", "return compute_loss(y, x)"),
        ("def compute_loss(x, y)", "def compute_loss(y, x)"),
    ],
)
def test_a_step_stays_if_its_segment_takes_the_inputs_otherwise(change):
    assert tidied(text := FORWARDING.replace(*change)) == text
