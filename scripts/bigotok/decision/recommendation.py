"""A recommendation in plain words. Every sentence is read off the same draws as the verdict, so they agree."""

import html
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.choice import LATENCY_QUANTILE, NONE, Choice, choose
from bigotok.decision.doubt import Doubt, percent
from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import accuracy_bounds, beats_chance

SURE = 0.9  # the probability of being best with which a strategy is recommended outright
_RIVAL = 0.05  # and with which it remains beside the leader
MIN_ITEMS = 20  # below which nothing is decided
_NAMED = 4  # remaining strategies that get a sentence each


class Recommendation(NamedTuple):
    """The one source of a verdict's words, for the terminal, `--json`, the page and `bigotok.recommend`."""

    model: str
    benchmark: str
    rule: str
    strategy: str | None  # the pick or the best guess, if any strategy meets the goal
    confidence: float | None  # the probability that it is the best; None when that cannot be estimated
    decided: bool
    headline: str
    reasons: list[str]
    remaining: tuple[str, ...] = ()  # the strategies that may be the best
    more_items: int | None = None  # that would about settle an undecided verdict

    @property
    def subject(self) -> str:
        return f"{self.model} on {self.benchmark}"

    @property
    def line(self) -> str:
        return f"{self.subject}: {self.headline}"

    def __str__(self) -> str:
        return "\n  ".join([self.line, *self.reasons])

    def _repr_html_(self) -> str:
        reasons = "".join(f"<li>{html.escape(reason)}</li>" for reason in self.reasons)
        return f"<p><b>{html.escape(self.line)}</b></p><ul>{reasons}</ul>"


def recommend_for(evidence: Evidence, goal: Goal, choice: Choice | None = None) -> Recommendation:
    """The verdict for a goal. `choice` saves working that out again."""
    return _Recommender(evidence, goal, choice or choose(evidence, goal)).recommendation()


