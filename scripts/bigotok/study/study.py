"""A study as its file describes it, checked."""

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, Self

from bigotok.backends.model import Model
from bigotok.benchmarks.base import Benchmark
from bigotok.calls.prices import Price
from bigotok.errors import BigotokError, unknown
from bigotok.scoring import ScorerChoice
from bigotok.scoring.method import Method
from bigotok.study.cell import Cell

Packing = Literal["model", "benchmark", "cell"]


@dataclass(frozen=True)
class Study:
    """A study's settings and cells, checked and with its paths resolved. `reader.read_study` makes one."""

    file: Path
    name: str
    seed: int
    method: Method
    store: str  # an absolute path or a URI
    store_is_default: bool
    packing: Packing
    models: dict[str, Model]
    benchmarks: dict[str, Benchmark]
    cells: dict[str, Cell]  # by id
    prices: Path
    scorers: dict[str, ScorerChoice]  # by benchmark
    judges: dict[str, Model]  # the models that scorers name, which are no part of the grid
    overrides: dict[str, str]  # the keys that --config gave
    tables: tuple[Path, ...] = ()  # summary tables to analyse, in place of a grid
    compare: tuple[str, ...] = ()  # a strategy and its base, or none
    goal: dict[str, Any] = field(default_factory=dict)  # the keys that it states; `decision/` gives them their meaning

    @property
    def all_models(self) -> dict[str, Model]:
        return self.models | self.judges

    @property
    def model_prices(self) -> dict[str, Price]:
        return {name: model.price for name, model in self.all_models.items() if model.price}

    @property
    def priced_cells(self) -> list[str]:
        """The cells whose model has a price, as MODEL/STRATEGY."""
        return [cell.name for cell in self.cells.values() if self.models[cell.model].price]

    def reference_of(self, benchmark: str) -> Cell | None:
        """The cell whose answers stand in for the benchmark's golds, if it has `answer_from`."""
        name = self.benchmarks[benchmark].reference()
        return self.cells.get(name.replace("/", f"/{benchmark}/")) if name else None

    def limited(self, items: int) -> Self:
        """The study with at most this many items of each benchmark, which are among the whole study's items."""
        benchmarks = {}
        for name, benchmark in self.benchmarks.items():
            limit = min(items, benchmark.limit or items)
            benchmarks[name] = benchmark.model_copy(update={"limit": limit})
        return replace(self, benchmarks=benchmarks)

    def matching(self, patterns: str, option: str) -> list[str]:
        """The ids of the cells whose MODEL/BENCHMARK/STRATEGY matches one of the comma-separated globs."""
        matched = set()
        for pattern in map(str.strip, patterns.split(",")):
            ids = {cell_id for cell_id in self.cells if fnmatchcase(cell_id, pattern)}
            if not ids:
                raise BigotokError(
                    f"{option} matches MODEL/BENCHMARK/STRATEGY, and {self.file} has no match: "
                    + unknown("cell", pattern, self.cells)
                )
            matched |= ids
        return [cell_id for cell_id in self.cells if cell_id in matched]
