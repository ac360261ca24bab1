"""The record that lets a model function run again without creating anything again."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import tensorflow as tf

_Recorded = TypeVar("_Recorded")


@dataclass
class _Record:
    """What the first call of one shared function created and looked up, in order."""

    owner: str
    entries: list[tuple[str, Any, Exception | None]] = field(default_factory=list)  # what, result, error
    complete: bool = False


@dataclass
class _RecordCursor:
    record: _Record
    position: int = 0


@dataclass
class _Replay:
    cursor: _RecordCursor | None = None  # in the record of the shared function that is running


_replay = _Replay()


@contextlib.contextmanager
def _following_record(record: _Record | None) -> Iterator[None]:
    outer, _replay.cursor = _replay.cursor, None if record is None else _RecordCursor(record)
    try:
        yield
    finally:
        _replay.cursor = outer


def _is_replaying() -> bool:
    """Whether `recorded` will give the result of an earlier call."""
    cursor = _replay.cursor
    return cursor is not None and (cursor.record.complete or cursor.position < len(cursor.record.entries))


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
    """A block for creating state once: its variables exist at once, even during a trace."""
    with _following_record(None), tf.variable_creator_scope(_create_outside_trace):
        yield


def recorded(what: str, make: Callable[[], _Recorded]) -> _Recorded:
    """The result of `make()`; on a later call of the enclosing shared function, the first result.

    `what` describes the request, so that a call that strays from the first one is noticed.
    """
    cursor = _replay.cursor
    if cursor is None:
        return make()
    record = cursor.record
    if not _is_replaying():
        try:
            with _following_record(None):
                record.entries.append((what, make(), None))
        except ValueError as failure:  # programs catch it to learn whether a variable exists
            record.entries.append((what, None, failure))
    exhausted = cursor.position == len(record.entries)
    first, result, error = ("nothing more", None, None) if exhausted else record.entries[cursor.position]
    if first != what:
        raise RuntimeError(
            f"{record.owner} asks for {what} where its first call asked for {first}. "
            "A shared function must create and look up the same things, in the same order, on every call."
        )
    cursor.position += 1
    if error is not None:
        raise error
    return cast(_Recorded, result)


def _replayed(what: str) -> Any:
    """What the first call recorded at this point. Only for use if `_is_replaying()`."""
    return recorded(what, object)
