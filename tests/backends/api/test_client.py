"""The client against a server on loopback: retries, secrets, token counts and the spending cap."""

import socket
import subprocess
import time
from contextlib import suppress
from email.utils import formatdate

import pytest

from bigotok.calls.prices import Price
from bigotok.errors import BigotokError
from bigotok.store import Reader
from support.checkout import BIN, wait_for
from support.endpoint import FAULTS, Server, response, steady
from support.needs import SMOL
from support.served import USAGE, one_call, study

KEY = "sk-test-0123456789abcdef"


def count_stored(pipeline):
    return len(Reader(pipeline.job.location()))


def calls_and_scores(pipeline, strategies):
    """Return the strategies' calls and scored rows, with the ids and times that differ between runs blanked."""
    calls = []
    scores = []
    for name in strategies:
        varying = dict.fromkeys(["completion_id", "latency", "elapsed", "chars_warm"])
        calls += [call | varying for call in pipeline.calls(name)]
        scores += [row | dict.fromkeys(["completion_ids", "latency"]) for row in pipeline.scored(name)]
    return calls, scores


@pytest.mark.slow
def test_faults_on_three_calls_in_ten_change_no_row(tmp_path):
    strategies = ["vanilla_io", "cot_sc3", "self_refine"]
    results = []
    with Server() as server:
        for share in (0, 0.3):
            server.faulty = share
            pipeline = study(tmp_path / str(share), server.url, strategies, 15, timeout=1.5, concurrency=6)
            pipeline.generate()
            results.append(calls_and_scores(pipeline, strategies))
    without_faults, with_faults = results
    calls, _ = without_faults
    assert with_faults == without_faults
    assert len(calls) == 15 * 7
    assert set(server.faults) == set(FAULTS)
    assert len(server.faults) > 30
    assert 1 < server.most_in_flight <= 6
    assert not any("n" in body for body in server.bodies)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(tmp_path, as_date):
    refused = []

    def refuse_once(body):
        if refused:
            return steady(body)
        refused.append(body)
        retry_after = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return 429, {}, {"retry-after": retry_after}

    *_, server = one_call(tmp_path, refuse_once)
    assert server.times[1] - server.times[0] >= 1


def test_a_call_that_keeps_failing_is_never_scored_and_is_all_that_a_rerun_asks(tmp_path):
    with Server() as server:
        pipeline = study(tmp_path, server.url, limit=9, retries=2)
        doomed = pipeline.job.datasets["arithmetic"].items[4].question
        server.answer = lambda body: response("") if doomed in body["messages"][0]["content"] else steady(body)
        with pytest.raises(BigotokError, match=r"1 of 9 items .* not scored.*arithmetic/4.*an empty reply"):
            pipeline.generate()
        with pytest.raises(BigotokError, match="the store lacks"):
            pipeline.scored("vanilla_io")
        server.answer = steady
        assert pipeline.generate().calls == 1


def test_keep_empty_accepts_an_empty_reply_on_the_last_attempt(tmp_path):
    _, row, server = one_call(tmp_path, lambda _: response("", usage=USAGE), retries=2, keep_empty=True)
    assert (row["answer"], row["tokens_total"], len(server.bodies)) == (None, 1050, 3)


def test_a_server_that_is_down_stops_the_job_early(tmp_path):
    with Server(lambda _: (503, {}, {})) as server, pytest.raises(BigotokError, match="calls in a row failed"):
        study(tmp_path, server.url, limit=100, retries=1, concurrency=2).generate()
    assert len(server.bodies) < 20


def test_an_address_where_nothing_listens_stops_the_job_at_once(tmp_path):
    with socket.socket() as silent, pytest.raises(BigotokError, match="cannot connect to"):
        silent.bind(("127.0.0.1", 0))
        study(tmp_path, f"http://127.0.0.1:{silent.getsockname()[1]}/v1", limit=50).generate()


def test_a_malformed_address_is_refused_with_the_study(tmp_path):
    with pytest.raises(BigotokError, match="host or port"):
        study(tmp_path, "http://127.0.0.1:port/v1")


@pytest.mark.parametrize(
    "model",
    [
        {"api_key": KEY},
        {"api_key_env": KEY},
        {"base_url": f"http://u:{KEY}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1?k={KEY}"},
    ],
)
def test_a_key_in_the_study_is_refused_and_not_repeated(tmp_path, model):
    with pytest.raises(BigotokError, match=r"study\.yaml, line") as refused:
        study(tmp_path, "http://127.0.0.1:9/v1", **model)
    assert KEY not in str(refused.value)


def without_seed_max_tokens_or_usage(body):
    if "seed" in body:
        return 400, {"error": {"message": "Unknown parameter: 'seed'."}}, {}
    if "max_tokens" in body:
        return 400, {"error": {"message": "Unsupported parameter. Use 'max_completion_tokens' instead."}}, {}
    return response("It is 7.")


