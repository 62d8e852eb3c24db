"""Aggregating each cell's scored items and calls into its row of the summary."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from bigotok.analysis.cautions import RETRY
from bigotok.analysis.chance import chance
from bigotok.analysis.cost_rules import call_costs
from bigotok.analysis.cost_rules.base import Usage
from bigotok.analysis.costs import usage_of
from bigotok.analysis.summary import SummaryRow, frame_of
from bigotok.analysis.token_cost import with_average_tc
from bigotok.benchmarks.dataset import NO_REFERENCE
from bigotok.calls.prices import PRICED_PARTS, Price
from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.files.paths import CELL
from bigotok.scoring import outliers
from bigotok.scoring.method import UNITS, Filter, Measure, Method, Scoring

_SWITCHES = {"scoring": get_args(Scoring), "measure": get_args(Measure), "filter": get_args(Filter)}
_ITEM_COLUMNS = [
    "item_id",
    "subtask",
    "gold",
    "options",
    "answer",
    "latency",
    "calls_cut_off_thinking",
    "correct_by_repeat",
    *(f"correct_{name}" for name in _SWITCHES["scoring"]),
]
_CALL_COLUMNS = [name for name in outliers.SCHEMA.names if name != "call"]

_Unscored = Mapping[tuple[str, str], Mapping[str, str]]  # by model and benchmark, why each item lacks a score

_NO_GRADE = "the judge gave no grade"
_CURES = {
    _NO_GRADE: "See its replies under judge/, and raise its max_tokens or choose another",
    NO_REFERENCE: "See that cell's replies under calls/, and check the benchmark's `kind` and `labels`",
}
log = logging.getLogger(__name__)


class _StoredCell(NamedTuple):
    """What a cell's two files hold, without the items that are left out."""

    stamp: Mapping[str, Any]
    items: pd.DataFrame
    calls: pd.DataFrame
    n_all_items: int  # with those that are left out
    left_out: Mapping[str, str]  # by item id, the reason


