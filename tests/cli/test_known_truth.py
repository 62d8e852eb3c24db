"""What `recommend` says of studies whose truth is known, and in which something other than chance could mislead it."""

import json
from unittest import mock

import pandas as pd
import pytest

import bigotok
from support.endpoint import Server, response
from support.in_process import closing_of, run_steps
from support.quiz import PATHS, REFUSAL, blocking, gold, prompt, reply
from support.shop import uniform

REPLACE_BIG = ("--as-good-as", "big/prod")
BOTH = ("big", "small")


def judge_that(passes):
    """A judge's server. `passes` is given the reply and whether it is right, and returns None to give no grade."""

    def answer(body):
        data = json.loads(body["messages"][1]["content"])
        is_passed = passes(data["reply"], any(gold in data["reply"] for gold in data["reference_answers"]))
        return response("Who knows." if is_passed is None else f"GRADE: {'correct' if is_passed else 'incorrect'}")

    return Server(answer)


def judged_by(judge, **keys):
    return {"scorer": {"judge": {"id": "j", "base_url": judge.url, "concurrency": 32}, **keys}}


def test_a_prompt_that_is_refused_on_45_percent_of_the_items_loses_to_a_rival_at_76(quiz):
    quiz.replies["long"] = lambda number: REFUSAL if number % 20 < 9 else reply(number)
    quiz.replies["short"] = lambda number: reply(number, number < 76)
    quiz.run(100, strategies=["long", "short"])
    verdict = quiz.verdict()
    assert pd.read_csv(PATHS.summary).accuracy.tolist() == pytest.approx([55, 76])
    assert (verdict["strategy"], verdict["decided"]) == ("short", True)
    assert "refused 45 of the 100 items of big/long" in quiz.output("recommend")


def test_wrong_replies_that_the_judge_does_not_grade_are_unknown_and_nothing_is_decided(quiz):
    quiz.replies["small"] = lambda number: reply(number) if number % 3 else reply(number, False, text="Hmm, {}.")
    with judge_that(lambda text, is_right: None if "Hmm" in text else is_right) as judge:
        quiz.run(60, models=BOTH, benchmark=judged_by(judge))
        verdict = quiz.verdict(*REPLACE_BIG, "--margin", 5)
        assert quiz.check("--against", "big/prod", "--margin", 5)[0] == 4
    assert not verdict["decided"]
    assert "no grade for 20 of the 60 items of small/prod" in blocking(verdict)


@pytest.mark.parametrize(
    ("cut_off", "model", "is_decided"), [(30, {}, False), (3, {}, True), (30, {"max_tokens": 1024}, True)]
)
def test_replies_that_the_default_cap_cut_off_block_only_a_verdict_that_they_could_change(
    quiz, cut_off, model, is_decided
):
    unfinished = reply(0, tokens=1024, reason="length", text="Let me think")
    quiz.replies["long"] = lambda number: unfinished if number < cut_off else reply(number, number < cut_off + 25)
    quiz.replies["short"] = lambda number: reply(number, number < 45)
    quiz.run(60, strategies=["long", "short"], model=model)
    verdict = quiz.verdict()
    assert (verdict["strategy"], verdict["decided"]) == ("short", is_decided)
    assert ("`max_tokens`" in blocking(verdict)) != is_decided


@pytest.mark.parametrize("has_golds", [True, False])
def test_a_judge_that_passes_everything_decides_nothing_and_passes_no_gate(quiz, has_golds):
    quiz.replies["small"] = lambda number: reply(number, False)
    items = 24 if has_golds else [{"question": f"Question {number}?"} for number in range(24)]
    with judge_that(lambda *_: True) as judge:
        quiz.run(items, models=BOTH, benchmark=judged_by(judge, **({} if has_golds else {"rubric": "It is right."})))
        code, output = quiz.check("--against", "big/prod", "--margin", 20)
    verdict = quiz.verdict(*REPLACE_BIG, "--margin", 20)
    assert (verdict["strategy"], verdict["decided"], code) == (None, False, 4)
    assert verdict["headline"].startswith("Nothing is decided. The judge of b failed its trial.")
    assert blocking(verdict) in output


