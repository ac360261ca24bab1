"""Which names a function or module reads and binds."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from transforms.syntax import COMPREHENSIONS, children_of

Scope = ast.FunctionDef | ast.Module
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
INNER_SCOPES = (*_FUNCTIONS, ast.ClassDef, *COMPREHENSIONS)
_BINDING_NOTHING = frozenset({ast.Attribute, ast.Call, ast.Constant, ast.keyword, ast.Assign, ast.Expr})
_REFLECTION = frozenset({"locals", "globals", "vars", "eval", "exec"})


@dataclass
class Names:
    """`reads` include those of inner scopes that mean a name of this one, or of one further out."""

    reads: dict[str, list[ast.Name]] = field(default_factory=lambda: defaultdict(list))
    writes: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    captured: set[str] = field(default_factory=set)  # read by an inner scope
    read_later: set[str] = field(default_factory=set)  # by one that need not run where it stands
    untracked: set[str] = field(default_factory=set)  # also bound from another scope

    @property
    def free(self) -> set[str]:
        return self.reads.keys() - self.writes.keys()

    def __contains__(self, name: object) -> bool:
        return name in self.reads or name in self.writes or name in self.untracked

    def is_plain(self, name: str) -> bool:
        """Whether `reads` and `writes` have every use of a name that is bound here."""
        return name in self.writes and name not in self.untracked and _REFLECTION.isdisjoint(self.reads)

    def only_write(self, name: str) -> ast.AST | None:
        return self.writes[name][0] if self.is_plain(name) and len(self.writes[name]) == 1 else None


class NamesByScope(dict[ast.AST, Names]):
    def __missing__(self, scope: ast.AST) -> Names:
        names = Names()
        waiting = list(_split(scope)[1])
        for node in waiting:
            if isinstance(node, ast.Name):
                if not isinstance(node.ctx, ast.Store):
                    names.reads[node.id].append(node)
                if not isinstance(node.ctx, ast.Load):
                    names.writes[node.id].append(node)
            elif type(node) in _BINDING_NOTHING:
                waiting += children_of(node)
            else:
                _note_bindings(node, scope, names)
                if isinstance(node, INNER_SCOPES):
                    self._take_in(node, names)
                    waiting += _split(node)[0]
                else:
                    waiting += children_of(node)
        names.reads, names.writes = dict(names.reads), dict(names.writes)
        self[scope] = names
        return names

    def _take_in(self, inner: ast.AST, names: Names) -> None:
        own = self[inner]
        for name in own.free:
            names.reads[name] += own.reads[name]
        names.captured |= own.free
        is_immediate = isinstance(inner, ast.ListComp | ast.SetComp | ast.DictComp)
        names.read_later |= own.free & own.read_later if is_immediate else own.free
        names.untracked |= own.untracked
        if isinstance(inner, ast.ClassDef):  # its methods do not see what its body binds
            names.untracked |= own.reads.keys() & own.writes.keys()


def _note_bindings(node: ast.AST, scope: ast.AST, names: Names) -> None:
    match node:
        case ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            names.writes[name].append(node)
        case ast.alias(name, asname):
            names.writes[asname or name.partition(".")[0]].append(node)
        case ast.ExceptHandler(_, str(name)) | ast.MatchAs(_, str(name)) | ast.MatchStar(str(name)):
            names.untracked.add(name)
        case ast.AugAssign(ast.Name(name) as target):
            names.reads[name].append(target)
        case ast.Global(declared) | ast.Nonlocal(declared):
            names.untracked.update(declared)
        case ast.NamedExpr(ast.Name(name)) if isinstance(scope, COMPREHENSIONS):
            names.untracked.add(name)


def _split(scope: ast.AST) -> tuple[list[ast.AST], Iterable[ast.AST]]:
    """The parts of a scope's syntax that are evaluated around it, and those inside it."""
    if isinstance(scope, _FUNCTIONS):
        spec = scope.args
        every = [*spec.posonlyargs, *spec.args, spec.vararg, *spec.kwonlyargs, spec.kwarg]
        around = [*getattr(scope, "decorator_list", ()), *spec.defaults, *spec.kw_defaults]
        body = scope.body if isinstance(scope.body, list) else [scope.body]
        return list(filter(None, [*around, getattr(scope, "returns", None)])), [*filter(None, every), *body]
    if isinstance(scope, ast.ClassDef):
        return [*scope.decorator_list, *scope.bases, *scope.keywords], scope.body
    if isinstance(scope, COMPREHENSIONS):
        first = scope.generators[0]
        rest = (child for child in children_of(scope) if child is not first)
        return [first.iter], [first.target, *first.ifs, *rest]
    return [], children_of(scope)
