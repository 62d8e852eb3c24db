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

_ORDERS = 60  # how many orders of each item's chains are tried
_ROUNDING = 1e-9


def largest_votes(cells: pd.DataFrame) -> list[SummaryRow]:
    """Return the largest vote over each pool of chains, among one model's cells on a benchmark.

    Two kinds are left out: a vote that stops early is no fair sample of its pool, and a judge grades only a winner.
    """
    stop_early = [name for name, strategy in STRATEGIES.items() if strategy.reads_answers]
    has_p_chains = (cells.calls == cells.p) | (cells.base == "imported")
    votes = cells[(cells.p > 1) & has_p_chains & ~cells.base.isin(stop_early) & (cells.scorer != "judge")]
    return rows_of(votes.sort_values("p", kind="stable").drop_duplicates("pool", keep="last"))


@dataclass(frozen=True)
class Pool:
    """The chains that one vote sampled, with what any smaller number of them would score.

    `votes` and `passes` are by (p - 1, item). They hold the chance that the vote of p of the item's chains is right,
    and the chance that any of p chains is.
    """

    name: str  # of the cell whose chains these are
    outcomes: Outcomes
    votes: np.ndarray
    passes: np.ndarray

    @classmethod
    def of(cls, name: str, outcomes: Outcomes) -> Self | None:
        """Make the pool of a cell's chains. Returns None unless every scored item has as many chains as the others."""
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
        """Return the mean cost at each p."""
        return np.array([self.outcomes.costs_of_chains(rule, p).mean() for p in self.sizes])


