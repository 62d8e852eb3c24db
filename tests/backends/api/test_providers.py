"""Each provider as a mock of what its docs and users say that it refuses (docs/providers.md)."""

import io
import json

import pytest

from bigotok.backends.api.providers import PROVIDERS, candidates
from bigotok.calls.completion import Request
from bigotok.errors import BigotokError
from bigotok.store import Reader, inventory
from support.endpoint import Server, response
from support.scripted import Pipeline

USAGE = {"prompt_tokens": 10, "completion_tokens": 5}
USUAL = {"model", "messages", "max_tokens", "max_completion_tokens", "temperature", "top_p", "seed", "stop"}


def error(message):
    return {"error": {"message": message}}


def openai(body):
    if "max_tokens" in body:
        return error(
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        )
    unknown = set(body) - (USUAL - {"temperature", "top_p", "stop"}) - {"reasoning_effort"}
    if unknown:
        return error(f"Unsupported parameter: '{min(unknown)}' is not supported with this model.")
    return None


def anthropic(body):
    if {"temperature", "top_p"} <= set(body):
        return error("`temperature` and `top_p` cannot both be specified for this model. Please use only one.")
    return None


def gemini(body):
    unknown = set(body) - (USUAL - {"seed"}) - {"reasoning_effort", "extra_body"}
    if unknown:
        return [error(f'Invalid JSON payload received. Unknown name "{min(unknown)}": Cannot find field.')]
    return None


def groq(body):
    unknown = set(body) - USUAL - {"reasoning_effort"}
    return error(f"property '{min(unknown)}' is unsupported") if unknown else None


def ignores_the_unknown(body):
    return None


# For each provider: a function that returns its refusal of a body, the field and value that switch its thinking off,
# and the parameter that a sampled call has to drop.
MOCKS = {
    "openai": (openai, ("reasoning_effort", "none"), "temperature"),
    "azure": (openai, ("reasoning_effort", "none"), "temperature"),
    "anthropic": (anthropic, ("thinking", {"type": "disabled"}), None),
    "gemini": (gemini, ("reasoning_effort", "none"), "seed"),
    "groq": (groq, ("reasoning_effort", "none"), None),
    "openrouter": (ignores_the_unknown, ("reasoning", {"enabled": False}), None),
    "deepseek": (ignores_the_unknown, ("thinking", {"type": "disabled"}), "temperature"),
    "ollama": (ignores_the_unknown, ("reasoning_effort", "none"), None),
    "llama.cpp": (ignores_the_unknown, ("chat_template_kwargs", {"enable_thinking": False}), None),
    "vllm": (ignores_the_unknown, ("chat_template_kwargs", {"enable_thinking": False}), None),
}


def study(folder, server, strategies=("vanilla_io",), limit=1, **model):
    entry = {"id": "served", "base_url": server.url, "retries": 0, **model}
    return Pipeline(
        folder, models={"m": entry}, benchmarks={"arithmetic": {"limit": limit}}, strategies=list(strategies)
    )


@pytest.mark.parametrize(
    ("name", "named"),
    [*((name, True) for name in PROVIDERS), *((name, False) for name in ("openai", "gemini", "groq"))],
)
def test_each_provider_accepts_the_default_calls_and_stops_thinking_when_asked(tmp_path, name, named):
    refuses, (field, off), dropped = MOCKS[name]

    def answer(body):
        if refusal := refuses(body):
            return 400, refusal, {}
        return response("7", usage=USAGE, reasoning=None if body.get(field) == off else "hm " * 200)

    with Server(answer) as server:
        model = {"provider": name} if named else {}
        pipeline = study(tmp_path, server, ["vanilla_io", "cot_sc2", "vanilla_io_think0"], **model)
        pipeline.generate()
    assert [call["dropped"] for call in pipeline.calls("cot_sc2")] == [dropped] * 2
    assert pipeline.calls("vanilla_io_think0")[0]["text"] == "7"


def test_a_provider_is_told_from_its_address():
    addresses = {
        "https://api.deepseek.com/v1": "deepseek",
        "http://localhost:11434/v1": "ollama",
        "https://x.openai.azure.com/openai/v1": "azure",
    }
    assert [candidates(None, url) for url in addresses] == [[PROVIDERS[name]] for name in addresses.values()]


def test_azure_gets_its_api_version_in_the_query_and_its_key_in_its_own_header(tmp_path, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "0123456789abcdef")
    with Server() as server:
        url = f"{server.url}/deployments/d/chat/completions?api-version=2024-10-21"
        study(tmp_path, server, base_url=url, api_key_env="AZURE_KEY").generate()
    assert server.paths == ["/v1/deployments/d/chat/completions?api-version=2024-10-21"]
    assert (server.headers[0]["api-key"], server.keys) == ("0123456789abcdef", {None})


