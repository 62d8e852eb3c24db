"""Writing summary.csv, from cells or from other summary tables."""

import logging
from pathlib import Path

from bigotok.analysis.summary import summarise
from bigotok.report.csv_file import write_csv

log = logging.getLogger(__name__)


def aggregate(summary: Path, sensitivity: Path, files: list[Path]) -> None:
    """FILES are the cells' files, then their filtered calls in the same order."""
    half = len(files) // 2
    main, switched = summarise(list(zip(files[:half], files[half:], strict=True)))
    for cell in main[main.warning.notna()].itertuples():
        log.warning("%s/%s/%s: %s.", cell.model, cell.benchmark, cell.strategy, cell.warning)
    write_csv(summary, main)
    write_csv(sensitivity, switched)


def import_tables(summary: Path, files: list[Path]) -> None:
    from bigotok.analysis.table_files import read_tables  # which needs sympy

    write_csv(summary, read_tables(files))
