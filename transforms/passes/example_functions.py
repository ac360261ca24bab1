"""Writes the statements that compute one example as a function, which a dataset maps or calls."""

from __future__ import annotations

import ast
import dataclasses

from transforms import api, naming
from transforms.analysis import queues
from transforms.analysis.values import Node
from transforms.lines import SPACE
from transforms.passes.eager_datasets import spaced
from transforms.passes.example_regions import SOURCES, Crossing, Region, element_of
from transforms.passes.example_routes import give
from transforms.passes.queue_edits import ANY, ONE, TUPLE, Round, is_nested
from transforms.plan.folding import binds, is_elif
from transforms.rendering import Renderer, constant
from transforms.syntax import value_of, walk


@dataclasses.dataclass
class _Input:
    """The one dataset that the function is mapped over."""

    dataset: str
    parameters: list[str]
    spellings: list[str]  # of the element as it is, in the parameters' names
    render: Renderer  # spells the parameter where the element was taken
    unpacking: ast.stmt | None = None  # the statement that the parameters replace


def write_functions(round_: Round, regions: list[Region]) -> None:
    taken: set[ast.AST] = set()
    for region in regions:
        syntax = {node for part in (*region.statements, region.call) for node in walk(part)}
        reached = {site.statement for site in region.sites}
        if taken.isdisjoint(syntax | reached):
            taken |= syntax
            _write(round_, region)


def _write(round_: Round, region: Region) -> None:
    editor, plain = region.editor, Renderer(region.editor)
    if queues.support_name(region.example) == queues.NEXT_OF and isinstance(region.example, ast.Call):
        give(region, constant(plain.operand(region.example.args[0])))
        return
    if not (region.wanted or region.sites):
        dataset = f"{round_.tf(region.module)}.data.Dataset.from_tensors({plain(region.example)}).repeat()"
        give(region, constant(dataset))
        return
    source = _mapped_input(round_, region)
    render = source.render if source else plain
    example = render.expression(region.example, region.anchor)
    stays = region.is_nested and bool(region.statements)  # it may use the variables of a comprehension
    if stays:
        inner = region.crossings(
            r for r in region.example_reads if r.writes and region.holds_example(r.value, r.time)
        )
        example = element_of(inner)[0]
    leaving = region.leaving
    is_same = bool(leaving) and {c.text for c in leaving} <= set(_parts(example))
    result = f"({example}, {element_of(leaving)[0]})" if leaving and not is_same else example
    dataset = _dataset(round_, region, source, result)
    is_chained = isinstance(region.module.parents[region.call], ast.Attribute) and not region.is_nested
    if (
        leaving
        or region.settings
        or (is_chained and len(region.statements) > 1 and "prepare_batch" not in dataset)
    ):
        match region.module.parents[region.call]:
            case ast.Assign([ast.Name(name)]) if is_same or not leaving:
                pass
            case _:
                name = round_.fresh(region.module, region.anchor, "examples")
        editor.insert_before(region.anchor, f"{name} = {dataset}\n")
        dataset = name
    if leaving:
        _draw_again(region, dataset, _parts(example) if is_same else ["_", f"({element_of(leaving)[1]})"])
        dataset += "" if is_same else ".map(lambda example, _: example)"
    if stays:
        dataset = _finish_in_place(region, dataset, inner)
    give(region, constant(dataset.replace("\n", "\n" + editor.indentation(region.anchor))))


def _parts(example: str) -> list[str]:
    """The names and attributes of a tuple that has nothing else."""
    expr = ast.parse(f"({example}\n)", mode="eval").body
    parts = expr.elts if isinstance(expr, ast.Tuple) else [expr]
    return (
        [ast.unparse(p) for p in parts] if all(isinstance(p, ast.Name | ast.Attribute) for p in parts) else []
    )


def _draw_again(region: Region, dataset: str, targets: list[str]) -> None:
    """Code that uses the tensors directly takes examples away from the batches, as it did in TF1."""
    form = TUPLE if len(targets) > 1 else element_of(region.leaving)[2]
    line = f"{', '.join(targets)} = {queues.NEXT_OF}({dataset}, {form!r})\n"
    region.editor.insert_before(_first_use(region) or region.anchor, line)


