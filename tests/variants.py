"""Mechanical edits of a project that keep its meaning. Each takes and returns {path: text}."""

import ast
import collections
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

Sources = dict[str, str]
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)

# TensorFlow calls the user's initializers, hooks and main function by these names.
PASSED_BY_NAME = {"features", "labels", "mode", "params", "config"}  # by estimators
CALLED_BY_NAME = {
    *("dtype", "partition_info", "main"),
    *("begin", "after_create_session", "before_run", "after_run", "end"),
}
# An attribute with one of these names may belong to an object that is not the user's.
FOREIGN_ATTRIBUTES = {
    *("run", "eval", "close", "save", "restore", "assign", "apply", "initializer", "name", "op", "graph"),
    *(name for kind in (dict, str, collections.deque, np.ndarray) for name in dir(kind)),
}


def other_aliases(sources: Sources) -> Sources:
    """`import tensorflow as tfl`, and new names for what is imported from it, such as slim."""

    def edit(tree: ast.Module) -> None:
        aliases = {"slim": "tfslim"}
        for node in _nodes([tree], *IMPORTS):
            for alias in node.names:
                if (getattr(node, "module", None) or alias.name).startswith("tensorflow"):
                    old = alias.asname or alias.name
                    alias.asname = aliases.setdefault(old, old + "l")
        for node in _nodes([tree], ast.Name):
            node.id = aliases.get(node.id, node.id)

    return _edit_each(sources, edit)


def compat_v1(sources: Sources) -> Sources:
    """`import tensorflow.compat.v1 as tf`, in each module that does not reach contrib through `tf`."""
    old, new = "import tensorflow as tf", "import tensorflow.compat.v1 as tf"
    return {path: text if "tf.contrib" in text else text.replace(old, new) for path, text in sources.items()}


def from_imports(sources: Sources) -> Sources:
    """`from tensorflow import placeholder, train`, under an alias where the plain name is taken."""

    def edit(tree: ast.Module) -> None:
        taken = _bound_names([tree]) | _imported([tree]) | {node.id for node in _nodes([tree], ast.Name)}
        names: dict[str, str] = {}

        class Shorten(ast.NodeTransformer):
            def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
                if not (isinstance(node.value, ast.Name) and node.value.id == "tf"):
                    return self.generic_visit(node)
                names[node.attr] = f"tf_{node.attr}" if node.attr in taken else node.attr
                return ast.Name(names[node.attr], ast.Load())

        Shorten().visit(tree)
        aliases = [ast.alias(name, None if new == name else new) for name, new in sorted(names.items())]
        for index, statement in enumerate(tree.body):
            if aliases and ast.unparse(statement) == "import tensorflow as tf":
                tree.body[index] = ast.ImportFrom("tensorflow", aliases, 0)

    return _edit_each(sources, edit)


def renamed(sources: Sources) -> Sources:
    """Variables, parameters, functions, classes and attributes get names that say nothing."""
    trees = {path: ast.parse(text) for path, text in sources.items()}
    modules = list(trees.values())
    own_modules = {path.removesuffix(".py") for path in sources}
    own_imports = [node for node in _nodes(modules, ast.ImportFrom) if node.module in own_modules]
    foreign = _imported(node for node in _nodes(modules, *IMPORTS) if node not in own_imports)
    callables = {node.name for node in _nodes(modules, *DEFINITIONS)}
    classes = list(_nodes(modules, ast.ClassDef))
    members = {name for node in classes for statement in node.body for name in _defined_by(statement)}
    members |= {node.attr for node in _nodes(modules, ast.Attribute) if isinstance(node.ctx, ast.Store)}
    kept = (
        CALLED_BY_NAME
        | PASSED_BY_NAME
        | foreign
        | (members & (FOREIGN_ATTRIBUTES | _declared_in_strings(modules)))
    )
    old_names = sorted(n for n in (_bound_names(modules) | members) - kept if not n.startswith("__"))
    new = {name: f"n{index}" for index, name in enumerate(old_names)}

    def rename(node: ast.AST, field: str) -> None:
        setattr(node, field, new.get(getattr(node, field), getattr(node, field)))

    def is_own(node: ast.Attribute) -> bool:
        root = ast.unparse(node).partition(".")[0]
        return root in own_modules or (root not in foreign and node.attr in members)

    attributes = [node for node in _nodes(modules, ast.Attribute) if is_own(node)]
    for call in _nodes(modules, ast.Call):
        callee = call.func.attr if call.func in attributes else getattr(call.func, "id", None)
        for keyword in call.keywords if callee in callables else ():
            rename(keyword, "arg")
    for node in [*_nodes(modules, *DEFINITIONS), *_nodes(own_imports, ast.alias)]:
        rename(node, "name")
    for nodes, field in (
        (attributes, "attr"),
        (_nodes(modules, ast.Name), "id"),
        (_nodes(modules, ast.arg), "arg"),
    ):
        for node in nodes:
            rename(node, field)
    return {path: ast.unparse(tree) + "\n" for path, tree in trees.items()}


