"""The `standard` and `paper` protocols, which share their prompts (docs/metrics.md)."""

from dataclasses import dataclass

from bigotok.calls.stops import Stops
from bigotok.scoring.method import Method


@dataclass(frozen=True)
class Protocol:
    """How replies are cut, scored and counted, and whether an item may be shown itself as an exemplar."""

    method: Method
    keep_own_exemplar: bool

    def stops(self, task: str, strategy: str) -> Stops:
        if self.method.protocol == "standard":
            return Stops(strings=("\nQ:", "\nQuestion:"), guarded=True, loops=True)
        cues = _PAPER_CUES.get((task, strategy), ("Q:",))
        return Stops(strings=(*cues, "</s>", "<|im_end|>"))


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
