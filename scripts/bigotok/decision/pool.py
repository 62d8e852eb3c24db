"""What one pool of stored chains says of every smaller number: the vote of p, pass@p, and a vote at any cost."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bigotok.analysis.ballots import NO_ANSWER
from bigotok.analysis.fieller import Difference, strata_of
from bigotok.analysis.outcomes import Outcomes, scored_in_all
from bigotok.analysis.summary import SummaryRow, rows_of
from bigotok.decision.intervals import gain_columns, price_columns, score_bounds
from bigotok.strategies import STRATEGIES

_ORDERS = 60  # of each item's chains that are tried
_ROUNDING = 1e-9


def largest_votes(cells: pd.DataFrame) -> list[SummaryRow]:
    """Of one model's cells on a benchmark, the largest vote over each pool of chains.

    A vote that stops early is no fair sample of its pool, and a judge grades only a vote's winner.
    """
    stop_early = [name for name, strategy in STRATEGIES.items() if strategy.reads_answers]
    has_p_chains = (cells.calls == cells.p) | (cells.base == "imported")
    votes = cells[(cells.p > 1) & has_p_chains & ~cells.base.isin(stop_early) & (cells.scorer != "judge")]
    return rows_of(votes.sort_values("p", kind="stable").drop_duplicates("pool", keep="last"))


@dataclass(frozen=True)
class Pool:
    """Arrays are (p - 1, item), and hold the chance of being right with p of the item's chains."""

    name: str  # of the cell whose chains these are
    outcomes: Outcomes
    votes: np.ndarray
    passes: np.ndarray

    @classmethod
    def of(cls, name: str, outcomes: Outcomes) -> Self | None:
        """The pool of a cell's chains. None unless every scored item has as many as the others."""
        (outcomes,) = scored_in_all([outcomes])
        ballots = outcomes.ballots
        if not (ballots and ballots.is_a_pool):
            return None
        answers = np.where(ballots.answers == NO_ANSWER, -1, np.abs(ballots.answers))
        return cls(name, outcomes, subsampled(answers, ballots.correct), pass_at(ballots.correct == 1))

    @property
    def sizes(self) -> range:
        return range(1, len(self.votes) + 1)

    def costs(self, rule: str) -> np.ndarray:
        """The mean cost at each p."""
        return np.array([self.outcomes.costs_of_chains(rule, p).mean() for p in self.sizes])


def subsampled(answers: np.ndarray, right: np.ndarray) -> np.ndarray:
    """How often a vote of p random chains is right: from (item, chain) arrays to a (p - 1, item) array.

    An answer of -1 does not vote, and a tie goes to the earliest, as in scoring. Orders come as whole sets of
    rotations where they can, which makes p = 1 exact. Inside, every chain of every item has a place in one flat array.
    """
    items, chains = answers.shape
    row_starts = np.arange(items) * chains
    first_with_answer = np.stack([(answers == answers[:, [chain]]).argmax(axis=1) for chain in range(chains)], axis=1)
    tally_places = (row_starts[:, None] + first_with_answer).ravel()
    is_voting = (answers >= 0).ravel()
    scores = right.ravel()

    rng = np.random.default_rng(0)
    orders = _ORDERS - _ORDERS % chains or _ORDERS
    wins = np.zeros((chains, items))
    for turn in range(orders):
        if turn % chains == 0:
            order = rng.permuted(np.tile(np.arange(chains), (items, 1)), axis=1).T + row_starts
        # A tally is the votes times the pool's size, plus a part that is larger for an earlier first vote.
        tallies = np.zeros(items * chains, int)
        leading_tally = np.zeros(items, int)
        leading_score = np.zeros(items)
        for drawn in range(chains):
            chain = order[(turn + drawn) % chains]
            place = tally_places[chain]
            before = tallies[place]
            tally = is_voting[chain] * (np.where(before, before, chains - 1 - drawn) + chains)
            tallies[place] = tally
            leading_score = np.where(tally > leading_tally, scores[chain], leading_score)
            leading_tally = np.maximum(tally, leading_tally)
            wins[drawn] += leading_score
    return wins / orders


