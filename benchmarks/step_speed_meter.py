"""Runs a training program in turns: `step_speed_meter.py cpu|gpu SCRIPT ARGUMENTS...`.

The program runs unchanged, and a step ends when it prints or logs its loss. Each line of input grants
a turn of that many seconds, and is answered by a line of JSON. This also runs under Python 3.7.
"""

import json
import os
import runpy
import sys
import time


def megabytes(field):
    with open("/proc/self/status") as status:
        return int(status.read().split(field + ":")[1].split()[0]) / 1024


class HostMemory:
    """Made right after the import of TensorFlow."""

    def __init__(self, tf):
        with open("/proc/cpuinfo") as processors:
            self.device = processors.read().partition("model name")[2].split("\n")[0].strip(":\t ") or "CPU"
        self.at_import = megabytes("VmRSS")
        # TensorFlow 2 copies its registry of kernels at the first op, whatever that is.
        if tf.executing_eagerly():
            tf.constant(0.0)
        else:
            with tf.Graph().as_default(), tf.Session() as session:
                session.run(tf.constant(0.0))
        self.at_start = megabytes("VmRSS")

    def peaks(self):
        peak = megabytes("VmHWM")
        return {"beyond_import": peak - self.at_import, "beyond_start": peak - self.at_start}


class DeviceMemory:
    def __init__(self, tf):
        gpus = tf.config.list_physical_devices("GPU")
        if not gpus:
            sys.exit("TensorFlow sees no GPU. `--device cpu` replays without one.")
        self.config = tf.config.experimental
        self.device = self.config.get_device_details(gpus[0]).get("device_name", "GPU")

    def peaks(self):
        peak = self.config.get_memory_info("GPU:0")["peak"] / 2**20
        return {"beyond_import": peak, "beyond_start": peak}


class Meter:
    def __init__(self):
        self.answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self.memory = None
        self.granted, self.steps = 0.0, 0
        self.started, self.cpu_started = time.perf_counter(), time.process_time()

    def end_step(self):
        self.steps += 1
        seconds = time.perf_counter() - self.started
        if seconds < self.granted:
            return
        turn = {
            "seconds": seconds / self.steps,
            "cpu_seconds": (time.process_time() - self.cpu_started) / self.steps,
            "device": self.memory.device,
            **self.memory.peaks(),
        }
        self.answers.write(json.dumps(turn) + "\n")
        self.answers.flush()
        request = sys.stdin.readline()
        if not request:
            os._exit(0)
        self.granted, self.steps = float(request), 0
        self.started, self.cpu_started = time.perf_counter(), time.process_time()


class WatchedStream:
    def __init__(self, stream, meter, marks_step):
        self.stream, self.meter, self.marks_step = stream, meter, marks_step

    def write(self, text):
        if self.marks_step(text):
            self.meter.end_step()
        return self.stream.write(text)

    def __getattr__(self, name):
        return getattr(self.stream, name)


def main():
    meter = Meter()
    device, sys.argv = sys.argv[1], sys.argv[2:]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    sys.stdout = WatchedStream(sys.stdout, meter, lambda text: text == "loss")
    # An Estimator also logs its loss every 100 steps, together with the step.
    sys.stderr = WatchedStream(sys.stderr, meter, lambda text: "loss = " in text and ", step = " not in text)

    import tensorflow as tf

    with open(sys.argv[0]) as script:
        if ".contrib" in script.read() and tf.__version__.startswith("1."):
            dir(tf.contrib)  # part of the import, though TF1 puts it off until it is used
    meter.memory = DeviceMemory(tf) if device == "gpu" else HostMemory(tf)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
