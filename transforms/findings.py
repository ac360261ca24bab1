"""What tflift has to say about a program, under stable codes."""

from __future__ import annotations

import ast
import enum
from dataclasses import dataclass


class Severity(enum.Enum):
    WARNING = "warning"  # migrated faithfully, but the original probably has a bug
    TODO = "todo"  # left for a person
    ERROR = "error"  # the file could not be read or parsed, and is untouched


class Code(enum.Enum):
    UNREADABLE = "E001"
    SYNTAX = "E002"
    INTERNAL = "E003"

    UNSUPPORTED_API = "T101"
    UNSUPPORTED_ARGUMENT = "T102"
    UNRESOLVED_FETCH = "T103"
    UNRESOLVED_FEED = "T104"
    ENTANGLED_EFFECT = "T105"
    UNSUPPORTED_SHAPE = "T106"
    MISSING_LIBRARY = "T107"
    NEEDS_CLUSTER = "T108"
    QUEUE = "T109"
    NAMED_GRAPH = "T110"
    LEFT_BEHIND = "T111"

    LOSS_IS_NONE = "W201"
    EMPTY_CONTROL_BLOCK = "W202"
    UPDATES_NEVER_RUN = "W203"
    FROZEN_SCHEDULE = "W204"
    UNUSED_REGULARIZATION = "W205"
    LOSS_MAY_BE_CONSTANT = "W206"
    OUTSIDE_SCHEDULE = "W207"
    UNSAVED_METRIC = "W208"
    OPTIMIZER_NOT_WARM = "W209"
    TPU_SWITCH = "W210"
    PYTHON2_DIVISION = "W212"
    PYTHON2_MEANING = "W213"
    THIRD_PARTY = "W214"
    PYTHON2_UNNEEDED = "W215"
    FEATURE_SWITCH = "W216"
    EFFECT_ALWAYS_RUNS = "W217"
    NOT_COMPILED = "W218"
    TRAINING_CHANGED = "W219"
    IMPORTER_LEFT_OUT = "W220"
    INPUT_NOT_RESTARTED = "W221"
    DENSE_GRADIENT = "W222"

    @property
    def slug(self) -> str:
        """The name that users may write in place of the code."""
        return self.name.lower().replace("_", "-")

    @property
    def severity(self) -> Severity:
        return {"E": Severity.ERROR, "T": Severity.TODO, "W": Severity.WARNING}[self.value[0]]


@dataclass(frozen=True)
class Finding:
    """`message` says what is there or what TF1 did; `advice` is the next step."""

    path: str
    line: int
    column: int
    code: Code
    message: str
    advice: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.code.value} {self.message}; {self.advice}"


def finding_at(path: str, node: ast.AST, code: Code, message: str, advice: str) -> Finding:
    """A finding at the start of a syntax node."""
    return Finding(
        path, getattr(node, "lineno", 1), getattr(node, "col_offset", 0) + 1, code, message, advice
    )