def summarise(
    files: Sequence[tuple[Path, Path]], prices: Mapping[str, Price] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the summary, and the sensitivity table: each cell with its scoring, measure or filter switched.

    `files` has each cell's file of scored items and its file of filtered calls. `prices` are by model. A column that
    an older file lacks is unknown. An item that has no score in one of a model's cells on a benchmark is left out of
    them all, so that they are compared on the same items. A cell in which most items have none is left out itself.
    """
    unscored, unusable = _find_unscored(cell_file for cell_file, _ in files)
    if len(unusable) == len(files):
        first_message = next(iter(unusable.values()))
        raise BigotokError(f"no cell has a score for most of its items. {first_message}")
    for message in unusable.values():
        log.warning(message)

    rows = []
    sensitivity_rows: list[dict[str, Any]] = []
    for cell_file, filtered_file in files:
        if cell_file in unusable:
            continue
        cell = _read_cell(cell_file, filtered_file, unscored)
        method = Method(**cell.stamp["method"])
        rows.append(_summary_row(cell, method, prices or {}))
        sensitivity_rows += _sensitivity_rows(cell, method)
    return frame_of(rows), with_average_tc(pd.DataFrame(sensitivity_rows))


def _read_cell(cell_file: Path, filtered_file: Path, unscored: _Unscored) -> _StoredCell:
    item_table, stamp = parquet.read(cell_file, _ITEM_COLUMNS)
    items = item_table.to_pandas().reindex(columns=_ITEM_COLUMNS)
    call_table, _ = parquet.read(filtered_file, _CALL_COLUMNS)
    calls = call_table.to_pandas().reindex(columns=_CALL_COLUMNS)

    left_out = unscored[stamp["labels"]["model"], stamp["labels"]["benchmark"]]
    if left_out:
        items = items[~items.item_id.isin(list(left_out))]
        calls = calls[~calls.item_id.isin(list(left_out))]
    if items.empty:
        raise BigotokError(f"{cell_file}: no item has a score in all of this model's cells: {_listed(left_out)}.")
    return _StoredCell(stamp, items, calls, len(item_table), left_out)


def _summary_row(cell: _StoredCell, method: Method, prices: Mapping[str, Price]) -> SummaryRow:
    labels = cell.stamp["labels"]
    row = summarise_cell(labels, cell.items, cell.calls, method, prices.get(labels["model"]))
    row.left_out = len(cell.left_out)
    row.left_out_why = _listed(cell.left_out) or None
    if judge := cell.stamp.get("judge"):
        _add_judge(row, judge, cell.n_all_items, prices.get(judge["model"]))
    return row


def _sensitivity_rows(cell: _StoredCell, method: Method) -> Iterator[dict[str, Any]]:
    """Yield the cell's tokens and accuracy as it was run, and then with each part of the method switched."""
    names = {key: cell.stamp["labels"][key] for key in ("model", "benchmark", "strategy")}
    usage = usage_of(cell.calls, method.measure)
    for switch, switched_method in _switched_methods(method):
        correct = cell.items[f"correct_{switched_method.scoring}"].astype(float)
        tokens = sum(mean_tokens(usage, cell.calls.excluded, len(cell.items), switched_method))
        result = {"switch": switch, "tokens_total": tokens, "accuracy": 100 * correct.mean()}
        yield names | result | _method_columns(switched_method)


def _find_unscored(cell_files: Iterable[Path]) -> tuple[_Unscored, dict[Path, str]]:
    """Return the items that lack a score, and a message for each cell that is unusable because most of its items do."""
    unscored = defaultdict[tuple[str, str], dict[str, str]](dict)
    unusable = {}
    for file in cell_files:
        table, stamp = parquet.read(file, ["item_id", "correct", "refused", "flag"])
        labels = stamp["labels"]
        lacking = table.filter(table["correct"].is_null()).to_pylist()
        reasons = {item["item_id"]: _why_unscored(item) for item in lacking}
        if 2 * len(reasons) > len(table):
            unusable[file] = _unusable_message(CELL.format(**labels), reasons)
        else:
            unscored[labels["model"], labels["benchmark"]] |= reasons
    return unscored, unusable


def _unusable_message(cell_id: str, reasons: Mapping[str, str]) -> str:
    cure = next((cure for reason, cure in _CURES.items() if reason in reasons.values()), RETRY)
    return f"{cell_id} is left out, as {len(reasons)} of its items have no score: {_listed(reasons, 1)}. {cure}."


def _why_unscored(item: Mapping[str, Any]) -> str:
    if item.get("refused"):
        return f"refused as {item['refused']}"
    return NO_REFERENCE if NO_REFERENCE in (item["flag"] or "") else _NO_GRADE


def _listed(reasons: Mapping[str, str], most: int = 5) -> str:
    """The first few items, each with the reason why it has no score."""
    parts = [f"item {item}, {reason.rstrip('.')}" for item, reason in list(reasons.items())[:most]]
    if len(reasons) > most:
        parts.append("...")
    return "; ".join(parts)


def _add_judge(row: SummaryRow, judge: Mapping[str, Any], n_items: int, price: Price | None) -> None:
    """Fill in what the judge took for each item. None of it is charged to the strategy."""
    tokens_in = math.nan if judge["tokens_in"] is None else judge["tokens_in"]
    tokens_out = math.nan if judge["tokens_out"] is None else judge["tokens_out"]
    row.judge_calls = judge["calls"] / n_items
    row.judge_tokens = (tokens_in + tokens_out) / n_items
    priced_parts = [judge.get(name) or 0 for name in PRICED_PARTS]
    row.judge_cost_usd = price.cost(tokens_in, tokens_out, *priced_parts) / n_items if price else math.nan


def summarise_cell(
    labels: Mapping[str, Any], items: pd.DataFrame, calls: pd.DataFrame, method: Method, price: Price | None = None
) -> SummaryRow:
    """Return one cell's row of the summary. The filter applies to the three token means, and to no other column."""
    n_items = len(items)
    correct = items[f"correct_{method.scoring}"].astype(float)
    stderr, stderr_method = _stderr(correct, items.subtask, method)
    usage = usage_of(calls, method.measure, price)._replace(active_parameters=labels.get("active_parameters"))
    weights = usage.weights
    tokens_in, tokens_out = mean_tokens(usage, calls.excluded, n_items, method)
    costs = {rule: shares.sum() for rule, shares in call_costs(usage).items()}
    row = SummaryRow(
        **{"chance": chance(items), **labels, **_method_columns(method)},
        n_items=n_items,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        tokens_total=tokens_in + tokens_out,
        accuracy=100 * correct.mean(),
        stderr=stderr,
        stderr_method=stderr_method,
        calls=weights.sum() / n_items,
        tokens_in_once=(costs["prompt_once"] - costs["output"]) / n_items,
        tokens_reasoning=(usage.counts["tokens_reasoning"] * weights).sum() / n_items,
        cost_usd=costs["money"] / n_items,
        flops=costs["flops"] / n_items,
    )
    row.price = price
    _add_faulty_replies(row, items, calls, weights)
    if items.latency.notna().all():
        row.latency_p50, row.latency_p95 = items.latency.quantile([0.5, 0.95])
    repeats = round(1 / weights[0])
    if repeats > 1:
        _add_repeats(row, items, repeats)
    masked = int(calls.masked.sum()) if method.filter == "four_sd" else 0
    if masked:
        row.warning = f"outputs that ran to the cap ({masked}) mask the four-SD rule and stay in the token means"
    return row


def _add_faulty_replies(row: SummaryRow, items: pd.DataFrame, calls: pd.DataFrame, weights: np.ndarray) -> None:
    """Fill in how many replies were unreadable, cut off, stopped in a loop or marked by the filter."""
    row.unparsed = 100 * items.answer.isna().mean()
    row.cut_off = 100 * (calls.finish_reason == "length").mean()
    row.cut_off_thinking = 100 * items.calls_cut_off_thinking.astype(float).sum(skipna=False) / len(calls)
    row.marked = 100 * calls.excluded.notna().mean()

    looped = (calls.finish_reason == "loop").to_numpy()
    tokens_unspent = (calls.max_tokens - calls.tokens_out).to_numpy(float, na_value=np.nan)
    row.looped = 100 * looped.sum() / len(calls)
    row.loop_tokens_saved = float(np.nansum((tokens_unspent * weights)[looped])) / len(items)


def _add_repeats(row: SummaryRow, items: pd.DataFrame, repeats: int) -> None:
    """Fill in the accuracies of the worst repeat and the best."""
    accuracies = 100 * pd.DataFrame(list(items.correct_by_repeat)).mean()
    row.repeats = repeats
    row.accuracy_min = accuracies.min()
    row.accuracy_max = accuracies.max()


def mean_tokens(usage: Usage, excluded: pd.Series, n_items: int, method: Method) -> tuple[float, float]:
    """Mean input and output tokens per item: the mean of the calls that the filter keeps, times the calls per item."""
    kept = excluded.isna().to_numpy() | (method.filter != "four_sd")
    if not kept.any():
        return math.nan, math.nan
    usage = usage._replace(measure=method.measure)
    calls = usage.weights.sum()
    tokens_in = usage.measured("in")[kept].mean() * calls / n_items
    tokens_out = usage.measured("out")[kept].mean() * calls / n_items
    return float(tokens_in), float(tokens_out)


def _stderr(correct: pd.Series, subtasks: pd.Series, method: Method) -> tuple[float, str]:
    """Return the standard error of the accuracy, and the name of the method that gave it."""
    if method.protocol == "paper":
        pooled = pooled_stderr(correct, subtasks)
        if not math.isnan(pooled):
            return pooled, "pooled within subtasks"
    is_right_or_wrong = correct.isin((0, 1)).all()
    return sample_stderr(correct), "binomial" if is_right_or_wrong else "sample"


def sample_stderr(correct: pd.Series) -> float:
    """The standard error of the accuracy, in percentage points. NaN for one item."""
    return 100 * math.sqrt(correct.astype(float).var() / len(correct))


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


def _method_columns(method: Method) -> dict[str, str]:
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
