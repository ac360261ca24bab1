"""Producers, readers and slim's data providers become datasets, and what read from them takes elements."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from transforms import naming
from transforms.analysis import queues
from transforms.analysis.project import Module
from transforms.analysis.repetition import has_several
from transforms.analysis.values import Container, Node, Value, nodes_in, upstream
from transforms.api import all_rows
from transforms.api import queues as api
from transforms.api.rows import Kind
from transforms.passes.queue_edits import ANY, ONE, TUPLE, Given, Round, is_nested
from transforms.rendering import Renderer, Rewrite, filled
from transforms.syntax import walk

_READER_STATE = (
    "num_records_produced",
    "num_work_units_completed",
    "reset",
    "serialize_state",
    "restore_state",
)
_EPOCHS = "num_epochs shuffle seed"
_PROVIDED = "num_readers reader_kwargs shuffle num_epochs common_queue_capacity=capacity seed"


def rewrite_sources(round_: Round) -> None:
    context = round_.context
    for module, call in context.calls_of(*api.PRODUCERS, api.SLICE_PRODUCER):
        _producer(round_, Given(round_, module, call))
    for module, call in context.calls_of(api.PARALLEL_READ, api.SINGLE_PASS_READ):
        _parallel_read(round_, Given(round_, module, call))
    for module, call in context.calls_of(*api.BATCH_READERS):
        _batch_reader(round_, Given(round_, module, call))
    methods = list(context.method_calls())
    for module, call, method, receivers in methods:
        if method.attr in queues.READS and any(node.name == method.attr for node in round_.nodes(call)):
            _read(round_, Given(round_, module, call, _read_params(method)), method, receivers)
        elif method.attr in _READER_STATE and any(
            n.name in api.READERS for n in queues.originals(*receivers)
        ):
            message = f"this reader becomes a dataset, which has no {method.attr}"
            raise round_.refusal(call, message, "count the batches, or make a new iterator")
    for module, call in context.calls_of(api.PROVIDER):
        made = set(round_.nodes(call))
        uses = [
            (m, c, method) for m, c, method, receivers in methods if made & {*queues.originals(*receivers)}
        ]
        _provider(round_, Given(round_, module, call), uses)


def _producer(round_: Round, given: Given) -> None:
    module, call = given.module, given.call
    rows = next(iter(given.exprs.values()))
    if any(map(_changes, upstream(nodes_in(*round_.options(rows))))):
        message = "this producer's input is computed anew as the program runs"
        raise round_.refusal(call, message, "pass it constants, and let its own `shuffle` reorder them")
    template = f"{round_.tf(module)}.range({{}})" if "limit" in given else "{}"

    def epochs(function: str) -> Rewrite:
        return lambda r: f"tf2_support.{function}({given.spelled(r, [template.format(r(rows))], _EPOCHS)})"

    if given.name == api.SLICE_PRODUCER:
        round_.take_next(module, call, epochs("epochs_of_slices"), TUPLE, "rows")
    else:
        round_.context.take(module, call, epochs("epochs_of"))


def _changes(node: Node) -> bool:
    """A variable is read as each row is; an assertion only checks."""
    row = all_rows().get(node.name)
    is_check = node.is_effect and "assert" in node.name.lower()
    is_source = node.is_effect or (row and row.kind is Kind.RANDOM) or not any(i.varies for i in node.inputs)
    return node.varies and bool(is_source) and not is_check


def _parallel_read(round_: Round, given: Given) -> None:
    is_keyed = not _drop_key(round_, given)
    once = ["num_epochs=1", "num_readers=1", "shuffle=False"] if given.name == api.SINGLE_PASS_READ else []

    def records(render: Renderer) -> str:
        first = [render(given["data_sources"]), render(given["reader_class"]), *once]
        settings = given.spelled(render, first, "num_epochs num_readers reader_kwargs shuffle capacity seed")
        return f"tf2_support.parallel_records({settings}{'' if is_keyed else ', keyed=False'})"

    round_.take_next(given.module, given.call, records, TUPLE if is_keyed else ONE, "records")


def _batch_reader(round_: Round, given: Given) -> None:
    is_keyed = "keyed" in given.name
    settings = """reader features randomize_input num_epochs queue_capacity num_threads
        reader_num_threads=num_threads read_batch_size parse_fn seed"""

    def batches(render: Renderer) -> str:
        first = [render(given["file_pattern"]), render(given["batch_size"]), *["keyed=True"] * is_keyed]
        return f"tf2_support.record_batches({given.spelled(render, first, settings)})"

    round_.take_next(given.module, given.call, batches, TUPLE if is_keyed else ANY, "batches")


def _drop_key(round_: Round, given: Given) -> bool:
    """Turns `key, value = ...` into `value = ...` if nothing reads the key."""
    match given.module.parents[given.call]:
        case ast.Assign([ast.Tuple([ast.Name() as key, value]) as pair]) if not round_.is_read(
            key, given.call
        ):
            round_.context.editors[given.module].rewrites[pair] = filled("{}", value)
            return True
    return False


def _read_params(method: ast.Attribute) -> Sequence[str]:
    return ("queue", "name") if method.attr == "read" else ("queue", "num_records", "name")


def _read(round_: Round, given: Given, method: ast.Attribute, receivers: list[Value]) -> None:
    readers = queues.originals(*receivers)
    is_shared = not all(isinstance(receiver, Node) and receiver.name for receiver in receivers)
    for reader in readers:
        reads = [node for node in reader.graph.nodes if node.arguments.get("queue") is reader]
        is_shared |= has_several(reads, reader)
        sources = {(read.name, *(node for node in read.inputs if queues.is_queue(node))) for read in reads}
        if len(sources) > 1 and has_several(reads, reader):
            message = "one reader is used in two ways, so TF1 mixed their records"
            raise round_.refusal(given.call, message, "make a reader for each use")
    files = _files(round_, given)
    plain = None if is_shared or "num_records" in given else _plain_dataset(round_, given, method, files)
    if plain and _drop_key(round_, given):
        if isinstance(method.value, ast.Name):
            round_.context.editors[given.module].delete(given.module.statement_of(readers[0].expr))
        round_.take_next(given.module, given.call, plain, ONE, "records")
        return

    def records(render: Renderer) -> str:
        arguments = given.spelled(render, [files(render)], "num_records=up_to")
        return f"{render.operand(method.value)}.{'shared_' * is_shared}records({arguments})"

    round_.take_next(given.module, given.call, records, TUPLE, "records")


def _files(round_: Round, given: Given) -> Rewrite:
    """The dataset of file names. A queue that the program fills stays one, and is read from."""
    queue = given["queue"]
    if any(is_fed(round_, node) for node in round_.objects(queue)):
        return lambda render: f"{queues.EXAMPLES_FROM}({render.operand(queue)}.dequeue)"
    return lambda render: render.operand(queue)


def is_fed(round_: Round, queue: Node) -> bool:
    """Whether it is a queue that the program fills by running an op, and no runner does."""
    runners = (Given(round_, module, call) for module, call in round_.context.calls_of(api.RUNNER))
    return queue.name in api.BUFFERS and not any(queue in round_.objects(given["queue"]) for given in runners)


def _plain_dataset(round_: Round, read: Given, method: ast.Attribute, files: Rewrite) -> Rewrite | None:
    """tf.data's own class, if the reader is made just for this read, with settings that it has too."""
    module, makers = read.module, {node.expr for node in round_.nodes(method.value)}
    maker = makers.pop() if len(makers) == 1 else None
    if not isinstance(maker, ast.Call) or round_.context.symbol(maker.func) not in api.READERS:
        return None
    if maker is not method.value:
        scope = round_.context.editors[module].scope_of(read.call)
        statement = module.parents.get(maker)
        name = method.value.id if isinstance(method.value, ast.Name) else None
        mentions = [node for node in walk(scope) if isinstance(node, ast.Name) and node.id == name]
        if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
            return None
        writes = [w for site in round_.sites(maker) for w in site.writes if w.target is statement.targets[0]]
        if statement.targets[0] not in mentions or any(
            other.expr is not method.value for write in writes for other in round_.readers[write]
        ):
            return None
    given, tf = Given(round_, module, maker), round_.tf(module)
    match given.name, sorted(given.exprs.keys() - {"name"}):
        case "tf.TFRecordReader", []:
            return lambda render: f"{tf}.data.TFRecordDataset({files(render)})"
        case "tf.TextLineReader", []:
            return lambda render: f"{tf}.data.TextLineDataset({files(render)})"
        case "tf.TextLineReader", _:
            lines = f"lambda name: {tf}.data.TextLineDataset(name)"
            return lambda r: f"{files(r)}.flat_map({lines}.skip({r(given['skip_header_lines'])}))"
        case "tf.WholeFileReader", _:
            return lambda render: f"{files(render)}.map({tf}.io.read_file)"
        case "tf.FixedLengthRecordReader", settings if not {"hop_bytes", "encoding"} & set(settings):
            sizes = "record_bytes header_bytes footer_bytes"
            return lambda r: f"{tf}.data.FixedLengthRecordDataset({given.spelled(r, [files(r)], sizes)})"
    return None


