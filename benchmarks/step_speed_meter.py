"""Runs a training program in turns for step_speed.py: `step_speed_meter.py SCRIPT ARGUMENTS...`.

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


class Meter:
    def __init__(self):
        self.answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self.at_import = 0.0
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
            "megabytes": megabytes("VmHWM") - self.at_import,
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
    sys.argv = sys.argv[1:]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    sys.stdout = WatchedStream(sys.stdout, meter, lambda text: text == "loss")
    # An Estimator also logs its loss every 100 steps, together with the step.
    sys.stderr = WatchedStream(sys.stderr, meter, lambda text: "loss = " in text and ", step = " not in text)

    import tensorflow as tf

    with open(sys.argv[0]) as script:
        if ".contrib" in script.read():  # TF1 imports it on first use
            dir(tf.contrib)
    meter.at_import = megabytes("VmRSS")
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
