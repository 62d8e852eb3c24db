"""The verdict for a budget, a target, a worth or no goal. Its sentences are read off the same draws, so they agree."""

import math
from collections.abc import Iterator

import numpy as np

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.choice import NONE, Choice, choose
from bigotok.decision.doubt import Doubt
from bigotok.decision.evidence import ACCURACY, Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import accuracy_bounds, beats_chance
from bigotok.decision.verdict import MIN_ITEMS, Listing, Recommendation, percent

SURE = 0.9  # the probability of being best with which a strategy is recommended outright
MAY_BE_GUESSING = "not shown to beat guessing"
_RIVAL = 0.05  # the probability of being best with which a strategy remains beside the leader
_MAX_NAMED = 6  # strategies in one sentence or table


def recommend_for(evidence: Evidence, goal: Goal, choice: Choice | None = None) -> Recommendation:
    """Return the verdict for a goal that has no baseline. A caller that has the `choice` already may pass it."""
    return _Recommender(evidence, goal, choice or choose(evidence, goal)).recommendation()


def standing(evidence: Evidence, goal: Goal, name: str) -> str:
    """Write a strategy's accuracy and cost, as in "87.6% right for 759 tokens an item"."""
    index = evidence.names.index(name)
    return f"{evidence.accuracy[index]:.1f}% right for {goal.each(evidence.costs(goal.rule)[index])}"


def accuracy_text(evidence: Evidence, index: int) -> str:
    """Write a strategy's accuracy with its interval, as in "87.6 (85.7 to 89.3)"."""
    low, high = accuracy_bounds(evidence)
    interval = "" if math.isnan(low[index]) else f" ({low[index]:.1f} to {high[index]:.1f})"
    return f"{evidence.accuracy[index]:.1f}{interval}"