def _provider(round_: Round, given: Given, uses: list[tuple[Module, ast.Call, ast.Attribute]]) -> None:
    """All calls of `get` give items of the same record, so with several the provider is that record."""
    module, call, context = given.module, given.call, round_.context
    editor = context.editors[module]
    is_simple = isinstance(given["dataset"], ast.Name | ast.Attribute)
    dataset = filled("{}", given["dataset"])
    if not is_simple and is_nested(module, call):
        raise round_.refusal(call, "the data set is made inside this expression", "assign it to a name first")
    dataset = dataset if is_simple else round_.named(module, call, "dataset", dataset)

    def is_near(use: ast.Call) -> bool:
        is_same_scope = use in module.parents and editor.scope_of(use) is editor.scope_of(call)
        return is_same_scope and not _is_rebound(editor.scope_of(call), given["dataset"])

    def records(*more: str) -> Rewrite:
        return lambda r: f"tf2_support.read_records({given.spelled(r, [dataset(r), *more], _PROVIDED)})"

    gets = [(owner, use, method) for owner, use, method in uses if method.attr == "get"]
    for owner, use, method in uses:
        if method.attr in ("num_samples", "list_items") and is_near(use):
            template = "{}.num_samples" if method.attr == "num_samples" else "[*{}.decoder.list_items(), {}]"
            key = filled("{}", given["record_key"]) if "record_key" in given else lambda _: "'record_key'"
            context.take(owner, use, _formatted(template, dataset, key))
        elif method.attr != "get":
            message = f"{method.attr} is called far from where the provider is made"
            raise round_.refusal(use, message, "ask the data set itself")
    if len(gets) == 1 and is_near(gets[0][1]) and _is_only_get(round_, given, gets[0][1]):
        _, use, method = gets[0]
        context.take(module, call, records())
        record = filled(f"{queues.NEXT_OF}({{}}, {ONE!r})", method.value)
        items = filled("{}", Given(round_, module, use, ["items"])["items"])
        context.take(module, use, _formatted("tf2_support.decode_items({}, {}, {})", dataset, record, items))
        return
    source = round_.named(module, call, "records", records("keyed=True"))

    def decoded(render: Renderer) -> str:
        first = [dataset(render), f"{queues.NEXT_OF}({source(render)}, {TUPLE!r})"]
        return f"tf2_support.decoded_items({given.spelled(render, first, 'record_key')})"

    context.take(module, call, decoded)
    for owner, use, method in gets:
        context.take(owner, use, _picked(method.value, Given(round_, owner, use, ["items"])["items"]))


