"""Arithmetic, reductions, clipping, linear algebra and signals."""

from __future__ import annotations

import ast

from transforms.api.builders import adapted, expression, moved, renamed, rewritten, same, spell
from transforms.api.rows import Call, Kind, Row

OP = Kind.OP


def _is_float(node: ast.expr) -> bool:
    """Whether the text alone shows a floating-point value."""
    if isinstance(node, ast.BinOp):
        return _is_float(node.left) or _is_float(node.right)
    if isinstance(node, ast.UnaryOp):
        return _is_float(node.operand)
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _div(call: Call) -> str:
    """tf.div floors integers, and both of its operands have one type."""
    operands = (expression(text) for name, text in call.arguments.items() if name != "name")
    return spell("tf.divide" if any(map(_is_float, operands)) else "tf2_support.div", call)


def _bincount(call: Call) -> str:
    is_weighted = call.extra or "weights" in call.arguments
    return spell("tf2_support.weighted_bincount" if is_weighted else "tf.math.bincount", call)


_IN_BOTH = """abs acos acosh add add_n asin asinh atan atan2 atanh cos cosh cumsum divide equal exp floor
    greater greater_equal less less_equal logical_and logical_not logical_or maximum minimum multiply negative
    not_equal pow round scalar_mul sigmoid sign sin sinh sqrt square subtract tan tanh truediv"""
_FINITENESS = "is_finite is_inf is_nan is_non_decreasing is_strictly_increasing"
_NOW_IN_MATH = f"""{_FINITENESS} accumulate_n angle betainc ceil conj cumprod digamma erf erfc expm1
    floordiv floormod igamma igammac imag invert_permutation lbeta lgamma log log1p log_sigmoid logical_xor
    mod polygamma real reciprocal rint rsqrt segment_max segment_mean segment_min segment_prod segment_sum
    squared_difference unsorted_segment_max unsorted_segment_mean unsorted_segment_min unsorted_segment_prod
    unsorted_segment_sqrt_n unsorted_segment_sum zeta"""
_ONLY_IN_MATH = """bessel_i0 bessel_i0e bessel_i1 bessel_i1e cumulative_logsumexp divide_no_nan
    multiply_no_nan nextafter polyval reciprocal_no_nan reduce_euclidean_norm reduce_std reduce_variance
    softplus softsign top_k xdivy xlogy zero_fraction"""
_REDUCTIONS = ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")

_ARITHMETIC = [
    *same(OP, "", _IN_BOTH),
    *same(OP, "math", f"{_IN_BOTH} {_NOW_IN_MATH} {_ONLY_IN_MATH}"),
    *moved(OP, "", "math", _NOW_IN_MATH),
    *moved(OP, "debugging", "math", _FINITENESS),
    *same(
        OP,
        "",
        """clip_by_global_norm clip_by_norm clip_by_value complex histogram_fixed_width
        histogram_fixed_width_bins realdiv truncatediv truncatemod""",
    ),
    *renamed(
        OP,
        {
            "clip_by_average_norm": "tf2_support.clip_by_average_norm",
            "div_no_nan": "math.divide_no_nan",
            "floor_div": "math.floordiv",
        },
    ),
    *rewritten(
        "bincount math.bincount",
        "arr weights minlength maxlength dtype",
        _bincount,
        target="tf2_support.weighted_bincount",
    ),
    *rewritten("div", "x y name", _div, target="tf2_support.div"),
    *adapted(
        " ".join(f"reduce_{name} math.reduce_{name}" for name in _REDUCTIONS),
        None,
        "input_tensor axis keepdims name reduction_indices=axis keep_dims=keepdims",
    ),
    *adapted("argmax argmin math.argmax math.argmin", None, "input axis | name dimension=axis output_type"),
    *adapted("arg_max", "argmax", "input dimension=axis | output_type name"),
    *adapted("arg_min", "argmin", "input dimension=axis | output_type name"),
    *adapted(
        "count_nonzero math.count_nonzero",
        "math.count_nonzero",
        "input_tensor=input axis keepdims dtype name reduction_indices=axis keep_dims=keepdims input",
    ),
    *adapted(
        "confusion_matrix math.confusion_matrix",
        "math.confusion_matrix",
        "labels predictions num_classes | dtype name weights",
    ),
]

