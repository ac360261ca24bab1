"""Follows a program from its entry module, statement by statement, without running it."""

from __future__ import annotations

import ast
import contextlib
import functools

from transforms import api, naming
from transforms.analysis import calls, containers, expressions, objects, outside, scopes, selections
from transforms.analysis.facts import Binding, Facts, Frame, Site
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.project import Module, per_module
from transforms.analysis.values import (
    END,
    Class,
    Const,
    Container,
    External,
    Function,
    Guard,
    Package,
    Value,
    nodes_in,
    options_of,
    tick,
)
from transforms.syntax import children_of, per_node, statements_below, walk

_MAX_SITES = 100_000  # of what one entry module calls
_MAX_SITES_IN_ALL = 250_000  # about 1.2 GB
_EVALUATORS = dict.fromkeys(ast.expr.__subclasses__(), expressions.evaluate) | expressions.EVALUATORS
_PLAIN_DECORATORS = ("property", "staticmethod", "classmethod", "add_arg_scope")


class TooLarge(Exception):
    """The program has more paths than the analysis will follow."""

    def __init__(self, entry: str | None, is_uncalled: bool) -> None:
        self.entry = entry  # the path of the entry module that is too large by itself
        self.is_uncalled = is_uncalled  # only with the functions that nothing calls


