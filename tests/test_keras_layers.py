"""tf.keras in graph code, against real TF 1.15: single layers first, then whole programs."""

import pickle
from textwrap import dedent, indent

import numpy as np
import pytest

from tests.harness import assert_migrates, migrate_fully
from tests.running import runner
from tests.trees import write_tree
from transforms.bundle import bundle, bundled_names
from transforms.engine import migrate

START = """\
import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K
from tensorflow.keras import layers as L

def start(shape, dtype=None):
    return np.cos(np.arange(np.prod(shape), dtype=np.float32) * 1.7).reshape(shape) * 0.5

class Block(L.Layer):
    def __init__(self, **kwargs):
        super(Block, self).__init__(**kwargs)
        self.parts = [L.Dense(3, kernel_regularizer="l2"), L.BatchNormalization(momentum=0.5)]

    def build(self, shape):
        self.gain = self.add_weight("gain", [int(shape[-1])], initializer=start, regularizer="l1")
        self.last = L.Dense(2, kernel_initializer=start)

    def call(self, x):
        self.add_loss(tf.reduce_mean(x) ** 2, inputs=True)
        return self.last(self.parts[1](self.parts[0](x * self.gain)))

class Net(keras.Model):
    def __init__(self):
        super(Net, self).__init__()
        self.scale = tf.Variable(2.0, name="scale")
        self.block = Block()

    def call(self, x, training=False):
        return self.block(x) * self.scale
"""

