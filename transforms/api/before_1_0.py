"""Names that TF 1.0 removed, and a few that went later. They survive in version fallbacks and old files."""

from __future__ import annotations

from transforms.api.builders import adapted, refused, renamed, spell, spelled_out
from transforms.api.rows import Call, Kind, Row

_TAGGED = {"tags": "name", "tag": "name", "max_images": "max_outputs", "name": ""}


def _summary(kind: str, params: str, value: str) -> Row:
    def rewrite(call: Call) -> str:
        return spell(
            f"tf2_support.{kind}_summary", call, len(params.split()) - 1, _TAGGED | {"values": value}
        )

    target = f"tf2_support.{kind}_summary"
    return Row(
        f"tf.{kind}_summary",
        Kind.LAYER,
        target,
        tuple(params.split()),
        rewrite=rewrite,
        adds_to=("summaries",),
    )


ROWS: list[Row] = [
    *renamed(
        Kind.OP,
        {
            "batch_cholesky": "linalg.cholesky",
            "batch_matrix_determinant": "linalg.det",
            "batch_matrix_diag": "linalg.diag",
            "batch_matrix_diag_part": "linalg.diag_part",
            "batch_matrix_inverse": "linalg.inv",
            "batch_matrix_solve": "linalg.solve",
            "batch_matrix_transpose": "linalg.matrix_transpose",
            "batch_svd": "linalg.svd",
            "complex_abs": "abs",
            "concat_v2": "concat",
            "contrib.linalg.LinearOperatorLowerTriangular": "linalg.LinearOperatorLowerTriangular",
            "contrib.linalg.LinearOperatorTriL": "linalg.LinearOperatorLowerTriangular",
            "image.per_image_whitening": "tf2_support.per_image_standardization",
            "inv": "math.reciprocal",
            "merge_summary": "tf2_support.merge_summaries",
            "mul": "multiply",
            "neg": "negative",
            "nn.deconv2d": "tf2_support.shaped_conv2d_transpose",
            "pack": "stack",
            "sub": "subtract",
            "unpack": "unstack",
        },
    ),
    *adapted("batch_matmul", "matmul", "x=a y=b | adj_x=adjoint_a adj_y=adjoint_b name"),
    *adapted("select", "tf2_support.where", "condition t=x e=y name"),
    *adapted("list_diff listdiff", "raw_ops.ListDiff", "| x y out_idx name"),
    _summary("scalar", "tags values collections name", "tensor"),
    _summary("histogram", "tag values collections name", "values"),
    _summary("image", "tag tensor max_images collections name", "tensor"),
    Row("tf.merge_all_summaries", Kind.OP, "tf2_support.merge_all_summaries", ("key",), reads=("summaries",)),
    *spelled_out("train.SummaryWriter", "logdir graph", "tf2_support.SummaryWriter({logdir})", Kind.PYTHON),
    *refused("nn.rnn", "call tf.nn.static_rnn, its name since TF 1.0, and migrate again"),
    *refused("nn.bidirectional_rnn", "call tf.nn.static_bidirectional_rnn, and migrate again"),
    *refused("nn.seq2seq", "use tf.contrib.legacy_seq2seq, its name since TF 1.0, and migrate again"),
]
