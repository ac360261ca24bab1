"""Names that only TF2 has. Graph code on `compat.v1` that was written for TF2 uses them."""

from __future__ import annotations

from transforms.api.builders import refused, same
from transforms.api.rows import Kind, Row

ROWS: list[Row] = [
    Row("tf.random.set_seed", Kind.SETTING, "tf2_support.set_random_seed", ("seed",)),
    *same(Kind.OP, "", "tensor_scatter_nd_max tensor_scatter_nd_min"),
    *same(Kind.OP, "nn", "gelu silu"),
    *same(Kind.OP, "math", "erfinv ndtri xlog1py"),
    *same(Kind.OP, "image", "resize_with_pad"),
    *same(Kind.PYTHON, "config", "list_logical_devices list_physical_devices set_visible_devices"),
    *same(Kind.PYTHON, "data", "AUTOTUNE"),
    *refused(
        "summary.create_file_writer",
        "write with tf.compat.v1.summary.FileWriter and migrate again, or write outside the graph",
        Kind.PYTHON,
    ),
]
