"""A request to a model, its key in the store, and what comes back."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypedDict

from bigotok.calls.secrets import hidden_in_model
from bigotok.calls.stops import Stops
from bigotok.files.hashing import canonical

Role = Literal["system", "developer", "user", "assistant"]
# `lost` is a reply that never arrived whole. It is kept only among what was spent.
FinishReason = Literal["eos", "stop", "loop", "length", "refused", "lost"]
CUT_OFF = ("length", "loop")  # the finish reasons of a reply that did not end by itself
_MOST_TOKENS = 10**8  # in one call; ten times the longest context on offer
_PLACEHOLDER_SAMPLE = -1  # a sample number that no request has


class Message(TypedDict):
    role: Role
    content: str


@dataclass(frozen=True)
class Request:
    """All that determines a completion. Its hash, `key`, is the completion's address in the store."""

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
    thinking: int | None = None  # 0: off; below 0: on; else a budget of tokens
    effort: str | None = None  # of reasoning, such as low or high
    output_format: str | None = None  # an endpoint's `response_format`, `tools` and `tool_choice`, as a JSON object
    logprobs: bool | None = None  # True asks for the reply's confidence
    verbatim: str | None = None  # a logged request as JSON, which is sent in place of the messages and the sampling
    question: str | None = None  # the item's own text, before which a cache breakpoint goes. It is no part of the key

    def canonical(self) -> str:
        """Return the text that is hashed into the key.

        Fields that are None are left out. So give a new field that default, and every stored key stays valid.
        """
        fields = {**vars(self), "question": None, "stops": self.stops.model_dump(exclude_defaults=True)}
        fields.pop("key", None)  # `cached_property` keeps it among the fields
        return canonical({name: value for name, value in fields.items() if value is not None})

    def as_stored(self) -> str:
        """Return the `canonical` text with secrets masked, as the store keeps it."""
        if "extra_body" not in self.model:
            return self.canonical()
        return replace(self, model=hidden_in_model(self.model)).canonical()

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.canonical().encode()).hexdigest()[:32]


class Requests:
    """A fast factory for requests that differ from `like` only in their messages, sample and seed.

    Encoding each one whole is most of the time that it takes to look a study up in the store. Here what they share
    is encoded once, and a prompt once for all of its chains. The keys are the same.
    """

    def __init__(self, like: Request) -> None:
        self._fields = vars(like)
        # The canonical text, cut into the pieces before the messages, between them and the sample, and after it.
        text = replace(like, messages=(), sample=_PLACEHOLDER_SAMPLE, seed=None).canonical()
        self._start, _, rest = text.partition('"messages":[]')
        self._middle, _, self._end = rest.rpartition(f'"sample":{_PLACEHOLDER_SAMPLE}')

    def keys(self, encoded: str, seeds: Mapping[int, int | None]) -> list[str]:
        """Return a key for each sample number in `seeds`, which gives their seeds.

        `encoded` is `canonical(messages)`.
        """
        prefix = f'{self._start}"messages":{encoded}{self._middle}"sample":'
        prefix_hash = hashlib.sha256(prefix.encode())
        keys = []
        for sample, seed in seeds.items():
            suffix = f"{sample}{self._end}" if seed is None else f'{sample},"seed":{seed}{self._end}'
            whole_hash = prefix_hash.copy()
            whole_hash.update(suffix.encode())
            keys.append(whole_hash.hexdigest()[:32])
        return keys

    def of(self, messages: tuple[Message, ...], encoded: str, seeds: Mapping[int, int | None]) -> Iterator[Request]:
        """Yield a request for each sample number in `seeds`, with its key already worked out."""
        for (sample, seed), key in zip(seeds.items(), self.keys(encoded, seeds), strict=True):
            request = object.__new__(Request)  # the frozen dataclass's __init__ is slow
            vars(request).update(self._fields, messages=messages, sample=sample, seed=seed, key=key)
            yield request


class Completion(NamedTuple):
    """A model's reply. Counts are in the tokenizer's tokens; an unknown one is None, never 0."""

    id: str
    text: str  # as received, so an endpoint's may run past a stop string; for a refused call, the server's reason
    finish_reason: FinishReason
    tokens_in: int | None
    tokens_out: int | None  # all that was generated, with the end-of-turn or stop tokens
    chars_in: int | None  # of the prompt as the chat template wrote it
    tokens_reasoning: int | None = None  # part of tokens_out
    tokens_cached: int | None = None  # part of tokens_in
    opens_thinking: bool = False  # the prompt ended inside a reasoning trace
    engine: str = ""  # name and version
    latency: float | None = None  # seconds, of an endpoint's reply; a local engine's would only measure its batch
    dropped: str | None = None  # the parameters that the server would not take, with commas between
    tokens_cache_write: int | None = None  # part of tokens_in, which the server wrote to its cache
    host: str | None = None  # that a router passed the call to
    billed_usd: float | None = None  # as the server reports it
    parameters: str | None = None  # that an endpoint was sent, as JSON: without the seed, and with secrets masked
    confidence: float | None = None  # the mean log-probability of the tokens that the model chose, if asked for
    served_model: str | None = None  # the `model` that an endpoint says answered
    system_fingerprint: str | None = None  # an endpoint's mark of its configuration, which may change often
    service_tier: str | None = None  # that an endpoint says served the call
    chars_warm: int | None = None  # of the prompt, which the endpoint had had the chance to cache in the same job
    gpus: int | None = None  # of a local engine; 0 on the CPU
    engine_seconds: float | None = None  # the call's share of the time for which that engine generated
    load_seconds: float | None = None  # the engine's start-up on its first completion, and 0 on the others
    input_per_second: float | None = None  # the uncached tokens that the engine read, as timed at its start


def plausible_count(value: Any) -> int | None:
    """Return the value as one call's count of tokens, or None if it cannot be one, such as -1 or 2**64 - 1."""
    try:
        count = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return count if 0 <= count <= _MOST_TOKENS else None
