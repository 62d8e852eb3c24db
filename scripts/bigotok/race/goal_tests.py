"""One look's tests in a race for a budget, a target, a worth or no goal."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.goal import Goal


class Objection(NamedTuple):
    """Why a strategy cannot be the answer."""

    reason: str
    rival: str | None = None  # the strategy that shows it


def is_surely_positive(values: np.ndarray, z: float) -> bool:
    """Whether the values' mean is more than `z` standard errors above zero."""
    return bool(values.mean() > z * values.std(ddof=1) / math.sqrt(len(values)) + 1e-15)


class GoalTests:
    def __init__(self, goal: Goal, chance: float, results: Mapping[str, Outcomes], z: float) -> None:
        """`results` are on the same items, and `z` is the boundary that a test must pass."""
        self._goal = goal
        self._chance = 0.0 if math.isnan(chance) else chance
        self._results = results
        items = len(next(iter(results.values())).correct)
        self._bound = z * (1 + (z**2 + 1) / (4 * (items - 1)))  # as a quantile of Student's t

        # What a right answer and a unit of cost count for, among strategies that qualify.
        if goal.worth is not None:
            self._answer_weight = 100 * goal.worth
            self._cost_weight = 1
            self._when_beaten = "worse value"
        elif goal.target is not None:
            self._answer_weight = 0
            self._cost_weight = 1
            self._when_beaten = "more expensive"
        else:
            self._answer_weight = 100
            self._cost_weight = 0
            self._when_beaten = "less accurate"

    def objection(self, name: str) -> Objection | None:
        goal = self._goal
        outcomes = self._results[name]
        if goal.budget is not None and is_surely_positive(outcomes.costs[goal.rule] - goal.budget, self._bound):
            return Objection("over the budget")
        if goal.target is not None and self._side_of(outcomes, goal.target) < 0:
            return Objection("short of the target")
        if self._side_of(outcomes, self._chance) < 0:
            return Objection("worse than guessing")
        rivals = [rival for rival in self._results if rival != name and self.qualifies(rival)]
        for rival in sorted(rivals, key=self._merit)[::-1]:
            if self._beats(self._results[rival], outcomes):
                return Objection(self._when_beaten, rival)
        return None

    def qualifies(self, name: str) -> bool:
        """Whether the strategy surely beats guessing, and surely fits the budget or reaches the target."""
        goal = self._goal
        outcomes = self._results[name]
        if goal.budget is not None:
            room = goal.budget * (1 + 1e-9) - outcomes.costs[goal.rule]
            if not is_surely_positive(room, self._bound):
                return False
        return self._side_of(outcomes, max(self._chance, goal.target or 0)) > 0

    def _merit(self, name: str) -> float:
        outcomes = self._results[name]
        cost = outcomes.costs[self._goal.rule].mean()
        return float(self._answer_weight * outcomes.correct.mean() - self._cost_weight * cost)

    def _beats(self, rival: Outcomes, outcomes: Outcomes) -> bool:
        """A paired test, with one pseudo-item for each direction in which the two could disagree."""
        saved = self._cost_weight * (outcomes.costs[self._goal.rule] - rival.costs[self._goal.rule])
        gains = self._answer_weight * (rival.correct - outcomes.correct) + saved
        pseudo_items = saved.mean() + np.array([self._answer_weight, -self._answer_weight])
        return is_surely_positive(np.append(gains, pseudo_items), self._bound)

    def _side_of(self, outcomes: Outcomes, percent: float) -> int:
        """1 or -1 if the accuracy is surely above or below this one, by a score test; else 0."""
        share = percent / 100
        items = len(outcomes.correct)
        variance = max(share * (1 - share), outcomes.correct.var(), 1 / items)
        gap = float(outcomes.correct.mean()) - share
        return int(np.sign(gap)) if abs(gap) > self._bound * math.sqrt(variance / items) else 0
