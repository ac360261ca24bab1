"""Names that TF 1.0 removed. They survive in version fallbacks and old files."""

from __future__ import annotations

from transforms.api.builders import adapted, renamed
from transforms.api.rows import Kind, Row

ROWS: list[Row] = [
    *renamed(
        Kind.OP,
        {
            "complex_abs": "abs",
            "concat_v2": "concat",
            "image.per_image_whitening": "image.per_image_standardization",
            "inv": "math.reciprocal",
            "mul": "multiply",
            "neg": "negative",
            "pack": "stack",
            "sub": "subtract",
            "unpack": "unstack",
        },
    ),
    *adapted("batch_matmul", "matmul", "x=a y=b | adj_x=adjoint_a adj_y=adjoint_b name"),
    *adapted("select", "tf2_support.where", "condition t=x e=y name"),
]
