"""The first thing that a strategy says to a model, found without one."""

from collections.abc import Iterator, Sequence

from bigotok.benchmarks.dataset import Dataset
from bigotok.generation.replay import replay
from bigotok.generation.spec import CellSpec
from bigotok.generation.unit import units_of
from bigotok.strategies.task import Message


def first_prompts(cell: CellSpec, dataset: Dataset) -> Iterator[tuple[str, Sequence[Message]]]:
    for unit, _, missing in replay(units_of([cell], {cell.benchmark: dataset}, {}), {}):
        yield unit.item.id, missing[0].messages
