"""A request to a model, its key in the store, and what comes back."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from bigotok.hashing import canonical
from bigotok.stops import Stops
from bigotok.strategies.task import Message

FinishReason = Literal["eos", "stop", "loop", "length"]


@dataclass(frozen=True)
class Request:
    """All that determines a completion."""

    model: Mapping[str, Any]  # id, revision, dtype, back end and whatever else alters the model
    messages: tuple[Message, ...]
    max_tokens: int
    stops: Stops
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0  # 0: off
    repetition_penalty: float = 1.0
    seed: int | None = None  # None when greedy, so that a study's seed does not split greedy work
    sample: int = 0
    epoch: str | None = None

    def canonical(self) -> str:
        """The text that is hashed. Fields that are None are left out: give a new field that default,
        and every stored key stays valid."""
        fields = {**vars(self), "stops": self.stops.model_dump(exclude_defaults=True), "key": None}
        return canonical({name: value for name, value in fields.items() if value is not None})

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.canonical().encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Completion:
    """Counts are the tokenizer's. One that is unknown is None, never 0."""

    id: str
    text: str  # without the stop string
    finish_reason: FinishReason
    tokens_in: int | None
    tokens_out: int | None  # all that was generated, with the end-of-turn or stop tokens
    chars_in: int | None  # of the prompt as the chat template wrote it
    tokens_reasoning: int | None = None  # part of tokens_out
    tokens_cached: int | None = None  # part of tokens_in
    opens_thinking: bool = False  # the prompt ended inside a reasoning trace
    engine: str = ""  # name and version
