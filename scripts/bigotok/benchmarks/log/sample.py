"""A seeded sample of a log, taken as it streams by, and the count of what the sample does not stand for."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field

from bigotok.benchmarks.log.lines import FAILED, Call, Line, Log
from bigotok.files.hashing import seed_from

_DAY = 24 * 3600
_DAYS_IN_A_MONTH = 30
_OTHER_MODEL = "it went to another model than the benchmark's `model`"


@dataclass
class Census:
    """What all of a log's lines hold."""

    usable: int = 0
    models: Counter[str] = field(default_factory=Counter)  # of the calls that could be replayed
    faults: Counter[str] = field(default_factory=Counter)  # by reason
    first_places: dict[str, str] = field(default_factory=dict)  # of each fault
    earliest: float = math.inf
    latest: float = -math.inf

    @property
    def per_month(self) -> int | None:
        """The usable calls in a month at the log's own rate; None if it spans less than a day."""
        days = (self.latest - self.earliest) / _DAY
        return round(self.usable * _DAYS_IN_A_MONTH / days) if days >= 1 else None

    def describe(self) -> str:
        """Say what share of the traffic a verdict covers, and name the first line of each kind that is left out."""
        failed = self.faults[FAILED]
        answered = self.usable + self.faults.total() - failed
        percent = math.floor(1000 * self.usable / max(1, answered)) / 10
        sentences = [f"The verdict covers {percent:g}% of the log's answered calls: {self.usable:,} of {answered:,}."]
        if failed:
            sentences.append(f"Failed calls are left out: {failed:,}.")
        for reason, count in self.faults.most_common():
            if reason != FAILED:
                others = f" and {count - 1:,} more" if count > 1 else ""
                sentences.append(f"Not replayed: {self.first_places[reason]}{others}, since {reason}.")
        return " ".join(sentences)

    def add(self, call: Call) -> None:
        self.usable += 1
        if call.time:
            self.earliest = min(self.earliest, call.time)
            self.latest = max(self.latest, call.time)


def sample_of(log: Log, size: int, seed: int, model: str | None) -> tuple[list[Line], Census]:
    """Return the places of `size` usable calls to the model, or to any. A larger sample contains a smaller."""
    census = Census()
    highest: list[tuple[int, Line]] = []  # a heap of the lines with the highest random numbers so far
    for line, call in log.calls():
        if isinstance(call, Call):
            census.models[call.model] += 1
        if isinstance(call, Call) and model in (None, call.model):
            census.add(call)
            push = heapq.heappush if len(highest) < size else heapq.heappushpop
            push(highest, (seed_from(seed, "log", log.item_id(line)), line))
        else:
            reason = call if isinstance(call, str) else _OTHER_MODEL
            census.faults[reason] += 1
            census.first_places.setdefault(reason, log.place(line))
    return sorted(line for _, line in highest), census
