"""Which strategy meets a goal, and the probability that each truly does."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigotok.decision.evidence import ACCURACY, ACCURACY_DECIMALS, COST_DECIMALS, LATENCY_QUANTILE, Evidence
from bigotok.decision.frontier import DOMINATED, ON_FRONTIER, statuses
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import beats_chance

NONE = -1  # in place of a strategy's index, where none meets the goal
CHANCE_MARGIN = 5.0  # points by which a strategy that is not known to beat guessing must do so in a draw
_OBSERVED = 0  # the index of the observed means, which come before the draws
_ROUNDING = 1e-12
_STEPS = (1, 1.5, 2, 3, 5, 7)  # the round numbers within one power of ten


@dataclass(frozen=True)
class Choice:
    """The best strategy for a goal, on the items that were run and in each draw from the posterior."""

    best: int  # the index of the best on the items that were run, or NONE
    shares: np.ndarray  # of the draws in which each strategy is best, and lastly of those in which none is
    picks: np.ndarray  # the best in each draw
    in_time: np.ndarray  # (draw, strategy): whether it keeps to the limit on latency

    @property
    def confidence(self) -> float:
        """The probability that the best on the items that were run is truly the best."""
        return float(self.shares[self.best])


def choose(evidence: Evidence, goal: Goal) -> Choice:
    """Find the best strategy on the observed means and in each draw. Ties go to the cheaper or the more accurate."""
    accuracy = _observed_and_drawn(evidence, ACCURACY).round(ACCURACY_DECIMALS)
    costs = _observed_and_drawn(evidence, evidence.quantity(goal.rule)).round(COST_DECIMALS)
    in_time = _in_time(evidence, goal)

    # A strategy that is not known to beat guessing is never the pick, but it may still be the best in a draw.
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
    has_top_merit = merit == merit.max(axis=0)
    leaders = np.where(has_top_merit, tie_break, -np.inf).argmax(axis=0)
    picks = np.where(allowed.any(axis=0), leaders, NONE)
    slots = len(evidence.names) + 1  # of which NONE takes the last
    shares = np.bincount(picks[1:] % slots, minlength=slots) / len(evidence.draws)
    return Choice(int(picks[_OBSERVED]), shares, picks[1:], in_time[1:])


def _observed_and_drawn(evidence: Evidence, quantity: int) -> np.ndarray:
    """Return one quantity by (strategy, draw), with the observed means before the draws.

    The draws are the last axis because numpy is far faster along a long last axis.
    """
    return np.ascontiguousarray(np.vstack([evidence.means[quantity], evidence.draws[:, quantity]]).T)


def _in_time(evidence: Evidence, goal: Goal) -> np.ndarray:
    """Return whether each strategy keeps to the goal's latency, by (draw, strategy), with the observed row first."""
    in_time = np.ones((1 + len(evidence.draws), len(evidence.names)), bool)
    if goal.max_latency is None:
        return in_time
    rng = np.random.default_rng(2)
    for index, seconds in enumerate(evidence.latency or ()):
        in_time[_OBSERVED, index] = np.quantile(seconds, LATENCY_QUANTILE) <= goal.max_latency
        late_items = int((seconds > goal.max_latency).sum())
        if late_items:
            # Under the Bayesian bootstrap, the share of late items has a beta distribution.
            shares_late = rng.beta(late_items, len(seconds) - late_items + 1e-9, len(evidence.draws))
            in_time[1:, index] = shares_late <= 1 - LATENCY_QUANTILE
    return in_time


def turning_points(evidence: Evidence, rule: str, kind: str) -> list[float]:
    """Return the values of a goal at which `choose` picks another strategy, in rising order.

    `kind` is "budget", "target" or "worth". Each value is the lowest that has the new pick.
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
    """Tabulate the acceptability curves: how likely each strategy is the best value, by what a point is worth."""
    rows = []
    if evidence.costs(rule).max() > 0 and not np.isnan(evidence.draws).any():
        for worth in usual_worths(evidence, rule):
            shares = choose(evidence, Goal(rule, worth=worth)).shares[:NONE]
            for name, share in zip(evidence.names, shares, strict=True):
                if share:
                    rows.append((rule, worth, name, share))
    return pd.DataFrame(rows, columns=["rule", "worth", "strategy", "probability_best"])


def usual_worths(evidence: Evidence, rule: str) -> list[float]:
    """Return round values for a point's worth, from where only cost counts to where only accuracy does."""
    highest_cost = float(evidence.costs(rule).max()) or 1.0
    return round_numbers(highest_cost / 2000, highest_cost * 10)


def round_numbers(low: float, high: float, steps: tuple[float, ...] = _STEPS) -> list[float]:
    """Return the numbers from `low` to `high` that are one of `steps` times a power of ten."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    numbers = (float(f"{step}e{power}") for power in powers for step in steps)
    return [number for number in numbers if low <= number <= high]
