"""A comparison: the cells that compete on one benchmark, with their means and how uncertain those are together."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bigotok.analysis.bounds import Z, is_above_chance, score_bounds, standard_error, wilson_bounds
from bigotok.analysis.calls import read_rows
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.fieller import Difference, strata_of
from bigotok.analysis.hosting import cost_at_volume, costs_at_volume
from bigotok.analysis.items import ItemTable, Rows, on_shared_items, without_untaken
from bigotok.analysis.summary import ALL_MODELS
from bigotok.analysis.summary_row import SummaryRow
from bigotok.analysis.terms import ScoreKind
from bigotok.decision.footing import Footing
from bigotok.decision.goal import Goal
from bigotok.decision.posterior import DRAWS, bayesian_bootstrap, normal_draws, with_pseudo_items
from bigotok.decision.premises import Caution, cautions_on
from bigotok.decision.verdict import Standing, Verdict
from bigotok.files.paths import Paths

ACCURACY = "accuracy"  # a quantity, as the cost under each rule is
ACCURACY_DECIMALS = 9  # to which values are rounded, so that equal ones tie
COST_DECIMALS = 12
LATENCY_QUANTILE = 0.95
_ACROSS_MODELS = [name for name, rule in RULES.items() if rule.compares_models]


@dataclass(frozen=True, eq=False)
class Comparison:
    """One model's cells on a benchmark, or those of several models. Arrays have an entry for each cell.

    The cells are paired, on the items that all of them have. A summary table has no items, so its accuracies are taken
    as independent and normal, and its costs as exact.
    """

    model: str  # or ALL_MODELS
    cells: Sequence[SummaryRow]
    table: ItemTable  # empty for a summary table
    rules_in_one_unit: Sequence[str] = tuple(RULES)  # models count tokens differently
    whole: "Comparison | None" = None  # which this is part of, if it leaves out cells whose costs are not known

    @property
    def benchmark(self) -> str:
        return self.cells[0].benchmark

    @cached_property
    def cell_names(self) -> list[str]:
        return [f"{cell.model}/{cell.strategy}" for cell in self.cells]

    @cached_property
    def names(self) -> list[str]:
        """The cells' names, with the model only if there are several."""
        return self.cell_names if self.model == ALL_MODELS else [cell.strategy for cell in self.cells]

    @cached_property
    def chance(self) -> float:
        """What guessing scores, in percent; NaN if that is not known."""
        return float(np.fmax.reduce([cell.chance for cell in self.cells]))

    @cached_property
    def cautions(self) -> list[Caution]:
        cautions = cautions_on(self.cells, self.table)
        if self.whole:
            left_out = ", ".join(name for name in self.whole.cell_names if name not in self.cell_names)
            cautions.append(Caution("costs", f"These are left out, as their costs are not known: {left_out}."))
        return cautions

    @cached_property
    def paired(self) -> list[Rows]:
        """The cells' rows of the items that they share. Empty unless those are of two clusters or more."""
        shared = on_shared_items(self.table) if self.table else []
        return shared if shared and shared[0].cluster_count > 1 else []

    @cached_property
    def means(self) -> dict[str, np.ndarray]:
        """The accuracies in percent, and the costs under each rule; NaN where unknown."""
        if table := self.paired or self.table:
            costs = {rule: np.array([rows.cost(rule) for rows in table]) for rule in RULES}
            return {ACCURACY: np.array([rows.accuracy for rows in table]), **costs}
        costs = {name: np.array(list(map(rule.of_summary, self.cells))) for name, rule in RULES.items()}
        return {ACCURACY: np.array([cell.accuracy for cell in self.cells]), **costs}

    @property
    def accuracy(self) -> np.ndarray:
        return self.means[ACCURACY]

    @cached_property
    def rules(self) -> list[str]:
        """The rules under which these cells can compete: every cost is known, and all are in one unit."""
        return [rule for rule in self.rules_in_one_unit if not np.isnan(self.means[rule]).any()]

    @property
    def distinct_rules(self) -> list[str]:
        """The rules that tables show. Within one model, FLOPs are only its tokens in another unit."""
        distinct = [rule for rule in self.rules if rule != "flops" or self.model == ALL_MODELS]
        return distinct or self.rules

    @property
    def first_rule(self) -> str:
        """The rule that a reader sees first: money, where it is known."""
        return "money" if "money" in self.rules or not self.rules else self.rules[0]

    @cached_property
    def clusters(self) -> np.ndarray:
        """How many independent items each accuracy rests on; NaN if that is not known."""
        if table := self.paired or self.table:
            return np.array([rows.cluster_count for rows in table], float)
        return np.array([np.fmin(cell.clusters, cell.n_items) for cell in self.cells], float)

    @cached_property
    def standard_errors(self) -> np.ndarray:
        """Those of the accuracies, each on its own: as the summary states it, or else the binomial one."""
        if self.table:
            return np.array([100 * standard_error(rows.by_cluster(rows.score.value)) for rows in self.table])
        stated = np.array([cell.stderr for cell in self.cells])
        degrees_of_freedom = np.where(self.clusters > 1, self.clusters - 1, np.nan)
        return np.where(np.isnan(stated), np.sqrt(self.accuracy * (100 - self.accuracy) / degrees_of_freedom), stated)

    @cached_property
    def accuracy_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Each accuracy's 95% interval: Wilson's, or a normal one if the number of items is unknown."""
        if self.paired:
            return score_bounds(self._by_cluster[ACCURACY] / 100)
        low, high = wilson_bounds(self.accuracy, self.clusters)
        has_count = ~np.isnan(self.clusters)
        half_width = Z * self.standard_errors
        low = np.where(has_count, low, self.accuracy - half_width)
        return low.clip(0), np.where(has_count, high, self.accuracy + half_width)

    @cached_property
    def beats_guessing(self) -> np.ndarray:
        """Whether each accuracy's whole interval is above guessing. With no interval, the accuracy is compared."""
        low, _ = self.accuracy_bounds
        return is_above_chance(np.where(np.isnan(low), self.accuracy, low), self.chance)

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        """Draws of each quantity's true means from their posterior, by (draw, cell)."""
        if self.paired:
            values = self._by_cluster
            all_draws = bayesian_bootstrap(np.vstack(list(values.values())), self._strata)
            draws = dict(zip(values, np.hsplit(all_draws, len(values)), strict=True))
        else:
            draws = {quantity: np.tile(means, (DRAWS, 1)) for quantity, means in self.means.items()}
            draws[ACCURACY] = normal_draws(self.accuracy, self.standard_errors)
        return draws | {ACCURACY: with_pseudo_items(draws[ACCURACY], self.clusters)}

    @property
    def has_probabilities(self) -> bool:
        """Whether draws can be made, which takes items, or a standard error for every cell."""
        return bool(self.paired) or not np.isnan(self.standard_errors).any()

    @cached_property
    def latency(self) -> list[np.ndarray]:
        """Each cell's seconds for the items that were timed. Empty unless every cell has some."""
        timed = [rows.latency[~np.isnan(rows.latency)] for rows in self.paired or self.table]
        return timed if all(map(len, timed)) else []

    @cached_property
    def at_worst(self) -> "Comparison":
        """The comparison with all that is unknown taken against each cell."""
        has_unknowns = any(rows.has_unknowns for rows in self.table)
        return replace(self, table=[rows.at_worst() for rows in self.table]) if has_unknowns else self

    @cached_property
    def at_best(self) -> "Comparison":
        """The comparison with all that is unknown taken in each cell's favour."""
        return self if self.at_worst is self else replace(self, table=[rows.at_best() for rows in self.table])

    def standing(self, cell: int, rule: str) -> Standing:
        low, high = self.accuracy_bounds
        return Standing(
            self.names[cell],
            accuracy=float(self.accuracy[cell]),
            cost=float(self.means[rule][cell]) if rule in self.rules_in_one_unit else math.nan,
            low=float(low[cell]),
            high=float(high[cell]),
            beats_guessing=bool(self.beats_guessing[cell]),
            latency_p95=self._latency_p95[cell] if self.latency else math.nan,
        )

    def void_verdict(self, goal: Goal) -> Verdict:
        """Return the verdict that decides nothing, from which any other starts."""
        return Verdict(
            self.model,
            self.benchmark,
            goal,
            score_kind=ScoreKind.of(self.cells),
            chance=self.chance,
            clusters=float(self.clusters.min()),
            cautions=self.cautions,
            is_paired=bool(self.paired),
            footings=list(self._footings(goal)) if goal.rule == "money" and "money" in self.rules else (),
        )

    def at_volume(self, items: float | None) -> "Comparison":
        """Return the comparison at this many items a month, at which a hosted model pays for whole machines."""
        if not items or not any(cell.is_hosted for cell in self.cells):
            return self
        cells = []
        for cell, cost in zip(self.cells, self.means["money"], strict=True):
            cells.append(replace(cell, cost_usd=cost_at_volume(cell, cost, items)))
        table = []
        for rows in self.table:
            money = costs_at_volume([(rows.cell, rows.costs["money"])], items)
            table.append(replace(rows, costs={**rows.costs, "money": money}))
        return replace(self, cells=cells, table=table)

    def _footings(self, goal: Goal) -> Iterator[Footing]:
        names = self.cell_names if goal.as_good_as else self.names
        for name, cell, accuracy, cost in zip(names, self.cells, self.accuracy, self.means["money"], strict=True):
            yield Footing(name, cell.model, float(accuracy), float(cost), cell.cached, cell.price_per_hour)

    def difference(self, rule: str, low: int | None, high: int) -> Difference:
        """Return the change in cost and accuracy from cell `low` to cell `high`. None stands for zero of both."""
        signs = np.zeros(len(self.cells))
        signs[high] = 1
        if low is not None:
            signs[low] = -1
        involved = np.flatnonzero(signs)
        values = self._by_cluster if self.paired else self.means
        costs, points = (signs[involved] @ values[quantity][involved] for quantity in (rule, ACCURACY))
        if self.paired:
            return Difference.paired(costs, points, self._strata)
        covariance = np.diag([0, (self.standard_errors[involved] ** 2).sum()])
        items = np.nan_to_num(self.clusters[involved].min(), nan=math.inf)
        degrees_of_freedom = max(1.0, np.fmin.reduce(self.clusters, initial=math.inf) - 1)
        return Difference(float(costs), float(points), covariance, float(items), degrees_of_freedom)

    def costed(self) -> list["Comparison"]:
        """Return the parts of this comparison that can compete in cost. Across models, each unit may have its own."""
        rules_by_places = defaultdict(list)
        for rule in self.rules_in_one_unit if self.model == ALL_MODELS else (self.rules or ["total"]):
            rules_by_places[tuple(np.flatnonzero(~np.isnan(self.means[rule])).tolist())].append(rule)
        parts = []
        for places, rules in rules_by_places.items():
            cells = [self.cells[place] for place in places]
            table = [self.table[place] for place in places if self.table]
            if len(cells) == len(self.cells):
                parts.append(self)
            elif self.model != ALL_MODELS and cells:
                parts.append(replace(self, cells=cells, table=table, whole=self))
            elif len({cell.model for cell in cells}) > 1:
                parts.append(Comparison(self.model, cells, table, rules, whole=self))
        return parts

    @cached_property
    def _by_cluster(self) -> dict[str, np.ndarray]:
        """Each quantity by (cell, cluster)."""
        by_cluster = self.paired[0].by_cluster
        values = {ACCURACY: np.stack([by_cluster(100 * rows.score.value) for rows in self.paired])}
        for rule in RULES:
            values[rule] = np.stack([by_cluster(rows.costs[rule].value) for rows in self.paired])
        return values

    @cached_property
    def _latency_p95(self) -> list[float]:
        return [float(np.quantile(seconds, LATENCY_QUANTILE)) for seconds in self.latency]

    @cached_property
    def _strata(self) -> np.ndarray:
        return strata_of(self.paired[0].cluster_subtasks)