def test_refused_parameters_cost_no_retry_and_unreported_counts_stay_unknown(tmp_path):
    call, row, server = one_call(tmp_path, without_seed_max_tokens_or_usage, "cot_sc2", retries=0)
    assert (call["tokens_in"], call["tokens_out"], row["tokens_total"]) == (None, None, None)
    assert row["answer"] == "7"
    assert server.bodies[-1]["max_completion_tokens"] == 1024


def test_the_models_tokenizer_counts_what_the_server_does_not_report(tmp_path, tiny_model):
    call, *_ = one_call(tmp_path, without_seed_max_tokens_or_usage, tokenizer=str(tiny_model))
    assert (call["tokens_in"], call["tokens_out"]) == (call["chars_in"] + 4, len("It is 7."))


def test_cached_and_reasoning_tokens_are_parts_of_the_counts_and_are_not_charged_twice(tmp_path):
    details = {"prompt_tokens_details": {"cached_tokens": 800}, "completion_tokens_details": {"reasoning_tokens": 30}}
    call, row, _ = one_call(tmp_path, lambda _: response("7", usage=USAGE | details | {"total_tokens": 1050}))
    counts = [call[f"tokens_{part}"] for part in ("in", "out", "cached", "reasoning")]
    assert row["tokens_total"] == 1050
    assert Price(input=2, cached_input=0.5, output=8).cost(*counts) == pytest.approx(0.0012)


@pytest.mark.parametrize(
    ("reply", "answer", "tokens_out", "reasoning"),
    [
        (response("It is 7.", usage=USAGE, reasoning_content="Say 3."), "7", 50, len("<think>Say 3.</think>")),
        (response("<think>a\nQ: 3</think>7\nQ: 9", usage=USAGE), "7", 50, len("<think>a\nQ: 3</think>")),
        (response(None, "length", USAGE, reasoning="The answer is 3"), None, 50, 50),
        (response("", "length", USAGE | {"completion_tokens_details": {"reasoning_tokens": 50}}), None, 50, 50),
        (response("7", usage=USAGE | {"total_tokens": 1250}), "7", 250, 200),
    ],
)
def test_thinking_is_counted_apart_and_an_unclosed_trace_is_charged(
    tmp_path, tiny_model, reply, answer, tokens_out, reasoning
):
    call, row, _ = one_call(tmp_path, lambda _: reply, tokenizer=str(tiny_model))
    assert (row["answer"], row["tokens_out"], call["tokens_reasoning"]) == (answer, tokens_out, reasoning)


def test_a_thinking_budget_is_sent(tmp_path):
    *_, server = one_call(tmp_path, steady, "vanilla_io_think64")
    assert server.bodies[0]["thinking_token_budget"] == 64


def test_the_models_thinking_args_say_how_the_switch_is_sent(tmp_path):
    *_, server = one_call(tmp_path, steady, "vanilla_io_think0", thinking_args={"off": {"reasoning_effort": "none"}})
    assert server.bodies[0]["reasoning_effort"] == "none"


def test_a_server_that_ignores_the_thinking_switch_is_caught(tmp_path):
    with pytest.raises(BigotokError, match="ignores the switch"):
        one_call(tmp_path, lambda _: response("7", reasoning="hm " * 200), "vanilla_io_think0")


def test_the_cap_stops_cleanly_holds_across_runs_and_resumes(tmp_path):
    settings = {"limit": 30, "max_tokens": 50, "price": {"input": 0, "output": 1000}}  # 5 cents a call
    with Server(lambda _: response("7", usage=USAGE)) as server:
        for _ in range(2):
            pipeline = study(tmp_path, server.url, max_spend=0.52, **settings)
            with pytest.raises(BigotokError, match=r"spending cap.* cost \$0\.5,"):
                pipeline.generate()
            assert count_stored(pipeline) == len(server.bodies) == 10
        study(tmp_path, server.url, max_spend=2, **settings).generate()
    assert count_stored(pipeline) == len(server.bodies) == 30


@pytest.mark.slow
def test_transformers_serve_gives_replies_and_counts_for_a_real_model(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def listening():
        assert server.poll() is None, (tmp_path / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    command = [BIN / "transformers", "serve", SMOL, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            wait_for(listening, "the server")
            pipeline = study(
                tmp_path, f"http://127.0.0.1:{port}/v1", ["vanilla_io", "cot_sc2_k0"], id=SMOL, max_tokens=8
            )
            pipeline.generate()
        finally:
            server.terminate()
    calls = pipeline.calls("vanilla_io") + pipeline.calls("cot_sc2_k0")
    assert len(calls) == 3
    assert all(call["text"].strip() and 0 < call["tokens_out"] <= 8 for call in calls)
    assert 40 < calls[0]["tokens_in"] == calls[1]["tokens_in"] < 90
