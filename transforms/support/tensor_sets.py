"""Sets of tensors and dicts keyed by them. TF2 cannot hash a tensor."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, MutableMapping, MutableSet
from typing import Any

import tensorflow as tf


def _hashable(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_hashable, key))
    return (tf.Tensor, id(key)) if tf.is_tensor(key) else key


class TensorSet(MutableSet):
    """A set that tells tensors apart by identity, as TF1 did. It keeps their order."""

    def __init__(self, members: Iterable[Any] = ()) -> None:
        self._members = {_hashable(member): member for member in members}

    def __contains__(self, member: object) -> bool:
        return _hashable(member) in self._members

    def __iter__(self) -> Generator[Any, None, None]:
        yield from self._members.values()

    def __len__(self) -> int:
        return len(self._members)

    def add(self, member: Any) -> None:
        self._members[_hashable(member)] = member

    def discard(self, member: Any) -> None:
        self._members.pop(_hashable(member), None)

    def update(self, members: Iterable[Any]) -> None:
        for member in members:
            self.add(member)

    def union(self, *others: Iterable[Any]) -> TensorSet:
        return TensorSet(member for members in (self, *others) for member in members)

    def difference(self, other: Iterable[Any]) -> Any:
        return self - TensorSet(other)

    def intersection(self, other: Iterable[Any]) -> Any:
        return self & TensorSet(other)


class TensorDict(MutableMapping):
    """A dict that tells tensors apart by identity, as TF1 did."""

    is_ordered = False

    def __init__(self, pairs: Any = ()) -> None:
        pairs = pairs.items() if isinstance(pairs, Mapping) else pairs
        self._pairs = {_hashable(key): (key, value) for key, value in pairs}

    def __getitem__(self, key: Any) -> Any:
        return self._pairs[_hashable(key)][1]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._pairs[_hashable(key)] = key, value

    def __delitem__(self, key: Any) -> None:
        del self._pairs[_hashable(key)]

    def __iter__(self) -> Generator[Any, None, None]:
        yield from (key for key, _ in self._pairs.values())

    def __len__(self) -> int:
        return len(self._pairs)


class OrderedTensorDict(TensorDict):
    """A TensorDict whose order `case` keeps."""

    is_ordered = True
