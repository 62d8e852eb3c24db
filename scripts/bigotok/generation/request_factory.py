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

    def __call__(
        self, item: str, messages: Sequence[Message], samples: Iterable[int], temperature: float, repeat: int = 0
    ) -> list[Request]:
        """A request for each sample number. Seeds leave the strategy out, so SC5's chains are SC10's first five."""
        turns, cell = tuple(messages), self._cell
        encoded = canonical(turns)
        seeds: dict[int, int | None] = dict.fromkeys(samples)
        if temperature:  # each is seed_from(seed, item, sample, epoch, messages)
            start, end = f"[{cell.seed + repeat},{canonical(item)},", f",{canonical(cell.epoch)},{encoded}]"
            seeds = {sample: seed_of_text(f"{start}{sample}{end}") for sample in seeds}
        return list(self._like(float(temperature)).of(turns, encoded, seeds))

    def _requests(self, temperature: float) -> Requests:
        cell, decoding = self._cell, self._cell.decoding
        sampling = decoding.model_dump(include={"max_tokens", "top_p", "top_k", "repetition_penalty"})
        sampling |= {"thinking": cell.variant.think, "effort": cell.variant.effort}
        return Requests(
            Request(self._identity, (), stops=cell.stops, temperature=temperature, epoch=cell.epoch, **sampling)
        )
