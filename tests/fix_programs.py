"""TF1 programs with a mistake. `<<a|b>>` is `a` as the author wrote it, and `b` once mended by hand."""

START = """\
import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
data = (np.random.RandomState(0).randn(6, 2) + 1).astype(np.float32)


def network(x, training=True):
    x = tf.layers.dense(x, 3, use_bias=False, kernel_initializer=tf.constant_initializer(data.ravel()[:6]))
    return tf.layers.batch_normalization(x, momentum=0.5, training=training)


def loss_of(x, training=True):
    return tf.reduce_mean(tf.nn.softplus(network(x, training)) ** 2)


def show_checkpoint(folder):
    for name, _ in tf.train.list_variables(folder):
        print("RESULT", name, np.sum(tf.train.load_variable(folder, name)))

"""
SESSION = """
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        sess.run(train, {x: data})
    print("RESULT", *[np.sum(value) for value in sess.run(tf.global_variables())])
"""
SLIM = """
slim.learning.train(train, "logs", number_of_steps=4)
show_checkpoint("logs")
"""
ESTIMATOR = """
estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(lambda: tf.data.Dataset.from_tensors(data).repeat(4))
show_checkpoint("model")
"""
FED = "x = tf.placeholder(tf.float32, [None, 2])\n"
UPDATES = "tf.get_collection(tf.GraphKeys.UPDATE_OPS)"

# By name: the codes to fix, and the program.
MENDED = {
    "block_that_passes_on_the_train_op": (
        "W202",
        f"""{FED}
def make_train_op(loss):
    descend = tf.train.AdamOptimizer(0.1).minimize(loss)
    with tf.control_dependencies({UPDATES}):
        return <<descend|tf.group(descend)>>

train = make_train_op(loss_of(x))
{SESSION}""",
    ),
    "block_that_passes_on_the_loss_to_slim": (
        "W202",
        f"""
loss = loss_of(tf.constant(data), False)
step = tf.train.get_or_create_global_step()
count = step.assign_add(1)
descend = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
counted = tf.group(count)
with tf.control_dependencies([descend]):
    train = <<counted|tf.group(counted)>>
{SLIM}""",
    ),
    "block_that_passes_on_a_variable_and_a_tensor": (
        "W202",
        f"""{FED}
seen = tf.Variable(0.0, trainable=False)
count = seen.assign_add(1.0)
loss = loss_of(x, False)
descend = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.control_dependencies([count, descend]):
    train = <<[seen, loss]|[tf.identity(seen), tf.identity(loss)]>>
{SESSION}""",
    ),
    "block_around_an_estimator_spec": (
        "W202",
        f"""
def model_fn(features, mode):
    loss = loss_of(features)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    with tf.control_dependencies({UPDATES}):
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=<<train|tf.group(train)>>)
{ESTIMATOR}""",
    ),
    "updates_and_step_of_a_session": (
        "W203 W204",
        f"""{FED}
class Model:
    def __init__(self):
        self.batch = tf.Variable(0, trainable=False)
        self.rate = tf.train.exponential_decay(0.3, self.batch * 6, 6, 0.5)

    def train_op(self, loss):
        optimizer = tf.train.MomentumOptimizer(self.rate, 0.5)
        pairs = optimizer.compute_gradients(loss)
        train = optimizer.apply_gradients(pairs<<|, self.batch>>)  # the update
        return <<train|tf.group(train, {UPDATES})>>

train = Model().train_op(loss_of(x))
{SESSION}""",
    ),
    "updates_of_a_train_op_for_slim": (
        "W203",
        f"""
loss = loss_of(tf.constant(data))
train = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())
<<|train = tf.group(train, {UPDATES})>>
{SLIM}""",
    ),
    "step_of_a_slim_train_op": (
        "W204",
        """
step = tf.train.get_or_create_global_step()
rate = tf.train.piecewise_constant(step, [1], [0.3, 0.01])
batches = tf.data.Dataset.from_tensors(data).repeat(4).make_one_shot_iterator()
optimizer = tf.train.GradientDescentOptimizer(rate)
train = slim.learning.create_train_op(loss_of(batches.get_next()), optimizer, global_step=<<None|step>>)
slim.learning.train(train, "logs")
show_checkpoint("logs")
""",
    ),
    "updates_and_step_of_an_estimator": (
        "W203 W204",
        f"""
def model_fn(features, mode):
    loss = loss_of(features, mode == tf.estimator.ModeKeys.TRAIN)
    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.estimator.EstimatorSpec(mode, loss=loss)
    rate = tf.train.inverse_time_decay(0.3, tf.train.get_global_step(), 1, 1.0)
    train = tf.train.AdagradOptimizer(rate).minimize(loss<<|, tf.train.get_global_step()>>)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=<<train|tf.group(train, {UPDATES})>>)
{ESTIMATOR}""",
    ),
}

