"""Parquet files stamped with their kind and format version (docs/file-formats.md)."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bigotok.errors import BigotokError
from bigotok.files.atomic import replacing

FORMAT_VERSION = 1
_STAMP = b"bigotok"
BATCH_ROWS = 2048

Row = dict[str, Any]


def encode(rows: Iterable[Row], schema: pa.Schema, kind: str, stamp_fields: Mapping[str, Any]) -> bytes:
    """Return the bytes of a Parquet file of these rows, stamped with `kind`, the version and `stamp_fields`."""
    sink = pa.BufferOutputStream()
    _write(sink, _batches(rows, schema), schema, kind, stamp_fields)
    return bytes(sink.getvalue())


def write(
    path: Path, tables: pa.Table | Iterable[pa.Table], schema: pa.Schema, kind: str, stamp_fields: Mapping[str, Any]
) -> None:
    """Write a stamped Parquet file atomically. Several tables are taken one at a time, and each is a row group."""
    with replacing(path) as file:
        _write(file, [tables] if isinstance(tables, pa.Table) else tables, schema, kind, stamp_fields)


def _batches(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield pa.Table.from_pylist(batch, schema)


def _write(
    sink: Any, tables: Iterable[pa.Table], schema: pa.Schema, kind: str, stamp_fields: Mapping[str, Any]
) -> None:
    stamp = {**stamp_fields, "kind": kind, "version": FORMAT_VERSION}
    stamped_schema = schema.with_metadata({_STAMP: json.dumps(stamp)})
    options = {"compression": "zstd", "write_page_checksum": True, "write_statistics": False}
    with pq.ParquetWriter(sink, stamped_schema, **options) as writer:
        for table in tables:
            writer.write_table(table, row_group_size=max(1, len(table)))


def stamp_of(file: pq.ParquetFile, name: object) -> dict[str, Any]:
    """Return an open file's stamp. A later release's file is refused rather than misread; `name` is for that error."""
    metadata = file.schema_arrow.metadata or {}
    stamp: dict[str, Any] = json.loads(metadata.get(_STAMP, b"{}"))
    if "version" not in stamp:
        raise ValueError("it has no bigotok stamp")
    if stamp["version"] > FORMAT_VERSION:
        raise BigotokError(
            f"{name} has format version {stamp['version']}, and this bigotok reads up to "
            f"{FORMAT_VERSION}. Upgrade bigotok."
        )
    return stamp


def read(path: Path, columns: Sequence[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    """Return a result file's table and stamp."""
    with _opened(path) as file:
        return file.read(columns, use_threads=False), stamp_of(file, path)


@dataclass(frozen=True)
class RowGroups:
    """Some columns of a result file, read one row group at a time. They can be iterated over any number of times."""

    path: Path
    columns: Sequence[str]

    def __iter__(self) -> Iterator[pa.Table]:
        with _opened(self.path) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, self.columns, use_threads=False)


def floats(table: pa.Table, column: str) -> np.ndarray:
    """Return a column as floats. A null is NaN, and so is all of a column that an older file lacks."""
    if column not in table.column_names:
        return np.full(len(table), np.nan)
    return np.asarray(table[column].cast(pa.float64(), safe=False))


def rows_of_items(
    path: Path, columns: Sequence[str], items: Iterable[str], repetitive: Sequence[str] = ()
) -> Iterator[Row]:
    """Yield the rows of a result file that belong to these items. Row groups that have none of them are not read.

    `repetitive` names columns in which many rows share one long value, which is then held in memory only once.
    """
    wanted = set(items)
    with _opened(path, as_dictionaries=repetitive) as file:
        for group in range(file.num_row_groups):
            ids = file.read_row_group(group, ["item_id"], use_threads=False)["item_id"].to_pylist()
            indexes = [index for index, item_id in enumerate(ids) if item_id in wanted]
            if indexes:
                wanted_rows = file.read_row_group(group, columns, use_threads=False).take(indexes)
                yield from _as_rows(wanted_rows)


def _as_rows(table: pa.Table) -> list[Row]:
    """Return what `to_pylist` gives, in two thirds of the time."""
    columns = table.to_pydict()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@contextmanager
def _opened(path: Path, as_dictionaries: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True, read_dictionary=as_dictionaries) as file:
            stamp_of(file, path)  # refuses a file with no stamp, or of a later release
            yield file
    except (OSError, ValueError) as error:
        raise BigotokError(
            f"{path} cannot be read ({error}). Delete it and run again: it is rebuilt from the store."
        ) from error


def read_stamp(path: Path) -> dict[str, Any]:
    """Return a result file's stamp. Raises an OSError or ValueError if the file is missing or damaged."""
    with pq.ParquetFile(path) as file:
        return stamp_of(file, path)
