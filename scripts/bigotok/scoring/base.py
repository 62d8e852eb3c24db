"""The interface of a scorer, and majority voting over its scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Item


class Score(NamedTuple):
    value: float  # from 0 to 1
    answer: str | None  # as extracted from the reply; None if there is none
    vote: str | None  # the answer's form in a majority vote; None if the reply does not vote


Scorer = Callable[[Item, str], Score]  # scores one reply to the item


def majority(scores: Sequence[Score]) -> Score:
    """The score of the commonest answer, or of the earliest on a tie."""
    if len(scores) == 1:
        return scores[0]
    counts = Counter(score.vote for score in scores)
    counts[None] = 0
    return max(scores, key=lambda score: counts[score.vote])
