"""Outcomes from a user's table that has a row for each cell and item."""

import logging
import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from bigotok.analysis import ballots
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.outcomes import Outcomes, if_all_known

log = logging.getLogger(__name__)
_DEFAULTS = {"model": "model", "benchmark": "benchmark", "subtask": "all"}
_NEEDED = ("strategy", "item_id", "correct")
_COST_COLUMNS = list(dict.fromkeys(column for rule in RULES.values() for column in rule.item_columns))


def require_columns(items: pd.DataFrame, columns: Iterable[str]) -> None:
    """Raise a `ValueError` unless the table has these columns, and those that every table of items needs."""
    needed = dict.fromkeys([*_NEEDED, *columns])
    missing = [name for name in needed if name not in items]
    if missing:
        raise ValueError(f"`items` lacks the columns {', '.join(missing)}")


def tidy_items(items: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its names as text, its defaults filled in, and ids that are unique within a benchmark.

    The column `given_id` keeps the user's own ids. A row that has no tokens loses its score.
    """
    require_columns(items, ())
    if items.empty or not items.correct.dropna().astype(float).between(0, 1).all():
        raise ValueError("`items` needs rows, and `correct` must lie between 0 and 1")
    missing_defaults = {name: value for name, value in _DEFAULTS.items() if name not in items}
    table = items.assign(given_id=items.item_id, **missing_defaults)
    text_columns = ("strategy", "item_id", *_DEFAULTS)
    table = table.astype(dict.fromkeys(text_columns, str) | {"correct": float})
    table = table.reset_index(drop=True)

    distinct_items = table[["benchmark", "item_id", "subtask"]].drop_duplicates()
    subtasks_share_ids = distinct_items.duplicated(["benchmark", "item_id"]).any()
    if subtasks_share_ids:
        table["item_id"] = table.subtask + "/" + table.item_id

    has_no_tokens = (table.reindex(columns=["tokens_in", "tokens_out"]) == 0).all(axis="columns")
    if has_no_tokens.any():
        message = "%d rows have 0 tokens, as a failed call or a cache hit has. Their items are left out."
        log.warning(message, has_no_tokens.sum())
        table.loc[has_no_tokens, "correct"] = math.nan
    return table


def outcomes_by_cell(rows: pd.DataFrame, *, with_answers: bool) -> dict[tuple[str, str], Outcomes]:
    """Return one benchmark's outcomes by model and strategy, from tidy rows. Several rows of one item are averaged."""
    # A key stands for one cell and item. Sorted by key, each cell's items lie together in one span.
    cell_numbers = rows.groupby(["model", "strategy"], sort=False).ngroup().to_numpy()
    item_numbers, item_ids = pd.factorize(rows.item_id.to_numpy(object), sort=True)
    keys = cell_numbers * len(item_ids) + item_numbers
    distinct_keys, first_places = np.unique(keys, return_index=True)

    numbers = rows.reindex(columns=["correct", "latency", *_COST_COLUMNS]).astype(float)
    mean_table = numbers.groupby(keys).mean(skipna=False)
    means = {name: mean_table[name].to_numpy() for name in mean_table}
    first_rows = rows.iloc[first_places]
    subtasks = first_rows.subtask.to_numpy(object)

    all_ids = np.asarray(item_ids)
    cells = {}
    lowest_keys = np.arange(cell_numbers.max() + 2) * len(all_ids)  # of each cell, and of one past the last
    starts = np.searchsorted(distinct_keys, lowest_keys)
    for span in map(slice, starts[:-1], starts[1:]):
        cell_rows = first_rows.iloc[span]
        costs = {}
        for name, rule in RULES.items():
            costs[name] = np.sum([means[column][span] for column in rule.item_columns], axis=0)
        has_all_items = len(cell_rows) == len(all_ids)
        cells[cell_rows.model.iloc[0], cell_rows.strategy.iloc[0]] = Outcomes(
            items=all_ids if has_all_items else all_ids[distinct_keys[span] % len(all_ids)],
            subtasks=subtasks[span],
            correct=means["correct"][span],
            costs=costs,
            latency=if_all_known(means["latency"][span]),
            ballot_table=_ballot_table(cell_rows) if with_answers else None,
            fixed_costs=_fixed_costs(cell_rows, costs) if with_answers else {},
        )
    return cells


def _ballot_table(rows: pd.DataFrame) -> pa.Table | None:
    """Return the rows' ballots, if they have them as `bigotok.load` gives them. Otherwise each answer is a ballot."""
    if all(_is_filled(rows, name) for name in ballots.COLUMNS):
        answers = [[answer if isinstance(answer, str) else None for answer in item] for item in rows.ballots]
        scores = [np.array(item, float) for item in rows.ballots_correct]
        columns = {"ballots": pa.array(answers, pa.list_(pa.string())), "ballots_correct": pa.array(scores)}
        if _is_filled(rows, ballots.WEIGHTS):
            columns[ballots.WEIGHTS] = pa.array(list(rows[ballots.WEIGHTS]))
        return pa.table(columns)
    if "answer" not in rows or rows.answer.isna().all():
        return None
    return ballots.sole_ballots(list(map(_as_text, rows.answer)), rows.correct.tolist())


def _is_filled(rows: pd.DataFrame, column: str) -> bool:
    return column in rows and bool(rows[column].notna().all())


def _as_text(answer: object) -> str | None:
    """Return an answer as text. In a column that has gaps, pandas has read whole numbers as floats."""
    if isinstance(answer, float):
        return None if math.isnan(answer) else str(answer).removesuffix(".0")
    return None if answer is None or answer is pd.NA else str(answer)


def _fixed_costs(rows: pd.DataFrame, costs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the part of a vote's costs that its chains share. If one call drew them all, that is the input's part."""
    if "calls" in rows and (rows.calls > 1).any():
        return {"prompt_once": costs["prompt_once"] - costs["output"]}
    input_share = 1 - costs["output"] / np.maximum(costs["total"], 1e-9)
    return {rule: np.nan_to_num(input_share) * values for rule, values in costs.items() if rule != "output"}
