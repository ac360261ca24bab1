"""What attributes can hold, and which of them are read.

They are told apart by name, and by the root of their class where the class is known.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable

from transforms.bundle.facts import Known, Undecided
from transforms.bundle.units import Class


class Attributes:
    """`watch(key)` notes that the running unit depends on something, and `changed(key)` reruns such units.

    An answer that can no longer change is not watched.
    """

    def __init__(self, watch: Callable[[Hashable], None], changed: Callable[[Hashable], None]) -> None:
        self._watch, self._changed = watch, changed
        self._values: dict[str, dict[Class | None, Known | None]] = defaultdict(dict)
        self._read: dict[str, set[Class | None]] = defaultdict(set)
        self._open: set[Class | None] = set()
        self._awaited: list[tuple[Class, str]] = []

    def value(self, owner: Class, name: str) -> Known | None:
        if self.is_open(owner) or any(unit.is_function for unit in owner.find(name)):
            return None
        stored = self._values[name]
        values = {stored[key] for key in (owner.root, None) if key in stored}
        if None in values or len(values) > 1:
            return None
        self._watch(("value", name, owner.root))
        self._watch(("value", name, None))
        if not values:
            self._awaited.append((owner, name))
            raise Undecided
        # Whoever sees a public attribute in the file may set it, so it must have its effect.
        return None if not name.startswith("_") and self.is_read(owner, name) else values.pop()

    def is_ever_set(self, name: str) -> bool:
        if not self._values[name]:
            self._watch(("value", name))
        return bool(self._values[name])

    def store(self, owner: Class | None, name: str, value: Known | None) -> None:
        stored, key = self._values[name], owner and owner.root
        if key not in stored or stored[key] not in (None, value):
            stored[key] = None if key in stored else value
            self._changed(("value", name))
            self._changed(("value", name, key))

    def is_read(self, owner: Class | None, name: str) -> bool:
        readers = self._read[name]
        if None in readers or (owner.root in readers if owner else readers) or self.is_open(owner):
            return True
        self._watch(("read", name, owner.root) if owner else ("read", name))
        self._watch(("read", name, None))
        return False

    def read(self, owner: Class | None, name: str) -> None:
        if (key := owner and owner.root) not in self._read[name]:
            self._read[name].add(key)
            self._changed(("read", name))
            self._changed(("read", name, key))

    def is_open(self, owner: Class | None) -> bool:
        """Whether its attributes may be read and set by code that does not name them."""
        self._watch(("open", None))
        if owner:
            self._watch(("open", owner.root))
        return None in self._open or bool(owner and (owner.is_foreign or owner.root in self._open))

    def open(self, owner: Class | None) -> None:
        if (key := owner and owner.root) not in self._open:
            self._open.add(key)
            self._changed(("open", key))

    def give_up_on_one(self) -> bool:
        """Lets an attribute that nothing was seen to set hold anything. False if no unit waits for one."""
        while self._awaited:
            owner, name = self._awaited.pop(0)
            if not self._values[name].keys() & {owner.root, None}:
                self.store(owner, name, None)
                return True
        return False
