"""Warns of a look-up inside a TensorFlow loop, whose gradient was sparse in TF1 and is dense in TF2."""

from __future__ import annotations

import re
from collections.abc import Iterator

from transforms.analysis.facts import Facts
from transforms.analysis.values import Node, Role, upstream
from transforms.findings import Code, Finding
from transforms.passes.mistakes import trained_graphs, warning

_LOOPS = ("tf.while_loop", "tf.map_fn", "tf.scan", "tf.foldl", "tf.foldr", "tf.nn.raw_rnn")
_LOOKUPS = ("tf.gather", "tf.nn.embedding_lookup")
# The others treat a row without a gradient like one whose gradient is zero.
_SKIPS_ROWS = re.compile(r"Momentum|RMSProp|Adadelta|Ftrl|Proximal|LazyAdam|Nadam|AdamW|AdaMax")


def find_mistakes(facts: Facts) -> Iterator[Finding]:
    for trained in trained_graphs(facts):
        if any(node.role is Role.OPTIMIZER and _SKIPS_ROWS.search(node.name) for node in trained.reached):
            loops = (node for node in upstream(trained.trainers) if node.name in _LOOPS)
            lookups = {node.expr: node for loop in loops for node in _lookups_in(loop)}
            for node in sorted(lookups.values(), key=lambda node: node.time):
                yield warning(
                    node.site,
                    node.expr,
                    Code.DENSE_GRADIENT,
                    "in a TF2 loop this look-up has a dense gradient, so the optimizer moves other rows too",
                    "look the rows up before the loop",
                )


def _lookups_in(loop: Node) -> Iterator[Node]:
    for node in upstream([loop]):
        callers = node.site.frame.callers() if node.site else []
        is_inside = any(frame.caller is loop.site and frame.call is None for frame in callers)
        if (
            is_inside
            and node.name in _LOOKUPS
            and any(each.role is Role.VARIABLE for each in node.inputs[:1])
        ):
            yield node
