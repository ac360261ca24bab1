"""Turns a recipe's definitions into files: settings, modules, and the ways to import TensorFlow."""

import ast
import re

from .dice import when
from .recipe import HOMES, Recipe
from .text import block, lines

_SETTING = re.compile(r"&(\w+)")
_FLAG_TYPES = {int: "integer", float: "float", str: "string"}
# What tf_upgrade_v2 moves to compat.v1, of the names that these programs use.
_UPGRADED = re.compile(
    r"\btf\.(?=(placeholder\w*|\w*Session|\w*variable_scope|get_variable|\w+_variables\w*|\w+_collection|assign\w*"
    r"|GraphKeys|AUTO_REUSE|ConfigProto|reset_default_graph|make_template|layers|losses|metrics|summary|app"
    r"|train\.(\w+Optimizer|\w+_decay|Saver|\w+global_step|Supervisor))\b)"
)


def write_modules(recipe: Recipe) -> dict[str, str]:
    dice = recipe.dice
    setting = _define_settings(recipe)
    texts = {
        home: _SETTING.sub(lambda match: _spell_setting(setting, match[1]), "\n\n\n".join(definitions))
        for home, definitions in recipe.definitions.items()
        if definitions
    }
    spread = dice.pick("modules", "one", "one", "several", "package")
    if spread == "one":
        return {"train.py": _with_imports(recipe, "\n\n\n".join(texts.values()), "")}

    style = dice.pick("own_imports", "from", "from", "module", "star")
    package = "project." * (spread == "package")
    defined = {home: _top_level_names(text) for home, text in texts.items()}
    files = {"project/__init__.py": ""} if package else {}
    for home, text in texts.items():
        imports = []
        for other in (other for other in HOMES[: HOMES.index(home)] if other in texts):
            mention = re.compile(rf"(?<![\w.\"'/])({'|'.join(defined[other])})\b(?!=)")
            if not (used := sorted(set(mention.findall(text)))):
                continue
            if style == "module":
                imports.append(f"from project import {other}" if package else f"import {other}")
                text = mention.sub(rf"{other}.\1", text)
            else:
                imports.append(f"from {package}{other} import {'*' if style == 'star' else ', '.join(used)}")
        folder = "project/" if package and home != "train" else ""
        files[f"{folder}{home}.py"] = _with_imports(recipe, text, lines(*imports))
    return files


def _spell_setting(form: str, name: str) -> str:
    return form.format(name) if form else name.upper()


def _define_settings(recipe: Recipe) -> str:
    """Returns the format of a setting's expression, which is empty for constants."""
    items = recipe.settings.items()
    kind = recipe.dice.pick("settings", "constants", "constants", "flags", "argparse", "class")
    form, text = {
        "constants": ("", lines(*(f"{name.upper()} = {value!r}" for name, value in items))),
        "class": (
            "Config.{}",
            block("class Config(object)", *(f"{name} = {value!r}" for name, value in items)),
        ),
        "flags": (
            "FLAGS.{}",
            lines(
                "flags = tf.app.flags",
                *(
                    f'flags.DEFINE_{_FLAG_TYPES[type(value)]}("{name}", {value!r}, "")'
                    for name, value in items
                ),
                "FLAGS = flags.FLAGS",
            ),
        ),
        "argparse": (
            "args.{}",
            lines(
                "parser = argparse.ArgumentParser()",
                *(
                    f'parser.add_argument("--{name}", type={type(value).__name__}, default={value!r})'
                    for name, value in items
                ),
                "args = parser.parse_args()",
            ),
        ),
    }[kind]
    recipe.define("config", text)
    return form


def _top_level_names(text: str) -> list[str]:
    names = []
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.append(statement.name)
        elif isinstance(statement, ast.Assign):
            names += [node.id for node in ast.walk(statement.targets[0]) if isinstance(node, ast.Name)]
    return names


def _with_imports(recipe: Recipe, text: str, own: str) -> str:
    dice = recipe.dice
    style = dice.pick("tensorflow", *["tf"] * 4, "compat.v1", "upgraded", "full_name", "aliases")
    slim = dice.one_of(
        "slim",
        {
            "import": "import tensorflow.contrib.slim as slim",
            "from": "from tensorflow.contrib import slim",
            "assigned": when(style != "compat.v1", "slim = tf.contrib.slim"),
        },
    )
    more = [slim] if re.search(r"\bslim\.", text) else []
    if style in ("compat.v1", "aliases"):
        for name in sorted(set(re.findall(r"\btf\.contrib\.(\w+)", text))):
            more.insert(0, f"from tensorflow.contrib import {name} as contrib_{name}")
        text = text.replace("tf.contrib.", "contrib_")
    if style == "aliases":
        for name in sorted(set(re.findall(r"\btf\.(layers|nn|losses)\.", text))):
            more.append(f"{name} = tf.{name}")
            text = text.replace(f"tf.{name}.", f"{name}.")
    elif style == "upgraded":
        text = _UPGRADED.sub("tf.compat.v1.", text)
    tensorflow = "import tensorflow as tf"
    if style == "compat.v1":
        tensorflow = "import tensorflow.compat.v1 as tf"
        more += ["tf.disable_v2_behavior()"] * ("RESULT" in text and "tf." in text)
    header = lines(
        *(f"import {name}" for name in ("argparse", "collections", "os") if re.search(rf"\b{name}\.", text)),
        when(re.search(r"\bnp\.", text), "import numpy as np"),
        when(re.search(r"\btf\.", lines(text, *more)), tensorflow),
        *(line for line in more if "import " in line),
        own,
        *(line for line in more if "import " not in line),
    )
    source = f"{header}\n\n\n{text}\n".lstrip()
    if style == "full_name":
        source = re.sub(r"\btf\.", "tensorflow.", source.replace(" as tf\n", "\n"))
    return source
