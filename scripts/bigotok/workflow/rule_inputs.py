"""The rules' inputs that depend on the work that is left. Each public method is an input function."""

import os
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from bigotok.files.paths import Paths
from bigotok.study.cell import Cell
from bigotok.workflow.adapter import local
from bigotok.workflow.freshness import Kind, Result
from bigotok.workflow.run import Run


class LocalPaths:
    """A study's `Paths`, each marked to stay on the submit host when jobs' files go through object storage."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths

    def __getattr__(self, name: str) -> Any:
        path = getattr(self._paths, name)
        if callable(path):
            return lambda *names: local(path(*names))
        return local(path)


class Inputs:
    """The files that a job waits for."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._paths = run.paths

    def benchmarks_of_job(self, wildcards: Any) -> list[str]:
        """Each of the job's benchmarks, with the check of its golds, so that a wrong scorer costs no call."""
        cells = self._run.pending.jobs[wildcards.model, wildcards.job]
        files = []
        for benchmark in sorted({cell.benchmark for cell in cells}):
            files += [local(self._paths.benchmark(benchmark)), local(self._paths.gold_check(benchmark))]
        return files

    def models_of_job(self, wildcards: Any) -> list[str]:
        return self._models(self._run.pending.jobs[wildcards.model, wildcards.job])

    def models_of_race(self, wildcards: Any) -> list[str]:
        return self._models(self._run.pending.freshness.entrants(wildcards.model, wildcards.benchmark))

    def reference_calls(self, wildcards: Any) -> list[str]:
        """The calls of the cell whose answers stand in for the benchmark's golds, if it has one."""
        return self._reference_calls(wildcards.benchmark)

    def for_judging(self, wildcards: Any) -> list[str]:
        """A judge's job waits for the calls that it grades. Any other job waits until the judges are prepared."""
        to_grade = self._run.pending.to_grade
        if wildcards.model in self._run.study.judges:
            cells = to_grade[wildcards.model]
            return self._listings("calls", cells) + self._reference_calls(cells[0].benchmark)
        return [local(self._paths.model(judge)) for judge in to_grade]

    def probe(self, wildcards: Any) -> list[str]:
        file = self._paths.job("probe.json", wildcards.model, wildcards.job)
        return [local(file)] if self._run.jobs.is_probed(wildcards.model) else []

    def receipts(self, wildcards: Any) -> list[str]:
        """The receipts of the jobs that generate a job's cells."""
        return self._receipts(self._run.cells(wildcards))

    def judge(self, wildcards: Any) -> list[str]:
        """The prepared model of the benchmark's judge, if it has one."""
        cell = self._run.pending.judge_cell(wildcards.benchmark)
        return [local(self._paths.model(cell.model))] if cell else []

    def judges_receipts(self, wildcards: Any) -> list[str]:
        cell = self._run.pending.judge_cell(wildcards.benchmark)
        return self._receipts([cell]) if cell else []

    def all_calls(self, wildcards: Any) -> list[str]:
        return self._listings("calls", self._run.reported())

    def all_scores(self, wildcards: Any) -> list[str]:
        return self._listings("cells", self._run.reported())

    def site_check(self, wildcards: Any) -> list[Path]:
        check = self._run.site_check
        return [self._paths.job(file, check.name, check.job) for file in ("job.json", "receipt.0.json")]

    def _models(self, cells: Iterable[Cell]) -> list[str]:
        return list(dict.fromkeys(local(self._paths.model(cell.model)) for cell in cells))

    def _reference_calls(self, benchmark: str) -> list[str]:
        reference = self._run.study.reference_of(benchmark)
        return self._listings("calls", [reference]) if reference else []

    def _listings(self, table: str, cells: Iterable[Cell]) -> list[str]:
        return list(dict.fromkeys(local(self._paths.listing(table, cell.model, cell.benchmark)) for cell in cells))

    def _receipts(self, cells: list[Cell]) -> list[str]:
        files = self._run.pending.receipts(cells)
        is_called_from_here = any(cell.decoding.backend_info.remote for cell in cells)
        return [local(file) if is_called_from_here else str(file) for file in files]


class Due:
    """The inputs that make Snakemake run a job: a marker for each result that is due.

    A marker is a new, empty file with its result's name. It is newer than the job's output, so Snakemake runs the job,
    and needs none of its own records for that. A dry run shows the markers, and so names each cell that would be
    generated, collected, filtered or scored.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    def model(self, wildcards: Any) -> list[str]:
        return self._markers([Result(Kind.MODEL, model=wildcards.model)])

    def benchmark(self, wildcards: Any) -> list[str]:
        return self._markers(Result(kind, benchmark=wildcards.benchmark) for kind in (Kind.BENCHMARK, Kind.GOLD_CHECK))

    def completions(self, wildcards: Any) -> list[str]:
        cells = self._run.pending.jobs[wildcards.model, wildcards.job]
        return [self._marker_by_name[Path("store", cell.id)] for cell in cells]

    def race(self, wildcards: Any) -> list[str]:
        return self._markers([Result(Kind.RACE, model=wildcards.model, benchmark=wildcards.benchmark)])

    def calls(self, wildcards: Any) -> list[str]:
        return self._markers(Result.of(Kind.CALLS, cell) for cell in self._run.cells(wildcards))

    def marks(self, wildcards: Any) -> list[str]:
        return self._markers(Result.of(Kind.FILTERED, cell) for cell in self._run.reported())

    def scores(self, wildcards: Any) -> list[str]:
        return self._markers(Result.of(Kind.SCORES, cell) for cell in self._run.cells(wildcards))

    def files_of_cell(self, wildcards: Any) -> list[str]:
        (cell,) = self._run.cells(wildcards)
        return self._markers(Result.of(kind, cell) for kind in (Kind.CALLS, Kind.FILTERED, Kind.SCORES))

    def summary(self, wildcards: Any) -> list[str]:
        return self._markers([self._run.pending.summary])

    def _markers(self, results: Iterable[Result]) -> list[str]:
        """Return the markers of those results that are due."""
        names = map(self._name, results)
        return [self._marker_by_name[name] for name in names if name in self._marker_by_name]

    def _name(self, result: Result) -> Path:
        return self._run.pending.freshness.file(result).relative_to(self._run.paths.root)

    @cached_property
    def _marker_by_name(self) -> dict[Path, str]:
        """All markers. They are made together, since Snakemake lists a folder once and would miss a later one."""
        pending = self._run.pending
        names = [self._name(result) for result in pending.due()]
        names += [Path("store", cell_id) for cell_id in pending.job_of]
        files = {name: Path(self._folder.name, name) for name in names}
        for file in files.values():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        return {name: local(os.path.relpath(file)) for name, file in files.items()}

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        """The markers' folder, which goes when the process ends."""
        Path(".snakemake").mkdir(exist_ok=True)
        return tempfile.TemporaryDirectory(prefix="due-", dir=".snakemake")
