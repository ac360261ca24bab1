"""Runs the interpreter over every entry module, and over whatever code those never reach."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Hashable

from transforms import memory
from transforms.analysis import estimators, hooks, objects
from transforms.analysis.expressions import hides_code
from transforms.analysis.facts import Facts, Site, Style
from transforms.analysis.interpreter import Interpreter
from transforms.analysis.machine import Arguments
from transforms.analysis.project import Module, Project, per_module
from transforms.analysis.uncalled import only_defines, outermost_first
from transforms.analysis.values import Function, Instance, Role, Value, name_of_scope, tick


def analyse(project: Project, undecided: set[ast.AST], skipped: Collection[ast.AST] | None = ()) -> Facts:
    """`undecided` grows by the conditions whose other branch would otherwise go unseen.

    Of the functions that nothing calls, those in `skipped` are not followed; None stands for all code that
    does not run, branches included.
    """
    while True:
        facts = _explore(project, undecided, skipped)
        decided = {node for _, node in facts.decided}
        hiding = (node for node in decided if hides_code(node, facts.branches[node]))
        unseen: set[ast.AST] = set() if skipped is None else set(hiding)
        # Steps are written once for all callers, so they need every input that some caller declares.
        inputs = {(s.frame.module, s.statement) for s in facts.sites if s.is_root and _declares_input(s)}
        declaring = {outer for module, statement in inputs for outer in module.ancestors(statement)}
        unseen |= {node for site, node in facts.decided if node in declaring and site.frame.parent}
        if unseen <= undecided:
            return facts
        undecided |= unseen
        del facts
        memory.collect_if_worthwhile()


class Analyser:
    """Analyses one version of a program after another. Each starts from what the last left undecided."""

    def __init__(self, *, only_called: bool = False) -> None:
        self._only_called = only_called
        self._undecided: set[Hashable] = set()
        self._skipped: set[tuple[str, str]] = set()

    def skip(self, module: Module, function: ast.AST) -> None:
        """Leaves a function out, unless something calls it."""
        self._skipped.add(full_name(module, function))

    def skipped_in(self, project: Project) -> dict[ast.FunctionDef, Module]:
        modules = (project.modules[path] for path in sorted({path for path, _ in self._skipped}))
        return {
            node: module
            for module in modules
            for node in module.nodes_of(ast.FunctionDef)
            if full_name(module, node) in self._skipped
        }

    def __call__(self, project: Project, also: Collection[ast.AST] = ()) -> Facts:
        """`also` are conditions to follow both ways in this analysis alone."""
        keys = {node: key for module in project.modules.values() for node, key in _conditions(module).items()}
        undecided = {node for node, key in keys.items() if key in self._undecided}
        skipped = None if self._only_called else self.skipped_in(project)
        if also:
            return analyse(project, undecided.union(also), skipped)
        facts = analyse(project, undecided, skipped)
        self._undecided = {keys[node] for node in undecided}
        return facts


def full_name(module: Module, function: ast.AST) -> tuple[str, str]:
    """It outlasts edits of the module."""
    return module.path, ".".join(filter(None, map(name_of_scope, (function, *module.ancestors(function)))))


@per_module
def _conditions(module: Module) -> dict[ast.AST, Hashable]:
    """Each condition with a key that outlasts edits elsewhere in the module."""
    counts: Counter[str] = Counter()
    lines = module.text.encode().split(b"\n")
    found: list[tuple[ast.AST, str, int]] = []
    for node in module.nodes_of(ast.If, ast.IfExp):
        assert isinstance(node, ast.If | ast.IfExp)
        test = _text_of(lines, node.test)
        counts[test] += 1
        found.append((node, test, counts[test]))
    # If such a test comes or goes, none of its like is recognised again.
    return {node: (module.path, test, position, counts[test]) for node, test, position in found}


def _text_of(lines: list[bytes], expr: ast.expr) -> str:
    if expr.lineno != expr.end_lineno:
        return ast.dump(expr)  # its indentation may change
    return lines[expr.lineno - 1][expr.col_offset : expr.end_col_offset].decode()


def _declares_input(site: Site) -> bool:
    return any(node.role is Role.INPUT for node in site.nodes)


def _explore(project: Project, undecided: set[ast.AST], skipped: Collection[ast.AST] | None) -> Facts:
    facts = Facts(project)
    machines: dict[Interpreter, None] = {}
    shared = None  # for libraries and tests, so that what they import is followed once
    for entry in project.entry_modules():
        if only_defines(entry) and not (shared and entry in shared.modules):
            machine = shared = shared or Interpreter(facts, undecided)
        else:
            machine = Interpreter(facts, undecided)
        first_run, first_estimator = len(facts.runs), len(facts.estimators)
        machine.start(entry, "__main__")
        facts.styles[entry] = {
            Style.SLIM if run.style == Style.SLIM else Style.SESSION for run in facts.runs[first_run:]
        }
        facts.styles[entry].update(Style.ESTIMATOR for _ in facts.estimators[first_estimator:])
        _follow_other_modes(machine, first_estimator)
        machines[machine] = None
    facts.called_until = tick()
    if skipped is not None:
        called: set[ast.AST] = {frame.node for frame in facts.frames}.union(skipped)
        for machine in machines:
            _call_the_rest(machine, called)
        _load_the_rest(facts, undecided, called)
    return facts


def _load_the_rest(facts: Facts, undecided: set[ast.AST], called: set[ast.AST]) -> None:
    """A module is rewritten with its program even if no import of it was reached, as in a dropped branch."""
    loaded = {frame.module for frame in facts.frames}
    if rest := [m for m in facts.project.modules.values() if m.imports_tensorflow and m not in loaded]:
        machine, first_frame = Interpreter(facts, undecided), len(facts.frames)
        for module in rest:
            machine.start(module, module.path.removesuffix(".py"))
        called.update(frame.node for frame in facts.frames[first_frame:])
        _call_the_rest(machine, called)


def _follow_other_modes(machine: Interpreter, first: int) -> None:
    for estimator in machine.facts.estimators[first:]:
        estimators.follow_other_modes(machine, estimator)


def _call_the_rest(machine: Interpreter, called: set[ast.AST]) -> None:
    """Calls each function that nothing called: somebody's other code may, so it must migrate too."""
    facts = machine.facts
    users = {module for module in machine.modules if facts.project.uses_tensorflow(module)}
    for function in outermost_first(machine.functions, users, called):
        facts.uncalled.add(function.node)
        first_frame, first_estimator = len(facts.frames), len(facts.estimators)
        for receiver in _receivers(machine, function):
            _call_uncalled(machine, function, receiver)
        _follow_other_modes(machine, first_estimator)
        called.add(function.node)
        called.update(frame.node for frame in facts.frames[first_frame:])


