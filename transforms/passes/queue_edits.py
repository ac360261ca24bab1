"""What the rewrites of queues have in common: arguments, new names, and refusals."""

from __future__ import annotations

import ast
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from transforms import api, naming
from transforms.analysis import queues
from transforms.analysis.facts import Read, Site, Write
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Value, options_of
from transforms.findings import Code
from transforms.passes.context import Context
from transforms.plan.decisions import Refusal
from transforms.plan.folding import binds
from transforms.rendering import Renderer, Rewrite
from transforms.syntax import COMPREHENSIONS, own_nodes, start_of, walk

# How an element is built: one tensor or dict, a tuple, or either.
ONE, TUPLE, ANY = "one", "tuple", "any"
_ON_BY_DEFAULT = ("shuffle", "randomize_input")  # None turns these off


class Round:
    """One round of edits, on one analysis."""

    def __init__(self, context: Context) -> None:
        self.context, self.facts = context, context.facts
        self._taken: dict[ast.AST, set[str]] = {}
        self._aliases: dict[Module, str] = {}

    @functools.cached_property
    def readers(self) -> dict[Write, list[Read]]:
        found: dict[Write, list[Read]] = defaultdict(list)
        for read in (read for site in self.facts.sites for read in site.reads):
            for write in read.writes:
                found[write].append(read)
        return found

    def support_calls(self, *names: str) -> Iterator[tuple[Module, ast.Call]]:
        for module in self.context.modules:
            if queues.SUPPORT in module.text:
                calls = sorted(module.nodes_of(ast.Call), key=start_of)
                yield from ((module, call) for call in calls if queues.support_name(call) in names)

    def options(self, expr: ast.AST) -> list[Value]:
        return [option for value in self.facts.values_of(expr) for option in options_of(value)]

    def nodes(self, expr: ast.AST) -> list[Node]:
        return [option for option in self.options(expr) if isinstance(option, Node)]

    def objects(self, expr: ast.AST) -> list[Node]:
        """The queues, readers or providers that the expression may give."""
        return queues.originals(*self.facts.values_of(expr))

    def sites(self, expr: ast.AST) -> list[Site]:
        return list(dict.fromkeys(site for site, _ in self.facts.values.get(expr, ())))

    def is_read(self, target: ast.expr, beside: ast.expr) -> bool:
        """Whether anything reads what the statement of `beside` assigns to the target."""
        writes = (write for site in self.sites(beside) for write in site.writes)
        return any(self.readers[write] for write in writes if write.target is target)

    def fresh(self, module: Module, near: ast.AST, name: str) -> str:
        """A name that the function around the node does not use."""
        scope = self.context.editors[module].scope_of(near)
        if scope not in self._taken:
            self._taken[scope] = _names_in(scope)
        name = naming.fresh(name, self._taken[scope])
        self._taken[scope].add(name)
        return name

    def tf(self, module: Module) -> str:
        """The module's name for TensorFlow, which is imported if it has none."""
        if module not in self._aliases:
            imports = [node for node in module.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
            names = [
                alias.asname or alias.name
                for node in imports
                for alias in node.names
                if isinstance(node, ast.Import) and alias.name in ("tensorflow", "tensorflow.compat.v1")
            ]
            if not names and imports:
                self.context.editors[module].insert_after(imports[-1], "import tensorflow as tf\n")
            self._aliases[module] = names[0] if names else "tf"
        return self._aliases[module]

    def named(self, module: Module, at: ast.expr, name: str, value: Rewrite) -> Rewrite:
        """Gives the value a statement of its own before the one that holds `at`, if that is safe."""
        editor, statement = self.context.editors[module], module.statement_of(at)
        if is_nested(module, at) or not editor.owns_lines(statement):
            return value
        name = self.fresh(module, statement, name)
        editor.before[statement].append(lambda r: f"{name} = {editor.dedented(value(r), statement)}\n")
        return lambda _: name

    def take_next(self, module: Module, call: ast.Call, dataset: Rewrite, form: str, name: str = "") -> None:
        """Makes the call give the next element of the dataset, which gets the name."""
        source = self.named(module, call, name, dataset) if name else dataset
        self.context.take(module, call, lambda render: f"{queues.NEXT_OF}({source(render)}, {form!r})")

    def refusal(self, expr: ast.AST, message: str, advice: str) -> Refusal:
        return Refusal(self.sites(expr)[0], Code.QUEUE, message, advice, expr)


class Given:
    """The arguments of one call, by their TF1 names. As a rule, a literal None counts as left out."""

    def __init__(self, round_: Round, module: Module, call: ast.Call, params: Sequence[str] = ()) -> None:
        self.module, self.call, self._round = module, call, round_
        self.name = round_.context.symbol(call.func) or ""
        if any(isinstance(a, ast.Starred) for a in call.args) or not all(k.arg for k in call.keywords):
            raise round_.refusal(call, "* or ** hides the arguments of this call", "write them out")
        params = params or api.all_rows()[self.name].params
        found = ((name, argument(call, params, name)) for name in params)
        self.exprs = {
            name: expr
            for name, expr in found
            if expr and (name in _ON_BY_DEFAULT or not is_literal(expr, None))
        }

    def __getitem__(self, name: str) -> ast.expr:
        if name not in self.exprs:
            raise self._round.refusal(self.call, f"this call has no {name}, which TF1 needed", "pass it")
        return self.exprs[name]

    def __contains__(self, name: str) -> bool:
        return name in self.exprs

    def may_hold(self, flag: str) -> bool:
        return flag in self and not is_literal(self[flag], False)

    def holds(self, flag: str) -> bool:
        return flag in self and is_literal(self[flag], True)

    def spelled(self, render: Renderer, first: Iterable[str], keywords: str) -> str:
        """An argument list. `keywords` names those to pass on if they were given; `old=new` renames."""
        pairs = (word.partition("=") for word in keywords.split())
        rest = [f"{new or old}={render(self[old])}" for old, _, new in pairs if old in self]
        return ", ".join([*first, *rest])


def _names_in(scope: ast.FunctionDef | ast.Module) -> set[str]:
    """A new variable of the scope must have none of these. Those local to its functions do no harm."""
    own = [node for statement in scope.body for node in own_nodes(statement)]
    found = {node.id for node in own if isinstance(node, ast.Name)}
    found.update(name for statement in scope.body for name in binds(statement))
    for node in own:
        if isinstance(node, ast.FunctionDef):
            declares = any(isinstance(inner, ast.Global | ast.Nonlocal) for inner in walk(node))
            local = set() if declares else {name for statement in node.body for name in binds(statement)}
            found |= naming.variables(node) - local - naming.parameters(node.args)
        elif isinstance(node, ast.Lambda | ast.ClassDef):
            found |= naming.variables(node)
    return found | (naming.parameters(scope.args) if isinstance(scope, ast.FunctionDef) else set())


def is_literal(expr: ast.AST, value: object) -> bool:
    return isinstance(expr, ast.Constant) and type(expr.value) is type(value) and expr.value == value


def is_nested(module: Module, expr: ast.AST) -> bool:
    """Whether running the statement may evaluate the expression other than once."""
    statement = module.statement_of(expr)
    outer = itertools.takewhile(lambda node: node is not statement, module.ancestors(expr))
    is_simple = isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return | ast.Expr)
    return not is_simple or any(
        isinstance(n, (*COMPREHENSIONS, ast.Lambda, ast.IfExp, ast.BoolOp)) for n in outer
    )
