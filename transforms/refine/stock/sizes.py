"""Whether Keras's unfused arithmetic over all weights would slow a step down."""

from __future__ import annotations

import ast
import math
import re

from transforms.refine.draft import dotted
from transforms.refine.stock.flows import Source, parts_of
from transforms.refine.stock.kinds import flag_default
from transforms.refine.stock.mentions import last_name
from transforms.refine.stock.program import Program

_WIDEST_SMALL_LAYER = 100
_SHAPES_WEIGHTS = re.compile(
    r"(keras\.layers\.(?!.*Pool|Flatten)\w+|tf\.Variable|.*\.add_weight|tf2_support\.("
    r"\w*variable|layer|[Ss]tack|[Rr]epeat|fully_connected|FullyConnected|layers_dense|\w*[Cc]onv\w*|\w*Cell"
    r"|Stored\w+|stored|embed_\w+))$"
)
_TAKES_INPUTS_FIRST = re.compile(r"tf2_support\.(stack|repeat|fully_connected|layers_|\w*conv|embed_)")
_SIZES = re.compile(r"shape|size|units|filters|num_outputs|initial_value|dim")
_KEEPS_SIZE = re.compile(
    r"zeros|ones|fill|full|eye|constant|normal|uniform|randn?$|astype|float|sqrt|once|int$"
    r"|tuple|list|zip|enumerate"
)


def can_afford_unfused(program: Program) -> bool:
    """XLA fuses it. Otherwise it costs nothing only if every layer is evidently narrow."""
    return program.draft.options.xla or _Widths(program).widest() <= _WIDEST_SMALL_LAYER


class _Widths:
    """Upper estimates of the numbers that shapes are made of."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[ast.AST, float] = {}

    def widest(self) -> float:
        widest = 0.0
        for module in self._program.draft.modules:
            for call in module.nodes_of(ast.Call):
                if _SHAPES_WEIGHTS.match(name := dotted(module, call.func)):
                    given = call.args[bool(_TAKES_INPUTS_FIRST.match(name)) :]
                    given += [k.value for k in call.keywords if self._may_hold_size(Source(module, k))]
                    widest = max([widest, *(self._of(Source(module, expr)) for expr in given)])
                    if widest > _WIDEST_SMALL_LAYER:
                        return widest
        return widest or math.inf

    def _may_hold_size(self, source: Source) -> bool:
        keyword = source.node
        assert isinstance(keyword, ast.keyword)
        has_shape = isinstance(call := source.module.parents[keyword], ast.Call) and len(call.args) > 1
        return bool(_SIZES.search(keyword.arg or "")) or (keyword.arg == "initializer" and not has_shape)

    def _of(self, start: Source) -> float:
        return max(map(self._of_source, self._program.flows.sources(start)), default=0)

    def _of_source(self, source: Source) -> float:
        if source.node is None:
            return math.inf
        if source.node not in self._known:
            self._known[source.node] = 2  # met again inside itself, as in `width *= 2`
            self._known[source.node] = self._estimate(source)
        return self._known[source.node]

    def _estimate(self, source: Source) -> float:
        def largest(parts: list[ast.expr]) -> float:
            return max((self._of(source.at(part)) for part in parts), default=0)

        match node := source.node:
            case ast.Constant(value):
                return value if type(value) is int else 1
            case ast.BinOp(left, ast.Mult(), right):
                return largest([left]) * largest([right])
            case ast.BinOp(left, ast.Div() | ast.FloorDiv() | ast.Mod() | ast.Sub()) | ast.UnaryOp(_, left):
                return largest([left])
            case ast.BinOp(left, ast.Add(), right):
                return largest([left, right])
            case ast.Attribute(owner, "shape"):  # a tensor's was given by an earlier layer, but data has any
                origins = self._program.flows.sources(source.at(owner))
                return 1 if all(map(_is_tensor, origins)) else math.inf
            case ast.Attribute() | ast.arg() | ast.JoinedStr() | ast.FunctionDef() | ast.ClassDef():
                return 1
            case ast.Call() if default := flag_default(node):
                return largest([default])
            case ast.Call(function, given, keywords) if _KEEPS_SIZE.search(name := last_name(function)):
                converted = (
                    [function.value] if isinstance(function, ast.Attribute) and name == "astype" else []
                )
                given = converted or given[name == "once" :]
                return largest([*given, *(k.value for k in keywords if _SIZES.search(k.arg or ""))])
            case ast.Call(function) if re.search(
                "shape|as_list|format|range|[Ii]nitializer", last_name(function)
            ):
                return 1
        is_container = isinstance(node, ast.List | ast.Tuple) or parts_of(node)
        return largest(parts_of(node)) if is_container else math.inf


def _is_tensor(source: Source) -> bool:
    """Or may well be one."""
    is_computed = source.node is None or isinstance(source.node, ast.arg | ast.BinOp)
    return is_computed or source.callee.startswith(("tf.", "tf2_support."))
