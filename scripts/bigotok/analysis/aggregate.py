"""Aggregating each cell's scored items and calls into its row of the summary."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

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

_NO_GRADE = "the judge gave no grade"
_CURES = {
    _NO_GRADE: "See its replies under judge/, and raise its max_tokens or choose another",
    NO_REFERENCE: "See that cell's replies under calls/, and check the benchmark's `kind` and `labels`",
}
log = logging.getLogger(__name__)


def summarise(
    files: Sequence[tuple[Path, Path]], prices: Mapping[str, Price] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the summary, and the sensitivity table: each cell with its scoring, measure or filter switched.

    `prices` are by model. A column that an older file lacks is unknown. An item that has no score in one of a
    model's cells on a benchmark is left out of them all, so that they are compared on the same items. A cell in
    which most items have none is left out itself.
    """
    rows = []
    switched = []
    (unscored, unusable) = _unscored(cell_file for cell_file, _ in files)
    if len(unusable) == len(files):
        raise BigotokError(f"no cell has a score for most of its items. {next(iter(unusable.values()))}")
    for why in unusable.values():
        log.warning(why)
    for cell_file, filtered_file in (pair for pair in files if pair[0] not in unusable):
        table, stamp = parquet.read(cell_file, _ITEM_COLUMNS)
        items = table.to_pandas().reindex(columns=_ITEM_COLUMNS)
        calls = parquet.read(filtered_file, _CALL_COLUMNS)[0].to_pandas().reindex(columns=_CALL_COLUMNS)
        method = Method(**stamp["method"])
        price = (prices or {}).get(stamp["labels"]["model"])
        total = len(items)
        left_out = unscored[stamp["labels"]["model"], stamp["labels"]["benchmark"]]
        if left_out:
            items = items[~items.item_id.isin(list(left_out))]
            calls = calls[~calls.item_id.isin(list(left_out))]
        if items.empty:
            raise BigotokError(f"{cell_file}: no item has a score in all of this model's cells: {_listed(left_out)}.")
        rows.append(row := summarise_cell(stamp["labels"], items, calls, method, price))
        row.left_out = len(left_out)
        row.left_out_why = _listed(left_out) or None
        if judge := stamp.get("judge"):
            _add_judge(row, judge, total, (prices or {}).get(judge["model"]))
        usage = usage_of(calls, method.measure)
        for switch, other in _switched(method):
            correct = items[f"correct_{other.scoring}"].astype(float)
            tokens = sum(mean_tokens(usage, calls.excluded, len(items), other))
            result = {"switch": switch, "tokens_total": tokens, "accuracy": 100 * correct.mean()}
            switched.append(
                {key: stamp["labels"][key] for key in ("model", "benchmark", "strategy")} | result | _labels(other)
            )
    return frame_of(rows), with_average_tc(pd.DataFrame(switched))


def _unscored(cell_files: Iterable[Path]) -> tuple[dict[tuple[str, str], dict[str, str]], dict[Path, str]]:
    """For each model and benchmark, why items lack a score; and for each cell in which most do, a message."""
    unscored = defaultdict[tuple[str, str], dict[str, str]](dict)
    unusable = {}
    for file in cell_files:
        table, stamp = parquet.read(file, ["item_id", "correct", "refused", "flag"])
        labels = stamp["labels"]
        lacking = table.filter(table["correct"].is_null()).to_pylist()
        own = {row["item_id"]: _why_unscored(row) for row in lacking}
        if 2 * len(own) <= len(table):
            unscored[labels["model"], labels["benchmark"]] |= own
            continue
        cure = next((cure for reason, cure in _CURES.items() if reason in own.values()), RETRY)
        unusable[file] = (
            f"{CELL.format(**labels)} is left out, as {len(own)} of its items have no score: {_listed(own, 1)}. {cure}."
        )
    return unscored, unusable


def _why_unscored(item: Mapping[str, Any]) -> str:
    if item.get("refused"):
        return f"refused as {item['refused']}"
    return NO_REFERENCE if NO_REFERENCE in (item["flag"] or "") else _NO_GRADE


