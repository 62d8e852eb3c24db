"""Working out, from the store, where a race stopped each of its entrants."""

from pathlib import Path

from bigotok.files import stamped
from bigotok.files.origin import Origin
from bigotok.files.user_reads import files_read
from bigotok.race.looks import RaceJob
from bigotok.study.cell import Cell
from bigotok.workflow.context import Context
from bigotok.workflow.prepared import read_jobs
from bigotok.workflow.receipts import require_success


def stop_race(context: Context, entrants: list[Cell], *receipts: Path) -> None:
    """Replay the race of these cells, which are on one benchmark, and write its course."""
    require_success(receipts)
    assert context.race is not None
    paths = context.paths
    course = RaceJob.of(read_jobs(context, entrants), context.race).course()
    inputs = [*(paths.model(cell.model) for cell in entrants), paths.benchmark(context.benchmark), *files_read()]
    stamped.write(paths.course(context.model, context.benchmark), course, Origin.of(context.fingerprint, paths, inputs))
