"""A verdict's cautions are the same wherever it is shown, and odd results still get a whole report."""

import pandas as pd
import pytest

import bigotok
from support.browser import launched, opened
from support.in_process import closing_of, write_report
from support.quiz import PATHS, REFUSAL, gold, prompt, reply
from support.shop import uniform


@pytest.mark.slow
@pytest.mark.parametrize("is_blocked", [False, True])
def test_json_python_the_terminal_the_gate_and_the_page_show_the_same_cautions(quiz, monkeypatch, is_blocked):
    monkeypatch.setattr("bigotok.report.figures.render", lambda _: {"png": b""})  # which takes most of the time
    served = {"model": "big-june" if is_blocked else "big-march"}
    quiz.replies["long"] = lambda number: REFUSAL if number < 12 else reply(number) | served
    quiz.replies["short"] = lambda number: reply(number) | {"model": "big-march"}
    quiz.run(30, strategies=["long", "short"])
    closing = write_report(PATHS)
    verdict = quiz.verdict()
    cautions = verdict["cautions"]
    expected = [("model", True)] * is_blocked + [("failed", False)]
    assert [(caution["kind"], caution["blocks"]) for caution in cautions] == expected
    assert verdict["decided"] != is_blocked

    results = bigotok.load(PATHS.root)
    for (in_python,) in (results.recommend(), bigotok.recommend(results.items)):
        assert [caution._asdict() for caution in in_python.cautions] == cautions
    code, gate = quiz.check("--against", "big/short")
    assert code == (4 if is_blocked else 3)
    texts = [closing, quiz.output("recommend"), str(results.recommend()[0]), gate]
    for text in texts:
        assert [text.count(caution["text"]) for caution in cautions] == [1] * len(cautions)

    with launched("chromium") as browser:  # only now, as its event loop would be in the way of a run's
        for goal in ("", "goal=target&target=50", "goal=margin&margin=5"):
            with opened(browser, PATHS.report.absolute(), goal) as page:
                assert page.inner_text("#headline").startswith("Nothing is decided.") == is_blocked
                shown = page.inner_text("#headline") + page.inner_text("#cautions")
                assert [shown.count(caution["text"]) for caution in cautions] == [1] * len(cautions)
                assert "not surely cheaper" not in page.inner_text("body")


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_wholly_refused_cell_a_partly_refused_vote_and_groups_across_subtasks_get_a_whole_report(quiz):
    quiz.replies["long"] = lambda number: REFUSAL
    quiz.seeded_replies["vote"] = lambda number, seed: (
        REFUSAL if uniform(number, seed) < 0.05 else reply(number, uniform(seed, number) < 0.7)
    )
    items = [
        {"question": f"Question {n}?", "answer": gold(n), "subtask": "xyz"[n % 3], "page": n // 2} for n in range(12)
    ]
    strategies = ["long", "short", prompt("vote", p=3, temperature=0.7)]
    quiz.run(items, strategies=strategies, benchmark={"group": "page"}, repeats=2)
    closing = write_report(PATHS)
    assert "The best guess is short: 100.0% right" in closing
    assert "The 12 items count as 6" in closing
    assert "refused 12 of the 12 items of big/long" in PATHS.report.read_text()
    vote = pd.read_csv(PATHS.summary).iloc[2]
    whole_pool = pd.read_csv(PATHS.table("pool.csv")).iloc[2]
    assert 0 < vote.accuracy < 100
    assert [whole_pool.accuracy, whole_pool.cost_total] == pytest.approx([vote.accuracy, vote.tokens_total])


def test_one_item_is_called_too_few_and_passes_no_gate(quiz):
    quiz.run(1, strategies=["long", "short"])
    closing = closing_of(PATHS)
    assert "1 item is too few" in closing
    assert "not paired" not in closing
    assert quiz.check("--min-accuracy", 50)[0] == 4


def test_without_token_counts_the_most_accurate_is_named_and_a_goal_names_the_cure(quiz):
    quiz.replies["long"] = lambda number: reply(number) | {"usage": None}
    quiz.replies["short"] = lambda number: reply(number, number % 2) | {"usage": None}
    quiz.run(24, strategies=["long", "short"])
    assert "Use long: 100.0% right (" in closing_of(PATHS)
    assert "`tokenizer`" in quiz.cli("recommend", "--target", 50)[2]
    assert quiz.check("--max-tokens", 500)[0] == 4
