"""What keeps a whole program's layers lazy."""

from __future__ import annotations

import ast

from transforms.analysis.project import Module
from transforms.refine.declared.flow import identifier_of
from transforms.refine.declared.functions import Function, Unproven, support_name, words
from transforms.refine.declared.sites import SLIM_CHAINS, SLIM_CLASSES, SLIM_KERNELS, Role, creators
from transforms.refine.declared.survey import Survey, is_trainer_model

_NEEDS_LAZY = {
    "make_template": "it uses a template",
    "add_arg_scope": "one of its own functions takes an arg_scope",
    "current_arg_scope": "it reads the arg_scope in force",
    "as_first_traced": "its model changes Python state that it reads",
    "is_first_trace": "its model changes Python state that it reads",
    "graph_def": "it looks at the names of ops",
}
_SLIM_EXTRAS = words(
    """outputs_collections variables_collections batch_weights zero_debias_moving_mean renorm
    renorm_clipping renorm_decay adjustment"""
)


def check_program(survey: Survey) -> None:
    """Every call that makes a layer must be known, and so must every use of a model."""
    for _, node in survey.support_mentions:
        if node.attr in _NEEDS_LAZY:
            raise Unproven(_NEEDS_LAZY[node.attr])
    for function in survey.functions:
        is_unfollowed = (
            function in survey.creating and function not in survey.traced and not survey.is_model(function)
        )
        is_layer_class = function.owner and any(
            support_name(function.module, b) for b in function.owner.bases
        )
        if is_unfollowed and is_layer_class:
            raise Unproven(f"{_title(function)} creates variables for a layer class of the program's own")
        if is_unfollowed and survey.functions.mentions(function) and _may_be_traced(survey, function):
            raise Unproven(f"not all calls of {_title(function)} can be followed")
    for function in survey.models:
        _check_uses(survey, function)


def _title(function: Function) -> str:
    return (
        f"{function.owner.name}()" if function.owner and function.name == "__init__" else f"{function.name}()"
    )


def _may_be_traced(survey: Survey, function: Function) -> bool:
    """A layer needs a tensor. Plain variables may well be made once, outside every step."""
    return function in survey.layered or function in survey.may_run


def _check_uses(survey: Survey, function: Function) -> None:
    if is_trainer_model(function):
        return
    for module, mention in survey.functions.mentions(function):
        call, caller = module.parents[mention], survey.functions.holding(module, mention)
        is_called = (
            isinstance(call, ast.Call) and call.func is mention and survey.functions.resolve(module, mention)
        )
        if not (is_called and caller and (caller in survey.holders or survey.is_model(caller))):
            raise Unproven(f"not all calls of {function.name}() can be followed")
    if survey.looks_up_names and function.name in survey.strings:
        raise Unproven(f"{function.name}() may be looked up by its name")


def slim_mentions(survey: Survey) -> list[tuple[Module, ast.Attribute]]:
    """Where a slim layer is named without being called. Each may be its class just as well."""
    found = []
    for module, node in survey.support_mentions:
        parent = module.parents[node]
        if node.attr in creators() and not (isinstance(parent, ast.Call) and parent.func is node):
            is_class = node.attr[0].isupper()
            if not is_class and not (node.attr in SLIM_CLASSES and _is_layer_argument(module, node)):
                raise Unproven(f"{node.attr}() is passed around as a value")
            found += [] if is_class else [(module, node)]
    sites = [(f, site) for f in survey.models for site in survey.sites(f) if site.role is Role.SLIM]
    if sites:
        _check_slim_settings(survey)
    for function, site in sites:
        position = {"Repeat": 1, "Stack": 0}.get(site.class_name.rpartition(".")[2])
        applied = support_name(function.module, site.settings.get(position or 0, site.call))
        if position is not None and applied not in SLIM_KERNELS:
            raise Unproven(f"{function.name}() repeats a function that has no declared form")
    return found


def _is_layer_argument(module: Module, node: ast.AST) -> bool:
    match parent := module.parents[node]:
        case ast.IfExp():
            return _is_layer_argument(module, parent)
        case ast.List() | ast.Tuple():
            return support_name(module, getattr(module.parents[parent], "func", parent)) == "arg_scope"
        case ast.Call(function):
            return support_name(module, function) in SLIM_CHAINS
        case ast.keyword(name):
            return name == "normalizer_fn"
        case ast.Assign([ast.Name(name)]):
            loads = (n for n in module.nodes_of(ast.Name) if n.id == name and isinstance(n.ctx, ast.Load))
            return all(getattr(module.parents[load], "arg", None) == "normalizer_fn" for load in loads)
    return False


def _check_slim_settings(survey: Survey) -> None:
    sources = survey.flow.sources
    if extras := _SLIM_EXTRAS & sources.keys():
        raise Unproven(f"slim's declared layers take no {min(extras)}")
    for source in sources.get("normalizer_fn", ()):
        values = survey.flow.values(*source)
        known = (
            support_name(m, v) == "batch_norm" or getattr(v, "value", "") is None for m, v in values or ()
        )
        if values is None or not all(known):
            raise Unproven("a normalizer_fn is not batch_norm")
    modules = survey.project.modules.values()
    if any(
        identifier_of(call.func) == "normalizer_fn"
        for module in modules
        for call in module.nodes_of(ast.Call)
    ):
        raise Unproven("the program calls a normalizer_fn itself")
