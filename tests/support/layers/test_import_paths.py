"""Every way to import a layer symbol leads to its row."""

import pytest

from transforms.api import find

PRIVATE = "contrib.layers.python.layers"


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("contrib.slim.conv2d", "conv2d"),
        ("contrib.slim.layers.convolution2d", "conv2d"),
        ("contrib.slim.initializers.xavier_initializer", "xavier_initializer"),
        ("contrib.slim.variance_scaling_initializer", "slim_variance_scaling_initializer"),
        ("contrib.slim.losses.softmax_cross_entropy", "slim_softmax_cross_entropy"),
        ("contrib.slim.losses.get_total_loss", "get_total_loss"),
        ("contrib.slim.utils.collect_named_outputs", "collect_named_outputs"),
        ("contrib.slim.arg_scope", "arg_scope"),
        ("contrib.framework.python.ops.add_arg_scope", "add_arg_scope"),
        ("contrib.framework.python.ops.arg_scope", "arg_scope"),
        ("contrib.framework.python.ops.arg_scope.has_arg_scope", "has_arg_scope"),
        (f"{PRIVATE}.batch_norm", "batch_norm"),
        (f"{PRIVATE}.layers.max_pool2d", "max_pool2d"),
        (f"{PRIVATE}.initializers.variance_scaling_initializer", "slim_variance_scaling_initializer"),
        (f"{PRIVATE}.regularizers.l2_regularizer", "l2_regularizer"),
        (f"{PRIVATE}.utils.last_dimension", "last_dimension"),
        ("python.ops.init_ops.truncated_normal_initializer", "truncated_normal_initializer"),
        ("python.ops.init_ops.VarianceScaling", "variance_scaling_initializer"),
        ("python.ops.rnn.dynamic_rnn", "dynamic_rnn"),
        ("python.ops.rnn_cell_impl.GRUCell", "GRUCell"),
        ("python.layers.core.dense", "layers_dense"),
        ("compat.v1.initializers.zeros", "zeros_initializer"),
        ("losses.Reduction.SUM", "Reduction.SUM"),
    ],
)
def test_finds_the_row(path, target):
    assert find(f"tensorflow.{path}").target == f"tf2_support.{target}"
