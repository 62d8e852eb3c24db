"""Which strategy meets a goal, and the probability that each truly does."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import beats_chance

NONE = -1
CHANCE_MARGIN = 5.0  # points by which a strategy that is not known to beat guessing must do so in a draw
LATENCY_QUANTILE = 0.95
_STEPS = (1, 1.5, 2, 3, 5, 7)


@dataclass(frozen=True)
class Choice:
    best: int  # on the items that were run; NONE if no strategy meets the goal
    shares: np.ndarray  # of the draws in which each strategy is best, and lastly of those in which none is
    picks: np.ndarray  # the best in each draw
    in_time: np.ndarray  # (draw, strategy): whether it keeps to the limit on latency

    @property
    def confidence(self) -> float:
        return float(self.shares[self.best])


def choose(evidence: Evidence, goal: Goal) -> Choice:
    """The best strategy on the observed means and in each draw. Ties go to the cheaper or more accurate."""
    # The arrays are (strategy, draw), with the observed means as draw 0. Numpy reduces a long last axis far faster.
    accuracy = _observed_and_drawn(evidence, 0).round(9)
    costs = _observed_and_drawn(evidence, evidence.quantity(goal.rule)).round(12)
    # One that is not known to beat guessing is never the pick, and may still be the best.
    above_chance = beats_chance(evidence)
    allowed = above_chance[:, None] | (accuracy > np.nan_to_num(evidence.chance) + CHANCE_MARGIN)
    allowed[:, 0] = above_chance
    in_time = _in_time(evidence, goal)
    allowed &= in_time.T
    merit, tie_break = accuracy, -costs
    if goal.budget is not None:
        allowed &= costs <= goal.budget
    if goal.target is not None:
        allowed, merit, tie_break = allowed & (accuracy >= goal.target), -costs, accuracy
    if goal.worth is not None:
        merit = goal.worth * accuracy - costs  # health economics' net benefit
    merit = np.where(allowed, merit, -np.inf)
    best = np.where(merit == merit.max(0), tie_break, -np.inf).argmax(0)
    picks, outcomes = np.where(allowed.any(0), best, NONE), len(evidence.names) + 1
    shares = np.bincount(picks[1:] % outcomes, minlength=outcomes) / len(evidence.draws)
    return Choice(int(picks[0]), shares, picks[1:], in_time[1:])


def _observed_and_drawn(evidence: Evidence, quantity: int) -> np.ndarray:
    return np.ascontiguousarray(np.vstack([evidence.means[quantity], evidence.draws[:, quantity]]).T)


def _in_time(evidence: Evidence, goal: Goal) -> np.ndarray:
    """Whether each strategy keeps to the goal's latency: as observed, and then in each draw."""
    within = np.ones((1 + len(evidence.draws), len(evidence.names)), bool)
    rng = np.random.default_rng(2)
    for index, seconds in enumerate(evidence.latency or () if goal.max_latency is not None else ()):
        late = int((seconds > goal.max_latency).sum())
        within[0, index] = np.quantile(seconds, LATENCY_QUANTILE) <= goal.max_latency
        if late:
            within[1:, index] = rng.beta(late, len(seconds) - late + 1e-9, len(within) - 1) <= 1 - LATENCY_QUANTILE
    return within


def acceptability(evidence: Evidence, rule: str) -> pd.DataFrame:
    """The acceptability curves: how likely each strategy is the best value, by what a point is worth."""
    rows = []
    most_expensive = float(evidence.costs(rule).max())
    if most_expensive > 0 and not np.isnan(evidence.draws).any():
        for worth in round_numbers(most_expensive / 2000, most_expensive * 10):
            shares = choose(evidence, Goal(rule, worth=worth)).shares
            rows += [(rule, worth, name, s) for name, s in zip(evidence.names, shares, strict=False) if s]
    return pd.DataFrame(rows, columns=["rule", "worth", "strategy", "probability_best"])


def round_numbers(low: float, high: float, steps: tuple[float, ...] = _STEPS) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [number for power in powers for step in steps if low <= (number := float(f"{step}e{power}")) <= high]
