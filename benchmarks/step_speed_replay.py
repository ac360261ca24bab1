"""Trains a recorded TF1 graph without end, on its recorded batches: `... UNPACKED_RECORDING`."""

import itertools
import json
import sys
import types
from pathlib import Path

# The probes are imported without the rest of tflift, whose memory would count as that of the original.
probes = sys.modules["probes"] = types.ModuleType("probes")
probes.__path__ = [str(Path(__file__).resolve().parents[1] / "migrate" / "verify" / "probes")]

from probes.replay import Replica  # noqa: E402

recording = json.loads(Path(sys.argv[1], "recording.json").read_text(encoding="utf-8"))
first = recording["steps"][0]
replica = Replica(sys.argv[1], recording, phase=0, timed=True)
replica.load({**first.get("private", {}), **first["before"]})
steps = [replica.prepared_step(position) for position in range(len(recording["steps"]))]
for step in itertools.cycle(steps):
    print("loss", step())
