"""The `standard` protocol's scoring."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.extract import extract_answer, normalise


class Mark(NamedTuple):
    answer: str | None
    correct: bool


def mark(item: Item, replies: Sequence[str]) -> Mark:
    answer = vote([extract_answer(reply, item.kind, item.choices) for reply in replies], item.kind)
    return Mark(answer, answer is not None and normalise(answer, item.kind) == normalise(item.gold, item.kind))


def vote(answers: Sequence[str | None], kind: str) -> str | None:
    """The commonest answer once normalised, the earliest on a tie. Unparsed replies do not vote."""
    ballots = [(normalise(answer, kind), answer) for answer in answers if answer is not None]
    counts = Counter(normal for normal, _ in ballots)
    return max(ballots, key=lambda ballot: counts[ballot[0]])[1] if ballots else None
