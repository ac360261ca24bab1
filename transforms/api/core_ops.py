"""Arrays, shapes, types, sparse tensors and strings."""

from __future__ import annotations

import ast

from transforms.api.builders import (
    adapted,
    expression,
    moved,
    operand,
    refused,
    renamed,
    replaced,
    require,
    rewritten,
    same,
    spell,
    spelled_out,
)
from transforms.api.rows import Call, Kind, Row

OP, PYTHON = Kind.OP, Kind.PYTHON


def _where(call: Call) -> str:
    """With three arguments, TF1 matches a vector condition to rows and TF2 to columns."""
    only_condition = not call.extra and call.arguments.keys() <= {"condition", "name"}
    return spell("tf.where" if only_condition else "tf2_support.where", call)


def _is_whole_number(text: str) -> bool:
    node = expression(text)
    return isinstance(node, ast.Constant) and isinstance(node.value, int)


def _concat(call: Call) -> str:
    """Before TF 1.0 the axis came first."""
    values, axis = (call.arguments.get(name, "") for name in ("values", "axis"))
    if call.positional > 1 and (
        _is_whole_number(values) or isinstance(expression(axis), ast.List | ast.ListComp)
    ):
        call = replaced(call, values=axis, axis=values)
    return spell("tf.concat", call, renames={"concat_dim": "axis"})


def _split(call: Call) -> str:
    """Before TF 1.0 the order was axis, count, value."""
    if call.positional > 2 and _is_whole_number(call.arguments["value"]):
        call = replaced(call, value=call.arguments["axis"], axis=call.arguments["value"])
    return spell("tf.split", call, renames={"split_dim": "axis", "num_split": "num_or_size_splits"})


def _dimension(call: Call) -> str:
    require(call, "value")
    return operand(call.arguments["value"])


_DTYPES = """bfloat16 bool complex128 complex64 double float16 float32 float64 half int16 int32 int64 int8
    qint16 qint32 qint8 quint16 quint8 resource string uint16 uint32 uint64 uint8 variant"""

_CASTS = {
    "to_float": "float32",
    "to_double": "float64",
    "to_int32": "int32",
    "to_int64": "int64",
    "to_bfloat16": "bfloat16",
    "to_complex64": "complex64",
    "to_complex128": "complex128",
}

_TYPES = [
    *same(PYTHON, "", _DTYPES),
    *same(PYTHON, "dtypes", f"{_DTYPES} DType QUANTIZED_DTYPES as_dtype"),
    *same(OP, "dtypes", "cast complex saturate_cast"),
    *same(
        PYTHON,
        "",
        """AggregationMethod DType DeviceSpec IndexedSlicesSpec Module Operation RaggedTensor RaggedTensorSpec
        RegisterGradient SparseTensorSpec Tensor TensorArraySpec TensorShape TensorSpec TypeSpec
        UnconnectedGradients as_dtype broadcast_static_shape custom_gradient get_static_value
        grad_pass_through is_tensor make_ndarray make_tensor_proto nest newaxis no_gradient recompute_grad""",
    ),
    *renamed(
        PYTHON,
        {
            "NoGradient NotDifferentiable": "no_gradient",
            "QUANTIZED_DTYPES": "dtypes.QUANTIZED_DTYPES",
            "contrib.framework.is_tensor": "is_tensor",
            "contrib.util.constant_value": "get_static_value",
        },
    ),
    *moved(PYTHON, "contrib.util", "", "make_ndarray make_tensor_proto"),
    *moved(PYTHON, "", "compat", "dimension_at_index dimension_value"),
    *rewritten("Dimension", "value", _dimension, PYTHON),
    *(
        row
        for name, dtype in _CASTS.items()
        for row in spelled_out(name, "x name", f"tf.cast({{x}}, tf.{dtype})")
    ),
]

