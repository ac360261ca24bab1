"""The tidying of rewritten text: what goes, and above all what must stay."""

from textwrap import dedent, indent

import pytest

from tests.tidying import tidied


def step(body):
    return "def train_step(self, x, training):\n" + indent(dedent(body).strip("\n"), "    ") + "\n"


# The names that the user gave to values.
NAMES = "loss, is_training, scope, hidden, total = values\n"

STEPS_THAT_CHANGE = {
    "a constant": ("loss = None\nrun(x)", "run(x)"),
    "a chain of ops": ("hidden = tf.square(x)\nloss = tf.reduce_sum(hidden) * 2\nrun(x)", "run(x)"),
    "a dict": ("total = dict(loss=x)\nrun(x)", "run(x)"),
    "an iterator is still used up": ("total = list(x)", "list(x)"),
    "a variable is still made": ("loss = tf2_support.variable(0.0)", "tf2_support.variable(0.0)"),
    "a number is still drawn": ("loss = tf.random.normal([2])", "tf.random.normal([2])"),
    "a loss is still collected": ("loss = tf2_support.huber_loss(x, x)", "tf2_support.huber_loss(x, x)"),
    "a branch still runs": ("loss = tf.cond(x, f, g)", "tf.cond(x, f, g)"),
    "a draw inside an op": ("loss = x + tf.random.normal([2])", "_ = x + tf.random.normal([2])"),
    "an op that a hook finds by name": (
        "loss = tf.square(x)\nwatch('Square:0')",
        "tf.square(x)\nwatch('Square:0')",
    ),
    "one of a pair": ("loss, total = None, 1\nrun(total, total)", "total = 1\nrun(total, total)"),
    "one of two targets": ("loss = self.loss = f(x)", "self.loss = f(x)"),
    "a scope's name": ("with f() as scope:\n    run(x)", "with f():\n    run(x)"),
    "a remark stays": ("loss = None  # unused\nrun(x)", "# unused\nrun(x)"),
    "an emptied block": (
        "for i in x:\n    run(i)\nelse:\n    loss = None",
        "for i in x:\n    run(i)\nelse:\n    pass",
    ),
    "an empty try": ("try:\n    pass\nexcept:\n    pass\nrun(x)", "run(x)"),
    "a copy": ("is_training = training\nf(x, is_training)\ng(is_training)", "f(x, training)\ng(training)"),
    "a numbered copy": ("loss_2 = f(x)\nloss = loss_2\ng(loss)\nh(loss_2)", "loss = f(x)\ng(loss)\nh(loss)"),
    "a setting used once": ("params = self.params\nf(x)\ng(params)", "f(x)\ng(self.params)"),
    "a returned name": ("loss = f(x)\nreturn loss", "return f(x)"),
    "a temporary": ("x_value = x.numpy()\nprint(1, x_value)", "print(1, x.numpy())"),
    "a feed": ("feed = {'a': x}\nfeed['b'] = 1\nreturn f(**feed)", "return f(a=x, b=1)"),
    "numbers that take turns": (
        "feeds = f(1)\ng(feeds, feeds)\nfeeds_2 = f(2)\ng(feeds_2, feeds_2)",
        "feeds = f(1)\ng(feeds, feeds)\nfeeds = f(2)\ng(feeds, feeds)",
    ),
    "a number on what a comprehension reads": (
        "feeds = f(1)\ng([feeds for i in x])\nfeeds_2 = f(2)\ng([feeds_2 for i in x])",
        "feeds = f(1)\ng([feeds for i in x])\nfeeds = f(2)\ng([feeds for i in x])",
    ),
    "brackets": ("f(x, training=(training))", "f(x, training=training)"),
    "a collection of variables": (
        "f(tf2_support.get_collection('variables', 'a'))",
        "f(tf2_support.global_variables('a'))",
    ),
    "updates that nothing makes": (
        "tf.GradientTape()\ntf2_support.apply_updates(tf2_support.get_collection('update_ops'))",
        "tf.GradientTape()",
    ),
}

STEPS_THAT_STAY = {
    "read by a closure": "loss = f(x)\nreturn lambda: loss",
    "a probe": "try:\n    x.shape[3]\nexcept IndexError:\n    run(x)",
    "read by reflection": "loss = 1\nprint(locals())",
    "a global": "global loss\nloss = 1",
    "a copy of what changes": "total = x\nx = f(x)\ng(total, x)",
    "a copy from the turn before": (
        "for i in x:\n    hidden = f(i)\n    if i:\n        g(total)\n    total = hidden"
    ),
    "a copy that a lambda would hide": "is_training = training\nf(lambda training: is_training + training)",
    "settings that may be changed": "params = self.params\nf(params)\ng(params)",
    "a temporary read before an update": "x_value = x.numpy()\nprint(update(), x_value)",
    "a temporary that may not be needed": "x_value = draw()\nprint(training and x_value)",
    "a feed used twice": "feed = {'a': x}\nf(**feed)\ng(**feed)",
    "a feed made before a call": "feed = {'a': draw()}\nf(draw(), g(**feed))",
    "numbers that overlap": "feeds = f(1)\nfeeds_2 = f(2)\ng(feeds, feeds_2, feeds, feeds_2)",
    "a number on what a closure reads": (
        "feeds = f(1)\ng(lambda: feeds, feeds)\nfeeds_2 = f(2)\ng(feeds_2, feeds_2)"
    ),
    "updates of batch norm": (
        "tf.GradientTape()\ntf2_support.batch_norm(x)\n"
        "tf2_support.apply_updates(tf2_support.get_collection('update_ops'))"
    ),
}


