"""Gives both programs the same order of a set's members, as in `vocabulary = list(set(text))`.

Python 3.7 and later versions hash strings differently, whatever PYTHONHASHSEED says.
"""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any, Iterator

from .patching import patch

_GIVING_SETS = (
    *("copy", "difference", "intersection", "symmetric_difference", "union"),
    *(f"__{side}{name}__" for side in ("", "r") for name in ("and", "or", "sub", "xor")),
)


class _AnySet(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, set) if cls is SortedSet else super().__instancecheck__(instance)


class SortedSet(set, metaclass=_AnySet):
    def __iter__(self) -> Iterator[Any]:
        members = list(super().__iter__())
        has_text = not all(isinstance(member, (int, float)) for member in members)
        return iter(sorted(members, key=_key) if has_text and all(map(_is_plain, members)) else members)

    def __reduce__(self) -> tuple[Any, ...]:
        """What a program pickles must not need the verifier."""
        return set, (list(self),)


def _is_plain(member: Any) -> bool:
    if isinstance(member, tuple):
        return all(map(_is_plain, member))
    return member is None or isinstance(member, (str, bytes, int, float))


def _key(member: Any) -> str:
    """`repr` would tell NumPy's strings from Python's, and only in some versions."""
    return " ".join(map(_key, member)) if isinstance(member, tuple) else str(member)


def _keeping_order(real: Any, *args: Any) -> Any:
    result = real(*args)
    return SortedSet(result) if isinstance(result, set) else result


def install(root: str) -> dict[str, Any]:
    """Changes what `set` means in the modules below `root`. Returns the globals that the script needs."""
    names = {"set": SortedSet}

    def create(real: Any, loader: Any, spec: Any) -> Any:
        path = os.path.realpath(loader.path)
        if not path.startswith(root + os.sep) or "tf2_support" in path or "site-packages" in path:
            return real(loader, spec)
        module = ModuleType(spec.name)
        vars(module).update(names)
        return module

    for name in _GIVING_SETS:
        patch(SortedSet, name, _keeping_order)
    patch(SourceFileLoader, "create_module", create)
    return names
