"""The record that lets a model function run again without creating anything again."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

_Recorded = TypeVar("_Recorded")


@dataclass
class _Record:
    """What the first call of one shared function created and looked up, in order."""

    owner: str
    entries: list[tuple[str, Any]] = field(default_factory=list)
    complete: bool = False


@dataclass
class _RecordCursor:
    record: _Record
    position: int = 0


_record_cursors: list[_RecordCursor | None] = [None]


@contextlib.contextmanager
def _following_record(record: _Record | None) -> Iterator[None]:
    _record_cursors.append(record and _RecordCursor(record))
    try:
        yield
    finally:
        _record_cursors.pop()


def outside_record() -> contextlib.AbstractContextManager[None]:
    """A block whose creations and look-ups are neither recorded nor replayed."""
    return _following_record(None)


def recorded(what: str, make: Callable[[], _Recorded]) -> _Recorded:
    """The result of `make()`; on a later call of the enclosing shared function, the first result.

    `what` describes the request, so that a call that strays from the first one is noticed.
    """
    cursor = _record_cursors[-1]
    if cursor is None:
        return make()
    record = cursor.record
    if cursor.position == len(record.entries) and not record.complete:
        with outside_record():
            record.entries.append((what, make()))
    first, result = record.entries[cursor.position] if cursor.position < len(record.entries) else (None, None)
    if first != what:
        raise RuntimeError(
            f"{record.owner} asks for {what} where its first call asked for {first or 'nothing more'}. "
            "A shared function must create and look up the same things, in the same order, on every call."
        )
    cursor.position += 1
    return result  # type: ignore[return-value]