_LINEAR_ALGEBRA = [
    *same(OP, "", "einsum matmul matrix_square_root tensordot"),
    *same(
        OP,
        "linalg",
        """LinearOperatorAdjoint LinearOperatorBlockDiag LinearOperatorCirculant
        LinearOperatorCirculant2D LinearOperatorCirculant3D LinearOperatorComposition LinearOperatorDiag
        LinearOperatorFullMatrix LinearOperatorHouseholder LinearOperatorIdentity LinearOperatorInversion
        LinearOperatorKronecker LinearOperatorLowRankUpdate LinearOperatorLowerTriangular
        LinearOperatorScaledIdentity LinearOperatorToeplitz LinearOperatorZeros adjoint band_part cholesky
        cholesky_solve cross det diag diag_part eigh eigvalsh einsum expm eye global_norm inv logdet logm
        lstsq lu matmul matrix_rank matrix_transpose matvec normalize pinv qr set_diag slogdet solve sqrtm svd
        tensor_diag tensor_diag_part tensordot trace triangular_solve tridiagonal_matmul tridiagonal_solve""",
    ),
    *same(Kind.PYTHON, "linalg", "LinearOperator"),
    *moved(OP, "", "linalg", "cholesky cholesky_solve cross global_norm matrix_transpose qr svd trace"),
    *renamed(
        OP,
        {
            "diag": "linalg.tensor_diag",
            "diag_part": "linalg.tensor_diag_part",
            "linalg.transpose": "linalg.matrix_transpose",
            "matrix_band_part": "linalg.band_part",
            "matrix_determinant": "linalg.det",
            "matrix_diag": "linalg.diag",
            "matrix_diag_part": "linalg.diag_part",
            "matrix_inverse": "linalg.inv",
            "matrix_set_diag": "linalg.set_diag",
            "matrix_solve": "linalg.solve",
            "matrix_solve_ls": "linalg.lstsq",
            "matrix_triangular_solve": "linalg.triangular_solve",
            "self_adjoint_eig": "linalg.eigh",
            "self_adjoint_eigvals": "linalg.eigvalsh",
        },
    ),
    *adapted("norm linalg.norm", None, "tensor ord axis keepdims name keep_dims=keepdims"),
    *adapted("sparse_matmul", "matmul", "a b transpose_a transpose_b | a_is_sparse b_is_sparse name"),
]

_TRANSFORMS = "fft fft2d fft3d ifft ifft2d ifft3d"
_FAKE_QUANTIZATION = """fake_quant_with_min_max_args fake_quant_with_min_max_args_gradient
    fake_quant_with_min_max_vars fake_quant_with_min_max_vars_gradient
    fake_quant_with_min_max_vars_per_channel fake_quant_with_min_max_vars_per_channel_gradient"""

_SIGNALS = [
    *same(OP, "", "audio signal"),
    *moved(OP, "", "signal", _TRANSFORMS),
    *moved(OP, "spectral", "signal", f"{_TRANSFORMS} dct idct irfft irfft2d irfft3d rfft rfft2d rfft3d"),
    *same(OP, "quantization", f"{_FAKE_QUANTIZATION} dequantize quantize quantized_concat"),
    *same(OP, "quantization", "quantize_and_dequantize"),
    *moved(OP, "", "quantization", f"{_FAKE_QUANTIZATION} dequantize quantize quantized_concat"),
]

ROWS: list[Row] = [*_ARITHMETIC, *_LINEAR_ALGEBRA, *_SIGNALS]

ALIASES = {"tf.contrib.signal": "tf.signal"}
