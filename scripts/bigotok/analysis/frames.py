"""The item table from a user's frame, which has a row for each cell and item."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bigotok.analysis.ballots import BALLOT_COLUMNS
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.items import VARIATION_COLUMNS, Bounded, Rows, percent_partly_right
from bigotok.analysis.summary_row import SummaryRow

# The summary's columns on which a verdict's premises rest. `bigotok.load` repeats them in each of a cell's rows.
CELL_COLUMNS = [
    "answer_from", "served_models", "judge_fault", "near_misses", "near_miss_note", "default_cap", "cached",
    "price_per_hour", "partly_right", "cut_off", "cut_off_thinking", "looped", "unparsed",
]  # fmt: skip
_DEFAULTS = {"model": "model", "benchmark": "benchmark", "subtask": "all"}
_NEEDED = ("strategy", "item_id", "correct")
_TEXTS = ("item_id", "subtask", "cluster", "gold", "answer", "refused", "flag", "review_answer")
_COSTS = list(dict.fromkeys(column for rule in RULES.values() for column in rule.item_columns))


def require_columns(items: pd.DataFrame, columns: Iterable[str]) -> None:
    """Raise a `ValueError` unless the frame has these columns, and those that every table of items needs."""
    missing = [name for name in dict.fromkeys([*_NEEDED, *columns]) if name not in items]
    if missing:
        raise ValueError(f"`items` lacks the columns {', '.join(missing)}")


def tidy_items(items: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with its names as text, its defaults filled in, and ids that are unique within a benchmark.

    The column `given_id` keeps the user's own ids. A row with 0 tokens is a call that failed or hit a cache, so its
    score and its costs are unknown.
    """
    require_columns(items, ())
    if items.empty or not items.correct.dropna().astype(float).between(0, 1).all():
        raise ValueError("`items` needs rows, and `correct` must lie between 0 and 1")
    missing_defaults = {name: value for name, value in _DEFAULTS.items() if name not in items}
    frame = items.assign(given_id=items.item_id, **missing_defaults).reset_index(drop=True)
    frame = frame.astype(dict.fromkeys(("strategy", "item_id", *_DEFAULTS), str))

    distinct_items = frame[["benchmark", "item_id", "subtask"]].drop_duplicates()
    if distinct_items.duplicated(["benchmark", "item_id"]).any():
        frame["item_id"] = frame.subtask + "/" + frame.item_id

    numbers = frame.reindex(columns=["correct", "correct_low", "correct_high", "in_prose", "latency", *_COSTS]).astype(
        float
    )
    is_refused = frame.refused.notna() if "refused" in frame else pd.Series(False, frame.index)
    for name in ("correct", *_COSTS):
        if numbers[name].notna().any():
            numbers.loc[is_refused & numbers[name].isna(), name] = 0
    numbers.loc[(numbers.tokens_in == 0) & (numbers.tokens_out == 0) & ~is_refused] = math.nan
    numbers["correct_low"] = numbers.correct_low.fillna(numbers.correct).fillna(0)
    numbers["correct_high"] = numbers.correct_high.fillna(numbers.correct).fillna(1)
    return frame.assign(**{str(name): column for name, column in numbers.items()})


