"""Arranges the sections of a graph as plain code, functions or classes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .dice import when
from .recipe import Recipe
from .text import block, function, graph_names, lines, listed, paragraphs, spelled


@dataclass
class Layout:
    """How the code that runs the graph builds it and gets at it."""

    build: list[str]  # a piece for each section, or one for all
    given: list[str]  # names that were made outside, and stay locals there
    holder: str | None = None  # the variable that holds the other names
    access: str = "{}"
    classes: Callable[[str], str] | None = None  # their text, given more methods
    methods: list[str] = field(default_factory=list)

    def spell(self, text: str) -> str:
        return spelled(text, lambda name: name if name in self.given else self.access.format(name))

    def handles(self, text: str) -> list[str]:
        """The variables that a function with this text has to be given."""
        owners = (name if name in self.given else self.holder or name for name in graph_names(text))
        return list(dict.fromkeys(owners))

    def finish(self, recipe: Recipe) -> None:
        if self.classes:
            recipe.define("models", self.classes(paragraphs(*self.methods)))


def lay_out(recipe: Recipe, given: list[str], sections: Mapping[str, str], rest: str) -> Layout:
    """`rest` is all the text that uses the graph afterwards."""
    kind = recipe.dice.pick(
        "layout",
        *["plain"] * 2,
        "stages",
        "tuple",
        "dict",
        "namedtuple",
        "class",
        "class",
        "methods",
        "subclass",
    )
    if kind == "plain":
        return Layout([spelled(text) for text in sections.values()], given)
    if kind == "stages":
        return _stages(recipe, given, sections, rest)
    inside = graph_names(*sections.values())
    taken = [name for name in given if name in inside]
    wanted = [name for name in graph_names(rest) if name not in given]
    if kind in ("tuple", "dict", "namedtuple"):
        return _builder(recipe, kind, given, taken, wanted, paragraphs(*sections.values()))

    def classes(more: str) -> str:
        if kind == "class":
            kept = [name for name in taken if f"self.{name}" in more]
            body = spelled(
                paragraphs(*sections.values()), lambda name: f"self.{name}" if name in wanted else name
            )
            start = function("__init__", ["self", *taken], *(f"self.{name} = {name}" for name in kept), body)
            return block("class Model(object)", paragraphs(start, more))
        return _split_classes(kind, taken, sections, more)

    return Layout([f"model = Model({listed(*taken)})"], given, "model", "model.{}", classes)


def on_self(text: str) -> str:
    return spelled(text, "self.{}".format)


def _stages(recipe: Recipe, given: list[str], sections: Mapping[str, str], rest: str) -> Layout:
    known, build, texts = list(given), [], list(sections.values())
    for index, (name, text) in enumerate(sections.items()):
        later = graph_names(*texts[index + 1 :], rest)
        taken = [each for each in graph_names(text) if each in known]
        results = [each for each in graph_names(text) if each not in known and each in later]
        known += results
        body = lines(spelled(text), when(results, f"return {listed(*results)}"))
        recipe.define("models", function(f"build_{name}", taken, body))
        build.append(f"{listed(*results)}{' = ' * bool(results)}build_{name}({listed(*taken)})")
    return Layout(build, given)


def _builder(
    recipe: Recipe, kind: str, given: list[str], taken: list[str], wanted: list[str], body: str
) -> Layout:
    call = f"build_graph({listed(*taken)})"
    if kind == "tuple":
        result, layout = f"return {listed(*wanted)}", Layout([f"{listed(*wanted)} = {call}"], given)
    elif kind == "namedtuple":
        recipe.define("models", f'GraphOps = collections.namedtuple("GraphOps", {wanted})')
        result = f"return GraphOps({listed(*(f'{name}={name}' for name in wanted))})"
        layout = Layout([f"nodes = {call}"], given, "nodes", "nodes.{}")
    else:
        results = {
            "literal": f"return {{{listed(*(f'{name!r}: {name}' for name in wanted))}}}",
            "keywords": f"return dict({listed(*(f'{name}={name}' for name in wanted))})",
            "items": lines("spec = {}", *(f"spec[{name!r}] = {name}" for name in wanted), "return spec"),
        }
        result = recipe.dice.one_of("dict", results)
        layout = Layout([f"spec = {call}"], given, "spec", 'spec["{}"]')
    recipe.define("models", function("build_graph", taken, spelled(body), result))
    return layout


def _split_classes(kind: str, taken: list[str], sections: Mapping[str, str], more: str) -> str:
    keep = [f"self.{name} = {name}" for name in taken]
    calls = [f"self._build_{name}()" for name in sections]
    methods = {name: function(f"_build_{name}", ["self"], on_self(text)) for name, text in sections.items()}
    if kind == "methods":
        start = function("__init__", ["self", *taken], *keep, *calls)
        return block("class Model(object)", paragraphs(start, *methods.values(), more))
    own = [methods.pop(name) for name in ("network", "loss")]
    base = paragraphs(
        function("__init__", ["self"], "self.loss = None", "self.train_op = None"),
        function("build", ["self"], *calls),
        *(function(f"_build_{name}", ["self"], "raise NotImplementedError") for name in ("network", "loss")),
        *methods.values(),
        more,
    )
    start = function("__init__", ["self", *taken], "super(Model, self).__init__()", *keep, "self.build()")
    derived = block("class Model(BaseModel)", paragraphs(start, *own))
    return f"{block('class BaseModel(object)', base)}\n\n\n{derived}"
