"""Where the tensors of one example pass between blocks or functions, a dataset passes instead."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms import naming
from transforms.analysis import queues
from transforms.analysis.facts import Write
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import Container
from transforms.passes.example_regions import (
    Crossing,
    Region,
    element_of,
    form_of,
)
from transforms.passes.queue_batches import entries_of
from transforms.passes.queue_edits import ANY, Round
from transforms.plan.folding import is_elif
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import walk


def pass_datasets(round_: Round, regions: list[Region]) -> bool:
    """Regions that take tensors from elsewhere take a dataset of them. Tells whether any did."""
    groups: dict[tuple[ast.AST, str], list[Region]] = defaultdict(list)
    for region in regions:
        if region.entering:
            place = _place(region)
            groups[place, "" if place is region.scope else _names(region.entering)].append(region)
    busy: set[ast.AST] = set()
    for (place, _), group in groups.items():
        first = group[0]
        if first.scope in busy:
            continue
        busy.add(first.scope)
        if loop := _loop_over_examples(first):
            _iterate_datasets(round_, first, loop)
        elif isinstance(place, ast.stmt) and place is not first.scope:
            _pass_inward(round_, place, group)
        elif all(_is_parameter(region, c) for region in group for c in region.entering):
            _pass_as_parameter(round_, group)
        else:
            _pass_from_afar(round_, [r for r in group if _names(r.entering) == _names(first.entering)])
    return bool(groups)


def _loop_over_examples(region: Region) -> ast.For | None:
    """The loop around the region that takes its tensors from a list, with an example for each thread."""
    sources = {write.site.statement for crossing in region.entering for write in _writes(crossing)}
    loops = (node for node in region.module.ancestors(region.call) if isinstance(node, ast.For))
    return next((loop for loop in loops if loop in sources), None)


def _iterate_datasets(round_: Round, region: Region, loop: ast.For) -> None:
    lists = set(round_.options(loop.iter))
    users = {site.statement for site in round_.facts.sites if not lists.isdisjoint(site.inspected)}
    if users - {loop}:
        raise region.refusal("the list of examples has other uses than this loop")
    forms = set()
    for module, entry in entries_of(round_, region.module, loop.iter):
        forms.add(form_of(round_.facts.values_of(entry)))
        round_.context.editors[module].rewrites[entry] = functools.partial(_entry_examples, round_, entry)
    name = round_.fresh(region.module, loop, "examples")
    form = forms.pop() if len(forms) == 1 else ANY
    target = region.editor.source(loop.target)
    region.editor.replace(loop.target, name)
    region.editor.insert_before(loop.body[0], f"{target} = {queues.NEXT_OF}({name}, {form!r})\n")


def _entry_examples(round_: Round, entry: ast.expr, render: Renderer) -> str:
    text = render.unchanged(entry)
    if isinstance(entry, ast.List):
        text = f"({text[1:-1]}{',' * (len(entry.elts) == 1)})"
    elif any(getattr(value, "kind", "") == "list" for value in round_.options(entry)):
        text = f"tuple({text})"
    return f"{queues.EXAMPLES_OF}({text})"


def _names(crossings: list[Crossing]) -> str:
    return ", ".join(crossing.text for crossing in crossings)


def _place(region: Region) -> ast.AST:
    """The statement before which the entering tensors are last at hand, or else the function."""
    if region.barrier:
        return region.barrier
    module, statement = region.module, region.anchor
    while (outer := module.parents[statement]) is not region.scope:
        statement = module.statement_of(outer)
        block = region.editor.block_of(statement)
        is_whole = not is_elif(statement, module.parents[statement])
        if is_whole and any(map(region.touches, block[: block.index(statement)])):
            return statement
    return region.scope


def _writes(crossing: Crossing) -> list[Write]:
    return [write for read in crossing.reads for write in read.writes]


def _is_parameter(region: Region, crossing: Crossing) -> bool:
    return all(isinstance(w.target, ast.arg) and w.site.frame in region.frames for w in _writes(crossing))


def _threads(round_: Round, group: list[Region], module: Module) -> str:
    """The argument for another place, where the names in the number of threads may not be known."""
    given = [region.threads for region in group if region.threads]
    counts = [getattr(value, "value", None) for expr in given for value in round_.options(expr)]
    if len(given) < len(group):
        return ""
    if counts and all(isinstance(count, int) for count in counts):
        fewest = min(count for count in counts if isinstance(count, int))
        return f", num_threads={fewest}" if fewest > 1 else ""
    return f", num_threads={round_.tf(module)}.data.experimental.AUTOTUNE"


def _is_only_passed_on(region: Region, crossings: list[Crossing]) -> bool:
    return not region.statements and ast.unparse(region.example) == ast.unparse(
        ast.parse(element_of(crossings)[0], mode="eval")
    )


def _receive(region: Region, dataset: str) -> None:
    """The region starts by taking its entering tensors from the dataset."""
    if _is_only_passed_on(region, region.entering):
        give(region, constant(dataset))
    else:
        _, target, form = element_of(region.entering)
        first = (*region.statements, region.anchor)[0]
        region.editor.insert_before(first, f"{target} = {queues.NEXT_OF}({dataset}, {form!r})\n")


def give(region: Region, dataset: Rewrite) -> None:
    """Puts the dataset in the place of `examples_of`, leaving no `examples = examples`."""
    editor, statement = region.editor, region.anchor
    editor.rewrites[region.call] = dataset
    is_whole = isinstance(statement, ast.Assign) and statement.value is region.call
    if is_whole and editor.source(statement).partition(" = ")[0] == dataset(Renderer(editor)):
        editor.delete(statement)


def _pass_inward(round_: Round, place: ast.stmt, group: list[Region]) -> None:
    first = group[0]
    within = set(first.sites_of([place])) - set(first.sites)
    filled = {value for site in within for value, _ in site.mutated if isinstance(value, Container)}
    if any(
        not (filled.isdisjoint(crossing.values) and within.isdisjoint(w.site for w in _writes(crossing)))
        for crossing in first.entering
    ):
        raise first.refusal("a statement that computes part of an example also makes state or runs the graph")
    name = round_.fresh(first.module, place, "examples")
    element = element_of(first.entering)[0]
    first.editor.insert_before(
        place, f"{name} = {queues.EXAMPLES_OF}({element}{_threads(round_, group, first.module)})\n"
    )
    for region in group:
        _receive(region, name)


def _pass_as_parameter(round_: Round, group: list[Region]) -> None:
    first = group[0]
    function, editor = first.scope, first.editor
    assert isinstance(function, ast.FunctionDef)
    crossings = list({c.text: c for region in group for c in region.entering}.values())
    spec = function.args
    parameters = [p for p in (*spec.args, *spec.kwonlyargs) if p.arg in {c.text for c in crossings}]
    frames = [frame for frame in round_.facts.frames if frame.node is function]
    if len(parameters) < len(crossings) or not all(frame.call and frame.caller for frame in frames):
        raise first.refusal(f"tflift cannot rewrite the calls that pass one example to {function.name}")
    match first.module.parents[first.call]:
        case ast.Assign([ast.Name(name)]) if len(group) == 1 and _is_only_passed_on(first, crossings):
            pass  # the parameter takes the place of this variable
        case _:
            name = round_.fresh(first.module, first.call, "examples")
    editor.replace(parameters[0], name)
    editor.dropped.update(parameters[1:])
    for call, frame in {frame.call: frame for frame in frames}.items():
        assert call and frame.caller
        positional = [p.arg for p in (*spec.posonlyargs, *spec.args)][frame.receiver is not None :]
        given = {c.text: expr for c in crossings if (expr := argument(call, positional, c.text))}
        if len(given) < len(crossings):
            raise first.refusal(
                f"a call of {function.name} does not pass each tensor of the example by itself"
            )
        caller = round_.context.editors[frame.caller.frame.module]
        kept, keywords = given[parameters[0].arg], {keyword.value: keyword for keyword in call.keywords}
        threads = _threads(round_, group, caller.module)
        value = functools.partial(_given_examples, crossings, given, threads, kept)
        examples = round_.named(caller.module, call, "examples", value)
        caller.dropped.update(expr for expr in given.values() if expr is not kept)
        prefix = f"{name}=" if kept in keywords else ""
        caller.rewrites[keywords.get(kept, kept)] = functools.partial(_prefixed, prefix, examples)
    direct = [region for region in group if _is_only_passed_on(region, crossings)]
    passed_on = {node for region in direct for node in walk(region.example)}
    names = {crossing.text for crossing in crossings}
    for region in direct:
        give(region, constant(name))
    for statement in function.body:
        if any(isinstance(n, ast.Name) and n.id in names and n not in passed_on for n in walk(statement)):
            _, unpacked, form = element_of(crossings)
            editor.insert_before(statement, f"{unpacked} = {queues.NEXT_OF}({name}, {form!r})\n")
            break


def _prefixed(prefix: str, value: Rewrite, render: Renderer) -> str:
    return prefix + value(render)


def _given_examples(
    crossings: list[Crossing], given: dict[str, ast.expr], threads: str, kept: ast.expr, render: Renderer
) -> str:
    parts = []
    for crossing in crossings:
        expr = given[crossing.text]
        text = render.unchanged(expr) if expr is kept else render(expr)
        parts.append(text if crossing.as_component == crossing.text else f"tuple({text})")
    element = parts[0] if len(parts) == 1 else f"({', '.join(parts)})"
    return f"{queues.EXAMPLES_OF}({element}{threads})"


def _pass_from_afar(round_: Round, group: list[Region]) -> None:
    """Attributes, or variables of an enclosing scope: the dataset is kept beside them."""
    first = group[0]
    writes = [write for crossing in first.entering for write in _writes(crossing)]
    last = max(writes, key=lambda write: write.time)
    frame = last.site.frame
    prefixes = {_owner_text(write.target) for write in writes}
    own_prefixes = {crossing.text.rpartition(".")[0] for crossing in first.entering}
    is_plain = all(isinstance(write.target, ast.Name | ast.Attribute) for write in writes)
    is_together = all(write.site.frame.node is frame.node for write in writes) and frame not in first.frames
    if not (is_plain and is_together and len(prefixes) == len(own_prefixes) == 1) or frame.outer_names:
        raise first.refusal("the tensors of one example come here from several places")
    prefix, own_prefix = (f"{text}." if text else "" for text in (*prefixes, *own_prefixes))
    editor = round_.context.editors[frame.module]
    outer = (node for node in frame.module.ancestors(last.target) if isinstance(node, ast.stmt))
    targets = {write.target for write in writes}
    statement = next(s for s in outer if targets <= {n for o in editor.block_of(s) for n in walk(o)})
    taken = naming.identifiers(frame.module.tree) | naming.identifiers(first.module.tree)
    name = naming.fresh("examples", taken)
    name = name if prefix else round_.fresh(frame.module, statement, name)
    there = [Crossing(prefix + str(c.slot[1]), c.slot, c.values, c.reads) for c in first.entering]
    examples = f"{queues.EXAMPLES_OF}({element_of(there)[0]}{_threads(round_, group, frame.module)})"
    editor.insert_after(statement, f"{prefix}{name} = {examples}\n")
    for region in group:
        _receive(region, own_prefix + name)


def _owner_text(target: ast.AST) -> str:
    return ast.unparse(target.value) if isinstance(target, ast.Attribute) else ""
