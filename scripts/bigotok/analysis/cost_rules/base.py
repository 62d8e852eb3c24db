"""The interface of a cost rule: a way of charging for the same stored calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bigotok.analysis.summary import SummaryRow
from bigotok.calls.prices import Price

USD = "US$"


class Usage(NamedTuple):
    calls: pd.DataFrame
    tokens_in: np.ndarray  # of each call, in the study's measure
    tokens_out: np.ndarray
    price: Price | None


@dataclass(frozen=True)
class CostRule:
    """A cost rule's name in reports, its unit, and its two ways to compute a cost (NaN when unknown)."""

    title: str
    unit: str
    of_calls: Callable[[Usage], np.ndarray]  # each call's cost
    of_summary: Callable[[SummaryRow], float]  # the mean cost of an item, where the calls are not at hand