def _listed(reasons: Mapping[str, str], most: int = 5) -> str:
    return "; ".join(
        [
            *(f"item {item}, {why.rstrip('.')}" for item, why in list(reasons.items())[:most]),
            *["..."] * (len(reasons) > most),
        ]
    )


def _add_judge(row: SummaryRow, judge: Mapping[str, Any], items: int, price: Price | None) -> None:
    """Fill in what the judge took for each item. None of it is charged to the strategy."""
    tokens_in, tokens_out = (math.nan if judge[side] is None else judge[side] for side in ("tokens_in", "tokens_out"))
    row.judge_calls = judge["calls"] / items
    row.judge_tokens = (tokens_in + tokens_out) / items
    parts = [judge.get(name) or 0 for name in PRICED_PARTS]
    row.judge_cost_usd = price.cost(tokens_in, tokens_out, *parts) / items if price else math.nan


def summarise_cell(
    labels: Mapping[str, Any], items: pd.DataFrame, calls: pd.DataFrame, method: Method, price: Price | None = None
) -> SummaryRow:
    """One cell's row. The filter applies to the three token means, and to no other column."""
    correct = items[f"correct_{method.scoring}"].astype(float)
    usage = usage_of(calls, method.measure, price)._replace(active_parameters=labels.get("active_parameters"))
    weights = usage.weights
    tokens_in, tokens_out = mean_tokens(usage, calls.excluded, len(items), method)
    pooled = pooled_stderr(correct, items.subtask) if method.protocol == "paper" else math.nan
    looped = (calls.finish_reason == "loop").to_numpy()
    tokens_unspent = (calls.max_tokens - calls.tokens_out).to_numpy(float, na_value=np.nan)
    costs = {rule: shares.sum() for rule, shares in call_costs(usage).items()}
    row = SummaryRow(
        **{"chance": chance(items), **labels, **_labels(method)},
        n_items=len(items),
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        tokens_total=tokens_in + tokens_out,
        accuracy=100 * correct.mean(),
        stderr=sample_stderr(correct) if math.isnan(pooled) else pooled,
        stderr_method=("binomial" if correct.isin((0, 1)).all() else "sample")
        if math.isnan(pooled)
        else "pooled within subtasks",
        calls=weights.sum() / len(items),
        tokens_in_once=(costs["prompt_once"] - costs["output"]) / len(items),
        tokens_reasoning=(usage.counts["tokens_reasoning"] * weights).sum() / len(items),
        cost_usd=costs["money"] / len(items),
        flops=costs["flops"] / len(items),
        unparsed=100 * items.answer.isna().mean(),
        cut_off=100 * (calls.finish_reason == "length").mean(),
        cut_off_thinking=100 * items.calls_cut_off_thinking.astype(float).sum(skipna=False) / len(calls),
        looped=100 * looped.sum() / len(calls),
        loop_tokens_saved=float(np.nansum((tokens_unspent * weights)[looped])) / len(items),
        marked=100 * calls.excluded.notna().mean(),
    )
    row.price = price
    if items.latency.notna().all():
        row.latency_p50, row.latency_p95 = items.latency.quantile([0.5, 0.95])
    if (repeats := round(1 / weights[0])) > 1:
        accuracies = 100 * pd.DataFrame(list(items.correct_by_repeat)).mean()
        row.repeats = repeats
        row.accuracy_min = accuracies.min()
        row.accuracy_max = accuracies.max()
    if method.filter == "four_sd" and (masked := int(calls.masked.sum())):
        row.warning = f"outputs that ran to the cap ({masked}) mask the four-SD rule and stay in the token means"
    return row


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
    return 100 * math.sqrt((sizes * groups.var(ddof=0)).sum() / ((n - len(sizes)) * n))


def _labels(method: Method) -> dict[str, str]:
    return {
        "protocol": method.protocol,
        "scoring": method.scoring,
        "unit": UNITS[method.measure],
        "filter": method.filter,
    }


def _switched(method: Method) -> Iterator[tuple[str, Method]]:
    yield "as run", method
    for key, values in _SWITCHES.items():
        for value in values:
            if value != getattr(method, key):
                yield f"{key}: {value}", method.model_copy(update={key: value})