# Each is given rows (4, 5), images (4, 6, 6, 2), steps (4, 3, 5) and ids (4, 3), and gives tensors or lists.
CASES = {
    "dense": """
        with tf.variable_scope("net", initializer=tf.ones_initializer()):
            h = L.Dense(3, "softmax")(L.Dense(4, activation="hard_sigmoid", use_bias=False)(rows))
        with tf.variable_scope("net", reuse=True):
            frozen = L.Dense(2, "selu", trainable=False)
            return frozen(h), frozen(h * 2), frozen.weights, frozen.trainable_weights, [frozen.kernel]
        """,
    "names_beside_tf_layers": """
        h = tf.layers.Dense(2)(tf.layers.dense(L.Dense(3)(rows), 2))
        return L.Dense(2, name="dense")(L.Dense(2)(h)), L.Dense(2, "softmax")(steps)
        """,
    "float64": "return L.BatchNormalization()(L.Dense(2)(tf.cast(rows, tf.float64)), training=True)",
    "convolutions": """
        h = L.Conv2D(3, 3, 2, "same", activation="elu")(L.ZeroPadding2D(((1, 0), (0, 1)))(images))
        h = L.DepthwiseConv2D(2, depth_multiplier=2)(L.Conv2DTranspose(2, 3, strides=2)(h))
        h = L.SeparableConv2D(2, 2, dilation_rate=2)(L.Cropping2D(1)(L.UpSampling2D()(h)))
        causal = L.Conv1D(2, 2, padding="causal", dilation_rate=2)(steps)
        return h, causal, L.SeparableConv1D(2, 2)(steps), L.Convolution3D(2, 2)(images[..., None])
        """,
    "pooling_and_shapes": """
        pools = [L.MaxPool2D(), L.AveragePooling2D(4, padding="same"), L.GlobalAvgPool2D()]
        pools.append(L.GlobalMaxPool2D())
        shapes = [L.Flatten(), L.Flatten("channels_first"), L.Reshape((18, 4)), L.Permute((3, 1, 2))]
        ones = [L.MaxPooling1D(), L.GlobalMaxPooling1D(), L.GlobalAveragePooling1D(), L.UpSampling1D()]
        return [f(images) for f in pools + shapes], [f(steps) for f in ones], L.RepeatVector(2)(rows)
        """,
    "activations": """
        layers = [L.LeakyReLU(), L.LeakyReLU(alpha=0.1), L.ELU(0.5), L.PReLU(shared_axes=[1]), L.Softmax(1)]
        layers += [L.ReLU(0.5, 0.1, 0.2), L.Activation("softplus")]
        layers += [L.Lambda(lambda x, n: x * n, arguments={"n": 2})]
        layers += [L.LayerNormalization(), L.LayerNormalization([1, 2], scale=False), L.Dropout(0.5)]
        return [f(steps) for f in layers + [L.GaussianNoise(1.0), L.SpatialDropout1D(0.5)]]
        """,
    "merges": """
        kinds = [L.Add(), L.Subtract(), L.Multiply(), L.Average(), L.Maximum(), L.Minimum(), L.Concatenate(1)]
        return [f([rows, rows ** 2]) for f in kinds], L.add([steps, rows]), L.concatenate([rows, rows], 0)
        """,
    "batch_norm": """
        fused, plain = L.BatchNormalization(momentum=0.5), L.BatchNormalization(1)
        frozen = L.BatchNormalization(trainable=False)
        outputs = [fused(images, training=True), plain(steps, training=tf.constant(True)), frozen(rows, True)]
        counts = [len(tf.get_collection(tf.GraphKeys.UPDATE_OPS)), len(frozen.updates)]
        tf.add_to_collection("run", fused.updates + plain.updates)
        return outputs, L.BatchNormalization(scale=False)(rows), tf.constant(counts)
        """,
    "learning_phase": """
        norm = keras.Sequential([L.BatchNormalization()])
        before = norm(rows)
        K.set_learning_phase(1)
        return before, norm(rows), norm(rows, training=False), K.in_train_phase(rows, lambda: -rows)
        """,
    "subclasses": """
        net = Net()
        outputs = net(rows, training=True), net(rows * 2, training=False)
        tf.add_to_collection("run", net.updates)
        lists = net.weights, net.trainable_variables, net.non_trainable_weights, net.block.weights
        unlisted = tf.constant(len(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)))
        return outputs, lists, net.losses, net.get_losses_for(None), unlisted, tf.constant(net.count_params())
        """,
    "sequential": """
        late = keras.Sequential([L.Dense(3, activity_regularizer=keras.regularizers.l1(l=0.1)), Block()])
        early = keras.models.Sequential()
        early.add(L.Dense(3, input_dim=5, kernel_regularizer=keras.regularizers.l1_l2()))
        early.add(L.BatchNormalization(momentum=0.5))
        built = keras.Sequential([L.Dense(2)], name="built")
        built.build((None, 5))
        nested = keras.Sequential([L.InputLayer((5,)), keras.Sequential([L.Dense(2)])])
        outputs = late(rows, training=True), early(rows, training=True), built(rows), nested(rows)
        tf.add_to_collection("run", early.get_updates_for(rows))
        return outputs, late.losses, late.get_losses_for(rows), early.losses, late.weights, early.variables
        """,
    "functional": """
        first, second = keras.Input((5,)), L.Input(shape=(3,), dtype="int32")
        twice = L.Dense(5)
        words = L.GlobalAveragePooling1D()(L.Embedding(6, 5, mask_zero=True)(second))
        merged = L.BatchNormalization()(L.add([twice(twice(first)), words]))
        model = keras.Model([first, second], [L.Dense(1)(merged), L.Dense(2)(first)])
        outputs = model([rows, ids], training=True)
        tf.add_to_collection("run", model.get_updates_for([rows, ids]))
        given = keras.Input(tensor=rows * 2)
        other = keras.Model(inputs=given, outputs=L.Dense(2)(given))
        return outputs, model.trainable_weights, other(rows)
        """,
    "recurrent": """
        output, h, c = L.LSTM(2, return_state=True, go_backwards=True, dropout=0.5)(steps)
        return output, c, L.GRU(2, reset_after=True, return_sequences=True)(steps, initial_state=h)
        """,
    "masks": """
        words = L.Dropout(0.0)(L.TimeDistributed(L.Dense(3))(L.Embedding(6, 2, mask_zero=True)(ids)))
        both = L.Bidirectional(L.SimpleRNN(2, return_sequences=True, return_state=True))(words)
        held = L.GRU(2, return_sequences=True)(L.concatenate([words, steps]))
        padded = L.Masking()(steps * tf.cast(ids > 0, tf.float32)[..., None])
        return both, held, [L.GlobalAveragePooling1D()(x) for x in (padded, both[0], L.ReLU()(words))]
        """,
    "losses": """
        losses = keras.losses
        p, truth = tf.nn.softmax(rows * 20), tf.one_hot(ids[:, 0], 5)
        column, wide = rows[:, :1], [L.Softmax()(steps * 20), L.Activation("softmax")(steps * 20)]
        return [
            *(losses.categorical_crossentropy(truth, q, label_smoothing=0.1) for q in (p, p * 1.0)),
            *(losses.binary_crossentropy(truth, q) for q in (tf.sigmoid(rows * 20), p)),
            *(losses.sparse_categorical_crossentropy(ids, q) for q in wide),
            losses.sparse_categorical_crossentropy(ids[:, :1], rows, from_logits=True),
            *(f(rows[:, 1], column) for f in (losses.mse, losses.mae, losses.MeanSquaredError())),
            losses.kld(truth, p),
            losses.MeanAbsoluteError(reduction="sum")(truth, rows, sample_weight=column),
            losses.BinaryCrossentropy(from_logits=True, reduction="none")(truth, rows),
            losses.CategoricalCrossentropy()(truth, p, rows[:, 2]),
            losses.SparseCategoricalCrossentropy(True)(ids, steps, rows[:, 2]),
        ]
        """,
    "backend": """
        return [
            K.sum(rows, axis=1), K.max(rows), K.min(rows, 0, True), K.prod(x=rows), K.std(rows, 1),
            K.var(rows), K.mean(rows > 0), K.argmax(rows), K.argmin(rows, 0), K.expand_dims(rows),
            K.concatenate([rows, rows]), K.softmax(steps, 1), K.constant(2), K.l2_normalize(rows),
            K.pow(rows, 2), K.stack([rows, rows]), K.reshape(rows, (-1, 2)),
            K.permute_dimensions(steps, (1, 0, 2)), K.one_hot(ids, 6), K.flatten(rows),
            K.gather(rows, ids % 4), K.shape(rows), K.transpose(rows), K.squeeze(rows[:, :1], -1),
            K.sqrt(rows), K.clip(rows, K.epsilon(), None), K.dot(steps, K.transpose(rows)),
            K.dot(rows, images[:, :, :5]), K.relu(rows, alpha=0.1), K.hard_sigmoid(rows), K.elu(rows, 0.5),
            K.cast(ids, K.floatx()), K.round(rows), tf.constant([K.int_shape(steps)[1], K.ndim(steps)]),
            keras.constraints.max_norm(1.0)(rows), keras.constraints.NonNeg()(rows),
            keras.constraints.unit_norm()(rows),
        ]
        """,
    "noise": """
        ones, on = tf.ones([2000, 2, 5]), tf.constant(True)
        layers = [L.Dropout(0.5), L.SpatialDropout1D(0.5), L.GaussianNoise(1.0)]
        noisy = [f(ones, training=on) for f in layers] + [K.random_normal([2000, 2, 5], 1.0)]
        moments = [[K.mean(x), K.mean(x[:, 0] * x[:, 1]), K.mean(x[..., 0] * x[..., 1])] for x in noisy]
        return tf.round(tf.convert_to_tensor(moments))
        """,
    "initial_values": """
        kinds = ["he_normal", "lecun_uniform", "uniform", "normal", keras.initializers.TruncatedNormal()]
        for kind in [*kinds, "glorot_uniform", "orthogonal", keras.initializers.Constant(2.0)]:
            L.Dense(150, kernel_initializer=kind)(tf.tile(rows, [1, 30]))
        L.LSTM(60).build((None, 3, 50))
        return L.Embedding(300, 50)(ids)
        """,
}

