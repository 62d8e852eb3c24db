"""A strategy with all of its settings fixed, and the name that it gives its cells."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Turn
from bigotok.calls.thinking import EFFORTS, THINK_ON
from bigotok.errors import BigotokError, unknown
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import digest
from bigotok.strategies import STRATEGIES, custom
from bigotok.strategies.base import Strategy

_SUFFIX = re.compile(r"_(?:(?P<key>[a-z]+)(?P<value>\d[\d.]*)|think)$")  # _k2, _t0.7, _think512, or a bare _think
_SHORT_KEYS = {"temperature": "t"}
_LONG_KEYS = {short: key for key, short in _SHORT_KEYS.items()}


class Variation(NamedTuple):
    draw: int
    wording: int


class Variant(Frozen):
    """A strategy with a value for each of its settings, such as `cot_sc5_k2`."""

    name: str
    strategy: str
    settings: dict[str, int | float]
    think: int | None = None  # None leaves it to the model
    effort: str | None = None  # likewise
    output_format: str | None = None  # its `response_format`, `tools` and `tool_choice`, as a JSON object
    source: custom.Source | None = None  # for a strategy of the user's own
    draws: tuple[int, ...] = (0,)  # of the exemplars; 0 is the benchmark's own
    title: str | None = None  # in tables and figures, if the study gives one

    @property
    def variations(self) -> list[Variation]:
        """The ways in which each item is put. They are one strategy, whose results are means over them."""
        wordings = len(self.source.wordings) if self.source else 0
        return [Variation(draw, wording) for draw in self.draws for wording in range(wordings or 1)]

    @property
    def definition(self) -> Strategy:
        declared = custom.load(self.strategy, self.source) if self.source else STRATEGIES[self.strategy]
        return declared.sampled if declared.is_single_call and "p" in self.settings else declared

    @property
    def formula(self) -> str:
        """The variant's token formula. A user's function keeps its own, as only its author knows which calls think."""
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
        """The turns that are sent as they are written, for a strategy that is given as `messages`."""
        return self.source.messages if self.source else None

    @property
    def log(self) -> str | None:
        """What it takes from a log: the `request`, or the `reply` too. None for any other strategy."""
        return self.source.log if self.source else None

    @property
    def may_sample(self) -> bool:
        """Whether its replies may depend on the seed. A user's function can sample with no setting for it."""
        return "temperature" in self.settings or self.is_users_function

    @property
    def family(self) -> str:
        """A name that is equal for variants that make the same calls, or the first few of them."""
        strategy = self.definition.same_calls_as or self.strategy
        temperature = self.settings.get("temperature", 0)
        name = f"{strategy}_k{self.k}_t{temperature:g}"
        if self.think is not None:
            name += f"_think{self.think}"
        if self.effort:
            name += f"_{self.effort}"
        if self.output_format:
            name += f"_{digest(self.output_format)[:8]}"
        if self.draws != (0,):
            name += f"_draw{digest(self.draws)[:8]}"
        return name


def join_name(strategy: str, chosen: Mapping[str, float]) -> str:
    """A variant's name from the settings that the study chose: cot_sc with p = 5 and k = 2 is `cot_sc5_k2`."""
    parts = [setting_in_name(key, f"{value:g}") for key, value in chosen.items() if key != "p"]
    return f"{strategy}{chosen.get('p', '')}{''.join(parts)}"


def setting_in_name(key: str, value: str) -> str:
    """A setting as it is appended to a name, such as `_k2`, `_t0.7` or `_effort_low`."""
    if key == "think" and value == str(THINK_ON):
        return "_think"
    if key == "effort" and value in EFFORTS:
        return f"_effort_{value}"
    return f"_{_SHORT_KEYS.get(key, key)}{value}"


def read_settings(text: str) -> dict[str, str]:
    """Return the values in a summary's `settings`, such as `k=8 p=5`, by name."""
    return dict(re.findall(r"(\w+)=(\S+)", text))


def split_name(name: str, strategies: Collection[str] = STRATEGIES) -> tuple[str, dict[str, str]]:
    """Return the strategy and the settings in a variant's name: `cot_sc5_k2` gives cot_sc, with p = 5 and k = 2.

    Settings are taken off the end of the name until one of `strategies` is left.
    """
    if name in strategies:
        return name, {}
    settings: dict[str, str] = {}
    if effort := re.fullmatch(f"(.+)_effort_({'|'.join(EFFORTS)})", name):
        name = effort[1]
        settings = {"effort": effort[2]}
    while suffix := _SUFFIX.search(name):
        without_p = name.rstrip("0123456789")
        if name in strategies or without_p in strategies:
            break
        key = suffix["key"] or "think"
        settings = {_LONG_KEYS.get(key, key): suffix["value"] or "on", **settings}
        name = name[: suffix.start()]
    with_p = re.fullmatch(r"(.*\D)(\d+)", name)
    if with_p and name not in strategies:
        return with_p[1], {"p": with_p[2], **settings}
    return name, settings


def pairs_with_both(mine: str, base: str, cells: Sequence[tuple[str, str, str]]) -> list[tuple[str, str]]:
    """Return the models and benchmarks that have both strategies. Raises an error if there are none."""
    strategies = {strategy for _, _, strategy in cells}
    for name in (mine, base):
        if name not in strategies:
            raise BigotokError(unknown("strategy", name, strategies))
    if mine == base:
        raise BigotokError(f"{mine} would be compared with itself. Name two strategies.")
    pairs = [(model, benchmark) for model, benchmark, strategy in cells if strategy == mine]
    pairs = [pair for pair in pairs if (*pair, base) in cells]
    if not pairs:
        raise BigotokError(f"no model and benchmark has both {mine} and {base}. Run them on the same ones.")
    return pairs
