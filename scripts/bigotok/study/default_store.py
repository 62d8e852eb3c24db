"""Where a study that names no store keeps its completions."""

from pathlib import Path

from bigotok.files.paths import WORKFLOW


def default_store(study: Path) -> Path:
    """Return the folder `store` beside the study's file.

    It is the working folder's `store` for a study that is shipped with bigotok, or that has no file.
    """
    folder = study.absolute().parent.resolve()
    is_shipped = folder == (WORKFLOW / "config").resolve()
    if is_shipped or not study.is_file():
        folder = Path.cwd()
    return (folder / "store").resolve()
