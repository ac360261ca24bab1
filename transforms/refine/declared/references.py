"""How a function's code refers to its declared layers."""

from __future__ import annotations

import ast
import functools
from collections.abc import Mapping

from transforms import naming
from transforms.editing import Editor
from transforms.refine.declared.functions import Unproven
from transforms.refine.declared.layouts import Layout
from transforms.refine.declared.names import plural
from transforms.refine.declared.remainder import Remainder
from transforms.refine.declared.sites import Site
from transforms.refine.declared.spelling import Speller
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import walk


class References:
    """`names` has each site's name, which follows `prefix`. Layers made in loops are in lists or dicts."""

    def __init__(self, layout: Layout, remainder: Remainder, names: Mapping[Site, str], prefix: str) -> None:
        self.layout, self.remainder, self.prefix = layout, remainder, prefix
        self._names, function = names, layout.function
        self._locals = naming.variables(function.node) | naming.parameters(function.node)
        self.items: dict[Site, str] = {}  # the loop variable for a layer in a list
        self._indices: dict[ast.For, str] = {}
        self._enumerated: set[ast.For] = set()
        for site, loops in remainder.loops.items():
            if loops and loops[0] in remainder.zipped:
                self.items[site] = remainder.renamed.get(site) or self._new_local(
                    names[site], f"{names[site]}_layer"
                )
            else:
                self._indices |= {loop: self._index(loop) for loop in loops if loop not in self._indices}
        self.variables: dict[ast.AST, Rewrite] = {
            node: constant(self.container(site))
            for site in remainder.renamed
            for node in remainder.reads_of(site)
            if site not in self.items
        }

    def _new_local(self, *wishes: str) -> str:
        name = naming.first_free(wishes, self._locals)
        self._locals.add(name)
        return name

    def _index(self, loop: ast.For) -> str:
        """A name that differs from turn to turn. The loop is given one if it has none."""
        match loop.target, loop.iter:
            case (ast.Name(name), ast.Call(ast.Name("range"))) | (
                ast.Tuple([ast.Name(name), _]),
                ast.Call(ast.Name("enumerate")),
            ):
                inside = {node for statement in loop.body for node in walk(statement)}
                if name != "_" and inside.isdisjoint(self.layout.function.bindings[name]):
                    return name
        self._enumerated.add(loop)
        return self._new_local("index", "inner_index")

    def container(self, site: Site) -> str:
        """The attribute or variable that holds the site's layer, or its layers."""
        name = self._names[site]
        return self.prefix + (plural(name, site) if self.remainder.loops[site] else name)

    def of(self, site: Site) -> str:
        keys = ", ".join(self._indices[loop] for loop in self.remainder.loops[site] if loop in self._indices)
        return f"{self.container(site)}[{keys}]" if keys else self.container(site)

    def header(self, render: Renderer, loop: ast.For) -> str:
        if loop in self._enumerated:
            if isinstance(loop.target, ast.Name) and _is_range(loop.iter) and loop.target.id == "_":
                return f"for {self._indices[loop]} in {render.expression(loop.iter, loop)}:\n"
            target, source = (_grouped(render, part, loop) for part in (loop.target, loop.iter))
            return f"for {self._indices[loop]}, {target} in enumerate({source}):\n"
        return f"for {render.expression(loop.target, loop)} in {render.expression(loop.iter, loop)}:\n"

    def _zipped_header(self, render: Renderer, loop: ast.For) -> str:
        sites = [site for site in self.items if self.remainder.loops[site] == [loop]]
        targets, sources = [self.items[site] for site in sites], [self.container(site) for site in sites]
        if loop in self.remainder.counted:
            targets.insert(0, _grouped(render, loop.target, loop))
            sources = [_grouped(render, loop.iter, loop), *sources, "strict=True"]
        source = f"zip({', '.join(sources)})" if len(sources) > 1 else sources[0]
        return f"for {', '.join(targets)} in {source}:\n"

    def _loop(self, render: Renderer, loop: ast.For) -> str:
        header = self._zipped_header if loop in self.remainder.zipped else self.header
        text = header(render, loop) + render.editor.indented(render.block(loop.body))
        return text + (f"else:\n{render.editor.indented(render.block(loop.orelse))}" if loop.orelse else "")

    def edit_remainder(self, editor: Editor, speller: Speller) -> dict[ast.AST, Rewrite]:
        """Marks the statements that go, and gives the rewrites for the rest."""
        remainder, edits = self.remainder, dict(self.variables)
        loops = remainder.zipped | self._enumerated
        firsts = [*(block.body[0] for block in remainder.dissolved), *(loop.body[0] for loop in loops)]
        if not (all(map(editor.starts_line, firsts)) and all(map(editor.owns_lines, remainder.dropped))):
            raise Unproven(f"{self.layout.function.name}() has several statements on one line")
        editor.moved.update(remainder.dropped)
        for site in self.layout.sites:
            reference = self.items.get(site) or self.of(site)
            edits[site.call] = functools.partial(speller.applied, site=site, reference=reference)
        edits |= {
            block: functools.partial(Renderer.block, statements=block.body) for block in remainder.dissolved
        }
        edits |= {
            guard.test: constant(f"{self.of(site)} is not None") for guard, site in remainder.tested.items()
        }
        return edits | {loop: functools.partial(self._loop, loop=loop) for loop in loops}


def _is_range(expr: ast.expr) -> bool:
    return isinstance(expr, ast.Call) and getattr(expr.func, "id", None) == "range"


def _grouped(render: Renderer, expr: ast.expr, loop: ast.For) -> str:
    text = render.expression(expr, loop)
    is_bare = isinstance(expr, ast.Tuple) and bool(expr.elts) and expr.col_offset == expr.elts[0].col_offset
    return f"({text})" if is_bare else text
