"""The steps and segments that a method leaves on its object become methods themselves."""

from __future__ import annotations

import ast
import re

from transforms.lines import GAP, SPACE, dedent, indent
from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.families import Families
from transforms.refine.tidy.sheets import Edit, Round, Sheet, own_blocks, until_settled
from transforms.refine.tidy.wrapping import decorated, is_step, only_naming, replacing_definition
from transforms.syntax import nodes_of_scope

_STORES_A_FUNCTION = re.compile(r"self\.\w+ = (\w+\n|tf2_support\.numpy_step\()")
_TRACING_AT_ONCE = ("tf.function", "tf2_support.build")
_MOST_COPIES = 4  # of parameters into attributes; with more, closures are the shorter way
_MOST_RENAMED_READS = 2


class _Stays(Exception):
    """The closures of this method cannot all become methods."""


def make_methods(draft: Draft) -> None:
    until_settled(draft, _make_methods)


def _make_methods(round_: Round) -> None:
    sheets = [s for s in round_.sheets.values() if "class " in s.text and _STORES_A_FUNCTION.search(s.text)]
    # The closures of a copy read the original, but its methods would read the copy.
    if not sheets or round_.mentions(r"\bcopy\.copy\("):
        return
    families = Families(round_.draft.project.modules.values())
    for sheet in sheets:
        for method in sheet.paths:
            owner = sheet.module.parents[method]
            if isinstance(owner, ast.ClassDef) and isinstance(method, ast.FunctionDef):
                try:
                    lifting = _Lifting(sheet, families, owner, method)
                    round_.change(lifting.edits(), lifting.attributes)
                except _Stays:
                    continue


