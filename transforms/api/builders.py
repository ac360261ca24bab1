"""Short ways to write rows. Names are given without `tf.`, several to a string."""

from __future__ import annotations

import ast
import string
from collections.abc import Callable, Mapping

from transforms.api.rows import Call, Kind, Row, Unsupported

_OTHER_MODULES = ("tf2_support.", "absl.")


def same(kind: Kind, module: str, names: str) -> list[Row]:
    """Symbols of `module` (empty for the top level) that TF2 has unchanged."""
    return moved(kind, module, module, names)


def moved(kind: Kind, old_module: str, new_module: str, names: str) -> list[Row]:
    """Symbols that keep their name and arguments in another module."""
    return [Row(_full(old_module, name), kind, _full(new_module, name)) for name in names.split()]


def renamed(kind: Kind, targets: Mapping[str, str]) -> list[Row]:
    """Symbols that keep their arguments under another name."""
    return [Row(_full(name), kind, _full(new)) for names, new in targets.items() for name in names.split()]


def refused(names: str, advice: str, kind: Kind = Kind.OP) -> list[Row]:
    """Symbols, or whole modules, that have no faithful translation."""
    return [Row(_full(name), kind, advice=advice) for name in names.split()]


def adapted(
    names: str,
    target: str | None,
    signature: str,
    kind: Kind = Kind.OP,
    *,
    defaults: Mapping[str, str] | None = None,
    as_value: bool = True,
) -> list[Row]:
    """Symbols whose arguments change. A `target` of None keeps the name.

    `signature` lists TF1's parameters in order. `old=new` renames one and `old=` drops one. From a
    `|` on, the target's order differs, so those arguments go by keyword. `defaults` are written out
    unless the call gives them. `as_value=False` marks a target that cannot stand in for the symbol
    where it is passed around, because its leading parameters differ.
    """
    words = signature.replace("|", "").split()
    params = tuple(word.partition("=")[0] for word in words)
    renames = {old: new for old, sign, new in (word.partition("=") for word in words) if sign}
    in_order = len(signature.partition("|")[0].split())
    rows = []
    for name in names.split():
        new_name = _full(target or name)
        settings = "".join(f", {key}={text}" for key, text in (defaults or {}).items())
        stand_in = f'tf2_support.with_parameters({new_name}, "{" ".join(words)}"{settings})'
        if in_order == len(params) and all(renames.values()) and not defaults:
            rows.append(Row(_full(name), kind, new_name, params, renames, stand_in=stand_in))
            continue
        rewrite = _adapter(new_name, in_order, renames, defaults or {})
        value = new_name if as_value and in_order > 0 and not defaults else None
        kept = {old: new for old, new in renames.items() if new}
        rows.append(Row(_full(name), kind, value, params, kept, rewrite, stand_in=stand_in))
    return rows


def rewritten(
    names: str, params: str, rewrite: Callable[[Call], str], kind: Kind = Kind.OP, target: str | None = None
) -> list[Row]:
    """Symbols whose calls need code of their own."""
    value = _full(target) if target else None
    return [Row(_full(name), kind, value, tuple(params.split()), rewrite=rewrite) for name in names.split()]


def spelled_out(names: str, params: str, template: str, kind: Kind = Kind.OP) -> list[Row]:
    """Symbols that become `template`, a call with `{parameter}` fields. `name=` goes to that call."""
    fields = {field for _, field, _, _ in string.Formatter().parse(template) if field}

    def rewrite(call: Call) -> str:
        require(call, *fields)
        values = {
            field: operand(text) if f"{{{field}}}." in template else text
            for field, text in call.arguments.items()
        }
        text = template.format(**values)
        return f"{text[:-1]}, name={call.arguments['name']})" if "name" in call.arguments else text

    parameters = ", ".join(name if name in fields else f"{name}=None" for name in params.split())
    stand_in = f"(lambda {parameters}: {template.format(**{field: field for field in fields})})"
    is_valid = fields == set(params.split()[: len(fields)])  # those with a default come last
    rows = rewritten(names, params, rewrite, kind)
    return [row._replace(stand_in=stand_in) for row in rows] if is_valid else rows


def spell(target: str, call: Call, in_order: int = 99, renames: Mapping[str, str] | None = None) -> str:
    """`call` as a call of `target`: at most `in_order` arguments by position, the rest by keyword."""
    parts = []
    for index, (name, text) in enumerate(call.arguments.items()):
        keyword = (renames or {}).get(name, name)
        if index < min(call.positional, in_order):
            parts.append(text)
        elif keyword:
            if any(part.startswith(f"{keyword}=") for part in parts[min(call.positional, in_order) :]):
                raise Unsupported(f"{keyword} is given under two names", "pass only one of them")
            parts.append(f"{keyword}={text}")
    by_position = min(call.positional, in_order)
    starred = [text for text in call.extra if not text.startswith("**")]
    parts[by_position:by_position] = starred
    return f"{target}({', '.join([*parts, *(text for text in call.extra if text not in starred)])})"


def require(call: Call, *params: str) -> None:
    """Refuses a call that hides its arguments behind `*` or `**`, or lacks one of `params`."""
    if call.extra:
        raise Unsupported(
            f"the arguments change in TF2, and {call.extra[0]} hides them", "write the arguments out"
        )
    if missing := sorted(set(params) - call.arguments.keys()):
        raise Unsupported(f"the call gives no {missing[0]}", "pass it, as TF 1.15 required")


def replaced(call: Call, **arguments: str) -> Call:
    """A copy of `call` with some arguments changed or added."""
    return Call({**call.arguments, **arguments}, call.positional, call.extra)


def expression(text: str) -> ast.expr:
    return ast.parse(f"(\n{text}\n)", mode="eval").body


def literal(text: str) -> object:
    """The constant that `text` spells, or `...` if it is no constant."""
    node = expression(text)
    return node.value if isinstance(node, ast.Constant) else ...


def operand(text: str) -> str:
    """`text`, in brackets if an operator next to it could bind more tightly."""
    atomic = ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant
    return text if isinstance(expression(text), atomic) else f"({text})"


def _adapter(
    target: str, in_order: int, renames: Mapping[str, str], defaults: Mapping[str, str]
) -> Callable[[Call], str]:
    def rewrite(call: Call) -> str:
        # `**kwargs` may pass: an old keyword in it raises, where an old position could go unnoticed.
        if defaults or not all(text.startswith("**") for text in call.extra):
            require(call)
        missing = {name: text for name, text in defaults.items() if name not in call.arguments}
        return spell(target, replaced(call, **missing), in_order, renames)

    return rewrite


def _full(*parts: str) -> str:
    name = ".".join(filter(None, parts))
    return name if name.startswith(_OTHER_MODULES) else f"tf.{name}"
