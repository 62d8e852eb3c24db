"""Cascades: ask something cheap twice or more, and go on to the baseline only when the answers disagree.

Agreement stands in for confidence, so no router is trained (Yue et al., 2024). A cascade is replayed from the cells'
stored answers, and makes no call.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from bigotok.analysis.ballots import NO_ANSWER, Ballots
from bigotok.analysis.outcomes import Outcomes, on_shared_items

CHAIN_COUNTS = (2, 3, 5)
MAX_PAIRED_CELLS = 40  # every pair is tried among this many of the cheapest cells
# A cascade's name, such as "a/io + b/io, else c/cot" or "3 x a/cot_sc5, else c/cot".
_NAME = re.compile(r"(?:(?P<chains>\d+) x )?(?P<first>.+), else (?P<baseline>.+)")


class Replay(NamedTuple):
    """What a cell or a cascade does on each item that it shares with the baseline."""

    baseline: Outcomes  # on those items
    correct: np.ndarray
    costs: np.ndarray
    latency: np.ndarray | None
    escalated: np.ndarray | None = None  # whether a cascade went on to the baseline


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

    def replay(self, cells: Mapping[str, Outcomes], rule: str) -> Replay:
        """Work out what the cascade would do on each item, from the stored outcomes of its cells.

        Costs are under the cost rule `rule`. The calls of the first stage are taken to run side by side.
        """
        baseline, *first = on_shared_items([cells[name] for name in (self.baseline, *self.first)])
        ballots = [cell.ballots for cell in first if cell.ballots]
        if self.chains:
            answers = ballots[0].answers[:, : self.chains]
            scores = ballots[0].correct[:, 0]
            first_costs = first[0].costs_of_chains(rule, self.chains)
        else:
            answers = np.stack([cell.winning_answers for cell in ballots], axis=1)
            scores = ballots[0].winning_scores
            first_costs = first[0].costs[rule] + first[1].costs[rule]
        answers_differ = (answers != answers[:, :1]).any(axis=1)
        escalated = answers_differ | (answers[:, 0] == NO_ANSWER)

        latency = None
        first_seconds = [cell.latency for cell in first if cell.latency is not None]
        if baseline.latency is not None and len(first_seconds) == len(first):
            latency = np.max(first_seconds, axis=0) + np.where(escalated, baseline.latency, 0)
        return Replay(
            baseline=baseline,
            correct=np.where(escalated, baseline.correct, scores),
            costs=first_costs + np.where(escalated, baseline.costs[rule], 0),
            latency=latency,
            escalated=escalated,
        )


def replay_cell(cell: Outcomes, baseline: Outcomes, rule: str) -> Replay:
    cell, baseline = on_shared_items([cell, baseline])
    return Replay(baseline, cell.correct, cell.costs[rule], cell.latency)


def possible_cascades(cells: Mapping[str, Outcomes], baseline: str, rule: str) -> Iterator[Cascade]:
    """Yield the cascades whose first stage costs less than the baseline. No score has a say in which those are."""
    ballots = {name: cell.ballots for name, cell in cells.items() if cell.ballots}
    costs = {name: cell.costs[rule].mean() for name, cell in cells.items()}
    cheapest_first = sorted(ballots, key=costs.__getitem__)

    pairable = [name for name in cheapest_first if name != baseline][:MAX_PAIRED_CELLS]
    for one, other in combinations(pairable, 2):
        is_cheaper = costs[one] + costs[other] < costs[baseline]
        if is_cheaper and not _share_chains(ballots[one], ballots[other], 1):
            yield Cascade((one, other), baseline)

    for count in CHAIN_COUNTS:
        pools_used: list[Ballots] = []
        for name in cheapest_first:
            has_too_few_chains = ballots[name].chains.min() < count
            if has_too_few_chains or cells[name].costs_of_chains(rule, count).mean() >= costs[baseline]:
                continue
            if not any(_share_chains(ballots[name], earlier, count) for earlier in pools_used):
                pools_used.append(ballots[name])
                yield Cascade((name,), baseline, count)


def _share_chains(one: Ballots, other: Ballots, count: int) -> bool:
    """Return whether two cells' first `count` chains are the same, as those of a vote of 5 and a vote of 10 are."""
    return np.array_equal(one.answers[:, :count], other.answers[:, :count])
