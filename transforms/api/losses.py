"""tf.losses, and tf.contrib.losses, which is slim.losses and takes predictions before labels."""

from __future__ import annotations

from transforms.api.rows import Kind, Row

_REDUCED = "scope loss_collection reduction"
_CORE = {
    "absolute_difference": f"labels predictions weights {_REDUCED}",
    "add_loss": "loss loss_collection",
    "compute_weighted_loss": f"losses weights {_REDUCED}",
    "cosine_distance": f"labels predictions axis weights {_REDUCED} dim",
    "hinge_loss": f"labels logits weights {_REDUCED}",
    "huber_loss": f"labels predictions weights delta {_REDUCED}",
    "log_loss": f"labels predictions weights epsilon {_REDUCED}",
    "mean_pairwise_squared_error": "labels predictions weights scope loss_collection",
    "mean_squared_error": f"labels predictions weights {_REDUCED}",
    "sigmoid_cross_entropy": f"multi_class_labels logits weights label_smoothing {_REDUCED}",
    "softmax_cross_entropy": f"onehot_labels logits weights label_smoothing {_REDUCED}",
    "sparse_softmax_cross_entropy": f"labels logits weights {_REDUCED}",
}
_SLIM = {
    "absolute_difference": "predictions labels weights scope",
    "compute_weighted_loss": "losses weights scope",
    "cosine_distance": "predictions labels axis weights scope dim",
    "log_loss": "predictions labels weights epsilon scope",
    "mean_pairwise_squared_error": "predictions labels weights scope",
    "mean_squared_error": "predictions labels weights scope",
    "sigmoid_cross_entropy": "logits multi_class_labels weights label_smoothing scope",
    "softmax_cross_entropy": "logits onehot_labels weights label_smoothing scope",
    "sparse_softmax_cross_entropy": "logits labels weights scope",
}


def _loss(name: str, target: str, params: str) -> Row:
    return Row(name, Kind.OP, f"tf2_support.{target}", tuple(params.split()), adds_to=("losses",))


def _reader(name: str, params: str, *reads: str) -> Row:
    return Row(f"tf.losses.{name}", Kind.OP, f"tf2_support.{name}", tuple(params.split()), reads=reads)


ROWS: list[Row] = [
    *(_loss(f"tf.losses.{name}", name, params) for name, params in _CORE.items()),
    *(_loss(f"tf.contrib.losses.{name}", f"slim_{name}", params) for name, params in _SLIM.items()),
    Row(
        "tf.contrib.losses.hinge_loss", Kind.OP, "tf2_support.slim_hinge_loss", ("logits", "labels", "scope")
    ),
    Row("tf.losses.Reduction", Kind.PYTHON, "tf2_support.Reduction"),
    _reader("get_losses", "scope loss_collection", "losses"),
    _reader("get_regularization_loss", "scope name", "regularization_losses"),
    _reader("get_regularization_losses", "scope", "regularization_losses"),
    _reader("get_total_loss", "add_regularization_losses name scope", "losses", "regularization_losses"),
]

ALIASES = {
    "tf.contrib.slim.losses": "tf.contrib.losses",
    "tf.contrib.losses.python.losses": "tf.contrib.losses",
    "tf.contrib.losses.python.losses.loss_ops": "tf.contrib.losses",
    **{f"tf.python.ops.losses.{module}": "tf.losses" for module in ("losses", "losses_impl", "util")},
    **{
        f"tf.contrib.losses.{name}": f"tf.losses.{name}"
        for name in ("add_loss", "get_losses", "get_regularization_losses", "get_total_loss")
    },
}
