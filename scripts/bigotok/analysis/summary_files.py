"""Reading summary tables: a run's own, the paper's, or anyone's with the same columns."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from bigotok.analysis import chance
from bigotok.analysis.summary import METHOD, Summary, frame_of
from bigotok.analysis.summary_row import COLUMNS, MAXIMA, SummaryRow
from bigotok.calls.prices import Prices
from bigotok.calls.thinking import THINK_ON
from bigotok.errors import BigotokError
from bigotok.files.csv_writer import as_written
from bigotok.files.paths import PACKAGE, Paths
from bigotok.files.tabular import read_table
from bigotok.files.tabular.numbers import decimal_mark, readings
from bigotok.strategies import STRATEGIES
from bigotok.strategies.base import Strategy
from bigotok.study.variant import read_settings, split_name

PUBLISHED = (PACKAGE / "data" / "table6.csv", PACKAGE / "data" / "table12.csv")
_NAMES = ("model", "benchmark", "strategy")
_PAPER = {"protocol": "paper", "scoring": "as published", "unit": "characters / 4", "filter": "four_sd"}
_NOT_STATED = "not stated"
MAX_CELLS = 10_000
_MAX_K = {"bbh": 3, "mmlu": 4}  # exemplars in every style, for tables that do not say


def read_summary(paths: Paths) -> Summary:
    """The summary of a results folder."""
    return Summary(read_tables([paths.summary]))


def read_tables(files: Sequence[Path], prices: Prices | None = None) -> pd.DataFrame:
    """Join summary tables into one frame. A model whose rows state no price gets that of its id in `prices`."""
    rows: dict[str, SummaryRow] = {}
    method: dict[str, str] = {}
    for file in files:
        for place, row in _rows(file):
            if row.id in rows:
                raise BigotokError(f"{place}: {row.id} is listed twice. Keep one row for each cell.")
            rows[row.id] = row
            _merge_method(method, place, row)
            if prices and not row.price:
                row.price = prices.find(row.model_id or row.model)
    return frame_of(rows.values()).assign(**method)


def _merge_method(method: dict[str, str], place: str, row: SummaryRow) -> None:
    """Fold the row's method into that of the rows before it. A part that any row leaves out is stated for none."""
    for column in METHOD:
        value = getattr(row, column)
        if not value:
            value = _PAPER[column] if _identity(row) in _published_rows() else _NOT_STATED
        earlier = method.setdefault(column, value)
        if _NOT_STATED in (value, earlier):
            method[column] = _NOT_STATED
        elif value != earlier:
            raise BigotokError(
                f"{place}: its {column} is '{value}', and earlier rows have '{earlier}'. "
                "They cannot be pooled: analyse them apart."
            )


@cache
def _published_rows() -> set[tuple[object, ...]]:
    """The rows of the paper's tables, which state no protocol and are recognised by their figures."""
    return {_identity(row) for file in PUBLISHED for _, row in _rows(file)}


def _identity(row: SummaryRow) -> tuple[object, ...]:
    return row.id, row.tokens_total, row.accuracy


def _rows(file: Path) -> Iterator[tuple[str, SummaryRow]]:
    """Yield each of the table's rows, after its place in the file as an error would name it."""
    table = read_table(file, lambda names: "strategy" in names)
    required = [*_NAMES, "accuracy"]
    if not {"tokens_in", "tokens_out"} <= set(table.columns):
        required.append("tokens_total")
    present = set(COLUMNS) & set(table.columns)
    for column in (*required, *present):
        table.require(column)
    if len(table.rows) > MAX_CELLS:
        raise BigotokError(f"{file} has over {MAX_CELLS} rows. For a row for each item, use `bigotok import`.")
    numbers = ((row.place, row.text(column)) for row in table.rows for column in MAXIMA)
    mark = decimal_mark(numbers, table.semicolons, "Write a decimal point and no thousands separator.")
    for row in table.rows:
        yield row.place, _row(row.place, {column: row.text(column) for column in COLUMNS}, mark)


