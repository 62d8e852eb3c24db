"""Parquet files stamped with their kind and format version (docs/file-formats.md)."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bigotok.errors import BigotokError
from bigotok.files import write_atomically

FORMAT_VERSION = 1
_STAMP = b"bigotok"

Row = dict[str, Any]


def encode(rows: Sequence[Row], schema: pa.Schema, kind: str, about: Mapping[str, Any]) -> bytes:
    stamp = json.dumps({**about, "kind": kind, "version": FORMAT_VERSION})
    sink = pa.BufferOutputStream()
    table = pa.Table.from_pylist(list(rows), schema.with_metadata({_STAMP: stamp}))
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return bytes(sink.getvalue())


def write(path: Path, rows: Sequence[Row], schema: pa.Schema, kind: str, about: Mapping[str, Any]) -> None:
    write_atomically(path, encode(rows, schema, kind, about))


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
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            stamp = stamp_of(file, path)
            return file.read(columns), stamp
    except (OSError, ValueError) as error:
        raise BigotokError(
            f"{path} cannot be read ({error}). Delete it and run again: it is rebuilt from the store."
        ) from error


def fingerprint_of(path: Path) -> str | None:
    """What a result file was made from; None if it is missing or damaged."""
    try:
        with pq.ParquetFile(path) as file:
            return stamp_of(file, path).get("fingerprint")
    except (OSError, ValueError):
        return None
