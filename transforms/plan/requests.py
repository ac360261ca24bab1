"""What each run asks of the graph: its fetches, its feeds, and what the program does with the results."""

from __future__ import annotations

import ast
import enum
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from transforms.analysis import containers
from transforms.analysis.facts import Facts, Run, Style
from transforms.analysis.values import (
    Choice,
    Const,
    Container,
    Creates,
    Instance,
    Item,
    Method,
    Node,
    Picks,
    Role,
    Value,
    contents,
    has_role,
    input_list_of,
    is_conditional,
    is_excluded,
    is_none,
    nodes_in,
    options_of,
    picked,
    text_in,
    upstream,
)
from transforms.findings import Code
from transforms.plan.decisions import Decisions, Refusal, each_of
from transforms.syntax import per_node, walk


class Form(enum.Enum):
    """How the result of a run is used."""

    DISCARDED = enum.auto()
    UNPACKED = enum.auto()  # into one target for each fetch
    INDEXED = enum.auto()  # one fetch is picked out
    WHOLE = enum.auto()


@dataclass(eq=False)
class Fetch:
    expr: ast.expr | None
    value: Value
    is_wanted: bool = True
    target: ast.expr | None = None
    is_named_in_steps: bool = False  # a variable that only the code of the steps has a name for


@dataclass(eq=False)
class Feed:
    key: Value  # a node, or a choice among nodes
    items: list[Item]
    is_sure: bool
    is_by_id: bool = False  # which placeholder an entry is for is known only while the program runs

    @property
    def nodes(self) -> list[Node]:
        return nodes_in(self.key)


@dataclass(eq=False)
class Request:
    run: Run
    form: Form
    fetches: list[Fetch]
    feeds: list[Feed] = field(default_factory=list)
    feeds_optional: bool = False
    picks: Picks = field(default_factory=dict)

    def optional_feed(self) -> Feed | None:
        """A tensor that is computed on some runs and fed on others, such as an RNN's initial state."""
        unsure = [feed for feed in self.feeds if not feed.is_sure and not has_role(feed.key, Role.INPUT)]
        return unsure[0] if len(unsure) == 1 and isinstance(self.run.feed_expr, ast.Name) else None

    @property
    def nodes(self) -> list[Node]:
        return nodes_in(*(fetch.value for fetch in self.fetches), *self.run.watched, time=self.run.time)


def fetch_exprs(expr: ast.expr) -> Iterator[ast.expr]:
    """The leaves of a literal structure of fetches."""
    if isinstance(expr, ast.List | ast.Tuple) and not any(isinstance(e, ast.Starred) for e in expr.elts):
        for part in expr.elts:
            yield from fetch_exprs(part)
    elif isinstance(expr, ast.Dict) and all(isinstance(key, ast.Constant) for key in expr.keys):
        for part in expr.values:
            yield from fetch_exprs(part)
    else:
        yield expr


def is_flat(expr: ast.expr | None) -> bool:
    return isinstance(expr, ast.List | ast.Tuple) and list(fetch_exprs(expr)) == expr.elts


def read_requests(facts: Facts, runs: list[Run]) -> list[Request]:
    requests = each_of(Decisions(), runs, lambda run: _read_request(facts, run))
    # What one execution of a call feeds, and another leaves to be computed, is optional for both.
    by_call = defaultdict(list)
    for request in requests:
        by_call[request.run.call].append(request)
    for alike in by_call.values():
        fed = {
            node.expr
            for request in alike
            for feed in request.feeds
            for node in feed.nodes
            if node.name != "tf.placeholder"
        }
        for request in alike if fed and len(alike) > 1 else ():
            own = [node for feed in request.feeds for node in feed.nodes]
            lacking = [
                n for n in upstream(request.nodes, stop=own) if n.expr in fed and n not in own and n.site
            ]
            request.feeds += [Feed(node, [], False) for node in sorted(lacking, key=lambda node: node.time)]
        optional = {
            node.expr
            for request in alike
            for feed in request.feeds
            if not feed.is_sure
            for node in feed.nodes
        }
        for feed in (feed for request in alike for feed in request.feeds):
            feed.is_sure &= not any(node.expr in optional for node in feed.nodes)
    return requests


def _read_request(facts: Facts, run: Run) -> Request:
    request = Request(run, Form.WHOLE, [Fetch(run.fetch_expr, run.fetch)])
    if run.style == Style.SESSION and run.fetch_expr is not None:
        values = ((expr, facts.value_at(expr, run.site)) for expr in fetch_exprs(run.fetch_expr))
        request.fetches = [Fetch(expr, value or run.fetch) for expr, value in values]
    for fetch in request.fetches:
        _check_fetch(run, fetch)
    if run.style in Style.EXPLICIT:
        _find_form(facts, request)
        request.feeds = _feeds(run, request.nodes, {})
    if run.style == Style.DATASET:
        inputs = sorted(
            (n for n in upstream(nodes_in(run.fetch)) if n.role is Role.INPUT), key=lambda n: n.time
        )
        request.feeds = [Feed(node, [], True) for node in inputs]
    return request


