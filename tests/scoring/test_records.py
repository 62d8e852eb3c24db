"""A JSON record is right or wrong, and counts only where a program could read it. So must a vote be one."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import bigotok
from bigotok.analysis.calls import read_rows
from bigotok.analysis.summary import rows_of
from bigotok.cli import import_results
from bigotok.decision import gate
from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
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


@pytest.mark.parametrize(
    ("reply", "gold", "share"),
    [
        ([CALL, CALL, {"name": "delete", "arguments": {}}], [CALL, CALL], 10 / 11),
        ({"lines": [{"sku": 1}, {"sku": 2, "size": 3}]}, {"lines": [{"sku": 1}]}, 1 / 2),
        ({"lines": [{"sku": 1, "size": 3}], "notes": [{"a": 1}]}, {"lines": [{"sku": 1}]}, 1),
    ],
)
def test_a_further_entry_of_a_list_is_wrong_and_a_further_field_is_not(reply, gold, share):
    reply, gold = json.dumps(reply), json.dumps(gold)
    assert bigotok.score(reply, gold, "json").value == (share == 1)
    assert bigotok.score(reply, gold, "json", partial_credit=True).value == share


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


AGAINST_BARE = {"as_good_as": "bare/ask", "margin": 20}


def test_json_in_prose_replaces_only_a_baseline_that_has_it_there_too():
    with Server(clerk) as server:
        write_orders(server, {"bare": 9, "fenced": 2, "chatty": 1}, items=40)
        run = run_steps()
    results = bigotok.load(run.paths.root)
    for (verdict,) in (
        results.recommend(**AGAINST_BARE, cascades=True),
        bigotok.recommend(results.items, **AGAINST_BARE),
    ):
        assert verdict.strategy == "bare/ask"
        assert "had to be dug out of prose" in str(verdict)
    (verdict,) = results.recommend(as_good_as="fenced/ask", margin=20)
    assert verdict.strategy == "chatty/ask"

    bare, fenced, chatty = (read_rows(run.paths, cell) for cell in rows_of(results.summary))
    for baseline, expected in ((bare, "worse"), (fenced, "passed")):
        subject = gate.Subject("chatty/ask", chatty, baseline, against=baseline.cell.id)
        assert gate.overall(gate.run_checks([subject], gate.Limits({}, margin=20))) == expected


def test_a_race_drops_json_in_prose_and_picks_a_cell_whose_replies_parse():
    with Server(clerk) as server:
        write_orders(server, {"bare": 9, "tidy": 3, "chatty": 1}, items=80)
        run = run_steps(race="rule:money/as_good_as:bare@ask/margin:20")
    (verdict,) = bigotok.load(run.paths.root).recommend(**AGAINST_BARE)
    assert verdict.strategy == "tidy/ask"
    assert "worse by more than the margin" in str(verdict)


@pytest.mark.parametrize(
    ("keys", "words"), [({}, "0.0% right"), ({"partial_credit": True}, "50.0% score (partial credit)")]
)
def test_a_verdict_under_partial_credit_says_so_in_place_of_right(keys, words):
    with Server(clerk) as server:
        write_orders(server, {"sloppy": 1}, items=30, **keys)
        results = bigotok.load(run_steps().paths.root)
    for (verdict,) in (results.recommend(as_good_as="ask"), bigotok.recommend(results.items, as_good_as="ask")):
        assert words in str(verdict)
        assert ("right" in str(verdict)) == (not keys)


@pytest.mark.parametrize(("scores", "words"), [([1, 0], "50.0% right"), ([0.5, 0.5], "50.0% score (partial credit)")])
def test_a_mean_over_repeats_is_no_partial_credit(scores, words, cli, monkeypatch):
    monkeypatch.setattr(import_results, "write_report", lambda paths, *_, **__: write_atomically(paths.closing, ""))
    runs = pd.DataFrame({"item_id": sorted([*range(30)] * 2), "correct": scores * 30, "tokens_in": 5, "tokens_out": 5})
    runs.to_csv("ask.csv", index=False)
    cli("import", "ask.csv")
    results = bigotok.load("results/imported")
    for (verdict,) in (results.recommend(), *map(bigotok.recommend, (results.items, runs.assign(strategy="ask")))):
        assert words in str(verdict)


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
