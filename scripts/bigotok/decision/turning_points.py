"""The values of a budget, a target or a worth at which its verdict changes, found without trying each value.

In each draw from the posterior, the best cell changes at only a few values. Counting those changes gives every cell's
probability of being best at any value, exactly as `choose` would count it.
"""

from typing import NamedTuple

import numpy as np

from bigotok.decision.best import RIVAL
from bigotok.decision.choice import NONE, Field, field_of
from bigotok.decision.comparison import Comparison
from bigotok.decision.goal import Goal
from bigotok.decision.pair import ERROR
from bigotok.decision.posterior import DRAWS

_ROUNDING = 1e-12


class Sweep(NamedTuple):
    """What a verdict rests on, from each of the rising `values` until the next."""

    values: np.ndarray
    states: np.ndarray  # a row for each value. Equal rows have the same pick, outcome, runner-up and other rivals
    chance: np.ndarray  # that the pick is the answer
    least_chance: np.ndarray  # the same, or less if what is unknown could fall against the pick


class _Switches(NamedTuple):
    """The best cell by (turn, draw), and the value from which it is. That is infinite once a draw has no more turns."""

    values: np.ndarray
    picks: np.ndarray

    def observed_picks(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.picks[np.searchsorted(self.values[:, 0], values, "right") - 1, 0])

    def shares(self, values: np.ndarray, cells: int) -> np.ndarray:
        """Return the share of draws in which each cell is best, and lastly none, by (value, cell)."""
        slots = cells + 1
        starts = np.searchsorted(values, self.values[:, 1:]) * slots
        picks = self.picks[:, 1:] % slots
        size = (len(values) + 1) * slots
        gains = np.bincount((starts + picks).ravel(), minlength=size)
        losses = np.bincount((starts[1:] + picks[:-1]).ravel(), minlength=size)
        return np.asarray((gains - losses).reshape(-1, slots)[:-1].cumsum(axis=0) / DRAWS)


def sweep(comparison: Comparison, goal: Goal, kind: str, lowest: float, limit: float) -> Sweep:
    """Follow the verdict as the goal's field `kind` rises from `lowest` to below `limit`."""
    cells = len(comparison.cells)
    switches = _switches(field_of(comparison, goal), kind, lowest)
    against = {}
    if comparison.at_worst is not comparison:
        for pick in set(switches.picks[:, 0].tolist()):
            against[pick] = _switches(field_of(comparison, goal, pick), kind, lowest)
    bounds = _bounds_on_target(comparison) if kind == "target" else np.empty((0, cells + 1))
    values = np.unique(np.concatenate([bounds, *(each.values for each in (switches, *against.values()))], axis=None))
    values = values[(lowest <= values) & (values < limit)]

    picks = switches.observed_picks(values)
    shares = switches.shares(values, cells)
    rows = np.arange(len(values))
    chance = shares[rows, picks]
    least_chance = chance.copy()
    for pick, unfavourable in against.items():
        is_picked = picks == pick
        least_chance[is_picked] = np.minimum(chance[is_picked], unfavourable.shares(values[is_picked], cells)[:, pick])

    shares[rows, picks] = 0
    is_sure = chance >= 1 - ERROR
    holds_at_worst = least_chance >= 1 - ERROR
    # The likeliest rival, and the likeliest of those that beat guessing.
    runners_up = [
        np.where(holds_at_worst | ~rivals.any(axis=1), NONE, rivals.argmax(axis=1))
        for rivals in (shares[:, :NONE], shares[:, :NONE] * comparison.beats_guessing)
    ]
    is_within_bounds = values < bounds[:, picks]
    states = np.column_stack([picks, is_sure, holds_at_worst, *is_within_bounds, *runners_up, shares >= RIVAL])
    return Sweep(values, states, chance, least_chance)


def _bounds_on_target(comparison: Comparison) -> np.ndarray:
    """Return the least target that each cell is not shown to reach, and lastly the least that none may reach.

    The first row takes what is unknown as it stands, and the second as least favourable to that answer.
    """
    views = [(comparison, comparison), (comparison.at_worst, comparison.at_best)]
    bounds = [[*worst.accuracy_bounds[0], best.accuracy_bounds[1].max()] for worst, best in views]
    return np.asarray(np.nextafter(bounds, np.inf))


def _switches(field: Field, kind: str, lowest: float) -> _Switches:
    values = [np.full(1 + DRAWS, lowest)]
    picks = [field.leaders(**{kind: lowest})]
    draws = np.arange(1 + DRAWS)  # those that may have another turn
    while True:
        next_values, next_picks = _next_switch(field, kind, picks[-1][draws])
        goes_on = np.isfinite(next_values)
        if not goes_on.any():
            return _Switches(np.stack(values), np.stack(picks))
        draws = draws[goes_on]
        field = Field(*(figures.compress(goes_on, axis=1) for figures in field))
        values.append(np.full(1 + DRAWS, np.inf))
        values[-1][draws] = np.maximum(next_values[goes_on], values[-2][draws])
        picks.append(picks[-1].copy())
        picks[-1][draws] = next_picks[goes_on]


def _next_switch(field: Field, kind: str, picks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value at which each draw's best cell gives way, and the cell that follows it."""
    draws = np.arange(len(picks))
    accuracy = field.accuracy[picks, draws]
    if kind == "target":
        targets = np.where(picks == NONE, np.inf, np.nextafter(accuracy, np.inf))
        return targets, field.leaders(target=targets)

    is_better = field.allowed & ((field.accuracy > accuracy) | (picks == NONE))
    if kind == "budget":
        budgets = np.where(is_better & ~np.isnan(field.accuracy), field.costs, np.inf).min(axis=0)
        return budgets, field.leaders(budget=budgets)

    worths = np.full(is_better.shape, np.inf)
    with np.errstate(invalid="ignore"):  # an unknown cost is at worst infinite
        np.divide(field.costs - field.costs[picks, draws], field.accuracy - accuracy, out=worths, where=is_better)
    return worths.min(axis=0) * (1 + _ROUNDING), worths.argmin(axis=0)  # a tie goes to the cheaper