_ARRAYS = [
    *same(
        OP,
        "",
        """IndexedSlices TensorArray argsort bitcast broadcast_dynamic_shape broadcast_to cast
        dynamic_partition dynamic_stitch edit_distance ensure_shape extract_volume_patches eye fill
        fingerprint foldl foldr guarantee_const identity identity_n linspace map_fn meshgrid one_hot ones
        range rank repeat required_space_to_batch_paddings reshape reverse roll
        saturate_cast scan scatter_nd searchsorted sequence_mask shape_n slice sort space_to_batch_nd
        stack stop_gradient strided_slice tensor_scatter_nd_add tensor_scatter_nd_sub
        tensor_scatter_nd_update tile unique unique_with_counts unravel_index unstack vectorized_map zeros""",
    ),
    *moved(OP, "manip", "", "reshape reverse roll scatter_nd space_to_batch_nd tile"),
    *renamed(
        OP,
        {
            "batch_gather": "tf2_support.batch_gather",
            "lin_space": "linspace",
            "reverse_v2": "reverse",
            "tensor_scatter_add": "tensor_scatter_nd_add",
            "tensor_scatter_sub": "tensor_scatter_nd_sub",
            "tensor_scatter_update": "tensor_scatter_nd_update",
            "where_v2": "where",
        },
    ),
    *rewritten("where", "condition x y name", _where, target="tf2_support.where"),
    *rewritten("concat", "values axis name", _concat, target="concat"),
    *rewritten("split", "value num_or_size_splits axis num name", _split, target="split"),
    # TF2 rejects it in eager code, where constants are computed.
    *adapted("parallel_stack", "stack", "values | name"),
    *adapted("boolean_mask", None, "tensor mask | name axis"),
    *adapted("constant", None, "value dtype shape name | verify_shape="),
    *adapted("convert_to_tensor", None, "value dtype | name preferred_dtype=dtype_hint dtype_hint"),
    *adapted("expand_dims", None, "input axis name dim=axis"),
    *adapted("gather", None, "params indices validate_indices | name axis batch_dims"),
    *adapted("gather_nd manip.gather_nd", "gather_nd", "params indices | name batch_dims"),
    *adapted("ones_like zeros_like", None, "tensor=input dtype name | optimize="),
    *adapted("pad", None, "tensor paddings mode | name constant_values"),
    *adapted(
        "reverse_sequence",
        None,
        "input seq_lengths seq_axis batch_axis name seq_dim=seq_axis batch_dim=batch_axis",
    ),
    *adapted("shape size", None, "input | name out_type"),
    *adapted("squeeze", None, "input axis name squeeze_dims=axis"),
    *adapted("transpose", None, "a perm | name conjugate"),
    *adapted("setdiff1d", "raw_ops.ListDiff", "| x y index_dtype=out_idx name"),
    *adapted(
        "batch_to_space", "raw_ops.BatchToSpace", "| input crops block_size name block_shape=block_size"
    ),
    *adapted(
        "batch_to_space_nd manip.batch_to_space_nd",
        "raw_ops.BatchToSpaceND",
        "| input block_shape crops name",
    ),
    *adapted(
        "space_to_batch nn.space_to_batch",
        "raw_ops.SpaceToBatch",
        "| input paddings block_size name block_shape=block_size",
    ),
    *adapted("depth_to_space nn.depth_to_space", "nn.depth_to_space", "input block_size | name data_format"),
    *adapted("space_to_depth nn.space_to_depth", "nn.space_to_depth", "input block_size | name data_format"),
    *adapted("hessians", None, "ys xs | name colocate_gradients_with_ops= gate_gradients aggregation_method"),
    *same(
        OP,
        "ragged",
        """boolean_mask constant map_flat_values range row_splits_to_segment_ids segment_ids_to_row_splits
        stack stack_dynamic_partitions""",
    ),
    *same(OP, "sets", "difference intersection size union"),
    *renamed(
        OP, {f"sets.set_{name}": f"sets.{name}" for name in ("difference", "intersection", "size", "union")}
    ),
    *same(OP, "", "bitwise"),
    *spelled_out("colocate_with", "op ignore_existing", "tf2_support.device({op}.device)", Kind.SCOPE),
    *refused(
        "convert_to_tensor_or_indexed_slices convert_to_tensor_or_sparse_tensor",
        "test the type with isinstance, and call tf.convert_to_tensor on dense values",
    ),
]

_SPARSE_UNCHANGED = """fill_empty_rows mask maximum minimum reorder reset_shape reshape retain slice softmax
    to_indicator transpose"""
