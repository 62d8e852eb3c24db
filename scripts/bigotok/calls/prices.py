"""The dated price list."""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat

from bigotok.files.frozen import Frozen
from bigotok.files.yaml_document import Document

# The counts that may have a price of their own, in the order in which `Price.cost` takes them.
PRICED_PARTS = ("tokens_cached", "tokens_reasoning", "tokens_cache_write")


class Price(Frozen):
    """A model's prices, in US$ per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None  # as `input`, unless given
    reasoning: NonNegativeFloat | None = None  # as `output`, unless given
    cache_write: NonNegativeFloat | None = None  # as `input`, unless given

    def cost(self, tokens_in: Any, tokens_out: Any, cached: Any = 0, reasoning: Any = 0, cache_write: Any = 0) -> Any:
        """Return the cost in US$ of counts that are numbers or arrays.

        `tokens_in` includes the cache's reads and writes, and `tokens_out` includes the reasoning.
        """
        cache_discount = 0 if self.cached_input is None else self.input - self.cached_input
        write_premium = 0 if self.cache_write is None else self.cache_write - self.input
        reasoning_premium = 0 if self.reasoning is None else self.reasoning - self.output
        input_cost = tokens_in * self.input - cached * cache_discount + cache_write * write_premium
        return (input_cost + tokens_out * self.output + reasoning * reasoning_premium) / 1e6


class _PriceFile(Frozen):
    date: datetime.date
    source: str | None = None
    models: dict[str, Any]


@dataclass(frozen=True)
class Prices:
    date: datetime.date
    models: dict[str, Price]

    def find(self, name: str) -> Price | None:
        """Return the price that is listed under the name, ignoring case, punctuation and publisher."""
        by_bare_name = {bare_name(listed): price for listed, price in self.models.items()}
        return by_bare_name.get(bare_name(name))


def bare_name(name: str) -> str:
    """Strip the publisher, case and punctuation from a name, so that Qwen/Qwen2.5-14B equals "Qwen 2.5 14B"."""
    return re.sub(r".*/|[^a-z0-9.]", "", name.lower())


def read_prices(file: Path) -> Prices:
    """Read a price list, such as data/prices.yaml."""
    document = Document(file)
    listed = document.check(_PriceFile, (), document.data)
    models = {name: document.check(Price, ("models", name), entry) for name, entry in listed.models.items()}
    return Prices(listed.date, models)
