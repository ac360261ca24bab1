"""Makes a plain function of each model that is a method, a closure, or a few lines of a step."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Mapping

from transforms import naming
from transforms.editing import Editor, Editors
from transforms.lines import SPACE
from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import Function, Unproven, loaded_names, owner_name
from transforms.refine.declared.reaching import Reaching
from transforms.refine.declared.roots import plan_holder
from transforms.refine.declared.sites import Role
from transforms.refine.declared.stages import is_tape
from transforms.refine.declared.survey import Survey, is_trainer_model
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import blocks_of, end_of, start_of, surely_assigned, walk


def lift_methods(survey: Survey, editors: Editors) -> None:
    """`self` becomes the first parameter, under the name of its class."""
    methods = [f for f in survey.models if f.owner and not is_trainer_model(f)]
    owners = {method: _owner_parameter(method) for method in methods}
    taken: set[str] = set()
    for method, owner in owners.items():
        module, editor = method.module, editors[method.module]
        is_mangled = any(
            isinstance(n, ast.Attribute) and n.attr[:2] == "__" != n.attr[-2:] for n in walk(method.node)
        )
        if method.parent or is_mangled or method.decorators or "super" in naming.variables(method.node):
            raise Unproven(f"{method.name}() cannot leave its class")
        taken |= naming.variables(module.tree) | survey.functions.globals_of(module).keys()
        name = naming.first_free([method.name.strip("_"), f"{method.name.strip('_')}_network"], taken)
        taken.add(name)
        editor.rewrites.update(
            dict.fromkeys(method.loads_of(method.parameters[0].arg), constant(owner or ""))
        )
        for user, mention in survey.functions.mentions(method):
            call = user.parents[mention]
            if user is not module or not (isinstance(call, ast.Call) and isinstance(mention, ast.Attribute)):
                raise Unproven(f"{method.name}() is used from another module")
            editor.rewrites[call] = functools.partial(
                _call_with, call=call, name=name, first=owner and mention.value
            )
        editor.moved.add(method.node)
        editor.above[_outermost(method)].append(
            functools.partial(_as_function, method=method, name=name, owner=owner)
        )


def _owner_parameter(method: Function) -> str | None:
    assert method.owner
    taken = naming.variables(method.node) | naming.parameters(method.node)
    is_used = method.receiver and method.loads_of(method.receiver)
    return naming.first_free([owner_name(method.owner), "owner"], taken) if is_used else None


def _call_with(render: Renderer, call: ast.Call, name: str, first: ast.expr | str | None) -> str:
    leading = [render(first)] if isinstance(first, ast.expr) else []
    return f"{name}({', '.join([*leading, *map(render, render.arguments(call))])})"


def _as_function(render: Renderer, method: Function, name: str, owner: str | None) -> str:
    receiver = method.parameters[0]
    if owner:
        render.editor.replace(receiver, owner)
    else:
        render.editor.dropped.add(receiver)
    return _set_apart(render, method.node).replace(f"def {method.name}", f"def {name}", 1)


def _outermost(function: Function) -> ast.stmt:
    return function.module.statement_of([function.node, *function.module.ancestors(function.node)][-2])


def lift_closure(survey: Survey, editors: Editors) -> None:
    """One function at a time, callees first. What it read from around it becomes its parameters."""
    for function in survey.models:
        free = _free_names(survey, function, function.node.body, function)
        is_unplaced = function.parent in survey.traced or "self" in free
        if function.owner or not function.parent or not is_unplaced:
            continue
        module, editor = function.module, editors[function.module]
        defaults = (name for value in function.defaults.values() for name in loaded_names(value))
        others = naming.variables(module.tree) - naming.variables(function.parent.node)
        if any(survey.functions.binder(module, name) for name in defaults) or function.node.args.kwarg:
            raise Unproven(f"{function.name}() has a default that is computed where it is defined")
        if function.name in others or function.name in survey.functions.globals_of(module):
            raise Unproven(f"{function.name}() cannot leave {function.parent.name}(), as its name is taken")
        parameters = _parameters_for(function, free)
        editor.rewrites.update(_renamed(function.node.body, parameters))
        editor.appended[function.node].update({name: constant(name) for name in parameters.values()})
        for _, mention in survey.functions.mentions(function):
            caller = survey.functions.holding(module, mention)
            if any(_binder_seen_from(caller, name) is not binder for name, binder in free.items()):
                raise Unproven(f"{function.name}() reads a name that means something else where it is called")
            given = {parameter: constant(f"{parameter}={name}") for name, parameter in parameters.items()}
            editor.appended[module.parents[mention]].update(given)
        editor.moved.add(function.node)
        editor.above[_outermost(function)].append(functools.partial(_set_apart, node=function.node))
        return


def _set_apart(render: Renderer, node: ast.stmt) -> str:
    return SPACE + render.statement(node) + SPACE


def _binder_seen_from(function: Function | None, name: str) -> Function | None:
    while function and name not in function.bindings:
        function = function.parent
    return function


def _free_names(
    survey: Survey, function: Function, statements: list[ast.stmt], inside: Function | None
) -> dict[str, Function]:
    """The names that the statements read from functions other than `inside`, with those functions."""
    found = {}
    for name in (name for statement in statements for name in loaded_names(statement)):
        binder = _binder_seen_from(function, name.id)
        if binder and binder is not inside:
            if (meant := survey.functions.resolve(function.module, name)) and meant in survey.creating:
                raise Unproven(f"{function.name}() calls {name.id}(), which is local to {binder.name}()")
            if not _is_surely_bound(binder, name.id, name):
                raise Unproven(f"{function.name}() reads `{name.id}`, which may have no value")
            found[name.id] = binder
    return found


def _is_surely_bound(binder: Function, name: str, use: ast.AST) -> bool:
    if any(isinstance(binding, ast.arg) for binding in binder.bindings[name]):
        return True
    around = [use, *binder.around(use), binder.node]
    blocks = (block for outer in around[1:] for block in blocks_of(outer) if not {*block}.isdisjoint(around))
    earlier = [statement for block in blocks for statement in block if end_of(statement) <= start_of(use)]
    definitions = (statement.name for statement in earlier if isinstance(statement, ast.FunctionDef))
    loops = (outer.target for outer in around if isinstance(outer, ast.For))
    return name in {*surely_assigned(earlier), *definitions} or any(
        name in naming.variables(target) for target in loops
    )


def _parameters_for(function: Function, names: Mapping[str, Function]) -> dict[str, str]:
    taken = naming.variables(function.node) | naming.parameters(function.node)
    return {
        name: naming.first_free([owner_name(binder.owner), "owner"], taken)
        if name == "self" and binder.owner
        else name
        for name, binder in names.items()
    }


def _renamed(statements: Iterable[ast.stmt], parameters: Mapping[str, str]) -> dict[ast.AST, Rewrite]:
    names = (name for statement in statements for name in loaded_names(statement))
    return {
        name: constant(parameters[name.id]) for name in names if parameters.get(name.id, name.id) != name.id
    }


def extract_models(survey: Survey, editors: Editors) -> None:
    """The statements of a holder that make layers become a function, which the holder calls."""
    taken: set[str] = set()
    for holder in survey.holders:
        reaching = Reaching(holder)
        sites = survey.sites(holder) if holder in survey.creating else []
        calls = [
            site.call for site in sites if site.role is not Role.MODEL or reaching.loops_around(site.call)
        ]
        if calls and not _can_be_hoisted(survey, holder):
            if holder.owner:
                raise Unproven(f"{holder.name}() makes layers that the other modes do not share")
            taken |= naming.identifiers(holder.module.tree)
            _extract(survey, editors[holder.module], holder, _statements_with(holder, calls), taken)


def _can_be_hoisted(survey: Survey, holder: Function) -> bool:
    """Whether it just has plain variables, which can be made before it in their order."""
    sites = survey.sites(holder)
    is_alone = sum(other in survey.creating for other in survey.holders) == 1 and not holder.owner
    if not is_alone or any(
        s.role is not Role.VARIABLE or Reaching(holder).loops_around(s.call) for s in sites
    ):
        return False
    try:
        plan_holder(survey, Effects(survey), holder, {})
    except Unproven:
        return False
    return True


def _statements_with(holder: Function, calls: list[ast.Call]) -> list[ast.stmt]:
    block = holder.node.body
    while True:
        places = [
            i for i, statement in enumerate(block) if any(statement in holder.around(call) for call in calls)
        ]
        first = block[places[0]]
        if len(places) > 1 or not (isinstance(first, ast.With) and is_tape(holder, first)):
            start = places[0] - bool(places[0] and _starts_container(block[places[0] - 1]))
            return block[start : places[-1] + 1]
        block = first.body


def _starts_container(statement: ast.stmt) -> bool:
    """`outputs = []`, which belongs to the loop that fills it."""
    match statement:
        case ast.Assign([ast.Name()], ast.List([]) | ast.Dict([])):
            return True
    return False


def _live_names(holder: Function, run: list[ast.stmt]) -> tuple[dict[str, Function], list[str]]:
    """The holder's names that the statements read, and those that they give to the rest."""
    inside, reaching = {node for statement in run for node in walk(statement)}, Reaching(holder)
    inputs: dict[str, Function] = {}
    outputs: dict[str, None] = {}
    for name in (name for statement in holder.node.body for name in loaded_names(statement)):
        sources = {definition in inside for definition in reaching.definitions(name)}
        if name in inside and False in sources:
            if not _is_surely_bound(holder, name.id, run[0]):
                raise Unproven(f"{holder.name}() reads `{name.id}`, which may have no value")
            inputs[name.id] = holder
        elif name not in inside and True in sources and not inside.isdisjoint(holder.bindings[name.id]):
            outputs[name.id] = None
    if any(name not in surely_assigned(run) and name not in inputs for name in outputs):
        raise Unproven(f"{holder.name}() gives some of its results only under a condition")
    return inputs, list(outputs)


