"""Writes each `tf2_support.py` that a migration needs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from transforms import bundle, workers
from transforms.passes.imports import support_names
from transforms.standby import on_standby

_COST_OF_A_BUNDLE = 20_000  # in characters of source that take as long to migrate
_SMALL_PROJECT = 60_000  # characters


class Need(NamedTuple):
    texts: list[str]  # of the modules that use the file
    is_all: bool  # no other code will


Writer = Callable[[Mapping[str, Need]], dict[str, str]]


def writer_for(sources: Mapping[str, str]) -> contextlib.AbstractContextManager[Writer]:
    """`texts_for`. A small project leaves a core idle, on which the parts are parsed in the meantime."""
    is_small = sum(map(len, sources.values())) < _SMALL_PROJECT
    return on_standby(texts_for, bundle.parsing_ahead()) if is_small else contextlib.nullcontext(texts_for)


def texts_for(needs: Mapping[str, Need]) -> dict[str, str]:
    """Both are by path."""
    paths = list(needs)
    texts = sorted(workers.spread(lambda n: _text(needs[paths[n]]), [_COST_OF_A_BUNDLE] * len(paths)))
    return {paths[number]: text for number, text in texts if text}


def _text(need: Need) -> str | None:
    names = {name for text in need.texts for name in support_names(text)} & bundle.public_names()
    if not names:
        return None
    if need.is_all:
        with contextlib.suppress(Exception):  # the whole definitions serve as well
            return bundle.fitted(names, need.texts)
    return bundle.bundle(names)