@pytest.mark.parametrize("misread", [("long",), ("long", "short")])
def test_a_scorer_that_misreads_replies_blocks_the_verdict_and_its_key_is_named(quiz, misread):
    quiz.replies = dict.fromkeys(misread, lambda number: reply(number, text="The answer is {} million."))
    quiz.run(24, strategies=["long", "short"])
    verdict = quiz.verdict()
    assert not verdict["decided"]
    assert "`unit: million`" in verdict["headline"]


def test_a_model_that_always_says_ok_never_replaces_one_that_finds_the_3_percent_of_fraud(quiz):
    labels = ["fraud" if number % 33 == 1 else "ok" for number in range(100)]
    quiz.replies["big"] = lambda number: reply(number, text=labels[number])
    quiz.replies["small"] = lambda number: reply(number, text="ok")
    quiz.run([{"question": f"Question {n}?", "answer": label} for n, label in enumerate(labels)], models=BOTH)
    verdict = quiz.verdict(*REPLACE_BIG, "--margin", 10)
    assert (verdict["strategy"], verdict["decided"]) == ("big/prod", False)
    assert quiz.check("--against", "big/prod", "--margin", 10)[0] == 4


def test_ten_questions_that_are_each_asked_30_times_count_as_ten(quiz):
    quiz.run([{"question": f"Question {n % 10}?", "answer": gold(n % 10)} for n in range(300)], models=BOTH)
    assert not quiz.verdict(*REPLACE_BIG)["decided"]
    assert "The 300 items count as 10" in quiz.output("recommend", *REPLACE_BIG)
    assert quiz.check("--against", "big/prod")[0] == 4


def import_scores(quiz, **scores):
    """Import cells, each from its scores by item. A later cell takes more tokens."""
    rows = [
        {"strategy": name, "id": item, "correct": score, "tokens_in": 20, "tokens_out": 10 * place}
        for place, (name, by_item) in enumerate(scores.items(), 1)
        for item, score in by_item.items()
    ]
    pd.DataFrame(rows).to_csv("scores.csv", index=False)
    with mock.patch("bigotok.report.figures.render", return_value={"png": b""}):  # which takes most of the time
        quiz.output("import", "scores.csv", "--out", "imported")


def test_an_imported_cell_that_has_only_the_easy_items_is_compared_on_those(quiz):
    whole = {item: int(item < 98 or item % 2) for item in range(1000)}
    import_scores(quiz, part={item: int(item < 80) for item in range(100)}, whole=whole)
    verdict = quiz.verdict("imported")
    assert (verdict["strategy"], verdict["decided"]) == ("whole", True)
    assert "share only 100 items" in quiz.output("recommend", "imported")


def test_imported_cells_with_no_item_in_common_are_not_compared(quiz):
    import_scores(quiz, one=dict.fromkeys(range(50), 1), other=dict.fromkeys(range(50, 100), 0.5))
    for goal in ([], ["--target", 50], ["--as-good-as", "other"]):
        assert "no item in common" in quiz.verdict("imported", *goal)["headline"]


def test_a_gain_of_partial_credit_on_every_item_has_a_bounded_token_cost(quiz):
    low = {item: 0.3 + item / 100 for item in range(40)}
    import_scores(quiz, low=low, high={item: score + 0.07 + item % 3 / 100 for item, score in low.items()})
    (row,) = pd.read_csv("imported/tables/comparisons.csv").itertuples()
    assert 0 < row.marginal_tc_low < 10 / 8 < row.marginal_tc_high < 20


