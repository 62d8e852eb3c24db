import re

import pytest

from bigotok import extract_answer
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.errors import BigotokError

TASKS = ["arithmetic", "whereabouts"]


def test_arithmetic_golds_follow_from_the_questions():
    for item in BENCHMARKS["arithmetic"](steps=4, limit=100).load(1, 1).items:
        changes = re.findall(r"(has|buys|finds|gets|gives away|loses|sells) (\d+)", item.question)
        total = sum(int(n) * (-1 if verb in ("gives away", "loses", "sells") else 1) for verb, n in changes)
        assert item.gold == str(total)
        assert total > 0


def test_whereabouts_golds_follow_from_the_questions():
    for item in BENCHMARKS["whereabouts"](people=3, moves=5, limit=100).load(1, 1).items:
        where = dict(re.findall(r"(\w+) went to the (\w+)", item.question))
        assert item.choices[ord(item.gold) - ord("A")] == where[re.search(r"Where is (\w+)", item.question)[1]]


@pytest.mark.parametrize("task", TASKS)
def test_any_number_of_exemplars_whose_chains_reach_their_answers(task):
    dataset = BENCHMARKS[task]().load(seed=1, exemplars=300)
    layouts = dataset.layouts[task]
    item = dataset.items[0]
    assert len({exemplar.question for exemplar in layouts["chains"].exemplars}) > 300
    for bare, chain in zip(layouts["direct"].exemplars, layouts["chains"].exemplars, strict=True):
        answers = {extract_answer(exemplar.target, item.kind, item.choices) for exemplar in (bare, chain)}
        assert len(answers - {None}) == len(answers) == 1


@pytest.mark.parametrize("task", TASKS)
def test_seeded_and_nested(task):
    few, many, other = (BENCHMARKS[task](limit=n).load(seed, k) for n, seed, k in ((5, 1, 2), (50, 1, 9), (5, 2, 2)))
    assert few.items == many.items[:5] != other.items
    assert few.layouts[task]["chains"].exemplars == many.layouts[task]["chains"].exemplars[:3]


def test_more_items_than_the_difficulty_allows_is_an_error():
    with pytest.raises(BigotokError, match="Raise the difficulty"):
        BENCHMARKS["whereabouts"](people=1, moves=0, limit=1000).load(1, 1)
