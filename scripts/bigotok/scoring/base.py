"""The interface of a scorer, and majority voting over its scores."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Item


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


def winner(votes: Sequence[str | None], weights: Sequence[float] | None = None) -> int:
    """Return the index of the first reply whose answer has the most votes, or the most weight.

    This is self-consistency's majority vote (Wang et al., 2023). A tie goes to the answer that came first, and if no
    reply votes, the first reply wins.
    """
    totals: dict[str, float] = {}
    for vote, weight in zip(votes, weights or [1] * len(votes), strict=True):
        if vote is not None:
            totals[vote] = totals.get(vote, 0) + weight
    if not totals:
        return 0
    winning_vote = max(totals, key=totals.__getitem__)
    return votes.index(winning_vote)


def majority(scores: Sequence[Score], weights: Sequence[float] | None = None) -> Score:
    """Return the score of the reply that wins the vote."""
    if len(scores) == 1:
        return scores[0]
    return scores[winner([score.vote for score in scores], weights)]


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