def read_comparisons(cells: Sequence[SummaryRow], paths: Paths | None) -> list[Comparison]:
    """Return the comparisons among a summary's cells. `paths` has the cells' files, if there are any."""
    return comparisons_of(cells, [read_rows(paths, cell) for cell in cells] if paths else [])


def comparisons_of(cells: Sequence[SummaryRow], table: Sequence[Rows]) -> list[Comparison]:
    """Return each benchmark's comparisons: across its models, and then within each. `table` has any cells' rows.

    Cells whose costs are not known are set apart, and can still be the most accurate.
    """
    comparisons = []
    for benchmark in dict.fromkeys(cell.benchmark for cell in cells):
        rows = without_untaken([each for each in table if each.cell.benchmark == benchmark]) if table else []
        members = [each.cell for each in rows] or [cell for cell in cells if cell.benchmark == benchmark]
        models = list(dict.fromkeys(cell.model for cell in members))
        wholes = [Comparison(ALL_MODELS, members, rows, _ACROSS_MODELS)] if len(models) > 1 else []
        for model in models:
            own_cells = [cell for cell in members if cell.model == model]
            wholes.append(Comparison(model, own_cells, [each for each in rows if each.cell.model == model]))
        for whole in wholes:
            comparisons += whole.costed() or [whole]
    return comparisons


def widest_comparisons(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons that have costs, without any whose cells are all in a larger one."""
    costed = [comparison for comparison in comparisons if comparison.rules]
    cell_ids = [{cell.id for cell in comparison.cells} for comparison in costed]
    return [comparison for comparison, ids in zip(costed, cell_ids, strict=True) if not any(map(ids.__lt__, cell_ids))]
