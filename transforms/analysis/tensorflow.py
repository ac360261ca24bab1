"""What a call of a TensorFlow function does to the graph, by the kind of its API row."""

from __future__ import annotations

import ast
import re

from transforms.analysis import (
    cells,
    estimators,
    graphs,
    keras_layers,
    metrics,
    named_graphs,
    optimizers,
    outside,
    queues,
    scopes,
    serving,
    sessions,
    tensors,
)
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    GRAPH_ROLES,
    Bound,
    Const,
    Creates,
    External,
    Function,
    Instance,
    Node,
    Role,
    Value,
    all_contents,
    contents,
    is_none,
    nodes_in,
)
from transforms.api import structure
from transforms.api.rows import Kind, Row

_WITHOUT_VARIABLES = re.compile(
    r"pool|dropout|flatten|(?<!spatial_)softmax|one_hot|utils\.|summar|unit_norm|maxout"
)
_OPERATIONS = (Kind.OP, Kind.LAYER)
_RUN_AS_PYTHON = ("tf.py_func", "tf.numpy_function", "tf.py_function")
# These pass a tensor through or return a new one, so nothing goes wrong if they run unasked.
_HARMLESS_EFFECTS = re.compile(r"assert_(type|integer|rank)")


def call(machine: Machine, callee: External, arguments: Arguments, expr: ast.AST) -> Value:
    row = callee.row or Row(callee.canonical, Kind.OP if nodes_in(*arguments.all()) else Kind.PYTHON)
    name = row.name
    given = arguments.named(row.params)
    if defaults := scopes.defaults_for(machine, callee):
        given = defaults | given
    for value in arguments.all():
        if isinstance(value, Node) and value.role is Role.GRAPH and value.graph is not machine.graph:
            machine.facts.switched.add(expr)
    for parameter in given:
        if parameter.endswith("regularizer"):
            machine.facts.regularizers.update(graphs.callbacks([given[parameter]]))
    if row.kind in _OPERATIONS:
        return _operation(machine, row, given, arguments, expr)
    match row.kind:
        case Kind.STRUCTURE:
            return _structure(machine, name, given, arguments, expr)
        case Kind.PYTHON | Kind.SETTING:
            return _python(machine, row, arguments, expr)
        case Kind.ESTIMATOR:
            return estimators.call(machine, row, given, arguments, expr)
        case Kind.METRIC:
            return metrics.call(machine, row, given, arguments, expr)
        case Kind.KERAS:
            return keras_layers.call(machine, row, given, arguments, expr)
        case Kind.SERVING:
            return serving.call(machine, row, given, arguments, expr)
        case Kind.QUEUE:
            return queues.call(machine, row, given, arguments, expr)
        case Kind.GRAPH:
            return named_graphs.call(machine, row, given, arguments, expr)
        case Kind.VARIABLE:
            return graphs.variable(machine, name, given, expr)
        case Kind.VARIABLES:
            return graphs.existing_variables(machine, expr, arguments.all())
        case Kind.SCOPE:
            return scopes.make_scope(machine, name, given, arguments, expr)
        case Kind.DATASET:
            return tensors.dataset(machine, arguments.all(), expr, name)
        case Kind.CHECKPOINT:
            machine.inspect(*arguments.all())
            sessions.mark_root(machine)
            return machine.node(Role.CHECKPOINT, expr, name=name)
        case Kind.OPTIMIZER | Kind.CELL:
            role = Role.OPTIMIZER if row.kind is Kind.OPTIMIZER else Role.CELL
            result = machine.node(role, expr, cells.with_nodes(optimizers.with_nodes(arguments.all())), name)
            result.arguments = given | {str(i): value for i, value in enumerate(arguments.args)}
            if role is Role.CELL:
                result.arguments["<wrapped>"] = cells.callbacks_within(machine, arguments.all())
                draws_masks = given.get("variational_recurrent")  # once in each run, where it is constructed
                result.varies |= not (is_none(draws_masks) or graphs.is_false(draws_masks))
            result.creates = Creates.NAME
            return result
    return _operation(machine, row, given, arguments, expr)


