"""The interface of a scorer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.vote import winners


class Score(NamedTuple):
    """What a scorer makes of one reply."""

    value: float  # from 0 to 1; NaN if a judge gave no grade
    answer: str | None  # as extracted from the reply; None if there is none
    vote: str | None  # the answer's form in a majority vote; None if the reply does not vote


NO_ANSWER = Score(0.0, None, None)
ScoreFunction = Callable[[Item, str], Score]  # scores one reply to the item


class Scorer(NamedTuple):
    name: str
    score: ScoreFunction
    partial_credit: bool = False  # its values can lie between 0 and 1
    # A judge's view of a reply against the logged one: 1 if it is better, -1 if it is worse.
    preference: Callable[[Item, str], float] | None = None


def majority(scores: Sequence[Score], weights: Sequence[float] = ()) -> Score:
    """Return the score of the reply that wins the vote."""
    (winner,) = winners([[score.vote for score in scores]], [weights])
    return scores[winner]


def remembering(scorer: Scorer) -> Scorer:
    """Wrap the scorer so that it reads each reply to an item only once. It keeps replies' hashes, not their text."""
    by_reply: dict[int, Score] = {}
    distinct: dict[Score, Score] = {}  # most replies get one of a few scores, which then share their memory

    def score(item: Item, reply: str) -> Score:
        key = hash((item.id, reply))
        if key not in by_reply:
            new_score = scorer.score(item, reply)
            by_reply[key] = distinct.setdefault(new_score, new_score)
        return by_reply[key]

    return scorer._replace(score=score)
