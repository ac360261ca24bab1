"""Tells integers from floats. An array, a tensor or a list is of the kind of its items."""

from __future__ import annotations

import ast
import enum
import functools
import re
from collections.abc import Iterable

from transforms.legacy.flows import Flow, Flows, last_name
from transforms.legacy.sources import Source, Sources, argument, constant_of


class Number(enum.Enum):
    NOTHING = enum.auto()  # no value has been seen yet
    INTEGER = enum.auto()
    FLOAT = enum.auto()
    UNKNOWN = enum.auto()


def _words(text: str) -> set[str]:
    return set(text.split())


# By the last part of the name, for what comes from NumPy, TensorFlow, SciPy or the standard library.
_GIVE_FLOATS = _words(
    "float to_float to_double sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan tanh arctan arctan2 atan "
    "hypot ceil floor mean average median percentile std var cov corrcoef nanmean nanstd norm inv pinv "
    "linspace logspace rand randn normal uniform gauss random_normal random_uniform truncated_normal sigmoid "
    "softmax log_softmax softplus elu moments l2_loss l2_normalize conv1d conv2d conv2d_transpose dense "
    "fully_connected batch_norm batch_normalization dropout time clock total_seconds true_divide truediv "
    "softmax_cross_entropy_with_logits sparse_softmax_cross_entropy_with_logits sequence_loss_by_example "
    "sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits_v2 global_norm random"
)
_GIVE_INTEGERS = _words(
    "int long len ord range xrange to_int32 to_int64 shape get_shape size rank argmax argmin argsort "
    "count_nonzero randint randrange count index getsize cpu_count"
)
_DEFAULT_TO_FLOATS = _words("zeros ones empty eye loadtxt genfromtxt get_variable")
_KEEP_FIRST = _words(
    "abs absolute array asarray constant Variable convert_to_tensor sum cumsum prod reduce_sum reduce_mean "
    "reduce_max reduce_min reduce_prod amax amin square reshape transpose squeeze expand_dims concat "
    "concatenate stack vstack hstack gather embedding_lookup tile identity stop_gradient relu copy sort "
    "sorted list tuple zeros_like ones_like flatten ravel as_list tolist eval diag"
)
_PROMOTE = _words("add subtract multiply matmul dot outer pow power maximum minimum arange clip")
_PACKAGES = _words("builtins copy math multiprocessing numpy os random scipy tensorflow time")
_FLOAT_TYPE = re.compile(r"(?:\w+\.)*float(?:\d*|_)|(?:\w+\.)+(?:double|half)|'(?:float\d*|double|f\d?)'")
_INTEGER_TYPE = re.compile(r"(?:\w+\.)*u?int(?:\d*|_)|'u?int\d*'")


def _either(kinds: Iterable[Number]) -> Number:
    seen = set(kinds) - {Number.NOTHING}
    return Number.UNKNOWN if len(seen) > 1 else seen.pop() if seen else Number.NOTHING


def _promoted(kinds: Iterable[Number]) -> Number:
    seen = set(kinds)
    return next((k for k in (Number.FLOAT, Number.NOTHING, Number.UNKNOWN) if k in seen), Number.INTEGER)


def _of_type(expr: ast.expr | None) -> Number:
    text = ast.unparse(expr) if expr else ""
    if _FLOAT_TYPE.fullmatch(text):
        return Number.FLOAT
    return Number.INTEGER if _INTEGER_TYPE.fullmatch(text) else Number.UNKNOWN


