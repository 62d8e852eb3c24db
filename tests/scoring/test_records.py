"""A JSON record is right or wrong, and counts only where a program could read it. So must a vote be one."""

import json
import re
from pathlib import Path

import pytest

import bigotok
from bigotok.errors import BigotokError
from support.endpoint import Server, response
from support.in_process import run_steps, summary_of
from support.scripted import write_study

CALL = {"name": "refund", "arguments": {"order": 17, "amount": 5, "reason": "late", "notify": True}}
JSON_MODE = {"response_format": {"type": "json_object"}}
# What each model writes around its record.
FORMS = {"bare": "{}", "chatty": "Here is the record: {} Anything else?", "fenced": "```json\n{}\n```"}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clerk(body):
    """Reply with an order's record. The model `sloppy` has one of its two fields wrong."""
    number = int(re.findall(r"Order (\d+)", body["messages"][-1]["content"])[-1])
    model = body["model"]
    record = json.dumps({"order": number, "paid": model != "sloppy"})
    return response(FORMS.get(model, "{}").format(record), usage={"prompt_tokens": 30, "completion_tokens": 10})


def write_orders(server, prices, items=12, strategy=None, **keys):
    rows = [{"question": f"Order {n} was paid.", "answer": {"order": n, "paid": True}} for n in range(items)]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    models = {
        name: {"id": name, "base_url": server.url, "concurrency": 32, "price": {"input": price, "output": price}}
        for name, price in prices.items()
    }
    benchmarks = {"b": {"path": "t.jsonl", "exemplars": 0, **keys}}
    strategies = [{"ask": {"prompt": "{question}", **(strategy or {})}}]
    write_study(Path(), models=models, benchmarks=benchmarks, strategies=strategies)


@pytest.mark.parametrize(
    "reply",
    [
        CALL | {"name": "cancel"},
        CALL | {"arguments": CALL["arguments"] | {"amount": 50}},
        {"name": "refund", "arguments": {"order": 17, "amount": 5, "reason": "late"}},
    ],
)
def test_a_call_with_one_fault_is_wrong_unless_partial_credit_is_asked_for(reply):
    assert bigotok.score(json.dumps(reply), CALL, "json").value == 0
    assert bigotok.score(json.dumps(reply), CALL, "json", partial_credit=True).value == 0.8


def test_partial_credit_is_refused_for_a_scorer_that_would_ignore_it():
    with Server(clerk) as server:
        write_orders(server, {"bare": 1}, scorer="f1", partial_credit=True)
        with pytest.raises(BigotokError, match="`partial_credit` is for the `json` scorer"):
            run_steps()
    assert not server.bodies


@pytest.mark.parametrize(("strategy", "accuracies"), [(JSON_MODE, [100, 0, 0]), (None, [100, 100, 100])])
def test_a_reply_that_ignores_response_format_is_wrong(strategy, accuracies):
    with Server(clerk) as server:
        write_orders(server, dict.fromkeys(FORMS, 1), strategy=strategy)
        assert list(summary_of(run_steps()).accuracy) == accuracies


def test_a_tool_call_after_some_words_stands_by_itself():
    def caller(body):
        record = json.loads(clerk(body)["choices"][0]["message"]["content"])
        call = {"function": {"name": "file", "arguments": json.dumps(record)}}
        return response("Filing it now.", "tool_calls", {"prompt_tokens": 9, "completion_tokens": 9}, tool_calls=[call])

    with Server(caller) as server:
        write_orders(server, {"bare": 1}, strategy=JSON_MODE)
        assert list(summary_of(run_steps()).accuracy) == [100]


@pytest.mark.parametrize("returned", ["True", "True, reply.split()[-1]"])
def test_a_vote_among_replies_that_never_agree_needs_the_function_to_return_its_answer(returned):
    def poet(body):
        text = f"Verse {body['seed']} ends in moon"
        return response(text, usage={"prompt_tokens": 9, "completion_tokens": 9})

    Path("check.py").write_text(f"def score(reply):\n    return {returned}\n")
    with Server(poet) as server:
        keys = {"scorer": {"file": "check.py"}, "answer": [], "question": "question"}
        write_orders(server, {"bare": 1}, strategy={"p": 3}, **keys)
        if returned == "True":
            with pytest.raises(BigotokError, match=r"only its first reply.*return the answer to vote on"):
                run_steps()
        else:
            assert list(summary_of(run_steps()).accuracy) == [100]
