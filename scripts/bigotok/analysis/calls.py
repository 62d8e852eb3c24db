"""Charging a cell's calls to its items, with a range for each cost that is not known."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.analysis.cost_rules import RULES, call_costs
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.analysis.hosting import with_throughput
from bigotok.analysis.items import ITEM_COLUMNS, VARIATION_COLUMNS, Bounded, Rows, clusters_of
from bigotok.analysis.steady_state import cache_matters, in_steady_state, usual_hits
from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.prices import FLEX_SHARE, WRITE_MARKUP
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.scoring.method import CHARS_PER_TOKEN

CALL_COLUMNS = ["item_id", "finish_reason", "max_tokens", *COUNTS]
CACHE_COLUMNS = ["messages", "repeat", "chars_warm"]  # of the calls, which the filtered calls lack
UNCAPPED = 16  # times the default cap: how far a reply that it cut off is taken to be able to run
# How many of each count go to one of the tokens that `max_tokens` caps. It does not cap the input.
_PER_CAPPED_TOKEN = {"tokens_in": 0, "chars_in": 0, "tokens_out": 1, "chars_out": CHARS_PER_TOKEN, "cost_usd": 0}


def read_rows(paths: Paths, cell: SummaryRow) -> Rows:
    """Read a cell's rows of the item table from a results folder."""
    scored, stamp = parquet.read(paths.cell(cell.id), ITEM_COLUMNS)
    return rows_from(cell, scored, read_calls(paths, cell), stamp["method"]["measure"])


def read_calls(paths: Paths, cell: SummaryRow) -> pa.Table:
    """Read a cell's filtered calls, with what else their money and their variations depend on."""
    filtered, _ = parquet.read(paths.filtered(cell.id))
    if not cell.price and cell.variations == 1:
        return filtered
    has_cache = cell.price and cache_matters(usage_in(filtered, "tokenizer", cell))
    if not (has_cache or paths.calls(cell.id).exists()):  # a gate's baseline need not keep its replies
        return filtered
    further, _ = parquet.read(paths.calls(cell.id), ["service_tier", *(CACHE_COLUMNS if has_cache else ["repeat"])])
    return joined(filtered, further)


def joined(filtered: pa.Table, calls: pa.Table) -> pa.Table:
    """Return the filtered calls with the further columns of the calls that they were made from."""
    return pa.table({name: table[name] for table in (calls, filtered) for name in table.column_names})


def rows_from(cell: SummaryRow, scored: pa.Table, calls: pa.Table, measure: str) -> Rows:
    """Make a cell's rows of the item table from its scored items and its calls."""
    item_of_call = np.asarray(pc.index_in(calls["item_id"], scored["item_id"].combine_chunks()))

    def item_costs(usage: Usage) -> dict[str, np.ndarray]:
        return {rule: np.bincount(item_of_call, shares, len(scored)) for rule, shares in call_costs(usage).items()}

    usage = steady_usage(cell, scored, calls, measure)
    usages = _possible_usages(usage, calls, cell.default_cap)
    values, lows, highs, at_the_caps = map(item_costs, usages)
    costs = {rule: Bounded(values[rule], lows[rule], highs[rule], 0, at_the_caps[rule].max()) for rule in values}
    if len(calls) == len(scored):  # any chains came from one call, as with OpenAI's `n`
        shared_costs = item_costs(usages[0].of_input())
    else:
        shared_costs = {"prompt_once": values["prompt_once"] - values["output"]}
        shared_costs["money"] = np.bincount(item_of_call, _first_chains_surplus(usages[0]), len(scored))
    if cell.variations > 1 and "repeat" in calls.column_names:
        tokens = call_costs(usages[0])["total"]
        scored = _with_variations(scored, int(cell.variations), tokens, item_of_call, np.asarray(calls["repeat"]))
    return Rows.of(cell, scored, costs, shared_costs)


def _with_variations(
    scored: pa.Table, count: int, tokens: np.ndarray, item_of_call: np.ndarray, repeat_of_call: np.ndarray
) -> pa.Table:
    """Add each item's score and tokens in each variation. The repeats take the variations in turn."""
    repeats = count * math.ceil((repeat_of_call.max() + 1) / count)
    runs = [scores or [0] * repeats for scores in scored["correct_by_repeat"].to_pylist()]  # a failed item has none
    scores = np.array(runs, float).reshape(len(scored), -1, count).mean(axis=1)
    places = item_of_call * count + repeat_of_call % count
    tokens = count * np.bincount(places, tokens, len(scored) * count).reshape(-1, count)
    for name, values in zip(VARIATION_COLUMNS, (scores, tokens), strict=True):
        scored = scored.append_column(name, pa.array(list(values)))
    return scored


