"""Parquet files stamped with their kind and format version (docs/file-formats.md)."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bigotok.errors import BigotokError
from bigotok.files.atomic import replacing

FORMAT_VERSION = 1
_STAMP = b"bigotok"
_BATCH_ROWS = 2048

Row = dict[str, Any]


def encode(rows: Iterable[Row], schema: pa.Schema, kind: str, about: Mapping[str, Any]) -> bytes:
    sink = pa.BufferOutputStream()
    _write(sink, _batches(rows, schema), schema, kind, about)
    return bytes(sink.getvalue())


def write(path: Path, rows: Iterable[Row] | pa.Table, schema: pa.Schema, kind: str, about: Mapping[str, Any]) -> None:
    """Write a stamped Parquet file atomically. Rows are taken in batches, so they need not all be in memory."""
    with replacing(path) as file:
        _write(file, [rows] if isinstance(rows, pa.Table) else _batches(rows, schema), schema, kind, about)


def _batches(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    left = iter(rows)
    while batch := list(islice(left, _BATCH_ROWS)):
        yield pa.Table.from_pylist(batch, schema)


def _write(sink: Any, tables: Iterable[pa.Table], schema: pa.Schema, kind: str, about: Mapping[str, Any]) -> None:
    stamped = schema.with_metadata({_STAMP: json.dumps({**about, "kind": kind, "version": FORMAT_VERSION})})
    with pq.ParquetWriter(sink, stamped, compression="zstd", write_page_checksum=True) as writer:
        for table in tables:
            writer.write_table(table)


def stamp_of(file: pq.ParquetFile, name: object) -> dict[str, Any]:
    """The file's stamp. A file of a later release is refused rather than misread."""
    stamp: dict[str, Any] = json.loads((file.schema_arrow.metadata or {}).get(_STAMP, b"{}"))
    if "version" not in stamp:
        raise ValueError("it has no bigotok stamp")
    if stamp["version"] > FORMAT_VERSION:
        raise BigotokError(
            f"{name} has format version {stamp['version']}, and this bigotok reads up to "
            f"{FORMAT_VERSION}. Upgrade bigotok."
        )
    return stamp


def read(path: Path, columns: Sequence[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    """A result file's table and stamp."""
    with _opened(path) as file:
        return file.read(columns, use_threads=False), stamp_of(file, path)


def rows(path: Path, columns: Sequence[str], items: Iterable[str] | None = None) -> Iterator[Row]:
    """A result file's rows, or those of some items, read a batch at a time."""
    wanted = None if items is None else set(items)
    with _opened(path) as file:
        for group in range(file.num_row_groups):
            if wanted is None:
                yield from _as_rows(file.read_row_group(group, columns, use_threads=False))
                continue
            ids = file.read_row_group(group, ["item_id"], use_threads=False)["item_id"].to_pylist()
            if places := [place for place, item in enumerate(ids) if item in wanted]:
                yield from _as_rows(file.read_row_group(group, columns, use_threads=False).take(places))


def _as_rows(table: pa.Table) -> list[Row]:
    """What `to_pylist` gives, in two thirds of the time."""
    columns = table.to_pydict()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            stamp_of(file, path)
            yield file
    except (OSError, ValueError) as error:
        raise BigotokError(
            f"{path} cannot be read ({error}). Delete it and run again: it is rebuilt from the store."
        ) from error


def fingerprint_of(path: Path) -> str | None:
    """The fingerprint in a result file's stamp, or None if the file is missing or damaged."""
    try:
        with pq.ParquetFile(path) as file:
            return stamp_of(file, path).get("fingerprint")
    except (OSError, ValueError):
        return None
