"""`bigotok check` on studies whose truth is known. tests/workflow/test_race.py runs it through Snakemake."""

import re
import shlex
import shutil

import pytest

from support.needs import ROOT
from support.quiz import REFUSAL, prompt, reply
from support.shop import uniform

PASSED = 0
WORSE = 3
CANNOT_TELL = 4
BASELINE = ("--baseline", "baseline")


def test_check_counts_new_calls_and_asks_afresh_also_where_only_the_store_was_kept(quiz):
    quiz.run(50)
    quiz.keep_baseline()
    code, output = quiz.check(*BASELINE, "--fresh", "--margin", 5)
    assert code == PASSED
    assert "made 50 new calls" in output
    quiz.replies["big"] = lambda number: reply(number, number >= 15)
    code, output = quiz.check(*BASELINE, "--margin", 5)
    assert code == PASSED
    assert "made 0 new calls" in output
    assert "--fresh" in output
    shutil.rmtree("results")
    code, output = quiz.check(*BASELINE, "--fresh")
    assert code == WORSE
    assert "made 50 new calls" in output


def test_check_says_why_a_changed_prompt_and_new_refusals_do_not_pass(quiz):
    quiz.run(30)
    quiz.keep_baseline()
    assert quiz.check(*BASELINE, "--margin", 0.1)[0] == PASSED
    quiz.write(30, strategies=[prompt("prod", "Now: ")])
    code, output = quiz.check(*BASELINE, "--margin", 0.1)
    assert code == CANNOT_TELL
    assert "the calls differ" in output
    quiz.replies["big"] = lambda number: REFUSAL if number < 14 else reply(number)
    quiz.write(30, strategies=[prompt("prod", "At length: ")])
    code, output = quiz.check(*BASELINE)
    assert code == WORSE
    assert "refused 14 of the 30 items" in output


def test_check_compares_cells_of_different_names(quiz):
    quiz.replies["small"] = lambda number: reply(number, False)
    quiz.run(30)
    quiz.keep_baseline()
    quiz.write(30, models=["big", "mid", "small"])
    assert quiz.check("--against", "big/prod", "--cells", "mid/*", "--margin", 10)[0] == PASSED
    assert "small" not in {body["model"] for body in quiz.server.bodies}
    code, output = quiz.check("--against", "big/prod", *BASELINE, "--cells", "small/*")
    assert code == WORSE
    assert "big/b/prod 100.0" in output
    code, output = quiz.check("--against", "big/pro")
    assert code == 1
    assert "Did you mean 'big/b/prod'" in output


def test_a_pick_of_recommend_passes_at_the_default_margin(quiz):
    quiz.run(120, models=["big", "small"])
    verdict = quiz.verdict("--as-good-as", "big/prod")
    assert (verdict["strategy"], verdict["decided"]) == ("small/prod", True)
    assert quiz.check("--against", "big/prod", "--cells", "small/b/prod")[0] == PASSED


def test_a_cascade_that_recommend_picks_passes_by_its_name(quiz):
    quiz.replies["mid"] = lambda number: reply(number, number % 10 != 1)
    quiz.replies["small"] = lambda number: reply(number, number % 10 != 2)
    quiz.run(60, models=["big", "mid", "small"])
    verdict = quiz.verdict("--as-good-as", "big/prod", "--cascades", "--margin", 8)
    assert (verdict["decided"], verdict["escalation"]) == (True, pytest.approx(0.2))
    assert quiz.check("--cells", verdict["strategy"], "--margin", 8)[0] == PASSED
    quiz.keep_baseline()
    assert quiz.check("--cells", verdict["strategy"], "--margin", 8, *BASELINE)[0] == PASSED


def test_the_gate_of_cut_a_bill_fails_when_a_broken_prompt_brings_both_models_down(quiz):
    (command,) = re.findall(r"(?m)^bigotok check (.*)", (ROOT / "docs" / "replace-a-prompt.md").read_text())
    quiz.replies["prod"] = lambda number: reply(number, uniform(number) < 0.91)
    quiz.run(60, models=["big", "mid"])
    quiz.keep_baseline()
    assert quiz.check(*shlex.split(command))[0] == PASSED
    quiz.replies["prod"] = lambda number: reply(number, uniform(number) < 0.38)
    quiz.write(60, models=["big", "mid"], strategies=[prompt("prod", "Broken: ")])
    assert quiz.check(*shlex.split(command))[0] == WORSE


def test_under_answer_from_the_reference_is_the_baselines_answers(quiz):
    items = [{"question": f"Question {number}?"} for number in range(60)]
    quiz.run(items, models=["big", "small"], benchmark={"answer_from": "big/prod", "kind": "number"})
    quiz.keep_baseline()
    assert quiz.check(*BASELINE, "--fresh", "--margin", 5)[0] == PASSED
    quiz.replies["prod"] = lambda number: reply(number, number % 4 == 0)
    code, output = quiz.check(*BASELINE, "--fresh", "--margin", 5)
    assert code == WORSE
    assert len(re.findall(r"agreement +\| 25.0 +\| baseline 100.0", output)) == 2


def test_the_gate_cannot_tell_when_most_of_the_baselines_items_are_gone(quiz):
    quiz.run(100)
    quiz.keep_baseline()
    quiz.write(30)
    code, output = quiz.check(*BASELINE)
    assert code == CANNOT_TELL
    assert "70 of the 100 items that it is compared with are gone" in output
