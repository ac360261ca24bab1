"""Writes random TF1 training programs, each tiny and with exactly one trajectory.

The parts are those that TF1 repositories use, whether or not tflift migrates them. Left out are only TF's
random ops, constructs in which TF1 races with itself, and gradients that are zero but for rounding.

A part is Python text with two marks. `$name` is a piece of the graph that other parts may use, which
`layouts` spells as a local, an attribute or an item. `&name` is a setting, which `modules` spells as a
constant or a flag. Programs print what is to be compared on lines that begin with RESULT.
"""

from .dice import Dice
from .estimators import write_estimator
from .modules import write_modules
from .recipe import Recipe
from .scripts import write_script

__all__ = ["Dice", "generate"]


def generate(dice: Dice) -> dict[str, str]:
    """The sources of a program by path. It starts at train.py."""
    recipe = Recipe(dice)
    (write_estimator if recipe.driver == "estimator" else write_script)(recipe)
    return write_modules(recipe)
