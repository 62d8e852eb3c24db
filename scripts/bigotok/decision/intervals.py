"""Confidence intervals for accuracy and Token Cost, and tests of every pair of strategies."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bigotok.analysis.fieller import Difference
from bigotok.analysis.token_cost import sign
from bigotok.decision.comparison import ACCURACY_DECIMALS, Comparison
from bigotok.decision.pair import Pair

ALPHA = 0.05
POWER = 0.8  # the probability with which the further items that are asked for would show a real gap
# A sign test needs this many items on which two strategies differ, even if all favour one, with two to spare.
DIFFERING_ITEMS = math.ceil(math.log2(2 / ALPHA)) + 2


def strategy_intervals(comparison: Comparison) -> pd.DataFrame:
    """Tabulate each strategy's accuracy with Wilson's interval, and its average Token Cost with Fieller's."""
    low, high = comparison.accuracy_bounds
    rule = comparison.rules[0]
    ratios = [comparison.difference(rule, None, strategy).ratio for strategy in range(len(low))]
    bounds = np.array([ratio.interval if ratio.bounded else (math.nan, math.nan) for ratio in ratios])
    return pd.DataFrame(
        {
            "rule": rule,
            "strategy": comparison.names,
            "accuracy": comparison.accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "chance": comparison.chance,
            "average_tc": [ratio.estimate for ratio in ratios],
            "average_tc_low": bounds[:, 0],
            "average_tc_high": bounds[:, 1],
            "note": np.where(comparison.beats_guessing, "", "not measurably above chance"),
        }
    ).replace("", None)


def pairwise_tests(comparison: Comparison) -> pd.DataFrame:
    """Test every pair, from the cheaper to the more expensive, with Holm's correction over the pairs."""
    rule = comparison.rules[0]
    cheapest_first = np.argsort(comparison.means[rule], kind="stable")
    pairs = list(itertools.combinations(cheapest_first, 2))
    if not pairs:
        return pd.DataFrame()
    differences = [comparison.difference(rule, *pair) for pair in pairs]
    tests = [_test(comparison, *pair, difference) for pair, difference in zip(pairs, differences, strict=True)]
    p_values = np.array([p_value for _, p_value in tests])
    adjusted = np.full(len(p_values), math.nan)
    is_tested = ~np.isnan(p_values)
    if is_tested.any():
        adjusted[is_tested] = _holm_adjusted(p_values[is_tested])

    rows = []
    for (low, high), difference, (test, p_value), p_holm in zip(pairs, differences, tests, adjusted, strict=True):
        rows.append(
            {
                "rule": rule,
                "from": comparison.names[low],
                "to": comparison.names[high],
                "extra_cost": difference.cost,
                **gain_columns(difference),
                "quadrant": quadrant(difference),
                **price_columns(difference),
                "test": test,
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


def _test(comparison: Comparison, low: int, high: int, difference: Difference) -> tuple[str, float]:
    """Return the name of the test of a difference in accuracy, and its p.

    It is McNemar's where each cluster is won, lost or level. Partial credit, repeats and summary tables get a t test.
    """
    if comparison.paired:
        changes = Pair(comparison.paired[high], comparison.paired[low]).gains.round(ACCURACY_DECIMALS)
        gained = int((changes == 100).sum())
        lost = int((changes == -100).sum())
        if gained + lost == np.count_nonzero(changes):
            return "McNemar", _mcnemar_p_value(gained, lost)
    name = "paired t" if comparison.paired else "unpaired t"
    if difference.gain_error == 0:
        return name, 0.0 if sign(difference.gain) else 1.0
    t = -abs(difference.gain) / difference.gain_error
    return name, 2 * float(special.stdtr(min(difference.degrees_of_freedom, 1e9), t))


def _mcnemar_p_value(gained: int, lost: int) -> float:
    """Return the two-sided p of McNemar's exact test, which holds however few items differ."""
    if not gained + lost:
        return 1.0
    one_tail = float(special.bdtr(min(gained, lost), gained + lost, 0.5))
    return min(1.0, 2 * one_tail)
