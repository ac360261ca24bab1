"""The functions, classes and assignments of the parts, each with what is known of it so far."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from typing import NamedTuple

from transforms.bundle import protocols, syntax
from transforms.bundle.facts import Fact, Known, Reference, constant
from transforms.bundle.parts import Definition, Part, Parts
from transforms.bundle.syntax import Piece, dotted
from transforms.bundle.usage import Shape


class Summary(NamedTuple):
    """What a caller may assume of a function."""

    result: Known | None = None
    has_effect: bool = True
    only_calls: str | None = None  # the parameter `f`, if all that is left is `return f()`


class Unit:
    """What is kept or left out as one: a statement of a module or a class, or the header of a class."""

    def __init__(self, parts: Parts, definition: Definition, node: ast.stmt, owner: Class | None) -> None:
        self.definition, self.node, self.owner = definition, node, owner
        self.names = syntax.own_bindings(node)
        self.is_function = isinstance(node, ast.FunctionDef)
        self.is_wanted = self.is_stale = False
        self.folds = 0
        self.is_verbatim = False  # folding would change the meaning of what is left
        self.piece: Piece | None = None
        self.facts: list[Fact] = []
        self.published: set[Fact] = set()  # by any fold so far
        self.summary: Summary | None = None
        self.unread: set[tuple[ast.AST, str]] = set()  # local variables, by scope and name

        function = node if isinstance(node, ast.FunctionDef) else None
        arguments = function.args if function else ast.arguments([], [], None, [], [], None, [])
        self.decorators = [dotted(each) for each in function.decorator_list] if function else []
        self.positional = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
        self.parameters = [*self.positional, *(parameter.arg for parameter in arguments.kwonlyargs)]
        self.defaults = syntax.defaults(arguments)
        self.default_values = {
            name: constant(default, parts, definition.part) for name, default in self.defaults.items()
        }
        self.values = dict(self.default_values)  # of each parameter, over all calls
        self.kept: set[str] = set(self.positional) if arguments.posonlyargs or arguments.vararg else set()
        if arguments.kwarg:  # it would take a parameter that was left out without a word
            self.kept = set(self.parameters)
        self.takes_surplus = bool(arguments.vararg or arguments.kwarg)
        self.surplus = Shape(0, frozenset())  # what its `*args` and `**kwargs` may be given
        # Whether a later edit of the program may pass it arguments.
        self.is_public = not any(
            name.startswith("_") and not name.endswith("__") for name in (*definition.names, *self.names)
        )


class Class:
    def __init__(self, catalogue: Catalogue, definition: Definition, node: ast.ClassDef) -> None:
        self.name, self.definition, self.node = node.name, definition, node
        self._catalogue = catalogue
        self.header = Unit(catalogue.parts, definition, node, None)
        body = (statement for statement in node.body if not syntax.is_docstring(statement))
        self.units = [Unit(catalogue.parts, definition, statement, self) for statement in body]
        self.members: dict[str, list[Unit]] = {}
        for unit in self.units:
            for name in unit.names:
                self.members.setdefault(name, []).append(unit)

        resolved = [catalogue.class_named(definition.part, dotted(base)) for base in node.bases]
        self.bases = [base for base in resolved if base]
        self.lineage: list[Class] = [self, *(each for base in self.bases for each in base.lineage)]
        self.root: Class = self.lineage[-1]
        # Only with one line of bases is it plain which method a name finds.
        self.is_mixed = len(self.bases) > 1 or bool(self.bases and not resolved[0])
        decorators = [ast.unparse(each).removeprefix("dataclasses.") for each in node.decorator_list]
        self.is_dataclass = any(each.startswith("dataclass") for each in decorators)
        self.is_wrapped = not all(
            each.startswith(("dataclass", protocols.CLASS_DECORATOR)) for each in decorators
        )
        is_plain = not self.is_wrapped and not any("hash" in each for each in decorators)
        # Code that is not ours calls its methods and reads its attributes.
        self.is_foreign: bool = (
            None in resolved
            or not is_plain
            or (self.is_dataclass and bool(self.bases))
            or any(base.is_foreign or base.is_dataclass for base in self.bases)
        )

    def is_related_to(self, other: Class | None) -> bool:
        return other is None or other in self.lineage or self in other.lineage

    def find(self, name: str, skip_own: bool = False) -> list[Unit]:
        """What the attribute `name` is in this class, or in the nearest base that has it."""
        return next((each.members[name] for each in self.lineage[skip_own:] if name in each.members), [])

    @property
    def fields(self) -> list[Unit]:
        return [unit for unit in self.units if self.is_dataclass and isinstance(unit.node, ast.AnnAssign)]

    def attribute_class(self, name: str) -> Class | None:
        """The class that the attribute is declared to hold. mypy holds the parts to their declarations."""
        for each in self.lineage:
            if declaration := each._declarations.get(name):
                return self._catalogue.declared_class(each.definition.part, declaration)
        return None

    @functools.cached_property
    def plain_attributes(self) -> set[str]:
        """Those that start as a number or a string, and so keep no object alive."""
        return {
            name
            for name, node in self._declarations.items()
            if isinstance(node, ast.Assign)
            and isinstance(node.value, ast.Constant)
            and node.value.value is not None
        }

    @functools.cached_property
    def _declarations(self) -> dict[str, ast.stmt]:
        return dict(reversed(list(self._assignments())))

    def _assignments(self) -> Iterator[tuple[str, ast.stmt]]:
        for unit in self.units:
            if not unit.is_function or "property" in unit.decorators:
                yield from ((name, unit.node) for name in unit.names)
            elif isinstance(unit.node, ast.FunctionDef) and unit.node.name == "__init__":
                for node in unit.node.body:
                    targets = (
                        node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
                    )
                    names = (dotted(target) for target in targets if target)
                    yield from ((name[5:], node) for name in names if name.startswith("self."))


class Catalogue:
    """Makes the units of a definition when it is first asked for."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self._made: dict[Definition, Unit | Class] = {}
        self.named = functools.cache(self._named)
        self.class_named = functools.cache(self._class_named)
        self.annotated_class = functools.cache(self._annotated_class)
        self.declared_class = functools.cache(self._declared_class)
        self.mentioned_in = functools.cache(self._mentioned_in)

    def of(self, definition: Definition) -> Unit | Class:
        if definition not in self._made:
            node = definition.node
            self._made[definition] = (
                Class(self, definition, node)
                if isinstance(node, ast.ClassDef)
                else Unit(self.parts, definition, node, None)
            )
        return self._made[definition]

    def _named(self, part: Part, name: str) -> Unit | Class | None:
        found = self.parts.named(part, name)
        return self.of(found[0]) if len(found) == 1 else None

    def is_class(self, part: Part, name: str) -> bool:
        found = self.parts.named(part, name)
        return len(found) == 1 and found[0].keyword == "class"

    def _class_named(self, part: Part, name: str) -> Class | None:
        found = self.named(part, name) if self.is_class(part, name) else None
        return found if isinstance(found, Class) else None

    def _mentioned_in(self, part: Part, annotation: ast.expr) -> tuple[list[Reference], list[str]]:
        """All its names, and those that are classes."""
        names = syntax.names_in(annotation)
        references = [Reference(name, escapes=False) for name in names]
        return references, [name for name in names if self.is_class(part, name)]

    def _annotated_class(self, part: Part, annotation: ast.expr | None) -> Class | None:
        """`C`, for the annotations `C` and `C | None`."""
        named = (
            [each for each in syntax.alternatives(annotation) if not isinstance(each, ast.Constant)]
            if annotation
            else []
        )
        return self.class_named(part, dotted(named[0])) if len(named) == 1 else None

    def _declared_class(self, part: Part, node: ast.stmt) -> Class | None:
        """The class of what a function returns, or of what an assignment declares."""
        if isinstance(node, ast.FunctionDef):
            return self.annotated_class(part, node.returns)
        if isinstance(node, ast.AnnAssign):
            return self.annotated_class(part, node.annotation)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            called = self.named(part, dotted(node.value.func))
            if isinstance(called, Unit):
                return (
                    self.declared_class(called.definition.part, called.node) if called.is_function else None
                )
            return called
        return None
