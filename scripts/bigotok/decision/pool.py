"""What one pool of stored chains says of every smaller number: the vote of p, pass@p, and a vote at any cost."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigotok.analysis.bounds import score_bounds
from bigotok.analysis.fieller import Difference, strata_of
from bigotok.analysis.items import ItemTable, Rows, on_shared_items
from bigotok.analysis.summary_row import SummaryRow
from bigotok.decision.intervals import gain_columns, price_columns
from bigotok.scoring.vote import leaders
from bigotok.strategies import STRATEGIES

_ORDERS = 60  # how many orders of each item's chains are tried
_ROUNDING = 1e-9


def largest_votes(cells: Sequence[SummaryRow]) -> list[SummaryRow]:
    """Return the largest vote over each pool of chains, among one model's cells on a benchmark.

    Two kinds are left out: a vote that stops early is no fair sample of its pool, and a judge grades only a winner.
    """
    stop_early = [name for name, strategy in STRATEGIES.items() if strategy.reads_answers]
    votes = [cell for cell in cells if cell.p > 1 and cell.base not in stop_early and cell.scorer != "judge"]
    with_p_chains = [
        cell for cell in votes if cell.base == "imported" or cell.failed > 0 or math.isclose(cell.calls, cell.p)
    ]
    largest = {cell.pool: cell for cell in sorted(with_p_chains, key=lambda cell: cell.p)}
    return sorted(largest.values(), key=lambda cell: cell.p)


@dataclass(frozen=True)
class Pool:
    """The chains that one vote sampled, with what any smaller number of them would score.

    `votes` and `passes` are by (p - 1, item), and are means over the repeats. They hold the chance that the vote of p
    of the item's chains is right, and the chance that any of p chains is.
    """

    rows: Rows
    votes: np.ndarray
    passes: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> "Pool | None":
        """Make the pool of a cell's graded items. None unless each that has chains has as many as the others."""
        rows = rows.take(~rows.is_ungraded)
        if not (len(rows) and rows.ballots and 1 < rows.ballots.fewest_chains == rows.ballots.chains.max()):
            return None
        answers, correct, _ = rows.ballots.votes
        items, repeats, chains = answers.shape
        runs = answers.reshape(-1, chains), correct.reshape(-1, chains)
        curves = subsampled(*runs), pass_at(runs[1] == 1)
        return cls(rows, *(curve.reshape(chains, items, repeats).mean(axis=2) for curve in curves))

    @property
    def sizes(self) -> range:
        return range(1, len(self.votes) + 1)

    def costs(self, rule: str) -> np.ndarray:
        """Return the mean cost at each p."""
        return np.array([self.rows.costs_of_chains(rule, p).value.mean() for p in self.sizes])


def pools_in(table: ItemTable) -> Iterator[Pool]:
    """Yield the pools among one model's cells."""
    rows_by_cell = {rows.cell.id: rows for rows in table}
    pools = (Pool.of(rows_by_cell[cell.id]) for cell in largest_votes([rows.cell for rows in table]))
    return filter(None, pools)


