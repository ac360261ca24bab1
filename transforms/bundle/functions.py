"""Folds whole units: their scopes, their signatures, and the functions inside them."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from transforms.bundle import syntax
from transforms.bundle.expressions import Folded, Local
from transforms.bundle.facts import FALSE, NONE, TRUE, Read, Reference
from transforms.bundle.statements import Statements, Variable
from transforms.bundle.syntax import Piece, dotted, rebuilt
from transforms.bundle.units import Summary, Unit
from transforms.bundle.usage import ANY_CALL
from transforms.syntax import walk

if TYPE_CHECKING:
    from transforms.bundle.reach import Reach


def fold_unit(reach: Reach, unit: Unit) -> None:
    """Sets the piece, facts and summary of `unit`. Each try leaves out what the last one found unread."""
    unread = unit.unread
    needed: set[Variable] = set()
    while True:
        unit.is_stale = False
        unit.folds += 1
        folder = _Folder(reach, unit, unread, needed)
        piece, summary = folder.whole()
        read = {(fact.scope, fact.name) for fact in folder.facts if isinstance(fact, Read)}
        if unit.is_stale:  # what it relied on has changed while it was folded
            continue
        if read & (folder.elided | unread) - needed:
            needed |= read & (folder.elided | unread)
            unread -= needed
        elif folder.removable - read - unread - needed:
            unread |= folder.removable - read - needed
        elif (folder.has_lost_yield or read - folder.bound) and not unit.is_verbatim:
            unit.is_verbatim = True
            reach.call(unit, ANY_CALL)
        else:
            unit.piece, unit.facts, unit.summary = piece, folder.facts, summary
            return


class _Folder(Statements):
    def __init__(self, reach: Reach, unit: Unit, unread: set[Variable], needed: set[Variable]) -> None:
        super().__init__(reach, unit, unread)
        self._needed = needed
        self.elided: set[Variable] = set()  # targets of `:=` whose value was written in its place
        self.has_lost_yield = False
        self._yields = 0

    def whole(self) -> tuple[Piece | None, Summary]:
        unit, node = self.unit, self.unit.node
        if unit.is_verbatim:
            self.verbatim(node)
            return Piece(node, node), Summary()
        if isinstance(node, ast.FunctionDef):
            return self._own_function(node)
        if isinstance(node, ast.ClassDef) and not unit.owner:
            for each in (*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)):
                self.receiver(each)
            return Piece(node, node), Summary()
        is_plain = isinstance(node, ast.Assign | ast.AnnAssign) and not any(
            n.endswith("__") for n in unit.names
        )
        if (
            unit.owner
            and is_plain
            and not any(self.reach.attributes.is_read(unit.owner, n) for n in unit.names)
        ):
            return None, Summary()
        return self.block([node])[0], Summary()

    def _own_function(self, node: ast.FunctionDef) -> tuple[Piece, Summary]:
        unit = self.unit
        if "nonlocal" in unit.definition.text_of(node):
            self.volatile = {n for each in walk(node) if isinstance(each, ast.Nonlocal) for n in each.names}
        self.in_class_body = False
        with self._scope_of(node):
            for name, value in unit.values.items():
                if value and name not in self.volatile:
                    self.locals[name] = self.locals[name]._replace(value=value)
            if unit.owner and unit.positional and "staticmethod" not in unit.decorators:
                self.locals[unit.positional[0]] = self.locals[unit.positional[0]]._replace(owner=unit.owner)
            body = self._body(node)
            results = {*self.results, *([] if self.has_ended else [NONE])}
            is_plain = not self._yields and not unit.decorators
            has_effect = bool(self.effects)
        for fact in self.facts:
            if (
                isinstance(fact, Read)
                and fact.may_be_argument
                and fact.scope is node
                and fact.name in unit.values
            ):
                self.reach.keep_parameter(unit, fact.name)
        self.in_class_body = unit.owner is not None
        header = self._header(node, unit.kept | set(_starred(node.args)))
        result = results.pop() if is_plain and len(results) == 1 else None
        summary = Summary(result, has_effect, _only_called(body) if is_plain else None)
        return Piece(node, header, [("body", body)]), summary

    def _body(self, node: ast.FunctionDef) -> list[Piece]:
        body = self.block(node.body)
        self.has_lost_yield |= not self._yields and syntax.has_yield(node, self.unit.definition)
        last = body[-1].node if body else None
        if isinstance(last, ast.Return) and last.value is None:
            return body[:-1]
        return self._without_last_variable(self._without_last_function(body))

    def _without_last_variable(self, body: list[Piece]) -> list[Piece]:
        """`x = value` and `return x` become `return value`, if what stood between them has gone."""
        match [piece.node for piece in body[-2:]]:
            case [ast.Assign([ast.Name(name)], value), ast.Return(ast.Name(returned))] if name == returned:
                scope = self.locals[name].scope if name in self.locals else None
                reads = [fact for fact in self.facts if isinstance(fact, Read) and fact[:2] == (scope, name)]
                if len(reads) == 1 and scope and self.bindings(scope)[name] == 1 and not self.volatile:
                    return [*body[:-2], Piece(body[-2].source, ast.Return(value), [], body[-2].hoisted_from)]
        return body

    def _without_last_function(self, body: list[Piece]) -> list[Piece]:
        """`def f(): ...` and `return f()` become the body of `f`, if `recorded(f)` has come down to that."""
        if len(body) < 2 or not isinstance(inner := body[-2].source, ast.FunctionDef):
            return body
        reads = [fact for fact in self.facts if isinstance(fact, Read) and fact.name == inner.name]
        is_simple = not (syntax.parameters(inner.args) or inner.decorator_list or self.volatile)
        if _only_called(body[-1:]) != inner.name or body[-1].node is body[-1].source or len(reads) > 1:
            return body
        if (
            not is_simple
            or self.bindings(inner).keys() & self.locals.keys()
            or syntax.has_yield(inner, self.unit.definition)
        ):
            return body
        for name in syntax.names_in(inner.returns) if inner.returns else ():
            with contextlib.suppress(ValueError):
                self.facts.remove(Reference(name, escapes=False))
        return body[:-2] + [piece for piece in body[-2].blocks[0][1] if not syntax.is_docstring(piece.node)]

    def _header(self, node: ast.FunctionDef, kept: set[str] | None) -> ast.FunctionDef:
        decorators = [self.fold(each).node for each in node.decorator_list]
        returns = node.returns and self.annotation(node.returns)
        return rebuilt(
            node, args=self._signature(node.args, kept), decorator_list=decorators, returns=returns
        )

    def _signature(self, old: ast.arguments, kept: set[str] | None) -> ast.arguments:
        def typed(parameter: ast.arg) -> ast.arg:
            annotation = parameter.annotation and self.annotation(parameter.annotation)
            return (
                parameter if annotation is parameter.annotation else rebuilt(parameter, annotation=annotation)
            )

        def left_of(parameters: list[ast.arg]) -> list[ast.arg]:
            return [typed(each) for each in parameters if kept is None or each.arg in kept]

        first, named = left_of(old.posonlyargs), left_of(old.kwonlyargs)
        either = left_of(old.args)
        if kept is not None and self.unit.is_public:
            # After a gap, a positional argument meant for a parameter that is gone would go to the next one.
            gap = next((i for i, each in enumerate(old.args) if each.arg not in kept), len(either))
            either, named = either[:gap], either[gap:] + named
        present = {each.arg for each in (*first, *either, *named)}
        values = {
            name: self.fold(each).node for name, each in syntax.defaults(old).items() if name in present
        }
        return rebuilt(
            old,
            posonlyargs=first,
            args=either,
            vararg=old.vararg and typed(old.vararg),
            kwonlyargs=named,
            kwarg=old.kwarg and typed(old.kwarg),
            defaults=[values[each.arg] for each in (*first, *either) if each.arg in values],
            kw_defaults=[values.get(each.arg) for each in named],
        )

    @contextlib.contextmanager
    def _scope_of(self, node: ast.FunctionDef | ast.Lambda) -> Iterator[None]:
        """Enters a function. It may run at any later time, and has no effect until then."""
        outer = self.locals, self.effects, self.results, self._yields, self.has_ended
        self.locals = self._as_seen_later()
        self.results, self._yields = [], 0
        statements = node.body if isinstance(node, ast.FunctionDef) else []
        borrowed = {name for each in statements if isinstance(each, ast.Nonlocal) for name in each.names}
        self.locals |= dict.fromkeys(self.bindings(node).keys() - borrowed, Local(node, is_bound=False))
        starred = _starred(node.args)
        for parameter in syntax.parameters(node.args):
            owner = self.reach.catalogue.annotated_class(self.part, parameter.annotation)
            owner = None if parameter.arg in starred else owner
            self.declared[node, parameter.arg] = owner
            self.locals[parameter.arg] = Local(node, None, owner, may_be_argument=True)
            self.bound.add((node, parameter.arg))
        yield
        self.locals, self.effects, self.results, self._yields, self.has_ended = outer

    def _as_seen_later(self) -> dict[str, Local]:
        variables = dict(self.locals)
        for name, local in self.locals.items():
            is_parameter = self._is_parameter(local.scope, name)
            if not local.is_bound or self.bindings(local.scope)[name] + is_parameter > 1:
                variables[name] = Local(
                    local.scope, None, self.declared.get((local.scope, name)), is_parameter
                )
        return variables

    def _is_parameter(self, scope: ast.AST, name: str) -> bool:
        return scope is self.unit.node and name in self.unit.values

    def _inner_function(self, node: ast.FunctionDef) -> list[Piece]:
        return [self._function_inside(node)] if self.bind(node.name, may_go=not node.decorator_list) else []

    def _function_inside(self, node: ast.FunctionDef) -> Piece:
        header = self._header(node, None)
        with self._scope_of(node):
            return Piece(node, header, [("body", self._body(node))])

    def _inner_class(self, node: ast.ClassDef) -> list[Piece]:
        """It keeps all its members, as its base is not known."""
        for each in (*node.decorator_list, *node.bases, *node.keywords):
            self.verbatim(each)
        for owner in filter(None, map(self.class_named, node.bases)):
            self.reach.keep_whole(owner)
        self.bind(node.name)
        self.effects += 1
        outer, self.in_inner_class = self.in_inner_class, True
        members = []
        for member in node.body:
            for name in syntax.own_bindings(member):
                self.reach.attributes.store(None, name, None)
            if isinstance(member, ast.FunctionDef):
                members.append(self._function_inside(member))
            else:
                self.verbatim(member)
                members.append(Piece(member, member))
        self.in_inner_class = outer
        return [Piece(node, node, [("body", members)])]

    def _nonlocal(self, node: ast.Nonlocal) -> list[Piece]:
        self.facts += [Read(self.locals[name].scope, name, True) for name in node.names]
        return [Piece(node, node)]

    def _lambda(self, node: ast.Lambda) -> Folded:
        arguments = self._signature(node.args, None)
        with self._scope_of(node):
            return Folded(rebuilt(node, args=arguments, body=self.value(node.body).node))

    def _walrus(self, node: ast.NamedExpr) -> Folded:
        mark, name = self.mark(), node.target.id
        folded, old = self.value(node.value), self.locals[name]
        variable = old.scope, name
        # It may be skipped, so it decides the value only of a variable that has no other.
        is_only = self.bindings(old.scope)[name] == 1 and not old.may_be_argument
        is_known = is_only and folded.value in (NONE, FALSE, TRUE) and self.is_pure_since(mark)
        if is_known and variable not in self._needed:
            self.locals[name] = Local(old.scope, folded.value)
            self.elided.add(variable)
            return folded
        stays = self.bind(name, Folded(node, None, folded.owner) if is_only else None, may_go=True)
        self.locals[name] = self.locals[name]._replace(may_be_argument=old.may_be_argument)
        if not stays:
            return folded
        self.effects += 1
        return Folded(rebuilt(node, value=folded.node), None, folded.owner)

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Folded:
        self._yields += 1
        if node.value or "contextlib.contextmanager" not in self.unit.decorators:
            self.effects += 1
        return Folded(rebuilt(node, value=node.value and self.value(node.value).node))

    def _comprehension(self, node: Any) -> Folded:
        if self.bindings(node):
            return self._binding_comprehension(node)
        first = self.fold(node.generators[0].iter).node
        outer = self.locals
        self.locals = self._as_seen_later() if isinstance(node, ast.GeneratorExp) else dict(outer)
        for name in (name for loop in node.generators for name in syntax.target_names(loop.target)):
            self.locals[name] = Local(node)
            self.bound.add((node, name))
        loops: list[ast.comprehension] = []
        for loop in node.generators:
            members = self.fold(loop.iter).node if loops else first
            tests = [test.node for test in map(self.test, loop.ifs) if test.value != TRUE]
            loops.append(rebuilt(loop, iter=members, ifs=tests))
        names = ("key", "value") if isinstance(node, ast.DictComp) else ("elt",)
        node = rebuilt(
            node, generators=loops, **{name: self.value(getattr(node, name)).node for name in names}
        )
        self.locals = outer
        return Folded(node)

    def _binding_comprehension(self, node: ast.expr) -> Folded:
        """One that assigns variables of the function, any number of times."""
        self.verbatim(node)
        self.effects += 1
        for name in self.bindings(node):
            self.bound.add((self.locals[name].scope, name))
        self.locals = self.forgetting(self.bindings(node), self.locals)
        return Folded(node)

    _STATEMENT_FOLDERS = Statements._STATEMENT_FOLDERS | {
        ast.FunctionDef: _inner_function,
        ast.ClassDef: _inner_class,
        ast.Nonlocal: _nonlocal,
    }
    _FOLDERS = Statements._FOLDERS | {
        ast.Lambda: _lambda,
        ast.NamedExpr: _walrus,
        ast.Yield: _yield,
        ast.YieldFrom: _yield,
    }
    _FOLDERS |= dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension)


def _starred(arguments: ast.arguments) -> list[str]:
    return [each.arg for each in (arguments.vararg, arguments.kwarg) if each]


def _only_called(body: list[Piece]) -> str | None:
    """`f`, if `body` is `return f()`."""
    nodes = [piece.node for piece in body if not syntax.is_docstring(piece.node)]
    call = nodes[0].value if len(nodes) == 1 and isinstance(nodes[0], ast.Return) else None
    return dotted(call.func) if isinstance(call, ast.Call) and not (call.args or call.keywords) else None
