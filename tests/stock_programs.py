"""TF1 programs whose uses have an exact stock form, and those whose uses do not."""

START = """\
import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
rng = np.random.RandomState(0)
data = rng.randn(6, 4).astype(np.float32)
classes = np.array([0, 1, 2, 2, 1, 0])


def start(shape, dtype=None, partition_info=None):
    return np.cos(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)

"""


def _training(name, optimizer, update="minimize(loss)"):
    return f"""
def {name}():
    x = tf.placeholder(tf.float32, [None, 4])
    rate = tf.placeholder_with_default(0.5, [])
    step = tf.Variable(0, trainable=False)
    w = tf.Variable(rng.randn(4, 3), dtype=tf.float32)
    idle = tf.Variable(1.0)
    loss = tf.reduce_mean(tf.tanh(tf.matmul(x, w)) ** 2)
    decayed = tf.train.exponential_decay(0.3, step, 2, 0.5)
    optimizer = tf.train.{optimizer}
    train = optimizer.{update}
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for i in range(5):
            sess.run(train, {{x: data, rate: 0.3 / (i + 1)}})
        print("RESULT {name}", sess.run(step), sess.run(idle), *sess.run(w).ravel())

tf.reset_default_graph()
{name}()
"""


_CLIPPED = "apply_gradients([(g, v) for g, v in optimizer.compute_gradients(loss) if g is not None], step)"
_RUN = """
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        print("RESULT", *sess.run([train, {}], {{x: data}})[1:])
"""
_LOGITS = """
x = tf.placeholder(tf.float32, [None, 4])
logits = tf.layers.dense(x, 3, kernel_initializer=start)
hot = tf.one_hot(classes, 3)
"""
_SGD = "train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)"

