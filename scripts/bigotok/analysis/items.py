"""The item table: a row for each cell and item, with its score, its costs, its answers and its cluster.

Everything that decides reads it, whether the results are a run's, an import's or a user's. It is held cell by cell,
and needs no pandas, which a race's generation job lacks.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.analysis.ballots import BALLOT_COLUMNS, Ballots
from bigotok.analysis.chance import chance
from bigotok.analysis.reviews import REVIEW_COLUMNS, Reviews
from bigotok.analysis.summary_row import SummaryRow
from bigotok.benchmarks.dataset import NO_REFERENCE
from bigotok.files.parquet import floats

ITEM_COLUMNS = [
    "item_id", "subtask", "cluster", "gold", "options", "correct", "correct_low", "correct_high", "refused", "flag",
    "calls_cut_off", "latency", "answer", "completion_ids", "correct_by_repeat", "in_prose", *BALLOT_COLUMNS,
    *REVIEW_COLUMNS,
]  # fmt: skip
_RARELY = 0.05  # the share of JSON answers in prose up to which a cell's replies are said to parse as they stand
VARIATION_COLUMNS = ["correct_by_variation", "tokens_by_variation"]  # each item has a list


class Bounded(NamedTuple):
    """Each item's score or cost as it stands, and the least and the most that it can be if it is not known."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    floor: float = 0.0  # the least that an item which was not run could have
    ceiling: float = 1.0  # and the most

    @classmethod
    def exactly(cls, values: np.ndarray, floor: float = 0.0, ceiling: float = 1.0) -> Self:
        return cls(values, values, values, floor, ceiling)

    @property
    def is_unknown(self) -> np.ndarray:
        return np.asarray(self.low < self.high)

    def plus(self, other: "Bounded") -> "Bounded":
        return Bounded(*map(add, self, other))

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Return this with the same change made to its three arrays."""
        return self._replace(value=change(self.value), low=change(self.low), high=change(self.high))


@dataclass(frozen=True, eq=False)
class Rows:
    """One cell's rows of the item table, sorted by item. Every call is charged: the filter is not applied.

    An item that the cell *failed*, as by a prompt that is too long, scores 0. What the measurement left *unknown*, such
    as a missing grade or count, has a range.
    """

    cell: SummaryRow  # its names, and what is known of it as a whole
    ids: np.ndarray
    subtasks: np.ndarray  # None where the source has none
    clusters: np.ndarray  # a number, which is equal for items that are not independent
    golds: np.ndarray
    score: Bounded  # from 0 to 1
    costs: Mapping[str, Bounded]  # by cost rule; NaN if no item's is known
    failures: np.ndarray  # why the cell failed the item; None for the others
    is_ungraded: np.ndarray
    is_capped: np.ndarray  # a reply was cut off at a cap that the study did not choose
    in_prose: np.ndarray  # the share of its repeats whose JSON had to be dug out of other text; NaN if it has no JSON
    latency: np.ndarray  # seconds; NaN where unknown
    calls: np.ndarray  # the ids of the item's completions, as one text; None where they are not known
    ballots: Ballots | None  # None if the answers are not known
    shared_costs: Mapping[str, np.ndarray]  # by cost rule, the part that a vote pays once for all of its chains
    by_variation: np.ndarray  # the score and the tokens, by (item, 2, draw or wording); none unless there are several
    reviews: Reviews | None = None  # if there are any, they and not the scores say how two cells differ

    @classmethod
    def of(
        cls,
        cell: SummaryRow,
        scored: pa.Table,
        costs: Mapping[str, Bounded] | None = None,
        shared_costs: Mapping[str, np.ndarray] | None = None,
    ) -> "Rows":
        """Make the rows from a table with `item_id`, `correct` and any more of `ITEM_COLUMNS`, and its items' costs."""
        ids = _texts(scored, "item_id")
        subtasks = _texts(scored, "subtask", default="all")
        golds = _texts(scored, "gold")
        failures = _texts(scored, "refused")
        failures[[NO_REFERENCE in flag for flag in _texts(scored, "flag", default="")]] = NO_REFERENCE
        correct = np.where(failures.astype(bool), 0, floats(scored, "correct"))
        if math.isnan(cell.chance):
            cell = replace(cell, chance=chance(golds, floats(scored, "options"), subtasks))
        if math.isnan(cell.partly_right):
            cell = replace(cell, partly_right=percent_partly_right(_scores_of_runs(scored)))

        has_calls = "completion_ids" in scored.column_names
        score = _bounded_scores(scored, correct)
        is_capped = (floats(scored, "calls_cut_off") > 0) & (cell.default_cap > 0)
        rows = cls(
            cell=cell,
            ids=ids,
            subtasks=subtasks,
            clusters=clusters_of(scored),
            golds=golds,
            score=score,
            costs=costs or {},
            failures=failures,
            is_ungraded=np.isnan(correct),
            is_capped=is_capped,
            in_prose=floats(scored, "in_prose"),
            latency=floats(scored, "latency"),
            calls=np.array(pc.binary_join(scored["completion_ids"], " ") if has_calls else [None] * len(ids), object),
            ballots=Ballots.of(scored, correct),
            shared_costs=shared_costs or {},
            by_variation=_by_variation(scored),
            reviews=Reviews.of(scored, failures.astype(bool), is_capped & score.is_unknown),
        )
        return rows.take(np.asarray(pc.sort_indices(scored["item_id"])))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, places: np.ndarray) -> "Rows":
        """Return the rows at these indexes, or where this mask is true."""
        arrays: dict[str, Any] = {name: part[places] for name, part in vars(self).items() if name in _ARRAYS}
        return replace(
            self,
            **arrays,
            score=self.score.map(lambda values: values[places]),
            costs={rule: costs.map(lambda values: values[places]) for rule, costs in self.costs.items()},
            ballots=self.ballots and self.ballots.take(places),
            reviews=self.reviews and self.reviews.take(places),
            shared_costs={rule: costs[places] for rule, costs in self.shared_costs.items()},
        )

    @property
    def accuracy(self) -> float:
        """In percent, as the scores stand. An item with no grade counts as wrong."""
        return 100 * float(self.score.value.mean())

    def cost(self, rule: str) -> float:
        """Return the mean cost of an item."""
        return float(self.costs[rule].value.mean())

    @cached_property
    def has_unknowns(self) -> bool:
        return any(column.is_unknown.any() for column in (self.score, *self.costs.values()))

    def at_worst(self) -> "Rows":
        """Return the rows with every unknown score at its lowest, and every unknown cost at its highest."""
        costs = {rule: cost._replace(value=cost.high, low=cost.high) for rule, cost in self.costs.items()}
        return replace(self, score=Bounded.exactly(self.score.low), costs=costs)

    def at_best(self) -> "Rows":
        """Return the rows with every unknown score at its highest, and every unknown cost at its lowest."""
        costs = {rule: cost._replace(value=cost.low, high=cost.low) for rule, cost in self.costs.items()}
        return replace(self, score=Bounded.exactly(self.score.high), costs=costs)

    @property
    def parses_as_it_stands(self) -> bool:
        """Whether the cell answers in JSON, and hardly ever with other text around it."""
        shares = self.in_prose[~np.isnan(self.in_prose)]
        return bool(len(shares) and shares.mean() <= _RARELY)

    def in_place_of(self, baseline: "Rows") -> "Rows":
        """Return the rows as they would score in the program that now reads the baseline's replies to the same items.

        If those parse as they stand, it does not dig JSON out of prose, and so such an answer is wrong.
        """
        if not baseline.parses_as_it_stands:
            return self
        lost = (np.nan_to_num(self.in_prose) - np.nan_to_num(baseline.in_prose)).clip(0)
        reviews = self.reviews and self.reviews.failed_where(lost > 0)
        return replace(self, score=self.score.map(lambda scores: (scores - lost).clip(0)), reviews=reviews)

    def costs_of_chains(self, rule: str, count: int) -> Bounded:
        """Return what each item would cost with only this many of its chains."""
        assert self.ballots is not None
        shared = self.shared_costs.get(rule, 0.0)
        chains = self.ballots.chains
        share = count / np.where(chains > 0, chains, max(1, chains.max()))  # an item that failed has no ballots
        return self.costs[rule].map(lambda costs: shared + (costs - shared) * share)

    @property
    def cluster_count(self) -> int:
        return len(self._clustering[0])

    @property
    def cluster_subtasks(self) -> np.ndarray:
        """The subtask of each cluster's first item, in the order of `by_cluster`."""
        return np.asarray(self.subtasks[self._clustering[0]])

    def by_cluster(self, values: np.ndarray) -> np.ndarray:
        """Turn a value for each item into one for each cluster, which a test or an interval can take as independent.

        Each is the cluster's mean, with its distance from the mean of all items scaled by the cluster's size. So they
        have the items' mean, and the variance of their mean is the cluster-robust one.
        """
        _, cluster_of_item, sizes = self._clustering
        if len(sizes) == len(self):
            return values
        mean = values.mean()
        return np.asarray(mean + np.bincount(cluster_of_item, values - mean) / sizes.mean()).round(15)

    @cached_property
    def _clustering(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cluster's first item, each item's cluster and each cluster's size, in the order of the items."""
        _, first_items, cluster_of_item = np.unique(self.clusters, return_index=True, return_inverse=True)
        return np.unique(first_items[cluster_of_item], return_inverse=True, return_counts=True)


_ARRAYS = (
    "ids", "subtasks", "clusters", "golds", "failures", "is_ungraded", "is_capped", "in_prose", "latency", "calls",
    "by_variation",
)  # fmt: skip
ItemTable = Sequence[Rows]  # of one benchmark


def clusters_of(scored: pa.Table) -> np.ndarray:
    """Return a number for each item, which is equal for those of one cluster."""
    names = _texts(scored, "cluster")
    names_or_ids = pa.array(np.where(names.astype(bool), names, _texts(scored, "item_id")), pa.string())
    return np.asarray(names_or_ids.dictionary_encode().indices)


def _texts(scored: pa.Table, column: str, default: str | None = None) -> np.ndarray:
    if column not in scored.column_names:
        return np.full(len(scored), default, object)
    texts = scored[column].cast(pa.string())
    return np.array(texts if default is None else texts.fill_null(default), object)


def percent_partly_right(scores: np.ndarray) -> float:
    """Return how many of these scores lie between 0 and 1. They are of single runs, since a mean may lie there too."""
    return 100 * np.count_nonzero((scores > 0) & (scores < 1)) / max(1, len(scores))


def _scores_of_runs(scored: pa.Table) -> np.ndarray:
    if "correct_by_repeat" in scored.column_names and scored["correct_by_repeat"].null_count < len(scored):
        return np.asarray(pc.list_flatten(scored["correct_by_repeat"]))
    return floats(scored, "correct")


def _by_variation(scored: pa.Table) -> np.ndarray:
    if not set(VARIATION_COLUMNS) <= set(scored.column_names):
        return np.zeros((len(scored), 2, 0))
    return np.stack([np.array(scored[name].to_pylist(), float) for name in VARIATION_COLUMNS], axis=1)


def _bounded_scores(scored: pa.Table, correct: np.ndarray) -> Bounded:
    """Return the scores with their stated ranges. One that is missing and has no range can be anything."""
    low = floats(scored, "correct_low")
    high = floats(scored, "correct_high")
    low = np.where(np.isnan(low), np.nan_to_num(correct, nan=0), low)
    high = np.where(np.isnan(high), np.nan_to_num(correct, nan=1), high)
    return Bounded(np.where(np.isnan(correct), low, correct), low, high)


def on_shared_items(table: ItemTable) -> list[Rows]:
    """Return the cells' rows of the items that all of them have, in the clusters of the cell that has the fewest.

    Cells may come from sources of which only one says that items are not independent.
    """
    first = table[0].ids
    if not all(rows.ids is first or np.array_equal(rows.ids, first) for rows in table):
        shared = set(first).intersection(*(rows.ids for rows in table))
        table = [rows.take(_is_among(rows.ids, shared)) for rows in table]
    coarsest = min(table, key=lambda rows: rows.cluster_count)
    return [
        replace(rows, clusters=coarsest.clusters) if rows.cluster_count > coarsest.cluster_count else rows
        for rows in table
    ]


def without_untaken(table: ItemTable) -> list[Rows]:
    """Leave out the items that every cell failed, such as one that is too long for all. They say nothing of any.

    Each cell's `left_out` and `left_out_why` name them. A cell that would have no item left keeps them all.
    """
    untaken = reduce(set.intersection, (set(rows.ids[rows.failures.astype(bool)]) for rows in table))
    kept = []
    for rows in table:
        if 0 < len(untaken) < len(rows):
            is_untaken = _is_among(rows.ids, untaken)
            reasons = list_failures(rows.ids[is_untaken], rows.failures[is_untaken])
            cell = replace(rows.cell, left_out=len(untaken), left_out_why=reasons)
            rows = replace(rows.take(~is_untaken), cell=cell)
        kept.append(rows)
    return kept


def list_failures(ids: np.ndarray, failures: np.ndarray, most: int = 5) -> str:
    """Name the first few items, each with the reason why it has no score."""
    parts = []
    for item_id, failure in zip(ids[:most], failures, strict=False):
        reason = failure if failure == NO_REFERENCE else f"refused as {failure.rstrip('.')}"
        parts.append(f"item {item_id}, {reason}")
    return "; ".join([*parts, "..."] if len(ids) > most else parts)


def _is_among(ids: np.ndarray, wanted: set[str]) -> np.ndarray:
    return np.array([item_id in wanted for item_id in ids], bool)
