"""The `standard` protocol's scoring."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.extract import extract_answer, normalise


class Mark(NamedTuple):
    answer: str | None
    correct: bool


class Ballot(NamedTuple):
    """One reply's part in a vote."""

    counted_as: str | None  # None: it does not vote
    mark: Mark


def mark(item: Item, replies: Sequence[str]) -> Mark:
    return elect(ballots(item, replies))


def ballots(item: Item, replies: Sequence[str]) -> list[Ballot]:
    """Answers count in their normal form, and unparsed replies do not vote."""
    gold, cast = normalise(item.gold, item.kind), []
    for reply in replies:
        answer = extract_answer(reply, item.kind, item.choices)
        normal = None if answer is None else normalise(answer, item.kind)
        cast.append(Ballot(normal, Mark(answer, normal == gold)))
    return cast


def elect(cast: Sequence[Ballot]) -> Mark:
    """The commonest, and the earliest on a tie."""
    if len(cast) == 1:
        return cast[0].mark
    counts = Counter(ballot.counted_as for ballot in cast)
    counts[None] = 0
    return max(cast, key=lambda ballot: counts[ballot.counted_as]).mark
