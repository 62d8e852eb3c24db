"""Charging a cell's calls to its items, with a range for each cost that is not known."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.analysis.cost_rules import call_costs
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.analysis.items import ITEM_COLUMNS, Bounded, Rows
from bigotok.analysis.summary_row import SummaryRow
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.scoring.method import CHARS_PER_TOKEN

CALL_COLUMNS = ["item_id", "finish_reason", "max_tokens", *COUNTS]
UNCAPPED = 16  # times the default cap: how far a reply that it cut off is taken to be able to run
# How many of each count go to one of the tokens that `max_tokens` caps. It does not cap the input.
_PER_CAPPED_TOKEN = {"tokens_in": 0, "chars_in": 0, "tokens_out": 1, "chars_out": CHARS_PER_TOKEN, "cost_usd": 0}


def read_rows(paths: Paths, cell: SummaryRow) -> Rows:
    """Read a cell's rows of the item table from a results folder."""
    scored, stamp = parquet.read(paths.cell(cell.id), ITEM_COLUMNS)
    calls, _ = parquet.read(paths.filtered(cell.id), CALL_COLUMNS)
    return rows_from(cell, scored, calls, stamp["method"]["measure"])


def rows_from(cell: SummaryRow, scored: pa.Table, calls: pa.Table, measure: str) -> Rows:
    """Make a cell's rows of the item table from its scored items and its calls."""
    item_of_call = np.asarray(pc.index_in(calls["item_id"], scored["item_id"].combine_chunks()))

    def item_costs(usage: Usage) -> dict[str, np.ndarray]:
        return {rule: np.bincount(item_of_call, shares, len(scored)) for rule, shares in call_costs(usage).items()}

    usages = _possible_usages(usage_in(calls, measure, cell), calls, cell.default_cap)
    values, lows, highs, at_the_caps = map(item_costs, usages)
    costs = {rule: Bounded(values[rule], lows[rule], highs[rule], 0, at_the_caps[rule].max()) for rule in values}
    if len(calls) == len(scored):  # any chains came from one call, as with OpenAI's `n`
        shared_costs = item_costs(usages[0].of_input())
    else:
        shared_costs = {"prompt_once": values["prompt_once"] - values["output"]}
    return Rows.of(cell, scored, costs, shared_costs)


def usage_in(calls: pa.Table, measure: str, cell: SummaryRow) -> Usage:
    """Return the counts of a cell's calls. A call that the server refused without a count has cost nothing."""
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
