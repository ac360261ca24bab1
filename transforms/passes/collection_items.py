"""`tf.get_collection(key)[0]`, where it only says what to feed or fetch, is a look-up like one by name."""

from __future__ import annotations

import ast

from transforms.analysis import lookups
from transforms.analysis.facts import Style
from transforms.analysis.values import Node, Value, items_of, nodes_in, options_of
from transforms.api import graphs as api
from transforms.passes.context import Context
from transforms.passes.graph_calls import spelled
from transforms.syntax import argument_values


def look_up_items(context: Context) -> None:
    """Any other read of a collection is an op, which the steps have to be defined after."""
    facts = context.facts
    readers = [node for node in context.nodes if node.name == "tf.get_collection" and node.members]
    if not readers or any(
        "clear_collection" in module.text or "get_collection_ref" in module.text for module in context.modules
    ):
        return
    runs = [run for run in facts.runs if run.style in Style.EXPLICIT]
    named = {item.key for run in runs if run.feed for feed in options_of(run.feed) for item in items_of(feed)}
    named.update(nodes_in(*(run.fetch for run in runs)))
    named.difference_update(value for site in facts.sites for value in site.inspected)
    named.difference_update(source for node in context.nodes for source in node.inputs)
    for call, module in {reader.expr: reader.site.frame.module for reader in readers if reader.site}.items():
        item = module.parents[call]
        if not (isinstance(item, ast.Subscript) and isinstance(call, ast.Call) and item.value is call):
            continue
        names = {_name_of(value, item.slice) for value in facts.values_of(call)}
        is_named = named.issuperset(facts.values_of(item))
        if is_named and len(argument_values(call)) == 1 and len(names) == 1 and (name := names.pop()):
            function, graph = (
                spelled(context, module, s) for s in (api.TENSOR_BY_NAME, "tf.get_default_graph")
            )
            context.editors[module].replace(item, f"{function}({graph}(), {name!r})")


def _name_of(reader: Value, index: ast.expr) -> str | None:
    if not (isinstance(reader, Node) and reader.site and len(reader.collections_read) == 1):
        return None
    name = f"{reader.collections_read[0]}[{ast.unparse(index)}]"
    return name if lookups.collection_item(reader.graph, reader.site, name) else None
