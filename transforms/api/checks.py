"""Ops that run for their side effect: assertions, printing and calls into Python."""

from __future__ import annotations

from collections.abc import Callable

from transforms.api.builders import adapted, moved, refused, rewritten, same, spell, spelled_out
from transforms.api.rows import Call, Kind, Row

EFFECT = Kind.EFFECT

# `data` only words the error, and TF2 words it by itself.
_ASSERTIONS = {
    "x y | data= summarize message name": "equal greater greater_equal less less_equal none_equal",
    "x y rtol atol | data= summarize message name": "near",
    "x | data= summarize message name": "negative non_negative non_positive positive",
    "x rank | data= summarize= message name": "rank rank_at_least",
    "x ranks | data= summarize= message name": "rank_in",
}


def _static_check(target: str) -> Callable[[Call], str]:
    """TF2's version checks while tracing and returns None, where TF1's returned an op."""
    return lambda call: f"({spell(target, call)} or tf.no_op())"


ROWS: list[Row] = [
    *(
        row
        for signature, names in _ASSERTIONS.items()
        for name in names.split()
        for row in adapted(
            f"assert_{name} debugging.assert_{name}", f"debugging.assert_{name}", signature, EFFECT
        )
    ),
    *adapted("Assert debugging.Assert", None, "condition data summarize name", EFFECT),
    *rewritten(
        "assert_type debugging.assert_type",
        "tensor tf_type message name",
        _static_check("tf.debugging.assert_type"),
        EFFECT,
    ),
    *rewritten(
        "assert_integer debugging.assert_integer",
        "x message name",
        _static_check("tf.debugging.assert_integer"),
        EFFECT,
    ),
    *spelled_out(
        "assert_scalar debugging.assert_scalar", "tensor name message", "tf.ensure_shape({tensor}, [])"
    ),
    *adapted(
        "check_numerics debugging.check_numerics", "debugging.check_numerics", "tensor message name", EFFECT
    ),
    *adapted(
        "verify_tensor_all_finite debugging.assert_all_finite",
        "debugging.assert_all_finite",
        "t=x msg=message name x message",
        EFFECT,
    ),
    *same(Kind.PYTHON, "debugging", "get_log_device_placement set_log_device_placement"),
    *same(Kind.PYTHON, "debugging", "assert_proper_iterable assert_same_float_dtype is_numeric_tensor"),
    *moved(Kind.PYTHON, "", "debugging", "assert_proper_iterable assert_same_float_dtype is_numeric_tensor"),
    *refused("add_check_numerics_ops", "call tf.debugging.enable_check_numerics() at the start", EFFECT),
    *refused("debugging.assert_shapes", "check each tensor with tf.ensure_shape", EFFECT),
    *adapted("Print", "raw_ops.Print", "| input_=input data message first_n summarize name", EFFECT),
    Row("tf.print", EFFECT, "tf.print"),
    *adapted("py_func", "numpy_function", "func inp Tout stateful name", EFFECT),
    *adapted("numpy_function", None, "func inp Tout | name", EFFECT),
    *adapted("py_function", None, "func inp Tout name", EFFECT),
]