def _is_rebound(scope: ast.AST, expr: ast.expr) -> bool:
    names = naming.variables(expr)
    stores = [n for n in walk(scope) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return any(node.id in names and node.lineno > expr.lineno for node in stores)


def _is_only_get(round_: Round, given: Given, use: ast.Call) -> bool:
    """Whether the call runs once for each provider, and surely does not ask for the key."""
    lists = round_.options(Given(round_, given.module, use, ["items"])["items"])
    known = [item.value for value in lists if isinstance(value, Container) for item in value.items]
    texts = [getattr(value, "value", "record_key") for value in known]
    pairs = zip(round_.nodes(use), round_.nodes(given.call), strict=False)
    is_once = len(round_.nodes(use)) == len(round_.nodes(given.call))
    is_once &= not any(has_several([user], provider) for user, provider in pairs)
    return is_once and bool(texts) and "record_key" not in texts and "record_key" not in given


def _formatted(template: str, *parts: Rewrite) -> Rewrite:
    return lambda render: template.format(*(part(render) for part in parts))


def _picked(provider: ast.expr, items: ast.expr) -> Rewrite:
    def picked(render: Renderer) -> str:
        if isinstance(items, ast.List | ast.Tuple) and isinstance(provider, ast.Name | ast.Attribute):
            return f"[{', '.join(f'{render(provider)}[{render(item)}]' for item in items.elts)}]"
        item = naming.fresh("item", naming.variables(provider))
        return f"[{render.operand(provider)}[{item}] for {item} in {render(items)}]"

    return picked
