"""The verdict for `as_good_as`: the cheapest candidate that is shown to be within the margin of a baseline."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.outcomes import scored_in_all
from bigotok.decision.candidates import ERROR, Candidate, Search, search_for
from bigotok.decision.cascades import Cascade, replay_cell
from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import Goal
from bigotok.decision.intervals import beats_chance
from bigotok.decision.item_rows import outcomes_by_cell, require_columns, tidy_items
from bigotok.decision.verdict import MIN_ITEMS, Listing, Recommendation, percent

_HOPELESS = 0.025  # the chance of being within the margin below which more items are not worth running
_MAX_LISTED = 4  # candidates in the table below the verdict


class Figures(NamedTuple):
    """What `--json` adds for this goal. If the baseline is kept, the pick's figures are its own."""

    baseline: str
    margin: float
    accuracy: float
    difference: float  # from the baseline's accuracy, in points
    lowest_difference: float  # a bound that allows for the search
    cost: float  # for an item, under the rule
    baseline_cost: float
    saving: float  # as a share of the baseline's cost
    saving_per_month: float | None
    escalation: float | None  # the share of items on which a cascade goes on to the baseline
    latency_p95: float | None
    most_promising: str | None  # of the candidates that are cheaper than the pick, but not shown to be as good
    considered: int  # cells and cascades


class Replacement(Recommendation):
    """A verdict whose `strategy` is MODEL/STRATEGY or a cascade's name: the pick if `decided`, or else the baseline."""

    figures: Figures
    cascade: Cascade | None = None  # if the pick is one

    @property
    def saving(self) -> float:
        """The share of the baseline's cost that the pick saves."""
        return self.figures.saving

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | self.figures._asdict()

    def replay(self, items: pd.DataFrame) -> pd.DataFrame:
        """Try the pick on other rows of the same cells, such as held-out ones.

        Returns its `item_id`, `correct` and `cost_usd` for each item.
        """
        require_columns(items, ["answer"] if self.cascade else [])
        rows = tidy_items(items)
        if "benchmark" in items:
            rows = rows[rows.benchmark == self.benchmark]
        needed = [self.cascade.baseline, *self.cascade.first] if self.cascade else [str(self.strategy)]
        names = rows.model + "/" + rows.strategy
        missing = [name for name in needed if name not in set(names)]
        if missing:
            raise ValueError(f"`items` has no rows of {' or '.join(missing)} on {self.benchmark}")

        by_cell = outcomes_by_cell(rows[names.isin(needed)], with_answers=bool(self.cascade))
        cell_names = [f"{model}/{strategy}" for model, strategy in by_cell]
        cells = dict(zip(cell_names, scored_in_all(list(by_cell.values())), strict=True))
        if self.cascade:
            unanswered = [name for name in self.cascade.first if not cells[name].ballots]
            if unanswered:
                raise ValueError(f"`items` has no answers of {unanswered[0]}, which the cascade compares")
            replay = self.cascade.replay(cells, "money")
        else:
            replay = replay_cell(cells[needed[0]], cells[needed[0]], "money")
        given_ids = rows.drop_duplicates("item_id").set_index("item_id").given_id
        return pd.DataFrame(
            {
                "item_id": given_ids[replay.baseline.items].to_numpy(),
                "correct": replay.correct,
                "cost_usd": replay.costs,
            }
        )


def replacement_for(evidence: Evidence, goal: Goal, searched: Search | None = None) -> Replacement:
    """Return the verdict for a goal with a baseline. A caller that has `searched` already may pass the result."""
    searched = searched or search_for(evidence, goal)
    within_margin = (candidate for candidate in searched.candidates if goal.margin >= candidate.smallest_margin)
    cheapest = next(within_margin, None)
    return _Writer(evidence, goal, searched, cheapest).verdict()


def _rounded_down(bound: float) -> float:
    """Round a lower bound to one decimal, downwards, so that it is still a lower bound."""
    return math.floor(10 * bound + 1e-6) / 10