def _extract(survey: Survey, editor: Editor, holder: Function, run: list[ast.stmt], taken: set[str]) -> None:
    inside = {node for statement in run for node in walk(statement)}
    own = [node for node in holder.nodes if node in inside]
    returns = any(isinstance(node, ast.Return) for node in own)
    if (returns and run[-1] is not holder.node.body[-1]) or not all(map(editor.owns_lines, run)):
        raise Unproven(f"the layers of {holder.name}() cannot be taken out of it")
    if any(isinstance(node, ast.Global | ast.Nonlocal) for node in holder.nodes):
        raise Unproven(f"{holder.name}() sets a variable of the code around it")

    inputs, outputs = _live_names(holder, run)
    parameters = _parameters_for(holder, inputs | _free_names(survey, holder, run, holder))

    subject = next(iter(outputs), holder.name.removeprefix("compute_"))
    name = naming.first_free(["network", f"{subject}_network"], taken)
    taken.add(name)
    render = Renderer(editor, _renamed(run, parameters))
    code = render.block(run).lstrip("\n") + (
        f"return {', '.join(outputs)}\n" if outputs and not returns else ""
    )
    definition = f"def {name}({', '.join(parameters.values())}):\n{editor.indented(code)}"
    editor.above[_outermost(holder)].append(constant(SPACE + definition + SPACE))
    editor.moved.update(run)
    start = "return " if returns else f"{', '.join(outputs)} = " if outputs else ""
    editor.insert_before(run[0], f"{start}{name}({', '.join(parameters)})\n")
