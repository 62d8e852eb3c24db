"""Working out, from the store, where a race stopped each of its entrants."""

from pathlib import Path

from bigotok.backends.model import Model
from bigotok.files import stamped
from bigotok.files.origin import Origin
from bigotok.files.paths import Paths
from bigotok.files.user_reads import files_read
from bigotok.race.looks import RaceJob
from bigotok.race.settings import RaceSettings
from bigotok.study.cell import Cell
from bigotok.workflow.prepared import read_jobs
from bigotok.workflow.receipts import require_success


def stop_race(
    output: Path,
    *receipts: Path,
    paths: Paths,
    store: str,
    models: dict[str, Model],
    cells: list[Cell],
    race: RaceSettings,
    fingerprint: str,
) -> None:
    """Replay the race of these cells, which are on one benchmark, and write its course."""
    require_success(receipts)
    jobs = read_jobs(paths, store, models, cells)
    course = RaceJob.of(jobs, race).course()
    inputs = [*map(paths.model, models), paths.benchmark(cells[0].benchmark), *files_read()]
    stamped.write(output, course, Origin.of(fingerprint, paths, inputs))
