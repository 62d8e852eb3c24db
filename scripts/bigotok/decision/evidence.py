"""What is known of the strategies that compete on one benchmark: their means, and how those vary together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import USD
from bigotok.analysis.costs import summary_costs
from bigotok.analysis.fieller import Difference, covariance_of_means, strata_of
from bigotok.analysis.outcomes import Outcomes
from bigotok.analysis.summary import ALL_MODELS

DRAWS = 2000
PSEUDO_ITEMS = 2.0  # that each strategy alone is taken to have got right, and as many wrong, as Agresti and Coull add
_DRAWN_AT_ONCE = 4_000_000  # items times draws


@dataclass(frozen=True, eq=False)
class Evidence:
    """Means and their uncertainty. Arrays are (quantity, strategy); quantities are accuracy, then `rules`."""

    model: str
    benchmark: str
    names: list[str]
    rules: list[str]  # those under which every strategy's cost is known
    chance: float  # NaN when unknown
    items: np.ndarray  # NaN when unknown
    means: np.ndarray
    covariance: np.ndarray  # of the means: (quantity, strategy, quantity, strategy)
    draws: np.ndarray  # of the true means, from their posterior: (draw, quantity, strategy)
    freedom: float
    correct: np.ndarray | None = None  # (strategy, item), where the strategies are paired
    latency: Sequence[np.ndarray] | None = None  # each strategy's seconds for each item, if all are known

    @property
    def method(self) -> str:
        return "unpaired" if self.correct is None else "paired"

    @property
    def accuracy(self) -> np.ndarray:
        return np.asarray(self.means[0])

    def quantity(self, rule: str) -> int:
        return 1 + self.rules.index(rule)

    def costs(self, rule: str) -> np.ndarray:
        return np.asarray(self.means[self.quantity(rule)])

    def difference(self, rule: str, low: int | None, high: int) -> Difference:
        """The change from strategy `low` to `high`. A `low` of None stands for zero cost and zero accuracy."""
        pair, signs = ([high], np.ones(1)) if low is None else ([low, high], np.array([-1.0, 1.0]))
        both = [self.quantity(rule), 0]
        cost, gain = self.means[np.ix_(both, pair)] @ signs
        covariance = np.einsum("aibj,i,j->ab", self.covariance[np.ix_(both, pair, both, pair)], signs, signs)
        items = np.nan_to_num(self.items[pair].min(), nan=np.inf)
        return Difference(float(cost), float(gain), covariance, float(items), self.freedom)


def gather(model: str, cells: pd.DataFrame, outcomes: Sequence[Outcomes] | None) -> Evidence:
    """Collect the evidence: paired if every cell has results for the same items, and otherwise unpaired.

    Tokenizers differ, so models compete in money only.
    """
    paired = outcomes and len(outcomes[0].items) > 1 and all(o.has_items_of(outcomes[0]) for o in outcomes)
    costs = _mean_costs(outcomes) if outcomes else summary_costs(cells)
    rules = [rule for rule in RULES if costs[rule].notna().all() and (model != ALL_MODELS or RULES[rule].unit == USD)]
    names = list(cells.model + "/" + cells.strategy if model == ALL_MODELS else cells.strategy)
    about = (
        model,
        cells.benchmark.iloc[0],
        names,
        rules,
        cells.chance.max(),
    )
    timed = [own.latency for own in outcomes or () if own.latency is not None]
    latency = timed if len(timed) == len(names) else None
    if outcomes and paired:
        items = np.full(len(names), float(len(outcomes[0].items)))
        return Evidence(*about, items, *_paired(outcomes, rules), latency)
    return Evidence(
        *about, cells.n_items.to_numpy(float, na_value=np.nan), *_unpaired(cells, costs[rules]), None, latency
    )


def _mean_costs(cells: Sequence[Outcomes]) -> pd.DataFrame:
    return pd.DataFrame([{rule: outcomes.costs[rule].mean() for rule in RULES} for outcomes in cells])


def _paired(
    outcomes: Sequence[Outcomes], rules: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray]:
    correct, strata = np.stack([o.correct for o in outcomes]), strata_of(outcomes[0].subtasks)
    values = np.stack([100 * correct, *(np.stack([o.costs[rule] for o in outcomes]) for rule in rules)])
    shape, flat = values.shape[:2], values.reshape(-1, len(strata))
    covariance, freedom = covariance_of_means(flat, strata)
    draws = bayesian_bootstrap(flat, strata).reshape(-1, *shape)
    draws[:, 0] = with_pseudo_items(draws[:, 0], len(strata))
    return values.mean(-1), covariance.reshape(shape + shape), draws, freedom, correct


def bayesian_bootstrap(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The rows' means under seeded Dirichlet weights on the columns, within each stratum (Rubin, 1981).

    Deviations are widened to the unbiased variance, which matters where a stratum has few items.
    """
    rng, means = np.random.default_rng(0), np.tile(values.sum(1), (DRAWS, 1))
    for stratum in range(strata.max() + 1):
        own = values[:, strata == stratum].T
        size, step = len(own), max(1, _DRAWN_AT_ONCE // len(own))
        centred = (own - own.mean(0)) * size * np.sqrt((size + 1) / (size - 1))
        for start in range(0, DRAWS, step):
            part = means[start : start + step]
            weights = rng.standard_exponential((len(part), size))
            part += weights @ centred / weights.sum(1, keepdims=True)
    return np.asarray(means / len(strata))


def with_pseudo_items(accuracies: np.ndarray, items: int | np.ndarray) -> np.ndarray:
    """Draws of accuracy that allow for disagreements which the items seen do not have.

    Without them, two strategies that differ on a single item would be told apart in every draw.
    """
    right, wrong = np.random.default_rng(1).gamma(PSEUDO_ITEMS, size=(2, *accuracies.shape))
    return np.asarray(((items * accuracies + 100 * right) / (items + right + wrong)).clip(0, 100))


def _unpaired(cells: pd.DataFrame, costs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Means, covariance, draws and degrees of freedom from summary rows alone. Costs are taken as exact."""
    items = cells.n_items.astype(float)
    binomial = np.sqrt(cells.accuracy * (100 - cells.accuracy) / (items - 1).where(items > 1))
    errors = cells.stderr.fillna(binomial).to_numpy(float)
    means = np.vstack([cells.accuracy, costs.to_numpy(float).T])
    covariance, draws = np.zeros(means.shape * 2), np.tile(means, (DRAWS, 1, 1))
    covariance[0, :, 0] = np.diag(errors**2)
    rng, counted = np.random.default_rng(0), items.notna().to_numpy()
    draws[:, 0] += errors * rng.standard_normal((DRAWS, len(errors)))
    draws[:, 0, counted] = with_pseudo_items(draws[:, 0, counted], items.to_numpy()[counted])
    return means, covariance, draws, max(1.0, items.min() - 1) if items.notna().any() else np.inf
