"""How layer calls are spelled, what is refused, and state that outlives a trace."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support.layers import differential
from transforms.api.rows import Unsupported


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "tf.layers.dense(x, 12, tf.nn.tanh, name='hidden')",
            "tf2_support.layer('hidden', keras.layers.Dense, 12, activation=tf.nn.tanh)(x)",
        ),
        (
            "tf.layers.batch_normalization(x, momentum=0.9, training=phase)",
            "tf2_support.layer(None, tf2_support.BatchNormalization, momentum=0.9)(x, training=phase)",
        ),
        ("tf.layers.max_pooling2d(x, 2, 2, name='p')", "keras.layers.MaxPooling2D(2, 2, autocast=False)(x)"),
        ("tf.layers.conv2d(x, 4, **options)", "tf2_support.layers_conv2d(x, 4, **options)"),
    ],
)
def test_spells_the_keras_layer(before, after):
    assert differential.migrate(before)[0] == f"y = {after}"


@pytest.mark.parametrize(
    "snippet", ["slim.batch_norm(x, renorm=True)", "tf.layers.batch_normalization(x, virtual_batch_size=2)"]
)
def test_refuses_rare_batch_norm(snippet):
    with pytest.raises(Unsupported, match="no exact translation"):
        differential.migrate(snippet)


@pytest.mark.parametrize(
    ("snippet", "error", "message"),
    [
        ("[tf.layers.dense(x, 2, name='a') for _ in range(2)]", ValueError, "already exists"),
        ("tf.layers.dense(x, 2, name='a', reuse=True)", ValueError, "does not exist"),
        ("slim.conv2d(x, 2, 3)", ValueError, "rank 4"),
        ("slim.batch_norm(x, **{'renorm': True})", NotImplementedError, "renorm"),
        ("slim.arg_scope([tf.nn.relu], name='a').__enter__()", ValueError, "add_arg_scope"),
        ("tf.losses.mean_squared_error(x[:, :1], x)", ValueError, "incompatible"),
        ("tf.losses.mean_squared_error(x, x, x[0])", ValueError, "do not fit"),
        ("tf.losses.mean_squared_error(x, x, reduction='mean')", ValueError, "Unknown reduction"),
        ("tf.constant_initializer([1, 2, 3])([2])", ValueError, "cannot initialize"),
        ("slim.l2_regularizer(-0.1)", ValueError, "negative"),
        ("tf.layers.separable_conv1d(x[None], 2, 1, 2, dilation_rate=2)", ValueError, "strides and dilation"),
        ("tf.nn.dynamic_rnn(tf.contrib.rnn.GRUCell(2), x[None])", ValueError, "initial_state or a dtype"),
        ("tf.contrib.rnn.LSTMBlockCell(2, cell_clip=1.0)", NotImplementedError, "cell_clip"),
    ],
)
def test_mistakes_raise(snippet, error, message):
    with differential.support().LayerStore(), pytest.raises(error, match=message):
        differential.execute(snippet, x=tf.ones([3, 3]))


def test_layer_object_made_outside_serves_several_steps():
    support, spec = differential.support(), tf.TensorSpec([None, 3])
    with support.LayerStore():
        dense = differential.execute("tf.layers.Dense(3)")["y"]
        model = support.shared(lambda x: support.fully_connected(dense(dense(x)), 2))
        first, second = (tf.function(lambda x: model(x)).get_concrete_function(spec) for _ in range(2))
        names = [v.name for v in support.global_variables()]
    assert names == [
        "dense/kernel:0",
        "dense/bias:0",
        "fully_connected/weights:0",
        "fully_connected/biases:0",
    ]
    assert first(tf.ones([1, 3])).numpy().tolist() == second(tf.ones([1, 3])).numpy().tolist()


def test_a_shared_initializer_draws_afresh():
    initializer = differential.support().xavier_initializer()
    assert not np.array_equal(initializer([4, 3]), initializer([4, 3]))