def _check_fetch(run: Run, fetch: Fetch) -> None:
    unknown = [
        inner
        for inner in contents(fetch.value, run.time)
        if not isinstance(inner, Node | Choice | Const)
        if not isinstance(inner, Container) or (inner.kind == "opaque" and not inner.items)
    ]
    is_text = any(text_in(option) is not None for option in options_of(fetch.value))
    if unknown or is_text or (run.fetch_expr is None and run.style in (*Style.EXPLICIT, Style.SLIM)):
        raise Refusal(
            run.site,
            Code.UNRESOLVED_FETCH,
            "what this call fetches could not be traced back to the ops that make it"
            + _naming(fetch.expr, fetch.value),
            "fetch tensors that the project builds, by their Python names, or write this step by hand",
            run.call,
        )


def _find_form(facts: Facts, request: Request) -> None:
    run, fetches = request.run, request.fetches
    frame = run.site.frame
    match frame.module.parents[run.call]:
        case ast.Expr():
            request.form = Form.DISCARDED
        case ast.Assign([ast.Tuple(targets) | ast.List(targets)]) if is_flat(run.fetch_expr):
            if len(targets) == len(fetches) and not any(isinstance(t, ast.Starred) for t in targets):
                request.form = Form.UNPACKED
                loaded = _loaded_names(frame.node)
                for fetch, target in zip(fetches, targets, strict=True):
                    fetch.target, fetch.is_wanted = target, not _is_blank(target, fetch.value, loaded)
        case ast.Subscript(slice=ast.Constant(int(index))) if is_flat(run.fetch_expr) and index < len(
            fetches
        ):
            request.form = Form.INDEXED
            for position, fetch in enumerate(fetches):
                fetch.is_wanted = position == index
    if request.form is Form.DISCARDED:
        for fetch in fetches:
            fetch.is_wanted = False