class _Writer:
    """Puts a search's result into words. `pick` is the cheapest candidate that is shown to be as good, if any is."""

    def __init__(self, evidence: Evidence, goal: Goal, searched: Search, pick: Candidate | None) -> None:
        self._evidence = evidence
        self._goal = goal
        self._search = searched
        self._pick = pick
        self._baseline = self._baseline_as_candidate()
        cheaper = [candidate for candidate in searched.candidates if not pick or candidate.saving > pick.saving]
        self._rivals = sorted(cheaper, key=self._promise, reverse=True)
        self._most_promising = next(iter(self._rivals), None)

    def verdict(self) -> Replacement:
        """Write the verdict: to use the pick, or else to keep the baseline."""
        evidence = self._evidence
        chosen = self._pick or self._baseline
        remaining = [chosen.name]
        more_items = None
        if self._most_promising and self._has_hope(self._most_promising) and not self._pick:
            remaining.append(self._most_promising.name)
            more_items = self._more_items(self._most_promising)
        verdict = Replacement(
            model=evidence.model,
            benchmark=evidence.benchmark,
            rule=self._goal.rule,
            strategy=chosen.name,
            confidence=1 - ERROR if self._pick else None,
            decided=self._pick is not None,
            headline=self._headline(),
            reasons=[*self._pick_sentences(), *self._most_promising_sentences(), *self._cautions()],
            remaining=tuple(remaining),
            more_items=more_items,
        )
        verdict.figures = self._figures(chosen)
        verdict.cascade = chosen.cascade
        return verdict.finish(evidence, self._listing())

    def _baseline_as_candidate(self) -> Candidate:
        evidence = self._evidence
        index = self._search.baseline
        cost = float(evidence.costs(self._goal.rule)[index])
        return Candidate(
            name=evidence.cell_names[index],
            items=evidence.items[index],
            accuracy=float(evidence.accuracy[index]),
            difference=0.0,
            standard_error=0.0,
            lowest_difference=0.0,
            cost=cost,
            baseline_cost=cost,
            latency_p95=evidence.latency_p95(index),
        )

    def _has_hope(self, candidate: Candidate) -> bool:
        is_hopeless = candidate.chance_within(self._goal.margin) < _HOPELESS  # false if the chance is unknown
        return not is_hopeless

    def _promise(self, candidate: Candidate) -> tuple[float, float]:
        """Return a key that ranks candidates by their expected saving, and hopeless ones by their accuracy."""
        expected_saving = candidate.chance_within(self._goal.margin) * candidate.saving
        if math.isnan(expected_saving) or not self._has_hope(candidate):
            expected_saving = 0.0
        return expected_saving, candidate.difference

    def _more_items(self, candidate: Candidate) -> int | None:
        more = self._search.more_items(candidate, self._goal.margin)
        if not more:
            return more
        return max(more, MIN_ITEMS - int(candidate.items))

    def _figures(self, chosen: Candidate) -> Figures:
        per_month = self._goal.per_month
        return Figures(
            baseline=self._baseline.name,
            margin=self._goal.margin,
            accuracy=chosen.accuracy,
            difference=chosen.difference,
            lowest_difference=chosen.lowest_difference,
            cost=chosen.cost,
            baseline_cost=chosen.baseline_cost,
            saving=chosen.saving if self._pick else 0.0,
            saving_per_month=per_month and per_month * (chosen.baseline_cost - chosen.cost),
            escalation=chosen.escalation,
            latency_p95=chosen.latency_p95,
            most_promising=self._most_promising.name if self._most_promising else None,
            considered=self._search.considered,
        )

    def _headline(self) -> str:
        if pick := self._pick:
            name = f"the cascade “{pick.name}”" if pick.cascade else pick.name
            worst = -_rounded_down(pick.lowest_difference)
            loss = f"is at most {worst:.1f} points worse" if worst > 0 else "is no worse"
            return (
                f"Use {name}: {self._standing(pick)}. It costs {pick.saving:.0%} less than {self._baseline.name}, and "
                f"{loss} ({percent(1 - ERROR)} sure)."
            )
        return f"Keep {self._baseline.name}: {self._standing(self._baseline)}. Nothing cheaper is shown to be as good."

    def _standing(self, candidate: Candidate) -> str:
        return f"{candidate.accuracy:.1f}% right for {self._goal.each(candidate.cost)}"

    def _pick_sentences(self) -> Iterator[str]:
        pick = self._pick
        if not pick:
            return
        if self._goal.per_month:
            yield f"That saves {self._monthly_saving(pick)}."
        if pick.cascade:
            yield f"{pick.cascade.rule} It goes on to the baseline for {pick.escalation:.0%} of the items."
        if self._search.considered > 1:
            yield (
                f"The bound allows for the search among {self._search.considered:,} candidates. The measured "
                f"difference, {pick.difference:+z.1f} points, does not, and may flatter the pick."
            )

    def _monthly_saving(self, candidate: Candidate) -> str:
        items = self._goal.per_month or 0
        rule = RULES[self._goal.rule]
        saved = rule.total(items * (candidate.baseline_cost - candidate.cost))
        return f"{saved} of {rule.total(items * candidate.baseline_cost)} a month, at {items:,.0f} items"

    def _most_promising_sentences(self) -> Iterator[str]:
        rival = self._most_promising
        if not rival:
            return
        measured = f"It measured {rival.difference:+z.1f} points against the baseline"
        if not self._has_hope(rival):
            if not self._pick:
                yield f"The nearest is {rival.name}. {measured}, so more items are unlikely to help."
            return
        saving = f"{rival.saving:.0%}"
        if self._goal.per_month:
            saving += f" ({self._monthly_saving(rival)})"
        what = "cheaper one" if self._pick else "candidate"
        sentences = [f"The most promising {what} is {rival.name}, which would save {saving}."]
        if math.isnan(rival.lowest_difference):
            sentences.append(f"{measured}. A bound takes a standard error or a count of items for both.")
        else:
            sentences.append(f"{measured}, and may be as low as {_rounded_down(rival.lowest_difference):+z.1f}.")
        if more := self._more_items(rival):
            is_outside_margin = rival.difference < -self._goal.margin
            outcome = "rule it out, if that loss is real" if is_outside_margin else "settle it"
            sentences.append(f"About {more:,} more items would {outcome}.")
        yield " ".join(sentences)

    def _cautions(self) -> Iterator[str]:
        evidence = self._evidence
        if not beats_chance(evidence)[self._search.baseline]:
            yield f"{self._baseline.name} is itself not shown to beat guessing."
        if not evidence.outcomes:
            yield "These results are not paired item by item, so the bounds are wide, and take costs as exact."

    def _listing(self) -> Listing:
        candidates = [self._pick, *self._rivals] if self._pick else self._rivals
        if not candidates:
            return Listing([], [])
        rows = [self._row(self._baseline) | {"Candidate": f"{self._baseline.name} (the baseline)"}]
        for candidate in candidates[:_MAX_LISTED]:
            rows.append(self._row(candidate) | self._columns_against_baseline(candidate))
        return Listing.of(rows)

    def _row(self, candidate: Candidate) -> dict[str, str]:
        rule = RULES[self._goal.rule]
        return {
            "Candidate": candidate.name,
            "Accuracy (%)": f"{candidate.accuracy:.1f}",
            rule.heading: rule.number(candidate.cost),
            "p95 time (s)": "" if candidate.latency_p95 is None else f"{candidate.latency_p95:.3g}",
        }

    def _columns_against_baseline(self, candidate: Candidate) -> dict[str, str]:
        bound = candidate.lowest_difference
        return {
            "Saves": f"{candidate.saving:.0%}",
            "Difference": f"{candidate.difference:+z.1f}",
            "At worst": "" if math.isnan(bound) else f"{_rounded_down(bound):+z.1f}",
            "Escalates": "" if candidate.escalation is None else f"{candidate.escalation:.0%}",
        }