class Numbers:
    """A variable has one kind for all its values, found by going round until no variable's changes."""

    def __init__(self, sources: Sources) -> None:
        self._flows = Flows(sources)
        self._kinds: dict[tuple[Flow, ...], Number] = {}
        self._unsettled: list[tuple[Flow, ...]] = []
        self._into = functools.cache(self._flows_into)

    def kind(self, source: Source, expr: ast.AST) -> Number:
        self._kind(source, expr)
        is_changing = True
        while is_changing:
            is_changing = False
            for flows in self._unsettled:  # it grows meanwhile
                kind = _either([self._kinds[flows], self._of_variable(flows)])
                is_changing |= kind is not self._kinds[flows]
                self._kinds[flows] = kind
        self._unsettled.clear()
        kind = self._kind(source, expr)
        return Number.UNKNOWN if kind is Number.NOTHING else kind

    def _flows_into(self, source: Source, expr: ast.AST) -> tuple[Flow, ...]:
        flows = self._flows.into(source, expr)
        if not isinstance(expr, ast.Call) and any(_makes_list(flow.node) for flow in flows):
            stores = self._flows.stores(source, expr)
            is_filled_elsewhere = not stores and any(getattr(flow.node, "elts", 1) == [] for flow in flows)
            flows += [Flow(source, None)] if is_filled_elsewhere else stores
        return tuple(flows)

    def _followed(self, source: Source, expr: ast.AST) -> Number:
        if not (flows := self._into(source, expr)):
            return Number.UNKNOWN
        if flows not in self._kinds:
            self._kinds[flows] = Number.NOTHING
            self._unsettled.append(flows)
        return self._kinds[flows]

    def _of_variable(self, flows: tuple[Flow, ...]) -> Number:
        sums = [flow for flow in flows if isinstance(flow.node, ast.AugAssign)]
        others = [flow for flow in flows if not (sums and constant_of(flow.node) == 0)]
        kind = _either(self._kind(flow.source, flow.node) for flow in others)
        if len(others) == len(flows) or kind is Number.FLOAT:
            return kind
        # A total that starts at 0 is of the kind of its terms, since 0 divides alike either way.
        terms = [self._kind(s, node.value) for s, node, _ in sums if isinstance(node, ast.AugAssign)]
        starts = [self._kind(flow.source, flow.node) for flow in flows if constant_of(flow.node) == 0]
        return kind if Number.NOTHING in terms else _either([kind, *starts])

    def _kind(self, source: Source, node: ast.AST | None) -> Number:
        match node:
            case ast.Constant(value=None):
                return Number.NOTHING
            case ast.Constant(value=int()):
                return Number.INTEGER
            case ast.Constant(value=float() | complex()):
                return Number.FLOAT
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right):
                return self._of_operation(source, left, op, right)
            case ast.UnaryOp(operand=inner) | ast.ListComp(elt=inner) | ast.GeneratorExp(elt=inner):
                return self._kind(source, inner)
            case ast.Subscript(value=inner) | ast.Attribute(value=inner, attr="T" | "value"):
                return self._kind(source, inner)
            case ast.IfExp(body=first, orelse=second):
                return _either([self._kind(source, first), self._kind(source, second)])
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.BoolOp(values=items):
                return _either([self._kind(source, item) for item in items])
            case ast.Attribute(attr="shape" | "size" | "ndim" | "num_examples") if not self._into(
                source, node
            ):
                return Number.INTEGER
            case ast.Attribute(attr="pi" | "e" | "inf") if source.name_of(node):
                return Number.FLOAT
            case ast.Name() | ast.Attribute():
                return self._followed(source, node)
            case ast.Call():
                return self._of_call(source, node)
        return Number.UNKNOWN

    def _of_operation(self, source: Source, left: ast.AST, op: ast.operator, right: ast.AST) -> Number:
        if isinstance(op, ast.Div) and "division" in source.futures:
            return Number.FLOAT
        kind = _promoted([self._kind(source, left), self._kind(source, right)])
        if isinstance(op, ast.Pow) and kind is Number.INTEGER and isinstance(right, ast.UnaryOp):
            return Number.FLOAT if isinstance(right.operand, ast.Constant) else Number.UNKNOWN
        return kind

    def _of_call(self, source: Source, call: ast.Call) -> Number:
        name, full_name = last_name(call.func), source.name_of(call.func)
        if name.startswith("DEFINE_"):
            kinds = {"DEFINE_integer": Number.INTEGER, "DEFINE_float": Number.FLOAT}
            return kinds.get(name, Number.UNKNOWN)
        if name in ("add_argument", "add_option"):
            default = argument(call, len(call.args), "default")
            if declared := argument(call, len(call.args), "type"):
                return _either([_of_type(declared), *([self._kind(source, default)] if default else [])])
            return self._kind(source, default)  # as text, a given value could not be divided
        if not full_name and self._into(source, call):
            return self._followed(source, call)
        if full_name and full_name.partition(".")[0] not in _PACKAGES:
            return Number.UNKNOWN
        operands = list(call.args)
        if not full_name:
            if not isinstance(call.func, ast.Attribute):
                return Number.UNKNOWN
            operands = operands[:1] if name == "run" else [call.func.value, *operands]
        return self._of_library_call(source, call, name, operands)

    def _of_library_call(self, source: Source, call: ast.Call, name: str, operands: list[ast.expr]) -> Number:
        declared = [keyword.value for keyword in call.keywords if keyword.arg == "dtype"]
        types = [_of_type(given) for given in [*declared, *call.args]]
        if typed := [kind for kind in types if kind is not Number.UNKNOWN]:
            return typed[0]
        if declared:
            return Number.UNKNOWN
        if (
            name in _GIVE_FLOATS
            or _FLOAT_TYPE.fullmatch(name)
            or source.name_of(call.func) == "builtins.round"
        ):
            return Number.FLOAT
        if name in _GIVE_INTEGERS or _INTEGER_TYPE.fullmatch(name):
            return Number.INTEGER
        if name in _DEFAULT_TO_FLOATS and len(call.args) <= 1 + (name == "get_variable"):
            return Number.FLOAT
        kinds = [self._kind(source, operand) for operand in operands]
        if not kinds:
            return Number.UNKNOWN
        if name in ("max", "min") and source.name_of(call.func).startswith("builtins."):
            return _either(kinds)
        if name in _KEEP_FIRST or name in ("max", "min", "run"):
            return kinds[0]
        return _promoted(kinds) if name in _PROMOTE else Number.UNKNOWN


def _makes_list(node: ast.AST | None) -> bool:
    if isinstance(node, ast.BinOp):
        return _makes_list(node.left) or _makes_list(node.right)
    is_built = isinstance(node, ast.Call) and last_name(node.func) in ("list", "range", "sorted")
    return is_built or isinstance(node, ast.List | ast.ListComp)
