"""A rewritten program, and what can be told from the words in it."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator, Sequence

from transforms.analysis.project import Module
from transforms.editing import Editors
from transforms.passes.imports import SUPPORT, support_names
from transforms.refine.draft import Draft, dotted
from transforms.refine.stock.flows import Flows, Source

# The parts of tf2_support that save, list or reset all global variables, an optimizer's slots among them.
SEES_ALL_VARIABLES = re.compile(
    r"[Cc]heckpoint|Saver|[Ee]xport|Monitor|Supervis|Scaffold|Train|Evaluat|[Pp]redict|Classifier|Regressor|Hook"
    r"|_hook|[Ss]aved|simple_save|warm_start|[Gg]raph|import|global_variables|get_variables|unique_variable"
    r"|variable_by_name|^initialize$|current_store|store_of|from_values|^MovingAverage$"
)
_NEW_NAMES = ("keras", "zip", "list", "float")
_COMMENT_OR_DOCSTRING = re.compile(r"^\s*#.*|\s\s#[^\"'\n]*$|^\s*(\"\"\"|''')(?s:.*?)\1", re.MULTILINE)


class Program:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.editors = Editors()
        self.flows = Flows(draft.project)
        self.support = {name for module in draft.modules for name in support_names(module.text)}
        self._explained: set[tuple[Module, str]] = set()

    def commit(self) -> None:
        if not any(map(self._hides_a_name, self.editors)):
            self.draft.update(self.editors.results())

    def _hides_a_name(self, module: Module) -> bool:
        """One that the new code uses."""
        mentions = (
            node for name in _NEW_NAMES for owner, node in self.flows.mentions(name) if owner is module
        )
        return any(
            isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
            for node in mentions
        )

    @functools.cached_property
    def code(self) -> str:
        """The text of the modules that use TensorFlow, without most comments."""
        project = self.draft.project
        modules = (
            m for m in project.modules.values() if m.path in self.draft.changed or m.imports_tensorflow
        )
        return "\n".join(_COMMENT_OR_DOCSTRING.sub("", module.text) for module in modules)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.code))

    @functools.cached_property
    def is_whole(self) -> bool:
        """Whether all code that will share its store is in sight, as it is not for a library."""
        return self.draft.is_complete and self.says(r"@\w+\.function\(")

    @functools.cached_property
    def sees_all_variables(self) -> bool:
        is_named = any(map(SEES_ALL_VARIABLES.search, self.support))
        return (
            is_named
            or self.says(r"\.(global_variables|variables_to_restore)\(")
            or self.may_read("variables")
        )

    def may_read(self, collection: str) -> bool:
        """Whether the program may ask for the collection by its key."""
        keys = re.findall(r"\bget_collection(?:_ref)?\b\(?\s*(?:\w+=)?(?:[\"'](\w+)[\"']\s*[,)])?", self.code)
        return collection in keys or "" in keys

    def mentions_of(self, name: str) -> Iterator[tuple[Module, ast.Attribute]]:
        """Each `tf2_support.<name>`."""
        full_name = f"{SUPPORT}.{name}"
        for module in self.draft.modules if name in self.support else ():
            if re.search(rf"{full_name}\b", module.text):
                attributes = (node for node in module.nodes_of(ast.Attribute) if node.attr == name)
                yield from ((module, node) for node in attributes if dotted(module, node) == full_name)

    def calls(self, name: str) -> list[tuple[Module, ast.Call]]:
        pairs = ((module, node, module.parents[node]) for module, node in self.mentions_of(name))
        return [(m, call) for m, node, call in pairs if isinstance(call, ast.Call) and call.func is node]

    def is_only_called(self, name: str) -> bool:
        """If so, no `arg_scope` gives it other defaults."""
        return len(self.calls(name)) == len(list(self.mentions_of(name)))

    def sources(self, module: Module, expr: ast.AST) -> list[Source]:
        return self.flows.sources(Source(module, expr))

    def explain(self, module: Module, node: ast.AST, comment: str) -> None:
        """Puts a comment above the node's statement, unless the module has it already."""
        editor, statement = self.editors[module], module.statement_of(node)
        if (module, comment) not in self._explained and editor.owns_lines(statement):
            self._explained.add((module, comment))
            editor.notes[statement].append(f"# {comment}\n")


def arguments(call: ast.Call, parameters: str | Sequence[str]) -> dict[str, ast.expr] | None:
    """By name. None if the call has any others, or unpacks some."""
    names = parameters.split() if isinstance(parameters, str) else parameters
    if len(call.args) > len(names) or any(isinstance(given, ast.Starred) for given in call.args):
        return None
    found = dict(zip(names, call.args, strict=False)) | {k.arg or "**": k.value for k in call.keywords}
    return found if found.keys() <= set(names) else None


def is_literal(expr: ast.AST | None, *values: object) -> bool:
    return isinstance(expr, ast.Constant) and expr.value in values
