"""The rules' inputs that depend on the work that is left. Each public method is an input function."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bigotok.files.paths import Paths
from bigotok.study.cell import Cell
from bigotok.workflow.adapter import as_it_is, local
from bigotok.workflow.dependencies import Result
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
        return self._models(self._run.entrants(wildcards))

    def reference_calls(self, wildcards: Any) -> list[str]:
        """The calls of the cell whose answers stand in for the benchmark's golds, if it has one."""
        self._run.cell(wildcards)  # which refuses a misspelt target
        return self._reference_calls(wildcards.benchmark)

    def for_judging(self, wildcards: Any) -> list[str]:
        """A judge's job waits for the calls that it grades. Any other job waits until the judges are prepared."""
        to_grade = self._run.pending.to_grade
        if wildcards.model in self._run.study.judges:
            cells = to_grade[wildcards.model]
            return [local(self._paths.calls(cell.id)) for cell in cells] + self._reference_calls(cells[0].benchmark)
        return [local(self._paths.model(judge)) for judge in to_grade]

    def probe(self, wildcards: Any) -> list[str]:
        file = self._paths.job("probe.json", wildcards.model, wildcards.job)
        return [local(file)] if self._run.jobs.is_probed(wildcards.model) else []

    def receipts_of_race(self, wildcards: Any) -> list[str]:
        course = self._run.pending.freshness.results.course(f"{wildcards.model}/{wildcards.benchmark}")
        return self._receipts(self._run.entrants(wildcards)) or self._earlier_receipts(course.file, course)

    def receipts(self, wildcards: Any) -> list[str]:
        """The receipts of the job that generates the cell."""
        cell = self._run.cell(wildcards)
        calls = self._run.pending.freshness.results.calls(cell.id)
        return self._receipts([cell]) or self._earlier_receipts(calls.file, calls)

    def judges_receipts(self, wildcards: Any) -> list[str]:
        cell = self._run.cell(wildcards)
        pending = self._run.pending
        judge_cell = pending.judge_cell(cell.benchmark)
        if judge_cell and cell in pending.to_grade.get(judge_cell.model, ()):
            return self._receipts([judge_cell])
        return self._earlier_receipts(self._paths.judge_calls(cell.id), pending.freshness.results.scores(cell.id))

    def judge(self, wildcards: Any) -> list[str]:
        """The prepared model of the benchmark's judge."""
        judge = self._run.study.scorers[wildcards.benchmark].judge
        return [local(self._paths.model(judge))] if judge else []

    def grades(self, wildcards: Any) -> list[str]:
        """The judge's calls on the cell, if its benchmark has a judge."""
        cell = self._run.cell(wildcards)
        return [local(self._paths.judge_calls(cell.id))] if self.judge(wildcards) else []

    def all_marks(self, wildcards: Any) -> list[str]:
        return [local(self._paths.filtered(cell.id)) for cell in self._run.reported()]

    def all_scores(self, wildcards: Any) -> list[str]:
        return [local(self._paths.cell(cell.id)) for cell in self._run.reported()]

    def tables(self, wildcards: Any) -> list[str]:
        return [local(table) for table in self._run.pending.grid.study.tables]

    def site_check(self, wildcards: Any) -> list[Path]:
        check = self._run.site_check
        return [self._paths.job(file, check.name, check.job) for file in ("job.json", "receipt.0.json")]

    def _models(self, cells: Iterable[Cell]) -> list[str]:
        return list(dict.fromkeys(local(self._paths.model(cell.model)) for cell in cells))

    def _reference_calls(self, benchmark: str) -> list[str]:
        reference = self._run.study.reference_of(benchmark)
        return [local(self._paths.calls(reference.id))] if reference else []

    def _receipts(self, cells: list[Cell]) -> list[str]:
        files = self._run.pending.receipts(cells)
        is_called_from_here = any(cell.decoding.backend_info.remote for cell in cells)
        return [local(file) if is_called_from_here else str(file) for file in files]

    def _earlier_receipts(self, output: Path, result: Result) -> list[str]:
        """The receipts that a finished output was made from. Snakemake would take their absence for a change."""
        if not self._run.pending.freshness.is_current(result):
            return []
        inputs = self._run.snakemake.recorded_inputs(output)
        receipts = [file for file in inputs if Path(file).match("receipt.*.json") and Path(file).exists()]
        return list(map(as_it_is, receipts))
