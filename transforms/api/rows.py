"""The shape of an API row: what one TF1 symbol means to the analysis, and what it becomes."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple


class Kind(enum.Enum):
    """What a call of the symbol gives, as far as the analysis needs to know."""

    PYTHON = enum.auto()  # builds no graph: flags, files, dtypes, initializers, regularizers
    OP = enum.auto()  # tensors, as a pure function of the arguments
    RANDOM = enum.auto()  # tensors that differ on every run
    EFFECT = enum.auto()  # must run only when a fetch reaches it: assignments, asserts, prints
    LAYER = enum.auto()  # tensors; may create variables, or depends on the scopes around it
    VARIABLE = enum.auto()  # one variable, created or looked up
    VARIABLES = enum.auto()  # a list of the variables that exist at this point
    SCOPE = enum.auto()  # a context manager that names or configures what is built inside it
    CELL = enum.auto()  # an object that acts as a layer when it is called: RNN cells, layer classes
    OPTIMIZER = enum.auto()
    SCHEDULE = enum.auto()  # a learning rate, computed from the `global_step` parameter
    DATASET = enum.auto()
    CHECKPOINT = enum.auto()  # needs the variables built so far to exist: savers, restore functions
    SETTING = enum.auto()  # changes what is built after it: seeds, reuse_variables
    METRIC = enum.auto()  # a running metric: its value, and its update
    KERAS = enum.auto()  # a Keras layer or model, or what only serves to make one
    ESTIMATOR = enum.auto()  # an estimator, or what tells one which functions to call
    SERVING = enum.auto()  # the inputs of an exported model, and exporters
    QUEUE = enum.auto()  # queues, readers, and what batches their examples
    GRAPH = enum.auto()  # what saves, loads or searches a whole graph
    STRUCTURE = enum.auto()  # sessions, placeholders, control edges: analysed and rewritten by name


class Unsupported(Exception):
    """Raised by a rewrite for a use that has no faithful translation."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.advice = advice


@dataclass
class Call:
    """One call in the user's code. Arguments are source text, already migrated.

    `arguments` holds those that were given, by TF1 parameter name, in source order. The first
    `positional` of them were given by position. `extra` holds `*args`, `**kwargs` and positional
    arguments that the row's `params` do not name.
    """

    arguments: dict[str, str]
    positional: int = 0
    extra: list[str] = field(default_factory=list)


class Row(NamedTuple):
    """One TF1 symbol.

    `name` is canonical: `tf.log`, `tf.contrib.layers.conv2d`. Generated text may use the modules
    `tf`, `keras`, `tf2_support`, `np` and `absl.<module>`; the engine imports them and follows the
    file's own aliases.

    With only `target`, the name is replaced and the arguments are kept, apart from `renames`.
    `rewrite` replaces a whole call; `target` then serves where the symbol is passed as a value, and
    must take TF1's arguments. With neither, the symbol is refused with `advice`. `stand_in` is a
    callable that takes all of TF1's arguments, for where they are out of view and `target` would not.
    """

    name: str
    kind: Kind
    target: str | None = None
    params: tuple[str, ...] = ()  # TF1's parameter names, in order
    renames: Mapping[str, str] = MappingProxyType({})  # keyword in TF1 -> keyword in `target`
    rewrite: Callable[[Call], str] | None = None
    adds_to: tuple[str, ...] = ()  # collections of tensors, by key: "losses", "update_ops", "summaries"
    reads: tuple[str, ...] = ()
    advice: str = ""
    stand_in: str | None = None
