"""A strategy has its TF1 meaning only in a trainer's RunConfig, so other uses of one are reported."""

from __future__ import annotations

import ast

from transforms.analysis.values import Container, options_of
from transforms.api.distribute import STRATEGIES
from transforms.findings import Code
from transforms.passes.context import Context

_SOURCES = (*STRATEGIES, "tf.distribute.get_strategy")


def report_direct_uses(context: Context) -> None:
    for module in context.modules:
        for node in module.nodes_of(ast.Attribute):
            if node.attr == "num_replicas_in_sync":
                continue
            owners = (option for value in context.facts.values_of(node.value) for option in options_of(value))
            if any(isinstance(owner, Container) and owner.origin in _SOURCES for owner in owners):
                context.report(
                    module,
                    node,
                    Code.UNSUPPORTED_API,
                    f"a strategy's `{node.attr}` is used directly",
                    "pass it as RunConfig's train_distribute, or give the step to strategy.run by hand",
                )
