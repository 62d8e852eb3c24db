"""Marginal Token Cost from per-item results, with Fieller's confidence set."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


@dataclass(frozen=True)
class MarginalTokenCost:
    """The set is every r with a·r² + b·r + c <= 0: an interval, or else two rays or the whole line."""

    estimate: float  # tokens per percentage point; NaN when the accuracies are equal
    _a: float
    _b: float
    _c: float

    @property
    def bounded(self) -> bool:
        """False when the change in accuracy cannot be told from zero."""
        return self._a > 0

    @property
    def interval(self) -> tuple[float, float]:
        if not self.bounded:
            return -math.inf, math.inf
        spread = math.sqrt(max(0.0, self._b**2 - 4 * self._a * self._c))
        return (-self._b - spread) / (2 * self._a), (-self._b + spread) / (2 * self._a)

    def contains(self, value: float) -> bool:
        if math.isinf(value):
            return not self.bounded
        return value == self.estimate or self._a * value**2 + self._b * value + self._c <= 0


def marginal_token_cost(
    tokens_a: ArrayLike, correct_a: ArrayLike, tokens_b: ArrayLike, correct_b: ArrayLike, level: float = 0.95
) -> MarginalTokenCost:
    """The price of a point of accuracy when moving from strategy a to b, on the same items in one order."""
    columns = [np.asarray(column, dtype=float) for column in (tokens_a, correct_a, tokens_b, correct_b)]
    if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1 or len(columns[0]) < 2:
        raise ValueError("give four arrays of one length, with a value for each of at least two items")
    if not np.isfinite(columns).all() or not all(((c >= 0) & (c <= 1)).all() for c in columns[1::2]):
        raise ValueError("tokens must be known for every item, and `correct` must lie between 0 and 1")
    if not 0 < level < 1:
        raise ValueError("`level` must lie between 0 and 1, such as 0.95")
    tokens, points = columns[2] - columns[0], 100 * (columns[3] - columns[1])
    cost, gain, n = float(tokens.mean()), float(points.mean()), len(tokens)
    spread = np.cov(tokens, points) / n * stats.t.ppf((1 + level) / 2, n - 1) ** 2
    return MarginalTokenCost(
        cost / gain if abs(gain) > 1e-9 else math.nan,
        float(gain**2 - spread[1, 1]),
        float(-2 * (cost * gain - spread[0, 1])),
        float(cost**2 - spread[0, 0]),
    )
