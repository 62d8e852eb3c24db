"""Writing the tables, the figures and the page of a results folder. Each step imports only its own libraries."""

import logging
from collections.abc import Iterable
from pathlib import Path

from bigotok.analysis.summary_files import read_summary
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.table import Table

log = logging.getLogger(__name__)


def validate(results: Path, prices: Path) -> None:
    from bigotok.report.tables import write_tables

    tables = write_tables(paths := Paths(results), read_summary(paths), names.VALIDATION, prices, switches=False)
    _log_left_out(tables)
    for row in next(table for table in tables if table.name == "validation").frame.itertuples():
        if row.verdict == "fail":
            log.warning("Big-O_tok fails on %s/%s: %s.", row.model, row.benchmark, row.faults)
        else:
            log.info("Big-O_tok on %s/%s: %s.", row.model, row.benchmark, row.verdict)


def tabulate(results: Path, prices: Path, has_cells: bool) -> None:
    from bigotok.report.decision_tables import write_decision
    from bigotok.report.tables import write_tables

    summary = read_summary(paths := Paths(results))
    _log_left_out(write_decision(paths, summary, has_cells=has_cells))
    _log_left_out(write_tables(paths, summary, names.RESULTS, prices, switches=has_cells))


def draw(results: Path) -> None:
    from bigotok.report.figures import draw_figures

    draw_figures(read_summary(paths := Paths(results)), paths.figures)


def report(results: Path) -> None:
    from bigotok.report.page import write_page

    write_page(paths := Paths(results), read_summary(paths))


def _log_left_out(tables: Iterable[Table]) -> None:
    for table in tables:
        if table.left_out:
            log.info("Left out %s: %s.", table.name, table.left_out)
