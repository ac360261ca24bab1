"""Makes each model once, outside the steps that call it."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from transforms import naming
from transforms.editing import Editors
from transforms.lines import SPACE
from transforms.refine.declared import names
from transforms.refine.declared.declarations import Declarations
from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import Function, Unproven, bindings_of, support_name
from transforms.refine.declared.layouts import Layout, check_order, movable_scopes, split_sites
from transforms.refine.declared.reaching import JUMPS, LOOPS
from transforms.refine.declared.records import drop_record, needs_no_record
from transforms.refine.declared.references import References
from transforms.refine.declared.remainder import Remainder
from transforms.refine.declared.sites import Role, Site
from transforms.refine.declared.spelling import Speller
from transforms.refine.declared.stages import Slicer, Stage
from transforms.refine.declared.survey import SHARED, Survey, is_trainer_model, model_attribute
from transforms.syntax import walk


def plan_holder(
    survey: Survey, effects: Effects, holder: Function, models: Mapping[Function, Layout]
) -> Layout:
    layout = Layout(holder, split_sites(survey, holder, models))
    has_variables = any(site.role is Role.VARIABLE for site in layout.sites)
    layout.scopes = movable_scopes(effects, holder, layout.sites) if has_variables else set()
    layout.init = Slicer(survey, effects, holder, layout.scopes).slice(layout.sites)
    check_order(effects, layout, layout.init)
    if given := {*layout.init.parameters, *layout.init.shapes.values()} - {holder.receiver}:
        raise Unproven(f"its layers depend on `{min(given)}`, which is an input of {holder.name}()")
    if any(isinstance(statement, JUMPS) for statement in layout.init.statements):
        raise Unproven(f"{holder.name}() may return before it calls the model")
    _check_place(survey, holder)
    return layout


def _check_place(survey: Survey, holder: Function) -> None:
    module = holder.module
    if holder.parent in survey.traced:
        raise Unproven(f"{holder.name}() is defined while another step is traced")
    if holder.owner:
        if not any(support_name(module, base).endswith("Trainer") for base in holder.owner.bases):
            raise Unproven(f"{holder.name}() is a method of a class that is no trainer")
        return
    around = holder.parent.around(holder.node) if holder.parent else module.ancestors(holder.node)
    if "tf2_support.numpy_step" not in holder.decorators and any(isinstance(o, LOOPS) for o in around):
        # The next turn binds the model's name anew, so each use has to be traced before that.
        for _, mention in survey.functions.mentions(holder):
            caller = survey.functions.holding(module, mention)
            is_traced_at_once = caller is holder.parent or (
                caller and SHARED not in caller.decorators and caller in survey.holders
            )
            is_beside = module.parents[holder.node] in module.ancestors(mention)
            if not (is_beside and is_traced_at_once and isinstance(module.parents[mention], ast.Call)):
                raise Unproven(f"{holder.name}() is defined in a loop")
    if not holder.decorators and len(survey.functions.mentions(holder)) > 1:
        raise Unproven(f"{holder.name}() is traced in several places")


class RootWriter:
    """`freed` has the names of the functions that become classes."""

    def __init__(
        self,
        survey: Survey,
        effects: Effects,
        editors: Editors,
        speller: Speller,
        shared: Mapping[Site, Site],
        freed: Collection[str],
    ) -> None:
        self._survey, self._effects, self._editors, self._speller = survey, effects, editors, speller
        self._shared, self._freed = shared, freed

    def write(self, remainders: Mapping[Layout, Remainder]) -> None:
        places: dict[ast.AST, list[Layout]] = defaultdict(list)
        for layout in remainders:
            holder = layout.function
            places[holder.owner or (holder.parent.node if holder.parent else holder.module.tree)].append(
                layout
            )
        for place, layouts in places.items():
            write = self._write_properties if isinstance(place, ast.ClassDef) else self._write_variables
            write(place, {layout: remainders[layout] for layout in layouts})

    def _write_variables(self, place: ast.AST, remainders: Mapping[Layout, Remainder]) -> None:
        module = next(iter(remainders)).function.module
        editor = self._editors[module]
        called = {site.call.func for layout in remainders for site in layout.sites}
        used = (node for node in walk(place) if isinstance(node, ast.Name) and node not in called)
        taken = {node.id for node in used} | naming.parameters(place) | bindings_of(place).keys()
        taken = (taken | self._survey.functions.globals_of(module).keys()).difference(self._freed)
        chosen = self._instance_names(remainders, taken)
        for layout, remainder in remainders.items():
            self._check_names_are_free(place, layout)
            references = References(layout, remainder, chosen, "")
            text = Declarations(editor, self._speller, references, layout.init, self._shared).text()
            editor.rewrites.update(references.edit_remainder(editor, self._speller))
            if text:
                editor.insert_before(layout.function.node, text + SPACE)
            if needs_no_record(self._survey, layout.function, layout.scopes):
                drop_record(editor, layout.function)

    def _instance_names(self, remainders: Mapping[Layout, Remainder], taken: set[str]) -> dict[Site, str]:
        sites = {site: layout for layout in remainders for site in layout.sites}
        kinds = {
            site: names.kind(layout.function, site)
            for site, layout in sites.items()
            if site not in self._shared
        }
        counts, chosen = Counter(kinds.values()), {}
        for site, kind in kinds.items():
            layout = sites[site]
            texts = (value.value for value in site.settings.values() if isinstance(value, ast.Constant))
            labels = [naming.identifier(text).lower() for text in texts if isinstance(text, str)]
            labels += filter(None, [names.target(layout.function, site)])
            own = [f"{label}_{kind}" for label in labels]
            general = "model" if site.callee else f"{kind}_variable"
            of_holder = f"{re.sub(r'^(compute|evaluate)_|_step$', '', layout.function.name)}_{kind}"
            is_only = counts[kind] == 1
            wishes = [kind, general, *own, of_holder] if is_only else [*own, kind, of_holder, general]
            if site.role is Role.VARIABLE and (label := names.label(site)):
                wishes.insert(0, label)
            chosen[site] = remainders[layout].renamed.get(site) or naming.first_free(wishes, taken)
            taken.add(chosen[site])
        return chosen | {site: chosen[self._shared[site]] for site in sites if site in self._shared}

    def _check_names_are_free(self, place: ast.AST, layout: Layout) -> None:
        """Statements that leave a function bind their names in the scope around it."""
        holder, parents = layout.function, layout.function.module.parents
        leaving = layout.init.statements | {
            parents[site.call] for site in layout.sites if site.role is Role.VARIABLE
        }
        bound = {
            name
            for name, nodes in holder.bindings.items()
            if any(holder.module.statement_of(n) in leaving for n in nodes)
        }
        inside = set(walk(holder.node))
        outside = (node for node in walk(place) if node not in inside)
        if clashes := bound.intersection(getattr(node, "id", getattr(node, "arg", None)) for node in outside):
            raise Unproven(
                f"its layers depend on `{min(clashes)}`, which means something else outside {holder.name}()"
            )

    def _write_properties(self, trainer: ast.AST, remainders: Mapping[Layout, Remainder]) -> None:
        """A run traces one step, so steps that make a model in the same way share the property."""
        assert isinstance(trainer, ast.ClassDef)
        editor = self._editors[next(iter(remainders)).function.module]
        taken = (bindings_of(trainer).keys() | {"params", "config", "model_dir"}) - {"model"}
        has_own_model = model_attribute(trainer) and not any(
            site.callee and is_trainer_model(site.callee) for layout in remainders for site in layout.sites
        )
        taken |= {"model"} if has_own_model else set()
        properties: dict[tuple[str, int], str] = {}
        text = ""
        for layout, remainder in remainders.items():
            step, chosen, seen = layout.function, {}, Counter[str]()
            for site in (site for site in layout.sites if site not in self._shared):
                stage = Slicer(self._survey, self._effects, step, ()).slice([site])
                code = self._returning(layout, remainder, stage)
                seen[code] += 1
                if (code, seen[code]) not in properties:
                    kind = names.kind(step, site)
                    name = naming.first_free([kind, f"{step.name.removesuffix('_step')}_{kind}"], taken)
                    properties[code, seen[code]] = name
                    taken.add(name)
                    text += (
                        f"{SPACE}@tf2_support.per_run\ndef {name}({step.receiver}):\n{editor.indented(code)}"
                    )
                chosen[site] = properties[code, seen[code]]
            chosen |= {site: chosen[self._shared[site]] for site in layout.sites if site in self._shared}
            references = References(layout, remainder, chosen, f"{step.receiver}.")
            editor.rewrites.update(references.edit_remainder(editor, self._speller))
        attribute = None if has_own_model else model_attribute(trainer)
        if attribute:
            editor.replace(attribute, text + SPACE)
        else:
            editor.insert_before(
                next(s for s in trainer.body if isinstance(s, ast.FunctionDef)), text + SPACE
            )

    def _returning(self, layout: Layout, remainder: Remainder, stage: Stage) -> str:
        references = References(layout, remainder, dict.fromkeys(layout.sites, ""), "")
        editor = self._editors[layout.function.module]
        return Declarations(editor, self._speller, references, stage, template="return {1}\n").text()
