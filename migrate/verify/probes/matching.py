"""Finds, for each variable of the original, the migrated program's variable that plays its part."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Callable, Iterable

import numpy as np

from .links import Candidate, Link, cell_links

_ROLES = ("gamma", "beta", "mean", "var", "bias", "embed")
# Besides the shape, what two variables must share to be paired. Each round takes what the last one left.
_ROUNDS = (
    ("trainable", "written", "start"),
    ("trainable", "written", "role"),
    ("trainable", "written"),
    ("trainable", "start"),
    ("trainable",),
    ("start",),
)

Start = Callable[[str], np.ndarray]


class Matching:
    """The links of one phase. It grows as the migrated program creates and uses its variables."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        self.links: dict[str, Link] = {}
        self.how: dict[str, str] = {}
        self._handles: dict[str, list[int]] = {}

    @property
    def by_name(self) -> bool:
        return bool(self.how) and all(how == "name" for how in self.how.values())

    def handles(self, names: Iterable[str]) -> set[int]:
        return {handle for name in names for handle in self._handles.get(name, ())}

    def forget(self, names: list[str]) -> None:
        for name in names:
            del self.links[name], self.how[name], self._handles[name]

    def extend(
        self,
        kind: dict[str, Any],
        start: Start,
        present: list[str],
        candidates: list[Candidate],
        read: set[int] | None,
        written: set[int] | None,
    ) -> list[str]:
        """Links what it can of `present`, and returns those names.

        `read` and `written` are the handles that the coming step uses; an eager step does not say.
        """
        known, used = set(self.links), set(kind["used"])
        wanted = [name for name in present if name not in known and self.variables[name]["numeric"]]
        wanted.sort(key=lambda name: self.variables[name]["order"])
        free = self._unlinked(c for c in candidates if c.variable() is not None)
        if not wanted or not free:
            return []
        own_names = {c.name for c in free if read is None or c.handle in read}
        needed = [name for name in wanted if name in used and self.variables[name]["trainable"]]
        needed = [name if name in own_names else self._whole_name(name) for name in needed]
        # Keras's automatic names can equal TF1's by chance, so names count only if nearly all agree.
        if (self.by_name or not known) and sum(name in own_names for name in needed) >= 0.9 * len(needed):
            self.match_names(wanted, free, read)

        wanted = [name for name in wanted if self.variables[name]["float"]]
        free = [c for c in free if c.is_float and not c.is_private and c.shape is not None]
        if read is None:
            free = [c for c in free if not c.linked_before or self._continues(c, wanted, start)]
        in_step = [name for name in wanted if name in used]
        stepping = [c for c in free if read is None or c.handle in read]
        self._match_cells(in_step, self._unlinked(c for c in stepping if c.cell))
        self._match_shapes(in_step, [c for c in stepping if not c.cell], start, kind["written"], written)
        # State that either program keeps up outside its step, such as moving averages.
        state = [name for name in wanted if not self.variables[name]["trainable"]]
        self._match_shapes(state, [c for c in free if not c.trainable and not c.linked_before], start)
        return [name for name in self.links if name not in known]

    def match_names(self, wanted: list[str], free: list[Candidate], read: set[int] | None = None) -> None:
        # Several graphs use the same names. Take the step's own variable, else one made close to those.
        orders = [c.order for c in free if read and c.handle in read] or [c.order for c in free[-1:]] or [0]
        first, last = min(orders), max(orders)

        def remoteness(c: Candidate) -> tuple[bool, bool, int]:
            return c.handle not in (read or ()), c.linked_before, max(first - c.order, c.order - last, 0)

        by_name = defaultdict(list)
        for candidate in free:
            by_name[candidate.name].append(candidate)
        for name in wanted:
            shape = self.variables[name]["shape"]
            same = [c for c in by_name[name] or by_name[self._whole_name(name)] if c.shape in (None, shape)]
            if same:
                self._link(name, Link(min(same, key=remoteness), shape), "name")

    def _whole_name(self, name: str) -> str:
        """Canned estimators partition each variable, but into one part unless they have parameter servers."""
        whole, _, part = name.rpartition("/")
        return whole if part == "part_0" and f"{whole}/part_1" not in self.variables else name

    def _link(self, name: str, link: Link, how: str) -> None:
        self.links[name], self.how[name] = link, how
        self._handles[name] = [part.handle for part in link.parts]

    def _unlinked(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        taken = self.handles(self.links)
        return [candidate for candidate in candidates if candidate.handle not in taken]

    def _continues(self, candidate: Candidate, wanted: list[str], start: Start) -> bool:
        """Whether a variable of an earlier phase holds a value that this phase starts from."""
        names = (name for name in wanted if self.variables[name]["shape"] == candidate.shape)
        return any(np.allclose(candidate.read(), start(name), rtol=1e-3, atol=1e-6) for name in names)

    def _match_cells(self, wanted: list[str], parts: list[Candidate]) -> None:
        cells = defaultdict(list)
        for part in parts:
            cells[id(part.cell())].append(part)
        for views in filter(None, map(cell_links, cells.values())):
            names = [name for name in wanted if name not in self.links and self.variables[name]["trainable"]]
            for first in range(len(names)):
                run = names[first : first + len(views)]
                if [self.variables[name]["shape"] for name in run] == [shape for shape, _ in views]:
                    for name, (_, link) in zip(run, views):
                        self._link(name, link, "layout")
                    break

    def _match_shapes(
        self,
        wanted: list[str],
        free: list[Candidate],
        start: Start,
        written_names: Iterable[str] = (),
        written: set[int] | None = None,
    ) -> None:
        """Pairs by shape and creation order, first among variables that agree in the most other ways."""
        wanted, free = [name for name in wanted if name not in self.links], self._unlinked(free)
        shapes = {_squeezed(self.variables[name]["shape"]) for name in wanted} & {
            _squeezed(c.shape) for c in free
        }
        theirs = {
            name: _traits(
                name, start(name), self.variables[name]["trainable"], written is None or name in written_names
            )
            for name in wanted
            if _squeezed(self.variables[name]["shape"]) in shapes
        }
        ours = {
            c: _traits(c.name, c.read(), c.trainable, written is None or c.handle in written)
            for c in free
            if _squeezed(c.shape) in shapes
        }
        for shared in _ROUNDS:
            candidates = _grouped(ours, shared)
            for key, names in _grouped(theirs, shared).items():
                found = candidates[key]
                unique = len(names) == len(found) == 1
                # One scalar setting is much like another: only an equal value pairs them.
                is_setting = key[0] == () and not theirs[names[0]]["trainable"]
                if is_setting and not (unique and "start" in shared):
                    continue
                if "trainable" not in shared and len(names) != len(found):
                    continue
                for name, candidate in zip(names, found):
                    self._link(
                        name, Link(candidate, self.variables[name]["shape"]), "shape" if unique else "order"
                    )
                    del theirs[name], ours[candidate]


def _traits(name: str, value: np.ndarray, trainable: bool, written: bool) -> dict[str, Any]:
    last = name.rsplit("/", 1)[-1].lower()
    return {
        "shape": _squeezed(value.shape),
        "trainable": trainable,
        "written": written,
        "start": f"{value.flat[0]:.4g}" if value.size and value.min() == value.max() else "varied",
        "role": next((role for role in _ROLES if role in last and not last.startswith("variable")), None),
    }


def _grouped(described: dict[Any, dict[str, Any]], shared: tuple[str, ...]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for item, traits in described.items():
        groups[tuple(traits[trait] for trait in ("shape", *shared))].append(item)
    return groups


def _squeezed(shape: Any) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)
