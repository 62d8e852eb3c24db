"""What a store holds, in its Parquet files and its journals. Nothing here changes it."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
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
    completions: list[Completion]  # each once: also duplicates of a key, unusable replies and what was deleted
    damaged: list[str]  # the files whose calls are not among them


def locations(store: str) -> list[StoreLocation]:
    """Each model's location."""
    system, root = open_file_system(store)
    selectors = (fs.FileSelector(f"{root}/{section}", allow_not_found=True) for section in SECTIONS)
    names = {entry.base_name for selector in selectors for entry in system.get_file_info(selector) if not entry.is_file}
    return [StoreLocation(store, name) for name in sorted(names)]


def batches(
    location: StoreLocation, columns: Sequence[str] | None = None, skip: Collection[str] = ()
) -> Iterator[Batch]:
    """Yield each journal of the location's section, whole, and each Parquet file whose stem is not in `skip`."""
    for journal in journals_of(location):  # first, since a live job turns it into a Parquet file
        with suppress(FileNotFoundError):
            yield Batch(str(journal), read_journal(journal) or [])
    for file in location.files():
        if Path(file).stem not in skip:
            yield _read(location, file, columns)


def identity_of(location: StoreLocation) -> dict[str, Any]:
    """The model's identity as its calls state it, with secrets hidden. Empty if none of them can be read."""
    for section in SECTIONS:
        for batch in batches(location.beside(section), ["request"]):
            if batch.rows:
                return hidden_in_model(json.loads(batch.rows[0]["request"])["model"])
    return {}


def count_keys(location: StoreLocation, sections: Iterable[Section]) -> int:
    in_sections = (batch for section in sections for batch in batches(location.beside(section), ["key"]))
    return len({row["key"] for batch in in_sections for row in batch.rows})


def paid_calls(places: Iterable[StoreLocation]) -> PaidCalls:
    by_id = {}
    damaged = []
    for location in (place.beside(section) for place in places for section in SECTIONS):
        for batch in batches(location, Completion._fields):
            if batch.damage:
                damaged.append(batch.file)
            for row in batch.rows:
                by_id[row["id"]] = Completion._make(map(counts_of(row).get, Completion._fields))
    return PaidCalls(list(by_id.values()), damaged)


def counts_of(row: Row) -> Row:
    """The row without its reply. The reply's length stays where it must stand in for a count."""
    is_uncounted = row["tokens_out"] is None
    return row | {"text": " " * len(row["text"].encode()) if is_uncounted else ""}


def stem_of(batch: Batch) -> str:
    """A name for a copy of the batch. A journal may yet grow, so its copy is named for its length too."""
    file = Path(batch.file)
    return f"{file.stem}-{len(batch.rows)}" if file.suffix == ".journal" else file.stem


def _read(location: StoreLocation, file: str, columns: Sequence[str] | None) -> Batch:
    try:
        with location.open(file) as source, pq.ParquetFile(source, page_checksum_verification=True) as opened:
            parquet.stamp_of(opened, file)
            return Batch(file, opened.read(columns and list(columns)).to_pylist())
    except (OSError, ValueError) as error:
        if not is_damage(error):
            raise location.unreachable(error) from error
        return Batch(file, [], str(error))
