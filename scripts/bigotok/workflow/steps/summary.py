"""Writing summary.csv, from cells or from other summary tables."""

import json
import logging
from pathlib import Path

from bigotok.analysis.aggregate import summarise
from bigotok.calls.prices import Price, read_prices
from bigotok.files.csv_writer import write_csv

log = logging.getLogger(__name__)


def aggregate(prices: str, summary: Path, sensitivity: Path, files: list[Path]) -> None:
    """PRICES is JSON, by model. FILES are the cells' files, then their filtered calls in the same order."""
    by_model = {model: Price(**price) for model, price in json.loads(prices).items()}
    half = len(files) // 2
    main, switched = summarise(list(zip(files[:half], files[half:], strict=True)), by_model)
    for cell in main[main.warning.notna()].itertuples():
        log.warning("%s/%s/%s: %s.", cell.model, cell.benchmark, cell.strategy, cell.warning)
    write_csv(summary, main)
    write_csv(sensitivity, switched)


def import_tables(prices: Path, summary: Path, files: list[Path]) -> None:
    from bigotok.analysis.summary_files import read_tables  # which needs sympy

    write_csv(summary, read_tables(files, read_prices(prices)))
