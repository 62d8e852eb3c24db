"""The work that is left of a study's grid: what to generate, in which jobs, and what to score."""

import logging
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bigotok.files import stamped
from bigotok.files.events import NOTICE, JobSize
from bigotok.files.origin import Order
from bigotok.study.cell import Cell, uncovered
from bigotok.study.grid import Grid
from bigotok.workflow.freshness import Freshness, Kind, Result
from bigotok.workflow.last_run import LastRun, read_last_run
from bigotok.workflow.options import Options

log = logging.getLogger(__name__)


class Targets(NamedTuple):
    """What Snakemake's command line asks for."""

    names: Collection[str] = ()  # of files and rules
    forced_kinds: Collection[Kind] = ()
    forced_files: Collection[Path] = ()


def new_job_name() -> str:
    """A name that no earlier job had, so that logs and timings are never replaced."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


class PendingWork:
    """The cells to generate, packed into jobs, and those to report. It writes nothing until `save`."""

    def __init__(self, freshness: Freshness, options: Options, targets: Targets) -> None:
        self._options = options
        self._targets = targets
        wanted = _wanted(freshness, options, targets)
        if options.fresh:
            freshness = _afresh(freshness, wanted)
        elif options.redo:
            freshness = _redone(freshness, set(freshness.study.matching(options.redo, "redo")) & set(wanted))
        self.freshness = freshness
        self.grid = grid = freshness.grid
        wanted = _with_references(grid, wanted)
        stored = {cell.id for cell in grid.cells.values() if freshness.is_stored(cell)}
        self.jobs = self._pack([grid.cells[cell] for cell in wanted if cell not in stored])  # by model and job name
        self.job_of = {cell.id: job for (_, job), cells in self.jobs.items() for cell in cells}
        available = stored | set(self.job_of)
        self.reported = [
            cell
            for cell in grid.cells.values()
            if cell.id in available and (freshness.reference_of(cell.benchmark) or cell).id in available
        ]
        self.to_grade: dict[str, list[Cell]] = {}  # by judge
        for cell in self.reported:
            judge = grid.study.scorers[cell.benchmark].judge
            if judge and cell.id in wanted and not freshness.is_current(Result.of(Kind.SCORES, cell)):
                self.to_grade.setdefault(judge, []).append(cell)
        for cells in self.to_grade.values():
            self._add_judges_job(cells[0].benchmark)

    @property
    def summary(self) -> Result:
        return Result(Kind.SUMMARY, cells=tuple(cell.id for cell in self.reported))

    def reported_of(self, model: str, benchmark: str) -> list[Cell]:
        return [cell for cell in self.reported if (cell.model, cell.benchmark) == (model, benchmark)]

    def due(self) -> list[Result]:
        """The results that this run is to make."""
        results = [Result(Kind.MODEL, model=name) for name in self.grid.study.all_models]
        for cell in self.reported:
            results += [Result.of(kind, cell) for kind in self.freshness.kinds if kind is not Kind.SUMMARY]
        return [result for result in dict.fromkeys([*results, self.summary]) if self._is_due(result)]

    def order(self, kind: Kind, cell: Cell) -> Order:
        """What a step is to be told of one of the cell's results."""
        result = Result.of(kind, cell)
        has_other_calls = kind is Kind.CALLS and not self.freshness.replays_alike(cell.id)
        return Order(fingerprint=self.freshness.fingerprint(result), forced=self._is_forced(result) or has_other_calls)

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
        earlier = read_last_run(grid.paths)
        run = LastRun(
            study=grid.study.file,
            cells=(earlier.cells if earlier else {}) | self.job_of,
            scheduler=scheduler,
            overrides=grid.study.overrides,
            options=self._options,
        )
        stamped.write(grid.paths.job_index, run)

    def rough_sizes(self) -> Iterator[JobSize]:
        """Yield each job's items if nothing is stored. Those of a judge and of a race cannot be foreseen."""
        study = self.grid.study
        for (model, job), cells in self.jobs.items():
            if model in study.models and not self.freshness.race:
                items = sum(study.benchmarks[cell.benchmark].expected_items() for cell in uncovered(cells))
                yield JobSize(model, job, round(items))

    def receipts(self, cells: Iterable[Cell]) -> list[Path]:
        """The outputs of the generation jobs that these cells wait for."""
        ids = {cell.id for cell in cells}
        files = []
        for (name, job), job_cells in self.jobs.items():
            if ids.isdisjoint(cell.id for cell in job_cells):
                continue
            model = self.grid.study.all_models[name]
            shards = ["endpoint"] if model.backend_info.remote else map(str, range(model.shards))
            files += [self.grid.paths.job(f"receipt.{shard}.json", name, job) for shard in shards]
        return files

    def _is_due(self, result: Result) -> bool:
        return self._is_forced(result) or not self.freshness.is_current(result)

    def _is_forced(self, result: Result) -> bool:
        return result.kind in self._targets.forced_kinds or self.freshness.file(result) in self._targets.forced_files

    def _add_judges_job(self, benchmark: str) -> None:
        cell = self.judge_cell(benchmark)
        assert cell is not None
        job = new_job_name()
        self.jobs[cell.model, job] = [cell]
        self.job_of[cell.id] = job

    def _pack(self, cells: list[Cell]) -> dict[tuple[str, str], list[Cell]]:
        study = self.grid.study
        run = new_job_name()
        if cells and self.freshness.race and self.freshness.race.across_models:
            return {(cells[0].model, run): cells}
        jobs: dict[tuple[str, str], list[Cell]] = {}
        labels: dict[str, str] = {}
        for cell in cells:
            first = labels.setdefault(cell.family, cell.variant.name)
            label = {"model": "", "benchmark": f".{cell.benchmark}", "cell": f".{cell.benchmark}.{first}"}
            # One job keeps an endpoint's limits on concurrency and spending.
            packing = "model" if cell.decoding.backend_info.remote else study.packing
            jobs.setdefault((cell.model, run + label[packing]), []).append(cell)
        return jobs


