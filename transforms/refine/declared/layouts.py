"""Divides a function into what happens once, and what happens on every call."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from transforms import naming
from transforms.refine.declared.effects import BUILTINS, Effects
from transforms.refine.declared.flow import identifier_of
from transforms.refine.declared.functions import Function, Unproven, support_name
from transforms.refine.declared.reaching import Reaching
from transforms.refine.declared.sites import SCOPES, Role, Site, opened_by, opening
from transforms.refine.declared.stages import Slicer, Stage, scope_settings
from transforms.refine.declared.survey import Survey, is_trainer_model
from transforms.syntax import walk


@dataclass(eq=False)
class Layout:
    """For a holder, `init` goes before its definition."""

    function: Function
    sites: list[Site]
    scope: ast.With | None = None  # the variable scope around all of it
    scopes: set[ast.AST] = field(default_factory=set)  # the other scopes that go with the layers
    init: Stage = field(default_factory=Stage)
    build: Stage = field(default_factory=Stage)
    settings: list[str] = field(default_factory=list)  # the parameters of `__init__`
    inputs: list[str] = field(default_factory=list)  # those of `call`


def plan_model(
    survey: Survey, effects: Effects, function: Function, callees: Mapping[Function, Layout]
) -> Layout:
    _check_signature(function)
    layout = Layout(function, split_sites(survey, function, callees))
    if any(site.role is Role.CELL for site in layout.sites) and not _runs_cells(survey, function):
        raise Unproven(f"{function.name}() hands on the cells that it makes")
    layout.scope = _whole_scope(survey, effects, layout)
    layout.scopes = movable_scopes(effects, function, layout.sites) - {layout.scope}
    slicer = Slicer(survey, effects, function, layout.scopes)

    def outermost(site: Site) -> ast.AST:
        return next(node for node in reversed(function.around(site.call)) if node is not layout.scope)

    groups = [list(sites) for _, sites in itertools.groupby(layout.sites, outermost)]
    late = [site for sites in groups if slicer.slice(sites).is_late for site in sites]
    settings = scope_settings(layout.scope).values() if layout.scope else ()
    layout.init = slicer.slice([site for site in layout.sites if site not in late], settings)
    layout.build = slicer.slice(late)
    if any(map(_makes_object, layout.init.statements & layout.build.statements)):
        layout.init, layout.build = slicer.slice([], settings), slicer.slice(layout.sites)
    check_order(effects, layout, layout.build)

    names = [parameter.arg for parameter in function.parameters][is_trainer_model(function) :]
    fixed = layout.init.parameters | layout.build.parameters
    if both := fixed.intersection(layout.build.shapes.values()):
        raise Unproven(f"a layer of {function.name}() depends on `{min(both)}`, and not just on its shape")
    layout.settings = [name for name in names if name in fixed]
    layout.inputs = [name for name in names if name not in fixed]
    return layout


def _runs_cells(survey: Survey, function: Function) -> bool:
    names = (support_name(f.module, call.func) for f in survey.reached_from([function]) for call in f.calls)
    has_layer_object = any(support_name(function.module, call.func) == "KeptLayer" for call in function.calls)
    return has_layer_object or any(name.endswith("_rnn") for name in names)


def _check_signature(function: Function) -> None:
    spec = function.node.args
    if spec.vararg or spec.kwarg or spec.posonlyargs:
        raise Unproven(f"{function.name}() takes *args or **kwargs")
    if function.decorators:
        raise Unproven(f"{function.name}() has a decorator")
    for node in function.nodes:
        is_reflective = isinstance(node, ast.Name) and node.id in ("locals", "vars", "eval", "exec")
        if is_reflective or isinstance(node, ast.Yield | ast.YieldFrom | ast.Nonlocal | ast.NamedExpr):
            raise Unproven(f"{function.name}() cannot be split into methods")
    if any("self" in naming.variables(part) | naming.parameters(part) for part in function.node.body):
        raise Unproven(f"{function.name}() has a `self` of its own")


def split_sites(survey: Survey, function: Function, callees: Mapping[Function, Layout]) -> list[Site]:
    """The function's sites, with each model's arguments divided as that model has them."""
    sites = survey.sites(function)
    for site in sites:
        if site.callee:
            given, fixed = site.callee.arguments(site.call), callees[site.callee].settings
            site.settings = {name: value for name, value in given.items() if name in fixed}
            site.inputs = {name: value for name, value in given.items() if name not in fixed}
    return sites


def _scope_blocks(function: Function, sites: list[Site]) -> list[ast.With]:
    blocks = (outer for site in sites for outer in function.around(site.call) if isinstance(outer, ast.With))
    return [block for block in dict.fromkeys(blocks) if opened_by(function.module, block) in SCOPES]


def movable_scopes(effects: Effects, function: Function, sites: list[Site]) -> set[ast.AST]:
    """Those in which nothing but the layers could tell that the scope has gone."""
    return {block for block in _scope_blocks(function, sites) if effects.is_plain(function, block)}


def _whole_scope(survey: Survey, effects: Effects, layout: Layout) -> ast.With | None:
    function = layout.function
    for block in _scope_blocks(function, layout.sites[:1]):
        others = (statement for statement in function.node.body if statement is not block)
        if (
            block in function.node.body
            and opened_by(function.module, block) == "variable_scope"
            and not function.keeps_result(block)
            and all(block in function.around(site.call) for site in layout.sites)
            and all(effects.is_plain(function, statement) for statement in others)
        ):
            stage = Slicer(survey, effects, function, ()).slice([], scope_settings(block).values())
            return None if stage.statements or stage.is_late else block
    return None


def _makes_object(statement: ast.stmt) -> bool:
    """Whether two runs of it might give objects with a state of their own each."""
    parts = (
        [statement.iter]
        if isinstance(statement, ast.For)
        else []
        if hasattr(statement, "body")
        else [statement]
    )
    calls = (node for part in parts for node in walk(part) if isinstance(node, ast.Call))
    return any(identifier_of(call.func) not in BUILTINS for call in calls)


def check_order(effects: Effects, layout: Layout, stage: Stage) -> None:
    """The stage runs before all the rest, so nothing of the rest may create, name or draw before it."""
    function, reaching = layout.function, Reaching(layout.function)
    variables = [site.call for site in stage.sites if site.role is Role.VARIABLE]
    creations: list[ast.AST] = [*variables, *(opening(block) for block in layout.scopes & stage.statements)]
    for event in creations:
        stays = (o for o in function.around(event) if o is not layout.scope and o not in layout.scopes)
        if any(opened_by(function.module, outer) in SCOPES for outer in stays):
            raise Unproven(f"{function.name}() makes variables in a scope that also names other things")
    moved = {node for part in (*variables, *stage.draws) for node in walk(part)}
    sites = {site.call: site for site in layout.sites}
    for event, call in itertools.product([*creations, *stage.draws], function.calls):
        if call not in moved and reaching.may_precede(call, event):
            if call in sites:
                creates = event in creations or bool(sites[call].callee) or effects.has_drawing_initializer
                is_in_the_way = creates and sites[call].role is not Role.CELL
            else:
                is_in_the_way = not effects.is_plain_call(function, call)
            if is_in_the_way:
                raise Unproven(f"{function.name}() would create its variables in another order")
