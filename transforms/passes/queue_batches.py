"""What a runner's threads filled with examples becomes a dataset of those examples, shuffled and batched."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.analysis import queues
from transforms.analysis.project import Module
from transforms.analysis.values import Container, External, Node, Value, is_none, nodes_in
from transforms.api import queues as api
from transforms.passes.queue_edits import ANY, ONE, TUPLE, Given, Round, is_literal
from transforms.passes.queue_sources import is_fed
from transforms.rendering import Renderer, Rewrite, filled
from transforms.syntax import value_of, walk

_BATCHES_AHEAD = 2
_MethodCall = tuple[Module, ast.Call, ast.Attribute, list[Node]]


def rewrite_batches(round_: Round) -> None:
    context = round_.context
    for module, call in context.calls_of(*api.BATCHERS):
        _batcher(round_, Given(round_, module, call))
    for module, call in context.calls_of(*api.BUCKETS):
        _buckets(round_, Given(round_, module, call))
    methods: list[_MethodCall] = [
        (module, call, method, queues.originals(*filter(queues.is_queue, receivers)))
        for module, call, method, receivers in context.method_calls()
        if any(map(queues.is_queue, receivers))
    ]
    methods += _calls_on_unknown(round_, {call for _, call, _, _ in methods})
    in_bulk = {queue for _, _, method, found in methods if method.attr != "dequeue" for queue in found}
    makers_in_bulk = {queue.expr for queue in in_bulk}
    for module, call in context.calls_of(api.PREFETCH):
        _prefetch_queue(round_, Given(round_, module, call), call in makers_in_bulk)
    for module, call in context.calls_of(api.RUNNER):
        _runner(round_, Given(round_, module, call))
    for module, call in context.calls_of(*api.BUFFERS):
        if not all(is_fed(round_, queue) for queue in round_.nodes(call)):
            _unfilled(round_, Given(round_, module, call))
    for module, call, method, found in methods:
        kinds = {
            "fed" if is_fed(round_, q) else q.name == api.PREFETCH and q.expr not in makers_in_bulk
            for q in found
        }
        if len(kinds) > 1:
            message = "this is called on queues of different kinds"
            raise round_.refusal(call, message, "give each kind of queue a statement of its own")
        if kinds == {True}:
            context.take(module, call, filled("{}.get_next()", method.value))
        elif kinds == {False}:
            _method(round_, module, call, method, found)


def _calls_on_unknown(round_: Round, known: set[ast.Call]) -> Iterator[_MethodCall]:
    """A queue that got out of the analysis's sight is one of those that the program has."""
    candidates = [node for node in round_.context.nodes if node.name in (api.PREFETCH, *api.BUFFERS)]
    candidates = candidates or [node for node in round_.context.nodes if node.name in api.PRODUCERS]
    for module, call, method, receivers in round_.context.method_calls():
        is_unknown = all(isinstance(receiver, Container) for receiver in receivers)
        if method.attr in queues.DEQUEUES and call not in known and is_unknown and candidates:
            frames = (frame for site in round_.sites(call) for frame in site.frame.callers())
            if not any(frame.node in round_.facts.uncalled for frame in frames):
                yield module, call, method, candidates


def _example(round_: Round, tensors: ast.expr) -> tuple[Rewrite, str]:
    """The element for a list or dict of tensors, and its form."""
    if isinstance(tensors, ast.List | ast.Tuple) and not any(
        isinstance(e, ast.Starred) for e in tensors.elts
    ):
        parts = tensors.elts
        if len(parts) == 1:
            return filled("{}", parts[0]), ONE
        return lambda render: f"({', '.join(map(render, parts))})", TUPLE
    values = round_.options(tensors)
    kinds = {value.kind if isinstance(value, Container) else "" for value in values}
    is_several = all(isinstance(value, Container) and len(value.items) > 1 for value in values)
    if kinds == {"dict"} or (kinds == {"tuple"} and is_several):
        return filled("{}", tensors), ONE if kinds == {"dict"} else TUPLE
    is_list = is_several and kinds <= {"list", "tuple"} and all(_is_exact(value) for value in values)
    return filled("tf2_support.as_example({})", tensors), TUPLE if is_list else ANY


