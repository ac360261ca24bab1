"""Scopes, templates, devices and seeds."""

from __future__ import annotations

from transforms.api.builders import adapted, literal, spell
from transforms.api.rows import Call, Kind, Row


def _device(call: Call) -> str:
    # Every machine has the first CPU. tf.device fails in eager code on a device that is missing.
    name = literal(call.arguments.get("device_name_or_function", "..."))
    if name is None or (isinstance(name, str) and name.lower() in ("/cpu:0", "/device:cpu:0")):
        return f"tf.device({call.arguments['device_name_or_function']})"
    return spell("tf2_support.device", call)


ROWS = [
    Row(
        "tf.variable_scope",
        Kind.SCOPE,
        "tf2_support.variable_scope",
        (
            *("name_or_scope", "default_name", "values", "initializer", "regularizer", "caching_device"),
            *("partitioner", "custom_getter", "reuse", "dtype", "use_resource", "constraint"),
            "auxiliary_name_scope",
        ),
    ),
    Row("tf.name_scope", Kind.SCOPE, "tf2_support.name_scope", ("name", "default_name", "values")),
    *adapted("op_scope", "tf2_support.name_scope", "| values name default_name", Kind.SCOPE),
    *adapted(
        "variable_op_scope",
        "tf2_support.variable_scope",
        """| values name_or_scope default_name initializer regularizer caching_device partitioner
        custom_getter reuse dtype use_resource constraint""",
        Kind.SCOPE,
    ),
    Row("tf.device", Kind.SCOPE, "tf2_support.device", ("device_name_or_function",), rewrite=_device),
    Row("tf.train.replica_device_setter", Kind.PYTHON, "tf2_support.replica_device_setter"),
    Row("tf.get_variable_scope", Kind.PYTHON, "tf2_support.get_variable_scope"),
    Row("tf.contrib.framework.get_name_scope", Kind.PYTHON, "tf2_support.get_name_scope"),
    Row("tf.VariableScope", Kind.PYTHON, "tf2_support.VariableScope"),
    Row("tf.AUTO_REUSE", Kind.PYTHON, "tf2_support.AUTO_REUSE"),
    Row(
        "tf.make_template",
        Kind.CELL,
        "tf2_support.make_template",
        ("name_", "func_", "create_scope_now_", "unique_name_", "custom_getter_"),
    ),
    Row("tf.set_random_seed", Kind.SETTING, "tf2_support.set_random_seed", ("seed",)),
]

ALIASES = {
    "tf.random.set_random_seed": "tf.set_random_seed",
    "tf.python.framework.random_seed.set_random_seed": "tf.set_random_seed",
    "tf.python.framework.ops.get_name_scope": "tf.contrib.framework.get_name_scope",
    "tf.python.ops.template.make_template": "tf.make_template",
    "tf.python.ops.variable_scope": "tf",
}
