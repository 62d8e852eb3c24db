"""A study's `strategies` list, with its sweeps expanded and its cells named."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field, NonNegativeInt

from bigotok.errors import unknown
from bigotok.frozen import Frozen
from bigotok.strategies import STRATEGIES
from bigotok.strategies.base import Strategy
from bigotok.study.document import Document, Place

_SUFFIX = re.compile(r"_([a-z]+)(\d[\d.]*)$")
_SHORT = {"temperature": "t"}  # in cells' names


class Variant(Frozen):
    """A strategy with all of its settings fixed."""

    name: str
    strategy: str
    settings: dict[str, int | float]

    @property
    def definition(self) -> Strategy:
        return STRATEGIES[self.strategy]

    @property
    def k(self) -> int:
        return int(self.settings.get("k", 0))

    @property
    def p(self) -> int:
        return int(self.settings.get("p", 1))

    @property
    def family(self) -> str:
        """Variants of one family make the same calls, or the first few of them."""
        source = self.definition.same_calls_as or self.strategy
        return f"{source}_k{self.k}_t{self.settings.get('temperature', 0):g}"


class _Settings(Frozen):
    k: NonNegativeInt | None = None
    p: int | None = Field(default=None, ge=1, le=1000)
    temperature: float | None = Field(default=None, gt=0, le=2)
    confidence: float | None = Field(default=None, gt=0.5, lt=1)
    window: int | None = Field(default=None, ge=2, le=1000)


def split_name(name: str) -> tuple[str, dict[str, str]]:
    """`cot_sc5_k2` is cot_sc with p = 5 and k = 2."""
    settings: dict[str, str] = {}
    while name.rstrip("0123456789") not in STRATEGIES and (suffix := _SUFFIX.search(name)):
        key = next((long for long, short in _SHORT.items() if short == suffix[1]), suffix[1])
        name, settings = name[: suffix.start()], {key: suffix[2], **settings}
    if name not in STRATEGIES and (chains := re.fullmatch(r"(.*\D)(\d+)", name)):
        return chains[1], {"p": chains[2], **settings}
    return name, settings


def read_variants(document: Document, place: Place, entries: Any, default_k: int) -> list[tuple[Place, Variant]]:
    if not isinstance(entries, list):
        raise document.error(place, "expected a list, such as [vanilla_io, fewshot_cot].")
    variants = []
    for index, entry in enumerate(entries):
        here = (*place, index)
        if not isinstance(entry, str | dict):
            raise document.error(here, "expected a strategy's name, or {NAME: {k: [0, 1, 2]}}.")
        for name, sweep in ({entry: None} if isinstance(entry, str) else entry).items():
            variants += [(here, v) for v in _expand(document, (*here, name), name, sweep, default_k)]
    return variants


def _expand(document: Document, place: Place, name: str, sweep: Any, default_k: int) -> list[Variant]:
    kind, named = split_name(name)
    if kind not in STRATEGIES:
        valid = [n + ("5" if "p" in s.settings else "") for n, s in STRATEGIES.items()]
        raise document.error(place[:-1], unknown("strategy", name, valid))
    if not isinstance(sweep, dict | None):
        raise document.error(place, f"expected settings, such as {{{name}: {{k: [0, 1, 2]}}}}.")
    defaults = STRATEGIES[kind].settings
    axes = {key: value if isinstance(value, list) else [value] for key, value in (sweep or {}).items()}
    for key in [*named, *axes]:
        if key not in defaults:
            problem = unknown(f"setting of {kind}", key, defaults) if defaults else f"{kind} has no settings."
            raise document.error((*place, key), problem)
        if key in axes and (key in named or not axes[key] or None in axes[key]):
            raise document.error((*place, key), f"give {key} once, with at least one value.")
    if "p" in defaults and "p" not in named | axes:
        raise document.error(place, f"{kind} needs its number of chains: {kind}5, or {{{kind}: {{p: [3, 5]}}}}.")
    variants = []
    for values in itertools.product(*axes.values()):
        given = document.check(_Settings, place, named | dict(zip(axes, values, strict=True)))
        chosen = given.model_dump(exclude_none=True)
        settings = {**defaults, **({"k": default_k} if "k" in defaults else {}), **chosen}
        variants.append(Variant(name=_label(kind, chosen), strategy=kind, settings=settings))
    return variants


def _label(kind: str, chosen: Mapping[str, float]) -> str:
    suffixes = (f"_{_SHORT.get(key, key)}{value:g}" for key, value in chosen.items() if key != "p")
    return f"{kind}{chosen.get('p', '')}{''.join(suffixes)}"
