"""Declares all of a program's layers, or none of them."""

from __future__ import annotations

import ast
import itertools
import os

from transforms import naming
from transforms.editing import Editors
from transforms.refine.declared import arg_scopes, defaults, lifting, limits, names, normal_forms, sharing
from transforms.refine.declared.classes import ClassWriter
from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import Function, Unproven
from transforms.refine.declared.layouts import Layout, plan_model
from transforms.refine.declared.remainder import Remainder
from transforms.refine.declared.roots import RootWriter, plan_holder
from transforms.refine.declared.sites import SLIM_CLASSES, SLIM_STATELESS
from transforms.refine.declared.spelling import Speller
from transforms.refine.declared.survey import Survey
from transforms.refine.draft import Draft
from transforms.result import ModelForm
from transforms.salvage import DEBUG_VARIABLE

# Each is repeated until it finds nothing to do.
_SIMPLIFICATIONS = (
    normal_forms.split_blocks,
    normal_forms.inline_partials,
    normal_forms.pass_reuse,
    lifting.lift_methods,
    lifting.lift_closure,
    lifting.extract_models,
    defaults.pass_modes,
    defaults.resolve_arg_scopes,
)
_KNOWN = "every layer follows from settings and input shapes alone"


def declare_models(draft: Draft) -> None:
    if not any("tf2_support." in module.text for module in draft.modules):
        return
    survey = Survey(draft.project)
    holders = [holder for holder in survey.holders if holder in survey.creating]
    try:
        if not draft.is_complete:
            raise Unproven("some of the program is left for a person")
        simplified = _simplified(survey)
        texts, forms = _declared(simplified)
    except Exception as error:  # the lazy form is correct, so a fault here need not stop the migration
        if not isinstance(error, Unproven) and os.environ.get(DEBUG_VARIABLE):
            raise
        reason = str(error) if isinstance(error, Unproven) else f"tflift failed on it with {error!r}"
        roots = dict.fromkeys(root for holder in holders for root in _roots(survey, holder))
        creating = (f for f in survey.functions if f in survey.creating)
        unfollowed = (f for f in creating if f in survey.layered or f in survey.may_run)
        draft.models += [_form(root, False, reason) for root in roots or itertools.islice(unfollowed, 1)]
        return
    changed = {
        path: m.text for path, m in simplified.project.modules.items() if m is not draft.project.modules[path]
    }
    draft.update(changed | texts)
    draft.models += forms


def _roots(survey: Survey, holder: Function) -> list[Function]:
    return [
        callee
        for callee in survey.callees(holder)
        if callee in survey.creating and callee not in survey.holders
    ] or [holder]


def _form(function: Function, is_declared: bool, reason: str, name: str | None = None) -> ModelForm:
    own = function.owner.name if function.owner and function.name in ("call", "__init__") else function.name
    return ModelForm(function.module.path, name or own, is_declared, reason)


def _simplified(survey: Survey) -> Survey:
    limits.check_program(survey)
    for simplify in _SIMPLIFICATIONS:
        while True:
            editors = Editors()
            simplify(survey, editors)
            if not (texts := editors.results()):
                break
            survey = Survey(survey.project.with_texts(texts))
    limits.check_program(survey)
    return survey


def _declared(survey: Survey) -> tuple[dict[str, str], list[ModelForm]]:
    effects, editors = Effects(survey), Editors()
    models: dict[Function, Layout] = {}
    for function in survey.models:
        models[function] = plan_model(survey, effects, function, models)
    holders = [plan_holder(survey, effects, h, models) for h in survey.holders if h in survey.creating]
    for module, node in limits.slim_mentions(survey):
        editors[module].replace(node, f"tf2_support.{SLIM_CLASSES[node.attr]}")
    if not holders and not _plain_variables(survey):
        return {}, []
    for module, node in survey.support_mentions:
        if node.attr == "LayerStore":
            editors[module].replace(node, "tf2_support.VariableStore")

    shared = sharing.shared_sites(survey, effects, models, holders)
    classes = _class_names(survey, editors, models)
    speller = Speller(survey, models, classes)
    keeps_arg_scopes = not SLIM_STATELESS.isdisjoint(arg_scopes.listed_functions(survey))
    remainders = {
        layout: Remainder(effects, layout, keeps_arg_scopes, layout in holders)
        for layout in [*models.values(), *holders]
    }
    own_sites = [site for layout in remainders for site in layout.sites if site not in shared]
    unused = {
        f: sharing.reuse_parameter(layout)
        for f, layout in models.items()
        if sharing.never_reuses(layout, own_sites)
    }
    for site in own_sites:
        site.settings.pop((site.callee and unused.get(site.callee)) or "", None)
    for function, layout in models.items():
        writer = ClassWriter(
            editors[function.module], speller, layout, remainders[layout], shared, unused.get(function)
        )
        writer.write(classes[function])
    freed = {function.name for function in models if not function.owner}
    RootWriter(survey, effects, editors, speller, shared, freed).write(
        {layout: remainders[layout] for layout in holders}
    )

    roots = dict.fromkeys(site.callee for layout in holders for site in layout.sites if site.callee)
    forms = [_form(root, True, _KNOWN, classes[root]) for root in roots]
    survey.project.with_texts(texts := editors.results())  # raises if any of it does not parse
    return texts, forms or _plain_variables(survey)


def _class_names(survey: Survey, editors: Editors, models: dict[Function, Layout]) -> dict[Function, str]:
    taken = (
        {name for module in survey.project.modules.values() for name in naming.identifiers(module.tree)}
        if models
        else set()
    )
    classes = {}
    for function in models:
        classes[function] = (
            function.owner.name if function.owner else names.class_name(function, taken - {function.name})
        )
        taken.add(classes[function])
        for module, alias in survey.functions.imports_of(function):
            editors[module].replace(alias, ast.unparse(ast.alias(classes[function], alias.asname)))
    return classes


def _plain_variables(survey: Survey) -> list[ModelForm]:
    """The form of a program whose variables are all made once, outside its steps."""
    makers = (
        survey.support_calls("variable", "get_variable")[:1]
        if any(not holder.owner for holder in survey.holders)
        else []
    )
    return [
        ModelForm(module.path, "variables", True, "they are made once, outside the steps")
        for module, _ in makers
    ]
