"""`bigotok status`: how far each cell has come."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from bigotok.files.paths import Paths
from bigotok.study.grid import Grid
from bigotok.study.study import Study
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.last_run import latest, read_last_run, study_meant
from bigotok.workflow.status import is_running, statuses

StudyFile = Annotated[
    Path | None, typer.Argument(metavar="[STUDY.yaml]", help="By default, the one that ran last here.")
]


def command(study: StudyFile = None) -> None:
    freshness = _as_last_run(study_meant(study))
    grid = freshness.grid
    rows = list(statuses(freshness))
    print(tabulate([row[:3] for row in rows], ["Cell", "State", "Items stored"], disable_numparse=True))
    counts = ", ".join(f"{count} {state}" for state, count in Counter(row.state for row in rows).items())
    title = f"The race of {grid.study.name}" if freshness.race else grid.study.name
    print(f"\n{title}: {counts or 'no cells'}.{' A run is in progress.' * is_running(grid.paths)}")
    for (state, why, log), count in Counter((r.state, r.why, r.log) for r in rows if r.why or r.log).items():
        print(f"\n{count} {state}{f': {why}' if why else ''}" + (f"\nLog: {log}" if log else ""))


def _as_last_run(study: Study) -> Freshness:
    """The state of the study's ordinary run or of its race, whichever began last, under the `--config` that it had."""
    home = Paths.of(study.name)
    run = read_last_run(latest(home, home.race) or home)
    if run is None:
        return Freshness(Grid(study))
    study, paths, race = run.options.applied_to(run.read_study(study.file))
    return Freshness(Grid(study, paths), race)
