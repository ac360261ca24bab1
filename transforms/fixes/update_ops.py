"""W203: the train op is made to depend on the UPDATE_OPS of its own forward pass."""

from __future__ import annotations

import ast
import functools

from transforms.analysis import graphs
from transforms.analysis.facts import Facts, Site
from transforms.analysis.values import Node, Role, upstream
from transforms.editing import Editors
from transforms.findings import Code, Finding
from transforms.fixes.proposals import Fix, NotEvident, remark, require_own_lines
from transforms.fixes.train_ops import made_by, outermost_trainers, site_of
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.keras_layers import idle_updates
from transforms.passes.mistakes import TrainedGraph, trained_graphs, updates_never_run
from transforms.rendering import Renderer
from transforms.syntax import blocks_of

_CHANGE = "each training step now runs the UPDATE_OPS"


def warnings(facts: Facts) -> dict[Finding, functools.partial[Fix]]:
    found = {finding: functools.partial(_of_keras) for finding in idle_updates(facts)}
    skipped: dict[Finding, list[tuple[TrainedGraph, list[Node]]]] = {}
    for trained in trained_graphs(facts):
        for finding, updates in updates_never_run(trained).items():
            skipped.setdefault(finding, []).append((trained, updates))
    return found | {finding: functools.partial(_fix, facts, each) for finding, each in skipped.items()}


def _of_keras() -> Fix:
    raise NotEvident("these updates are kept on a Keras layer, where the train op may not have it at hand")


def _fix(facts: Facts, skipped: list[tuple[TrainedGraph, list[Node]]]) -> Fix:
    sites: dict[ast.stmt, Site] = {}
    for trained, updates in skipped:
        owners = [t for t in outermost_trainers(trained) if any(_belongs_to(u, t) for u in updates)]
        if not owners:
            raise NotEvident("no train op is computed from that forward pass")
        for trainer in (node for owner in owners for node in made_by(facts, owner.expr)):
            _check(trainer)
            sites[site_of(trainer).statement] = site_of(trainer)

    def edit(editors: Editors) -> None:
        for statement, site in sites.items():
            editor = editors[site.frame.module]
            tf = tensorflow_name(editor)
            header = f"with {tf}.control_dependencies({tf}.get_collection({tf}.GraphKeys.UPDATE_OPS)):\n"
            editor.rewrites[statement] = functools.partial(_under, header, statement)
            remark(editor, statement, Code.UPDATES_NEVER_RUN, _CHANGE)

    return Fix(_CHANGE, edit)


def _belongs_to(update: Node, trainer: Node) -> bool:
    """Whether the update needs nothing but the forward pass that the train op runs anyway."""
    computed = upstream([trainer])
    if update.role is Role.UPDATE:
        return computed.issuperset(update.inputs)
    return all(n in computed for n in upstream([update]) if n.role is Role.INPUT or n.name == "get_next")


def _check(trainer: Node) -> None:
    site = site_of(trainer)
    if "update_ops" in ast.unparse(trainer.expr).partition("(")[2] and trainer.role is Role.TENSOR:
        raise NotEvident(f"the train op on line {trainer.line} is given its own update_ops")
    earlier = [node for node in graphs.members(trainer.graph, graphs.UPDATE_OPS) if node.time < site.time]
    if not all(_belongs_to(node, trainer) for node in earlier if node.name != "unresolved"):
        raise NotEvident(
            f"the collection also holds updates of a forward pass that the train op on line {trainer.line} "
            "does not use"
        )
    require_own_lines(site, site.statement)
    made = [*site.nodes, *(node for frame in site.callees for s in frame.all_sites() for node in s.nodes)]
    others = set(made) - upstream([trainer])
    if blocks_of(site.statement) or any(
        n.role is Role.TENSOR and trainer not in upstream([n]) for n in others
    ):
        raise NotEvident(f"the statement on line {site.statement.lineno} makes more than the train op")


def _under(header: str, statement: ast.stmt, render: Renderer) -> str:
    editor = render.editor
    return header + editor.indented(editor.dedented(render.unchanged(statement), statement) + "\n")
