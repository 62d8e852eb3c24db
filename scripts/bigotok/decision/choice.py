"""Which cell meets a goal that has no baseline, and the probability that each truly does."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from bigotok.decision.comparison import ACCURACY, ACCURACY_DECIMALS, COST_DECIMALS, LATENCY_QUANTILE, Comparison
from bigotok.decision.goal import Goal
from bigotok.decision.posterior import DRAWS

NONE = -1  # in place of a cell's index, where none meets the goal
CHANCE_MARGIN = 5.0  # points by which a cell that is not known to beat guessing must do so in a draw
_OBSERVED = 0  # the index of the observed means, which come before the draws
_STEPS = (1, 1.5, 2, 3, 5, 7)  # the round numbers within one power of ten
_Limit = float | np.ndarray | None  # an array has one for each draw


@dataclass(frozen=True)
class Choice:
    """The best cell for a goal, on the items that were run and in each draw from the posterior."""

    best: int  # the index of the best on the items that were run, or NONE
    shares: np.ndarray  # of the draws in which each cell is best, and lastly of those in which none is
    picks: np.ndarray  # the best in each draw
    in_time: np.ndarray  # (draw, cell): whether it keeps to the limit on latency


class Field(NamedTuple):
    """The cells' figures by (cell, draw), with the observed means before the draws."""

    accuracy: np.ndarray
    costs: np.ndarray
    in_time: np.ndarray
    allowed: np.ndarray  # whether it beats guessing and is in time

    def leaders(self, budget: _Limit = None, target: _Limit = None, worth: float | None = None) -> np.ndarray:
        """Return the best cell in each draw, or NONE. Ties go to the cheaper or the more accurate."""
        allowed = self.allowed
        merit = self.accuracy
        tie_break = -self.costs
        if budget is not None:
            allowed = allowed & (self.costs <= budget)
        if target is not None:
            allowed = allowed & (self.accuracy >= target)
            merit, tie_break = tie_break, merit
        if worth is not None:
            merit = worth * self.accuracy - self.costs  # health economics' net benefit
            tie_break = tie_break if worth else self.accuracy

        merit = np.where(allowed, merit, -np.inf)
        has_top_merit = merit == merit.max(axis=0)
        leaders = np.where(has_top_merit, tie_break, -np.inf).argmax(axis=0)
        return np.where(allowed.any(axis=0), leaders, NONE)


def choose(comparison: Comparison, goal: Goal, against: int | None = None) -> Choice:
    """Find the best cell on the observed means and in each draw.

    What is unknown is taken as it stands, or else as least favourable to the answer `against`, which may be NONE.
    """
    field = field_of(comparison, goal, against)
    picks = field.leaders(goal.budget, goal.target, goal.worth)
    slots = len(comparison.cells) + 1  # of which NONE takes the last
    shares = np.bincount(picks[1:] % slots, minlength=slots) / DRAWS
    return Choice(int(picks[_OBSERVED]), shares, picks[1:], field.in_time.T[1:])


def field_of(comparison: Comparison, goal: Goal, against: int | None = None) -> Field:
    """Return the figures among which `choose` chooses. They are the same for any budget, target or worth."""
    return _field(comparison, goal.rule, goal.max_latency, against)


@lru_cache(maxsize=4)
def _field(comparison: Comparison, rule: str, max_latency: float | None, against: int | None) -> Field:
    views = [comparison if against is None else comparison.at_best] * len(comparison.cells)
    if against is not None and against != NONE:
        views[against] = comparison.at_worst
    accuracy = _observed_and_drawn(views, ACCURACY).round(ACCURACY_DECIMALS)
    costs = _observed_and_drawn(views, rule).round(COST_DECIMALS)
    costs[np.isnan(costs)] = np.finfo(float).max  # which only a goal that ignores cost meets
    in_time = _in_time(comparison, max_latency).T

    # A cell that is not known to beat guessing is never the pick, but it may still be the best in a draw.
    above_chance = np.array([view.beats_guessing[cell] for cell, view in enumerate(views)])
    allowed = above_chance[:, None] | (accuracy > np.nan_to_num(comparison.chance) + CHANCE_MARGIN)
    allowed[:, _OBSERVED] = above_chance
    return Field(accuracy, costs, in_time, allowed & in_time)


def _observed_and_drawn(views: list[Comparison], quantity: str) -> np.ndarray:
    """Return one quantity by (cell, draw), with the observed means before the draws. Each cell has its own view."""
    values = np.empty((len(views), 1 + DRAWS))
    for cell, view in enumerate(views):
        values[cell, _OBSERVED] = view.means[quantity][cell]
        values[cell, 1:] = view.draws[quantity][:, cell]
    return values


def _in_time(comparison: Comparison, max_latency: float | None) -> np.ndarray:
    """Return whether each cell keeps to the limit on latency, by (draw, cell), with the observed row first."""
    in_time = np.ones((1 + DRAWS, len(comparison.cells)), bool)
    if max_latency is None:
        return in_time
    rng = np.random.default_rng(2)
    for index, seconds in enumerate(comparison.latency):
        in_time[_OBSERVED, index] = np.quantile(seconds, LATENCY_QUANTILE) <= max_latency
        late_items = int((seconds > max_latency).sum())
        if late_items:
            # Under the Bayesian bootstrap, the share of late items has a beta distribution.
            shares_late = rng.beta(late_items, len(seconds) - late_items + 1e-9, DRAWS)
            in_time[1:, index] = shares_late <= 1 - LATENCY_QUANTILE
    return in_time


def acceptability(comparison: Comparison, rule: str) -> pd.DataFrame:
    """Tabulate the acceptability curves: how likely each strategy is the best value, by what a point is worth."""
    rows = []
    is_blocked = any(caution.blocks for caution in comparison.cautions)
    if comparison.means[rule].max() > 0 and comparison.has_probabilities and not is_blocked:
        for worth in usual_worths(comparison, rule):
            shares = choose(comparison, Goal(rule, worth=worth)).shares[:NONE]
            for name, share in zip(comparison.names, shares, strict=True):
                if share:
                    rows.append((rule, worth, name, share))
    return pd.DataFrame(rows, columns=["rule", "worth", "strategy", "probability_best"])


def usual_worths(comparison: Comparison, rule: str) -> list[float]:
    """Return round values for a point's worth, from where only cost counts to where only accuracy does."""
    highest_cost = float(comparison.means[rule].max()) or 1.0
    return round_numbers(highest_cost / 2000, highest_cost * 10)


def round_numbers(low: float, high: float, steps: tuple[float, ...] = _STEPS) -> list[float]:
    """Return the numbers from `low` to `high` that are one of `steps` times a power of ten."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    numbers = (float(f"{step}e{power}") for power in powers for step in steps)
    return [number for number in numbers if low <= number <= high]
