"""Which strategy meets a goal, and the probability that each truly does."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigotok.decision.evidence import ACCURACY, LATENCY_QUANTILE, Evidence
from bigotok.decision.frontier import DOMINATED, ON_FRONTIER, statuses
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import beats_chance

NONE = -1  # in place of a strategy's index, where none meets the goal
CHANCE_MARGIN = 5.0  # points by which a strategy that is not known to beat guessing must do so in a draw
ACCURACY_DECIMALS = 9  # to which values are rounded, so that equal ones tie
COST_DECIMALS = 12
_OBSERVED = 0  # the place of the observed means, before the draws
_ROUNDING = 1e-12
_STEPS = (1, 1.5, 2, 3, 5, 7)


@dataclass(frozen=True)
class Choice:
    best: int  # on the items that were run
    shares: np.ndarray  # of the draws in which each strategy is best, and lastly of those in which none is
    picks: np.ndarray  # the best in each draw
    in_time: np.ndarray  # (draw, strategy): whether it keeps to the limit on latency

    @property
    def confidence(self) -> float:
        return float(self.shares[self.best])


def choose(evidence: Evidence, goal: Goal) -> Choice:
    """The best strategy on the observed means and in each draw. Ties go to the cheaper or more accurate."""
    accuracy = _observed_and_drawn(evidence, ACCURACY).round(ACCURACY_DECIMALS)
    costs = _observed_and_drawn(evidence, evidence.quantity(goal.rule)).round(COST_DECIMALS)
    in_time = _in_time(evidence, goal)

    # One that is not known to beat guessing is never the pick, and may still be the best.
    above_chance = beats_chance(evidence)
    allowed = above_chance[:, None] | (accuracy > np.nan_to_num(evidence.chance) + CHANCE_MARGIN)
    allowed[:, _OBSERVED] = above_chance
    allowed &= in_time.T

    merit = accuracy
    tie_break = -costs
    if goal.budget is not None:
        allowed &= costs <= goal.budget
    if goal.target is not None:
        allowed &= accuracy >= goal.target
        merit = -costs
        tie_break = accuracy
    if goal.worth is not None:
        merit = goal.worth * accuracy - costs  # health economics' net benefit
        tie_break = -costs if goal.worth else accuracy

    merit = np.where(allowed, merit, -np.inf)
    leaders = np.where(merit == merit.max(axis=0), tie_break, -np.inf).argmax(axis=0)
    picks = np.where(allowed.any(axis=0), leaders, NONE)
    slots = len(evidence.names) + 1  # of which NONE takes the last
    shares = np.bincount(picks[1:] % slots, minlength=slots) / len(evidence.draws)
    return Choice(int(picks[_OBSERVED]), shares, picks[1:], in_time[1:])


def _observed_and_drawn(evidence: Evidence, quantity: int) -> np.ndarray:
    """One quantity by (strategy, draw), with the observed means first. Numpy is far faster along a long last axis."""
    return np.ascontiguousarray(np.vstack([evidence.means[quantity], evidence.draws[:, quantity]]).T)


def _in_time(evidence: Evidence, goal: Goal) -> np.ndarray:
    """Whether each strategy keeps to the goal's latency: as observed, and then in each draw."""
    within = np.ones((1 + len(evidence.draws), len(evidence.names)), bool)
    if goal.max_latency is None:
        return within
    rng = np.random.default_rng(2)
    for index, seconds in enumerate(evidence.latency or ()):
        within[_OBSERVED, index] = np.quantile(seconds, LATENCY_QUANTILE) <= goal.max_latency
        if late := int((seconds > goal.max_latency).sum()):
            shares_late = rng.beta(late, len(seconds) - late + 1e-9, len(evidence.draws))
            within[1:, index] = shares_late <= 1 - LATENCY_QUANTILE
    return within


def turning_points(evidence: Evidence, rule: str, kind: str) -> list[float]:
    """The values of a budget, target or worth at which `choose` picks another strategy, in rising order.

    Each is the lowest value that has the new pick.
    """
    eligible = beats_chance(evidence)
    costs = evidence.costs(rule).round(COST_DECIMALS)[eligible]
    accuracy = evidence.accuracy.round(ACCURACY_DECIMALS)[eligible]
    status = np.array(statuses(costs, accuracy), str)
    if kind == "budget":
        points = costs[status != DOMINATED]
    elif kind == "target":
        points = np.nextafter(accuracy[status != DOMINATED], np.inf)
    else:
        corners = np.unique(np.column_stack([costs, accuracy])[status == ON_FRONTIER], axis=0)
        extra_costs, extra_points = np.diff(corners, axis=0).T
        points = extra_costs / extra_points * (1 + _ROUNDING)  # a tie goes to the cheaper
    return sorted(set(points.tolist()))


def acceptability(evidence: Evidence, rule: str) -> pd.DataFrame:
    """The acceptability curves: how likely each strategy is the best value, by what a point is worth."""
    rows = []
    if evidence.costs(rule).max() > 0 and not np.isnan(evidence.draws).any():
        for worth in usual_worths(evidence, rule):
            shares = choose(evidence, Goal(rule, worth=worth)).shares[:NONE]
            rows += [(rule, worth, name, share) for name, share in zip(evidence.names, shares, strict=True) if share]
    return pd.DataFrame(rows, columns=["rule", "worth", "strategy", "probability_best"])


def usual_worths(evidence: Evidence, rule: str) -> list[float]:
    """Round worths of a point, from where only cost counts to where only accuracy does."""
    highest_cost = float(evidence.costs(rule).max()) or 1.0
    return round_numbers(highest_cost / 2000, highest_cost * 10)


def round_numbers(low: float, high: float, steps: tuple[float, ...] = _STEPS) -> list[float]:
    """The numbers from `low` to `high` that are one of `steps` times a power of ten."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    numbers = (float(f"{step}e{power}") for power in powers for step in steps)
    return [number for number in numbers if low <= number <= high]
