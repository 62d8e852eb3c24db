"""Writing the tables, the figures and the page of a results folder. Each step imports only its own libraries."""

import logging
from pathlib import Path

from bigotok.analysis.summary_files import read_summary
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.table import Table

log = logging.getLogger(__name__)


def tabulate(results: Path, prices: Path, has_cells: bool) -> None:
    from bigotok.report.decision_tables import write_decision

    summary = read_summary(paths := Paths(results))
    tables = write_decision(paths, summary, has_cells=has_cells)

    from bigotok.report.tables import write_tables  # slow to import, and the verdict does not wait for it

    tables += write_tables(paths, summary, names.RESULTS + names.VALIDATION, prices, switches=has_cells)
    for table in tables:
        if table.left_out:
            log.info("Left out %s: %s.", table.name, table.left_out)
        elif table.name == "validation":
            _log_validation(table)


def draw(results: Path) -> None:
    from bigotok.report.figures import draw_figures

    draw_figures(read_summary(paths := Paths(results)), paths.figures)


def report(results: Path) -> None:
    from bigotok.report.page import write_page

    write_page(paths := Paths(results), read_summary(paths))


def _log_validation(table: Table) -> None:
    for row in table.frame.itertuples():
        if row.verdict == "fail":
            log.warning("Big-O_tok fails on %s/%s: %s.", row.model, row.benchmark, row.faults)
        else:
            log.info("Big-O_tok on %s/%s: %s.", row.model, row.benchmark, row.verdict)
