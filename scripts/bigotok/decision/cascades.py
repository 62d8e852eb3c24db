"""Cascades: ask something cheap twice or more, and go on to the baseline only when the answers disagree.

Agreement stands in for confidence, so no router is trained (Yue et al., 2024). A cascade is replayed from the cells'
stored answers into rows of the item table, and makes no call.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from bigotok.analysis.ballots import Ballots
from bigotok.analysis.hosting import costs_at_volume
from bigotok.analysis.items import Rows, on_shared_items
from bigotok.analysis.reviews import Reviews
from bigotok.scoring.vote import ABSTAINS

CHAIN_COUNTS = (2, 3, 5)
MAX_PAIRED_CELLS = 40  # every pair is tried among this many of the cheapest cells
# A cascade's name, such as "a/io + b/io, else c/cot" or "3 x a/cot_sc5, else c/cot".
_NAME = re.compile(r"(?:(?P<chains>\d+) x )?(?P<first>.+), else (?P<baseline>.+)")


@dataclass(frozen=True)
class Cascade:
    """A cheap first stage whose answer stands if all of its replies agree, and a baseline that is asked otherwise."""

    first: tuple[str, ...]  # two cells, or the one whose chains are drawn
    baseline: str
    chains: int | None = None

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """Return the cascade that has this name, or None if it is not the name of a cascade."""
        match = _NAME.fullmatch(name)
        if not match:
            return None
        first = tuple(match["first"].split(" + "))
        chains = int(match["chains"]) if match["chains"] else None
        expected_cells = 1 if chains else 2
        if len(first) != expected_cells:
            return None
        return cls(first, match["baseline"], chains)

    @property
    def name(self) -> str:
        first = f"{self.chains} x {self.first[0]}" if self.chains else " + ".join(self.first)
        return f"{first}, else {self.baseline}"

    @property
    def rule(self) -> str:
        """What the cascade does, in two sentences."""
        if self.chains:
            asking = f"Sample {self.chains} chains of {self.first[0]}."
        else:
            asking = f"Ask {self.first[0]} and {self.first[1]}."
        return f"{asking} If their answers are the same, take that answer; otherwise ask {self.baseline}."

    def replay(
        self, cells: Mapping[str, Rows], rules: Iterable[str], per_month: float | None = None
    ) -> tuple[Rows, float]:
        """Return the cascade's rows, with their costs under these rules, and the share of items on which it goes on.

        The calls of the first stage are taken to run side by side. An item is unknown if one of them leaves it so.
        With `per_month`, hosted models pay for whole machines.
        """
        baseline, *first = on_shared_items([cells[name] for name in (self.baseline, *self.first)])
        goes_on, scores = self._first_stage([rows.ballots for rows in first if rows.ballots])
        escalation = goes_on.mean(axis=1)
        is_unknown = np.any([rows.score.is_unknown for rows in first], axis=0)
        is_unknown |= (np.isnan(scores) & ~goes_on).any(axis=1)
        answered = np.where(goes_on, 0, np.nan_to_num(scores)).mean(axis=1)
        score = baseline.score.map(lambda values: answered + escalation * values)
        score = score._replace(low=np.where(is_unknown, 0, score.low), high=np.where(is_unknown, 1, score.high))

        costs = {}
        for rule in rules:
            stages = [rows.costs_of_chains(rule, self.chains) if self.chains else rows.costs[rule] for rows in first]
            stages.append(baseline.costs[rule].map(lambda values: escalation * values))
            by_cell = zip((rows.cell for rows in (*first, baseline)), stages, strict=True)
            costs[rule] = costs_at_volume(by_cell, per_month if rule == "money" else None)
        latency = np.max([rows.latency for rows in first], axis=0) + escalation * baseline.latency
        first_in_prose = np.nan_to_num([rows.in_prose for rows in first]).max(axis=0)
        in_prose = (1 - escalation) * first_in_prose + escalation * np.nan_to_num(baseline.in_prose)
        no_calls = np.full(len(baseline), None)
        rows = replace(
            baseline, score=score, costs=costs, in_prose=in_prose, latency=latency, calls=no_calls, ballots=None
        )
        return replace(rows, reviews=self._reviews(first, baseline, goes_on[:, 0])), float(escalation.mean())

    def _reviews(self, first: list[Rows], baseline: Rows, goes_on: np.ndarray) -> Reviews | None:
        """Return the reviews of the reply that the cascade takes. Only a cell's winning reply can have a mark."""
        cell = first[0]
        if not (cell.reviews and cell.ballots and baseline.reviews):
            return None
        is_unknown = np.any([rows.is_capped & rows.score.is_unknown for rows in first], axis=0)
        if self.chains:
            is_unknown |= ~goes_on & (cell.ballots.votes.answers[:, 0, 0] != cell.ballots.winners.answers[:, 0, 0])
        return cell.reviews.replaced_where(goes_on, baseline.reviews).unknown_where(is_unknown)

    def _first_stage(self, ballots: list[Ballots]) -> tuple[np.ndarray, np.ndarray]:
        """Return whether the first stage fails to agree, and its first answer's score, each by (item, repeat)."""
        votes = [ballots[0].votes] if self.chains else [cell.winners for cell in ballots]
        repeats = np.arange(max(vote.answers.shape[1] for vote in votes))  # a greedy cell has one for all
        answers = np.concatenate([vote.answers.take(repeats, axis=1, mode="wrap") for vote in votes], axis=2)
        answers = answers[..., : self.chains]
        goes_on = (answers != answers[..., :1]).any(axis=2) | (answers[..., 0] == ABSTAINS)
        return goes_on, votes[0].correct[..., 0].take(repeats, axis=1, mode="wrap")


def possible_cascades(cells: Mapping[str, Rows], baseline: str, rule: str) -> Iterator[Cascade]:
    """Yield the cascades whose first stage costs less than the baseline. No score has a say in which those are."""
    ballots = {name: rows.ballots for name, rows in cells.items() if rows.ballots}
    costs = {name: rows.cost(rule) for name, rows in cells.items()}
    cheapest_first = sorted(ballots, key=costs.__getitem__)

    pairable = [name for name in cheapest_first if name != baseline][:MAX_PAIRED_CELLS]
    for one, other in combinations(pairable, 2):
        is_cheaper = costs[one] + costs[other] < costs[baseline]
        if is_cheaper and not _share_chains(ballots[one], ballots[other], 1):
            yield Cascade((one, other), baseline)

    for count in CHAIN_COUNTS:
        pools_used: list[Ballots] = []
        for name in cheapest_first:
            has_too_few_chains = ballots[name].fewest_chains < count
            if has_too_few_chains or cells[name].costs_of_chains(rule, count).value.mean() >= costs[baseline]:
                continue
            if not any(_share_chains(ballots[name], earlier, count) for earlier in pools_used):
                pools_used.append(ballots[name])
                yield Cascade((name,), baseline, count)


def _share_chains(one: Ballots, other: Ballots, count: int) -> bool:
    """Return whether two cells' first `count` chains are the same, as those of a vote of 5 and a vote of 10 are."""
    return np.array_equal(one.votes.answers[..., :count], other.votes.answers[..., :count])