def _python(machine: Machine, row: Row, arguments: Arguments, expr: ast.AST) -> Value:
    if row.name.endswith("_regularizer"):
        return machine.node(Role.REGULARIZER, expr, name=row.name)
    if row.name.endswith(("Hook", "Scaffold")):  # they keep tensors for a session to fetch
        return machine.opaque(arguments.all(), row.name)
    if row.name.startswith("tf.logging."):
        outside.note_side_effect(machine, expr)
    machine.site.needs_variables |= row.kind is Kind.SETTING
    machine.inspect(*arguments.all())
    if row.name.endswith("StateTuple"):
        return machine.container("tuple", arguments.all(), exact=False)
    return machine.opaque(nodes_in(*arguments.all()), row.name)


def _operation(
    machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST
) -> Node:
    operands = cells.with_nodes([*arguments.all(), *given.values()])
    if row.kind is Kind.LAYER:
        operands += [node for scope in machine.scopes for node in scope.inputs]
    operands += follow_callbacks(machine, row.name, given, arguments, expr)
    is_effect = row.kind is Kind.EFFECT and not _HARMLESS_EFFECTS.search(row.name)
    is_effect &= not graphs.is_false(given.get("stateful"))
    # Batch norm that is given no collection updates its averages whenever its output is computed.
    updates_itself = "updates_collections" in given and is_none(given["updates_collections"])
    is_effect |= updates_itself and not graphs.is_false(given.get("is_training"))
    make = machine.effect if is_effect else machine.op
    result = make(expr, operands, row.name)
    result.arguments = dict(given)
    result.varies |= row.kind in (Kind.RANDOM, Kind.LAYER, Kind.SCHEDULE) or not (row.target or row.rewrite)
    if row.kind is Kind.EFFECT and operands:
        result.changes = [node for node in nodes_in(operands[0]) if node.role is Role.VARIABLE]
    if row.kind is Kind.LAYER:
        result.creates = Creates.NAME if _WITHOUT_VARIABLES.search(row.name) else Creates.LAYER
    if result.creates & Creates.STATE:
        graphs.note_regularizers(
            machine,
            [
                *operands,
                *(v for s in machine.scopes if s.name != scopes.ARG_SCOPE for v in s.arguments.values()),
            ],
        )
    for key in row.reads:
        graphs.join(result, key, graphs.members(result.graph, key, given.get("scope")))
    for key in row.adds_to:
        _collect(machine, result, key, given)
    if not is_none(given.get("activity_regularizer")):
        result.graph.collections["regularization_losses"].append(result)
    if row.name.endswith("convert_collection_to_dict"):
        graphs.join(result, None, graphs.members(result.graph, None))
    if not is_none(given.get("outputs_collections")) or row.name.endswith("collect_named_outputs"):
        result.graph.collections[None].append(result)
    return result


def _collect(machine: Machine, node: Node, key: object, given: dict[str, Value]) -> None:
    if key == graphs.UPDATE_OPS:
        if "updates_collections" in given and is_none(given["updates_collections"]):
            return
        training = given.get("training", given.get("is_training"))
        if graphs.is_false(training) or (training is None and node.name.startswith("tf.layers.")):
            return
        update = machine.node(Role.UPDATE, node.expr, [node], node.name)
        key = graphs.collection_key(given["updates_collections"]) if "updates_collections" in given else key
        node.graph.collections[key or graphs.UPDATE_OPS].append(update)
        return
    if "loss_collection" in given:
        if is_none(given["loss_collection"]):
            return
        key = graphs.collection_key(given["loss_collection"])
    node.varies = True  # collections of tensors last for one trace
    node.creates |= Creates.NAME
    node.graph.collections[key].append(node)
    if "collections" in given:
        node.graph.collections[None].append(node)


