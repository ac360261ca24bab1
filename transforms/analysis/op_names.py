"""The names that TF1 gave to ops, as far as the source shows them, and the nodes that a name may mean."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from transforms.analysis.facts import Facts, Graph, Site
from transforms.analysis.graphs import UNKNOWN_SCOPE
from transforms.analysis.values import (
    Const,
    Creates,
    External,
    Guard,
    Node,
    Role,
    Value,
    is_conditional,
    is_excluded,
    is_none,
    text_in,
    upstream,
)
from transforms.api import all_rows
from transforms.api.rows import Kind

UNKNOWN = UNKNOWN_SCOPE  # stands for any text, in the names here too

_DEFAULT_NAMES = {
    **{
        name.lower(): name
        for name in """Abs Add ArgMax ArgMin Cast Elu Equal Exp Greater Identity Less Log MatMul Maximum
        Minimum Placeholder Relu Relu6 Reshape Round Selu Sigmoid Sign Softmax Softplus Sqrt Square Squeeze
        Tanh Conv2D concat stack transpose xw_plus_b l2_normalize clip_by_value""".split()  # noqa: SIM905
    },
    **{"bias_add": "BiasAdd", "leaky_relu": "LeakyRelu", "log_softmax": "LogSoftmax", "multiply": "Mul"},
    **{"reduce_max": "Max", "reduce_mean": "Mean", "reduce_min": "Min", "reduce_sum": "Sum"},
    **{"subtract": "Sub", "expand_dims": "ExpandDims", "max_pool": "MaxPool", "avg_pool": "AvgPool"},
    **{"placeholder_with_default": "PlaceholderWithDefault", "group": "group_deps", "no_op": "NoOp"},
    **{"constant": "Const", "global_variables_initializer": "init", "local_variables_initializer": "init"},
}
_OPERATOR_NAMES = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow"}
# The scope of a layer with weights, and its activation if it is given none.
_LAYERS = {
    **{f"tf.layers.{name}": (name, None) for name in ("dense", "conv2d", "conv2d_transpose")},
    "tf.contrib.layers.fully_connected": ("fully_connected", "Relu"),
    "tf.contrib.layers.conv2d": ("Conv", "Relu"),
}
_SLIM_SOFTMAX = "tf.contrib.layers.softmax"
_SEVERAL_RESULTS = re.compile(r"top_k|split|unstack|unique|moments|while_loop|cond|py_func|decode_csv|rnn")
_NUMBER = re.compile(r"_\d+$")


class _Label(NamedTuple):
    claimed: str  # in the scope around it; TF1 numbers it if it is taken
    inside: str = ""  # the op within that, if it is a layer's scope


@dataclass
class Match:
    """`sure` nodes have the name if any has. `possible` ones have a name that is computed."""

    sure: list[Node] = field(default_factory=list)
    possible: list[Node] = field(default_factory=list)


def text_pattern(facts: Facts, site: Site, expr: ast.expr) -> str:
    """The string that the expression gave, with UNKNOWN for each part that is not known."""

    def part(inner: ast.expr) -> str:
        value = facts.value_at(inner, site)
        is_number = isinstance(value, Const) and type(value.value) is int
        return (
            str(value.value) if isinstance(value, Const) and is_number else text_pattern(facts, site, inner)
        )

    def fill(template: str, fields: str, values: list[ast.expr]) -> str:
        texts = iter(map(part, values))
        plain = ("%s", "%d", "%i", "{}")
        return re.sub(fields, lambda m: (next(texts, UNKNOWN), UNKNOWN)[m[0] not in plain], template)

    if (known := text_in(facts.value_at(expr, site))) is not None:
        return known
    match expr:
        case ast.Constant(str(text)):
            return text
        case ast.BinOp(left, ast.Add(), right):
            return part(left) + part(right)
        case ast.BinOp(ast.Constant(str(template)), ast.Mod(), right):
            return fill(template, r"%[^a-z%]*[a-z]", right.elts if isinstance(right, ast.Tuple) else [right])
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), values):
            return fill(template, r"\{[^}]*\}", values)
        case ast.JoinedStr(values):
            return "".join(map(part, values))
        case ast.FormattedValue(inner, -1, None):
            return part(inner)
    return UNKNOWN


def _given_name(node: Node, *parameters: str) -> str | None:
    for parameter in parameters:
        if not is_none(given := node.arguments.get(parameter)):
            return text_in(given) or UNKNOWN
    return None


def _keyword_name(facts: Facts, node: Node) -> str | None:
    """`name=`, for the nodes that do not keep their arguments."""
    for keyword in node.expr.keywords if isinstance(node.expr, ast.Call) and node.site else ():
        if keyword.arg == "name" and node.site and not is_none(facts.value_at(keyword.value, node.site)):
            return text_pattern(facts, node.site, keyword.value)
    return None


def _activation_name(value: Value | None) -> str | None:
    is_known = isinstance(value, External) and value.canonical.startswith("tf.")
    return (
        _DEFAULT_NAMES.get(value.name.rpartition(".")[2])
        if isinstance(value, External) and is_known
        else None
    )


def _label(facts: Facts, node: Node) -> _Label | None:
    if node.role is Role.SCOPE:
        first = next(iter(node.arguments.values()), None)
        own = text_in(node.arguments.get("default_name") if is_none(first) else first)
        return _Label(own or UNKNOWN) if node.creates else None
    if node.role not in (Role.INPUT, Role.TENSOR, Role.OPERATION, Role.INITIALIZER, Role.VARIABLE):
        return None
    if node.name in _LAYERS:
        default, last = _LAYERS[node.name]
        for key in node.arguments.keys() & {"activation", "activation_fn"}:
            given = node.arguments[key]
            last = None if is_none(given) else _activation_name(given) or UNKNOWN
        is_plain = is_none(node.arguments.get("normalizer_fn")) and "use_bias" not in node.arguments
        return _Label(
            _given_name(node, "name", "scope") or default, last or ("BiasAdd" if is_plain else UNKNOWN)
        )
    if node.name == _SLIM_SOFTMAX:
        return _Label(_given_name(node, "scope") or "softmax", "Reshape_1")
    if isinstance(node.expr, ast.BinOp | ast.AugAssign) and not node.name:
        return _Label(name) if (name := _OPERATOR_NAMES.get(type(node.expr.op))) else None
    if not node.name or node.whole is not None or node.is_list:
        return None
    if name := _keyword_name(facts, node) or _given_name(node, "name"):
        return _Label(name)
    if node.name in ("minimize", "apply_gradients"):
        optimizers = [source.name for source in node.inputs if source.role is Role.OPTIMIZER]
        return _Label(optimizers[0].rpartition(".")[2].removesuffix("Optimizer")) if optimizers else None
    is_plain = node.name in all_rows() and all_rows()[node.name].kind is not Kind.LAYER
    return _Label(name) if is_plain and (name := _DEFAULT_NAMES.get(node.name.rpartition(".")[2])) else None


class OpNames:
    """The nodes of one graph, as it was at some time."""

    def __init__(self, facts: Facts, graph: Graph) -> None:
        labels = ((node, _label(facts, node)) for node in graph.nodes if node.site)
        self._labels = {node: label for node, label in labels if label}
        self._exact: dict[Node, str | None] = {}
        claims: dict[str, list[Node]] = defaultdict(list)
        scopes: list[Node] = []
        for node, label in self._labels.items():
            scopes = [scope for scope in scopes if scope.site and not 0 < scope.site.end < node.time]
            prefix = self._prefix(node, scopes[-1] if scopes else None)
            self._exact[node] = None
            if prefix is not None and UNKNOWN not in label.claimed and not label.claimed.endswith("/"):
                earlier = claims[(prefix + label.claimed).lower()]
                if (number := _number_after(earlier, node)) is not None:
                    self._exact[node] = prefix + label.claimed + (f"_{number}" if number else "")
                earlier.append(node)
            if node.role is Role.SCOPE and node.site and isinstance(node.site.statement, ast.With):
                scopes.append(node)

    def _prefix(self, node: Node, scope: Node | None) -> str | None:
        own = self._labels[node].claimed + "/" if node.role is Role.SCOPE else ""
        if node.scope != (scope.scope if scope else "") + own:  # a scope was entered in some other way
            return None
        outer = self._exact[scope] if scope else ""
        return outer and f"{outer}/"

    def exact(self, node: Node) -> str | None:
        """The op's full name, if that is certain."""
        name, inside = self._exact.get(node), self._labels[node].inside if node in self._labels else ""
        return None if name is None or UNKNOWN in inside else name + (inside and f"/{inside}")

    def is_layer_output(self, node: Node) -> bool:
        return bool(self._labels[node].inside)

    def is_numbered(self, node: Node, name: str) -> bool:
        """Whether the node could have this name only by being numbered."""
        return bool(_NUMBER.search(name)) and not _NUMBER.search(self._labels[node].claimed)

    def find(self, name: str, guards: tuple[Guard, ...]) -> Match:
        """The nodes that may have the name, which may be partly UNKNOWN, where these guards hold."""
        found = Match()
        for node, label in self._labels.items():
            if node.role in (Role.SCOPE, Role.VARIABLE) or (
                node.site and is_excluded(node.site.guards, guards)
            ):
                continue
            own = label.inside or label.claimed
            if UNKNOWN in name:
                found.possible += [node] * _may_be(name, node.scope + label.claimed, own)
            elif (exact := self.exact(node)) is not None:
                found.sure += [node] * (exact == name)
            elif re.fullmatch(_spellings(node.scope, label), name):
                (found.possible if UNKNOWN in own else found.sure).append(node)
        return found

    def is_variable(self, name: str) -> bool:
        last = _NUMBER.sub("", name.removesuffix("/read").rpartition("/")[2])
        own = (label.claimed for node, label in self._labels.items() if node.role is Role.VARIABLE)
        return last in _WEIGHT_NAMES or last in (_NUMBER.sub("", each).rpartition("/")[2] for each in own)


