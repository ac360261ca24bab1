"""Functions, classes and attributes of the project's own code."""

from __future__ import annotations

import ast
import functools

from transforms.analysis import (
    cells,
    containers,
    keras_layers,
    optimizers,
    outside,
    serving,
    sessions,
    summaries,
    tensors,
)
from transforms.analysis.facts import Binding, Frame, Site
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    SHAPE,
    Bound,
    Choice,
    Class,
    Const,
    Container,
    External,
    Function,
    Instance,
    Method,
    Node,
    Package,
    Super,
    Value,
    contents,
    is_none,
    name_of_scope,
    nodes_in,
)
from transforms.api.estimator import MODE_KEYS
from transforms.syntax import per_node

_MAX_CALL_DEPTH = 40  # where there is recursion; a plain chain of calls is followed to its end
_LOOKING_FURTHER = (Choice, Package, Class)  # an attribute of these may be more than what was assigned


def attribute(
    machine: Machine, value: Value, name: str, expr: ast.AST, known: dict[Value, Value] | None = None
) -> Value:
    """`known` has the results so far, since choices and holders may reach one value in very many ways."""
    if name in value.attributes:
        if type(value) not in _LOOKING_FURTHER:
            return machine.load(value, name, value.attributes[name], expr)
    elif type(value) is External:
        if value.name.endswith(".FLAGS"):
            machine.note_blind_read(value, name, expr)
        return member(machine, f"{value.name}.{name}")
    elif type(value) is Container and value.kind == "opaque":
        machine.note_blind_read(value, name, expr)
    if isinstance(value, Choice):
        options = [option for option in value.options if not is_none(option)]
        if name in ("run", "eval") and all(isinstance(option, Node) for option in options):
            return machine.made(Method(value, name))  # one run, of whichever it is
        so_far = {} if known is None else known
        return machine.for_each_option(
            value, lambda o: None if is_none(o) else _attribute_once(machine, o, name, expr, so_far)
        )
    if isinstance(value, Package):
        return _module_attribute(machine, value, name, expr)
    if isinstance(value, Node):
        return sessions.attribute(machine, value, name, expr) or tensors.attribute(machine, value, name, expr)
    if isinstance(value, Super):
        cls = value.receiver if isinstance(value.receiver, Class) else _class_of(value.receiver)
        lineage = cls.lineage() if cls else []
        after = lineage[lineage.index(value.after) + 1 :] if value.after in lineage else []
        return _inherited(machine, value.receiver, after, name, expr) or machine.made(
            Method(value.receiver, name)
        )
    if isinstance(value, Class):
        return _inherited(machine, value, value.lineage(), name, expr) or machine.opaque()
    if cls := _class_of(value):
        fields = _fields(cls) or ()
        if isinstance(value, Container) and name in fields and len(fields) == len(value.items):
            index = fields.index(name)
            return machine.load(value, index, Binding(value.items[index].value), expr)
        if name in ("__class__", "__dict__"):
            if name == "__class__":
                return cls
            machine.note_all_read(value, expr)
            return _as_dict(machine, value.attributes)
        if found := _inherited(machine, value, cls.lineage(), name, expr):
            return found
        machine.note_blind_read(value, name, expr)  # `__getattr__` may give what is assigned later
    if isinstance(value, Container) and _may_be_its_item(value) and name not in containers.METHODS:
        known = {} if known is None else known
        inner = [
            _attribute_once(machine, item.value, name, expr, known)
            for item in value.items
            if not isinstance(item.value, Const)
        ]
        return machine.choice(inner, value.time)
    if name == "shape" and isinstance(value, Container):
        return machine.opaque(origin=SHAPE)
    if isinstance(value, Instance) and (
        found := keras_layers.inherited_attribute(machine, value, name, expr)
    ):
        return found
    return machine.made(Method(value, name))


def _attribute_once(
    machine: Machine, value: Value, name: str, expr: ast.AST, known: dict[Value, Value]
) -> Value:
    if value not in known:
        if isinstance(value, Container):
            known[value] = machine.opaque()  # it may hold itself
        known[value] = attribute(machine, value, name, expr, known)
    return known[value]


