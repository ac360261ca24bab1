"""Queues and readers, and the calls of tf2_support that the preparations put in their place."""

from __future__ import annotations

import ast
import re

from transforms.analysis import graphs, tensors
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import Container, Node, Role, Value, has_role, nodes_in, options_of, upstream
from transforms.api import queues as api
from transforms.api.rows import Row

SUPPORT = "tf2_support."
# These two never reach the output. `examples_of(x)` is the dataset of the values that x takes when it is
# computed again and again. `next_of(dataset, form)` is an element, from an iterator of that call's own.
EXAMPLES_OF = "tf2_support.examples_of"
NEXT_OF = "tf2_support.next_of"
ITERATOR = "tf2_support.Iterator"
SHARED = "tf2_support.shared_dataset"
EXAMPLES_FROM = "tf2_support.examples_from"
NEXT_BATCH = "tf2_support.next_batch"
FILL = "tf2_support.fill"
UNFILLED = "tf2_support.unfilled_dataset"
FEEDABLE = "tf.data.Iterator.from_string_handle"
DEQUEUES = ("dequeue", "dequeue_many", "dequeue_up_to")
ENQUEUES = ("enqueue", "enqueue_many")
READS = ("read", "read_up_to")

_DATASETS = frozenset(
    [
        *("epochs_of", "epochs_of_slices", "shared_dataset", "examples_from", "map_with_summaries", "joined"),
        *(
            "bucketed",
            "with_shapes",
            "kept",
            "batched",
            "unfilled_dataset",
            "parallel_records",
            "read_records",
            "record_batches",
        ),
    ]
)
_BATCHING = re.compile(r"train\.\w*batch(_join)?\(|tf2_support\.examples_")
_OPS = ("as_example", "decode_items", "decoded_items")
_QUEUES = frozenset([*api.PRODUCERS, api.PREFETCH, *api.BUFFERS])


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    name = row.name
    if name in (api.RUNNER, api.ADD_RUNNER, api.START_RUNNERS, api.RUNNERS_BLOCK):
        return machine.opaque(origin=name)
    if name == FEEDABLE:  # it is looked up anew in each step
        result = machine.op(expr, arguments.all(), name)
    elif name in api.BUFFERS:
        result = machine.node(Role.ITERATOR, expr, name=name)
    elif name in (*api.PRODUCERS, *api.READERS, api.PREFETCH, api.PROVIDER):
        result = machine.node(Role.DATASET, expr, name=name)
    else:
        result = machine.effect(expr, [], name)
    result.arguments = given
    return result


def originals(*values: Value) -> list[Node]:
    """The nodes that the values may be. An unknown one of several stands for them all."""
    nodes = (option for value in values for option in options_of(value) if isinstance(option, Node))
    return [
        n for node in nodes for n in (originals(*node.inputs) if node.whole and not node.name else [node])
    ]


def is_queue(value: Value) -> bool:
    is_object = has_role(value, Role.DATASET, Role.ITERATOR)
    return is_object and any(node.name in _QUEUES for node in originals(value))


def call_method(machine: Machine, node: Node, name: str, arguments: Arguments, expr: ast.AST) -> Value | None:
    """None for what is no matter of queues."""
    if node.role is Role.ITERATOR and name == "string_handle":
        return machine.op(expr, [], name)
    if node.name == ITERATOR and node.varies and name == "get_next":
        return machine.effect(expr, [node], name)
    if any(source.name == FEEDABLE for source in node.inputs) and node.name == "get_next":
        return machine.effect(expr, [node], "get_fed_next")
    if node.role not in (Role.DATASET, Role.ITERATOR):
        return None
    node = originals(node)[0] if originals(node) else node
    if node.name == api.PROVIDER:
        return machine.effect(expr, [], name) if name == "get" else machine.opaque()
    if not is_queue(node) and not (node.name in api.READERS and name in READS):
        return None
    role = Role.OPERATION if name in (*ENQUEUES, "close") else Role.TENSOR
    result = machine.effect(expr, arguments.all(), name, role)
    result.arguments = {"queue": node}
    return result


def call_on_unknown(
    machine: Machine, receiver: Container, name: str, arguments: Arguments, expr: ast.AST
) -> Value | None:
    values = arguments.all()
    if isinstance(expr, ast.Call) and support_name(expr) and not receiver.origin:
        return _call_support(machine, name, arguments, expr)
    if name == "decode" and receiver.origin == api.DECODER:
        return machine.op(expr, [receiver, *values], name)
    if name in READS and any(map(is_queue, values)):
        return machine.effect(expr, [], name)
    if name in DEQUEUES and _batches_unknown_queue(machine):
        return machine.effect(expr, values, name)
    if name in ("records", "shared_records") and any(node.role is Role.DATASET for node in nodes_in(*values)):
        return tensors.dataset(machine, values, expr, name)
    return None


def _batches_unknown_queue(machine: Machine) -> bool:
    """Whether this is a function for callers outside the project, which batches what it is given."""
    is_uncalled = any(frame.node in machine.facts.uncalled for frame in machine.frame.callers())
    functions = (frame.node for frame in machine.frame.lexical_chain() if frame.parent)
    return is_uncalled and any(_BATCHING.search(ast.unparse(function)) for function in functions)


def support_name(node: ast.AST) -> str:
    """The full name of the function of tf2_support that the node calls, if it does."""
    match node:
        case ast.Call(ast.Attribute(ast.Name("tf2_support"), name)):
            return SUPPORT + name
    return ""


def _call_support(machine: Machine, name: str, arguments: Arguments, expr: ast.AST) -> Value | None:
    values, full = arguments.all(), SUPPORT + name
    if full == EXAMPLES_OF:
        return machine.node(Role.DATASET, expr, name=full)
    if name in _DATASETS:
        return tensors.dataset(machine, values, expr, full)
    if name in _OPS:
        return machine.op(expr, [value for value in values if not graphs.callbacks([value])], full)
    if full in (ITERATOR, FILL):
        # An assertion about the data has to be reached by whatever reads it.
        checks = [node for node in upstream(nodes_in(*values)) if node.is_effect]
        result = machine.node(Role.ITERATOR, expr, sorted(checks, key=lambda node: node.time), full)
        result.whole = machine.opaque(values) if full == FILL else None
    elif full in (NEXT_OF, NEXT_BATCH):
        result = machine.effect(expr, values[1:], full)
    else:
        return None
    result.arguments = {"dataset": values[-1 if full == FILL else 0]}
    return result
