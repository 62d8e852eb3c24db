"""Writing the tables, the figures and the page."""

import logging
from collections.abc import Iterable
from pathlib import Path

from bigotok.files.paths import Paths
from bigotok.report import build, names
from bigotok.report.table import Table

log = logging.getLogger(__name__)


def validate(summary: Path, prices: Path) -> None:
    tables = build.write_tables(_paths(summary), names.VALIDATION, prices, live=False)
    _log_left_out(tables)
    for row in next(table for table in tables if table.name == "validation").frame.itertuples():
        if row.verdict == "fail":
            log.warning("Big-O_tok fails on %s/%s: %s.", row.model, row.benchmark, row.faults)
        else:
            log.info("Big-O_tok on %s/%s: %s.", row.model, row.benchmark, row.verdict)


def tabulate(summary: Path, prices: Path, live: bool) -> None:
    _log_left_out(build.write_tables(_paths(summary), names.RESULTS, prices, live=live))


def decide(summary: Path, live: bool) -> None:
    from bigotok.report.decide import write_decision

    _log_left_out(write_decision(_paths(summary), build.read_summary(_paths(summary)), items=live))


def draw(summary: Path) -> None:
    from bigotok.report.figures import draw_figures

    draw_figures(build.read_summary(_paths(summary)), _paths(summary).figures)


def report(summary: Path) -> None:
    from bigotok.report.page import write_page

    write_page(_paths(summary), build.read_summary(_paths(summary)), names.ALL)


def _paths(summary: Path) -> Paths:
    return Paths(summary.parents[1])


def _log_left_out(tables: Iterable[Table]) -> None:
    for table in tables:
        if table.left_out:
            log.info("Left out %s: %s.", table.name, table.left_out)
