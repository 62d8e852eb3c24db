"""`bigotok race` on studies whose truth is known. tests/workflow/test_race.py runs it through Snakemake."""

import pytest

from support.in_process import run_steps
from support.quiz import REFUSAL, blocking, gold, reply


def test_a_race_counts_refused_items_as_wrong(quiz):
    quiz.replies["long"] = lambda number: REFUSAL if number % 20 < 9 else reply(number)
    quiz.replies["short"] = lambda number: reply(number, number % 20 != 10)
    quiz.write(100, strategies=["long", "short"])
    verdict = quiz.verdict(command="race")
    assert (verdict["strategy"], verdict["decided"]) == ("short", True)
    assert [(drop["strategy"], drop["reason"]) for drop in verdict["dropped"]] == [("long", "less accurate")]
    assert verdict["items"] < 100


def test_a_race_does_not_take_a_cell_for_cheap_before_it_has_seen_its_rare_long_replies(quiz):
    quiz.write(150, strategies=["spiky", "steady"], model={"max_tokens": 8000})
    seen = []

    def spiky(number):
        seen.append(number)
        return reply(number, tokens=8000 if len(seen) % 25 == 0 else 30)

    quiz.replies = {"spiky": spiky, "steady": lambda number: reply(number, tokens=150)}
    verdict = quiz.verdict("--target", 70, command="race")
    assert verdict["strategy"] == "steady"


@pytest.mark.parametrize("goal", [(), ("--as-good-as", "big/short")])
def test_a_race_decides_nothing_if_the_scorer_misreads_an_entrant_that_it_dropped(quiz, goal):
    quiz.replies["long"] = lambda number: reply(number, tokens=8, text="The answer is {} million.")
    quiz.write(40, strategies=["long", "short"])
    output = quiz.output("race", *goal)
    assert "Nothing is decided. Scoring may be at fault" in output
    assert not quiz.verdict()["decided"]


def test_one_models_verdict_after_a_race_across_models_knows_what_was_dropped(quiz):
    quiz.replies["bad"] = lambda number: reply(number, number % 3 == 0)
    quiz.write(60, models=("big", "small"), strategies=["prod", "bad"])
    run_steps(race="rule:money/as_good_as:big@prod/margin:20")
    verdict = quiz.verdict("--model", "big")
    assert (verdict["model"], verdict["decided"]) == ("big", False)
    assert "big/bad" in blocking(verdict)


def test_a_model_with_one_strategy_gets_no_paragraph_under_a_verdict_across_models(quiz):
    quiz.run(20, models=("big", "small"))
    output = quiz.output("recommend")
    assert "all models" in output.lower()
    assert "only strategy" not in output
    assert "Protocol" not in output
    assert "only strategy" in quiz.output("recommend", "--model", "big")


def test_a_race_counts_a_group_once_however_many_looks_meet_it(quiz):
    rows = [{"question": f"Question {n}?", "answer": gold(n), "passage": f"p{n % 10}"} for n in range(160)]
    quiz.replies["bad"] = lambda number: reply(number, number % 10 == 0)
    quiz.write(rows, strategies=["good", "bad"], benchmark={"group": "passage", "question": "question"})
    run_steps(race="rule:total")
    assert not quiz.verdict()["decided"]
