"""Reading summary tables: a run's own, the paper's, or anyone's with the same columns."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from bigotok.analysis import chance
from bigotok.analysis.complexity import complexity
from bigotok.analysis.cost_rules import PRICE_COLUMNS, price_columns, price_in
from bigotok.analysis.grid import COLUMNS, METHOD
from bigotok.analysis.token_cost import with_average_tc
from bigotok.csv_file import as_written
from bigotok.errors import BigotokError
from bigotok.hashing import PACKAGE
from bigotok.strategies import STRATEGIES
from bigotok.study.prices import Prices
from bigotok.study.variants import split_name

PUBLISHED = (PACKAGE / "data" / "table6.csv", PACKAGE / "data" / "table12.csv")
_NAMES = ("model", "benchmark", "strategy")
_LARGEST = {
    **dict.fromkeys(
        ("k", "k_by_length", "p", "n_items", "tokens_in", "tokens_out", "tokens_total", "loop_tokens_saved"), 1e12
    ),
    **dict.fromkeys(("calls", "tokens_in_once", "tokens_reasoning", "cost_usd", *PRICE_COLUMNS), 1e12),
    **dict.fromkeys(("accuracy", "chance", "stderr", "unparsed", "cut_off", "looped", "marked"), 100.0),
}
_PAPER = {"protocol": "paper", "scoring": "as published", "unit": "characters / 4", "filter": "four_sd"}
_MOST_BYTES = 20_000_000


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
    cells = pd.DataFrame(rows.values(), columns=COLUMNS).astype(dict.fromkeys(_LARGEST, float))
    cells = cells.astype({"k": int, "p": int, "n_items": "Int64"})
    return with_average_tc(cells.assign(**{column: cells[column].iloc[0] for column in METHOD}))


@cache
def _published_rows() -> set[tuple[object, ...]]:
    """The paper's tables do not state their protocol, so their rows are recognised."""
    return {_identity(row) for file in PUBLISHED for _, row in _rows(file)}


def _identity(row: dict[str, Any]) -> tuple[object, ...]:
    return tuple(row[column] for column in (*_NAMES, "tokens_total", "accuracy"))


def _rows(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    text = _text(file)
    # The header is the first line that names a strategy column, so a title may stand above it.
    found = re.search(r"(?im)^.*?(?:strategy\"? *([,;\t])|([,;\t]) *\"?strategy)", text)
    delimiter = (found[1] or found[2]) if found else ","
    start = found.start() if found else 0
    reader = csv.reader(io.StringIO(text[start:], newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        records = [(text.count("\n", 0, start) + reader.line_num, [f.strip() for f in fields]) for fields in reader]
    except csv.Error as error:
        raise BigotokError(f"{file}, line {reader.line_num}: not valid CSV ({error}).") from error
    records = [record for record in records if any(record[1])]
    header = _header(file, records[0][1] if len(records) > 1 else [])
    for line, fields in records[1:]:
        place = f"{file}, line {line}"
        if any(fields[len(header) :]):
            raise BigotokError(f"{place}: more fields than the header has. Quote any value that holds '{delimiter}'.")
        yield place, _row(place, dict(zip(header, fields, strict=False)), delimiter)


def _text(file: Path) -> str:
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise BigotokError(f"{file} is over 20 MB. A summary table has one row for each cell.")
        content = file.read_bytes()
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise BigotokError(f"cannot read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BigotokError(f"{file}, byte {error.start}: not UTF-8 text. Save it as CSV UTF-8.") from error


def _header(file: Path, fields: list[str]) -> list[str]:
    header = [re.sub(r"[\s-]+", "_", field.lower()) for field in fields]
    if not header:
        raise BigotokError(f"{file} has no rows. It needs a header, and a row for each cell.")
    split = {"tokens_in", "tokens_out"} <= set(header)
    for column in (*_NAMES, "accuracy", *(() if split else ("tokens_total",))):
        if column not in header:
            raise BigotokError(f"{file}: no column is named '{column}'. Add it, or rename one of: {', '.join(header)}.")
    if twice := [column for column in COLUMNS if header.count(column) > 1]:
        raise BigotokError(f"{file}: the column '{twice[0]}' appears twice. Keep one.")
    return header


def _row(place: str, fields: dict[str, str], delimiter: str) -> dict[str, Any]:
    row: dict[str, Any] = {column: as_written(fields.get(column, "")) or None for column in COLUMNS}
    for column in (*_NAMES, "accuracy"):
        if row[column] is None:
            raise BigotokError(f"{place}: '{column}' is empty. Fill it in, or delete the row.")
    for column, largest in _LARGEST.items():
        row[column] = row[column] and _number(place, column, row[column], largest, delimiter)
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
    try:
        complexity(row["formula"] or "1")
    except BigotokError as error:
        raise BigotokError(f"{place}: {error}") from error
    return row


def _number(place: str, column: str, text: str, largest: float, delimiter: str) -> float:
    digits = text.removesuffix("%").strip() if largest == 100 else text
    if "," in digits and (delimiter == "," or re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits)):
        raise BigotokError(
            f"{place}: {column} is '{text}', where the comma could mark thousands or decimals. "
            "Write a decimal point and no thousands separator."
        )
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value <= largest or (column in ("k", "p", "n_items") and not value.is_integer()):
        wanted = "a percentage from 0 to 100" if largest == 100 else "a count of 0 or more"
        raise BigotokError(f"{place}: {column} is '{text}'. It must be {wanted}.")
    return value
