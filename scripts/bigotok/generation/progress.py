"""A job's progress: a line in its log every few seconds, and a small file from which `bigotok run` shows it."""

import json
import logging
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Self

log = logging.getLogger(__name__)
_WRITE_SECONDS = 0.5
_LOG_EVERY = 30  # writes of the file


@dataclass
class Counts:
    """What a job has done so far."""

    items: int = 0  # finished
    total: int = 0  # items, finished or not
    calls: int = 0
    tokens: int = 0  # of output
    usd: float = 0.0
    seconds: float = 0.0

    def describe_work(self) -> str:
        work = f"{self.calls:,} calls, {self.tokens:,} output tokens"
        decimals = 2 if self.usd >= 0.1 else 4
        return f"{work}, ${self.usd:.{decimals}f}" if self.usd else work

    def describe(self) -> str:
        """The items done, the work that they took, and the time left at their rate."""
        return f"{self.items:,}/{self.total:,} items, {self.describe_work()}, {self._time_left()} left"

    def _time_left(self) -> str:
        if not self.items:
            return "?"
        seconds_per_item = self.seconds / self.items
        return str(timedelta(seconds=round(seconds_per_item * (self.total - self.items))))


def read_counts(file: Path) -> Counts | None:
    """Return the counts in a job's progress file, or None while it is missing or half written."""
    with suppress(OSError, ValueError, LookupError):
        return Counts(**json.loads(file.read_text())["counts"])
    return None


class Progress:
    """A context manager that reports `counts` from a thread."""

    def __init__(self, file: Path | None = None) -> None:
        self.counts = Counts()
        self._file = file
        self._started = time.monotonic()
        self._done = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._report, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._write()

    def _write(self) -> None:
        self.counts.seconds = time.monotonic() - self._started
        if self._file:
            with suppress(OSError):
                self._file.write_text(json.dumps({"version": 1, "counts": asdict(self.counts)}))

    def _report(self) -> None:
        writes = 0
        while not self._done.wait(_WRITE_SECONDS):
            self._write()
            writes += 1
            if writes % _LOG_EVERY == 0:
                log.info("%s (%.0f tokens/s).", self.counts.describe(), self.counts.tokens / self.counts.seconds)
