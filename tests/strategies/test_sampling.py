"""Sampling on any prompt, confidence, and what a strategy can set for one call."""

import math

import pytest

from bigotok.errors import BigotokError
from bigotok.strategies import STRATEGIES
from support import served
from support.endpoint import Server, response, steady
from support.scripted import Pipeline, Scripted

ONE_ITEM = {"benchmarks": {"arithmetic": {"limit": 1}}}
SINGLE_CALLS = [name for name, strategy in STRATEGIES.items() if strategy.is_single_call]


def requests_of(folder, *strategies, **model):
    folder.mkdir(exist_ok=True)
    backend = Scripted()
    Pipeline(folder, models={"m": {"id": "org/model", **model}}, strategies=strategies, **ONE_ITEM).generate(backend)
    return backend.requests


@pytest.mark.parametrize("name", SINGLE_CALLS)
def test_a_single_call_becomes_a_vote_on_the_same_prompt(tmp_path, name):
    (greedy,) = requests_of(tmp_path / "greedy", name)
    sampled = requests_of(tmp_path / "sampled", {name: {"p": [1, 3], "temperature": 0.6}})
    assert [(request.sample, request.temperature) for request in sampled] == [(0, 0.6), (1, 0.6), (2, 0.6)]
    assert all(request.messages == greedy.messages for request in sampled)
    assert greedy.temperature == 0


@pytest.mark.parametrize(
    ("strategy", "temperature"),
    [
        ("zeroshot_cot", 0.8),
        ("self_refine", 0.8),
        ({"zeroshot_cot": {"p": 2}}, 0.8),
        ({"zeroshot_cot": {"temperature": 0.2}}, 0.2),
        ("cot_sc2", 0.5),
    ],
)
def test_a_models_temperature_is_the_default_of_calls_that_name_none(tmp_path, strategy, temperature):
    assert {request.temperature for request in requests_of(tmp_path, strategy, temperature=0.8)} == {temperature}


def test_log_probabilities_enter_only_the_keys_of_calls_that_ask_for_them(tmp_path):
    requests = requests_of(tmp_path, "zeroshot_cot1", "confidence_sc1")
    plain, weighted = sorted(requests, key=lambda request: bool(request.logprobs))
    assert "logprobs" not in plain.canonical()
    assert "logprobs" in weighted.canonical()
    assert (plain.messages, plain.seed) == (weighted.messages, weighted.seed)


def with_logprobs(text, *logprobs):
    reply = response(text, usage=served.USAGE)
    reply["choices"][0]["logprobs"] = {"content": [{"token": "x", "logprob": value} for value in logprobs]}
    return reply


def test_one_confident_chain_outweighs_two_doubtful_ones(tmp_path):
    replies = iter([with_logprobs("1", -2, -2), with_logprobs("1", -1, -3), with_logprobs("2", -0.1, -0.3)])
    _, item, server = served.one_call(tmp_path, lambda body: next(replies), "confidence_sc3", concurrency=1)
    assert item["answer"] == "2"
    assert sorted(item["ballots_weight"]) == pytest.approx([math.exp(-2), math.exp(-2), math.exp(-0.2)])
    assert all(body["logprobs"] is True for body in server.bodies)


@pytest.mark.parametrize(
    "answer", [steady, lambda body: (400, {"error": {"message": "'logprobs' is not supported with this model"}}, {})]
)
def test_an_endpoint_with_no_log_probabilities_stops_the_weighted_vote_with_the_cause(tmp_path, answer):
    with pytest.raises(BigotokError, match="gives no log-probabilities for served"):
        served.one_call(tmp_path, answer, "confidence_sc3")


ESCALATE = """
from bigotok import strategy

@strategy(formula="2 + alpha")
async def escalate(task, generate):
    quick = await generate(task.messages("direct"), think=False, max_tokens=20, logprobs=True)
    seen = f"{quick.confidence} {quick.tokens_in} {quick.tokens_out}"
    slow = await generate(task.prompt(seen), think=100)
    return [await generate(task.prompt(slow.trace), effort="low")]
"""


def test_a_strategy_sets_thinking_for_one_call_and_reads_the_confidence_trace_and_counts(tmp_path):
    def answer(body):
        if body.get("logprobs"):
            return with_logprobs("7", -1, -2)
        return response("7", usage=served.USAGE, reasoning="Let me see.")

    (tmp_path / "escalate.py").write_text(ESCALATE)
    with Server(answer) as server:
        served.study(tmp_path, server.url, [{"escalate": {"file": "escalate.py"}}], provider="vllm").generate()
    quick, slow, last = server.bodies
    assert (quick["max_tokens"], quick["chat_template_kwargs"]["enable_thinking"]) == (20, False)
    assert slow["messages"][-1]["content"].count("-1.5 1000 50") == 1
    assert slow["thinking_token_budget"] == 100
    assert "Let me see." in last["messages"][-1]["content"]
    assert last["reasoning_effort"] == "low"


@pytest.mark.parametrize(
    ("option", "message"),
    [("max_tokens=5000", "from 1 to the model's `max_tokens`"), ("thinking=5", "Did you mean 'think'")],
)
def test_a_bad_option_of_one_call_is_named(tmp_path, option, message):
    (tmp_path / "escalate.py").write_text(ESCALATE.replace("max_tokens=20", option))
    with pytest.raises(BigotokError, match=message):
        requests_of(tmp_path, {"escalate": {"file": "escalate.py"}})
