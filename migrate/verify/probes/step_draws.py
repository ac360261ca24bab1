"""Hands the migrated program the random draws that the original made in the same step."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from .draws import Site


class StepDraws:
    def __init__(self, position: int, recorded: list[list[Any]], names: list[str] | None = None) -> None:
        """`recorded` holds (site number, call, kind, size), in the order of the original's ops.

        `names` are those of the ops, by site number. Older recordings have none.
        """
        self._position, self._names = position, names
        self._unrun: set[Site] = set()
        self.unclaimed = [tuple(draw) for draw in recorded]
        self.extra: list[tuple[str, int]] = []
        self._reserved: dict[Site, list[Any]] = defaultdict(list)

    def reserve(self, sites: list[Site]) -> None:
        """A graph's ops draw in no fixed order, so each is paired beforehand, by its place in the graph."""
        self._reserved.clear()
        free = [draw for draw in self.unclaimed if draw[1] == 0]
        self._unrun = self._not_run_by_original(sites, free)
        for site in (site for site in sites if site not in self._unrun):
            first = next((d for d in free if d[2] == site.kind and _fits(d[3], site.shape)), None)
            if first:
                free.remove(first)
                self._reserved[site] += [draw for draw in self.unclaimed if draw[0] == first[0]]

    def _not_run_by_original(self, sites: list[Site], free: list[Any]) -> set[Site]:
        """TF1 dropped from a loop what nothing needed, such as dropout on an encoder's outputs. TF2 keeps it.

        If more ops could make a draw than the original had, those in other loops go without.
        """
        found: set[Site] = set()
        for group in {draw[2:] for draw in free} if self._names else ():
            alike = [site for site in sites if site.kind == group[0] and _fits(group[1], site.shape)]
            drawn = [d for d in free if d[2] == group[0] and any(_fits(d[3], site.shape) for site in alike)]
            scopes = {_loop_of((self._names or [])[draw[0]]) for draw in drawn}
            others = [site for site in alike if _loop_of(site.name) not in scopes]
            if len(alike) - len(others) == len(drawn):
                found.update(site for site in others if _loop_of(site.name))
        return found

    def has(self, kind: str, size: int) -> bool:
        return any(draw[2:] == (kind, size) for draw in self.unclaimed)

    def claim(self, kind: str, size: int, site: Site | None = None) -> tuple[Any, ...]:
        fitting = [draw for draw in self.unclaimed if draw[2:] == (kind, size)]
        own = [draw for draw in fitting if site and draw in self._reserved[site]]
        spoken_for = {draw for draws in self._reserved.values() for draw in draws}
        choices = own or [draw for draw in fitting if draw not in spoken_for] or fitting
        if not choices or site in self._unrun:
            self.extra.append((kind, size))
            return ("extra", self._position, len(self.extra))
        self.unclaimed.remove(choices[0])
        return ("step", self._position, choices[0][0], choices[0][1])


def _loop_of(name: str) -> str:
    """The scope of the loop that an op is in; empty outside loops."""
    return "".join(name.rpartition("while")[:2])


def _fits(size: int, shape: Any) -> bool:
    if shape.rank is None:
        return True
    known = 1
    for length in shape.as_list():
        known *= 1 if length is None else length
    return size == known or (not shape.is_fully_defined() and known > 0 and size % known == 0)