def test_effort_is_swept_like_k(tmp_path):
    with Server() as server:
        pipeline = study(tmp_path, server, [{"vanilla_io": {"effort": ["low", "high"]}}, "cot_sc2_k1_effort_low"])
        pipeline.generate()
    assert sorted(body["reasoning_effort"] for body in server.bodies) == ["high", "low", "low", "low"]
    assert pipeline.calls("vanilla_io_effort_high")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((400, [error("The input token count (9) exceeds the maximum number of tokens allowed (8).")], {}), "too long"),
        ((400, error("prompt is too long: 9 tokens > 8 maximum"), {}), "too long"),
        ((400, error("request (9 tokens) exceeds the available context size (8 tokens)"), {}), "too long"),
        ((400, error("The prompt triggered Azure OpenAI's content management policy."), {}), "filtered"),
        ((403, {"error": {"message": "Your input was flagged", "metadata": {"reasons": ["hate"]}}}, {}), "filtered"),
        ((400, {"error": {"message": "No.", "code": "content_filter"}}, {}), "filtered"),
        ((400, {"error": {"message": "No.", "code": "cyber_policy"}}, {}), "filtered"),
        ((500, {"error": {"message": "No.", "type": "exceed_context_size_error"}}, {}), "too long"),
        ({"error": {"message": "This model's maximum context length is 8 tokens.", "code": 400}}, "too long"),
        ({"error": "The prompt is too long."}, "too long"),
        ({"choices": [{"error": {"message": "No.", "code": "context_length_exceeded"}}]}, "too long"),
        ({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, "filtered"),
    ],
)
def test_a_refused_item_has_no_score_and_is_not_asked_again(tmp_path, reply, reason):
    with Server(lambda _: reply) as server:
        for _ in range(2):
            pipeline = study(tmp_path, server, ["self_refine"])
            pipeline.generate()
    (row,) = pipeline.scored("self_refine")
    assert len(server.bodies) == 1
    assert row.get("correct") is None
    assert row["refused"].partition(":")[0] == reason


@pytest.mark.parametrize(
    "text",
    [
        "[THINK]SECRET 3[/THINK]7",
        "<|channel|>analysis<|message|>SECRET 3<|end|><|start|>assistant<|channel|>final<|message|>7",
        "analysisSECRET 3assistantfinal7",
    ],
)
def test_no_trace_reaches_a_later_prompt_or_the_answer(tmp_path, text):
    with Server(lambda _: response(text, usage=USAGE)) as server:
        pipeline = study(tmp_path, server, ["self_refine"])
        pipeline.generate()
    assert "SECRET" not in json.dumps(server.bodies)
    assert pipeline.scored("self_refine")[0]["answer"] == "7"


def test_a_guess_from_a_trace_that_the_template_opened_is_no_answer(tmp_path):
    replies = [response("The answer is 3, or", "length", USAGE), response("Hm.</think>7", usage=USAGE)]
    with Server(lambda _: replies.pop()) as server:
        pipeline = study(tmp_path, server, limit=2)
        pipeline.generate()
    outcomes = {(row["answer"], row["calls_cut_off_thinking"]) for row in pipeline.scored("vanilla_io")}
    assert outcomes == {("7", 0), (None, 1)}


def test_hidden_thinking_that_uses_up_the_cap_is_paid_once_and_named(tmp_path):
    with Server(lambda _: response("", "length", {"prompt_tokens": 9, "completion_tokens": 0})) as server:
        pipeline = study(tmp_path, server, retries=3)
        pipeline.generate()
    assert (len(server.bodies), pipeline.scored("vanilla_io")[0]["calls_cut_off_thinking"]) == (1, 1)


def test_the_cap_follows_the_request_as_it_is_sent(tmp_path):
    capped = {"limit": 30, "max_spend": 1, "price": {"input": 0, "output": 25}}  # 40 cents a call
    larger_limit = {"max_tokens": None, "max_completion_tokens": 16000}

    def run_to_the_limit(body):
        return response("7", usage=USAGE | {"completion_tokens": body["max_completion_tokens"]})

    with Server(run_to_the_limit) as server:
        with pytest.raises(BigotokError, match="spending cap"):
            study(tmp_path, server, extra_body=larger_limit, **capped).generate()
        with pytest.raises(BigotokError, match=r"max_spend.*no bound"):
            study(tmp_path, server, extra_body={"max_tokens": None}, **capped)
    assert len(server.bodies) == 2


def test_a_store_with_a_secret_still_matches_and_is_cleaned_listed_and_deleted_from(tmp_path, monkeypatch, cli):
    keys = {
        "limit": 4,
        "extra_body": {"api_key": "hunter2-hunter2"},
        "price": {"input": 0, "output": 1e4},
        "max_tokens": 5,
    }
    monkeypatch.chdir(tmp_path)
    with Server(lambda _: response("7", usage=USAGE)) as server:
        with monkeypatch.context() as earlier_release:  # which stored requests with their secrets
            earlier_release.setattr(Request, "as_stored", Request.canonical)
            study(tmp_path, server, **keys).generate()
        (tmp_path / "store").rename(tmp_path / "old")

        # Merging masks the secret, and the keys still match.
        assert "Copied 4 " in cli("store", "merge", "old", "store")[1]
        assert "Copied 4 " not in cli("store", "merge", "old", "store")[1]
        pipeline = study(tmp_path, server, **keys)
        location = pipeline.job.location()
        assert pipeline.generate().calls == 0
        assert "hunter2" not in str(list(inventory.batches(location)))

        _, listing, _ = cli("store", "list", "study.yaml")
        assert listing.splitlines()[2].split()[-5:] == ["4", "0", "40", "20", "0.20"]

        # Deleting asks first, and what was deleted still counts against the cap.
        monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
        assert cli("store", "delete", "served")[0] == 1
        assert len(Reader(location)) == 4
        assert cli("store", "delete", "served", "--yes")[0] == 0
        assert len(Reader(location)) == 0
        with pytest.raises(BigotokError, match=r"have cost \$0\.2,"):
            study(tmp_path, server, max_spend=0.22, **keys).generate()
