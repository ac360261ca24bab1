"""What every pass is given."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from transforms.analysis.facts import Facts, Site
from transforms.analysis.project import Module
from transforms.analysis.values import (
    Choice,
    Const,
    External,
    Method,
    Node,
    Role,
    Value,
    has_role,
    is_none,
    nodes_in,
    options_of,
)
from transforms.editing import Editor, Editors
from transforms.findings import Code, Finding, finding_at
from transforms.options import FAITHFUL, Options
from transforms.plan.decisions import Decisions
from transforms.plan.units import Layout
from transforms.rendering import Renderer, Rewrite

_MAY_BE_NODE_OR_NONE = frozenset({Node, Choice, Const})
MethodCall = tuple[Module, ast.Call, ast.Attribute, list[Value]]


class Context:
    def __init__(self, facts: Facts, options: Options = FAITHFUL) -> None:
        self.options = options
        self.restart(facts)

    def restart(self, facts: Facts) -> None:
        """Forgets everything that was based on an earlier analysis."""
        self.__dict__ = {"options": self.options}
        self.facts = facts
        self.decisions = Decisions()
        self.editors = Editors()
        self.findings: list[Finding] = []
        self.compiled: set[object] = set()  # the steps that XLA compiles, and their reads of input
        self.handled: set[ast.AST] = set()  # the API tables leave these alone
        self._wrappers: dict[tuple[ast.AST, str], Module] = {}
        self._guards: dict[ast.AST, tuple[Module, Rewrite]] = {}
        self.unassigned: set[ast.stmt] = set()  # assignments that lose their targets

    def take(self, module: Module, node: ast.AST, rewrite: Rewrite) -> None:
        """Rewrites a use of a TensorFlow symbol in place of its row."""
        self.editors[module].rewrites[node] = rewrite
        self.handled.add(node)

    def wrap(self, module: Module, node: ast.AST, template: str) -> None:
        """Puts whatever the node becomes into the `{}` of the template."""
        self._wrappers[node, template] = module

    def guard(self, module: Module, effect: ast.AST, condition: Rewrite) -> None:
        """Makes the effect run only if the condition holds."""
        self._guards[effect] = module, condition

    def is_wrapped(self, node: ast.AST) -> bool:
        return any(node is wrapped for wrapped, _ in self._wrappers)

    def apply_wrappers(self) -> None:
        for (node, template), module in self._wrappers.items():
            rewrites = self.editors[module].rewrites
            rewrites[node] = functools.partial(_wrapped, node, template, rewrites.get(node))
        for effect, (module, condition) in self._guards.items():
            parent, rewrites = module.parents[effect], self.editors[module].rewrites
            node = parent if isinstance(parent, ast.Expr) or parent in self.unassigned else effect
            rewrites[node] = functools.partial(_guarded, node, condition, rewrites.get(node))

    def editor(self, site: Site) -> Editor:
        return self.editors[site.frame.module]

    @functools.cached_property
    def layout(self) -> Layout:
        """For preparations to read. A plan has one of its own."""
        return Layout(self.facts, self.decisions)

    @functools.cached_property
    def modules(self) -> list[Module]:
        """Those that import TensorFlow, or are handed its objects."""
        project = self.facts.project
        users = {module for module in project.modules.values() if project.uses_tensorflow(module)}
        for frame in self.facts.frames:
            if frame.module not in users and nodes_in(*(write.value for write in frame.writes)):
                users.add(frame.module)
        return [module for module in project.modules.values() if module in users]

    @functools.cached_property
    def nodes(self) -> list[Node]:
        return [node for graph in self.facts.graphs for node in graph.nodes]

    @functools.cached_property
    def calls(self) -> list[tuple[Module, ast.Call, str]]:
        """Every call of a TensorFlow function, with the function's canonical name."""
        return [
            (module, node, name)
            for module in self.modules
            for node in module.nodes_of(ast.Call)
            if (name := self.symbol(node.func))
        ]

    def calls_of(self, *names: str) -> Iterator[tuple[Module, ast.Call]]:
        calls = () if self._called.isdisjoint(names) else self.calls
        return ((module, call) for module, call, name in calls if name in names)

    @functools.cached_property
    def _called(self) -> set[str]:
        return {name for _, _, name in self.calls}

    def symbol(self, expr: ast.AST) -> str | None:
        """The canonical name of the TensorFlow symbol that an expression always gives."""
        name = ""
        for _, value in self.facts.values.get(expr, ()):
            if type(value) is not External or (name and name != value.canonical):
                return None
            name = value.canonical
        return name if name.startswith("tf.") else None

    def is_always(self, expr: ast.AST, *roles: Role) -> bool:
        is_ever = False
        for _, value in self.facts.values.get(expr, ()):
            if type(value) not in _MAY_BE_NODE_OR_NONE:
                return False
            if has_role(value, *roles):
                is_ever = True
            elif not is_none(value):
                return False
        return is_ever

    def method_calls(self) -> list[MethodCall]:
        """Every call of a method that is not the project's own, with the objects that it was called on."""
        return self._method_calls

    @functools.cached_property
    def _method_calls(self) -> list[MethodCall]:
        found: list[MethodCall] = []
        for module in self.modules:
            for node in module.nodes_of(ast.Call):
                if isinstance(node.func, ast.Attribute):
                    callees = [
                        option for value in self.facts.values_of(node.func) for option in options_of(value)
                    ]
                    if receivers := [callee.receiver for callee in callees if isinstance(callee, Method)]:
                        found.append((module, node, node.func, receivers))
        return found

    def report(self, module: Module, node: ast.AST, code: Code, message: str, advice: str) -> None:
        self.findings.append(finding_at(module.path, node, code, message, advice))


def _guarded(node: ast.AST, condition: Rewrite, inner: Rewrite | None, render: Renderer) -> str:
    if not isinstance(node, ast.stmt):
        return _wrapped(node, f"{{}} if {condition(render)} else tf.no_op()", inner, render)
    text = inner(render) if inner else render.editor.dedented(render.unchanged(node), node) + "\n"
    return f"if {condition(render)}:\n{render.editor.indented(text)}" if text else ""


def _wrapped(node: ast.AST, template: str, inner: Rewrite | None, render: Renderer) -> str:
    text = template.replace("{}", inner(render) if inner else render.unchanged(node))
    is_whole = isinstance(render.editor.module.parents[node], ast.Expr | ast.Assign)
    return f"({text})" if " if " in template and not is_whole else text
