"""The verdicts behind one of the page's goals, such as a budget, over the whole range of its value.

Such a range is called a scale. The pick changes only at a few turning points, the scale's edges, which cut it into
steps. Verdicts are worked out at usual values and beside each edge. The page finds the step of the value that was
typed, and shows that step's nearest verdict. So its pick is exact, and its probabilities are from nearby.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import pairwise
from typing import Any

import numpy as np

from bigotok.decision.choice import round_numbers, turning_points, usual_worths
from bigotok.decision.comparison import Comparison
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.recommend import verdict_for
from bigotok.decision.replacement import search, within_margin
from bigotok.decision.verdict import Verdict
from bigotok.race.verdict import FinishedRace, among_finalists, race_behind
from bigotok.wording.figures import percent
from bigotok.wording.recommendation import Recommendation

MAX_BASELINES = 60  # the most accurate cells; for others the page points to `bigotok recommend`
MAX_BASELINES_WITH_CASCADES = 4  # since each search replays hundreds
_MAX_TARGETS = 25  # beside the multiples of ten
_BUDGET_STEPS = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_USUAL_MARGINS = (0, 1, 2, 3, 5, 10, 20)
_DIGITS = range(3, 18)  # significant ones, to which a value near a turning point is rounded
# The range of values that `read_goal` accepts: the first number is included, and the second is not.
_RANGES = {
    "budget": (0.0, math.inf),
    "worth": (0.0, math.inf),
    "target": (math.nextafter(1, 2), math.nextafter(100, 101)),
    "margin": (0.0, 100.0),
}
Json = dict[str, Any]


class Scales:
    """Works out the scales of one comparison under one cost rule."""

    def __init__(self, comparison: Comparison, rule: str, races: Sequence[FinishedRace]) -> None:
        self._comparison = comparison
        self._goal = Goal(rule)
        self._races = races
        self._race = race_behind(comparison, races)

    def by_goal(self) -> dict[str, Json]:
        """Return the scales of the goals that have no baseline. That of accuracy has no value, and so one verdict."""
        accuracy: Json = {"edges": [], "verdicts": [self._recommendation(self._goal) | {"value": 0, "step": 0}]}
        if self._race and self._race.goal == self._goal:
            accuracy["raced"] = _as_json(self._race.verdict()) | {"value": 0}
        scales: dict[str, Json] = {"accuracy": accuracy}
        for kind, usual_values in self._usual_values().items():
            edges = turning_points(self._comparison, self._goal.rule, kind)
            scales[kind] = self._scale(self._goal, kind, edges, usual_values, self._recommendation)
        return scales

    def by_baseline(self) -> dict[str, dict[str, Json]]:
        """Return each baseline's scale of the margin: among `cells`, and for the first few among `cascades` too."""
        comparison = self._comparison
        by_accuracy = np.argsort(-comparison.accuracy, kind="stable")[:MAX_BASELINES]
        baselines = [BEST, *(comparison.cell_names[index] for index in by_accuracy)]
        has_answers = any(rows.ballots for rows in comparison.table)
        scales = {}
        for place, baseline in enumerate(baselines):
            goal = replace(self._goal, as_good_as=baseline)
            scales[baseline] = {"cells": self._margin_scale(goal)}
            if has_answers and place <= MAX_BASELINES_WITH_CASCADES:
                scales[baseline]["cascades"] = self._margin_scale(replace(goal, cascades=True))
        return scales

    def _usual_values(self) -> dict[str, Iterable[float]]:
        """Return the round values that a reader is likely to try, for each kind of goal."""
        comparison = self._comparison
        costs = comparison.means[self._goal.rule]
        positive = costs[costs > 0] if costs.any() else np.ones(1)
        lowest_target = math.floor(comparison.accuracy.min()) - 3
        highest_target = math.ceil(comparison.accuracy.max()) + 3
        step = next(step for step in (1, 2, 5) if (highest_target - lowest_target) / step <= _MAX_TARGETS)
        return {
            "budget": round_numbers(positive.min() / 1.35, positive.max() * 1.35, _BUDGET_STEPS),
            "target": [*range(lowest_target - lowest_target % step, highest_target + 1, step), *range(10, 101, 10)],
            "worth": usual_worths(comparison, self._goal.rule),
        }

    def _margin_scale(self, goal: Goal) -> Json:
        searched = search(self._comparison, goal)
        margins = {candidate.name: candidate.smallest_margin for candidate in searched.standings}
        # The candidates come cheapest first, so one is ever picked only if it needs less than all before it.
        smallest_so_far = np.minimum.accumulate(list(margins.values()))
        edges = sorted(set(smallest_so_far.tolist()))
        scale = self._scale(goal, "margin", edges, _USUAL_MARGINS, lambda goal: self._replacement(goal, searched))
        cell_margins = [min(margins[name], 100) if name in margins else None for name in self._comparison.cell_names]
        assert searched.baseline is not None
        baseline = self._comparison.cell_names.index(searched.baseline.name)
        return scale | {"baseline": baseline, "margins": None if searched.is_blocked else cell_margins}

    def _scale(
        self,
        goal: Goal,
        kind: str,
        edges: list[float],
        usual_values: Iterable[float],
        answer: Callable[[Goal], Json],
    ) -> Json:
        """Return the scale of the goal's field `kind`: its edges, and a verdict at each of its values.

        If a race was run for such a goal, `raced` has its verdict, which holds only for the race's own value.
        """

        def goal_at(value: Any) -> Goal:
            return replace(goal, **{kind: value})

        lowest, limit = _RANGES[kind]
        edges = [edge for edge in edges if lowest < edge < limit]
        values = {value for value in usual_values if lowest <= value < limit}
        values.update(_beside_the_edges([lowest, *edges, limit]))
        verdicts = []
        for value in sorted(values):
            verdict = answer(goal_at(value))
            verdicts.append(verdict | {"value": value, "step": bisect_right(edges, value)})
        scale: Json = {"edges": edges, "verdicts": verdicts}
        if self._race:
            raced_value = getattr(self._race.goal, kind)
            if raced_value is not None and self._race.was_run_for(goal_at(raced_value)):
                scale["raced"] = _as_json(self._race.verdict()) | {"value": raced_value}
        return scale

    def _recommendation(self, goal: Goal) -> Json:
        """Return the goal's verdict, with each strategy's chance of being the best if that can be told."""
        verdict = among_finalists(verdict_for(self._comparison, goal), self._races)
        if verdict.is_blocked or not self._comparison.has_probabilities:
            return _as_json(verdict)
        chances = {cell.name: round(cell.chance_best, 4) for cell in verdict.standings}
        shares = [chances[name] for name in self._comparison.names]
        return _as_json(verdict) | {"shares": shares, "percents": list(map(percent, shares))}

    def _replacement(self, goal: Goal, searched: Verdict) -> Json:
        return _as_json(among_finalists(within_margin(searched, goal), self._races))


