"""tf.nn: activations, convolutions, pooling, dropout, embeddings and losses. RNNs are elsewhere."""

from __future__ import annotations

import ast
from collections.abc import Callable
from decimal import Decimal

from transforms.api.builders import (
    adapted,
    expression,
    literal,
    operand,
    renamed,
    replaced,
    require,
    rewritten,
    same,
    spell,
    spelled_out,
)
from transforms.api.rows import Call, Kind, Row, Unsupported

OP, RANDOM = Kind.OP, Kind.RANDOM


def _complement(probability: str) -> str:
    """The text of one minus `probability`."""
    node = expression(probability)
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return str(float(1 - Decimal(repr(node.value))))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub) and literal(ast.unparse(node.left)) == 1:
        return ast.unparse(node.right)
    return f"1 - {operand(probability)}"


def _dropout(call: Call) -> str:
    """The second argument was the share to keep, and is now the share to drop."""
    keep_prob = call.arguments.get("keep_prob")
    if call.extra or (keep_prob and ("rate" in call.arguments or literal(keep_prob) is None)):
        return spell("tf2_support.dropout_keeping", call)
    if keep_prob:
        call = replaced(call, keep_prob=_complement(keep_prob))
    return spell("tf.nn.dropout", call, 1, {"keep_prob": "rate"})


def _require_keywords(call: Call) -> None:
    if "_sentinel" in call.arguments:
        raise Unsupported(
            "TF 1.15 rejects positional arguments here, and their order changed in 1.0",
            "pass labels= and logits= by keyword",
        )


def _by_keyword(target: str) -> Callable[[Call], str]:
    def rewrite(call: Call) -> str:
        _require_keywords(call)
        return spell(target, call)

    return rewrite


def _softmax_cross_entropy(call: Call) -> str:
    """TF1's op sends no gradient into the labels; TF2's does."""
    target = "tf.nn.softmax_cross_entropy_with_logits"
    if call.positional == 1 and "logits" in call.arguments:  # TF2's form, as written for `..._v2`
        return spell(target, call)
    _require_keywords(call)
    require(call, "labels", "logits")
    labels = expression(call.arguments["labels"])
    if not (isinstance(labels, ast.Call) and ast.unparse(labels.func).endswith(".stop_gradient")):
        call = replaced(call, labels=f"tf.stop_gradient({call.arguments['labels']})")
    return spell(target, call, renames={"dim": "axis"})


def _softmax_cross_entropy_v2(call: Call) -> str:
    """Passes only the labels by position: no TF1 call looks like that, so a second run leaves it."""
    require(call, "labels", "logits")
    reordered = Call({"labels": call.arguments["labels"], **call.arguments}, 1)
    return spell("tf.nn.softmax_cross_entropy_with_logits", reordered, renames={"dim": "axis"})


def _embedding_lookup(call: Call) -> str:
    """A list of shards was read round robin by default; TF2 only knows the "div" strategy."""
    if call.extra or literal(call.arguments.get("partition_strategy", "...")) != "div":
        return spell("tf2_support.embedding_lookup", call)
    return spell("tf.nn.embedding_lookup", call, 2, {"partition_strategy": "", "validate_indices": ""})


def _with_shards(name: str, params: str, kind: Kind, default_strategy: str = "mod") -> list[Row]:
    """An op whose first argument may be a list of shards, and that lost `partition_strategy`."""
    names = params.split()
    weights, in_order = names[0], min(names.index("partition_strategy"), names.index("name"))

    def rewrite(call: Call) -> str:
        require(call, weights)
        strategy = literal(call.arguments.get("partition_strategy", repr(default_strategy)))
        if strategy != "div" and "single_shard(" not in call.arguments[weights]:
            call = replaced(call, **{weights: f"tf2_support.single_shard({call.arguments[weights]})"})
        return spell(f"tf.{name}", call, in_order, {"partition_strategy": ""})

    return rewritten(name, params, rewrite, kind)


