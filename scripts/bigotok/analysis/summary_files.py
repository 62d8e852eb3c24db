"""Reading summary tables: a run's own, the paper's, or anyone's with the same columns."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from bigotok.analysis import chance
from bigotok.analysis.cost_rules import PRICE_COLUMNS, price_columns, price_in
from bigotok.analysis.summary import COLUMNS, METHOD, settings_in
from bigotok.analysis.token_cost import with_average_tc
from bigotok.big_o.complexity import complexity
from bigotok.big_o.variables import variables_of
from bigotok.calls.prices import Prices
from bigotok.errors import BigotokError
from bigotok.files.csv_writer import as_written
from bigotok.files.paths import PACKAGE
from bigotok.files.tabular import read_table
from bigotok.files.tabular.numbers import decimal_mark, readings
from bigotok.strategies import STRATEGIES
from bigotok.study.variant import THINK_ON, split_name

PUBLISHED = (PACKAGE / "data" / "table6.csv", PACKAGE / "data" / "table12.csv")
_NAMES = ("model", "benchmark", "strategy")
MAXIMA = {
    **dict.fromkeys(
        ("k", "k_by_length", "p", "n_items", "tokens_in", "tokens_out", "tokens_total", "loop_tokens_saved"), 1e12
    ),
    **dict.fromkeys(("calls", "tokens_in_once", "tokens_reasoning", "cost_usd", *PRICE_COLUMNS), 1e12),
    **dict.fromkeys(("accuracy", "chance", "stderr", "unparsed", "cut_off", "looped", "marked"), 100.0),
}
_PAPER = {"protocol": "paper", "scoring": "as published", "unit": "characters / 4", "filter": "four_sd"}
MAX_CELLS = 10_000


def read_tables(files: Sequence[Path], prices: Prices | None = None) -> pd.DataFrame:
    """One summary. Average TC is computed anew, as it is for a run. A model with no price gets the list's."""
    rows: dict[tuple[str, ...], dict[str, Any]] = {}
    for file in files:
        for place, row in _rows(file):
            method = _PAPER if _identity(row) in _published_rows() else dict.fromkeys(METHOD, "not stated")
            row |= {column: method[column] for column in METHOD if not row.get(column)}
            cell, first = tuple(row[name] for name in _NAMES), next(iter(rows.values()), row)
            if cell in rows:
                raise BigotokError(f"{place}: {'/'.join(cell)} is listed twice. Keep one row for each cell.")
            for column in METHOD:
                if "not stated" in (row[column], first[column]):
                    row[column] = first[column] = "not stated"
                elif row[column] != first[column]:
                    raise BigotokError(
                        f"{place}: its {column} is '{row[column]}', and earlier rows have '{first[column]}'. "
                        "They cannot be pooled: analyse them apart."
                    )
            if prices and not price_in(row):
                row |= price_columns(prices.find(row["model"], row["model_id"]))
            rows[cell] = row
    cells = pd.DataFrame(rows.values(), columns=COLUMNS).astype(dict.fromkeys(MAXIMA, float))
    cells = cells.astype({"k": int, "p": int, "n_items": "Int64"})
    return with_average_tc(cells.assign(**{column: cells[column].iloc[0] for column in METHOD}))


@cache
def _published_rows() -> set[tuple[object, ...]]:
    """The paper's tables do not state their protocol, so their rows are recognised."""
    return {_identity(row) for file in PUBLISHED for _, row in _rows(file)}


def _identity(row: dict[str, Any]) -> tuple[object, ...]:
    return tuple(row[column] for column in (*_NAMES, "tokens_total", "accuracy"))


def _rows(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    table = read_table(file, lambda names: "strategy" in names)
    split = {"tokens_in", "tokens_out"} <= set(table.columns)
    for column in (*_NAMES, "accuracy", *(() if split else ("tokens_total",)), *set(COLUMNS) & set(table.columns)):
        table.require(column)
    if len(table.rows) > MAX_CELLS:
        raise BigotokError(f"{file} has over {MAX_CELLS} rows. For a row for each item, use `bigotok import`.")
    numbers = ((row.place, row.text(column)) for row in table.rows for column in MAXIMA)
    mark = decimal_mark(numbers, table.semicolons, "Write a decimal point and no thousands separator.")
    for row in table.rows:
        yield row.place, _row(row.place, {column: row.text(column) for column in COLUMNS}, mark)


def _row(place: str, fields: dict[str, str], mark: str) -> dict[str, Any]:
    row: dict[str, Any] = {column: as_written(fields[column]) or None for column in COLUMNS}
    for column in (*_NAMES, "accuracy"):
        if row[column] is None:
            raise BigotokError(f"{place}: '{column}' is empty. Fill it in, or delete the row.")
    for column, largest in MAXIMA.items():
        row[column] = row[column] and _number(place, column, row[column], largest, mark)
    if row["tokens_total"] is None and None not in (row["tokens_in"], row["tokens_out"]):
        row["tokens_total"] = row["tokens_in"] + row["tokens_out"]
    kind, named = split_name(row["strategy"])
    strategy = STRATEGIES.get(kind)
    for setting, neutral in (("k", 0), ("p", 1)):
        if row[setting] is None and strategy and setting in strategy.settings and setting not in named:
            raise BigotokError(f"{place}: {row['strategy']} needs its '{setting}'. Add that column.")
        row[setting] = int(named.get(setting, neutral)) if row[setting] is None else row[setting]
    row["base"] = row["base"] or kind
    row["chance"] = chance.KNOWN.get(row["benchmark"].lower()) if row["chance"] is None else row["chance"]
    row["formula"] = row["formula"] or (strategy and strategy.formula)
    if strategy and not row["settings"]:
        given = {**strategy.settings, **named, **{key: row[key] for key in ("k", "p") if key in strategy.settings}}
        row["settings"] = (
            " ".join(f"{key}={THINK_ON if value == 'on' else value}" for key, value in given.items()) or None
        )
    try:
        complexity(row["formula"] or "1", variables_of(row["formula"] or "", settings_in(row)))
    except BigotokError as error:
        raise BigotokError(f"{place}: {error}") from error
    return row


def _number(place: str, column: str, text: str, largest: float, mark: str) -> float:
    value = float(readings(text).get(mark, math.nan))
    if not 0 <= value <= largest or (column in ("k", "p", "n_items") and not value.is_integer()):
        wanted = "a percentage from 0 to 100" if largest == 100 else "a count of 0 or more"
        raise BigotokError(f"{place}: {column} is '{text}'. It must be {wanted}.")
    return value
