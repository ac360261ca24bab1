"""Names for what the rewrite adds, taken from the user's own."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Container, Sequence

from transforms.syntax import last_name, per_node, walk

_ABOUT_TRAINING = frozenset(
    {"op", "opt", "optim", "optimize", "optimizer", "solver", "step", "train", "trainer"}
)


def identifiers(tree: ast.AST) -> set[str]:
    """Every name that the code binds or mentions, attributes included."""
    return set(_identifiers(tree))


@per_node
def _identifiers(tree: ast.AST) -> set[str]:
    found: set[str] = set()
    for node in walk(tree):
        match node:
            case ast.Name() | ast.Attribute():
                found.add(last_name(node))
            case ast.arg():
                found.add(node.arg)
            case ast.FunctionDef() | ast.ClassDef():
                found.add(node.name)
            case ast.alias():
                found.add(node.asname or node.name.partition(".")[0])
    return found


def variables(tree: ast.AST) -> set[str]:
    return set(_variables(tree))


@per_node
def _variables(tree: ast.AST) -> set[str]:
    return {node.id for node in walk(tree) if isinstance(node, ast.Name)}


def parameters(tree: ast.AST) -> set[str]:
    return {node.arg for node in walk(tree) if isinstance(node, ast.arg)}


def fresh(name: str, taken: Container[str]) -> str:
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, 10_000))
    return next(candidate for candidate in candidates if candidate not in taken)


def first_free(wishes: Sequence[str], taken: Container[str], numbered: str = "") -> str:
    """If all are taken, it is `numbered`, or else the first wish, with a number."""
    return next((name for name in wishes if name not in taken), None) or fresh(numbered or wishes[0], taken)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


def for_part(whole: str, kind: str) -> list[str]:
    """`d_optimizer` for the optimizer of `d_train_op`; then longer names, in case that one is taken."""
    subject = "_".join(word for word in whole.split("_") if word and word.lower() not in _ABOUT_TRAINING)
    plain = "opt" if whole == kind == "optimizer" else f"{whole}_{kind}"
    return [f"{subject}_{kind}", plain] if subject else [plain]


def identifier(text: str) -> str:
    name = re.sub(r"\W+_?", "_", re.sub(r"\W+$", "", text)).lstrip("_") or "value"
    if keyword.iskeyword(name):
        return f"{name}_"
    return f"item_{name}" if name[0].isdigit() else name


def name_of(expr: ast.AST | None, default: str = "value") -> str:
    """`loss` for `loss`, `self._loss`, `ops["loss"]` and `tf.nn.loss(x)`."""
    match expr:
        case ast.Name(name) | ast.arg(name):
            return name
        case ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return identifier(name)
        case ast.Subscript(owner, ast.Constant(int(index))):
            return f"{name_of(owner, default)}_{index}"
        case ast.Subscript(inner) | ast.Call(inner) | ast.Starred(inner) | ast.ListComp(inner):
            return name_of(inner, default)
    return default
