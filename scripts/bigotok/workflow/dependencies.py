"""What each of a study's results depends on, apart from the package's code: its settings and its inputs.

For a new kind of result, add a method with its settings and inputs, and name it among the inputs of a later result.
Its rule then has `RUN.fingerprint("METHOD")` in its `params`, and its step stamps the file with
`Origin.of(context.fingerprint, ...)`.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from bigotok.backends.model import Model
from bigotok.backends.model_files import local_files
from bigotok.files.hashing import digest, file_digest
from bigotok.files.paths import PACKAGE
from bigotok.race.settings import RaceSettings, as_option
from bigotok.report.manifest import describe
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid

_CELL_FIELDS_WITH_PATHS: dict[str, Any] = {"decoding": {"id"}, "variant": {"source": {"file"}}}
_BENCHMARK_FIELDS_WITH_PATHS = {"path", "log", "reviews"}


@dataclass(eq=False)
class Result:
    """A file that a rule makes."""

    file: Path
    settings: object  # values that JSON can hold. They have no paths, so that results can be moved with their study.
    inputs: Sequence["Result"] = ()
    replays: Cell | None = None  # for a table of calls, the cell whose strategy made them

    @cached_property
    def settings_hash(self) -> str:
        """A hash of its own settings and those of all results before it."""
        return _short_hash(self.settings, [result.settings_hash for result in self.inputs])


class Dependencies:
    """Has a method for each kind of result, which takes its rule's wildcards, joined as in MODEL/BENCHMARK/STRATEGY."""

    def __init__(self, grid: Grid, race: RaceSettings | None) -> None:
        self._grid = grid
        self._study = grid.study
        self._paths = grid.paths
        self._race = race
        # Each result is worked out once, so that a run sees a user's files as they were at its start.
        for kind in ("model", "benchmark", "gold_check", "course", "calls", "marks", "scores", "summary"):
            setattr(self, kind, cache(getattr(self, kind)))

    def model(self, name: str) -> Result:
        return Result(self._paths.model(name), _model_hash(self._study.all_models[name]))

    def benchmark(self, name: str) -> Result:
        """A benchmark depends on the content of its files, and on whether a user's scorer needs whole rows."""
        benchmark = self._study.benchmarks[name]
        own_settings = benchmark.model_dump(mode="json", exclude={"k", *_BENCHMARK_FIELDS_WITH_PATHS})
        data = [(file.name, file_digest(file)) for file in benchmark.local_files()]
        keeps_rows = bool(self._study.scorers[name].file)
        own_settings["is_reviewed"] = bool(benchmark.reviews)
        settings = benchmark.task, own_settings, self._study.seed, self._grid.exemplars(name), data, keeps_rows
        return Result(self._paths.benchmark(name), settings)

    def gold_check(self, benchmark: str) -> Result:
        scorer = self._study.scorers[benchmark].model_dump(exclude={"file"})
        return Result(self._paths.gold_check(benchmark), scorer, [self.benchmark(benchmark)])

    def course(self, model_and_benchmark: str) -> Result:
        """A race depends on its goal and on its entrants, with the prices and sizes from which their costs follow."""
        assert self._race is not None
        model, benchmark = model_and_benchmark.split("/")
        cells = self.entrants(model, benchmark)
        models = [self._study.models[cell.model] for cell in cells]
        prices = [entry.price.model_dump() for entry in models if entry.price]
        sizes = [(entry.parameters, entry.active_parameters, entry.default_cap) for entry in models]
        entrants = [_cell_settings(cell) for cell in cells]
        settings = as_option(self._race.goal), self._study.method.model_dump(), prices, sizes, entrants
        inputs = [*(self.model(cell.model) for cell in cells), self.gold_check(benchmark)]
        return Result(self._paths.course(model, benchmark), settings, inputs)

    def calls(self, cell_id: str) -> Result:
        cell = self._grid.cells[cell_id]
        inputs = [self.model(cell.model), self.benchmark(cell.benchmark)]
        if self._race:
            inputs.append(self.course(f"{cell.model}/{cell.benchmark}"))
        return Result(self._paths.calls(cell_id), _cell_settings(cell), inputs, replays=cell)

    def marks(self, cell_id: str) -> Result:
        return Result(self._paths.filtered(cell_id), None, [self.calls(cell_id)])

    def scores(self, cell_id: str) -> Result:
        """Scores depend on the method, on the labels that they carry to the summary, and on any judge or reference."""
        study = self._study
        cell = self._grid.cells[cell_id]
        model = study.models[cell.model]
        size = model.parameters, model.active_parameters, model.default_cap
        settings: list[object] = [study.method.model_dump(), cell.labels(), size]
        inputs = [self.calls(cell_id), self.gold_check(cell.benchmark)]
        if judge := study.scorers[cell.benchmark].judge:
            settings.append(study.judges[judge].decoding().model_dump(mode="json", exclude={"id"}))
            inputs.append(self.model(judge))
        if reference := study.reference_of(cell.benchmark):
            inputs.append(self.calls(reference.id))
        return Result(self._paths.cell(cell_id), settings, inputs)

    def summary(self, cell_ids: tuple[str, ...]) -> Result:
        """The summary's stamp is its manifest. Snakemake makes the tables, figures and page again when that changes."""
        settings = describe(self._study, cell_ids), file_digest(self._study.prices)
        return Result(self._paths.manifest, settings, [*map(self.marks, cell_ids), *map(self.scores, cell_ids)])

    def entrants(self, model: str, benchmark: str) -> list[Cell]:
        """Return the cells in the model's race on the benchmark. A race across models has those of the others too."""
        assert self._race is not None
        cells = [self._grid.cells[cell_id] for cell_id in self._race.entrants]
        on_benchmark = [cell for cell in cells if cell.benchmark == benchmark]
        return [cell for cell in on_benchmark if self._race.across_models or cell.model == model]


