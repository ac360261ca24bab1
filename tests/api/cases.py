"""TF1 expressions over `inputs.py` that must give the same values and gradients once they are migrated.

A line of `expressions.txt` whose names are too old for TF 1.15 ends in `# ` and one that it can run.
"""

from pathlib import Path

# Functions that take the same arguments.
_FAMILIES = {
    "tf.{}(m)": """abs asinh atan ceil cos cosh erf erfc exp expm1 floor is_finite is_inf is_nan
        is_non_decreasing is_strictly_increasing log_sigmoid negative rint sigmoid sign sin sinh square
        tan tanh
        math.bessel_i0e math.bessel_i1e math.bessel_i0 math.bessel_i1 math.zero_fraction nn.elu nn.l2_loss
        nn.relu nn.selu nn.softplus nn.softsign nn.swish matrix_transpose trace linalg.adjoint""",
    "tf.{}(m * 5)": "nn.relu6",
    "tf.{}(p)": "acos asin atanh digamma lgamma log log1p reciprocal rsqrt sqrt math.reciprocal_no_nan",
    "tf.{}(p + 1)": "acosh",
    "tf.{}(m, v)": """add divide equal floordiv floormod greater greater_equal less less_equal maximum
        minimum multiply not_equal realdiv squared_difference subtract truediv math.multiply_no_nan
        math.xdivy""",
    "tf.{}(p, q)": "atan2 pow igamma igammac math.xlogy",
    "tf.{}(ints, ids + 1)": "divide floordiv truediv",
    "tf.bitwise.{}(ints, ids)": "bitwise_and bitwise_or bitwise_xor left_shift right_shift",
    "tf.logical_{}(rows, m > 0)": "and or xor",
    "tf.segment_{}(m, [0, 0, 1])": "max mean min prod sum",
    "tf.unsorted_segment_{}(m, [1, 0, 1], 2)": "max mean min prod sqrt_n sum",
    "tf.tensor_scatter_{}(table, ids[:, None], m)": "add sub update",
    "tf.linalg.{}(definite)": "det eigvalsh inv logdet pinv sqrtm",
    "tf.linalg.{}(tf.stop_gradient(m))": "expm",
    "tf.signal.{}(waves)": "fft fft2d fft3d ifft ifft2d ifft3d",
    "tf.image.{}(images)": """flip_left_right flip_up_down image_gradients rgb_to_grayscale rgb_to_yiq
        rgb_to_yuv sobel_edges total_variation transpose_image yiq_to_rgb yuv_to_rgb""",
    "tf.image.random_flip_{}(images, 2)": "left_right up_down",
    "tf.nn.{}_candidate_sampler([[0], [3]], 1, 3, True, 9, 2)": "learned_unigram log_uniform uniform",
    "tf.linalg.LinearOperator{}.matmul(n)": """Diag(v) FullMatrix(m) Householder(v) Identity(3)
        LowerTriangular(m) ScaledIdentity(3,keep) Toeplitz(v,v*v) Zeros(3)""",
    "tf.linalg.LinearOperator{}([tf.linalg.LinearOperatorFullMatrix(m)] * 2).to_dense()": """BlockDiag
        Composition Kronecker""",
    "tf.linalg.LinearOperator{}(tf.linalg.LinearOperatorFullMatrix(p)).to_dense()": "Adjoint Inversion",
    "tf.linalg.LinearOperator{}(tf.linalg.LinearOperatorDiag(v), m).to_dense()": "LowRankUpdate",
    "tf.linalg.LinearOperatorCirculant{}.to_dense()": "(waves[0,0,0]) 2D(waves[0,0]) 3D(waves[0])",
    "tf.keras.losses.{}(p, q)": """categorical_hinge cosine hinge logcosh mape msle poisson squared_hinge""",
    "tf.keras.metrics.{}(p, q)": """binary_crossentropy categorical_accuracy categorical_crossentropy kld mae
        mse""",
    "tf.batch_{0}(definite)  # tf.{0}(definite)": """cholesky matrix_determinant matrix_diag matrix_diag_part
        matrix_inverse matrix_transpose""",
}
_FAMILY_SIZE = 6  # so many share a graph

_MOMENTS = "d.entropy(), d.mean(), d.stddev(), d.variance()"
_OF_NUMBERS = f"d.log_prob(q), d.prob(0.25), d.cdf(q), {_MOMENTS}"
_DIVERGENCE = "d.mode(), tf.distributions.kl_divergence(d, e)"
_DISTRIBUTIONS = {
    "distributions.Normal": ("m, p", "loc=v, scale=2.0", f"{_OF_NUMBERS}, {_DIVERGENCE}, d.cross_entropy(e)"),
    "distributions.Laplace": ("m, p", "0.0, 1.0", f"{_OF_NUMBERS}, d.mode()"),
    "distributions.Uniform": ("-p, p + 1", "", _OF_NUMBERS),
    "distributions.Beta": ("p + 1, q + 2", "2.0, p", f"d.log_prob(q), e.prob(q), {_MOMENTS}, {_DIVERGENCE}"),
    "distributions.Gamma": ("p + 1, q", "2.0, p", f"{_OF_NUMBERS}, {_DIVERGENCE}"),
    "distributions.Exponential": ("p", "rate=q", f"d.log_prob(q), d.cdf(q), {_MOMENTS}, d.kl_divergence(e)"),
    "distributions.Dirichlet": ("p + 1", "q[0]", f"d.log_prob([0.2, 0.3, 0.5]), {_MOMENTS}, {_DIVERGENCE}"),
    "distributions.Bernoulli": ("m", "probs=p", f"d.log_prob(q), e.prob(1), {_MOMENTS}, {_DIVERGENCE}"),
    "distributions.Categorical": (
        "m, dtype=tf.int64",
        "probs=p",
        f"d.log_prob(ids), e.prob(1), e.log_prob([[0.0], [2.0]]), d.entropy(), e.entropy(), {_DIVERGENCE}",
    ),
    "contrib.distributions.MultivariateNormalDiag": (
        "m, p",
        "v, scale_identity_multiplier=2.0",
        f"d.log_prob(q), e.prob(q), {_MOMENTS}, {_DIVERGENCE}",
    ),
}


def _lines():
    yield from Path(__file__).with_name("expressions.txt").read_text().splitlines()
    for template, text in _FAMILIES.items():
        names = text.split()
        for start in range(0, len(names), _FAMILY_SIZE):
            calls = [template.format(name).split("  # ") for name in names[start : start + _FAMILY_SIZE]]
            yield "  # ".join(f"[{', '.join(side)}]" for side in zip(*calls, strict=True))
    for name, (first, second, uses) in _DISTRIBUTIONS.items():
        yield f"(lambda d, e: [d.sample([2, 1], seed=2), {uses}])(tf.{name}({first}), tf.{name}({second}))"


# Each expression, with the one that TF 1.15 computes for it.
CASES = {line.partition("  # ")[0]: line.rpartition("  # ")[2] for line in _lines()}
