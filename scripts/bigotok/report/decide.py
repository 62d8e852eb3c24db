"""Writing the decision's tables, and the data behind the page's interactive parts."""

import json

from bigotok.analysis.summary import PAIR, Grid
from bigotok.decision.comparison import contests
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report.decision_tables import contest_rows, decision_tables
from bigotok.report.disagreements import disagreements
from bigotok.report.formats import write_table
from bigotok.report.panel import panel
from bigotok.report.table import Table

_ROOM = 1_800_000  # bytes of compressed model text in the page, which keeps it under 10 MB


def write_decision(paths: Paths, grid: Grid, *, items: bool) -> list[Table]:
    """`items` says that the cells' files are there. They are read a benchmark at a time."""
    rows, panels, room = [], [], _ROOM // grid.cells.groupby(PAIR).ngroups
    for contest in contests(grid, paths if items else None):
        rows.append(contest_rows(contest))
        panels.append(panel(contest) | {"disagreements": disagreements(contest, room)})
    tables = list(decision_tables(rows, grid.caption))
    for table in tables:
        write_table(paths, table, grid)
    write_atomically(paths.panels, json.dumps(panels, allow_nan=False))
    return tables
