"""The calls that create variables, each split into what makes a layer and what applies it."""

from __future__ import annotations

import ast
import enum
import functools
from dataclasses import dataclass, field

from transforms import api
from transforms.analysis.project import Module
from transforms.api.rows import Kind
from transforms.refine.declared.functions import SUPPORT, Function, Unproven, support_name, words

SLIM_CLASSES = {
    "fully_connected": "FullyConnected",
    "conv2d": "Conv2D",
    "conv2d_transpose": "Conv2DTranspose",
    "batch_norm": "BatchNorm",
    "layer_norm": "LayerNorm",
}
SLIM_KERNELS = frozenset(name for name in SLIM_CLASSES if not name.endswith("_norm"))
SLIM_CHAINS = {"repeat": "Repeat", "stack": "Stack"}
SLIM_STATELESS = words(
    """max_pool2d max_pool3d avg_pool2d avg_pool3d dropout flatten one_hot_encoding softmax unit_norm
    maxout"""
)
VARIABLES = ("variable", "get_variable")
SCOPES = ("variable_scope", "name_scope")

_KERAS_FUNCTIONS = {
    "layers_dense": ("keras.layers.Dense", 1),
    "layers_conv1d": ("keras.layers.Conv1D", 5),
    "layers_conv2d": ("keras.layers.Conv2D", 5),
    "layers_conv3d": ("keras.layers.Conv3D", 5),
    "layers_conv2d_transpose": ("keras.layers.Conv2DTranspose", 5),
    "layers_batch_normalization": ("tf2_support.BatchNormalization", 5),
}
_CREATES_NO_LAYER = ("summar", "global_step", "collect", "in_train_phase", "get_unique", "local_variable")
# These only run or combine cells, which keep the variables.
_USES_CELLS = words(
    """dynamic_rnn static_rnn bidirectional_dynamic_rnn static_bidirectional_rnn stack_bidirectional_rnn
    stack_bidirectional_dynamic_rnn MultiRNNCell DropoutWrapper ResidualWrapper DeviceWrapper
    DropoutLayer"""
)


class Role(enum.Enum):
    KERAS = enum.auto()
    SLIM = enum.auto()
    VARIABLE = enum.auto()  # or a function that just makes variables
    CELL = enum.auto()  # an object that keeps its own variables
    MODEL = enum.auto()


@dataclass(eq=False)
class Site:
    """`settings` and `inputs` are by keyword, or by a number if they go by position."""

    call: ast.Call
    role: Role
    class_name: str = ""
    settings: dict[str | int, ast.expr] = field(default_factory=dict)
    inputs: dict[str | int, ast.expr] = field(default_factory=dict)
    callee: Function | None = None

    @property
    def is_value(self) -> bool:
        """Whether the call only makes something, and applies nothing."""
        return self.role in (Role.VARIABLE, Role.CELL)

    @property
    def initial_values(self) -> list[ast.expr]:
        """The settings that are used once, to create variables."""
        if self.role is Role.VARIABLE:
            return list(self.settings.values())
        return [
            value
            for key, value in self.settings.items()
            if not self.callee and str(key).endswith("_initializer")
        ]

    @property
    def scope_name(self) -> ast.expr | None:
        return self.settings.get("scope") or self.settings.get("name")


@functools.cache
def creators() -> frozenset[str]:
    """The support functions and classes that may create a model's variables."""
    rows = (row for row in api.all_rows().values() if row.kind in (Kind.LAYER, Kind.CELL, Kind.VARIABLE))
    names = {(row.target or "").removeprefix(SUPPORT) for row in rows} - SLIM_STATELESS - _USES_CELLS - {""}
    names = {name for name in names if not any(part in name for part in _CREATES_NO_LAYER)}
    return frozenset(
        {*names, *SLIM_CHAINS, "layer", "KeptLayer", "stored", "StoredModel", "StoredSequential"}
    )


def is_layer_state(module: Module, call: ast.Call) -> bool:
    """Whether the call creates what a model learns, rather than a counter or an optimizer's slot."""
    name = support_name(module, call.func)
    is_fixed = any(k.arg == "trainable" and getattr(k.value, "value", None) is False for k in call.keywords)
    return (name in creators() or name.startswith("Stored")) and not (name.endswith("variable") and is_fixed)


