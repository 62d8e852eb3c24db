"""Making a table of records that may hold lists and objects."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bigotok.errors import BigotokError
from bigotok.files.tabular.table import (
    MAX_COLUMNS,
    Number,
    Row,
    Table,
    Value,
    append_row,
    checked_table,
    column_name,
    tidy,
    too_wide,
)

MAX_DEPTH = 20
MAX_FIELDS = 100  # an object with more different keys over all rows has data for keys, and gets no columns


def from_records(source: str, records: Iterable[tuple[str, Any]]) -> Table:
    """Make a table of (place, record) pairs. The fields of an object, or of a list of them, get dotted names."""
    rows, keys = _raw_rows(source, records)
    columns = []
    objects = []
    for key in keys:
        raw_cells = [row.values.pop(key, None) for row in rows]
        for name, cells in _columns(source, key, raw_cells, depth=1):
            if _holds_only_objects(cells):
                objects.append(name)
            else:
                columns.append(name)
            for row, cell in zip(rows, cells, strict=True):
                if value := _value(row.place, cell):
                    row.values[name] = value
    return checked_table(source, columns, [row for row in rows if row.values], objects=tuple(objects))


def _raw_rows(source: str, records: Iterable[tuple[str, Any]]) -> tuple[list[Row], list[str]]:
    """Return a row for each record, whose values are not yet text, and all their keys in order of appearance."""
    rows: list[Row] = []
    keys: dict[str, None] = {}
    for place, record in records:
        if isinstance(record, list) and record:  # its columns are numbered from 1
            record = {str(number): value for number, value in enumerate(record, 1)}
        if not isinstance(record, Mapping):
            raise BigotokError(f'{place}: expected an object, such as {{"question": "2 + 2?", "answer": 4}}.')
        values = _fields(record)
        if len(values) < len(record):
            raise BigotokError(f"{place}: two keys differ only in case or spacing. Keep one.")
        keys |= dict.fromkeys(values)
        if len(keys) > MAX_COLUMNS:
            raise too_wide(source)
        append_row(rows, Row(place, values, dict(values)))
    return rows, list(keys)


def _holds_only_objects(cells: list[Any]) -> bool:
    has_plain_value = any(cell not in (None, "", []) and not _is_nested(cell) for cell in cells)
    return not has_plain_value and any(map(_is_nested, cells))


def _fields(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {column_name(str(key)): value for key, value in record.items()}


def _is_nested(cell: Any) -> bool:
    """Whether the cell is an object, or a list that holds one."""
    return isinstance(cell, Mapping) or (isinstance(cell, list) and any(isinstance(entry, Mapping) for entry in cell))


def _columns(source: str, name: str, cells: list[Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Yield the column's name and cells, and then those of a column for each field of the objects in it."""
    if depth > MAX_DEPTH:
        raise too_deep(source)
    yield name, cells
    objects_by_row = [_objects_in(cell) for cell in cells]
    keys = dict.fromkeys(key for objects in objects_by_row for fields in objects for key in fields)
    if len(keys) > MAX_FIELDS:
        return
    for key in keys:
        field_cells = [
            objects[0].get(key) if isinstance(cell, Mapping) else [fields.get(key) for fields in objects]
            for cell, objects in zip(cells, objects_by_row, strict=True)
        ]
        yield from _columns(source, f"{name}.{key}", field_cells, depth + 1)


def _objects_in(cell: Any) -> list[dict[str, Any]]:
    entries = cell if isinstance(cell, list) else [cell]
    return [_fields(entry) for entry in entries if isinstance(entry, Mapping)]


def _value(place: str, cell: Any) -> Value:
    """Return the cell as text, or as a list of texts if it is a list of plain values."""
    try:
        if isinstance(cell, list) and not _is_nested(cell):
            return [_text(entry) for entry in cell]
        return _text(cell)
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
    """Return the value as JSON, with each number as its file wrote it."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_json(str(key))}: {_json(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_json, value))}]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False, default=str)


def too_deep(place: str) -> BigotokError:
    return BigotokError(f"{place}: nested more than {MAX_DEPTH} deep. Flatten it.")
