"""Starts a server of probes: `python launch.py SETTINGS`.

The probes are loaded under a name of their own, so that nothing of tflift is on the user's import path.
"""

import importlib
import json
import os
import sys
import types

PACKAGE = "_tflift_probes"


def main() -> None:
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    package = types.ModuleType(PACKAGE)
    package.__path__ = [folder]
    sys.modules[PACKAGE] = package
    importlib.import_module(PACKAGE + ".server").serve(json.loads(sys.argv[1]))


if __name__ == "__main__":
    main()
