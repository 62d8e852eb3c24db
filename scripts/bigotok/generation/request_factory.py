"""Turning a strategy's prompts into requests, with their seeds and store keys."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple, Unpack

from bigotok.calls.completion import Message, Request, Requests
from bigotok.calls.thinking import EFFORTS, read_think
from bigotok.errors import unknown
from bigotok.files.hashing import canonical, seed_of_text
from bigotok.strategies.base import CallOptions
from bigotok.study.cell import Cell


class Sampling(NamedTuple):
    """The settings of a request that a strategy can choose for each call."""

    temperature: float
    max_tokens: int
    thinking: int | None
    effort: str | None
    logprobs: bool | None  # None, and never False, so that it enters the key only when it is asked for


class RequestFactory:
    """Makes one cell's requests."""

    def __init__(self, cell: Cell, identity: dict[str, Any]) -> None:
        self._cell = cell
        self._identity = identity
        self._variations = len(cell.variant.variations)
        self._epoch = canonical(cell.epoch)
        self._requests_like = cache(self._make_requests_like)
        self.sampling = lru_cache(maxsize=None, typed=True)(self._sampling)  # typed, as think=True is not think=1

    def __call__(
        self, item_id: str, messages: Sequence[Message], samples: Iterable[int], sampling: Sampling, repeat: int = 0
    ) -> list[Request]:
        """A request for each sample number."""
        turns = tuple(messages)
        encoded_messages = canonical(turns)
        seeds = self._seeds(item_id, encoded_messages, samples, sampling, repeat)
        return list(self._requests_like(sampling).of(turns, encoded_messages, seeds))

    def seeds_and_keys(
        self, item_id: str, messages: Sequence[Message], samples: Iterable[int], sampling: Sampling, repeat: int
    ) -> tuple[Iterable[int | None], list[str]]:
        """Return the seeds and keys of the requests that a call with these arguments makes, without making them."""
        encoded_messages = canonical(messages)
        seeds = self._seeds(item_id, encoded_messages, samples, sampling, repeat)
        return seeds.values(), self._requests_like(sampling).keys(encoded_messages, seeds)

    def _sampling(self, temperature: float, **options: Unpack[CallOptions]) -> Sampling:
        """A call's settings: those that the strategy gives, and otherwise the cell's."""
        decoding = self._cell.decoding
        variant = self._cell.variant
        if unknown_options := options.keys() - CallOptions.__annotations__:
            raise TypeError(unknown("argument of `generate`", min(unknown_options), CallOptions.__annotations__))
        think = options.get("think")
        effort = options.get("effort")
        max_tokens = options.get("max_tokens")
        if effort not in (None, *EFFORTS):
            raise ValueError(unknown("effort", effort, EFFORTS))
        is_within_cap = isinstance(max_tokens, int) and 0 < max_tokens <= decoding.max_tokens
        if max_tokens is not None and not is_within_cap:
            raise ValueError(
                f"max_tokens={max_tokens!r} must be from 1 to the model's `max_tokens`, {decoding.max_tokens}"
            )
        return Sampling(
            temperature=float(temperature or decoding.temperature or 0),
            max_tokens=max_tokens or decoding.max_tokens,
            thinking=variant.think if think is None else read_think(think),
            effort=effort or variant.effort,
            logprobs=bool(options.get("logprobs")) or None,
        )

    def _seeds(
        self, item_id: str, encoded_messages: str, samples: Iterable[int], sampling: Sampling, repeat: int
    ) -> dict[int, int | None]:
        """Return each sample's seed, which is `seed_from(seed, item, sample, epoch, messages)`. A greedy call has none.

        It leaves the strategy out, so SC5's chains are SC10's first five. The text that `seed_from` would hash is put
        together here, so that the messages are encoded only once.
        """
        if not sampling.temperature:
            return dict.fromkeys(samples)
        start = f"[{self._cell.seed + repeat // self._variations},{canonical(item_id)},"
        end = f",{self._epoch},{encoded_messages}]"
        return {sample: seed_of_text(f"{start}{sample}{end}") for sample in samples}

    def _make_requests_like(self, sampling: Sampling) -> Requests:
        """Return a maker of requests that share all but their messages, sample number and seed."""
        cell = self._cell
        request = Request(
            self._identity,
            messages=(),
            stops=cell.stops,
            epoch=cell.epoch,
            output_format=cell.variant.output_format,
            **cell.decoding.model_dump(include={"top_p", "top_k", "repetition_penalty"}),
            **sampling._asdict(),
        )
        return Requests(request)
