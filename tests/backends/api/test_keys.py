"""A key goes only where it is meant to, and nothing but a credential is masked."""

import json

import pytest

from bigotok.backends.api.settings import ConnectionSettings
from bigotok.calls.secrets import hidden_in_model
from bigotok.errors import BigotokError
from bigotok.study.reader import read_study
from support.endpoint import Server, response, steady
from support.served import USAGE, one_call, study

KEY = "sk-test-0123456789abcdef"


@pytest.fixture(autouse=True)
def _openai_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://mine.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
        ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
        ("https://ollama.com/v1", "OLLAMA_API_KEY"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example.com/v1", None),
        ("https://example.com/api.openai.com", None),
        ("https://mine.westus.cloudapp.azure.com/v1", None),
        ("http://localhost:11434/v1", None),
    ],
)
def test_only_a_providers_own_address_gets_its_usual_variable(url, variable):
    assert ConnectionSettings().key_variable(url) == variable


def test_a_provider_whose_key_is_missing_does_not_get_openais(monkeypatch):
    monkeypatch.delenv("GROQ_API_KEY", raising=False)
    with pytest.raises(BigotokError, match="GROQ_API_KEY is not set"):
        ConnectionSettings().api_key("https://api.groq.com/openai/v1")
    assert ConnectionSettings(headers={"Authorization": "Bearer x"}).api_key("https://api.groq.com/openai/v1") is None


@pytest.mark.parametrize("model", [{}, {"provider": "openai"}, {"api_version": "2024-10-21"}])
def test_another_address_gets_nothing_from_openais_variables(tmp_path, monkeypatch, model):
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Proxy-Key: {KEY}\nauthorization: Bearer {KEY}")
    *_, server = one_call(tmp_path, steady, **model)
    assert KEY not in str(server.headers[0])
    assert server.keys == {None}


def test_a_401_says_that_no_key_was_sent_and_the_named_one_then_is(tmp_path):
    with pytest.raises(BigotokError, match=r"sent no key.*`api_key_env: "):
        one_call(tmp_path, lambda _: (401, {"error": {"message": "Unauthorized"}}, {}))
    *_, server = one_call(tmp_path, steady, api_key_env="OPENAI_API_KEY")
    assert server.headers[0].get_all("authorization") == [f"Bearer {KEY}"]


def test_a_header_replaces_the_key(tmp_path):
    *_, server = one_call(tmp_path, steady, api_key_env="OPENAI_API_KEY", headers={"Authorization": "Basic abc"})
    assert server.headers[0].get_all("authorization") == ["Basic abc"]


def test_a_redirect_to_another_server_carries_no_credential(tmp_path):
    keys = {"api_key_env": "OPENAI_API_KEY", "api_version": "2024-10-21", "headers": {"X-Token": KEY}}
    with Server() as other, Server(lambda _: (307, {}, {"location": other.url})) as first:
        study(tmp_path, first.url, **keys).generate()
    assert str(first.headers[0]).count(KEY) == 2
    assert KEY not in str(other.headers[0])


@pytest.mark.parametrize(
    ("url", "flags", "variable"),
    [
        ("https://api.anthropic.com/v1", [], "ANTHROPIC_API_KEY"),
        ("http://127.0.0.1:9/v1", ["--api-key-env", "MY_KEY"], "MY_KEY"),
        ("http://127.0.0.1:9/v1", [], None),
    ],
)
def test_init_writes_the_keys_variable_or_says_that_there_is_none(tmp_path, cli, url, flags, variable):
    (tmp_path / "t.csv").write_text("question,answer\n" + "".join(f"Sum {n}?,{n}\n" for n in range(9)))
    out = tmp_path / "study.yaml"
    _, printed, _ = cli("init", tmp_path / "t.csv", "--out", out, "--model", "m", "--base-url", url, *flags)
    assert read_study(out).models["m"].api_key_env == variable
    assert ("sent no key" in printed) == (variable is None)


@pytest.mark.parametrize(
    "model",
    [
        {"api_key_env": "OPENAI_API_KEY"},
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"extra_body": {"auth": {"value": KEY}}},
    ],
)
def test_a_credential_reaches_no_message_log_or_store(tmp_path, caplog, model):
    caplog.set_level("INFO")
    refusal = 401, {"error": {"message": f"Bad key {KEY}, that is sk-test-****cdef"}}, {}
    with pytest.raises(BigotokError, match="refused a call") as refused:
        one_call(tmp_path, lambda _: refusal, **model)
    call, *_ = one_call(tmp_path, lambda _: response(f"You sent {KEY}."), **model)
    assert "cdef" not in str(refused.value) + caplog.text + str(call)


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("marketing", {"headers": {"X-Team": "marketing"}}),
        ("campaign-2026-spring", {"headers": {"X-Project": "campaign-2026-spring"}}),
        ("marketing", {"extra_body": {"prompt_cache_key": "marketing"}}),
        ("marketing", {"extra_body": {"routing_key": "marketing"}}),
        ("claude-3-5-sonnet-20241022", {"extra_body": {"models": ["claude-3-5-sonnet-20241022"]}}),
        ("The risk-***high***", {"api_key_env": "OPENAI_API_KEY"}),
    ],
)
def test_ordinary_text_in_a_reply_is_stored_as_it_came(tmp_path, text, model):
    call, *_ = one_call(tmp_path, lambda _: response(text, usage=USAGE), **model)
    assert call["text"] == text


@pytest.mark.parametrize("dummy", ["EMPTY", "ollama", "not-needed", "placeholder", "12345678"])
def test_a_dummy_key_is_not_masked_in_a_reply(tmp_path, monkeypatch, dummy):
    monkeypatch.setenv("MY_KEY", dummy)
    call, *_ = one_call(tmp_path, lambda _: response(dummy, usage=USAGE), api_key_env="MY_KEY")
    assert call["text"] == dummy


def test_ordinary_settings_are_written_as_they_are_and_credentials_as_hashes():
    ordinary = {
        "headers": {"X-Team": "marketing", "anthropic-version": "2023-06-01"},
        "extra_body": {
            "prompt_cache_key": "tickets",
            "metadata": {"author": "Ann"},
            "models": ["claude-3-5-sonnet-20241022"],
            "guided_json": {"properties": {"key": {"type": "string"}}},
        },
    }
    secret = {
        "headers": {"X-Api-Key": "short", "X-Pass": "hunter2-hunter2"},
        "extra_body": {"user": "0123456789abcdef0123456789abcdef", "properties": {"password": "short"}},
    }
    assert hidden_in_model(ordinary) == ordinary
    assert json.dumps(hidden_in_model(secret)).count("secret:") == 4