def _first_use(region: Region) -> ast.stmt | None:
    """Where only one branch of a condition uses the tensors, the others must not take an example."""
    module, reads = region.module, [read for crossing in region.leaving for read in crossing.reads]
    if any(read.site.frame not in region.frames for read in reads):
        return None
    uses = {read.expr for read in reads}
    found, block = None, region.editor.block_of(region.anchor)
    while True:
        users = [statement for statement in block if not uses.isdisjoint(walk(statement))]
        if not users or not uses <= {node for user in users for node in walk(user)}:
            return found
        if region.anchor not in block and not is_elif(users[0], module.parents[users[0]]):
            found = users[0]
        if len(users) > 1 or not isinstance(users[0], ast.If):
            return found
        block = (
            users[0].orelse if uses.isdisjoint(n for s in users[0].body for n in walk(s)) else users[0].body
        )


def _finish_in_place(region: Region, dataset: str, inner: list[Crossing]) -> str:
    element, target, form = element_of(inner)
    if ast.unparse(region.example) == element:
        return dataset
    own = {node for site in region.sites_of(region.statements) for node in site.nodes}
    if "." in target or any(node.name in SOURCES and node not in own for node in region.nodes):
        raise region.refusal("this expression finishes an example that other statements began")
    example = Renderer(region.editor).expression(region.example, region.anchor)
    return f"{dataset}.map(lambda {'*' * (len(inner) == 1 and form == TUPLE)}{target}: {example})"


def _mapped_input(round_: Round, region: Region) -> _Input | None:
    """The function can be mapped if it takes exactly one element, from one dataset, itself."""
    calls = {node.expr for node in region.nodes if node.name in SOURCES}
    call = calls.pop() if len(calls) == 1 else None
    module, editor = region.module, region.editor
    if not isinstance(call, ast.Call) or queues.support_name(call) != queues.NEXT_OF:
        return None
    is_inline = call in walk(region.example) and not (region.is_nested and region.statements)
    statement = module.statement_of(call) if call in module.parents else None
    if not (is_inline or statement in region.statements) or (
        is_nested(module, call) and not region.is_nested
    ):
        return None
    dataset, form = call.args[0], ast.literal_eval(call.args[1])
    bound = {name for other in region.statements for name in binds(other) if other is not statement}
    if not isinstance(dataset, ast.Name | ast.Attribute) or naming.variables(dataset) & bound:
        return None
    text = ast.unparse(dataset)
    if isinstance(statement, ast.Assign) and value_of(statement) is call and len(statement.targets) == 1:
        target = statement.targets[0]
        parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
        names = [part.id for part in parts if isinstance(part, ast.Name)]
        if parts and len(set(names)) == len(parts) and form != ONE:
            whole = [f"({', '.join(names)})"] if len(names) > 1 else []
            return _Input(text, names, whole, Renderer(editor), statement)
        if isinstance(target, ast.Name) and form != ANY:
            return _Input(text, ["*" * (form == TUPLE) + target.id], [target.id], Renderer(editor), statement)
    used = {name for part in (*region.statements, region.example) for name in naming.variables(part)}
    name = naming.fresh("record" if form == ONE else "element", used)
    value = f"tf2_support.as_example({name})" if form == ANY else name
    return _Input(text, ["*" * (form != ONE) + name], [value], Renderer(editor, {call: constant(value)}))


def _dataset(round_: Round, region: Region, source: _Input | None, result: str) -> str:
    editor = region.editor
    body = [s for s in region.statements if not (source and s is source.unpacking)]
    parameters = source.parameters if source else []
    if source and source.unpacking:
        editor.delete(source.unpacking)
    if source and not body and result in source.spellings:
        return source.dataset
    if body:
        function = _define(round_, region, source, body, result)
    else:
        function = f"lambda {', '.join(parameters)}: {result}".replace("lambda :", "lambda:")
    threads = Renderer(editor).expression(region.threads, region.anchor) if region.threads else ""
    if source is None:
        threads = "" if threads.endswith("AUTOTUNE") else threads  # only a map keeps the order
        return f"{queues.EXAMPLES_FROM}({function}{threads and f', num_threads={threads}'})"
    arguments = f"{function}{threads and f', num_parallel_calls={threads}'}"
    if any(map(_is_summary, region.nodes)):
        return f"tf2_support.map_with_summaries({source.dataset}, {arguments})"
    return f"{source.dataset}.map({arguments})"


