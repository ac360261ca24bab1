"""The functions of contrib's image, nn, framework and metric_learning packages."""

from __future__ import annotations

from transforms.api.builders import adapted, renamed, spelled_out
from transforms.api.contrib_rows import supported
from transforms.api.rows import Kind, Row

_FRAMEWORK, _METRIC_LEARNING = "tf.contrib.framework", "tf.contrib.losses.metric_learning"
_UTILS = "contrib.layers.utils"
_PAIRS = "labels embeddings_anchor embeddings_positive"

ROWS: list[Row] = [
    *supported(
        "tf.contrib.image",
        Kind.OP,
        {
            "angles_to_projective_transforms": "angles image_height image_width name",
            "compose_transforms flat_transforms_to_matrices": "transforms",
            "dense_image_warp": "image flow name",
            "matrices_to_flat_transforms": "transform_matrices",
            "rotate=rotate_images": "images angles interpolation name",
            "transform=transform_images": "images transforms interpolation output_shape name",
            "translate=translate_images": "images translations interpolation name",
            "translations_to_projective_transforms": "translations name",
        },
    ),
    *supported(
        _METRIC_LEARNING,
        Kind.OP,
        {
            "contrastive_loss": f"{_PAIRS} margin",
            "lifted_struct_loss triplet_semihard_loss": "labels embeddings margin",
            "npairs_loss": f"{_PAIRS} reg_lambda print_losses",
        },
    ),
    *supported(
        "tf.contrib.losses.python.metric_learning.metric_loss_ops",
        Kind.OP,
        {"pairwise_distance": "feature squared"},
    ),
    *supported("tf.contrib.nn", Kind.RANDOM, {"alpha_dropout": "x keep_prob noise_shape seed name"}),
    *adapted("contrib.nn.nth_element", "raw_ops.NthElement", "| input n reverse name"),
    *adapted(
        "contrib.nn.deprecated_flipped_sigmoid_cross_entropy_with_logits",
        "nn.sigmoid_cross_entropy_with_logits",
        "| logits targets=labels name",
    ),
    *adapted(
        "contrib.nn.deprecated_flipped_sparse_softmax_cross_entropy_with_logits",
        "nn.sparse_softmax_cross_entropy_with_logits",
        "| logits labels name",
    ),
    *supported(
        _FRAMEWORK, Kind.OP, {"reduce_sum_n": "tensors name", "smart_cond": "pred true_fn false_fn name"}
    ),
    *supported(_FRAMEWORK, Kind.PYTHON, {"smart_constant_value": "pred"}),
    *adapted(f"{_UTILS}.smart_cond", "tf2_support.smart_cond", "pred fn1=true_fn fn2=false_fn name"),
    *adapted(f"{_UTILS}.static_cond", "tf2_support.smart_cond", "pred fn1=true_fn fn2=false_fn"),
    *spelled_out(
        f"{_UTILS}.constant_value",
        "value_or_tensor_or_var dtype",
        "tf2_support.smart_constant_value({value_or_tensor_or_var})",
        Kind.PYTHON,
    ),
    *renamed(Kind.OP, {"contrib.layers.scale_gradient": "tf2_support.scale_gradient"}),
]

_RANDOM_DRAWS = {
    "random_normal": "normal",
    "random_uniform": "uniform",
    "truncated_normal": "truncated_normal",
}
ALIASES = {
    **{
        f"{_FRAMEWORK}.{name}": f"tf.{name}"
        for name in (
            "TensorSpec",
            "argsort",
            "assert_same_float_dtype",
            "convert_to_tensor_or_sparse_tensor",
            "sort",
        )
    },
    f"{_FRAMEWORK}.assert_global_step": "tf.train.assert_global_step",
    "tf.python.framework.smart_cond": _FRAMEWORK,
    "tf.python.layers.utils.smart_cond": f"{_FRAMEWORK}.smart_cond",
    "tf.contrib.image.python.ops.image_ops": "tf.contrib.image",
    "tf.contrib.losses.python.metric_learning": _METRIC_LEARNING,
    "tf.contrib.losses.python.metric_learning.metric_loss_ops": _METRIC_LEARNING,
    "tf.contrib.nn.conv1d_transpose": "tf.nn.conv1d_transpose",
    "tf.contrib.layers.safe_embedding_lookup_sparse": "tf.nn.safe_embedding_lookup_sparse",
    "tf.contrib.learn.NanLossDuringTrainingError": "tf.train.NanLossDuringTrainingError",
    "tf.contrib.checkpoint.CheckpointManager": "tf.train.CheckpointManager",
    "tf.contrib.stateless.stateless_multinomial": "tf.random.stateless_multinomial",
    **{
        f"tf.contrib.stateless.stateless_{old}": f"tf.random.stateless_{new}"
        for old, new in _RANDOM_DRAWS.items()
    },
    **{
        f"tf.contrib.deprecated.{name}": f"tf.{name}"
        for name in (
            "histogram_summary",
            "image_summary",
            "merge_all_summaries",
            "merge_summary",
            "scalar_summary",
        )
    },
}
