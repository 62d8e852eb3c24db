"""Confidence bounds on the mean of values that lie in a known range, such as paired changes in score.

Student's interval is too narrow when few items change: with none, it has no width. Gaffke's bound allows for what
was not seen (Gaffke, 2005; Learned-Miller and Thomas, 2019). It adds one item with the worst possible value, gives
all items uniformly random weights, and takes a quantile of the weighted mean. For right and wrong answers it is
Clopper and Pearson's exact bound, and for many items it tends to Student's.
"""

import math

import numpy as np
from scipy import optimize, special

_EDGE = 1e-9  # how far inside an open interval a root is looked for, as a share of its width


def lower_bound(values: np.ndarray, worst: float, alpha: float) -> float:
    """A bound that the true mean is below with probability `alpha` at most, for an `alpha` of 0.25 or less."""
    points, counts = np.unique(np.append(values, worst), return_counts=True)
    if len(points) == 1:
        return worst
    mean = float(np.average(points, weights=counts))
    spread = math.sqrt(np.average((points - mean) ** 2, weights=counts) / counts.sum())
    lowest = worst + _EDGE * (mean - worst)
    highest = mean - spread / 100  # the approximation is undefined at the mean itself

    def excess(bound: float) -> float:
        return _normal_score(points - bound, counts) - float(special.ndtri(alpha))

    return worst if excess(lowest) >= 0 else float(optimize.brentq(excess, lowest, highest))


def upper_bound(values: np.ndarray, best: float, alpha: float) -> float:
    return -lower_bound(-values, -best, alpha)


def _normal_score(offsets: np.ndarray, counts: np.ndarray) -> float:
    """The z whose normal tail is the probability that the weighted mean of the offsets is below zero.

    The weights are gamma variables, so Barndorff-Nielsen's saddlepoint formula gives it without simulation.
    The offsets are sorted, the first is negative, and their mean is positive.
    """

    def slope(tilt: float) -> float:
        return float(np.sum(counts * offsets / (1 - tilt * offsets)))

    tilt = optimize.brentq(slope, (1 - _EDGE) / offsets[0], 0, xtol=1e-15)
    tilted = 1 - tilt * offsets
    root = -math.sqrt(2 * np.sum(counts * np.log(tilted)))
    scaled_tilt = tilt * math.sqrt(np.sum(counts * (offsets / tilted) ** 2))
    return root + math.log(scaled_tilt / root) / root