def _is_summary(node: Node) -> bool:
    row = api.all_rows().get(node.name)
    return row is not None and "summaries" in row.adds_to


def _define(round_: Round, region: Region, source: _Input | None, body: list[ast.stmt], result: str) -> str:
    editor, last = region.editor, region.statements[-1]
    name = round_.fresh(region.module, last, _function_name(source))
    render = source.render if source else Renderer(editor)
    parameters = list(source.parameters) if source else []
    bound = {name for statement in body for name in binds(statement)}
    if any(bound & frame.outer_names.keys() for frame in region.frames):
        raise region.refusal("a global variable is assigned among the ops of one example")
    inside = set(region.sites)
    outer_reads = [read for read in region.reads if any(write.site not in inside for write in read.writes)]
    rebound = {str(r.slot[1]) for r in outer_reads if r.slot and r.slot[0] in region.frames} & bound
    parameters += [f"{name}={name}" for name in sorted(rebound - set(region.settings))]
    lines = [_declaration(region, rebound)] if region.settings else []
    if region.leaving or isinstance(region.module.parents[region.call], ast.Assign):
        # Tensors that only some branches make are passed on for the branches that use them.
        given = {parameter.removeprefix("*") for parameter in parameters} | rebound
        unsure = (naming.variables(ast.parse(result)) & bound) - given - _surely_bound(body, bound)
        lines += [f"{name} = None\n" for name in sorted(unsure)]
    lines.append(spaced(render, body))
    returned = ast.parse(f"({result}\n)", mode="eval").body
    is_bare = isinstance(returned, ast.Tuple) and len(returned.elts) > 1 and "\n" not in result
    lines.append(f"return {result[1:-1] if is_bare and result.startswith('(') else result}\n")
    text = f"def {name}({', '.join(parameters)}):\n{editor.indented(''.join(lines))}"
    if source and _loops_over_tensor(round_, region):
        text = f"@{round_.tf(region.module)}.autograph.experimental.do_not_convert\n{text}"
    editor.moved.update(body)
    editor.insert_after(last, SPACE + text + SPACE)
    return name


def _function_name(source: _Input | None) -> str:
    if source is None:
        return "read_example"
    return "prepare_batch" if "batches" in source.dataset else "prepare_example"


def _surely_bound(block: list[ast.stmt], names: set[str]) -> set[str]:
    found: set[str] = set()
    for statement in block:
        if isinstance(statement, ast.If):
            found |= _surely_bound(statement.body, names) & _surely_bound(statement.orelse, names)
        elif isinstance(statement, ast.With):
            found |= _surely_bound(statement.body, names)
        else:
            found |= names if isinstance(statement, ast.Raise) else binds(statement)
    return found


def _declaration(region: Region, rebound: set[str]) -> str:
    """The function is traced at once, so plain values that it assigns are there for the code after it."""
    names = ", ".join(region.settings)
    if isinstance(region.scope, ast.Module):
        return f"global {names}\n"
    if unbound := [name for name in region.settings if name not in rebound]:
        region.editor.insert_after(region.statements[-1], f"{' = '.join(unbound)} = None\n")
    return f"nonlocal {names}\n"


def _loops_over_tensor(round_: Round, region: Region) -> bool:
    """TF1 unrolled such a loop; AutoGraph would make a graph loop of it."""
    loops = (site.statement for site in region.sites if isinstance(site.statement, ast.For))
    return any(
        not node.name.endswith(("unstack", "split")) for loop in loops for node in round_.nodes(loop.iter)
    )