def subsampled(answers: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Estimate how often a vote of p random chains is right, for every p.

    `answers` and `right` are by (item, chain), and the result is by (p - 1, item). Each item's chains are drawn in many
    orders, and the leader after p draws is the vote of p. Each shuffle is used in all of its rotations where it can be,
    so that every chain comes first equally often and p = 1 is exact.
    """
    chains = answers.shape[1]
    wins = right.astype(float)
    is_open = (right != right[:, :1]).any(axis=1)  # where all chains score alike, so does every vote
    open_answers = answers[is_open]
    open_scores = wins[is_open]
    rng = np.random.default_rng(0)
    orders = _ORDERS - _ORDERS % chains or _ORDERS
    totals = np.zeros(open_scores.shape)
    for turn in range(orders):
        if turn % chains == 0:
            shuffled = rng.permuted(np.indices(open_answers.shape)[1], axis=1)
        order = np.roll(shuffled, -turn, axis=1)
        leading = np.take_along_axis(order, leaders(np.take_along_axis(open_answers, order, 1)), 1)
        totals += np.take_along_axis(open_scores, leading, 1)
    wins[is_open] = totals / orders
    return wins.T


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
    rows = pool.rows
    columns: dict[str, Any] = {"pool": rows.cell.strategy, "p": pool.sizes}
    for name, scores in (("accuracy", pool.votes), ("pass_at_p", pool.passes)):
        low, high = score_bounds(np.stack(list(map(rows.by_cluster, scores))))
        columns |= {name: 100 * scores.mean(axis=1), f"{name}_low": low, f"{name}_high": high}
    columns |= {f"cost_{rule}": pool.costs(rule) for rule in rules}

    chain_cost = rows.costs_of_chains(rules[0], 2).value - rows.costs_of_chains(rules[0], 1).value
    steps: list[dict[str, Any]] = [{}]  # no step leads to p = 1
    if rows.cluster_count > 1:
        steps += [price_columns(_difference(rows, chain_cost, gains)) for gains in np.diff(pool.votes, axis=0)]
    return pd.DataFrame(columns).join(pd.DataFrame(steps))


def at_equal_cost(pool: Pool, table: ItemTable, rules: list[str]) -> pd.DataFrame:
    """Tabulate each other strategy beside a vote that costs as much. A fractional p is a mix of the two nearest."""
    voter = pool.rows.cell
    others = [rows for rows in table if rows.cell.base != "cot_sc" and rows.cell.pool != voter.pool]
    others = [on_shared_items([rows, pool.rows])[0] for rows in others]
    entries = []
    for rule in rules:
        for rows in (rows for rows in others if len(rows) == len(pool.rows)):
            entry = {"pool": voter.strategy, "rule": rule, "strategy": rows.cell.strategy, "cost": rows.cost(rule)}
            entries.append(entry | {"accuracy": rows.accuracy} | _equal_vote_columns(pool, rows, rule))
    columns = ["pool", "rule", "strategy", "cost", "accuracy", "equal_p", "vote_accuracy"]
    return pd.DataFrame(
        entries, columns=[*columns, "extra_accuracy", "extra_accuracy_low", "extra_accuracy_high", "note"]
    )


def _equal_vote_columns(pool: Pool, rows: Rows, rule: str) -> dict[str, Any]:
    cost = rows.cost(rule)
    vote_costs = pool.costs(rule)
    if cost < vote_costs[0] * (1 - _ROUNDING):
        return {"note": "cheaper than one chain"}
    if cost > vote_costs[-1] * (1 + _ROUNDING):
        return {"note": "more expensive than the pool"}
    p = float(np.interp(cost, vote_costs, pool.sizes))
    lower = pool.votes[math.floor(p) - 1]
    upper = pool.votes[math.ceil(p) - 1]
    vote = lower + (p % 1) * (upper - lower)
    return {"equal_p": p, "vote_accuracy": 100 * vote.mean(), **_gain_columns(rows, rows.score.value - vote)}


def against_the_plain_vote(table: ItemTable) -> pd.DataFrame:
    """Tabulate each vote that is weighted by confidence beside the plain vote of the same chains."""
    entries = []
    for rows in table:
        if rows.cell.base == "confidence_sc" and rows.cell.scorer != "judge" and rows.ballots:
            weighted = rows.ballots.winners.correct.mean(axis=(1, 2))
            plain = rows.ballots.votes._replace(weights=None).winners().correct.mean(axis=(1, 2))
            entry = {"strategy": rows.cell.strategy, "n_items": len(rows), "accuracy": 100 * weighted.mean()}
            entry |= {
                "plain_accuracy": 100 * plain.mean(),
                "gained": sum(weighted > plain),
                "lost": sum(weighted < plain),
            }
            entries.append(entry | _gain_columns(rows, weighted - plain))
    return pd.DataFrame(entries)


def _gain_columns(rows: Rows, gains: np.ndarray) -> dict[str, Any]:
    """Return the columns for each item's gain in score, at no extra cost."""
    if rows.cluster_count < 2:
        return {}
    difference = _difference(rows, np.zeros(len(rows)), gains)
    return {**gain_columns(difference), "note": None if difference.ratio.bounded else "no measurable difference"}


def _difference(rows: Rows, costs: np.ndarray, gains: np.ndarray) -> Difference:
    return Difference.paired(rows.by_cluster(costs), rows.by_cluster(100 * gains), strata_of(rows.cluster_subtasks))
