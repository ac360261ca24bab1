"""What a user may ask of the rewriter beyond a faithful migration."""

from __future__ import annotations

from dataclasses import dataclass

from transforms.findings import Code


@dataclass(frozen=True)
class Options:
    xla: bool = False  # compile the steps that can take it
    fixes: frozenset[Code] = frozenset()  # warnings whose evident intent is to be carried out
    line_length: int | None = None  # for new code; if None, what each file keeps to


FAITHFUL = Options()

# The warnings that `Options.fixes` may name.
FIXABLE = frozenset(
    {Code.EMPTY_CONTROL_BLOCK, Code.UPDATES_NEVER_RUN, Code.FROZEN_SCHEDULE, Code.UNSAVED_METRIC}
)
