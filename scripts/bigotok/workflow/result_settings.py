"""What a study says of each kind of result. These settings go into the result's fingerprint (freshness.py)."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bigotok.backends.model import Model
from bigotok.backends.model_files import local_files
from bigotok.files.hashing import digest, file_digest
from bigotok.files.paths import PACKAGE
from bigotok.files.source_code import source_digest
from bigotok.race.settings import RaceSettings, as_option
from bigotok.report.manifest import describe
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid

PRICE_CODE = ("calls/prices.py",)
SCORING_CODE = ("scoring/*", "race/*")
_CELL_FIELDS_WITH_PATHS: dict[str, Any] = {"decoding": {"id"}, "variant": {"source": {"file"}}}


class ResultSettings:
    """Each method returns the settings of one result, as values that JSON can hold, with no paths among them."""

    def __init__(self, grid: Grid, race: RaceSettings | None) -> None:
        self._grid = grid
        self._study = grid.study
        self._race = race

    def model(self, name: str) -> object:
        return _model_hash(self._study.all_models[name])

    def benchmark(self, name: str) -> object:
        """A benchmark depends on the content of its files, and on whether a user's scorer needs whole rows."""
        benchmark = self._study.benchmarks[name]
        settings = benchmark.model_dump(mode="json", exclude={"k", "path"})
        data = [(file.name, file_digest(file)) for file in benchmark.local_files()]
        keeps_rows = bool(self._study.scorers[name].file)
        return benchmark.task, settings, self._study.seed, self._grid.exemplars(name), data, keeps_rows

    def gold_check(self, benchmark: str) -> object:
        return self._study.scorers[benchmark].model_dump(exclude={"file"})

    def race(self, model: str, benchmark: str) -> object:
        """A race depends on its goal and on its entrants, with the prices and sizes from which their costs follow."""
        assert self._race is not None
        cells = race_entrants(self._grid, self._race, model, benchmark)
        models = [self._study.models[cell.model] for cell in cells]
        prices = [entry.price.model_dump() for entry in models if entry.price]
        sizes = [entry.model_dump(include={"parameters", "active_parameters"}) for entry in models]
        caps = [entry.default_cap for entry in models]
        cell_settings = [self.calls(cell.id) for cell in cells]
        return as_option(self._race.goal), self._study.method.model_dump(), prices, sizes, caps, cell_settings

    def calls(self, cell_id: str) -> object:
        cell = self._grid.cells[cell_id]
        return cell.model_dump(mode="json", exclude=_CELL_FIELDS_WITH_PATHS), _strategy_code(cell)

    def filtered(self, cell_id: str) -> object:
        """The marks follow from the calls alone."""
        return None

    def scores(self, cell_id: str) -> object:
        """Scores depend on the method, on the labels that they carry to the summary, and on any judge."""
        study = self._study
        cell = self._grid.cells[cell_id]
        model = study.models[cell.model]
        settings: list[object] = [study.method.model_dump(), cell.labels(), model.parameters, model.active_parameters]
        settings.append(model.default_cap)
        if judge := study.scorers[cell.benchmark].judge:
            settings.append(study.judges[judge].decoding().model_dump(mode="json", exclude={"id"}))
            settings.append(self.model(judge))
        return settings

    def summary(self, cell_ids: Sequence[str]) -> object:
        return describe(self._study, cell_ids), file_digest(self._study.prices)


def race_entrants(grid: Grid, race: RaceSettings, model: str, benchmark: str) -> list[Cell]:
    """Return the cells in the model's race on the benchmark. A race across models has those of the others too."""
    cells = [grid.cells[cell_id] for cell_id in race.entrants]
    on_benchmark = [cell for cell in cells if cell.benchmark == benchmark]
    if race.across_models:
        return on_benchmark
    return [cell for cell in on_benchmark if cell.model == model]


def study_fingerprint(grid: Grid) -> str:
    """Hash all that the user has given which can change a number. The package's own code is left out."""
    study = grid.study
    no_defaults: dict[str, Any] = {"mode": "json", "exclude_defaults": True}
    cells = [cell.model_dump(exclude=_CELL_FIELDS_WITH_PATHS, **no_defaults) for cell in grid.cells.values()]
    data = []
    for benchmark in study.benchmarks.values():
        settings = benchmark.model_dump(exclude={"path"}, **no_defaults)
        data.append((settings, [file_digest(file) for file in benchmark.local_files()]))
    scorers = [scorer.model_dump(exclude={"file"}, **no_defaults) for scorer in study.scorers.values()]
    judges = [judge.decoding().model_dump(exclude={"id"}, **no_defaults) for judge in study.judges.values()]
    prices = {name: price.model_dump() for name, price in study.model_prices.items()}
    models = [_model_hash(model) for model in study.all_models.values()]
    tables = [file_digest(table) for table in study.tables]
    sizes = [(model.parameters, model.active_parameters, model.default_cap) for model in study.models.values()]
    return short_hash(cells, data, scorers, judges, prices, models, tables, sizes, study.method.model_dump())


def short_hash(*parts: object) -> str:
    return digest(parts)[:16]


def _model_hash(model: Model) -> str:
    if model.folder:  # weights are too large to hash at every start; `prepare_model` does that once
        files = local_files(model.folder)
        return short_hash([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    if model.address:
        return short_hash(model.id, model.revision, model.address)
    return short_hash(model.id, model.revision)


def _strategy_code(cell: Cell) -> str:
    """Return the code of the cell's strategy if the study holds it, and otherwise a hash of that code."""
    variant = cell.variant
    if variant.source and variant.source.code:
        return variant.source.code
    file = Path(inspect.getfile(variant.definition.run))
    if not file.is_relative_to(PACKAGE):
        return file_digest(file)
    patterns = [file.relative_to(PACKAGE).as_posix(), f"strategies/{variant.strategy}.py"]
    if variant.definition.reads_answers:
        patterns.append("scoring/extract/*.py")
    return source_digest(tuple(patterns), (*PRICE_CODE, *SCORING_CODE))
