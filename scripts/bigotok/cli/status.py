"""`bigotok status`: how far each cell has come."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from bigotok.files.paths import Paths
from bigotok.study.grid import Grid
from bigotok.study.study import Study
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.last_run import last_run_folder, named_or_last_study, read_last_run
from bigotok.workflow.status import Status, cell_statuses, is_running

StudyFile = Annotated[
    Path | None, typer.Argument(metavar="[STUDY.yaml]", help="By default, the one that ran last here.")
]


def command(study: StudyFile = None) -> None:
    """Print each cell's state, a count of the states, and why any cell has stopped."""
    freshness = _freshness_as_last_run(named_or_last_study(study))
    grid = freshness.grid
    statuses = list(cell_statuses(freshness))
    rows = [(status.cell, status.state, status.items) for status in statuses]
    print(tabulate(rows, ["Cell", "State", "Items stored"], disable_numparse=True))

    states = Counter(status.state for status in statuses)
    counts = ", ".join(f"{count} {state}" for state, count in states.items()) or "no cells"
    title = f"The race of {grid.study.name}" if freshness.race else grid.study.name
    in_progress = " A run is in progress." if is_running(grid.paths) else ""
    print(f"\n{title}: {counts}.{in_progress}")
    _print_reasons(statuses)


def _print_reasons(statuses: Sequence[Status]) -> None:
    """Print each reason and log once, with the number of cells that have it."""
    reasons = Counter((status.state, status.why, status.log) for status in statuses if status.why or status.log)
    for (state, why, log), count in reasons.items():
        print(f"\n{count} {state}: {why}" if why else f"\n{count} {state}")
        if log:
            print(f"Log: {log}")


def _freshness_as_last_run(study: Study) -> Freshness:
    """The state of the study's ordinary run or of its race, whichever began last, under the `--config` that it had."""
    ordinary = Paths.of(study.name)
    run = read_last_run(last_run_folder(ordinary, ordinary.race) or ordinary)
    if run is None:
        return Freshness(Grid(study))
    study, paths, race = run.options.applied_to(run.read_study(study.file))
    return Freshness(Grid(study, paths), race)
