"""Applies the API tables: every mention of a TF1 symbol becomes what its row says."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms import api
from transforms.analysis import versions
from transforms.analysis.facts import Frame, Read, Write
from transforms.analysis.project import Module
from transforms.analysis.values import External, Method, Role, Value, has_role
from transforms.api.builders import expression, spell
from transforms.api.estimator import TYPES
from transforms.api.rows import Call, Kind, Row, Unsupported
from transforms.editing import Editor
from transforms.findings import Code
from transforms.passes.context import Context
from transforms.passes.looked_up import keep_lookup
from transforms.passes.stand_ins import StandIns
from transforms.rendering import Renderer
from transforms.syntax import Import, argument_values, import_of_only, start_of

_CHAIN = (ast.Name, ast.Attribute)
_CALLED_BY_NAME = (Kind.STRUCTURE, Kind.ESTIMATOR)
_TYPE_TESTS = ("isinstance", "issubclass")


def is_session_argument(values: list[Value]) -> bool:
    """Sessions, graphs and their settings, which tf2_support does without."""
    return bool(values) and all(
        has_role(value, Role.SESSION, Role.GRAPH, Role.SESSION_CONFIG)
        or (isinstance(value, Method) and has_role(value.receiver, Role.SESSION, Role.GRAPH))
        for value in values
    )


def drop_session_arguments(context: Context, editor: Editor, call: ast.Call) -> None:
    editor.dropped.update(
        expr for expr in argument_values(call) if is_session_argument(context.facts.values_of(expr))
    )


def bind(render: Renderer, call: ast.Call, params: tuple[str, ...]) -> Call:
    """The call's arguments by their TF1 names, without those that the editor drops."""
    bound, kept = Call({}), render.arguments(call)
    names = iter(params)
    for given in call.args:
        name = None if isinstance(given, ast.Starred) or bound.extra else next(names, None)
        if given not in kept:
            continue
        text = render(given)
        if name is None:
            bound.extra.append(text)
        else:
            bound.arguments[name] = f"({text})" if isinstance(given, ast.NamedExpr) else text
            bound.positional += 1
    for keyword in (keyword for keyword in call.keywords if keyword in kept):
        if keyword.arg:
            bound.arguments[keyword.arg] = render(keyword.value)
        else:
            bound.extra.append(render(keyword))
    return bound


