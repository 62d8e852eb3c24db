"""The two protocols. They share their prompts (docs/metrics.md, docs/reproducing-the-paper.md)."""

from dataclasses import dataclass
from typing import Literal

from bigotok.frozen import Frozen
from bigotok.stops import Stops

ProtocolName = Literal["standard", "paper"]
Scoring = Literal["standard", "paper_flexible", "paper_strict"]
Measure = Literal["tokenizer", "chars4"]
Filter = Literal["none", "four_sd"]

UNITS: dict[str, str] = {"tokenizer": "tokenizer tokens", "chars4": "characters / 4"}


class Method(Frozen):
    """How stored completions become numbers. Any of it can change without generating again."""

    protocol: ProtocolName | Literal["imported"]
    scoring: Scoring | Literal["imported"]
    measure: Measure
    filter: Filter


@dataclass(frozen=True)
class Protocol:
    method: Method
    keep_own_exemplar: bool

    def stops(self, task: str, strategy: str) -> Stops:
        if self.method.protocol == "standard":
            return Stops(strings=("\nQ:", "\nQuestion:"), guarded=True, loops=True)
        return Stops(strings=(*_PAPER_CUES.get((task, strategy), ("Q:",)), "</s>", "<|im_end|>"))


# Where the paper's stop is not "Q:". A bare "Q" cuts a reply at any capital Q.
_PAPER_CUES = {
    ("bbh", "vanilla_fewshot"): ("Q",),
    ("bbh", "fewshot_cot"): ("Q",),
    ("bbh", "cot_sc"): ("Q",),
    ("gsm8k", "vanilla_io"): ("Question:",),
    ("gsm8k", "vanilla_fewshot"): ("Question:",),
    ("mmlu", "cot_sc"): ("Q:", "Question:"),
}

PROTOCOLS = {
    "standard": Protocol(
        Method(protocol="standard", scoring="standard", measure="tokenizer", filter="none"),
        keep_own_exemplar=False,
    ),
    "paper": Protocol(
        Method(protocol="paper", scoring="paper_flexible", measure="chars4", filter="four_sd"),
        keep_own_exemplar=True,
    ),
}