# By name: what the output must say, the support names that it must not use, and the program.
EXACT = {
    "optimizers": (
        ["SGD(1.0)", "momentum=0.5, nesterov=True", "Adagrad(0.3, epsilon=0.0)", "# TF1's epsilon"],
        "GradientDescent Momentum Adam Adagrad Adadelta",
        _training("descent", "GradientDescentOptimizer(1)", "minimize(loss, step)")
        + _training(
            "momentum", "MomentumOptimizer(0.3, 0.5, use_nesterov=True)", "minimize(loss, var_list=[w])"
        )
        + _training("scheduled_adam", "AdamOptimizer(decayed, 0.5, beta2=0.9)", _CLIPPED)
        + _training("fed_adam", "AdamOptimizer(rate, epsilon=0.01)")
        + _training("adagrad", "AdagradOptimizer(0.3)")
        + _training("adadelta", "AdadeltaOptimizer(50.0, 0.9)"),
    ),
    "sparse_descent_with_checkpoints": (
        ["keras.optimizers.SGD(lambda: rate)", "tf.nn.embedding_lookup(table"],
        "GradientDescent embedding_lookup",
        """
x = tf.placeholder(tf.float32, [None, 4])
rate = tf.Variable(0.2, trainable=False)
table = tf.get_variable("table", [4, 4], initializer=start)
loss = tf.reduce_sum((tf.nn.embedding_lookup(table, classes) - x) ** 2)
train = tf.train.GradientDescentOptimizer(rate).minimize(loss, tf.train.get_or_create_global_step())
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train, {x: data})
        rate.load(0.05, sess)
    path = tf.train.Saver().save(sess, "./model")
for name, _ in tf.train.list_variables(path):
    print("RESULT", name, np.sum(tf.train.load_variable(path, name)))
""",
    ),
    "descent_in_estimators": (
        [
            "self.optimizer = keras.optimizers.SGD(0.1)",
            "self.optimizer.learning_rate = rate",
            "SparseCategorical",
        ],
        "GradientDescent sparse_softmax_cross_entropy",
        """
def loss_of(features, labels):
    logits = tf.layers.dense(features, 3, kernel_initializer=start)
    return tf.losses.sparse_softmax_cross_entropy(labels, logits)

def fixed(features, labels, mode):
    loss = loss_of(features, labels)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

def decaying(features, labels, mode, params):
    loss = loss_of(features, labels)
    step = tf.train.get_global_step()
    rate = tf.train.exponential_decay(params["rate"], step, 2, 0.5)
    sgd = tf.train.GradientDescentOptimizer(rate)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=sgd.minimize(loss, step))

def batches():
    return tf.data.Dataset.from_tensors((data, classes))

def report(estimator):
    for _ in range(2):
        estimator.train(lambda: batches().repeat(), steps=3)
        print("RESULT", *[estimator.evaluate(batches)[key] for key in ("loss", "global_step")])
    print("RESULT", *estimator.get_variable_names())

report(tf.estimator.Estimator(fixed, "fixed"))
report(tf.estimator.Estimator(decaying, "decaying", params={"rate": 0.5}))
""",
    ),
    "steps_that_find_no_input_do_not_count": (
        ["keras.optimizers.Adam(", "step.assign_add(1)"],
        "Adam",
        """
batches = tf.data.Dataset.from_tensor_slices(data).batch(4).make_initializable_iterator()
step = tf.Variable(0, trainable=False)
w = tf.Variable(tf.ones([4, 2]))
train = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_mean(tf.matmul(batches.get_next(), w) ** 2), step)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(batches.initializer)
        try:
            while True:
                sess.run(train)
        except tf.errors.OutOfRangeError:
            print("RESULT", sess.run(step), *sess.run(w).ravel())
""",
    ),
    "layers_made_by_the_step_are_made_once": (
        ["keras.optimizers.Adam("],
        "Adam",
        f"""
def layer(x):
    return tf.matmul(x, tf.Variable(start([4, 4])))

x = tf.placeholder(tf.float32, [None, 4])
loss = tf.reduce_mean(layer(tf.tanh(layer(x))) ** 2)
train = tf.train.AdamOptimizer(0.1).minimize(loss)
print("RESULT", *[v.name for v in tf.trainable_variables()])
{_RUN.format("loss")}""",
    ),
    "losses": (
        ["Huber(delta=0.3)", "label_smoothing=0.2", "tf.stop_gradient(teacher)", "(hot, logits)"],
        """mean_squared_error absolute_difference huber_loss sigmoid_cross_entropy softmax_cross_entropy
        sparse_softmax_cross_entropy slim_mean_squared_error slim_absolute_difference
        slim_sigmoid_cross_entropy slim_softmax_cross_entropy slim_sparse_softmax_cross_entropy""",
        f"""{_LOGITS}
teacher = tf.nn.softmax(tf.layers.dense(x * x, 3, kernel_initializer=start))
parts = [
    tf.losses.mean_squared_error(np.eye(3, dtype=int)[classes], logits),
    tf.losses.absolute_difference(labels=hot, predictions=logits, weights=1.0),
    tf.losses.huber_loss(hot, logits, delta=0.3),
    tf.losses.sigmoid_cross_entropy(hot, logits, label_smoothing=0.2),
    tf.losses.softmax_cross_entropy(hot, logits, label_smoothing=0.2),
    tf.losses.softmax_cross_entropy(teacher, logits),
    tf.losses.sparse_softmax_cross_entropy(classes, logits),
    tf.losses.sparse_softmax_cross_entropy(classes[:, None], logits),
    tf.losses.mean_squared_error(x[:, 0], tf.reshape(tf.layers.dense(x, 1, kernel_initializer=start), [-1])),
    slim.losses.mean_squared_error(logits, hot),
    slim.losses.absolute_difference(logits, hot),
    slim.losses.sigmoid_cross_entropy(logits, hot),
    slim.losses.softmax_cross_entropy(logits, hot),
    slim.losses.sparse_softmax_cross_entropy(logits, classes),
]
loss = tf.add_n(parts)
{_SGD}
{_RUN.format("tf.stack(parts)")}""",
    ),
    "total_loss_and_regularizers": (
        ["L2(0.3 / 2)", "L1(0.1)", "L1L2(l1=0.1, l2=(2 * decay) / 2)", "# Halved"],
        "get_total_loss l1_regularizer l2_regularizer l1_l2_regularizer mean_squared_error apply_updates",
        f"""
decay = 0.05
x = tf.placeholder(tf.float32, [None, 4])
with slim.arg_scope([slim.fully_connected], weights_initializer=start):
    h = slim.fully_connected(x, 4, weights_regularizer=slim.l2_regularizer(0.3))
    h = slim.fully_connected(h + x, 4, weights_regularizer=slim.l1_regularizer(0.1))
    h = slim.fully_connected(h + x, 4, None, weights_regularizer=slim.l1_l2_regularizer(0.1, 2 * decay))
error = tf.losses.mean_squared_error(x, h)
tf.losses.absolute_difference(x, h)
loss = 2 * tf.losses.get_total_loss()
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    {_SGD}
{_RUN.format("loss, error")}""",
    ),
    "layers_without_weights": (
        ['strides=2, padding="VALID"', "rate=1 - 0.25"],
        "max_pool2d avg_pool2d flatten one_hot_encoding softmax dropout gradients",
        f"""
x = tf.placeholder(tf.float32, [None, 4])
w = tf.get_variable("w", [4, 20], initializer=start)
image = tf.reshape(tf.matmul(x, w), [-1, 5, 4, 1])
pooled = slim.avg_pool2d(slim.max_pool2d(image, (2, 1), scope="pool"), 3, 1, "SAME")
loss = tf.reduce_sum(slim.softmax(slim.flatten(pooled)) * slim.one_hot_encoding(classes, 4))
train = w.assign_sub(tf.gradients(loss, [w])[0])
kept = slim.dropout(tf.ones([200, 200]), 0.25)
{_RUN.format("loss, tf.reduce_max(kept), tf.round(10 * tf.reduce_mean(kept))")}""",
    ),
    "initializers": (
        ["TruncatedNormal(stddev=1.0)", "RandomUniform(minval=0.0, maxval=1.0)", "# TF1's default"],
        """truncated_normal_initializer random_normal_initializer random_uniform_initializer
        variance_scaling_initializer xavier_initializer glorot_normal_initializer he_normal_initializer
        he_uniform_initializer lecun_normal_initializer lecun_uniform_initializer
        glorot_uniform_initializer""",
        "".join(
            f'tf.get_variable("w{i}", [600, 1000], initializer={initializer})\n'
            for i, initializer in enumerate(
                [
                    *("tf.truncated_normal_initializer()", "tf.random_uniform_initializer()"),
                    *("tf.random_normal_initializer(1.0, 3.0)", "tf.variance_scaling_initializer(5.0)"),
                    *("slim.xavier_initializer()", "tf.glorot_uniform_initializer()"),
                    *("tf.glorot_normal_initializer()", "tf.initializers.he_normal()"),
                    *("tf.initializers.he_uniform()", "tf.initializers.lecun_normal()"),
                    "tf.initializers.lecun_uniform()",
                ]
            )
        )
        + """
x = tf.placeholder(tf.float32, [None, 4])
loss = tf.reduce_sum(x * tf.Variable(1.0))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: data})
    for value in sess.run(tf.trainable_variables())[:-1]:
        # Quantiles, on a scale on which the tolerance of 2e-4 comes to 1%.
        print("RESULT", *[50 + np.log(np.quantile(np.abs(value), q)) for q in (0.7, 0.99)])
""",
    ),
    "plain_variables_of_a_script": (
        [
            "variables = [w, b]",
            "tf.name_scope(",
            'name="global_step"',
            "learning_rate = tf.reshape(rate, [])",
        ],
        "variable trainable_variables name_scope get_or_create_global_step GradientDescent",
        """
x = tf.placeholder(tf.float32, [None, 4])
rate = tf.placeholder(tf.float32)
step = tf.train.get_or_create_global_step()
with tf.name_scope("model"):
    w = tf.Variable(rng.randn(4, 3), dtype=tf.float32, name="w")
    b = tf.Variable(tf.zeros([3]))
    scale = tf.Variable(2.0, False)
loss = tf.reduce_mean((scale * tf.matmul(x, w) + b) ** 2)
train = tf.train.GradientDescentOptimizer(rate).minimize(loss, step)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for i in range(3):
        print("RESULT", sess.run([train, loss], {x: data, rate: 0.1 / (1 + i)})[1], sess.run(step))
""",
    ),
    "plain_variables_from_helpers_and_under_conditions": (
        ["tape.watched_variables()"],
        "variable trainable_variables VariableStore LayerStore Adam",
        """
def weight(shape):
    return tf.Variable(start(shape))

for width in (2, 3):
    graph = tf.Graph()
    with graph.as_default():
        x = tf.placeholder(tf.float32, [None, 4])
        weights = {"first": weight([4, width]), "second": weight([width]), "third": weight([width])}
        h = tf.matmul(x, weights["first"])
        h = tf.cond(tf.reduce_sum(x) > 0, lambda: h * weights["second"], lambda: h)
        h = tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, tf.tanh(h + weights["third"])), [0, h])[1]
        loss = tf.reduce_mean(h ** 2)
        train = tf.train.AdamOptimizer(0.1).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(3):
                print("RESULT", sess.run([train, loss], {x: data})[1])
""",
    ),
}