SHARED_BY_DRIVERS = """\
import pickle
import numpy as np
import tensorflow as tf
import cases

random = np.random.RandomState(0)
data = [random.randn(*shape).astype(np.float32) for shape in [(4, 5), (4, 6, 6, 2), (4, 3, 5)]]
data.append(np.array([[1, 2, 0], [3, 0, 0], [4, 1, 2], [0, 3, 1]], np.int32))
shapes = [(None,) + array.shape[1:] for array in data]

def value_for(variable):
    values = np.random.RandomState(sum(variable.name.encode())).uniform(-0.6, 0.6, variable.shape.as_list())
    return (np.abs(values) if "variance" in variable.name else values).astype(variable.dtype.as_numpy_dtype)

def measure(results, variables):
    results = tf.nest.flatten(results)
    tensors = [r for r in results if not isinstance(r, tf.Variable)]
    total = sum(tf.reduce_sum(tf.sin(tf.cast(t, tf.float32))) for t in tensors)
    gradients = [g for g in tf.gradients(total, variables) if g is not None] if variables else []
    facts = {
        "listed": [r.name for r in results if isinstance(r, tf.Variable)],
        "shapes": [t.shape.as_list()[1:] for t in tensors if t.shape.ndims],
        "trainable": [v.name for v in variables],
        "sparse gradients": [isinstance(g, tf.IndexedSlices) for g in gradients],
    }
    return facts, tensors + [tf.convert_to_tensor(g) for g in gradients]

found = {name: observe(case) for name, case in vars(cases).items() if name.startswith("case_")}
pickle.dump(found, open("found.pickle", "wb"), protocol=2)
"""
OBSERVE_IN_TF1 = """\
def observe(case):
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # it only costs time here
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        inputs = [tf.placeholder(array.dtype, shape) for array, shape in zip(data, shapes)]
        facts, values = measure(case(*inputs), tf.trainable_variables())
        variables, feed = tf.global_variables(), dict(zip(inputs, data))
        session.run(tf.global_variables_initializer())
        facts["initial"] = [[float(a.mean()), float(a.std())] for a in session.run(variables)]
        chosen = {v.initializer.inputs[1]: value_for(v) for v in variables}
        session.run([v.initializer for v in variables], chosen)
        values = session.run(values, feed)
        session.run(tf.get_collection("run"), feed)
        facts["values"] = [(a.dtype.name, a.tolist()) for a in values + session.run(variables)]
        return dict(facts, variables=[v.name for v in variables])
"""
# The layers are constructed in a first trace, and must be found again in a second.
OBSERVE_IN_TF2 = """\
def observe(case):
    import tf2_support as support

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    with support.LayerStore():
        case, facts = support.shared(case), {}
        specs = [tf.TensorSpec(shape, array.dtype) for array, shape in zip(data, shapes)]
        support.build(lambda *inputs: case(*inputs) is None, *specs)
        variables = support.global_variables()
        facts["initial"] = [[float(v.numpy().mean()), float(v.numpy().std())] for v in variables]
        for variable in variables:
            variable.assign(value_for(variable))

        @tf.function(input_signature=specs, autograph=False)
        def step(*inputs):
            seen, values = measure(case(*inputs), support.trainable_variables())
            facts.update(seen)
            support.apply_updates(support.get_collection("run"))
            return values

        facts["values"] = [(a.dtype.name, a.numpy().tolist()) for a in step(*data) + variables]
        return dict(facts, variables=[v.name for v in support.global_variables()])
"""


