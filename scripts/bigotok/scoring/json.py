"""The `json` scorer: the share of the gold's fields that the reply's JSON has right. Further fields are ignored."""

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract import extract_answer, normalise
from bigotok.scoring.extract.structured import fields


def score(item: Item, reply: str) -> Score:
    if (answer := extract_answer(reply, "json")) is None:
        return NO_ANSWER
    given = fields(answer).items()
    shares = [len(wanted.items() & given) / len(wanted) for gold in item.golds if (wanted := fields(gold))]
    return Score(max(shares, default=0.0), answer, normalise(answer, "json"))


SCORER = Scorer("json", score, partial_credit=True)
