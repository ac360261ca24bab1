"""Whether a node that the analysis saw once may be made, or used, several times."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence

from transforms.analysis.facts import Run
from transforms.analysis.values import Node, is_excluded
from transforms.syntax import COMPREHENSIONS, walk


def has_several(users: Sequence[Node | Run], used: Node) -> bool:
    """Whether one run of the program may have more than one of these users of the node."""
    sites = [user.site for user in users if user.site]
    pairs = itertools.combinations(sites, 2)
    return any(not is_excluded(a.guards, b.guards) for a, b in pairs) or any(_repeats(u, used) for u in users)


def _repeats(user: Node | Run, used: Node) -> bool:
    if user.site is None or used.site is None:
        return False
    return not set(user.site.loops) <= set(used.site.loops) or is_in_comprehension(user, used.time)


def is_in_comprehension(made: Node | Run, since: int = 0) -> bool:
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