@pytest.fixture(scope="module")
def observed(tf1_python, tmp_path_factory):
    functions = (
        f"\ndef case_{name}(rows, images, steps, ids):\n{indent(dedent(body).strip(), '    ')}\n"
        for name, body in CASES.items()
    )
    sources = {"cases.py": START + "".join(functions)}
    migrated = migrate_fully(sources, trains=False)
    for_driver = {"LayerStore", "apply_updates", "build", "global_variables", "shared", "trainable_variables"}
    migrated["tf2_support.py"] = bundle(bundled_names(migrated["tf2_support.py"]) | for_driver)
    sides = []
    for files, observe, run in (
        (sources, OBSERVE_IN_TF1, runner(tf1_python)),
        (migrated, OBSERVE_IN_TF2, runner()),
    ):
        folder = tmp_path_factory.mktemp("cases")
        write_tree(folder, {**files, "train.py": observe + SHARED_BY_DRIVERS})
        run.run(folder).results()
        sides.append(pickle.loads((folder / "found.pickle").read_bytes()))
    return sides


@pytest.mark.parametrize("name", CASES)
def test_layers_have_the_variables_results_and_gradients_of_tf1(observed, name):
    expected, actual = (dict(side[f"case_{name}"]) for side in observed)
    values = zip(actual.pop("values"), expected.pop("values"), strict=True)
    initial = actual.pop("initial"), expected.pop("initial")
    assert actual == expected
    for index, ((dtype, got), (wanted_dtype, wanted)) in enumerate(values):
        assert (index, dtype, np.shape(got)) == (index, wanted_dtype, np.shape(wanted))
        np.testing.assert_allclose(got, wanted, rtol=2e-4, atol=2e-5, err_msg=f"value {index}")
    if name == "initial_values":  # only these weights are large enough to have a steady mean and spread
        np.testing.assert_allclose(*initial, rtol=0.02, atol=0.005)