class _Recommender:
    """Puts a `Choice` into words. Strategies are known by their indexes in the evidence."""

    def __init__(self, evidence: Evidence, goal: Goal, choice: Choice) -> None:
        self._evidence = evidence
        self._goal = goal
        self._choice = choice
        self._names = evidence.names
        self._costs = evidence.costs(goal.rule)
        self._best = choice.best
        self._beats_chance = beats_chance(evidence)
        self._has_probabilities = not np.isnan(evidence.draws).any()
        has_too_few_items = evidence.items.min() < MIN_ITEMS  # which is false if their number is unknown
        self._has_enough_items = self._has_probabilities and not has_too_few_items
        self._is_sure = self._has_enough_items and choice.confidence >= SURE
        self._rivals = self._likely_rivals() if self._has_probabilities and not self._is_sure else []

    def recommendation(self) -> Recommendation:
        """Write the verdict: that nothing fits, that the pick is sure, or that it is only the best guess."""
        has_pick = self._best != NONE
        decided = self._is_sure and has_pick and self._surely_reaches_any_target()
        remedy = None
        if not has_pick:
            headline, reasons = self._nothing_fits()
        elif decided:
            headline = self._decided_headline()
            reasons = list(self._steps_around_the_pick())
        elif not self._has_probabilities:
            headline = (
                f"The best guess is {self._name_and_standing(self._best)}. The data cannot tell how sure that is."
            )
            reasons = ["That takes a standard error or a count of items for every strategy."]
        else:
            runner_up = self._rivals[0] if self._rivals else None
            doubt = Doubt(self._evidence, self._goal, self._choice, runner_up)
            remedy = doubt.remedy()
            headline = self._undecided_headline()
            reasons = [*self._rival_sentences(), *doubt.risks()]
            if remedy:
                reasons.append(str(remedy))

        remaining = [self._best, *self._rivals] if has_pick else self._rivals
        verdict = Recommendation(
            model=self._evidence.model,
            benchmark=self._evidence.benchmark,
            rule=self._goal.rule,
            strategy=self._names[self._best] if has_pick else None,
            confidence=self._choice.confidence if has_pick and self._has_enough_items else None,
            decided=decided,
            headline=headline,
            reasons=[*reasons, *self._closing_sentences(remaining)],
            remaining=tuple(self._names[index] for index in remaining),
            more_items=remedy.items if remedy else None,
        )
        rows = [self._listing_row(index) for index in remaining[:_MAX_NAMED]] if self._rivals else []
        return verdict.finish(self._evidence, Listing.of(rows))

    def _likely_rivals(self) -> list[int]:
        """Return the other strategies that may be the best, likeliest first."""
        shares = self._choice.shares
        by_share = np.argsort(-shares[:NONE], kind="stable")
        others = [int(index) for index in by_share if index != self._best and shares[index]]
        likely = [index for index in others if shares[index] >= _RIVAL]
        if likely or shares[NONE] >= _RIVAL:
            return likely
        return others[:1]

    def _surely_reaches_any_target(self) -> bool:
        low, _ = accuracy_bounds(self._evidence)
        return self._goal.target is None or bool(low[self._best] >= self._goal.target)

    def _decided_headline(self) -> str:
        if len(self._names) > 1:
            return f"Use {self._name_and_standing(self._best)} ({percent(self._choice.confidence)} sure)."
        headline = f"{self._name_and_standing(self._best)}. It is the only strategy, so nothing was compared."
        if self._goal.budget is not None or self._goal.target is not None:
            headline += f" It meets the goal ({percent(self._choice.confidence)} sure)."
        return headline

    def _undecided_headline(self) -> str:
        guess = f"The best guess is {self._name_and_standing(self._best)}"
        if not self._has_enough_items:
            items = self._evidence.items.min()
            return f"{guess}. The data cannot tell: {items:.0f} items are too few; run at least {MIN_ITEMS}."
        guess += f" ({percent(self._choice.confidence)} sure)."
        if len(self._rivals) > 1:
            return f"{guess} The data cannot tell it from {len(self._rivals)} rivals."
        if self._rivals:
            return f"{guess} The data cannot tell it from {self._names[self._rivals[0]]}."
        return f"{guess} The data cannot tell whether it meets the goal."

    def _rival_sentences(self) -> Iterator[str]:
        shares = self._choice.shares
        if self._rivals:
            runner_up = self._rivals[0]
            chance = percent(shares[runner_up])
            yield f"The runner-up is {self._name_and_standing(runner_up)}. Its chance of being the best is {chance}."
            if shares[runner_up] > shares[self._best]:
                yield self._why_not_the_likelier(runner_up)
        if shares[NONE] >= _RIVAL:
            yield f"The chance that no strategy meets the goal is {percent(shares[NONE])}."

    def _why_not_the_likelier(self, rival: int) -> str:
        """Say why the best guess is not this rival, whose chance of being the best is higher."""
        goal = self._goal
        if not self._beats_chance[rival]:
            why = f"it is {MAY_BE_GUESSING}"
        elif goal.budget is not None and self._costs[rival] > goal.budget:
            why = "it was just over the budget on these items"
        elif goal.target is not None and self._evidence.accuracy[rival] < goal.target:
            why = "it was just short of the target on these items"
        else:
            why = f"{self._names[self._best]} did at least as well on these items. The chances are for new items"
        return f"{self._names[rival]} has the higher chance, and is not the best guess, because {why}."

    def _listing_row(self, index: int) -> dict[str, str]:
        rule = RULES[self._goal.rule]
        return {
            "Strategy": self._names[index],
            "Chance it is best": percent(self._choice.shares[index]),
            "Accuracy (%)": accuracy_text(self._evidence, index),
            rule.heading: rule.number(self._costs[index]),
            "Note": "" if self._beats_chance[index] else MAY_BE_GUESSING,
        }

    def _nothing_fits(self) -> tuple[str, list[str]]:
        """Return the headline and the reasons for when no strategy met the goal on the items that were run."""
        accuracy = self._evidence.accuracy
        eligible = np.flatnonzero(self._beats_chance).tolist()
        if not eligible:
            leader = int(accuracy.argmax())
            reasons = [f"The most accurate is {self._name_and_standing(leader)}."]
            return "The data cannot tell any strategy from guessing.", reasons

        is_sure = self._is_sure or not self._has_probabilities
        timely = [index for index in eligible if self._choice.in_time[:, index].mean() > 0.5]
        if not timely:
            wanted = "keeps to the limit on latency"
            reasons = []
        elif self._goal.target is not None:
            leader = max(timely, key=accuracy.__getitem__)
            wanted = "reaches the target"
            reasons = [f"The most accurate is {self._name_and_standing(leader)}."]
            _, high = accuracy_bounds(self._evidence)
            may_reach_target = high[leader] >= self._goal.target
            is_sure = is_sure and not may_reach_target
        else:
            cheapest = min(timely, key=self._costs.__getitem__)
            wanted = "that beats guessing fits the budget"
            reasons = [f"The cheapest is {self._name_and_standing(cheapest)}."]
        headline = f"No strategy {wanted}." if is_sure else f"The data cannot tell whether any strategy {wanted}."
        return headline, reasons

    def _name_and_standing(self, index: int) -> str:
        name = self._names[index]
        return f"{name}: {standing(self._evidence, self._goal, name)}"

    def _steps_around_the_pick(self) -> Iterator[str]:
        """Yield what the pick buys over the best cheaper strategy, and what the next better one would buy over it."""
        best = self._best
        accuracy = self._evidence.accuracy
        costs = self._costs
        low, high = accuracy_bounds(self._evidence)
        yield f"Its accuracy lies between {low[best]:.1f}% and {high[best]:.1f}% (a 95% interval)."
        eligible = np.flatnonzero(self._beats_chance & self._choice.in_time.any(axis=0)).tolist()
        cheaper = [index for index in eligible if costs[index] < costs[best]]
        if cheaper:
            yield self._step_sentence(max(cheaper, key=accuracy.__getitem__), best)
        better = [index for index in eligible if accuracy[index] > accuracy[best] and costs[index] > costs[best]]
        if better:
            yield self._step_sentence(best, min(better, key=costs.__getitem__))

    def _step_sentence(self, low: int, high: int) -> str:
        """Say what moving from the cheaper strategy `low` to the more expensive `high` buys."""
        rule = RULES[self._goal.rule]
        difference = self._evidence.difference(self._goal.rule, low, high)
        ratio = difference.ratio
        least, most = difference.gain_interval
        step = (
            f"From {self._names[low]} to {self._names[high]}, a further {rule.amount(difference.cost)} buys "
            f"{difference.gain:+z.1f} points ({least:+z.1f} to {most:+z.1f})"
        )
        if difference.gain <= 0:
            return f"{step}: {'a loss' if ratio.bounded else 'no gain so far'}."
        if not ratio.bounded:
            draws = self._evidence.draws[:, ACCURACY]
            chance = percent(float(np.mean(draws[:, high] > draws[:, low])))
            return f"{step}: about {rule.amount(ratio.estimate)} for a point. The chance that it is a gain is {chance}."
        lower, upper = map(rule.number, ratio.interval)
        return f"{step}: each point costs {rule.amount(ratio.estimate)} ({lower} to {upper})."

    def _closing_sentences(self, remaining: list[int]) -> Iterator[str]:
        """Yield sentences on the strategies that guessing or the limit on latency rules out, and on the method."""
        evidence = self._evidence
        others = [index for index in range(len(self._names)) if index not in remaining]
        if math.isnan(evidence.chance):
            guessing = "What guessing scores is not known."
        else:
            guessing = f"Guessing scores {evidence.chance:.1f}%."
        barred = [self._names[index] for index in others if not self._beats_chance[index]]
        if barred and self._beats_chance.any():
            guessing += f" These are {MAY_BE_GUESSING}, and so are ruled out: {_listed(barred)}."
        yield guessing

        if self._goal.max_latency is not None:
            seconds = {self._names[index]: evidence.latency_p95(index) or 0 for index in others}
            slow = [f"{name} ({time:.3g} s)" for name, time in seconds.items() if time > self._goal.max_latency]
            if slow:
                yield f"Too slow at the 95th percentile: {_listed(slow)}."
        if not evidence.is_paired:
            yield "These results are not paired item by item, so the intervals are unpaired and take tokens as exact."


def _listed(names: list[str]) -> str:
    text = ", ".join(names[:_MAX_NAMED])
    if len(names) > _MAX_NAMED:
        text += f" and {len(names) - _MAX_NAMED} more"
    return text
