"""Where the tensors of one example pass between blocks or functions, a dataset passes instead."""

from __future__ import annotations

import ast
import functools
import itertools
from collections import defaultdict

from transforms import naming
from transforms.analysis import queues
from transforms.analysis.facts import Frame, Write
from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import Bound, Container, Role, nodes_in, upstream
from transforms.editing import Editor
from transforms.passes.example_regions import (
    SOURCES,
    Crossing,
    Region,
    element_of,
    form_of,
    is_element,
    makes_variables,
)
from transforms.passes.queue_batches import entries_of
from transforms.passes.queue_edits import ANY, Round
from transforms.plan.folding import is_elif
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import own_nodes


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
            is_local = not any(isinstance(n, ast.Attribute | ast.Subscript) for n in ast.walk(target))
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
    passed_on = {node for region in direct for node in ast.walk(region.example)}
    names = {crossing.text for crossing in crossings}
    for region in direct:
        give(region, constant(name))
    for statement in function.body:
        if any(isinstance(n, ast.Name) and n.id in names and n not in passed_on for n in ast.walk(statement)):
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
    statement = next(s for s in outer if targets <= {n for o in editor.block_of(s) for n in ast.walk(o)})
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
