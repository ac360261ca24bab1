"""Calls a module by another name."""

from __future__ import annotations

import libcst as cst


def renamed(text: str, old: str, new: str) -> str:
    return cst.parse_module(text).visit(_Rename(old, new)).code


class _Rename(cst.CSTTransformer):
    """Renames the module in `old.attribute`."""

    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = old, new

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.Attribute:
        owner = updated_node.value
        if isinstance(owner, cst.Name) and owner.value == self.old:
            return updated_node.with_changes(value=owner.with_changes(value=self.new))
        return updated_node