def pass_at(is_right: np.ndarray) -> np.ndarray:
    """The chance that any of p chains is right, by the unbiased estimator of Chen et al. (2021)."""
    chains = is_right.shape[1]
    wrong = chains - is_right.sum(axis=1)
    drawn = np.arange(chains)[:, None]
    return np.asarray(1 - np.cumprod((wrong - drawn).clip(0) / (chains - drawn), axis=0))


def pool_curve(pool: Pool, rules: list[str]) -> pd.DataFrame:
    """A row for each p. Marginal TC is under the first of the rules."""
    columns: dict[str, Any] = {"pool": pool.name, "p": pool.sizes}
    for name, scores in (("accuracy", pool.votes), ("pass_at_p", pool.passes)):
        low, high = score_bounds(scores)
        columns |= {name: 100 * scores.mean(axis=1), f"{name}_low": low, f"{name}_high": high}
    columns |= {f"cost_{rule}": pool.costs(rule) for rule in rules}

    outcomes = pool.outcomes
    chain_cost = outcomes.costs_of_chains(rules[0], 2) - outcomes.costs_of_chains(rules[0], 1)
    strata = strata_of(outcomes.subtasks)
    gains: Iterable[np.ndarray] = 100 * np.diff(pool.votes, axis=0) if len(strata) > 1 else []
    steps = [{}, *(price_columns(Difference.paired(chain_cost, gain, strata)) for gain in gains)]
    return pd.DataFrame(columns).join(pd.DataFrame(steps))


def at_equal_cost(pool: Pool, others: Mapping[str, Outcomes], rules: list[str]) -> pd.DataFrame:
    """Each strategy beside a vote that costs as much. A fractional p is a mix of the two nearest."""
    rows = []
    for rule in rules:
        ladder = pool.costs(rule)
        for name, outcomes in others.items():
            cost = float(outcomes.costs[rule].mean())
            row = {"pool": pool.name, "rule": rule, "strategy": name, "cost": cost}
            rows.append(row | {"accuracy": 100 * outcomes.correct.mean()} | _vote_at(cost, ladder, pool, outcomes))
    columns = ["pool", "rule", "strategy", "cost", "accuracy", "equal_p", "vote_accuracy"]
    return pd.DataFrame(rows, columns=[*columns, "extra_accuracy", "extra_accuracy_low", "extra_accuracy_high", "note"])


def _vote_at(cost: float, ladder: np.ndarray, pool: Pool, outcomes: Outcomes) -> dict[str, Any]:
    if cost < ladder[0] * (1 - _ROUNDING):
        return {"note": "cheaper than one chain"}
    if cost > ladder[-1] * (1 + _ROUNDING):
        return {"note": "more expensive than the pool"}
    p = float(np.interp(cost, ladder, pool.sizes))
    lower = pool.votes[math.floor(p) - 1]
    upper = pool.votes[math.ceil(p) - 1]
    vote = lower + (p % 1) * (upper - lower)
    return {"equal_p": p, "vote_accuracy": 100 * vote.mean(), **_gain(outcomes.correct, vote, outcomes)}


def against_the_plain_vote(name: str, outcomes: Outcomes) -> dict[str, Any] | None:
    """A weighted vote beside the plain vote of its own chains. None if the cell has no weights."""
    ballots = outcomes.ballots
    if ballots is None or ballots.weights is None:
        return None
    weighted = ballots.winning_scores
    plain = replace(ballots, weights=None).winning_scores
    return {
        "strategy": name,
        "n_items": len(plain),
        "accuracy": 100 * weighted.mean(),
        "plain_accuracy": 100 * plain.mean(),
        "gained": int((weighted > plain).sum()),
        "lost": int((weighted < plain).sum()),
        **_gain(weighted, plain, outcomes),
    }


def _gain(scores: np.ndarray, others: np.ndarray, outcomes: Outcomes) -> dict[str, Any]:
    """The columns of a paired difference in accuracy at equal cost."""
    if len(scores) < 2:
        return {}
    difference = Difference.paired(np.zeros(len(scores)), 100 * (scores - others), strata_of(outcomes.subtasks))
    return {**gain_columns(difference), "note": None if difference.ratio.bounded else "no measurable difference"}
