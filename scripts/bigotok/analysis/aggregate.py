"""Aggregating each cell's scored items and calls into its row of the summary."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bigotok.analysis.bounds import standard_error
from bigotok.analysis.calls import complete_prices, money_spent, read_calls, steady_usage, usage_in
from bigotok.analysis.cost_rules import call_costs
from bigotok.analysis.cost_rules.base import COUNTS, Usage
from bigotok.analysis.hosting import TIME_COLUMNS, with_throughput
from bigotok.analysis.items import Rows, without_untaken
from bigotok.analysis.summary import frame_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.analysis.token_cost import with_average_tc
from bigotok.calls.prices import Price
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.scoring.method import UNITS, Filter, Measure, Method, Scoring

_SWITCHES = {"scoring": get_args(Scoring), "measure": get_args(Measure), "filter": get_args(Filter)}
_SCORE_COLUMNS = [
    "item_id", "subtask", "cluster", "gold", "options", "correct", "correct_low", "correct_high", "refused", "flag",
    "correct_by_repeat",
]  # fmt: skip
_REPLY_COLUMNS = ["answer", "latency", "calls_cut_off_thinking", "correct_by_repeat"]
_ITEM_COLUMNS = ["item_id", "cluster", *_REPLY_COLUMNS, *(f"correct_{name}" for name in _SWITCHES["scoring"])]


def summarise(
    files: Sequence[tuple[Path, Path]], prices: Mapping[str, Price] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the summary, and the sensitivity table: each cell with its scoring, measure or filter switched.

    `files` has each cell's file of scored items and its file of filtered calls. `prices` are by model. A column that
    an older file lacks is unknown.
    """
    prices = prices or {}
    scores = _read_scores([cell_file for cell_file, _ in files], prices)
    paths = Paths(files[0][1].parents[3])  # a priced cell's money also depends on the other files of its folder
    _complete_prices(paths, [rows.cell for rows in scores])
    summary_rows = []
    sensitivity_rows: list[dict[str, Any]] = []
    for rows, (cell_file, filtered_file) in zip(scores, files, strict=True):
        all_items, stamp = parquet.read(cell_file, _ITEM_COLUMNS)
        method = Method(**stamp["method"])
        all_calls = read_calls(paths, rows.cell) if rows.cell.price else parquet.read(filtered_file)[0]
        items, calls = (of_items(table, rows.ids) for table in (all_items, all_calls))
        row = summarise_cell(rows, items, calls, method)
        if judge := stamp.get("judge"):
            _add_judge(row, judge, len(all_items))
            if price := prices.get(judge["model"]):
                row.judge_cost_usd = _judges_bill(paths.judge_calls(row.id), price) / len(all_items)
        summary_rows.append(row)
        sensitivity_rows += _sensitivity_rows(row, items, calls, method)
    return frame_of(summary_rows), with_average_tc(pd.DataFrame(sensitivity_rows))


def _read_scores(cell_files: Sequence[Path], prices: Mapping[str, Price]) -> list[Rows]:
    """Return each cell's rows of the item table, with no costs, and without the items that every cell failed."""
    table = []
    for file in cell_files:
        scored, stamp = parquet.read(file, _SCORE_COLUMNS)
        cell = replace(SummaryRow.of(stamp["labels"]), left_out=0)
        cell.price = prices.get(cell.model)
        table.append(Rows.of(cell, scored))
    kept: dict[str, Rows] = {}
    for benchmark in {rows.cell.benchmark for rows in table}:
        rivals = [rows for rows in table if rows.cell.benchmark == benchmark]
        kept |= {rows.cell.id: rows for rows in without_untaken(rivals)}
    return [kept[rows.cell.id] for rows in table]


def _complete_prices(paths: Paths, cells: Sequence[SummaryRow]) -> None:
    for model in {cell.model for cell in cells if cell.price}:
        own_cells = [cell for cell in cells if cell.model == model]
        tables = [parquet.read(paths.calls(cell.id), [*TIME_COLUMNS, *COUNTS])[0] for cell in own_cells]
        complete_prices(own_cells, tables)


