"""What the code does not recognise in a reply is never taken for the ordinary case."""

import json

import pytest

from bigotok.analysis.aggregate import summarise
from bigotok.calls.prices import Price
from bigotok.errors import BigotokError
from bigotok.store import Reader
from support.endpoint import Server, response, steady
from support.results import write_results
from support.served import USAGE, one_call, study

OUTAGE = "The moderation service is temporarily unavailable"


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}, {}


def first_then_steady(reply):
    replies = [reply]
    return lambda body: replies.pop() if replies else steady(body)


@pytest.mark.parametrize(
    "reply",
    [
        error(500, OUTAGE),
        error(500, "The input was flagged for a retry", code="content_filter"),
        error(503, "No worker with that context length is up"),
        {"error": {"message": OUTAGE}},
        {"error": {"message": "The prompt is too long for the fallback", "code": 502}},
        response("The answer is", "insufficient_system_resource", USAGE),
        response("The answer is", "aborted", USAGE),
        response("The answer is", "paused", USAGE),
    ],
)
def test_a_call_is_retried_after_a_transient_fault_whatever_its_message(tmp_path, reply):
    call, _, server = one_call(tmp_path, first_then_steady(reply))
    assert (len(server.bodies), call["finish_reason"], call["text"][-1]) == (2, "eos", ".")


@pytest.mark.parametrize(
    "reply",
    [
        error(403, OUTAGE),
        error(403, "This account has been flagged"),
        error(400, OUTAGE),
        error(400, "Unknown parameter: 'content_filter'.", code="unknown_parameter"),
        error(413, "Request too large on tokens per minute", code="rate_limit_exceeded"),
    ],
)
def test_an_error_that_is_not_about_the_prompt_is_never_stored_as_a_refusal(tmp_path, reply):
    with Server(lambda _: reply) as server:
        pipeline = study(tmp_path, server.url)
        with pytest.raises(BigotokError, match="refused a call"):
            pipeline.generate()
    assert len(Reader(pipeline.job.location())) == 0


@pytest.mark.parametrize(
    "reply",
    [
        error(402, "Insufficient Balance"),
        error(429, "You exceeded your current quota", type="insufficient_quota"),
        error(429, "You exceeded your current quota", code="insufficient_quota"),
        error(400, "Your credit balance is too low to access the API."),
    ],
)
def test_an_account_without_credit_stops_the_job_at_once(tmp_path, reply):
    with Server(lambda _: reply) as server, pytest.raises(BigotokError, match="out of credit") as stopped:
        study(tmp_path, server.url, limit=9, concurrency=1).generate()
    assert len(server.bodies) == 1
    assert "extra_body" not in str(stopped.value)


def test_a_reply_that_filled_the_context_is_cut_off(tmp_path):
    _, row, _ = one_call(tmp_path, lambda _: response("The answer is", "model_length", USAGE))
    assert row["calls_cut_off"] == 1


@pytest.mark.parametrize(("reason", "name"), [("done", "done"), (None, "null")])
def test_an_unknown_finish_reason_is_paid_twice_at_most_and_names_the_key_that_settles_it(tmp_path, reason, name):
    with Server(lambda _: response("7", reason, USAGE)) as server:
        with pytest.raises(BigotokError, match=f"finish_reasons: {{{name}: stop}}"):
            study(tmp_path, server.url).generate()
        assert len(server.bodies) == 2
        assert study(tmp_path, server.url, finish_reasons={name: "stop"}).generate().calls == 1


def test_tool_calls_are_the_reply_as_json(tmp_path):
    tool_calls = [{"id": "call_1", "type": "function", "function": {"name": "add", "arguments": '{"é": "\\nQ: 1"}'}}]
    call, _, server = one_call(tmp_path, lambda _: response(None, "tool_calls", USAGE, tool_calls=tool_calls))
    assert json.loads(call["text"]) == [{"name": "add", "arguments": {"é": "\nQ: 1"}}]
    assert len(server.bodies) == 1


@pytest.mark.parametrize("count", [2**64 - 1, 2**32 - 1, -1, "many", 1e999])
def test_an_absurd_count_is_unknown(tmp_path, caplog, count):
    usage = {"prompt_tokens": 9, "completion_tokens": count, "total_tokens": count}
    call, *_ = one_call(tmp_path, lambda _: response("7", usage=usage))
    assert (call["tokens_in"], call["tokens_out"], call["text"]) == (9, None, "7")
    assert "absurd" in caplog.text


def test_an_error_for_reaching_the_output_limit_is_a_reply_cut_off_at_the_cap(tmp_path):
    reached = error(400, "Could not finish the message because max_tokens or model output limit was reached.")
    call, row, server = one_call(tmp_path, lambda _: reached, max_tokens=64)
    assert (call["finish_reason"], call["tokens_in"], call["tokens_out"]) == ("length", None, 64)
    assert (row["correct"], row["calls_cut_off_thinking"], len(server.bodies)) == (False, 1, 1)


def test_cache_writes_have_a_price_of_their_own(tmp_path):
    usage = USAGE | {"prompt_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 800}}
    price = {"input": 10, "output": 20, "cached_input": 1, "cache_write": 12.5}
    with Server(lambda _: response("7", usage=usage)) as server:
        pipeline = study(tmp_path, server.url, price=price)
        pipeline.generate()
    paths = write_results(pipeline, tmp_path / "results")
    cell = "m/arithmetic/vanilla_io"
    summary, _ = summarise([(paths.cell(cell), paths.filtered(cell))], {"m": Price(**price)})
    assert summary.spent_usd[0] == pytest.approx((100 * 10 + 100 * 1 + 800 * 12.5 + 50 * 20) / 1e6)


def test_a_routers_hosts_and_bill_reach_the_summary_and_the_terminal(checkout):
    hosts = iter(["Fast", "Cheap"] * 2)

    def routed(_):
        return response("7", usage=USAGE | {"cost": 0.002}) | {"provider": next(hosts)}

    with Server(routed) as server:
        entry = {"id": "m", "base_url": server.url, "price": {"input": 1, "output": 0}}
        checkout.study(models={"m": entry}, benchmarks={"arithmetic": {"limit": 4}})
        output = " ".join(checkout.run("bigotok", "run").split())
    assert checkout.summary()[["hosts", "billed_usd"]].to_numpy().tolist() == [["Cheap, Fast", 0.002]]
    assert "went to 2 hosts" in output
    assert "allow_fallbacks: false" in output
    assert "billed 2.00 times" in output


@pytest.mark.parametrize("strategy", ["vanilla_io", "self_refine"])  # looked up at once, and replayed
@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ({"model": "m-2026-01-31", "system_fingerprint": "fp_1"}, ("m-2026-01-31", "fp_1")),
        ({"model": "", "system_fingerprint": 7}, (None, None)),
        ({}, (None, None)),
    ],
)
def test_the_model_that_answered_and_its_fingerprint_reach_the_table_of_calls(tmp_path, strategy, sent, stored):
    call, *_ = one_call(tmp_path, lambda body: steady(body) | sent, strategy)
    assert (call["served_model"], call["system_fingerprint"]) == stored
