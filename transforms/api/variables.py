"""Creating, listing and assigning variables."""

from __future__ import annotations

from collections.abc import Callable

from transforms.api.builders import literal, operand, refused, require, rewritten, spell, spelled_out
from transforms.api.rows import Call, Kind, Row, Unsupported

_NO_SHARDS = "remove the partitioner: in one process a variable needs no shards"
_GETTER_OPTIONS = "shape dtype initializer regularizer trainable collections caching_device"
_SLIM_PARAMS = (
    f"name {_GETTER_OPTIONS} device partitioner custom_getter use_resource synchronization aggregation"
)


def _supported(name: str, kind: Kind, params: str = "", target: str = "") -> Row:
    return Row(f"tf.{name}", kind, f"tf2_support.{target or name.rpartition('.')[2]}", tuple(params.split()))


def _assignment(method: str) -> Callable[[Call], str]:
    def rewrite(call: Call) -> str:
        if call.extra:
            return spell(f"tf2_support.{method}", call)
        require(call, "ref", "value")
        return f"{operand(call.arguments['ref'])}.{method}({call.arguments['value']})"

    return rewrite


def _scatter(method: str) -> Callable[[Call], str]:
    def rewrite(call: Call) -> str:
        require(call, "ref", "indices", "updates")
        indices, updates = call.arguments["indices"], call.arguments["updates"]
        change = f"{indices}, {updates}" if "_nd_" in method else f"tf.IndexedSlices({updates}, {indices})"
        return f"{operand(call.arguments['ref'])}.{method}({change})"

    return rewrite


def _partitioner(name: str, params: str) -> Row:
    """A number of shards that is only known at run time is checked then."""
    row = _supported(f"{name}_partitioner", Kind.PYTHON, params)

    def rewrite(call: Call) -> str:
        count = literal(call.arguments.get("num_shards", "1"))
        if isinstance(count, int) and count > 1:
            raise Unsupported("a variable in several shards has no exact translation", _NO_SHARDS)
        return spell(f"tf2_support.{name}_partitioner", call)

    return row._replace(rewrite=rewrite)


_CREATION = [
    _supported(
        "Variable",
        Kind.VARIABLE,
        """initial_value trainable collections validate_shape caching_device name variable_def dtype
        expected_shape import_scope constraint use_resource synchronization aggregation shape""",
        "variable",
    ),
    _supported(
        "get_variable",
        Kind.VARIABLE,
        f"""name {_GETTER_OPTIONS} partitioner validate_shape use_resource custom_getter constraint
        synchronization aggregation""",
    ),
    _supported(
        "get_local_variable",
        Kind.VARIABLE,
        f"""name {_GETTER_OPTIONS} partitioner validate_shape use_resource custom_getter constraint
        synchronization aggregation""",
    ),
    _supported("contrib.framework.variable", Kind.VARIABLE, _SLIM_PARAMS, "slim_variable"),
    _supported("contrib.framework.model_variable", Kind.VARIABLE, _SLIM_PARAMS),
    *(
        _supported(
            f"contrib.framework.{name}", Kind.VARIABLE, "initial_value validate_shape name use_resource"
        )
        for name in ("local_variable", "global_variable")
    ),
    *(
        _supported(f"train.{verb}_global_step", Kind.VARIABLE, "graph")
        for verb in ("get", "create", "get_or_create")
    ),
    _supported("contrib.framework.get_unique_variable", Kind.VARIABLE, "var_op_name"),
    _supported("contrib.framework.add_model_variable", Kind.SETTING, "var"),
    _supported("contrib.framework.get_variable_full_name", Kind.PYTHON, "var", "variable_name"),
    _supported("no_regularizer", Kind.PYTHON, "_"),
    Row("tf.VariableAggregation", Kind.PYTHON, "tf.VariableAggregation"),
    Row("tf.VariableSynchronization", Kind.PYTHON, "tf.VariableSynchronization"),
    _partitioner("fixed_size", "num_shards axis"),
    _partitioner("min_max_variable", "max_partitions axis min_slice_size bytes_per_string_element"),
    _partitioner("variable_axis_size", "max_shard_bytes axis bytes_per_string_element max_shards"),
    *refused("create_partitioned_variables", _NO_SHARDS, Kind.PYTHON),
    # Variables start out initialised.
    *spelled_out("is_variable_initialized", "variable", "tf.constant(True)"),
    *rewritten("report_uninitialized_variables", "var_list name", lambda _: "tf.zeros([0], tf.string)"),
    *rewritten("assert_variables_initialized", "var_list", lambda _: "tf.zeros([0], tf.int32)"),
    *refused("train.assert_global_step", "delete it, or check the variable's dtype and shape", Kind.PYTHON),
    *refused("count_up_to", "call assign_add, and stop the loop in Python", Kind.EFFECT),
]

