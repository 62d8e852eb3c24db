"""Writing the verdict, the tables, the figures and the page of a results folder.

Each step imports only its own libraries.
"""

import logging
from pathlib import Path

from bigotok.analysis.summary_files import read_summary
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.parts import ReportTable

log = logging.getLogger(__name__)


def decide(results: Path, has_cells: bool) -> None:
    """Write the verdict, and the intervals, tests and frontier on which it rests."""
    from bigotok.report.decision_tables import write_decision

    paths = Paths(results)
    tables = write_decision(paths, read_summary(paths), has_cells=has_cells)
    _log_left_out(tables)


def validate(results: Path, prices: Path) -> None:
    """Compare the tokens that were measured with each strategy's Big-O_tok."""
    from bigotok.report.tables import write_tables

    paths = Paths(results)
    tables = write_tables(paths, read_summary(paths), names.VALIDATION, prices, switches=False)
    _log_left_out(tables)
    for table in tables:
        if table.name == "validation":
            _log_validation(table)


def tabulate(results: Path, prices: Path, has_cells: bool) -> None:
    """Write the paper's tables of results, and the study's methods."""
    from bigotok.report.methods import write_methods
    from bigotok.report.tables import write_tables

    paths = Paths(results)
    summary = read_summary(paths)
    tables = write_tables(paths, summary, names.RESULTS, prices, switches=has_cells)
    write_methods(paths, summary, {table.name: table for table in tables})
    _log_left_out(tables)


def draw(results: Path) -> None:
    from bigotok.report.figures import draw_figures

    paths = Paths(results)
    draw_figures(read_summary(paths), paths)


def report(results: Path) -> None:
    from bigotok.report.page import write_page

    paths = Paths(results)
    write_page(paths, read_summary(paths))


def _log_left_out(tables: list[ReportTable]) -> None:
    for table in tables:
        if table.left_out:
            log.info("Left out %s: %s.", table.name, table.left_out)


def _log_validation(table: ReportTable) -> None:
    for row in table.frame.itertuples():
        if row.verdict == "fail":
            log.warning("Big-O_tok fails on %s/%s: %s.", row.model, row.benchmark, row.faults)
        else:
            log.info("Big-O_tok on %s/%s: %s.", row.model, row.benchmark, row.verdict)
