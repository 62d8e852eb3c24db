"""What is known of the strategies that compete on one benchmark: their means, and how those vary together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bigotok.analysis.agreement import as_agreement
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.costs import summary_costs
from bigotok.analysis.fieller import Difference, covariance_of_means, strata_of
from bigotok.analysis.outcomes import Outcomes
from bigotok.analysis.summary import ALL_MODELS

DRAWS = 2000  # from the posterior
PSEUDO_ITEMS = 2.0  # each strategy is given this many more right items and as many wrong, as by Agresti and Coull
LATENCY_QUANTILE = 0.95
ACCURACY_DECIMALS = 9  # to which values are rounded, so that equal ones tie
COST_DECIMALS = 12
ACCURACY = 0  # its index among the quantities; the cost under each rule follows
_WEIGHTS_AT_ONCE = 4_000_000  # items times draws, which bounds the memory


class _Uncertainty(NamedTuple):
    covariance: np.ndarray
    draws: np.ndarray
    degrees_of_freedom: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """The strategies' means and their uncertainty. A quantity is accuracy, or the cost under one of `rules`."""

    model: str  # or ALL_MODELS
    benchmark: str
    names: list[str]
    rules: list[str]  # those under which every strategy's cost is known
    chance: float  # NaN when unknown
    items: np.ndarray  # how many each strategy ran on; NaN when unknown
    means: np.ndarray  # (quantity, strategy)
    outcomes: Sequence[Outcomes] | None  # None for a summary table
    standard_errors: np.ndarray | None  # of the accuracies; None if the strategies are paired item by item
    answer_from: str | None = None  # the cell whose answers stand in for golds

    @property
    def is_paired(self) -> bool:
        return self.standard_errors is None

    @property
    def method(self) -> str:
        return "paired" if self.is_paired else "unpaired"

    @property
    def cell_names(self) -> list[str]:
        """Each strategy as MODEL/STRATEGY."""
        return self.names if self.model == ALL_MODELS else [f"{self.model}/{name}" for name in self.names]

    @property
    def distinct_rules(self) -> list[str]:
        """The rules that tables show. Within one model, FLOPs are only its tokens in another unit."""
        distinct = [rule for rule in self.rules if rule != "flops" or self.model == ALL_MODELS]
        return distinct or self.rules

    @property
    def first_rule(self) -> str:
        """The rule that a reader sees first: money, where it is known."""
        return "money" if "money" in self.rules else self.rules[0]

    @property
    def accuracy(self) -> np.ndarray:
        return np.asarray(self.means[ACCURACY])

    @cached_property
    def correct(self) -> np.ndarray | None:
        """The scores by (strategy, item), if the strategies are paired."""
        if not (self.outcomes and self.is_paired):
            return None
        return np.stack([cell.correct for cell in self.outcomes])

    @cached_property
    def latency(self) -> list[np.ndarray] | None:
        """Each strategy's seconds for each item, if all are known."""
        timed = [cell.latency for cell in self.outcomes or () if cell.latency is not None]
        return timed if len(timed) == len(self.names) else None

    @property
    def covariance(self) -> np.ndarray:
        """The covariance of the means, by (quantity, strategy, quantity, strategy)."""
        return self._uncertainty.covariance

    @property
    def draws(self) -> np.ndarray:
        """Draws of the true means from their posterior, by (draw, quantity, strategy)."""
        return self._uncertainty.draws

    def quantity(self, rule: str) -> int:
        """Return the index of this rule's cost among the quantities."""
        return 1 + self.rules.index(rule)

    def costs(self, rule: str) -> np.ndarray:
        return np.asarray(self.means[self.quantity(rule)])

    def latency_p95(self, index: int) -> float | None:
        return float(np.quantile(self.latency[index], LATENCY_QUANTILE)) if self.latency else None

    def difference(self, rule: str, low: int | None, high: int) -> Difference:
        """Return the change in cost and accuracy from strategy `low` to strategy `high`, with its covariance.

        A `low` of None stands for zero cost and zero accuracy.
        """
        if low is None:
            strategies = [high]
            signs = np.array([1.0])
        else:
            strategies = [low, high]
            signs = np.array([-1.0, 1.0])
        quantities = [self.quantity(rule), ACCURACY]
        cost, gain = self.means[np.ix_(quantities, strategies)] @ signs
        joint_covariance = self.covariance[np.ix_(quantities, strategies, quantities, strategies)]
        covariance = np.einsum("aibj,i,j->ab", joint_covariance, signs, signs)
        items = np.nan_to_num(self.items[strategies].min(), nan=np.inf)
        return Difference(float(cost), float(gain), covariance, float(items), self._uncertainty.degrees_of_freedom)

    def worded(self, text: str) -> str:
        """Return the text, reworded to speak of agreement in place of accuracy if there were no golds."""
        return as_agreement(text) if self.answer_from else text

    @cached_property
    def _uncertainty(self) -> _Uncertainty:
        if self.standard_errors is not None:
            return _unpaired_uncertainty(self.means, self.standard_errors, self.items)
        assert self.outcomes is not None
        return _paired_uncertainty(self.outcomes, self.rules)