def _wanted(freshness: Freshness, options: Options, targets: Targets) -> list[str]:
    """The ids of the cells that this run may generate."""
    selected = options.selected(freshness.study)
    if options.partial:
        return []
    if freshness.race:  # none of whose cells can run without the others
        return freshness.race.entrants
    return _targeted(freshness.grid, targets.names) or selected


def _with_references(grid: Grid, wanted: list[str]) -> list[str]:
    """The cells, and those whose answers they are scored against."""
    references = (grid.study.reference_of(grid.cells[cell].benchmark) for cell in wanted)
    return list(dict.fromkeys([*wanted, *(cell.id for cell in references if cell)]))


def _targeted(grid: Grid, targets: Collection[str]) -> list[str]:
    """The cells whose files are the targets; none if anything else is a target too."""
    paths = grid.paths
    owners = {path(cell): cell for cell in grid.cells for path in (paths.cell, paths.calls, paths.filtered)}
    cells = [owners.get(Path(target), "") for target in targets]
    return list(dict.fromkeys(cells)) if all(cells) else []


def _afresh(freshness: Freshness, named: Collection[str]) -> Freshness:
    """The state with the named cells' families in an epoch that no copy of the store can have.

    The epoch is the time, since CI may keep the store and lose the count of earlier redos.
    """
    grid = freshness.grid
    families = {grid.cells[cell].family for cell in named}
    epochs = grid.epochs | {family: max(int(time.time()), grid.epochs.get(family, 0) + 1) for family in families}
    return Freshness(Grid(grid.study, grid.paths, epochs), freshness.race)


def _redone(freshness: Freshness, named: Collection[str]) -> Freshness:
    """The state with the named cells' families in a new epoch. An interrupted redo is resumed instead."""
    grid = freshness.grid
    epochs = dict(grid.epochs)
    for family in dict.fromkeys(cell.family for cell in grid.cells.values() if cell.id in named):
        members = [cell.id for cell in grid.cells.values() if cell.family == family]
        asked = [cell for cell in members if cell in named]
        if family in epochs and not all(freshness.is_current(Result(Kind.CALLS, cell=cell)) for cell in asked):
            log.info("redo: resuming the unfinished redo of %s.", ", ".join(asked), extra=NOTICE)
            continue
        epochs[family] = epochs.get(family, 0) + 1
        if others := [cell for cell in members if cell not in named]:
            log.warning("redo also changes the cells that share its chains: %s.", ", ".join(others))
        log.info("redo: generating %s afresh.", ", ".join(asked), extra=NOTICE)
    return Freshness(Grid(grid.study, grid.paths, epochs), freshness.race)
