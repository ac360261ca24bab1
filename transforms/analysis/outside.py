"""Calls of Python's built-ins and of libraries other than TensorFlow."""

from __future__ import annotations

import ast
import re

from transforms.analysis import containers
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.selections import doubted, may_lose_ops
from transforms.analysis.values import (
    GRAPH_ROLES,
    Bound,
    Class,
    Const,
    Container,
    Creates,
    External,
    Function,
    Instance,
    Method,
    Node,
    Package,
    Role,
    Super,
    Value,
    contents,
    has_role,
    is_none,
    items_of,
    nodes_in,
    tick,
)
from transforms.syntax import start_of

_MAX_UNROLLED_RANGE = 4
# These tell something about their argument without holding on to it.
_DESCRIBERS = frozenset(
    [
        *("len", "str", "repr", "int", "float", "bool", "type", "id", "hash", "print", "format", "range"),
        *("xrange", "open"),
    ]
)
_DESCRIBING_MODULES = ("numpy.", "math.", "os.", "inspect.")
_WRAPS = ("functools.wraps", "six.wraps")
_WRAPPING = ("functools.update_wrapper", "functools.wraps()")  # these give back their first argument
_SIDE_EFFECT = re.compile(
    r"builtins\.(print|next)$|(numpy\.)?random\.(?!RandomState$|Random$|default_rng$)|(absl\.)?logging\.|sys\.std"
    r"|os\.(mkdir|makedirs|remove|rename|rmdir|system|unlink)$|shutil\.(copy|move|rmtree)|numpy\.save"
)
_GIVING_ITERATORS = frozenset(
    f"builtins.{name}" for name in ("enumerate", "filter", "iter", "map", "reversed", "zip")
)
_MAKES_ARRAY = re.compile(
    r"numpy\.((zeros|ones|full|empty)(_like)?|(as)?array|arange|linspace|eye|identity|copy|tile)"
)
_KEEPS_ALL = re.compile(r"itertools\.chain(\.from_iterable)?|functools\.reduce|builtins\.frozenset")
_ARITHMETIC = re.compile(
    r"operator\.(add|sub|mul|truediv|matmul|pow|neg)|functools\.reduce|itertools\.accumulate"
    r"|numpy\.(sum|prod|add|subtract|multiply|divide)"
)
_STREAM = re.compile(r"\.(open|StringIO|BytesIO|GFile|Open|deque)$")
_MOVING_ON = frozenset({"read", "readline", "readlines", "write", "writelines", "popleft"})
_CHANGING_SETTINGS = frozenset({"set_hparam", "del_hparam", "parse", "parse_json", "override_from_dict"})
_DRAWS = frozenset(
    [
        *("rand", "randn", "randint", "random", "random_sample", "normal", "standard_normal", "uniform"),
        *("choice", "shuffle", "permutation", "binomial", "integers", "gauss", "rvs"),
    ]
)


def is_array(value: Container) -> bool:
    """Whether it is sure to be one that `+=` changes in place."""
    return bool(_MAKES_ARRAY.fullmatch(value.origin))


def note_side_effect(machine: Machine, expr: ast.AST, generator: Value | None = None) -> None:
    if isinstance(expr, ast.Call) and not machine.detached:
        machine.site.side_effects.append((expr, generator))