def _is_exact(value: Value) -> bool:
    return isinstance(value, Container) and value.is_exact()


def _examples_of(round_: Round, given: Given, tensors: ast.expr) -> tuple[Rewrite, str]:
    example, form = _example(round_, tensors)
    is_parallel = "num_threads" in given and not is_literal(given["num_threads"], 1)

    def examples(render: Renderer) -> str:
        element = example(render)
        element = f"({element}, {render(given['keep_input'])})" if "keep_input" in given else element
        return f"{queues.EXAMPLES_OF}({given.spelled(render, [element], 'num_threads' * is_parallel)})"

    return examples, form


def _batcher(round_: Round, given: Given) -> None:
    module, call = given.module, given.call
    if "tensors" in given:
        source, form = _examples_of(round_, given, given["tensors"])
    else:
        source, form = _joined(round_, given)
    has_fed_queue = any(is_fed(round_, node) for node in round_.context.nodes if node.name in api.BUFFERS)

    def examples(render: Renderer) -> str:
        text = source(render)
        if "keep_input" in given:
            text = f"tf2_support.kept({given.spelled(render, [text], 'enqueue_many')})"
        elif given.holds("enqueue_many"):
            text += ".unbatch()"
        elif given.may_hold("enqueue_many"):
            text += f".apply(lambda rows: rows.unbatch() if {render(given['enqueue_many'])} else rows)"
        if "shapes" in given:
            text = f"tf2_support.with_shapes({text}, {render(given['shapes'])})"
        if "min_after_dequeue" in given:
            # A program that fills a queue itself may never supply more than TF1 waited for.
            least = f"{render.operand(given['min_after_dequeue'])} + 1"
            size = least if has_fed_queue else render(given["capacity"])
            text += f".shuffle({given.spelled(render, [size], 'seed')})"
        return text

    def drop_remainder(render: Renderer) -> str:
        flag = "allow_smaller_final_batch"
        if given.holds(flag) or not given.may_hold(flag):
            return str(not given.holds(flag))
        return f"not {render.operand(given[flag])}"

    padding = filled("{}", given["dynamic_pad"]) if given.may_hold("dynamic_pad") else None
    _take_batch(round_, given, examples, given["batch_size"], drop_remainder, padding, form, ahead=True)
    if form == TUPLE and isinstance(parent := module.parents[call], ast.Assign):
        _keep_a_list(round_, given, parent)


def _buckets(round_: Round, given: Given) -> None:
    """An element is (key, example, keep), and a batch is (key, examples)."""
    example, _ = _example(round_, given["tensors"])
    key = given["input_length" if "input_length" in given else "which_bucket"]
    settings = "bucket_boundaries shapes dynamic_pad allow_smaller_final_batch"

    def batches(render: Renderer) -> str:
        keep = render(given["keep_input"]) if "keep_input" in given else "True"
        element = given.spelled(render, [f"({render(key)}, {example(render)}, {keep})"], "num_threads")
        first = [f"{queues.EXAMPLES_OF}({element})", render(given["batch_size"])]
        return f"tf2_support.bucketed({given.spelled(render, first, settings)}).prefetch({_BATCHES_AHEAD})"

    if any(node.varies for node in nodes_in(*round_.options(given["batch_size"]))):
        raise round_.refusal(given.call, "the size of a bucket's batches varies", "make it a constant")
    round_.take_next(given.module, given.call, batches, TUPLE, "batches")


def _keep_a_list(round_: Round, given: Given, statement: ast.Assign) -> None:
    """TF1 gave a list where a dataset gives a tuple, which shows only if it is changed or added to."""
    writes = [write for site in round_.sites(given.call) for write in site.writes]
    reads = [read for w in writes if w.target in statement.targets for read in round_.readers[w]]
    uses = [read.site.frame.module.parents.get(read.expr) for read in reads]
    if any(
        isinstance(use, ast.BinOp | ast.AugAssign | ast.Attribute)
        or (isinstance(use, ast.Subscript) and isinstance(use.ctx, ast.Store))
        for use in uses
    ):
        rewrites = round_.context.editors[given.module].rewrites
        batch = rewrites[given.call]
        rewrites[given.call] = lambda render: f"list({batch(render)})"


