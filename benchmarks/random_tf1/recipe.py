"""The choices that several parts of a program depend on, and the definitions that the parts add."""

from .dice import Dice, when
from .text import lines

# A module may use those before it.
HOMES = ("config", "data_loader", "ops", "networks", "models", "train")
WIDTH, HIDDEN, OUTPUTS, VOCABULARY = 16, 5, 3, 11
SESSIONS = ("session", "interactive", "monitored", "supervisor")


class Recipe:
    def __init__(self, dice: Dice) -> None:
        pick = dice.pick
        self.dice = dice
        self.definitions: dict[str, list[str]] = {home: [] for home in HOMES}
        self.settings: dict[str, float | str] = {"batch_size": 8, "num_steps": 6, "model_dir": "run"}

        self.driver = pick("driver", *["session"] * 4, *SESSIONS, "slim", "estimator", "estimator")
        self.runs_itself = self.driver in SESSIONS
        self.graph_is_final = self.driver not in ("session", "interactive")
        self.task = pick("task", "regression", "classes", "classes", "one_hot", "multilabel")
        self.stem = pick("stem", "none", "none", "convolution", "embedding", "rnn", "embedding_rnn")
        self.has_tokens = self.stem.startswith("embedding")
        self.family = pick(
            "layers",
            *["tf.layers", "slim", "get_variable", "Variable"] * 2,
            *["contrib.layers", "layer_objects", "own_classes", "keras"],
        )
        self.has_named_variables = self.family not in ("Variable", "keras")
        self.sharing = pick(
            "sharing",
            *["none"] * 3,
            when(self.has_named_variables and self.runs_itself, "evaluation_copy"),
            when(self.has_named_variables, "two_views"),
            when(self.has_named_variables, "towers"),
        )
        # Two copies that update the same statistics in one run would race.
        once = self.sharing in ("none", "evaluation_copy")
        self.norm = pick(
            "norm",
            *["none"] * 3,
            *[when(once, "tf.layers"), when(once, "slim")] * 2,
            when(once, "in_place"),
            when(once, "by_hand"),
            when(self.sharing == "none", "by_average"),
            "layer_norm",
        )
        self.has_update_ops = self.norm in ("tf.layers", "slim")
        feedable = self.runs_itself and self.sharing != "evaluation_copy"
        self.switch = pick("switch", "python", when(feedable, "placeholder"), when(feedable, "default"))
        self.regularizer = pick(
            "regularizer",
            *["none"] * 2,
            when(self.has_named_variables, "argument"),
            when(self.family in ("get_variable", "Variable", "own_classes"), "collection"),
            "variables",
        )

    def define(self, home: str, text: str) -> None:
        if (definition := lines(text)) not in self.definitions[home]:
            self.definitions[home].append(definition)
