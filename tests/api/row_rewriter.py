"""A small rewriter that applies rows to source text, with no analysis."""

import ast

from tests.api.tables import BY_NAME
from transforms.api.builders import spell
from transforms.api.rows import Call


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.called: set[str] = set()

    def visit_Attribute(self, node):
        row = BY_NAME.get(ast.unparse(node))
        return ast.Name(row.target) if row and row.target else self.generic_visit(node)

    def visit_Call(self, node):
        if (row := BY_NAME.get(ast.unparse(node.func))) is None:
            return self.generic_visit(node)
        self.called.add(row.name)
        given = [ast.unparse(self.visit(argument)) for argument in node.args]
        named = 0 if any(text.startswith("*") for text in given) else min(len(given), len(row.params))
        call = Call(dict(zip(row.params[:named], given, strict=False)), named, given[named:])
        for keyword in node.keywords:
            text = ast.unparse(self.visit(keyword.value))
            if keyword.arg:
                call.arguments[keyword.arg] = text
            else:
                call.extra.append(f"**{text}")
        return ast.Name(row.rewrite(call) if row.rewrite else spell(row.target, call, renames=row.renames))


def rewrite(source: str) -> str:
    return ast.unparse(_Rewriter().visit(ast.parse(source)))


def rows_called(source: str) -> set[str]:
    rewriter = _Rewriter()
    rewriter.visit(ast.parse(source))
    return rewriter.called
