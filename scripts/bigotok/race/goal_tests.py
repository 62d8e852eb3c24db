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
    """Return whether the values' mean is more than `z` standard errors above zero."""
    threshold = z * values.std(ddof=1) / math.sqrt(len(values))
    return bool(values.mean() > threshold + 1e-15)


class GoalTests:
    """Tests which strategies meet the goal, and which can no longer be the answer, on the items of one look."""

    def __init__(self, goal: Goal, chance: float, results: Mapping[str, Outcomes], z: float) -> None:
        """`results` are on the same items, and `z` is the boundary that a test must pass."""
        self._goal = goal
        self._chance = 0.0 if math.isnan(chance) else chance
        self._results = results
        items = len(next(iter(results.values())).correct)
        self._bound = z * (1 + (z**2 + 1) / (4 * (items - 1)))  # z, widened to about Student's t for few items

        # What a right answer and a unit of cost count for, among strategies that qualify.
        if goal.worth is not None:
            self._answer_weight = 100 * goal.worth
            self._cost_weight = 1
            self._reason_if_beaten = "worse value"
        elif goal.target is not None:
            self._answer_weight = 0
            self._cost_weight = 1
            self._reason_if_beaten = "more expensive"
        else:
            self._answer_weight = 100
            self._cost_weight = 0
            self._reason_if_beaten = "less accurate"

    def objection(self, name: str) -> Objection | None:
        """Return why the strategy surely cannot be the answer, or None if it still can be."""
        goal = self._goal
        outcomes = self._results[name]
        if goal.budget is not None and is_surely_positive(outcomes.costs[goal.rule] - goal.budget, self._bound):
            return Objection("over the budget")
        if goal.target is not None and self._compare_accuracy(outcomes, goal.target) < 0:
            return Objection("short of the target")
        if self._compare_accuracy(outcomes, self._chance) < 0:
            return Objection("worse than guessing")
        rivals = [rival for rival in self._results if rival != name and self.qualifies(rival)]
        best_first = sorted(rivals, key=self._merit)[::-1]
        for rival in best_first:
            if self._beats(self._results[rival], outcomes):
                return Objection(self._reason_if_beaten, rival)
        return None

    def qualifies(self, name: str) -> bool:
        """Return whether the strategy surely beats guessing, and surely fits any budget or reaches any target."""
        goal = self._goal
        outcomes = self._results[name]
        if goal.budget is not None:
            room = goal.budget * (1 + 1e-9) - outcomes.costs[goal.rule]
            if not is_surely_positive(room, self._bound):
                return False
        accuracy_to_beat = max(self._chance, goal.target or 0)
        return self._compare_accuracy(outcomes, accuracy_to_beat) > 0

    def _merit(self, name: str) -> float:
        outcomes = self._results[name]
        cost = outcomes.costs[self._goal.rule].mean()
        return float(self._answer_weight * outcomes.correct.mean() - self._cost_weight * cost)

    def _beats(self, rival: Outcomes, outcomes: Outcomes) -> bool:
        """Return whether a paired test shows that the rival is better for the goal.

        It adds one pseudo-item that only the rival gets right and one that only the other does, since a few items
        that all fall one way would otherwise look certain.
        """
        saved = self._cost_weight * (outcomes.costs[self._goal.rule] - rival.costs[self._goal.rule])
        gains = self._answer_weight * (rival.correct - outcomes.correct) + saved
        pseudo_items = saved.mean() + np.array([self._answer_weight, -self._answer_weight])
        return is_surely_positive(np.append(gains, pseudo_items), self._bound)

    def _compare_accuracy(self, outcomes: Outcomes, percent: float) -> int:
        """Return 1 if a score test shows the accuracy to be above `percent`, -1 if below, and otherwise 0."""
        share = percent / 100
        items = len(outcomes.correct)
        variance = max(share * (1 - share), outcomes.correct.var(), 1 / items)
        gap = float(outcomes.correct.mean()) - share
        is_sure = abs(gap) > self._bound * math.sqrt(variance / items)
        return int(np.sign(gap)) if is_sure else 0
