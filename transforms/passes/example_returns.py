"""A function that returned one example, or one batch, returns the dataset of them."""

from __future__ import annotations

import ast
import functools
import itertools
from collections import defaultdict

from transforms import naming
from transforms.analysis import queues
from transforms.analysis.facts import Frame, Write
from transforms.analysis.project import Module
from transforms.analysis.values import Bound, Role, nodes_in, upstream
from transforms.editing import Editor
from transforms.passes.example_regions import (
    SOURCES,
    Region,
    form_of,
    is_element,
    makes_variables,
)
from transforms.passes.queue_edits import ANY, Round
from transforms.rendering import Renderer
from transforms.syntax import own_nodes, walk


def return_datasets(round_: Round, regions: list[Region]) -> bool:
    """A function that read and returned one example returns the dataset of them. Tells whether any did."""
    functions = set()
    for region in regions:
        sources = [node for node in region.wanted if node.name in SOURCES]
        if len({node.expr for node in sources}) == 1 and sources[0].name == queues.NEXT_OF:
            inside = set(region.sites)
            callers = [site.frame for node in sources if node.site in inside for site in node.site.stack()]
            functions |= {f.node for f in callers if f.caller and f.caller.frame in region.frames}
    calls: dict[ast.AST, list[Frame]] = defaultdict(list)
    for frame in round_.facts.frames:
        calls[frame.node].append(frame)
    lifted = [
        f for f in functions if isinstance(f, ast.FunctionDef) and _can_return_dataset(round_, calls[f])
    ]
    for function in sorted(lifted, key=lambda function: function.lineno):
        _return_dataset(round_, function, calls[function])
    return bool(lifted)


def _can_return_dataset(round_: Round, frames: list[Frame]) -> bool:
    function = frames[0].node
    assert isinstance(function, ast.FunctionDef)
    if not isinstance(function.body[-1], ast.Return) or function.decorator_list:
        return False
    if form_of(value for frame in frames for value in frame.returned) == ANY:
        return False
    for frame in frames:
        if not _is_called_plainly(round_, frame):
            return False
        sites = list(frame.all_sites())
        made = {node for site in sites for node in site.nodes}
        returned = nodes_in(*frame.returned)
        sources = {node for node in upstream(returned) if node.varies}
        writes = (write for site in sites for write in site.writes if not isinstance(write.slot[0], Frame))
        kept = [write.value for write in writes] + [value for site in sites for value, _ in site.mutated]
        older = [value for value in kept if value.time < frame.start]
        older += [w.value for site in sites for w in site.writes if _outlives(w, frame)]
        if not (all(map(is_element, frame.returned)) and all(n.varies for n in returned) and sources <= made):
            return False
        if any(node.varies and node in made for node in nodes_in(*older)):
            return False
        if any(makes_variables(node) or node.role is Role.INPUT for node in made):
            return False
    return True


def _outlives(write: Write, frame: Frame) -> bool:
    owner = write.slot[0]
    return (owner.start if isinstance(owner, Frame) else owner.time) < frame.start


def _return_dataset(round_: Round, function: ast.FunctionDef, frames: list[Frame]) -> None:
    editor = round_.context.editors[frames[0].module]
    for node in (inner for statement in function.body for inner in own_nodes(statement)):
        if isinstance(node, ast.Return) and node.value:
            editor.rewrites[node] = functools.partial(_returned_examples, node.value)
    form = form_of(value for frame in frames for value in frame.returned)
    for call, module in {f.call: f.caller.frame.module for f in frames if f.caller and f.call}.items():
        round_.take_next(module, call, functools.partial(_unchanged, call), form, "examples")


def _unchanged(node: ast.AST, render: Renderer) -> str:
    return render.unchanged(node)


def _returned_examples(value: ast.expr, render: Renderer) -> str:
    return f"return {queues.EXAMPLES_OF}({_bracketed(value, render.expression(value, value))})\n"


def _bracketed(value: ast.expr, text: str) -> str:
    """A bare tuple cannot be an argument."""
    is_bare = isinstance(value, ast.Tuple) and value.col_offset == value.elts[0].col_offset
    return f"({text})" if is_bare else text


def return_batches(round_: Round) -> bool:
    """A function that ends by returning the next element returns the dataset. Tells whether any did."""
    changed = False
    for module, call in round_.support_calls(queues.NEXT_OF):
        editor = round_.context.editors[module]
        function, statement = editor.scope_of(call), module.statement_of(call)
        frames = [frame for frame in round_.facts.frames if frame.node is function]
        ending = _ending(editor, call)
        if not (ending and isinstance(function, ast.FunctionDef)) or function.decorator_list:
            continue
        returns = [n for inner in function.body for n in own_nodes(inner) if isinstance(n, ast.Return)]
        nodes = (node for frame in frames for site in frame.all_sites() for node in site.nodes)
        is_all = all(node.site and node.site.statement is statement for node in nodes if node.varies)
        is_called = all(_is_called_plainly(round_, frame) and not frame.detached for frame in frames)
        if not (is_all and is_called and returns == [ending] and _is_last(module, ending, function)):
            continue
        dataset, form = call.args[0], ast.literal_eval(call.args[1])
        editor.delete(statement)
        block = editor.block_of(statement)
        match block[block.index(statement) - 1]:
            case ast.Assign([ast.Name(name)], value) as naming_it if name == ast.unparse(dataset):
                editor.delete(naming_it)
                dataset = value
        editor.replace(ending, f"return {Renderer(editor).expression(dataset, statement)}\n")
        for use, owner in {f.call: f.caller.frame.module for f in frames if f.caller and f.call}.items():
            round_.take_next(owner, use, functools.partial(_unchanged, use), form, _batches_name(owner, use))
        changed = True
    return changed


def _ending(editor: Editor, call: ast.Call) -> ast.Return | None:
    """The statement that returns what the call gave, at once."""
    statement = editor.module.statement_of(call)
    block = editor.block_of(statement)
    match block[block.index(statement) :]:
        case [ast.Return(value) as ending] if value is call:
            return ending
        case [ast.Assign([target], value), ast.Return(result) as ending] if value is call and result:
            names = [ast.unparse(node).strip("()[]") for node in (target, result)]
            is_local = not any(isinstance(n, ast.Attribute | ast.Subscript) for n in walk(target))
            return ending if names[0] == names[1] and is_local else None
    return None


def _is_last(module: Module, statement: ast.stmt, function: ast.FunctionDef) -> bool:
    outer = itertools.takewhile(lambda node: node is not function, module.ancestors(statement))
    return all(isinstance(node, ast.With) for node in outer)


def _is_called_plainly(round_: Round, frame: Frame) -> bool:
    """By a call that is written out, and that calls nothing else."""
    callees = round_.options(frame.call.func) if frame.call else []
    functions = [callee.function if isinstance(callee, Bound) else callee for callee in callees]
    return bool(functions) and all(getattr(function, "node", None) is frame.node for function in functions)


def _batches_name(module: Module, call: ast.Call) -> str:
    """`test_batches` for `test_images, test_labels = ...`."""
    match module.parents[call]:
        case ast.Assign([ast.Tuple(parts)]):
            words = [set(naming.name_of(part).split("_")) - {"batch", ""} for part in parts]
            return "_".join([*sorted(set.intersection(*words)), "batches"])
    return "batches"
