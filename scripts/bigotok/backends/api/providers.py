"""How each provider is asked to think. docs/providers.md says what each fact was checked against."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

Fields = Mapping[str, Any]  # of a request, with "BUDGET" for a number of tokens


class Provider(NamedTuple):
    address: str  # a pattern for its host and port
    thinking: Mapping[str, Fields]  # for `on`, `off` and `budget`, where it has a way to say them
    always: Fields | None = None
    neutral: Fields | None = None  # switch off the samplers for which the server has defaults of its own
    takes_effort: bool = True


def _by_effort(on: str = "medium", **more: Fields) -> dict[str, Fields]:
    return {"on": {"reasoning_effort": on}, "off": {"reasoning_effort": "none"}, **more}


def _by_template(budget: str) -> dict[str, Fields]:
    on, off = ({"chat_template_kwargs": {"enable_thinking": state}} for state in (True, False))
    return {"on": on, "off": off, "budget": on | {budget: "BUDGET"}}


_ENABLED, _DISABLED = ({"thinking": {"type": state}} for state in ("enabled", "disabled"))
# vLLM fills these in from the model's generation_config.json when a request lacks them.
_VLLM_NEUTRAL = {
    "top_k": -1,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
}
# An unknown server is tried in this order, for as long as it refuses the fields.
PROVIDERS = {
    "vllm": Provider("(?!)", _by_template("thinking_token_budget"), neutral=_VLLM_NEUTRAL),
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
    "llama.cpp": Provider("(?!)", _by_template("thinking_budget_tokens"), neutral={"top_k": 0, "min_p": 0.0}),
}


def candidates(named: str | None, url: str) -> list[Provider]:
    """The provider that is named, or that the address shows; or else all of them."""
    if named:
        return [PROVIDERS[named]]
    known = [each for each in PROVIDERS.values() if re.search(each.address, urlsplit(url).netloc)]
    return known or [each._replace(always=None) for each in PROVIDERS.values()]


def thinking_fields(ways: Mapping[Any, Fields], think: int) -> dict[str, Any] | None:
    """The fields that switch thinking off (0), on (below 0) or give it a budget; None if there is no way."""
    way = ways.get("off" if not think else "on" if think < 0 else "budget")
    return None if way is None else dict(json.loads(json.dumps(way).replace('"BUDGET"', str(think))))