@pytest.mark.parametrize("name", STEPS_THAT_CHANGE)
def test_step_is_tidied(name):
    before, after = STEPS_THAT_CHANGE[name]
    assert tidied(step(before), NAMES) == step(after)


@pytest.mark.parametrize("name", STEPS_THAT_STAY)
def test_step_stays(name):
    assert tidied(step(STEPS_THAT_STAY[name]), NAMES) == step(STEPS_THAT_STAY[name])


def test_a_property_is_still_read():
    model = "class Model:\n    @property\n    def cost(self):\n        return build()\n"
    assert tidied(step("loss = self.cost"), NAMES, model=model) == step("_ = self.cost")


def test_what_the_user_left_unread_is_theirs():
    original = "def main():\n    unused = 1\n    config = 2\n    tf.Session(config)\n    run()\n"
    rewritten = "def main():\n    unused = 1\n    config = 2\n    run()\n"
    assert tidied(rewritten, original) == "def main():\n    unused = 1\n    run()\n"


def test_a_result_that_is_no_longer_unpacked_gets_no_name():
    original = "def main():\n    _, loss = sess.run(ops)\n    a, b = f()\n"
    rewritten = "def main():\n    loss = train_step()\n    a, b = f()\n"
    assert tidied(rewritten, original) == rewritten.replace("loss = ", "")


def test_a_segment_with_one_caller_is_inlined_with_its_comments():
    rewritten = """
        def compute_loss(logits, y):
            # The mean.
            total = f(logits, y)
            return total / 2


        def train_step(x, y):
            with tape:
                loss = compute_loss(x, y)
            minimize(loss)
        """
    assert tidied(rewritten, NAMES) == dedent("""\
        def train_step(x, y):
            with tape:
                # The mean.
                total = f(x, y)
                loss = total / 2
            minimize(loss)
        """)


@pytest.mark.parametrize(
    ("decorator", "body", "rest"),
    [
        ("@tf2_support.shared\n", "return f(x) + 1", "g(loss)"),
        ("", "return f(x) + hidden", "hidden = g(loss)\n    g(hidden)"),
        ("", "total = f(x)\n    return total + total", "g(loss, total)"),
        ("", "x += 1\n    return f(x)", "g(loss, x)"),
        ("", "return f(x) + 1", "g(loss, compute_loss)"),
    ],
    ids=[
        "it has state",
        "it reads a hidden name",
        "it hides a name",
        "it changes its input",
        "it is passed on",
    ],
)
def test_a_segment_stays_if(decorator, body, rest):
    text = f"{decorator}def compute_loss(x):\n    {body}\n\n\n"
    text += f"def train_step(x):\n    loss = compute_loss(x)\n    {rest}\n"
    assert tidied(text, NAMES) == text


CHAIN = """\
@tf2_support.shared
def compute_hidden(x):
    return net(x)


def compute_loss(hidden, y):
    return tf.square(hidden - y)


def evaluate_loss(x, y):
    hidden = compute_hidden(x)
    return compute_loss(hidden, y)


def train_step(x, y):
    hidden = compute_hidden(x)
    loss = compute_loss(hidden, y)
    minimize(loss)
"""


def test_a_forward_pass_that_steps_repeat_is_written_once():
    text = tidied(CHAIN, NAMES)
    assert "def compute_loss(x, y):\n    hidden = compute_hidden(x)\n" in text
    assert text.count("= compute_hidden(") == 1 and text.count("compute_loss(x, y)") == 3


def test_a_result_that_a_step_needs_is_not_hidden_from_it():
    text = CHAIN.replace("minimize(loss)", "minimize(loss, hidden)")
    assert tidied(text, NAMES) == text


@pytest.mark.parametrize(("hidden", "may_move"), [("tf.square(x) + 1", True), ("net(x) + 1", False)])
def test_a_build_keeps_the_order_in_which_models_create_their_variables(hidden, may_move):
    text = CHAIN.replace("@tf2_support.shared\n", "").replace("net(x)", hidden) + dedent("""

        @tf2_support.shared
        def compute_other(y):
            return other(y)


        def create_variables(x, y):
            hidden = compute_hidden(x)
            compute_other(y)
            compute_loss(hidden, y)
        """)
    assert ("compute_hidden(x)\n    compute_other(y)" not in tidied(text, NAMES)) == may_move


def test_a_value_that_a_notebook_shows_stays():
    assert tidied("w.shape\n", "w.get_shape()\n") == "w.shape\n"


