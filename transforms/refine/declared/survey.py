"""Which functions of a program are traced, and which of those are models."""

from __future__ import annotations

import ast
import functools
import graphlib
from collections import defaultdict
from collections.abc import Iterable

from transforms.analysis.project import Module, Project
from transforms.reachability import reachable
from transforms.refine.declared.flow import Flow, identifier_of, is_library
from transforms.refine.declared.functions import Function, Functions, Unproven, support_name
from transforms.refine.declared.sites import (
    SCOPES,
    VARIABLES,
    Role,
    Site,
    creators,
    is_cell,
    is_layer_state,
    site_of,
)
from transforms.syntax import argument_values

SHARED = "tf2_support.shared"
_LOOKING_UP = ("getattr(", "__all__", "globals()", "import_module", "eval(")
_ONLY_MAKES_VARIABLES = (*VARIABLES, *SCOPES, "once", "device")


class Survey:
    """A *holder* is traced by itself: a step, or a function that steps share."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.functions = Functions(project)
        self.flow = Flow(self.functions)
        self.holders = [function for function in self.functions if self._is_holder(function)]
        self.traced = self.reached_from([*self.holders, *filter(is_trainer_model, self.functions)])
        self._sites: dict[Function, list[Site]] = {}
        self._factories: dict[Function, bool] = {}

    def _is_holder(self, function: Function) -> bool:
        return not function.decorators.isdisjoint(("tf.function", SHARED)) or function in self._built

    @functools.cached_property
    def _built(self) -> set[Function | None]:
        calls = ((module, module.parents[node]) for module, node in self._mentions if node.attr == "build")
        return {self.functions.resolve(m, call.args[0]) for m, call in calls if isinstance(call, ast.Call)}

    def support_calls(self, *names: str) -> list[tuple[Module, ast.Call]]:
        return [
            (module, call)
            for module, node in self.support_mentions
            if node.attr in names and isinstance(call := module.parents[node], ast.Call) and call.func is node
        ]

    @functools.cached_property
    def support_mentions(self) -> list[tuple[Module, ast.Attribute]]:
        """Except in idle functions."""
        return [(m, node) for m, node in self._mentions if self.functions.holding(m, node) not in self._idle]

    @functools.cached_property
    def looks_up_names(self) -> bool:
        texts = (module.text for module in self.project.modules.values())
        return any(sign in text for text in texts for sign in _LOOKING_UP)

    @functools.cached_property
    def _idle(self) -> set[Function]:
        """Layer code that nothing calls, and that shares none with the rest. It stays as it is."""
        nodes = (each for each in self._mentions if each[1].attr == "arg_scope" or each[1].attr in creators())
        layered = {self.functions.holding(*each) for each in nodes if not _needs_no_input(each[1].attr)}
        if None in layered or self.looks_up_names:
            return set()
        involved = self._reaching(filter(None, layered))
        busy = {holder.parent for holder in self.holders} | self.traced.keys() | {None}
        linked: dict[Function | None, list[Function | None]] = defaultdict(list)
        for function in involved:
            linked[function] += self._callers[function]
            for mention in self.functions.mentions(function):
                user = self.functions.holding(*mention)
                linked[user if user in involved else None].append(function)
        starts = [None, *(function for function in involved if function.owner or function in busy)]
        return involved.keys() - reachable(starts, linked.__getitem__).keys()

    @functools.cached_property
    def may_run(self) -> dict[Function, None]:
        """The traced functions, and all others that have a name which one of these reads."""
        by_name: dict[str | None, list[Function]] = {}
        for function in self.functions:
            is_special = function.name in ("__init__", "__call__")
            name = function.owner.name if function.owner and is_special else function.name
            by_name.setdefault(name, []).append(function)

        def named_in(function: Function) -> list[Function]:
            reads = (node for node in function.nodes if isinstance(getattr(node, "ctx", None), ast.Load))
            spelled = {identifier_of(node) for node in reads if not is_library(function.module, node)}
            names = sorted({alias for name in spelled if name for alias in self.flow.aliases(name)})
            return [other for name in names for other in by_name.pop(name, ())]

        return reachable(self.traced, named_in)

    @functools.cached_property
    def _mentions(self) -> list[tuple[Module, ast.Attribute]]:
        return [
            (module, node)
            for module in self.project.modules.values()
            for node in module.nodes_of(ast.Attribute)
            if isinstance(node.value, ast.Name) and support_name(module, node)
        ]

    @functools.cached_property
    def strings(self) -> list[str]:
        constants = (
            node for module in self.project.modules.values() for node in module.nodes_of(ast.Constant)
        )
        return [node.value for node in constants if isinstance(node.value, str)]

    def callee(self, function: Function, call: ast.Call) -> Function | None:
        return self.functions.resolve(function.module, call.func) or _trainer_model(self, function, call)

    def callees(self, function: Function) -> list[Function]:
        return [callee for call in function.calls if (callee := self.callee(function, call))]

    def reached_from(self, starts: Iterable[Function]) -> dict[Function, None]:
        return reachable(starts, self.callees)

    def _reaching(self, ends: Iterable[Function]) -> dict[Function, None]:
        return reachable(ends, self._callers.__getitem__)

    @functools.cached_property
    def _callers(self) -> dict[Function, list[Function]]:
        found = defaultdict(list)
        for function in self.functions:
            for callee in self.callees(function):
                found[callee].append(function)
        return found

    @functools.cached_property
    def creating(self) -> set[Function]:
        """The functions that create a model's variables, themselves or through others that are no holders."""
        found = {
            function
            for module, node in self.support_mentions
            if node.attr in creators() or node.attr.startswith("Stored")
            if isinstance(call := module.parents[node], ast.Call) and is_layer_state(module, call)
            if (function := self.functions.holding(module, node))
        }
        return set(reachable(found, lambda f: () if f in self.holders else self._callers[f]))

    @functools.cached_property
    def models(self) -> list[Function]:
        """Callees first. A function that nothing calls counts if it would break, or change, otherwise."""
        models = [function for function in self.functions if self.is_model(function)]
        calls = {
            model: [callee for callee in self.callees(model) if self.is_model(callee)] for model in models
        }
        try:
            return list(graphlib.TopologicalSorter(calls).static_order())
        except graphlib.CycleError as cycle:
            raise Unproven(f"{cycle.args[1][0].name}() calls itself") from None

    @functools.cached_property
    def _unused(self) -> dict[Function, None]:
        found = (f for f in self.functions if f in self.creating and f not in self.traced and not f.owner)
        return self.reached_from(f for f in found if not self.functions.mentions(f) and f in self.layered)

    @functools.cached_property
    def layered(self) -> dict[Function, None]:
        """The functions that reach more than a plain variable, or a model that a step calls."""

        def has_layer(function: Function) -> bool:
            made = (call for call in function.calls if is_layer_state(function.module, call))
            needs_input = any(not _needs_no_input(support_name(function.module, call.func)) for call in made)
            return needs_input or (function in self.traced and not self.is_factory(function))

        return self._reaching(f for f in self.creating if f not in self.holders and has_layer(f))

    def is_model(self, function: Function) -> bool:
        is_followed = function in self.traced or function in self._unused
        is_ordinary = function not in self.holders and function in self.creating
        return is_followed and is_ordinary and not self.is_factory(function)

    def is_factory(self, function: Function) -> bool:
        """Whether all that it does is to make variables and return them."""
        if function not in self._factories:
            self._factories[function] = False
            returned = [node.value for node in function.nodes if isinstance(node, ast.Return)]
            self._factories[function] = (
                bool(returned)
                and all(self._is_variables(function, value) for value in returned)
                and all(self._may_be_in_factory(function, call) for call in function.calls)
            )
        return self._factories[function]

    def _is_variables(self, function: Function, expr: ast.expr | None) -> bool:
        match expr:
            case ast.Name(name):
                return self._is_variables(function, function.only_value(name))
            case ast.Tuple(parts) | ast.List(parts) | ast.Dict(_, parts):
                return bool(parts) and all(self._is_variables(function, part) for part in parts)
            case ast.Call(maker):
                callee = self.callee(function, expr)
                return (
                    self.is_factory(callee) if callee else support_name(function.module, maker) in VARIABLES
                )
        return False

    def _may_be_in_factory(self, function: Function, call: ast.Call) -> bool:
        if callee := self.callee(function, call):
            inner = (self._may_be_in_factory(callee, each) for each in callee.calls)
            return callee is not function and (
                self.is_factory(callee) or (not any(self.callees(callee)) and all(inner))
            )
        name = support_name(function.module, call.func)
        is_setting = name.endswith(("_initializer", "_regularizer"))
        is_change = identifier_of(call.func) in ("append", "extend", "update", "assign", "assign_add")
        return not is_change and (not name or is_setting or name in _ONLY_MAKES_VARIABLES)

    def sites(self, function: Function) -> list[Site]:
        """In the order in which they are run. A holder's own counters are none."""
        if function not in self._sites:
            found = (self._site(function, call) for call in function.calls)
            self._sites[function] = [site for site in found if site]
        return self._sites[function]

    def _site(self, function: Function, call: ast.Call) -> Site | None:
        if not (callee := self.callee(function, call)):
            is_wanted = function not in self.holders or is_layer_state(function.module, call)
            is_variable = support_name(function.module, call.func) in VARIABLES
            return site_of(function.module, call) if is_wanted or not is_variable else None
        if callee in self.holders or callee not in self.creating:
            return None
        if self.is_factory(callee):
            return Site(call, Role.VARIABLE, settings=dict(enumerate(argument_values(call))))
        return Site(call, Role.MODEL, callee=callee)


def _needs_no_input(name: str) -> bool:
    return name in (*VARIABLES, "stored") or is_cell(name) or name.startswith("Stored")


def is_trainer_model(function: Function) -> bool:
    bases = function.owner.bases if function.owner else []
    return function.name == "call" and [support_name(function.module, base) for base in bases] == ["Model"]


def model_attribute(trainer: ast.ClassDef) -> ast.Assign | None:
    """A trainer's `model = Model()`."""
    for statement in trainer.body:
        match statement:
            case ast.Assign([ast.Name("model")], ast.Call(ast.Name(), [], [])):
                return statement
    return None


def _trainer_model(survey: Survey, function: Function, call: ast.Call) -> Function | None:
    match call.func, function.owner and model_attribute(function.owner):
        case ast.Attribute(ast.Name(receiver), "model"), ast.Assign(_, ast.Call(ast.Name(class_name))):
            models = (f for f in survey.functions if is_trainer_model(f) and f.module is function.module)
            siblings = (
                f for f in models if f.owner and f.owner.name == class_name and f.parent is function.parent
            )
            return next(siblings, None) if receiver == function.receiver else None
    return None
