"""Confidence bounds on the mean of values that lie in a known range, such as paired changes in score.

Student's interval is too narrow when few items change: with none, it has no width. Gaffke's bound allows for what
was not seen (Gaffke, 2005; Learned-Miller and Thomas, 2019). It adds one item with the worst possible value, gives
all items uniformly random weights, and takes a quantile of the weighted mean. For right and wrong answers it is
Clopper and Pearson's exact bound, and for many items it tends to Student's.

This module needs numpy alone, since a race uses it inside a generation job.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

WORST_DIFFERENCE = -100.0  # points of accuracy between two cells, on one item
_BISECTIONS = 50
_SMALLEST_SHIFT = 1e-12  # that the bisection tries, as a share of the largest


def lower_bound(values: np.ndarray, worst: float, alpha: float) -> float:
    """Return a lower bound on the true mean of values that cannot be below `worst`.

    The bound is wrong with probability `alpha` at most, for an `alpha` of 0.25 or less.
    """
    return float(lower_bounds([values], worst, alpha)[0])


def upper_bound(values: np.ndarray, best: float, alpha: float) -> float:
    return -lower_bound(-values, -best, alpha)


def lower_bounds(samples: Sequence[np.ndarray], worst: float, alpha: float) -> np.ndarray:
    """Return the `lower_bound` of each sample. They are found together, which is faster."""
    if not samples:
        return np.zeros(0)
    heights, counts = _tally(samples, worst)
    bounds = np.full(len(samples), float(worst))
    varies = heights.max(axis=1) > 0
    bounds[varies] += _bounds_with_score(heights[varies], counts[varies], NormalDist().inv_cdf(alpha))
    return bounds


def _tally(samples: Sequence[np.ndarray], worst: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's distinct heights above `worst`, and how often each occurs, in rows padded with zeros.

    The item that Gaffke's bound adds is among them, at a height of zero.
    """
    tallies = [np.unique(np.append(sample - worst, 0.0), return_counts=True) for sample in samples]
    width = max(len(distinct) for distinct, _ in tallies)
    heights = np.zeros((len(samples), width))
    counts = np.zeros((len(samples), width))
    for row, (distinct, occurrences) in enumerate(tallies):
        heights[row, : len(distinct)] = distinct
        counts[row, : len(distinct)] = occurrences
    return heights, counts


def _bounds_with_score(heights: np.ndarray, counts: np.ndarray, wanted_score: float) -> np.ndarray:
    """Find each row's bound that has the wanted normal score, by bisection on the logarithm of its shift."""
    means = (heights * counts).sum(axis=1) / counts.sum(axis=1)
    squares = (counts * (heights - means[:, None]) ** 2).sum(axis=1)
    high = np.log(20 * np.sqrt(squares))  # at which the bound is all but the mean
    low = high + np.log(_SMALLEST_SHIFT)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        bounds, scores = _bounds_and_scores(heights, counts, np.exp(middle))
        is_too_high = scores > wanted_score
        high = np.where(is_too_high, middle, high)
        low = np.where(is_too_high, low, middle)
    return np.asarray(bounds)


def _bounds_and_scores(heights: np.ndarray, counts: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a bound for each row, and the z whose normal tail is the probability that the weighted mean is below it.

    The weights are gamma variables, so Barndorff-Nielsen's saddlepoint formula gives z without simulation. Each
    positive shift is the saddlepoint of one bound: the harmonic mean of the shifted heights, less the shift.
    """
    shifted = heights + shifts[:, None]
    harmonic_means = counts.sum(axis=1) / (counts / shifted).sum(axis=1)
    ratios = shifted / harmonic_means[:, None]
    root = -np.sqrt(2 * (counts * np.log(ratios)).sum(axis=1))
    scaled_tilt = -np.sqrt((counts * (1 - 1 / ratios) ** 2).sum(axis=1))
    bounds = harmonic_means - shifts
    scores = root + np.log(scaled_tilt / root) / root
    return bounds, scores
