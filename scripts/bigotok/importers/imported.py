"""The records that every importer returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bigotok.benchmarks.dataset import Item
from bigotok.calls.completion import Message


@dataclass(slots=True)
class ImportedCall:
    """One model call. A field that the log lacks is None."""

    messages: list[Message] | None = None
    text: str | None = None
    tokens_in: float | None = None
    tokens_out: float | None = None
    tokens_cached: float | None = None
    tokens_reasoning: float | None = None
    finish_reason: str | None = None
    whole: bool = True  # the text is all that was generated, so that its length counts


@dataclass(slots=True)
class ImportedItem:
    """One item's result under one strategy: its calls, and its score if the source has one."""

    id: str
    calls: list[ImportedCall]
    correct: float | None = None  # from 0 to 1; None means that it is to be scored from the reply and `gold`
    subtask: str = "all"
    gold: str | None = None
    answer: str | None = None
    options: int | None = None  # how many there are to choose from
    latency: float | None = None  # seconds
    ballots: list[str | None] | None = None  # its sampled answers
    ballots_correct: list[bool] | None = None
    group: str | None = None  # items of one group are not independent
    item: Item | None = None  # as it was scored, if its source did not score it


@dataclass
class ImportedCell:
    """One model, benchmark and strategy, with its items' results."""

    files: list[Path]
    model: str
    benchmark: str
    strategy: str
    results: list[ImportedItem]
    scored_by: str  # in words, for the user
    k: int = 0  # exemplars
    p: int = 1  # chains
    repetitions: int = 1  # runs of each item that are averaged, in score and in cost
    notes: list[str] = field(default_factory=list)
    uncounted: list[ImportedItem] = field(default_factory=list)  # left out of `results`, as their tokens are unknown
    labels: dict[str, Any] = field(default_factory=dict)  # further columns of the summary
