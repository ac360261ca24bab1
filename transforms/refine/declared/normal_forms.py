"""Rewrites that leave model functions with one plain way to say each thing."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from transforms import naming
from transforms.editing import Editors
from transforms.refine.declared.effects import Effects
from transforms.refine.declared.flow import identifier_of
from transforms.refine.declared.functions import Function, keyword, loaded_names, support_name
from transforms.refine.declared.reaching import Reaching
from transforms.refine.declared.sites import SCOPES, creators, opened_by, opening
from transforms.refine.declared.survey import Survey
from transforms.refine.draft import dotted
from transforms.rendering import Renderer, constant, filled
from transforms.syntax import walk


def _blocks(survey: Survey) -> Iterator[tuple[Function, ast.With]]:
    for function in survey.traced:
        if function in survey.creating:
            yield from ((function, node) for node in function.nodes if isinstance(node, ast.With))


def split_blocks(survey: Survey, editors: Editors) -> None:
    """`with a, b:` becomes two statements if one of them is a scope."""
    for function, block in _blocks(survey):
        makers = (
            support_name(function.module, getattr(item.context_expr, "func", item)) for item in block.items
        )
        is_scope = not {*SCOPES, "arg_scope"}.isdisjoint(makers)
        if len(block.items) > 1 and is_scope and editors[function.module].starts_line(block.body[0]):
            editors[function.module].rewrites[block] = functools.partial(_nested, block=block)


def _nested(render: Renderer, block: ast.With) -> str:
    text = render.block(block.body)
    for item in reversed(block.items):
        target = f" as {render(item.optional_vars)}" if item.optional_vars else ""
        text = f"with {render.expression(item.context_expr, block)}{target}:\n{render.editor.indented(text)}"
    return text


def pass_reuse(survey: Survey, editors: Editors) -> None:
    """A block that begins with `if reuse: scope.reuse_variables()` is opened with that `reuse`."""
    for function, block in _blocks(survey):
        module, editor = function.module, editors[function.module]
        if (
            opened_by(module, block) != "variable_scope"
            or keyword(opening(block), "reuse")
            or len(block.body) < 2
        ):
            continue
        match block.body[0]:
            case ast.If(test, [ast.Expr(ast.Call(ast.Attribute(scope, "reuse_variables")))], []):
                is_current = support_name(module, getattr(scope, "func", scope)) == "get_variable_scope"
                is_own = isinstance(scope, ast.Name) and scope.id == getattr(
                    block.items[0].optional_vars, "id", None
                )
                if (is_current or is_own) and isinstance(test, ast.Name) and editor.owns_lines(block.body[0]):
                    template = "reuse={}" if survey.flow.is_boolean(module, test) else "reuse=bool({})"
                    editor.appended[opening(block)]["reuse"] = filled(template, test)
                    editor.delete(block.body[0])


def inline_partials(survey: Survey, editors: Editors) -> None:
    """`conv = functools.partial(layer_function, ...)` gives its keywords to each call of `conv`."""
    effects = Effects(survey)
    for function in survey.traced:
        for call in function.calls:
            module, assignment = function.module, function.module.parents[call]
            is_partial = dotted(module, call.func) in ("functools.partial", "partial") and len(call.args) == 1
            if not (is_partial and support_name(module, call.args[0]) in creators()):
                continue
            match assignment:
                case ast.Assign([ast.Name(name)]) if all(given.arg for given in call.keywords):
                    uses = [module.parents[load] for load in function.loads_of(name)]
                    calls = [
                        use for use in uses if isinstance(use, ast.Call) and identifier_of(use.func) == name
                    ]
                    is_steady = all(
                        can_be_repeated(effects, function, given.value) for given in call.keywords
                    )
                    is_plain = all(given.arg for use in calls for given in use.keywords)
                    if is_steady and is_plain and calls == uses and Reaching(function).is_bound_once(name):
                        _inline(editors, function, assignment, call, calls)


def _inline(
    editors: Editors, function: Function, assignment: ast.Assign, partial: ast.Call, calls: list[ast.Call]
) -> None:
    editor = editors[function.module]
    made = {given.arg: given.value for given in partial.keywords if given.arg}
    values, lines = (
        shared_values(function, made, Renderer(editor), assignment) if len(calls) > 1 else ({}, "")
    )
    editor.replace(assignment, lines)
    for call in calls:
        editor.replace(call.func, editor.source(partial.args[0]))
        for name, value in made.items():
            if not keyword(call, name):
                editor.appended[call][name] = constant(f"{name}={values.get(name) or editor.source(value)}")


def shared_values(
    function: Function,
    values: dict[str, ast.expr],
    render: Renderer,
    place: ast.stmt,
    taken: set[str] | None = None,
) -> tuple[dict[str, str], str]:
    """Names for those values that must be made only once, and the lines that make them."""
    taken = set() if taken is None else taken
    taken |= {
        node.id for node in walk(function.node) if isinstance(node, ast.Name)
    } | function.bindings.keys()
    names, lines = {}, ""
    for key, value in values.items():
        if any(isinstance(node, ast.Call | ast.Lambda) for node in walk(value)):
            short = key.rpartition("_")[2]
            names[key] = naming.first_free([key, f"shared_{short}", f"default_{short}"], taken)
            taken.add(names[key])
            lines += f"{names[key]} = {render.expression(value, place)}\n"
    return names, lines


def can_be_repeated(effects: Effects, function: Function, value: ast.expr) -> bool:
    """Whether the value may be worked out further down in the function."""
    names = (name.id for name in loaded_names(value) if name.id in function.bindings)
    return effects.is_static(function.module, value) and all(
        len(function.bindings[name]) == 1 for name in names
    )