def complete_prices(cells: Sequence[SummaryRow], tables: Sequence[pa.Table]) -> None:
    """Fill in what one model's calls show of its throughput and its cache. `tables` have those of all of its cells.

    One cell's own may not show it, since that cell may have read all of its prompts from another's cache.
    """
    price = with_throughput(cells[0].price, tables)
    has_writes = any(np.nansum(parquet.floats(calls, "tokens_cache_write")) for calls in tables)
    if price and price.input and price.cache_write is None and has_writes:
        price = price.model_copy(update={"cache_write": WRITE_MARKUP * price.input})
    hits = usual_hits(tables) if price else None
    for cell in cells:
        cell.price = price
        cell.usual_hits = hits


def steady_usage(cell: SummaryRow, scored: pa.Table, calls: pa.Table, measure: str) -> Usage:
    """Return the counts of a cell's calls as production would have them. `scored` has their items."""
    usage = usage_in(calls, measure, cell)
    if not cache_matters(usage):
        return usage
    item_of_call = np.asarray(pc.index_in(calls["item_id"], scored["item_id"].combine_chunks()))
    return in_steady_state(usage, calls, clusters_of(scored)[item_of_call], cell.usual_hits)


def money_spent(usage: Usage, calls: pa.Table) -> np.ndarray:
    """Return what the study paid for each call, by the usage and the tier that were reported."""
    is_flex = np.zeros(len(calls), bool)
    if "service_tier" in calls.column_names:
        is_flex = np.asarray(pc.equal(calls["service_tier"], "flex").fill_null(False))
    return np.asarray(RULES["money"].of_calls(usage) * np.where(is_flex, FLEX_SHARE, 1))


def _first_chains_surplus(usage: Usage) -> np.ndarray:
    """Return what each vote's first chain pays for its input beyond the next, which can read it from the cache."""
    input_costs = RULES["money"].of_calls(usage.of_input()) * usage.weights
    is_resent = usage.counts["repeats_prompt"] == 1
    is_first_chain = ~is_resent & np.roll(is_resent, -1)
    return np.where(is_first_chain, input_costs - np.roll(input_costs, -1), 0)


def usage_in(calls: pa.Table, measure: str, cell: SummaryRow) -> Usage:
    """Return the counts of a cell's calls, as reported. A call that was refused without a count has cost nothing."""
    counts = {name: parquet.floats(calls, name) for name in COUNTS}
    is_refused = _ends_in(calls, "refused")
    for name in _PER_CAPPED_TOKEN:
        if not np.isnan(counts[name]).all():
            counts[name] = np.where(is_refused & np.isnan(counts[name]), 0, counts[name])
    counts["chars_out"] = np.where(is_refused, 0, counts["chars_out"])  # its text is the server's reason
    return Usage(counts, measure, cell.price, cell.active_parameters)


def _possible_usages(usage: Usage, calls: pa.Table, default_cap: float) -> list[Usage]:
    """Return the usage as it stands, at its least, at its most, and as it would be if every reply ran to its cap.

    A count that is missing stands at the mean of the others. It is at least 0, and at most the call's cap or the
    highest of the others. If no call has the count, it stays NaN.
    """
    caps = np.nan_to_num(parquet.floats(calls, "max_tokens"))
    is_cut_by_default = _ends_in(calls, "length") & (caps == default_cap)
    values, lows, highs, at_the_caps = (dict(usage.counts) for _ in range(4))
    for name, per_token in _PER_CAPPED_TOKEN.items():
        counts = usage.counts[name]
        is_missing = np.isnan(counts)
        if is_missing.all():
            continue
        values[name] = np.where(is_missing, np.nanmean(counts), counts)
        lows[name] = np.where(is_missing, 0, counts)
        highs[name] = np.where(is_missing, np.maximum(np.nanmax(counts), caps * per_token), counts)
        highs[name] = np.maximum(highs[name], is_cut_by_default * UNCAPPED * caps * per_token)
        at_the_caps[name] = np.maximum(highs[name], caps * per_token)
    return [usage._replace(counts=counts) for counts in (values, lows, highs, at_the_caps)]


def _ends_in(calls: pa.Table, finish_reason: str) -> np.ndarray:
    return np.asarray(pc.equal(calls["finish_reason"], finish_reason).fill_null(False))
