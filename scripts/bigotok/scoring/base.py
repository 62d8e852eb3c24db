"""The interface of a scorer, and majority voting over its scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Item


class Score(NamedTuple):
    value: float  # from 0 to 1; NaN if a judge gave no grade
    answer: str | None  # as extracted from the reply; None if there is none
    vote: str | None  # the answer's form in a majority vote; None if the reply does not vote


NO_ANSWER = Score(0.0, None, None)
ScoreFunction = Callable[[Item, str], Score]  # scores one reply to the item


class Scorer(NamedTuple):
    name: str
    score: ScoreFunction
    partial_credit: bool = False  # its values can lie between 0 and 1


def winner(votes: Sequence[str | None]) -> int:
    """The index of the first reply with the commonest answer. A tie goes to the earliest answer."""
    if len(votes) == 1:
        return 0
    counts = Counter(votes)
    counts[None] = 0
    return max(range(len(votes)), key=lambda index: counts[votes[index]])


def majority(scores: Sequence[Score]) -> Score:
    return scores[winner([score.vote for score in scores])]


def remembering(scorer: Scorer) -> Scorer:
    """The scorer, reading each reply to an item only once. It keeps replies' hashes, and not their text."""
    known: dict[tuple[str, int], Score] = {}

    def score(item: Item, reply: str) -> Score:
        if (found := known.get(key := (item.id, hash(reply)))) is None:
            found = known[key] = scorer.score(item, reply)
        return found

    return scorer._replace(score=score)
