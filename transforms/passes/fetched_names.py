"""`run(v.name)` and `run([v.name for v in variables])` fetch the variables themselves."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.facts import Run, Style
from transforms.analysis.values import Role
from transforms.passes.context import Context
from transforms.plan.requests import fetch_exprs
from transforms.rendering import filled
from transforms.syntax import walk


def fetch_what_is_named(context: Context) -> None:
    for run in context.facts.runs:
        for expr in fetch_exprs(run.fetch_expr) if run.style == Style.SESSION and run.fetch_expr else ():
            name = expr.elt if isinstance(expr, ast.ListComp) else expr
            if owner := _owner_of_name(context, name):
                context.editor(run.site).rewrites[name] = filled("{}", owner)
            elif isinstance(expr, ast.Name) and _list_beside(context, run, expr):
                return  # the next round sees the name that this one took


def _owner_of_name(context: Context, expr: ast.AST) -> ast.expr | None:
    match expr:
        case ast.Attribute(owner, "name") if context.is_always(owner, Role.VARIABLE):
            return owner
    return None


def _list_beside(context: Context, run: Run, names: ast.Name) -> bool:
    """The program may print the names too, so the variables get a list of their own."""
    reads = [read for read in run.site.reads if read.expr is names]
    writes = [write for read in reads for write in read.writes]
    if (
        len(writes) != 1
        or writes[0].site.frame is not run.site.frame
        or writes[0].value in context.layout.mutators
    ):
        return False
    site, editor = writes[0].site, context.editor(run.site)
    match site.statement:
        case ast.Assign([ast.Name()], ast.ListComp(element, [loop]) as listed) if _owner_of_name(
            context, element
        ):
            calls = (node for node in walk(loop.iter) if isinstance(node, ast.Call))
            if not editor.owns_lines(site.statement) or not all(context.symbol(call.func) for call in calls):
                return False
        case _:
            return False
    name = naming.fresh("variables", naming.identifiers(editor.module.tree))
    text = editor.source(listed).replace(editor.source(element), editor.source(element).rpartition(".")[0], 1)
    if not loop.ifs and ast.unparse(element) == f"{ast.unparse(loop.target)}.name":
        text = (
            editor.source(loop.iter)
            if isinstance(loop.iter, ast.Call)
            else f"list({editor.source(loop.iter)})"
        )
    editor.insert_after(site.statement, f"{name} = {editor.dedented(text, site.statement)}\n")
    editor.replace(names, name)
    return True
