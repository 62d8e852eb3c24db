"""What an undecided verdict's best guess risks, and how many more items would settle it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bigotok.decision.choice import NONE, Choice
from bigotok.decision.evidence import ACCURACY, Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import DIFFERING_ITEMS, items_to_tell, more_items
from bigotok.decision.verdict import MIN_ITEMS, percent

_NOTABLE = 0.025  # the probability from which a risk is named
_WORTH_FINDING = 5.0  # points; the gap to look for between strategies that are level so far


class Remedy(NamedTuple):
    """Advice on how many more items to run, and on what they would settle."""

    items: int  # more than were run
    effect: str  # what they would do, such as "settle a against b"

    def __str__(self) -> str:
        return f"About {self.items:,} more items would {self.effect}."


class Doubt:
    """The doubt about an undecided verdict's best guess, measured on the draws from the posterior."""

    def __init__(self, evidence: Evidence, goal: Goal, choice: Choice, rival: int | None) -> None:
        """`choice` must have a best guess. `rival` is the likeliest other strategy, if there is one."""
        self._evidence = evidence
        self._goal = goal
        self._choice = choice
        self._best = choice.best
        self._rival = rival
        self._items = float(evidence.items.min())
        self._accuracy = evidence.draws[:, ACCURACY]
        self._costs = evidence.draws[:, evidence.quantity(goal.rule)]

    def risks(self) -> Iterator[str]:
        """Yield sentences on how the best guess may fail the goal, and by how much another may be better."""
        goal = self._goal
        name = self._evidence.names[self._best]
        chance_of_missing = self._misses(self._best).mean()
        if chance_of_missing >= _NOTABLE or (goal.target is not None and self._rival is None):
            failure = "misses the target" if goal.target is not None else "costs more than the budget"
            yield f"The chance that {name} {failure} is {percent(chance_of_missing)}."
        chance_too_slow = 1 - self._choice.in_time[:, self._best].mean()
        if chance_too_slow >= _NOTABLE:
            yield f"The chance that {name} is too slow is {percent(chance_too_slow)}."

        regrets = self._regrets()
        expected = regrets.mean()
        worst = float(np.quantile(regrets, 0.95))
        if worst <= 0:
            return
        if goal.target is None and goal.worth is None:
            yield (
                f"With {name}, expect to lose {expected:.1f} points against the best one, and rarely over {worst:.1f}."
            )
        else:
            yield f"With {name}, expect to overpay by {goal.each(expected)}, and rarely by over {goal.amount(worst)}."

    def remedy(self) -> Remedy | None:
        """Return about how many more items would settle the main doubt. None if it is not known how many were run."""
        if math.isnan(self._items):
            return None
        remedy = self._remedy_for_main_doubt()
        return remedy._replace(items=max(remedy.items, MIN_ITEMS - int(self._items)))

    def _regrets(self) -> np.ndarray:
        """Return how far the best guess falls short of each draw's best.

        That is in points of accuracy, or in cost if the goal is a target or a worth.
        """
        goal = self._goal
        draws = np.arange(len(self._accuracy))
        picks = np.where(self._choice.picks == NONE, self._best, self._choice.picks)
        points_lost = self._accuracy[draws, picks] - self._accuracy[:, self._best]
        overpaid = self._costs[:, self._best] - self._costs[draws, picks]
        if goal.target is not None:
            return np.asarray(overpaid.clip(0))
        if goal.worth is not None:
            return np.asarray((goal.worth * points_lost + overpaid).clip(0))
        return np.asarray(points_lost.clip(0))

    def _remedy_for_main_doubt(self) -> Remedy:
        """Find whether the doubt is mostly over meeting the goal or over which is better, and return its remedy."""
        best = self._best
        rival = self._rival
        if rival is None:
            return self._remedy_for_qualifying(best)
        rival_wins = self._choice.picks == rival
        if self._misses(best)[rival_wins].mean() > 0.5:
            return self._remedy_for_qualifying(best)
        rival_is_more_accurate = self._evidence.accuracy[best] < self._evidence.accuracy[rival]
        would_be_better = rival_is_more_accurate or self._goal.target is not None
        if would_be_better and self._misses(rival).mean() > 0.5:
            return self._remedy_for_qualifying(rival)
        return self._remedy_for_ranking(rival)

    def _remedy_for_ranking(self, rival: int) -> Remedy:
        """Return the items that would tell the best guess from its rival."""
        goal = self._goal
        best = self._best
        best_name = self._evidence.names[best]
        rival_name = self._evidence.names[rival]
        difference = self._evidence.difference(goal.rule, rival, best)
        settles = f"settle {best_name} against {rival_name}, if the gap is real"

        if goal.worth is None and goal.target is None:
            if more := more_items(difference):
                return Remedy(more, settles)
        else:
            worth = goal.worth or 0  # among strategies that reach a target, only cost counts
            gap = worth * difference.gain - difference.cost
            if gap:
                merit = worth * self._accuracy - self._costs
                variance = float(np.var(merit[:, best] - merit[:, rival]))
                return Remedy(items_to_tell(gap, variance, self._items), settles)

        # The two are level so far, so there is no measured gap to confirm.
        variance = float(np.var(self._accuracy[:, best] - self._accuracy[:, rival]))
        least = max(self._items * 1.5, DIFFERING_ITEMS * 100 / _WORTH_FINDING)
        return Remedy(
            items_to_tell(_WORTH_FINDING, variance, self._items, least),
            f"show a gap of {_WORTH_FINDING:g} points between {best_name} and {rival_name}, which are level so far",
        )

    def _remedy_for_qualifying(self, index: int) -> Remedy:
        """Return the items that would tell whether this strategy reaches the target or fits the budget."""
        goal = self._goal
        name = self._evidence.names[index]
        if goal.target is not None:
            spread = float(self._accuracy[:, index].std())
            gap = self._evidence.accuracy[index] - goal.target
            question = "reaches the target"
        elif goal.budget is not None and self._misses(index).any():
            spread = float(self._costs[:, index].std())
            gap = self._evidence.costs(goal.rule)[index] - goal.budget
            question = "fits the budget"
        else:
            return Remedy(int(self._items), f"say more of whether {name} meets the goal")
        # A gap of zero would take for ever, so it is taken as at least a tenth of its standard error.
        gap = max(abs(gap), spread / 10, 1e-12)
        return Remedy(items_to_tell(gap, spread**2, self._items), f"settle whether {name} {question}")

    def _misses(self, index: int) -> np.ndarray:
        """Return, for each draw, whether the strategy is over the budget or under the target."""
        if self._goal.target is not None:
            return np.asarray(self._accuracy[:, index] < self._goal.target)
        budget = math.inf if self._goal.budget is None else self._goal.budget
        return np.asarray(self._costs[:, index] > budget)
