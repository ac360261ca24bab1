"""Judges migrated sources by their text alone, with none of the rewriter's own analysis."""

import ast
import io
import re
import tokenize
from collections.abc import Mapping
from pathlib import PurePosixPath

TF1_NAME = re.compile(
    r"^tensorflow\.(compat\.v1|contrib|estimator|python|Graph|control_dependencies|import_graph_def)(\.|$)"
    r"|^(tf_slim|tf_keras|tensorflow_estimator|keras\.src|migrate|transforms)(\.|$)"
    r"|\.(Session|InteractiveSession|MonitoredTrainingSession|Supervisor|Estimator|placeholder\w*)$"
)


def is_support(path: str) -> bool:
    return PurePosixPath(path).stem == "tf2_support"


def imported_names(source: str) -> set[str]:
    """The full dotted name of every imported thing that the module mentions."""
    nodes = list(ast.walk(ast.parse(source)))
    meanings: dict[str, str] = {}
    names: set[str] = set()

    def resolve(node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute) and (base := resolve(node.value)):
            return f"{base}.{node.attr}"
        return meanings.get(node.id) if isinstance(node, ast.Name) else None

    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                meanings[alias.asname or package] = alias.name if alias.asname else package
                names.add(alias.name)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            meanings |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Assign) and (meaning := resolve(node.value)):
            meanings |= {target.id: meaning for target in node.targets if isinstance(target, ast.Name)}
    return names | {*meanings.values(), *filter(None, map(resolve, nodes))}


def comments(sources: Mapping[str, str]) -> set[str]:
    return {
        token.string.strip()
        for text in sources.values()
        for token in tokenize.generate_tokens(io.StringIO(text).readline)
        if token.type == tokenize.COMMENT
    }


def idle_statements(source: str) -> list[str]:
    """Values that are computed and dropped, as when the bundler cuts only the target of an assignment."""
    purposeful = ast.Call | ast.Constant | ast.Yield | ast.YieldFrom
    statements = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Expr))
    return [ast.unparse(node) for node in statements if not isinstance(node.value, purposeful)]


def assert_native(sources: Mapping[str, str], trains: bool = True) -> None:
    """Nothing of TF1 is left, and the steps are in the user's own files."""
    names = {path: imported_names(text) for path, text in sources.items()}
    own_packages = {"", *(PurePosixPath(PurePosixPath(path).parts[0]).stem for path in sources)}
    left = sorted(
        f"{path}: {name}"
        for path in names
        for name in names[path]
        if name.partition(".")[0] not in own_packages and TF1_NAME.search(name)
    )
    assert not left, f"not native: {left}"
    for path in filter(is_support, sources):
        assert not (idle := idle_statements(sources[path])), f"left in {path} to no effect: {idle}"
    own_names = {name for path in names if not is_support(path) for name in names[path]}
    for needed in ("tensorflow.function", "tensorflow.GradientTape") if trains else ():
        assert needed in own_names, f"no {needed} in the user's own files"
