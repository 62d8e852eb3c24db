"""A job's progress: a line in its log every few seconds, and a small file from which `bigotok run` shows it."""

import json
import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Self

log = logging.getLogger(__name__)
_WRITE_SECONDS, _LOG_EVERY = 0.5, 30  # writes


@dataclass
class Counts:
    items: int = 0
    total: int = 0  # items
    calls: int = 0
    tokens: int = 0  # of output
    usd: float = 0.0
    seconds: float = 0.0

    @property
    def seconds_left(self) -> float | None:
        return self.seconds / self.items * (self.total - self.items) if self.items else None


def describe(jobs: Iterable[Counts]) -> str:
    """One line for jobs that run side by side."""
    jobs = list(jobs)
    items, total, calls, tokens, usd = (
        sum(getattr(job, name) for job in jobs) for name in ("items", "total", "calls", "tokens", "usd")
    )
    known = [left for job in jobs if (left := job.seconds_left) is not None]
    parts = [
        f"{items:,}/{total:,} items",
        f"{calls:,} calls",
        f"{tokens:,} output tokens",
        *[f"${usd:.{2 if usd >= 0.1 else 4}f}"] * bool(usd),
    ]
    return ", ".join([*parts, f"{timedelta(seconds=round(max(known))) if known else '?'} left"])


def read_counts(file: Path) -> Counts | None:
    """None while the file is being written."""
    with suppress(OSError, ValueError, LookupError):
        return Counts(**json.loads(file.read_text())["counts"])
    return None


class Progress:
    """A context manager that reports `counts` from a thread."""

    def __init__(self, file: Path | None = None) -> None:
        self.counts, self._file = Counts(), file
        self._started, self._done = time.monotonic(), threading.Event()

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
            if not (writes := writes + 1) % _LOG_EVERY:
                log.info("%s (%.0f tokens/s).", describe([self.counts]), self.counts.tokens / self.counts.seconds)
