"""Finds what a program can reach in the parts.

It starts from nothing and only ever adds: a parameter holds its default until a call passes something
else, a class has no instances until one is made. Each unit is folded under what is known so far, and
again when something that it relied on changes. Values that the program passes are never known, so editing
them cannot make the bundle wrong.
"""

from __future__ import annotations

import ast
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable

from transforms.bundle import protocols
from transforms.bundle.attributes import Attributes
from transforms.bundle.facts import Fact, Known, Read, Reference, Undecided, Use, constant
from transforms.bundle.functions import fold_unit
from transforms.bundle.parts import Definition, Parts
from transforms.bundle.syntax import dotted
from transforms.bundle.units import Catalogue, Class, Unit
from transforms.bundle.usage import ANY_CALL, Shape, Usage

_MANY = 30  # more arguments than any function names


class Reach:
    def __init__(self, parts: Parts, names: Iterable[str], usage: Usage) -> None:
        self.parts, self.catalogue = parts, Catalogue(parts)
        self.attributes = Attributes(self._watch, self._changed)
        self._usage = usage
        self._watchers: dict[Hashable, dict[Unit, int]] = defaultdict(dict)  # with the fold that asked
        self._pending: deque[Unit] = deque()
        self._running: list[Unit] = []
        self._classes: dict[str, Class] = {}  # those that may have instances
        self._having: dict[str, list[Class]] = defaultdict(list)  # the same, by the names of their members
        self._uses: dict[str, dict[Use, None]] = defaultdict(dict)
        self._strings: set[str] = set()
        self._wanted: set[str] = set()

        if usage.is_reflective:
            self.attributes.open(None)
        for name in sorted(protocols.ASKED_OF_ANY_OBJECT):
            self._use(Use(name, None, ANY_CALL, is_read=False))
        for name, shapes in usage.attributes.items():
            self.attributes.store(None, name, None)
            for shape in shapes:
                self._use(Use(name, None, shape))
        for name in usage.methods:
            self.attributes.store(None, name, None)
        for shape in usage.copies:
            self._use(Use("__init__", None, shape))
        for name in sorted(names):
            for definition in parts.by_name[name]:
                for shape in usage.calls.get(name) or {ANY_CALL}:
                    self._refer_to(definition, shape)
        while self._pending or self.attributes.give_up_on_one():
            if self._pending and (unit := self._pending.pop()).is_stale:
                self._run(unit)

    # What is left

    def kept_units(self, definition: Definition) -> list[Unit]:
        found = self.catalogue.of(definition)
        units = [found.header, *found.units] if isinstance(found, Class) else [found]
        return [unit for unit in units if unit.piece]

    def names_in(self, definition: Definition) -> set[str]:
        facts = (fact for unit in self.kept_units(definition) for fact in unit.facts)
        return {fact.name for fact in facts if isinstance(fact, Reference)}

    # Questions of the unit that is being folded

    def has_instances(self, class_name: str) -> bool:
        self._watch(("class", class_name))
        return class_name in self._classes

    def is_spelled_out(self, text: str) -> bool:
        self._watch(text)
        return text in self._strings

    def is_reached(self, name: str) -> bool:
        """Whether a definition or method of this name is wanted, or an attribute of this name is read."""
        self._watch(("wanted", name))
        return name in self._wanted or self.attributes.is_read(None, name)

    def is_method(self, owner: Class, name: str) -> bool:
        """Whether `name` is a method or a property of some instances of this class."""
        self._watch(("member", name))
        classes = (each for each in self._having[name] if each.is_related_to(owner))
        return any(unit.is_function for each in (owner, *classes) for unit in each.find(name))

    def only_method(self, owner: Class, name: str) -> Unit | None:
        """The method that `x.name` is for every `x` of this class, if there is such a one."""
        self._watch(("member", name))
        found = owner.find(name)
        is_overridden = any(each is not owner and owner in each.lineage for each in self._having[name])
        if len(found) != 1 or is_overridden or name in self._usage.methods:
            return None
        self._watch(("replaced", name))
        return found[0] if owner.name in self._classes and not self._is_replaced(found[0]) else None

    def follow(self, unit: Unit) -> None:
        """Brings what is known of `unit` up to date, for a unit that depends on it."""
        self._want(unit)
        if (unit.is_stale or not unit.summary) and unit not in self._running:
            self._run(unit)
        self._watch(unit)

    def takes(self, unit: Unit, parameter: str) -> bool:
        if parameter not in unit.kept:
            self._watch((unit, parameter))
        return parameter in unit.kept

    def is_running(self, unit: Unit) -> bool:
        return unit in self._running

    # What the unit that is being folded does

    def pass_value(self, unit: Unit, parameter: str, value: Known | None) -> None:
        if parameter not in unit.values or unit.values[parameter] not in (None, value):
            unit.values[parameter] = None if parameter in unit.values else value
            self._outdate(unit)

    def keep_parameter(self, unit: Unit, parameter: str) -> None:
        if parameter not in unit.kept:
            unit.kept.add(parameter)
            if self._running[-1:] != [unit]:  # its own signature is folded last
                self._outdate(unit)
            self._changed((unit, parameter))
        if unit.is_public:  # whoever sees it in the signature may pass it
            self.pass_value(unit, parameter, None)

    def call(self, unit: Unit, shape: Shape) -> None:
        """Notes a call that is not rewritten, with values that are not known."""
        self._want(unit)
        by_position = unit.positional[bool(unit.owner and "staticmethod" not in unit.decorators) :]
        named = unit.parameters if shape.keywords is None else shape.keywords
        for parameter in unit.parameters:
            if parameter in named or parameter in by_position[: shape.positional]:
                self.pass_value(unit, parameter, None)
                self.keep_parameter(unit, parameter)
        self.pass_surplus(unit, shape, len(by_position))
        if shape.is_relayed and not unit.is_public:
            unit.is_public = True
            self._outdate(unit)
            self._changed(unit)

    def pass_surplus(self, unit: Unit, shape: Shape, taken_by_position: int) -> None:
        """Notes what a call passes to `*args` and `**kwargs`."""
        if not unit.takes_surplus:
            return
        old = unit.surplus
        count = shape.positional - taken_by_position
        keywords = None
        if old.keywords is not None and shape.keywords is not None:
            keywords = old.keywords | shape.keywords.difference(unit.parameters)
        new = Shape(max(old.positional, count if count < _MANY else ANY_CALL.positional), keywords)
        if new != old:
            unit.surplus = new
            self._outdate(unit)

    def construct(self, owner: Class, shape: Shape) -> None:
        self.add_class(owner)
        for unit in owner.find("__init__"):
            self.call(unit, shape)
        for unit in owner.fields:  # with one left out, the others can be passed only by name
            if shape.keywords is None or unit.names[0] in shape.keywords or shape.positional:
                self._keep_field(owner, unit)

    def add_class(self, owner: Class) -> None:
        if owner.name in self._classes:
            return
        self._classes[owner.name] = owner
        self._changed(("class", owner.name))
        for base in owner.bases:
            self.add_class(base)
        self._want(owner.header)
        if owner.is_foreign or "__getattr__" in owner.members:
            self.attributes.open(owner)
        for unit in owner.units:
            self._add_member(owner, unit)
        for name in owner.members:
            self._having[name].append(owner)
            self._changed(("member", name))
            for use in self._uses[name]:
                self._apply(use, owner)
        if owner.is_wrapped:
            self.construct(owner, ANY_CALL)
        if owner.is_mixed or owner.name in self._usage.mixed_in or self._usage.is_reflective:
            self.keep_whole(owner)

    def keep_whole(self, owner: Class) -> None:
        for each in owner.lineage:
            self.add_class(each)
            self.attributes.open(each)
            for unit in each.units:
                self.call(unit, ANY_CALL)

    def _add_member(self, owner: Class, unit: Unit) -> None:
        if not unit.is_function:
            self._add_class_attribute(owner, unit)
            return
        name = unit.names[0]
        self.attributes.store(owner, name, None)
        is_public = not name.startswith("_") or name.endswith("__")
        if name == "__init__":
            self._want(unit)
        elif name in protocols.OWN_METHODS.get(owner.name, ()):
            return
        elif (
            is_public and (owner.is_foreign or name in protocols.HIDING_KERAS_METHODS.get(owner.name, ()))
        ) or name.endswith("__"):
            self.call(unit, ANY_CALL)

    def _add_class_attribute(self, owner: Class, unit: Unit) -> None:
        self._want(unit)  # it folds to nothing until the attribute is read
        value = getattr(unit.node, "value", None)
        is_field = unit in owner.fields
        options = {}
        if is_field and isinstance(value, ast.Call) and dotted(value.func).endswith("field"):
            options = {keyword.arg: keyword.value for keyword in value.keywords}
        if value:
            known = constant(options.get("default", value), self.parts, owner.definition.part)
            for name in unit.names:
                self.attributes.store(owner, name, known)
        if is_field and not value:
            self._keep_field(owner, unit)

    def _keep_field(self, owner: Class, unit: Unit) -> None:
        self.attributes.store(owner, unit.names[0], None)
        self.attributes.read(owner, unit.names[0])

    def _is_replaced(self, method: Unit) -> bool:
        """Whether a call of this attribute may run something other than the method as it is written."""
        name = method.names[0]
        return not (method.is_function and protocols.PLAIN_DECORATORS.issuperset(method.decorators)) or any(
            not use.is_read for use in self._uses[name]
        )

    def _refer_to(self, definition: Definition, shape: Shape | None) -> None:
        found = self.catalogue.of(definition)
        if isinstance(found, Class):
            self.construct(found, shape) if shape else self.add_class(found)
        else:
            self.call(found, shape) if shape else self._want(found)

    def _use(self, use: Use) -> None:
        if use in self._uses[use.name]:
            return
        self._uses[use.name][use] = None
        if use.is_read:
            self.attributes.read(use.owner, use.name)
        elif self._having[use.name]:
            self._changed(("replaced", use.name))
        for owner in self._having[use.name]:
            self._apply(use, owner)

    def _apply(self, use: Use, owner: Class) -> None:
        if owner.is_related_to(use.owner):
            for unit in owner.members[use.name]:
                self.call(unit, use.shape)

    # The work list

    def _want(self, unit: Unit) -> None:
        if unit.is_wanted:
            return
        unit.is_wanted = True
        for name in unit.names if unit.is_function or not unit.owner else ():
            self._wanted.add(name)
            self._changed(("wanted", name))
        self._outdate(unit)
        if not protocols.PLAIN_DECORATORS.issuperset(unit.decorators):
            self.call(unit, ANY_CALL)

    def _outdate(self, unit: Unit) -> None:
        if unit.is_wanted and not unit.is_stale:
            unit.is_stale = True
            # New units go first, so that the others are folded again only when much has changed.
            self._pending.appendleft(unit) if unit.summary else self._pending.append(unit)

    def _watch(self, key: Hashable) -> None:
        unit = self._running[-1]
        self._watchers[key][unit] = unit.folds

    def _changed(self, key: Hashable) -> None:
        if key in self._watchers:
            for unit, fold in self._watchers.pop(key).items():
                if fold == unit.folds:
                    self._outdate(unit)

    def _run(self, unit: Unit) -> None:
        for parameter in unit.parameters:
            is_required = parameter not in unit.defaults
            if parameter not in unit.values or (unit.is_public and (is_required or parameter in unit.kept)):
                self.pass_value(unit, parameter, None)
                self.keep_parameter(unit, parameter)
        self._running.append(unit)
        try:
            before = unit.summary
            fold_unit(self, unit)
        except Undecided:
            return
        finally:
            self._running.pop()
        if unit.summary != before:
            self._changed(unit)
        for fact in unit.facts:
            if type(fact) is not Read and fact not in unit.published:
                unit.published.add(fact)
                self._publish(unit, fact)

    def _publish(self, unit: Unit, fact: Fact) -> None:
        if isinstance(fact, Reference):
            for definition in self.parts.named(unit.definition.part, fact.name):
                self._refer_to(definition, ANY_CALL if fact.escapes else None)
        elif isinstance(fact, Use):
            self._use(fact)
        elif isinstance(fact, str) and fact not in self._strings:
            self._strings.add(fact)
            self._changed(fact)
