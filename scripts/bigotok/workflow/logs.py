"""Finding the logs that a run has written, and the failures beside them."""

from contextlib import suppress
from pathlib import Path

from bigotok.files import events
from bigotok.files.paths import Paths


def modified_at(file: Path) -> float | None:
    """Return the time at which the file was last written, or None if it is not there."""
    with suppress(OSError):
        return file.stat().st_mtime
    return None


def logs_since(paths: Paths, moment: float) -> list[Path]:
    """The jobs' logs that were written since `moment`, the latest last."""
    times = {log: modified_at(log) or 0 for log in paths.logs.rglob("*.log")}
    return sorted((log for log in times if times[log] >= moment), key=times.__getitem__)


def failures_since(paths: Paths, moment: float) -> dict[str, Path]:
    """Each distinct failure of a job since `moment`, with the log of one job that had it."""
    failures = {}
    for log in logs_since(paths, moment):
        if failure := events.failure_beside(log):
            failures[failure] = log
    return failures
