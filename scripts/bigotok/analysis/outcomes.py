"""Per-item results: whether a cell was right on each item, and what that cost under each rule.

Verdicts, the race, the gate and validation all work on this type. It needs no pandas, which a GPU job lacks.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.analysis import ballots
from bigotok.analysis.ballots import Ballots
from bigotok.analysis.cost_rules import call_costs
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.calls.prices import Price
from bigotok.files import parquet
from bigotok.files.paths import Paths

ITEM_COLUMNS = ["item_id", "subtask", "correct", "latency", "answer", *ballots.COLUMNS, ballots.WEIGHTS]
CALL_COLUMNS = ["item_id", *COUNTS]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A cell's per-item results, sorted by item id. Every call is charged: the filter is not applied."""

    items: np.ndarray  # their ids
    subtasks: np.ndarray
    correct: np.ndarray  # from 0 to 1; NaN with no score
    costs: Mapping[str, np.ndarray]  # by cost rule; NaN where unknown
    latency: np.ndarray | None = None  # seconds, if every item's is known
    ballot_table: pa.Table | None = None  # each voting reply's answer, and whether that is right
    # By cost rule, the part of a vote's cost that is paid once however many chains it has. No entry stands for none.
    fixed_costs: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls, scored: pa.Table, calls: pa.Table, measure: str, price: Price | None, active_parameters: float | None
    ) -> Self:
        """The outcomes of scored items, with the costs of their calls."""
        scored = scored.sort_by("item_id")
        correct = parquet.floats(scored, "correct")
        item_of_call = np.asarray(pc.index_in(calls["item_id"], scored["item_id"].combine_chunks()))

        def item_costs(usage: Usage) -> dict[str, np.ndarray]:
            return {rule: np.bincount(item_of_call, shares, len(scored)) for rule, shares in call_costs(usage).items()}

        usage = usage_in(calls, measure, price)._replace(active_parameters=active_parameters)
        costs = item_costs(usage)
        if len(calls) == len(scored):  # any chains came from one call, as with OpenAI's `n`
            fixed_costs = item_costs(usage.of_input())
        else:
            fixed_costs = {"prompt_once": costs["prompt_once"] - costs["output"]}
        return cls(
            items=np.asarray(scored["item_id"]),
            subtasks=np.asarray(scored["subtask"]),
            correct=correct,
            costs=costs,
            latency=if_all_known(parquet.floats(scored, "latency")),
            ballot_table=_ballot_table(scored, correct),
            fixed_costs=fixed_costs,
        )

    @cached_property
    def ballots(self) -> Ballots | None:
        """The answers of each item's voting replies, or None if they are not known."""
        return None if self.ballot_table is None else Ballots.of(self.ballot_table)

    def costs_of_chains(self, rule: str, count: int) -> np.ndarray:
        """What each item would cost with only this many of its chains."""
        assert self.ballots is not None
        fixed = self.fixed_costs.get(rule, 0.0)
        cost_of_all_chains = self.costs[rule] - fixed
        return np.asarray(fixed + cost_of_all_chains * count / self.ballots.chains.clip(1))

    def has_items_of(self, other: "Outcomes") -> bool:
        return self.items is other.items or np.array_equal(self.items, other.items)

    def without(self, items: Collection[str]) -> "Outcomes":
        kept = np.array([item not in items for item in self.items], bool)
        return Outcomes(
            items=self.items[kept],
            subtasks=self.subtasks[kept],
            correct=self.correct[kept],
            costs={rule: costs[kept] for rule, costs in self.costs.items()},
            latency=None if self.latency is None else self.latency[kept],
            ballot_table=None if self.ballot_table is None else self.ballot_table.filter(kept),
            fixed_costs={rule: costs[kept] for rule, costs in self.fixed_costs.items()},
        )


def _ballot_table(scored: pa.Table, correct: np.ndarray) -> pa.Table | None:
    """The items' ballots. Imported results may have only each item's answer, or not even that."""
    if "ballots" in scored.column_names and scored["ballots"].null_count < len(scored):
        return scored.select([name for name in (*ballots.COLUMNS, ballots.WEIGHTS) if name in scored.column_names])
    if scored["answer"].null_count < len(scored):
        return ballots.sole_ballots(scored["answer"].to_pylist(), correct.tolist())
    return None


def usage_in(calls: pa.Table, measure: str, price: Price | None = None) -> Usage:
    """The counts in an Arrow table of calls. `costs.usage_of` does the same for a pandas frame."""
    return Usage({name: parquet.floats(calls, name) for name in COUNTS}, measure, price)


def read_outcomes(paths: Paths, cell_id: str, price: Price | None = None) -> Outcomes:
    """Read a cell's per-item results from a results folder."""
    scored, stamp = parquet.read(paths.cell(cell_id), ITEM_COLUMNS)
    calls, _ = parquet.read(paths.filtered(cell_id), CALL_COLUMNS)
    return Outcomes.of(scored, calls, stamp["method"]["measure"], price, stamp["labels"].get("active_parameters"))


def scored_in_all(cells: Sequence[Outcomes]) -> list[Outcomes]:
    """The cells' outcomes without any item that lacks a score in one of them."""
    unscored = {item for outcomes in cells for item in outcomes.items[np.isnan(outcomes.correct)]}
    return [outcomes.without(unscored) if unscored else outcomes for outcomes in cells]


def on_shared_items(cells: Sequence[Outcomes]) -> list[Outcomes]:
    """The cells' outcomes on the items that all of them have."""
    if all(outcomes.has_items_of(cells[0]) for outcomes in cells):
        return list(cells)
    shared = set.intersection(*(set(outcomes.items) for outcomes in cells))
    return [outcomes.without(set(outcomes.items) - shared) for outcomes in cells]


def if_all_known(values: np.ndarray) -> np.ndarray | None:
    return None if np.isnan(values).any() else values