class ApiPass:
    """Runs after the passes that know symbols by name, and leaves the calls that they took alone."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._stand_ins = StandIns(context)
        self._is_for_tf2 = versions.is_written_for_tf2(context.modules)
        self._reads: dict[ast.AST, list[Read]] = defaultdict(list)
        for site in context.facts.sites:
            for read in site.reads:
                self._reads[read.expr].append(read)
        imports = [
            (write, write.value.name)
            for site in context.facts.sites
            for write in site.writes
            if isinstance(write.value, External) and api.is_tensorflow(write.value.name)
        ]
        self._imported = {write.target: name for write, name in imports}
        self._imported_names = {write.slot[1] for write, _ in imports}

    @functools.cached_property
    def _merged(self) -> set[ast.AST]:
        """Targets of assignments that some use of the name may or may not have come from."""
        sources = (
            {write.target for read in reads for write in read.writes} for reads in self._reads.values()
        )
        return {target for targets in sources if len(targets) > 1 for target in targets}

    def run(self) -> None:
        for module in self.context.modules:
            dropped = set()
            for statement in module.statements:
                if isinstance(statement, Import):
                    self._import(module, statement)
                elif type(statement) is ast.Assign and all(
                    self._is_dropped_alias(module, t) for t in statement.targets
                ):
                    self.context.editors[module].delete(statement)
                    dropped.add(statement)
            for chain in self._chains(module):
                if not dropped or module.statement_of(chain) not in dropped:
                    self._visit(module, chain)

    def _chains(self, module: Module) -> list[ast.AST]:
        """The dotted names of which some part may have been imported from TensorFlow."""
        parts: list[ast.AST] = [n for n in module.nodes_of(ast.Name) if n.id in self._imported_names]
        parts += (node for node in module.nodes_of(ast.Attribute) if node in self._reads)
        found = {}
        for part in parts:
            while isinstance(module.parents[part], ast.Attribute):
                part = module.parents[part]
            found[part] = start_of(part)
        return sorted(found, key=found.__getitem__)

    def _visit(self, module: Module, node: ast.AST) -> None:
        """Takes the longest start of a dotted name that is a symbol."""
        if isinstance(node, _CHAIN) and type(node.ctx) is ast.Load and (found := self._resolve(module, node)):
            self._symbol(module, node, *found)
        elif isinstance(node, ast.Attribute):
            self._visit(module, node.value)

    def _is_dropped_alias(self, module: Module, target: ast.AST) -> bool:
        """`slim = tf.contrib.slim`: a name for something that TF2 has no one name for."""
        statement = module.parents.get(target)
        if not (isinstance(target, ast.Name) and isinstance(statement, ast.Assign)):
            return False
        if target not in self._imported or target in self._merged or not isinstance(statement.value, _CHAIN):
            return False
        row = self._row(self._imported[target])
        is_called_only = row is not None and (row.kind in _CALLED_BY_NAME or row.rewrite is not None)
        return not (row and row.target) and (is_called_only or api.is_namespace(self._imported[target]))

    def _row(self, name: str) -> Row | None:
        row = api.find(name)
        return versions.in_tf2(row) if row and versions.has_tf2_meaning(name, self._is_for_tf2) else row

    def _resolve(self, module: Module, expr: ast.expr) -> tuple[str, str | None] | None:
        """The import path that a chain spells, and the path of the surviving alias that it starts from."""
        if isinstance(expr, ast.Name) and expr.id not in self._imported_names:
            return None
        writes = {write for read in self._reads.get(expr, ()) for write in read.writes}
        if not writes and isinstance(expr, ast.Name) and expr not in self.context.facts.values:
            writes = self._module_writes(module, expr.id)  # code that no path reaches
        names = {self._imported.get(write.target) for write in writes}
        if len(names) == 1 and (name := names.pop()):
            write = min(writes, key=lambda write: write.time)
            if isinstance(write.target, ast.alias) and self._survives(write.site.frame.module, write.target):
                return name, name
            if isinstance(write.target, ast.alias) or self._is_dropped_alias(
                write.site.frame.module, write.target
            ):
                return name, None
            if isinstance(write.site.statement, ast.Assign) and isinstance(write.target, ast.Name):
                return name, name
        if isinstance(expr, ast.Attribute) and (inner := self._resolve(module, expr.value)):
            return f"{inner[0]}.{expr.attr}", inner[1]
        return None

    def _survives(self, module: Module, alias: ast.alias) -> bool:
        """Whether a name is imported from a module of the project that will still assign it."""
        statement, project = module.parents.get(alias), self.context.facts.project
        if not isinstance(statement, ast.ImportFrom):
            return False
        location = project.locate(module, statement.module or "", statement.level)
        source = None if location is None else project.module_at(location)
        writes = self._module_writes(source, alias.name) if source else set()
        return bool(writes) and all(
            isinstance(write.target, ast.Name)
            and not self._is_dropped_alias(write.site.frame.module, write.target)
            for write in writes
        )

    @functools.cached_property
    def _module_frames(self) -> dict[Module, list[Frame]]:
        found = defaultdict(list)
        for frame in self.context.facts.frames:
            if isinstance(frame.node, ast.Module):
                found[frame.module].append(frame)
        return found

    def _module_writes(self, module: Module, name: str) -> set[Write]:
        frames = self._module_frames.get(module, ())
        return {
            write for frame in frames if name in frame.attributes for write in frame.attributes[name].writes
        }

    def _symbol(self, module: Module, expr: ast.expr, name: str, alias: str | None) -> None:
        editor, row = self.context.editors[module], self._row(name)
        parent = module.parents[expr]
        call = parent if isinstance(parent, ast.Call) and parent.func is expr else None
        if any(node in editor.rewrites and node in self.context.handled for node in (call, expr)):
            return
        if row is None and keep_lookup(self.context, module, expr, name):
            return
        if api.spelled(name) == "tf" or (
            api.canonical(name) == "tf.Variable" and _is_type_position(module, expr)
        ):
            editor.replace(expr, api.canonical(name))
            return
        if api.canonical(name) in TYPES and _is_type_position(module, expr):
            editor.replace(expr, TYPES[api.canonical(name)])
            return
        stand_in = row and (self._stand_ins.for_call(row, call) if call else self._value(module, expr, row))
        if stand_in:
            editor.replace(expr, stand_in)
            if call:
                drop_session_arguments(self.context, editor, call)
            return
        if row is None or not (row.target or (call and row.rewrite)):
            if alias != name:  # the alias itself has been reported
                self._refuse(module, expr, name, row)
            return
        alias_row = self._row(alias) if alias else None
        through_alias = alias and alias_row and f"{alias_row.target}{name.removeprefix(alias)}"
        if row.target and row.target != through_alias:
            editor.replace(expr, row.target)
        if call:
            drop_session_arguments(self.context, editor, call)
            self._arguments(editor, call, row)

    def _value(self, module: Module, expr: ast.expr, row: Row) -> str | None:
        """The stand-in for a symbol that is passed around, if its target will not do."""
        parent = module.parents[expr]
        is_alias = isinstance(parent, ast.Assign) and self._is_plain_alias(parent.targets[0])
        if is_alias or isinstance(parent, ast.ClassDef) or _is_type_position(module, expr):
            return None
        text = self._stand_ins.for_value(row)
        return None if text == row.target else text

    def _is_plain_alias(self, target: ast.expr) -> bool:
        """A name whose every use is rewritten as a use of the symbol."""
        return isinstance(target, ast.Name) and target in self._imported and target not in self._merged

    def _arguments(self, editor: Editor, call: ast.Call, row: Row) -> None:
        if row.rewrite:
            editor.rewrites[call] = functools.partial(self._rewrite, editor.module, call, row)
            return
        for keyword in call.keywords:
            if keyword.arg and keyword.arg in row.renames:
                editor.rewrites[keyword] = functools.partial(_renamed, keyword, row.renames[keyword.arg])

    def _rewrite(self, module: Module, call: ast.Call, row: Row, render: Renderer) -> str:
        assert row.rewrite
        bound = bind(render, call, row.params)
        try:
            text = row.rewrite(bound)
        except Unsupported as reason:
            self.context.report(
                module, call, Code.UNSUPPORTED_ARGUMENT, f"{row.name}: {reason.reason}", reason.advice
            )
            return render.call(call, row.name)
        function = text.partition("(")[0]
        if function and text == spell(function, bound):  # only the name changes, so the layout can stay
            return render.call(call, None if function == row.target else function)
        return (
            text
            if isinstance(expression(text), ast.Call | ast.Name | ast.Attribute | ast.Subscript)
            else f"({text})"
        )

    def _refuse(self, module: Module, expr: ast.expr, name: str, row: Row | None) -> None:
        spelled = api.spelled(name)
        self.context.editors[module].replace(expr, spelled)
        if row and row.kind in (Kind.STRUCTURE, Kind.QUEUE) and expr not in self.context.facts.values:
            message = f"{spelled} is in code that tflift did not follow"
            advice = "run tflift again once the code around it can be migrated"
        elif row and (row.rewrite or row.kind is Kind.STRUCTURE):
            message = f"{spelled} is used in a way that tflift cannot follow"
            advice = "call it directly, by this name"
        else:
            message = f"{spelled} has no faithful TF2 translation in tflift"
            advice = row.advice if row and row.advice else "port this use by hand"
        self.context.report(module, expr, Code.UNSUPPORTED_API, message, advice)

    def _import(self, module: Module, statement: Import) -> None:
        """Keeps `import tensorflow`; every other name from it is spelled out where it is used."""
        editor, lines, kept = self.context.editors[module], [], []
        source = statement.module if isinstance(statement, ast.ImportFrom) else None
        is_relative = isinstance(statement, ast.ImportFrom) and statement.level > 0
        for alias in statement.names:
            name = self._imported.get(alias) or (f"{source}.{alias.name}" if source else alias.name)
            if alias in editor.dropped:
                continue
            is_foreign = (is_relative and alias not in self._imported) or not api.is_tensorflow(name)
            if is_foreign or self._survives(module, alias):
                kept.append(alias)
            elif (
                api.canonical(name) == "tf"
                and ".python" not in name
                and (alias.asname or alias.name == "tensorflow")
            ):
                lines.append("import tensorflow" + (f" as {alias.asname}" if alias.asname else "") + "\n")
        is_own = is_relative or (source and not api.is_tensorflow(source))
        if is_own and source and not kept and not editor.dropped.issuperset(statement.names):
            lines.append(_bare_import(statement))  # it may define flags
        if len(kept) < len(statement.names):
            text = import_of_only(statement, kept) + "".join(lines)
            if text.strip() != editor.source(statement):
                editor.replace(statement, text)


def _bare_import(statement: Import) -> str:
    """The import of the module itself that a `from` import takes names from."""
    assert isinstance(statement, ast.ImportFrom)
    package, _, name = (statement.module or "").rpartition(".")
    if not statement.level:
        return f"import {statement.module}\n"
    return f"from {'.' * statement.level}{package} import {name}\n"


def _renamed(keyword: ast.keyword, name: str, render: Renderer) -> str:
    return name + render.unchanged(keyword).removeprefix(keyword.arg or "")


def _is_type_position(module: Module, expr: ast.AST) -> bool:
    parent = module.parents[expr]
    if isinstance(parent, ast.Tuple | ast.Subscript):
        return _is_type_position(module, parent)
    is_annotation = expr in (getattr(parent, "annotation", None), getattr(parent, "returns", None))
    return is_annotation or (
        isinstance(parent, ast.Call) and expr is not parent.func and ast.unparse(parent.func) in _TYPE_TESTS
    )
