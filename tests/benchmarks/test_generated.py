import re

import pytest

from bigotok import extract_answer
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.errors import BigotokError

LOSSES = ("gives away", "loses", "sells")
TASKS = ["arithmetic", "whereabouts"]


def test_arithmetic_golds_follow_from_the_questions():
    for item in BENCHMARKS["arithmetic"](steps=4, limit=100).load(1, 1).items:
        changes = re.findall(r"(has|buys|finds|gets|gives away|loses|sells) (\d+)", item.question)
        total = sum(-int(amount) if verb in LOSSES else int(amount) for verb, amount in changes)
        assert item.gold == str(total)
        assert total > 0


def test_whereabouts_golds_follow_from_the_questions():
    for item in BENCHMARKS["whereabouts"](people=3, moves=5, limit=100).load(1, 1).items:
        last_rooms = dict(re.findall(r"(\w+) went to the (\w+)", item.question))
        person = re.search(r"Where is (\w+)", item.question)[1]
        assert item.choices[ord(item.gold) - ord("A")] == last_rooms[person]


@pytest.mark.parametrize("task", TASKS)
def test_there_are_as_many_exemplars_as_are_asked_for_and_their_chains_reach_their_answers(task):
    dataset = BENCHMARKS[task]().load(seed=1, exemplars=300)
    layouts = dataset.layouts[task]
    item = dataset.items[0]
    assert len({exemplar.question for exemplar in layouts["chains"].exemplars}) > 300
    for bare, chain in zip(layouts["direct"].exemplars, layouts["chains"].exemplars, strict=True):
        answers = {extract_answer(exemplar.target, item.kind, item.choices) for exemplar in (bare, chain)}
        assert len(answers) == 1
        assert None not in answers


@pytest.mark.parametrize("task", TASKS)
def test_a_larger_set_starts_with_a_smaller_one_of_the_same_seed(task):
    few = BENCHMARKS[task](limit=5).load(seed=1, exemplars=2)
    many = BENCHMARKS[task](limit=50).load(seed=1, exemplars=9)
    reseeded = BENCHMARKS[task](limit=5).load(seed=2, exemplars=2)
    assert few.items == many.items[:5]
    assert few.items != reseeded.items
    assert few.layouts[task]["chains"].exemplars == many.layouts[task]["chains"].exemplars[:3]


def test_more_items_than_the_difficulty_allows_is_an_error():
    with pytest.raises(BigotokError, match="Raise the difficulty"):
        BENCHMARKS["whereabouts"](people=1, moves=0, limit=1000).load(1, 1)
