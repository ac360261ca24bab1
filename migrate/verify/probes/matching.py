"""Finds, for each variable of the original, the migrated program's variable that plays its part."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Callable

import numpy as np

from .links import Candidate, Link, cell_links

_ROLES = ("gamma", "beta", "mean", "var", "bias", "embed")


class Matching:
    """The links of one phase. It grows as the migrated program creates and uses its variables."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        self.links: dict[str, Link] = {}
        self.how: dict[str, str] = {}

    @property
    def by_name(self) -> bool:
        return bool(self.how) and all(how == "name" for how in self.how.values())

    def handles(self, names: Any) -> set[int]:
        return {part.handle for name in names if name in self.links for part in self.links[name].parts}

    def extend(
        self,
        kind: dict[str, Any],
        start: Callable[[str], np.ndarray],
        present: list[str],
        candidates: list[Candidate],
        read: set[int] | None,
        written: set[int] | None,
    ) -> list[str]:
        """Links what it can of `present`, and returns those names.

        `read` and `written` are the handles that the coming step uses; an eager step does not say.
        """
        known = set(self.links)
        wanted = [name for name in present if name not in known and self.variables[name]["numeric"]]
        wanted.sort(key=lambda name: self.variables[name]["order"])
        taken = self.handles(known)
        free = [c for c in candidates if c.handle not in taken and c.variable() is not None]
        if not wanted or not free:
            return []
        own_names = {c.name for c in free if read is None or c.handle in read}
        needed = [name for name in wanted if name in kind["used"] and self.variables[name]["trainable"]]
        # Keras's automatic names can equal TF1's by chance, so names count only if nearly all agree.
        if (self.by_name or not known) and sum(name in own_names for name in needed) >= 0.9 * len(needed):
            self._match_names(wanted, free, read)
        if self.by_name:
            wanted = [name for name in wanted if name in kind["used"]]
        wanted = [name for name in wanted if name not in self.links and self.variables[name]["float"]]
        taken = self.handles(self.links)
        free = [c for c in free if c.handle not in taken and c.is_float and not c.is_private]
        if read is None:
            free = [c for c in free if not c.linked_before or _continues(c, wanted, self.variables, start)]
        self._match_cells(wanted, [c for c in free if c.cell and (read is None or c.handle in read)])
        free = [c for c in free if not c.cell]

        in_step = [name for name in wanted if name in kind["used"]]
        self._match_shapes(
            in_step, [c for c in free if read is None or c.handle in read], kind, start, written
        )
        # State that the migrated program keeps up outside its step, such as moving averages.
        rest = [name for name in in_step if not self.variables[name]["trainable"]]
        self._match_shapes(
            rest, [c for c in free if not c.trainable and not c.linked_before], kind, start, None
        )
        return [name for name in self.links if name not in known]

    def _link(self, name: str, link: Link, how: str) -> None:
        self.links[name], self.how[name] = link, how

    def _match_names(self, wanted: list[str], free: list[Candidate], read: set[int] | None) -> None:
        # Several graphs use the same names. Take the step's own variable, else one made close to those.
        orders = [c.order for c in free if read and c.handle in read] or [free[-1].order]
        low, high = min(orders), max(orders)
        by_name = defaultdict(list)
        for candidate in free:
            by_name[candidate.name].append(candidate)
        for name in wanted:
            same = [c for c in by_name[name] if c.shape in (None, self.variables[name]["shape"])]
            if same:
                best = min(
                    same,
                    key=lambda c: (
                        c.handle not in (read or ()),
                        c.linked_before,
                        max(low - c.order, c.order - high, 0),
                    ),
                )
                self._link(name, Link(best, self.variables[name]["shape"]), "name")

    def _match_cells(self, wanted: list[str], parts: list[Candidate]) -> None:
        cells = defaultdict(list)
        for part in parts:
            cells[id(part.cell and part.cell())].append(part)
        for cell_parts in cells.values():
            views = cell_links(cell_parts)
            names = [name for name in wanted if name not in self.links and self.variables[name]["trainable"]]
            for first in range(len(names) if views else 0):
                run = names[first : first + len(views)]
                if [self.variables[name]["shape"] for name in run] == [shape for shape, _ in views]:
                    for name, (_, link) in zip(run, views):
                        self._link(name, link, "layout")
                    break

    def _match_shapes(
        self,
        wanted: list[str],
        free: list[Candidate],
        kind: dict[str, Any],
        start: Callable[[str], np.ndarray],
        written: set[int] | None,
    ) -> None:
        """Pairs by shape and creation order, first among variables that agree in the most other ways."""
        taken = self.handles(self.links)
        wanted = [name for name in wanted if name not in self.links]
        free = [c for c in free if c.handle not in taken and c.shape is not None]
        if not wanted or not free:
            return
        shapes = {_squeezed(self.variables[name]["shape"]) for name in wanted}
        free = [c for c in free if _squeezed(c.shape) in shapes]
        theirs = {
            name: {
                "shape": _squeezed(self.variables[name]["shape"]),
                "trainable": self.variables[name]["trainable"],
                "written": written is None or name in kind["written"],
                "start": _start(start(name)),
                "role": _role(name),
            }
            for name in wanted
        }
        ours = {
            c: {
                "shape": _squeezed(c.shape),
                "trainable": c.trainable,
                "written": written is None or c.handle in written,
                "start": _start(Link(c, c.shape or []).read()),
                "role": _role(c.name),
            }
            for c in free
        }
        for traits in (
            ("trainable", "written", "start"),
            ("trainable", "written", "role"),
            ("trainable", "written"),
            ("trainable", "start"),
            ("trainable",),
            ("start",),
        ):
            groups: dict[Any, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
            for side, described in enumerate((theirs, ours)):
                for item, facts in described.items():
                    groups[tuple(facts[trait] for trait in ("shape", *traits))][side].append(item)
            for names, found in groups.values():
                # One scalar setting is much like another: only an equal value pairs them.
                if names and theirs[names[0]]["shape"] == () and not theirs[names[0]]["trainable"]:
                    if "start" not in traits or len(names) != 1 or len(found) != 1:
                        continue
                if traits == ("start",) and len(names) != len(found):
                    continue
                for name, candidate in zip(names, found):
                    how = "shape" if len(names) == len(found) == 1 else "order"
                    self._link(name, Link(candidate, self.variables[name]["shape"]), how)
                    del theirs[name], ours[candidate]


def _squeezed(shape: Any) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def _start(value: np.ndarray) -> str:
    return f"{value.flat[0]:.4g}" if value.size and value.min() == value.max() else "varied"


def _role(name: str) -> str | None:
    last = name.rsplit("/", 1)[-1].lower()
    return next((role for role in _ROLES if role in last and not last.startswith("variable")), None)


def _continues(
    candidate: Candidate, wanted: list[str], variables: dict[str, Any], start: Callable[[str], np.ndarray]
) -> bool:
    """Whether a variable of an earlier phase holds a value that this phase starts from."""
    names = [name for name in wanted if variables[name]["shape"] == candidate.shape]
    value = Link(candidate, candidate.shape or []).read() if names else None
    return any(np.allclose(value, start(name), rtol=1e-3, atol=1e-6) for name in names)  # type: ignore[arg-type]
