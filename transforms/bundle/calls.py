"""Folds calls, and leaves out the arguments that their function no longer takes."""

from __future__ import annotations

import ast
import functools
from typing import TYPE_CHECKING

from transforms.bundle import protocols, syntax
from transforms.bundle.expressions import Expressions, Folded
from transforms.bundle.facts import FALSE, NONE, Fact, Known, Read, Reference, Undecided, Use
from transforms.bundle.syntax import dotted, rebuilt
from transforms.bundle.units import Class, Summary, Unit
from transforms.bundle.usage import ANY_CALL, Shape
from transforms.syntax import walk

if TYPE_CHECKING:
    from transforms.bundle.reach import Reach

_LISTING = ("items", "values")


class Calls(Expressions):
    def __init__(self, reach: Reach, unit: Unit) -> None:
        super().__init__(reach, unit)
        self.idle_contexts: list[ast.expr] = []  # calls that give a context manager that does nothing

    def _call(self, node: ast.Call) -> Folded:
        function = node.func
        if isinstance(function, ast.Name) and function.id not in self.locals:
            found = self.reach.catalogue.named(self.part, function.id)
            if isinstance(found, Class):
                return self._construction(node, found)
            if found and found.is_function:
                return self._function_call(node, found)
            if not found:
                return self._library_call(node, function.id)
        if name := self.imported(function):
            return self._library_call(node, name)
        if isinstance(function, ast.Attribute):
            return self._method_call(node, function)
        callee, _, owner = self.fold(function)
        if owner:  # as in `type(self)(...)`
            self.facts.append(Use("__init__", owner, self._shape_of(node)))
        self.effects += 1
        return Folded(self._with_arguments(rebuilt(node, func=callee)))

    def _shape_of(self, node: ast.Call) -> Shape:
        """What the call may pass. Of the unit's own `*args` and `**kwargs`, that is what they are given."""
        shape, surplus = Shape.of(node), self.unit.surplus
        if shape.positional != ANY_CALL.positional and shape.keywords is not None:
            return shape
        starred = [argument.value for argument in node.args if isinstance(argument, ast.Starred)]
        spread = [keyword.value for keyword in node.keywords if not keyword.arg]
        count, keywords = shape.positional, shape.keywords
        if len(starred) == 1 and self._is_own_surplus(starred[0], "vararg"):
            count = min(len(node.args) - 1 + surplus.positional, ANY_CALL.positional)
        if len(spread) == 1 and self._is_own_surplus(spread[0], "kwarg") and surplus.keywords is not None:
            keywords = surplus.keywords.union(keyword.arg for keyword in node.keywords if keyword.arg)
        return Shape(count, keywords, is_relayed=True)

    def _is_own_surplus(self, node: ast.expr, kind: str) -> bool:
        function, name = self.unit.node, dotted(node)
        if not isinstance(function, ast.FunctionDef) or name not in syntax.only_passed_on(function):
            return False
        return (
            self.locals[name].scope is function and getattr(getattr(function.args, kind), "arg", "") == name
        )

    def _with_arguments(self, node: ast.Call, *folded: ast.expr) -> ast.Call:
        """`folded` are the first arguments, if they have been folded already."""
        arguments = [*folded, *[self.value(argument).node for argument in node.args[len(folded) :]]]
        if not node.keywords:
            return node if arguments == node.args else rebuilt(node, args=arguments)
        keywords = [rebuilt(keyword, value=self.value(keyword.value).node) for keyword in node.keywords]
        keywords = [keyword for keyword in keywords if not syntax.spreads_nothing(keyword)]
        return rebuilt(node, args=arguments, keywords=keywords)

    def _fitted_to(self, node: ast.Call, unit: Unit, skipped: int) -> ast.Call:
        """The call of `unit`, which is the only function that it can run."""
        shape = self._shape_of(node)
        if shape.is_relayed:
            self.reach.call(unit, shape)
            self.reach.follow(unit)
            return self._with_arguments(node)
        by_position = unit.positional[skipped:]
        self.reach.pass_surplus(unit, shape, len(by_position))
        names = [*(by_position + [""] * len(node.args))[: len(node.args)], *(k.arg for k in node.keywords)]
        given: list[tuple[ast.expr, list[Fact]]] = []
        for name, argument in zip(names, [*node.args, *(k.value for k in node.keywords)], strict=True):
            mark = self.mark()
            folded = self.value(argument)
            given.append((folded.node, self.take_facts_since(mark)))
            if name and name in unit.parameters:
                self.reach.pass_value(unit, name, folded.value)
                if not self.is_pure_since(mark):
                    self.reach.keep_parameter(unit, name)
        self.reach.follow(unit)

        arguments: list[ast.expr] = []
        keywords = []
        for index, (name, (argument, facts)) in enumerate(zip(names, given, strict=True)):
            if name in unit.parameters and not self.reach.takes(unit, name):
                continue
            self.facts += facts
            if index >= len(node.args):
                keywords.append(rebuilt(node.keywords[index - len(node.args)], value=argument))
            elif unit.is_public and len(arguments) < index:  # it comes after a gap in the signature
                keywords.append(ast.keyword(name, argument))
            else:
                arguments.append(argument)
        return rebuilt(node, args=arguments, keywords=keywords)

    def _function_call(self, node: ast.Call, unit: Unit) -> Folded:
        name, mark = unit.names[0], self.mark()
        if name == protocols.SWITCH:
            return self.literal(
                any(self.reach.is_reached(ast.literal_eval(each)) for each in node.args), mark
            )
        if name == protocols.REFUSER:
            node = rebuilt(node, keywords=[each for each in node.keywords if not self._is_unset(each.value)])
            if not node.keywords:
                return self.literal(None, mark)
        self.facts.append(Reference(name, escapes=False))
        original, node = node, self._fitted_to(node, unit, 0)
        if not unit.summary and not self.reach.is_running(unit):
            raise Undecided
        summary = unit.summary if unit.summary and not self.reach.is_running(unit) else Summary()
        if (
            summary.only_calls
            and self.is_pure_since(mark)
            and (inlined := self._inlined(original, unit, mark))
        ):
            return inlined
        if summary.has_effect and name not in protocols.WITHOUT_EFFECT:
            self.effects += 1
        elif "contextlib.contextmanager" in unit.decorators and self.is_pure_since(mark):
            self.idle_contexts.append(node)
        return Folded(
            node, summary.result, self.reach.catalogue.declared_class(unit.definition.part, unit.node)
        )

    def _inlined(self, node: ast.Call, unit: Unit, mark: tuple[int, int]) -> Folded | None:
        """`f()` for `helper(f)`, where the helper has come down to that."""
        given = dict(zip(unit.positional, node.args, strict=False))
        called = given.get(unit.summary.only_calls or "") if unit.summary else None
        if called is None or any(isinstance(argument, ast.Starred) for argument in node.args):
            return None
        self.take_facts_since(mark)
        if isinstance(called, ast.Lambda) and not syntax.parameters(called.args):
            if any(isinstance(inner, ast.NamedExpr) for inner in walk(called)):
                return self.fold(ast.Call(called, [], []))
            return self.fold(called.body)
        return self.fold(ast.Call(called, [], []))

    def _is_unset(self, node: ast.expr) -> bool:
        mark = self.mark()
        known = self.fold(node).value
        self.take_facts_since(mark)
        return bool(known and (known == NONE or known.kind is object)) and self.is_pure_since(mark)

    def _construction(self, node: ast.Call, owner: Class) -> Folded:
        self.facts.append(Reference(owner.name, escapes=False))
        self.reach.add_class(owner)
        self.effects += 1
        found = owner.find("__init__")
        if len(found) == 1 and found[0].is_function and not owner.is_dataclass:
            return Folded(self._fitted_to(node, found[0], 1), None, owner)
        self.reach.construct(owner, self._shape_of(node))
        return Folded(self._with_arguments(node), None, owner)

    def _method_call(self, node: ast.Call, function: ast.Attribute) -> Folded:
        mark, name = self.mark(), function.attr
        inner = function.value if isinstance(function.value, ast.Call) else None
        source = dotted(inner.func) if inner else ""
        receiver: ast.expr
        if inner and source == "vars" and name in _LISTING and not self._class_of(inner.args[0]):
            receiver, owner = self._with_arguments(inner), None  # it takes what there is, and sets nothing
        else:
            receiver, _, owner = self.receiver(function.value)
        if receiver is not function.value:
            node = rebuilt(node, func=rebuilt(function, value=receiver))
        if source == protocols.NOTES and name == "get" and len(node.args) == 1:
            key = syntax.string(node.args[0])
            if key and not self.reach.is_spelled_out(key) and self.is_pure_since(mark):
                return Folded(node, NONE)

        self.effects += 1
        is_unbound = self.class_named(function.value) is not None
        method = None
        if owner and (is_unbound or source == "super"):
            found = owner.find(name, skip_own=not is_unbound)
            method = (
                found[0] if len(found) == 1 and found[0].is_function and not found[0].decorators else None
            )
        elif owner and source != "type" and dotted(function.value) != "cls":
            method = self.reach.only_method(owner, name)
        if method is None:
            if not (name == "__init__" and source == "super"):  # that of a library's class
                self.facts.append(Use(name, owner, self._shape_of(node)))
            return Folded(self._with_arguments(node), None, owner if name == "__new__" else None)
        node = self._fitted_to(node, method, 0 if is_unbound or "staticmethod" in method.decorators else 1)
        return Folded(node, None, self.reach.catalogue.declared_class(method.definition.part, method.node))

    def _class_of(self, node: ast.expr) -> Class | None:
        mark = self.mark()
        owner = self.receiver(node).owner
        self.take_facts_since(mark)
        return owner

    def _library_call(self, node: ast.Call, name: str) -> Folded:
        if name == "isinstance":
            return self._instance_test(node)
        mark = self.mark()
        self.fold(node.func)
        if name not in protocols.WITHOUT_EFFECT:
            self.effects += 1
        if name == "super":
            return Folded(self._with_arguments(node), None, None if self.in_inner_class else self.unit.owner)
        if name == "locals":
            self.facts += [
                Read(local.scope, each, True) for each, local in self.locals.items() if local.is_bound
            ]
        if not node.args:
            return Folded(self._with_arguments(node))

        first = self.value(node.args[0])
        node = self._with_arguments(node, first.node)
        if name in ("getattr", "hasattr", "setattr", "delattr", "vars"):
            return self._reflection(node, name, first, mark)
        if name == "dataclasses.replace":
            self._note_replaced_fields(node, first.owner)
        elif (
            name == "any"
            and isinstance(first.node, ast.GeneratorExp)
            and syntax.is_literal(first.node.elt, False)
        ):
            return Folded(node, FALSE)
        elif name == "list" and isinstance(first.node, ast.Tuple) and not first.node.elts:
            return Folded(ast.List([]))
        elif first.value and name == "bool":
            return Folded(node, Known(bool, bool(first.value.value)))
        elif first.value and name in ("callable", "tf.is_tensor"):
            return Folded(node, FALSE)
        return Folded(node, None, first.owner if name in protocols.COPYING_CALLS else None)

    def _note_replaced_fields(self, node: ast.Call, owner: Class | None) -> None:
        for keyword in node.keywords:
            if keyword.arg is None:
                self.reach.attributes.open(owner)
            else:
                self.reach.attributes.store(owner, keyword.arg, None)
                self.facts.append(Use(keyword.arg, owner, ANY_CALL))

    def _reflection(self, node: ast.Call, function: str, subject: Folded, mark: tuple[int, int]) -> Folded:
        """A builtin that reaches attributes by name."""
        attributes, reads = self.reach.attributes, function in ("getattr", "hasattr")
        owner = subject.owner or self.class_named(subject.node)
        name = syntax.string(node.args[1]) if len(node.args) > 1 else None
        if name is not None:
            is_absent = subject.value == NONE or (
                name in protocols.OWN_MARKS and not attributes.is_ever_set(name)
            )
            if reads and is_absent and not name.startswith("__") and self.is_pure_since(mark):
                if function == "hasattr":
                    return self.literal(False, mark)
                if len(node.args) == 3 and isinstance(node.args[2], ast.Constant):
                    self.take_facts_since(mark)
                    return self.fold(node.args[2])
            self.facts.append(Use(name, owner, ANY_CALL))
            if not reads:
                attributes.store(owner, name, None)
        elif not (self.imported(subject.node) or protocols.HARMLESS_REFLECTION.intersection(self.unit.names)):
            if owner or not reads:
                attributes.open(owner)
            if function != "vars":
                self._note_possible_names(node.args[1], owner)
        return Folded(node)

    def _note_possible_names(self, name: ast.expr, owner: Class | None) -> None:
        """A computed name may be that of any member. One that is passed comes from a string nearby."""
        if isinstance(name, ast.BinOp | ast.JoinedStr) and (whole := owner or self.unit.owner):
            self.reach.keep_whole(whole)
        self.facts += [Use(text, owner, ANY_CALL) for text in _identifiers_in(self.unit.definition.node)]

    def _instance_test(self, node: ast.Call) -> Folded:
        mark = self.mark()
        subject = self.value(node.args[0])
        listed, possible = syntax.alternatives(node.args[1]), []
        for each in listed:
            name = dotted(each)
            if name in self.locals or not self.reach.catalogue.is_class(self.part, name):
                possible.append(self.fold(each).node)
            elif self.reach.has_instances(name):
                possible.append(self.receiver(each).node)
        if subject.value == NONE and self.is_pure_since(mark) and all(map(self._is_concrete, listed)):
            return self.literal(any(map(_is_none, listed)), mark)
        if not possible and self.is_pure_since(mark):
            return self.literal(False, mark)
        classes = node.args[1]
        if possible != listed:
            is_union = isinstance(classes, ast.BinOp) and not any(map(_is_none, possible))
            possible = [ast.Name("type(None)") if _is_none(each) else each for each in possible]
            classes = possible[0] if len(possible) == 1 else ast.Tuple(possible)
            if is_union and possible:
                classes = functools.reduce(lambda left, right: ast.BinOp(left, ast.BitOr(), right), possible)
        return Folded(rebuilt(node, args=[subject.node, classes]))

    def _is_concrete(self, node: ast.expr) -> bool:
        """Whether `node` is None, or names a class of which None is no instance."""
        return _is_none(node) or dotted(node) not in ("", "object", "Hashable", *self.locals)

    _FOLDERS = Expressions._FOLDERS | {ast.Call: _call}


def _is_none(node: ast.expr) -> bool:
    return syntax.is_literal(node, None)


@functools.cache
def _identifiers_in(node: ast.AST) -> list[str]:
    return [text for text in map(syntax.string, walk(node)) if text and text.isidentifier()]
