"""`bigotok status`: how far each cell has come."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.workflow.job_index import latest_study
from bigotok.workflow.status import is_running, statuses

Study = Annotated[Path | None, typer.Argument(metavar="[STUDY.yaml]", help="By default, the one that ran last here.")]


def command(study: Study = None) -> None:
    grid = Grid(read_study(study or latest_study()))
    rows = list(statuses(grid))
    print(tabulate([row[:3] for row in rows], ["Cell", "State", "Items stored"], disable_numparse=True))
    counts = ", ".join(f"{count} {state}" for state, count in Counter(row.state for row in rows).items())
    print(f"\n{grid.study.name}: {counts or 'no cells'}.{' A run is in progress.' * is_running(grid.paths)}")
    for (state, why, log), count in Counter((r.state, r.why, r.log) for r in rows if r.why or r.log).items():
        print(f"\n{count} {state}{f': {why}' if why else ''}" + (f"\nLog: {log}" if log else ""))
