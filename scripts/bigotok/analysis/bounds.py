"""Confidence bounds on a mean. They need numpy alone, since a race uses them inside a generation job.

Student's interval is too narrow when few items change: with none, it has no width. Gaffke's bound allows for what
was not seen (Gaffke, 2005; Learned-Miller and Thomas, 2019). It adds one item with the worst possible value, gives
all items uniformly random weights, and takes a quantile of the weighted mean. For right and wrong answers it is
Clopper and Pearson's exact bound, and for many items it tends to Student's.
"""

import math
from statistics import NormalDist

import numpy as np

Z = NormalDist().inv_cdf(0.975)  # of a 95% interval
_LARGEST_ALPHA = 0.25  # up to which Gaffke's bound holds
_SHIFTS = (1e-12, 20)  # the range in which the saddlepoint is sought, in units of the values' spread
_BISECTIONS = 16


def lower_bound(values: np.ndarray, worst: float, alpha: float) -> float:
    """Return Gaffke's bound on the true mean of values that are not below `worst`. Its chance of failing is `alpha`."""
    worst = min(worst, values.min())  # the value that stands for a large cluster can be lower than any item's
    heights, counts = np.unique(np.append(values - worst, 0.0), return_counts=True)
    if len(heights) == 1:
        return float(worst)
    wanted_score = NormalDist().inv_cdf(min(alpha, _LARGEST_ALPHA))
    deviations = heights - counts @ heights / counts.sum()
    spread = math.sqrt(counts @ deviations**2)
    low, high = (spread * shift for shift in _SHIFTS)
    for _ in range(_BISECTIONS):
        middle = math.sqrt(low * high)
        bound, score = _bound_and_score(heights, counts, middle)
        if score > wanted_score:
            high = middle
        else:
            low = middle
    return float(worst + bound)


def _bound_and_score(heights: np.ndarray, counts: np.ndarray, shift: float) -> tuple[float, float]:
    """Return a bound, and the z whose normal tail is the probability that the weighted mean is below it.

    The weights are gamma variables, so Barndorff-Nielsen's saddlepoint formula gives z without simulation. Each
    positive shift is the saddlepoint of one bound: the harmonic mean of the shifted heights, less the shift.
    """
    shifted = heights + shift
    harmonic_mean = counts.sum() / (counts @ (1 / shifted))
    ratios = shifted / harmonic_mean
    root = -math.sqrt(2 * counts @ np.log(ratios))
    scaled_tilt = -math.sqrt(counts @ (1 - 1 / ratios) ** 2)
    return harmonic_mean - shift, root + math.log(scaled_tilt / root) / root


def standard_error(values: np.ndarray) -> float:
    """Return the standard error of the values' mean. It is NaN for one value."""
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.nan


def wilson_bounds(accuracy: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's (1927) interval in percent. Unlike the normal one, it holds for few items and near 0 and 100%."""
    share = (accuracy / 100).clip(0, 1)
    added_items = Z**2  # of which half are right
    centre = (items * share + added_items / 2) / (items + added_items)
    half_width = np.sqrt(added_items * (items * share * (1 - share) + added_items / 4)) / (items + added_items)
    return 100 * (centre - half_width).clip(0), 100 * (centre + half_width).clip(max=1)


def score_bounds(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's bounds, in percent, on the mean of each row of scores from 0 to 1.

    Partial credit varies less than right and wrong do, so an item with partial credit counts as more than one.
    """
    share = scores.mean(axis=1).clip(0, 1)
    items = scores.shape[1]
    added_items = Z**2
    binomial_variance = share * (1 - share)
    variance = (items * scores.var(axis=1) + added_items * binomial_variance) / (items + added_items)
    item_weight = np.divide(binomial_variance, variance, out=np.ones(len(share)), where=binomial_variance > 1e-12)
    return wilson_bounds(100 * share, items * item_weight)


def is_above_chance(lowest_accuracy: np.ndarray, chance: float) -> np.ndarray:
    """Return whether each lower bound on an accuracy is above what guessing scores, or above 0 if that is unknown."""
    return np.asarray(lowest_accuracy > np.nan_to_num(chance) + 1e-9)
