"""Writing the decision's tables, and the data behind the page's interactive parts."""

import json

from bigotok.analysis.summary import PAIR, Summary
from bigotok.decision.comparison import make_comparisons
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report.decision_tables import comparison_rows, decision_tables
from bigotok.report.disagreements import disagreements
from bigotok.report.formats import write_table
from bigotok.report.panel import panel
from bigotok.report.table import Table

_ROOM = 1_800_000  # bytes of compressed model text in the page, which keeps it under 10 MB


def write_decision(paths: Paths, summary: Summary, *, items: bool) -> list[Table]:
    """`items` says that the cells' files are there. They are read a benchmark at a time."""
    rows, panels, room = [], [], _ROOM // summary.cells.groupby(PAIR).ngroups
    for comparison in make_comparisons(summary, paths if items else None):
        rows.append(comparison_rows(comparison))
        panels.append(panel(comparison) | {"disagreements": disagreements(comparison, room)})
    tables = list(decision_tables(rows, summary.caption))
    for table in tables:
        write_table(paths, table, summary)
    write_atomically(paths.panels, json.dumps(panels, allow_nan=False))
    return tables
