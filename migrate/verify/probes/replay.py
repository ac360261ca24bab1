"""Replays a recording's graphs, to measure how far rounding alone can move each step.

Two twins take every step from the recorded weights, nudged by the same tiny amount in opposite directions.
Their smooth response cancels in the sum. What is left is rounding, and the kinks (a ReLU or a maximum that
flips) that lie within the nudge. Each twin keeps its own optimizer slots, as the migrated program does.

Runs under TensorFlow 1.15 and 2 alike.
"""

from __future__ import annotations

import json
import os
import time
from typing import Any, Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import script_ops

from . import devices
from .arrays import ArrayReader, ArrayWriter, norm
from .draws import unit_draw
from .host import Host
from .operations import is_source
from .ordering import fetches_of, put_in_order

v1 = tf.compat.v1

# By how much, relative to their size, two faithful programs' intermediate values tend to differ.
_ROUNDING = 2e-7


class Replica:
    """One phase's graph, with variables of its own."""

    def __init__(
        self, folder: str, recording: dict[str, Any], phase: int, ordered: bool = False, timed: bool = False
    ) -> None:
        self._recording = recording
        self._arrays = ArrayReader(os.path.join(folder, "arrays.bin"), recording["arrays"])
        self._answers: dict[str, Any] = {}
        self._callbacks: list[Any] = []
        definition = v1.GraphDef()
        with open(os.path.join(folder, f"graph-{phase}.pb"), "rb") as file:
            definition.ParseFromString(file.read())
        nodes = {node.name: node for node in definition.node}
        names = list(recording["phases"][phase]["variables"])
        steps = [step for step in recording["steps"] if step["phase"] == phase and "before" in step]
        self._kinds = {step["kind"]: recording["kinds"][step["kind"]] for step in steps}
        if ordered:
            feeds = {step["kind"]: set(step["feeds"]) for step in steps}
            self._kinds = put_in_order(definition, nodes, self._kinds, feeds)
        wanted = [name for kind in self._kinds.values() for name in fetches_of(kind)] + names
        fed = {name: number for step in steps for name, number in step["feeds"].items()}
        self._stand_ins = self._cut_off_sources(definition, nodes, fed)
        wanted = [self._stand_ins.get(name, name) for name in [*wanted, *fed]]

        self._graph = tf.Graph()
        with self._graph.as_default():
            v1.import_graph_def(self._pruned(definition, nodes, wanted), name="")
            self._access = {name: _access(self._graph.get_operation_by_name(name)) for name in names}
        config = v1.ConfigProto(allow_soft_placement=True)
        config.gpu_options.allow_growth = True
        # On the CPU, optimizing a large graph takes longer than the few steps that it would speed up.
        config.graph_options.rewrite_options.disable_meta_optimizer = not (timed or devices.has_gpu())
        self.session = v1.Session(graph=self._graph, config=config)

    def _cut_off_sources(self, definition: Any, nodes: dict[str, Any], fed: dict[str, int]) -> dict[str, str]:
        """Puts placeholders in the place of iterators and queues. If merely fed, those may still be run."""
        stand_ins: dict[str, str] = {}
        for name, number in fed.items():
            if is_source(nodes[name.split(":")[0]].op):
                node = definition.node.add(name=f"tflift_input_{len(stand_ins)}", op="Placeholder")
                node.attr["dtype"].type = tf.as_dtype(self._arrays[number].dtype).as_datatype_enum
                nodes[node.name], stand_ins[name] = node, node.name + ":0"
        sources = {"^" + name.split(":")[0] for name in stand_ins}
        for node in definition.node if stand_ins else ():
            inputs = [name for name in node.input if name not in sources]
            node.input[:] = [stand_ins.get(name if ":" in name else name + ":0", name) for name in inputs]
        return stand_ins

    def _pruned(self, definition: Any, nodes: dict[str, Any], wanted: list[str]) -> Any:
        """Keeps what the steps need. Savers and pipelines often hold ops that today's TensorFlow lacks."""
        result = v1.GraphDef(versions=definition.versions)
        waiting, kept = list(wanted), set()
        while waiting:
            name = waiting.pop().lstrip("^").split(":")[0]
            if name in kept:
                continue
            kept.add(name)
            node = result.node.add()
            node.CopyFrom(nodes[name])
            node.device = ""
            if "_class" in node.attr:
                del node.attr["_class"]
            if node.op in ("PyFunc", "PyFuncStateless"):
                node.attr["token"].s = self._answer_for(node.attr["token"].s.decode()).encode()
            waiting += node.input
        functions = {function.signature.name for function in definition.library.function}
        calls = (n.op in functions or any(a.HasField("func") for a in n.attr.values()) for n in result.node)
        if any(calls):
            result.library.CopyFrom(definition.library)
        return result

    def _answer_for(self, token: str) -> str:
        def answer(*inputs: Any) -> Any:
            return self._answers[token](*inputs)

        self._callbacks.append(answer)  # the registry holds it weakly
        return script_ops._py_funcs.insert(answer)

    # Each new set of fetches costs a pass over the whole graph, so variables are never moved one by one.

    def write(self, values: dict[str, np.ndarray]) -> None:
        feeds = {self._access[name][1]: value for name, value in values.items()}
        self.session.run([self._access[name][2] for name in values], feeds)

    def read(self, names: list[str]) -> dict[str, np.ndarray]:
        return self.session.run({name: self._access[name][0] for name in names})

    def load(self, state: dict[str, int]) -> None:
        self.write({name: self._arrays[number] for name, number in state.items()})

    def step(self, position: int) -> list[float]:
        """Takes a recorded step from the present state, and returns its losses."""
        return self.prepared_step(position)()

    def prepared_step(self, position: int) -> Callable[..., list[float]]:
        """Reads the feeds and makes the draws now, so that the step can be timed without them."""
        step = self._recording["steps"][position]
        kind = self._kinds[step["kind"]]
        for number, token in enumerate(kind["draw_tokens"]):
            own = [draw for draw in step["draws"] if draw[0] == number]
            self._answers[token] = self._drawing(position, own)
        for token, results in step["returned"].items():
            self._answers[token] = self._repeating(results)
        feeds = {self._stand_ins.get(name, name): self._arrays[n] for name, n in step["feeds"].items()}
        targets = [self._stand_ins.get(name, name) for name in kind["targets"]]

        def take(**options: Any) -> list[float]:
            _, losses = self.session.run((targets, kind["losses"]), feeds, **options)
            return [sum(float(np.sum(part, dtype=np.float64)) for part in loss) for loss in losses]

        return take

    def _drawing(self, position: int, draws: list[list[Any]]) -> Any:
        waiting = [
            unit_draw(self._recording["seed"], kind, size, ("step", position, number, call))
            for number, call, kind, size in draws
        ]
        return lambda shape: waiting.pop(0).reshape(shape)

    def _repeating(self, results: list[list[int]]) -> Any:
        waiting = list(results)
        return lambda *inputs: [self._arrays[number] for number in waiting.pop(0)]


