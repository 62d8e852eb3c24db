"""The records that every importer returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bigotok.benchmarks.custom.golds import split_solution
from bigotok.benchmarks.dataset import Item
from bigotok.calls.completion import Message
from bigotok.files.tabular.table import Value


@dataclass(slots=True)
class ImportedCall:
    """One model call. A field that the log lacks is None."""

    messages: list[Message] | None = None
    text: str | None = None
    finish_reason: str | None = None
    tokens_in: float | None = None
    tokens_out: float | None = None
    tokens_cached: float | None = None
    tokens_reasoning: float | None = None
    tokens_cache_write: float | None = None
    cost_usd: float | None = None
    whole: bool = True  # the text is all that was generated, so that its length counts


@dataclass(slots=True)
class ImportedItem:
    """One run of an item, or the mean of several: its calls, and its score if the source has one."""

    id: str
    calls: list[ImportedCall]
    correct: float | None = None  # from 0 to 1; None means that it is to be scored from the reply and `gold`
    subtask: str = "all"
    gold: Value = ""  # as the source wrote it; a list has several that are accepted
    answer: str | None = None
    options: int | None = None  # how many there are to choose from
    latency: float | None = None  # seconds
    ballots: list[str | None] | None = None  # its sampled answers
    ballots_correct: list[bool] | None = None
    ballots_repeat: list[int] | None = None
    correct_by_repeat: list[float] | None = None  # if several runs are averaged, in score and in cost
    in_prose: float | None = None  # the share of its runs whose JSON had other text around it
    group: str | None = None  # items of one group are not independent
    item: Item | None = None  # as it was scored, if its source did not score it

    @property
    def repeats(self) -> int:
        return len(self.correct_by_repeat or ()) or 1

    @property
    def golds(self) -> list[str]:
        """The accepted answers without any working, the main one first. It is empty if the source has none."""
        if self.item:
            return list(self.item.golds)
        written = [self.gold] if isinstance(self.gold, str) else self.gold
        return [split_solution(text)[1] for text in written if text]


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
    semicolons: bool = False  # they separate its table's values, so a comma in a gold may mark decimals
    notes: list[str] = field(default_factory=list)
    unknown: list[ImportedItem] = field(default_factory=list)  # not among `results`, as they lack a score or tokens
    states_answers: bool = False  # its source gives an answer wherever it could read one
    data_folder: Path | None = None  # of the local file after which the benchmark is named
    labels: dict[str, Any] = field(default_factory=dict)  # further columns of the summary
