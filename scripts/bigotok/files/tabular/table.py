"""A table that has been read, and how one is found among a sheet's rows."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from bigotok.errors import BigotokError

MAX_ROWS = 1_000_000
MAX_COLUMNS = 1000
MAX_VALUE_CHARS = 1_000_000
ABOVE_HEADER = 30  # rows that a title and notes may take
IsHeader = Callable[[Collection[str]], bool] | None  # None says that there is no header
Value = str | list[str]
Line = tuple[int, list[str]]  # its number, and its cells


class Number(str):
    """A JSON number, as it was written."""


class Row(NamedTuple):
    place: str  # the file and the line, for messages
    values: dict[str, Value]  # an empty one is absent
    record: Mapping[str, Any] | None = None  # as a format with types of its own has the row

    def whole(self, columns: Iterable[str]) -> dict[str, Any]:
        """All of the row as JSON values: untidied if it is a record, and otherwise the text of each column."""
        if self.record is None:
            return {name: self.values.get(name, "") for name in columns}
        return {name: _as_json_value(value) for name, value in self.record.items()}

    def entries(self, column: str) -> list[str]:
        """The value as a list, of one entry if it is text."""
        value = self.values.get(column, [])
        return [value] if isinstance(value, str) else value

    def text(self, column: str | None) -> str:
        value = self.values.get(column or "", "")
        if isinstance(value, list) and len(value) > 1:
            raise BigotokError(f"{self.place}: '{column}' is a list, where one value is needed. Keep one.")
        return "".join(value)


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[str]  # as `column_name` gives them
    rows: list[Row]
    semicolons: bool = False  # as where the comma marks decimals
    objects: tuple[str, ...] = ()  # keys that hold objects, as JSON; their fields are columns with dotted names
    deeper: str | None = None  # the path to records further inside, which look more like items than these

    def require(self, column: str) -> str:
        if (name := column_name(column)) not in (*self.columns, *self.objects):
            raise BigotokError(f"{self.source}: no column is named '{column}'. It has: {self.listing}.")
        if self.columns.count(name) > 1:
            raise BigotokError(f"{self.source}: the column '{name}' appears twice. Keep one.")
        return name

    @property
    def listing(self) -> str:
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
    """The heading in normal form: `Correct Answer:` and `correct-answer` become `correct_answer`."""
    return re.sub(r"[\s_-]+", "_", tidy(heading).lower().strip(" :*?\"'"))


def tidy(value: str) -> str:
    """The value without surrounding space, carriage returns, non-breaking spaces and decomposed accents."""
    value = value.strip().strip("\ufeff\u200b").replace("\r\n", "\n").replace("\r", "\n")
    return value if value.isascii() else unicodedata.normalize("NFC", value.replace("\xa0", " "))


def header_among(lines: list[Line], is_header: IsHeader) -> int | None:
    if is_header is None:
        return None
    return next((i for i, (_, cells) in enumerate(lines) if is_header([column_name(cell) for cell in cells])), None)


def from_lines(source: str, unit: str, lines: Iterable[Line], is_header: IsHeader, delimiter: str = "") -> Table:
    """Make a table of numbered rows, skipping empty ones and repeated headers. `unit` is "line" or "row"."""
    tidied = ((number, [cell and tidy(cell) for cell in cells]) for number, cells in lines if any(cells))
    filled = (line for line in tidied if any(line[1]))
    if not (top := list(islice(filled, ABOVE_HEADER))):
        raise no_rows(source)
    if is_header is None:  # the columns are numbered from 1
        at = 0
        top = [(0, [str(number) for number in range(1, max(len(cells) for _, cells in top) + 1)]), *top]
    elif (found := header_among(top, is_header)) is not None:
        at = found
    else:  # then the first row that is as wide as most
        widths = [sum(map(bool, cells)) for _, cells in top]
        usual = Counter(widths).most_common(1)[0][0]
        at = next(i for i, width in enumerate(widths) if width >= usual)
    header = top[at][1]
    names = [column_name(cell) for cell in header[: max(i for i, cell in enumerate(header) if cell) + 1]]
    rows: list[Row] = []
    for number, cells in chain(top[at + 1 :], filled):
        place = f"{source}, {unit} {number}"
        if delimiter and any(cells[len(names) :]):
            raise BigotokError(f"{place}: more fields than the header has. Quote any value that holds {delimiter!r}.")
        values: dict[str, Value] = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
        if (cells != header or is_header is None) and values:
            append_row(rows, Row(place, values))
    return finished(source, [name for name in names if name], rows, delimiter == ";")


def append_row(rows: list[Row], row: Row) -> None:
    if len(rows) >= MAX_ROWS:
        raise BigotokError(f"{row.place}: a table may have {MAX_ROWS:,} rows. Keep a sample of them.")
    rows.append(row)


def finished(
    source: str, columns: list[str], rows: list[Row], semicolons: bool = False, objects: tuple[str, ...] = ()
) -> Table:
    if len(columns) > MAX_COLUMNS:
        raise too_wide(source)
    if not rows:
        raise no_rows(source)
    return Table(source, columns, rows, semicolons, objects)


def too_wide(place: str) -> BigotokError:
    return BigotokError(f"{place} has over {MAX_COLUMNS} columns. It needs a row for each item.")


def no_rows(source: str) -> BigotokError:
    return BigotokError(f"{source} has no rows. It needs a header that names its columns, and rows below it.")
