"""Finding the logs that a run has written, and the failures beside them."""

from contextlib import suppress
from pathlib import Path

from bigotok.files import events
from bigotok.files.paths import Paths


def modified(file: Path) -> float | None:
    with suppress(OSError):
        return file.stat().st_mtime
    return None


def logs_since(paths: Paths, moment: float) -> list[Path]:
    """The jobs' logs that were written since `moment`, the latest last."""
    times = {log: modified(log) or 0 for log in paths.logs.rglob("*.log")}
    return sorted((log for log in times if times[log] >= moment), key=times.__getitem__)


def failures_since(paths: Paths, moment: float) -> dict[str, Path]:
    """Each distinct failure of a job since `moment`, with the log of one job that had it."""
    return {failure: log for log in logs_since(paths, moment) if (failure := events.failure_beside(log))}
