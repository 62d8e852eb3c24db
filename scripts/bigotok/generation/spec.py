"""Everything that determines one cell's calls, short of the data and the model's files."""

from typing import Any

from bigotok.completion import Request
from bigotok.frozen import Frozen
from bigotok.hashing import seed_from
from bigotok.stops import Stops
from bigotok.strategies.task import Message
from bigotok.study.model import Decoding
from bigotok.study.variants import Variant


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

    def request(
        self,
        identity: dict[str, Any],
        item: str,
        messages: tuple[Message, ...],
        temperature: float,
        sample: int,
    ) -> Request:
        """The seed is a hash that leaves the strategy out, so SC5's chains are SC10's first five."""
        return Request(
            model=identity,
            messages=messages,
            max_tokens=self.decoding.max_tokens,
            stops=self.stops,
            temperature=float(temperature),
            top_p=self.decoding.top_p,
            top_k=self.decoding.top_k,
            repetition_penalty=self.decoding.repetition_penalty,
            seed=seed_from(self.seed, item, sample, self.epoch, messages) if temperature else None,
            sample=sample,
            epoch=self.epoch,
        )
