"""Making a table of records that may hold lists and objects."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bigotok.errors import BigotokError
from bigotok.files.tabular.table import MAX_COLUMNS, Number, Row, Table, Value, append_row, column_name, finished, tidy

MAX_DEPTH = 20
MAX_FIELDS = 100  # an object with more different keys over all rows has data for keys, and gets no columns


def from_records(source: str, records: Iterable[tuple[str, Any]]) -> Table:
    """Make a table of (place, record) pairs. The fields of an object, or of a list of them, get dotted names."""
    rows: list[Row] = []
    names: dict[str, None] = {}
    for place, record in records:
        if isinstance(record, list) and record:  # its columns are numbered from 1
            record = {str(number): value for number, value in enumerate(record, 1)}
        if not isinstance(record, Mapping):
            raise BigotokError(f'{place}: expected an object, such as {{"question": "2 + 2?", "answer": 4}}.')
        if len(values := _fields(record)) < len(record):
            raise BigotokError(f"{place}: two keys differ only in case or spacing. Keep one.")
        names |= dict.fromkeys(values)
        if len(names) > MAX_COLUMNS:
            return finished(source, list(names), rows)
        append_row(rows, Row(place, values, dict(values)))
    columns = list[str]()
    objects = list[str]()
    for key in names:
        for name, cells in _columns(source, key, [row.values.pop(key, None) for row in rows], 1):
            plain = any(cell not in (None, "", []) and not _is_nested(cell) for cell in cells)
            (columns if plain or not any(map(_is_nested, cells)) else objects).append(name)
            for row, cell in zip(rows, cells, strict=True):
                if value := _value(row.place, cell):
                    row.values[name] = value
    return finished(source, columns, [row for row in rows if row.values], objects=tuple(objects))


def _fields(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {column_name(str(key)): value for key, value in record.items()}


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, Mapping) or (isinstance(cell, list) and any(isinstance(entry, Mapping) for entry in cell))


def _columns(source: str, name: str, cells: list[Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Yield the column, and then one for each field of the objects in it."""
    if depth > MAX_DEPTH:
        raise too_deep(source)
    yield name, cells
    entries = [
        [_fields(entry) for entry in (cell if isinstance(cell, list) else [cell]) if isinstance(entry, Mapping)]
        for cell in cells
    ]
    keys = dict.fromkeys(key for own in entries for entry in own for key in entry)
    for key in keys if len(keys) <= MAX_FIELDS else ():
        inner = [
            own[0].get(key) if isinstance(cell, Mapping) else [entry.get(key) for entry in own]
            for cell, own in zip(cells, entries, strict=True)
        ]
        yield from _columns(source, f"{name}.{key}", inner, depth + 1)


def _value(place: str, cell: Any) -> Value:
    try:
        return [_text(entry) for entry in cell] if isinstance(cell, list) and not _is_nested(cell) else _text(cell)
    except RecursionError as error:
        raise too_deep(place) from error


def _text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | Mapping):
        value = _json(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = tidy(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
    return text.encode(errors="replace").decode()  # half of a surrogate pair is valid JSON, and cannot be stored


def _json(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_json(str(key))}: {_json(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_json, value))}]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False, default=str)


def too_deep(place: str) -> BigotokError:
    return BigotokError(f"{place}: nested more than {MAX_DEPTH} deep. Flatten it.")
