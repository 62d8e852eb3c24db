"""An item's score from its ballots, and the range of a score that is not known."""

import math

import pytest

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.item_scores import score_columns
from bigotok.scoring.replies import Voters

ITEM = Item(id="i", subtask="all", position=0, question="?", gold="a", kind="freeform")


def by_letter(item, reply):
    """`a` is right, `-` has no answer, and `?` gets no grade."""
    if reply == "-":
        return NO_ANSWER
    return Score(math.nan if reply == "?" else float(reply == "a"), reply, reply)


def scored(*repeats, capped=(), weights=()):
    """The item's row. Each repeat has a letter for each reply, and `capped` counts its calls that were cut off."""
    voters = [Voters(list(replies), list(weights)) for replies in repeats]
    capped_calls = {("i", repeat): count for repeat, count in enumerate(capped)}
    scorers = {"standard": Scorer("letters", by_letter)}
    columns = score_columns([ITEM], [voters], scorers, "standard", capped_calls, fractional=True)
    return {name: column[0] for name, column in columns.items()}


def range_of(row):
    return row["correct_low"], row["correct_high"]


@pytest.mark.parametrize(
    ("replies", "capped", "is_known"),
    [
        ("a", 0, True),
        ("a", 1, False),
        ("-", 1, False),
        ("aaaa-", 1, True),
        ("bbbba", 1, True),
        ("aaabb", 0, True),
        ("aaabb", 1, False),
        ("aa---", 3, False),
    ],
)
def test_a_vote_that_its_cut_off_chains_cannot_overturn_stays_known(replies, capped, is_known):
    assert range_of(scored(replies, capped=[capped])) == ((None, None) if is_known else (0, 1))


def test_any_cut_off_chain_could_turn_a_weighted_vote():
    assert range_of(scored("aaaa-", capped=[1], weights=[0.1] * 5)) == (0, 1)


def test_only_the_unknown_repeats_widen_the_range():
    row = scored("a", "b", "-", "a", capped=[0, 0, 1, 0])
    assert row["correct"] == 0.5
    assert range_of(row) == (0.5, 0.75)


def test_a_repeat_with_no_grade_leaves_the_item_a_range_and_no_score():
    row = scored("a", "?")
    assert row["correct"] is None
    assert row["correct_by_repeat"] == [1, None]
    assert range_of(row) == (0.5, 1)


def test_ballots_cover_all_repeats_and_say_which_each_is_from():
    row = scored("aab", "b-")
    assert row["ballots"] == ["a", "a", "b", "b", None]
    assert row["ballots_correct"] == [1, 1, 0, 0, 0]
    assert row["ballots_repeat"] == [0, 0, 0, 1, 1]
    assert scored("aab")["ballots_repeat"] is None
