"""The answers that a cell's voting replies gave on each item, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.scoring.vote import ABSTAINS, leaders, number_of

BALLOT_COLUMNS = ["ballots", "ballots_correct", "ballots_weight", "ballots_repeat"]


class Votes(NamedTuple):
    """The answer and the score of each voting reply, in arrays of (item, repeat, chain)."""

    answers: np.ndarray  # the number that stands for each in a vote; `ABSTAINS` pads an item that has fewer chains
    correct: np.ndarray  # from 0 to 1; NaN if the reply has no score
    weights: np.ndarray | None  # None if all count alike

    def winners(self) -> "Votes":
        """Return each vote's winning reply, as its only chain."""
        *_, chains = self.answers.shape
        weights = None if self.weights is None else self.weights.reshape(-1, chains)
        places = leaders(self.answers.reshape(-1, chains), weights)[:, -1].reshape(len(self.answers), -1, 1)
        return Votes(np.take_along_axis(self.answers, places, 2), np.take_along_axis(self.correct, places, 2), None)


@dataclass(frozen=True, eq=False)
class Ballots:
    """A cell's ballots as its file has them. They are unpacked only if a cascade or a curve over p needs them."""

    table: pa.Table  # with the first two of `BALLOT_COLUMNS`, and any of the others

    @staticmethod
    def of(scored: pa.Table, correct: np.ndarray) -> "Ballots | None":
        """Return the items' ballots. Imported results may have only each item's answer, or not even that."""
        filled = [name for name in scored.column_names if scored[name].null_count < len(scored)]
        if "ballots" in filled and "ballots_correct" in filled:
            return Ballots(scored.select([name for name in BALLOT_COLUMNS if name in filled]))
        if "answer" not in filled:
            return None
        folded = [" ".join((answer or "").casefold().split()) or None for answer in scored["answer"].to_pylist()]
        answers = pa.array([[answer] for answer in folded], pa.list_(pa.string()))
        return Ballots(pa.table({"ballots": answers, "ballots_correct": correct[:, None].tolist()}))

    def take(self, places: np.ndarray) -> "Ballots":
        return Ballots(self.table.take(np.arange(len(self.table))[places]))

    @cached_property
    def chains(self) -> np.ndarray:
        """How many chains each item has in a repeat, on average."""
        return np.asarray(self._counts / self.votes.answers.shape[1])

    @property
    def fewest_chains(self) -> float:
        """The fewest chains of any item that has some. One that the cell failed has none."""
        return float(self.chains[self.chains > 0].min())

    @cached_property
    def votes(self) -> Votes:
        """The ballots as arrays."""
        items = np.arange(len(self.table)).repeat(self._counts)
        has_repeats = "ballots_repeat" in self.table.column_names
        repeats = self._numbers("ballots_repeat").astype(int) if has_repeats else np.zeros_like(items)
        repeat_count = repeats.max(initial=0) + 1
        runs = items * repeat_count + repeats  # which rise, so that a run's first ballot is found by bisection
        chains = np.arange(len(runs)) - np.searchsorted(runs, runs)

        def as_array(values: np.ndarray, padding: float) -> np.ndarray:
            array = np.full((len(self.table), repeat_count, chains.max(initial=0) + 1), padding, values.dtype)
            array[items, repeats, chains] = values
            return array

        texts = pc.list_flatten(self.table["ballots"]).combine_chunks().cast(pa.string()).dictionary_encode()
        numbers = np.array([*map(number_of, texts.dictionary.to_pylist()), ABSTAINS])  # a null takes the last
        is_weighted = "ballots_weight" in self.table.column_names
        return Votes(
            answers=as_array(numbers[np.asarray(texts.indices.fill_null(-1))], ABSTAINS),
            correct=as_array(self._numbers("ballots_correct"), 0),
            weights=as_array(self._numbers("ballots_weight"), 0) if is_weighted else None,
        )

    @cached_property
    def winners(self) -> Votes:
        return self.votes.winners()

    @property
    def _counts(self) -> np.ndarray:
        return np.asarray(pc.list_value_length(self.table["ballots"]).fill_null(0))

    def _numbers(self, column: str) -> np.ndarray:
        """Return a number for each ballot. Those of an item whose list is missing are 0."""
        has_list = np.asarray(self.table[column].is_valid()).repeat(self._counts)
        numbers = np.zeros(len(has_list))
        numbers[has_list] = np.asarray(pc.list_flatten(self.table[column]).cast(pa.float64()))
        return numbers
