"""A table that has been read, and how one is found among a sheet's rows."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from bigotok.errors import BigotokError

MAX_ROWS = 1_000_000
MAX_COLUMNS = 1000
MAX_VALUE_CHARS = 1_000_000
ABOVE_HEADER = 30  # rows that a title and notes may take
# A test of whether a row with these column names is the header. None says that the table has no header.
IsHeader = Callable[[Collection[str]], bool] | None
Value = str | list[str]
Line = tuple[int, list[str]]  # a line's number in its file or sheet, and its cells


class Number(str):
    """A JSON number, as it was written."""


class Row(NamedTuple):
    """One row of a table, with its values as text."""

    place: str  # the file and the line, for messages
    values: dict[str, Value]  # by column; an empty value is left out
    record: Mapping[str, Any] | None = None  # the row with its original types, if it is from JSON or Parquet

    def whole(self, columns: Iterable[str]) -> dict[str, Any]:
        """Return the whole row as JSON values: its original record if it has one, or else the text of each column."""
        if self.record is None:
            return {name: self.values.get(name, "") for name in columns}
        return {name: _as_json_value(value) for name, value in self.record.items()}

    def entries(self, column: str) -> list[str]:
        """Return the column's value as a list, which has one entry if the value is text."""
        value = self.values.get(column, [])
        return [value] if isinstance(value, str) else value

    def text(self, column: str | None) -> str:
        """Return the column's single value, or "" if it is empty or `column` is None."""
        value = self.values.get(column or "", "")
        if isinstance(value, list) and len(value) > 1:
            raise BigotokError(f"{self.place}: '{column}' is a list, where one value is needed. Keep one.")
        return "".join(value)


@dataclass(frozen=True)
class Table:
    """A table that was read from any format. `source` names it in messages."""

    source: str
    columns: list[str]  # as `column_name` gives them
    rows: list[Row]
    semicolons: bool = False  # they separate its values, which is usual where a comma marks decimals
    objects: tuple[str, ...] = ()  # keys that hold objects, as JSON; their fields are columns with dotted names
    deeper: str | None = None  # the path to records further inside, which look more like items than these

    def require(self, column: str) -> str:
        """Return the column's name in normal form. Raises an error unless the table has it exactly once."""
        name = column_name(column)
        if name not in (*self.columns, *self.objects):
            raise BigotokError(f"{self.source}: no column is named '{column}'. It has: {self.listing}.")
        if self.columns.count(name) > 1:
            raise BigotokError(f"{self.source}: the column '{name}' appears twice. Keep one.")
        return name

    @property
    def listing(self) -> str:
        """The names of the first columns, for a message."""
        return ", ".join(name[:40] for name in self.columns[:40])


def _as_json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_json_value(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json_value, value))
    if isinstance(value, Number):
        return json.loads(value) if len(value) < 4000 else str(value)  # Python refuses longer integers
    if value is None or isinstance(value, int | float):
        return value
    return str(value).encode(errors="replace").decode()


def column_name(heading: str) -> str:
    """Return the heading in normal form: `Correct Answer:` and `correct-answer` become `correct_answer`."""
    return re.sub(r"[\s_-]+", "_", tidy(heading).lower().strip(" :*?\"'"))


def tidy(value: str) -> str:
    """Return the value without surrounding space, carriage returns, non-breaking spaces and decomposed accents."""
    value = value.strip().strip("\ufeff\u200b").replace("\r\n", "\n").replace("\r", "\n")
    return value if value.isascii() else unicodedata.normalize("NFC", value.replace("\xa0", " "))


def filled_lines(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if any(line[1]))


def header_among(lines: list[Line], is_header: IsHeader) -> int | None:
    """Return the index of the first line that `is_header` recognises, or None."""
    if is_header is None:
        return None
    for index, (_, cells) in enumerate(lines):
        if is_header([column_name(cell) for cell in cells]):
            return index
    return None


def from_lines(source: str, unit: str, lines: Iterable[Line], is_header: IsHeader, delimiter: str = "") -> Table:
    """Make a table of numbered lines, skipping empty ones and repeated headers. `unit` is "line" or "row"."""
    tidied = ((number, [cell and tidy(cell) for cell in cells]) for number, cells in lines if any(cells))
    remaining = filled_lines(tidied)
    top = list(islice(remaining, ABOVE_HEADER))
    if not top:
        raise no_rows(source)
    header, below_header = _split_at_header(top, is_header)
    last_heading = max(index for index, cell in enumerate(header) if cell)
    names = [column_name(cell) for cell in header[: last_heading + 1]]

    rows: list[Row] = []
    for number, cells in chain(below_header, remaining):
        place = f"{source}, {unit} {number}"
        if delimiter and any(cells[len(names) :]):
            raise BigotokError(f"{place}: more fields than the header has. Quote any value that holds {delimiter!r}.")
        values: dict[str, Value] = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
        repeats_header = is_header is not None and cells == header
        if values and not repeats_header:
            append_row(rows, Row(place, values))
    return checked_table(source, [name for name in names if name], rows, semicolons=delimiter == ";")


def _split_at_header(top: list[Line], is_header: IsHeader) -> tuple[list[str], list[Line]]:
    """Return the header's cells and the lines below it. With no header, the columns are numbered from 1."""
    if is_header is None:
        width = max(len(cells) for _, cells in top)
        return [str(number) for number in range(1, width + 1)], top
    header_index = header_among(top, is_header)
    if header_index is None:
        header_index = _first_of_usual_width(top)
    _, header = top[header_index]
    return header, top[header_index + 1 :]


def _first_of_usual_width(lines: list[Line]) -> int:
    """Return the index of the first line that fills as many cells as most lines do. A title fills fewer."""
    widths = [sum(map(bool, cells)) for _, cells in lines]
    usual_width = Counter(widths).most_common(1)[0][0]
    return next(index for index, width in enumerate(widths) if width >= usual_width)


def append_row(rows: list[Row], row: Row) -> None:
    if len(rows) >= MAX_ROWS:
        raise BigotokError(f"{row.place}: a table may have {MAX_ROWS:,} rows. Keep a sample of them.")
    rows.append(row)


def checked_table(
    source: str, columns: list[str], rows: list[Row], semicolons: bool = False, objects: tuple[str, ...] = ()
) -> Table:
    """Return the table, unless it has too many columns or no rows."""
    if len(columns) > MAX_COLUMNS:
        raise too_wide(source)
    if not rows:
        raise no_rows(source)
    return Table(source, columns, rows, semicolons, objects)


def too_wide(place: str) -> BigotokError:
    return BigotokError(f"{place} has over {MAX_COLUMNS} columns. It needs a row for each item.")


def no_rows(source: str) -> BigotokError:
    return BigotokError(f"{source} has no rows. It needs one for each item, under the names of its columns.")
