"""A model's price, and the dated price list."""

import datetime
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from bigotok.files.frozen import Frozen
from bigotok.files.yaml_document import Document

# The counts that may have a price of their own, in the order in which `Price.cost` takes them.
PRICED_PARTS = ("tokens_cached", "tokens_reasoning", "tokens_cache_write")
FLEX_SHARE = 0.5  # of the price, which OpenAI charges for a call that its flex tier served
HOURLY_KEYS = ("per_hour", "input_per_second", "output_per_second")
WRITE_MARKUP = 1.25  # what OpenAI and Anthropic charge for a cache write, as a multiple of the price of input


class Price(Frozen):
    """A model's prices in US$ per million tokens, or its machine's for an hour with the tokens that it serves."""

    input: NonNegativeFloat | None = None
    output: NonNegativeFloat | None = None
    cached_input: NonNegativeFloat | None = None  # as `input`, unless given. By the hour, 0 says that it takes no time
    reasoning: NonNegativeFloat | None = None  # as `output`, unless given
    cache_write: NonNegativeFloat | None = None
    per_hour: PositiveFloat | None = None
    input_per_second: PositiveFloat | None = None  # a local model's are measured, unless they are given
    output_per_second: PositiveFloat | None = None
    cache_hit_rate: float | None = Field(default=None, ge=0, le=1)  # the model's; by default, the one that is seen

    @model_validator(mode="after")
    def _one_whole_form(self) -> Self:
        stated = self.model_dump(exclude_none=True)
        needed = ["input", "output"]
        if stated.keys() & HOURLY_KEYS:
            if by_token := [key for key in (*needed, "reasoning", "cache_write") if key in stated]:
                raise ValueError(f"a price is by the token or by the hour; remove `{by_token[0]}`, or the hourly keys")
            if self.cached_input:
                raise ValueError("by the hour, `cached_input` can only be 0, which says that it takes no time")
            needed = list(HOURLY_KEYS) if self.input_per_second or self.output_per_second else ["per_hour"]
        if missing := [key for key in needed if key not in stated]:
            raise ValueError(f"the key '{missing[0]}' is missing. Add it; see docs/money.md")
        return self

    @property
    def lacks_throughput(self) -> bool:
        return bool(self.per_hour) and not self.input_per_second

    def cost(self, tokens_in: Any, tokens_out: Any, cached: Any = 0, reasoning: Any = 0, cache_write: Any = 0) -> Any:
        """Return the cost in US$ of counts that are numbers or arrays. By the hour, it is the cost at full load.

        `tokens_in` includes the cache's reads and writes, and `tokens_out` includes the reasoning.
        """
        if self.input is None or self.output is None:
            tokens_read = tokens_in if self.cached_input is None else tokens_in - cached
            reading_seconds = tokens_read / (self.input_per_second or math.nan)
            writing_seconds = tokens_out / (self.output_per_second or math.nan)
            return (reading_seconds + writing_seconds) * self.per_hour / 3600
        cache_discount = 0 if self.cached_input is None else self.input - self.cached_input
        write_price = WRITE_MARKUP * self.input if self.cache_write is None else self.cache_write
        reasoning_premium = 0 if self.reasoning is None else self.reasoning - self.output
        input_cost = tokens_in * self.input - cached * cache_discount + cache_write * (write_price - self.input)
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
