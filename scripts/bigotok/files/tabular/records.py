"""Tables whose rows are records: JSON, JSON Lines, Parquet and the hub's data sets."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError, KeyNeededError, unknown
from bigotok.files.tabular.nested import MAX_DEPTH, from_records, too_deep
from bigotok.files.tabular.table import MAX_ROWS, IsHeader, Number, Table, column_name
from bigotok.files.text import check_size

_FOR_EVERY_ITEM = ("task_prefix", "instruction", "instructions", "context")  # keys that may stand beside the items
_Placed = Iterator[tuple[str, Any]]


def read_json(file: Path, text: str, is_header: IsHeader, split: str | None, path: str | None) -> Table:
    """Read a list of objects, alone or under one key; an object of columns; or an object on each line.

    `split` picks one of several lists. `path` has the keys that lead to the records, with dots between.
    """
    placed = list(json_documents(file, text, numbers_as_text=True))
    is_one_document = len(placed) == 1
    if split and is_one_document and isinstance(document := placed[0][1], dict) and _lists_of_records(document):
        if split not in document:
            raise BigotokError(f"{file}: {unknown('split', split, _lists_of_records(document))}")
        placed = [(placed[0][0], document[split])]
    if path:
        records = [record for place, value in placed for record in _along(place, value, path.split("."), {})]
    elif is_one_document:
        records = _records_in(file, placed[0][1])
    if path or is_one_document:
        table = from_records(str(file), ((f"{file}, item {number}", each) for number, each in enumerate(records, 1)))
    else:
        table = from_records(str(file), placed)
    return replace(table, deeper=_path_to_items(placed[0][1], is_header, [], set()) if is_header and not path else None)


def _along(place: str, value: Any, keys: Sequence[str], outer: dict[str, Any]) -> Iterator[Any]:
    """Yield the records that the keys lead to, each with the plain fields of the objects around it."""
    if not keys:
        for record in value if isinstance(value, list) else [value]:
            yield outer | record if isinstance(record, dict) else record
        return
    for parent in value if isinstance(value, list) else [value]:
        if not (isinstance(parent, dict) and keys[0] in parent):
            raise BigotokError(
                f"{place}: `records`: {unknown('key', keys[0], parent if isinstance(parent, dict) else ())}"
            )
        plain = {key: entry for key, entry in parent.items() if not isinstance(entry, list | dict)}
        yield from _along(place, parent[keys[0]], keys[1:], outer | plain)


def _path_to_items(value: Any, is_header: IsHeader, keys: list[str], outer: set[str]) -> str | None:
    """The path to the first objects inside that have a question and an answer, going by each list's first entry."""
    first = value[0] if isinstance(value, list) and value else value
    if not (is_header and isinstance(first, dict)) or len(keys) > MAX_DEPTH:
        return None
    if is_header(outer | set(map(column_name, first))):
        return ".".join(keys) or None
    plain = {column_name(key) for key, entry in first.items() if not isinstance(entry, list | dict)}
    paths = (_path_to_items(entry, is_header, [*keys, key], outer | plain) for key, entry in islice(first.items(), 100))
    return next(filter(None, paths), None)


def _lists_of_records(document: dict[str, Any]) -> list[str]:
    """The keys that hold a list of objects; or of lists, if no key holds a column of plain values."""
    lists = {key: value[0] for key, value in document.items() if value and isinstance(value, list)}
    has_columns = not all(isinstance(first, dict | list) for first in lists.values())
    return [key for key, first in lists.items() if isinstance(first, dict) or not has_columns]


def json_documents(file: Path, text: str, *, numbers_as_text: bool = False) -> _Placed:
    """The JSON values that follow one another in the text, each with its place."""
    number = Number if numbers_as_text else None
    decoder = json.JSONDecoder(object_pairs_hook=_no_duplicates, parse_int=number, parse_float=number)
    at = 0
    line = 1
    while (start := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BigotokError(
                f"{file}, line {error.lineno}: not valid JSON ({error.msg}). Check its commas, brackets and "
                "double quotes, and that the file is not cut short."
            ) from error
        except RecursionError as error:
            raise too_deep(f"{file}, line {line}") from error
        except ValueError as error:
            raise BigotokError(f"{file}, line {line}: {error}.") from error
        yield f"{file}, line {line}", value
        line += text.count("\n", start, at)


def _no_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        twice = next(key for key, unique in zip(keys, [*record, None], strict=False) if key != unique)
        raise ValueError(f"the key '{twice}' appears twice in one object. Keep one")
    return record


def _records_in(file: Path, document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if value and isinstance(value, list)}
    nested = _lists_of_records(document)
    if len(nested) > 1:
        likeliest = next((name for name in ("test", "validation", "val", "dev") if name in nested), nested[0])
        raise KeyNeededError(
            f"{file} has several lists of items: {', '.join(nested)}. Name one, as in `split: {likeliest}`.", ["split"]
        )
    if nested:
        shared = {key: document[key] for key in _FOR_EVERY_ITEM if isinstance(document.get(key), str)}
        return [shared | record if isinstance(record, dict) else record for record in lists[nested[0]]]
    if len(lists) == len(document) and len({len(column) for column in lists.values()}) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if document and all(isinstance(value, dict) for value in document.values()):
        first = next(iter(document.values()))
        if all(key.isdecimal() for key in first):  # as pandas writes a frame
            return [{name: column.get(index) for name, column in document.items()} for index in first]
        return [{"id": key, **record} for key, record in document.items()]
    return [document]


def read_parquet(file: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as opened:
            about = opened.metadata
            check_size(file, sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
            _check_rows(str(file), about.num_rows)
            return _numbered(str(file), (row for batch in opened.iter_batches(4096) for row in batch.to_pylist()))
    except (OSError, ValueError, NotImplementedError) as error:
        raise BigotokError(f"{file} cannot be read as Parquet ({error}). Write it again.") from error


def load_hub(
    name: str, config: str | None, split: str | None, columns: Sequence[str] | None = None, revision: str | None = None
) -> Any:
    import datasets

    datasets.disable_progress_bars()
    try:
        data = datasets.load_dataset(name, config, split=split, revision=revision)
        return data.select_columns(columns) if columns else data
    except Exception as error:  # datasets raises many unrelated types
        part = ", ".join(filter(None, [config, split and f"split {split}"]))
        raise BigotokError(
            f"cannot load data set {name}{f' ({part})' if part else ''}: {error}\n"
            "Check its name and the connection to the hub, or set the benchmark's `path` to a local copy."
        ) from error


def read_hub(name: str, config: str | None, split: str | None, revision: str | None = None) -> Table:
    """Read a split, by default the first of test, validation and train. Class labels become their names."""
    data = load_hub(name, config, split, revision=revision)
    if split is None:
        split = next(iter([each for each in ("test", "validation", "train") if each in data] or data))
        data = data[split]
    _check_rows(source := f"{name} ({split})", len(data))
    labels = {key: dict(enumerate(kind.names)) for key, kind in data.features.items() if hasattr(kind, "names")}
    return _numbered(source, (row | {key: labels[key].get(row[key]) for key in labels} for row in data.to_list()))


def _check_rows(source: str, count: int) -> None:
    if count > MAX_ROWS:
        raise BigotokError(f"{source} has over {MAX_ROWS:,} rows. Keep a sample of them.")


def _numbered(source: str, records: Iterable[Any]) -> Table:
    return from_records(source, ((f"{source}, row {number}", record) for number, record in enumerate(records, 1)))