_ACTIVATIONS = [
    *same(
        OP,
        "nn",
        """batch_normalization bias_add elu l2_loss leaky_relu local_response_normalization lrn
        normalize_moments relu relu6 selu sigmoid softplus softsign swish tanh top_k zero_fraction""",
    ),
    *adapted("nn.softmax nn.log_softmax math.softmax math.log_softmax", None, "logits axis name dim=axis"),
    *adapted("nn.l2_normalize math.l2_normalize linalg.l2_normalize", None, "x axis epsilon name dim=axis"),
    *adapted("nn.crelu", None, "features | name axis"),
    *adapted("nn.in_top_k math.in_top_k", None, "| predictions targets k name"),
    *adapted("nn.moments", None, "x axes shift | name keep_dims=keepdims keepdims"),
    *adapted("nn.weighted_moments", None, "x axes frequency_weights | name keep_dims=keepdims keepdims"),
    *adapted("nn.sufficient_statistics", None, "x axes shift keep_dims=keepdims name keepdims"),
    *adapted(
        "nn.batch_norm_with_global_normalization",
        None,
        """t=input m=mean v=variance beta gamma variance_epsilon scale_after_normalization name input mean
        variance""",
    ),
    *renamed(OP, {"nn.fused_batch_norm": "tf2_support.fused_batch_norm"}),
    *spelled_out(
        "nn.xw_plus_b", "x weights biases name", "tf.nn.bias_add(tf.matmul({x}, {weights}), {biases})"
    ),
    *spelled_out(
        "nn.relu_layer",
        "x weights biases name",
        "tf.nn.relu(tf.nn.bias_add(tf.matmul({x}, {weights}), {biases}))",
    ),
    *rewritten(
        "nn.dropout",
        "x keep_prob noise_shape seed name rate",
        _dropout,
        RANDOM,
        target="tf2_support.dropout_keeping",
    ),
]

_CONVOLUTIONS = [
    *same(
        OP,
        "nn",
        """atrous_conv2d atrous_conv2d_transpose conv1d_transpose conv_transpose
        depthwise_conv2d_backprop_filter depthwise_conv2d_backprop_input with_space_to_batch""",
    ),
    *renamed(
        OP,
        {
            "nn.conv2d_transpose": "tf2_support.shaped_conv2d_transpose",
            "nn.depthwise_conv2d_native_backprop_filter": "nn.depthwise_conv2d_backprop_filter",
            "nn.depthwise_conv2d_native_backprop_input": "nn.depthwise_conv2d_backprop_input",
        },
    ),
    *adapted(
        "nn.conv1d",
        None,
        "value=input filters stride padding | use_cudnn_on_gpu= data_format name input dilations",
    ),
    *adapted(
        "nn.conv2d",
        None,
        "input filter=filters strides padding | use_cudnn_on_gpu= data_format dilations name filters",
    ),
    *adapted("nn.conv3d", None, "input filter=filters strides padding data_format dilations name filters"),
    *adapted(
        "nn.conv3d_transpose",
        None,
        "value=input filter=filters output_shape strides padding data_format | name input filters dilations",
    ),
    *adapted(
        "nn.convolution",
        None,
        "input filter=filters | padding strides dilation_rate=dilations name data_format filters dilations",
        as_value=False,
    ),
    *adapted(
        "nn.depthwise_conv2d",
        None,
        "input filter strides padding | rate=dilations name data_format dilations",
    ),
    *adapted(
        "nn.separable_conv2d",
        None,
        "input depthwise_filter pointwise_filter strides padding | rate=dilations name data_format dilations",
    ),
    *adapted(
        "nn.depthwise_conv2d_native",
        "raw_ops.DepthwiseConv2dNative",
        "| input filter strides padding data_format dilations name",
    ),
    *adapted(
        "nn.conv2d_backprop_filter",
        "raw_ops.Conv2DBackpropFilter",
        "| input filter_sizes out_backprop strides padding use_cudnn_on_gpu data_format dilations name",
    ),
    *adapted(
        "nn.conv2d_backprop_input",
        "raw_ops.Conv2DBackpropInput",
        """| input_sizes filter out_backprop strides padding use_cudnn_on_gpu data_format dilations name
        filters=filter""",
    ),
    *adapted(
        "nn.conv3d_backprop_filter nn.conv3d_backprop_filter_v2",
        "raw_ops.Conv3DBackpropFilterV2",
        "| input filter_sizes out_backprop strides padding data_format dilations name",
    ),
    *adapted(
        "nn.dilation2d",
        "raw_ops.Dilation2D",
        "| input filter strides rates padding name filters=filter dilations=rates",
    ),
    *adapted(
        "nn.erosion2d",
        None,
        "value kernel=filters strides | rates=dilations padding name",
        defaults={"data_format": '"NHWC"'},
    ),
]

