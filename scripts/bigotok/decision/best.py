"""The verdict for a budget, a target, a worth or no goal. Its figures are read off the same draws, so they agree."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bigotok.decision.choice import NONE, Choice, choose
from bigotok.decision.comparison import ACCURACY, Comparison
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import DIFFERING_ITEMS, items_to_tell, more_items
from bigotok.decision.pair import ERROR, MIN_CLUSTERS
from bigotok.decision.premises import blocked_by_unknowns
from bigotok.decision.verdict import Outcome, Remedy, Risks, Saving, Step, Verdict

RIVAL = 0.05  # the probability of being best with which a cell remains beside the leader
TIE_GAP = 5.0  # points; the gap to look for between cells that are level so far


def best_for(comparison: Comparison, goal: Goal) -> Verdict:
    """Return the verdict for a goal that has no baseline. It is decided only if nothing unknown could overturn it."""
    verdict = comparison.void_verdict(goal)
    if verdict.is_blocked:
        return verdict
    choice = choose(comparison, goal)
    best = choice.best
    confidence = float(choice.shares[best])
    outcome = _outcome(comparison, goal, best, confidence)
    if comparison.at_worst is not comparison and outcome != "best guess":
        confidence = min(confidence, float(choose(comparison, goal, against=best).shares[best]))
        least_favourable = comparison.at_best if best == NONE else comparison.at_worst
        if _outcome(least_favourable, goal, best, confidence) != outcome:
            verdict = replace(verdict, cautions=blocked_by_unknowns(verdict.cautions))
            outcome = "maybe none" if best == NONE else "best guess"

    shares = choice.shares if comparison.has_probabilities else np.full(len(choice.shares), np.nan)
    standings = [
        comparison.standing(cell, goal.rule)._replace(chance_best=share) for cell, share in enumerate(shares[:NONE])
    ]
    rivals = [] if confidence >= 1 - ERROR and _has_enough_items(comparison) else _likely_rivals(shares, best)
    verdict = replace(verdict, outcome=outcome, standings=standings, rivals=[standings[cell] for cell in rivals])
    if best == NONE:
        nearest = _nearest(comparison, goal, choice)
        return replace(verdict, nearest=None if nearest is None else standings[nearest])

    verdict = replace(verdict, pick=standings[best], confidence=confidence if _has_enough_items(comparison) else None)
    if outcome == "use":
        return replace(verdict, steps=list(_steps(comparison, goal, choice)))
    if verdict.is_blocked or not comparison.has_probabilities:
        return verdict
    if goal.target is None and goal.worth is None:
        verdict = replace(verdict, cheapest=_cheapest(comparison, goal, best, rivals))
    doubt = _Doubt(comparison, goal, choice)
    return replace(verdict, risks=doubt.risks(), remedy=doubt.remedy(next(iter(rivals), None)))


def _has_enough_items(comparison: Comparison) -> bool:
    has_too_few = comparison.clusters.min() < MIN_CLUSTERS  # which is false if their number is unknown
    return comparison.has_probabilities and not has_too_few


def _outcome(comparison: Comparison, goal: Goal, best: int, confidence: float) -> Outcome:
    """Return how far the data bear out that `best` is the answer. For a target, the intervals must show it too."""
    is_sure = _has_enough_items(comparison) and confidence >= 1 - ERROR
    low, high = comparison.accuracy_bounds
    if best != NONE:
        reaches_target = goal.target is None or low[best] >= goal.target
        return "use" if is_sure and reaches_target and comparison.beats_guessing[best] else "best guess"
    if not comparison.beats_guessing.any():
        return "guessing"
    may_reach_target = goal.target is not None and goal.max_latency is None and high.max() >= goal.target
    return "none" if (is_sure or not comparison.has_probabilities) and not may_reach_target else "maybe none"


def _likely_rivals(shares: np.ndarray, best: int) -> list[int]:
    """Return the other cells that may be the best, the likeliest first."""
    others = [int(cell) for cell in np.argsort(-shares[:NONE], kind="stable") if cell != best and shares[cell] > 0]
    likely = [cell for cell in others if shares[cell] >= RIVAL]
    return likely if likely or shares[NONE] >= RIVAL else others[:1]


def _cheapest(comparison: Comparison, goal: Goal, best: int, rivals: list[int]) -> Saving | None:
    """Return what the cheapest of these cells saves: on the best guess, or on the runner-up if it is that guess itself.

    Models that have no common cost are not set against one another, so only the best guess's own model then counts.
    """
    costs = comparison.means[goal.rule]
    cells = [cell for cell in (best, *rivals) if comparison.beats_guessing[cell]]
    if np.isnan(costs[cells]).any() or goal.rule not in comparison.rules_in_one_unit:
        costs = comparison.means["total"]
        cells = [cell for cell in cells if comparison.cells[cell].model == comparison.cells[best].model]
    if len(cells) < 2:
        return None
    cheapest = min(cells, key=costs.__getitem__)
    other = cells[1] if cheapest == best else best
    if not costs[cheapest] < costs[other]:
        return None
    return Saving(comparison.names[cheapest], comparison.names[other], float(1 - costs[cheapest] / costs[other]))


def _nearest(comparison: Comparison, goal: Goal, choice: Choice) -> int | None:
    """Return the cell that comes nearest to a goal that none meets. None if each is too slow."""
    if not comparison.beats_guessing.any():
        return int(comparison.accuracy.argmax())
    timely = np.flatnonzero(comparison.beats_guessing & (choice.in_time.mean(axis=0) > 0.5)).tolist()
    distances = -comparison.accuracy if goal.target is not None else comparison.means[goal.rule]
    return min(timely, key=distances.__getitem__, default=None)


def _steps(comparison: Comparison, goal: Goal, choice: Choice) -> Iterator[Step]:
    """Yield what the pick buys over the best cheaper cell, and what the next better one would buy over it."""
    best = choice.best
    accuracy = comparison.accuracy
    costs = comparison.means[goal.rule]
    eligible = np.flatnonzero(comparison.beats_guessing & choice.in_time.any(axis=0)).tolist()
    cheaper = [cell for cell in eligible if costs[cell] < costs[best]]
    better = [cell for cell in eligible if accuracy[cell] > accuracy[best] and costs[cell] > costs[best]]
    ends = [(max(cheaper, key=accuracy.__getitem__), best)] if cheaper else []
    ends += [(best, min(better, key=costs.__getitem__))] if better else []
    draws = comparison.draws[ACCURACY]
    for low, high in ends if goal.rule in comparison.rules else ():
        chance_of_gain = float(np.mean(draws[:, high] > draws[:, low]))
        difference = comparison.difference(goal.rule, low, high)
        yield Step(comparison.names[low], comparison.names[high], difference, chance_of_gain)


class _Doubt:
    """The doubt about a best guess, measured on the draws from the posterior."""

    def __init__(self, comparison: Comparison, goal: Goal, choice: Choice) -> None:
        self._comparison = comparison
        self._goal = goal
        self._choice = choice
        self._items = float(comparison.clusters.min())
        self._accuracy = comparison.draws[ACCURACY]
        self._costs = comparison.draws[goal.rule]
        # How good each cell is in each draw, once it meets the goal, and by how much it meets any limit.
        self._merit = self._accuracy
        self._room = np.full(self._accuracy.shape, math.inf)
        if goal.worth is not None or goal.target is not None:
            self._merit = (goal.worth or 0) * self._accuracy - self._costs
        if goal.target is not None:
            self._room = self._accuracy - goal.target
        if goal.budget is not None:
            self._room = goal.budget - self._costs

    def risks(self) -> Risks:
        """Return how the best guess may fail the goal, and how far it falls short of each draw's best."""
        choice = self._choice
        picks = np.where(choice.picks == NONE, choice.best, choice.picks)
        regrets = (self._merit[np.arange(len(picks)), picks] - self._merit[:, choice.best]).clip(0)
        return Risks(
            misses_goal=float(np.mean(self._room[:, choice.best] < 0)),
            too_slow=float(1 - choice.in_time[:, choice.best].mean()),
            none_meets_goal=float(choice.shares[NONE]),
            expected_regret=float(regrets.mean()),
            high_regret=float(np.quantile(regrets, 0.95)),
        )

    def remedy(self, rival: int | None) -> Remedy | None:
        """Return about how many more items would settle the main doubt: over meeting the goal, or over a ranking."""
        best = self._choice.best
        accuracy = self._comparison.accuracy
        misses = self._room < 0
        if math.isnan(self._items):
            return None
        if rival is None or misses[self._choice.picks == rival, best].mean() > 0.5:
            remedy = self._for_meeting_the_goal(best)
        elif misses[:, rival].mean() > 0.5 and (accuracy[best] < accuracy[rival] or self._goal.target is not None):
            remedy = self._for_meeting_the_goal(rival)
        else:
            remedy = self._for_ranking(best, rival)
        return remedy._replace(items=max(remedy.items, MIN_CLUSTERS - int(self._items)))

    def _for_ranking(self, best: int, rival: int) -> Remedy:
        goal = self._goal
        names = self._comparison.names[best], self._comparison.names[rival]
        difference = self._comparison.difference(goal.rule, rival, best)
        if self._merit is self._accuracy:
            if more := more_items(difference):
                return Remedy(more, "ranking", *names)
        elif gap := (goal.worth or 0) * difference.gain - difference.cost:
            variance = float(np.var(self._merit[:, best] - self._merit[:, rival]))
            return Remedy(items_to_tell(gap, variance, self._items), "ranking", *names)
        variance = float(np.var(self._accuracy[:, best] - self._accuracy[:, rival]))
        least = max(self._items * 1.5, DIFFERING_ITEMS * 100 / TIE_GAP)
        return Remedy(items_to_tell(TIE_GAP, variance, self._items, least), "tie", *names)

    def _for_meeting_the_goal(self, cell: int) -> Remedy:
        room = self._room[:, cell]
        if not np.isfinite(room).all() or not room.std():
            return Remedy(int(self._items), "goal", self._comparison.names[cell])
        goal = self._goal
        measured = self._comparison.means[goal.rule if goal.target is None else ACCURACY][cell]
        # A gap of zero would take for ever, so it is taken as at least a tenth of its standard error.
        gap = max(abs(measured - (goal.target or goal.budget or 0)), room.std() / 10)
        return Remedy(items_to_tell(gap, room.var(), self._items), "goal", self._comparison.names[cell])
