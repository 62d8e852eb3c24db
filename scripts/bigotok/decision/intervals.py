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
_POWER = 0.8
_Z = float(special.ndtri(1 - ALPHA / 2))


@lru_cache(maxsize=8)
def accuracy_bounds(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper bounds of each accuracy: Wilson's, or normal ones if the number of items is unknown."""
    if evidence.correct is not None:
        return score_bounds(evidence.correct)
    items = evidence.items
    accuracy = evidence.accuracy
    low, high = wilson_bounds(accuracy, items)
    reach = _Z * np.sqrt(evidence.covariance[ACCURACY, :, ACCURACY].diagonal())
    counted = ~np.isnan(items)
    return np.where(counted, low, accuracy - reach).clip(0), np.where(counted, high, accuracy + reach)


def wilson_bounds(accuracy: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) interval, in percent. Unlike the normal one, it holds for few items and near 0 and 100%."""
    share = accuracy / 100
    prior = _Z**2  # the items that it adds, half of them right
    centre = (items * share + prior / 2) / (items + prior)
    reach = np.sqrt(prior * (items * share * (1 - share) + prior / 4)) / (items + prior)
    return 100 * (centre - reach), 100 * (centre + reach).clip(max=1)


def score_bounds(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's bounds on the mean of each row of scores from 0 to 1, in percent.

    Partial credit varies less than right and wrong do, so each of its items counts as more than one.
    """
    share = scores.mean(axis=1)
    items = scores.shape[1]
    prior = _Z**2
    binomial = share * (1 - share)
    variance = (items * scores.var(axis=1) + prior * binomial) / (items + prior)
    weight = np.divide(binomial, variance, out=np.ones(len(share)), where=variance > 0)
    low, high = wilson_bounds(100 * share, items * weight)
    return low.clip(0), high


@lru_cache(maxsize=8)
def beats_chance(evidence: Evidence) -> np.ndarray:
    """Whether each accuracy's whole interval is above guessing's."""
    low = accuracy_bounds(evidence)[0]
    return np.asarray(np.where(np.isnan(low), evidence.accuracy, low) > np.nan_to_num(evidence.chance) + 1e-9)


def strategy_intervals(evidence: Evidence) -> pd.DataFrame:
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
    rows = []
    pairs = list(itertools.combinations(np.argsort(evidence.costs(rule), kind="stable"), 2))
    differences = [evidence.difference(rule, *pair) for pair in pairs]
    raw = np.array([_p_value(evidence, *pair, d) for pair, d in zip(pairs, differences, strict=True)])
    adjusted = np.full(len(raw), math.nan)
    tested = ~np.isnan(raw)
    if tested.any():
        adjusted[tested] = _holm(raw[tested])
    for (low, high), difference, p_value, p_holm in zip(pairs, differences, raw, adjusted, strict=True):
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
    return pd.DataFrame(rows).astype({"more_items": "Int64"}) if rows else pd.DataFrame()


def _holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return np.asarray(adjusted[np.argsort(order)])


def gain_columns(difference: Difference) -> dict[str, float]:
    low, high = (math.nan, math.nan) if math.isnan(difference.gain_error) else difference.gain_interval
    return {"extra_accuracy": difference.gain, "extra_accuracy_low": low, "extra_accuracy_high": high}


def price_columns(difference: Difference) -> dict[str, Any]:
    """Marginal TC where more cost buys more accuracy, its interval where the gain is measurable, and a note."""
    ratio = difference.ratio
    priced = quadrant(difference) == "trade-off"
    low, high = ratio.interval if priced and ratio.bounded else (math.nan, math.nan)
    if math.isnan(difference.gain_error):
        note: str | None = "no standard error"
    elif ratio.bounded:
        note = None
    else:
        note = "no measurable gain" if difference.gain >= 0 else "no measurable loss"
    estimate = ratio.estimate if priced else math.nan
    return {"marginal_tc": estimate, "marginal_tc_low": low, "marginal_tc_high": high, "note": note}


def quadrant(difference: Difference) -> str:
    """Where the second strategy stands to the first, on the cost-effectiveness plane."""
    cost, gain = sign(difference.cost * 1e3), sign(difference.gain)  # money differs in far smaller steps
    if cost == gain:
        return "trade-off" if cost else "equal"
    return "dominates" if gain > cost else "dominated"


def more_items(difference: Difference) -> int | None:
    """How many more items would show a gain in accuracy with 80% power, if the observed one is the true one."""
    if not sign(difference.gain) or math.isinf(difference.items) or math.isnan(difference.gain_error):
        return None
    # However one-sided they are, the sign test needs this many items that differ.
    least = (math.ceil(math.log2(2 / ALPHA)) + 2) * 100 / abs(difference.gain)
    return items_to_tell(difference.gain, difference.covariance[1, 1], difference.items, least)


def items_to_tell(gap: float, variance: float, items: float, least: float = 0) -> int:
    """How many more items, to two digits, tell a gap from zero with 80% power. `variance` is that of its estimate."""
    needed = (special.ndtri(1 - ALPHA / 2) + special.ndtri(_POWER)) ** 2 * variance * items / gap**2
    return int(float(f"{max(1, math.ceil(max(needed, least) - items)):.2g}"))


def _p_value(evidence: Evidence, low: int, high: int, difference: Difference) -> float:
    """McNemar's exact test for paired right-or-wrong results, and otherwise a t test."""
    if evidence.correct is not None:
        changes = evidence.correct[high] - evidence.correct[low]
        gained = int((changes == 1).sum())
        lost = int((changes == -1).sum())
        if gained + lost == np.count_nonzero(changes):
            return min(1.0, 2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5))) if gained + lost else 1.0
    if difference.gain_error == 0:
        return float(not sign(difference.gain))
    return 2 * float(
        special.stdtr(min(difference.degrees_of_freedom, 1e9), -abs(difference.gain) / difference.gain_error)
    )