def _as_json(verdict: Verdict) -> Json:
    worded = Recommendation.of(verdict)
    names = ("strategy", "decided", "headline", "reasons", "further_cautions", "listings", "remaining")
    fields = {name: getattr(worded, name) for name in names}
    if verdict.baseline and verdict.pick and verdict.decided:
        if not verdict.hosting:  # the page multiplies it by a volume, which whole machines do not allow
            fields["saved"] = verdict.pick.baseline_cost - verdict.pick.cost
        if verdict.pick.cascade:
            fields["cascade"] = {"cost": verdict.pick.cost, "accuracy": verdict.pick.accuracy}
    return fields


def _beside_the_edges(bounds: Sequence[float]) -> Iterable[float]:
    """Yield short numbers at both ends of each step and in its middle. `bounds` has the range's two ends too."""
    for low, high in pairwise(bounds):
        is_first = low == bounds[0]
        is_last = high == bounds[-1]
        if not is_first:
            yield _short_number(low, low, high, ROUND_CEILING)
        if not is_last:
            yield _short_number(math.nextafter(high, low), low, high, ROUND_FLOOR)
        if not (is_first or is_last):
            yield _short_number((low + high) / 2, low, high, ROUND_FLOOR)


def _short_number(value: float, low: float, high: float, rounding: str) -> float:
    """Round the value to the fewest digits that keep it at or above `low`, and below `high`."""
    rounded = (float(Context(digits, rounding).create_decimal(repr(value))) for digits in _DIGITS)
    return next((number for number in rounded if low <= number < high), low)
