"""What a store holds, in its Parquet files and its journals. Nothing here changes it."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args

import pyarrow.parquet as pq
from pyarrow import fs

from bigotok.calls.completion import Completion
from bigotok.calls.secrets import hidden_in_model
from bigotok.files import parquet
from bigotok.files.parquet import Row
from bigotok.store.journal import journals_of, read_journal
from bigotok.store.location import Section, StoreLocation, is_damage, open_file_system

SECTIONS: tuple[Section, ...] = get_args(Section)


class Batch(NamedTuple):
    """The rows of one Parquet file or journal."""

    file: str
    rows: list[Row]
    damage: str | None = None  # why it cannot be read; it then has no rows


class PaidCalls(NamedTuple):
    completions: list[Completion]  # each call once, including duplicates of a key, and unusable or deleted replies
    damaged: list[str]  # the files whose calls are not among them


def locations(store: str) -> list[StoreLocation]:
    """Return the location of each model that has a folder in any section of the store."""
    file_system, root = open_file_system(store)
    names = set()
    for section in SECTIONS:
        entries = file_system.get_file_info(fs.FileSelector(f"{root}/{section}", allow_not_found=True))
        names |= {entry.base_name for entry in entries if not entry.is_file}
    return [StoreLocation(store, name) for name in sorted(names)]


def batches(
    location: StoreLocation, columns: Sequence[str] | None = None, skip: Collection[str] = ()
) -> Iterator[Batch]:
    """Yield the location's journals, and then its Parquet files whose stems are not in `skip`.

    `columns` limits what is read of a Parquet file. A journal is always read whole.
    """
    for journal in journals_of(location):  # first, so that none is missed as a live job turns it into a Parquet file
        with suppress(FileNotFoundError):
            yield Batch(str(journal), read_journal(journal) or [])
    for file in location.files():
        if Path(file).stem not in skip:
            yield _read(location, file, columns)


def identity_of(location: StoreLocation) -> dict[str, Any]:
    """Return the model's identity as its calls state it, with secrets hidden. Empty if none of them can be read."""
    for section in SECTIONS:
        for batch in batches(location.beside(section), ["request"]):
            if batch.rows:
                return hidden_in_model(json.loads(batch.rows[0]["request"])["model"])
    return {}


def address_in(identity: dict[str, Any]) -> str | None:
    """Return the name or the URL of the endpoint in a model's identity. A local model has none."""
    return identity.get("deployment") or identity.get("base_url")


def count_keys(location: StoreLocation, sections: Iterable[Section]) -> int:
    """Count the distinct requests that the model has in these sections."""
    keys: set[str] = set()
    for section in sections:
        for batch in batches(location.beside(section), ["key"]):
            keys.update(row["key"] for row in batch.rows)
    return len(keys)


def paid_calls(places: Iterable[StoreLocation]) -> PaidCalls:
    """Collect every call in any section of these locations, with its counts and without its reply."""
    by_id = {}
    damaged = []
    for place, section in product(places, SECTIONS):
        for batch in batches(place.beside(section), Completion._fields):
            if batch.damage:
                damaged.append(batch.file)
            for row in batch.rows:
                counts = counts_of(row)
                by_id[row["id"]] = Completion._make(map(counts.get, Completion._fields))
    return PaidCalls(list(by_id.values()), damaged)


def counts_of(row: Row) -> Row:
    """Return the row without its reply. If its tokens were not counted, spaces keep its length to estimate them by."""
    kept_length = len(row["text"].encode()) if row["tokens_out"] is None else 0
    return row | {"text": " " * kept_length}


def stem_of(batch: Batch) -> str:
    """Return a name for a copy of the batch. A journal may yet grow, so its copy is named for its length too."""
    file = Path(batch.file)
    return f"{file.stem}-{len(batch.rows)}" if file.suffix == ".journal" else file.stem


def _read(location: StoreLocation, file: str, columns: Sequence[str] | None) -> Batch:
    try:
        with location.open(file) as source, pq.ParquetFile(source, page_checksum_verification=True) as opened:
            parquet.stamp_of(opened, file)
            table = opened.read(None if columns is None else list(columns))
            return Batch(file, table.to_pylist())
    except (OSError, ValueError) as error:
        if not is_damage(error):
            raise location.unreachable(error) from error
        return Batch(file, [], str(error))
