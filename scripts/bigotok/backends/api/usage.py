"""The counts in a response's `usage`. One that is missing or absurd is unknown."""

import math
from collections.abc import Mapping
from typing import Any

from bigotok.calls.completion import plausible_count
from bigotok.calls.prices import PRICED_PARTS

UNKNOWN_COUNTS: Mapping[str, Any] = dict.fromkeys(("tokens_in", "tokens_out", *PRICED_PARTS))


def read_counts(usage: Mapping[str, Any]) -> dict[str, Any]:
    """Token counts, in which input includes cache reads and writes, and output includes reasoning."""
    if usage.get("prompt_tokens") == 0:  # as a server writes that does not count
        return dict(UNKNOWN_COUNTS)
    prompt = plausible_count(usage.get("prompt_tokens"))
    output = plausible_count(usage.get("completion_tokens"))
    total = plausible_count(usage.get("total_tokens"))
    of_prompt = usage.get("prompt_tokens_details") or {}
    of_output = usage.get("completion_tokens_details") or {}
    reasoning = plausible_count(of_output.get("reasoning_tokens"))
    if prompt and total and output is not None and total > prompt + output:
        hidden = total - prompt - output  # some servers count thinking in the total alone
        output += hidden
        reasoning = reasoning or hidden
    cached = _part(of_prompt.get("cached_tokens", usage.get("prompt_cache_hit_tokens")), prompt)
    written = of_prompt.get("cache_write_tokens", usage.get("cache_creation_input_tokens"))
    return {
        "tokens_in": prompt,
        "tokens_out": output,
        "tokens_cached": cached,
        "tokens_cache_write": _part(written, prompt and prompt - (cached or 0)),
        "tokens_reasoning": _part(reasoning, output),
    }


def read_bill(usage: Mapping[str, Any]) -> float | None:
    """The US$ that a router reports for the call."""
    cost = usage.get("cost")
    return float(cost) if isinstance(cost, int | float) and 0 <= cost < math.inf else None


def _part(reported: Any, whole: int | None) -> int | None:
    count = plausible_count(reported)
    return None if count is None or whole is None else min(count, whole)
