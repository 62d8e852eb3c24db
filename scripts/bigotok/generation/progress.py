"""A line of progress every few seconds, fit for a terminal and for a log file."""

import logging
import threading
import time
from datetime import timedelta
from typing import Self

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, total: int, interval: float = 15.0) -> None:
        self.total, self._interval = total, interval
        self.items = self.calls = self.tokens = 0
        self.seconds = 0.0
        self._started = time.monotonic()
        self._done = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._report, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self.seconds = time.monotonic() - self._started

    def line(self, seconds: float) -> str:
        left = timedelta(seconds=round(seconds / self.items * (self.total - self.items))) if self.items else "?"
        return f"{self.items}/{self.total} items, {self.tokens / seconds:.0f} output tokens/s, {left} left"

    def _report(self) -> None:
        while not self._done.wait(self._interval):
            log.info(self.line(time.monotonic() - self._started))
