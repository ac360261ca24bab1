"""Refuses a helper that keeps a tensor from one call to the next, since each trace has its own."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Frame
from transforms.analysis.values import nodes_in
from transforms.plan.decisions import unsupported_shape
from transforms.plan.units import Layout
from transforms.syntax import callee_of, last_name

_CACHES = ("lru_cache", "cache")


def check_kept_tensors(layout: Layout) -> None:
    for frame in layout.facts.frames:
        function = frame.function
        is_traced_again = layout.is_moved(frame.caller) and not frame.detached
        if function and is_traced_again and function.site and not layout.step_occurrence(function.site):
            _check_defaults(layout, frame)
            _check_cache(frame)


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
