"""Folds expressions: works out those that are the same in every run, and notes what the others use."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from transforms.bundle import protocols, syntax
from transforms.bundle.facts import FALSE, NONE, TRUE, Fact, Known, Read, Reference, Use, constant
from transforms.bundle.syntax import dotted, rebuilt
from transforms.bundle.units import Class, Unit
from transforms.bundle.usage import ANY_CALL

if TYPE_CHECKING:
    from transforms.bundle.reach import Reach

_ORDERINGS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ANY = ast.Name("Any")


class Folded(NamedTuple):
    node: ast.expr
    value: Known | None = None
    owner: Class | None = None  # the class that it is, or is an instance of


class Local(NamedTuple):
    """A variable at one point of a function."""

    scope: ast.AST
    value: Known | None = None
    owner: Class | None = None
    may_be_argument: bool = False
    is_bound: bool = True


Mark = tuple[int, int]  # how many facts and effects there were


class Expressions:
    def __init__(self, reach: Reach, unit: Unit) -> None:
        self.reach, self.unit, self.part = reach, unit, unit.definition.part
        self.locals: dict[str, Local] = {}
        self.facts: list[Fact] = []
        self.effects = 0
        self.in_class_body = unit.owner is not None
        self.in_inner_class = False

    def mark(self) -> Mark:
        return len(self.facts), self.effects

    def is_pure_since(self, mark: Mark) -> bool:
        return self.effects == mark[1]

    def take_facts_since(self, mark: Mark) -> list[Fact]:
        taken = self.facts[mark[0] :]
        del self.facts[mark[0] :]
        return taken

    def fold(self, node: ast.expr) -> Folded:
        """`node` with its parts folded. It stays itself, even if its value is known."""
        return self._FOLDERS.get(type(node), Expressions.verbatim)(self, node)

    def value(self, node: ast.expr, is_operand: bool = False) -> Folded:
        """The same, but None, True, False and the default of a parameter are written out."""
        mark = len(self.facts), self.effects
        folded = self._FOLDERS.get(type(node), Expressions.verbatim)(self, node)
        known = folded.value
        if known is None or isinstance(folded.node, ast.Constant) or not self.is_pure_since(mark):
            return folded
        if known in (NONE, FALSE, TRUE):
            return folded if is_operand else self.literal(known.value, mark)  # `x + None` would puzzle
        name = dotted(folded.node)
        if known.kind in (str, object) and known == self.unit.default_values.get(name):
            self.take_facts_since(mark)
            return self.fold(self.unit.defaults[name])
        return folded

    def literal(self, value: bool | None, since: Mark) -> Folded:
        """`value` in the place of what was folded `since`."""
        self.take_facts_since(since)
        return Folded(ast.Constant(value), Known(type(value), value))

    def test(self, node: ast.expr) -> Folded:
        """`node` where only its truth counts. It has a value only if it can be left out."""
        mark = self.mark()
        folded = self._boolean(node, is_test=True) if isinstance(node, ast.BoolOp) else self.fold(node)
        if folded.value is not None and self.is_pure_since(mark):
            return self.literal(bool(folded.value.value), mark)
        return Folded(folded.node)

    def receiver(self, node: ast.expr) -> Folded:
        """Folds what stands before a dot. Naming a class there does not let its constructor escape."""
        if owner := self.class_named(node):
            self.facts.append(Reference(owner.name, escapes=False))
            self.reach.add_class(owner)
            return Folded(node, None, owner)
        return self.fold(node)

    def class_named(self, node: ast.expr) -> Class | None:
        if isinstance(node, ast.Name) and node.id not in self.locals:
            return self.reach.catalogue.class_named(self.part, node.id)
        return None

    def imported(self, node: ast.expr) -> str:
        """`node` as text, if it is a name from a library, such as `tf.nn.relu`."""
        text = dotted(node)
        root = text.partition(".")[0]
        return text if root in self.part.imports and root not in self.locals else ""

    def annotation(self, node: ast.expr) -> ast.expr:
        references, classes = self.reach.catalogue.mentioned_in(self.part, node)
        if classes and not all(map(self.reach.has_instances, classes)):
            return self.annotation(_ANY)
        self.facts += references
        return node

    def verbatim(self, node: Any) -> Folded:
        """Leaves `node` as it is, and assumes the most of all that it names."""
        nodes = syntax.nodes_in(node)
        own = {each.arg for each in nodes if isinstance(each, ast.arg)}
        own |= {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        for each in nodes:
            if isinstance(each, ast.Name) and (each.id in self.locals or each.id not in own):
                self._name(each)
            elif isinstance(each, ast.Attribute) and not self.imported(each):
                local = self.locals.get(name := dotted(each.value))
                owner = local.owner if local and name not in own else None
                self.facts.append(Use(each.attr, owner, ANY_CALL))
                if not isinstance(each.ctx, ast.Load):
                    self.reach.attributes.store(owner, each.attr, None)
            elif isinstance(each, ast.Call | ast.stmt):
                self.effects += 1
            elif (text := syntax.string(each)) is not None:
                self.facts.append(text)
                if text.isidentifier() and not isinstance(node, ast.JoinedStr):  # as for getattr
                    self.facts.append(Use(text, None, ANY_CALL))
        return Folded(node)

    def _name(self, node: ast.Name) -> Folded:
        name = node.id
        if local := self.locals.get(name):
            self.facts.append(Read(local.scope, name, local.may_be_argument))
            return Folded(node, local.value, local.owner)
        if self.in_class_body and self.unit.owner and name in self.unit.owner.members:
            self.facts.append(Use(name, self.unit.owner, ANY_CALL))
        self.facts.append(Reference(name, escapes=True))
        found = self.reach.catalogue.named(self.part, name) if name in self.part.visible else None
        if not isinstance(found, Unit) or found.is_function:
            return Folded(node)
        if owner := self.reach.catalogue.declared_class(found.definition.part, found.node):
            self.reach.follow(found)
        return Folded(node, constant(node, self.reach.parts, self.part), owner)

    def _literal(self, node: ast.Constant) -> Folded:
        if isinstance(node.value, str):
            self.facts.append(node.value)
        return _folded_literal(node)

    def _attribute(self, node: ast.Attribute) -> Folded:
        if text := self.imported(node):
            self.facts.append(Reference(text.partition(".")[0], escapes=False))
            return Folded(node, constant(node, self.reach.parts, self.part))
        receiver, _, owner = self.receiver(node.value)
        if protocols.CLASS_DECORATOR not in self.unit.names:
            self.facts.append(Use(node.attr, owner, ANY_CALL))
        if self.class_named(node.value) and (known := constant(node, self.reach.parts, self.part)):
            return Folded(node, known)
        if receiver is not node.value:
            node = rebuilt(node, value=receiver)
        if node.attr == "__dict__" and protocols.HARMLESS_REFLECTION.isdisjoint(self.unit.names):
            self.reach.attributes.open(owner)
        if owner is None or node.attr == "__class__":
            return Folded(node, None, owner)
        return Folded(node, self.reach.attributes.value(owner, node.attr), owner.attribute_class(node.attr))

    def _subscript(self, node: ast.Subscript) -> Folded:
        return Folded(rebuilt(node, value=self.fold(node.value).node, slice=self.value(node.slice).node))

    def _composite(self, node: ast.expr) -> Folded:
        fields: dict[str, Any] = {}
        for name, old in ast.iter_fields(node):
            if isinstance(old, ast.expr):
                fields[name] = self.value(old, is_operand=isinstance(node, ast.BinOp)).node
            elif isinstance(old, list):
                fields[name] = [each and self.value(each).node for each in old]
        if "elts" in fields:
            fields["elts"] = [each for each in fields["elts"] if not syntax.spreads_nothing(each)]
        return Folded(rebuilt(node, **fields))

    def _boolean(self, node: ast.BoolOp, is_test: bool = False) -> Folded:
        deciding, start = isinstance(node.op, ast.Or), self.mark()
        kept: list[Folded] = []
        for operand in node.values:
            mark = self.mark()
            folded = self.test(operand) if is_test else self.value(operand)
            if folded.value is None or not self.is_pure_since(mark):
                kept.append(folded)
            elif bool(folded.value.value) == deciding:
                if is_test and self.is_pure_since(start):
                    return self.literal(deciding, start)
                kept.append(folded)
                break
            elif operand is node.values[-1] and not (is_test and kept):
                kept.append(folded)
            else:
                self.take_facts_since(mark)
        return kept[0] if len(kept) == 1 else Folded(rebuilt(node, values=[each.node for each in kept]))

    def _unary(self, node: ast.UnaryOp) -> Folded:
        if not isinstance(node.op, ast.Not):
            return self._composite(node)
        operand, known, _ = self.test(node.operand)
        return Folded(rebuilt(node, operand=operand), known and Known(bool, not known.value))

    def _conditional(self, node: ast.IfExp) -> Folded:
        test, known, _ = self.test(node.test)
        if known:
            return self.fold(node.body if known.value else node.orelse)
        body, orelse = self.value(node.body), self.value(node.orelse)
        if body.value == NONE and _tests_for_none(test, orelse.node) and isinstance(body.node, ast.Constant):
            return orelse
        node = rebuilt(node, test=test, body=body.node, orelse=orelse.node)
        value = body.value if body.value == orelse.value else None
        return Folded(node, value, body.owner if body.owner is orelse.owner else None)

    def _comparison(self, node: ast.Compare) -> Folded:
        is_identity = not syntax.IDENTITY_TESTS.isdisjoint(map(type, node.ops))
        fold = self.fold if is_identity else self.value  # Python warns of `"text" is x`
        left, *rights = map(fold, (node.left, *node.comparators))
        if len(rights) == 1 and isinstance(node.ops[0], ast.Eq):
            for side, other in ((left, rights[0]), (rights[0], left)):
                if syntax.is_literal(side.node, True) and syntax.is_identity_test(other.node):
                    return other
        node = rebuilt(node, left=left.node, comparators=[each.node for each in rights])
        result = _compared(left.value, node.ops[0], rights[0]) if left.value and len(rights) == 1 else None
        return Folded(node, None if result is None else Known(bool, result))

    _FOLDERS: ClassVar[dict[type, Callable[[Any, Any], Folded]]] = {
        ast.Name: _name,
        ast.Constant: _literal,
        ast.Attribute: _attribute,
        ast.BoolOp: _boolean,
        ast.UnaryOp: _unary,
        ast.Compare: _comparison,
        ast.IfExp: _conditional,
        ast.Subscript: _subscript,
        **dict.fromkeys(
            (ast.BinOp, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Starred, ast.Slice), _composite
        ),
    }


@functools.cache
def _folded_literal(node: ast.Constant) -> Folded:
    return Folded(node, Known(type(node.value), node.value))


def _tests_for_none(test: ast.expr, name: ast.expr) -> bool:
    """Whether `test` is `name is None`."""
    if not (isinstance(test, ast.Compare) and isinstance(name, ast.Name) and dotted(test.left) == name.id):
        return False
    return (
        isinstance(test.ops[0], ast.Is)
        and syntax.is_identity_test(test)
        and syntax.is_literal(test.comparators[0], None)
    )


def _compared(left: Known, op: ast.cmpop, right: Folded) -> bool | None:
    if isinstance(op, ast.In | ast.NotIn):
        members = right.node.elts if isinstance(right.node, ast.Tuple) else None
        if members is None or left.kind is object or not all(isinstance(m, ast.Constant) for m in members):
            return None
        return (left.value in ast.literal_eval(right.node)) == isinstance(op, ast.In)
    if (other := right.value) is None:
        return None
    if type(op) in _ORDERINGS:
        are_numbers = {left.kind, other.kind} <= {int, float}
        return _ORDERINGS[type(op)](left.value, other.value) if are_numbers else None
    if isinstance(op, ast.Is | ast.IsNot) or object in (left.kind, other.kind):
        is_unique = not {left.kind, other.kind}.isdisjoint({type(None), bool, object})
        return (left == other) == isinstance(op, ast.Is | ast.Eq) if is_unique else None
    return bool(left.value == other.value) == isinstance(op, ast.Eq)
