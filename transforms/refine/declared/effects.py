"""What code may do besides giving a value."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterable

from transforms import api
from transforms.analysis.project import Module
from transforms.refine.declared.flow import identifier_of, is_library
from transforms.refine.declared.functions import SUPPORT, Function, support_name, words
from transforms.refine.declared.sites import SCOPES, SLIM_STATELESS, Role, is_cell, opened_by, opening
from transforms.refine.declared.survey import Survey
from transforms.refine.draft import dotted
from transforms.syntax import argument_values, children_of, walk

BUILTINS = words(
    """abs all any bool dict divmod enumerate float format getattr hasattr int isinstance len list map max
    min pow range reversed round set sorted str sum tuple type zip ValueError TypeError
    NotImplementedError RuntimeError Exception"""
)
MUTATORS = words("append extend insert update setdefault pop remove clear sort reverse add")
_READERS = words(
    """as_list astype copy count endswith format get get_shape index items join keys lower lstrip
    num_elements replace reshape rstrip split startswith strip tolist upper values
    dot max mean min std sum transpose"""
)
_TENSOR_METHODS = words("assign assign_add assign_sub get_next set_shape read_value")
_SETTINGS = re.compile(
    r"math\.|(np|numpy)\.(?!random\.|load)|keras\.(initializers|regularizers|constraints)\.|functools\.partial$"
    r"|(np|numpy)\.random\.RandomState$|tf\.(TensorShape|as_dtype)$|tf2_support\.(\w+_(initializer|regularizer)|arg_scope)$"
)
_SUPPORT_OPS = SLIM_STATELESS | words(
    """get_next layers_dropout dropout_keeping embedding_lookup where div batch_gather shaped_conv2d_transpose
    cross_entropy_with_fixed_labels"""
)


@functools.cache
def _losses() -> frozenset[str]:
    rows = (row for row in api.all_rows().values() if row.adds_to == ("losses",) and not row.reads)
    return frozenset((row.target or "").removeprefix(SUPPORT) for row in rows) - {""}


class Effects:
    """`harmless` has further support functions that count as plain."""

    def __init__(self, survey: Survey, harmless: frozenset[str] = frozenset()) -> None:
        self._survey, self._functions, self._harmless = survey, survey.functions, harmless
        self._static: dict[Function, bool] = {}
        self._plain: dict[Function, bool] = {}
        self._declarations: dict[Function, set[ast.AST]] = {}

    def is_static(self, module: Module, node: ast.AST) -> bool:
        """Whether it gives the same whenever it runs, and builds no op."""
        waiting = [node]
        for inner in waiting:
            if isinstance(inner, ast.Call) and not self._is_static_call(module, inner):
                return False
            if isinstance(inner, ast.Global | ast.Nonlocal | ast.Yield | ast.NamedExpr):
                return False
            if not isinstance(inner, ast.FunctionDef | ast.Lambda):
                waiting += children_of(inner)
        return True

    def _is_static_call(self, module: Module, call: ast.Call) -> bool:
        if callee := self._functions.resolve(module, call.func):
            if callee not in self._static:
                self._static[callee] = False
                is_ordinary = callee not in self._survey.creating and not callee.decorators - {"staticmethod"}
                is_closed = is_ordinary and not self.changed_by([callee])
                self._static[callee] = is_closed and all(
                    self.is_static(callee.module, s) for s in callee.node.body
                )
            return self._static[callee]
        if is_library(module, call.func) or dotted(module, call.func) == "functools.partial":
            return bool(_SETTINGS.match(dotted(module, call.func))) or is_cell(
                support_name(module, call.func)
            )
        match call.func:
            case ast.Name(name):
                return name in BUILTINS
            case ast.Attribute(ast.Call(maker)) if identifier_of(maker) == "RandomState":
                return True  # nothing else draws from it
            case ast.Attribute(_, name):
                return name in _READERS | MUTATORS
        return False

    @functools.cached_property
    def changed_by_steps(self) -> set[str]:
        """As `changed_by`, for every function that traced code may run."""
        return self.changed_by(self._survey.may_run)

    def changed_by(self, functions: Iterable[Function]) -> set[str]:
        """The names of the objects and attributes that outlast these functions, and that they change."""
        changed: set[str] = set()
        for function in functions:
            for node in function.nodes:
                if isinstance(node, ast.Global | ast.Nonlocal):
                    changed.update(node.names)
                elif (target := changed_object(node)) is not None:
                    name = identifier_of(target) or ""
                    is_own = isinstance(target, ast.Name) and _is_made_here(function, name)
                    changed.update(() if is_own else self._aliases(target, name))
        return changed

    def _aliases(self, target: ast.expr, name: str) -> set[str]:
        if isinstance(getattr(target, "ctx", None), ast.Store):  # an attribute is rebound
            return {name}
        return self._survey.flow.aliases(name)

    def is_plain(self, function: Function, node: ast.AST) -> bool:
        """Whether it creates no state and cannot tell which scope it is in, apart from its sites."""
        skipped = self._declaring(function)
        return all(inner in skipped or self._is_plain_node(function, inner) for inner in walk(node))

    def is_plain_call(self, function: Function, call: ast.Call) -> bool:
        """As `is_plain`, without the calls among its arguments."""
        parts = [call, *(value for value in argument_values(call) if not isinstance(value, ast.Call))]
        is_declaring = call in self._declaring(function)
        return is_declaring or all(
            self._is_plain_node(function, node) for part in parts for node in _short_of_calls(part)
        )

    def _declaring(self, function: Function) -> set[ast.AST]:
        """The function's sites, their initial values, and the openings of their scopes."""
        if function not in self._declarations:
            sites = self._survey.sites(function) if function in self._survey.creating else []
            found: set[ast.AST] = {call for site in sites for call in (site.call, site.call.func)}
            found.update(node for site in sites if site.role is Role.CELL for node in walk(site.call))
            blocks = (
                outer for site in sites for outer in function.around(site.call) if isinstance(outer, ast.With)
            )
            scopes = (block for block in blocks if opened_by(function.module, block) in SCOPES)
            found.update(opening(block) for block in scopes if not function.keeps_result(block))
            found.update(node for site in sites for value in site.initial_values for node in walk(value))
            self._declarations[function] = found
        return self._declarations[function]

    @functools.cached_property
    def has_drawing_initializer(self) -> bool:
        """Whether creating a layer's weights may run code of the user's that has a state."""
        sources = self._survey.flow.sources
        given = (source for name in sources if name.endswith("initializer") for source in sources[name])
        for module, node in (origin for source in given for origin in self._survey.flow.origins(*source)):
            function = self._functions.resolve(module, node)
            is_called = getattr(module.parents.get(node), "func", None) is node
            if isinstance(node, ast.Lambda) and not self.is_static(module, node.body):
                return True
            if (
                function
                and not is_called
                and not all(self.is_static(function.module, s) for s in function.node.body)
            ):
                return True
        return False

    def _is_plain_node(self, function: Function, node: ast.AST) -> bool:
        module, parent = function.module, function.module.parents[node]
        is_called = isinstance(parent, ast.Call) and parent.func is node
        match node:
            case ast.Attribute(ast.Name(owner), "name") if owner in ("self", "args", "config", "FLAGS"):
                return True
            case ast.Attribute(_, "name" | "op" | "graph", ast.Load()):
                return False
            case ast.Call():
                return self._is_plain_callee(module, node.func) and not self._is_looked_up(module, node)
            case ast.Name(_, ast.Load()) | ast.Attribute(_, _, ast.Load()) if not is_called:
                runs_once = "init" in (getattr(parent, "arg", None) or "")
                return (
                    runs_once
                    or not self._functions.resolve(module, node)
                    or self._is_plain_callee(module, node)
                )
        return True

    def _is_plain_callee(self, module: Module, callee: ast.expr, follows_names: bool = True) -> bool:
        if self._is_static_call(module, ast.Call(callee, [], [])):
            return not is_cell(support_name(module, callee))
        if function := self._functions.resolve(module, callee):
            if function not in self._plain:
                self._plain[function] = False
                is_ordinary = function not in self._survey.creating and not function.decorators - {
                    "staticmethod"
                }
                self._plain[function] = is_ordinary and all(
                    self.is_plain(function, s) for s in function.node.body
                )
            return self._plain[function]
        path = dotted(module, callee)
        if name := support_name(module, callee):
            is_loss = name in _losses() and not self._reads_losses_by_scope
            return is_loss or name in _SUPPORT_OPS | self._harmless
        if is_library(module, callee):
            return not path.startswith(("tf.Variable", "tf.summary", "np.random", "numpy.random"))
        match callee:
            case ast.Call(maker) if dotted(module, maker).startswith("keras."):
                return True
            case ast.Attribute(_, name) if name in _TENSOR_METHODS:
                return True
            case ast.Constant(None):
                return True
        values = self._survey.flow.values(module, callee) if follows_names else None
        return bool(values) and all(self._is_plain_callee(*value, False) for value in values or ())

    def is_followed(self, module: Module, call: ast.Call) -> bool:
        """Whether all the code that the call may run is known."""
        is_layer = isinstance(call.func, ast.Call) and support_name(module, call.func.func) == "layer"
        return (
            is_layer
            or bool(self._functions.resolve(module, call.func))
            or self._is_plain_callee(module, call.func)
        )

    def _is_looked_up(self, module: Module, call: ast.Call) -> bool:
        """Whether the op has a name that some other string of the program may refer to."""
        for given in call.keywords:
            if given.arg == "name" and dotted(module, call.func).startswith("tf."):
                name = getattr(given.value, "value", None)
                ends = (f"/{name}", f"/{name}:0") if isinstance(name, str) else ":0"
                return any(text.endswith(ends) for text in self._survey.strings)
        return False

    @functools.cached_property
    def _reads_losses_by_scope(self) -> bool:
        leading = {"get_losses": 0, "get_total_loss": 2, "get_collection": 1}
        return any(
            len(call.args) > leading[identifier_of(call.func) or ""]
            or any(k.arg == "scope" for k in call.keywords)
            for _, call in self._survey.support_calls(*leading)
            if "variables" not in ast.unparse(call) and "update_ops" not in ast.unparse(call)
        )

    def is_plain_throughout(self, function: Function) -> bool:
        """Whether it and all its models may be traced again with no record of the first time."""
        survey = self._survey
        reached = [f for f in survey.reached_from([function]) if f is function or survey.is_model(f)]
        sites = (site for f in reached if f in survey.creating for site in survey.sites(f))
        has_cell = any(site.role is Role.CELL for site in sites)
        return not has_cell and all(self.is_plain(f, statement) for f in reached for statement in f.node.body)


