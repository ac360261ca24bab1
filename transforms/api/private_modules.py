"""Modules under `tensorflow.python`, whose functions are the public ones under another path."""

from __future__ import annotations

from transforms.api.builders import adapted, refused, renamed, spelled_out
from transforms.api.rows import Kind, Row

# Bare kernels that these modules leak under the name of a public function with other arguments.
_KERNELS = {
    "array_ops": "ensure_shape",
    "data_flow_ops": "TensorArray",
    "image_ops": "random_crop",
    "linalg_ops": "einsum",
    "math_ops": "bincount",
    "nn": "avg_pool2d conv3d_backprop_filter max_pool_with_argmax",
    "nn_ops": "avg_pool2d conv3d_backprop_filter max_pool_with_argmax",
    "parsing_ops": "decode_raw",
    "standard_ops": "bincount confusion_matrix decode_raw einsum ensure_shape string_to_hash_bucket "
    "string_to_number",
}

ROWS: list[Row] = refused(
    " ".join(f"python.ops.{module}.{name}" for module, names in _KERNELS.items() for name in names.split()),
    "call the public function of that name, and check the order of its arguments",
)

_RULES_WITH_SPARSE_FORM = """adadelta adagrad adagrad_da centered_rms_prop ftrl ftrl_v2 momentum
    proximal_adagrad proximal_gradient_descent rms_prop"""
_UPDATE_RULES = [
    *(f"{form}apply_{rule}" for rule in _RULES_WITH_SPARSE_FORM.split() for form in ("", "sparse_")),
    *(f"apply_{rule}" for rule in ("ada_max", "adam", "add_sign", "gradient_descent", "power_sign")),
]
_UPDATE_KERNELS = {
    "training.training_ops": [f"{kind}{rule}" for rule in _UPDATE_RULES for kind in ("", "resource_")],
    "ops.resource_variable_ops": [
        *(f"resource_scatter_{how}" for how in ("add", "sub", "mul", "div", "min", "max", "update")),
        *(f"assign{how}_variable_op" for how in ("", "_add", "_sub")),
    ],
}
ROWS += [
    Row(f"tf.python.{module}.{name}", Kind.EFFECT, f"tf2_support.kernels.{name}")
    for module, names in _UPDATE_KERNELS.items()
    for name in names
]
ROWS += spelled_out("executing_eagerly", "", "False", Kind.PYTHON)  # programs that enable it are refused

_SHAPES = "python.framework.tensor_shape"
_DECORATORS = "deprecated deprecated_arg_values deprecated_args deprecated_endpoints"
# Kernels that take the same arguments as their public namesakes.
_PLAIN_KERNELS = {
    "gen_array_ops": "fill identity reshape stop_gradient tile",
    "gen_math_ops": "add exp log maximum minimum rsqrt sigmoid sqrt square tanh",
}

ROWS += [
    *renamed(
        Kind.PYTHON,
        {
            f"{_SHAPES}.as_dimension": "compat.dimension_value",
            f"{_SHAPES}.unknown_shape": "tf2_support.unknown_shape",
            "python.framework.tensor_util.constant_value_as_shape": "tf2_support.static_value_as_shape",
            "python.lib.io.file_io.read_file_to_string": "tf2_support.read_whole_file",
            "python.lib.io.file_io.write_string_to_file": "tf2_support.write_whole_file",
            "python.util.tf_export.tf_export": "tf2_support.undecorated",
            **{f"python.util.deprecation.{name}": "tf2_support.undecorated" for name in _DECORATORS.split()},
        },
    ),
    *spelled_out(f"{_SHAPES}.as_shape", "shape", "tf.TensorShape({shape})", Kind.PYTHON),
    *spelled_out(f"{_SHAPES}.scalar", "", "tf.TensorShape([])", Kind.PYTHON),
    *spelled_out(f"{_SHAPES}.vector", "length", "tf.TensorShape([{length}])", Kind.PYTHON),
    *spelled_out(f"{_SHAPES}.matrix", "rows cols", "tf.TensorShape([{rows}, {cols}])", Kind.PYTHON),
    *renamed(
        Kind.OP, {"python.ops.weights_broadcast_ops.broadcast_weights": "tf2_support.broadcast_weights"}
    ),
    *adapted("python.framework.ops.convert_n_to_tensor", "tf2_support.to_tensors", "values dtype name"),
    *adapted("python.ops.array_ops.shape_internal", "shape", "input | name optimize= out_type"),
    *adapted(
        "python.ops.confusion_matrix.confusion_matrix",
        "math.confusion_matrix",
        "labels predictions num_classes weights dtype name",
    ),
]

