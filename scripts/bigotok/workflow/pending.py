"""The work that is left of a study's grid: what to generate, in which jobs, and what to score.

Jobs are packed when Snakemake builds its graph, from the cells that are wanted and not yet in the store. So a cell's
path as a target generates that cell alone, and work that the store can serve is not submitted. If `results/` was
deleted, what the store can serve is not known until `prepare_job` has run. A job with nothing left is then submitted
without a GPU. So is that of a race or a judge after a change of code.
"""

import logging
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from bigotok.files import stamped
from bigotok.files.events import NOTICE, JobSize
from bigotok.files.source_code import package_digest
from bigotok.study.cell import Cell, uncovered
from bigotok.study.grid import Grid
from bigotok.workflow.dependencies import Result, study_fingerprint
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.last_run import LastRun, read_last_run
from bigotok.workflow.options import Options

log = logging.getLogger(__name__)


def new_job_name() -> str:
    """A name that no earlier job had, so that logs and timings are never replaced."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


class PendingWork:
    """The cells to generate, packed into jobs, and those to report. It writes nothing until `save`."""

    def __init__(self, freshness: Freshness, options: Options, targets: Collection[str] = ()) -> None:
        """`targets` are the files and rules that Snakemake was asked for."""
        self._options = options
        wanted = _wanted_cells(freshness, options, targets)
        if options.fresh:
            freshness = _with_fresh_epochs(freshness, wanted)
        elif options.redo:
            to_redo = set(freshness.study.matching(options.redo, "redo")) & set(wanted)
            freshness = _with_next_epochs(freshness, to_redo)
        self.freshness = freshness
        self.grid = freshness.grid
        self.study_fingerprint = study_fingerprint(self.grid)  # of the files as they are at the start of the run
        wanted = _with_references(self.grid, wanted)

        stored = {cell.id for cell in self.grid.cells.values() if freshness.is_stored(cell)}
        to_generate = [self.grid.cells[cell_id] for cell_id in wanted if cell_id not in stored]
        self.jobs = self._pack(to_generate)  # each job's cells, by its model and its name
        self.job_of = {cell.id: job for (_, job), cells in self.jobs.items() for cell in cells}
        self.reported = self._scorable_cells(stored | set(self.job_of))
        self.to_grade = self._cells_by_judge(wanted)
        for cells in self.to_grade.values():
            self._add_judges_job(cells[0].benchmark)

    @property
    def summary(self) -> Result:
        return self.freshness.results.summary(tuple(cell.id for cell in self.reported))

    def outdated_files(self) -> list[Path]:
        """The outputs that exist, and that their stamps do not vouch for. Snakemake's own records may be gone."""
        freshness = self.freshness
        paths = self.grid.paths
        cells = self.grid.cells
        results = {self.summary, *map(freshness.results.marks, cells), *map(freshness.results.scores, cells)}
        files = {result.file for result in _with_inputs(results) if not freshness.is_current(result)}
        # The summary and a judge's calls have their stamps in other files.
        files |= {paths.judge_calls(cell_id) for cell_id in cells if paths.cell(cell_id) in files}
        if paths.manifest in files:
            files.add(paths.summary)
        return sorted(file for file in files if file.exists())

    def judge_cell(self, benchmark: str) -> Cell | None:
        """The cell that makes the calls of the benchmark's judge, if it has one."""
        study = self.grid.study
        judge = study.scorers[benchmark].judge
        if not judge:
            return None
        from bigotok.generation.judging import judge_cell  # slow to import, and few studies need it

        return judge_cell(judge, study.judges[judge].decoding(), benchmark)

    def save(self, scheduler: str) -> None:
        """Record this run's epochs and jobs, for `bigotok status` and for a rerun."""
        grid = self.grid
        grid.save_epochs()
        earlier = read_last_run(grid.paths)
        earlier_jobs = earlier.cells if earlier else {}
        run = LastRun(
            study=grid.study.file,
            cells=earlier_jobs | self.job_of,
            scheduler=scheduler,
            overrides=grid.study.overrides,
            options=self._options,
            code=self.freshness.code,
            package=package_digest(),
        )
        stamped.write(grid.paths.job_index, run)

    def rough_sizes(self) -> Iterator[JobSize]:
        """Yield how many items each job has, if none is stored. Judges and races cannot be foreseen, and yield none."""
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

    def _scorable_cells(self, available: Collection[str]) -> list[Cell]:
        """Return the available cells, less those whose reference, which stands in for the golds, is not available."""
        cells = []
        for cell in self.grid.cells.values():
            if cell.id not in available:
                continue
            reference = self.grid.study.reference_of(cell.benchmark)
            if not reference or reference.id in available:
                cells.append(cell)
        return cells

    def _cells_by_judge(self, wanted: Collection[str]) -> dict[str, list[Cell]]:
        """Return the cells that each judge has yet to grade."""
        by_judge: dict[str, list[Cell]] = {}
        for cell in self.reported:
            judge = self.grid.study.scorers[cell.benchmark].judge
            if judge and cell.id in wanted and not self.freshness.is_current(self.freshness.results.scores(cell.id)):
                by_judge.setdefault(judge, []).append(cell)
        return by_judge

    def _add_judges_job(self, benchmark: str) -> None:
        cell = self.judge_cell(benchmark)
        assert cell is not None
        job = new_job_name()
        self.jobs[cell.model, job] = [cell]
        self.job_of[cell.id] = job

    def _pack(self, cells: list[Cell]) -> dict[tuple[str, str], list[Cell]]:
        """Group the cells into jobs, as the study's `packing` says. Cells that share chains always share a job."""
        prefix = new_job_name()
        race = self.freshness.race
        if cells and race and race.across_models:
            return {(cells[0].model, prefix): cells}
        jobs: dict[tuple[str, str], list[Cell]] = {}
        family_names: dict[str, str] = {}  # a family is named after its first cell
        for cell in cells:
            family_name = family_names.setdefault(cell.family, cell.variant.name)
            suffixes = {"model": "", "benchmark": f".{cell.benchmark}", "cell": f".{cell.benchmark}.{family_name}"}
            # An endpoint gets one job, which can then keep to its limits on concurrency and spending.
            packing = "model" if cell.decoding.backend_info.remote else self.grid.study.packing
            jobs.setdefault((cell.model, prefix + suffixes[packing]), []).append(cell)
        return jobs


