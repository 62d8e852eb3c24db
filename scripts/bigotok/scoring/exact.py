"""The `exact` scorer: the extracted answer must equal the gold answer, once both are normalised."""

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import Score
from bigotok.scoring.extract import extract_answer, normalise


def score(item: Item, reply: str) -> Score:
    answer = extract_answer(reply, item.kind, item.choices)
    normal = None if answer is None else normalise(answer, item.kind)
    return Score(float(normal == normalise(item.gold, item.kind)), answer, normal)
