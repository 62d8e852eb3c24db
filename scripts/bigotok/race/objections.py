"""One look's reasons why an entrant of a race can no longer be the answer. Each rests on the bounds of a `Pair`."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bigotok.analysis.items import Rows
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.pair import MIN_CLUSTERS, Pair

_SURELY = 0.025  # the level at which a candidate is outside the margin, or one cell is cheaper than another
_OUTCLASSED = 0.01  # the level at which a cell is taken not to be the most accurate


class Objection(NamedTuple):
    reason: str
    rival: str | None = None  # the entrant that shows it


class Contest(NamedTuple):
    """The entrants at one look of a race for a budget, a target, a worth or no goal, tested at the level `alpha`."""

    goal: Goal
    chance: float
    table: Mapping[str, Rows]
    alpha: float

    def objections(self) -> dict[str, Objection]:
        """Return the entrants that surely cannot be the answer, each with the reason."""
        qualified = sorted(filter(self.qualifies, self.table), key=self._merit, reverse=True)
        objections = {name: self._objection(name, qualified) for name in self.table}
        return {name: objection for name, objection in objections.items() if objection}

    def qualifies(self, name: str) -> bool:
        """Return whether the entrant surely beats guessing, and surely fits any budget or reaches any target."""
        goal = self.goal
        rows = self.table[name]
        if goal.budget is not None:
            budget = Pair.with_limit(rows, cost=goal.budget * (1 + 1e-9))
            if not budget.has_advantage(self.alpha, rule=goal.rule):
                return False
        accuracy_to_beat = max(np.nan_to_num(self.chance), goal.target or 0)
        is_above = Pair.with_limit(rows, accuracy=accuracy_to_beat).has_advantage(self.alpha, worth=1)
        return is_above and rows.cluster_count >= MIN_CLUSTERS

    def _objection(self, name: str, qualified: list[str]) -> Objection | None:
        goal = self.goal
        rows = self.table[name]
        if goal.budget is not None:
            budget = Pair.with_limit(rows, cost=goal.budget * (1 + 1e-9))
            if budget.swapped.has_advantage(self.alpha, rule=goal.rule):
                return Objection("over the budget")
        for accuracy, reason in ((goal.target, "short of the target"), (self.chance, "worse than guessing")):
            if accuracy and Pair.with_limit(rows, accuracy=accuracy).swapped.has_advantage(self.alpha, worth=1):
                return Objection(reason)
        worth, rule, reason = self._terms()
        for rival in qualified:
            if rival != name and Pair(self.table[rival], rows).has_advantage(self.alpha, worth=worth, rule=rule):
                return Objection(reason, rival)
        return None

    def _terms(self) -> tuple[float, str | None, str]:
        """Return what a point is worth, the rule of any cost that counts, and the reason for a loser's drop."""
        if self.goal.worth is not None:
            return self.goal.worth, self.goal.rule, "worse value"
        if self.goal.target is not None:
            return 0, self.goal.rule, "more expensive"
        return 1, None, "less accurate"

    def _merit(self, name: str) -> float:
        worth, rule, _ = self._terms()
        rows = self.table[name]
        return worth * rows.accuracy - (rows.cost(rule) if rule else 0)


class Challenge:
    """The entrants at one look of a race for the cheapest that is within a margin of a baseline.

    If the baseline is `best`, every entrant that may yet be the most accurate counts as a baseline.
    """

    def __init__(self, goal: Goal, table: Mapping[str, Rows]) -> None:
        self._goal = goal
        self._table = table
        self._named = None if goal.as_good_as == BEST else goal.as_good_as
        self._leader = self._named or max(table, key=lambda name: table[name].accuracy)
        self.candidates = [name for name in table if name != self._named]
        possibly_best = (name for name in table if not self._loses_by(name, 0, _OUTCLASSED))
        self.baselines = [self._named] if self._named else list(possibly_best)

    def lowest_difference(self, name: str, alpha: float) -> float:
        """Return a lower bound on the candidate's difference from every baseline. It is -100 if nothing is shown."""
        pairs = [Pair.of(self._table[name], self._table[other]) for other in self.baselines if other != name]
        return -min(100.0, max((pair.smallest_margin(alpha) for pair in pairs), default=-100.0))

    def pick(self, bounds: Mapping[str, float]) -> str | None:
        """Return the cheapest entrant that `bounds` show to be within the margin. A sole baseline is within it too."""
        eligible = [name for name in self._table if bounds.get(name, -math.inf) >= -self._goal.margin]
        if self._named:
            eligible = [name for name in eligible if self._is_cheaper(name, self._named)]
        if len(self.baselines) == 1:
            eligible = self.baselines + eligible
        return min(eligible, key=lambda name: self._table[name].cost(self._goal.rule), default=None)

    def objections(self, pick: str | None) -> dict[str, Objection]:
        """Return the entrants that can no longer become the pick, each with the reason."""
        objections = {}
        for name in self._table:
            if name != pick and self._loses_by(name, self._goal.margin, _SURELY):
                objections[name] = Objection("worse by more than the margin", self._leader)
            elif name != pick and pick and self._is_cheaper(pick, name):
                objections[name] = Objection("no cheaper", pick)
        return objections

    def _loses_by(self, name: str, points: float, alpha: float) -> bool:
        leader = self._table[self._leader]
        rows = self._table[name].in_place_of(leader) if self._named else self._table[name]
        return Pair(leader, rows).lowest_gain(alpha) > points

    def _is_cheaper(self, name: str, other: str) -> bool:
        """A hosted model's money depends on the volume, which can be given after the race. So it settles nothing."""
        pair = Pair(self._table[name], self._table[other])
        if self._goal.rule == "money" and (pair.cell.cell.is_hosted or pair.rival.cell.is_hosted):
            return False
        return pair.has_advantage(_SURELY, rule=self._goal.rule)
