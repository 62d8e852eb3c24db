"""A strategy's observed input, output and calls in each cell, with their sampling noise."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

# With summary rows alone: the relative error of what a sweep adds to a prompt, and of one reply's length.
_PROMPT_ERROR = 0.03
_REPLY_SPREAD = 0.8
_ASSUMED_ITEMS = 100
_REPLY_DRIFT = 0.02  # of the mean reply from cell to cell, which no number of items removes: replies imitate exemplars


@dataclass(frozen=True)
class Side:
    """One measure of a strategy's cells, such as input tokens."""

    name: str
    means: np.ndarray
    covariance: np.ndarray  # of the means
    freedom: float

    def combined(self, weights: np.ndarray) -> tuple[float, float]:
        """A weighted sum of the means, and its standard error."""
        return float(weights @ self.means), float(np.sqrt(max(0, weights @ self.covariance @ weights)))


def sides(cells: pd.DataFrame, items: Mapping[str, pd.DataFrame]) -> list[Side]:
    """Input and output apart where they are known, since prompts have far less noise than replies; and the calls.

    `items` has each cell's per-item rows, indexed by item, under MODEL/BENCHMARK/STRATEGY.
    """
    own = [items.get(f"{cell.model}/{cell.benchmark}/{cell.strategy}") for cell in cells.itertuples()]
    known = [table for table in own if table is not None]
    paired = len(known) == len(own) and len(known[0]) > 2 and all(table.index.equals(known[0].index) for table in known)
    apart = cells[["tokens_in", "tokens_out"]].notna().all(axis=None)
    found = []
    for column in ("tokens_in", "tokens_out") if apart else ("tokens_total",):
        if paired:
            values = np.array([table[column] for table in known], float)
            covariance = np.atleast_2d(np.cov(values)) / values.shape[1]
            found.append(Side(column, values.mean(1), covariance, values.shape[1] - 1))
        else:
            found.append(_assumed(cells, column))
    if cells.calls.notna().all() and (cells.calls == cells.calls.round()).all():
        found.append(Side("calls", cells.calls.to_numpy(float), np.zeros((len(cells),) * 2), np.inf))
    return found


def _assumed(cells: pd.DataFrame, column: str) -> Side:
    means = cells[column].to_numpy(float)
    replies = np.hypot(_REPLY_DRIFT, _REPLY_SPREAD / np.sqrt(cells.n_items.to_numpy(float, na_value=_ASSUMED_ITEMS)))
    quotes_replies = (cells.calls > cells.p).any()
    errors = _PROMPT_ERROR * (means - 0.9 * means.min()), replies * means * (column != "tokens_in" or quotes_replies)
    return Side(column, means, np.diag(np.hypot(*errors) ** 2), np.inf)
