"""The settings of one verification."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from migrate import api
from transforms import options as rewriter


@dataclass(frozen=True)
class Options:
    arguments: Sequence[str] = ()
    """Given to both programs."""
    steps: int = 100
    """How many steps of each training phase are compared."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    seed: int = 0
    rewriting: rewriter.Options = rewriter.FAITHFUL
    """How a script that is given alone is migrated."""
    plan: api.Plan | None = None
    """The changes to verify such a script with, in the place of a migration of its own."""
    record: Path | None = None
    tf1_python: str | Path | None = None
    tf2_python: str | Path | None = None
    tf1_packages: Sequence[str] = ()
    tf2_packages: Sequence[str] = ()
    timeout: float = 600
    """Seconds without a training step after which a program counts as hung."""
    search_seconds: float = 5
    """How long the original runs on, past the compared steps, in case another phase follows."""
    max_bytes: int = 4 << 30
    """The size of recorded state at which the original is cut off."""
    free_runs: bool = True
    """Whether the programs also run freely. That gives curves and step times, but no verdict."""
