"""A finished table, and the Parquet file from which the page reads it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bigotok.files import parquet


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    frame: pd.DataFrame
    left_out: str | None = None  # why the frame is empty


def write_table_part(file: Path, table: Table) -> None:
    content = pa.Table.from_pandas(table.frame, preserve_index=False)
    about = {"name": table.name, "title": table.title, "note": table.note, "left_out": table.left_out}
    parquet.write(file, content, content.schema, "table", about)


def read_table_part(file: Path) -> Table:
    content, about = parquet.read(file)
    frame = content.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return Table(about["name"], about["title"], about["note"], frame, about["left_out"])
