"""An input function that gave the tensors of one batch gives a dataset, or is called for each batch."""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms import naming
from transforms.analysis import queues
from transforms.analysis.estimators import gives_tensors
from transforms.analysis.facts import Facts, Frame, Site
from transforms.analysis.sessions import argument
from transforms.analysis.values import Method, Node, Role, Value, options_of
from transforms.api.builders import expression
from transforms.editing import Editor
from transforms.findings import Code
from transforms.lines import finished
from transforms.passes.context import Context
from transforms.plan.folding import binds
from transforms.rendering import Renderer
from transforms.syntax import own_nodes, receiver_of, value_of, walk


def return_datasets(context: Context) -> None:
    """A preparation: what follows `get_next` is mapped over the dataset."""
    facts = context.facts
    batches: dict[ast.AST, list[Node]] = defaultdict(list)
    for node in context.nodes:
        if node.name == "get_next" and node.site:
            batches[node.site.frame.node].append(node)
    for function, nodes in batches.items():
        frames = [frame for frame in facts.frames if frame.node is function]
        is_single = len({node.expr for node in nodes}) == 1 and not any(
            node.site and node.site.loops for node in nodes
        )
        if is_single and any(f.traced for f in frames) and all(_is_returned(facts, f) for f in frames):
            _return_dataset(context, nodes[0], frames)


def _is_returned(facts: Facts, frame: Frame) -> bool:
    """Whether the result of the call goes to an estimator as it is, or the call is in unused code."""
    caller = frame.caller
    if caller is None or any(caller is given.site for given in facts.inputs):
        return True
    if frame.call is None:
        return frame.node in facts.uncalled
    parent = caller.frame.module.parents[frame.call]
    return isinstance(parent, ast.Return | ast.Lambda) and _is_returned(facts, caller.frame)


def _return_dataset(context: Context, batch: Node, frames: list[Frame]) -> None:
    site, call, function = batch.site, batch.expr, frames[0].node
    assert site
    editor = context.editor(site)
    if not isinstance(call, ast.Call) or not (found := _dataset_of(context, site, call)):
        return
    dataset, maker = found
    text = Renderer(editor).operand(dataset)
    statement, parent = site.statement, editor.module.parents[call]
    if isinstance(parent, ast.Lambda) or (isinstance(parent, ast.Return) and _returns_once(function)):
        editor.replace(call, text)
    elif not _map_tail(editor, frames, statement, call, editor.dedented(text, maker or statement)):
        return
    if maker:
        editor.delete(maker)


def _returns_once(function: ast.AST) -> bool:
    body = function.body if isinstance(function, ast.FunctionDef) else []
    return sum(isinstance(node, ast.Return) for inner in body for node in own_nodes(inner)) == 1


def _dataset_of(context: Context, site: Site, get_next: ast.Call) -> tuple[ast.expr, ast.stmt | None] | None:
    """The dataset behind a one-shot iterator, and the statement just before that makes the iterator."""
    iterator, maker, editor = receiver_of(get_next), None, context.editor(site)
    if isinstance(iterator, ast.Name):
        block = editor.block_of(site.statement)
        maker = block[block.index(site.statement) - 1]
        mentions = [n for n in walk(site.frame.node) if isinstance(n, ast.Name) and n.id == iterator.id]
        if not isinstance(maker, ast.Assign) or binds(maker) != {iterator.id} or len(mentions) != 2:
            return None
        iterator = maker.value
    values = _options(context, iterator) if iterator else []
    if isinstance(iterator, ast.Call) and queues.support_name(iterator) == queues.ITERATOR:
        return iterator.args[0], maker
    if not isinstance(iterator, ast.Call) or not all(
        isinstance(value, Node) and value.name == "make_one_shot_iterator" for value in values
    ):
        return None
    is_method = any(isinstance(callee, Method) for callee in _options(context, iterator.func))
    dataset = receiver_of(iterator) if is_method else argument(iterator, ["dataset"], "dataset")
    return (dataset, maker) if dataset and values else None


def _options(context: Context, expr: ast.expr) -> list[Value]:
    return [option for value in context.facts.values_of(expr) for option in options_of(value)]


def _map_tail(editor: Editor, frames: list[Frame], statement: ast.stmt, call: ast.Call, dataset: str) -> bool:
    block, function = editor.block_of(statement), frames[0].node
    tail = block[block.index(statement) + 1 :]
    if not (isinstance(statement, ast.Assign) and statement.value is call and len(statement.targets) == 1):
        return False
    if not tail or not isinstance(tail[-1], ast.Return) or not _returns_once(function):
        return False
    target, result, render = statement.targets[0], value_of(tail[-1]), Renderer(editor)
    if result and len(tail) == 1 and ast.unparse(target) == ast.unparse(result):
        editor.delete(statement)
        editor.replace(tail[0], f"return {dataset}\n")
        return True
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
    earlier = {name for other in getattr(function, "body", ()) if other not in tail for name in binds(other)}
    assigned = {name for other in tail for name in binds(other)} - binds(target)
    is_clear = assigned.isdisjoint(earlier | naming.parameters(function))
    if not (result and parts and all(isinstance(p, ast.Name) for p in parts) and is_clear):
        return False
    if not all(_is_pure(site) for frame in frames for site in _sites_of(frame, tail)):
        return False
    parameters = ", ".join(map(ast.unparse, parts))
    if len(tail) == 1:
        value = render.expression(result, tail[0])
        is_bare_tuple = len(getattr(expression(f"[{finished(value)}\n]"), "elts", ())) > 1
        value = f"({value})" if is_bare_tuple else value
        editor.delete(statement)
        editor.replace(tail[0], f"return {dataset}.map(lambda {parameters}: {value})\n")
        return True
    name = naming.fresh("finish_batch", naming.identifiers(editor.module.tree))
    body = editor.indented(render.block(tail).lstrip("\n"))
    editor.replace(statement, f"def {name}({parameters}):\n{body}\nreturn {dataset}.map({name})\n")
    editor.moved.update(tail)
    return True


def _sites_of(frame: Frame, statements: list[ast.stmt]) -> list[Site]:
    inside = {node for statement in statements for node in walk(statement)}
    own = [site for site in frame.sites if site.statement in inside]
    return [*own, *(inner for site in own for callee in site.callees for inner in callee.all_sites())]


def _is_pure(site: Site) -> bool:
    """A dataset's function has no collections or variables."""
    return not any(node.creates or node.is_effect or node.role is Role.VARIABLE for node in site.nodes)


def rewrite_tensor_inputs(context: Context) -> None:
    for given in context.facts.inputs:
        module = given.given_at.frame.module
        made = [node for node in given.graph.nodes if node.site]
        if inputs := [node for node in made if node.role is Role.INPUT]:
            message = "a placeholder in an input function has to be fed by a hook"
            advice = "build the dataset from the arrays themselves"
            site = inputs[0].site or given.given_at
            context.report(site.frame.module, inputs[0].expr, Code.UNRESOLVED_FEED, message, advice)
        elif gives_tensors(given.result) and given.argument:
            context.wrap(module, given.argument, "tf2_support.batches_from({})")
        elif gives_tensors(given.result):
            message = "this input function returns tensors, and is not passed by name"
            advice = "make it return a dataset"
            context.report(module, given.given_at.statement, Code.UNSUPPORTED_ARGUMENT, message, advice)
