"""What a cell did on each item: whether it was right, and what it cost under each rule."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules.base import COUNTS
from bigotok.analysis.costs import call_costs
from bigotok.analysis.summary import SummaryRow
from bigotok.files import parquet
from bigotok.files.paths import Paths

_CALL_COLUMNS = ["item_id", "repeats", *COUNTS]


@dataclass(frozen=True)
class Outcomes:
    """A cell's per-item results, sorted by item id. Every call is charged: the filter is not applied."""

    items: pd.Index
    subtasks: pd.Categorical
    correct: np.ndarray  # from 0 to 1; NaN with no score
    costs: pd.DataFrame  # a column for each rule
    latency: np.ndarray | None = None  # seconds, if every item's is known

    def without(self, items: Collection[str]) -> "Outcomes":
        kept = ~self.items.isin(items)
        subtasks = self.subtasks[kept].remove_unused_categories()
        costs, latency = self.costs[kept].reset_index(drop=True), None if self.latency is None else self.latency[kept]
        return Outcomes(self.items[kept], subtasks, self.correct[kept], costs, latency)


def scored_in_all(outcomes: Sequence[Outcomes]) -> list[Outcomes]:
    """The outcomes without any item that lacks a score in one of them."""
    unscored = {item for own in outcomes for item in own.items[np.isnan(own.correct)]}
    return [own.without(unscored) if unscored else own for own in outcomes]


def read_outcomes(paths: Paths, row: SummaryRow) -> Outcomes:
    """Read the per-item results of the cell in this row of the summary."""
    table, stamp = parquet.read(paths.cell(row.id), ["item_id", "subtask", "correct", "latency"])
    items = table.to_pandas().set_index("item_id").sort_index()
    calls = parquet.read(paths.filtered(row.id), _CALL_COLUMNS)[0].to_pandas().reindex(columns=_CALL_COLUMNS)
    costs = call_costs(calls, stamp["method"]["measure"], row.price)
    owners = items.index.get_indexer(calls.item_id)
    totals = pd.DataFrame({rule: np.bincount(owners, costs[rule], len(items)) for rule in costs})
    return Outcomes(items.index, pd.Categorical(items.subtask), items.correct.to_numpy(float), totals, latencies(items))


def latencies(items: pd.DataFrame) -> np.ndarray | None:
    return items.latency.to_numpy(float) if "latency" in items and items.latency.notna().all() else None
