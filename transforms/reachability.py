"""What can be reached by following a relation."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def reachable(starts: Iterable[_Item], following: Callable[[_Item], Iterable[_Item]]) -> dict[_Item, None]:
    """The items, and all that follow from them, as an ordered set."""
    found = dict.fromkeys(starts)
    waiting = list(found)
    for item in waiting:
        for other in following(item):
            if other not in found:
                found[other] = None
                waiting.append(other)
    return found
