"""The record of the last run into a results folder: its study, its options, and which job had each cell."""

from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.paths import Paths
from bigotok.files.source_code import package_digest
from bigotok.study.reader import read_study
from bigotok.study.study import Study
from bigotok.workflow.options import Options


class LastRun(Frozen):
    """What `bigotok status` and a rerun need to know of the run before them."""

    study: Path
    cells: dict[str, str]  # the job that last had each cell
    scheduler: str | None = None
    overrides: dict[str, str] = {}  # the study's keys that --config gave  # noqa: RUF012
    options: Options = Options()
    code: str | None = None  # the version of the code that its results are stamped with
    package: str | None = None  # the hash of the package, which differs from `code` after --touch

    def read_study(self, file: Path | None = None) -> Study:
        """The study as its file has it now, with this run's `--config`."""
        return read_study(file or self.study, self.overrides)


def read_last_run(paths: Paths) -> LastRun | None:
    return stamped.read(paths.job_index, LastRun) if paths.job_index.exists() else None


def code_version(paths: Paths) -> str:
    """The hash of the package, or that of the earlier code whose results --touch has accepted for it."""
    run = read_last_run(paths)
    return run.code if run and run.code and run.package == package_digest() else package_digest()


def accept_earlier_code(paths: Paths) -> None:
    """Record that the results which the last run's code made are as good as the present code's."""
    if run := read_last_run(paths):
        stamped.write(paths.job_index, run.model_copy(update={"package": package_digest()}))


def last_run_folder(*folders: Paths) -> Paths | None:
    """Return the one of these folders in which a run began last. A folder's name may be a glob pattern."""
    indexes = [index for paths in folders for index in Path().glob(str(paths.job_index))]
    newest = max(indexes, key=lambda index: index.stat().st_mtime_ns, default=None)
    return Paths(newest.parent.parent) if newest else None


def latest_run() -> LastRun | None:
    """The last run in this working folder, be it an ordinary one, a race or a pilot."""
    any_study = Paths.of("*")
    paths = last_run_folder(any_study, any_study.race, any_study.pilot)
    return read_last_run(paths) if paths else None


def named_or_last_study(file: Path | None) -> Study:
    """The study in this file, or else the one that ran last here, with the `--config` that it ran with."""
    if file:
        return read_study(file)
    run = latest_run()
    if not run:
        raise BigotokError("no study has run in this folder. Name the one that you mean.")
    return run.read_study()
