"""Writing summary.csv and the manifest, from cells or from other summary tables."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bigotok.analysis.aggregate import summarise
from bigotok.calls.prices import Price, read_prices
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import Paths
from bigotok.report.manifest import write_manifest

log = logging.getLogger(__name__)


def aggregate(*, paths: Paths, prices: dict[str, Price], manifest: dict[str, Any]) -> None:
    """Summarise the cells that the manifest lists. `prices` are by model."""
    write_summary(paths, manifest["cells"], prices)
    write_manifest(paths, manifest)


def write_summary(paths: Paths, cells: Iterable[str], prices: dict[str, Price]) -> None:
    main, switched = summarise([(paths.cell(cell), paths.filtered(cell)) for cell in cells], prices)
    for cell in main[main.warning.notna()].itertuples():
        log.warning("%s/%s/%s: %s.", cell.model, cell.benchmark, cell.strategy, cell.warning)
    write_csv(paths.summary, main)
    write_csv(paths.sensitivity, switched)


def import_tables(price_list: Path, *tables: Path, paths: Paths, manifest: dict[str, Any]) -> None:
    from bigotok.analysis.summary_files import read_tables  # which a run need not import

    write_csv(paths.summary, read_tables(tables, read_prices(price_list)))
    write_manifest(paths, manifest)
