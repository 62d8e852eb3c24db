"""A race's state, and what each look does to it (docs/race.md).

It needs neither pandas nor scipy, since it runs inside a generation job.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bigotok.analysis.items import Rows
from bigotok.decision.goal import Goal
from bigotok.files.frozen import Frozen
from bigotok.race.boundaries import boundary, look_sizes, shared_boundary
from bigotok.race.objections import Challenge, Contest, Objection

_ITEMS_FOR_ONE_POINT = 350  # this many items must all come out the same to rule out the loss of one point


class Tally(NamedTuple):
    """An entrant's accuracy in percent and its mean cost, over the items that it has run on."""

    items: int
    accuracy: float
    cost: float


class Drop(NamedTuple):
    """Why an entrant was dropped from a race."""

    reason: str
    rival: str | None  # the strategy that beat it, on the same items
    rival_tally: Tally | None
    holds_on_new_items: bool  # the drop is also sure for items beyond the study's own


def entrant_name(goal: Goal, model: str, strategy: str) -> str:
    """Return a cell's name in a race for this goal. It includes the model if the goal has a baseline."""
    return f"{model}/{strategy}" if goal.as_good_as else strategy


@dataclass
class Race:
    """The entrants on one benchmark. Call `look` with the results of those `left`, until `next_look` is 0."""

    goal: Goal
    items: int
    chance: float
    left: list[str]  # the entrants that are still running
    seen: int = 0  # how many items the latest look had
    finalists: list[str] = field(default_factory=list)  # those that ran to the latest look
    standings: dict[str, Tally] = field(default_factory=dict)  # each entrant's, at its last look
    drops: dict[str, Drop] = field(default_factory=dict)
    has_winner: bool = False  # the race was won before the last item
    lowest_differences: dict[str, float] = field(default_factory=dict)  # from the baseline, if the goal has one

    @property
    def next_look(self) -> int:
        """The number of items at the next look, or 0 once the race is over."""
        if self.has_winner or not self.left:
            return 0
        return next((size for size in look_sizes(self.items) if size > self.seen), 0)

    @property
    def winner(self) -> str | None:
        """The one strategy that is left, if the race ended before the last item."""
        return self.left[0] if self.has_winner else None

    def look(self, table: Mapping[str, Rows]) -> None:
        """Drop what can be dropped, given each remaining entrant's rows of the same items."""
        self.seen = self.next_look
        self.finalists = self.left
        for name, rows in table.items():
            self.standings[name] = Tally(self.seen, rows.accuracy, rows.cost(self.goal.rule))
        if self.goal.as_good_as:
            self._look_for_a_replacement(table)
        elif self.seen < self.items:  # after the last item nothing more can be saved, and the usual verdict takes over
            self._look_for_the_best(table)

    def _look_for_the_best(self, table: Mapping[str, Rows]) -> None:
        """Drop the entrants that the whole study surely would not pick, and note if that holds on new items too."""
        has_limit = self.goal.budget is not None or self.goal.target is not None
        # The best entrant is tested against each rival, and against any budget or target.
        tests = len(self.left) if has_limit else max(1, len(self.left) - 1)
        z = boundary(self.items, tests) * math.sqrt(1 - self.seen / self.items)
        on_these_items = Contest(self.goal, self.chance, table, _level(z))
        on_new_items = on_these_items._replace(alpha=_level(boundary(self.items, 1, finite=False)))
        objections = on_these_items.objections()
        lasting = on_new_items.objections() if objections else {}
        survivors = [name for name in self.left if name not in objections]
        self.has_winner = len(survivors) == 1 and on_new_items.qualifies(survivors[0])
        witness = None if self.has_winner else _witness(table, survivors)
        for name, objection in objections.items():
            if name != witness:
                self._drop(name, objection, holds_on_new_items=name in lasting)

    def _look_for_a_replacement(self, table: Mapping[str, Rows]) -> None:
        """Tighten each entrant's bound against the baseline, and drop those that can no longer become the pick.

        No bound is taken at the first looks. Those could hardly show anything, and would use up some of the error.
        """
        challenge = Challenge(self.goal, table)
        fewest_items = min(_ITEMS_FOR_ONE_POINT / max(self.goal.margin, 0.01), self.items / 8)
        if self.seen >= fewest_items:
            tested_sizes = tuple(size for size in look_sizes(self.items) if size >= fewest_items)
            alpha = _level(shared_boundary(tested_sizes, max(1, len(challenge.candidates))))
            for name in challenge.candidates:
                bound = challenge.lowest_difference(name, alpha)
                self.lowest_differences[name] = max(bound, self.lowest_differences.get(name, bound))
        if self.seen == self.items:
            return
        pick = challenge.pick(self.lowest_differences)
        objections = challenge.objections(pick)
        self.has_winner = set(self.left) - set(objections) == {pick}
        for name, objection in objections.items():
            if name not in challenge.baselines:  # a baseline runs on, so that the others can be compared with it
                self._drop(name, objection, holds_on_new_items=True)
        if pick and self.has_winner:
            self.left = [pick]

    def _drop(self, name: str, objection: Objection, *, holds_on_new_items: bool) -> None:
        rival_tally = self.standings.get(objection.rival or "")
        self.drops[name] = Drop(objection.reason, objection.rival, rival_tally, holds_on_new_items)
        self.left = [other for other in self.left if other != name]


def _witness(table: Mapping[str, Rows], survivors: list[str]) -> str | None:
    """Return the entrant that took the most of the items that every survivor failed, if any took one.

    It must run on. Without it those items would be left out, and the survivors would seem more accurate than they are.
    """
    failed = {name: rows.failures.astype(bool) for name, rows in table.items()}
    is_untaken = np.all([failed[name] for name in survivors], axis=0)
    taken = {name: np.count_nonzero(is_untaken & ~is_failed) for name, is_failed in failed.items()}
    return max(taken, key=taken.__getitem__) if survivors and any(taken.values()) else None


def _level(z: float) -> float:
    return NormalDist().cdf(-z)


class Course(Frozen):
    """A finished race, with what it spent and an estimate of what the whole grid would. Shared calls count once."""

    race: Race
    tokens_spent: float
    tokens_of_grid: float
    usd_spent: float | None = None  # None unless every model has a price
    usd_of_grid: float | None = None
