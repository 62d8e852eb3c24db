"""A server that refuses, ignores or cuts what it is sent never changes a result unseen."""

import pytest

from bigotok.errors import BigotokError
from bigotok.store import Reader
from support.endpoint import Server, response, steady
from support.scripted import Pipeline
from support.served import USAGE, one_call, study

NOWHERE = "http://127.0.0.1:9/v1"
MALFORMED = {"response_format": {"type": "json_schema"}}
TOOLS = {"tools": [{"type": "function", "function": {"name": "add"}}]}


def bad_request(message):
    return 400, {"error": {"message": message, "code": 400}}, {}


def validation_error(problem, body):
    """As vLLM words it, with the whole request quoted."""
    details = {"type": "value_error", "loc": ("body",), "msg": problem, "input": body}
    return bad_request(f"1 validation error:\n  {details}")


@pytest.mark.parametrize("error", [validation_error, lambda problem, body: bad_request(f"{problem} in {body}")])
def test_one_malformed_request_takes_no_parameter_from_the_others(tmp_path, error):
    def answer(body):
        return error("json_schema is missing", body) if "response_format" in body else steady(body)

    with Server(answer) as server:
        pipeline = study(tmp_path, server.url, [{"answer_only": MALFORMED}, "vanilla_io"], limit=2, concurrency=1)
        with pytest.raises(BigotokError, match="json_schema is missing"):
            pipeline.generate()
    answered = [body for body in server.bodies if "response_format" not in body]
    assert [(body["temperature"], body["top_k"]) for body in answered] == [(0, -1)] * 2


def test_only_the_parameter_that_an_error_blames_is_dropped_though_it_quotes_them_all(tmp_path):
    def answer(body):
        return validation_error("temperature is fixed", body) if "temperature" in body else steady(body)

    call, _, server = one_call(tmp_path, answer, "cot_sc2")
    assert call["dropped"] == "temperature"
    assert {"seed", "top_p", "top_k"} <= set(server.bodies[-1])


def test_the_words_of_a_quoted_prompt_do_not_make_an_error_a_refusal(tmp_path):
    error = validation_error("json_schema is missing", {"messages": ["What is the context length?"]})
    with pytest.raises(BigotokError, match="json_schema is missing"):
        one_call(tmp_path, lambda _: error)


def test_a_temperature_that_is_out_of_range_is_not_dropped_from_greedy_calls(tmp_path):
    def answer(body):
        return bad_request("temperature is too high") if body.get("temperature", 0) > 1 else steady(body)

    with Server(answer) as server:
        strategies = [{"cot_sc2": {"temperature": 1.5}}, "vanilla_io"]
        pipeline = study(tmp_path, server.url, strategies, limit=3, concurrency=1)
        pipeline.generate()
    assert {call["dropped"] for call in pipeline.calls("vanilla_io")} == {None}


def paper_study(folder, server):
    models = {"m": {"id": "served", "base_url": server.url}}
    return Pipeline(folder, protocol="paper", models=models, benchmarks={"arithmetic": {"limit": 1}})


@pytest.mark.parametrize(("usage", "calls"), [(USAGE | {"completion_tokens": 2}, 1), (None, 2)])
def test_a_reply_that_begins_with_a_stop_string_is_an_empty_answer(tmp_path, usage, calls):
    with Server(lambda body: response("" if "stop" in body else "Q: Is it 7?", usage=usage)) as server:
        for _ in range(2):
            pipeline = paper_study(tmp_path, server)
            pipeline.generate()
    (call,) = pipeline.calls("vanilla_io")
    assert (call["text"], call["finish_reason"], call["dropped"]) == ("", "stop", None)
    assert len(server.bodies) == calls


def test_an_empty_reply_with_no_tokens_is_not_taken_for_a_stop_string(tmp_path):
    replies = [response("7", usage=USAGE), *[response("", usage=USAGE | {"completion_tokens": 0})] * 2]
    with Server(lambda _: replies.pop()) as server:
        pipeline = paper_study(tmp_path, server)
        pipeline.generate()
    assert pipeline.calls("vanilla_io")[0]["text"] == "7"


def test_tools_with_reasoning_stop_the_job_with_a_cure_that_works(tmp_path):
    def answer(body):
        if body.get("reasoning_effort") == "none":
            return steady(body)
        return bad_request("Function tools with reasoning_effort are not supported for m in /v1/chat/completions.")

    with Server(answer) as server:
        with pytest.raises(BigotokError, match=r"no `tools` while it reasons.*`effort: none`"):
            study(tmp_path, server.url, [{"vanilla_io": TOOLS}], provider="openai").generate()
        cured = study(tmp_path, server.url, [{"vanilla_io": TOOLS | {"effort": "none"}}], provider="openai")
        assert cured.generate().calls == 1