@per_node
def _loaded_names(scope: ast.AST) -> set[str]:
    return {node.id for node in walk(scope) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _is_blank(target: ast.expr, value: Value, loaded: set[str]) -> bool:
    """A name that nothing reads, and that is all underscores or receives an op's None."""
    if not isinstance(target, ast.Name) or target.id in loaded:
        return False
    return not target.id.strip("_") or has_role(value, Role.OPERATION)


def with_picks(request: Request, picks: Picks) -> Request:
    """The request as it is if conditions went these ways."""
    fetches = [replace(fetch, value=picked(fetch.value, picks)) for fetch in request.fetches]
    variant = replace(request, fetches=fetches, picks=picks)
    keys = (item.key for feed in request.feeds for item in feed.items)
    if any(isinstance(key, Choice) for key in keys):
        unsure = {node for feed in request.feeds if not feed.is_sure for node in feed.nodes}
        feeds = _feeds(request.run, variant.nodes, picks)
        variant.feeds = [replace(f, is_sure=f.is_sure and unsure.isdisjoint(f.nodes)) for f in feeds]
        variant.feeds += [feed for feed in request.feeds if not feed.items]
    return variant


def _feeds(run: Run, fetched: list[Node], picks: Picks) -> list[Feed]:
    if run.feed is None or is_none(run.feed):
        return []
    found: dict[Value, list[tuple[Item, bool]]] = {}
    by_id: set[Value] = set()
    options = [option for option in options_of(run.feed) if not _is_other_branch(option, run)]
    for option in (option for option in options if not is_none(option)):
        if not isinstance(option, Container) or option.kind != "dict":
            raise _unresolved_feed(run, "the feed dict is built in a way that could not be followed")
        for key, items in containers.entries(option, run.time).items():
            items = [item for item in items if not is_excluded(item.guards, run.site.guards)]
            if _is_never_set(key) and all(_stays_and_may_not_run(item, option, run) for item in items):
                continue
            key = picked(key, picks) if isinstance(key, Choice) else key
            key = _fed_option(fetched, key) if isinstance(key, Choice) else key
            candidates: list[Value] = [*_inputs_behind(key)]
            if not isinstance(key, Value) or not (
                candidates or all(_can_be_fed(o) for o in options_of(key) if not is_none(o))
            ):
                message = "a key of the feed dict is not one known placeholder or tensor"
                raise _unresolved_feed(run, message + _naming(items[0].key_expr if items else None, key))
            by_id.update(candidates or ([key] if _has_twin(option, items) else []))
            for item in items:
                is_sure = not candidates and not is_conditional(option.new_guards(item), run.site.guards)
                for fed in candidates or [key]:
                    found.setdefault(fed, []).append((item, is_sure))
    return [
        Feed(
            node,
            [item for item, _ in pairs],
            sum(sure for _, sure in pairs) >= len(options) or _both_ways(pairs),
            node in by_id,
        )
        for node, pairs in found.items()
    ]


def _is_never_set(value: object) -> bool:
    """An attribute of one of the program's own objects, which nothing had assigned when it was read."""
    if not isinstance(value, Method):
        return False
    if not isinstance(owner := value.receiver, Instance) or value.name in owner.attributes:
        return False
    is_own = all(base.name == "builtins.object" for base in owner.cls.external_bases())
    return is_own and all("__getattr__" not in cls.attributes for cls in owner.cls.lineage())


def _stays_and_may_not_run(item: Item, feed: Container, run: Run) -> bool:
    """Such an entry can be left as it is: if it is ever made, that fails as it did in TF1."""
    return item.site is not run.site and is_conditional(feed.new_guards(item), run.site.guards)


def _naming(expr: ast.AST | None, value: object) -> str:
    """The end of a message, which says what is meant."""
    if not isinstance(expr, ast.Name | ast.Attribute):
        return ""
    return f": nothing sets `{ast.unparse(expr)}`" if _is_never_set(value) else f": `{ast.unparse(expr)}`"


def _inputs_behind(key: object) -> list[Node]:
    """The placeholders, or lists of them, that a key is an unknown one of."""
    if not isinstance(key, Node) or key.whole is None:
        return []
    if whole := input_list_of(key):
        return [whole]
    each = [[node] if node.role is Role.INPUT else _inputs_behind(node) for node in key.inputs]
    return [] if isinstance(key.whole, Node) or not all(each) else [node for some in each for node in some]


def _has_twin(feed: Container, items: list[Item]) -> bool:
    """Whether the same text gives other keys too, as in a loop, and their specs cannot carry their names."""
    keys = {other.key for item in items for other in feed.items if other.key_expr is item.key_expr}
    inputs = [key for key in keys if isinstance(key, Node) and key.role is Role.INPUT]
    is_one_of_many = all(item.key_expr for item in items) and len(inputs) == len(keys) > 1
    return is_one_of_many and len({key.expr for key in inputs if key.name == "tf.placeholder"}) < len(inputs)


def has_keys_by_id(feed: Value) -> bool:
    return isinstance(feed, Container) and any(
        _inputs_behind(item.key) or _has_twin(feed, [item]) for item in feed.items
    )


def _fed_option(fetched: list[Node], key: Choice) -> Value:
    """Of the inputs that conditions may have put under one name, the one that the fetches use."""
    options = [option for option in key.options if not is_none(option)]
    sources = upstream(fetched)
    used = [option for option in options if option in sources]
    declared = [option for option in used or options if has_role(option, Role.INPUT)]
    if len(declared) == 1 < len(options):  # if it is computed instead, the step rejects a value for it
        return declared[0]
    return key if len(used) > 1 or len(options) == 1 else (used or options)[-1]


def _can_be_fed(value: Value) -> bool:
    """A part of a call's result counts if an assignment gave it a name of its own."""
    is_whole = isinstance(value, Node) and (
        value.whole is None or isinstance(value.expr, ast.Tuple | ast.List)
    )
    return is_whole and has_role(value, Role.INPUT, Role.TENSOR)


def _both_ways(pairs: list[tuple[Item, bool]]) -> bool:
    last = [item.guards for item, _ in pairs if item.guards]
    return any((*g[:-1], g[-1].opposite) in last for g in last)


def _is_other_branch(value: Value, run: Run) -> bool:
    return value.site is not None and is_excluded(value.site.guards, run.site.guards)


def _unresolved_feed(run: Run, message: str) -> Refusal:
    advice = "write the dict with each placeholder as a key by its name, or write this step by hand"
    return Refusal(run.site, Code.UNRESOLVED_FEED, message, advice, run.call)


def made_in_call(run: Run) -> list[Node]:
    """The nodes that the run's own fetch expression creates."""
    if run.fetch_expr is None:
        return []
    inside = set(walk(run.fetch_expr))
    called = (site for frame in run.site.callees if frame.call in inside for site in frame.all_sites())
    return [node for node in run.site.nodes if node.expr in inside] + [
        n for site in called for n in site.nodes
    ]


def runs_eagerly(run: Run, nodes: list[Node], fed: Collection[Node]) -> bool:
    """Whether the fetches need no step: they are variables, constants, or ops on them made in the call."""
    fresh = set(made_in_call(run))
    return all(
        not (node.varies or node in fed)
        or node.role in (Role.VARIABLE, Role.INITIALIZER)
        or (
            node in fresh
            and not node.members
            and not node.creates & Creates.STATE
            and not node.takes_gradients
        )
        for node in upstream(
            nodes, stop=(n for n in upstream(nodes) if n.role in (Role.VARIABLE, Role.INITIALIZER))
        )
    )
