"""Whether a node that the analysis saw once may be made, or used, several times."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence

from transforms.analysis.facts import Run, Site
from transforms.analysis.values import Node, is_excluded
from transforms.syntax import COMPREHENSIONS, walk


def has_several(users: Sequence[Node | Run], used: Node) -> bool:
    """Whether one run of the program may have more than one of these users of the node."""
    sites = [user.site for user in users if user.site]
    pairs = itertools.combinations(sites, 2)
    if any(not is_excluded(a.guards, b.guards) for a, b in pairs):
        return True
    return any(used.site and repeats(user, used.site, used.time) for user in users)


def repeats(made: Node | Run, place: Site, since: int) -> bool:
    """Whether it is made in a loop that the place is outside of, or in a comprehension after that time."""
    if made.site is None:
        return False
    return not set(made.site.loops) <= set(place.loops) or _is_in_comprehension(made, since)


def _is_in_comprehension(made: Node | Run, since: int) -> bool:
    """Whether a comprehension or `map`, in a statement after that time, makes it itself or through calls."""
    expr: ast.AST | None = made.call if isinstance(made, Run) else made.expr
    for site in (site for site in made.site.stack() if site.time > since) if made.site else ():
        module = site.frame.module
        # A function that `map` calls has no call of its own.
        around = [expr, *module.ancestors(expr)] if expr else walk(site.statement)
        is_mapped = any(_is_map(node) for node in (around[:1] if expr else around))
        if is_mapped or (expr and any(_is_repeating(node, around) for node in around)):
            return True
        expr = site.frame.call
    return False


def _is_map(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "map"


def _is_repeating(node: ast.AST, path: list[ast.AST]) -> bool:
    """What a comprehension goes over is evaluated once."""
    return isinstance(node, COMPREHENSIONS) and node.generators[0].iter not in path
