"""New strings take the quotes of their file."""

from __future__ import annotations

from transforms import habits
from transforms.refine.draft import Draft


def follow_quotes(draft: Draft) -> None:
    requoted = []
    for module in draft.modules:
        if original := draft.original.modules.get(module.path):
            text = habits.with_quotes_of(original.text, module.text)
            requoted += [module.respelled(text)] if text != module.text else []
    if requoted:
        draft.project = draft.project.with_modules(requoted)
