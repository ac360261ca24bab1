"""Graphs that are saved, loaded, or searched by name."""

from __future__ import annotations

from transforms.passes.context import Context
from transforms.plan.planner import Plan


def prepare_names(context: Context) -> None:
    pass


def rewrite_named_graphs(context: Context, plan: Plan) -> None:
    pass
