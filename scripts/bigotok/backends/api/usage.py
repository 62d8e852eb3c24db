"""The counts in a response's `usage`. One that is missing or absurd is unknown."""

import math
from collections.abc import Mapping
from typing import Any

from bigotok.calls.completion import plausible_count
from bigotok.calls.prices import PRICED_PARTS

UNKNOWN_COUNTS: Mapping[str, Any] = dict.fromkeys(("tokens_in", "tokens_out", *PRICED_PARTS))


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
    if prompt and total and output is not None and total > prompt + output:
        hidden = total - prompt - output  # some servers count thinking in the total alone
        output += hidden
        reasoning = reasoning or hidden
    cache_reads = prompt_details.get("cached_tokens", usage.get("prompt_cache_hit_tokens"))
    cache_writes = prompt_details.get("cache_write_tokens", usage.get("cache_creation_input_tokens"))
    cached = _part_of(cache_reads, prompt)
    uncached = None if prompt is None else prompt - (cached or 0)
    return {
        "tokens_in": prompt,
        "tokens_out": output,
        "tokens_cached": cached,
        "tokens_cache_write": _part_of(cache_writes, uncached),
        "tokens_reasoning": _part_of(reasoning, output),
    }


def read_prompt_length(usage: Mapping[str, Any]) -> int | None:
    """Return the most tokens that the server may have read. A gateway may count its cache's outside `prompt_tokens`."""
    prompt = plausible_count(usage.get("prompt_tokens"))
    if not prompt:
        return None
    cache_counts = (usage.get(name) for name in ("cache_read_input_tokens", "cache_creation_input_tokens"))
    return prompt + sum(plausible_count(count) or 0 for count in cache_counts)


def read_bill(usage: Mapping[str, Any]) -> float | None:
    """Return the US$ that a router reports for the call, or None if it reports no plausible amount."""
    cost = usage.get("cost")
    return float(cost) if isinstance(cost, int | float) and 0 <= cost < math.inf else None


def _part_of(reported: Any, whole: int | None) -> int | None:
    """Return a count that is a part of another, at most as large as that. None if either is unknown."""
    count = plausible_count(reported)
    return None if count is None or whole is None else min(count, whole)
