"""tf.contrib.layers, which slim re-exports, and arg_scope. The functions keep their names and arguments."""

from __future__ import annotations

import dataclasses

from transforms.api.builders import spell
from transforms.api.layers import refuse_rare_batch_norm
from transforms.api.rows import Call, Kind, Row

_LAYERS = "tf.contrib.layers"
_KEPT = "reuse variables_collections outputs_collections trainable"
_NORMALIZED = "activation_fn normalizer_fn normalizer_params weights_initializer"
_REGULARIZED = f"weights_regularizer biases_initializer biases_regularizer {_KEPT} scope"
_WINDOW = "inputs num_outputs kernel_size stride padding data_format"


def _rows(names: str, params: str, kind: Kind = Kind.LAYER, module: str = _LAYERS) -> list[Row]:
    """`old=new` names a symbol whose name differs in tf2_support."""
    return [
        Row(f"{module}.{name}", kind, f"tf2_support.{new or name}", tuple(params.split()))
        for name, _, new in (word.partition("=") for word in names.split())
    ]


def _batch_norm(call: Call) -> str:
    refuse_rare_batch_norm(call)
    return spell("tf2_support.batch_norm", call)


(_BATCH_NORM,) = _rows(
    "batch_norm",
    f"""inputs decay center scale epsilon activation_fn param_initializers param_regularizers
    updates_collections is_training {_KEPT} batch_weights fused data_format zero_debias_moving_mean scope
    renorm renorm_clipping renorm_decay adjustment""",
)

_FUNCTIONS = [
    dataclasses.replace(_BATCH_NORM, rewrite=_batch_norm, adds_to=("update_ops",)),
    *_rows(
        "fully_connected linear=slim_linear relu=slim_relu relu6=slim_relu6",
        f"inputs num_outputs {_NORMALIZED} {_REGULARIZED}",
    ),
    *_rows(
        "conv1d conv2d conv3d convolution convolution1d=conv1d convolution2d=conv2d convolution3d=conv3d",
        f"{_WINDOW} rate {_NORMALIZED} {_REGULARIZED}",
    ),
    *_rows(
        """conv2d_transpose conv3d_transpose convolution2d_transpose=conv2d_transpose
        convolution3d_transpose=conv3d_transpose""",
        f"{_WINDOW} {_NORMALIZED} {_REGULARIZED}",
    ),
    *_rows(
        "separable_conv2d separable_convolution2d",
        f"""inputs num_outputs kernel_size depth_multiplier stride padding data_format rate {_NORMALIZED}
        pointwise_initializer {_REGULARIZED}""",
    ),
    *_rows("bias_add", f"inputs activation_fn initializer regularizer {_KEPT} data_format scope"),
    *_rows(
        "layer_norm", f"inputs center scale activation_fn {_KEPT} begin_norm_axis begin_params_axis scope"
    ),
    *_rows(
        "instance_norm",
        f"inputs center scale epsilon activation_fn param_initializers {_KEPT} data_format scope",
    ),
    *_rows(
        "group_norm",
        f"""inputs groups channels_axis reduction_axes center scale epsilon activation_fn param_initializers
        {_KEPT} scope mean_close_to_zero""",
    ),
    *_rows(
        "avg_pool2d avg_pool3d max_pool2d max_pool3d",
        "inputs kernel_size stride padding data_format outputs_collections scope",
    ),
    *_rows("dropout", "inputs keep_prob noise_shape is_training outputs_collections scope seed"),
    *_rows("flatten", "inputs outputs_collections scope"),
    *_rows("one_hot_encoding", "labels num_classes on_value off_value outputs_collections scope"),
    *_rows("softmax", "logits scope"),
    *_rows("unit_norm", "inputs dim epsilon scope"),
    *_rows("maxout", "inputs num_units axis scope"),
]

_UTILS = f"{_LAYERS}.utils"
_FRAMEWORK = "tf.contrib.framework"
_ARG_SCOPE = [
    *_rows("arg_scope", "list_ops_or_scope", Kind.SCOPE, _FRAMEWORK),
    *_rows("add_arg_scope has_arg_scope", "func", Kind.PYTHON, _FRAMEWORK),
    *_rows("arg_scope_func_key", "op", Kind.PYTHON, _FRAMEWORK),
    *_rows("current_arg_scope", "", Kind.PYTHON, _FRAMEWORK),
]

ROWS: list[Row] = [
    *_FUNCTIONS,
    *_ARG_SCOPE,
    *_rows("collect_named_outputs", "collections alias outputs", module=_UTILS),
    *_rows("convert_collection_to_dict", "collection clear_collection", module=_UTILS),
    *_rows("append_tensor_alias", "tensor alias", Kind.OP, _UTILS),
    *_rows("get_tensor_aliases", "tensor", Kind.PYTHON, _UTILS),
    *_rows("last_dimension", "shape min_rank", Kind.PYTHON, _UTILS),
    *_rows("channel_dimension", "shape data_format min_rank", Kind.PYTHON, _UTILS),
    *_rows("two_element_tuple", "int_or_tuple", Kind.PYTHON, _UTILS),
]

_SUBMODULES = ("initializers", "layers", "normalization", "regularizers")

ALIASES = {
    **{f"tf.contrib.slim.{row.name.rpartition('.')[2]}": row.name for row in [*_FUNCTIONS, *_ARG_SCOPE]},
    **{f"tf.contrib.slim.{name}": f"{_LAYERS}.{name}" for name in ("repeat", "stack", "utils")},
    **{f"tf.contrib.slim.{module}": _LAYERS for module in _SUBMODULES},
    f"{_LAYERS}.python.layers": _LAYERS,
    **{f"{_LAYERS}.python.layers.{module}": _LAYERS for module in _SUBMODULES},
    # The function arg_scope hides the module of that name, except in `from ...arg_scope import x`.
    **{
        f"{_FRAMEWORK}.python.ops{module}.{row.name.rpartition('.')[2]}": row.name
        for row in _ARG_SCOPE
        for module in ("", ".arg_scope")
    },
}