@pytest.mark.parametrize(
    ("provider", "strategy", "model", "message"),
    [
        ("anthropic", {"vanilla_io": {"response_format": {"type": "json_object"}}}, {}, "ignores `response_format`"),
        ("anthropic", {"cot_sc2": {"temperature": 1.2}}, {}, "of 1 in place of 1.2"),
        ("anthropic", "vanilla_io", {"temperature": 1.5}, "of 1 in place of 1.5"),
        ("anthropic", "vanilla_io", {"extra_body": {"presence_penalty": 1}}, "ignores `presence_penalty`"),
        ("anthropic", "confidence_sc2", {}, "ignores `logprobs`"),
        ("anthropic", "vanilla_io_think", {}, "switch thinking on.*a budget"),
        ("ollama", "vanilla_io", {"repetition_penalty": 1.1}, "ignores `repetition_penalty`"),
        ("ollama", {"vanilla_io": TOOLS | {"tool_choice": "required"}}, {}, "ignores `tool_choice`"),
        ("deepseek", {"cot_sc2": {"temperature": [0.2, 1.0]}}, {}, "ignores `temperature` while"),
    ],
)
def test_a_setting_that_the_provider_would_not_honour_is_refused_with_the_study(
    tmp_path, provider, strategy, model, message
):
    with pytest.raises(BigotokError, match=rf"study\.yaml, line.*{message}"):
        study(tmp_path, NOWHERE, [strategy], provider=provider, **model)


def test_a_claude_that_refuses_a_budget_is_advised_nothing_that_it_refuses_too(tmp_path):
    refusal = bad_request('"thinking.type.enabled" is not supported for this model.')
    with pytest.raises(BigotokError, match="Leave `think` out") as stopped:
        one_call(tmp_path, lambda _: refusal, "vanilla_io_think512", provider="anthropic")
    assert "effort" not in str(stopped.value)
    assert "think: on" not in str(stopped.value)


@pytest.mark.parametrize(("trace", "dropped"), [("Hm.", "temperature"), (None, None)])
def test_a_temperature_that_thinking_made_void_is_recorded_as_dropped(tmp_path, trace, dropped):
    call, *_ = one_call(tmp_path, lambda _: response("7", usage=USAGE, reasoning=trace), provider="deepseek")
    assert call["dropped"] == dropped


@pytest.mark.parametrize("provider", ["llama.cpp", None])
@pytest.mark.parametrize("penalty", [1.0, 1.2])
def test_llama_cpp_gets_the_penalty_under_its_own_name(tmp_path, provider, penalty):
    *_, server = one_call(tmp_path, steady, provider=provider, repetition_penalty=penalty)
    assert server.bodies[0]["repeat_penalty"] == penalty


def long_prompt_study(folder, server, text="Mind the word. " * 1100, **model):
    return study(folder, server.url, [{"long": {"prompt": text + "{question}"}}], **model)


@pytest.mark.parametrize("provider", ["ollama", None])
@pytest.mark.parametrize("text", ["Mind the word. " * 1100, "请注意这句话里的每个字" * 700], ids=["English", "Chinese"])
def test_a_prompt_that_the_server_cut_is_a_failed_call_and_is_asked_again(tmp_path, provider, text):
    with Server(lambda _: response("7", usage=USAGE | {"prompt_tokens": 2050})) as server:
        pipeline = long_prompt_study(tmp_path, server, text, provider=provider)
        with pytest.raises(BigotokError, match=r"cut the prompt: it read 2,050 tokens.*OLLAMA_CONTEXT_LENGTH"):
            pipeline.generate()
        assert (len(server.bodies), len(Reader(pipeline.job.location()))) == (1, 0)
        server.answer = lambda _: response("7", usage=USAGE | {"prompt_tokens": 4400})
        assert pipeline.generate().calls == 1


def test_a_prompt_that_a_gateway_read_from_its_cache_was_not_cut(tmp_path):
    usage = USAGE | {"prompt_tokens": 60, "cache_read_input_tokens": 4400}
    with Server(lambda _: response("7", usage=usage)) as server:
        assert long_prompt_study(tmp_path, server).generate().calls == 1
