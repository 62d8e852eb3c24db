"""Everything that determines one cell's calls, short of the data and the model's files."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from bigotok.backends.model import Decoding
from bigotok.calls.completion import Message, Request, Requests
from bigotok.calls.stops import Stops
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import canonical, seed_of_text
from bigotok.study.variant import Variant


class CellSpec(Frozen):
    model: str
    benchmark: str
    variant: Variant
    decoding: Decoding
    stops: Stops
    keep_own_exemplar: bool
    seed: int
    epoch: str | None = None  # set once the cell has been redone

    @property
    def id(self) -> str:
        return f"{self.model}/{self.benchmark}/{self.variant.name}"

    def covers(self, other: "CellSpec") -> bool:
        """Whether the other's chains are the first few of this one's, as SC5's are of SC10's."""
        ours, theirs = self.variant, other.variant
        fewer = ours.strategy == theirs.strategy == "cot_sc" and theirs.p < ours.p
        return fewer and self.benchmark == other.benchmark and ours.family == theirs.family


class RequestFactory:
    """Makes one cell's requests of one model."""

    def __init__(self, cell: CellSpec, identity: dict[str, Any]) -> None:
        self._cell, self._identity, self._like = cell, identity, cache(self._requests)

    def __call__(
        self, item: str, messages: Sequence[Message], samples: Iterable[int], temperature: float
    ) -> list[Request]:
        """A seed is a hash that leaves the strategy out, so SC5's chains are SC10's first five."""
        turns, cell = tuple(messages), self._cell
        encoded = canonical(turns)
        seeds: dict[int, int | None] = dict.fromkeys(samples)
        if temperature:  # each is seed_from(seed, item, sample, epoch, messages)
            start, end = f"[{cell.seed},{canonical(item)},", f",{canonical(cell.epoch)},{encoded}]"
            seeds = {sample: seed_of_text(f"{start}{sample}{end}") for sample in seeds}
        return list(self._like(float(temperature)).of(turns, encoded, seeds))

    def _requests(self, temperature: float) -> Requests:
        cell, decoding = self._cell, self._cell.decoding
        sampling = decoding.model_dump(include={"max_tokens", "top_p", "top_k", "repetition_penalty"})
        sampling["thinking"] = cell.variant.think
        return Requests(
            Request(self._identity, (), stops=cell.stops, temperature=temperature, epoch=cell.epoch, **sampling)
        )
