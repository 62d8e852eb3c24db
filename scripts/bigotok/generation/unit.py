"""The unit of work: one strategy on one item, with every call that it makes metered."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bigotok.benchmarks.dataset import Dataset, Item, Layouts
from bigotok.completion import Completion, Request
from bigotok.errors import BigotokError
from bigotok.generation.spec import CellSpec
from bigotok.strategies import STRATEGIES
from bigotok.strategies.base import Reply
from bigotok.strategies.task import Message, Task

Source = Callable[[Request], Awaitable[Completion]]


class Call(NamedTuple):
    request: Request
    completion: Completion
    votes: bool


class Transcript(NamedTuple):
    calls: list[Call]
    shown_own_answer: bool


@dataclass(frozen=True, slots=True)
class Unit:
    cell: CellSpec
    identity: dict[str, Any]  # the model's
    item: Item
    layouts: Layouts

    async def run(self, source: Source) -> Transcript:
        requests: list[Request] = []
        completions: dict[int, Completion] = {}

        async def generate(messages: Sequence[Message], *, temperature: float = 0.0, sample: int = 0) -> Reply:
            call = len(requests)
            requests.append(self.cell.request(self.identity, self.item.id, tuple(messages), temperature, sample))
            completions[call] = await source(requests[call])
            return Reply(completions[call].text, call)

        task, variant = Task(self.item, self.layouts, self.cell.keep_own_exemplar), self.cell.variant
        try:
            replies = await STRATEGIES[variant.strategy].run(task, generate, **variant.settings)
        except BigotokError as error:
            raise self.blame(error) from error
        voters = {reply.call for reply in replies}
        calls = [Call(requests[i], completions[i], i in voters) for i in sorted(completions)]
        return Transcript(calls, task.shown_own_answer)

    def blame(self, error: BigotokError) -> BigotokError:
        return BigotokError(f"{self.cell.id}, item {self.item.id}: {error}")


def units_of(cells: Iterable[CellSpec], datasets: Mapping[str, Dataset], identity: dict[str, Any]) -> list[Unit]:
    """In the order that shares most: neighbours have the same exemplars, then the same question."""
    groups: dict[tuple[str, str, int], list[CellSpec]] = {}
    for cell in cells:
        style = STRATEGIES[cell.variant.strategy].style
        groups.setdefault((cell.benchmark, style, cell.variant.k), []).append(cell)
    return [
        Unit(cell, identity, item, datasets[benchmark].layouts[item.subtask])
        for (benchmark, _, _), group in groups.items()
        for item in datasets[benchmark].items
        for cell in group
    ]
