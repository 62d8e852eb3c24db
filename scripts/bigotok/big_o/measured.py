"""A strategy's observed input, output and calls in each cell, with their sampling noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

# A summary table has no per-item tokens, so its noise is assumed from these.
_PROMPT_ERROR = 0.03  # the relative error of what a sweep adds to a prompt
_REPLY_SPREAD = 0.8  # the standard deviation of one reply's length, over its mean
_REPLY_DRIFT = 0.02  # of the mean reply from cell to cell, which no number of items removes: replies imitate exemplars
_ASSUMED_ITEMS = 100


class Estimate(NamedTuple):
    """A value with its standard error, which one-sided t tests compare with a bound."""

    value: float
    error: float
    degrees_of_freedom: float

    def is_above(self, bound: float, confidence: float) -> bool:
        quantile = special.stdtrit(min(self.degrees_of_freedom, 1e9), confidence)
        return bool(self.value - quantile * self.error > bound)

    def is_below(self, bound: float, confidence: float) -> bool:
        return self._replace(value=-self.value).is_above(-bound, confidence)


@dataclass(frozen=True)
class Measurement:
    """The mean of one quantity, such as input tokens, in each of a strategy's cells."""

    name: str
    means: np.ndarray
    covariance: np.ndarray  # of the means
    degrees_of_freedom: float

    def weighted_sum(self, weights: np.ndarray) -> float:
        return float(weights @ self.means)

    def estimate(self, weights: np.ndarray, relative_to: float = 1) -> Estimate:
        """Return a weighted sum of the means, as a multiple of `relative_to`, with its standard error."""
        variance = max(0, weights @ self.covariance @ weights)
        error = float(np.sqrt(variance))
        return Estimate(self.weighted_sum(weights) / relative_to, error / abs(relative_to), self.degrees_of_freedom)


def measurements_of(cells: pd.DataFrame, items: Mapping[str, pd.DataFrame]) -> list[Measurement]:
    """Return the cells' tokens, and their calls if each cell makes a whole number of them.

    Input and output are kept apart where both are known, since prompts have far less noise than replies.
    `items` has each cell's per-item rows, indexed by item, under MODEL/BENCHMARK/STRATEGY.
    """
    cell_ids = [f"{cell.model}/{cell.benchmark}/{cell.strategy}" for cell in cells.itertuples()]
    tables = [items[cell_id] for cell_id in cell_ids if cell_id in items]
    is_paired = len(tables) == len(cell_ids) and _have_the_same_items(tables)
    has_input_and_output = cells[["tokens_in", "tokens_out"]].notna().all(axis=None)
    columns = ("tokens_in", "tokens_out") if has_input_and_output else ("tokens_total",)

    if is_paired:
        measurements = [_with_observed_noise(tables, column) for column in columns]
    else:
        measurements = [_with_assumed_noise(cells, column) for column in columns]
    if cells.calls.notna().all() and (cells.calls == cells.calls.round()).all():
        no_noise = np.zeros((len(cells), len(cells)))
        measurements.append(Measurement("calls", cells.calls.to_numpy(float), no_noise, math.inf))
    return measurements


def _have_the_same_items(tables: Sequence[pd.DataFrame]) -> bool:
    """Whether the tables list the same items, and enough of them to show their noise."""
    first = tables[0]
    return len(first) > 2 and all(table.index.equals(first.index) for table in tables)


def _with_observed_noise(tables: Sequence[pd.DataFrame], column: str) -> Measurement:
    values = np.array([table[column] for table in tables], float)  # (cell, item)
    n_items = values.shape[1]
    covariance = np.atleast_2d(np.cov(values)) / n_items
    return Measurement(column, values.mean(1), covariance, n_items - 1)


def _with_assumed_noise(cells: pd.DataFrame, column: str) -> Measurement:
    means = cells[column].to_numpy(float)
    prompt_error = _PROMPT_ERROR * (means - 0.9 * means.min())

    quotes_replies = (cells.calls > cells.p).any()  # a chain of several calls has replies in its later prompts
    if column != "tokens_in" or quotes_replies:
        n_items = cells.n_items.to_numpy(float, na_value=_ASSUMED_ITEMS)
        reply_error = np.hypot(_REPLY_DRIFT, _REPLY_SPREAD / np.sqrt(n_items)) * means
    else:
        reply_error = np.zeros(len(cells))
    variances = np.hypot(prompt_error, reply_error) ** 2
    return Measurement(column, means, np.diag(variances), math.inf)