_FRACTIONAL = "| value pooling_ratio pseudo_random overlapping deterministic seed seed2 name"

_POOLING = [
    *same(OP, "nn", "avg_pool1d avg_pool3d max_pool1d max_pool2d max_pool3d"),
    *renamed(OP, {"nn.avg_pool_v2": "nn.avg_pool", "nn.max_pool_v2": "nn.max_pool"}),
    *adapted(
        "nn.avg_pool nn.avg_pool2d nn.max_pool",
        None,
        "value=input ksize strides padding data_format name input",
    ),
    *adapted(
        "nn.max_pool_with_argmax",
        None,
        """input ksize strides padding data_format Targmax=output_dtype | name output_dtype
        include_batch_in_index""",
    ),
    *adapted(
        "nn.pool",
        None,
        """input window_shape pooling_type | padding dilation_rate=dilations strides name data_format
        dilations""",
        as_value=False,
    ),
    *adapted("nn.fractional_avg_pool", "raw_ops.FractionalAvgPool", _FRACTIONAL, RANDOM),
    *adapted("nn.fractional_max_pool", "raw_ops.FractionalMaxPool", _FRACTIONAL, RANDOM),
]

_SAMPLED = """weights biases labels inputs num_sampled num_classes num_true sampled_values
    remove_accidental_hits partition_strategy name"""

_EMBEDDINGS = [
    *rewritten(
        "nn.embedding_lookup",
        "params ids partition_strategy name validate_indices max_norm",
        _embedding_lookup,
        target="tf2_support.embedding_lookup",
    ),
    *_with_shards(
        "nn.embedding_lookup_sparse", "params sp_ids sp_weights partition_strategy name combiner max_norm", OP
    ),
    *_with_shards(
        "nn.safe_embedding_lookup_sparse",
        "embedding_weights sparse_ids sparse_weights combiner default_id name partition_strategy max_norm",
        OP,
        default_strategy="div",
    ),
    *_with_shards("nn.nce_loss", _SAMPLED, RANDOM),
    *_with_shards("nn.sampled_softmax_loss", f"{_SAMPLED} seed", RANDOM),
]

_LOSSES = [
    *same(
        OP,
        "nn",
        """collapse_repeated compute_accidental_hits compute_average_loss ctc_greedy_decoder ctc_unique_labels
        log_poisson_loss scale_regularization_loss""",
    ),
    *rewritten(
        "nn.softmax_cross_entropy_with_logits",
        "_sentinel labels logits dim name axis",
        _softmax_cross_entropy,
        target="tf2_support.cross_entropy_with_fixed_labels",
    ),
    *rewritten(
        "nn.softmax_cross_entropy_with_logits_v2",
        "labels logits axis name dim",
        _softmax_cross_entropy_v2,
        target="nn.softmax_cross_entropy_with_logits",
    ),
    *(
        row
        for name in ("nn.sigmoid_cross_entropy_with_logits", "nn.sparse_softmax_cross_entropy_with_logits")
        for row in rewritten(name, "_sentinel labels logits name", _by_keyword(f"tf.{name}"), target=name)
    ),
    *adapted("nn.weighted_cross_entropy_with_logits", None, "labels logits pos_weight name targets=labels"),
    *renamed(
        OP,
        {
            "nn.ctc_beam_search_decoder": "tf2_support.ctc_beam_search_decoder",
            "nn.ctc_beam_search_decoder_v2": "nn.ctc_beam_search_decoder",
            "nn.ctc_loss": "tf2_support.ctc_loss",
            "nn.ctc_loss_v2": "nn.ctc_loss",
        },
    ),
]

ROWS: list[Row] = [*_ACTIVATIONS, *_CONVOLUTIONS, *_POOLING, *_EMBEDDINGS, *_LOSSES]
