"""All of a report in one process, for the commands that need no model and no workflow."""

from pathlib import Path

from bigotok.paths import Paths
from bigotok.report import names
from bigotok.report.build import read_grid, write_tables
from bigotok.report.decide import write_decision
from bigotok.report.figures import draw_figures
from bigotok.report.page import write_page
from bigotok.report.table import Table


def write_whole_report(paths: Paths, prices: Path, *, items: bool) -> dict[str, Table]:
    """From the folder's summary and manifest, and its cells' files if it has `items`."""
    grid = read_grid(paths)
    tables = write_tables(paths, names.RESULTS + names.VALIDATION, prices, live=False)
    tables += write_decision(paths, grid, items=items)
    draw_figures(grid, paths.figures)
    write_page(paths, grid, names.ALL)
    return {table.name: table for table in tables}
