"""Lists, tuples, dicts and the built-in functions over them."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable

from transforms.analysis.facts import Binding
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.selections import batches_of_only_some, choice_of_ops, holds_ops, may_lose_ops
from transforms.analysis.values import (
    CHANGE,
    GRAPH_ROLES,
    SHAPE,
    Choice,
    Const,
    Container,
    Creates,
    Guard,
    Item,
    Node,
    Role,
    Value,
    certain_effects,
    contents,
    is_none,
    is_op,
    nodes_in,
    options_of,
    text_in,
    tick,
    upstream,
)
from transforms.syntax import last_name

METHODS = frozenset(
    [
        *("append", "extend", "insert", "add", "update", "setdefault", "appendleft", "remove", "pop"),
        *("popitem", "clear", "sort", "reverse", "get", "items", "keys", "values", "copy", "index", "count"),
        *("_asdict", "_replace"),
    ]
)
_ADDERS = ("insert", "add", "appendleft", "setdefault")
_REORDERERS = ("sort", "reverse")
_REARRANGERS = ("remove", "pop", "popitem", "clear", *_REORDERERS)
CHANGERS = ("append", "extend", "update", *_ADDERS, *_REARRANGERS)


def part_of(
    machine: Machine, whole: Value, candidates: Iterable[Value], expr: ast.AST, *, is_picked: bool = False
) -> Value:
    """Some unknown one of the candidates. It is a new value: nobody may take it for a particular one.

    Unless it `is_picked`, it stands for each of them in turn.
    """
    if isinstance(whole, Container) and whole.origin == SHAPE:
        return machine.opaque(origin=SHAPE)
    candidates = list(dict.fromkeys(option for value in candidates for option in options_of(value)))
    nodes = [value for value in candidates if isinstance(value, Node)]
    if is_picked and nodes and (choice := choice_of_ops(machine, candidates)):
        return choice
    if nodes and all(isinstance(value, Node) or is_none(value) for value in candidates):
        roles = {node.role for node in nodes}
        if len(roles) == 1 or roles <= GRAPH_ROLES:
            role = roles.pop() if len(roles) == 1 else Role.TENSOR
            part = machine.node(Role.TENSOR if role is Role.INPUT else role, expr, nodes)
            part.whole = whole
            part.graph = nodes[0].graph
            if isinstance(whole, Container) and any(map(is_op, nodes)):
                part.certain_effects &= certain_effects(whole)
            part.certain_effects -= batches_of_only_some(nodes) if is_picked else frozenset()
            return part
    rows = [value for value in candidates if isinstance(value, Container) and value.kind == "tuple"]
    if rows and len(rows) == len(candidates) and len({len(row.items) for row in rows if row.is_exact()}) == 1:
        columns = zip(*([item.value for item in row.items] for row in rows), strict=False)
        parts = [part_of(machine, whole, column, expr, is_picked=is_picked) for column in columns]
        result = machine.container("tuple", parts)
        result.cls = rows[0].cls
        return result
    if any(isinstance(inner, Node) for value in candidates for inner in contents(value)):
        item = _unknown_item(machine, whole, _one_level_down(candidates))
        is_sure = not is_picked and certain_effects(item) <= certain_effects(whole)
        return item if is_sure else may_lose_ops(item)
    useful = [value for value in candidates if not isinstance(value, Const | Container) or _holds(value)]
    return machine.made(Choice(useful, tick())) if useful else _unknown_item(machine, whole, [])


def _unknown_item(machine: Machine, whole: Value, holding: list[Value]) -> Container:
    item = machine.opaque(holding)
    item.within = whole if isinstance(whole, Container) else None
    return item


def _note_change(machine: Machine, container: Container, added: list[Value], expr: ast.AST) -> None:
    """Tensors that are put into an unknown item, as by `lists[i].append(x)`, are in what holds that item."""
    while container.within and nodes_in(*added):
        container, added = container.within, [machine.opaque(added)]
        if container.kind == "dict":
            put(machine, container, machine.opaque(), added[0], None)
        else:
            add(machine, container, added, exact=False)
    machine.site.mutated.append((container, expr))


def _holds(value: Value) -> bool:
    return isinstance(value, Container) and any(not isinstance(i, Const | Container) for i in contents(value))


def _one_level_down(values: list[Value]) -> list[Value]:
    return [
        inner
        for value in values
        for inner in ([item.value for item in value.items] if isinstance(value, Container) else [value])
    ]


def entries(container: Container, time: int | None = None) -> dict[object, list[Item]]:
    """The items that a dict may hold, by key: the last sure one, and the unsure ones after it."""
    found: dict[object, list[Item]] = {}
    for item in container.items_at(time or tick()):
        is_known = isinstance(item.key, Const) and not isinstance(item.key.value, slice)
        key = item.key.value if isinstance(item.key, Const) and is_known else item.key
        found[key] = [*found.get(key, []), item] if container.new_guards(item) else [item]
    return found


def elements(machine: Machine, value: Value) -> list[Value] | None:
    """What iterating over the value gives, when that is known exactly."""
    if not isinstance(value, Container) or not value.is_exact():
        return None
    if value.kind == "dict":
        return [items[0].key or machine.opaque() for items in entries(value).values()]
    return [item.value for item in value.items]


def any_element(machine: Machine, value: Value, expr: ast.AST, *, is_picked: bool = False) -> Value:
    machine.inspect(value)
    if isinstance(value, Choice):
        return machine.for_each_option(value, lambda o: any_element(machine, o, expr, is_picked=is_picked))
    if isinstance(value, Container):
        held = [item.key if value.kind == "dict" else item.value for item in value.items]
        return part_of(machine, value, filter(None, held), expr, is_picked=is_picked)
    if (made := machine.call_special(value, "__iter__", [], expr)) and isinstance(made, Container):
        return any_element(machine, made, expr, is_picked=is_picked)
    return part_of(machine, value, [value], expr) if isinstance(value, Node) else machine.opaque()


def subscript(machine: Machine, value: Value, index: Value, expr: ast.AST) -> Value:
    if isinstance(value, Choice):
        return machine.for_each_option(
            value, lambda option: None if is_none(option) else subscript(machine, option, index, expr)
        )
    if isinstance(value, Node):
        if value.role is Role.LOOP_CONDITION:
            return value
        is_list = value.is_list
        role = Role.UPDATE if value.role is Role.UPDATE else Role.TENSOR
        part = (
            machine.node(Role.VARIABLE, expr, [value])
            if is_list
            else machine.op(expr, [value, index], "", role)
        )
        part.whole = value
        part.is_list = is_list and isinstance(expr, ast.Subscript) and isinstance(expr.slice, ast.Slice)
        return part
    if not isinstance(value, Container):
        return machine.call_special(value, "__getitem__", [index], expr) or machine.opaque()
    key = index.value if isinstance(index, Const) else index
    if value.kind == "dict" and not isinstance(key, slice) and (items := entries(value).get(key)):
        found = machine.choice([item.value for item in items], items[-1].time)
        return machine.load(value, key, Binding(found), expr)
    if value.kind != "dict" and value.is_exact():
        if isinstance(key, int) and -len(value.items) <= key < len(value.items):
            return machine.load(value, key % len(value.items), Binding(value.items[key].value), expr)
        if isinstance(key, slice):
            return machine.container(value.kind, [item.value for item in value.items[key]])
    machine.inspect(value)
    held = [item.value for item in _under_one_of(value, index)]
    if isinstance(expr, ast.Subscript) and isinstance(expr.slice, ast.Slice) and value.kind != "opaque":
        return may_lose_ops(machine.container(value.kind, held, exact=False))
    return part_of(machine, value, held, expr, is_picked=True)


def _under_one_of(container: Container, keys: Value) -> list[Item]:
    """The items that the key may give. Among ops it matters, since each then needs a step."""
    texts = {text_in(key) for key in options_of(keys)}
    is_known = None not in texts and container.is_exact() and holds_ops(container)
    return [item for item in container.items if is_known and text_in(item.key) in texts] or container.items


def put(machine: Machine, container: Container, key: Value, value: Value, key_expr: ast.expr | None) -> None:
    item = Item(value, machine.site, machine.guards, key, key_expr)
    container.items.append(item)
    if container.new_guards(item) or not isinstance(key, Const | Node):
        container.exact_until = min(container.exact_until, item.time)


def set_item(machine: Machine, container: Value, index: Value, value: Value, target: ast.Subscript) -> None:
    if isinstance(container, Choice):
        for option in container.options:
            set_item(machine, option, index, value, target)
    if isinstance(container, Node):
        change_in_place(machine, container, [value], target)
    if not isinstance(container, Container):
        if not machine.call_special(container, "__setitem__", [index, value], target):
            machine.note_hidden_change((container, text_in(index)))  # it may give its items as attributes
        return
    _note_change(machine, container, [value], target)
    if container.kind == "opaque" and isinstance(index, Node):
        container.kind, container.exact_until = "dict", 0
    if container.kind == "dict":
        put(machine, container, index, value, target.slice)
    else:
        add(machine, may_lose_ops(container), [value], exact=False)


def change_in_place(machine: Machine, node: Node, added: list[Value], expr: ast.AST) -> Value:
    """For a list or dict that TensorFlow made. Whoever uses it from now on needs this statement too."""
    machine.site.mutated.append((node, expr))
    if node.is_list:
        machine.inspect(node, *added)
        return part_of(machine, node, [node], expr)
    result = machine.op(expr, [node, *added], CHANGE)
    if isinstance(node.expr, ast.Call) and last_name(node.expr.func) == "get_collection_ref":
        result.creates |= Creates.NAME
        for key in node.collections_read:  # later readers find it changed
            node.graph.collections[key].append(result)
    new_nodes = nodes_in(*added)
    if node in upstream(new_nodes):  # one search for all, as it seldom is
        new_nodes = [new for new in new_nodes if node not in upstream([new])]
    node.inputs += new_nodes
    node.certain_effects |= result.certain_effects
    return result


def delete_item(machine: Machine, holder: Value, key: Value, target: ast.Subscript) -> None:
    for option in options_of(holder):
        if isinstance(option, Node):
            change_in_place(machine, option, [], target)
        elif isinstance(option, Container):
            machine.site.mutated.append((option, target))
            add(machine, may_lose_ops(option), [], exact=False)
            _may_lose(option, key)


def _may_lose(container: Container, key: Value) -> None:
    """An entry of a feed dict that is taken out again is there on some runs only."""
    for item in container.items if isinstance(key, Node) else ():
        if item.key is key:
            item.guards = (*item.guards, Guard(tick(), True))


def add(machine: Machine, container: Container, values: list[Value], exact: bool = True) -> None:
    now = tick()
    container.items += [Item(value, machine.site, machine.guards) for value in values]
    if not exact or any(guard not in container.guards for guard in machine.guards):
        container.exact_until = min(container.exact_until, now)


def extend(machine: Machine, container: Container, source: Value, expr: ast.AST) -> None:
    known = elements(machine, source)
    if known is None and isinstance(source, Container) and source.kind != "dict":
        # Keep the guards, which say under what condition each item is there.
        add(machine, container, [], exact=False)
        for item in source.items:
            container.items.append(
                Item(item.value, machine.site, (*machine.guards, *source.new_guards(item)))
            )
    else:
        add(
            machine,
            container,
            [any_element(machine, source, expr)] if known is None else known,
            known is not None,
        )


def update(machine: Machine, container: Container, source: Value, expr: ast.AST) -> None:
    if isinstance(source, Choice):
        machine.each_way(
            [functools.partial(update, machine, container, option, expr) for option in source.options]
        )
    elif isinstance(source, Container) and source.kind == "dict":
        for item in source.items:
            guards = (*machine.guards, *source.new_guards(item))
            container.items.append(Item(item.value, machine.site, guards, item.key, item.key_expr))
        if not source.is_exact() or machine.guards != container.guards:
            container.exact_until = min(
                container.exact_until, container.items[-1].time if source.items else 0
            )
    elif not is_none(source):
        pairs = elements(machine, source)
        for pair in [any_element(machine, source, expr)] if pairs is None else pairs:
            key, value = unpack(machine, pair, 2, expr)
            put(machine, container, key, value, None)
        if pairs is None:
            container.exact_until = 0


def unpack(machine: Machine, value: Value, count: int, expr: ast.AST) -> list[Value]:
    if isinstance(value, Choice):
        rows = {o: unpack(machine, o, count, expr) for o in value.options if not is_none(o)}
        columns = ({option: row[index] for option, row in rows.items()} for index in range(count))
        return [machine.for_each_option(value, column.get) for column in columns]
    known = elements(machine, value)
    if known is not None and len(known) == count:
        return known
    return [any_element(machine, value, expr) for _ in range(count)]


def call_method(
    machine: Machine, container: Container, name: str, arguments: Arguments, expr: ast.AST
) -> Value:
    args = arguments.args
    if name in CHANGERS:
        _note_change(machine, container, arguments.all(), expr)
    if name == "append":
        add(machine, container, arguments.all())
    elif name == "extend" and args:
        extend(machine, container, args[0], expr)
    elif name == "update" and container.kind == "dict":
        for source in args:
            update(machine, container, source, expr)
        for keyword, value in arguments.keywords.items():
            put(machine, container, machine.const(keyword), value, None)
    elif name == "setdefault" and container.kind == "dict" and len(args) == 2:
        put(machine, container, args[0], args[1], None)
        return subscript(machine, container, args[0], expr)
    elif name in (*_ADDERS, "update"):
        add(machine, container, arguments.all(), exact=False)
    elif name in _REARRANGERS:
        for key in args[:1]:
            _may_lose(container, key)
        add(machine, container if name in _REORDERERS else may_lose_ops(container), [], exact=False)
        held = [item.value for item in container.items]
        return part_of(machine, container, held + args[1:], expr, is_picked=True)
    else:
        return _query(machine, container, name, arguments, expr)
    return machine.const(None)


def _query(machine: Machine, container: Container, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    args = arguments.args
    if name == "get" and args:
        default = args[1] if len(args) > 1 else machine.const(None)
        key = args[0].value if isinstance(args[0], Const) else None
        if key is not None and container.kind == "dict" and container.is_exact():
            return subscript(machine, container, args[0], expr) if key in entries(container) else default
        return machine.choice([subscript(machine, container, args[0], expr), default], tick())
    if name == "copy":
        result = machine.container(container.kind)
        fill = update if container.kind == "dict" else extend
        fill(machine, result, container, expr)
        return result
    if container.kind == "dict" and name in ("items", "keys", "values"):
        pairs = [
            (item.key or machine.opaque(), item.value)
            for items in entries(container).values()
            for item in items
        ]
        if name == "items":
            rows: list[Value] = [machine.container("tuple", pair) for pair in pairs]
        else:
            rows = [key if name == "keys" else value for key, value in pairs]
        return machine.container("list", rows, container.is_exact())
    if name == "_replace" and container.cls and container.cls.fields and not arguments.spread:
        fields = zip(container.cls.fields, container.items, strict=False)
        result = machine.container("tuple", [arguments.keywords.get(key, item.value) for key, item in fields])
        result.cls, result.origin = container.cls, container.origin
        return result
    if name in ("index", "count"):
        return machine.opaque()
    return machine.opaque([*(item.value for item in container.items), *arguments.all()])
