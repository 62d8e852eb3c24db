"""The interface of a cost rule: a way of charging for the same stored calls."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from bigotok.calls.prices import PRICED_PARTS, Price
from bigotok.scoring.method import measured_tokens

if TYPE_CHECKING:
    from bigotok.analysis.summary import SummaryRow

USD = "US$"
COUNTS = ("tokens_in", "tokens_out", *PRICED_PARTS, "chars_in", "chars_out", "repeats_prompt", "repeats")


class Usage(NamedTuple):
    """What a cost rule charges for."""

    counts: Mapping[str, np.ndarray]  # each of COUNTS, for each call; NaN where unknown
    measure: str
    price: Price | None

    def measured(self, side: Literal["in", "out"]) -> np.ndarray:
        """Each call's input or output tokens, in the study's measure."""
        return np.asarray(measured_tokens(self.counts, side, self.measure))

    @property
    def weights(self) -> np.ndarray:
        """How much each call counts towards its item: under `repeats: N`, an Nth."""
        return np.asarray(1 / np.nan_to_num(self.counts["repeats"], nan=1))


@dataclass(frozen=True)
class CostRule:
    """A cost rule's name in reports, its unit, and how it finds a cost in each kind of table (NaN when unknown)."""

    title: str
    unit: str
    of_calls: Callable[[Usage], np.ndarray]  # each call's cost
    of_summary: Callable[["SummaryRow"], float]  # the mean cost of an item, where the calls are not at hand
    item_columns: tuple[str, ...]  # whose sum is an item's cost, in a user's table of per-item results

    @property
    def scale(self) -> int:
        """The number of items for which costs are shown, since money for one is too small to read."""
        return 1000 if self.unit == USD else 1

    def number(self, cost: float) -> str:
        """An item's cost in the unit that is shown, to three significant digits, or in whole tokens or cents."""
        cost *= self.scale
        digits = max(0, 2 - math.floor(math.log10(abs(cost)))) if abs(cost) > 1e-12 else 0
        if self.unit == USD and 0.1 <= abs(cost) < 100:
            return f"${cost:.{max(2, digits)}f}".removesuffix("0" * (digits > 2))
        number = f"{cost:z,.{digits}f}"
        return "$" * (self.unit == USD) + (number.rstrip("0").rstrip(".") if digits else number)

    def amount(self, cost: float) -> str:
        return f"{self.number(cost)} {'per 1000 items' if self.unit == USD else self.unit}"

    def each(self, cost: float) -> str:
        """An item's cost, in words that say so."""
        return self.amount(cost) + " an item" * (self.unit != USD)
