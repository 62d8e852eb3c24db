"""What a study already has, in its results and in the store."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.files.paths import Paths
from bigotok.generation.replay import replay
from bigotok.generation.rollout import make_rollouts
from bigotok.store import Reader, StoreLocation
from bigotok.study.grid import Recipe
from bigotok.study.study import Cell


class Inventory:
    def __init__(self, recipe: Recipe, paths: Paths) -> None:
        self._recipe, self._paths, self._study = recipe, paths, recipe.study
        self.pin, self.dataset, self._reader = cache(self._pin), cache(self._dataset), cache(self._open)

    def collected(self, cell: Cell) -> bool:
        return parquet.fingerprint_of(self._paths.calls(cell.id)) == self._recipe.calls_fingerprint(cell.id)

    def scored(self, cell: Cell) -> bool:
        return parquet.fingerprint_of(self._paths.cell(cell.id)) == self._recipe.score_fingerprint(cell.id)

    def ready(self, cell: Cell) -> bool:
        """Whether the cell is known to need no generation."""
        if self.collected(cell):
            return True
        return bool(self.pin(cell.model) and self.dataset(cell.benchmark)) and all(self.stored(cell))

    def stored(self, cell: Cell) -> Iterator[bool]:
        """For each item, whether the store holds all of its calls. Nothing before `prepare` has run."""
        pin, dataset, spec = self.pin(cell.model), self.dataset(cell.benchmark), self._recipe.cell(cell.id)
        if pin and dataset:
            rollouts = make_rollouts([spec], {cell.benchmark: dataset}, pin.identity(spec.decoding))
            yield from (transcript is not None for _, transcript, _ in replay(rollouts, self._reader(cell.model)))

    def outdated(self) -> list[Path]:
        """Files that were made from other settings. Snakemake sees this only while .snakemake/ is intact."""
        study, paths = self._study, self._paths
        files = [paths.model(name) for name in study.models if not self.pin(name)]
        files += [paths.benchmark(name) for name in study.benchmarks if not self.dataset(name)]
        files += [paths.calls(cell.id) for cell in study.cells.values() if not self.collected(cell)]
        files += [paths.cell(cell.id) for cell in study.cells.values() if not self.scored(cell)]
        return [file for file in files if file.exists()]

    def _pin(self, model: str) -> PinnedModel | None:
        return stamped.read_if_current(self._paths.model(model), PinnedModel, self._recipe.model_fingerprint(model))

    def _dataset(self, benchmark: str) -> Dataset | None:
        fingerprint = self._recipe.benchmark_fingerprint(benchmark)
        return stamped.read_if_current(self._paths.benchmark(benchmark), Dataset, fingerprint)

    def _open(self, model: str) -> Reader:
        pin = self.pin(model)
        assert pin is not None
        return Reader(StoreLocation(self._study.store, pin.identity(self._study.models[model].decoding())))
