"""Spells the arguments of the calls that analysis/named_graphs follows."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Site
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node
from transforms.api import all_rows
from transforms.findings import Code
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.plan.decisions import Refusal
from transforms.rendering import filled


def site_of(use: Node) -> Site:
    assert use.site
    return use.site


def module_of(use: Node) -> Module:
    return site_of(use).frame.module


def written(use: Node, *parameters: str) -> ast.expr | None:
    """The expression that the call gives for one of these parameters, unless it is a plain None."""
    found = (argument(use.expr, all_rows()[use.name].params, name) for name in parameters)
    return next((e for e in found if e and not (isinstance(e, ast.Constant) and e.value is None)), None)


def spelled(context: Context, module: Module, symbol: str) -> str:
    """A canonical name, with the module's own name for TensorFlow."""
    return tensorflow_name(context.editors[module]) + symbol.removeprefix("tf")


def is_uncalled(context: Context, site: Site) -> bool:
    return any(outer.frame.node in context.facts.uncalled for outer in site.stack())


def in_entry_module(site: Site) -> Site:
    """The statement of the script that leads here. What is wrong with it holds up no other script."""
    stack = list(site.stack())
    return next(outer for outer in stack if outer.frame.module is stack[-1].frame.module)


def refusal(site: Site, message: str, advice: str) -> Refusal:
    blamed = in_entry_module(site)
    where = "" if blamed is site else f"at {site.frame.module.path}:{site.statement.lineno}, "
    return Refusal(blamed, Code.NAMED_GRAPH, where + message, advice)


def call_unbound(
    context: Context, module: Module, node: ast.AST, symbol: str, fields: str, *given: ast.AST
) -> None:
    """Makes the node a call of the symbol, with the given nodes in the fields of its arguments."""
    context.editors[module].rewrites[node] = filled(f"{spelled(context, module, symbol)}({fields})", *given)