def is_cell(name: str) -> bool:
    return name == "KeptLayer" or (name.endswith("Cell") and name in creators())


def _cell_site(module: Module, call: ast.Call) -> Site | None:
    """A MultiRNNCell that is made from nothing but new cells is one site."""
    stacks = [outer for outer in (call, *module.ancestors(call)) if _is_whole_stack(module, outer)]
    is_site = stacks[-1] is call if stacks else is_cell(support_name(module, call.func))
    return Site(call, Role.CELL, settings=by_key(call)) if is_site else None


def _is_whole_stack(module: Module, node: ast.AST) -> bool:
    match node:
        case ast.Call(maker, [ast.List(cells), *_]) | ast.Call(maker, [ast.BinOp(ast.List(cells)), *_]):
            pass
        case ast.Call(maker, [ast.ListComp(cell), *_]):
            cells = [cell]
        case _:
            return False
    are_new = all(isinstance(cell, ast.Call) and is_cell(support_name(module, cell.func)) for cell in cells)
    return support_name(module, maker) == "MultiRNNCell" and are_new


def site_of(module: Module, call: ast.Call) -> Site | None:
    """The call as a site, if it is one of tf2_support's."""
    name = support_name(module, call.func)
    if name in VARIABLES:
        return Site(call, Role.VARIABLE, settings=by_key(call))
    if is_cell(name) or name == "MultiRNNCell":
        return _cell_site(module, call)
    if isinstance(call.func, ast.Call) and support_name(module, call.func.func) == "layer":
        scope_name, layer_class, *leading = call.func.args
        settings = by_key(ast.Call(call.func, leading, call.func.keywords)) | {"name": scope_name}
        return _keras_site(call, ast.unparse(layer_class), settings, by_key(call))
    if name in _KERAS_FUNCTIONS:
        class_name, most_by_position = _KERAS_FUNCTIONS[name]
        if len(call.args) > most_by_position + 1:
            raise Unproven(f"{name}() is given too many arguments by position")
        return _keras_site(call, class_name, *_split(call, "training"))
    if name in SLIM_CLASSES or name in SLIM_CHAINS:
        if len(call.args) > (5 if name == "layer_norm" else 9):
            raise Unproven(f"{name}() is given too many arguments by position")
        return Site(
            call, Role.SLIM, SUPPORT + (SLIM_CLASSES | SLIM_CHAINS)[name], *_split(call, "is_training")
        )
    is_called = isinstance(parent := module.parents[call], ast.Call) and parent.func is call
    if is_layer_state(module, call) and not (name == "layer" and is_called):
        raise Unproven(f"{name}() has no declared form")
    return None


def _keras_site(
    call: ast.Call, class_name: str, settings: dict[str | int, ast.expr], inputs: dict[str | int, ast.expr]
) -> Site:
    if "activity_regularizer" in settings:
        raise Unproven("a layer has an activity_regularizer")
    if getattr(settings.get("name"), "value", "") is None:
        del settings["name"]
    return Site(call, Role.KERAS, class_name, settings, inputs)


def by_key(call: ast.Call) -> dict[str | int, ast.expr]:
    if any(isinstance(value, ast.Starred) for value in call.args) or not all(k.arg for k in call.keywords):
        raise Unproven("a layer takes its arguments from *args or **kwargs")
    given: dict[str | int, ast.expr] = dict(enumerate(call.args))
    return given | {str(each.arg): each.value for each in call.keywords}


def _split(call: ast.Call, mode: str) -> tuple[dict[str | int, ast.expr], dict[str | int, ast.expr]]:
    settings = by_key(call)
    inputs: dict[str | int, ast.expr] = {0: settings.pop(0) if 0 in settings else settings.pop("inputs")}
    if mode in settings:
        inputs["training"] = settings.pop(mode)
    return {key - 1 if isinstance(key, int) else key: value for key, value in settings.items()}, inputs


def opened_by(module: Module, statement: ast.AST) -> str:
    """The support function of a `with` statement that has one item."""
    match statement:
        case ast.With([ast.withitem(ast.Call(function))]):
            return support_name(module, function)
    return ""


def opening(statement: ast.AST) -> ast.Call:
    call = statement.items[0].context_expr if isinstance(statement, ast.With) else None
    assert isinstance(call, ast.Call)
    return call
