"""Tables whose rows are records: JSON, JSON Lines, Parquet and the hub's data sets."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError, KeyNeededError, unknown
from bigotok.files.tabular.nested import MAX_DEPTH, from_records, too_deep
from bigotok.files.tabular.table import MAX_ROWS, IsHeader, Number, Table, column_name, no_rows
from bigotok.files.text import check_size

_FOR_EVERY_ITEM = ("task_prefix", "instruction", "instructions", "context")  # keys that may stand beside the items
_MAX_KEYS_SEARCHED = 100  # of each object, for items that lie deeper


def read_json(file: Path, text: str, is_header: IsHeader, split: str | None, path: str | None) -> Table:
    """Read a list of objects, alone or under one key; an object of columns; or an object on each line.

    `split` picks one of several lists. `path` has the keys that lead to the records, with dots between.
    """
    documents = list(json_documents(file, text, numbers_as_text=True))
    if not documents:
        raise no_rows(str(file))
    if split and len(documents) == 1:
        place, document = documents[0]
        documents = [(place, _chosen_split(file, document, split))]
    if path:
        keys = path.split(".")
        records = [record for place, document in documents for record in _records_along(place, document, keys, {})]
        return _numbered_table(str(file), "item", records)

    _, first_document = documents[0]
    if len(documents) == 1 and not _is_one_record(first_document, is_header):
        table = _numbered_table(str(file), "item", _records_in(file, first_document))
    else:
        table = from_records(str(file), documents)
    return replace(table, deeper=_path_to_items(first_document, is_header, [], set()))


def _is_one_record(document: Any, is_header: IsHeader) -> bool:
    """Whether the lists of objects in the document are fields of one item, such as its options, and not the items."""
    if not is_header or not isinstance(document, dict) or not is_header(set(map(column_name, document))):
        return False
    inner_records = [document[key][0] for key in _keys_of_record_lists(document)]
    if not inner_records or not all(isinstance(record, dict) for record in inner_records):
        return False
    return not any(is_header(set(map(column_name, record))) for record in inner_records)


def _chosen_split(file: Path, document: Any, split: str) -> Any:
    """Return what the document holds under `split`, or the whole document if it has no lists to choose from."""
    splits = _keys_of_record_lists(document) if isinstance(document, dict) else []
    if not splits:
        return document
    if split not in document:
        raise BigotokError(f"{file}: {unknown('split', split, splits)}")
    return document[split]


def _records_along(place: str, value: Any, keys: Sequence[str], outer_fields: dict[str, Any]) -> Iterator[Any]:
    """Yield the records that the keys lead to, each with the plain fields of the objects around it."""
    entries = value if isinstance(value, list) else [value]
    if not keys:
        yield from _with_fields(outer_fields, entries)
        return
    for parent in entries:
        fields = parent if isinstance(parent, dict) else {}
        if keys[0] not in fields:
            raise BigotokError(f"{place}: `records`: {unknown('key', keys[0], fields)}")
        yield from _records_along(place, fields[keys[0]], keys[1:], outer_fields | _plain_fields(fields))


def _with_fields(shared_fields: dict[str, Any], records: list[Any]) -> list[Any]:
    return [shared_fields | record if isinstance(record, dict) else record for record in records]


def _plain_fields(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if not isinstance(value, list | dict)}


def _path_to_items(value: Any, is_header: IsHeader, keys: list[str], outer_names: set[str]) -> str | None:
    """Return the dotted path to the first inner objects whose keys make a header, going by each list's first entry.

    `keys` led to this value, and `outer_names` are the plain fields of the objects around it.
    """
    first = value[0] if isinstance(value, list) and value else value
    if not is_header or not isinstance(first, dict) or len(keys) > MAX_DEPTH:
        return None
    if is_header(outer_names | set(map(column_name, first))):
        return ".".join(keys) or None
    plain_names = outer_names | set(map(column_name, _plain_fields(first)))
    for key, entry in islice(first.items(), _MAX_KEYS_SEARCHED):
        if path := _path_to_items(entry, is_header, [*keys, key], plain_names):
            return path
    return None


def _keys_of_record_lists(document: dict[str, Any]) -> list[str]:
    """Return the keys that hold a list of objects. Lists of lists count too, unless a key holds plain values."""
    first_entries = {key: entries[0] for key, entries in _filled_lists(document).items()}
    has_columns = not all(isinstance(first, dict | list) for first in first_entries.values())
    return [key for key, first in first_entries.items() if isinstance(first, dict) or not has_columns]


def _filled_lists(document: dict[str, Any]) -> dict[str, list[Any]]:
    return {key: value for key, value in document.items() if value and isinstance(value, list)}


def json_documents(file: Path, text: str, *, numbers_as_text: bool = False) -> Iterator[tuple[str, Any]]:
    """Yield the JSON values that follow one another in the text, each as a pair of its place and itself."""
    parse_number = Number if numbers_as_text else None
    decoder = json.JSONDecoder(object_pairs_hook=_no_duplicates, parse_int=parse_number, parse_float=parse_number)
    whitespace = json.decoder.WHITESPACE  # type: ignore[attr-defined]
    end = 0
    line = 1
    while True:
        start = whitespace.match(text, end).end()
        if start >= len(text):
            return
        line += text.count("\n", end, start)
        try:
            value, end = decoder.raw_decode(text, start)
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
        line += text.count("\n", start, end)


def _no_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key '{key}' appears twice in one object. Keep one")
            seen.add(key)
    return record


def _records_in(file: Path, document: Any) -> list[Any]:
    """Return the records of a file that holds one JSON value, in whichever of the usual shapes it has."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]

    splits = _keys_of_record_lists(document)
    if len(splits) > 1:
        likeliest = next((name for name in ("test", "validation", "val", "dev") if name in splits), splits[0])
        raise KeyNeededError(
            f"{file} has several lists of items: {', '.join(splits)}. Name one, as in `split: {likeliest}`.", ["split"]
        )
    if splits:  # {"examples": [{"question": ...}, ...]}
        shared_fields = {key: document[key] for key in _FOR_EVERY_ITEM if isinstance(document.get(key), str)}
        return _with_fields(shared_fields, document[splits[0]])

    columns = _filled_lists(document)
    lengths = {len(column) for column in columns.values()}
    if len(columns) == len(document) and len(lengths) == 1:  # {"question": [...], "answer": [...]}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    if document and all(isinstance(value, dict) for value in document.values()):
        first = next(iter(document.values()))
        if all(key.isdecimal() for key in first):  # {"question": {"0": ...}}, as pandas writes a frame
            return [{name: column.get(index) for name, column in document.items()} for index in first]
        return [{"id": key, **record} for key, record in document.items()]  # {"id1": {"question": ...}}
    return [document]