_SLIM_LISTS = {
    "get_variables": "scope suffix collection",
    "get_trainable_variables": "scope suffix",
    "get_model_variables": "scope suffix",
    "get_local_variables": "scope suffix",
    "get_variables_by_name": "given_name scope",
    "get_variables_by_suffix": "suffix scope",
    "get_variables_to_restore": "include exclude",
    "filter_variables": "var_list include_patterns exclude_patterns reg_search",
}

_LISTS = [
    *(
        _supported(f"{group}_variables", Kind.VARIABLES, "scope")
        for group in ("trainable", "global", "local", "model", "moving_average")
    ),
    _supported("all_variables", Kind.VARIABLES, target="global_variables"),
    *(
        _supported(f"contrib.framework.{name}", Kind.VARIABLES, params)
        for name, params in _SLIM_LISTS.items()
    ),
]

_ASSIGNMENTS = [
    *(
        Row(
            f"tf.{name}", Kind.EFFECT, f"tf2_support.{name}", tuple(params.split()), rewrite=_assignment(name)
        )
        for name, params in {
            "assign": "ref value validate_shape use_locking name",
            "assign_add": "ref value use_locking name",
            "assign_sub": "ref value use_locking name",
        }.items()
    ),
    *(
        Row(
            f"tf.scatter_{how}",
            Kind.EFFECT,
            params=("ref", "indices", "updates", "use_locking", "name"),
            rewrite=_scatter(f"scatter_{how}"),
        )
        for how in ("update", "add", "sub", "mul", "div", "min", "max", "nd_update", "nd_add", "nd_sub")
    ),
    *rewritten(
        "batch_scatter_update",
        "ref indices updates use_locking name",
        _scatter("batch_scatter_update"),
        Kind.EFFECT,
    ),
    _supported(
        "python.training.moving_averages.assign_moving_average",
        Kind.EFFECT,
        "variable value decay zero_debias name",
    ),
]

ROWS = [*_CREATION, *_LISTS, *_ASSIGNMENTS]

# contrib.framework, slim and their private modules all export these.
_FRAMEWORK = {
    row.name.rpartition(".")[2]: row.name
    for row in ROWS
    if row.name.startswith("tf.contrib.framework.") or (row.name.endswith("_global_step") and row.target)
}
_FRAMEWORK_HOMES = ("framework", "slim", "framework.python.ops", "framework.python.ops.variables")

ALIASES = {
    **{
        f"tf.contrib.{home}.{short_name}": name
        for short_name, name in _FRAMEWORK.items()
        for home in _FRAMEWORK_HOMES
        if f"tf.contrib.{home}.{short_name}" != name
    },
    **{
        f"tf.python.training.training_util.{verb}_global_step": f"tf.train.{verb}_global_step"
        for verb in ("get", "create", "get_or_create")
    },
    "tf.initializers.tables_initializer": "tf.tables_initializer",
    "tf.python.training.training_util.global_step": "tf.train.global_step",
    "tf.python.ops.state_ops": "tf",
    "tf.python.ops.variables": "tf",
    "tf.python.ops.variables.VariableV1": "tf.Variable",
    "tf.python.ops.variable_scope.variable": "tf.Variable",
    "tf.python.ops.partitioned_variables": "tf",
}
