"""A strategy with all of its settings fixed, and the name that it gives its cells."""

import re
from collections.abc import Collection, Mapping

from bigotok.benchmarks.dataset import Turn
from bigotok.calls.thinking import EFFORTS, THINK_ON
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import digest
from bigotok.strategies import STRATEGIES, custom
from bigotok.strategies.base import Strategy

_SUFFIX = re.compile(r"_(?:([a-z]+)(\d[\d.]*)|think)$")
_SHORT = {"temperature": "t"}


class Variant(Frozen):
    name: str
    strategy: str
    settings: dict[str, int | float]
    think: int | None = None  # None leaves it to the model
    effort: str | None = None  # likewise
    output_format: str | None = None  # its `response_format`, `tools` and `tool_choice`, as a JSON object
    source: custom.Source | None = None  # for a strategy of the user's own

    @property
    def definition(self) -> Strategy:
        declared = custom.load(self.strategy, self.source) if self.source else STRATEGIES[self.strategy]
        return declared.sampled if declared.is_single_call and "p" in self.settings else declared

    @property
    def formula(self) -> str:
        """Its token formula. Only the author of a function knows how many of its calls think."""
        return self.definition.formula_with(None if self.is_users_function else self.think)

    @property
    def k(self) -> int:
        return int(self.settings.get("k", 0))

    @property
    def p(self) -> int:
        return int(self.settings.get("p", 1))

    @property
    def is_users_function(self) -> bool:
        return bool(self.source and self.source.is_function)

    @property
    def messages(self) -> tuple[Turn, ...] | None:
        """The turns that it sends as they are written, if it has `messages`."""
        return self.source.messages if self.source else None

    @property
    def may_sample(self) -> bool:
        """Whether its replies may depend on the seed. A user's function can sample with no setting for it."""
        return "temperature" in self.settings or self.is_users_function

    @property
    def family(self) -> str:
        """A name that is equal for variants that make the same calls, or the first few of them."""
        name = f"{self.definition.same_calls_as or self.strategy}_k{self.k}_t{self.settings.get('temperature', 0):g}"
        if self.think is not None:
            name += f"_think{self.think}"
        if self.effort:
            name += f"_{self.effort}"
        if self.output_format:
            name += f"_{digest(self.output_format)[:8]}"
        return name


def join_name(strategy: str, chosen: Mapping[str, float]) -> str:
    """A variant's name from the settings that the study chose: cot_sc with p = 5 and k = 2 is `cot_sc5_k2`."""
    suffixes = (
        "_think" if (key, value) == ("think", THINK_ON) else f"_{_SHORT.get(key, key)}{value:g}"
        for key, value in chosen.items()
        if key != "p"
    )
    return f"{strategy}{chosen.get('p', '')}{''.join(suffixes)}"


def split_name(name: str, known: Collection[str] = STRATEGIES) -> tuple[str, dict[str, str]]:
    """The reverse of `join_name`."""
    settings: dict[str, str] = {}
    if name not in known and (effort := re.fullmatch(f"(.+)_effort_({'|'.join(EFFORTS)})", name)):
        name = effort[1]
        settings = {"effort": effort[2]}
    while name not in known and name.rstrip("0123456789") not in known and (suffix := _SUFFIX.search(name)):
        key = next((long for long, short in _SHORT.items() if short == suffix[1]), suffix[1] or "think")
        name = name[: suffix.start()]
        settings = {key: suffix[2] or "on", **settings}
    if name not in known and (chains := re.fullmatch(r"(.*\D)(\d+)", name)):
        return chains[1], {"p": chains[2], **settings}
    return name, settings
