"""TF1's argument lists, for calls whose arguments are only known when they run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def with_parameters(function: Callable[..., Any], parameters: str, **defaults: Any) -> Callable[..., Any]:
    """`function`, called with these parameters in this order. `old=new` renames one; `old=` ignores it."""
    words = [word.partition("=") for word in parameters.split()]
    keywords = {old: new if sign else old for old, sign, new in words}

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) > len(keywords):
            raise TypeError(f"Expected at most these arguments: {', '.join(keywords)}.")
        arguments = dict(defaults)
        for name, value in [*zip(keywords, args, strict=False), *kwargs.items()]:
            keyword = keywords.get(name, name)
            if keyword and (value is not None or keyword not in arguments):
                arguments[keyword] = value
        return function(**arguments)

    return call
