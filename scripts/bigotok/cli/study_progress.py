"""The progress of all of a run's generation jobs together, also of those that have not begun."""

import time
from collections import Counter
from pathlib import Path

from bigotok.files.events import JobSize
from bigotok.files.paths import Paths
from bigotok.generation.progress import Counts, read_counts
from bigotok.workflow.logs import modified_at


class StudyProgress:
    """Adds up the progress files that a run's engines write."""

    def __init__(self, paths: Paths, started: float) -> None:
        self._paths = paths
        self._started = started
        self._generation_began: float | None = None
        self._sizes: dict[Path, int] = {}  # in items, by the job's folder
        self._reports: dict[Path, Counts] = {}  # by the file of each engine

    def expect(self, size: JobSize) -> None:
        """Note how many items a job has, in place of any earlier estimate."""
        self._sizes[self._paths.job("", size.model, size.job)] = size.items

    def counts(self) -> Counts | None:
        """The counts over the whole run; None until a job has begun to generate."""
        self._read_reports()
        if not self._reports:
            return None
        reports = self._reports.values()
        if not self._generation_began:
            self._generation_began = time.time() - max(report.seconds for report in reports)
        totals = Counter[Path]()
        for file, report in self._reports.items():
            totals[file.parent] += report.total
        totals |= Counter(self._sizes)  # the larger of the two, since some of a job's engines may not have begun
        return Counts(
            items=sum(report.items for report in reports),
            total=totals.total(),
            calls=sum(report.calls for report in reports),
            tokens=sum(report.tokens for report in reports),
            usd=sum(report.usd for report in reports),
            seconds=time.time() - self._generation_began,
        )

    def _read_reports(self) -> None:
        for file in self._paths.root.glob("jobs/*/*/progress.*.json"):
            is_of_this_run = (modified_at(file) or 0) >= self._started
            if is_of_this_run and (counts := read_counts(file)):
                self._reports[file] = counts