def _access(op: Any) -> tuple[Any, Any, Any]:
    handle, dtype = op.outputs[0], tf.as_dtype(op.get_attr("dtype"))
    value = v1.placeholder(dtype)
    if op.type == "VarHandleOp":
        read = tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
        return read, value, tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle, value, tf.raw_ops.Assign(ref=handle, value=value, validate_shape=False).op


def _nudge(value: np.ndarray, pattern: np.ndarray, sign: int) -> None:
    """Moves `value` in place by an amount that its type holds exactly, so both twins are equally far off."""
    offset = np.resize(pattern, value.size).reshape(value.shape).astype(value.dtype, copy=False)
    offset *= value
    offset += value
    offset -= value
    offset *= sign
    value += offset


class Replay:
    def __init__(self, host: Host) -> None:
        self.host, self.folder = host, host.job["recording"]
        with open(os.path.join(self.folder, "recording.json"), encoding="utf-8") as file:
            self.recording = json.load(file)
        self.arrays = ArrayReader(os.path.join(self.folder, "arrays.bin"), self.recording["arrays"])

    def _steps(self, phase: int) -> list[tuple[int, dict[str, Any]]]:
        steps = enumerate(self.recording["steps"])
        return [(position, step) for position, step in steps if step["phase"] == phase and "before" in step]

    def noise(self, phase: int) -> dict[int, Any]:
        nudge = self.host.job["nudge"]
        variables = self.recording["phases"][phase]["variables"]
        # A race must not pass for noise, so the twins run in order, and are held against the ordered replay.
        ordered = self.recording.get("ordered", {})
        ordered_arrays = ArrayReader(os.path.join(self.folder, "ordered.bin"), ordered.get("arrays", []))
        twins = [Replica(self.folder, self.recording, phase, ordered=bool(ordered)) for _ in range(2)]
        random = np.random.RandomState(self.host.job["seed"])
        pattern = random.uniform(-nudge, nudge, 100_003).astype(np.float32)
        smooth = _ROUNDING / nudge / 2
        found = {}
        for position, step in self._steps(phase):
            weights = [
                name for name in step["before"] if variables[name]["trainable"] and variables[name]["float"]
            ]
            shifts = {name: random.randint(len(pattern)) for name in weights}
            for twin, sign in zip(twins, (1, -1)):
                twin.load(step.get("private", {}))
                state = {name: self.arrays[number] for name, number in step["before"].items()}
                for name, shift in shifts.items():
                    _nudge(state[name], np.roll(pattern, shift), sign)
                twin.write(state)
                del state
            up, down = (twin.step(position) for twin in twins)
            plain = ordered.get("losses", {}).get(str(position), step["losses"])
            losses = [abs(a + b - 2 * c) + smooth * abs(a - b) for a, b, c in zip(up, down, plain)]
            reordered = ordered.get("steps", {}).get(str(position), {})
            written = [
                name for name in self.recording["kinds"][step["kind"]]["written"] if variables[name]["float"]
            ]
            first, second = (twin.read(written) for twin in twins)
            updates = {}
            for name in written:
                a, b = first.pop(name), second.pop(name)
                after = (
                    ordered_arrays[reordered[name]] if name in reordered else self.arrays[step["after"][name]]
                )
                rough = norm((-2, after), (1, a), (1, b))
                updates[name] = rough + smooth * norm((-1, b), (1, a))
            found[position] = {"losses": losses, "updates": updates}
            self.host.progress(position)
        for twin in twins:
            twin.session.close()
        return found

    def ordered(self, phase: int, output: ArrayWriter) -> dict[int, Any]:
        """Takes each racing step again with its ops in the order in which the program made them."""
        steps = self._steps(phase)
        if not any(self.recording["kinds"][step["kind"]]["races"] for _, step in steps):
            return {}
        replica = Replica(self.folder, self.recording, phase, ordered=True)
        found = {}
        for position, step in steps:
            replica.load({**step.get("private", {}), **step["before"]})
            self.host.result["losses"][position] = replica.step(position)
            values = replica.read(self.recording["kinds"][step["kind"]]["written"])
            found[position] = {
                name: output.add(value)
                for name, value in values.items()
                if not np.array_equal(value, self.arrays[step["after"][name]])
            }
            self.host.progress(position)
        replica.session.close()
        return found

    def free(self, phase: int) -> dict[int, Any]:
        """Trains the recorded graph on this device. Only what changes between steps is taken as recorded."""
        replica = Replica(self.folder, self.recording, phase, timed=self.host.job["timed"])
        found: dict[int, Any] = {}
        held: dict[str, int] = {}
        for position, step in self._steps(phase):
            changed = {name: number for name, number in step["before"].items() if held.get(name) != number}
            replica.load({**step.get("private", {}), **changed})
            held = step["after"]
            metadata = v1.RunMetadata()
            options = v1.RunOptions(output_partition_graphs=not found)
            take = replica.prepared_step(position)
            started = time.perf_counter()
            losses = take(options=options, run_metadata=metadata)
            found[position] = {
                "losses": losses,
                "seconds": time.perf_counter() - started,
                "warm": bool(found),
                "devices": devices.of_partitions(metadata.partition_graphs),
            }
            self.host.progress(position)
        replica.session.close()
        return found


def main(host: Host) -> None:
    devices.choose(host)
    v1.disable_eager_execution()
    replay = Replay(host)
    task, steps = host.job["task"], {}
    host.result["losses"] = {}
    output = ArrayWriter(os.path.join(replay.folder, "ordered.bin")) if task == "ordered" else None
    for phase in range(len(replay.recording["phases"])):
        if output:
            steps.update(replay.ordered(phase, output))
        else:
            steps.update(replay.noise(phase) if task == "noise" else replay.free(phase))
    if output:
        output.flush()
        host.result["arrays"] = output.index
    host.result["steps"] = steps