_WEIGHT_NAMES = frozenset(
    [
        *("Variable", "global_step", "kernel", "bias", "weights", "biases", "gamma", "beta", "moving_mean"),
        *("moving_variance", "depthwise_weights", "pointwise_weights", "embeddings"),
    ]
)


def _number_after(earlier: list[Node], node: Node) -> int | None:
    """How many ops took the name before, if that is the same on every run."""
    guards = node.site.guards if node.site else ()
    others = [
        other.site.guards for other in earlier if other.site and not is_excluded(other.site.guards, guards)
    ]
    if any(not guard.is_branch for each in (guards, *others) for guard in each):  # in a loop
        return None
    return None if any(is_conditional(each, guards) for each in others) else len(others)


def _may_be(name: str, path: str, own: str) -> bool:
    """Whether a name that is partly unknown fits the start of an op's path, and its own name at the end."""
    starts = [re.sub(r"_\d*(?=/|$)", "", text.partition(UNKNOWN)[0]) for text in (name, path)]
    last = re.escape(name.rpartition("/")[2]).replace(re.escape(UNKNOWN), ".*")
    fits_end = UNKNOWN in own or re.fullmatch(f"(.*/)?{last}", own) is not None
    return fits_end and max(starts, key=len).startswith(min(starts, key=len))


def _spellings(scope: str, label: _Label) -> str:
    """A regular expression for the name, with whatever numbers TF1 added."""
    path = scope.replace(UNKNOWN, f"{UNKNOWN}/") + label.claimed
    parts = (re.escape(part).replace(re.escape(UNKNOWN), ".*") for part in path.split("/"))
    inside = label.inside and "/" + re.escape(label.inside).replace(re.escape(UNKNOWN), ".*")
    return "/".join(f"{part}(_\\d+)?" for part in parts).replace(".*(_\\d+)?/", "(.*/)?") + inside


def has_one_result(node: Node) -> bool:
    return not _SEVERAL_RESULTS.search(node.name)


def effects_behind(nodes: Iterable[Node]) -> set[Node]:
    return {node for node in upstream(nodes) if node.is_effect or node.takes_gradients or node.moves_metric}


def keep_names(nodes: Iterable[Node]) -> None:
    """The steps that compute these must open the name scopes around them."""
    for node in nodes:
        node.creates |= Creates.NAME
