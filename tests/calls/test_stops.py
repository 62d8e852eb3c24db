"""Where the stop strings of each protocol cut a reply."""

import pytest

from bigotok import extract_answer
from bigotok.study.protocols import PROTOCOLS

STANDARD = PROTOCOLS["standard"].stops("bbh", "fewshot_cot")


def kept(text, stops=STANDARD, opens_thinking=False):
    return text[: stops.find(text, opens_thinking)]


def test_a_blank_line_cuts_nothing():
    assert extract_answer(kept("Let us count.\n\nSix and five make 11."), "number") == "11"


def test_a_capital_q_within_a_line_cuts_nothing():
    assert kept("Quinn lies. Q: is that so? So the answer is (Q).").endswith("(Q).")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is 9.\n\nQ: Next?\nQuestion: And?", "It is 9.\n"),
        ("It is 9.\nQuestion: Next?", "It is 9."),
        ("\n\nQuestion: 4 + 5?\nIt is 9.\nQ: Next?", "\n\nQuestion: 4 + 5?\nIt is 9."),
        ("<think>so\nQ: what?</think>\nQ: 4 + 5? 9\nQ: Next", "<think>so\nQ: what?</think>\nQ: 4 + 5? 9"),
        ("<think>so\nQ: what?", "<think>so\nQ: what?"),
    ],
)
def test_the_next_question_counts_outside_thinking_and_after_some_text(text, expected):
    assert kept(text) == expected


def test_no_stop_counts_inside_thinking_that_the_prompt_opened():
    assert kept("so\nQ: what?</think>9\nQ: Next", opens_thinking=True) == "so\nQ: what?</think>9"


@pytest.mark.parametrize(
    ("task", "strategy", "expected"),
    [
        ("bbh", "vanilla_io", "Ask Quinn. Question: a "),
        ("bbh", "zeroshot_cot", "Ask Quinn. Question: a "),
        ("bbh", "vanilla_fewshot", "Ask "),
        ("bbh", "fewshot_cot", "Ask "),
        ("bbh", "cot_sc", "Ask "),
        ("gsm8k", "vanilla_io", "Ask Quinn. "),
        ("gsm8k", "vanilla_fewshot", "Ask Quinn. "),
        ("gsm8k", "fewshot_cot", "Ask Quinn. Question: a "),
        ("mmlu", "fewshot_cot", "Ask Quinn. Question: a "),
        ("mmlu", "cot_sc", "Ask Quinn. "),
    ],
)
def test_the_papers_stops_depend_on_the_benchmark_and_the_strategy(task, strategy, expected):
    stops = PROTOCOLS["paper"].stops(task, strategy)
    assert kept("Ask Quinn. Question: a Q: b", stops) == expected
    assert kept("9</s>more", stops) == "9"
