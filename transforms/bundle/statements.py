"""Folds statements: leaves out branches that are never taken, and assignments that nothing reads."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeGuard

from transforms.bundle import protocols, syntax
from transforms.bundle.calls import Calls
from transforms.bundle.expressions import Folded, Local
from transforms.bundle.facts import NONE, Known, Use
from transforms.bundle.syntax import Piece, dotted, rebuilt
from transforms.bundle.units import Class, Unit
from transforms.bundle.usage import ANY_CALL

if TYPE_CHECKING:
    from transforms.bundle.reach import Reach

Variable = tuple[ast.AST, str]  # its scope and name


class Statements(Calls):
    def __init__(self, reach: Reach, unit: Unit, unread: set[Variable]) -> None:
        super().__init__(reach, unit)
        self.unread = unread  # as an earlier try found
        self.bound: set[Variable] = set()
        self.removable: set[Variable] = set()  # bound by something that could go
        self.declared: dict[Variable, Class | None] = {}
        self.volatile: set[str] = set()  # names that an inner function assigns
        self.results: list[Known | None] = []
        self.has_ended = False  # nothing after this point runs

    def bindings(self, node: ast.AST) -> Counter[str]:
        return syntax.bindings(node, self.unit.definition)

    def block(self, statements: list[ast.stmt]) -> list[Piece]:
        pieces: list[Piece] = []
        self.has_ended = False
        for node in statements:
            pieces += self._STATEMENT_FOLDERS.get(type(node), Statements._other)(self, node)
            if self.has_ended:
                break
        return pieces

    def bind(self, name: str, folded: Folded | None = None, may_go: bool = False) -> bool:
        """Gives a local variable its value, and says whether the binding must stay."""
        if name not in self.locals:  # in a module or a class
            return True
        scope = self.locals[name].scope
        value, owner = folded[1:] if folded and name not in self.volatile else (None, None)
        self.locals[name] = Local(scope, value, self.declared.get((scope, name)) or owner)
        if may_go:
            self.removable.add((scope, name))
            if (scope, name) in self.unread:
                return False
        self.bound.add((scope, name))
        return True

    def forgetting(self, names: Any, variables: dict[str, Local]) -> dict[str, Local]:
        """`variables`, where those with these names may have been assigned anything."""
        return variables | {
            name: Local(old.scope, None, self.declared.get((old.scope, name)), old.may_be_argument)
            for name in names
            if (old := variables.get(name))
        }

    def _other(self, node: ast.stmt) -> list[Piece]:
        self.verbatim(node)
        for name in [*syntax.own_bindings(node), *self.bindings(node)]:
            self.bind(name)
        self.has_ended = isinstance(node, ast.Break | ast.Continue)
        return [Piece(node, node)]

    def _expression(self, node: ast.Expr) -> list[Piece]:
        if isinstance(node.value, ast.Constant):
            return [Piece(node, node)]
        mark = self.mark()
        value = self.fold(node.value).node
        if self.is_pure_since(mark) and not isinstance(value, ast.Yield):
            if value is not node.value or self._calls_own_function(node.value):
                self.take_facts_since(mark)
                return []
            self.effects += 1  # it was written for the error that it may raise
        return [Piece(node, rebuilt(node, value=value))]

    def _calls_own_function(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Call) and dotted(node.func) in self.part.visible

    def _assignment(self, node: ast.Assign) -> list[Piece]:
        first, source = node.targets[0], node.value
        if len(node.targets) == 1 and _is_plain_tuple(first) and _is_plain_tuple(source):
            return self._parallel_assignment(node, first, source)
        mark = self.mark()
        folded = self.value(source)
        is_pure = self.is_pure_since(mark)
        if len(node.targets) == 1 and self._is_same_local(first, folded.node):
            self.take_facts_since(mark)  # it has come down to `x = x`
            return []
        targets = [kept for target in node.targets if (kept := self._target(target, folded, may_go=True))]
        if targets:
            return [Piece(node, rebuilt(node, targets=targets, value=folded.node))]
        if is_pure:
            self.take_facts_since(mark)
        return [] if is_pure else [Piece(node, ast.Expr(folded.node))]

    def _is_same_local(self, target: ast.expr, value: ast.expr) -> bool:
        return type(target) is ast.Name and target.id in self.locals and target.id == getattr(value, "id", "")

    def _parallel_assignment(self, node: ast.Assign, targets: ast.Tuple, sources: ast.Tuple) -> list[Piece]:
        values = []
        for source in sources.elts:
            mark = self.mark()
            values.append((self.value(source), self.is_pure_since(mark), self.take_facts_since(mark)))
        left, right = [], []
        for target, (folded, is_pure, facts) in zip(targets.elts, values, strict=True):
            if is_pure and self._is_same_local(target, folded.node):
                continue
            kept = self._target(target, folded, may_go=True)
            if kept or not is_pure:
                left.append(kept or ast.Name("_"))
                right.append(folded.node)
                self.facts += facts
        if len(left) == 1:
            is_unused = dotted(left[0]) == "_"
            return [
                Piece(node, ast.Expr(right[0]) if is_unused else rebuilt(node, targets=left, value=right[0]))
            ]
        changed = rebuilt(node, targets=[rebuilt(targets, elts=left)], value=rebuilt(sources, elts=right))
        return [Piece(node, changed)] if left else []

    def _update(self, node: ast.AugAssign) -> list[Piece]:
        self.verbatim(node.target)
        value = self.value(node.value, is_operand=True).node
        self.bind(dotted(node.target))
        self.effects += 1
        return [Piece(node, rebuilt(node, value=value))]

    def _declaration(self, node: ast.AnnAssign) -> list[Piece]:
        if local := self.locals.get(name := dotted(node.target)):
            self.declared[local.scope, name] = self.reach.catalogue.annotated_class(
                self.part, node.annotation
            )
        mark = self.mark()
        folded = self.value(node.value) if node.value else None
        is_pure = self.is_pure_since(mark)
        target = self._target(node.target, folded, may_go=True) if folded else node.target
        if target:
            annotation = self.annotation(node.annotation)
            return [
                Piece(node, rebuilt(node, target=target, annotation=annotation, value=folded and folded.node))
            ]
        if folded and not is_pure:
            return [Piece(node, ast.Expr(folded.node))]
        self.take_facts_since(mark)
        return []

    def _target(self, node: ast.expr, folded: Folded | None, may_go: bool = False) -> ast.expr | None:
        """What is left of the target of an assignment."""
        if isinstance(node, ast.Name):
            return node if self.bind(node.id, folded, may_go) else None
        if isinstance(node, ast.Tuple | ast.List):
            return rebuilt(node, elts=[self._target(each, None) for each in node.elts])
        if isinstance(node, ast.Starred):
            return rebuilt(node, value=self._target(node.value, None))
        if (
            may_go
            and isinstance(node, ast.Subscript)
            and getattr(node.value, "attr", "") in protocols.INDEXES
        ):
            return self._index_entry(node)
        if not isinstance(node, ast.Attribute):
            self.effects += 1
            return self.fold(node).node
        mark, name, attributes = self.mark(), node.attr, self.reach.attributes
        receiver, _, owner = self.receiver(node.value)
        attributes.store(owner, name, folded and folded.value)
        is_spare = may_go and folded and self.is_pure_since(mark) and self._may_go_unread(owner, name, folded)
        if is_spare and not attributes.is_read(owner, name):
            self.take_facts_since(mark)
            return None
        if protocols.CLASS_DECORATOR not in self.unit.names:
            self.facts.append(Use(name, owner, ANY_CALL, is_read=False))
        self.effects += 1
        return rebuilt(node, value=receiver)

    def _index_entry(self, node: Any) -> ast.expr | None:
        if not self.reach.attributes.is_read(None, node.value.attr):
            return None
        self.effects += 1
        return self.fold(node).node

    def _may_go_unread(self, owner: Class | None, name: str, folded: Folded) -> bool:
        """An attribute that nothing reads may still keep an object alive, or be a property."""
        if owner is None:
            return name in protocols.OWN_MARKS
        if self.reach.is_method(owner, name):
            return False
        node = folded.node
        is_empty = not (node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", True))
        return bool(folded.value) or is_empty or name in owner.plain_attributes

    def _return(self, node: ast.Return) -> list[Piece]:
        folded = self.value(node.value) if node.value else None
        self.results.append(folded.value if folded else NONE)
        self.has_ended = True
        return [Piece(node, rebuilt(node, value=folded and folded.node))]

    def _raise(self, node: ast.Raise) -> list[Piece]:
        error, cause = (each and self.fold(each).node for each in (node.exc, node.cause))
        self.effects += 1
        self.has_ended = True
        return [Piece(node, rebuilt(node, exc=error, cause=cause))]

    def _if(self, node: ast.If) -> list[Piece]:
        mark = self.mark()
        test, known, _ = self.test(node.test)
        if known:
            return _hoisted(self.block(node.body), node) if known.value else self.block(node.orelse)
        before, blocks, outcomes = self.locals, [], []
        for statements in (node.body, node.orelse):
            self.locals = dict(before)
            blocks.append(self.block(statements))
            outcomes += [] if self.has_ended else [self.locals]
        self.has_ended = not outcomes
        if outcomes:
            self.locals = {name: _joined(local, outcomes[-1][name]) for name, local in outcomes[0].items()}
        body, orelse = blocks
        if not body and not orelse and self.is_pure_since(mark):
            self.take_facts_since(mark)
            return []
        if orelse and not body:
            test, body, orelse = _negated(test), orelse, []
        return [Piece(node, rebuilt(node, test=test), [("body", body), ("orelse", orelse)])]

    def _loop(self, node: ast.For | ast.While) -> list[Piece]:
        header: ast.For | ast.While = node
        if isinstance(node, ast.For):
            mark = self.mark()
            members = self.fold(node.iter).node
            if isinstance(members, ast.Tuple | ast.List) and not members.elts:
                self.take_facts_since(mark)
                return self.block(node.orelse)
        anywhere = self.forgetting([*self.bindings(node), *syntax.own_bindings(node)], self.locals)
        self.locals = dict(anywhere)
        if isinstance(node, ast.For):
            header = rebuilt(node, iter=members, target=self._target(node.target, None))
        elif not isinstance(node.test, ast.Constant):
            header = rebuilt(node, test=self.test(node.test).node)
        self.effects += 1
        blocks = [(name, self._block_from(anywhere, getattr(node, name))) for name in ("body", "orelse")]
        self.locals, self.has_ended = anywhere, False
        return [Piece(node, header, blocks)]

    def _block_from(self, variables: dict[str, Local], statements: list[ast.stmt]) -> list[Piece]:
        self.locals = dict(variables)
        return self.block(statements)

    def _with(self, node: ast.With) -> list[Piece]:
        items = []
        for item in node.items:
            mark = self.mark()
            context = self.fold(item.context_expr).node
            is_null = isinstance(context, ast.Call) and dotted(context.func) == "contextlib.nullcontext"
            if (
                not item.optional_vars
                and self.is_pure_since(mark)
                and (is_null or context in self.idle_contexts)
            ):
                self.take_facts_since(mark)
                continue
            self.effects += 1
            target = item.optional_vars and self._target(item.optional_vars, None, may_go=True)
            items.append(rebuilt(item, context_expr=context, optional_vars=target))
        if not items:
            return _hoisted(self.block(node.body), node)
        afterwards = self.forgetting(self.bindings(node), self.locals)  # a context may swallow an error
        body = self.block(node.body)
        self.locals, self.has_ended = afterwards, False
        return [Piece(node, rebuilt(node, items=items), [("body", body)])]

    def _try(self, node: ast.Try) -> list[Piece]:
        anywhere = self.forgetting(self.bindings(node), self.locals)
        mark = self.mark()
        body = self.block(node.body)
        cannot_raise = self.mark() == mark and all(isinstance(each.node, ast.Assign) for each in body)
        orelse = [] if self.has_ended else self.block(node.orelse)
        if cannot_raise and not node.finalbody:
            return _hoisted(body + orelse, node)
        ends, handlers = [self.has_ended], []
        for handler in node.handlers:
            self.locals = dict(anywhere)
            caught = handler.type and self.fold(handler.type).node
            name = handler.name if handler.name and self.bind(handler.name, may_go=True) else None
            changed = rebuilt(handler, type=caught, name=name)
            handlers.append(Piece(handler, changed, [("body", self.block(handler.body))]))
            ends.append(self.has_ended)
        last = self._block_from(anywhere, node.finalbody)
        self.locals, self.has_ended = anywhere, self.has_ended or all(ends)
        if not handlers and not last:
            return _hoisted(body, node)
        blocks = [("body", body), ("handlers", handlers), ("orelse", orelse), ("finalbody", last)]
        return [Piece(node, node, blocks)]

    _STATEMENT_FOLDERS: ClassVar[dict[type, Callable[[Any, Any], list[Piece]]]] = {
        ast.Expr: _expression,
        ast.Assign: _assignment,
        ast.AnnAssign: _declaration,
        ast.AugAssign: _update,
        ast.Return: _return,
        ast.Raise: _raise,
        ast.If: _if,
        ast.For: _loop,
        ast.While: _loop,
        ast.With: _with,
        ast.Try: _try,
    }


def _is_plain_tuple(node: ast.expr) -> TypeGuard[ast.Tuple]:
    return isinstance(node, ast.Tuple) and not any(isinstance(each, ast.Starred) for each in node.elts)


def _hoisted(pieces: list[Piece], source: ast.stmt) -> list[Piece]:
    for first in pieces[:1]:
        first.hoisted_from = source
    return pieces


def _joined(one: Local, other: Local) -> Local:
    if one is other or not other.is_bound:
        return one
    if not one.is_bound:
        return other
    value = one.value if one.value == other.value else None
    owner = one.owner if one.owner is other.owner else None
    return Local(one.scope, value, owner, one.may_be_argument or other.may_be_argument)


def _negated(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return test.operand
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], ast.Is | ast.IsNot):
        return rebuilt(test, ops=[ast.IsNot() if isinstance(test.ops[0], ast.Is) else ast.Is()])
    return ast.UnaryOp(ast.Not(), test)
