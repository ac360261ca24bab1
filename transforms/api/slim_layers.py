"""tf.contrib.layers, which slim re-exports, and arg_scope. The functions keep their names and arguments."""

from __future__ import annotations

import functools

from transforms.api.builders import literal, spell
from transforms.api.layers import refuse_rare_batch_norm
from transforms.api.rows import Call, Kind, Row, Unsupported

_LAYERS = "tf.contrib.layers"
_KEPT = "reuse variables_collections outputs_collections trainable"
_NORMALIZED = "activation_fn normalizer_fn normalizer_params weights_initializer"
_REGULARIZED = f"weights_regularizer biases_initializer biases_regularizer {_KEPT} scope"
_EMBEDDED = "initializer regularizer trainable scope reuse"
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


def _unprinted(row: Row, call: Call) -> str:
    if literal(call.arguments.get("print_summary", "False")) is not False:
        raise Unsupported("print_summary prints whenever summaries are written", "drop it, or call tf.print")
    return spell(str(row.target), call, len(row.params) - 1, {"print_summary": ""})


(_BATCH_NORM,) = _rows(
    "batch_norm",
    f"""inputs decay center scale epsilon activation_fn param_initializers param_regularizers
    updates_collections is_training {_KEPT} batch_weights fused data_format zero_debias_moving_mean scope
    renorm renorm_clipping renorm_decay adjustment""",
)

