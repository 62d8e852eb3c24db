"""Marking a cell's outliers."""

from pathlib import Path

from bigotok.files import parquet
from bigotok.scoring import outliers


def filter(calls: Path, output: Path) -> None:
    parquet.write(output, outliers.mark(parquet.read(calls, outliers.CALL_COLUMNS)[0]), outliers.SCHEMA, "filtered", {})
