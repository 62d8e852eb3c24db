"""Which strategy meets a goal, and how often it would on other samples of items."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigotok.decision.evidence import Evidence
from bigotok.decision.intervals import beats_chance

NONE = -1
_STEPS = (1, 1.5, 2, 3, 5, 7)


@dataclass(frozen=True)
class Goal:
    """What the user wants: a budget, a target or a worth. With none of them, accuracy at any cost."""

    rule: str
    budget: float | None = None  # the most accurate that costs no more than this for an item, on average
    target: float | None = None  # the cheapest that reaches this accuracy, in percent
    worth: float | None = None  # the best value, if a point of accuracy is worth this cost for each item


@dataclass(frozen=True)
class Choice:
    best: int  # on the items that were run; NONE if no strategy meets the goal
    shares: np.ndarray  # of the draws in which each strategy is best, and lastly of those in which none is

    @property
    def confidence(self) -> float:
        return float(self.shares[self.best])


def choose(evidence: Evidence, goal: Goal) -> Choice:
    picks = _picks(evidence, goal, np.concatenate([evidence.means[None], evidence.draws]))
    outcomes = len(evidence.names) + 1
    return Choice(int(picks[0]), np.bincount(picks[1:] % outcomes, minlength=outcomes) / len(evidence.draws))


def _picks(evidence: Evidence, goal: Goal, means: np.ndarray) -> np.ndarray:
    """The best strategy for the observed means and then for each draw. Ties go to the cheaper or more accurate."""
    accuracy, costs = means[:, 0].round(9), means[:, evidence.quantity(goal.rule)].round(12)
    allowed, merit, tie_break = np.tile(beats_chance(evidence), (len(means), 1)), accuracy, -costs
    if goal.target is None and goal.worth is None:
        # Being cheap wins nothing here, and one that may be no better than guessing may also be the most accurate.
        allowed[1:] = True
    if goal.budget is not None:
        allowed = allowed & (costs <= goal.budget)
    if goal.target is not None:
        allowed, merit, tie_break = allowed & (accuracy >= goal.target), -costs, accuracy
    if goal.worth is not None:
        merit = goal.worth * accuracy - costs  # health economics' net benefit
    merit = np.where(allowed, merit, -np.inf)
    best = np.where(merit == merit.max(1, keepdims=True), tie_break, -np.inf).argmax(1)
    return np.where(allowed.any(1), best, NONE)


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
