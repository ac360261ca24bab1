"""Turns sharing by `reuse` into one model that is called twice."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping

from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import Function, loaded_names, support_name
from transforms.refine.declared.layouts import Layout
from transforms.refine.declared.sites import SCOPES, Site, opened_by
from transforms.refine.declared.stages import scope_settings
from transforms.refine.declared.survey import Survey

_CHANGES_SURROUNDINGS = ("reset_store", "reuse_variables")


def shared_sites(
    survey: Survey, effects: Effects, models: Mapping[Function, Layout], holders: Iterable[Layout]
) -> dict[Site, Site]:
    """For a site that only finds the variables of an earlier one, that one."""
    groups: dict[int, list[Layout]] = {id(layout): [layout] for layout in models.values()}
    for layout in holders:
        place = layout if layout.function.owner else layout.function.block
        groups.setdefault(id(place), []).append(layout)
    found: dict[Site, Site] = {}
    for layouts in groups.values():
        firsts: dict[object, tuple[Layout, Site]] = {}
        for layout, site in ((each, site) for each in layouts for site in each.sites):
            if site.callee and (reuses := _reuses(models[site.callee], site)) is not None:
                if (key := _identity(survey, layout, site, models[site.callee])) is None:
                    continue
                first_layout, first = firsts.setdefault(key, (layout, site))
                is_plain = effects.is_plain_throughout(site.callee) and _is_undisturbed(first_layout, layout)
                is_same_stage = (site in layout.build.sites) == (first in first_layout.build.sites)
                if reuses and first is not site and is_plain and is_same_stage:
                    found[site] = first
    return found


def reuse_parameter(layout: Layout) -> str | None:
    """The parameter that is the `reuse` of the model's scope, and nothing else."""
    expr = scope_settings(layout.scope).get("reuse") if layout.scope else None
    if not isinstance(expr, ast.Name) or expr.id not in layout.settings:
        return None
    names = (name for statement in layout.function.node.body for name in loaded_names(statement))
    return expr.id if sum(name.id == expr.id for name in names) == 1 else None


def _reuses(callee: Layout, site: Site) -> bool | None:
    """None if that is not known."""
    expr = scope_settings(callee.scope).get("reuse") if callee.scope else None
    module = callee.function.module
    if parameter := reuse_parameter(callee):
        expr = site.settings.get(parameter) or callee.function.defaults.get(parameter)
    if expr is not None and support_name(module, expr) == "AUTO_REUSE":
        return True
    return bool(expr.value) if isinstance(expr, ast.Constant) else None


def never_reuses(callee: Layout, sites: Iterable[Site]) -> bool:
    return all(_reuses(callee, site) is False for site in sites if site.callee is callee.function)


def _identity(survey: Survey, layout: Layout, site: Site, callee: Layout) -> object:
    """Equal for sites that make the same model in the same scope. None if that cannot be told."""
    function, module = layout.function, layout.function.module
    around = function.around(site.call)
    if any(isinstance(outer, ast.If | ast.IfExp | ast.For) for outer in around):
        return None
    settings = {name: value for name, value in site.settings.items() if name != reuse_parameter(callee)}
    meanings = []
    for name in (name for value in settings.values() for name in loaded_names(value)):
        binder = survey.functions.binder(module, name)
        if len((binder.bindings if binder else survey.functions.globals_of(module)).get(name.id, ())) > 1:
            return None
        meanings.append(binder)
    blocks = tuple(outer for outer in around if opened_by(module, outer) in (*SCOPES, "arg_scope"))
    return (
        site.callee,
        blocks,
        *meanings,
        *sorted(f"{name}={ast.dump(value)}" for name, value in settings.items()),
    )


def _is_undisturbed(first: Layout, second: Layout) -> bool:
    """Whether nothing from the one to the other changes the store, or its scope."""
    lines = first.function.module.text.split("\n")[
        first.function.node.lineno : second.function.node.end_lineno
    ]
    return not any(word in line for line in lines for word in _CHANGES_SURROUNDINGS)
