"""How each provider is asked to think. docs/providers.md says what each fact was checked against."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

Fields = Mapping[str, Any]  # fields of a request, in which "BUDGET" stands for a number of tokens
_NO_ADDRESS = "(?!)"  # matches nothing, for a server that can be at any address


class Provider(NamedTuple):
    """The ways in which one provider's API differs from the others."""

    address: str  # a pattern for its host and port
    thinking: Mapping[str, Fields]  # for `on`, `off` and `budget`, where it has a way to say them
    always: Fields | None = None  # sent with every request
    neutral: Fields | None = None  # switch off the samplers for which the server has defaults of its own
    takes_effort: bool = True


def _by_effort(on: str = "medium", **other_modes: Fields) -> dict[str, Fields]:
    """Return the thinking fields of a provider that takes `reasoning_effort`. `on` is the effort that stands for on."""
    return {"on": {"reasoning_effort": on}, "off": {"reasoning_effort": "none"}, **other_modes}


def _by_template(budget_field: str) -> dict[str, Fields]:
    """Return the thinking fields of a server that passes a switch on to the model's chat template."""
    on: dict[str, Any] = {"chat_template_kwargs": {"enable_thinking": True}}
    off = {"chat_template_kwargs": {"enable_thinking": False}}
    return {"on": on, "off": off, "budget": on | {budget_field: "BUDGET"}}


_ENABLED = {"thinking": {"type": "enabled"}}
_DISABLED = {"thinking": {"type": "disabled"}}
# vLLM fills these in from the model's generation_config.json when a request lacks them.
_VLLM_NEUTRAL = {
    "top_k": -1,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
}
# On an unknown server, the providers' thinking fields are tried in this order, until it accepts some.
PROVIDERS = {
    "vllm": Provider(_NO_ADDRESS, _by_template("thinking_token_budget"), neutral=_VLLM_NEUTRAL),
    "openai": Provider(r"^api\.openai\.com", _by_effort()),
    "azure": Provider(r"\.azure\.(?:com|us|cn)", _by_effort()),
    "gemini": Provider(
        r"\.googleapis\.com",
        _by_effort(budget={"extra_body": {"google": {"thinking_config": {"thinking_budget": "BUDGET"}}}}),
    ),
    "anthropic": Provider(
        r"^api\.anthropic\.com",
        {
            "on": {"thinking": {"type": "adaptive"}},
            "off": _DISABLED,
            "budget": {"thinking": {"type": "enabled", "budget_tokens": "BUDGET"}},
        },
        takes_effort=False,
    ),
    "openrouter": Provider(
        r"openrouter\.ai",
        {
            "on": {"reasoning": {"enabled": True}},
            "off": {"reasoning": {"enabled": False}},
            "budget": {"reasoning": {"max_tokens": "BUDGET"}},
        },
        always={"plugins": [{"id": "context-compression", "enabled": False}]},  # which would cut long prompts
    ),
    "deepseek": Provider(r"^api\.deepseek\.com", {"on": _ENABLED, "off": _DISABLED}),
    "groq": Provider(r"^api\.groq\.com", _by_effort("default")),
    "ollama": Provider(r":11434$|ollama\.com", _by_effort()),
    "llama.cpp": Provider(_NO_ADDRESS, _by_template("thinking_budget_tokens"), neutral={"top_k": 0, "min_p": 0.0}),
}


def candidates(named: str | None, url: str) -> list[Provider]:
    """Return the providers that the server may be: the one that is named or that the URL shows, or else all."""
    if named:
        return [PROVIDERS[named]]
    host_and_port = urlsplit(url).netloc
    matching = [provider for provider in PROVIDERS.values() if re.search(provider.address, host_and_port)]
    return matching or [provider._replace(always=None) for provider in PROVIDERS.values()]


def thinking_mode(think: int) -> str:
    """Return what a request's `thinking` asks for: 0 is `off`, below 0 is `on`, and above 0 is a `budget`."""
    if not think:
        return "off"
    return "on" if think < 0 else "budget"


def thinking_fields(fields_by_mode: Mapping[Any, Fields], think: int) -> dict[str, Any] | None:
    """Return the fields that ask for `think`, with any budget filled in. None if its mode has no fields."""
    fields = fields_by_mode.get(thinking_mode(think))
    if fields is None:
        return None
    with_budget = json.dumps(fields).replace('"BUDGET"', str(think))
    return dict(json.loads(with_budget))