_FUNCTIONS = [
    _BATCH_NORM._replace(rewrite=_batch_norm, adds_to=("update_ops",)),
    *_rows(
        "fully_connected elu=slim_elu linear=slim_linear relu=slim_relu relu6=slim_relu6",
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
    *_rows("embed_sequence", f"ids vocab_size embed_dim unique {_EMBEDDED}"),
    *_rows("bow_encoder", f"ids vocab_size embed_dim sparse_lookup {_EMBEDDED}"),
    *_rows("embedding_lookup_unique", "params ids partition_strategy name", Kind.OP),
    *_rows("dense_to_sparse", "tensor eos_token outputs_collections scope"),
    *_rows(
        "conv2d_in_plane=convolution2d_in_plane convolution2d_in_plane",
        f"inputs kernel_size stride padding {_NORMALIZED} {_REGULARIZED}",
    ),
    *_rows(
        "pool=slim_pool",
        "inputs kernel_size pooling_type padding data_format dilation_rate stride outputs_collections scope",
    ),
    *_rows("spatial_softmax", "features temperature name variables_collections trainable data_format"),
    *_rows("images_to_sequence", "inputs data_format outputs_collections scope"),
    *_rows("sequence_to_images", "inputs height output_data_format outputs_collections scope"),
]

_UTILS = f"{_LAYERS}.utils"
_FRAMEWORK = "tf.contrib.framework"
_ARG_SCOPE = [
    *_rows("arg_scope", "list_ops_or_scope", Kind.SCOPE, _FRAMEWORK),
    *_rows("add_arg_scope has_arg_scope", "func", Kind.PYTHON, _FRAMEWORK),
    *_rows("arg_scope_func_key", "op", Kind.PYTHON, _FRAMEWORK),
    *_rows("current_arg_scope", "", Kind.PYTHON, _FRAMEWORK),
]

_SLIM_SUMMARIES = "tf.contrib.slim.summaries"
_SUMMARIES = [
    *_rows("summarize_activation", "op"),
    *_rows("summarize_tensor", "tensor tag"),
    *_rows("summarize_tensors", "tensors summarizer"),
    *_rows("add_image_summaries add_zero_fraction_summaries", "tensors prefix", module=_SLIM_SUMMARIES),
    *(
        row._replace(rewrite=functools.partial(_unprinted, row))
        for row in (
            *_rows("add_scalar_summaries", "tensors prefix print_summary", module=_SLIM_SUMMARIES),
            *_rows("add_zero_fraction_summary", "tensor name prefix print_summary", module=_SLIM_SUMMARIES),
        )
    ),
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
    *_rows("get_variable_collections", "variables_collections name", Kind.PYTHON, _UTILS),
    *_rows("n_positive_integers", "n value", Kind.PYTHON, _UTILS),
    *(row._replace(adds_to=("summaries",)) for row in _SUMMARIES),
    *_rows("two_element_tuple", "int_or_tuple", Kind.PYTHON, _UTILS),
]

_SUBMODULES = """embedding_ops encoders feature_column feature_column_ops initializers layers normalization
    optimizers regularizers rev_block_lib target_column"""
# slim took all of contrib.layers, some of contrib.framework, and the modules that those import.
_FROM_LAYERS = """DataFrameColumn GDN InputLayer OPTIMIZER_CLS_NAMES OPTIMIZER_SUMMARIES ProblemType RevBlock
    SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY adaptive_clipping_fn binary_svm_target bucketize bucketized_column
    check_feature_columns create_feature_spec_for_parsing crossed_column embedding_column
    embedding_lookup_sparse_with_distributed_aggregation experimental gdn get_default_binary_metrics_for_eval
    infer_real_valued_columns input_from_feature_columns joint_weighted_sum_from_feature_columns
    legacy_fully_connected legacy_linear legacy_relu make_place_holder_tensors_for_base_features
    multi_class_target one_hot_column optimize_loss parse_feature_columns_from_examples
    parse_feature_columns_from_sequence_examples real_valued_column recompute_grad regression_target repeat
    rev_block safe_embedding_lookup_sparse scale_gradient scattered_embedding_column
    scattered_embedding_lookup scattered_embedding_lookup_sparse sequence_input_from_feature_columns
    shared_embedding_columns sparse_column_with_hash_bucket sparse_column_with_integerized_feature
    sparse_column_with_keys sparse_column_with_vocabulary_file sparse_feature_cross stack summarize_activation
    summarize_activations summarize_biases summarize_collection summarize_tensor summarize_tensors
    summarize_variables summarize_weights transform_features utils weighted_sparse_column
    weighted_sum_from_feature_columns"""
_FROM_FRAMEWORK = """VariableDeviceChooser arg_scoped_arguments assert_global_step assert_or_get_global_step
    deprecated deprecated_arg_values zero_initializer"""
_FROM_TENSORFLOW = {
    "python.ops": "array_ops clip_ops control_flow_ops init_ops math_ops nn nn_ops random_ops variable_scope",
    "python.framework": "dtypes ops",
    "python.training": "moving_averages",
}

ALIASES = {
    **{f"tf.contrib.slim.{name}": f"{_LAYERS}.{name}" for name in _FROM_LAYERS.split()},
    **{f"tf.contrib.slim.{name}": f"{_FRAMEWORK}.{name}" for name in _FROM_FRAMEWORK.split()},
    **{
        f"tf.contrib.slim.{name}": f"tf.{package}.{name}"
        for package, names in _FROM_TENSORFLOW.items()
        for name in names.split()
    },
    f"{_LAYERS}.summaries": _LAYERS,
    f"{_LAYERS}.feature_column": _LAYERS,
    **{f"tf.contrib.slim.{row.name.rpartition('.')[2]}": row.name for row in [*_FUNCTIONS, *_ARG_SCOPE]},
    **{f"tf.contrib.slim.{module}": _LAYERS for module in _SUBMODULES.split()},
    f"{_LAYERS}.python.layers": _LAYERS,
    **{f"{_LAYERS}.python.layers.{module}": _LAYERS for module in _SUBMODULES.split()},
    # The function arg_scope hides the module of that name, except in `from ...arg_scope import x`.
    **{
        f"{_FRAMEWORK}.python.ops{module}.{row.name.rpartition('.')[2]}": row.name
        for row in _ARG_SCOPE
        for module in ("", ".arg_scope")
    },
}
