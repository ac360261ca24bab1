"""Small tools for watching a library from outside."""

from __future__ import annotations

import functools
import importlib.util
import sys
from typing import Any, Callable, Iterator


def patch(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Makes calls of `owner.name` go to `wrapper(real, *args, **kwargs)`."""
    real = getattr(owner, name)

    @functools.wraps(real)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return wrapper(real, *args, **kwargs)

    # AutoGraph leaves alone what has this attribute.
    patched.autograph_info__ = None  # type: ignore[attr-defined]
    setattr(owner, name, patched)


def callers() -> Iterator[Any]:
    """Yields the frames of the call stack, innermost first."""
    frame: Any = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def called_from(*path_parts: str) -> bool:
    paths = (frame.f_code.co_filename.replace("\\", "/") for frame in callers())
    return any(part in path for path in paths for part in path_parts)


class AfterImport:
    """Calls `action(module)` if the program ever imports the module."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name, self._action = name, action
        if name in sys.modules:
            action(sys.modules[name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        sys.meta_path.insert(0, self)
        if spec and spec.loader:
            patch(spec.loader, "exec_module", self._execute)
        return spec

    def _execute(self, real: Any, module: Any) -> None:
        real(module)
        if module.__name__ == self._name:
            self._action(module)
