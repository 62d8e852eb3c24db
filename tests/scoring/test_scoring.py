"""Scoring and voting, under the standard protocol and under the paper's."""

import gzip
import json
from collections import namedtuple

import pandas as pd
import pyarrow as pa
import pytest

from bigotok.analysis.aggregate import pooled_stderr
from bigotok.benchmarks.bbh import make_item
from bigotok.benchmarks.dataset import Item
from bigotok.generation import call_table
from bigotok.scoring import exact
from bigotok.scoring.base import majority, remembering
from bigotok.scoring.cell import score_cell, scorers_for
from bigotok.scoring.paper import INVALID, PaperScorer
from bigotok.study.protocols import PROTOCOLS
from support.needs import shared
from support.scripted import Pipeline, Scripted

PLANETS = ("Mercury", "Venus", "Earth", "Mars")
Mark = namedtuple("Mark", "answer correct")


def mark(scorer, item, replies):
    """Score the replies, and return the answer that wins their vote and whether it is right."""
    winner = majority([scorer(item, reply) for reply in replies])
    return Mark(winner.answer, winner.value == 1)


def item(gold):
    kind, choices = ("choice", PLANETS) if gold.isalpha() else ("number", None)
    return Item(id="i", subtask="s", position=0, question="?", gold=gold, kind=kind, choices=choices)


@pytest.mark.parametrize(
    ("reply", "gold", "correct"),
    [
        ("The bill comes to $46.00.", "46", True),
        ("Omar keeps 19 stamps, which, luckily, fills the page.", "19", True),
        ("The answer is 38.", "8", False),
        ("The answer is 13.", "-13", False),
        ("\\boxed{12{,}600}", "12600", True),
        ("\\boxed{\\text{(D)}}", "D", True),
        ("So the answer is (C). ", "C", True),
        ("So the answer is (C)", "C", True),
        ("Answer: **D**", "D", True),
        ("ANSWER: $C$", "C", True),
        ("D. Mars", "D", True),
        ("<think>Maybe the answer is 10. No, 2 more.</think> The answer is 12.", "12", True),
    ],
)
def test_an_answer_is_compared_whole_whatever_its_formatting(reply, gold, correct):
    assert mark(exact.score, item(gold), [reply]).correct is correct