class _Lifting:
    def __init__(
        self, sheet: Sheet, families: Families, owner: ast.ClassDef, method: ast.FunctionDef
    ) -> None:
        self.sheet, self.families, self.owner, self.method = sheet, families, owner, method
        self.closures = [
            each
            for block in own_blocks(method)
            for each in block
            if isinstance(each, ast.FunctionDef) and sheet.is_generated(each)
            if not each.name.startswith("create_variables")
        ]
        self.closures.sort(key=lambda closure: closure.lineno)
        self.attributes: set[str] = set()  # that the object gains
        self._edits: list[Edit | None] = []
        self._renamed: list[ast.Name] = []
        self._copies = 0

    def edits(self) -> list[Edit | None]:
        self._check_method()
        sheet, names = self.sheet, self.sheet.names[self.method]
        own = {closure.name for closure in self.closures}
        captured = {name for each in self.closures for name in self._taken_from_method(each)} - {"self"}
        if captured and not self._renews_all_together():
            raise _Stays
        for name in sorted(captured - own, key=lambda name: sheet.span(names.writes[name][0])):
            self._keep_on_object(name)
        on_object = [each for each in self.closures if self._goes_on_object(each, each.name in captured)]
        for closure in self.closures:
            self._leave_in_place(closure, closure in on_object)
        texts = [self._as_method(closure) for closure in self.closures]
        end = sheet.line_span(self.method)[1]
        left = [edit for edit in self._edits if edit]
        renamings = [
            sheet.replacing(node, f"self.{node.id}")
            for node in self._renamed
            if not any(edit.start <= sheet.span(node)[0] < edit.end for edit in left)
        ]
        space = sheet.indentation(self.method) + SPACE
        return [*self._edits, *renamings, Edit(sheet, end, end, "".join(space + text for text in texts))]

    def _check_method(self) -> None:
        method, names = self.method, self.sheet.names[self.method]
        is_ordinary = [each.arg for each in method.args.args[:1]] == ["self"] and not method.decorator_list
        if not self.closures or not is_ordinary or not names.only_write("self"):
            raise _Stays
        if not any(map(self._is_stored, self.closures)) or not self.families.is_plain(self.owner):
            raise _Stays
        for closure in self.closures:
            text = self.sheet.whole_lines(closure)
            has_long_string = '"""' in text or "'''" in text or re.search(r"['\"].*\\\n", text)
            is_special = closure.args.defaults or re.search(r"\b(super|__class__|nonlocal)\b", text)
            is_once = names.only_write(closure.name) and not self.sheet.is_repeated(closure, method)
            if has_long_string or is_special or not is_once or "self" in self.sheet.names[closure].writes:
                raise _Stays

    def _is_stored(self, closure: ast.FunctionDef) -> bool:
        statements = map(self.sheet.module.statement_of, self._reads(closure.name))
        return any(self.sheet.source(statement).startswith("self.") for statement in statements)

    def _reads(self, name: str) -> list[ast.Name]:
        return self.sheet.names[self.method].reads.get(name, [])

    def _taken_from_method(self, closure: ast.FunctionDef) -> set[str]:
        return self.sheet.names[closure].free & self.sheet.names[self.method].writes.keys()

    def _renews_all_together(self) -> bool:
        """A second call sets the attributes anew, so it must leave no function of the first behind."""
        method, ancestors = self.method, self.sheet.module.ancestors
        returns = [node for node in nodes_of_scope(method) if isinstance(node, ast.Return)]
        around = (outer for each in self.closures for outer in ancestors(each) if method in ancestors(outer))
        is_straight = returns in ([], method.body[-1:]) and all(isinstance(o, ast.With) for o in around)
        return is_straight or method.name == "__init__"

    def _claim(self, attribute: str, own_bindings: list[ast.AST] | None = None) -> None:
        if attribute.startswith("__") or attribute in self.attributes:
            raise _Stays
        if not set(self.families.bindings(self.owner, attribute)) <= set(own_bindings or ()):
            raise _Stays
        self.attributes.add(attribute)

    def _rename(self, nodes: list[ast.Name]) -> None:
        if any(isinstance(o, ast.JoinedStr) for node in nodes for o in self.sheet.module.ancestors(node)):
            raise _Stays
        self._renamed += nodes

    def _is_lifted(self, node: ast.AST) -> bool:
        around = {node, *self.sheet.module.ancestors(node)}
        return any(not around.isdisjoint(closure.body) for closure in self.closures)

    def _stores(self, name: str) -> list[ast.Assign]:
        """Each `self.name = name`."""
        statements = (self.sheet.module.parents[read] for read in self._reads(name))
        return [
            each
            for each in statements
            if isinstance(each, ast.Assign) and self.sheet.source(each) == f"self.{name} = {name}"
        ]

    def _keep_on_object(self, name: str) -> None:
        sheet, names = self.sheet, self.sheet.names[self.method]
        if not names.is_plain(name):
            raise _Stays
        writes, stores = names.writes[name], self._stores(name)
        inside = [read for read in self._reads(name) if self._is_lifted(read)]
        outside = [read for read in self._reads(name) if read not in inside]
        self._claim(name, [store.targets[0] for store in stores])
        assigned = [w for w in writes if isinstance(w, ast.Name) and _is_assignment(sheet, w)]
        if assigned == writes and not stores and len(outside) <= _MOST_RENAMED_READS:
            self._rename([*assigned, *outside, *inside])
            return
        if len(writes) > 1:
            raise _Stays
        self._rename(inside)
        first_use = min(closure.lineno for closure in self.closures)
        if not any(store in self.method.body and store.lineno < first_use for store in stores):
            self._copy(name, writes[0])

    def _copy(self, name: str, write: ast.AST) -> None:
        sheet = self.sheet
        if isinstance(write, ast.arg):
            body = self.method.body
            beside = next(s for s in body if s is not body[0] or not ast.get_docstring(self.method))
            place = sheet.comments_start(beside)
        elif isinstance(write, ast.FunctionDef) or _is_assignment(sheet, write):
            beside = write if isinstance(write, ast.FunctionDef) else sheet.module.statement_of(write)
            place = sheet.line_span(beside)[1]
        else:
            raise _Stays
        self._copies += 1
        if self._copies > _MOST_COPIES or not sheet.owns_lines(beside):
            raise _Stays
        self._edits.append(Edit(sheet, place, place, f"{sheet.indentation(beside)}self.{name} = {name}\n"))

    def _goes_on_object(self, closure: ast.FunctionDef, is_called_by_others: bool) -> bool:
        sheet, name = self.sheet, closure.name
        stores = self._stores(name)
        uses = [read for read in self._reads(name) if sheet.module.parents[read] not in stores]
        # A step is traced where it is defined. A segment that is handed on could be traced at any time.
        if not is_step(sheet, closure) and not all(map(self._is_traced_at_once, uses)):
            raise _Stays
        is_attribute = bool(stores) or is_called_by_others or not closure.decorator_list
        if is_attribute:
            self._claim(name, [store.targets[0] for store in stores])
            self._rename(uses)
        return is_attribute

    def _leave_in_place(self, closure: ast.FunctionDef, is_attribute: bool) -> None:
        """What stays of it: nothing, or the call of its decorators."""
        sheet, name, stores = self.sheet, closure.name, self._stores(closure.name)
        if not closure.decorator_list:
            self._edits += [
                Edit(sheet, *sheet.line_span(closure), GAP, closure),
                *map(sheet.removing, stores),
            ]
            return
        self._claim(f"_{name}")
        value = decorated(closure, f"self._{name}", lambda node: self._renamed_text(*sheet.span(node)))
        self._edits.append(replacing_definition(sheet, closure, "self." * is_attribute + name, value))
        self._edits += [sheet.removing(store) for store in stores if store is not only_naming(sheet, closure)]

    def _is_traced_at_once(self, read: ast.Name) -> bool:
        call = self.sheet.module.parents[read]
        return isinstance(call, ast.Call) and (
            call.func is read or dotted(self.sheet.module, call.func) in _TRACING_AT_ONCE
        )

    def _renamed_text(self, start: int, end: int) -> str:
        text = self.sheet.text[start:end]
        places = (self.sheet.span(node)[0] - start for node in self._renamed)
        for place in sorted((place for place in places if 0 <= place < len(text)), reverse=True):
            text = f"{text[:place]}self.{text[place:]}"
        return text

    def _as_method(self, closure: ast.FunctionDef) -> str:
        sheet = self.sheet
        text = self._renamed_text(sheet.offset(closure.lineno), sheet.line_span(closure)[1])
        name = "_" * bool(closure.decorator_list) + closure.name
        text = text.replace(f"def {closure.name}(", f"def {name}(self{', ' * bool(closure.args.args)}", 1)
        return indent(dedent(text, sheet.indentation(closure)), sheet.indentation(self.method))


def _is_assignment(sheet: Sheet, target: ast.AST) -> bool:
    return isinstance(target, ast.Name) and isinstance(sheet.module.statement_of(target), ast.Assign)
