"""What has no counterpart, but is used only if a setting asks for it, raises an error there."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from transforms.analysis.project import Module
from transforms.analysis.values import Const
from transforms.api.contrib_training import QUANTIZERS
from transforms.findings import Code, Finding, finding_at
from transforms.passes.context import Context
from transforms.syntax import walk


class _Feature(NamedTuple):
    name: str
    symbols: tuple[str, ...]
    setting: str  # a pattern for the condition that switches it on
    instead: str


_FEATURES = (
    _Feature(
        "training on a cluster",
        ("tf.train.SyncReplicasOptimizer", "tf.train.Server", "tf.train.ClusterSpec"),
        "sync|replica|distrib|cluster|worker|job|task",
        "train under a tf.distribute strategy",
    ),
    _Feature("quantization", QUANTIZERS, "quant", "quantize with tf.lite or tensorflow_model_optimization"),
)


def raise_where_switched_on(context: Context) -> None:
    for module, statement, feature in _uses(context):
        editor = context.editors[module]
        error = f'raise NotImplementedError("{feature.name} was not migrated to TensorFlow 2")\n'
        editor.replace(statement, editor.comment_lines(statement) + error)
        block = editor.block_of(statement)
        for unreachable in block[block.index(statement) + 1 :]:
            editor.replace(unreachable, editor.comment_lines(unreachable))


def find_mistakes(context: Context) -> list[Finding]:
    return [
        finding_at(
            module.path,
            statement,
            Code.FEATURE_SWITCH,
            f"a setting switches {feature.name} on here, and the migration then raises an error",
            f"leave the setting off, or {feature.instead}",
        )
        for module, statement, feature in _uses(context)
    ]


def _uses(context: Context) -> Iterator[tuple[Module, ast.stmt, _Feature]]:
    """The first use in each block that such a setting guards."""
    seen: set[ast.AST] = set()
    for feature in _FEATURES:
        calls = sorted(context.calls_of(*feature.symbols), key=lambda found: found[1].lineno)
        for module, call in calls:
            statement = module.statement_of(call)
            is_simple = isinstance(statement, ast.Assign | ast.Expr) and module.parents[statement] not in seen
            if is_simple and any(
                _is_switch(context, outer, call, feature) for outer in module.ancestors(call)
            ):
                seen.add(module.parents[statement])
                yield module, statement, feature


def _is_switch(context: Context, outer: ast.AST, call: ast.Call, feature: _Feature) -> bool:
    if not isinstance(outer, ast.If) or not any(call in walk(inner) for inner in outer.body):
        return False
    may_be_off = any(not (isinstance(v, Const) and v.value) for v in context.facts.values_of(outer.test))
    return may_be_off and bool(re.search(feature.setting, ast.unparse(outer.test), re.IGNORECASE))