def _script(model="", loss="tf.reduce_mean(tf.matmul(x, w) ** 2)", train=_SGD, after=""):
    return f"""
x = tf.placeholder(tf.float32, [None, 4])
w = tf.Variable(tf.ones([4, 3]))
step = tf.Variable(0, trainable=False)
{model}
loss = {loss}
{train}
{_RUN.format("loss")}    {after}
"""


_ADAM = "train = tf.train.AdamOptimizer().minimize(loss)"
_DENSE = "logits = tf.layers.dense(x, 3{})\nhot = tf.one_hot(classes, 3)"
_SQUARED = "tf.losses.mean_squared_error(hot, logits{})"
_NORMAL = "tf.random_normal_initializer()"

# By name: the support name that must stay, and the program. It goes if each `<<a|b>>` is `b` rather than `a`.
NOT_EXACT = {
    "momentum_under_a_changing_rate": (
        "Momentum",
        _script(
            "rate = <<tf.train.cosine_decay(0.1, step, 9)|0.1>>",
            train="train = tf.train.MomentumOptimizer(rate, 0.9).minimize(loss, step)",
        ),
    ),
    "momentum_with_a_rate_from_anywhere": (
        "Momentum",
        _script(
            "import settings\nrate = <<settings.rate|float(settings.rate)>>",
            train="train = tf.train.MomentumOptimizer(rate, 0.9).minimize(loss)",
        ),
    ),
    "sparse_gradients": ("Adam", _script(loss="tf.reduce_sum(<<tf.gather(w, classes)|w>>) + x", train=_ADAM)),
    "slots_in_checkpoints": ("Adam", _script(train=_ADAM, after="<<tf.train.Saver().save(sess, 'm')|>>")),
    "slots_in_a_list": ("Adam", _script(train=_ADAM, after="<<print(tf.global_variables())|>>")),
    "slots_that_start_again": (
        "Adam",
        _script(train=_ADAM, after="<<sess.run(tf.global_variables_initializer())|>>"),
    ),
    "wide_layers": ("Adam", _script("v = tf.Variable(tf.zeros([<<4 * 64|64>>, 3]))", train=_ADAM)),
    "two_lists_of_variables": (
        "GradientDescent",
        _script(
            "v = tf.Variable(1.0)",
            "tf.reduce_sum(v * tf.matmul(x, w))",
            "sgd = tf.train.GradientDescentOptimizer(0.1)\n"
            "first = sgd.minimize(loss, var_list=[w])\n"
            "<<second = sgd.minimize(loss, var_list=[v])|second = tf.no_op()>>\n"
            "train = tf.group(first, second)",
        ),
    ),
    "training_what_is_not_trainable": (
        "GradientDescent",
        _script(
            "v = tf.Variable(1.0<<, trainable=False|>>)",
            "tf.reduce_sum(v * x)",
            "train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=[v])",
        ),
    ),
    "weighted_loss": ("mean_squared_error", _script(_DENSE.format(""), _SQUARED.format("<<, hot|>>"))),
    "summed_loss": (
        "mean_squared_error",
        _script(_DENSE.format(""), _SQUARED.format("<<, reduction=tf.losses.Reduction.SUM|>>")),
    ),
    "collected_loss": (
        "mean_squared_error",
        _script(_DENSE.format(""), _SQUARED.format("") + "<< + tf.add_n(tf.get_collection('losses'))|>>"),
    ),
    "loss_of_a_scalar": (
        "mean_squared_error",
        _script(loss="tf.losses.mean_squared_error(x[0, 0], <<tf.reduce_sum|tf.tanh>>(tf.matmul(x, w)))"),
    ),
    "labels_of_unknown_rank": (
        "mean_squared_error",
        _script(_DENSE.format("") + "\nhot = <<tf.squeeze|tf.identity>>(x[:, :3])", _SQUARED.format("")),
    ),
    "softmax_applied_twice": (
        "softmax_cross_entropy",
        _script(_DENSE.format(""), "tf.losses.softmax_cross_entropy(hot, tf.nn.<<softmax|relu>>(logits))"),
    ),
    "softmax_as_an_activation": (
        "softmax_cross_entropy",
        _script(_DENSE.format(", tf.nn.<<softmax|relu>>"), "tf.losses.softmax_cross_entropy(hot, logits)"),
    ),
    "softmax_inside_an_activation": (
        "softmax_cross_entropy",
        _script(
            "def sharpened(h):\n    h = tf.nn.<<softmax|relu>>(2 * h)\n    return h\n"
            + _DENSE.format(", sharpened"),
            "tf.losses.softmax_cross_entropy(hot, logits)",
        ),
    ),
    "total_of_two_towers": (
        "get_total_loss",
        _script(
            "def tower(x):\n    tf.losses.mean_squared_error(x, x * w[:, 0])\n"
            "    return tf.losses.get_total_loss()",
            "tower(x)<< + tower(-x)|>>",
        ),
    ),
    "total_in_a_loop": (
        "get_total_loss",
        _script(
            "<<for _ in range(3)|with tf.name_scope('once')>>:\n"
            "    tf.losses.mean_squared_error(x, x * w[:, 0])\n    total = tf.losses.get_total_loss()",
            "total",
        ),
    ),
    "scale_that_is_a_tensor": (
        "l2_regularizer",
        _script(loss="tf.reduce_sum(x) + slim.l2_regularizer(<<x[0, 0]|0.1>>)(w)"),
    ),
    "scale_of_zero": ("l2_regularizer", _script("print(slim.l2_regularizer(<<0.0|0.1>>)(1.0) is None)")),
    "shared_initializer": (
        "random_normal_initializer",
        _script(f"<<start = {_NORMAL}|>>\nv = tf.get_variable('v', [3], initializer=<<start|{_NORMAL}>>)"),
    ),
    "glorot_against_the_initializer_of_a_scope": (
        "xavier_initializer",
        _script(
            "with tf.variable_scope('model'<<, initializer=start|>>):\n"
            "    h = tf.layers.dense(x, 3, kernel_initializer=slim.xavier_initializer())",
            "tf.reduce_sum(h)",
        ),
    ),
    "seeded_initializer": (
        "random_normal_initializer",
        _script(f"<<tf.set_random_seed(1)|>>\nv = tf.get_variable('v', [3], initializer={_NORMAL})"),
    ),
    "pooling_under_an_arg_scope": (
        "max_pool2d",
        _script(
            "def defaults():\n"
            "    with slim.arg_scope([slim.<<max_pool2d|conv2d>>], **dict([('padding', 'SAME')])) as scope:\n"
            "        return scope\n"
            "with slim.arg_scope(defaults()):\n"
            "    h = slim.max_pool2d(x[None, :, :, None], 3)",
            "tf.reduce_sum(h) * tf.reduce_sum(w)",
        ),
    ),
    "table_in_shards": (
        "embedding_lookup",
        _script(loss="tf.reduce_sum(x) + tf.nn.embedding_lookup(<<[w, w]|w>>, classes)"),
    ),
    "updates_of_batch_norm": (
        "apply_updates",
        _script(
            loss="tf.reduce_sum(tf.layers.<<batch_normalization|dropout>>(x, training=True) * w[:, 0])",
            train=f"with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):\n    {_SGD}",
        ),
    ),
    "variable_that_is_asked_its_name": ("variable", _script(after="for v in [w]: print(v.<<name|shape>>)")),
    "variable_that_is_compared": ("variable", _script(after="print(w <<in|is>> [step])")),
    "variable_as_a_key": ("variable", _script(after="print({<<w|'w'>>: 1})")),
    "variable_that_is_added_to": (
        "variable",
        _script("v = tf.Variable(1.0)\nu = v\nu <<+=|= u +>> 1.0", "u * tf.reduce_sum(x)"),
    ),
    "variable_made_in_the_step": (
        "variable",
        _script(
            "def layer(x):\n    return x * <<tf.Variable(1.0)|w[0, 0]>>",
            "tf.reduce_sum(layer(x))",
        ),
    ),
}