def test_a_model_that_changed_before_a_strategy_was_added_blocks_the_verdict(quiz):
    quiz.replies["big"] = lambda number: reply(number, number % 2) | {"model": "big-march"}
    quiz.run(30, strategies=["first"])
    quiz.replies["big"] = lambda number: reply(number) | {"model": "big-june"}
    quiz.run(30, strategies=["first", "second"])
    verdict = quiz.verdict()
    assert not verdict["decided"]
    assert "big-june and big-march" in verdict["headline"]

    run_steps(fresh=True)  # as the headline says
    assert blocking(quiz.verdict()) == ""
    assert pd.read_csv(PATHS.summary).accuracy.tolist() == [100, 100]


def test_a_cell_with_one_unknown_count_competes_and_that_count_is_bounded(quiz):
    quiz.replies["long"] = lambda number: reply(number, tokens=50) | ({} if number else {"usage": None})
    quiz.replies["short"] = lambda number: reply(number, number % 2)
    quiz.run(60, strategies=["long", "short"])
    assert "big on b: Use long: 100.0% right for $0.70 per 1000 items" in closing_of(PATHS)
    assert quiz.verdict("--budget", 200)["decided"]
    assert not quiz.verdict("--budget", 75)["decided"]  # the reply may have taken 1024 tokens


def test_a_model_with_no_price_competes_to_be_the_most_accurate(quiz):
    quiz.replies = dict.fromkeys(BOTH, lambda number: reply(number, number % 2))
    quiz.run(30, models=[*BOTH, "unpriced"])
    assert "all models on b: Use unpriced/prod: 100.0% right" in closing_of(PATHS)
    assert quiz.verdict()["strategy"] == "unpriced/prod"
    assert "unpriced/prod" in quiz.output("recommend", *REPLACE_BIG)
    assert "The best cell is unpriced/prod" in blocking(quiz.verdict("--as-good-as", "best"))


def test_under_repeats_a_votes_curve_has_every_seed_and_each_pair_names_its_test(quiz):
    quiz.seeded_replies["big"] = lambda number, seed: reply(number, uniform(number, seed) < 0.6)
    quiz.run(20, strategies=[prompt("vote", p=3, temperature=0.7), prompt("single", temperature=0.7)], repeats=3)
    closing_of(PATHS)
    vote, single = pd.read_csv(PATHS.summary).accuracy
    chains = [body for body in quiz.server.bodies if body["messages"][-1]["content"].startswith("vote")]
    numbers = [int(body["messages"][-1]["content"].split()[-1][:-1]) for body in chains]
    right = [uniform(number, body["seed"]) < 0.6 for number, body in zip(numbers, chains, strict=True)]
    curve = pd.read_csv(PATHS.table("pool.csv")).accuracy.tolist()
    assert len(chains) == 20 * 3 * 3
    assert [curve[0], curve[2]] == pytest.approx([100 * sum(right) / len(right), vote])
    equal_cost = pd.read_csv(PATHS.table("equal_cost.csv")).iloc[0]
    assert [equal_cost.accuracy, equal_cost.vote_accuracy] == pytest.approx([single, curve[0]])
    assert pd.read_csv(PATHS.table("comparisons.csv")).test.tolist() == ["paired t"]


def test_a_refused_chain_fails_its_own_repeat_alone(quiz):
    refused_seeds = {}

    def refuse_one_chain(number, seed):
        is_refused = number == 0 or (number < 5 and refused_seeds.setdefault(number, seed) == seed)
        return REFUSAL if is_refused else reply(number)

    quiz.seeded_replies["vote"] = refuse_one_chain
    quiz.run(8, strategies=[prompt("vote", p=3), "plain"], repeats=2)
    results = bigotok.load(PATHS.root)
    votes = results.items[results.items.strategy != "plain"].sort_values("gold")
    assert votes.correct.fillna(0).tolist() == [0, 0.5, 0.5, 0.5, 0.5, 1, 1, 1]
    assert votes.refused.notna().tolist() == [True] + [False] * 7
    assert set(votes.ballots.dropna().map(len)) == {6}
    vote = results.summary.iloc[0]
    assert (vote.accuracy, vote.failed, vote.unparsed) == (62.5, 12.5, 0)
    assert vote.latency_p95 > 0
