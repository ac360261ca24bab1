"""Writes the class that takes a model function's place."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Mapping

from transforms.editing import Editor
from transforms.refine.declared.declarations import Declarations
from transforms.refine.declared.layouts import Layout
from transforms.refine.declared.names import RESERVED, attribute_names
from transforms.refine.declared.reaching import Reaching
from transforms.refine.declared.references import References
from transforms.refine.declared.remainder import Remainder
from transforms.refine.declared.sites import Site, opened_by, opening
from transforms.refine.declared.spelling import Speller, listed
from transforms.refine.declared.stages import scope_settings
from transforms.refine.declared.weightless import declare_weightless
from transforms.rendering import Renderer, Rewrite, constant

_SCOPE_KEYWORDS: dict[str | int, str | int] = {0: "name", 1: "default_name"}


class ClassWriter:
    """`unused` is a parameter that no caller needs any more."""

    def __init__(
        self,
        editor: Editor,
        speller: Speller,
        layout: Layout,
        remainder: Remainder,
        shared: Mapping[Site, Site],
        unused: str | None,
    ) -> None:
        self._editor, self._speller, self._layout, self._remainder = editor, speller, layout, remainder
        self._function, self._shared, self._unused = layout.function, shared, unused
        later = layout.build.parameters | remainder.parameters
        self._stored = {
            name: f"given_{name}" if name in RESERVED else name for name in layout.settings if name in later
        }
        own = [site for site in layout.sites if site not in shared]
        names = attribute_names(layout.function, own, {*self._stored.values()})
        names |= {site: names[shared[site]] for site in layout.sites if site in shared}
        self._references = References(layout, remainder, names, "self.")
        taken = {*names.values(), *self._stored.values()}
        self._weightless, self._uses_of_weightless = declare_weightless(editor, layout.function, taken)

    def write(self, name: str) -> None:
        function, editor = self._function, self._editor
        replaced = function.owner or function.node
        heading = ""
        if ast.get_docstring(function.node) is not None and not function.owner:
            heading = Renderer(editor).statement(function.node.body[0]) + "\n"
            editor.moved.add(function.node.body[0])
        methods = [self._init(), self._build(), self._call()]
        text = heading + "\n".join(filter(None, methods))
        lost = (comment for comment in editor.comments_between(*editor.span(replaced)) if comment not in text)
        body = (
            heading + "".join(f"{comment}\n" for comment in dict.fromkeys(lost)) + text.removeprefix(heading)
        )
        editor.replace(replaced, f"class {name}(tf2_support.NamedModel):\n{editor.indented(body)}")

    def _init(self) -> str:
        layout, editor = self._layout, self._editor
        settings = scope_settings(layout.scope) if layout.scope else {}
        given = {key: value for key, value in settings.items() if key != "reuse" or not self._unused}
        keywords = {_SCOPE_KEYWORDS.get(key, key): value for key, value in given.items()}
        start = f"super().__init__({listed(Renderer(editor), keywords)})\n"
        code = editor.dedented(start, layout.scope) if layout.scope else start
        code += "".join(f"self.{attribute} = {name}\n" for name, attribute in self._stored.items())
        layers = Declarations(editor, self._speller, self._references, layout.init, self._shared).text()
        may_return = any(isinstance(statement, ast.Return) for statement in layout.init.statements)
        code += self._weightless + layers if may_return else layers + self._weightless
        parameters = self._parameters(name for name in layout.settings if name != self._unused)
        is_needed = parameters or code != "super().__init__()\n"
        return self._method("__init__", parameters, code) if is_needed else ""

    def _build(self) -> str:
        stage = self._layout.build
        prologue, overrides = self._recalled(stage.parameters)
        code = Declarations(
            self._editor, self._speller, self._references, stage, self._shared, overrides
        ).text()
        shapes = [f"{name}_shape" for name in self._layout.inputs if name in stage.shapes.values()]
        return self._method("build", shapes, prologue + code) if code else ""

    def _call(self) -> str:
        prologue, overrides = self._recalled(self._remainder.parameters)
        overrides |= self._uses_of_weightless | self._references.edit_remainder(self._editor, self._speller)
        render = Renderer(self._editor, overrides)
        code = prologue + render.block(self._function.node.body).lstrip("\n")
        for block in self._remainder.dissolved & (
            self._layout.init.statements | self._layout.build.statements
        ):
            if opened_by(self._editor.module, block) == "arg_scope":  # its comments have gone with it
                for comment in self._editor.comments_between(*self._editor.span(opening(block))):
                    code = re.sub(rf"(?m)^[ \t]*{re.escape(comment)}\n", "", code, count=1)
        returns = f" -> {render(self._function.node.returns)}" if self._function.node.returns else ""
        return self._method("call", self._parameters(self._layout.inputs), code, returns)

    def _recalled(self, parameters: Collection[str]) -> tuple[str, dict[ast.AST, Rewrite]]:
        """A parameter of `__init__` is read as an attribute, unless the function gives it another value."""
        prologue = ""
        overrides: dict[ast.AST, Rewrite] = {}
        for name, attribute in self._stored.items():
            if name in parameters and Reaching(self._function).is_bound_once(name):
                overrides |= dict.fromkeys(self._function.loads_of(name), constant(f"self.{attribute}"))
            elif name in parameters:
                prologue += f"{name} = self.{attribute}\n"
        return prologue, overrides

    def _parameters(self, names: Iterable[str]) -> list[str]:
        function, source, wanted = self._function, self._editor.source, set(names)
        render, spelled = Renderer(self._editor), []
        for parameter in (each for each in function.parameters if each.arg in wanted):
            if parameter in function.node.args.kwonlyargs and "*" not in spelled:
                spelled.append("*")
            default = function.defaults.get(parameter.arg)
            equals = " = " if parameter.annotation else "="
            spelled.append(
                source(parameter) + (equals + render.expression(default, function.node) if default else "")
            )
        return spelled

    def _method(self, name: str, parameters: list[str], code: str, returns: str = "") -> str:
        return f"def {name}({', '.join(['self', *parameters])}){returns}:\n{self._editor.indented(code)}"
