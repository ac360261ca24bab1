"""Names for models and their layers, taken from the user's own."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Collection

from transforms import naming
from transforms.refine.declared.functions import Function, words
from transforms.refine.declared.sites import SCOPES, Role, Site, opened_by, opening

# The attributes of keras.Model and of tf2_support.NamedModel that a layer might be named after.
RESERVED = words(
    """activity_regularizer add_loss add_metric add_variable add_weight autocast build built call compile
    compiled compiled_loss compiled_metrics compute_dtype compute_loss compute_mask compute_metrics
    count_params distribute_strategy dtype dtype_policy evaluate export fit history input input_dtype
    input_spec inputs jit_compile layers loss losses metrics metrics_names metrics_variables name
    name_scope non_trainable_variables non_trainable_weights optimizer output outputs path predict
    quantize run_eagerly save scope steps_per_execution summary supports_jit supports_masking test_step
    train_step trainable trainable_variables trainable_weights variable_dtype variable_scope variables
    weights"""
)
_VERBS = re.compile(r"^(build|create|make|get|define|construct|add|compute|apply)_(?=[a-z])")
_MODEL_WORDS = ("model", "net", "network", "layer", "block", "unit", "module", "head", "coder", "classifier")
_KINDS = {
    "Dense": "dense",
    "FullyConnected": "dense",
    "BatchNormalization": "norm",
    "BatchNorm": "norm",
    "LayerNorm": "norm",
    "Repeat": "repeated",
    "Stack": "stack",
}
_TRANSIENT = re.compile(r"(net|x|y|h|out|output|outputs|hidden|inputs?|layer|_)\d*|[a-z]")


def model_name(function: Function) -> str:
    """`encoder` for `_build_encoder`; `loss_model` for `build_loss`."""
    if function.owner:
        return "model"
    plain = function.name.strip("_")
    name = _VERBS.sub("", plain)
    return name if name == plain or name.lower().endswith(_MODEL_WORDS) else f"{name}_model"


def class_name(function: Function, taken: Collection[str]) -> str:
    name = "".join(word[:1].upper() + word[1:] for word in model_name(function).split("_"))
    return naming.first_free([name, f"{name}Model", f"{name}Network"], taken)


def label(site: Site) -> str | None:
    """The name of the site's scope or variable."""
    is_variable = site.role is Role.VARIABLE
    return _spelled(site.settings.get("name") or site.settings.get(0) if is_variable else site.scope_name)


def _scope_label(function: Function, site: Site) -> str | None:
    blocks = (outer for outer in function.around(site.call) if opened_by(function.module, outer) in SCOPES)
    return next((_spelled(next(iter(opening(block).args), None)) for block in blocks), None)


def _spelled(expr: ast.expr | None) -> str | None:
    """A name for the text, without what is formatted into it."""
    match expr:
        case (
            ast.Constant(str(text))
            | ast.BinOp(ast.Constant(str(text)))
            | ast.Call(ast.Attribute(ast.Constant(str(text)), "format"))
            | ast.JoinedStr([ast.Constant(str(text)), *_])
        ):
            words = re.sub(r"%\w+|\{.*?\}", "", text.strip("/").rpartition("/")[2]).strip("_-")
            return naming.identifier(words).lower() if words else None
    return None


def kind(function: Function, site: Site) -> str:
    if site.callee:
        return model_name(site.callee)
    if site.role is Role.CELL:
        return "layer" if "KeptLayer" in ast.unparse(site.call.func) else "cell"
    if site.role is Role.VARIABLE:
        is_added = isinstance(getattr(function.module.parents[site.call], "op", None), ast.Add)
        return "bias" if is_added else "kernel"
    class_word = site.class_name.rpartition(".")[2]
    return _KINDS.get(class_word) or ("deconv" if "Transpose" in class_word else "conv")


def target(function: Function, site: Site) -> str | None:
    """The name of what the site gives, if that says something."""
    match function.module.parents[site.call]:
        case ast.Assign([ast.Name(name) | ast.Attribute(_, name)]):
            is_telling = site.is_value or not _TRANSIENT.fullmatch(name)
            return name.lstrip("_") if is_telling else None
    return None


def attribute_names(function: Function, sites: list[Site], taken: Collection[str]) -> dict[Site, str]:
    """Sites with one name are numbered: conv1, conv2. One in a loop is named in the singular."""

    def plain(site: Site) -> str:
        wishes = [label(site), None if site.callee else target(function, site)][:: -1 if site.is_value else 1]
        return next(filter(None, wishes), kind(function, site))

    def wish(site: Site) -> tuple[str, bool]:
        name, scope = plain(site), _scope_label(function, site)
        alike = {_scope_label(function, other) for other in sites if plain(other) == name}
        if scope and (len(alike) > 1 or name in RESERVED) and not name.startswith(scope):
            name = f"{scope}_{name}"
        if name in RESERVED or name in taken or (len(name) == 1 and site.role is not Role.VARIABLE):
            name += "_variable" if site.role is Role.VARIABLE else "_layer"
        return name, any(isinstance(outer, ast.For) for outer in function.around(site.call))

    wishes = {site: wish(site) for site in sites}
    counts, seen = Counter(wishes.values()), Counter[tuple[str, bool]]()
    names: dict[Site, str] = {}
    used = {*taken, *RESERVED}
    for site, (name, is_in_loop) in wishes.items():
        seen[name, is_in_loop] += 1
        if counts[name, is_in_loop] > 1:
            name += "_" * name[-1].isdigit() + str(seen[name, is_in_loop])
        while (attribute := plural(name, site) if is_in_loop else name) in used:
            name = f"other_{name}"
        names[site] = name
        used.add(attribute)
    return names


def plural(name: str, site: Site) -> str:
    is_countable = (site.is_value or site.callee) and not name.endswith(("s", "x", "dense"))
    return (
        f"{name}s"
        if is_countable and not name[-1].isdigit()
        else f"{name}_{'list' if site.role is Role.VARIABLE else 'layers'}"
    )