def study_fingerprint(grid: Grid) -> str:
    """Hash all that the user has given which can change a number. The package's own code is left out."""
    study = grid.study
    no_defaults: dict[str, Any] = {"mode": "json", "exclude_defaults": True}
    cells = [cell.model_dump(exclude=_CELL_FIELDS_WITH_PATHS, **no_defaults) for cell in grid.cells.values()]
    data = []
    for benchmark in study.benchmarks.values():
        settings = benchmark.model_dump(exclude=_BENCHMARK_FIELDS_WITH_PATHS, **no_defaults)
        if benchmark.reviews:
            settings["is_reviewed"] = True
        data.append((settings, [file_digest(file) for file in benchmark.local_files()]))
    scorers = [scorer.model_dump(exclude={"file"}, **no_defaults) for scorer in study.scorers.values()]
    judges = [judge.decoding().model_dump(exclude={"id"}, **no_defaults) for judge in study.judges.values()]
    prices = {name: price.model_dump() for name, price in study.model_prices.items()}
    models = [_model_hash(model) for model in study.all_models.values()]
    tables = [file_digest(table) for table in study.tables]
    sizes = [(model.parameters, model.active_parameters, model.default_cap) for model in study.models.values()]
    return _short_hash(cells, data, scorers, judges, prices, models, tables, sizes, study.method.model_dump())


def _short_hash(*parts: object) -> str:
    return digest(parts)[:16]


def _model_hash(model: Model) -> str:
    if model.folder:  # weights are too large to hash at every start; `prepare_model` does that once
        files = local_files(model.folder)
        return _short_hash([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    if model.address:
        return _short_hash(model.id, model.revision, model.address)
    return _short_hash(model.id, model.revision)


def _cell_settings(cell: Cell) -> object:
    """Return the cell's fields, which hold the code of a study's own strategy, and the hash of an installed one's."""
    fields = cell.model_dump(mode="json", exclude=_CELL_FIELDS_WITH_PATHS)
    if cell.variant.source and cell.variant.source.code:
        return fields
    file = Path(inspect.getfile(cell.variant.definition.run))
    return fields if file.is_relative_to(PACKAGE) else (fields, file_digest(file))
