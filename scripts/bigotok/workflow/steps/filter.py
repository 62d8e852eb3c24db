"""Marking a cell's outliers."""

from pathlib import Path

from bigotok import parquet
from bigotok.analysis import outliers


def filter(calls: Path, output: Path) -> None:
    parquet.write(output, outliers.mark(parquet.read(calls, outliers.CALL_COLUMNS)[0]), outliers.SCHEMA, "filtered", {})
