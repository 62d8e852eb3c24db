"""The answers that a cell's voting replies gave on each item, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = ["ballots", "ballots_correct"]
WEIGHTS = "ballots_weight"  # a further column, which only a weighted vote fills
NO_ANSWER = 0


@dataclass(frozen=True, eq=False)
class Ballots:
    """The answer and the score of each of a cell's voting replies, in arrays of (item, chain).

    An item with fewer chains than the others is padded with `NO_ANSWER`.
    """

    answers: np.ndarray  # a number for each answer, which is equal for equal answers of any two cells
    correct: np.ndarray  # each reply's score from 0 to 1; NaN if it has none
    weights: np.ndarray | None  # of the votes; None if all count alike
    chains: np.ndarray  # how many each item has

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        """The ballots in a table that has `COLUMNS`."""
        chains = np.asarray(pc.list_value_length(table["ballots"]).fill_null(0))
        most_chains = max(1, chains.max(initial=0))
        is_filled = np.arange(most_chains) < chains[:, None]

        texts = pc.list_flatten(table["ballots"]).combine_chunks().cast(pa.string()).dictionary_encode()
        hashes = [hash(text) or 1 for text in texts.dictionary.to_pylist()]  # never NO_ANSWER, which is 0
        numbers = np.array([*hashes, NO_ANSWER])  # a null takes the last
        answers = np.full(is_filled.shape, NO_ANSWER)
        answers[is_filled] = numbers[np.asarray(texts.indices.fill_null(-1))]

        correct = np.zeros(is_filled.shape)
        correct[is_filled] = np.asarray(pc.list_flatten(table["ballots_correct"]).cast(pa.float64()))

        weights = None
        if WEIGHTS in table.column_names and len(table) and not table[WEIGHTS].null_count:
            weights = np.zeros(is_filled.shape)
            weights[is_filled] = np.asarray(pc.list_flatten(table[WEIGHTS]))
        return cls(answers, correct, weights, chains)

    @property
    def is_a_pool(self) -> bool:
        """Whether every item has the same number of chains, and more than one."""
        return bool(len(self.chains) and self.chains.min() == self.chains.max() > 1)

    @cached_property
    def winning_answers(self) -> np.ndarray:
        return np.take_along_axis(self.answers, self._winners, axis=1)[:, 0]

    @cached_property
    def winning_scores(self) -> np.ndarray:
        return np.take_along_axis(self.correct, self._winners, axis=1)[:, 0]

    @cached_property
    def _winners(self) -> np.ndarray:
        """Each item's first chain with the answer that has the most votes, as a column."""
        weights = 1 if self.weights is None else self.weights
        votes_by_chain = []
        for chain_answers in self.answers.T:
            agrees = self.answers == chain_answers[:, None]
            votes_by_chain.append((agrees * weights).sum(axis=1))
        votes = np.where(self.answers == NO_ANSWER, -1, np.stack(votes_by_chain, axis=1))
        return np.asarray(votes.argmax(axis=1)[:, None])


def sole_ballots(answers: Sequence[str | None], scores: Sequence[float | None]) -> pa.Table:
    """A table of ballots for results that have only each item's answer. Case and spacing are ignored."""
    folded = [" ".join((answer or "").casefold().split()) or None for answer in answers]
    return pa.table(
        {
            "ballots": pa.array([[answer] for answer in folded], pa.list_(pa.string())),
            "ballots_correct": pa.array([[score] for score in scores], pa.list_(pa.float64())),
        }
    )