def of_items(table: pa.Table, item_ids: np.ndarray) -> pa.Table:
    """Return the table's rows that belong to these items."""
    return table.filter(pc.is_in(table["item_id"], pa.array(item_ids, table.schema.field("item_id").type)))


def _sensitivity_rows(row: SummaryRow, items: pa.Table, calls: pa.Table, method: Method) -> Iterator[dict[str, Any]]:
    """Yield the cell's tokens and accuracy as it was run, and then with each part of the method switched."""
    names = {"model": row.model, "benchmark": row.benchmark, "strategy": row.strategy}
    usage = usage_in(calls, method.measure, row)
    is_marked = np.asarray(calls["excluded"].is_valid())
    for switch, switched in _switched_methods(method):
        scores = np.nan_to_num(parquet.floats(items, f"correct_{switched.scoring}"))
        accuracy = row.accuracy if switched.scoring == method.scoring else 100 * scores.mean()
        tokens = sum(mean_tokens(usage, is_marked, len(items), switched))
        yield names | {"switch": switch, "tokens_total": tokens, "accuracy": accuracy} | _method_columns(switched)


def _add_judge(row: SummaryRow, judge: Mapping[str, Any], n_items: int) -> None:
    """Fill in what the judge took for each item. None of it is charged to the strategy."""
    tokens_in = math.nan if judge["tokens_in"] is None else judge["tokens_in"]
    tokens_out = math.nan if judge["tokens_out"] is None else judge["tokens_out"]
    row.judge_calls = judge["calls"] / n_items
    row.judge_tokens = (tokens_in + tokens_out) / n_items


def _judges_bill(calls_file: Path, price: Price) -> float:
    """Return what the study paid for a judge's grades of one cell."""
    calls, _ = parquet.read(calls_file, ["finish_reason", "service_tier", *TIME_COLUMNS, *COUNTS])
    judge = SummaryRow("judge", "", "")
    judge.price = with_throughput(price, [calls])
    return float(money_spent(usage_in(calls, "tokenizer", judge), calls).sum())


def summarise_cell(rows: Rows, item_table: pa.Table, call_table: pa.Table, method: Method) -> SummaryRow:
    """Return one cell's row of the summary. The filter applies to the three token means, and to no other column."""
    n_items = len(rows)
    items = item_table.to_pandas().reindex(columns=_REPLY_COLUMNS)
    calls = call_table.to_pandas().reindex(columns=["finish_reason", "excluded", "masked", "max_tokens", "tokens_out"])
    usage = steady_usage(rows.cell, item_table, call_table, method.measure)
    weights = usage.weights
    tokens_in, tokens_out = mean_tokens(usage, calls.excluded.notna().to_numpy(), n_items, method)
    costs = {rule: shares.sum() for rule, shares in call_costs(usage).items()}
    stderr, stderr_method = _stderr(rows, method)
    row = replace(
        rows.cell,
        **_method_columns(method),
        n_items=n_items,
        clusters=rows.cluster_count,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        tokens_total=tokens_in + tokens_out,
        accuracy=rows.accuracy,
        stderr=stderr,
        stderr_method=stderr_method,
        failed=100 * rows.failures.astype(bool).mean(),
        unknown=100 * rows.score.is_unknown.mean(),
        calls=weights.sum() / n_items,
        tokens_in_once=(costs["prompt_once"] - costs["output"]) / n_items,
        tokens_reasoning=(usage.counts["tokens_reasoning"] * weights).sum() / n_items,
        cost_usd=costs["money"] / n_items,
        flops=costs["flops"] / n_items,
    )
    row.spent_usd = money_spent(usage_in(call_table, method.measure, row), call_table) @ weights / n_items
    if row.is_logged:
        row.spent_usd = 0.0
    if row.price_cached_input >= 0 and (tokens_read := np.nansum(usage.counts["tokens_in"])):
        row.cached = 100 * np.nansum(usage.counts["tokens_cached"]) / tokens_read
    _add_faulty_replies(row, items, calls, weights)
    if items.latency.count() >= n_items - np.count_nonzero(rows.failures):
        row.latency_p50, row.latency_p95 = items.latency.astype(float).quantile([0.5, 0.95])
    repeats = round(1 / weights[0])
    if repeats > 1:
        _add_repeats(row, items, repeats)
    masked = int(calls.masked.sum()) if method.filter == "four_sd" else 0
    if masked:
        row.warning = f"outputs that ran to the cap ({masked}) mask the four-SD rule and stay in the token means"
    return row


