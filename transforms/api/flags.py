"""Flags and logging, which TF2 leaves to absl."""

from __future__ import annotations

import ast

from transforms.api.builders import adapted, expression, moved, refused, renamed, require, rewritten, spell
from transforms.api.rows import Call, Kind, Row

PYTHON = Kind.PYTHON

_LEVELS = "DEBUG ERROR FATAL INFO WARN"


def _set_verbosity(call: Call) -> str:
    """absl numbers its levels differently, so only its own constants can be handed to it."""
    require(call, "v")
    level = expression(call.arguments["v"])
    is_constant = isinstance(level, ast.Attribute) and ast.unparse(level.value).startswith("absl")
    return spell("absl.logging.set_verbosity" if is_constant else "tf2_support.set_verbosity", call)


ROWS: list[Row] = [
    *renamed(PYTHON, {"logging": "absl.logging", "flags": "absl.flags", "flags.FLAGS": "tf2_support.FLAGS"}),
    *(
        row
        for kind in ("bool", "boolean", "float", "integer", "string")
        for row in adapted(
            f"flags.DEFINE_{kind}",
            f"absl.flags.DEFINE_{kind}",
            "flag_name=name default_value=default docstring=help",
            PYTHON,
        )
    ),
    *moved(
        PYTHON,
        "logging",
        "absl.logging",
        f"{_LEVELS} debug error flush get_verbosity info log log_every_n log_first_n log_if vlog warning",
    ),
    # absl's `fatal` ends the process; TF1's only logged.
    *renamed(PYTHON, {"logging.fatal": "absl.logging.error", "logging.warn": "absl.logging.warning"}),
    *refused("logging.TaskLevelStatusMessage", "call absl.logging.error", PYTHON),
    *rewritten("logging.set_verbosity", "v", _set_verbosity, PYTHON, target="tf2_support.set_verbosity"),
]

ALIASES = {"tf.app.flags": "tf.flags"}