def changed_object(node: ast.AST) -> ast.expr | None:
    """The container that a node changes, or the attribute that it sets."""
    match node:
        case ast.Attribute(_, _, ast.Store() | ast.Del()):
            return node
        case ast.Subscript(container, _, ast.Store() | ast.Del()):
            return _outermost(container)
        case ast.Attribute(container, method) if method in MUTATORS:
            is_module = isinstance(container, ast.Name) and container.id in ("tf", "np")
            return None if is_module or identifier_of(container) == "math" else _outermost(container)
    return None


def _outermost(container: ast.expr) -> ast.expr:
    return _outermost(container.value) if isinstance(container, ast.Subscript) else container


def _is_made_here(function: Function, name: str) -> bool:
    """Whether every value of the local name is a new container."""
    statements = [function.module.parents[binding] for binding in function.bindings.get(name, ())]
    return bool(statements) and all(isinstance(s, ast.Assign) and _is_new(s.value) for s in statements)


def _is_new(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return identifier_of(value.func) in ("list", "dict", "set", "OrderedDict", "as_list", "copy")
    return isinstance(value, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.BinOp)


def _short_of_calls(root: ast.AST) -> list[ast.AST]:
    """A call by itself; anything else with all that is in it."""
    return [root] if isinstance(root, ast.Call) else walk(root)
