"""The train ops that a fix may edit."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Facts, Site
from transforms.analysis.values import Node
from transforms.passes.mistakes import TrainedGraph, is_trainer


def site_of(node: Node) -> Site:
    assert node.site
    return node.site


def outermost_trainers(trained: TrainedGraph) -> list[Node]:
    """Without those that an optimizer of the project's own makes on the way to another."""
    sites = {node.site for node in trained.trainers}
    return [node for node in trained.trainers if sites.isdisjoint([*site_of(node).stack()][1:])]


def made_by(facts: Facts, call: ast.AST) -> list[Node]:
    """Every train op that the call makes, in any graph that is run."""
    nodes = (node for graph in facts.graphs if graph.runs for node in graph.nodes)
    return [node for node in nodes if node.expr is call and is_trainer(node)]


def lines_of(nodes: list[Node]) -> str:
    return " and ".join(map(str, sorted({node.line for node in nodes})))
