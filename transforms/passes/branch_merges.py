"""`merge` over branches that `switch` guards, as in slim's `apply_with_random_selector`, becomes a case."""

from __future__ import annotations

import ast
import functools

from transforms import naming
from transforms.passes.queue_edits import Round
from transforms.rendering import Renderer, filled
from transforms.syntax import walk


def rewrite_merges(round_: Round) -> None:
    for module, call, name in round_.context.calls:
        picked = module.parents[call]
        if not (
            name.rpartition(".")[2] == "merge" and _is_control_flow(round_, call) and _is_item(picked, 0)
        ):
            continue
        listed = call.args[0]
        if not (isinstance(listed, ast.ListComp) and len(listed.generators) == 1):
            continue
        loop = listed.generators[0]
        guards = [node for node in walk(listed.elt) if _is_switch(round_, node)]
        tests = {ast.unparse(switch.args[1]) for switch in map(_switch_of, guards) if switch}
        if len(tests) == 1 and not loop.ifs:
            rewrite = functools.partial(_case, round_.tf(module), listed, guards)
            round_.context.take(module, picked, rewrite)


def _is_control_flow(round_: Round, call: ast.Call) -> bool:
    paths = [getattr(value, "name", "") for value in round_.options(call.func)]
    return bool(call.args) and all(".control_flow_ops." in path for path in paths)


def _is_item(node: ast.AST, index: int) -> bool:
    return isinstance(node, ast.Subscript) and getattr(node.slice, "value", None) == index


def _switch_of(node: ast.AST) -> ast.Call | None:
    return node.value if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Call) else None


def _is_switch(round_: Round, node: ast.AST) -> bool:
    """`switch(data, test)[1]`, which is the data where the test holds."""
    call = _switch_of(node)
    if call is None or len(call.args) != 2 or not _is_item(node, 1):
        return False
    return (round_.context.symbol(call.func) or "").endswith(".switch") and _is_control_flow(round_, call)


def _case(tf: str, listed: ast.ListComp, guards: list[ast.AST], render: Renderer) -> str:
    loop = listed.generators[0]
    switches = {guard: call for guard in guards if (call := _switch_of(guard))}
    inner = Renderer(render.editor, {guard: filled("{}", call.args[0]) for guard, call in switches.items()})
    bound = ", ".join(f"{name}={name}" for name in sorted(naming.variables(loop.target)))
    branch = f"lambda {bound}: {inner(listed.elt)}"
    each = f"for {render(loop.target)} in {render(loop.iter)}"
    test = switches[guards[0]].args[1]
    match test, loop.iter:
        case ast.Call(ast.Attribute(_, "equal"), [index, case]), ast.Call(ast.Name("range"), [_]):
            if ast.unparse(index) == ast.unparse(loop.target):
                index, case = case, index
            is_count = ast.unparse(case) == ast.unparse(loop.target)
            if is_count and naming.variables(index).isdisjoint(naming.variables(loop.target)):
                return f"{tf}.switch_case({render(index)}, [{branch} {each}])"
    return f"{tf}.case([({render(test)}, {branch}) {each}])"