def _take_batch(
    round_: Round,
    given: Given,
    examples: Rewrite,
    size: ast.expr,
    drop_remainder: Rewrite,
    padding: Rewrite | None,
    form: str,
    ahead: bool = False,
) -> None:
    module, call = given.module, given.call

    def settings(render: Renderer) -> str:
        pad = f", dynamic_pad={padding(render)}" if padding else ""
        return f"{render(size)}, drop_remainder={drop_remainder(render)}{pad}"

    if any(node.varies for node in nodes_in(*round_.options(size))):
        shared = round_.named(module, call, "examples", lambda r: f"{queues.SHARED}({examples(r)})")
        round_.context.take(module, call, lambda r: f"{queues.NEXT_BATCH}({shared(r)}, {settings(r)})")
        return
    is_tensor = bool(nodes_in(*round_.options(size)))

    def batches(render: Renderer) -> str:
        if padding or is_tensor:
            text = f"tf2_support.batched({examples(render)}, {settings(render)})"
        else:
            text = f"{examples(render)}.batch({settings(render).removesuffix(', drop_remainder=False')})"
        return f"{text}.prefetch({_BATCHES_AHEAD})" if ahead else text

    round_.take_next(module, call, batches, form, "batches")


def _joined(round_: Round, given: Given) -> tuple[Rewrite, str]:
    """Each entry of the list becomes a dataset, where it is written."""
    entries = given["tensors_list"]
    forms = set()
    for module, entry in entries_of(round_, given.module, entries):
        if "keep_input" in given and entry not in walk(entries):
            message = "the examples are listed apart from keep_input"
            raise round_.refusal(given.call, message, "write the list in the call itself")
        examples, form = _examples_of(round_, given, entry)
        forms.add(form)
        round_.context.editors[module].rewrites[entry] = _around(entry, examples, round_, module)
    return filled("tf2_support.joined({})", entries), forms.pop() if len(forms) == 1 else ANY


def _around(expr: ast.expr, outer: Rewrite, round_: Round, module: Module) -> Rewrite:
    """A rewrite of the expression that renders the expression itself."""
    inner = round_.context.editors[module].rewrites.get(expr) or (lambda render: render.unchanged(expr))
    return lambda render: outer(Renderer(render.editor, {**render.overrides, expr: inner}))


def entries_of(round_: Round, module: Module, entries: ast.expr) -> list[tuple[Module, ast.expr]]:
    """The expressions that give the list its items."""
    if (written := _written_entries(entries)) is not None:
        return [(module, entry) for entry in written]
    lists = round_.options(entries)
    places = {
        site.statement: site.frame.module
        for value in lists
        for site in (value.site, *(item.site for item in getattr(value, "items", ())))
        if site
    }
    found = [(owner, _added_entries(statement)) for statement, owner in places.items()]
    if not all(getattr(value, "kind", "") == "list" for value in lists) or any(e is None for _, e in found):
        message = "tflift cannot tell where the entries of this list are made"
        raise round_.refusal(entries, message, "build it with a list display, a comprehension or append")
    return [(owner, entry) for owner, added in found for entry in added or ()]


def _written_entries(expr: ast.expr | None) -> list[ast.expr] | None:
    match expr:
        case ast.List(parts) | ast.Tuple(parts) if not any(isinstance(p, ast.Starred) for p in parts):
            return parts
        case ast.ListComp(entry):
            return [entry]
        case ast.BinOp(ast.List() as repeated, ast.Mult()):
            return _written_entries(repeated)
        case ast.Call(ast.Name("list"), []):
            return []
    return None


def _added_entries(statement: ast.stmt) -> list[ast.expr] | None:
    match value_of(statement):
        case ast.Call(ast.Attribute(_, "append"), [entry]):
            return [entry]
        case ast.Call(ast.Attribute(_, "extend"), [more]):
            return _written_entries(more)
    return _written_entries(value_of(statement))


def _prefetch_queue(round_: Round, given: Given, is_dataset: bool) -> None:
    """Towers take turns at one iterator."""
    examples, _ = _examples_of(round_, given, given["tensors"])
    size = filled("{}", given["capacity"]) if "capacity" in given else lambda _: "8"
    template = "{}" if is_dataset else f"{queues.ITERATOR}({{}})"
    round_.context.take(
        given.module, given.call, lambda r: template.format(f"{examples(r)}.prefetch({size(r)})")
    )


