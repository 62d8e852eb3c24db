"""Per-item results: whether a cell was right on each item, and what that cost under each rule.

Verdicts, the race, the gate and validation all work on this type. It needs no pandas, which a GPU job lacks.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.analysis.cost_rules import call_costs
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.calls.prices import Price
from bigotok.files import parquet
from bigotok.files.paths import Paths

_BALLOTS = ["ballots", "ballots_correct"]
ITEM_COLUMNS = ["item_id", "subtask", "correct", "latency", *_BALLOTS]
CALL_COLUMNS = ["item_id", *COUNTS]


@dataclass(frozen=True)
class Outcomes:
    """A cell's per-item results, sorted by item id. Every call is charged: the filter is not applied."""

    items: np.ndarray  # their ids
    subtasks: np.ndarray
    correct: np.ndarray  # from 0 to 1; NaN with no score
    costs: Mapping[str, np.ndarray]  # by cost rule; NaN where unknown
    latency: np.ndarray | None = None  # seconds, if every item's is known
    ballots: pa.Table | None = None  # each voting reply's answer, and whether that is right

    @classmethod
    def of(cls, scored: pa.Table, calls: pa.Table, measure: str, price: Price | None) -> Self:
        """The outcomes of scored items, with the costs of their calls."""
        scored = scored.sort_by("item_id")
        usage = usage_in(calls, measure, price)
        owners = np.asarray(pc.index_in(calls["item_id"], scored["item_id"].combine_chunks()))
        return cls(
            items=np.asarray(scored["item_id"]),
            subtasks=np.asarray(scored["subtask"]),
            correct=parquet.floats(scored, "correct"),
            costs={rule: np.bincount(owners, shares, len(scored)) for rule, shares in call_costs(usage).items()},
            latency=if_all_known(parquet.floats(scored, "latency")),
            ballots=scored.select(_BALLOTS) if "ballots" in scored.column_names else None,
        )

    def has_items_of(self, other: "Outcomes") -> bool:
        return np.array_equal(self.items, other.items)

    def without(self, items: Collection[str]) -> "Outcomes":
        kept = np.array([item not in items for item in self.items], bool)
        return Outcomes(
            items=self.items[kept],
            subtasks=self.subtasks[kept],
            correct=self.correct[kept],
            costs={rule: costs[kept] for rule, costs in self.costs.items()},
            latency=None if self.latency is None else self.latency[kept],
            ballots=None if self.ballots is None else self.ballots.filter(kept),
        )


def usage_in(calls: pa.Table, measure: str, price: Price | None = None) -> Usage:
    return Usage({name: parquet.floats(calls, name) for name in COUNTS}, measure, price)


def read_outcomes(paths: Paths, cell_id: str, price: Price | None = None) -> Outcomes:
    """Read a cell's per-item results from a results folder."""
    scored, stamp = parquet.read(paths.cell(cell_id), ITEM_COLUMNS)
    calls, _ = parquet.read(paths.filtered(cell_id), CALL_COLUMNS)
    return Outcomes.of(scored, calls, stamp["method"]["measure"], price)


def scored_in_all(cells: Sequence[Outcomes]) -> list[Outcomes]:
    """The cells' outcomes without any item that lacks a score in one of them."""
    unscored = {item for outcomes in cells for item in outcomes.items[np.isnan(outcomes.correct)]}
    return [outcomes.without(unscored) if unscored else outcomes for outcomes in cells]


def if_all_known(values: np.ndarray) -> np.ndarray | None:
    return None if np.isnan(values).any() else values
