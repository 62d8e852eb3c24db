"""Which cells a run covers, and how those that need generating are packed into jobs."""

import logging
import time
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.paths import Paths
from bigotok.study.grid import Recipe
from bigotok.study.state import StudyState
from bigotok.study.study import Cell, Study
from bigotok.workflow.inventory import Inventory

log = logging.getLogger(__name__)


class Options(Frozen):
    """The keys of `--config` that steer one run and are no part of the study."""

    only: str | None = None
    redo: str | None = None
    partial: bool = False  # generate nothing, and report what there is
    pilot: int | None = None  # run this many items of each benchmark, into a folder of their own


class JobIndex(Frozen):
    study: Path
    cells: dict[str, str]
    scheduler: str | None = None  # of the last run


def latest_study() -> Path:
    """The file of the study that ran last in this folder."""
    indexes = list(Path().glob(str(Paths.of("*").job_index)))
    if not indexes:
        raise BigotokError("no study has run in this folder. Name the one that you mean.")
    return stamped.read(max(indexes, key=lambda index: index.stat().st_mtime), JobIndex).study


def read_job_index(paths: Paths) -> JobIndex | None:
    return stamped.read(paths.job_index, JobIndex) if paths.job_index.exists() else None


def new_job_name() -> str:
    """Each run's jobs have new names, so their logs and timings never replace earlier ones."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


class Plan:
    """Made on the submit host, once the targets are known. It writes nothing until `start`."""

    def __init__(self, study: Study, paths: Paths, options: Options, targets: Collection[str] = ()) -> None:
        self.study, self._paths = study, paths
        wanted = study.matching(options.only, "only") if options.only else list(study.cells.values())
        wanted = [] if options.partial else self._targeted(targets) or wanted
        self._epochs = StudyState(study).epochs()
        if options.redo:
            self._raise_epochs(study.matching(options.redo, "redo"), wanted)
        self.recipe = Recipe(study, self._epochs)
        self.inventory = Inventory(self.recipe, paths)
        ready = {cell.id for cell in study.cells.values() if self.inventory.ready(cell)}
        self._jobs = self._pack(cell for cell in wanted if cell.id not in ready)
        self._job_of = {cell.id: job for (_, job), cells in self._jobs.items() for cell in cells}
        self.generated_models = {model for model, _ in self._jobs}
        covered = ready | {cell.id for cell in wanted}
        self.reported = [cell for cell in study.cells if cell in covered]
        self.missing = [cell for cell in study.cells if cell not in covered]

    def start(self, scheduler: str) -> None:
        StudyState(self.study).keep_epochs(self._epochs)
        cells = (index.cells if (index := read_job_index(self._paths)) else {}) | self._job_of
        stamped.write(self._paths.job_index, JobIndex(study=self.study.file, cells=cells, scheduler=scheduler))

    def cells_of(self, model: str, job: str) -> list[Cell]:
        return self._jobs[model, job]

    def job_of(self, cell_id: str) -> str | None:
        """None for a cell that is not to be generated."""
        return self._job_of.get(cell_id)

    def _targeted(self, targets: Collection[str]) -> list[Cell]:
        """The cells whose files were asked for, if nothing else was."""
        paths = self._paths
        owners = {
            path(cell.id): cell
            for cell in self.study.cells.values()
            for path in (paths.cell, paths.calls, paths.filtered)
        }
        cells = [owners.get(Path(target)) for target in targets]
        return list({cell.id: cell for cell in cells if cell}.values()) if all(cells) else []

    def _raise_epochs(self, named: list[Cell], wanted: list[Cell]) -> None:
        """A redo that was interrupted is resumed rather than begun again."""
        before = Inventory(Recipe(self.study, dict(self._epochs)), self._paths)
        named = [cell for cell in named if cell in wanted]
        for family in dict.fromkeys(cell.family for cell in named):
            members = [cell for cell in self.study.cells.values() if cell.family == family]
            asked = [cell for cell in members if cell in named]
            if family in self._epochs and not all(before.collected(cell) for cell in asked):
                log.info("redo: resuming the unfinished redo of %s.", ", ".join(cell.id for cell in asked))
                continue
            self._epochs[family] = self._epochs.get(family, 0) + 1
            if others := [cell.id for cell in members if cell not in named]:
                log.warning("redo also changes the cells that share its chains: %s.", ", ".join(others))
            log.info("redo: generating %s afresh.", ", ".join(cell.id for cell in asked))

    def _pack(self, cells: Iterable[Cell]) -> dict[tuple[str, str], list[Cell]]:
        run = new_job_name()
        jobs: dict[tuple[str, str], list[Cell]] = {}
        labels: dict[str, str] = {}
        for cell in cells:
            first = labels.setdefault(cell.family, cell.variant.name)
            label = {"model": "", "benchmark": f".{cell.benchmark}", "cell": f".{cell.benchmark}.{first}"}
            # One job keeps an endpoint's limits on concurrency and spending.
            packing = "model" if self.study.models[cell.model].base_url else self.study.packing
            jobs.setdefault((cell.model, run + label[packing]), []).append(cell)
        return jobs