def test_only_the_imports_that_the_rewrite_orphaned_go():
    original = "import os, sys\nimport time\nimport tensorflow as tf\n\nKeys = tf.a\ntf.b(os, sys, Keys)\n"
    rewritten = "import os, sys\nimport time\nimport tensorflow as tf\n\nKeys = tf2_support.Mode\nf(sys)\n"
    assert tidied(rewritten, original) == "import sys\nimport time\n\nf(sys)\n"


@pytest.mark.parametrize(
    "user", ["from train import *\nos.sep\n", "import train\ntrain.os\n", "from train import os\n"]
)
def test_an_import_that_another_module_takes_stays(user):
    assert tidied("import os\nf()\n", "import os\nf(os)\n", user=user) == "import os\nf()\n"


def test_an_import_that_defines_flags_stays():
    settings = "flags.DEFINE_string('a', '', '')\n"
    text = "import settings\nf()\n"
    assert tidied(text, "import settings\nf(settings)\n", settings=settings) == text


@pytest.mark.parametrize(
    ("helper", "is_dropped"),
    [
        ("return tf.square(x) - w[0]", True),
        ("return w.assign_add(x)", True),
        ("return x if training else -x", False),
        ("for _ in range(2):\n        x = tf.square(x)\n    return x", False),
        ("return tf2_support.dropout(x)", False),
        ("return tf.map_fn(square, x)", False),
        ("return imported(x)", False),
        ("return x.method()", False),
        ("return len(x)", False),
    ],
)
def test_autograph_stays_off_unless_it_has_nothing_to_convert(helper, is_dropped):
    own = f"w = tf.Variable([1.0])\n\n\ndef helper(x):\n    {helper}\n\n\n"
    text = own + "@tf.function(autograph=False)\ndef train_step(x):\n    return helper(x)\n"
    assert tidied(text, own) == (text.replace("(autograph=False)", "") if is_dropped else text)


def test_an_added_statement_joins_the_paragraph_above_and_the_users_paragraphs_stay():
    original = "x = old(1)\n\ny = old(2)\n\nrun(x, y)\n"
    rewritten = "x = new(1)\n\ny = new(2)\n\n\nmodel = Model()\n\n\nrun(x, y, model, model)\n"
    assert (
        tidied(rewritten, original)
        == "x = new(1)\n\ny = new(2)\nmodel = Model()\n\nrun(x, y, model, model)\n"
    )


def test_a_docstring_moves_with_its_function():
    function = 'def f():\n    """One.\n\n    Two.\n    """\n'
    original = "with session:\n" + indent(function, "    ")
    assert tidied('def f():\n    """One.\n\n        Two.\n        """\n', original) == function


def test_new_strings_take_the_quotes_of_the_file():
    original = """f('a', 'b', 'c', "own")  # it's\n"""
    rewritten = """f('a', "own", "new", "it's", f"{d['k']}")  # it's "x"\n"""
    assert tidied(rewritten, original) == rewritten.replace('"new"', "'new'")


HOLLOW = "with tf2_support.name_scope('inputs'):\n    x = tf.TensorSpec([3])\n"
RESUMED = "with tf2_support.name_scope('inputs', resume=True):\n    f(x)\n"


def test_a_scope_with_only_specs_goes_and_the_block_that_resumed_it_opens_it():
    assert tidied(HOLLOW + "f({'inputs': x})\n") == "x = tf.TensorSpec([3])\nf({'inputs': x})\n"
    assert tidied(HOLLOW + RESUMED) == "x = tf.TensorSpec([3])\n" + RESUMED.replace(", resume=True", "")


@pytest.mark.parametrize(
    "text",
    [
        HOLLOW + RESUMED * 2,
        HOLLOW + "tf2_support.variable(x, name='Inputs')\n",
        HOLLOW + "    w = tf2_support.variable(1)\nf(w, x)\n",
        HOLLOW.replace("[3]", "shape_of(make_layer())") + "f(x)\n",
        HOLLOW.replace("inputs", "layer1") + "f(x)\n",
    ],
    ids=["resumed twice", "a namesake", "a variable", "a call", "a name that may be computed"],
)
def test_a_scope_stays_with(text):
    assert tidied(text) == text


def test_a_keras_loss_is_made_once_above_the_comments_of_its_first_user():
    loss = "keras.losses.Huber(delta=2.0)"
    text = (
        f"# Fit.\ndef fit(x):\n    return {loss}(x, x) + {loss}(x, 1) + keras.losses.Huber(delta=x)(x, x)\n"
    )
    assert tidied(text) == f"loss_fn = {loss}\n\n\n" + text.replace(loss, "loss_fn")


def test_a_step_keeps_its_own_name_where_the_program_named_the_op():
    original = "def build():\n    loss = f()\n    return Model(loss)\n"
    text = "def build():\n    def evaluate_loss():\n        return f()\n\n"
    assert tidied(text + "    loss = evaluate_loss\n    return Model(loss)\n", original) == (
        text + "    return Model(evaluate_loss)\n"
    )