class _Recommender:
    def __init__(self, evidence: Evidence, goal: Goal, choice: Choice) -> None:
        self._evidence, self._goal, self._choice = evidence, goal, choice
        self._names, self._costs, self._best = evidence.names, evidence.costs(goal.rule), self._choice.best
        self._eligible, (self._low, self._high) = beats_chance(evidence), accuracy_bounds(evidence)
        self._known = not np.isnan(evidence.draws).any()

    def recommendation(self) -> Recommendation:
        best, choice, target = self._best, self._choice, self._goal.target
        enough = self._known and not self._evidence.items.min() < MIN_ITEMS
        sure = enough and choice.confidence >= SURE
        decided = sure and best != NONE and (target is None or bool(self._low[best] >= target))
        remaining, more = [best] * (best != NONE), None
        if self._known and not sure:
            remaining += self._rivals()
        if best == NONE:
            headline, reasons = self._nothing_fits(remaining, sure=sure or not self._known)
        elif not self._known:
            headline = "The data cannot tell: it takes a standard error or a count of items for every strategy."
            reasons = [f"The best guess is {self._about(best)}."]
        elif decided:
            headline, reasons = f"Use {self._names[best]} ({percent(choice.confidence)} sure).", self._why()
        else:
            doubt = Doubt(self._evidence, self._goal, choice, remaining[1] if remaining[1:] else None)
            more, settling = doubt.more_items(at_least=MIN_ITEMS)
            headline, reasons = (
                self._undecided(remaining, enough),
                [*self._contenders(remaining), *doubt.risks(), *settling],
            )
        name, confidence = (None, None) if best == NONE else (self._names[best], choice.confidence if enough else None)
        about, names = (
            (self._evidence.model, self._evidence.benchmark, self._goal.rule),
            (self._names[i] for i in remaining),
        )
        reasons += self._ruled_out(remaining)
        return Recommendation(*about, name, confidence, decided, headline, reasons, tuple(names), more)

    def _rivals(self) -> list[int]:
        """The other strategies that may be the best, likeliest first."""
        shares = self._choice.shares
        others = [int(i) for i in np.argsort(-shares[:-1], kind="stable") if i != self._best and shares[i]]
        return [i for i in others if shares[i] >= _RIVAL] or others[: int(shares[NONE] < _RIVAL)]

    def _why(self) -> list[str]:
        reasons = [f"{self._about(self._best)}."]
        candidates, accuracy = (
            np.flatnonzero(self._eligible & self._choice.in_time.any(0)).tolist(),
            self._evidence.accuracy,
        )
        if cheaper := [i for i in candidates if self._costs[i] < self._costs[self._best]]:
            reasons.append(self._step(max(cheaper, key=accuracy.__getitem__), self._best))
        if better := [
            i for i in candidates if accuracy[i] > accuracy[self._best] and self._costs[i] > self._costs[self._best]
        ]:
            reasons.append(self._step(self._best, min(better, key=self._costs.__getitem__)))
        return reasons

    def _undecided(self, remaining: list[int], enough: bool) -> str:
        if not enough:
            return (
                f"The data cannot tell: {self._evidence.items.min():.0f} items are too few; run at least {MIN_ITEMS}."
            )
        *first, last = (self._names[i] for i in remaining)
        if first:
            return f"The data cannot tell between {', '.join(first)} and {last}."
        return f"The data cannot tell whether {last} meets the goal."

    def _contenders(self, remaining: list[int]) -> Iterator[str]:
        shares, (best, *rivals) = self._choice.shares, remaining
        yield f"The best guess is {self._about(best)}. It is the best with a probability of {percent(shares[best])}."
        yield from (f"With {percent(shares[i])} it is {self._about(i)}." for i in rivals[: _NAMED - 1])
        if shares[NONE] >= _RIVAL:
            yield f"With {percent(shares[NONE])} no strategy meets the goal."

    def _nothing_fits(self, remaining: list[int], *, sure: bool) -> tuple[str, list[str]]:
        accuracy, goal, candidates = self._evidence.accuracy, self._goal, np.flatnonzero(self._eligible).tolist()
        timely = [i for i in candidates if self._choice.in_time[:, i].mean() > 0.5]
        may = [
            f"With a probability of {percent(self._choice.shares[i])} the best is {self._about(i)}." for i in remaining
        ]
        if not candidates:
            best = self._about(int(accuracy.argmax()))
            return "The data cannot tell any strategy from guessing.", [f"The most accurate is {best}."]
        if not timely:
            wanted, nearest = "keeps to the limit on latency", []
        elif goal.target is not None:
            leader = max(timely, key=accuracy.__getitem__)
            wanted, nearest = f"reaches {goal.target:g}%", [f"The most accurate is {self._about(leader)}."]
            sure = sure and not self._high[leader] >= goal.target
        else:
            cheapest = min(timely, key=self._costs.__getitem__)
            wanted, nearest = "that beats guessing fits the budget", [f"The cheapest is {self._about(cheapest)}."]
        headline = f"No strategy {wanted}." if sure else f"The data cannot tell whether any strategy {wanted}."
        return headline, nearest + may[:_NAMED]

    def _about(self, index: int) -> str:
        bounds = "" if math.isnan(self._low[index]) else f" ({self._low[index]:.1f} to {self._high[index]:.1f})"
        cost = self._goal.each(self._costs[index])
        return f"{self._names[index]}: {self._evidence.accuracy[index]:.1f}% right{bounds} for {cost}"

    def _step(self, low: int, high: int) -> str:
        """What moving from a cheaper strategy to a more expensive one buys."""
        amount, draws = self._goal.amount, self._evidence.draws[:, 0]
        difference = self._evidence.difference(self._goal.rule, low, high)
        ratio, (least, most) = difference.ratio, difference.gain_interval
        words = (
            f"From {self._names[low]} to {self._names[high]}, a further {amount(difference.cost)} buys "
            f"{difference.gain:+z.1f} points ({least:+z.1f} to {most:+z.1f})"
        )
        if difference.gain <= 0:
            return f"{words}: {'a loss' if ratio.bounded else 'no gain so far'}."
        if not ratio.bounded:
            likely = percent(float(np.mean(draws[:, high] > draws[:, low])))
            return f"{words}: a gain with a probability of {likely}, at about {amount(ratio.estimate)} for a point."
        lower, upper = map(RULES[self._goal.rule].number, ratio.interval)
        return f"{words}: each point costs {amount(ratio.estimate)} ({lower} to {upper})."

    def _ruled_out(self, remaining: list[int]) -> Iterator[str]:
        chance, others = self._evidence.chance, [i for i in range(len(self._names)) if i not in remaining]
        words = "What guessing scores is not known." if math.isnan(chance) else f"Guessing scores {chance:.1f}%."
        barred = [self._names[i] for i in others if not self._eligible[i] and self._eligible.any()]
        yield words + (f" Not measurably better, so ruled out: {_listed(barred)}." if barred else "")
        if latency := self._evidence.latency:
            times = {i: float(np.quantile(latency[i], LATENCY_QUANTILE)) for i in range(len(latency))}
            if slow := [
                f"{self._names[i]} ({times[i]:.3g} s)"
                for i in others
                if times[i] > (self._goal.max_latency or math.inf)
            ]:
                yield f"Too slow at the 95th percentile: {_listed(slow)}."
        if self._evidence.method == "unpaired":
            yield "These results are not paired item by item, so the intervals are unpaired and take tokens as exact."


def _listed(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
