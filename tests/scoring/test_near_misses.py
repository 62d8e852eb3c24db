"""The notice that scoring may be at fault."""

import gzip
import json
import random
import re
from itertools import groupby

import pytest
import yaml

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.bbh import make_item
from bigotok.benchmarks.dataset import Item
from bigotok.scoring import load_scorer, near_misses
from support.needs import shared

EXACT = load_scorer("exact")
OPTIONS = ("oak", "elm", "ash", "fir")


def numbered_item(number, gold, kind, **fields):
    return Item(id=str(number), subtask="s", position=number, question="?", gold=str(gold), kind=kind, **fields)


@pytest.mark.parametrize(
    ("kind", "gold", "reply", "key"),
    [
        ("number", lambda n: 1500 + n, lambda gold: f"It was ${gold:,} million.", "unit: million"),
        ("number", lambda n: (n + 11) / 1000, lambda gold: f"The answer is {100 * gold:.1f}%.", "unit: fraction"),
        ("number", lambda n: n + 10.26, lambda gold: f"The answer is {gold:.1f}.", "tolerance: 1%"),
        (
            "number",
            lambda n: 1511 + n,
            lambda gold: f"About ${gold / 1000:.2f} billion.",
            "unit: million` and `tolerance",
        ),
        ("number", lambda n: n + 10, lambda gold: f"RESULT<{gold}> confidence 0.9", "answer_pattern"),
        (
            "choice",
            lambda n: "ABCD"[n % 4],
            lambda gold: f'Hm, oak or elm?\nAction: Pick("{gold}")',
            "answer_pattern",
        ),
    ],
)
def test_the_key_that_is_named_cures_the_fault(kind, gold, reply, key):
    choices = OPTIONS if kind == "choice" else None
    replies = [(numbered_item(n, gold(n), kind, choices=choices), reply(gold(n))) for n in range(20)]
    note = near_misses.find(replies, EXACT).note
    assert f"`{key}" in note
    assert f"the gold is “{gold(0)}”" in note

    suggested_lines = re.findall(r"`(\w+: .*?)`", note.partition("If they are truly wrong")[0])
    rules = AnswerRules(**yaml.safe_load("\n".join(suggested_lines)))
    for item, text in replies:
        assert EXACT.score(item.model_copy(update={"rules": rules}), text).value


def test_free_text_that_holds_the_gold_among_other_words_is_noticed():
    replies = [(numbered_item(n, "Port Anne", "freeform"), "That town is called Port Anne today.") for n in range(9)]
    assert "`scorer: f1`" in near_misses.find(replies, EXACT).note


@pytest.mark.parametrize("seed", range(20))
def test_guesses_that_name_every_option_and_sums_that_are_nearly_right_are_not_noticed(seed):
    rng = random.Random(seed)
    guesses = []
    for number in range(40):
        item = numbered_item(number, rng.choice("ABCD"), "choice", choices=OPTIONS)
        every_option = " ".join(f"Maybe [{letter}]?" for letter in rng.sample("ABCD", 4))
        guesses.append((item, f"{every_option} Or none of these."))
    assert near_misses.find(guesses, EXACT).note is None

    sums = []
    for number in range(40):
        gold = rng.randrange(2000)
        sums.append((numbered_item(number, gold, "number"), f"So {gold + rng.randint(-9, 9)}."))
    assert near_misses.find(sums, EXACT).note is None


@pytest.mark.parametrize("name", ["direct", "cot"])
def test_the_recorded_replies_to_bbh_are_not_noticed_in_any_subtask(name):
    replies = []
    with gzip.open(shared(f"recorded/bbh-codex/{name}.jsonl.gz")) as file:
        for row in map(json.loads, file):
            question = row["prompt"].rpartition("\nQ: ")[2].rpartition("\nA:")[0]
            replies.append((make_item(row["subtask"], row["index"], question, row["gold"]), row["response"]))
    subtasks = [list(group) for _, group in groupby(replies, key=lambda pair: pair[0].subtask)]
    for group in [replies, *subtasks]:
        assert near_misses.find(near_misses.sample(group), EXACT).note is None


def replies_with_misses(misses, count):
    """Replies of which the first few are right in another unit, and the rest are right as they stand."""
    return [
        (numbered_item(n, n + 11, "number"), f"The answer is {n + 11}{' million' * (n < misses)}.")
        for n in range(count)
    ]


@pytest.mark.parametrize(("misses", "count", "noted"), [(3, 60, True), (3, 61, False), (2, 4, False), (10, 200, True)])
def test_the_note_is_given_from_a_twentieth_of_the_replies_and_three(misses, count, noted):
    found = near_misses.find(replies_with_misses(misses, count), EXACT)
    assert found.share == pytest.approx(100 * misses / count)
    assert (found.note is not None) == noted


@pytest.mark.parametrize(
    "wrong_answer",
    [
        lambda rng, gold: gold + rng.choice([-9, -2, -1, 1, 2, 9]),
        lambda rng, gold: round(gold * rng.uniform(0.8, 1.2)),
        lambda rng, gold: round(gold * rng.uniform(0.7, 1.3), 2),
    ],
)
def test_wrong_numbers_that_fall_near_round_golds_by_luck_are_not_noticed(wrong_answer):
    rng = random.Random(0)
    for count in [20, 40, 60, 200] * 3:
        golds = [rng.randint(1, 20) * rng.choice([1, 1, 10, 100]) for _ in range(count)]
        items = [numbered_item(n, gold, "number") for n, gold in enumerate(golds)]
        replies = [(item, f"The answer is {wrong_answer(rng, int(item.gold))}.") for item in items]
        assert near_misses.find(replies, EXACT).note is None


def test_a_few_hedges_among_replies_that_are_read_right_are_not_noticed():
    item = numbered_item(0, "A", "choice", choices=OPTIONS)
    replies = ["So the answer is (A) or (B)."] * 3 + ["So the answer is (A)."] * 57
    numbered = [(item.model_copy(update={"id": str(n)}), reply) for n, reply in enumerate(replies)]
    assert near_misses.find(numbered, EXACT).note is None


@pytest.mark.parametrize("reply", ["It must be York or Hull, I think.", "Leeds, and maybe York."])
def test_free_text_that_hedges_or_gives_another_items_gold_is_not_noticed(reply):
    golds = ["York", "Leeds", "Bath", "Derby"] * 5
    replies = [(numbered_item(n, gold, "freeform"), reply) for n, gold in enumerate(golds)]
    assert near_misses.find(replies, EXACT).note is None
