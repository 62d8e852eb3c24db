"""Whether a study's cells are worse than a baseline's, or than fixed limits (docs/deciding.md)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from bigotok.analysis.outcomes import Outcomes

Result = Literal["passed", "worse", "cannot tell"]
_RULES = {"tokens": "total", "US$": "money"}


@dataclass(frozen=True)
class Limits:
    level: float  # the most probability that an unchanged study is called worse
    margin: float  # points of accuracy that a pass may hide
    cost_margin: float  # percent by which tokens and money may rise
    thresholds: Mapping[str, float]  # by measure: the least accuracy, and the most tokens and US$ for an item


class Check(NamedTuple):
    cell: str
    measure: str  # accuracy, tokens or US$
    against: str  # baseline or threshold
    value: float
    reference: float
    low: float  # of the value less the reference
    high: float
    items: int
    result: Result


class _Sample(NamedTuple):
    cell: str
    measure: str
    values: np.ndarray
    reference: np.ndarray | float


def overall(checks: Sequence[Check]) -> Result:
    results = {check.result for check in checks}
    return "worse" if "worse" in results else "cannot tell" if "cannot tell" in results else "passed"


def run_checks(cells: Mapping[str, Outcomes], baseline: Mapping[str, Outcomes], limits: Limits) -> list[Check]:
    """Test each cell, item by item against the baseline's. The level is shared among all tests (Bonferroni)."""
    samples = list(_samples(cells, baseline, limits))
    return [_check(sample, limits, limits.level / len(samples)) for sample in samples]


def _samples(cells: Mapping[str, Outcomes], baseline: Mapping[str, Outcomes], limits: Limits) -> Iterator[_Sample]:
    for name, before in baseline.items():
        if name not in cells:
            yield _Sample(name, "accuracy", np.array([]), np.array([]))
            continue
        now = cells[name]
        _, places_now, places_before = np.intersect1d(now.items, before.items, return_indices=True)
        scored = ~np.isnan(now.correct[places_now] + before.correct[places_before])
        for measure in ("accuracy", *_RULES):
            values = _values(now, measure)[places_now[scored]]
            reference = _values(before, measure)[places_before[scored]]
            if measure != "US$" or not np.isnan([*values, *reference]).any():
                yield _Sample(name, measure, values, reference)
    for name, now in cells.items():
        for measure, threshold in limits.thresholds.items():
            yield _Sample(name, measure, _values(now, measure)[~np.isnan(now.correct)], threshold)


def _values(outcomes: Outcomes, measure: str) -> np.ndarray:
    return 100 * outcomes.correct if measure == "accuracy" else outcomes.costs[_RULES[measure]]


def _check(sample: _Sample, limits: Limits, alpha: float) -> Check:
    cell, measure, values, reference = sample
    paired, items = isinstance(reference, np.ndarray), len(values)
    about = cell, measure, "baseline" if paired else "threshold"
    if items < 2 or np.isnan(values - reference).any():
        return Check(*about, math.nan, math.nan, math.nan, math.nan, items, "cannot tell")
    mean = float(np.mean(reference))
    if measure == "accuracy":
        low, high = (
            _change_bounds(values - reference, alpha) if paired else np.subtract(_exact_bounds(values, alpha), mean)
        )
        worse, passed = high < 0, low >= -limits.margin * paired
    else:
        low, high = _t_bounds(values - reference, alpha)
        allowed = mean * (limits.cost_margin / 100 * paired + 1e-9)
        worse, passed = low > allowed, high <= allowed
    result: Result = "worse" if worse else "passed" if passed else "cannot tell"
    return Check(*about, float(values.mean()), mean, float(low), float(high), items, result)


def _t_bounds(values: np.ndarray, alpha: float) -> tuple[float, float]:
    reach = special.stdtrit(len(values) - 1, 1 - alpha) * values.std(ddof=1) / math.sqrt(len(values))
    return values.mean() - reach, values.mean() + reach


def _change_bounds(points: np.ndarray, alpha: float) -> tuple[float, float]:
    """Bounds on a paired change in accuracy, with a pseudo-item each way. No change at all is exact."""
    return _t_bounds(np.append(points, [100, -100]), alpha) if points.any() else (0, 0)


def _exact_bounds(points: np.ndarray, alpha: float) -> tuple[float, float]:
    """Clopper and Pearson's bounds on an accuracy."""
    right, wrong = points.sum() / 100, (100 - points).sum() / 100
    low = special.betaincinv(right, wrong + 1, alpha) if right else 0
    return 100 * low, 100 * (special.betaincinv(right + 1, wrong, 1 - alpha) if wrong else 1)