# TF1 saves a metric if its variables are global rather than local.
_MADE_GLOBAL = """for total in tf.get_collection(tf.GraphKeys.METRIC_VARIABLES):
{0}    tf.get_collection_ref(tf.GraphKeys.LOCAL_VARIABLES).remove(total)
{0}    tf.add_to_collection(tf.GraphKeys.GLOBAL_VARIABLES, total)"""
METRIC_IN_ESTIMATOR = f"""
def model_fn(features, mode):
    loss = loss_of(features, False)
    mean = tf.metrics.mean(loss, name="running")
    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops={{"mean": mean}})
    <<|{_MADE_GLOBAL.format("    ")}>>
    tf.summary.scalar("running_loss", mean[1])
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

estimator = tf.estimator.Estimator(model_fn, "model", tf.estimator.RunConfig(save_summary_steps=1))
for _ in range(2):
    estimator.train(lambda: tf.data.Dataset.from_tensors(data).repeat(), steps=3)
show_checkpoint("model")
print("RESULT", estimator.evaluate(lambda: tf.data.Dataset.from_tensors(data))["mean"])
"""
MENDED["metric_of_an_estimator"] = "W208", METRIC_IN_ESTIMATOR
MENDED["metric_of_a_monitored_session"] = (
    "W208",
    f"""
for _ in range(2):
    with tf.Graph().as_default():
        loss = loss_of(tf.constant(data), False)
        _, running = tf.metrics.mean(loss, name="running")
        tf.summary.scalar("running_loss", running)
        <<|{_MADE_GLOBAL.format("        ")}>>
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())
        with tf.train.MonitoredTrainingSession(checkpoint_dir="logs", save_summaries_steps=1) as sess:
            for _ in range(3):
                sess.run([train, running])
show_checkpoint("logs")
""",
)

METRIC_IN_SLIM = """
loss = loss_of(tf.constant(data), False)
tf.summary.scalar("running_loss", tf.metrics.mean(loss, name="running")[1])
train = slim.learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.1))
slim.learning.train(train, "logs", number_of_steps=2{})
show_checkpoint("logs")
"""

_DECAY = "step = tf.Variable(0, trainable=False)\nrate = tf.train.cosine_decay(0.1, step, 9)\n"
_SGD = "tf.train.GradientDescentOptimizer"

# By name: the code, some words of the reason, and the program.
NOT_EVIDENT = {
    "block_that_only_runs": (
        "W202",
        "assigns or returns no op",
        f"""{FED}
count = tf.Variable(0).assign_add(1)
train = {_SGD}(0.1).minimize(loss_of(x, False))
with tf.control_dependencies([count]):
    print("counting")
{SESSION}""",
    ),
    "block_that_passes_on_a_variable_to_assign": (
        "W202",
        "is used as a variable",
        f"""{FED}
total = tf.Variable(0)
count = tf.Variable(0).assign_add(1)
with tf.control_dependencies([count]):
    same = total
train = same.assign_add(2)
{SESSION}""",
    ),
    "updates_of_two_networks": (
        "W203",
        "also holds updates",
        f"""{FED}
first, second = loss_of(x), loss_of(-x)
train = [{_SGD}(0.1).minimize(first), {_SGD}(0.2).minimize(second)]
{SESSION}""",
    ),
    "updates_switched_off": (
        "W203",
        "its own update_ops",
        f"loss = loss_of(tf.constant(data))\n"
        f"train = slim.learning.create_train_op(loss, {_SGD}(0.1), update_ops=[]){SLIM}",
    ),
    "updates_of_a_statement_that_also_evaluates": (
        "W203",
        "makes more than the train op",
        f"{FED}loss = loss_of(x)\ntrain, error = {_SGD}(0.1).minimize(loss), tf.sqrt(loss){SESSION}",
    ),
    "updates_made_in_the_same_statement": (
        "W203",
        "would not cure it",
        f"{FED}train = {_SGD}(0.1).minimize(loss_of(x)){SESSION}",
    ),
    "step_of_two_train_ops": (
        "W204",
        "several train ops",
        f"""{FED}{_DECAY}
first = {_SGD}(rate).minimize(loss_of(x, False))
second = {_SGD}(rate).minimize(loss_of(x, False))
train = [first, second]
{SESSION}""",
    ),
    "step_beside_another": (
        "W204",
        "already given another step",
        f"{FED}{_DECAY}train = {_SGD}(rate).minimize(loss_of(x, False), tf.Variable(0, False)){SESSION}",
    ),
    "step_that_is_loaded": (
        "W204",
        "sets the step or the rate itself",
        f"{FED}{_DECAY}train = {_SGD}(rate).minimize(loss_of(x, False)){SESSION}    step.load(3, sess)\n",
    ),
    "metric_that_the_saver_leaves_out": (
        "W208",
        "the Saver on line",
        METRIC_IN_SLIM.format(", saver=tf.train.Saver(tf.trainable_variables())"),
    ),
}
