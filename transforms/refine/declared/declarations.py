"""Writes a stage: the statements that make a function's layers."""

from __future__ import annotations

import ast
import functools
from collections.abc import Collection, Mapping

from transforms.editing import Editor
from transforms.lines import has_code
from transforms.refine.declared.references import References
from transforms.refine.declared.sites import Site, opened_by
from transforms.refine.declared.spelling import Speller, is_once_without_ops, listed, without_once
from transforms.refine.declared.stages import Stage, scope_settings
from transforms.rendering import Renderer, Rewrite, constant


class Declarations:
    """Sites in `shared` are left out. `template` takes a site's reference, and what makes its layer."""

    def __init__(
        self,
        editor: Editor,
        speller: Speller,
        references: References,
        stage: Stage,
        shared: Collection[Site] = (),
        overrides: Mapping[ast.AST, Rewrite] | None = None,
        template: str = "{} = {}\n",
    ) -> None:
        self._editor, self._speller, self._references, self._stage = editor, speller, references, stage
        self._function, self._remainder = references.layout.function, references.remainder
        self._sites, self._template = [site for site in stage.sites if site not in shared], template
        own: dict[ast.AST, Rewrite] = {
            call: functools.partial(without_once, call=call)
            for call in self._function.calls
            if is_once_without_ops(self._function, call)
        }
        own |= {site.call: constant(references.of(site)) for site in stage.sites}
        own |= {node: constant(f"{name}_shape") for node, name in stage.shapes.items()}
        self._render = Renderer(editor, {**references.variables, **(overrides or {}), **own})

    def text(self) -> str:
        return self._block(self._function.node.body, is_outermost=True) if self._sites else ""

    def _block(self, statements: list[ast.stmt], is_outermost: bool = False) -> str:
        return "".join(self._statement(statement, is_outermost) for statement in statements)

    def _statement(self, statement: ast.stmt, is_outermost: bool) -> str:
        sites = [site for site in self._sites if statement in self._function.around(site.call)]
        is_wanted = statement in self._stage.statements
        if isinstance(statement, ast.With):
            body = self._block(statement.body, is_outermost)
            return f"with {self._opening(statement)}:\n{self._indented(body)}" if is_wanted and body else body
        if isinstance(statement, ast.If | ast.For):
            starts = "".join(map(self._empty_start, sites)) if is_outermost else ""
            return starts + self._compound(statement) if is_wanted else ""
        text = "".join(self._declaration(site, statement) for site in sites)
        if not is_wanted or any(site in self._remainder.renamed for site in sites):
            return text
        if isinstance(statement, ast.Return):
            return f"{text}return\n"
        return text + self._render.statement(statement, with_comments=statement not in self._remainder.kept)

    def _empty_start(self, site: Site) -> str:
        container = self._references.container(site)
        if self._remainder.loops[site]:
            return f"{container} = {'[]' if site in self._references.items else '{}'}\n"
        return f"{container} = None\n" if site in self._remainder.tested.values() else ""

    def _declaration(self, site: Site, statement: ast.stmt) -> str:
        made = self._speller.made(self._render, self._function, site)
        inner: ast.AST = site.call
        is_conditional = False
        for outer in self._function.around(site.call):
            if isinstance(outer, ast.IfExp) and inner is not outer.test:
                test = self._render.expression(outer.test, statement)
                test = f"({test})" if isinstance(outer.test, ast.IfExp) else test
                made = f"({made})" if is_conditional else made
                made = f"{made} if {test} else None" if inner is outer.body else f"None if {test} else {made}"
                is_conditional = True
            inner = outer
        comments = ""
        if site in self._remainder.renamed:
            top, first, _ = self._editor.line_span(statement)
            comments = "".join(f"{comment}\n" for comment in self._editor.comments_between(top, first))
        if site in self._references.items:
            return f"{comments}{self._references.container(site)}.append({made})\n"
        return comments + self._template.format(self._references.of(site), made)

    def _compound(self, statement: ast.If | ast.For) -> str:
        if isinstance(statement, ast.If):
            header = f"if {self._render.expression(statement.test, statement)}:\n"
        else:
            header = self._references.header(self._render, statement)
        text, rest = header + self._indented(self._block(statement.body)), self._block(statement.orelse)
        is_chain = isinstance(statement, ast.If) and [type(each) for each in statement.orelse] == [ast.If]
        if is_chain and rest.startswith("if "):
            return f"{text}el{rest}"
        return f"{text}else:\n{self._indented(rest)}" if rest else text

    def _opening(self, block: ast.With) -> str:
        if block not in self._references.layout.scopes:
            return self._render.expression(block.items[0].context_expr, block)
        maker = f"{self._references.prefix or 'tf2_support.'}{opened_by(self._editor.module, block)}"
        return self._editor.dedented(f"{maker}({listed(self._render, scope_settings(block))})", block)

    def _indented(self, body: str) -> str:
        return self._editor.indented(body if has_code(body) else f"{body}pass\n")
