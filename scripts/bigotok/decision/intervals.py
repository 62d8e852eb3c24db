"""Confidence intervals for accuracy and Token Cost, and tests of every pair of strategies."""

import itertools
import math
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bigotok.analysis.fieller import Difference
from bigotok.analysis.token_cost import sign
from bigotok.decision.evidence import ACCURACY, Evidence

ALPHA = 0.05
POWER = 0.8  # the probability with which the further items that are asked for would show a real gap
# A sign test needs this many items on which two strategies differ, even if all favour one, with two to spare.
DIFFERING_ITEMS = math.ceil(math.log2(2 / ALPHA)) + 2
_Z = float(special.ndtri(1 - ALPHA / 2))


@lru_cache(maxsize=8)
def accuracy_bounds(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Return each accuracy's lower and upper bound: Wilson's, or normal ones if the number of items is unknown."""
    if evidence.correct is not None:
        return score_bounds(evidence.correct)
    accuracy = evidence.accuracy
    wilson_low, wilson_high = wilson_bounds(accuracy, evidence.items)
    half_width = _Z * np.sqrt(evidence.covariance[ACCURACY, :, ACCURACY].diagonal())
    has_count = ~np.isnan(evidence.items)
    low = np.where(has_count, wilson_low, accuracy - half_width)
    high = np.where(has_count, wilson_high, accuracy + half_width)
    return low.clip(0), high


def wilson_bounds(accuracy: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's (1927) interval in percent. Unlike the normal one, it holds for few items and near 0 and 100%."""
    share = accuracy / 100
    added_items = _Z**2  # of which half are right
    centre = (items * share + added_items / 2) / (items + added_items)
    half_width = np.sqrt(added_items * (items * share * (1 - share) + added_items / 4)) / (items + added_items)
    return 100 * (centre - half_width), 100 * (centre + half_width).clip(max=1)


def score_bounds(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's bounds, in percent, on the mean of each row of scores from 0 to 1.

    Partial credit varies less than right and wrong do, so an item with partial credit counts as more than one.
    """
    share = scores.mean(axis=1)
    items = scores.shape[1]
    added_items = _Z**2
    binomial_variance = share * (1 - share)
    variance = (items * scores.var(axis=1) + added_items * binomial_variance) / (items + added_items)
    item_weight = np.divide(binomial_variance, variance, out=np.ones(len(share)), where=variance > 0)
    low, high = wilson_bounds(100 * share, items * item_weight)
    return low.clip(0), high


@lru_cache(maxsize=8)
def beats_chance(evidence: Evidence) -> np.ndarray:
    """Return whether each accuracy's whole interval is above guessing. With no interval, the accuracy is compared."""
    low, _ = accuracy_bounds(evidence)
    lowest_accuracy = np.where(np.isnan(low), evidence.accuracy, low)
    return np.asarray(lowest_accuracy > np.nan_to_num(evidence.chance) + 1e-9)


def strategy_intervals(evidence: Evidence) -> pd.DataFrame:
    """Tabulate each strategy's accuracy with Wilson's interval, and its average Token Cost with Fieller's."""
    low, high = accuracy_bounds(evidence)
    rule = evidence.rules[0]
    ratios = [evidence.difference(rule, None, strategy).ratio for strategy in range(len(low))]
    bounds = np.array([ratio.interval if ratio.bounded else (math.nan, math.nan) for ratio in ratios])
    return pd.DataFrame(
        {
            "rule": rule,
            "strategy": evidence.names,
            "accuracy": evidence.accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "chance": evidence.chance,
            "average_tc": [ratio.estimate for ratio in ratios],
            "average_tc_low": bounds[:, 0],
            "average_tc_high": bounds[:, 1],
            "note": np.where(beats_chance(evidence), "", "not measurably above chance"),
        }
    ).replace("", None)


def pairwise_tests(evidence: Evidence) -> pd.DataFrame:
    """Test every pair, from the cheaper to the more expensive, with Holm's correction over the pairs."""
    rule = evidence.rules[0]
    cheapest_first = np.argsort(evidence.costs(rule), kind="stable")
    pairs = list(itertools.combinations(cheapest_first, 2))
    if not pairs:
        return pd.DataFrame()
    differences = [evidence.difference(rule, *pair) for pair in pairs]
    p_values = np.array(
        [_p_value(evidence, *pair, difference) for pair, difference in zip(pairs, differences, strict=True)]
    )
    adjusted = np.full(len(p_values), math.nan)
    is_tested = ~np.isnan(p_values)
    if is_tested.any():
        adjusted[is_tested] = _holm_adjusted(p_values[is_tested])

    rows = []
    for (low, high), difference, p_value, p_holm in zip(pairs, differences, p_values, adjusted, strict=True):
        rows.append(
            {
                "rule": rule,
                "from": evidence.names[low],
                "to": evidence.names[high],
                "extra_cost": difference.cost,
                **gain_columns(difference),
                "quadrant": quadrant(difference),
                **price_columns(difference),
                "p_value": p_value,
                "p_holm": p_holm,
                "more_items": more_items(difference) if p_value >= ALPHA else None,
            }
        )
    return pd.DataFrame(rows).astype({"more_items": "Int64"})


def _holm_adjusted(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values by Holm's (1979) method, which bounds the chance of any false finding among dependent tests."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    adjusted = np.maximum.accumulate(p_values[order] * tests_left).clip(max=1)
    return np.asarray(adjusted[np.argsort(order)])


def gain_columns(difference: Difference) -> dict[str, float]:
    """Return a table's columns for the gain in accuracy and its interval."""
    low, high = (math.nan, math.nan) if math.isnan(difference.gain_error) else difference.gain_interval
    return {"extra_accuracy": difference.gain, "extra_accuracy_low": low, "extra_accuracy_high": high}


def price_columns(difference: Difference) -> dict[str, Any]:
    """Return a table's columns for marginal Token Cost.

    It has a value only where more cost buys more accuracy, and an interval only where the gain is measurable.
    """
    ratio = difference.ratio
    is_trade_off = quadrant(difference) == "trade-off"
    low, high = ratio.interval if is_trade_off and ratio.bounded else (math.nan, math.nan)
    if math.isnan(difference.gain_error):
        note: str | None = "no standard error"
    elif ratio.bounded:
        note = None
    else:
        note = "no measurable gain" if difference.gain >= 0 else "no measurable loss"
    estimate = ratio.estimate if is_trade_off else math.nan
    return {"marginal_tc": estimate, "marginal_tc_low": low, "marginal_tc_high": high, "note": note}


def quadrant(difference: Difference) -> str:
    """Name where the second strategy stands to the first, on the cost-effectiveness plane."""
    cost_sign = sign(difference.cost * 1e3)  # money differs in far smaller steps than accuracy
    gain_sign = sign(difference.gain)
    if cost_sign == gain_sign:
        return "trade-off" if cost_sign else "equal"
    return "dominates" if gain_sign > cost_sign else "dominated"


def more_items(difference: Difference) -> int | None:
    """Return how many more items would show a gain in accuracy with 80% power, if the observed gain is the true one."""
    if not sign(difference.gain) or math.isinf(difference.items) or math.isnan(difference.gain_error):
        return None
    least = DIFFERING_ITEMS * 100 / abs(difference.gain)
    return items_to_tell(difference.gain, difference.covariance[1, 1], difference.items, least)


def items_to_tell(gap: float, variance: float, items: float, least: float = 0) -> int:
    """Return how many more items, to two digits, would tell a gap from zero with 80% power.

    `variance` is that of the gap's estimate from `items` items. At least `least` items are asked for in all.
    """
    z = special.ndtri(1 - ALPHA / 2) + special.ndtri(POWER)
    needed = z**2 * variance * items / gap**2
    more = max(1, math.ceil(max(needed, least) - items))
    return int(float(f"{more:.2g}"))


def _p_value(evidence: Evidence, low: int, high: int, difference: Difference) -> float:
    """Test a difference in accuracy: by McNemar's test for paired right-or-wrong results, and otherwise by a t test."""
    if evidence.correct is not None:
        changes = evidence.correct[high] - evidence.correct[low]
        gained = int((changes == 1).sum())
        lost = int((changes == -1).sum())
        if gained + lost == np.count_nonzero(changes):  # no item changed by partial credit
            return _mcnemar_p_value(gained, lost)
    if difference.gain_error == 0:
        return 0.0 if sign(difference.gain) else 1.0
    t = -abs(difference.gain) / difference.gain_error
    return 2 * float(special.stdtr(min(difference.degrees_of_freedom, 1e9), t))


def _mcnemar_p_value(gained: int, lost: int) -> float:
    """Return the two-sided p of McNemar's exact test, which holds however few items differ."""
    if not gained + lost:
        return 1.0
    one_tail = float(special.bdtr(min(gained, lost), gained + lost, 0.5))
    return min(1.0, 2 * one_tail)
