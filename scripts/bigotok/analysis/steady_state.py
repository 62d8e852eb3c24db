"""The cache reads and writes that a cell would have if it ran alone, in a steady stream (docs/money.md).

What a study's calls really read depends on their order: the first ones miss, and a cell reads what another has left.

A prefix's tokens are those of a hit that the server reported for it, or else an estimate from its characters. The hit
rate leaves out a job's first 16 calls, and the first with each prefix. If no call is left, it is 1 if any call hit, and
otherwise 0. Writes are what the server wrote or read, less what the steady state reads.
"""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from bigotok.analysis.cost_rules.base import Usage
from bigotok.analysis.prefixes import Prefixes, prefixes_of
from bigotok.calls.caching import WARM_STEP
from bigotok.files import parquet

# OpenAI's cache, which stands for any other as far as that one's hits do not show otherwise. Both are in tokens.
_SHORTEST_PREFIX = 1024
_BLOCK = 128
_DENSITY_SPREAD = 0.2  # by how much the tokens per character of a prompt's parts differ from the whole's, as a share
_TEMPLATE_TOKENS = 8  # allowed for what a chat template puts after the last message


def cache_matters(usage: Usage) -> bool:
    """Return whether the calls' money depends on what a cache reads or writes."""
    if not usage.price:
        return False
    has_writes = usage.price.cache_write is not None or bool(np.nansum(usage.counts["tokens_cache_write"]))
    return usage.price.cached_input is not None or has_writes


def usual_hits(tables: Iterable[pa.Table]) -> str | None:
    """Return the commonest size of a cache hit in each table of calls, as the summary lists them: "1408, 2944"."""
    commonest = set()
    for calls in tables:
        hits = parquet.floats(calls, "tokens_cached")
        is_first_chain = parquet.floats(calls, "repeats_prompt") != 1
        sizes, counts = np.unique(hits[is_first_chain & (hits > 0)], return_counts=True)
        if len(sizes):
            commonest.add(int(sizes[counts.argmax()]))
    return ", ".join(map(str, sorted(commonest))) or None


def in_steady_state(usage: Usage, calls: pa.Table, clusters: np.ndarray, models_hits: str | None) -> Usage:
    """Return the usage with the steady state's cache reads and writes.

    `clusters` has each call's, and `models_hits` are the model's `usual_hits`. Calls whose prompts are not known, as in
    some imports, keep what was reported.
    """
    is_counted = usage.counts["tokens_in"] > 0
    has_prompts = "messages" in calls.column_names and np.asarray(calls["messages"].is_valid())[is_counted].all()
    if not (usage.price and has_prompts and is_counted.any()):
        return usage
    tokens = np.nan_to_num(usage.counts["tokens_in"])
    hits = np.nan_to_num(usage.counts["tokens_cached"])
    prefixes = prefixes_of(calls, clusters)
    sizes_seen = np.unique([0, *hits, *map(int, re.findall(r"\d+", str(models_hits)))])
    cacheable = _cacheable_tokens(tokens, sizes_seen, prefixes)
    hit_rate = usage.price.cache_hit_rate
    if hit_rate is None:
        was_cold = parquet.floats(calls, "chars_warm") + WARM_STEP <= prefixes.shared  # false where it is not known
        hit_rate = _hit_rate(hits, cacheable, was_cold)
    reads = hit_rate * cacheable

    # A server that charges for writes writes all that it did not read, up to the prompt's last breakpoint.
    reported_writes = usage.counts["tokens_cache_write"]
    has_priced_writes = usage.price.cache_write is not None and not np.isnan(reported_writes).all()
    writes = np.zeros(len(tokens))
    if has_priced_writes or np.nansum(reported_writes):
        writes = (hits + np.nan_to_num(reported_writes) - reads).clip(0)
    return usage._replace(counts={**usage.counts, "tokens_cached": reads, "tokens_cache_write": writes})


def _cacheable_tokens(tokens: np.ndarray, sizes_seen: np.ndarray, prefixes: Prefixes) -> np.ndarray:
    """Return what each call reads when it hits its shared prefix.

    The prefix's tokens are estimated from its characters. A hit of about that size gives their exact number.
    """
    unshared_chars = prefixes.whole - prefixes.shared
    density, density_error, scatter = _tokens_per_unshared_char(tokens, prefixes)
    estimates = (tokens - density * unshared_chars).clip(0)
    errors = np.hypot(density_error * unshared_chars, scatter)
    shorter_parts = np.minimum(estimates, tokens - estimates)
    tolerances = np.minimum(3 * errors, 2 * _DENSITY_SPREAD * shorter_parts) + 1

    block = np.gcd.reduce([_BLOCK, *sizes_seen.astype(int)])
    nearest_seen = sizes_seen[np.searchsorted(sizes_seen, estimates + tolerances, "right") - 1]
    least = (estimates - tolerances - _TEMPLATE_TOKENS) // block * block
    cacheable = np.where(nearest_seen >= least, nearest_seen, estimates // block * block)
    has_short_hits = ((sizes_seen > 0) & (sizes_seen < _SHORTEST_PREFIX)).any()
    return np.where(has_short_hits | (cacheable >= _SHORTEST_PREFIX), np.minimum(cacheable, tokens), 0)


def _tokens_per_unshared_char(tokens: np.ndarray, prefixes: Prefixes) -> tuple[float, float, float]:
    """Return the tokens that a character adds after the shared prefix, its standard error, and the calls' scatter.

    It is the slope of a regression, drawn towards the whole prompts' ratio as far as their lengths do not vary.
    """
    is_counted = tokens > 0
    tokens = tokens[is_counted]
    whole = prefixes.whole[is_counted]
    shared = prefixes.shared[is_counted]
    overall = min(1.0, tokens.sum() / whole.sum())  # any more tokens are in what the messages lack, such as tools
    prior_precision = (_DENSITY_SPREAD * overall) ** -2

    # Take out what the shared prefix explains, and what is the same in all calls, such as tools.
    controls = np.column_stack([np.ones(len(shared)), shared - shared.mean()])
    pairs = np.column_stack([whole - shared, tokens])
    chars, counts = (pairs - controls @ np.linalg.lstsq(controls, pairs)[0]).T
    spread = chars @ chars
    degrees_of_freedom = len(tokens) - 3
    if spread < 1 or degrees_of_freedom < 3:
        return overall, prior_precision**-0.5, 0.0
    slope = chars @ counts / spread
    variance = max(((counts - slope * chars) ** 2).sum() / degrees_of_freedom, 1 / 12)  # a count is rounded
    precision = prior_precision + spread / variance
    density = (prior_precision * overall + spread / variance * slope) / precision
    return max(0, density), precision**-0.5, variance**0.5


def _hit_rate(hits: np.ndarray, cacheable: np.ndarray, was_cold: np.ndarray) -> float:
    """Return the share of the cacheable tokens that were read, in the calls that met a warm cache.

    A cache may take a while to fill, so the calls before the first hit count only if they are the greater part.
    """
    warm = np.flatnonzero((cacheable > 0) & ~was_cold)
    if not len(warm):
        return float(hits.any())
    first_hit = int(np.argmax(hits[warm] > 0))
    if first_hit <= len(warm) / 2:
        warm = warm[first_hit:]
    return float(np.minimum(hits, cacheable)[warm].sum() / cacheable[warm].sum())