TRAIN = """
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for v in tf.trainable_variables():
        v.load(start(v.shape.as_list()), sess)
    data = np.random.RandomState(0).randn(6, 5)
    for _ in range(3):
        print("RESULT", sess.run([train, loss], {x: data, training: True})[1])
    print("RESULT", sess.run(output, {x: data, training: False}).sum())
    print("RESULT", *[v.op.name for v in tf.global_variables()])
"""
INPUTS = "x, training = tf.placeholder(tf.float32, [None, 5]), tf.placeholder(tf.bool, [])\n"
PROGRAMS = {
    "objects_made_outside_and_inside_steps": """
        hidden = L.Dense(4, kernel_constraint=keras.constraints.max_norm(0.5))(x)
        net = Net()
        head = keras.Sequential()
        for units in (3, 1):
            head.add(L.Dense(units, kernel_regularizer=keras.regularizers.l2(0.1)))
        output = head(L.Dense(2)(net(hidden, training=training)))
        loss = tf.reduce_mean(output ** 2) + tf.add_n(net.losses + head.losses)
        with tf.control_dependencies(net.get_updates_for(None) + net.updates):
            train = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss)
        """,
    "a_functional_model_with_updates_in_the_collection": """
        def make_model():
            inputs = keras.Input((5,))
            hidden = L.BatchNormalization(momentum=0.5)(Block()(inputs))
            return keras.Model(inputs, L.Dense(1)(L.Lambda(lambda h: tf.tanh(h))(hidden)))

        model = make_model()
        output = model(x, training=training)
        for update in model.get_updates_for(x):
            tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, update)
        loss = keras.losses.MeanSquaredError()(x[:, :1], output)
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            train = tf.train.AdagradOptimizer(0.1).minimize(loss, var_list=model.trainable_weights[2:])
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_session_program_prints_what_tf1_printed(name, tmp_path, tf1_python):
    (tmp_path / "train.py").write_text(START + INPUTS + dedent(PROGRAMS[name]) + TRAIN)
    assert_migrates(tmp_path, runner(tf1_python).run(tmp_path).results())


def test_estimator_program_prints_what_tf1_printed(tmp_path, tf1_python):
    program = """
        def model_fn(features, mode):
            K.set_learning_phase(mode == tf.estimator.ModeKeys.TRAIN)
            model = keras.Sequential([L.Dense(2, None, False, start), L.BatchNormalization(momentum=0.5)])
            loss = tf.reduce_mean((model(features) - features[:, :2]) ** 2)
            with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS) + model.updates):
                train = tf.train.AdagradOptimizer(0.2).minimize(loss, tf.train.get_global_step())
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

        batches = lambda: tf.data.Dataset.from_tensor_slices(start((12, 3))).batch(4)
        estimator = tf.estimator.Estimator(model_fn).train(batches)
        print("RESULT", estimator.evaluate(batches)["loss"], *estimator.get_variable_names())
        """
    (tmp_path / "train.py").write_text(START + dedent(program))
    assert_migrates(tmp_path, runner(tf1_python).run(tmp_path).results())


def findings(body):
    return [str(finding) for finding in migrate({"train.py": START + INPUTS + dedent(body)}).findings]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("L.Embedding(3, 2, weights=[np.eye(3, 2)])(x)", "with weights"),
        ("L.LSTM(2, stateful=True)(x)", "with stateful"),
        ("L.UpSampling2D(interpolation='bilinear')(x)", "with interpolation"),
        ("L.Conv2D(2, 3, 1, 'same', None, 1, 'relu')(x)", "by position"),
        ("L.ConvLSTM2D(2, 3)(x)", "ConvLSTM2D has no faithful"),
        ("net = Net(); net(x); net.load_weights('a.h5')", "load_weights of a Keras layer"),
        ("layer = L.Dense(2); layer(x); layer.trainable = False", "frozen or thawed"),
        ("i = keras.Input((5,)); keras.Model(i, L.Dense(2)(i) * 2)(x)", "outside any layer"),
        ("i = keras.Input((5,)); y = L.Dense(2)(i); tf.Session().run(y, {i: np.ones((1, 5))})", "T10"),
        ("y = L.Dropout(0.5)(x); tf.Session().run(y, {x: 1, K.learning_phase(): 1})", "T10"),
        ("class A(L.Layer):\n  def call(self, x, on): return x if on else -x\nA()(x, training)", "tf.cond"),
        ("keras.estimator.model_to_estimator(keras.Sequential([L.Dense(2)]))", "its own fit"),
    ],
)
def test_what_is_not_exact_is_refused(body, words):
    assert any(words in finding for finding in findings(body)), findings(body)


def test_batch_norm_whose_updates_never_run_gets_a_warning():
    body = """
        loss = tf.reduce_sum(L.BatchNormalization()(x, training=True))
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            train = tf.train.AdamOptimizer().minimize(loss)
        tf.Session().run(train, {x: np.ones((2, 5))})
        """
    assert [finding.split()[1] for finding in findings(body)] == ["W203"]


FITTED = "model = Sequential([Dense(2)])\nmodel.compile('sgd', 'mse')\nmodel.fit([[1.0]], [[2.0, 3.0]])\n"


@pytest.mark.parametrize(("home", "codes"), [("tensorflow.keras", []), ("tensorflow.python.keras", ["T111"])])
def test_plain_keras_is_left_alone(home, codes):
    migration = migrate(
        {"train.py": f"from {home}.layers import Dense\nfrom {home}.models import Sequential\n{FITTED}"}
    )
    assert (migration.outputs, [finding.code.value for finding in migration.findings]) == ({}, codes)


def test_a_fitted_model_beside_graph_code_keeps_its_layers():
    imports = "from tensorflow.keras import Sequential\nfrom tensorflow.keras.layers import Dense\n"
    migration = migrate({"train.py": f"import tensorflow as tf\n{imports}tf.Session()\n{FITTED}"})
    assert "tf.keras.Sequential([tf.keras.layers.Dense(2)])" in migration.outputs["train.py"]
    assert [finding.code.value for finding in migration.findings] == ["T101", "T101"]
