"""Frozen graphs: a GraphDef in which constants stand for the variables."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from .checkpoint_reader import CheckpointReader
from .graph_protos import GraphDef, NodeDef, _node_of, _write_message, extract_sub_graph
from .signatures import Signature
from .variables import variable_name

# Ops that pass their inputs to functions: the attribute that lists the types, and how many inputs come first.
_CALLING_OPS = {
    **dict.fromkeys(("If", "StatelessIf", "Case", "StatelessCase"), ("Tin", 1)),
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), ("Tin", 0)),
    **dict.fromkeys(("While", "StatelessWhile"), ("T", 0)),
}
# TF1 always wrote these, so tools that read graphs without TensorFlow count on them.
_READ_BY_CONVERTERS = frozenset(
    [
        *("data_format", "dilations", "transpose_a", "transpose_b", "keep_dims", "epsilon", "is_training"),
        *("align_corners", "squeeze_dims", "axis", "shape", "alpha", "begin_mask", "end_mask"),
        *("ellipsis_mask", "new_axis_mask", "shrink_axis_mask"),
    ]
)


def frozen_graph(signature: Signature, checkpoint: Any = None) -> Any:
    """The step as a GraphDef whose input and output nodes have the signature's names.

    The values are the variables' present ones, or else those in `checkpoint`.
    """
    concrete = signature.step.function.get_concrete_function()
    trace, outputs = concrete.graph, concrete.structured_outputs
    if not isinstance(outputs, Mapping):  # they keep the names that they have in the step
        outputs = {tensor.op.inputs[0].op.name: tensor for tensor in outputs}
    graph = trace.as_graph_def()
    for node in graph.node:  # these only order the step's effects, and a frozen graph has none
        node.input[:] = [source for source in node.input if not source.startswith("^")]
    graph = extract_sub_graph(graph, [tensor.op.name for tensor in outputs.values()])
    nodes = {node.name: node for node in graph.node}

    reader = CheckpointReader(checkpoint) if checkpoint else None
    variables = {id(variable.handle): variable for variable in concrete.variables}
    values = {}
    for outer, inner in trace.captures:
        if (variable := variables.get(id(outer))) is not None:
            values[inner.op.name] = reader.get_tensor(variable_name(variable)) if reader else variable.numpy()
        elif outer.dtype != tf.resource and inner.op.name in nodes:
            _make_constant(nodes[inner.op.name], outer.numpy())
    _fold_variables(graph, values)

    keys = {parameter: key for key, parameter in signature.inputs.items()}
    dense = [name for name, spec in signature.parameters().items() if isinstance(spec, tf.TensorSpec)]
    inputs = {keys[name]: tensor.op.name for name, tensor in zip(dense, trace.inputs, strict=False)}
    _name_ends(graph, {key: name for key, name in inputs.items() if name in nodes}, outputs)
    for node in [node for node in graph.node if node.name in signature.defaults]:
        default = graph.node.add(name=f"{node.name}/input")
        _make_constant(default, tf.constant(signature.defaults[node.name], node.attr["dtype"].type).numpy())
        node.op = "PlaceholderWithDefault"
        node.input.append(default.name)
    _open_iterators(graph)
    graph = extract_sub_graph(graph, list(outputs))
    _strip_for_older_readers(graph, trace)
    return graph


def freeze_checkpoint(signature: Signature, checkpoint: Any, path: Any) -> Any:
    """Writes the frozen graph of a checkpoint, as TF1's freeze_graph tool did, and returns it."""
    graph = frozen_graph(signature, checkpoint)
    if path:
        _write_message(graph, os.fsdecode(path))
    return graph


def _make_constant(node: Any, value: Any) -> None:
    tensor = tf.make_tensor_proto(value)
    node.CopyFrom(NodeDef(name=node.name, op="Const", attr={"dtype": {"type": tensor.dtype}}))
    node.attr["value"].tensor.CopyFrom(tensor)