_SPARSE_REDUCTION = "sp_input axis keepdims | reduction_axes=axis keep_dims=keepdims"

_SPARSE = [
    *same(OP, "", "SparseTensor"),
    *renamed(PYTHON, {"SparseTensorValue": "tf2_support.SparseTensorValue"}),
    *same(
        OP,
        "sparse",
        f"""{_SPARSE_UNCHANGED} SparseTensor cross cross_hashed expand_dims eye from_dense sparse_dense_matmul
        to_dense""",
    ),
    *renamed(OP, {f"sparse_{name}": f"sparse.{name}" for name in _SPARSE_UNCHANGED.split()}),
    *renamed(
        OP,
        {
            "sparse_tensor_dense_matmul sparse.matmul": "sparse.sparse_dense_matmul",
            "sparse_tensor_to_dense": "sparse.to_dense",
        },
    ),
    *adapted("sparse_add sparse.add", "sparse.add", "a b threshold thresh=threshold"),
    *adapted(
        "sparse_concat sparse.concat",
        "sparse.concat",
        """axis sp_inputs | name expand_nonconcat_dim=expand_nonconcat_dims concat_dim=axis
        expand_nonconcat_dims""",
    ),
    *adapted(
        "sparse_split sparse.split",
        "sparse.split",
        "| keyword_required= sp_input num_split axis name split_dim=axis",
    ),
    *adapted(
        "sparse_to_dense",
        "raw_ops.SparseToDense",
        "| sparse_indices output_shape sparse_values default_value validate_indices name",
        defaults={"default_value": "0"},
    ),
    *refused("sparse_merge sparse.merge", "build the tf.SparseTensor from the ids and values directly"),
]
for _name in ("reduce_max", "reduce_sum"):
    _SPARSE += adapted(f"sparse_{_name} sparse.{_name}", f"sparse.{_name}", _SPARSE_REDUCTION)
    _SPARSE += adapted(
        f"sparse_{_name}_sparse sparse.{_name}_sparse",
        f"sparse.{_name}",
        _SPARSE_REDUCTION,
        defaults={"output_is_sparse": "True"},
    )
for _name in ("segment_mean", "segment_sqrt_n", "segment_sum"):
    _SPARSE += adapted(
        f"sparse_{_name} sparse.{_name}", f"sparse.{_name}", "data indices segment_ids | name num_segments"
    )

_STRINGS = [
    *same(OP, "", "as_string"),
    *same(
        OP,
        "strings",
        """as_string bytes_split format join lower ngrams regex_full_match regex_replace strip
        to_hash_bucket_fast to_hash_bucket_strong unicode_decode unicode_decode_with_offsets unicode_encode
        unicode_script unicode_split unicode_split_with_offsets unicode_transcode unsorted_segment_join
        upper""",
    ),
    *renamed(
        OP,
        {
            "dtypes.as_string": "strings.as_string",
            "regex_replace": "strings.regex_replace",
            "string_join": "strings.join",
            "string_split": "tf2_support.string_split",
            "string_strip": "strings.strip",
            "string_to_hash_bucket_fast": "strings.to_hash_bucket_fast",
            "string_to_hash_bucket_strong": "strings.to_hash_bucket_strong",
            "strings.split": "tf2_support.strings_split",
        },
    ),
    *adapted("strings.length", None, "input | name unit"),
    *adapted("substr strings.substr", "strings.substr", "input pos len | name unit"),
    *adapted(
        "reduce_join strings.reduce_join",
        "strings.reduce_join",
        "inputs axis keep_dims=keepdims separator name reduction_indices=axis keepdims",
    ),
    *adapted(
        "string_to_hash_bucket strings.to_hash_bucket",
        "strings.to_hash_bucket",
        "string_tensor=input num_buckets name input",
    ),
    *adapted(
        "string_to_number strings.to_number", "strings.to_number", "string_tensor=input out_type name input"
    ),
]

ROWS: list[Row] = [*_TYPES, *_ARRAYS, *_SPARSE, *_STRINGS]

ALIASES = {"tf.contrib.framework.nest": "tf.nest"}
