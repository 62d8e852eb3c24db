"""The method: how stored completions are scored, counted and filtered."""

from collections.abc import Mapping
from typing import Any, Literal

from bigotok.files.frozen import Frozen

ProtocolName = Literal["standard", "paper"]
Scoring = Literal["standard", "paper_flexible", "paper_strict"]
Measure = Literal["tokenizer", "chars4"]
Filter = Literal["none", "four_sd"]

UNITS: dict[str, str] = {"tokenizer": "tokenizer tokens", "chars4": "characters / 4"}
CHARS_PER_TOKEN = 4  # the paper's measure, and the estimate where no tokenizer is at hand


def measured_tokens(counts: Mapping[str, Any], side: Literal["in", "out"], measure: str) -> Any:
    """Return each call's input or output tokens in the study's measure. `counts` has the calls' columns, by name."""
    if measure == "chars4":
        return counts[f"chars_{side}"] / CHARS_PER_TOKEN
    return counts[f"tokens_{side}"]


class Method(Frozen):
    """How stored completions become numbers. Any of it can change without generating again."""

    protocol: ProtocolName | Literal["imported"]
    scoring: Scoring | Literal["imported"]
    measure: Measure
    filter: Filter
