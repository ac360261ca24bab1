"""The messages in which TensorFlow stores graphs. TensorFlow 2 uses them, but exports no names for them."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pool, message_factory


def _new_message(kind: str, **fields: Any) -> Any:
    descriptor = descriptor_pool.Default().FindMessageTypeByName(f"tensorflow.{kind}")
    return message_factory.GetMessageClass(descriptor)(**fields)


def GraphDef(**fields: Any) -> Any:
    """A new message of the type that `tf.graph_util.import_graph_def` and `tf.io.write_graph` take."""
    return _new_message("GraphDef", **fields)


def NodeDef(**fields: Any) -> Any:
    """A new message for one node of a GraphDef."""
    return _new_message("NodeDef", **fields)


def AttrValue(**fields: Any) -> Any:
    """A new message for one attribute of a NodeDef."""
    return _new_message("AttrValue", **fields)


def _read_message(kind: str, path: str) -> Any:
    message = _new_message(kind)
    with tf.io.gfile.GFile(path, "rb") as file:
        message.ParseFromString(file.read())
    return message


def _write_message(message: Any, path: str) -> None:
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(message.SerializeToString())


def _node_of(source: str) -> str:
    """The node in a tensor's name, or in an entry of a node's inputs."""
    return source.lstrip("^").partition(":")[0]


def extract_sub_graph(graph_def: Any, dest_nodes: list[str]) -> Any:
    """A copy of the graph with only what these nodes are computed from."""
    nodes = {node.name: node for node in graph_def.node}
    if missing := [name for name in dest_nodes if name not in nodes]:
        raise AssertionError(f"{missing[0]} is not in graph")
    needed, waiting = set(dest_nodes), list(dest_nodes)
    while waiting:
        node = nodes[waiting.pop()]
        beside = node.attr["_class"].list.s if "_class" in node.attr else ()
        new = {*map(_node_of, node.input), *(name.decode().removeprefix("loc:@") for name in beside)} - needed
        needed |= new
        waiting += new
    kept = [node for node in graph_def.node if node.name in needed]
    return GraphDef(node=kept, library=graph_def.library, versions=graph_def.versions)
