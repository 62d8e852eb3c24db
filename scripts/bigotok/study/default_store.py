"""Where a study that names no store keeps its completions."""

import logging
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bigotok.errors import BigotokError
from bigotok.files.events import NOTICE
from bigotok.files.paths import WORKFLOW

log = logging.getLogger(__name__)


def default_store(study: Path) -> Path:
    """`store` beside the study's file. It is the working folder's for a shipped study, or if only that one exists."""
    here = Path("store").resolve()
    beside = _beside(study)
    return here if beside is None or ((here / "completions").is_dir() and not beside.exists()) else beside.resolve()


def adopt_working_store(study: Path, name: str, model_ids: Iterable[str]) -> None:
    """Make what the working folder's store holds for a study reachable from beside its file."""
    here = Path("store").resolve()
    beside = _beside(study)
    if beside is None or not (here / "completions").is_dir() or beside.resolve() == here:
        return
    if not beside.exists():
        with suppress(OSError):  # the study's folder may be read-only
            beside.symlink_to(here, target_is_directory=True)
            log.info(
                "%s now links to %s, so that the study finds its store from any folder.", beside, here, extra=NOTICE
            )
        return
    from bigotok.store.upkeep import merge  # slow to import, and seldom needed

    copied, damaged = merge(here, beside, set(model_ids))
    if damaged:
        raise BigotokError(
            f"the store file {damaged[0]} is damaged, and cannot be copied. Restore it, or move it away."
        )
    if copied:
        log.info("Copied %d completions from %s to the study's own store, %s.", copied, here, beside, extra=NOTICE)
    if (here / "studies" / name).is_dir() and not (beside / "studies" / name).exists():
        shutil.copytree(here / "studies" / name, beside / "studies" / name)


def _beside(study: Path) -> Path | None:
    folder = study.absolute().parent.resolve()
    return None if folder == (WORKFLOW / "config").resolve() or not study.is_file() else folder / "store"