class Interpreter(Machine):
    def __init__(self, facts: Facts, undecided: set[ast.AST]) -> None:
        super().__init__(facts, undecided)
        self.modules: dict[Module, Frame] = {}
        self.functions: list[Function] = []
        self._entry, self._sites = "", 0
        self._values = facts.values

    def evaluate(self, expr: ast.expr) -> Value:
        site = self.site
        value = _EVALUATORS[type(expr)](self, expr)
        self._values[expr].append((site, value))
        return value

    def call(self, callee: Value, arguments: Arguments, expr: ast.AST, direct: bool = False) -> Value:
        return calls.call(self, callee, arguments, expr, direct)

    def attribute(self, value: Value, name: str, expr: ast.AST) -> Value:
        return objects.attribute(self, value, name, expr)

    def start(self, module: Module, name: str) -> None:
        self._entry, self._sites = module.path, 0
        self._run_module(module, name, None)

    def _run_module(self, module: Module, name: str, importer: Site | None) -> Frame:
        if module not in self.modules:
            frame = self.modules[module] = Frame(module.tree, module)
            frame.attributes["__name__"] = Binding(Const(name))
            self.facts.frames.append(frame)
            self.block(frame, module.tree.body)
            self.site = importer or Site(frame, ast.Pass(lineno=1, col_offset=0), (), ())
        return self.modules[module]

    def load_module(self, location: str) -> Frame | None:
        module = self.facts.project.module_at(location)
        return self._run_module(module, location, self.site) if module else None

    def run_body(self, frame: Frame) -> Value:
        guards = self.guards
        if isinstance(frame.node, ast.Lambda):
            return self.evaluate(frame.node.body)
        falls_through = self.block(frame, frame.node.body)
        self.guards = guards
        if frame.node in _generators(frame.module):
            yielded = self.container("list", frame.returned, exact=False)
            yielded.is_iterator = True
            return yielded
        results = frame.returned + ([self.const(None)] if falls_through else [])
        returns = (site for site in frame.sites if isinstance(site.statement, ast.Return))
        forks = (
            guard for site in returns for guard in site.guards if guard.is_branch and guard not in guards
        )
        return self.choice(results, min((guard.since for guard in forks), default=frame.start))

    def block(self, frame: Frame, statements: list[ast.stmt]) -> bool:
        """Returns whether control may reach the end of the block."""
        sites, is_called = self.facts.sites, self.facts.called_until == END
        for statement in statements:
            site = self.site = Site(frame, statement, self.guards, self.loops)
            sites.append(site)
            frame.sites.append(site)
            self._sites += is_called
            if self._sites > _MAX_SITES or len(sites) > _MAX_SITES_IN_ALL:
                raise TooLarge(self._entry if self._sites > _MAX_SITES else None, is_uncalled=not is_called)
            falls_through, site.end = self.execute(statement), tick()
            if not falls_through:
                return False
        return True

    def execute(self, statement: ast.stmt) -> bool:
        if type(statement) is ast.Assign:
            value = self.evaluate(statement.value)
            for target in statement.targets:
                self.assign(target, value)
        elif type(statement) is ast.Expr:
            self.evaluate(statement.value)
        elif type(statement) is ast.If:
            return self._if(statement)
        elif type(statement) is ast.Return:
            self.frame.returned.append(
                self.evaluate(statement.value) if statement.value else self.const(None)
            )
            return False
        else:
            return self._execute_rarer(statement)
        return True

    def _execute_rarer(self, statement: ast.stmt) -> bool:
        """A class pattern costs several times as much as a test of the type."""
        match statement:
            case ast.Raise() | ast.Assert() | ast.Pass():
                return self._evaluate_parts(statement)
            case ast.AnnAssign(value=source) if source:
                self.assign(statement.target, self.evaluate(source))
            case ast.AugAssign():
                self._augment(statement)
            case ast.For() | ast.While():
                self._loop(statement)
            case ast.With():
                return self._with(statement)
            case ast.Try():
                return self._try(statement)
            case ast.FunctionDef():
                self._define_function(statement)
            case ast.ClassDef():
                self._define_class(statement)
            case ast.Import() | ast.ImportFrom():
                self._import(statement)
            case ast.Global(names) | ast.Nonlocal(names):
                chain = list(self.frame.lexical_chain())
                for name in names:
                    holders = [frame for frame in chain[1:] if name in frame.attributes]
                    is_global = isinstance(statement, ast.Global)
                    self.frame.outer_names[name] = chain[-1] if is_global or not holders else holders[0]
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        key = self.evaluate(target.slice)
                        containers.delete_item(self, self.evaluate(target.value), key, target)
                    else:
                        self.evaluate(target)
            case ast.Match(subject, cases):
                self.evaluate(subject)
                return self.fork(
                    [functools.partial(self.block, self.frame, c.body) for c in cases] + [lambda: True]
                )
            case _:
                return self._evaluate_parts(statement)
        return True

    def _evaluate_parts(self, statement: ast.stmt) -> bool:
        for child in children_of(statement):
            if isinstance(child, ast.expr):
                self.evaluate(child)
        return not isinstance(statement, ast.Raise)

    def assign(self, target: ast.expr, value: Value) -> None:
        if type(target) is ast.Name:
            frame = self.site.frame
            self.store(frame.outer_names.get(target.id, frame), target.id, value, target)
            return
        match target:
            case ast.Attribute(source, name):
                for owner in options_of(self.evaluate(source)):
                    module = self.load_module(owner.location) if isinstance(owner, Package) else None
                    if not self.call_special(owner, f"{name}.setter", [value], target):
                        self.store(module or owner, name, value, target)
            case ast.Subscript(source, index):
                containers.set_item(self, self.evaluate(source), self.evaluate(index), value, target)
            case ast.Starred(inner):
                self.assign(inner, self.container("list", [value], exact=False))
            case ast.Tuple(parts) | ast.List(parts):
                if any(isinstance(part, ast.Starred) for part in parts):
                    values = [containers.any_element(self, value, target) for _ in parts]
                else:
                    values = containers.unpack(self, value, len(parts), target)
                for part, inner_value in zip(parts, values, strict=True):
                    self.assign(part, inner_value)

    def _augment(self, statement: ast.AugAssign) -> None:
        old, operand = self.evaluate(statement.target), self.evaluate(statement.value)
        if isinstance(old, Container) and old.kind == "list" and isinstance(statement.op, ast.Add):
            self.site.mutated.append((old, statement))
            containers.extend(self, old, operand, statement)
        else:
            if isinstance(old, Container) and outside.is_array(old) and not nodes_in(operand):
                self.site.mutated.append((old, statement))
                self.assign(statement.target, old)
                return
            result = expressions.binary(self, statement.op, old, operand, statement)
            self.assign(statement.target, self.opaque() if isinstance(result, Const) else result)

    def _if(self, statement: ast.If) -> bool:
        frame = self.frame
        taken = expressions.decide(self, statement)
        if taken is not None:
            return self.block(frame, statement.body if taken else statement.orelse)
        return self.fork(
            [functools.partial(self.block, frame, body) for body in (statement.body, statement.orelse)]
        )

    def _any_turn(self, loop: ast.For, source: Value) -> Value:
        runs_each = selections.holds_ops(source) and "run" in naming.identifiers(loop)
        return containers.any_element(self, source, loop.iter, is_picked=runs_each)

    def _loop(self, statement: ast.For | ast.While) -> None:
        site, frame, outer_loops = self.site, self.frame, self.loops
        source = self.evaluate(statement.iter) if isinstance(statement, ast.For) else None
        unrolled = source and expressions.iterations(self, source)
        self.loops = (*outer_loops, site)

        def run_once(element: Value | None) -> None:
            self.site = site
            if isinstance(statement, ast.While):
                self.evaluate(statement.test)
            elif source:
                self.assign(statement.target, element or self._any_turn(statement, source))
            self.block(frame, statement.body)

        if unrolled and not any(
            isinstance(node, ast.Break | ast.Continue) for node in statements_below(statement)
        ):
            for element in unrolled:
                run_once(element)
        else:
            before = self._forget_constants(statement)
            # A negative time marks a loop: what it collects is taken to be collected in full.
            with self.guarded(Guard(-tick(), True)):
                run_once(None)
                if self._carries_tensors(frame, before):
                    run_once(None)
            for name, binding in before.items():  # the body may not run at all
                after = frame.attributes.get(name, binding)
                self.site = site
                value = self.opaque() if isinstance(after.value, Const) else after.value
                self.rebind(frame, name, Binding(value, after.writes | binding.writes))
        self.loops = outer_loops
        self.block(frame, statement.orelse)

    def _forget_constants(self, loop: ast.stmt) -> dict[str, Binding]:
        """A constant that the loop assigns is no longer known. Returns the bindings that it assigns."""
        names = _assigned_in(loop)
        before = {name: binding for name, binding in self.frame.attributes.items() if name in names}
        for name, binding in before.items():
            if isinstance(binding.value, Const):
                self.rebind(self.frame, name, Binding(self.opaque(), binding.writes))
        return before

    @staticmethod
    def _carries_tensors(frame: Frame, before: dict[str, Binding]) -> bool:
        """Whether several tensors pass from one iteration to the next, and so may feed each other."""
        now = (frame.attributes.get(name, binding).value for name, binding in before.items())
        changed = [new for new, old in zip(now, before.values(), strict=True) if new is not old.value]
        return sum(any(node.varies for node in nodes_in(value)) for value in changed) > 1

    def _with(self, statement: ast.With) -> bool:
        frame = self.frame
        with contextlib.ExitStack() as stack:
            for item in statement.items:
                entered = stack.enter_context(scopes.entered(self, self.evaluate(item.context_expr), item))
                if item.optional_vars:
                    self.assign(item.optional_vars, entered)
            return self.block(frame, statement.body)

    def _try(self, statement: ast.Try) -> bool:
        site, frame = self.site, self.frame
        falls_through = self.block(frame, statement.body) and self.block(frame, statement.orelse)

        def handle(handler: ast.ExceptHandler) -> bool:
            self.site = site
            if handler.type:
                self.evaluate(handler.type)
            if handler.name:
                self.store(frame, handler.name, self.opaque(), handler)
            return self.block(frame, handler.body)

        self.site = site
        falls_through = self.fork(
            [lambda: falls_through, *(functools.partial(handle, h) for h in statement.handlers)]
        )
        return self.block(frame, statement.finalbody) and falls_through

    def _define_function(self, node: ast.FunctionDef) -> None:
        function = expressions.make_function(self, node)
        self.functions.append(function)
        for part in (each.attr for each in node.decorator_list if isinstance(each, ast.Attribute)):
            if part in ("setter", "deleter"):
                self.store(self.frame, f"{node.name}.{part}", function, node)
                return
        result: Value = function
        for decorator in map(self.evaluate, reversed(node.decorator_list)):
            if not isinstance(decorator, External | Container):
                result = self.call(decorator, Arguments([result]), node)
            elif isinstance(decorator, External):  # outside decorators are taken to keep the meaning
                function.decorators += tuple(
                    name for name in _PLAIN_DECORATORS if decorator.name.endswith(name)
                )
        self.store(self.frame, node.name, result, node)

    def _define_class(self, node: ast.ClassDef) -> None:
        site = self.site
        cls = self.made(Class(node, [self.evaluate(base) for base in node.bases]))
        body = Frame(node, site.frame.module, site.frame, site, attributes=cls.attributes)
        site.callees.append(body)
        first_function = len(self.functions)
        self.block(body, node.body)
        for function in self.functions[first_function:]:
            if function.node in node.body:
                function.owner = cls
        self.site = site
        self.store(site.frame, node.name, cls, node)

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                full = self._find_module(alias.name, 0)
                top = alias.name.partition(".")[0]
                self.store(
                    self.frame,
                    alias.asname or top,
                    full if alias.asname else self._find_module(top, 0),
                    alias,
                )
                continue
            source = self._find_module(statement.module or "", statement.level)
            if alias.name != "*":
                module = self.load_module(source.location) if isinstance(source, Package) else None
                value = self.attribute(source, alias.name, ast.Name(alias.name) if module else alias)
                if isinstance(value, Package):
                    self.load_module(value.location)
                self.store(self.frame, alias.asname or alias.name, value, alias)
            elif isinstance(source, Package) and (module := self.load_module(source.location)):
                for name, binding in list(module.attributes.items()):
                    if not name.startswith("_"):
                        self.rebind(self.frame, name, binding)
            elif isinstance(source, External) and api.is_tensorflow(source.name):
                self._import_all_from_tensorflow(source, alias)

    def _import_all_from_tensorflow(self, source: External, alias: ast.alias) -> None:
        mentioned = {node.id for node in self.frame.module.nodes_of(ast.Name)}
        for name in sorted(mentioned):
            if api.has_own_row(f"{source.name}.{name}"):
                self.store(self.frame, name, self.made(External(f"{source.name}.{name}")), alias)

    def _find_module(self, name: str, level: int) -> Value:
        location = self.facts.project.locate(self.frame.module, name, level)
        if location is None:
            return self.made(External(name))
        self.load_module(location)
        return self.made(Package(location))


@per_module
def _generators(module: Module) -> set[ast.AST]:
    scopes = ast.FunctionDef | ast.Lambda | ast.ClassDef | ast.Module
    return {
        next(outer for outer in module.ancestors(node) if isinstance(outer, scopes))
        for node in module.nodes_of(ast.Yield, ast.YieldFrom)
    }


@per_node
def _assigned_in(loop: ast.AST) -> set[str]:
    return {node.id for node in walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
