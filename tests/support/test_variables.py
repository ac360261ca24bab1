"""Initial values, and the rewrites of assignments."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from transforms.api import scopes as scope_rows
from transforms.api import variables as variable_rows
from transforms.api.rows import Call
from transforms.support.arg_scopes import arg_scope
from transforms.support.slim_variables import model_variable
from transforms.support.store import LayerStore
from transforms.support.tracing import build
from transforms.support.variables import create_variable, get_variable, initialize, variable, variable_name

ROWS = {row.name: row for row in variable_rows.ROWS + scope_rows.ROWS}


@pytest.fixture(autouse=True)
def store():
    with LayerStore() as fresh:
        yield fresh


@pytest.mark.parametrize(
    "compute",
    [
        lambda w: w,
        lambda w: w.read_value() * 2 + tf.constant(np.ones([2, 2], np.float32)),
        lambda w: tf.zeros_like(w),
        lambda w: tf.concat([tf.eye(2), tf.transpose(w)], 0)[1:, ::-1],
        lambda w: tf.cast(tf.range(3), tf.float64),
        lambda w: tf.nn.l2_normalize(tf.split(w, 2)[1]),
        lambda w: tf.squeeze(w[None, :1], 0),
        lambda w: tf.linalg.qr(w)[0],
        lambda w: tf.gather(w, [1]),
        lambda w: [tf.reduce_sum(w), 1.0],
        lambda w: tf.fill([2], "text"),
        lambda w: tf.zeros([0, 3]),
        lambda w: lambda: tf.square(w),
    ],
)
def test_initial_value_from_a_trace_equals_the_eager_one(compute):
    w = variable([[1.0, 2.0], [3.0, 5.0]])
    traced, eager = build(lambda: variable(compute(w))), variable(compute(w))
    assert traced.dtype == eager.dtype
    np.testing.assert_array_equal(traced.numpy(), eager.numpy())


def test_one_random_tensor_gives_one_draw_until_initialized_again():
    def model():
        start = tf.random.truncated_normal([500], stddev=0.1)
        first = variable(start)
        return (
            first,
            variable(start),
            variable(first),
            variable(tf.random.truncated_normal([500], stddev=0.1)),
        )

    first, twin, copy, other = build(model)
    before = first.numpy()
    assert 0.07 < before.std() < 0.11
    assert (twin.numpy() == before).all() and (other.numpy() != before).any()
    initialize()
    assert (first.numpy() != before).any()
    assert (twin.numpy() == first.numpy()).all() and (copy.numpy() == first.numpy()).all()


@pytest.mark.parametrize("seed", [0, 7])
def test_every_seeded_initial_value_starts_its_own_stream(seed):
    stream = tf.function(lambda: tf.random.normal([3], seed=seed))
    made = build(lambda: [variable(tf.random.normal([3], seed=seed)) for _ in range(2)])
    np.testing.assert_array_equal(made, [stream()] * 2)
    initialize()
    np.testing.assert_array_equal(made, [stream()] * 2)


def test_old_scope_function_gets_its_arguments_by_keyword():
    call = Call({"values": "[x]", "name": "scope", "default_name": "'Loss'"}, positional=3)
    expected = "tf2_support.name_scope(values=[x], name=scope, default_name='Loss')"
    assert ROWS["tf.op_scope"].rewrite(call) == expected


def test_initialize_touches_only_what_it_is_given():
    weight, slot = variable(1.0), create_variable("w/Adam", lambda: 2.0)
    local = variable(3.0, collections=["local_variables"])
    for each in (weight, slot, local):
        each.assign(0.0)
    initialize([slot])
    assert [v.numpy() for v in (weight, slot, local)] == [0, 2, 0]
    initialize()
    assert [v.numpy() for v in (weight, slot, local)] == [1, 2, 0]
    with pytest.raises(ValueError, match="stranger"):
        initialize([tf.Variable(0.0, name="stranger")])


def test_initial_value_cannot_depend_on_an_input():
    with pytest.raises(ValueError, match="cannot depend on the input"):
        build(lambda x: variable(x * 2), tf.TensorSpec([2]))


def test_partitioner_is_refused():
    with pytest.raises(NotImplementedError, match="partitioner"):
        get_variable("w", [4], partitioner=lambda shape, dtype: [2])


@pytest.mark.parametrize(("shape", "fans"), [([3000], 6000), ([30, 100], 130), ([5, 5, 10, 20], 750)])
def test_default_initializer_is_glorot_uniform(shape, fans):
    assert 0.98 < np.abs(get_variable("w", shape)).max() / np.sqrt(6 / fans) < 1.000001


def test_keras_initializers_and_arg_scope():
    with arg_scope([model_variable], initializer=keras.initializers.Ones, device="/gpu:7"):
        made = model_variable("w", [2])
    assert made.numpy().tolist() == [1, 1]


def test_stored_variable_works_wherever_a_tf_variable_does(tmp_path):
    w = get_variable("net/w", initializer=[1.0, 2.0])
    assert isinstance(w, tf.Variable) and variable_name(w) == "net/w"
    path = tf.train.Checkpoint(w=w).write(str(tmp_path / "checkpoint"))
    keras.optimizers.SGD(1.0).apply_gradients([(tf.ones([2]), w)])
    assert tf.function(lambda v: v * 2)(w).numpy().tolist() == [0, 2]
    tf.train.Checkpoint(w=w).read(path).assert_consumed()
    module = tf.Module()
    module.w, module.read = w, tf.function(lambda: w + 0, input_signature=[])
    tf.saved_model.save(module, str(tmp_path / "model"))
    loaded = tf.saved_model.load(str(tmp_path / "model"))
    assert loaded.read().numpy().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("assign", {"value": "[1, 2]"}, [1, 2]),
        ("assign_add", {"value": "[1, 2]"}, [5, 8]),
        ("assign_sub", {"value": "[1, 2]"}, [3, 4]),
        ("scatter_update", {"indices": "[1]", "updates": "[2]"}, [4, 2]),
        ("scatter_add", {"indices": "[1, 1]", "updates": "[2, 3]"}, [4, 11]),
        ("scatter_sub", {"indices": "0", "updates": "1"}, [3, 6]),
        ("scatter_mul", {"indices": "[1]", "updates": "[2]"}, [4, 12]),
        ("scatter_div", {"indices": "[1]", "updates": "[2]"}, [4, 3]),
        ("scatter_min", {"indices": "[0, 1]", "updates": "[5, 5]"}, [4, 5]),
        ("scatter_max", {"indices": "[0, 1]", "updates": "[5, 5]"}, [5, 6]),
        ("scatter_nd_update", {"indices": "[[1]]", "updates": "[2]"}, [4, 2]),
        ("scatter_nd_add", {"indices": "[[1]]", "updates": "[2]"}, [4, 8]),
        ("scatter_nd_sub", {"indices": "[[1]]", "updates": "[2]"}, [4, 4]),
    ],
)
def test_rewritten_assignment_gives_the_new_value(name, arguments, expected):
    text = ROWS[f"tf.{name}"].rewrite(Call({"ref": "w if w is not None else None", **arguments}))
    w = variable([4.0, 6.0])
    result = tf.function(lambda: eval(text, {"tf": tf, "w": w}), autograph=False)()
    assert result.numpy().tolist() == w.numpy().tolist() == expected


@pytest.mark.parametrize(
    ("argument", "function"), [("'/cpu:0'", "tf"), ("'/gpu:0'", "tf2_support"), ("chosen", "tf2_support")]
)
def test_only_the_first_cpu_is_pinned_with_stock_tensorflow(argument, function):
    call = Call({"device_name_or_function": argument}, positional=1)
    assert ROWS["tf.device"].rewrite(call) == f"{function}.device({argument})"