def _with_inputs(results: set[Result]) -> set[Result]:
    inputs = {earlier for result in results for earlier in result.inputs}
    return results | _with_inputs(inputs) if inputs else results


def _wanted_cells(freshness: Freshness, options: Options, targets: Collection[str]) -> list[str]:
    """The ids of the cells that this run may generate."""
    selected = options.selected(freshness.study)
    if options.partial:
        return []
    if freshness.race:  # no entrant can run without the others
        return freshness.race.entrants
    return _targeted_cells(freshness.grid, targets) or selected


def _with_references(grid: Grid, wanted: list[str]) -> list[str]:
    """The cells, and those whose answers they are scored against."""
    references = [grid.study.reference_of(grid.cells[cell_id].benchmark) for cell_id in wanted]
    reference_ids = [reference.id for reference in references if reference]
    return list(dict.fromkeys(wanted + reference_ids))


def _targeted_cells(grid: Grid, targets: Collection[str]) -> list[str]:
    """The cells whose files are the targets; none if anything else is a target too."""
    cell_of_file = {}
    for cell_id in grid.cells:
        for file_of in (grid.paths.calls, grid.paths.filtered, grid.paths.judge_calls, grid.paths.cell):
            cell_of_file[file_of(cell_id)] = cell_id
    files = [Path(target) for target in targets]
    if not all(file in cell_of_file for file in files):
        return []
    return list(dict.fromkeys(cell_of_file[file] for file in files))


def _with_fresh_epochs(freshness: Freshness, named: Collection[str]) -> Freshness:
    """Move the named cells' families to an epoch that no copy of the store can have, so that all calls are new.

    The epoch is the time, since CI may keep the store and lose the count of earlier redos.
    """
    grid = freshness.grid
    epochs = dict(grid.epochs)
    for family in {grid.cells[cell_id].family for cell_id in named}:
        epochs[family] = max(int(time.time()), epochs.get(family, 0) + 1)
    return Freshness(Grid(grid.study, grid.paths, epochs), freshness.race)


def _with_next_epochs(freshness: Freshness, named: Collection[str]) -> Freshness:
    """Move the named cells' families to their next epoch. A redo that was interrupted is resumed instead."""
    grid = freshness.grid
    epochs = dict(grid.epochs)
    families = dict.fromkeys(cell.family for cell in grid.cells.values() if cell.id in named)
    for family in families:
        members = [cell.id for cell in grid.cells.values() if cell.family == family]
        asked = [cell_id for cell_id in members if cell_id in named]
        asked_calls = map(freshness.results.calls, asked)
        if family in epochs and not all(map(freshness.is_current, asked_calls)):
            log.info("redo: resuming the unfinished redo of %s.", ", ".join(asked), extra=NOTICE)
            continue
        epochs[family] = epochs.get(family, 0) + 1
        if others := [cell_id for cell_id in members if cell_id not in named]:
            log.warning("redo also changes the cells that share its chains: %s.", ", ".join(others))
        log.info("redo: generating %s afresh.", ", ".join(asked), extra=NOTICE)
    return Freshness(Grid(grid.study, grid.paths, epochs), freshness.race)