def follow_callbacks(
    machine: Machine, name: str, given: dict[str, Value], arguments: Arguments, expr: ast.AST
) -> list[Value]:
    """Calls the functions handed to an op: branches, loop bodies, activations, normalizers, cells."""
    if not any(map(_may_be_called, all_contents([*given.values(), *arguments.all()]))):
        return []
    named = given | {str(i): v for i, v in enumerate(arguments.all()) if v not in given.values()}
    data = [node for node in nodes_in(*arguments.all()) if node.role in GRAPH_ROLES]
    results: list[Value] = []
    for parameter, value in named.items():
        for callback in graphs.callbacks([value]):
            if name in _RUN_AS_PYTHON or parameter.endswith(("initializer", "regularizer", "constraint")):
                graphs.call_detached(machine, callback, machine.opaque(), expr)
            else:
                results.append(machine.call(callback, Arguments(spread=[machine.op(expr, data)]), expr))
        if isinstance(value, External) and value.row and value.row.kind is Kind.LAYER:
            settings = Arguments(
                [machine.op(expr, data)], tensors.keywords_in(given.get("normalizer_params"))
            )
            results.append(machine.call(value, settings, expr))
        results += [
            tensors.call_method(machine, cell, "__call__", Arguments(list(data)), expr)
            for cell in contents(value)
            if isinstance(cell, Node) and cell.role is Role.CELL and graphs.callbacks(cell.arguments.values())
        ]
    return results


def _may_be_called(value: Value) -> bool:
    if type(value) is External:
        return value.row is not None and value.row.kind is Kind.LAYER
    return value.role is Role.CELL if type(value) is Node else type(value) in (Function, Bound, Instance)


def _structure(
    machine: Machine, name: str, given: dict[str, Value], arguments: Arguments, expr: ast.AST
) -> Value:
    values = arguments.all()
    match name.removeprefix("tf."):
        case "placeholder_with_default" if literal_default(expr) is None:
            default = machine.op(expr, values, name)
            default.varies = True
            return default
        case "placeholder" | "sparse_placeholder" | "placeholder_with_default":
            machine.inspect(*values)
            machine.site.is_root = True
            placeholder = machine.node(Role.INPUT, expr, name=name)
            placeholder.varies, placeholder.arguments = True, given
            return placeholder
        case "control_dependencies":
            block = machine.node(Role.SCOPE, expr, name=name)
            block.arguments = given
            return block
        case "group" | "no_op":
            return graphs.group(machine, expr, values, name)
        case "tuple" | "python.ops.control_flow_ops.with_dependencies":
            result = graphs.group(machine, expr, values, name)
            result.role = Role.TENSOR
            result.controls = nodes_in(*filter(None, map(given.get, ("dependencies", "control_inputs"))))
            return result
        case "gradients":
            sources = nodes_in(given["xs"]) if "xs" in given else []
            if sources and all(node.role is not Role.VARIABLE and node.whole is None for node in sources):
                result = machine.op(expr, values, name)  # with respect to inputs: no tape is needed
                result.varies = True
                return result
            return graphs.differentiate(machine.op(expr, values, name), given.get("ys"), machine.opaque())
        case "add_to_collection" | "add_to_collections" if "value" in given:
            key = graphs.collection_key(given.get("name"))
            graphs.add_to_collection(machine, key, given["value"], expr)
            return machine.const(None)
        case "get_collection" | "get_collection_ref":
            return graphs.read_collection(
                machine, graphs.collection_key(given.get("key")), given.get("scope"), expr
            )
        case "train.ExponentialMovingAverage":
            average = machine.node(Role.AVERAGE, expr, values, name)
            average.creates = Creates.NAME
            return average
        case "contrib.layers.repeat" | "contrib.layers.stack" if "layer" in given and "inputs" in given:
            keywords = {
                key: value for key, value in arguments.keywords.items() if key not in ("inputs", "layer")
            }
            layer = machine.call(
                given["layer"], Arguments([given["inputs"]], keywords, [machine.opaque()]), expr
            )
            result = machine.op(expr, [layer, *values], name)
            result.varies, result.creates = True, Creates.LAYER
            return result
        case "data.make_one_shot_iterator" | "data.make_initializable_iterator" if "dataset" in given:
            return tensors.iterator(machine, given["dataset"], name.rpartition(".")[2], expr)
        case "data.Iterator.from_structure":
            machine.inspect(*values)
            return machine.node(Role.ITERATOR, expr, name=name)
        case "app.run":
            main = given.get("main")
            binding = list(machine.frame.lexical_chain())[-1].attributes.get("main")
            if is_none(main) and binding:
                main = binding.value
            return machine.call(main or machine.opaque(), Arguments([machine.opaque()]), expr)
    if name in (
        structure.CREATE_TRAIN_OP,
        structure.CONTRIB_CREATE_TRAIN_OP,
        "tf.contrib.layers.optimize_loss",
    ):
        return _train_op(machine, name, given, arguments, expr)
    return sessions.call(machine, name, given, arguments, expr)