def _add_faulty_replies(row: SummaryRow, items: pd.DataFrame, calls: pd.DataFrame, weights: np.ndarray) -> None:
    """Fill in how many replies were unreadable, cut off, stopped in a loop or marked by the filter."""
    row.unparsed = max(0.0, 100 * items.answer.isna().mean() - row.failed)
    row.cut_off = 100 * (calls.finish_reason == "length").mean()
    row.cut_off_thinking = 100 * items.calls_cut_off_thinking.astype(float).sum(skipna=False) / len(calls)
    row.marked = 100 * calls.excluded.notna().mean()

    looped = (calls.finish_reason == "loop").to_numpy()
    tokens_unspent = (calls.max_tokens - calls.tokens_out).to_numpy(float, na_value=np.nan)
    row.looped = 100 * looped.sum() / len(calls)
    row.loop_tokens_saved = float(np.nansum((tokens_unspent * weights)[looped])) / len(items)


def _add_repeats(row: SummaryRow, items: pd.DataFrame, repeats: int) -> None:
    """Fill in the accuracies of the worst repeat and the best."""
    scores = pd.DataFrame(list(items.correct_by_repeat.dropna()), dtype=float)  # a failed item has none
    accuracies = 100 * scores.sum() / len(items)
    row.repeats = repeats
    row.accuracy_min = accuracies.min()
    row.accuracy_max = accuracies.max()


def mean_tokens(usage: Usage, is_marked: np.ndarray, n_items: int, method: Method) -> tuple[float, float]:
    """Mean input and output tokens per item: the mean of the calls that the filter keeps, times the calls per item."""
    kept = ~is_marked | (method.filter != "four_sd")
    if not kept.any():
        return math.nan, math.nan
    usage = usage._replace(measure=method.measure)
    calls = usage.weights.sum()
    tokens_in = usage.measured("in")[kept].mean() * calls / n_items
    tokens_out = usage.measured("out")[kept].mean() * calls / n_items
    return float(tokens_in), float(tokens_out)


def _stderr(rows: Rows, method: Method) -> tuple[float, str]:
    """Return the standard error of the accuracy in points, and the name of the method that gave it."""
    scores = pd.Series(rows.score.value)
    if method.protocol == "paper":
        pooled = pooled_stderr(scores, pd.Series(rows.subtasks))
        if not math.isnan(pooled):
            return pooled, "pooled within subtasks"
    error = 100 * standard_error(rows.by_cluster(rows.score.value))
    if rows.cluster_count < len(rows):
        return error, "clustered"
    return error, "binomial" if scores.isin((0, 1)).all() else "sample"


def pooled_stderr(correct: pd.Series, subtasks: pd.Series) -> float:
    """The paper's SE, from the variance within subtasks only. NaN when every subtask has one item."""
    groups = correct.astype(float).groupby(subtasks)
    sizes = groups.size()
    n = len(correct)
    if n == len(sizes):
        return math.nan
    sum_of_squares = (sizes * groups.var(ddof=0)).sum()
    degrees_of_freedom = n - len(sizes)
    return 100 * math.sqrt(sum_of_squares / (degrees_of_freedom * n))


def _method_columns(method: Method) -> dict[str, Any]:
    return {
        "protocol": method.protocol,
        "scoring": method.scoring,
        "unit": UNITS[method.measure],
        "filter": method.filter,
    }


def _switched_methods(method: Method) -> Iterator[tuple[str, Method]]:
    """Yield the method, and each one that differs from it in a single switch, with their names."""
    yield "as run", method
    for key, values in _SWITCHES.items():
        for value in values:
            if value != getattr(method, key):
                yield f"{key}: {value}", method.model_copy(update={key: value})
