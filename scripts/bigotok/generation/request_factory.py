"""Turning a strategy's prompts into requests, with their seeds and store keys."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from bigotok.calls.completion import Message, Request, Requests
from bigotok.files.hashing import canonical, seed_of_text
from bigotok.study.cell import Cell


class RequestFactory:
    """Makes one cell's requests."""

    def __init__(self, cell: Cell, identity: dict[str, Any]) -> None:
        self._cell, self._identity, self._like = cell, identity, cache(self._requests)
        self._epoch = canonical(cell.epoch)

    def __call__(
        self, item: str, messages: Sequence[Message], samples: Iterable[int], temperature: float, repeat: int = 0
    ) -> list[Request]:
        """A request for each sample number."""
        turns = tuple(messages)
        encoded = canonical(turns)
        seeds = self._seeds(item, encoded, samples, temperature, repeat)
        return list(self._like(float(temperature)).of(turns, encoded, seeds))

    def seeds_and_keys(
        self, item: str, messages: Sequence[Message], samples: Iterable[int], temperature: float, repeat: int
    ) -> tuple[Iterable[int | None], list[str]]:
        """The seeds and keys that those requests would have."""
        encoded = canonical(messages)
        seeds = self._seeds(item, encoded, samples, temperature, repeat)
        return seeds.values(), self._like(float(temperature)).keys(encoded, seeds)

    def _seeds(
        self, item: str, encoded: str, samples: Iterable[int], temperature: float, repeat: int
    ) -> dict[int, int | None]:
        """Each sample's seed, which is `seed_from(seed, item, sample, epoch, messages)`.

        It leaves the strategy out, so SC5's chains are SC10's first five.
        """
        if not temperature:
            return dict.fromkeys(samples)
        start = f"[{self._cell.seed + repeat},{canonical(item)},"
        end = f",{self._epoch},{encoded}]"
        return {sample: seed_of_text(f"{start}{sample}{end}") for sample in samples}

    def _requests(self, temperature: float) -> Requests:
        cell, decoding = self._cell, self._cell.decoding
        sampling = decoding.model_dump(include={"max_tokens", "top_p", "top_k", "repetition_penalty"})
        sampling |= {"thinking": cell.variant.think, "effort": cell.variant.effort}
        sampling["output_format"] = cell.variant.output_format
        return Requests(
            Request(self._identity, (), stops=cell.stops, temperature=temperature, epoch=cell.epoch, **sampling)
        )
