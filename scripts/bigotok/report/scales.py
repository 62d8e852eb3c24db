"""The verdicts behind one of the page's goals, such as a budget, over the whole range of its value.

Such a range is called a scale. Its usual values have whole verdicts. For any other value, edges cut the scale into
steps, in each of which the pick, the outcome and the rivals stay the same and the confidence nearly so. A step's
verdict has only the sentences that hold throughout it.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bigotok.decision.choice import round_numbers, usual_worths
from bigotok.decision.comparison import Comparison
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.recommend import verdict_for
from bigotok.decision.replacement import search, within_margin
from bigotok.decision.turning_points import sweep
from bigotok.decision.verdict import Verdict
from bigotok.race.verdict import FinishedRace, among_finalists, race_behind
from bigotok.report.page_verdict import Json, lasting_verdict, whole_verdict
from bigotok.wording.best import headline

MAX_BASELINES = 60  # the most accurate cells, beside the study's own baseline
MAX_BASELINES_WITH_CASCADES = 3  # since each search replays hundreds
_MAX_UNDERSTATEMENT = 0.029  # by which a step's confidence may be below that at any of its values
_MAX_TARGETS = 15  # beside the multiples of ten
_USUAL_MARGINS = (0, 1, 2, 3, 5, 10)
_DIGITS = range(1, 18)  # significant ones, to which a value is rounded
# The range of values that `read_goal` accepts: the first number is included, and the second is not.
_RANGES = {
    "budget": (0.0, math.inf),
    "worth": (0.0, math.inf),
    "target": (math.nextafter(1, 2), math.nextafter(100, 101)),
    "margin": (0.0, 100.0),
}
_Answer = Callable[[float], Verdict]


class _Step(NamedTuple):
    start: float
    verdict: int  # its index among the scale's lasting verdicts
    headline: str | None = None  # if it is not that verdict's own


class Scales:
    """Works out the scales of one comparison under one cost rule. `opening` is the goal with which its page opens."""

    def __init__(self, comparison: Comparison, rule: str, races: Sequence[FinishedRace], opening: Goal) -> None:
        self._comparison = comparison
        self._goal = Goal(rule, max_latency=opening.max_latency)
        self._opening = opening
        self._races = races
        self._race = race_behind(comparison, races)

    def by_goal(self) -> dict[str, Json]:
        """Return the scales of the goals that have no baseline. That of accuracy has no value, and so one verdict."""
        accuracy: Json = {"verdicts": [self._whole(self._verdict(self._goal), 0)]}
        if self._race and self._race.goal == self._goal:
            accuracy["raced"] = self._whole(self._race.verdict(), 0)
        return {"accuracy": accuracy} | {kind: self._swept_scale(kind) for kind in ("budget", "target", "worth")}

    def by_baseline(self, *, with_cascades: bool) -> dict[str, dict[str, Json]]:
        """Return each baseline's scale of the margin: among `cells`, and for the first few among `cascades` too."""
        comparison = self._comparison
        opening = self._opening
        by_accuracy = np.argsort(-comparison.accuracy, kind="stable")[:MAX_BASELINES]
        baselines = [BEST, opening.as_good_as or BEST, *(comparison.cell_names[index] for index in by_accuracy)]
        has_answers = any(rows.ballots for rows in comparison.table)
        is_hosted = any(cell.is_hosted for cell in comparison.cells)
        scales = {}
        for place, baseline in enumerate(dict.fromkeys(baselines)):
            goal = replace(self._goal, as_good_as=baseline, per_month=opening.per_month if is_hosted else None)
            scales[baseline] = {"cells": self._margin_scale(goal)}
            if with_cascades and has_answers and place < MAX_BASELINES_WITH_CASCADES:
                scales[baseline]["cascades"] = self._margin_scale(replace(goal, cascades=True))
        return scales

    def _verdict(self, goal: Goal) -> Verdict:
        return among_finalists(verdict_for(self._comparison, goal), self._races)

    def _whole(self, verdict: Verdict, value: float) -> Json:
        return whole_verdict(self._comparison, verdict) | {"value": value}

    def _usual_values(self, kind: str) -> Iterable[float]:
        """Return the round values that a reader is likely to try."""
        comparison = self._comparison
        if kind == "margin":
            return _USUAL_MARGINS
        if kind == "worth":
            return usual_worths(comparison, self._goal.rule)
        if kind == "budget":
            costs = comparison.means[self._goal.rule]
            positive = costs[costs > 0] if costs.any() else np.ones(1)
            return round_numbers(positive.min() / 1.7, positive.max() * 1.7)
        lowest = math.floor(comparison.accuracy.min()) - 3
        highest = math.ceil(comparison.accuracy.max()) + 3
        step = next(step for step in (1, 2, 5, 10) if (highest - lowest) / step <= _MAX_TARGETS)
        return [*range(lowest - lowest % step, highest + 1, step), *range(50, 101, 10)]

    def _swept_scale(self, kind: str) -> Json:
        """Return the scale of a budget, a target or a worth."""

        def answer(value: Any) -> Verdict:
            return self._verdict(replace(self._goal, **{kind: value}))

        lowest, limit = _RANGES[kind]
        swept = sweep(self._comparison, self._goal, kind, lowest, limit)
        values = [*swept.values.tolist(), limit]
        changes = np.flatnonzero((swept.states[1:] != swept.states[:-1]).any(axis=1)) + 1
        places: dict[bytes, int] = {}
        verdicts: list[Verdict] = []
        steps = []
        for start, end in pairwise([0, *changes.tolist(), len(swept.values)]):
            place = places.setdefault(swept.states[start].tobytes(), len(places))
            if place == len(verdicts):
                verdicts.append(answer(_within(values[start], values[end])))
            verdict = verdicts[place]
            if verdict.confidence is None or verdict.is_blocked:
                steps.append(_Step(values[start], place))
                continue
            confidences = swept.least_chance if verdict.decided else swept.chance
            for offset, confidence in _level_stretches(confidences[start:end].tolist()):
                steps.append(_Step(values[start + offset], place, headline(replace(verdict, confidence=confidence))))
        return self._scale(self._goal, kind, steps, verdicts, answer)

    def _margin_scale(self, goal: Goal) -> Json:
        searched = search(self._comparison, goal)

        def answer(margin: float) -> Verdict:
            return among_finalists(within_margin(searched, replace(goal, margin=margin)), self._races)

        margins = {candidate.name: candidate.smallest_margin for candidate in searched.standings}
        # The candidates come cheapest first, so one is ever picked only if it needs less than all before it.
        edges = np.minimum.accumulate(list(margins.values())).tolist()
        edges.append(min((candidate.hopeful_margin for candidate in searched.standings), default=0))
        lowest, limit = _RANGES["margin"]
        starts = sorted({lowest, *(edge for edge in edges if lowest < edge < limit)})
        steps = [_Step(start, place) for place, start in enumerate(starts)]
        scale = self._scale(goal, "margin", steps, list(map(answer, starts)), answer)

        cell_margins = [min(margins[name], 100) if name in margins else None for name in self._comparison.cell_names]
        assert searched.baseline is not None
        baseline = self._comparison.cell_names.index(searched.baseline.name)
        return scale | {"baseline": baseline, "margins": None if searched.is_blocked else cell_margins}

    def _scale(self, goal: Goal, kind: str, steps: list[_Step], lasting: list[Verdict], answer: _Answer) -> Json:
        """Return the scale of the goal's field `kind`, given its steps and the verdicts to which they point.

        If a race was run for such a goal, `raced` has its verdict, which holds only for the race's own value.
        """
        lowest, limit = _RANGES[kind]
        own_value = getattr(self._opening, kind) if self._opening.rule == goal.rule else None
        values = {value for value in (*self._usual_values(kind), own_value) if value is not None}
        values.update(_for_each_missed_pick(steps, lasting, values, limit))
        scale: Json = {
            "steps": steps,
            "lasting": list(map(partial(lasting_verdict, self._comparison), lasting)),
            "verdicts": [self._whole(answer(value), value) for value in sorted(values) if lowest <= value < limit],
        }
        if self._race and own_value is not None and self._race.was_run_for(replace(goal, **{kind: own_value})):
            scale["raced"] = self._whole(self._race.verdict(), own_value)
        return scale


