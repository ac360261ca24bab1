"""Runs a TensorFlow 2 script and saves every update that its tf.functions make to float variables.

    verify_updates.py SCRIPT OUTPUT.npz MOST_CALLS

This is how verify_mutants.py learns whether a mutant changes training. It shares no code with the verifier.
"""

import gc
import os
import runpy
import signal
import sys
import threading
import traceback
import weakref

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function.atomic_function import AtomicFunction
from tensorflow.python.ops.resource_variable_ops import ResourceVariable

TIMEOUT_SECONDS = 150


def made_by_a_metric() -> bool:
    """Looks at all threads, since the metric may be waiting for a helper that makes the variable."""
    frames = (frame for top in sys._current_frames().values() for frame, _ in traceback.walk_stack(top))
    return any(isinstance(frame.f_locals.get("self"), keras.metrics.Metric) for frame in frames)


def main(script: str, output: str, most_calls: str) -> None:
    variables: list[weakref.ref[tf.Variable]] = []
    updates: dict[str, np.ndarray] = {}
    calls = 0
    create, call = ResourceVariable.__init__, AtomicFunction.call_flat

    def watched_create(variable, *args, **kwargs):
        create(variable, *args, **kwargs)
        if variable.dtype.is_floating and not made_by_a_metric():
            variables.append(weakref.ref(variable))

    def watched_call(function, *args):
        nonlocal calls
        if not tf.executing_eagerly() or threading.current_thread() is not threading.main_thread():
            return call(function, *args)
        before = [(v, v.numpy()) for v in (ref() for ref in variables) if v is not None]
        result = call(function, *args)
        changed = {
            f"{calls} {variable.name}": np.stack([old, new])
            for variable, old in before
            if not np.array_equal(old, new := variable.numpy(), equal_nan=True)
        }
        updates.update(changed)
        calls += bool(changed)
        if calls >= int(most_calls):
            np.savez(output, **updates)
            os._exit(0)
        return result

    ResourceVariable.__init__, AtomicFunction.call_flat = watched_create, watched_call
    gc.freeze()
    signal.alarm(TIMEOUT_SECONDS)
    sys.argv, sys.path[0] = [script], os.getcwd()
    try:
        runpy.run_path(script, run_name="__main__")
    finally:
        np.savez(output, **updates)


if __name__ == "__main__":
    main(*sys.argv[1:])