def _runner(round_: Round, given: Given) -> None:
    targets = round_.objects(given["queue"])
    ops = queues.originals(*nodes_in(*round_.options(given["enqueue_ops"])))
    is_buffer = bool(targets) and all(queue.name in api.BUFFERS for queue in targets)
    if not is_buffer or any(
        op.name not in queues.ENQUEUES or op.arguments["queue"] not in targets for op in ops
    ):
        message = "this runner runs other ops than those that fill its queue"
        raise round_.refusal(given.call, message, "run them from a thread of your own")
    others = [
        node
        for node in round_.context.nodes
        if node.name in queues.ENQUEUES and node.arguments.get("queue") in targets and node not in ops
    ]
    filling = {op for _, call in round_.context.calls_of(api.RUNNER) for op in _ops_of(round_, call)}
    if stray := [node for node in others if node not in filling]:
        message = "a runner fills this queue, and the program does too"
        raise round_.refusal(stray[0].expr, message, "leave it to one of them")
    rewrite = filled(f"{queues.FILL}({{}}, {{}})", given["queue"], given["enqueue_ops"])
    round_.context.take(given.module, given.call, rewrite)


def _ops_of(round_: Round, runner: ast.Call) -> list[Node]:
    given = [*runner.args[1:], *(keyword.value for keyword in runner.keywords if keyword.arg != "queue")]
    return queues.originals(*nodes_in(*(value for expr in given for value in round_.options(expr))))


def _unfilled(round_: Round, given: Given) -> None:
    if "dtypes" not in given:
        message = "a dataset cannot order its elements by priority"
        raise round_.refusal(given.call, message, "fill the queue from a thread of your own")
    shuffling = " capacity=shuffle_buffer seed" * ("min_after_dequeue" in given)

    def unfilled(render: Renderer) -> str:
        arguments = given.spelled(render, [render(given["dtypes"])], f"shapes names{shuffling}")
        return f"{queues.UNFILLED}({arguments})"

    round_.context.take(given.module, given.call, unfilled)


def _method(round_: Round, module: Module, call: ast.Call, method: ast.Attribute, found: list[Node]) -> None:
    """A method of a queue that is now a dataset."""
    context, name = round_.context, method.attr
    dataset = filled("{}", method.value)
    forms = {_form_of_queue(queue) for queue in found}
    form = forms.pop() if len(forms) == 1 else ANY
    statement = module.statement_of(call)
    if name == "dequeue":
        round_.take_next(module, call, dataset, form)
    elif name in queues.DEQUEUES:
        given = Given(round_, module, call, ("n", "name"))
        pads = any("Padding" in queue.name or "dynamic_pad" in queue.arguments for queue in found)
        whole, padding = (lambda _: str(name == "dequeue_many")), (lambda _: "True") if pads else None
        _take_batch(round_, given, dataset, given["n"], whole, padding, form)
    elif name in queues.ENQUEUES and all(queue.name in api.BUFFERS for queue in found):
        given = Given(round_, module, call, ("vals", "name"))
        examples, _ = _examples_of(round_, given, given["vals"])
        context.take(module, call, lambda r: examples(r) + ".unbatch()" * (name == "enqueue_many"))
    elif isinstance(statement, ast.Expr) and (name == "close" or _is_summary(round_, statement, name)):
        context.editors[module].delete(statement)
    else:
        message = f"this queue becomes a dataset, which has no {name}"
        raise round_.refusal(call, message, "delete the call")


def _form_of_queue(queue: Node) -> str:
    types = queue.arguments.get("dtypes") or queue.arguments.get("tensors")
    if (
        queue.name in api.PRODUCERS
        or not is_none(queue.arguments.get("names"))
        or isinstance(types, External)
    ):
        return ONE
    if not (isinstance(types, Container) and types.is_exact()):
        return ANY
    return ONE if types.kind == "dict" or len(types.items) == 1 else TUPLE


def _is_summary(round_: Round, statement: ast.Expr, method: str) -> bool:
    """Of how full a queue is."""
    call = statement.value
    symbol = round_.context.symbol(call.func) if isinstance(call, ast.Call) else None
    return method == "size" and "summary" in (symbol or "")