def literal_default(placeholder: ast.AST) -> ast.Constant | None:
    """The default of a `placeholder_with_default` call, if it is a plain constant."""
    default = sessions.argument(placeholder, ("input",), "input")
    return default if isinstance(default, ast.Constant) else None


def _train_op(
    machine: Machine, name: str, given: dict[str, Value], arguments: Arguments, expr: ast.AST
) -> Node:
    operands = [*arguments.all(), *follow_callbacks(machine, name, given, arguments, expr)]
    operands += optimizers.follow_training(machine, given.get("optimizer"), {}, expr)
    if is_none(given.get("update_ops")):
        operands.append(graphs.read_collection(machine, graphs.UPDATE_OPS, None, expr))
    result = machine.effect(expr, operands, name)
    graphs.applying(result, given.get("global_step") or graphs.global_step(machine, expr))
    loss = given.get("total_loss") or given.get("loss")
    summarizes = given.get("summarize_gradients")
    if name.endswith("optimize_loss") or (
        summarizes and not (isinstance(summarizes, Const) and not summarizes.value)
    ):
        # The summaries need the gradients, not the update. That of optimize_loss's loss waits for UPDATE_OPS.
        sources = operands if name.endswith("optimize_loss") else [loss or machine.opaque()]
        summaries = machine.op(expr, sources, graphs.TRAINING_SUMMARIES)
        summaries.varies = True
        result.graph.collections["summaries"].append(summaries)
    return graphs.differentiate(result, loss, given.get("variables_to_train"))


def call_inherited(
    machine: Machine, receiver: Instance, name: str, arguments: Arguments, expr: ast.AST
) -> Value:
    """A method that a class of the project takes from a base class outside it."""
    bases = [base.row for base in receiver.cls.external_bases() if base.row]
    if any(row.kind is Kind.OPTIMIZER for row in bases):
        return optimizers.call_inherited(machine, receiver, name, arguments, expr)
    if any(row.kind is Kind.KERAS for row in bases):
        return keras_layers.call_inherited(machine, receiver, name, arguments, expr)
    if name == "__init__" or not any(row.kind in (Kind.CELL, Kind.LAYER) for row in bases):
        machine.inspect(*arguments.all())
        return machine.opaque(nodes_in(*arguments.all()))
    if name in ("add_variable", "add_weight"):
        return graphs.variable(machine, "tf.get_variable", arguments.keywords, expr)
    results = []
    if name in ("__call__", "apply"):
        machine.call(machine.attribute(receiver, "build", expr), Arguments([machine.opaque()]), expr)
        results.append(machine.call(machine.attribute(receiver, "call", expr), arguments, expr))
    result = machine.op(expr, [*cells.with_nodes([receiver]), *arguments.all(), *results], name)
    result.varies, result.creates = True, Creates.LAYER
    return result
