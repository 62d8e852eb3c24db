"""What passes between the report's steps: finished tables, the index of the figures, and the page's packed data."""

import base64
import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bigotok.files import parquet
from bigotok.files.frozen import Frozen


@dataclass(frozen=True)
class ReportTable:
    """A finished table, with the title and the note that are printed with it."""

    name: str
    title: str
    note: str
    frame: pd.DataFrame
    left_out: str | None = None  # why the frame is empty


def write_table_part(file: Path, table: ReportTable) -> None:
    """Write a table as Parquet, from which the step that makes the page reads it back."""
    content = pa.Table.from_pandas(table.frame, preserve_index=False)
    labels = {"name": table.name, "title": table.title, "note": table.note, "left_out": table.left_out}
    parquet.write(file, content, content.schema, "table", labels)


def read_table_part(file: Path) -> ReportTable:
    content, labels = parquet.read(file)
    frame = content.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return ReportTable(labels["name"], labels["title"], labels["note"], frame, labels["left_out"])


INDEX = "index.json"  # in the folder of figures; it holds their `Captions`


class Caption(Frozen):
    name: str  # of the files, without an extension
    text: str
    left_out: str | None = None  # why there are no files


class Captions(Frozen):
    figures: list[Caption]


def packed(value: object) -> str:
    """Return the value as compressed JSON in base 64. Model text reaches the page only so, and cannot become markup."""
    compressed = gzip.compress(json.dumps(value, allow_nan=False).encode(), compresslevel=6, mtime=0)
    return base64.b64encode(compressed).decode()
