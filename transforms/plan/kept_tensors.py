"""Refuses code that keeps tensors, or the making of them, for later: each trace has its own."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from transforms.analysis.facts import Frame
from transforms.analysis.values import Container, nodes_in
from transforms.plan.decisions import unsupported_shape
from transforms.plan.segments import Segment
from transforms.plan.units import Layout, Unit
from transforms.syntax import callee_of, last_name

_CACHES = ("lru_cache", "cache")


def check_kept_tensors(layout: Layout) -> None:
    for frame in layout.facts.frames:
        function = frame.function
        is_traced_again = layout.is_moved(frame.caller) and not frame.detached
        if function and is_traced_again and function.site and not layout.step_occurrence(function.site):
            _check_defaults(layout, frame)
            _check_cache(frame)


def check_lazy_results(layout: Layout, segment_of: Mapping[Unit, Segment]) -> None:
    """A generator or `map` makes its ops where it is used up, which must be in the same function."""
    for unit, segment in segment_of.items():
        if not unit.moved or not (unit.creates or any(node.is_effect for node in unit.nodes)):
            continue
        for write in (write for occurrence in unit.occurrences for write in occurrence.writes):
            is_lazy = isinstance(write.value, Container) and write.value.is_iterator
            for read in layout.readers[write] if is_lazy else ():
                user = layout.occurrence(read.site)
                if user and segment_of.get(user.unit) is not segment:
                    message = f"the ops of `{ast.unparse(write.target)}` are made only where it is used up"
                    raise unsupported_shape(write.site, message, "make it a list")


def _check_defaults(layout: Layout, frame: Frame) -> None:
    assert frame.function and frame.caller
    given = {read.value for read in frame.caller.reads}
    for name, default in frame.function.defaults.items():
        is_taken = default not in given and any(
            write.value is default and isinstance(write.target, ast.arg) and layout.readers[write]
            for write in frame.writes
        )
        if is_taken and layout.is_symbolic(default, frame.start) and not _is_passed(frame, name):
            message = f"this call leaves `{name}` to its default, which is a tensor"
            raise unsupported_shape(frame.caller, message, f"pass `{name}` in the call")


def _is_passed(frame: Frame, name: str) -> bool:
    return bool(frame.call and any(keyword.arg in (name, None) for keyword in frame.call.keywords))


def _check_cache(frame: Frame) -> None:
    assert frame.caller
    decorators = getattr(frame.node, "decorator_list", ())
    is_cached = any(last_name(callee_of(decorator)) in _CACHES for decorator in decorators)
    if is_cached and any(node.varies for node in nodes_in(*frame.returned)):
        message = "this calls a function that caches the tensors that it makes"
        raise unsupported_shape(frame.caller, message, "call it once, and keep the result in a variable")
