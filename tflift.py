"""Starts the `tflift` command, also as `python -m tflift`.

A user's project is often on the module path, and may have a `migrate.py` or `transforms.py` of its own.
So tflift's two packages are loaded from beside this file, whatever the path says.
"""

import gc
import importlib.machinery
import importlib.util
import os
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 10_000_000  # nearly all that a command makes lasts until it ends


def _load_own(package: str) -> None:
    spec = importlib.machinery.PathFinder.find_spec(package, [os.path.dirname(os.path.abspath(__file__))])
    if spec and spec.loader and getattr(sys.modules.get(package), "__file__", None) != spec.origin:
        sys.modules[package] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


# At import, because a worker process that is spawned imports this module without calling `main`.
_load_own("transforms")
_load_own("migrate")


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from migrate import cli
    from transforms import memory

    try:
        memory.on_one_stack(lambda: cli.main(prog_name="tflift"))
    finally:
        gc.freeze()  # so that Python does not search the whole heap on its way out


if __name__ == "__main__":
    main()
