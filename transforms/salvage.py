"""Migrates as many of a program's entry modules as can be, with few analyses of the whole."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from transforms import memory
from transforms.analysis.interpreter import TooLarge
from transforms.analysis.project import Module, Project, parse
from transforms.analysis.uncalled import is_test, only_defines
from transforms.findings import Code, Finding
from transforms.fixes.mending import rewrite_with_fixes
from transforms.options import FAITHFUL, Options
from transforms.passes.imports import RESERVED, name_clash
from transforms.passes.library_nets import Library, adopt_networks
from transforms.rewriting import Rewritten, rewrite

DEBUG_VARIABLE = "TFLIFT_DEBUG"  # set, it lets a fault of tflift's own raise
_TRAINING = re.compile(r"\.(minimize|apply_gradients|train|train_and_evaluate)\(")
_LARGE = 10_000  # statements followed; past this, each attempt at the whole takes many seconds
_MANY_SCRIPTS = 8  # one of so many is nearly always refused
_SCREENING_DISCOUNT = 4  # the whole costs more than its size, since each entry module runs its imports


@dataclass
class Salvage:
    """`result` is that of `entries` together. Every other entry module has a refusal."""

    program: Project
    library: Library | None
    options: Options = FAITHFUL
    compiles: bool = True  # each attempt's texts, so that a fault is blamed on the right module
    entries: list[Module] = field(default_factory=list)
    refusals: dict[Module, Finding] = field(default_factory=dict)
    styles: dict[str, set[str]] = field(default_factory=dict)
    result: Rewritten = field(default_factory=Rewritten)
    _is_large: bool = False
    _screened: dict[Module, Rewritten] = field(default_factory=dict)
    _attempts: dict[tuple[Module, ...], Rewritten] = field(default_factory=dict)

    def run(self) -> Salvage:
        self.entries = sorted(self.program.entry_modules(), key=self._rank)
        failures, is_screened = 0, False
        if sum(not only_defines(entry) for entry in self.entries) >= _MANY_SCRIPTS:
            self._is_large = is_screened = True
            self._try_each_alone()
        while self.entries and (failed := self._attempt(self.entries)).refusal:
            failures += 1
            self._is_large |= failed.size >= _LARGE and len(self.entries) > 1
            self._set_aside(self._blame(failed))
            # Once going on one refusal at a time has cost as much as trying each module alone, do that.
            alone = sum(self._size([entry]) for entry in self.entries)
            spent = (failures - 1) * _SCREENING_DISCOUNT * self._size(self.entries)
            if not is_screened and (spent >= alone or self._is_large):
                is_screened = True
                self._try_each_alone()
        if self.entries:
            self.result = self._attempt(self.entries)
        return self

    def _try_each_alone(self) -> None:
        for entry in list(self.entries):
            if entry in self.entries:
                alone = self._screen(entry) if self._is_large else self._attempt([entry])
                self._set_aside(self._refused_alone(entry, alone))

    def modules(self, entries: Sequence[Module]) -> list[Module]:
        reached = {module for entry in entries for module in self.program.closure(entry)}
        return sorted(reached, key=lambda module: module.path)

    def _rank(self, entry: Module) -> tuple[bool, bool, bool]:
        """Where two cannot both migrate, the one that trains does."""
        trains = any(_TRAINING.search(module.text) for module in self.program.closure(entry))
        return is_test(entry.path), not trains, "train" not in entry.path

    def _size(self, entries: Sequence[Module]) -> int:
        return sum(len(module.text) for module in self.modules(entries))

    def _attempt(self, entries: Sequence[Module]) -> Rewritten:
        key = tuple(entries)
        if key not in self._attempts:
            memory.collect_if_worthwhile()
            part = Project(self.modules(entries), started=[entry.path for entry in entries])
            self._attempts[key] = _rewrite(part, self.library, self.options, entries[-1], self.compiles)
            self.styles |= self._attempts[key].styles
        return self._attempts[key]

    def _screen(self, entry: Module) -> Rewritten:
        """What nothing calls is left out sooner than an entry module, so it need not be followed for this."""
        if entry not in self._screened:
            memory.collect_if_worthwhile()
            part = Project(self.modules([entry]), started=[entry.path])
            result = Rewritten() if only_defines(entry) else _rewrite(part, self.library, None, entry)
            self._screened[entry] = Rewritten(refusal=result.refusal, refused_in=result.refused_in)
            self.styles |= result.styles
        return self._screened[entry]

    def _set_aside(self, refusals: dict[Module, Finding]) -> None:
        self.refusals |= refusals
        self.entries = [entry for entry in self.entries if entry not in refusals]

    def _refused_alone(self, entry: Module, alone: Rewritten) -> dict[Module, Finding]:
        """If the refusal comes from importing a module, it holds for all that import it."""
        if alone.refusal is None:
            return {}
        imported = self.program.modules.get(alone.refused_in or "")
        if imported is None or imported is entry:
            return {entry: alone.refusal}
        return {other: alone.refusal for other in self.entries if imported in self.program.closure(other)}

    def _blame(self, failed: Rewritten) -> dict[Module, Finding]:
        assert failed.refusal
        if failed.has_too_much_uncalled and (libraries := list(filter(only_defines, self.entries))):
            return {entry: replace(failed.refusal, path=entry.path) for entry in libraries}
        place = self.program.modules.get(failed.refused_in or failed.refusal.path)
        suspects = [entry for entry in self.entries if place in self.program.closure(entry)]
        if failed.refused_in and suspects:
            if place and suspects == [place] and any(self._rank(place)[:2]):
                return {place: failed.refusal}  # even if it would migrate alone, it is the one to give way
            suspect = place if place and place in suspects else suspects[0]
            alone = self._screen(suspect) if self._is_large else Rewritten()
            if refusals := self._refused_alone(suspect, alone if alone.refusal else self._attempt([suspect])):
                return refusals
        # It takes several together, or nothing says where it came from: find the shortest list that fails.
        passing, failing = 0, len(self.entries)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if self._attempt(self.entries[:middle]).refusal:
                failing = middle
            else:
                passing = middle
        refusal = self._attempt(self.entries[:failing]).refusal
        assert refusal
        return {self.entries[failing - 1]: refusal}


def _rewrite(
    part: Project, library: Library | None, options: Options | None, entry: Module, compiles: bool = False
) -> Rewritten:
    """A failure that has no place of its own is reported at `entry`. No options ask for a refusal only."""
    try:
        with_networks, missing = adopt_networks(part, library)
        if missing:
            return Rewritten(refusal=missing[0], refused_in=missing[0].path)
        if options is None:
            return rewrite(with_networks, only_called=True)
        result = rewrite_with_fixes(with_networks, options)
        for path, text in result.texts.items():
            module = parse(path, text)
            if compiles:
                compile(module.tree, path, "exec", dont_inherit=True)
            if name := _binds_reserved(module) and name_clash(with_networks.modules[path].tree, module.tree):
                message = f"the variable {name} would hide a module that the migrated code needs"
                refusal = Finding(path, 1, 1, Code.UNSUPPORTED_SHAPE, message, "rename it")
                return Rewritten(refusal=refusal, refused_in=path)
    except Exception as error:
        if options is None and not isinstance(error, TooLarge):
            return Rewritten()  # it may come of what was not followed; a full attempt will tell
        if isinstance(error, SyntaxError) and (invalid := _never_compiled(part)):
            return Rewritten(refusal=invalid, refused_in=invalid.path)
        broken = error.filename if isinstance(error, SyntaxError) and error.filename in part.modules else None
        if isinstance(error, TooLarge) and error.entry:
            entry, broken = part.modules[error.entry], error.entry
        size = _LARGE if isinstance(error, TooLarge) else 0
        failed = Rewritten(size=size, refusal=failure(entry, error), refused_in=broken)
        failed.has_too_much_uncalled = isinstance(error, TooLarge) and error.is_uncalled
        return failed
    if result.refusal is None:
        adopted = {p: m.text for p, m in with_networks.modules.items() if m is not part.modules.get(p)}
        result.texts = adopted | result.texts
    return result


def _binds_reserved(module: Module) -> bool:
    names = (node.id for node in module.nodes_of(ast.Name) if isinstance(node.ctx, ast.Store))
    return not {*names, *(node.arg for node in module.nodes_of(ast.arg))}.isdisjoint(RESERVED)


def _never_compiled(part: Project) -> Finding | None:
    """Some errors pass the parser, such as a star import inside a function."""
    for module in part.modules.values():
        try:
            compile(module.text, module.path, "exec", dont_inherit=True)
        except SyntaxError as error:
            return syntax_error(module.path, error)
    return None


def syntax_error(path: str, error: Exception) -> Finding:
    line, column = getattr(error, "lineno", None) or 1, getattr(error, "offset", None) or 1
    message = f"this is not valid Python 3: {getattr(error, 'msg', None) or error}"
    return Finding(path, line, column, Code.SYNTAX, message, "mend it, and run tflift again")


def failure(entry: Module, error: Exception) -> Finding:
    if os.environ.get(DEBUG_VARIABLE) and not isinstance(error, TooLarge):
        raise error
    if isinstance(error, TooLarge | RecursionError):
        message = "this program has too many paths, or too deep a nesting, to analyse"
        return Finding(entry.path, 1, 1, Code.UNSUPPORTED_SHAPE, message, "migrate it in parts")
    message = f"tflift failed on this program ({type(error).__name__}: {error}), and left it as it was"
    advice = f"report it, with the output under {DEBUG_VARIABLE}=1"
    return Finding(entry.path, 1, 1, Code.INTERNAL, message, advice)
