"""Whether other modules use what one module binds."""

from __future__ import annotations

import ast
import re

from transforms.analysis.project import Module
from transforms.passes.imports import RESERVED
from transforms.refine.draft import Draft


def is_exported(draft: Draft, module: Module, name: str) -> bool:
    """True if in doubt."""
    if module.path.endswith("__init__.py") or re.search(rf"__all__(?s:.*)['\"]{name}['\"]", module.text):
        return True
    others = (other for other in draft.project.modules.values() if other is not module)
    return any(
        name in other.text and module in draft.project.closure(other) and _may_take(draft, other, name)
        for other in others
    )


def _may_take(draft: Draft, module: Module, name: str) -> bool:
    if re.search(rf"(?<!absl)\.{name}\b", module.text):
        return True
    taken = {a.name for s in module.statements if isinstance(s, ast.ImportFrom) for a in s.names}
    own = {a.asname or a.name for s in module.tree.body if isinstance(s, ast.Import) for a in s.names}
    has_its_own = name in own or (name in RESERVED and module.path in draft.changed)
    return name in taken or (
        "*" in taken and not has_its_own and bool(re.search(rf"\b{name}\b", module.text))
    )