def member(machine: Machine, name: str) -> Value:
    """Something from outside the project. The modes of an estimator are known strings."""
    mode = _mode_called(name)
    return External(name, site=machine.site) if mode is None else machine.const(mode)


@functools.cache
def _mode_called(name: str) -> str | None:
    return MODE_KEYS.get(External(name).canonical)


def _may_be_its_item(value: Container) -> bool:
    """Code outside the project and TensorFlow may give back what it was given."""
    return value.kind == "opaque" and bool(value.items) and not value.origin.startswith("tf.")


def _as_dict(machine: Machine, bindings: dict[str, Binding]) -> Value:
    return machine.container("list", [binding.value for binding in bindings.values()], exact=False)


def _module_attribute(machine: Machine, package: Package, name: str, expr: ast.AST) -> Value:
    frame = machine.load_module(package.location)
    if frame and name in frame.attributes:
        return machine.load(frame, name, frame.attributes[name], expr)
    if frame and name == "__dict__":
        return _as_dict(machine, frame.attributes)
    inner = f"{package.location}/{name}".lstrip("/")
    return Package(inner) if machine.facts.project.exists(inner) else machine.opaque()


def _class_of(value: Value) -> Class | None:
    return value.cls if isinstance(value, Instance | Container) else None


def _fields(cls: Class) -> tuple[str, ...] | None:
    return next((base.fields for base in cls.lineage() if base.fields is not None), None)


def _inherited(
    machine: Machine, receiver: Value, lineage: list[Class], name: str, expr: ast.AST
) -> Value | None:
    cls = next((cls for cls in lineage if name in cls.attributes), None)
    if cls is None:
        return None
    found = machine.load(cls, name, cls.attributes[name], expr)
    if not isinstance(found, Function) or "staticmethod" in found.decorators:
        return found
    if "classmethod" in found.decorators:
        return machine.made(Bound(found, [_class_of(receiver) or receiver]))
    if isinstance(receiver, Class):
        return found
    if "property" in found.decorators:
        return _read_property(machine, receiver, found, expr)
    return machine.made(Bound(found, [receiver]))


def _read_property(machine: Machine, receiver: Value, getter: Function, expr: ast.AST) -> Value:
    """A property that only returns an attribute is read as that attribute."""
    assert isinstance(getter.node, ast.FunctionDef)
    body = getter.node.body
    code = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    match code:
        case [ast.Return(ast.Attribute(ast.Name(owner), name))] if owner == getter.node.args.args[0].arg:
            return attribute(machine, receiver, name, expr)
    return call_function(machine, getter, Arguments([receiver]), None)


def instantiate(machine: Machine, cls: Class, arguments: Arguments, expr: ast.AST, direct: bool) -> Value:
    if (fields := _fields(cls)) is not None:
        given = arguments.named(fields)
        row = machine.container(
            "tuple", [given.get(name) or machine.opaque(arguments.spread) for name in fields]
        )
        row.cls = cls
        return row
    instance = machine.made(Instance(cls))
    machine.call(attribute(machine, instance, "__init__", expr), arguments, expr, direct)
    optimizers.note_instance(machine, instance, arguments, expr)
    cells.note_instance(machine, instance, arguments, expr)
    return instance