def _call_uncalled(machine: Interpreter, function: Function, receiver: Value | None) -> None:
    machine.site = Site(function.scope, function.scope.module.statement_of(function.node), (), ())
    if estimators.is_model_function(function):
        estimators.follow_model_function(machine, function)
        return
    if receiver is None and function.owner is None and not _sees_graph(function):
        machine.new_default_graph(None)
    hook_methods = hooks.methods_of(function.owner) if function.owner else {}
    kinds = hook_methods.get(name_of_scope(function.node), ())
    given = hooks.arguments_for(machine, kinds, machine.graph, function.node) if kinds else []
    arguments = Arguments([receiver, *given] if receiver else [], spread=[machine.opaque()])
    objects.call_function(machine, function, arguments, None)


def _sees_graph(function: Function) -> bool:
    return any(write.site.nodes for frame in function.scope.lexical_chain() for write in frame.writes)


def _receivers(machine: Interpreter, function: Function) -> list[Value | None]:
    if function.owner is None or "staticmethod" in function.decorators:
        return [None]
    if "classmethod" in function.decorators:
        return [function.owner]
    # The instance with the most attributes is the one that every method can work on.
    best: list[Value | None] = [
        max(instances, key=lambda instance: len(instance.attributes))
        for cls, instances in machine.receivers.items()
        if function.owner in cls.lineage()
    ]
    return best or [Instance(function.owner)]
