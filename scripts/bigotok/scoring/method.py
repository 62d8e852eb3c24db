"""The method: how stored completions are scored, counted and filtered."""

from typing import Literal

from bigotok.files.frozen import Frozen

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
