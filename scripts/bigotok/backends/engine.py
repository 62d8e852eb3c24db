"""The interface of an inference engine that runs in this process."""

from dataclasses import dataclass, field
from typing import Protocol

from bigotok.calls.completion import FinishReason, Request


@dataclass(frozen=True, slots=True)
class Prompt:
    """A request's messages after the chat template and the tokenizer."""

    ids: tuple[int, ...]
    chars: int  # the length of the templated text
    opens_thinking: bool  # the template ends inside a reasoning trace, so the output begins there


@dataclass(eq=False, slots=True)
class Sequence:
    """One request inside an engine, which fills in its output."""

    request: Request
    prompt: Prompt
    output: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)  # of the tokens that the model chose, if they are asked for
    finish_reason: FinishReason | None = None
    tokens_cached: int | None = None


class Engine(Protocol):
    """An engine generates for many sequences at once. Its caller adds them, and calls `step` until all finish."""

    name: str  # with its version
    window: int  # how many items to keep in progress so that it stays busy

    def add(self, sequence: Sequence) -> None: ...

    def step(self) -> list[Sequence]:
        """Run one scheduling step, and return the sequences that finished in it."""
