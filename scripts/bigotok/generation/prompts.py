"""The first thing that a strategy says to a model, found without one."""

from collections.abc import Iterator, Sequence

from bigotok.benchmarks.dataset import Dataset
from bigotok.calls.completion import Message
from bigotok.generation.replay import replay
from bigotok.generation.request_factory import CellSpec
from bigotok.generation.rollout import make_rollouts


def first_prompts(cell: CellSpec, dataset: Dataset) -> Iterator[tuple[str, Sequence[Message]]]:
    for rollout, _, missing in replay(make_rollouts([cell], {cell.benchmark: dataset}, {}), {}):
        yield rollout.item.id, missing[0].messages