def _level_stretches(confidences: Sequence[float]) -> Iterator[tuple[int, float]]:
    """Cut the confidences into stretches that are nearly level, and yield each one's first index and least value."""
    start = 0
    least = most = confidences[0]
    for index, confidence in enumerate(confidences):
        if confidence - least > _MAX_UNDERSTATEMENT or most - confidence > _MAX_UNDERSTATEMENT:
            yield start, least
            start = index
            least = most = confidence
        elif confidence < least:
            least = confidence
        elif confidence > most:
            most = confidence
    yield start, least


def _for_each_missed_pick(
    steps: Sequence[_Step], lasting: Sequence[Verdict], values: set[float], limit: float
) -> list[float]:
    """Return a short number for each pick that none of the values has, so that the slider stops at all of them."""
    picks = [pick and pick.name for pick in (lasting[step.verdict].pick for step in steps)]
    starts = [step.start for place, step in enumerate(steps) if not place or picks[place] != picks[place - 1]]
    missed = [(low, high) for low, high in pairwise([*starts, limit]) if not any(low <= each < high for each in values)]
    return [_short_number(low, high) for low, high in missed]


def _within(low: float, high: float) -> float:
    """Return a value well inside the range that includes `low` and not `high`."""
    middle = (low + min(high, 2 * low + 1)) / 2
    return middle if middle < high else low


def _short_number(low: float, high: float) -> float:
    """Return a number of the fewest digits that is at or above `low`, and below `high`."""
    rounded = (float(Context(digits, ROUND_CEILING).create_decimal(repr(low))) for digits in _DIGITS)
    return next((number for number in rounded if number < high), low)
