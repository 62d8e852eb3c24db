"""What a strategy is: an async function that is handed `generate`, and its token formula."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypedDict, Unpack

from bigotok.benchmarks.dataset import Style
from bigotok.calls.completion import Message
from bigotok.strategies.task import Reply, Task

__all__ = ["CallOptions", "Generate", "Reply", "Strategy", "single_call"]

SAMPLING = {"p": 1, "temperature": 0.5}  # the settings that a single prompt gains when it is sampled


class CallOptions(TypedDict, total=False):
    """What a strategy may set for one call, in place of the study's own setting."""

    think: bool | int | str | None  # on, off, or a budget of tokens
    effort: str | None
    max_tokens: int | None  # at most the model's
    logprobs: bool  # gives the reply its `confidence`


class Generate(Protocol):
    """The function through which a strategy calls the model, so that every call is counted in one place."""

    async def __call__(
        self, messages: Sequence[Message], *, temperature: float = 0.0, sample: int = 0, **options: Unpack[CallOptions]
    ) -> Reply:
        """Make one model call. It is charged whether the store or the model serves it.

        Equal arguments give the same reply, so number the chains of one prompt with `sample`.
        """

    async def chains(
        self, messages: Sequence[Message], samples: Iterable[int], temperature: float, **options: Unpack[CallOptions]
    ) -> list[Reply]:
        """Make a call for each sample number, all at once."""


@dataclass(frozen=True)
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
    # Its calls for an item as a formula, if they are neither one nor p. Each of them may think.
    calls_formula: str | None = None
    # It sends one prompt once, and so can be `sampled`.
    is_single_call: bool = False
    # Each reply's vote counts by its confidence.
    weighs_votes: bool = False

    @cached_property
    def sampled(self) -> "Strategy":
        """The strategy that samples this one's single prompt p times, and takes a vote."""
        settings = {**self.settings, **SAMPLING}
        return replace(self, settings=settings, formula=f"p*({self.formula})", nested_in_p=True, is_single_call=False)

    def formula_with(self, think: float | None) -> str:
        """Return the token formula under a budget of thinking, which adds up to `think` tokens to every call."""
        if not think or think < 0:
            return self.formula
        if self.calls_formula:
            return f"{self.formula} + {self.calls_formula}*think"
        if "p" in self.settings:
            return f"{self.formula} + p*think"
        return f"{self.formula} + think"


def single_call(name: str, prompt: Callable[..., list[Message]], style: Style, **declared: Any) -> Strategy:
    """Declare a strategy that sends `prompt(task, **settings)` once. `declared` are further fields of `Strategy`."""

    async def run(task: Task, generate: Generate, p: int = 1, temperature: float = 0.0, **settings: int) -> list[Reply]:
        return await generate.chains(prompt(task, **settings), range(p), temperature)

    return Strategy(name, run, style, is_single_call=True, **declared)
