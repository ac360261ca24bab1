"""Named random choices."""

import random
from collections.abc import Mapping


class Dice:
    """Each choice depends only on the seed, its name and its options, so one can be pinned or added alone."""

    def __init__(self, seed: int, pinned: Mapping[str, str] | None = None) -> None:
        self.seed = seed
        self.pinned = dict(pinned or {})
        self.chosen: dict[str, str] = {}
        self.plainest: dict[str, str] = {}

    def pick(self, name: str, *options: str | None) -> str:
        """The first option is the plainest. None is not on offer, and a repeated option is likelier."""
        offered = [option for option in options if option is not None]
        draw = random.Random(f"{self.seed} {name}").random()
        pinned = self.pinned.get(name, "")
        self.chosen[name] = pinned if pinned in offered else offered[int(draw * len(offered))]
        self.plainest[name] = offered[0]
        return self.chosen[name]

    def one_of(self, name: str, texts: Mapping[str, str | None]) -> str:
        """Picks a key, and returns its text."""
        offered = {key: text for key, text in texts.items() if text is not None}
        return offered[self.pick(name, *offered)]

    def one_in(self, count: int, name: str) -> bool:
        return self.pick(name, *["no"] * (count - 1), "yes") == "yes"

    def unusual(self) -> dict[str, str]:
        return {name: option for name, option in self.chosen.items() if option != self.plainest[name]}


def when(condition: object, text: str) -> str | None:
    """An option, or a line of code, that is there only on a condition."""
    return text if condition else None
