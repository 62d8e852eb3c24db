"""Marginal Token Cost from per-item results, with Fieller's confidence set.

It is health economics' incremental cost-effectiveness ratio, and Fieller's (1954) theorem gives that field's interval
for it. The usual estimate plus or minus two standard errors will not do for a ratio: when the gain in accuracy may be
zero, the cost of a point may be infinite. Fieller's set has every r for which cost - r * gain is not measurably
different from zero, so it is unbounded in just that case.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


@dataclass(frozen=True)
class MarginalTokenCost:
    """An estimate and its confidence set, a·r² + b·r + c <= 0: an interval, two rays or the whole line."""

    estimate: float  # tokens per percentage point; NaN when the accuracies are equal
    _a: float
    _b: float
    _c: float

    @property
    def bounded(self) -> bool:
        """Whether the confidence set is a finite interval, which needs a gain that differs measurably from zero."""
        return self._a > 0

    @property
    def interval(self) -> tuple[float, float]:
        """The two roots of the quadratic, or the whole line if the set is not bounded."""
        if not self.bounded:
            return -math.inf, math.inf
        spread = math.sqrt(max(0.0, self._b**2 - 4 * self._a * self._c))
        return (-self._b - spread) / (2 * self._a), (-self._b + spread) / (2 * self._a)

    def contains(self, value: float) -> bool:
        if math.isinf(value):
            return not self.bounded
        return value == self.estimate or self._a * value**2 + self._b * value + self._c <= 0


@dataclass(frozen=True)
class Difference:
    """The mean change in cost and in points of accuracy between two strategies, and how sure each is."""

    cost: float
    gain: float
    covariance: np.ndarray  # of the mean cost and the mean gain, in that order
    items: float  # infinite when unknown
    degrees_of_freedom: float
    level: float = 0.95
    unseen_change: float = 100.0  # points: how far an item is taken to change, if it is of a kind that was not seen

    @classmethod
    def paired(cls, costs: np.ndarray, points: np.ndarray, strata: np.ndarray, level: float = 0.95) -> Self:
        """Return the difference from each item's change in cost and in points. `strata` are those of `strata_of`."""
        covariance, degrees_of_freedom = covariance_of_means(np.stack([costs, points]), strata)
        means = float(costs.mean()), float(points.mean())
        return cls(*means, covariance, len(costs), degrees_of_freedom, level, unseen_change(points))

    @property
    def gain_error(self) -> float:
        """The gain's standard error.

        When hardly any item changes, the sample's variance is near zero and the true one is not. For right and
        wrong answers, the floor makes the interval as wide as Wilson's for no changes in this many items.
        """
        sample_error = math.sqrt(max(self.covariance[1, 1], 0))
        floor = self.unseen_change * self._quantile / self.items
        return float(np.maximum(sample_error, floor))

    @property
    def gain_interval(self) -> tuple[float, float]:
        margin = self._quantile * self.gain_error
        return max(-100, self.gain - margin), min(100, self.gain + margin)

    @property
    def ratio(self) -> MarginalTokenCost:
        """The cost of a point. Its set is (cost - r·gain)² <= t²·Var(cost - r·gain), written as a quadratic in r."""
        t_squared = self._quantile**2
        return MarginalTokenCost(
            estimate=self.cost / self.gain if abs(self.gain) > 1e-9 else math.nan,
            _a=self.gain**2 - t_squared * self.gain_error**2,
            _b=float(-2 * (self.cost * self.gain - t_squared * self.covariance[0, 1])),
            _c=float(self.cost**2 - t_squared * self.covariance[0, 0]),
        )

    @property
    def _quantile(self) -> float:
        return _t_quantile(self.degrees_of_freedom, self.level)


def unseen_change(points: np.ndarray) -> float:
    """Return how far an item of a kind that was not seen is taken to change, given the points by which each did.

    The more items have changed, the less room there is for changes far larger than any of theirs.
    """
    return min(100.0, max(float(np.abs(points).max()), 100 / (1 + np.count_nonzero(points))))


@cache
def _t_quantile(degrees_of_freedom: float, level: float) -> float:
    return float(special.stdtrit(min(degrees_of_freedom, 1e9), (1 + level) / 2))


def strata_of(subtasks: ArrayLike) -> np.ndarray:
    """Number each item's stratum from 0. Subtasks with a single item have no variance, and are merged."""
    _, codes, sizes = np.unique(np.asarray(subtasks), return_inverse=True, return_counts=True)
    is_alone = sizes[codes] == 1
    # One such item joins the largest subtask, and several make a stratum together.
    codes[is_alone] = sizes.argmax() if is_alone.sum() == 1 else -1
    _, strata = np.unique(codes, return_inverse=True)
    return np.asarray(strata)


def covariance_of_means(values: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, int]:
    """The covariance matrix of the rows' means (a column is an item), and its degrees of freedom.

    A benchmark fixes how many items each subtask has, so only the variance within them counts.
    """
    sizes = np.bincount(strata)
    items = values.shape[1]
    means = np.stack([np.bincount(strata, row) for row in values]) / sizes
    bessel_correction = np.sqrt(sizes / (sizes - 1))
    centred = (values - means[:, strata]) * bessel_correction[strata]
    return centred @ centred.T / items**2, items - len(sizes)


def marginal_token_cost(
    tokens_a: ArrayLike,
    correct_a: ArrayLike,
    tokens_b: ArrayLike,
    correct_b: ArrayLike,
    level: float = 0.95,
    *,
    subtasks: ArrayLike | None = None,
) -> MarginalTokenCost:
    """Extra tokens per point of accuracy from strategy a to b. The arrays must list the same items in one order.

    With each item's subtask, the interval is stratified.
    """
    columns = [np.asarray(column, dtype=float) for column in (tokens_a, correct_a, tokens_b, correct_b)]
    cost_a, score_a, cost_b, score_b = columns
    labels = np.zeros(cost_a.shape) if subtasks is None else np.asarray(subtasks)
    shapes = {column.shape for column in (*columns, labels)}
    if len(shapes) > 1 or labels.ndim != 1 or len(labels) < 2:
        raise ValueError("give arrays of one length, with a value for each of at least two items")
    scores = np.concatenate([score_a, score_b])
    if not np.isfinite(columns).all() or scores.min() < 0 or scores.max() > 1:
        raise ValueError("tokens must be known for every item, and `correct` must lie between 0 and 1")
    if not 0 < level < 1:
        raise ValueError("`level` must lie between 0 and 1, such as 0.95")
    difference = Difference.paired(cost_b - cost_a, 100 * (score_b - score_a), strata_of(labels), level)
    return difference.ratio
