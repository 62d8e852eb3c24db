"""The record of a study's last run: its file, and which job had each cell."""

from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.paths import Paths


class JobIndex(Frozen):
    study: Path
    cells: dict[str, str]  # the job that last had each cell
    scheduler: str | None = None  # of the last run
    overrides: dict[str, str] = {}  # its --config  # noqa: RUF012


def latest_study() -> Path:
    """The file of the study that ran last in this folder."""
    indexes = list(Path().glob(str(Paths.of("*").job_index)))
    if not indexes:
        raise BigotokError("no study has run in this folder. Name the one that you mean.")
    return stamped.read(max(indexes, key=lambda index: index.stat().st_mtime), JobIndex).study


def read_job_index(paths: Paths) -> JobIndex | None:
    return stamped.read(paths.job_index, JobIndex) if paths.job_index.exists() else None
