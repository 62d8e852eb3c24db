"""A checked study and its grid."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self

from bigotok.backends.model import Model
from bigotok.benchmarks.base import Benchmark
from bigotok.errors import BigotokError, unknown
from bigotok.scoring.method import Method
from bigotok.study.variant import Variant

Packing = Literal["model", "benchmark", "cell"]


@dataclass(frozen=True)
class Cell:
    model: str
    benchmark: str
    variant: Variant

    @property
    def id(self) -> str:
        return f"{self.model}/{self.benchmark}/{self.variant.name}"

    @property
    def family(self) -> str:
        """Cells of one family share their chains."""
        return f"{self.model}/{self.benchmark}/{self.variant.family}"


@dataclass(frozen=True)
class Study:
    file: Path
    name: str
    seed: int
    method: Method
    store: str  # an absolute path or a URI
    packing: Packing
    models: dict[str, Model]
    benchmarks: dict[str, Benchmark]
    cells: dict[str, Cell]  # by id
    prices: Path
    tables: tuple[Path, ...] = ()  # summary tables to analyse, in place of a grid

    def limited(self, items: int) -> Self:
        """A smaller limit's items are among a larger one's, so the whole study can reuse their completions."""
        cut = {
            name: b.model_copy(update={"limit": min(items, b.limit or items)}) for name, b in self.benchmarks.items()
        }
        return replace(self, benchmarks=cut)

    def matching(self, patterns: str, option: str) -> list[Cell]:
        """The cells whose MODEL/BENCHMARK/STRATEGY matches one of the comma-separated globs."""
        found = set()
        for pattern in map(str.strip, patterns.split(",")):
            if not (ids := {cell for cell in self.cells if fnmatchcase(cell, pattern)}):
                raise BigotokError(
                    f"{option} matches MODEL/BENCHMARK/STRATEGY, and {self.file} has no match: "
                    + unknown("cell", pattern, self.cells)
                )
            found |= ids
        return [cell for cell in self.cells.values() if cell.id in found]
