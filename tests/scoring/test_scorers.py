"""The built-in scorers, and the user's own function.

The cases here and in scoring.jsonl are model-written and model-labelled.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bigotok import score
from bigotok.benchmarks.dataset import Item
from bigotok.errors import BigotokError
from bigotok.scoring import ScorerChoice, function, load_scorer
from bigotok.scoring.base import majority
from bigotok.scoring.self_check import check_golds, self_check
from support.needs import shared

CASES = [json.loads(line) for line in Path(__file__).with_name("scoring.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["fault"])
def test_each_shipped_reply_is_scored_as_it_is_labelled(case):
    result = score(case["reply"], case["gold"], case["scorer"], kind=case["kind"], choices=case["choices"])
    assert (result.value == 1) is case["correct"]


@pytest.mark.parametrize(
    "gold", ["Yahoo! Inc. Japan", '"Heroes"', "Rocky II: The Answer Is No", ")", "St. Paul’s", "£5"]
)
@pytest.mark.parametrize("form", ["{}", "The answer is {}.", "Let me think.\n\n**Answer:** {}\nI hope that helps."])
def test_free_text_said_back_is_right(gold, form):
    assert score(form.format(gold), gold, kind="freeform").value == 1


@pytest.mark.parametrize(
    ("scorer", "reply", "gold", "value"),
    [
        ("exact", "The answer is M. Lind.", ["Mara Lind", "M. Lind"], 1),
        ("exact", "The answer is Mt. Orr. It is the highest.", "Mt. Orr", 1),
        ("exact", "The answer is Mt. Orr.", "Mt", 0),
        ("exact", "The answer is Paris.\nNo, wait: Lyon.", "Paris", 0),
        ("exact", "So 99.", "099", 1),
        ("exact", "Yes, it is.", "Yes", 1),
        ("exact", "It makes 42.", 42, 1),
        ("math", "\\boxed{0.5}", "\\frac12", 1),
        ("math", "The answer is sqrt(8).", "2\\sqrt{2}", 1),
        ("math", "x = \\boxed{1} and x = \\boxed{-2}", "-2, 1", 1),
        ("math", "\\boxed{3} or \\boxed{4}", "4", 0),
        ("math", "\\boxed{(1, 2)}", "(2, 1)", 0),
        ("math", "\\boxed{[1, 2)}", "[1, 2]", 0),
        ("math", "\\boxed{\\text{seat}}", "\\text{east}", 0),
        ("math", "\\boxed{6\\sqrt{3}}", "6", 0),
        ("math", "<think>\\boxed{4}", "4", 0),
        ("math", "She pays $5 for each, so $15 in all.", "15", 1),
        ("f1", "The answer is the Sill river.", ["Orr", "Sill"], 2 / 3),
        ("f1", "The answer is The The.", "The The", 1),
        ("f1", "东京塔", "东京", 0.8),
        ("json", 'So:\n```json\n{"Name": "ada ", "age": 36.0, "x": 1}\n```', {"name": "Ada", "age": 36}, 1),
        ("json", '{"a": {"b": 1, "c": [2, 1]}} [1]', '{"a": {"b": 1, "c": [1, 2]}}', 0),
        ("json", '{"a": 1', {"a": 1}, 0),
        (lambda reply, gold: gold in reply, "<think>b</think>a", ["b", "a"], 1),
    ],
)
def test_each_scorer_gives_a_reply_the_credit_that_it_earns(scorer, reply, gold, value):
    assert score(reply, gold, scorer).value == pytest.approx(value)


def test_every_math500_gold_is_right_against_itself():
    lines = shared("data/math500/test.jsonl").read_text().splitlines()
    golds = [json.loads(line)["answer"] for line in lines]
    forms = ("\\boxed{%s}", "The answer is %s.", "The answer is $%s$. I hope it is correct.")
    cases = [(form % gold, gold) for gold in golds for form in forms]
    scored_wrong = [reply for reply, gold in cases if score(reply, gold, "math").value < 1]
    assert scored_wrong == []


def test_equivalent_answers_are_one_vote_whatever_the_gold():
    replies = ["\\boxed{3}", "\\boxed{3}", "The answer is 1/2.", "\\boxed{0.5}", "\\boxed{x = \\frac{2}{4}}"]
    assert majority([score(reply, "7", "math") for reply in replies]).answer == "1/2"


@pytest.mark.parametrize(
    "pair", [("\\frac{1}{\\sqrt2}", "\\frac{\\sqrt{2}}{2}"), ("(x+1)^2", "x^2+2x+1"), ("1, 2", "2,1")]
)
def test_two_forms_of_one_formula_have_the_same_vote(pair):
    first, second = (score(f"\\boxed{{{answer}}}", "7", "math") for answer in pair)
    assert first.vote == second.vote


def test_an_answer_too_large_to_work_out_is_wrong_at_the_time_limit(monkeypatch):
    monkeypatch.setattr("bigotok.scoring.math.TIME_LIMIT_SECONDS", 1)
    assert score("\\boxed{9^{9^{9^{9}}}}", "1", "math").value == 0


def test_math_works_outside_the_main_thread():
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(score, "\\boxed{0.375}", "\\frac{3}{8}", "math").result().value == 1


def items(*golds):
    return [
        Item(id=str(position), subtask="s", position=position, question="?", gold=gold, kind="freeform")
        for position, gold in enumerate(golds)
    ]


JSON_GOLDS = ['{"a": 1}'] * 20


def test_the_self_check_warns_of_a_few_golds_that_score_wrong():
    (warning,) = self_check("b", items(*JSON_GOLDS, "Paris"), load_scorer("json"))
    assert "1 of 21" in warning
    assert "item 20, 'Paris'" in warning


def test_the_self_check_stops_at_more_than_a_few_and_names_a_better_scorer():
    latex_golds = ["\\pi"] * 4
    with pytest.raises(BigotokError, match=r"b: 4 of 24 .* Set `scorer: math`"):
        self_check("b", items(*JSON_GOLDS, *latex_golds), load_scorer("json"))


@pytest.mark.parametrize(
    "golds",
    [
        ["ash beech cedar elm fir oak yew", "ant bee cod doe eel fox gnu"],
        ["] ) } > ] ) }", "> > ) ] } ) ]"],
        ["the lamp was lit before the guests came", "7", "12"],
    ],
)
def test_f1_is_not_suggested_for_sorted_words_or_signs_or_a_few_sentences(golds):
    assert self_check("b", items(*golds), load_scorer("exact")) == []


def test_the_self_check_suggests_f1_for_golds_that_are_sentences():
    warnings = self_check("b", items("It is not so, as far as anyone knows"), load_scorer("exact"))
    assert "scorer: f1" in warnings[0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def score(reply, gold):\n    return 1 / 0", "check.py, line 2: ZeroDivisionError.*item 0"),
        ("def score(reply, gold):\n    return 5", "returned 5"),
        ("def score(reply, gold):\n    pass", "returned None"),
        ("import sys\ndef score(reply, gold):\n    sys.exit(0)", r"check.py, line 3: it calls sys.exit\(0\).*item 0"),
        ("import sys\nsys.exit()", "check.py, line 2: it calls sys.exit"),
        ("def grade(reply, gold): ...", "has no function `score`"),
    ],
)
def test_a_fault_in_the_users_function_is_never_a_wrong_answer(code, message):
    with pytest.raises(BigotokError, match=message):
        function.from_file("check.py", code).score(items("a")[0], "a")


@pytest.mark.parametrize(
    ("signature", "body", "gold"),
    [
        ("reply, row", 'row["Word Limit"] == 2 and row["tests"] == ["  x"]', ""),
        ("reply, word_limit, tests", 'word_limit == 2 and tests == ["  x"]', ""),
        ("reply, gold, row", 'gold is None and row["word_limit"] == 2', ""),
        ("reply, tests, word_limit, limit=5", '(tests, word_limit, limit) == ("the gold", 2, 5)', "the gold"),
    ],
)
def test_the_users_function_gets_the_row_and_needs_no_gold(signature, body, gold):
    item = items(gold)[0].model_copy(update={"row": {"word_limit": 2, "tests": ["  x"]}})
    scorer = function.from_file("check.py", f"def score({signature}):\n    return {body}")
    assert scorer.score(item, "a").value == 1


def test_golds_that_are_unit_tests_can_decline_the_check():
    tests = items(*["assert add(1, 1) == 2"] * 5)
    choice = ScorerChoice(file="check.py", code="def score(reply, gold):\n    return 'def' in reply")
    with pytest.raises(BigotokError, match="`check_golds: false`") as stopped:
        check_golds("b", tests, choice)
    assert "exact" not in str(stopped.value)
    assert check_golds("b", tests, choice.model_copy(update={"check_golds": False})) == []
