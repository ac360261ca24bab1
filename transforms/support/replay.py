"""The record that lets a model function run again without creating anything again."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import tensorflow as tf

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


def _create_outside_trace(create: Callable[..., tf.Variable], **arguments: Any) -> tf.Variable:
    """Creates a variable out of tf.function's sight, which would otherwise trace a second time.

    tf.init_scope does not hide it, but a trace in progress belongs to one thread.
    """
    if not tf.inside_function():
        return create(**arguments)
    with tf.init_scope():
        value = arguments.pop("initial_value")
        value = tf.convert_to_tensor(value() if callable(value) else value, arguments.get("dtype"))

    def create_beside_value() -> tf.Variable:
        with tf.device(value.device):
            return tf.Variable(value, **arguments)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(create_beside_value).result()


@contextlib.contextmanager
def outside_record() -> Iterator[None]:
    """A block for creating state: nothing in it is recorded or replayed, and variables exist at once."""
    with _following_record(None), tf.variable_creator_scope(_create_outside_trace):
        yield


def recorded(what: str, make: Callable[[], _Recorded]) -> _Recorded:
    """The result of `make()`; on a later call of the enclosing shared function, the first result.

    `what` describes the request, so that a call that strays from the first one is noticed.
    """
    cursor = _record_cursors[-1]
    if cursor is None:
        return make()
    record = cursor.record
    if cursor.position == len(record.entries) and not record.complete:
        with _following_record(None):
            record.entries.append((what, make()))
    first, result = record.entries[cursor.position] if cursor.position < len(record.entries) else (None, None)
    if first != what:
        raise RuntimeError(
            f"{record.owner} asks for {what} where its first call asked for {first or 'nothing more'}. "
            "A shared function must create and look up the same things, in the same order, on every call."
        )
    cursor.position += 1
    return result  # type: ignore[return-value]
