"""Numbers and tests that the probes and the comparison share."""

from __future__ import annotations

# What float32 rounding alone may change: relative to a weight, to its update, and to a loss.
WEIGHT_ROUNDING = 2.4e-7
UPDATE_ROUNDING = 1e-4
LOSS_ROUNDING = 1e-5

# Draws of at least this size are all rearrangements of one sample per kind and size. Initial weights then
# have the same moments on both sides even when the programs create them in a different order.
SHARED_SAMPLE_SIZE = 8


def same_batch(a: list[float], b: list[float]) -> bool:
    """Compares two results of `arrays.fingerprint`."""
    return a[0] == b[0] and max(abs(a[1] - b[1]), abs(a[2] - b[2])) <= 1e-4 * max(a[1], b[1])
