"""A recommendation in plain words."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import USD
from bigotok.decision.choice import NONE, Choice, Goal, choose
from bigotok.decision.evidence import Evidence
from bigotok.decision.intervals import accuracy_bounds, beats_chance, more_items

SURE = 0.9  # the share of resamples in which a strategy must be best to be recommended outright
_RIVAL = 0.05  # and to be named beside the leader
MIN_ITEMS = 20  # below which resampling says too little


class Recommendation(NamedTuple):
    """The one source of a verdict's words, for the terminal, `--json` and the page."""

    model: str
    benchmark: str
    rule: str
    strategy: str | None  # the leader, if any strategy meets the goal
    confidence: float | None  # None when it cannot be estimated
    decided: bool
    headline: str
    reasons: list[str]

    @property
    def subject(self) -> str:
        return f"{self.model} on {self.benchmark}"

    @property
    def line(self) -> str:
        return f"{self.subject}: {self.headline}"


def amount(cost: float, rule: str) -> str:
    """A cost in its rule's unit, with three significant digits or as a whole number."""
    digits = max(0, 2 - math.floor(math.log10(abs(cost)))) if cost else 0
    number = f"{cost:,.{digits}f}"
    number = number.rstrip("0").rstrip(".") if digits else number
    return f"${number}" if RULES[rule].unit == USD else f"{number} {RULES[rule].unit}"


def describe_goal(goal: Goal) -> str:
    if goal.budget is not None:
        words = f"the most accurate strategy within {amount(goal.budget, goal.rule)} an item"
    elif goal.target is not None:
        words = f"the cheapest strategy that reaches {goal.target:g}%"
    elif goal.worth is not None:
        words = f"the best value when a point of accuracy is worth {amount(goal.worth, goal.rule)} an item"
    else:
        words = "the most accurate strategy, whatever it costs"
    return f"Goal: {words}. Cost rule: {RULES[goal.rule].title}."


def recommend_for(evidence: Evidence, goal: Goal) -> Recommendation:
    return _Recommender(evidence, goal, choose(evidence, goal)).recommendation()


