"""The store's locks. A job marks the location that it uses, and only one process at a time calls an endpoint's model.

An object store cannot be locked, nor can some file systems. Their locks are on this machine, and hold only there.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bigotok.files.events import NOTICE
from bigotok.files.locks import try_lock
from bigotok.store.location import StoreLocation, folder_name, is_uri, make_stand_in, new_stem

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.2


@contextmanager
def in_use(location: StoreLocation) -> Iterator[None]:
    """Mark the location as one that a live job reads and writes. Any number of jobs can at once."""
    file = _locks_folder(location.store) / f"{location.name}.{new_stem()}.job"
    lock = try_lock(file)
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        if lock:
            lock.release()


def is_in_use(location: StoreLocation) -> bool:
    """Whether a live job has marked the location with `in_use`."""
    marks = _locks_folder(location.store).glob(f"{location.name}.*.job")
    return any(try_lock(file) is None for file in marks)


@contextmanager
def sole_caller(store: str, model_id: str, address: str) -> Iterator[None]:
    """Wait until no other process calls this model at this address for the store, and keep the others waiting."""
    name = folder_name({"id": model_id, "address": address})
    file = _locks_folder(store) / f"{name}.lock"
    lock = try_lock(file)
    if lock is not None and not lock.is_locked:
        log.warning(
            "%s cannot be locked. Run jobs on %s from one machine only, or each will spend its cap.", file, model_id
        )
        file = make_stand_in(store) / "locks" / file.name
        lock = try_lock(file)
    if lock is None:
        log.info(
            "Waiting: another job is calling %s at %s for the store %s. Jobs take turns, so that no call is paid "
            "twice and `max_spend` holds.",
            model_id,
            address,
            store,
            extra=NOTICE,
        )
    while lock is None:
        time.sleep(_POLL_SECONDS)
        lock = try_lock(file)
    try:
        yield
    finally:
        lock.release()


def _locks_folder(store: str) -> Path:
    root = make_stand_in(store) if is_uri(store) else Path(store)
    return root / "locks"
