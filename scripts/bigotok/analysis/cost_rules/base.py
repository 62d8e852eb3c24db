"""The interface of a cost rule: a way of charging for the same stored calls."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from bigotok.calls.prices import PRICED_PARTS, Price
from bigotok.scoring.method import measured_tokens

if TYPE_CHECKING:
    from bigotok.analysis.summary_row import SummaryRow

USD = "US$"
TFLOPS = "TFLOPs"
COUNTS = ("tokens_in", "tokens_out", *PRICED_PARTS, "chars_in", "chars_out", "repeats_prompt", "repeats", "cost_usd")


class Usage(NamedTuple):
    """What a cost rule charges for."""

    counts: Mapping[str, np.ndarray]  # each of COUNTS, for each call; NaN where unknown
    measure: str
    price: Price | None
    active_parameters: float | None = None  # billions

    def measured(self, side: Literal["in", "out"]) -> np.ndarray:
        """Each call's input or output tokens, in the study's measure."""
        return np.asarray(measured_tokens(self.counts, side, self.measure))

    def of_input(self) -> "Usage":
        """Return the usage that these calls would have had with no output."""
        no_output = dict.fromkeys(("tokens_out", "tokens_reasoning", "chars_out"), np.zeros(len(self.weights)))
        return self._replace(counts={**self.counts, **no_output})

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
    cure: str = "Set the model's `tokenizer`, or the study's `measure: chars4`"  # for costs that are not known

    @property
    def compares_models(self) -> bool:
        """Whether a cost means the same for any model. A token does not."""
        return self.unit in (USD, TFLOPS)

    @property
    def scale(self) -> float:
        """What an item's cost is multiplied by to be shown: money is for 1000 items, and FLOPs are in trillions."""
        return {USD: 1000, TFLOPS: 1e-12}.get(self.unit, 1)

    @property
    def heading(self) -> str:
        """The unit in which an item's cost is shown, as the heading of a column or an axis."""
        if self.unit == USD:
            return "US$ per 1000 items"
        capitalised = self.unit[0].upper() + self.unit[1:]
        return f"{capitalised} an item"

    def number(self, cost: float) -> str:
        """An item's cost as it is shown, with no unit after it: `759` or `$1.20`."""
        return self._rounded(cost * self.scale)

    def amount(self, cost: float) -> str:
        """An item's cost with its unit: `759 tokens` or `$1.20 per 1000 items`."""
        unit = "per 1000 items" if self.unit == USD else self.unit
        return f"{self.number(cost)} {unit}"

    def each(self, cost: float) -> str:
        """An item's cost, in words that say so: `759 tokens an item` or `$1.20 per 1000 items`."""
        return self.amount(cost) if self.unit == USD else f"{self.amount(cost)} an item"

    def total(self, cost: float) -> str:
        """The cost of many items together, with its unit."""
        return self._rounded(cost) if self.unit == USD else self.amount(cost)

    def _rounded(self, value: float) -> str:
        """The value to three significant digits, or in whole tokens or cents."""
        magnitude = abs(value)
        decimals = max(0, 2 - math.floor(math.log10(magnitude))) if magnitude > 1e-12 else 0
        if self.unit == USD and 0.1 <= magnitude < 100:  # cents are always written: $0.50, and not $0.5
            return f"${value:.3f}".removesuffix("0") if decimals > 2 else f"${value:.2f}"
        text = f"{value:z,.{decimals}f}"
        if decimals:
            text = text.rstrip("0").rstrip(".")
        return f"${text}" if self.unit == USD else text
