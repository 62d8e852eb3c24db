"""Tables whose rows are records: JSON, JSON Lines, Parquet and the hub's data sets."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError
from bigotok.files.tabular.nested import Number, from_records, too_deep
from bigotok.files.tabular.table import MAX_ROWS, Table
from bigotok.files.text import check_size

_FOR_EVERY_ITEM = ("task_prefix", "instruction", "instructions", "context")  # keys that may stand beside the items
_Placed = Iterator[tuple[str, Any]]


def read_json(file: Path, text: str) -> Table:
    """Read a list of objects, alone or under one key; an object of columns; or an object on each line."""
    documents = list(json_documents(file, text, numbers_as_text=True))
    if len(documents) != 1:
        return from_records(str(file), documents)
    records = _records_in(file, documents[0][1])
    return from_records(str(file), ((f"{file}, item {number}", record) for number, record in enumerate(records, 1)))


def json_documents(file: Path, text: str, *, numbers_as_text: bool = False) -> _Placed:
    """The JSON values that follow one another in the text, each with its place."""
    number = Number if numbers_as_text else None
    decoder = json.JSONDecoder(object_pairs_hook=_no_duplicates, parse_int=number, parse_float=number)
    at, line = 0, 1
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
    nested = [key for key, value in lists.items() if isinstance(value[0], dict)]
    if len(nested) > 1:
        raise BigotokError(f"{file} has several lists of items: {', '.join(nested)}. Keep one.")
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
