"""The two ways in which planning stops early: to start again with a finer split, or for good."""

from __future__ import annotations

import ast
import copy
import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from transforms.analysis.facts import Site
from transforms.findings import Code, Finding, finding_at

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# Leaving out one function may cure the refusals of others, so the first few are left out one by one.
REFUSALS_ONE_BY_ONE = 3


class Once(enum.Enum):
    """What TF1 did once in model code, and a later trace must not do again."""

    CALL = enum.auto()  # it gives its first result
    ASSIGNMENT = enum.auto()  # it is skipped
    READ = enum.auto()  # it gives what the first trace saw
    COPY = enum.auto()  # the same, of what changes in place


SideEffect = tuple[Site, ast.AST, Once]


@dataclass
class Decisions:
    """What earlier attempts have shown. Each set only grows, so planning ends."""

    # Methods stay whole, and an object that only builds graph is made anew in each step.
    keeps_methods_whole: bool = False
    may_scatter: bool = False
    opened: set[ast.AST] = field(default_factory=set)  # functions and `if` statements to split up
    regions: set[ast.AST] = field(default_factory=set)  # `with` blocks that hold their own definitions
    gated: set[ast.AST] = field(default_factory=set)  # effects inside helpers that get a switch
    own_switch: set[ast.AST] = field(default_factory=set)  # those that cannot share it with the others
    if_used: set[ast.AST] = field(default_factory=set)  # batch norms that update only if their output is used
    replaced: set[ast.AST] = field(default_factory=set)  # tensors that a fed value may take the place of
    pinned: set[str] = field(default_factory=set)  # attributes that steps must not turn into locals
    passed: set[ast.AST] = field(default_factory=set)  # expressions that read now a tensor, now a plain value
    keyed_by_id: set[ast.AST] = field(default_factory=set)  # keys of a feed dict whose inputs have one name
    copied: set[ast.AST] = field(default_factory=set)  # plain statements that steps need too
    # Assignments such as `self.penalty = 0`, which helpers add tensors to, so each trace starts with them.
    restarted: set[ast.AST] = field(default_factory=set)
    once: dict[SideEffect, None] = field(default_factory=dict)  # beside those that the analysis saw
    warnings: dict[ast.AST, Finding] = field(default_factory=dict)
    refused_runs: dict[ast.AST, Finding] = field(default_factory=dict)  # in functions that nothing calls


class Retry(Exception):
    """A decision was added, and the plan must be made again."""


class Scattered(Exception):
    """Several methods build up one object's state, and would be hard to follow if each were split."""


class Refusal(Exception):
    """The program's structure has no faithful rewrite that tflift knows."""

    def __init__(
        self, site: Site, code: Code, message: str, advice: str, node: ast.AST | None = None
    ) -> None:
        super().__init__(message)
        self.site = site
        self.others: list[Refusal] = []  # what the same stage would refuse after this one
        self.finding = finding_at(site.frame.module.path, node or site.statement, code, message, advice)


def each_of(decisions: Decisions, items: Iterable[_Item], work: Callable[[_Item], _Result]) -> list[_Result]:
    """Maps `work`. The first refusal is raised with the later ones, so that each need not cost an attempt."""
    results, remaining = [], iter(items)
    try:
        for item in remaining:
            results.append(work(item))
    except Refusal as first:
        decided = {name: copy.copy(value) for name, value in vars(decisions).items()}
        for item in remaining:
            try:
                work(item)
            except Refusal as other:
                first.others.append(other)
            except Exception:  # a retry, or it met what the refused ones left half done
                continue
        vars(decisions).update(decided)
        raise
    return results


def unsupported_shape(site: Site, message: str, advice: str) -> Refusal:
    return Refusal(site, Code.UNSUPPORTED_SHAPE, message, advice)


def do_once(decisions: Decisions, effects: Iterable[SideEffect]) -> None:
    """Starts again with these among the side effects, unless they already are."""
    if new := [effect for effect in effects if effect not in decisions.once]:
        decisions.once |= dict.fromkeys(new)
        raise Retry


def decide(choices: set[_Item], *nodes: _Item) -> None:
    """Starts again with the nodes among the choices, unless they already are."""
    if not choices.issuperset(nodes):
        choices.update(nodes)
        raise Retry