_MODULES = {
    "tf": """framework.constant_op framework.ops framework.sparse_tensor framework.tensor_shape ops.array_ops
        ops.check_ops ops.clip_ops ops.control_flow_ops ops.data_flow_ops ops.functional_ops ops.linalg_ops
        ops.logging_ops ops.map_fn ops.math_ops ops.parsing_ops ops.random_ops ops.script_ops ops.sparse_ops
        ops.special_math_ops ops.standard_ops ops.tensor_array_ops ops.custom_gradient ops.gradients
        ops.gradients_impl ops.histogram_ops ops.io_ops ops.numerics ops.sort_ops""",
    "tf.app": "platform.app",
    "tf.compat": "util.compat",
    "tf.dtypes": "framework.dtypes",
    "tf.errors": "framework.errors framework.errors_impl",
    "tf.flags": "platform.flags",
    "tf.gfile": "platform.gfile",
    "tf.image": "ops.image_ops ops.image_ops_impl",
    "tf.logging": "platform.tf_logging",
    "tf.nest": "util.nest",
    "tf.nn": "ops.embedding_ops ops.nn ops.nn_impl ops.nn_ops",
    "tf.train": "training.coordinator",
    "tf.python_io": "lib.io.python_io lib.io.tf_record",
}

# Functions whose public name is not the one that the module's prefix would give.
_FUNCTIONS = {
    "eager.context.executing_eagerly": "executing_eagerly",
    "framework.tensor_util.constant_value": "get_static_value",
    "framework.tensor_util.is_tensor": "is_tensor",
    "framework.tensor_util.make_tensor_proto": "make_tensor_proto",
    "lib.io.file_io.FileIO": "gfile.GFile",
    "lib.io.file_io.delete_recursively": "gfile.DeleteRecursively",
    "lib.io.file_io.file_exists": "gfile.Exists",
    "lib.io.file_io.get_matching_files": "gfile.Glob",
    "lib.io.file_io.copy": "gfile.Copy",
    "lib.io.file_io.create_dir": "gfile.MkDir",
    "lib.io.file_io.delete_file": "gfile.Remove",
    "lib.io.file_io.is_directory": "gfile.IsDirectory",
    "lib.io.file_io.list_directory": "gfile.ListDirectory",
    "lib.io.file_io.rename": "gfile.Rename",
    "lib.io.file_io.recursive_create_dir": "gfile.MakeDirs",
    **{f"ops.{module}.{name}": name for module, names in _PLAIN_KERNELS.items() for name in names.split()},
    "framework.tensor_spec.TensorSpec": "TensorSpec",
    "framework.tensor_util.MakeNdarray": "make_ndarray",
    "ops.math_ops.xlogy": "math.xlogy",
    "ops.string_ops.as_string": "as_string",
    "ops.string_ops.string_join": "string_join",
    "ops.string_ops.string_split": "string_split",
    "ops.math_ops.reduce_std": "math.reduce_std",
    "ops.math_ops.reduce_variance": "math.reduce_variance",
    "util.nest.is_sequence": "nest.is_nested",
}

ALIASES = {
    **{f"tf.python.{module}": public for public, modules in _MODULES.items() for module in modules.split()},
    **{f"tf.python.{private}": f"tf.{public}" for private, public in _FUNCTIONS.items()},
    # The tf_slim package has these modules one level higher than contrib had them.
    "tf.contrib.slim.ops.arg_scope": "tf.contrib.framework",
    "tf.contrib.slim.ops.variables": "tf.contrib.framework",
    "tf.contrib.slim.data": "tf.contrib.slim",
    "tf.contrib.slim.training.training": "tf.contrib.training",
    "tf.contrib.framework.nest.is_sequence": "tf.nest.is_nested",
}