def call_external(machine: Machine, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    if _SIDE_EFFECT.match(name):
        note_side_effect(machine, expr)
    if name.endswith("random.shuffle"):
        machine.note_hidden_change(*arguments.args[:1])
    if (result := _call_known(machine, name.removeprefix("builtins."), arguments, expr)) is not None:
        if isinstance(result, Container) and name in _GIVING_ITERATORS:
            result.is_iterator = True
        return result
    if _computes_with_variables(name, arguments):
        return machine.op(expr, arguments.all(), name)
    if name.removeprefix("builtins.") in _DESCRIBERS or name.startswith(_DESCRIBING_MODULES):
        machine.inspect(*arguments.all())
        return machine.opaque(origin=name)
    return call_unknown(machine, arguments, expr, name)


def _computes_with_variables(name: str, arguments: Arguments) -> bool:
    """Outside a step, the result would be computed once, from their first values."""
    values = arguments.all()
    if not _ARITHMETIC.fullmatch(name) or any(isinstance(value, Function | Bound) for value in values):
        return False
    # With lists of variables, `operator.add` joins them.
    operands = (
        values if name.startswith("operator.") else [i.value for v in values for i in items_of(v)] + values
    )
    return any(
        isinstance(each, Node) and each.role is Role.VARIABLE and not each.is_list for each in operands
    )


def call_opaque_method(
    machine: Machine, receiver: Container, name: str, arguments: Arguments, expr: ast.AST
) -> Value:
    is_generator = receiver.origin.endswith(("RandomState", "Random", "default_rng"))
    has_position = is_generator or (name in _MOVING_ON and bool(_STREAM.search(receiver.origin)))
    if name in _DRAWS or has_position:
        note_side_effect(machine, expr, receiver if has_position else None)
    if name == "shuffle":
        machine.note_hidden_change(*arguments.args[:1])
    elif name in _CHANGING_SETTINGS and receiver.origin.endswith("HParams"):
        machine.note_hidden_change(receiver)
    if name == "format":
        machine.inspect(*arguments.all())
        return machine.opaque()
    return call_unknown(machine, arguments.with_spread(receiver), expr, "")


def note_change_of_member(
    machine: Machine, member: Method, name: str, arguments: Arguments, expr: ast.AST
) -> None:
    """`args.sizes.append(10)` changes a list that the analysis knows nothing of."""
    if (
        name in containers.CHANGERS
        and isinstance(member.receiver, Container)
        and not nodes_in(*arguments.all())
    ):
        note_side_effect(machine, expr, member.receiver)


def call_unknown(machine: Machine, arguments: Arguments, expr: ast.AST, origin: str) -> Value:
    """Code that is not in the project may call what it is given, and give any of it back."""
    values = arguments.all()
    machine.inspect(*values)
    data = [value for value in values if not isinstance(value, Function | Bound)]
    held = [
        value
        for value in data
        if any(not isinstance(v, Const | Container | External) for v in contents(value))
        if not has_role(value, Role.SESSION)
    ]
    for callback in (value for value in values if isinstance(value, Function | Bound)):
        held.append(machine.call(callback, Arguments(spread=[machine.opaque(held)]), expr))
    result = machine.opaque(held, origin)
    return result if _KEEPS_ALL.fullmatch(origin) else may_lose_ops(result)


def call_unresolved(machine: Machine, arguments: Arguments, expr: ast.AST) -> Value:
    """A callable that could be anything. Given tensors, it is taken to be a layer."""
    if not any(node.role in GRAPH_ROLES for node in nodes_in(*arguments.all())):
        return call_unknown(machine, arguments, expr, "")
    result = machine.op(expr, [doubted(machine, value) for value in arguments.all()], "unresolved")
    result.varies, result.creates = True, Creates.LAYER
    result.graph.collections[None].append(result)
    return result


def _call_known(machine: Machine, name: str, arguments: Arguments, expr: ast.AST) -> Value | None:
    args = arguments.args
    if name in ("dict", "collections.OrderedDict", "collections.defaultdict"):
        result = machine.container("dict", exact=name != "collections.defaultdict")
        if name != "collections.defaultdict":
            for source in (*args, *arguments.spread):
                containers.update(machine, result, source, expr)
        for keyword, value in arguments.keywords.items():
            containers.put(machine, result, machine.const(keyword), value, None)
        return result
    if name in ("zip", "itertools.izip", "six.moves.zip"):
        return _zip(machine, arguments, expr)
    if name in ("importlib.import_module", "__import__") and isinstance(expr, ast.Call):
        return _import_by_name(machine, expr)
    if name == "super":
        function = machine.frame.function
        owner = args[0] if args else function and function.owner
        if isinstance(owner, Class) and machine.frame.receiver:
            return Super(machine.frame.receiver, owner)
    if name == "types.SimpleNamespace":
        namespace = machine.made(Instance(Class(None, [])))
        for keyword, value in arguments.keywords.items():
            machine.store(namespace, keyword, value, expr)
        return namespace
    if name in ("list", "tuple") and not args:
        return machine.container(name)
    if name in _WRAPS:
        return machine.made(External(_WRAPPING[1]))
    if name in _WRAPPING and args:
        return args[0]
    if name == "functools.partial" and args:
        return machine.made(Bound(args[0], args[1:], arguments.keywords))
    if name == "collections.namedtuple" and len(args) > 1:
        return machine.made(Class(None, [], _field_names(machine, args[1])))
    return _call_on_first(machine, name, args, expr) if args else None


def _import_by_name(machine: Machine, call: ast.Call) -> Value | None:
    modules = machine.facts.project.loaded_by(machine.frame.module, call)
    locations = [module.path.removesuffix(".py").removesuffix("/__init__") for module in modules]
    for location in locations:
        machine.load_module(location)
    return machine.choice([machine.made(Package(name)) for name in locations], tick()) if locations else None


def _call_on_first(machine: Machine, name: str, args: list[Value], expr: ast.AST) -> Value | None:
    first = args[0]
    known = containers.elements(machine, first)
    if name in ("list", "tuple", "iter", "tqdm.tqdm"):
        if isinstance(first, Node):
            return containers.part_of(machine, first, [first], expr)
        result = machine.container("tuple" if name == "tuple" else "list")
        containers.extend(machine, result, first, expr)
        return result
    if name in ("reversed", "sorted", "set", "filter"):
        source = args[-1] if name == "filter" else first
        if name == "reversed" and known is not None:
            return machine.container("list", reversed(known))
        result = machine.container("list", [containers.any_element(machine, source, expr)], exact=False)
        return may_lose_ops(result) if name == "filter" and not is_none(first) else result
    if name == "enumerate":
        counted = known if known is not None else [containers.any_element(machine, first, expr)]
        is_plain = known is not None and len(args) == 1
        rows = [[machine.const(i) if is_plain else machine.opaque(), v] for i, v in enumerate(counted)]
        return machine.container("list", [machine.container("tuple", row) for row in rows], known is not None)
    if name == "map" and len(args) > 1:
        row = [containers.any_element(machine, source, expr) for source in args[1:]]
        return machine.container("list", [machine.call(first, Arguments(row), expr)], exact=False)
    if name in ("sum", "abs", "pow", "max", "min") and nodes_in(*args):
        return machine.op(expr, [doubted(machine, v) for v in args] if name in ("max", "min") else args, name)
    if name == "len" and known is not None:
        machine.inspect(first)
        return machine.const(len(known))
    if name in ("range", "xrange") and len(args) == 1 and isinstance(first, Const):
        if isinstance(first.value, int) and 0 < first.value <= _MAX_UNROLLED_RANGE:
            return machine.container("list", map(machine.const, range(first.value)))
        return None
    if name in ("next", "random.choice"):
        return containers.any_element(machine, first, expr, is_picked=True)
    if name in ("isinstance", "hasattr", "callable"):
        machine.inspect(first)
        if name == "hasattr" and isinstance(args[-1], Const):
            machine.note_blind_read(first, str(args[-1].value), expr, is_test=True)
        return _test(machine, name, args)
    if name == "vars" and isinstance(first, Instance):
        machine.note_all_read(first, expr)
        return machine.opaque(binding.value for binding in first.attributes.values())
    if name == "copy.copy" and isinstance(first, Instance):
        machine.note_all_read(first, expr)
        twin = machine.made(Instance(first.cls))
        for key, binding in first.attributes.items():
            machine.store(twin, key, binding.value, expr)
        return twin
    if name in ("copy.copy", "copy.deepcopy") and isinstance(first, Container):
        return containers.call_method(machine, first, "copy", Arguments(), expr)
    if name in ("getattr", "setattr") and len(args) > 1:
        return _by_name(machine, name, args, expr)
    return None


def _test(machine: Machine, name: str, args: list[Value]) -> Value:
    first = args[0]
    if name == "isinstance" and len(args) == 2:
        kinds = containers.elements(machine, args[1]) or [args[1]]
        names = {kind.name.removeprefix("builtins.") for kind in kinds if isinstance(kind, External)}
        asks_for_containers = len(names) == len(kinds) and names <= {"list", "tuple", "dict"}
        if asks_for_containers and isinstance(first, Container) and first.is_exact():
            return machine.const(first.kind in names)
    return machine.opaque()


def _by_name(machine: Machine, name: str, args: list[Value], expr: ast.AST) -> Value:
    owner, key = args[:2]
    if isinstance(key, Const) and isinstance(key.value, str):
        if name == "setattr" and len(args) == 3:
            machine.store(owner, key.value, args[2], expr)
            return machine.const(None)
        machine.note_blind_read(owner, key.value, expr)
        return machine.choice([machine.attribute(owner, key.value, expr), *args[2:]], tick())
    if name == "setattr":
        if isinstance(owner, Instance) and len(args) == 3:  # so that a computed `getattr` may find it
            machine.store(owner, f"<set in line {start_of(expr)[0]}>", args[2], expr)
        return call_unknown(machine, Arguments(args), expr, name)
    from_module = machine.attribute(owner, "__dict__", expr)
    return containers.subscript(machine, from_module, key, expr)


def _zip(machine: Machine, arguments: Arguments, expr: ast.AST) -> Value:
    if arguments.spread:
        row = containers.any_element(machine, arguments.spread[0], expr)
        if isinstance(row, Container) and row.is_exact():  # zip(*pairs) gives one list for each column
            return machine.container(
                "list", [machine.container("tuple", [i.value], False) for i in row.items]
            )
        column = machine.container("tuple", [containers.any_element(machine, row, expr)], exact=False)
        return machine.container("list", [column], exact=False)
    known = [containers.elements(machine, source) for source in arguments.args]
    lengths = [len(values) for values in known if values is not None]
    # A list of known length beside one of unknown length is taken to set the length.
    count = min(lengths, default=1)
    columns = [
        values
        if values is not None
        else [containers.any_element(machine, source, expr) for _ in range(count)]
        for source, values in zip(arguments.args, known, strict=True)
    ]
    rows = [machine.container("tuple", row) for row in zip(*columns, strict=False)]
    return machine.container("list", rows, exact=bool(lengths))


def _field_names(machine: Machine, names: Value) -> tuple[str, ...]:
    if isinstance(names, Const):
        return tuple(str(names.value).replace(",", " ").split())
    return tuple(
        str(name.value) for name in containers.elements(machine, names) or [] if isinstance(name, Const)
    )
