"""Reading summary tables: a run's own, the paper's, or anyone's with the same columns."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from bigotok.analysis import chance
from bigotok.analysis.summary import COLUMNS, MAXIMA, METHOD, Summary, SummaryRow, frame_of
from bigotok.calls.prices import Prices
from bigotok.calls.thinking import THINK_ON
from bigotok.errors import BigotokError
from bigotok.files.csv_writer import as_written
from bigotok.files.paths import PACKAGE, Paths
from bigotok.files.tabular import read_table
from bigotok.files.tabular.numbers import decimal_mark, readings
from bigotok.strategies import STRATEGIES
from bigotok.study.variant import split_name

PUBLISHED = (PACKAGE / "data" / "table6.csv", PACKAGE / "data" / "table12.csv")
_NAMES = ("model", "benchmark", "strategy")
_PAPER = {"protocol": "paper", "scoring": "as published", "unit": "characters / 4", "filter": "four_sd"}
MAX_CELLS = 10_000
_MAX_K = {"bbh": 3, "mmlu": 4}  # exemplars in every style, for tables that do not say


def read_summary(paths: Paths) -> Summary:
    """The summary of a results folder."""
    return Summary(read_tables([paths.summary]))


def read_tables(files: Sequence[Path], prices: Prices | None = None) -> pd.DataFrame:
    """Join summary tables into one frame. A model whose rows state no price gets that of `prices`."""
    rows: dict[str, SummaryRow] = {}
    method: dict[str, str] = {}
    for file in files:
        for place, row in _rows(file):
            if rows.setdefault(row.id, row) is not row:
                raise BigotokError(f"{place}: {row.id} is listed twice. Keep one row for each cell.")
            for column in METHOD:
                own = getattr(row, column) or (_PAPER[column] if _identity(row) in _published_rows() else "not stated")
                if "not stated" in (own, method.setdefault(column, own)):
                    method[column] = "not stated"
                elif own != method[column]:
                    raise BigotokError(
                        f"{place}: its {column} is '{own}', and earlier rows have '{method[column]}'. "
                        "They cannot be pooled: analyse them apart."
                    )
            if prices and not row.price:
                row.price = prices.find(row.model, row.model_id)
    return frame_of(rows.values()).assign(**method)


@cache
def _published_rows() -> set[tuple[object, ...]]:
    """The rows of the paper's tables, which state no protocol and are recognised by their figures."""
    return {_identity(row) for file in PUBLISHED for _, row in _rows(file)}


def _identity(row: SummaryRow) -> tuple[object, ...]:
    return row.id, row.tokens_total, row.accuracy


def _rows(file: Path) -> Iterator[tuple[str, SummaryRow]]:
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


def _row(place: str, texts: dict[str, str], mark: str) -> SummaryRow:
    given: dict[str, Any] = {column: as_written(text) for column, text in texts.items() if text}
    for column in (*_NAMES, "accuracy"):
        if column not in given:
            raise BigotokError(f"{place}: '{column}' is empty. Fill it in, or delete the row.")
    given |= {
        column: _number(place, column, given[column], MAXIMA[column], mark) for column in MAXIMA if column in given
    }
    kind, named = split_name(given["strategy"])
    strategy = STRATEGIES.get(kind)
    if strategy and strategy.is_single_call and ("p" in named or "temperature" in named):
        strategy = strategy.sampled
        given.setdefault("p", int(named.get("p", 1)))
    think = named.get("think", "")
    budget = float(think) if think.isdecimal() else None
    declared_formula = strategy.formula_with(budget) if strategy else None
    for setting, neutral in (("k", 0), ("p", 1)):
        if strategy and setting in strategy.settings and setting not in given | named:
            raise BigotokError(f"{place}: {given['strategy']} needs its '{setting}'. Add that column.")
        given.setdefault(setting, int(named.get(setting, neutral)))
    given.setdefault("tokens_total", given.get("tokens_in", math.nan) + given.get("tokens_out", math.nan))
    given.setdefault("max_k", _MAX_K.get(given["benchmark"].lower(), math.nan))
    given = {"base": kind, "chance": chance.KNOWN.get(given["benchmark"].lower(), math.nan), **given}
    row = SummaryRow(**given)
    row.k, row.p, row.repeats = int(row.k), int(row.p), int(row.repeats)
    if strategy:
        values = {**strategy.settings, **named, **{key: given[key] for key in ("k", "p") if key in strategy.settings}}
        stated = " ".join(f"{key}={THINK_ON if value == 'on' else value}" for key, value in values.items())
        row.formula, row.settings = row.formula or declared_formula, row.settings or stated or None
    if row.formula and row.formula != declared_formula:
        _check_formula(place, row.formula, tuple(row.point))
    return row


def _check_formula(place: str, formula: str, variables: tuple[str, ...]) -> None:
    from bigotok.big_o.complexity import complexity  # slow to import

    try:
        complexity(formula, variables)
    except BigotokError as error:
        raise BigotokError(f"{place}: {error}") from error


def _number(place: str, column: str, text: str, largest: float, mark: str) -> float:
    value = float(readings(text).get(mark, math.nan))
    if not 0 <= value <= largest or (column in ("k", "p", "n_items") and not value.is_integer()):
        wanted = "a percentage from 0 to 100" if largest == 100 else "a count of 0 or more"
        raise BigotokError(f"{place}: {column} is '{text}'. It must be {wanted}.")
    return value
