"""Self-consistency at every smaller p, and at any strategy's cost, from one pool of stored chains."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigotok.analysis.ballots import NO_ANSWER
from bigotok.analysis.fieller import Difference, strata_of
from bigotok.analysis.outcomes import Outcomes
from bigotok.decision.intervals import gain_columns

_ORDERS = 60  # of each item's chains that are tried


@dataclass(frozen=True)
class Pool:
    name: str  # of the cell whose chains these are
    outcomes: Outcomes
    correct: np.ndarray  # (p - 1, item): the chance that a vote of p of the item's chains is right

    def costs(self, rule: str) -> np.ndarray:
        """The mean cost at each p. Under `prompt_once`, only the replies grow with it."""
        whole = self.outcomes.costs[rule].mean()
        growing = self.outcomes.costs["output" if rule == "prompt_once" else rule].mean()
        return np.asarray(whole - growing + growing * np.arange(1, len(self.correct) + 1) / len(self.correct))


def pool_of(name: str, outcomes: Outcomes) -> Pool:
    """The pool of a self-consistency cell's chains."""
    assert outcomes.ballots is not None
    answers = np.where(outcomes.ballots.answers == NO_ANSWER, -1, np.abs(outcomes.ballots.answers))
    return Pool(name, outcomes, subsampled(answers, outcomes.ballots.correct))


def subsampled(answers: np.ndarray, right: np.ndarray) -> np.ndarray:
    """How often a vote of p random chains is right: from (item, chain) arrays to a (p - 1, item) array.

    An answer of -1 does not vote, and a tie goes to the earliest, as in scoring. Orders come as whole sets of
    rotations where they can, which makes p = 1 exact.
    """
    items, chains = answers.shape
    # Each answer is known by the first chain that gave it.
    first = np.stack([(answers == answers[:, [chain]]).argmax(1) for chain in range(chains)], 1)
    rng, rows, wins = np.random.default_rng(0), np.arange(items) * chains, np.zeros((chains, items))
    slots, voting, right = (rows[:, None] + first).ravel(), (answers >= 0).ravel(), right.ravel()
    orders = _ORDERS - _ORDERS % chains or _ORDERS
    for turn in range(orders):
        if not turn % chains:
            order = rng.permuted(np.tile(np.arange(chains), (items, 1)), axis=1).T + rows
        # A score is votes times the pool's size, plus a part that is larger for an earlier first vote.
        scores, leading, is_right = np.zeros(items * chains, int), np.zeros(items, int), np.zeros(items, bool)
        for drawn in range(chains):
            chain = order[(turn + drawn) % chains]
            before = scores[slot := slots[chain]]
            score = scores[slot] = voting[chain] * (np.where(before, before, chains - 1 - drawn) + chains)
            is_right = np.where(score > leading, right[chain], is_right)
            leading = np.maximum(score, leading)
            wins[drawn] += is_right
    return wins / orders


def pool_curve(pool: Pool, rules: list[str]) -> pd.DataFrame:
    costs = {f"cost_{rule}": pool.costs(rule) for rule in rules}
    chains = np.arange(1, len(pool.correct) + 1)
    return pd.DataFrame({"pool": pool.name, "p": chains, "accuracy": 100 * pool.correct.mean(1), **costs})


def at_equal_cost(pool: Pool, others: Mapping[str, Outcomes], rules: list[str]) -> pd.DataFrame:
    """Each strategy beside a vote that costs as much. A fractional p is a mix of the two nearest."""
    rows: list[dict[str, Any]] = []
    strata, chains = strata_of(pool.outcomes.subtasks), len(pool.correct)
    for rule in rules:
        ladder = pool.costs(rule)
        for name, outcomes in others.items():
            cost = float(outcomes.costs[rule].mean())
            row: dict[str, Any] = {"pool": pool.name, "rule": rule, "strategy": name, "cost": cost}
            row["accuracy"] = 100 * outcomes.correct.mean()
            if not ladder[0] * (1 - 1e-9) <= cost <= ladder[-1] * (1 + 1e-9):
                row["note"] = "cheaper than one chain" if cost < ladder[0] else "more expensive than the pool"
                rows.append(row)
                continue
            p = float(np.interp(cost, ladder, np.arange(1, chains + 1)))
            lower, upper = pool.correct[math.floor(p) - 1], pool.correct[math.ceil(p) - 1]
            vote = lower + (p % 1) * (upper - lower)
            difference = Difference.paired(np.zeros(len(vote)), 100 * (outcomes.correct - vote), strata)
            note = None if difference.ratio.bounded else "no measurable difference"
            rows.append(
                row | {"equal_p": p, "vote_accuracy": 100 * vote.mean(), **gain_columns(difference), "note": note}
            )
    columns = ["pool", "rule", "strategy", "cost", "accuracy", "equal_p", "vote_accuracy"]
    return pd.DataFrame(rows, columns=[*columns, "extra_accuracy", "extra_accuracy_low", "extra_accuracy_high", "note"])
