"""The counts in a response's `usage`. One that is missing, absurd or at odds with the others is unknown."""

import math
from collections.abc import Mapping
from typing import Any

from bigotok.calls.completion import plausible_count
from bigotok.calls.prices import PRICED_PARTS

UNKNOWN_COUNTS: Mapping[str, Any] = dict.fromkeys(("tokens_in", "tokens_out", *PRICED_PARTS))
_CACHE_READS = ("prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens")  # DeepSeek, Kimi, Anthropic


def read_counts(usage: Mapping[str, Any]) -> dict[str, Any]:
    """Return the token counts, in which input includes cache reads and writes, and output includes reasoning."""
    if usage.get("prompt_tokens") == 0:  # a server that does not count tokens writes zeros
        return dict(UNKNOWN_COUNTS)
    prompt = plausible_count(usage.get("prompt_tokens"))
    output = plausible_count(usage.get("completion_tokens"))
    total = plausible_count(usage.get("total_tokens"))
    prompt_details = usage.get("prompt_tokens_details") or {}
    output_details = usage.get("completion_tokens_details") or {}
    reasoning = plausible_count(output_details.get("reasoning_tokens"))
    reads = _first_count(prompt_details.get("cached_tokens"), *map(usage.get, _CACHE_READS))
    writes = _first_count(prompt_details.get("cache_write_tokens"), usage.get("cache_creation_input_tokens"))

    excess = total - prompt - output if total and prompt and output is not None else 0
    gateway_cache = _gateway_cache(usage)
    if prompt and gateway_cache and (excess == gateway_cache or (gateway_cache > prompt and not excess)):
        prompt += gateway_cache
    elif excess > 0 and output is not None and not gateway_cache and reasoning in (None, 0, excess):
        output += excess  # some servers count thinking in the total alone
        reasoning = excess
    elif excess:
        return dict(UNKNOWN_COUNTS)

    counts = dict(UNKNOWN_COUNTS)
    if prompt is not None and (reads or 0) + (writes or 0) <= prompt:
        counts |= {"tokens_in": prompt, "tokens_cached": reads, "tokens_cache_write": writes}
    if output is not None and (reasoning or 0) <= output:
        counts |= {"tokens_out": output, "tokens_reasoning": reasoning}
    return counts


def read_prompt_length(usage: Mapping[str, Any]) -> int | None:
    """Return the most tokens that the server may have read. A gateway may count its cache's outside `prompt_tokens`."""
    prompt = plausible_count(usage.get("prompt_tokens"))
    return prompt + _gateway_cache(usage) if prompt else None


def read_bill(usage: Mapping[str, Any]) -> float | None:
    """Return the US$ that a router reports for the call, or None if it reports no plausible amount.

    With the user's own key, OpenRouter's `cost` is only its fee, and the provider's bill comes on top.
    """
    amounts = [usage.get("cost")]
    if usage.get("is_byok"):
        details = usage.get("cost_details")
        amounts.append(details.get("upstream_inference_cost") if isinstance(details, Mapping) else None)
    plausible = [amount for amount in amounts if isinstance(amount, int | float) and 0 <= amount < math.inf]
    return float(sum(plausible)) if len(plausible) == len(amounts) else None


def _gateway_cache(usage: Mapping[str, Any]) -> int:
    """Return the cache's reads and writes under Anthropic's names, which may be inside `prompt_tokens` or not."""
    names = ("cache_read_input_tokens", "cache_creation_input_tokens")
    return sum(plausible_count(usage.get(name)) or 0 for name in names)


def _first_count(*reported: Any) -> int | None:
    """Return the first count that is above zero, or else 0 if one is that. A gateway fills unused fields with 0."""
    counts = [count for count in map(plausible_count, reported) if count is not None]
    return next(filter(None, counts), 0) if counts else None
