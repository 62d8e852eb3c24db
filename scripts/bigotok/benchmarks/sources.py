"""Reading a published benchmark's files, which must be as released. No text is read as a missing value."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError
from bigotok.files.tabular.records import load_hub

Record = dict[str, Any]


def optional_file(folder: Path | None, name: str) -> Path | None:
    """Return the file of this name in a local copy, or None if there is no copy or it lacks the file."""
    if folder and (folder / name).exists():
        return folder / name
    return None


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise BigotokError(
            f"{path}: {error.strerror}. `path` must hold the benchmark's original files (docs/studies.md)."
        ) from error
    except UnicodeDecodeError as error:
        raise BigotokError(f"{path}, byte {error.start}: not UTF-8. Restore the original file.") from error


@contextmanager
def original_layout(place: object) -> Iterator[None]:
    """Turn the errors of picking apart a malformed record into one that names its place."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        detail = f"no field {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise BigotokError(f"{place}: not in the original layout ({detail}). Restore the original.") from error


def read_json(path: Path) -> Any:
    with original_layout(path):
        return json.loads(read_text(path))


def read_json_lines(path: Path, fields: Sequence[str]) -> list[Record]:
    records = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            with original_layout(f"{path}, line {number}"):
                record = json.loads(line)
                records.append({field: record[field] for field in fields})
    return records


def read_csv(path: Path, fields: Sequence[str]) -> list[Record]:
    """Return the rows of a CSV file that has no header, with `fields` as their keys."""
    reader = csv.reader(io.StringIO(read_text(path), newline=""))
    records = []
    with original_layout(path):
        for row in filter(any, reader):
            if len(row) != len(fields):
                raise ValueError(f"line {reader.line_num} has {len(row)} fields, not {len(fields)}")
            records.append(dict(zip(fields, row, strict=True)))
    return records


def read_hub(name: str, config: str, split: str, fields: Sequence[str]) -> list[Record]:
    rows: list[Record] = load_hub(name, config, split, fields).to_list()
    return rows
