"""What an undecided verdict's best guess risks, and how many more items would settle it."""

import math
from collections.abc import Iterator

import numpy as np

from bigotok.decision.choice import NONE, Choice
from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import items_to_tell, more_items

_NOTABLE = 0.025  # the probability from which a risk is named
_WORTH_FINDING = 5.0  # points; the gap to look for between strategies that are level so far


def percent(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{math.floor(100 * share + 1e-9)}%" if share >= 0.01 else "under 1%"


class Doubt:
    def __init__(self, evidence: Evidence, goal: Goal, choice: Choice, rival: int | None) -> None:
        """`choice` must have a best guess. `rival` is the likeliest other strategy, if there is one."""
        self._evidence, self._goal, self._choice, self._best, self._rival = evidence, goal, choice, choice.best, rival
        self._accuracy, self._costs = evidence.draws[:, 0], evidence.draws[:, evidence.quantity(goal.rule)]

    def risks(self) -> Iterator[str]:
        """Sentences on how the best guess may fail the goal, and by how much another may be better."""
        goal, best, name = self._goal, self._best, self._evidence.names[self._best]
        if (missing := self._misses(best).mean()) >= _NOTABLE or (goal.target is not None and self._rival is None):
            failure = "miss the target" if goal.target is not None else "cost more than the budget"
            yield f"Choosing {name} risks that it will {failure}, with a probability of {percent(missing)}."
        if (late := 1 - self._choice.in_time[:, best].mean()) >= _NOTABLE:
            yield f"Choosing {name} risks that it is too slow, with a probability of {percent(late)}."
        draws, picks = np.arange(len(self._accuracy)), np.where(self._choice.picks == NONE, best, self._choice.picks)
        points, costs = (each[draws, picks] - each[:, best] for each in (self._accuracy, self._costs))
        losses = -costs if goal.target is not None else points if goal.worth is None else goal.worth * points - costs
        if (worst := float(np.quantile(losses.clip(0), 0.95))) > 0:
            in_points = goal.target is None and goal.worth is None
            mean, most = (f"{x:.1f} points" if in_points else goal.each(x) for x in (losses.clip(0).mean(), worst))
            what = f"losing {mean}" if in_points else f"overpaying by {mean}"
            yield f"Choosing {name} risks {what} on average, and {most} at the 95th percentile."

    def more_items(self, at_least: int) -> tuple[int | None, list[str]]:
        """About how many more items would settle the main doubt, and a sentence that says so."""
        items = float(self._evidence.items.min())
        if math.isnan(items):
            return None, []
        more, what = self._main_doubt(items)
        more = max(more, at_least - int(items))
        return more, [f"About {more:,} more items would {what}."]

    def _main_doubt(self, items: float) -> tuple[int, str]:
        best, rival, goal, names = self._best, self._rival, self._goal, self._evidence.names
        if rival is None:
            return self._whether_it_qualifies(best, items)
        wins = self._choice.picks == rival
        if self._misses(best)[wins].mean() > 0.5:
            return self._whether_it_qualifies(best, items)
        difference = self._evidence.difference(goal.rule, rival, best)
        if self._misses(rival).mean() > 0.5 and (difference.gain < 0 or goal.target is not None):
            return self._whether_it_qualifies(rival, items)
        settles = f"settle {names[best]} against {names[rival]}, if the gap is real"
        if goal.worth is None and goal.target is None and (more := more_items(difference)):
            return more, settles
        weights = np.array([-1.0, goal.worth or 0])  # of cost and accuracy
        gap = float(weights @ [difference.cost, difference.gain])
        if (goal.worth is not None or goal.target is not None) and gap:
            merit = (goal.worth or 0) * self._accuracy - self._costs
            return items_to_tell(gap, float(np.var(merit[:, best] - merit[:, rival])), items), settles
        variance = float(np.var(self._accuracy[:, best] - self._accuracy[:, rival]))
        level = (
            f"show a gap of {_WORTH_FINDING:g} points between {names[best]} and {names[rival]}, which are level so far"
        )
        return items_to_tell(_WORTH_FINDING, variance, items, least=max(items * 1.5, 800 / _WORTH_FINDING)), level

    def _whether_it_qualifies(self, index: int, items: float) -> tuple[int, str]:
        goal, name = self._goal, self._evidence.names[index]
        if goal.target is not None:
            draws, gap, what = self._accuracy, self._evidence.accuracy[index] - goal.target, "reaches the target"
        elif goal.budget is not None and self._misses(index).any():
            draws, gap, what = self._costs, self._evidence.costs(goal.rule)[index] - goal.budget, "fits the budget"
        else:
            return int(items), f"say more of whether {name} meets the goal"
        spread = float(draws[:, index].std())
        # A gap of zero would take for ever, so it is taken as at least a tenth of its standard error.
        return items_to_tell(max(abs(gap), spread / 10, 1e-12), spread**2, items), f"settle whether {name} {what}"

    def _misses(self, index: int) -> np.ndarray:
        """In which draws the strategy is over the budget or under the target."""
        if self._goal.target is not None:
            return np.asarray(self._accuracy[:, index] < self._goal.target)
        return np.asarray(self._costs[:, index] > (math.inf if self._goal.budget is None else self._goal.budget))
