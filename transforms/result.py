"""What a migration gives back."""

from __future__ import annotations

from dataclasses import dataclass, field

from transforms.findings import Finding


@dataclass(frozen=True)
class EntryPoint:
    """A module that runs a graph when it is started."""

    path: str
    styles: tuple[str, ...]  # such as "session" or "slim"
    files: tuple[str, ...]  # the project files that it imports, itself included
    complete: bool  # none of those files is left with a TODO or an error
    runs: bool = False  # it is complete, or what is left is in code that it does not use


@dataclass(frozen=True)
class ModelForm:
    """How the layers of one model are written."""

    path: str
    name: str  # of the function or class that makes the model
    is_declared: bool  # else lazy
    reason: str

    @property
    def form(self) -> str:
        return "declared" if self.is_declared else "lazy"


@dataclass
class Migration:
    """Paths are POSIX style, relative to the project root. Text has `\\n` line ends."""

    outputs: dict[str, str] = field(default_factory=dict)  # changed and new files only
    findings: list[Finding] = field(default_factory=list)
    entry_points: list[EntryPoint] = field(default_factory=list)
    models: list[ModelForm] = field(default_factory=list)
    programs: list[frozenset[str]] = field(default_factory=list)  # the files that each reads or may need
    compiled: set[str] = field(default_factory=set, repr=False)  # the texts that are known to compile
