"""What the bundler knows of a value, and what it notes about the code that it keeps."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from transforms.bundle import protocols
from transforms.bundle.syntax import dotted

if TYPE_CHECKING:
    from transforms.bundle.parts import Part, Parts
    from transforms.bundle.units import Class
    from transforms.bundle.usage import Shape


class Known(NamedTuple):
    """A value that is the same in every run. None in its place means that it may be anything."""

    kind: type  # `object` for a sentinel or the member of an enum, whose `value` is its name
    value: Any


NONE, FALSE, TRUE = Known(type(None), None), Known(bool, False), Known(bool, True)


class Undecided(Exception):
    """A unit needs the value of an attribute that nothing has been seen to set, and is tried again later."""


class Read(NamedTuple):
    """A local variable is read."""

    scope: ast.AST
    name: str
    may_be_argument: bool


class Reference(NamedTuple):
    """A module-level name is used. If it `escapes`, it may be called in any way."""

    name: str
    escapes: bool


class Use(NamedTuple):
    """An attribute of an instance of `owner` is used, or of any object if that is None."""

    name: str
    owner: Class | None
    shape: Shape
    is_read: bool = True


Fact = Read | Reference | Use | str  # a str is a string that the code spells out


def constant(node: ast.expr | None, parts: Parts, part: Part) -> Known | None:
    """The value of a literal, a sentinel or the member of an enum."""
    if isinstance(node, ast.Constant):
        return Known(type(node.value), node.value)
    if isinstance(node, ast.Attribute) and dotted(node.value) in protocols.ENUMS:
        return Known(object, dotted(node))
    if isinstance(node, ast.Attribute) and node.attr.isupper():  # as in `Mode.TRAIN`
        for owner in parts.named(part, dotted(node.value)):
            if found := re.search(
                rf'^    (?:\w+ = )*{node.attr} = (?:\w+ = )*"(\w*)"$', owner.text, re.MULTILINE
            ):
                return Known(str, found[1]) if owner.text.startswith(f"class {owner.names[0]}:") else None
    if isinstance(node, ast.Name) and any(
        each.text.endswith(" = object()\n") and not each.keyword for each in parts.named(part, node.id)
    ):
        return Known(object, node.id)
    return None
