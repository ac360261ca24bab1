"""How often, and by which ways, the datasets of a program are read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from transforms.analysis.facts import Facts, Style
from transforms.analysis.repetition import has_several
from transforms.analysis.values import Node, Role, nodes_in, upstream
from transforms.reachability import reachable

ONE_SHOT = "make_one_shot_iterator"
_JOINS = ("zip", "concatenate", "_from_datasets")


class Pipelines:
    def __init__(self, facts: Facts, nodes: list[Node]) -> None:
        self._facts = facts
        self._users: dict[Node, list[Node]] = defaultdict(list)
        self._readers: dict[Node, list[Node]] = defaultdict(list)  # iterators, and what points one at it
        for node in nodes:
            if node.role is Role.DATASET:
                for source in node.inputs:
                    self._users[source].append(node)
            elif node.role in (Role.ITERATOR, Role.INITIALIZER):
                given = node.whole if node.role is Role.ITERATOR else node.arguments.get("dataset")
                for source in nodes_in(given) if given else ():
                    self._readers[source].append(node)

    def _downstream(self, dataset: Node) -> Collection[Node]:
        """Itself, and the datasets that are made from it."""
        return reachable([dataset], self._users.__getitem__)

    def is_repeated(self, dataset: Node) -> bool:
        """Whether one iterator may go through it again."""
        made = self._downstream(dataset)
        operands = (value for node in made for value in node.arguments.values())
        names = (*(n.name for n in made), *(getattr(v, "origin", "") for v in operands))
        return any(name.endswith("repeat") for name in names)

    def is_started_again(self, dataset: Node) -> bool:
        """Whether several iterators read it, or one does so twice or side by side with itself."""
        made = self._downstream(dataset)
        readers = list(dict.fromkeys(reader for node in made for reader in self._readers[node]))
        is_joined = any(
            node.name.endswith(_JOINS) and sum(source in made for source in node.inputs) > 1 for node in made
        )
        return is_joined or has_several(readers, dataset) or any(self._restarts(r, dataset) for r in readers)

    def _restarts(self, reader: Node, dataset: Node) -> bool:
        if reader.name == ONE_SHOT:
            return is_read_by_several_sessions(reader)
        runs = [run for run in self._facts.runs if _starts(reader, upstream(nodes_in(run.fetch)))]
        return has_several(runs, dataset)


def is_read_by_several_sessions(iterator: Node) -> bool:
    """Each session starts a one-shot iterator anew. slim's loop has a session of its own."""
    runs = [run for run in iterator.graph.runs if _draws_from(iterator, upstream(nodes_in(run.fetch)))]
    loops = [run for run in runs if run.style == Style.SLIM]
    return has_several([*dict.fromkeys(run.session for run in runs if run.session), *loops], iterator)


def _draws_from(iterator: Node, reached: set[Node]) -> bool:
    return any(node.whole is iterator for node in reached)


def _starts(reader: Node, reached: set[Node]) -> bool:
    return any(node.role is Role.INITIALIZER and reader in (node, node.whole) for node in reached)
