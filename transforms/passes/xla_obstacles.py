"""What in a TF1 graph XLA cannot compile, or would compute differently."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from transforms.analysis.graphs import is_false
from transforms.analysis.values import Const, External, Node, Role, is_none, nodes_in, upstream
from transforms.api import all_rows
from transforms.api.rows import Kind
from transforms.passes.context import Context


class Obstacle(NamedTuple):
    node: Node
    reason: str  # with {} for the node
    advice: str


_STRINGS = "{} works on strings", "do that in the input pipeline"
_VARYING = "the shape that {} gives depends on the data", "keep the shape fixed, and use a mask"
_BY_NAME = {
    r"py_func|numpy_function": ("{} calls Python", "use TensorFlow ops, or do that outside the step"),
    r"\.[pP]rint$": ("{} prints", "return the value, and print it in the loop"),
    r"\.summary\.|summaries\.|summarize_": ("{} writes a summary", "fetch summaries in a run of their own"),
    r"[aA]ssert(?!_(type|integer|rank|same_float))|check_numerics|all_finite": (
        "XLA would drop the check that {} makes",
        "remove it, or check the result in the loop",
    ),
    r"lookup\.|^lookup$|_table": ("{} reads a look-up table", "do that in the input pipeline"),
    r"string|regex|\.decode_|\.encode_|\.parse_|read_file|reduce_join|substr$": _STRINGS,
    r"feature_column|\.sparse\.(?!to_dense)|Sparse|\.sparse_(?!softmax|to_dense)|_sparse$|ctc_|ragged": (
        "{} works on sparse tensors",
        "pad them to dense ones in the input pipeline",
    ),
    r"boolean_mask|\.unique|dynamic_partition|non_max_supp|setdiff1d": _VARYING,
    r"\.segment_|bincount|dynamic_decode": _VARYING,
    r"nce_loss|sampled_softmax|candidate_sampler|crop_and_resize|resize_(area|bicubic)|LSTMBlockFused|"
    r"fractional_|dilation2d|erosion2d|edit_distance|random_(gamma|poisson)|with_argmax": (
        "XLA has no kernel for {}",
        "use another op, or leave the step as it is",
    ),
    r"[qQ]ueue|^size$|^close$": ("{} uses a queue", "read the input with tf.data"),
    r"^get_next$": ("{} reads an iterator that the step chooses or orders", "give the step one iterator"),
}
_GATHERS = re.compile(r"embedding_lookup$|embed_sequence$|\.gather$")
# The others update only the rows of a sparse gradient, whose number depends on the data.
_DENSE_OPTIMIZERS = ("tf.train.GradientDescentOptimizer", "tf.train.AdamOptimizer")


def _passes_keyword(context: Context, *names: str) -> bool:
    return any(keyword.arg in names for module in context.modules for keyword in module.nodes_of(ast.keyword))


def may_be_seeded(context: Context) -> bool:
    seeds = context.calls_of("tf.set_random_seed", "tf.random.set_random_seed")
    return any(seeds) or _passes_keyword(context, "tf_random_seed")


def distribution_obstacle(context: Context, estimator: Node) -> Obstacle | None:
    if not _passes_keyword(context, "train_distribute", "eval_distribute"):
        return None
    reason = "XLA compiles for one device, and {} may have a distribution strategy"
    return Obstacle(estimator, reason, "remove the strategy if you train on one device")


def first_obstacle(nodes: Collection[Node], is_seeded: bool) -> Obstacle | None:
    """`nodes` are all that a step computes."""
    starts = upstream(nodes_in(*(value for n in nodes if n.role is Role.VARIABLE for value in n.inputs)))
    ordered = sorted((n for n in nodes if n not in starts or n.is_effect), key=lambda node: node.time)
    checks: list[Callable[[Node], tuple[str, str] | None]] = [
        _by_name,
        _by_arguments,
        lambda node: _seeded_draw(node, is_seeded),
        lambda node: _sparse_update(node, ordered),
        lambda node: _unbounded_loop(node, ordered),
    ]
    return next((Obstacle(n, *found) for check in checks for n in ordered if (found := check(n))), None)


def _by_name(node: Node) -> tuple[str, str] | None:
    return next((found for pattern, found in _BY_NAME.items() if re.search(pattern, node.name)), None)


def _by_arguments(node: Node) -> tuple[str, str] | None:
    given = node.arguments
    types = [value for value in given.values() if isinstance(value, External)]
    if any(value.canonical == "tf.string" for value in types):
        return _STRINGS
    if node.role is Role.INITIALIZER:
        return "{} restarts input or variables", "run it on its own"
    arguments = len(node.expr.args) + len(node.expr.keywords) if isinstance(node.expr, ast.Call) else 0
    return _VARYING if node.name in ("tf.where", "tf.sequence_mask") and arguments == 1 else None


def _seeded_draw(node: Node, is_seeded: bool) -> tuple[str, str] | None:
    row, given = all_rows().get(node.name), node.arguments
    draws = "dropout" in node.name.lower() or bool(row and row.kind is Kind.RANDOM)
    keeps_all = isinstance(kept := given.get("keep_prob"), Const) and kept.value == 1
    is_off = keeps_all or is_false(given.get("training", given.get("is_training")))
    if draws and not is_off and (is_seeded or not is_none(given.get("seed"))):
        return "XLA would ignore the seed of {}", "remove the seed if runs need not repeat"
    return None


def _sparse_update(node: Node, nodes: list[Node]) -> tuple[str, str] | None:
    if not _GATHERS.search(node.name):
        return None
    reads_rows = node.name.endswith("sequence") or any(n.role is Role.VARIABLE for n in node.inputs[:1])
    optimizers = (n for n in nodes if n.role is Role.OPTIMIZER and n.name.startswith("tf."))
    if reads_rows and any(optimizer.name not in _DENSE_OPTIMIZERS for optimizer in optimizers):
        return (
            "the optimizer updates only the rows that {} reads, and their number depends on the data",
            "use Adam or plain gradient descent, if training may change",
        )
    return None


def _unbounded_loop(node: Node, nodes: list[Node]) -> tuple[str, str] | None:
    if node.name != "tf.while_loop" or "maximum_iterations" in ast.dump(node.expr):
        return None
    if any(other.takes_gradients for other in nodes):
        return "XLA cannot differentiate {} without a bound", "pass maximum_iterations"
    return None
