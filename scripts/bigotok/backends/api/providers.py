"""How each provider differs from the others. docs/providers.md says what each fact was checked against."""

import json
import math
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
    penalty_name: str = "repetition_penalty"
    ignores: tuple[str, ...] = ()  # fields that it takes without an error, and that have no effect
    max_temperature: float = math.inf  # to which it lowers a higher one without an error
    thinking_fixes_temperature: bool = False  # it ignores `temperature` while the model thinks
    may_cut_prompts: bool = False  # it drops a part of a long prompt without an error
    has_breakpoints: bool = False  # its recent models cache a prompt only at breakpoints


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
    "openai": Provider(r"^api\.openai\.com", _by_effort(), has_breakpoints=True),
    "azure": Provider(r"\.azure\.(?:com|us|cn)", _by_effort(), has_breakpoints=True),
    "gemini": Provider(
        r"\.googleapis\.com",
        _by_effort(budget={"extra_body": {"google": {"thinking_config": {"thinking_budget": "BUDGET"}}}}),
    ),
    "anthropic": Provider(
        r"^api\.anthropic\.com",
        # Its OpenAI-compatible endpoint refuses adaptive thinking, which is its way to say `on`.
        {"off": _DISABLED, "budget": {"thinking": {"type": "enabled", "budget_tokens": "BUDGET"}}},
        ignores=(
            "reasoning_effort",
            "response_format",
            "logprobs",
            "logit_bias",
            "repetition_penalty",
            "presence_penalty",
            "frequency_penalty",
        ),
        max_temperature=1,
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
    "deepseek": Provider(
        r"^api\.deepseek\.com",
        {"on": _ENABLED, "off": _DISABLED},
        ignores=("max_completion_tokens",),
        thinking_fixes_temperature=True,
    ),
    "groq": Provider(r"^api\.groq\.com", _by_effort("default")),
    "ollama": Provider(
        r":11434$|ollama\.com",
        _by_effort(),
        ignores=("max_completion_tokens", "top_k", "repetition_penalty", "logit_bias", "tool_choice", "options"),
        may_cut_prompts=True,
    ),
    "llama.cpp": Provider(
        _NO_ADDRESS,
        _by_template("thinking_budget_tokens"),
        neutral={"top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0},  # a GGUF file can carry a penalty of its own
        penalty_name="repeat_penalty",
    ),
}
# A server that is not named and whose address shows nothing is often vLLM, llama.cpp or Ollama.
_UNKNOWN = Provider(_NO_ADDRESS, {}, neutral=_VLLM_NEUTRAL | {"repeat_penalty": 1.0}, may_cut_prompts=True)


def candidates(named: str | None, url: str) -> list[Provider]:
    """Return the providers that the server may be: the one that is named or that the URL shows, or else all."""
    if named:
        return [PROVIDERS[named]]
    host_and_port = urlsplit(url).netloc
    matching = [provider for provider in PROVIDERS.values() if re.search(provider.address, host_and_port)]
    return matching[:1] or list(PROVIDERS.values())


def provider_of(named: str | None, url: str) -> Provider:
    """Return the provider that is named or that the URL shows, or else what is assumed of an unknown server."""
    first, *others = candidates(named, url)
    return _UNKNOWN if others else first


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
