"""Prepares a TF1 program, by making at once the ops that a generator or `map` would make when used up.

`tf.group` and control edges leave nothing behind that would use it up, so its ops would never run.
"""

from __future__ import annotations

import ast

from transforms.analysis.facts import Site
from transforms.analysis.values import Container, Value, nodes_in, upstream
from transforms.passes.context import Context
from transforms.syntax import last_name, walk

_USING_UP = ("list", "tuple", "sorted", "sum", "dict", "set", "extend", "next")


def make_ops_at_once(context: Context) -> None:
    if not any(node.is_effect for node in context.nodes):
        return
    for module in context.modules:
        editor = context.editors[module]
        for expr in module.nodes_of(ast.GeneratorExp, ast.Call):
            found = context.facts.values.get(expr, ())
            sites = [site for site, value in found if _makes_effects_lazily(expr, site, value)]
            user = module.parents[expr]
            is_used_up = isinstance(user, ast.For | ast.comprehension) and user.iter is expr
            is_used_up |= isinstance(user, ast.Call) and last_name(user.func) in _USING_UP
            if not sites or is_used_up or any(outer in editor.rewrites for outer in module.ancestors(expr)):
                continue
            text = editor.source(expr)
            listed = f"[{text[1:-1]}]" if isinstance(expr, ast.GeneratorExp) else f"list({text})"
            if any(_may_be_read_in_parts(context, site, expr) for site in sites):
                listed = f"iter({listed})"
            has_no_brackets = isinstance(user, ast.Call) and editor.span(user)[1] == editor.span(expr)[1]
            editor.replace(expr, f"({listed})" if has_no_brackets else listed)


def _makes_effects_lazily(expr: ast.AST, site: Site, value: Value) -> bool:
    if not isinstance(value, Container) or not value.is_iterator or site.frame.detached:
        return False
    if isinstance(expr, ast.Call) and last_name(expr.func) != "map":
        bodies = (walk(callee.node) for callee in site.callees if callee.call is expr)
        kinds = {type(node) for body in bodies for node in body}
        if ast.Yield not in kinds or ast.While in kinds:  # that one may never end
            return False
    return any(node.is_effect and node.time > site.time for node in upstream(nodes_in(value)))


def _may_be_read_in_parts(context: Context, site: Site, expr: ast.AST) -> bool:
    made = context.facts.value_at(expr, site)
    reads = [read for other in context.facts.sites for read in other.reads if read.value is made]
    users = (read.site.frame.module.parents[read.expr] for read in reads)
    is_stepped = any(isinstance(user, ast.Call) and last_name(user.func) == "next" for user in users)
    return is_stepped or len(reads) > 1 or any(len(read.site.loops) > len(site.loops) for read in reads)