def _fold_variables(graph: Any, values: Mapping[str, Any]) -> None:
    """Makes constants of the named nodes, and plain ops of what reads them."""
    types = {}
    for node in graph.node:
        if node.name in values:
            _make_constant(node, values[node.name])
            types[node.name] = node.attr["dtype"].type
    _pass_values(graph.node, types, graph.library, in_function=False)


def _pass_values(nodes: Any, types: dict[str, int], library: Any, in_function: bool) -> None:
    """`types` has the tensors that were handles of variables, and now are their values."""
    waiting = list(nodes)
    while due := [node for node in waiting if any(source in types for source in node.input)]:
        known = len(types)
        for node in due:
            if node.op in _CALLING_OPS:
                _pass_to_functions(node, types, library, in_function)
            else:
                _read_value(node, types, nodes, in_function)
        # A call is visited again if more of its inputs turn out to be variables.
        done = {node.name for node in due if node.op not in _CALLING_OPS}
        waiting = [node for node in waiting if node.name not in done]
        if len(types) == known:
            return


def _output_names(node: Any, index: int, in_function: bool) -> list[str]:
    if in_function:
        return [f"{node.name}:output:{index}"]
    return [f"{node.name}:{index}", *([node.name] if index == 0 else [])]


def _read_value(node: Any, types: dict[str, int], nodes: Any, in_function: bool) -> None:
    dtype = next(types[source] for source in node.input if source in types)
    node.attr.pop("_class", None)
    if node.op in ("Identity", "Switch", "RefSwitch", "Enter", "RefEnter"):
        node.op = node.op.removeprefix("Ref")
        node.attr["T"].type = dtype
        for index in range(2 if node.op == "Switch" else 1):
            types.update(dict.fromkeys(_output_names(node, index, in_function), dtype))
    elif node.op == "ReadVariableOp":
        node.CopyFrom(NodeDef(name=node.name, op="Identity", input=node.input, attr={"T": {"type": dtype}}))
        for user in nodes if in_function else ():  # there, inputs name the op's output
            user.input[:] = [
                s.replace(":value:", ":output:") if _node_of(s) == node.name else s for s in user.input
            ]
    elif node.op in ("ResourceGather", "ResourceGatherNd"):
        batch_dims = node.attr["batch_dims"].i if "batch_dims" in node.attr else 0
        for name in ("dtype", "validate_indices"):
            node.attr.pop(name, None)
        node.attr["Tparams"].type = dtype
        node.op = "GatherV2" if node.op == "ResourceGather" else "GatherNd"
        if node.op == "GatherV2":
            _make_constant(axis := nodes.add(name=f"{node.name}/frozen_axis"), batch_dims)
            axis.input.append(f"^{_node_of(node.input[1])}")  # inside a TF1 loop, it must be in that frame
            node.input.insert(2, _output_names(axis, 0, in_function)[0])
            node.attr["Taxis"].type = axis.attr["dtype"].type
    elif node.op == "VariableShape":
        node.op = "Shape"
        node.attr["T"].type = dtype
    elif node.op.startswith(("Assign", "Resource", "Scatter", "Apply")):
        raise NotImplementedError(f"{node.name} changes a variable, so it cannot be in a frozen graph.")


