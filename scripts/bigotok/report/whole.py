"""All of a report at once, for the commands that need no model and no workflow."""

import subprocess
import sys
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.build import read_summary, write_tables
from bigotok.report.decide import write_decision
from bigotok.report.page import write_page
from bigotok.report.table import Table


def write_whole_report(paths: Paths, prices: Path, *, items: bool) -> dict[str, Table]:
    """From the folder's summary and manifest, and its cells' files if it has `items`."""
    # The figures take as long as all the rest, and get a core of their own.
    with subprocess.Popen([sys.executable, "-m", "bigotok.workflow", "draw", paths.summary.absolute()]) as drawing:
        summary = read_summary(paths)
        tables = write_tables(paths, names.RESULTS + names.VALIDATION, prices, live=False)
        tables += write_decision(paths, summary, items=items)
    if drawing.returncode:
        raise BigotokError("the figures could not be drawn; the reason is above.")
    write_page(paths, summary, names.ALL)
    return {table.name: table for table in tables}
