"""The interface of an inference engine that runs in this process."""

from dataclasses import dataclass, field
from typing import Protocol

from bigotok.calls.completion import FinishReason, Request


@dataclass(frozen=True, slots=True)
class Prompt:
    ids: tuple[int, ...]
    chars: int
    opens_thinking: bool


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
    name: str  # with its version
    window: int

    def add(self, sequence: Sequence) -> None: ...

    def step(self) -> list[Sequence]:
        """Run one scheduling step, and return the sequences that finished in it."""
