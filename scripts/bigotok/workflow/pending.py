"""The work that is left of a study's grid: what to generate, in which jobs, and what to score."""

import logging
import time
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path

from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid
from bigotok.workflow.freshness import has_calls, has_scores, transcripts
from bigotok.workflow.job_index import JobIndex, read_job_index

log = logging.getLogger(__name__)


class Options(Frozen):
    """The keys of `--config` that steer one run and are no part of the study."""

    only: str | None = None
    redo: str | None = None
    partial: bool = False  # generate nothing, and report what there is
    pilot: int | None = None  # run this many items of each benchmark, into a folder of their own
    race: str | None = (
        None  # a goal, as rule:total/worth:200, for which to race the strategies into a folder of their own
    )


def new_job_name() -> str:
    """A name that no earlier job had, so that logs and timings are never replaced."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


class PendingWork:
    """The cells to generate, packed into jobs, and those to report. It writes nothing until `save`."""

    def __init__(self, grid: Grid, options: Options, targets: Collection[str] = ()) -> None:
        study = grid.study
        wanted = study.matching(options.only, "only") if options.only else list(study.cells)
        wanted = [] if options.partial else _targeted(grid, targets) or wanted
        if options.redo:
            grid = _redone(grid, set(study.matching(options.redo, "redo")) & set(wanted))
        self.grid = grid
        stored = {cell.id for cell in grid.cells.values() if not options.race and self._is_stored(cell)}
        self.jobs = self._pack(grid.cells[cell] for cell in wanted if cell not in stored)  # by model and job name
        self.job_of = {cell.id: job for (_, job), cells in self.jobs.items() for cell in cells}
        self.reported = [cell for cell in grid.cells.values() if cell.id in stored or cell.id in self.job_of]
        self.to_grade: dict[str, list[Cell]] = {}  # by judge
        for cell in self.reported:
            if (judge := study.scorers[cell.benchmark].judge) and cell.id in wanted and self.needs_scoring([cell]):
                self.to_grade.setdefault(judge, []).append(cell)
        for cells in self.to_grade.values():
            grader, job = self.judge_cell(cells[0].benchmark), new_job_name()
            assert grader is not None
            self.jobs[grader.model, job], self.job_of[grader.id] = [grader], job

    def judge_cell(self, benchmark: str) -> Cell | None:
        """The cell that makes the calls of the benchmark's judge, if it has one."""
        study = self.grid.study
        if not (judge := study.scorers[benchmark].judge):
            return None
        from bigotok.generation.judging import judge_cell  # slow to import, and few studies need it

        return judge_cell(judge, study.judges[judge].decoding(), benchmark)

    def save(self, scheduler: str) -> None:
        """Record this run's epochs and jobs, for `bigotok status` and for a rerun."""
        grid = self.grid
        grid.save_epochs()
        cells = (index.cells if (index := read_job_index(grid.paths)) else {}) | self.job_of
        stamped.write(
            grid.paths.job_index,
            JobIndex(study=grid.study.file, cells=cells, scheduler=scheduler, overrides=grid.study.overrides),
        )

    def needs_scoring(self, cells: Iterable[Cell]) -> bool:
        """Whether any file of these cells is missing or out of date."""
        grid = self.grid
        return not all(has_scores(grid, c) and grid.paths.filtered(c.id).exists() for c in cells)

    def receipts(self, cells: Iterable[Cell]) -> list[Path]:
        """The outputs of the generation jobs that these cells wait for."""
        files = []
        for name, job in dict.fromkeys((cell.model, self.job_of[cell.id]) for cell in cells if cell.id in self.job_of):
            model = self.grid.study.all_models[name]
            shards = ["endpoint"] if model.backend_info.remote else map(str, range(model.shards))
            files += [self.grid.paths.job(f"receipt.{shard}.json", name, job) for shard in shards]
        return files

    def _is_stored(self, cell: Cell) -> bool:
        """Whether the cell is known to need no generation."""
        grid = self.grid
        if has_calls(grid, cell):
            return True
        return bool(grid.pin(cell.model) and grid.dataset(cell.benchmark)) and all(transcripts(grid, cell))

    def _pack(self, cells: Iterable[Cell]) -> dict[tuple[str, str], list[Cell]]:
        study, run = self.grid.study, new_job_name()
        jobs: dict[tuple[str, str], list[Cell]] = {}
        labels: dict[str, str] = {}
        for cell in cells:
            first = labels.setdefault(cell.family, cell.variant.name)
            label = {"model": "", "benchmark": f".{cell.benchmark}", "cell": f".{cell.benchmark}.{first}"}
            # One job keeps an endpoint's limits on concurrency and spending.
            packing = "model" if cell.decoding.backend_info.remote else study.packing
            jobs.setdefault((cell.model, run + label[packing]), []).append(cell)
        return jobs


def _targeted(grid: Grid, targets: Collection[str]) -> list[str]:
    """The cells whose files are the targets; none if anything else is a target too."""
    paths = grid.paths
    owners = {path(cell): cell for cell in grid.cells for path in (paths.cell, paths.calls, paths.filtered)}
    cells = [owners.get(Path(target), "") for target in targets]
    return list(dict.fromkeys(cells)) if all(cells) else []


def _redone(grid: Grid, named: Collection[str]) -> Grid:
    """The grid with the named cells' families in a new epoch. An interrupted redo is resumed instead."""
    epochs = dict(grid.epochs)
    for family in dict.fromkeys(cell.family for cell in grid.cells.values() if cell.id in named):
        members = [cell.id for cell in grid.cells.values() if cell.family == family]
        asked = [cell for cell in members if cell in named]
        if family in epochs and not all(has_calls(grid, grid.cells[cell]) for cell in asked):
            log.info("redo: resuming the unfinished redo of %s.", ", ".join(asked))
            continue
        epochs[family] = epochs.get(family, 0) + 1
        if others := [cell for cell in members if cell not in named]:
            log.warning("redo also changes the cells that share its chains: %s.", ", ".join(others))
        log.info("redo: generating %s afresh.", ", ".join(asked))
    return Grid(grid.study, grid.paths, epochs)
