"""Where the stop strings of each protocol cut a reply."""

import pytest

from bigotok import extract_answer
from bigotok.store import Reader
from bigotok.study.protocols import PROTOCOLS
from support.endpoint import Server, response
from support.served import USAGE, study

STANDARD = PROTOCOLS["standard"].stops("bbh", "fewshot_cot")


def kept(text, stops=STANDARD, opens_thinking=False):
    return stops.cut(text, opens_thinking)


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
def test_the_next_question_counts_outside_thinking_and_after_an_answer(text, expected):
    assert kept(text) == expected


RESTATING = [
    "Given: 10 and 3.\nQuestion: what is their sum?\nWe add them. The answer is 13.",
    "Given: 10 and 3.\nQ: what is their sum?\nA: 13",
    "**Given:**\n\n- 10 pens\n- 3 pens\n\nQuestion: What is 10 + 3?\nAnswer: 13",
    "Let's think step by step.\n\nQuestion: What is 10 + 3?\nAnswer: 13",
    "Sure!\nQ: What is 10 + 3?\nA: 10 + 3 = 13",
    "You asked:\nQ: What is 10 + 3?\nA: 13",
    "## Solution\nQuestion: What is 10 + 3?\nThat makes 13.",
    "Ann has 10 pens. She buys 3 more.\nQuestion: How many has she now?\nAnswer: 13",
    "Ann has 10 pens. She buys 3 more.\nQ: How many has she now?\nSo she has 13.",
    "<think>Easy.</think>Given: 10 and 3.\nQuestion: their sum? It is 13.",
    "It is 12.\nQ: is it, though?</think>The answer is 13.",
]
ANSWERING = [
    "13",
    "10 + 3 = 13. The answer is 13.",
    "We add the two numbers, and get \\boxed{13}.",
    "Wir addieren die beiden Zahlen. Die Antwort ist 13.",
    "She had 10 and buys 3. So she has 13 pens.",
    "Let's think step by step. Ann ends the day with 13 pens.",
    "Given: 10 and 3.\nTheir sum comes to 13.",
]
INVENTED = ["\nQ: Bob has 5 pens and finds 2. How many?\nA: The answer is 7.", "\nQuestion: 5 + 2?\nAnswer: 7"]


@pytest.mark.parametrize("reply", RESTATING)
def test_a_reply_that_restates_its_question_is_whole_and_right(reply):
    assert kept(reply) == reply
    assert extract_answer(reply, "number") == "13"


@pytest.mark.parametrize("invented", INVENTED)
@pytest.mark.parametrize("reply", ANSWERING + RESTATING)
def test_a_reply_ends_at_a_question_that_it_makes_up_after_its_answer(reply, invented):
    assert kept(reply + invented) == reply
    assert extract_answer(reply + invented, "number") == "13"


def test_a_last_question_that_is_left_unanswered_gives_no_answer():
    assert extract_answer("Ann ends the day with 13 pens.\nQ: Bob has 5 pens and", "number") == "13"


@pytest.mark.parametrize("strategy", ["zeroshot_cot", "fewshot_cot_k2", "cot_sc3", "self_refine"])
@pytest.mark.parametrize("invented", ["", INVENTED[0]])
def test_an_endpoints_reply_is_stored_as_received_and_read_up_to_its_next_question(tmp_path, strategy, invented):
    reply = RESTATING[0]
    with Server(lambda body: response(reply + invented, usage=USAGE)) as server:
        pipeline = study(tmp_path, server.url, [strategy])
        pipeline.generate()
    store = Reader(pipeline.job.location())
    for call in pipeline.calls(strategy):
        assert store.get(call["key"]).text == reply + invented
        assert (call["text"], call["chars_out"]) == (reply, len(reply))
    assert pipeline.scored(strategy)[0]["answer"] == "13"
    quoted = {turn["content"] for body in server.bodies for turn in body["messages"] if turn["role"] == "assistant"}
    assert quoted == ({reply} if strategy == "self_refine" else set())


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
