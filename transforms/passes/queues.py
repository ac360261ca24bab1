"""Queue runners become datasets."""

from __future__ import annotations

from transforms.passes.context import Context
from transforms.plan.planner import Plan


def prepare_queues(context: Context) -> None:
    pass


def rewrite_queues(context: Context, plan: Plan) -> None:
    pass
