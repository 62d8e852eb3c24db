"""The keyword arguments of each step in steps/, as JSON. Each public method is a function for a rule's `params`.

Each takes `output`, because Snakemake then reruns nothing when its value changes. freshness.py decides what is rerun.
"""

from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from bigotok.backends.model import Model
from bigotok.files.origin import Order
from bigotok.report.manifest import describe
from bigotok.study.cell import Cell
from bigotok.workflow.freshness import Kind, Result
from bigotok.workflow.run import Run


class StepSettings:
    """Each public method gives the settings of the step that has its name."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._study = run.study
        self._paths = run.paths
        self._racing = run.race is not None

    def prepare_model(self, wildcards: Any, output: Any) -> str:
        name = wildcards.model
        return _as_json(
            model=self._study.all_models[name].decoding(),
            revision_file=self._run.pending.grid.revision_file(name),
            fingerprint=self._fingerprint(Result(Kind.MODEL, model=name)),
        )

    def prepare_benchmark(self, wildcards: Any, output: Any) -> str:
        name = wildcards.benchmark
        return _as_json(
            paths=self._paths,
            name=name,
            task=self._study.benchmarks[name].task,
            settings=self._study.benchmarks[name],
            seed=self._study.seed,
            exemplars=self._run.pending.grid.exemplars(name),
            scorer=self._study.scorers[name],
            fingerprint=self._fingerprint(Result(Kind.BENCHMARK, benchmark=name)),
            check_fingerprint=self._fingerprint(Result(Kind.GOLD_CHECK, benchmark=name)),
        )

    def prepare_job(self, wildcards: Any, output: Any) -> str:
        """A judge's job gets the cells to grade, and any other job gets the orders for its cells' calls."""
        run = self._run
        model = self._study.all_models[wildcards.model]
        cells = run.pending.jobs[wildcards.model, wildcards.job]
        gpus, allocated = run.jobs.candidate_gpus(wildcards.model)
        grading = self._grading(wildcards.model)
        return _as_json(
            paths=self._paths,
            store=self._study.store,
            models=self._models_of(cells),
            cells=cells,
            orders={} if grading else self._orders(Kind.CALLS, cells),
            grading=grading,
            race=run.race,
            gpus=gpus,
            allocated=allocated,
            scheduler=run.jobs.scheduler,
            same_python=run.environment.uses_snakemakes_python(model),
        )

    def prepare_check(self, wildcards: Any, output: Any) -> str:
        return _as_json(check=self._run.site_check)

    def stop_race(self, wildcards: Any, output: Any) -> str:
        cells = self._run.pending.freshness.entrants(wildcards.model, wildcards.benchmark)
        return _as_json(
            paths=self._paths,
            store=self._study.store,
            models=self._models_of(cells),
            cells=cells,
            race=self._run.race,
            fingerprint=self._fingerprint(Result(Kind.RACE, model=wildcards.model, benchmark=wildcards.benchmark)),
        )

    def collect(self, wildcards: Any, output: Any) -> str:
        cells = self._run.cells(wildcards)
        orders = self._orders(Kind.CALLS, cells)
        return _as_json(paths=self._paths, store=self._study.store, cells=cells, orders=orders, racing=self._racing)

    def filter(self, wildcards: Any, output: Any) -> str:
        return _as_json(paths=self._paths, orders=self._orders(Kind.FILTERED, self._run.reported()))

    def score(self, wildcards: Any, output: Any) -> str:
        cells = self._run.cells(wildcards)
        return _as_json(
            paths=self._paths,
            store=self._study.store,
            scoring=self._scoring(wildcards.model, wildcards.benchmark),
            cells=cells,
            orders=self._orders(Kind.SCORES, cells),
        )

    def score_cell(self, wildcards: Any, output: Any) -> str:
        (cell,) = self._run.cells(wildcards)
        pending = self._run.pending
        return _as_json(
            paths=self._paths,
            store=self._study.store,
            scoring=self._scoring(cell.model, cell.benchmark),
            cell=cell,
            racing=self._racing,
            calls=pending.order(Kind.CALLS, cell),
            marks=pending.order(Kind.FILTERED, cell),
            scores=pending.order(Kind.SCORES, cell),
        )

    def aggregate(self, wildcards: Any, output: Any) -> str:
        return _as_json(**self._summary(), prices=self._study.model_prices, racing=self._racing)

    def import_tables(self, wildcards: Any, output: Any) -> str:
        return _as_json(**self._summary())

    def _summary(self) -> dict[str, object]:
        pending = self._run.pending
        manifest = describe(self._study, pending.summary.cells)
        manifest["study_fingerprint"] = pending.study_fingerprint
        return {"paths": self._paths, "manifest": manifest, "fingerprint": self._fingerprint(pending.summary)}

    def _grading(self, model: str) -> dict[str, object] | None:
        """Return the fields of the job's `Grading`, or None if the model is no judge."""
        cells = self._run.pending.to_grade.get(model)
        if not cells:
            return None
        benchmark = cells[0].benchmark
        grading = self._study.scorers[benchmark].model_dump(include={"rubric", "check_golds"})
        grading["cells"] = [cell.id for cell in cells]
        grading["reference"] = self._study.reference_of(benchmark)
        return grading

    def _scoring(self, model: str, benchmark: str) -> dict[str, object]:
        return {
            "model": self._study.models[model],
            "default_cap": self._study.models[model].default_cap,
            "task": self._study.benchmarks[benchmark].task,
            "scorer": self._study.scorers[benchmark],
            "check_near_misses": self._study.benchmarks[benchmark].check_near_misses,
            "method": self._study.method,
            "judge_cell": self._run.pending.judge_cell(benchmark),
            "reference": self._study.reference_of(benchmark),
        }

    def _models_of(self, cells: Iterable[Cell]) -> dict[str, Model]:
        return {cell.model: self._study.all_models[cell.model] for cell in cells}

    def _orders(self, kind: Kind, cells: Iterable[Cell]) -> dict[str, Order]:
        return {cell.id: self._run.pending.order(kind, cell) for cell in cells}

    def _fingerprint(self, result: Result) -> str:
        return self._run.pending.freshness.fingerprint(result)


def _as_json(**settings: object) -> str:
    return to_json(settings).decode()
