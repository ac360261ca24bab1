"""The statements of a function that its layers and variables are made from."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from transforms.refine.declared.effects import Effects
from transforms.refine.declared.flow import identifier_of
from transforms.refine.declared.functions import Function, Unproven, loaded_names
from transforms.refine.declared.reaching import JUMPS, Reaching
from transforms.refine.declared.sites import SCOPES, Role, Site, by_key, opened_by, opening
from transforms.refine.declared.survey import Survey
from transforms.refine.draft import dotted
from transforms.syntax import walk

_COPIED = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.FunctionDef, ast.For)
_DEVICES = ("tf.device", "tf2_support.device")


@dataclass
class Stage:
    """What `__init__` or `build` holds. A compound statement stands for its header."""

    sites: list[Site] = field(default_factory=list)
    statements: set[ast.stmt] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
    shapes: dict[ast.AST, str] = field(default_factory=dict)  # expressions for the shape of a parameter
    draws: list[ast.AST] = field(default_factory=list)  # what is not static: ops, and random numbers
    needs_variables: bool = False

    @property
    def is_late(self) -> bool:
        """Whether it has to wait for the first call."""
        return (
            bool(self.shapes or self.draws)
            or self.needs_variables
            or any(s.role is Role.VARIABLE for s in self.sites)
        )


def scope_settings(block: ast.AST) -> dict[str | int, ast.expr]:
    """The arguments of a scope that have an effect."""
    given = by_key(opening(block))
    if 3 in given:
        raise Unproven("a scope is given its settings by position")
    first = given.pop(0, None) or given.pop("name_or_scope", None) or given.pop("name", None)
    return {0: first or ast.Constant(None)} | {
        k: value for k, value in given.items() if k not in (2, "values")
    }


class Slicer:
    """`scopes` are the blocks that go with the layers. The others stay where they are."""

    def __init__(
        self, survey: Survey, effects: Effects, function: Function, scopes: Collection[ast.AST]
    ) -> None:
        self._survey, self._effects, self._function, self._scopes = survey, effects, function, scopes
        self._module, self._reaching = function.module, Reaching(function)
        self._sites: dict[ast.AST, Site] = {site.call: site for site in survey.sites(function)}
        self._jumps = [node for node in function.nodes if isinstance(node, JUMPS)]
        self._changed = effects.changed_by_steps
        self._stage = Stage()
        self._seen: set[tuple[ast.AST, bool]] = set()

    def slice(self, sites: Iterable[Site], settings: Iterable[ast.expr] = ()) -> Stage:
        self._stage, self._seen = Stage(list(sites)), set()
        for expr in settings:
            self._need(expr)
        for site in self._stage.sites:
            self._add_guards(site.call, site.role is Role.VARIABLE)
            self._add_jumps_before(site.call)
            for expr in site.settings.values():
                self._need(expr, is_initial_value=expr in site.initial_values)
        return self._stage

    def _add_guards(self, node: ast.AST, is_variable: bool = False) -> None:
        inner = node
        for outer in self._function.around(node):
            match outer:
                case ast.If(test) | ast.IfExp(test) | ast.For(_, test) if inner is not test:
                    self._add(outer, [test])
                case ast.With() if isinstance(inner, ast.stmt) and node in self._sites:
                    self._add_block(outer, is_variable)
                case ast.With() if isinstance(inner, ast.stmt):
                    pass
                case ast.stmt() if hasattr(outer, "body"):
                    raise Unproven(
                        f"{self._function.name}() makes a layer in a `{_keyword(outer)}` statement"
                    )
                case ast.Lambda() | ast.comprehension() | ast.BoolOp():
                    raise Unproven(
                        f"{self._function.name}() makes a layer inside an expression that may not run"
                    )
                case ast.expr() if hasattr(outer, "generators"):
                    raise Unproven(f"{self._function.name}() makes layers in a comprehension")
            inner = outer

    def _add_block(self, block: ast.With, is_variable: bool) -> None:
        kind, opened = opened_by(self._module, block), block.items[0].context_expr
        is_device = (
            len(block.items) == 1 and dotted(self._module, getattr(opened, "func", opened)) in _DEVICES
        )
        if block in self._scopes:
            self._add(block, scope_settings(block).values())
        elif kind == "arg_scope" and not is_variable:
            if block.items[0].optional_vars:
                raise Unproven(f"{self._function.name}() keeps an arg_scope for later")
            self._add(block, [opened])
        elif is_variable and is_device:
            self._add(block, by_key(opening(block)).values())
        elif is_variable and kind not in (*SCOPES, "arg_scope") and not is_tape(self._function, block):
            raise Unproven(
                f"{self._function.name}() makes a variable in a `with` block that cannot be repeated"
            )

    def _add_jumps_before(self, node: ast.AST) -> None:
        for jump in self._jumps:
            if self._reaching.may_precede(jump, node) and not _are_alternatives(self._function, jump, node):
                self._stage.statements.add(jump)
                self._add_guards(jump)

    def _unproven(self, reason: str) -> Unproven:
        return Unproven(f"a layer of {self._function.name}() {reason}")

    def _is_in_loop(self, node: ast.AST) -> bool:
        return bool(self._reaching.loops_around(node))

    def _add(self, node: ast.AST, parts: Iterable[ast.AST], is_initial_value: bool = False) -> None:
        if (node, is_initial_value) not in self._seen:
            self._seen.add((node, is_initial_value))
            if isinstance(node, ast.stmt):
                self._stage.statements.add(node)
            for part in parts:
                self._need(part, is_initial_value)

    def _need(self, node: ast.AST, is_initial_value: bool = False) -> None:
        """An initial value is computed during the first trace, as it was, so it may use ops and draws."""
        nodes = walk(node)
        for site in filter(None, map(self._sites.get, nodes)):
            is_whole = isinstance(node, ast.Assign) and node.value is site.call
            if site.role is not Role.VARIABLE or not is_whole or self._is_in_loop(node):
                raise self._unproven("depends on the result of an earlier one")
            self._stage.needs_variables = True
            return
        if not self._effects.is_static(self._module, node):
            if not is_initial_value:
                raise self._unproven(f"depends on `{_brief(node)}`, which is computed in the step")
            self._stage.draws.append(node)
        if changed := self._changed.intersection(filter(None, map(identifier_of, nodes))):
            raise self._unproven(f"depends on `{min(changed)}`, which the steps change")
        if not is_initial_value and any(map(self._computes_with_variable, nodes)):
            raise self._unproven("has a setting that follows a variable")
        for name in loaded_names(node):
            self._need_name(name, is_initial_value)

    def _computes_with_variable(self, node: ast.AST) -> bool:
        operations = (ast.BinOp, ast.UnaryOp, ast.Compare)
        return isinstance(node, operations) and self._survey.flow.may_change(self._module, node)

    def _need_name(self, name: ast.Name, is_initial_value: bool) -> None:
        definitions = self._reaching.definitions(name)
        is_rebound = len(definitions) > 1 or any(
            self._is_in_loop(d) or isinstance(d, ast.For) for d in definitions
        )
        if is_rebound and self._reaching.is_in_closure(name):
            raise self._unproven(f"is given a function that reads `{name.id}`, which changes")
        if (shape := self._shape_of(name)) and [type(each) for each in definitions] == [ast.arg]:
            self._stage.shapes[shape] = name.id
            return
        for definition in definitions:
            if isinstance(definition, ast.arg):
                self._stage.parameters.add(name.id)
            elif not isinstance(definition, _COPIED):
                raise self._unproven(f"depends on `{name.id}`, which a `{_keyword(definition)}` binds")
            elif (definition, is_initial_value) not in self._seen:
                is_loop = isinstance(definition, ast.For)
                part = definition.iter if isinstance(definition, ast.For) else definition
                self._add(definition, [part], is_initial_value and not is_loop)
                self._add_guards(definition)
                self._add_jumps_before(definition.body[-1] if isinstance(definition, ast.For) else definition)

    def _shape_of(self, name: ast.Name) -> ast.AST | None:
        match access := self._module.parents[name]:
            case ast.Attribute(_, "shape"):
                return access
            case ast.Attribute(_, "get_shape") if isinstance(call := self._module.parents[access], ast.Call):
                return call
        return None


def is_tape(function: Function, block: ast.AST) -> bool:
    match block:
        case ast.With([ast.withitem(ast.Call(maker))]):
            return dotted(function.module, maker) == "tf.GradientTape"
    return False


def _are_alternatives(function: Function, first: ast.AST, second: ast.AST) -> bool:
    """Whether they are in the two branches of one `if`, which no loop repeats."""
    chains = [[node, *function.around(node)] for node in (first, second)]
    common = next((outer for outer in chains[0] if outer in chains[1]), None)
    if not isinstance(common, ast.If) or any(isinstance(outer, ast.For) for outer in function.around(common)):
        return False
    return len({chain[chain.index(common) - 1] in common.body for chain in chains}) == 2


def _keyword(statement: ast.AST) -> str:
    return type(statement).__name__.lower().removesuffix("from").replace("classdef", "class")


def _brief(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 40 else f"{text[:37]}..."