def subsampled(answers: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Estimate how often a vote of p random chains is right, for every p.

    `answers` and `right` are by (item, chain), and the result is by (p - 1, item). An answer of -1 does not vote, and
    a tie goes to the earliest answer, as in scoring.

    Each item's chains are drawn one by one in many orders, and the leader after p draws is the vote of p. Each shuffle
    is used in all of its rotations where it can be, so that every chain comes first equally often and p = 1 is exact.
    """
    items, chains = answers.shape
    # For speed, every chain of every item has a place in one flat array. Chains that give the same answer add to one
    # tally, which is kept at the place of the first of them.
    row_starts = np.arange(items) * chains
    first_with_answer = np.stack([(answers == answers[:, [chain]]).argmax(axis=1) for chain in range(chains)], axis=1)
    tally_places = (row_starts[:, None] + first_with_answer).ravel()
    is_voting = (answers >= 0).ravel()
    scores = right.ravel()

    rng = np.random.default_rng(0)
    orders_in_whole_rotations = _ORDERS - _ORDERS % chains
    orders = orders_in_whole_rotations or _ORDERS
    wins = np.zeros((chains, items))
    for turn in range(orders):
        if turn % chains == 0:
            shuffled = rng.permuted(np.tile(np.arange(chains), (items, 1)), axis=1)
            order = shuffled.T + row_starts
        # A tally is the votes times the pool's size, plus a tie-break that is larger for an earlier first vote.
        tallies = np.zeros(items * chains, int)
        leading_tally = np.zeros(items, int)
        leading_score = np.zeros(items)
        for drawn in range(chains):
            chain = order[(turn + drawn) % chains]
            place = tally_places[chain]
            before = tallies[place]
            tie_break = chains - 1 - drawn
            tally = is_voting[chain] * (np.where(before, before, tie_break) + chains)
            tallies[place] = tally
            leading_score = np.where(tally > leading_tally, scores[chain], leading_score)
            leading_tally = np.maximum(tally, leading_tally)
            wins[drawn] += leading_score
    return wins / orders


def pass_at(is_right: np.ndarray) -> np.ndarray:
    """Return the chance that any of p chains is right, by (p - 1, item). This is Chen et al.'s (2021) estimator.

    It is used because it is unbiased, which 1 - (1 - accuracy) ** p is not.
    """
    chains = is_right.shape[1]
    wrong = chains - is_right.sum(axis=1)
    drawn = np.arange(chains)[:, None]
    chance_next_is_wrong = (wrong - drawn).clip(0) / (chains - drawn)  # if all that were drawn before it are
    return np.asarray(1 - np.cumprod(chance_next_is_wrong, axis=0))


def pool_curve(pool: Pool, rules: list[str]) -> pd.DataFrame:
    """Tabulate the vote's accuracy, pass@p and the costs at each p. Marginal TC is under the first of the rules."""
    columns: dict[str, Any] = {"pool": pool.name, "p": pool.sizes}
    for name, scores in (("accuracy", pool.votes), ("pass_at_p", pool.passes)):
        low, high = score_bounds(scores)
        columns |= {name: 100 * scores.mean(axis=1), f"{name}_low": low, f"{name}_high": high}
    columns |= {f"cost_{rule}": pool.costs(rule) for rule in rules}

    outcomes = pool.outcomes
    chain_cost = outcomes.costs_of_chains(rules[0], 2) - outcomes.costs_of_chains(rules[0], 1)
    strata = strata_of(outcomes.subtasks)
    gains: Iterable[np.ndarray] = 100 * np.diff(pool.votes, axis=0) if len(strata) > 1 else []
    steps: list[dict[str, Any]] = [{}]  # no step leads to p = 1
    steps += [price_columns(Difference.paired(chain_cost, gain, strata)) for gain in gains]
    return pd.DataFrame(columns).join(pd.DataFrame(steps))


def at_equal_cost(pool: Pool, others: Mapping[str, Outcomes], rules: list[str]) -> pd.DataFrame:
    """Tabulate each strategy beside a vote that costs as much. A fractional p is a mix of the two nearest votes."""
    rows = []
    for rule in rules:
        vote_costs = pool.costs(rule)
        for name, outcomes in others.items():
            cost = float(outcomes.costs[rule].mean())
            accuracy = 100 * outcomes.correct.mean()
            row = {"pool": pool.name, "rule": rule, "strategy": name, "cost": cost, "accuracy": accuracy}
            rows.append(row | _equal_vote_columns(cost, vote_costs, pool, outcomes))
    columns = ["pool", "rule", "strategy", "cost", "accuracy", "equal_p", "vote_accuracy"]
    return pd.DataFrame(rows, columns=[*columns, "extra_accuracy", "extra_accuracy_low", "extra_accuracy_high", "note"])


def _equal_vote_columns(cost: float, vote_costs: np.ndarray, pool: Pool, outcomes: Outcomes) -> dict[str, Any]:
    """Return the columns that set a strategy's `outcomes` against the pool's vote at the same cost."""
    if cost < vote_costs[0] * (1 - _ROUNDING):
        return {"note": "cheaper than one chain"}
    if cost > vote_costs[-1] * (1 + _ROUNDING):
        return {"note": "more expensive than the pool"}
    p = float(np.interp(cost, vote_costs, pool.sizes))
    lower = pool.votes[math.floor(p) - 1]
    upper = pool.votes[math.ceil(p) - 1]
    vote = lower + (p % 1) * (upper - lower)
    return {"equal_p": p, "vote_accuracy": 100 * vote.mean(), **_paired_gain_columns(outcomes.correct, vote, outcomes)}


def against_the_plain_vote(name: str, outcomes: Outcomes) -> dict[str, Any] | None:
    """Return a row that sets a weighted vote against the plain vote of its chains. None if the cell has no weights."""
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
        **_paired_gain_columns(weighted, plain, outcomes),
    }


def _paired_gain_columns(scores: np.ndarray, others: np.ndarray, outcomes: Outcomes) -> dict[str, Any]:
    """Return the columns for the gain of `scores` over `others`, which are on the same items at the same cost."""
    if len(scores) < 2:
        return {}
    difference = Difference.paired(np.zeros(len(scores)), 100 * (scores - others), strata_of(outcomes.subtasks))
    return {**gain_columns(difference), "note": None if difference.ratio.bounded else "no measurable difference"}