def gather(
    model: str, cells: pd.DataFrame, outcomes: Sequence[Outcomes] | None, across_rules: Sequence[str] = ()
) -> Evidence:
    """Collect the evidence: paired if every cell has results for the same items, and otherwise unpaired.

    `cells` are the summary's rows. If `model` is ALL_MODELS, they compete only under `across_rules`.
    """
    costs = _mean_costs(outcomes) if outcomes else summary_costs(cells)
    rules = [rule for rule in RULES if costs[rule].notna().all()]
    names = cells.strategy
    if model == ALL_MODELS:
        rules = [rule for rule in rules if rule in across_rules]
        names = cells.model + "/" + cells.strategy

    if outcomes and len(outcomes[0].items) > 1 and all(cell.has_items_of(outcomes[0]) for cell in outcomes):
        items = np.full(len(cells), float(len(outcomes[0].items)))
        accuracy = np.array([(100 * cell.correct).mean() for cell in outcomes])
        standard_errors = None
    else:
        items = cells.n_items.to_numpy(float, na_value=np.nan)
        accuracy = cells.accuracy.to_numpy(float)
        standard_errors = _standard_errors(cells)

    references = cells.reindex(columns=["answer_from"]).answer_from.dropna()
    return Evidence(
        model=model,
        benchmark=cells.benchmark.iloc[0],
        names=list(names),
        rules=rules,
        chance=cells.chance.max(),
        items=items,
        means=np.vstack([accuracy, costs[rules].to_numpy(float).T]),
        outcomes=outcomes,
        standard_errors=standard_errors,
        answer_from=next(iter(references), None),
    )


def _mean_costs(cells: Sequence[Outcomes]) -> pd.DataFrame:
    return pd.DataFrame([{rule: outcomes.costs[rule].mean() for rule in RULES} for outcomes in cells])


def _standard_errors(cells: pd.DataFrame) -> np.ndarray:
    """Return each accuracy's standard error as the summary states it, or else the binomial one."""
    items = cells.n_items.astype(float)
    binomial = np.sqrt(cells.accuracy * (100 - cells.accuracy) / (items - 1).where(items > 1))
    return cells.stderr.fillna(binomial).to_numpy(float)


def _paired_uncertainty(outcomes: Sequence[Outcomes], rules: list[str]) -> _Uncertainty:
    """Return the uncertainty of strategies that ran on the same items, stratified by subtask."""
    strata = strata_of(outcomes[0].subtasks)
    points = [100 * cell.correct for cell in outcomes]
    costs = [cell.costs[rule] for rule in rules for cell in outcomes]
    values = np.stack(points + costs)
    shape = (1 + len(rules), len(outcomes))
    covariance, degrees_of_freedom = covariance_of_means(values, strata)
    draws = bayesian_bootstrap(values, strata).reshape(-1, *shape)
    draws[:, ACCURACY] = with_pseudo_items(draws[:, ACCURACY], len(strata))
    return _Uncertainty(covariance.reshape(shape + shape), draws, degrees_of_freedom)


def _unpaired_uncertainty(means: np.ndarray, standard_errors: np.ndarray, items: np.ndarray) -> _Uncertainty:
    """Return the uncertainty of summary rows: independent normal accuracies, and costs that are taken as exact."""
    covariance = np.zeros(means.shape * 2)
    covariance[ACCURACY, :, ACCURACY] = np.diag(standard_errors**2)
    draws = np.tile(means, (DRAWS, 1, 1))
    draws[:, ACCURACY] += standard_errors * np.random.default_rng(0).standard_normal((DRAWS, len(items)))
    has_count = ~np.isnan(items)
    draws[:, ACCURACY, has_count] = with_pseudo_items(draws[:, ACCURACY, has_count], items[has_count])
    degrees_of_freedom = max(1.0, items[has_count].min() - 1) if has_count.any() else np.inf
    return _Uncertainty(covariance, draws, degrees_of_freedom)


def bayesian_bootstrap(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Draw the mean of each row of `values` from its posterior, by Rubin's (1981) Bayesian bootstrap.

    Each draw gives the columns, which are items, seeded Dirichlet weights within each stratum. That keeps the pairing
    of strategies and the skew of token counts, and assumes no distribution. Deviations are widened to the unbiased
    variance, which matters where a stratum has few items.
    """
    rng = np.random.default_rng(0)
    totals = np.tile(values.sum(axis=1), (DRAWS, 1))
    for stratum in range(strata.max() + 1):
        members = values[:, strata == stratum].T
        size = len(members)
        deviations = (members - members.mean(axis=0)) * size * np.sqrt((size + 1) / (size - 1))
        draws_at_once = max(1, _WEIGHTS_AT_ONCE // size)
        for start in range(0, DRAWS, draws_at_once):
            batch = totals[start : start + draws_at_once]
            weights = rng.standard_exponential((len(batch), size))
            batch += weights @ deviations / weights.sum(axis=1, keepdims=True)
    return np.asarray(totals / len(strata))


def with_pseudo_items(accuracies: np.ndarray, items: int | np.ndarray) -> np.ndarray:
    """Add a few right and wrong pseudo-items to draws of accuracy, for each strategy apart.

    They allow for disagreements that the items seen happen not to have. Without them, two strategies that differ on a
    single item would be told apart in every draw.
    """
    right, wrong = np.random.default_rng(1).gamma(PSEUDO_ITEMS, size=(2, *accuracies.shape))
    adjusted = (items * accuracies + 100 * right) / (items + right + wrong)
    return np.asarray(adjusted.clip(0, 100))
