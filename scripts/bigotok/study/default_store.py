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
    """Return the folder `store` beside the study's file.

    It is the working folder's `store` for a study that is shipped with bigotok, or if only that one exists.
    """
    working_store = Path("store").resolve()
    study_store = _store_beside(study)
    if study_store is None:
        return working_store
    if (working_store / "completions").is_dir() and not study_store.exists():
        return working_store
    return study_store.resolve()


def adopt_working_store(study: Path, name: str, model_ids: Iterable[str]) -> None:
    """Make what the working folder's store holds for a study reachable from beside its file."""
    working_store = Path("store").resolve()
    study_store = _store_beside(study)
    if study_store is None or not (working_store / "completions").is_dir() or study_store.resolve() == working_store:
        return
    if not study_store.exists():
        with suppress(OSError):  # the study's folder may be read-only
            study_store.symlink_to(working_store, target_is_directory=True)
            log.info(
                "%s now links to %s, so that the study finds its store from any folder.",
                study_store,
                working_store,
                extra=NOTICE,
            )
        return
    _copy_store(working_store, study_store, name, model_ids)


def _copy_store(working_store: Path, study_store: Path, name: str, model_ids: Iterable[str]) -> None:
    """Copy these models' completions, and the epochs and revisions of the study of this name."""
    from bigotok.store.upkeep import merge  # slow to import, and seldom needed

    copied, damaged = merge(working_store, study_store, set(model_ids))
    if damaged:
        raise BigotokError(
            f"the store file {damaged[0]} is damaged, and cannot be copied. Restore it, or move it away."
        )
    if copied:
        log.info(
            "Copied %d completions from %s to the study's own store, %s.",
            copied,
            working_store,
            study_store,
            extra=NOTICE,
        )
    if (working_store / "studies" / name).is_dir() and not (study_store / "studies" / name).exists():
        shutil.copytree(working_store / "studies" / name, study_store / "studies" / name)


def _store_beside(study: Path) -> Path | None:
    """The store beside the study's file. None for a shipped study, and for one that has no file."""
    folder = study.absolute().parent.resolve()
    is_shipped = folder == (WORKFLOW / "config").resolve()
    return None if is_shipped or not study.is_file() else folder / "store"
