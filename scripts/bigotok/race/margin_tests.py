"""One look's tests in a race for the cheapest cell that is within a margin of a baseline."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.mean_bounds import WORST_DIFFERENCE, lower_bounds
from bigotok.race.boundaries import look_sizes, shared_boundary
from bigotok.race.goal_tests import Objection, is_surely_positive

_HOPELESS = 0.025  # the level at which a candidate is taken to be outside the margin
_OUTCLASSED = 0.01  # the level at which a cell is taken not to be the most accurate
_COST_Z = 2.5  # standard errors by which a difference in cost counts as sure
_WORTHWHILE = 0.02  # the least saving, as a share of the pick's cost, for which a candidate goes on running
_ITEMS_FOR_ONE_POINT = 350  # this many items must all come out the same to rule out the loss of one point


class MarginTests:
    """Tests which cells are within the margin of the baseline, and which can be dropped, on the items of one look.

    If the baseline is `best`, every cell that may yet be the most accurate counts as a baseline.
    """

    def __init__(self, goal: Goal, items: int, results: Mapping[str, Outcomes]) -> None:
        """`results` are on the same items, which are the first few of the race's `items`."""
        self._goal = goal
        self._items = items
        self._results = results
        self._costs = {name: outcomes.costs[goal.rule] for name, outcomes in results.items()}
        self._named_baseline = None if goal.as_good_as == BEST else goal.as_good_as
        self._leader = self._named_baseline or max(results, key=lambda name: results[name].correct.mean())
        self.baselines = [self._leader] if self._named_baseline else self._possibly_best()

    def lowest_differences(self) -> dict[str, float]:
        """Return a lower bound on each cell's difference from every baseline. They hold over all looks and cells.

        There are none at the first looks. Those could hardly show anything, and would use up some of the error.
        """
        fewest_items = min(_ITEMS_FOR_ONE_POINT / max(self._goal.margin, 0.01), self._items / 8)
        tested_sizes = tuple(size for size in look_sizes(self._items) if size >= fewest_items)
        seen = len(self._results[self._leader].correct)
        if seen < fewest_items and seen < self._items:
            return {}
        names = [name for name in self._results if name != self._named_baseline]
        z = shared_boundary(tested_sizes, max(1, len(names)))
        alpha = NormalDist().cdf(-z)
        bounds = dict.fromkeys(names, 100.0)
        for baseline in self.baselines:
            others = [name for name in names if name != baseline]
            against_baseline = lower_bounds(self._differences(others, baseline), WORST_DIFFERENCE, alpha)
            for name, bound in zip(others, against_baseline, strict=True):
                bounds[name] = min(bounds[name], float(bound))
        return bounds

    def pick(self, bounds: Mapping[str, float]) -> str | None:
        """Return the cheapest cell that `bounds` show to be within the margin. A sole baseline is within it too."""
        eligible = [name for name in self._results if bounds.get(name, WORST_DIFFERENCE) >= -self._goal.margin]
        if self._named_baseline:
            baseline_costs = self._costs[self._named_baseline]
            cheaper = [name for name in eligible if is_surely_positive(baseline_costs - self._costs[name], _COST_Z)]
            eligible = [self._named_baseline, *cheaper]
        elif len(self.baselines) == 1:
            eligible += self.baselines
        return min(eligible, key=lambda name: self._costs[name].mean(), default=None)

    def objections(self, pick: str | None) -> dict[str, Objection]:
        """Return the cells that can no longer become the pick, each with the reason."""
        objections = {}
        for name, highest in self._highest_differences(_HOPELESS).items():
            if name == pick:
                continue
            if highest < -self._goal.margin:
                objections[name] = Objection("worse by more than the margin", self._leader)
            elif pick and is_surely_positive(self._costs[name] - (1 - _WORTHWHILE) * self._costs[pick], _COST_Z):
                objections[name] = Objection("no cheaper", pick)
        return objections

    def _possibly_best(self) -> list[str]:
        return [name for name, highest in self._highest_differences(_OUTCLASSED).items() if highest >= 0]

    def _highest_differences(self, alpha: float) -> dict[str, float]:
        """Return an upper bound on each cell's difference from the leader, in points."""
        names = list(self._results)
        losses = [-differences for differences in self._differences(names, self._leader)]
        least_losses = lower_bounds(losses, WORST_DIFFERENCE, alpha)
        return dict(zip(names, -least_losses, strict=True))

    def _differences(self, names: Sequence[str], baseline: str) -> list[np.ndarray]:
        return [100 * (self._results[name].correct - self._results[baseline].correct) for name in names]
