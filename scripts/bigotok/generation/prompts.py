"""The first thing that a strategy says to a model, found without one."""

from collections.abc import Iterator, Sequence

from bigotok.benchmarks.dataset import Dataset
from bigotok.calls.completion import Message
from bigotok.generation.replay import replay
from bigotok.generation.request_factory import CellSpec
from bigotok.generation.rollout import units_of


def first_prompts(cell: CellSpec, dataset: Dataset) -> Iterator[tuple[str, Sequence[Message]]]:
    for unit, _, missing in replay(units_of([cell], {cell.benchmark: dataset}, {}), {}):
        yield unit.item.id, missing[0].messages