def read_parquet(file: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as opened:
            metadata = opened.metadata
            unpacked_size = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
            check_size(file, unpacked_size)
            _check_rows(str(file), metadata.num_rows)
            records = (record for batch in opened.iter_batches(4096) for record in batch.to_pylist())
            return _numbered_table(str(file), "row", records)
    except (OSError, ValueError, NotImplementedError) as error:
        raise BigotokError(f"{file} cannot be read as Parquet ({error}). Write it again.") from error


def load_hub(
    name: str, config: str | None, split: str | None, columns: Sequence[str] | None = None, revision: str | None = None
) -> Any:
    """Return what `datasets.load_dataset` gives, and turn any failure into an error that names the cure."""
    import datasets

    datasets.disable_progress_bars()
    try:
        data = datasets.load_dataset(name, config, split=split, revision=revision)
        return data.select_columns(columns) if columns else data
    except Exception as error:  # datasets raises many unrelated types
        part = ", ".join(filter(None, [config, split and f"split {split}"]))
        described = f"{name} ({part})" if part else name
        raise BigotokError(
            f"cannot load data set {described}: {error}\n"
            "Check its name and the connection to the hub, or set the benchmark's `path` to a local copy."
        ) from error


def read_hub(name: str, config: str | None, split: str | None, revision: str | None = None) -> Table:
    """Read a split, by default the first of test, validation and train. Class labels become their names."""
    data = load_hub(name, config, split, revision=revision)
    if split is None:
        usual_splits = [usual for usual in ("test", "validation", "train") if usual in data]
        split = next(iter(usual_splits or data))
        data = data[split]
    source = f"{name} ({split})"
    _check_rows(source, len(data))
    class_names = {
        column: dict(enumerate(feature.names)) for column, feature in data.features.items() if hasattr(feature, "names")
    }

    def with_class_names(record: dict[str, Any]) -> dict[str, Any]:
        return record | {column: names.get(record[column]) for column, names in class_names.items()}

    return _numbered_table(source, "row", map(with_class_names, data.to_list()))


def _check_rows(source: str, count: int) -> None:
    if count > MAX_ROWS:
        raise BigotokError(f"{source} has over {MAX_ROWS:,} rows. Keep a sample of them.")


def _numbered_table(source: str, unit: str, records: Iterable[Any]) -> Table:
    """Make a table whose rows' places are such as "SOURCE, row 3". `unit` is "row" or "item"."""
    return from_records(source, ((f"{source}, {unit} {number}", record) for number, record in enumerate(records, 1)))
