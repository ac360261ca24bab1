"""Writes a program that builds its own graph, and spreads its loop over functions and methods."""

import re
from textwrap import indent

from .dice import when
from .inputs import graph_inputs
from .layouts import Layout, lay_out, on_self
from .loops import Loop, session_loop, slim_loop
from .losses import objective
from .networks import forward
from .recipe import Recipe
from .text import block, function, graph_names, lines, listed, paragraphs
from .training import optimization

# The loop's own variables, which a routine is given if it reads them.
_LOOP_VARIABLES = ("sess", "step", "writer", "train_key", "test_key")


def write_script(recipe: Recipe) -> None:
    dice = recipe.dice
    inputs = graph_inputs(recipe)
    sections = {"inputs": inputs.graph, "network": forward(recipe), "loss": objective(recipe)}
    training = optimization(recipe)
    sections["training"] = training.graph
    start = dice.pick("start", "module", "main", "main", "app.run")
    resumes = start == "main" and recipe.driver != "supervisor" and dice.one_in(4, "run_twice")
    loop = session_loop(recipe, inputs, training, resumes) if recipe.runs_itself else slim_loop(recipe)

    outside, given = None, []
    if dice.one_in(3, "inputs_outside"):
        outside = sections.pop("inputs")
        given = graph_names(outside)
    if loop.graph and dice.one_in(2, "extras_in_model"):
        sections["extras"], loop.graph = loop.graph, ""
    # What the loop adds to the graph for itself stays in locals, as the inputs from outside do.
    given += [name for name in graph_names(loop.graph) if name not in graph_names(*sections.values(), *given)]
    rest = lines(loop.graph, loop.code, *(routine.body for routine in loop.routines))
    layout = lay_out(recipe, given, sections, rest)
    code = _place_loop(recipe, layout, loop, inputs.is_fed)
    layout.finish(recipe)

    body = paragraphs(outside and layout.spell(outside), *layout.build, layout.spell(loop.graph), code)
    graph = dice.pick("graph", *[when(not resumes, "default")] * 2, "as_default", "reset")
    if graph == "as_default":
        body = block("with tf.Graph().as_default()", body)
    elif graph == "reset":
        body = lines("tf.reset_default_graph()", body)
    write_start(recipe, start, body, times=2 if resumes else 1)


def write_start(recipe: Recipe, start: str, body: str, times: int = 1) -> None:
    if start == "module":
        recipe.define("train", body)
        return
    recipe.define("train", function("main", ["_"] * (start == "app.run"), body))
    call = "tf.app.run()" if start == "app.run" else lines(*["main()"] * times)
    recipe.define("train", block('if __name__ == "__main__"', call))


def _place_loop(recipe: Recipe, layout: Layout, loop: Loop, is_fed: bool) -> str:
    dice = recipe.dice
    rest = graph_names(loop.code, *(routine.body for routine in loop.routines))
    method = when(layout.classes and not set(rest) & set(layout.given), "method")
    home = dice.pick(
        "loop_in", "place", "place", "function", *[method and when(recipe.runs_itself, method)] * 2
    )
    place = dice.pick(
        "steps_in", "place", "place", "closure", when(home != "method", "function"), method, method
    )
    code, closures = loop.code, []
    for routine in loop.routines:
        variables = [name for name in _LOOP_VARIABLES if re.search(rf"(?<![\w.$]){name}\b", routine.body)]
        variables += ["batch_x", "batch_y"] * (is_fed and routine.name == "train_step")
        body = lines(routine.body, f"return {routine.result}")
        call = f"{routine.result} = {routine.name}({listed(*variables)})"
        if place == "place":
            call = routine.body
        elif place == "closure":
            closures.append(function(routine.name, variables, body))
        elif place == "method":
            layout.methods.append(function(routine.name, ["self", *variables], on_self(body)))
            call = call.replace(" = ", f" = {'self' if home == 'method' else 'model'}.")
        else:
            variables += layout.handles(body)
            recipe.define("models", function(routine.name, variables, layout.spell(body)))
            call = f"{routine.result} = {routine.name}({listed(*variables)})"
        code = _substituted(code, routine.name, call)
    code = paragraphs(*closures, code)
    if home == "method":
        layout.methods.append(function("fit", ["self"], on_self(code)))
        return "model.fit()"
    if home == "function":
        handles = layout.handles(lines(*(f"${name}" for name in rest)))
        recipe.define("train", function("run_training", handles, layout.spell(code)))
        return f"run_training({listed(*handles)})"
    return layout.spell(code)


def _substituted(code: str, name: str, text: str) -> str:
    return re.sub(rf"(?m)^( *)<{name}>$", lambda match: indent(text, match[1]), code)