class _Recommender:
    def __init__(self, evidence: Evidence, goal: Goal, choice: Choice) -> None:
        self._evidence, self._goal, self._choice = evidence, goal, choice
        self._names, self._costs, self._best = evidence.names, evidence.costs(goal.rule), choice.best
        self._eligible, (self._low, self._high) = beats_chance(evidence), accuracy_bounds(evidence)

    def recommendation(self) -> Recommendation:
        name, confidence, decided = None if self._best == NONE else self._names[self._best], None, False
        if self._best == NONE:
            headline, reasons = self._nothing_fits()
        elif obstacle := self._obstacle():
            headline = f"The data cannot tell: {obstacle}."
            reasons = [f"So far the leader is {self._about(self._best)}."]
        else:
            confidence, target = self._choice.confidence, self._goal.target
            decided = confidence >= SURE and (target is None or bool(self._low[self._best] >= target))
            headline, reasons = self._decided() if decided else self._undecided()
        about = self._evidence.model, self._evidence.benchmark, self._goal.rule
        return Recommendation(*about, name, confidence, decided, headline, [*reasons, *self._chance()])

    def _obstacle(self) -> str | None:
        if np.isnan(self._evidence.draws).any():
            return "it takes a standard error or a count of items for every strategy"
        fewest = self._evidence.items.min()
        return f"{fewest:.0f} items are too few; run at least {MIN_ITEMS}" if fewest < MIN_ITEMS else None

    def _decided(self) -> tuple[str, list[str]]:
        reasons = [f"{self._about(self._best)}."]
        candidates, accuracy = np.flatnonzero(self._eligible).tolist(), self._evidence.accuracy
        if cheaper := [i for i in candidates if self._costs[i] < self._costs[self._best]]:
            reasons.append(self._step(max(cheaper, key=accuracy.__getitem__), self._best))
        if better := [i for i in candidates if accuracy[i] > accuracy[self._best]]:
            reasons.append(self._step(self._best, min(better, key=self._costs.__getitem__)))
        return f"Use {self._names[self._best]} ({_percent(self._choice.confidence)} sure).", reasons

    def _undecided(self) -> tuple[str, list[str]]:
        shares, best = self._choice.shares, self._best
        rivals = [int(i) for i in np.argsort(-shares[:-1], kind="stable") if i != best and shares[i] >= _RIVAL][:3]
        reasons = [f"The leader is {self._about(best)}. It is best in {_percent(shares[best])} of resamples."]
        reasons += [f"In {_percent(shares[rival])} it is {self._about(rival)}." for rival in rivals]
        if shares[NONE] >= _RIVAL:
            reasons.append(f"In {_percent(shares[NONE])} no strategy meets the goal.")
        if not rivals:
            return f"The data cannot tell whether {self._names[best]} is the one.", reasons
        low, high = sorted((best, rivals[0]), key=self._costs.__getitem__)
        reasons.append(self._step(low, high))
        difference = self._evidence.difference(self._goal.rule, low, high)
        by_accuracy = self._goal.target is None and self._goal.worth is None
        if by_accuracy and not difference.ratio.bounded and (more := more_items(difference)):
            reasons.append(f"About {float(f'{more:.2g}'):,.0f} more items would settle that, if the gap is real.")
        if by_accuracy:
            cheapest = min((i for i in [best, *rivals] if self._eligible[i]), key=self._costs.__getitem__)
            reasons.append(
                f"If you must choose now, {self._names[cheapest]} is the cheapest of them that beats guessing."
            )
        *first, last = (self._names[i] for i in [best, *rivals])
        return f"The data cannot tell between {', '.join(first)} and {last}.", reasons

    def _nothing_fits(self) -> tuple[str, list[str]]:
        accuracy, candidates = self._evidence.accuracy, np.flatnonzero(self._eligible).tolist()
        if not candidates:
            best = self._about(int(accuracy.argmax()))
            return "The data cannot tell any strategy from guessing.", [f"The most accurate is {best}."]
        if (target := self._goal.target) is not None:
            leader = max(candidates, key=accuracy.__getitem__)
            near = self._high[leader] >= target
            headline = f"The data cannot tell whether any strategy reaches {target:g}%." if near else None
            return headline or f"No strategy reaches {target:g}%.", [f"The most accurate is {self._about(leader)}."]
        cheapest = min(candidates, key=self._costs.__getitem__)
        return "No strategy that beats guessing fits the budget.", [f"The cheapest is {self._about(cheapest)}."]

    def _about(self, index: int) -> str:
        bounds = "" if math.isnan(self._low[index]) else f" ({self._low[index]:.1f} to {self._high[index]:.1f})"
        cost = amount(self._costs[index], self._goal.rule)
        return f"{self._names[index]}: {self._evidence.accuracy[index]:.1f}% right{bounds} for {cost} an item"

    def _step(self, low: int, high: int) -> str:
        rule = self._goal.rule
        difference = self._evidence.difference(rule, low, high)
        ratio, (least, most) = difference.ratio, difference.gain_interval
        words = (
            f"From {self._names[low]} to {self._names[high]}, {amount(difference.cost, rule)} more buy "
            f"{difference.gain:+z.1f} points ({least:+z.1f} to {most:+z.1f})"
        )
        if not ratio.bounded:
            return f"{words}: no measurable gain."
        if difference.gain < 0:
            return f"{words}: a loss."
        lower, upper = (amount(bound, rule).partition(" ")[0] for bound in ratio.interval)
        return f"{words}: {amount(ratio.estimate, rule)} a point ({lower} to {upper})."

    def _chance(self) -> Iterator[str]:
        chance = self._evidence.chance
        words = "What guessing scores is not known." if math.isnan(chance) else f"Guessing scores {chance:.1f}%."
        barred = [name for name, above in zip(self._names, self._eligible, strict=True) if not above]
        listed = ", ".join(barred[:6]) + (f" and {len(barred) - 6} more" if len(barred) > 6 else "")
        yield words + (f" Not measurably better, so ruled out: {listed}." if barred and self._eligible.any() else "")
        if self._evidence.method == "unpaired":
            yield "These results are not paired item by item, so the intervals are unpaired and take tokens as exact."


def _percent(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{math.floor(100 * share + 1e-9)}%"