def rows_of_frame(frame: pd.DataFrame, chance: float | None = None) -> Iterator[Rows]:
    """Yield each cell's rows, from a tidy frame. Several rows of one cell and item are repeats, and are averaged."""
    for (model, benchmark, strategy), repeats in frame.groupby(["model", "benchmark", "strategy"], sort=False):
        stated = {name: repeats[name].iloc[0] for name in CELL_COLUMNS if name in repeats}
        stated = {name: value for name, value in stated.items() if pd.notna(value)}
        stated.setdefault("partly_right", percent_partly_right(repeats.correct.to_numpy()))
        cell = SummaryRow.of(stated | {"model": model, "benchmark": benchmark, "strategy": strategy, "chance": chance})

        items = repeats.drop_duplicates("item_id")
        means = repeats[["correct", "correct_low", "correct_high", "in_prose", "latency", *_COSTS]]
        if len(items) < len(repeats):
            means = means.groupby(repeats.item_id, sort=False).mean(skipna=False)
        numbers = {str(name): column.to_numpy() for name, column in means.items()}
        costs = {name: _bounded(sum(map(numbers.__getitem__, rule.item_columns))) for name, rule in RULES.items()}
        variations = _variation_columns(repeats, items)
        if variations:
            cell.variations = len(variations[VARIATION_COLUMNS[0]][0])
        scored = pa.table(numbers | _other_columns(repeats, items) | variations)
        yield Rows.of(cell, scored, costs, _shared_costs(items, costs))


def _variation_columns(repeats: pd.DataFrame, items: pd.DataFrame) -> dict[str, list[np.ndarray]]:
    """Return each item's score and tokens in each draw or wording, if the cell has several."""
    if all(name in items and items[name].notna().all() for name in VARIATION_COLUMNS):
        return {name: list(items[name]) for name in VARIATION_COLUMNS}
    varied = [name for name in ("draw", "wording") if name in repeats and repeats[name].nunique() > 1]
    if not varied:
        return {}
    runs = repeats.assign(tokens=repeats.tokens_in + repeats.tokens_out)
    means = runs.pivot_table(["correct", "tokens"], "item_id", varied, dropna=False).reindex(items.item_id)
    return dict(zip(VARIATION_COLUMNS, (list(means[name].to_numpy()) for name in ("correct", "tokens")), strict=True))


def _bounded(costs: Any) -> Bounded:
    """Return the costs with a range for each that is missing: from 0 to the highest of the others."""
    is_missing = np.isnan(costs)
    if is_missing.all():
        return Bounded.exactly(costs)
    highest = np.nanmax(costs)
    value, low, high = (np.where(is_missing, filling, costs) for filling in (np.nanmean(costs), 0, highest))
    return Bounded(value, low, high, 0, highest)


def _other_columns(repeats: pd.DataFrame, items: pd.DataFrame) -> dict[str, Any]:
    """Return the columns that are not averaged. `items` has the first of each item's `repeats`."""
    columns: dict[str, Any] = {
        name: pa.array(map(_as_text, items[name].tolist()), pa.string()) for name in _TEXTS if name in items
    }
    if len(items) < len(repeats):
        columns.pop("refused", None)  # the mean score has it
    for name in ("options", "calls_cut_off", "review_mark", "review_prediction"):
        if name in items:
            columns[name] = items[name].to_numpy(float, na_value=np.nan)
    if "review_answer" in items and items.review_answer.isna().all():  # the frame has another benchmark's
        del columns["review_answer"]
    for name in BALLOT_COLUMNS:
        if name in items and items[name].notna().any():
            lists = [list(entry) if pd.api.types.is_list_like(entry) else None for entry in items[name]]
            columns[name] = pa.array(lists, from_pandas=True)
    return columns


def _as_text(value: object) -> str | None:
    """Return a value as text. In a column that has gaps, pandas has read whole numbers as floats."""
    if isinstance(value, float):
        return None if math.isnan(value) else str(value).removesuffix(".0")
    return None if value is None or value is pd.NA else str(value)


def _shared_costs(items: pd.DataFrame, costs: dict[str, Bounded]) -> dict[str, np.ndarray]:
    """Return the part of a vote's costs that its chains share. If one call drew them all, that is the input's part."""
    if "calls" in items and (items.calls > 1).any():
        return {"prompt_once": costs["prompt_once"].value - costs["output"].value}
    input_share = 1 - costs["output"].value / np.maximum(costs["total"].value, 1e-9)
    return {rule: np.nan_to_num(input_share) * cost.value for rule, cost in costs.items() if rule != "output"}
