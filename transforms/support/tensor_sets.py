"""Sets of tensors, which TF2 cannot hash."""

from __future__ import annotations

from collections.abc import Generator, Iterable, MutableSet
from typing import Any


class TensorSet(MutableSet):
    """A set that tells its members apart by identity, as TF1 did tensors. It keeps their order."""

    def __init__(self, members: Iterable[Any] = ()) -> None:
        self._members = {id(member): member for member in members}

    def __contains__(self, member: object) -> bool:
        return id(member) in self._members

    def __iter__(self) -> Generator[Any, None, None]:
        yield from self._members.values()

    def __len__(self) -> int:
        return len(self._members)

    def add(self, member: Any) -> None:
        self._members[id(member)] = member

    def discard(self, member: Any) -> None:
        self._members.pop(id(member), None)

    def update(self, members: Iterable[Any]) -> None:
        for member in members:
            self.add(member)