def _row(place: str, texts: dict[str, str], mark: str) -> SummaryRow:
    """Read one row. What it leaves out is filled in from its strategy's name and its benchmark, where they tell."""
    values = _stated_values(place, texts, mark)
    base, named_settings = _base_and_settings(values)
    strategy = STRATEGIES.get(base)
    if strategy and strategy.is_single_call and "p" in named_settings:
        strategy = strategy.sampled
    for setting, neutral in (("k", "0"), ("p", "1")):
        if strategy and setting in strategy.settings and setting not in values | named_settings:
            raise BigotokError(f"{place}: {values['strategy']} needs its '{setting}'. Add that column.")
        if setting not in values:
            values[setting] = int(_number(place, setting, named_settings.get(setting, neutral), MAXIMA[setting], "."))

    benchmark = values["benchmark"].lower()
    values.setdefault("base", base)
    values.setdefault("tokens_total", values.get("tokens_in", math.nan) + values.get("tokens_out", math.nan))
    values.setdefault("max_k", _MAX_K.get(benchmark, math.nan))
    values.setdefault("chance", chance.KNOWN.get(benchmark, math.nan))
    row = SummaryRow(**values)
    row.k = int(row.k)
    row.p = int(row.p)
    row.repeats = int(row.repeats)

    declared_formula = None
    if strategy:
        think = named_settings.get("think", "")
        declared_formula = strategy.formula_with(float(think) if think.isdecimal() else None)
        row.formula = row.formula or declared_formula
        row.settings = row.settings or _settings_text(strategy, named_settings, values)
    if row.formula and row.formula != declared_formula:
        _check_formula(place, row.formula, tuple(row.point))
    return row


def _base_and_settings(values: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """Return a row's strategy and settings. They are read from its name only if the row does not state them."""
    name = values["strategy"]
    base = values.get("base", "")
    if "settings" in values and base not in ("", "imported"):
        return base, read_settings(values["settings"])
    base, settings = split_name(name, [*STRATEGIES, base])
    if base in STRATEGIES and STRATEGIES[base].is_single_call and "temperature" in settings:
        settings.setdefault("p", "1")  # a single call that is given a temperature is a vote of one
    return base, settings


def _stated_values(place: str, texts: dict[str, str], mark: str) -> dict[str, Any]:
    """The row's fields that are not empty, with numbers parsed. `mark` is the table's decimal mark."""
    values: dict[str, Any] = {column: as_written(text) for column, text in texts.items() if text}
    for column in (*_NAMES, "accuracy"):
        if column not in values:
            raise BigotokError(f"{place}: '{column}' is empty. Fill it in, or delete the row.")
    for column, largest in MAXIMA.items():
        if column in values:
            values[column] = _number(place, column, values[column], largest, mark)
    return values


def _settings_text(strategy: Strategy, named_settings: dict[str, str], values: dict[str, Any]) -> str | None:
    """The `settings` column of a row that lacks one: the strategy's defaults, under its name's and the row's own."""
    from_columns = {key: values[key] for key in ("k", "p") if key in strategy.settings}
    settings = {**strategy.settings, **named_settings, **from_columns}
    return " ".join(f"{key}={THINK_ON if value == 'on' else value}" for key, value in settings.items()) or None


def _check_formula(place: str, formula: str, variables: tuple[str, ...]) -> None:
    from bigotok.big_o.complexity import complexity  # slow to import

    try:
        complexity(formula, variables)
    except BigotokError as error:
        raise BigotokError(f"{place}: {error}") from error


def _number(place: str, column: str, text: str, largest: float, mark: str) -> float:
    value = float(readings(text).get(mark, math.nan))
    must_be_whole = column in ("k", "p", "n_items")
    if not 0 <= value <= largest or (must_be_whole and not value.is_integer()):
        wanted = "a percentage from 0 to 100" if largest == 100 else "a count of 0 or more"
        raise BigotokError(f"{place}: {column} is '{text}'. It must be {wanted}.")
    return value