def inside_a_function(sources: Sources) -> Sources:
    """All of train.py but its imports becomes the body of one function."""
    tree = ast.parse(sources["train.py"].replace("app.run()", "app.run(main)"))
    call = ast.parse("def run_everything(): pass\nif __name__ == '__main__': run_everything()").body
    call[0].body = [statement for statement in tree.body if not isinstance(statement, IMPORTS)]
    tree.body = [statement for statement in tree.body if isinstance(statement, IMPORTS)] + call
    return sources | {"train.py": ast.unparse(tree) + "\n"}


def in_another_module(sources: Sources) -> Sources:
    """train.py up to its last function or class, or else its first half, moves to parts.py."""
    body = ast.parse(sources["train.py"]).body
    ends = [index + 1 for index, statement in enumerate(body) if isinstance(statement, DEFINITIONS)]
    cut = max(ends, default=len(body) // 2)
    while _globals_read(body[:cut]) & {name for later in body[cut:] for name in _defined_by(later)}:
        cut -= 1
    moved, rest = body[:cut], body[cut:]
    imports = [statement for statement in moved if isinstance(statement, IMPORTS)]
    wanted = {"main", *(node.id for node in _nodes(rest, ast.Name))}
    names = sorted(wanted & {name for statement in moved for name in _defined_by(statement)})
    imports.append(ast.ImportFrom("parts", [ast.alias(name) for name in names], 0))
    modules = {"parts.py": moved, "train.py": imports + rest}
    return sources | {path: ast.unparse(ast.Module(part, [])) + "\n" for path, part in modules.items()}


def _edit_each(sources: Sources, edit: Callable[[ast.Module], None]) -> Sources:
    trees = {path: ast.parse(text) for path, text in sources.items()}
    for tree in trees.values():
        edit(tree)
    return {path: ast.unparse(tree) + "\n" for path, tree in trees.items()}


def _nodes(roots: Iterable[ast.AST], *kinds: type) -> Iterator:
    return (node for root in roots for node in ast.walk(root) if isinstance(node, kinds))


def _imported(roots: Iterable[ast.AST]) -> set[str]:
    return {alias.asname or alias.name.partition(".")[0] for alias in _nodes(roots, ast.alias)}


def _bound_names(roots: list) -> set[str]:
    names = {node.id for node in _nodes(roots, ast.Name) if isinstance(node.ctx, ast.Store)}
    names |= {node.arg for node in _nodes(roots, ast.arg)}
    return names | {node.name for node in _nodes(roots, *DEFINITIONS)}


def _defined_by(statement: ast.stmt) -> set[str]:
    return {statement.name} if isinstance(statement, DEFINITIONS) else _bound_names([statement])


def _globals_read(statements: list[ast.stmt]) -> set[str]:
    """The module's names that the functions and classes among the statements need."""
    return {
        node.id
        for statement in statements
        if isinstance(statement, DEFINITIONS)
        for node in _nodes([statement], ast.Name)
        if node.id not in _bound_names([statement])
    }


def _declared_in_strings(modules: list[ast.Module]) -> set[str]:
    """Flags, command-line options and the fields of named tuples."""
    calls = (c for c in _nodes(modules, ast.Call) if re.search("DEFINE_|add_arg|tuple", ast.unparse(c.func)))
    return {word for node in _nodes(calls, ast.Constant) for word in re.findall(r"\w+", str(node.value))}