def _pass_to_functions(node: Any, types: dict[str, int], library: Any, in_function: bool) -> None:
    attribute, skipped = _CALLING_OPS[node.op]
    changed = {i: types[source] for i, source in enumerate(node.input[skipped:]) if source in types}
    node.attr.pop("_read_only_resource_inputs", None)
    for index, dtype in changed.items():
        node.attr[attribute].list.type[index] = dtype
        if attribute == "T":  # a loop gives back what it was given
            types.update(dict.fromkeys(_output_names(node, index, in_function), dtype))
            if shapes := node.attr["output_shapes"].list.shape:
                shapes[index].CopyFrom(tf.TensorShape(None).as_proto())
    for function in _functions_called([node], library):
        arguments = function.signature.input_arg
        inner = {arguments[index].name: dtype for index, dtype in changed.items()}
        for index, dtype in changed.items():
            arguments[index].type = dtype
            arguments[index].ClearField("handle_data")
            function.arg_attr.pop(index, None)
        function.attr.pop("_input_shapes", None)
        reads = {inside.name for inside in function.node_def if inside.op == "ReadVariableOp"}
        _pass_values(function.node_def, inner, library, in_function=True)
        for result in function.signature.output_arg:
            source = function.ret[result.name]
            if source in inner:
                result.type = inner[source]
                result.ClearField("handle_data")
            elif _node_of(source) in reads:
                function.ret[result.name] = source.replace(":value:", ":output:")


def _functions_called(nodes: Iterable[Any], library: Any) -> list[Any]:
    values = [value for node in nodes for value in node.attr.values()]
    names = {function.name for value in values for function in (value.func, *value.list.func)}
    return [function for function in library.function if function.signature.name in names]


def _name_ends(graph: Any, inputs: Mapping[str, str], outputs: Mapping[str, tf.Tensor]) -> None:
    """Gives the inputs and outputs their names. A node that has one of those already gets another."""
    wanted = {old: new for new, old in inputs.items()}
    wanted |= {tensor.op.name: new for new, tensor in outputs.items() if new not in inputs}
    taken = {node.name for node in graph.node} | set(wanted.values())
    renamed = dict(wanted)
    for name in set(wanted.values()) - wanted.keys():
        numbered = (f"{name}_{number}" for number in itertools.count(1))
        renamed[name] = next(candidate for candidate in numbered if candidate not in taken)
        taken.add(renamed[name])
    for node in graph.node:
        node.name = renamed.get(node.name, node.name)
        node.attr.pop("_class", None)
        for index, source in enumerate(node.input):
            old = _node_of(source)
            node.input[index] = source.replace(old, renamed.get(old, old), 1)


def _open_iterators(graph: Any) -> None:
    """An iterator stays in this process. Whoever loads the graph feeds the batch, or what came of it."""
    for node in [node for node in graph.node if node.op == "IteratorGetNext"]:
        types, shapes = list(node.attr["output_types"].list.type), node.attr["output_shapes"].list.shape
        parts = [
            NodeDef(
                name=f"{node.name}/part_{i}",
                op="Placeholder",
                attr={"dtype": {"type": t}, "shape": {"shape": s}},
            )
            for i, (t, s) in enumerate(zip(types, shapes, strict=True))
        ]
        sources = [part.name for part in parts]
        node.CopyFrom(
            NodeDef(name=node.name, op="IdentityN", input=sources, attr={"T": {"list": {"type": types}}})
        )
        graph.node.extend(parts)


def _strip_for_older_readers(graph: Any, trace: Any) -> None:
    """An older TensorFlow rejects attributes that it does not know, even where they have their default."""
    nodes = list(graph.node)
    functions: dict[str, Any] = {}
    for node in nodes:
        for function in _functions_called([node], graph.library):
            if function.signature.name not in functions:
                functions[function.signature.name] = function
                nodes += function.node_def
        if node.op == "Placeholder" and node.attr["dtype"].type == tf.resource.as_datatype_enum:
            raise NotImplementedError(f"{node.name} is a table or other state that cannot be frozen.")
        node.ClearField("device")
        node.ClearField("experimental_type")
        for attribute in trace.op_def_for_type(node.op).attr:
            is_type = attribute.type == "type" and not node.op.startswith("TensorList")
            is_needed = is_type or attribute.name in _READ_BY_CONVERTERS
            has_default = attribute.HasField("default_value") and not is_needed
            if has_default and node.attr.get(attribute.name) == attribute.default_value:
                del node.attr[attribute.name]
    graph.library.CopyFrom(GraphDef(library={"function": list(functions.values())}).library)