def call_function(machine: Machine, function: Function, arguments: Arguments, call: ast.Call | None) -> Value:
    if not machine.graph.is_traced and serving.is_input_function(function):
        with machine.tracing():  # whoever is given it calls it on a graph of its own
            call_function(machine, function, arguments, None)
        return machine.opaque()
    caller = machine.site
    active = [site.frame.node for site in caller.stack()]
    if active.count(function.node) > 1 or len(active) > max(_MAX_CALL_DEPTH, len(set(active))):
        return outside.call_unresolved(machine, arguments, call or function.node)
    if not _may_touch_graph(machine, function, arguments):
        if call and _seems_to_have_effects(function.node):
            outside.note_side_effect(machine, call)
        return machine.opaque()
    if result := summaries.in_place_of(machine, function, arguments, call or function.node):
        return result

    frame = Frame(function.node, function.scope.module, function.scope, caller, call, function)
    frame.detached, frame.traced = machine.detached, machine.graph.is_traced
    if "add_arg_scope" in function.decorators:  # an arg_scope may replace any default
        arguments = arguments.with_spread(machine.opaque())
    if function.owner and arguments.args and "staticmethod" not in function.decorators:
        frame.receiver = arguments.args[0]
        if isinstance(frame.receiver, Instance):
            machine.receivers.setdefault(frame.receiver.cls, {})[frame.receiver] = None
    machine.facts.frames.append(frame)
    caller.callees.append(frame)
    statement = frame.module.statement_of(function.node)
    temporaries, machine.temporaries = machine.temporaries, dict(function.captured)
    machine.site = Site(frame, statement, machine.guards, machine.loops)
    machine.facts.sites.append(machine.site)
    frame.sites.append(machine.site)
    try:
        result = machine.run_call(frame, lambda: _bind_parameters(machine, function, arguments))
    finally:
        machine.site, machine.temporaries = caller, temporaries
    summaries.note_call(machine, frame, result)
    if call and _only_keeps_count(frame, arguments):
        outside.note_side_effect(machine, call)
        for site in frame.sites:
            site.hidden_changes = [*(w.slot for w in site.writes), *(value for value, _ in site.mutated)]
            site.mutated.clear()
            site.writes[:] = [write for write in site.writes if write.slot[0] is frame]
    return result


@per_node
def _seems_to_have_effects(function: ast.AST) -> bool:
    text = ast.unparse(function)
    return any(word in text for word in ("random", "rng", "print("))


def _only_keeps_count(frame: Frame, arguments: Arguments) -> bool:
    """Plain Python whose one effect is on a global or a class, such as a function that numbers layers."""
    if any(site.nodes or site.callees for site in frame.sites) or nodes_in(*arguments.all(), *frame.returned):
        return False
    changed = [write.slot[0] for site in frame.sites for write in site.writes]
    changed += [value for site in frame.sites for value, _ in site.mutated]
    outer = [o for o in changed if o is not frame and (isinstance(o, Frame) or o.time < frame.start)]
    reads_graph = any(nodes_in(read.value) for site in frame.sites for read in site.reads) if outer else False
    return bool(outer) and not reads_graph and all(map(summaries.lasts_with_module, outer))


def _may_touch_graph(machine: Machine, function: Function, arguments: Arguments) -> bool:
    """Plain Python that is handed nothing of TensorFlow's is not worth following."""
    if (
        machine.facts.project.uses_tensorflow(function.scope.module)
        or name_of_scope(function.node) == "__init__"
    ):
        return True
    if function.scope.parent is not None:
        return True
    values = [binding.value for value in arguments.all() for binding in value.attributes.values()]
    after_receiver = arguments.all()[1:] if function.owner else arguments.all()
    return any(isinstance(value, Instance) for value in after_receiver) or any(
        isinstance(inner, Node | Function | Bound | Class)
        or (isinstance(inner, Instance) and inner in values)
        for value in (*arguments.all(), *values)
        for inner in contents(value)
    )


def _bind_parameters(machine: Machine, function: Function, arguments: Arguments) -> None:
    spec = function.node.args
    positional = [*spec.posonlyargs, *spec.args]
    given = arguments.named([parameter.arg for parameter in positional])
    for parameter in (*positional, *spec.kwonlyargs):
        value = given.pop(parameter.arg, None)
        if value is None and arguments.spread:
            held = [item.value for s in arguments.spread if isinstance(s, Container) for item in s.items]
            nodes = [s for s in arguments.spread if isinstance(s, Node)]
            default = function.defaults.get(parameter.arg)
            if default is None or isinstance(default, Const):
                value = containers.part_of(machine, arguments.spread[0], [*held, *nodes], parameter)
        value = value or function.defaults.get(parameter.arg) or machine.opaque()
        machine.store(machine.frame, parameter.arg, value, parameter)
    if spec.vararg:
        rest = machine.container(
            "tuple", [*arguments.args[len(positional) :], *arguments.spread], not arguments.spread
        )
        machine.store(machine.frame, spec.vararg.arg, rest, spec.vararg)
    if spec.kwarg:
        keywords = machine.container("dict", exact=not arguments.spread)
        for name, value in given.items():
            containers.put(machine, keywords, machine.const(name), value, None)
        machine.store(machine.frame, spec.kwarg.arg, keywords, spec.kwarg)
