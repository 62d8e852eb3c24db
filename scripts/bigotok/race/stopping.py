"""The race's rule: when to look at the results so far, and which strategies to drop (docs/deciding.md).

It needs neither pandas nor scipy, since it runs inside a generation job.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.goal import Goal
from bigotok.files.frozen import Frozen

ERROR = 0.1  # the most probability of ever dropping the strategy that is best on all of the items
FIRST_LOOK, GROWTH = 20, 1.3  # items
_PATHS = 20_000  # that are simulated to find a boundary


class Standing(NamedTuple):
    items: int
    accuracy: float
    cost: float


class Drop(NamedTuple):
    reason: str
    rival: str | None  # the strategy that beat it, on the same items
    rival_standing: Standing | None
    holds_on_new_items: bool  # the evidence is as strong without counting on the items' being finite


def looks(items: int) -> tuple[int, ...]:
    sizes = [min(FIRST_LOOK, items)]
    while sizes[-1] < items:
        sizes.append(min(items, math.ceil(sizes[-1] * GROWTH)))
    return tuple(sizes)


@cache
def boundary(items: int, tests: int, *, finite: bool = True) -> float:
    """The z that any of these tests passes at any look with probability ERROR, when all strategies are level.

    It is Pocock's constant boundary, with Dunnett's correlation between tests against one strategy.
    """
    sizes = np.array(looks(items), float)
    steps = np.random.default_rng(0).standard_normal((_PATHS, tests + 1, len(sizes)), np.float32)
    sums = (steps * np.sqrt(np.diff(sizes, prepend=0))).cumsum(-1)
    variances = sizes
    if finite and len(sizes) > 1:  # the sums are tied down at the last item
        sums, variances = (sums - sums[..., -1:] * sizes / items)[..., :-1], (sizes * (1 - sizes / items))[:-1]
    scores = (sums[:, 1:] - sums[:, :1]) / np.sqrt(2 * variances)
    return float(np.quantile(scores.max((1, 2)), 1 - ERROR))


@dataclass
class Race:
    """One model's strategies on one benchmark. Call `look` with the results of those `left`, until `next_look` is 0."""

    goal: Goal
    items: int
    chance: float
    left: list[str]
    seen: int = 0  # items
    finalists: list[str] = field(default_factory=list)  # those that ran to the latest look
    standings: dict[str, Standing] = field(default_factory=dict)  # each strategy's, at its last look
    drops: dict[str, Drop] = field(default_factory=dict)
    has_winner: bool = False

    @property
    def next_look(self) -> int:
        over = self.has_winner or not self.left
        return 0 if over else next((size for size in looks(self.items) if size > self.seen), 0)

    def look(self, results: Mapping[str, Outcomes]) -> None:
        """Drop what can be dropped, given each remaining strategy's outcomes on the same items."""
        self.seen, self.finalists = self.next_look, self.left
        for name, own in results.items():
            self.standings[name] = Standing(
                self.seen, 100 * float(own.correct.mean()), float(own.costs[self.goal.rule].mean())
            )
        if self.seen == self.items:  # nothing more can be saved, and the usual verdict takes over
            return
        tests = max(1, len(self.left) - (self.goal.budget is None and self.goal.target is None))
        tested = _Tests(
            self.goal, self.chance, results, boundary(self.items, tests) * math.sqrt(1 - self.seen / self.items)
        )
        strict = _Tests(self.goal, self.chance, results, boundary(self.items, 1, finite=False))
        for name in self.left:
            if found := tested.why_drop(name):
                holds = strict.why_drop(name) is not None
                self.drops[name] = Drop(*found, self.standings.get(found[1] or ""), holds)
        self.left = [name for name in self.left if name not in self.drops]
        self.has_winner = len(self.left) == 1 and strict.qualifies(self.left[0])

    @property
    def winner(self) -> str | None:
        """The one strategy that is left, if the race ended before the last item."""
        return self.left[0] if self.has_winner else None


class Course(Frozen):
    """A finished race, and what it saved."""

    race: Race
    tokens_spent: float
    tokens_of_grid: float  # an estimate for all items under all strategies, with shared calls counted once


class _Tests:
    def __init__(self, goal: Goal, chance: float, results: Mapping[str, Outcomes], z: float) -> None:
        self._goal, self._chance, self._results = goal, 0.0 if math.isnan(chance) else chance, results
        items = len(next(iter(results.values())).correct)
        self._bound = z * (1 + (z**2 + 1) / (4 * (items - 1)))  # as a quantile of Student's t

    def why_drop(self, name: str) -> tuple[str, str | None] | None:
        """Why the strategy cannot be the answer, and which other one shows that; or None."""
        goal, own = self._goal, self._results[name]
        if goal.budget is not None and self._positive(own.costs[goal.rule] - goal.budget):
            return "over the budget", None
        if goal.target is not None and self._accuracy_against(own, goal.target) < 0:
            return "short of the target", None
        if self._accuracy_against(own, self._chance) < 0:
            return "worse than guessing", None
        rivals = sorted((rival for rival in self._results if rival != name and self.qualifies(rival)), key=self._merit)
        reason = (
            "more expensive" if goal.target is not None else "less accurate" if goal.worth is None else "worse value"
        )
        return next(((reason, rival) for rival in reversed(rivals) if self._beats(self._results[rival], own)), None)

    def qualifies(self, name: str) -> bool:
        """Whether the strategy surely beats guessing, and surely fits the budget or reaches the target."""
        goal, own = self._goal, self._results[name]
        fits = goal.budget is None or self._positive(goal.budget * (1 + 1e-9) - own.costs[goal.rule])
        return fits and self._accuracy_against(own, max(self._chance, goal.target or 0)) > 0

    @property
    def _weights(self) -> tuple[float, float]:
        """What a right answer and a unit of cost count for, among strategies that qualify."""
        if self._goal.worth is not None:
            return 100 * self._goal.worth, 1
        return (100, 0) if self._goal.target is None else (0, 1)

    def _merit(self, name: str) -> float:
        (right, cost), own = self._weights, self._results[name]
        return float(right * own.correct.mean() - cost * own.costs[self._goal.rule].mean())

    def _beats(self, rival: Outcomes, own: Outcomes) -> bool:
        """A paired test, with one pseudo-item for each direction in which the two could disagree."""
        right, cost = self._weights
        saved = cost * (own.costs[self._goal.rule] - rival.costs[self._goal.rule])
        return self._positive(
            np.append(right * (rival.correct - own.correct) + saved, saved.mean() + np.array([right, -right]))
        )

    def _accuracy_against(self, own: Outcomes, percent: float) -> int:
        """1 or -1 if the accuracy is surely above or below this one, by a score test; else 0."""
        share = percent / 100
        error = math.sqrt(max(share * (1 - share), own.correct.var(), 1 / len(own.correct)) / len(own.correct))
        gap = float(own.correct.mean()) - share
        return int(np.sign(gap)) if abs(gap) > self._bound * error else 0

    def _positive(self, values: np.ndarray) -> bool:
        return bool(values.mean() > self._bound * values.std(ddof=1) / math.sqrt(len(values)) + 1e-15)