def test_an_unclosed_trace_has_no_answer_and_is_charged(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.generate(Scripted(lambda request: "<think>The answer is 4."))
    outcomes = {(row["answer"], row["correct"], row["tokens_out"]) for row in pipeline.scored("vanilla_io")}
    assert outcomes == {(None, False, 2)}


def scored_row(folder, **changes):
    """Score one call that says "The answer is 4.", after these changes to its columns."""
    pipeline = Pipeline(folder, benchmarks={"arithmetic": {"limit": 1}})
    pipeline.generate(Scripted(lambda request: "The answer is 4."))
    calls = [call | changes for call in pipeline.calls("vanilla_io")]
    items = pipeline.job.datasets["arithmetic"].items
    scorers = scorers_for(exact.SCORER, "arithmetic", "direct", items)
    batches = [pa.Table.from_pylist(calls, call_table.SCHEMA)]
    (row,) = score_cell(items, batches, scorers, PROTOCOLS["standard"].method).to_pylist()
    return row


def test_a_reply_inside_a_trace_that_the_prompt_opened_has_no_answer(tmp_path):
    assert scored_row(tmp_path, opens_thinking=True)["answer"] is None


def test_an_unknown_count_of_input_tokens_makes_the_total_unknown(tmp_path):
    row = scored_row(tmp_path, tokens_in=None)
    assert (row["tokens_in"], row["tokens_out"], row["tokens_total"]) == (None, 2, None)


def test_the_commonest_answer_wins_the_vote():
    assert mark(exact.score, item("A"), ["A", "C", "A"]).answer == "A"


def test_a_reply_with_no_answer_does_not_vote():
    assert mark(exact.score, item("7"), ["Hm.", "Hm.", "7"]).answer == "7"


def test_the_spellings_of_one_number_vote_together():
    assert mark(exact.score, item("18"), ["3", "3", "18", "$18.", "18.00"]).answer == "18"


def test_a_tie_goes_to_the_answer_that_came_first():
    assert mark(exact.score, item("1"), ["2", "1", "1", "2"]).answer == "2"


def test_free_text_is_compared_without_case_commas_or_spacing():
    assert mark(exact.score, make_item("word_sorting", 0, "List: b a", "ash birch"), ["Ash,  birch"]).correct
    assert mark(exact.score, make_item("dyck_languages", 0, "[ (", ") ]"), [")]"]).correct
    assert not mark(exact.score, make_item("word_sorting", 0, "List: b a", "ash birch"), ["ashbirch"]).correct


OPTIONS = "Which?\nOptions:\n(A) red fox\n(B) red fox cub\n(C) owl (small)"


@pytest.mark.parametrize(
    ("subtask", "style", "reply", "expected"),
    [
        ("snarks", "direct", "Not (A) but (B).", "(A)"),
        ("snarks", "chains", "Not (A) but (B).", "(B)"),
        ("snarks", "chains", "It is the RED fox cub!", "(A)"),
        ("snarks", "chains", "A growl.", "(C)"),
        ("snarks", "chains", "Verdict: Both", "(B)"),
        ("snarks", "chains", "Verdict: Don't know", INVALID),
        ("boolean_expressions", "zeroshot_cot", "True, so false, so False.", "False"),
        ("formal_fallacies", "direct", "It is not valid.", "valid"),
        ("sports_understanding", "chains", "That is Not Plausible.", "no"),
        ("web_of_lies", "chains", "Al lies, so Bo tells the truth.", "yes"),
        ("object_counting", "direct", "2 and 3 make 5", "2"),
        ("object_counting", "chains", "I count twenty one.", "21"),
        ("object_counting", "chains", "I count twenty-one.", "-"),
        ("object_counting", "chains", "I count two three times.", "5"),
        ("dyck_languages", "direct", "It is ) ]", ""),
        ("dyck_languages", "chains", "It is ) ].", ") ]"),
        ("word_sorting", "chains", "pear, fig. Sorted: fig, pear, yam", "fig pear"),
    ],
)
def test_the_papers_flexible_extractor_keeps_its_quirks_on_bbh(subtask, style, reply, expected):
    question = "List: pear fig" if subtask == "word_sorting" else OPTIONS
    assert PaperScorer("bbh", style, strict=False).extract(make_item(subtask, 0, question, "(A)"), reply) == expected


@pytest.mark.parametrize(
    ("task", "style", "strict", "replies", "gold", "expected"),
    [
        ("gsm8k", "direct", False, ["It is $1,800."], "1800", ("$1,800.", True)),
        ("gsm8k", "direct", False, ["It is 18.00"], "18", ("18.00", False)),
        ("gsm8k", "direct", True, ["It is 18"], "18", (None, False)),
        ("gsm8k", "direct", True, ["#### 18"], "18", ("18", True)),
        ("gsm8k", "chains", True, ["The answer is 18. Or the answer is 2."], "18", ("18.", True)),
        ("gsm8k", "chains", False, ["3", "3", "18", "18.", "$18"], "18", ("3", False)),
        ("gsm8k", "chains", False, ["Hm", "Hm", "7"], "7", (None, False)),
        ("mmlu", "direct", False, ["(B) is right; (D) is not"], "B", ("(D)", False)),
        ("mmlu", "direct", True, [" (B)"], "B", ("(B)", True)),
        ("mmlu", "chains", True, ["The answer is (B)"], "B", ("(B", True)),
        ("bbh", "chains", True, ["So the answer is (B)"], "B", ("(B", False)),
        ("bbh", "chains", True, ["The answer is (B)."], "B", (None, False)),
        ("bbh", "zeroshot_cot", True, ["The final answer: (B)."], "B", ("(B)", True)),
    ],
)
def test_the_papers_scorers_compare_and_vote_on_raw_strings(task, style, strict, replies, gold, expected):
    assert mark(PaperScorer(task, style, strict), item(gold), replies) == expected


def recorded(name):
    with gzip.open(shared(f"recorded/bbh-codex/{name}.jsonl.gz")) as file:
        for row in map(json.loads, file):
            question = row["prompt"].rpartition("\nQ: ")[2].rpartition("\nA:")[0]
            yield make_item(row["subtask"], row["index"], question, row["gold"]), row["response"]


@pytest.mark.parametrize(
    ("name", "style", "accuracy", "stderr"), [("direct", "direct", 52.34, 0.561), ("cot", "chains", 73.97, 0.491)]
)
def test_recorded_codex_outputs_score_as_their_authors_scored_them(name, style, accuracy, stderr):
    strict_scorer = PaperScorer("bbh", style, strict=True)
    rows = []
    for bbh_item, reply in recorded(name):
        standard = mark(exact.score, bbh_item, [reply])
        strict = mark(strict_scorer, bbh_item, [reply])
        rows.append((bbh_item.subtask, standard.correct, strict.correct))
    marks = pd.DataFrame(rows, columns=["subtask", "standard", "strict"])
    assert 100 * marks.standard.mean() == pytest.approx(accuracy, abs=0.3)
    assert 100 * marks.strict.mean() == pytest.approx(accuracy, abs=0.1)
    assert round(pooled_stderr(marks.strict, marks.subtask), 3) == stderr


def test_a_remembering_scorer_reads_a_reply_once_for_each_item():
    read = []

    def score(scored_item, reply):
        read.append((scored_item.id, reply))
        return exact.score(scored_item, reply)

    four, five = (item(gold).model_copy(update={"id": gold}) for gold in "45")
    scorer = remembering(exact.SCORER._replace(score=score))
    asked = [(four, "4"), (four, "5"), (five, "4"), (four, "4"), (five, "4")]
    assert [scorer.score(*pair).value for pair in asked] == [1, 0, 0, 1, 0]
    assert read == [("4", "4"), ("4", "5"), ("5", "4")]
