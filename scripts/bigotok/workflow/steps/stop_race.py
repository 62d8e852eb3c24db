"""Working out, from the store, where a race stopped each of its strategies."""

from pathlib import Path

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import stamped
from bigotok.files.origin import Origin
from bigotok.files.paths import Paths
from bigotok.files.user_reads import files_read
from bigotok.generation.job import GenerationJob
from bigotok.race.looks import RaceJob
from bigotok.race.settings import RaceSettings
from bigotok.study.cell import Cell
from bigotok.workflow.receipts import require_success


def stop_race(
    *receipts: Path, paths: Paths, store: str, model: Model, cells: list[Cell], race: RaceSettings, fingerprint: str
) -> None:
    """Replay the race of these cells, which are one model's on one benchmark, and write its course."""
    require_success(receipts)
    model_file = paths.model(cells[0].model)
    benchmark_file = paths.benchmark(cells[0].benchmark)
    pin = stamped.read(model_file, PinnedModel)
    datasets = {cells[0].benchmark: stamped.read(benchmark_file, Dataset)}
    job = GenerationJob(store=store, model=model, pin=pin, cells=cells, datasets=datasets)
    course = RaceJob.of(job, race).course()
    origin = Origin.of(fingerprint, paths, [model_file, benchmark_file, *files_read()])
    stamped.write(paths.course(cells[0].model, cells[0].benchmark), course, origin)
