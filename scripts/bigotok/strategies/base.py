"""What a strategy is: an async function that is handed `generate`, and its token formula."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bigotok.benchmarks.dataset import Style
from bigotok.calls.completion import Message
from bigotok.strategies.task import Reply

__all__ = ["Generate", "Reply", "Strategy"]


class Generate(Protocol):
    async def __call__(self, messages: Sequence[Message], *, temperature: float = 0.0, sample: int = 0) -> Reply:
        """One model call, charged whether the store or the model serves it.

        Equal arguments give the same reply, so number the chains of one prompt with `sample`.
        """

    async def chains(self, messages: Sequence[Message], samples: Iterable[int], temperature: float) -> list[Reply]:
        """A call for each sample number, all at once."""


@dataclass(frozen=True, slots=True)
class Strategy:
    """A strategy's declaration. `run(task, generate, **settings)` returns the replies that vote on the answer."""

    name: str
    run: Callable[..., Awaitable[Sequence[Reply]]]
    style: Style
    title: str  # in figures
    description: str
    # Tokens per item, in units of one bare question and answer (the paper's Table 3). Names that are
    # not settings are constant overheads.
    formula: str
    # Settings and their defaults. None: k comes from the benchmark, and any other must be given.
    settings: Mapping[str, float | None] = field(default_factory=dict)
    # Another strategy whose calls this one repeats at equal settings.
    same_calls_as: str | None = None
    # With a smaller p, it makes the first few of the calls that it makes with a larger.
    nested_in_p: bool = False
    # It steers by `task.answer`, so a change to answer extraction can change its calls.
    reads_answers: bool = False
    # About how many calls it makes for an item, given its settings. Only for a dry run's estimate of time.
    expected_calls: Callable[[Mapping[str, float]], float] = lambda settings: settings.get("p", 1)
