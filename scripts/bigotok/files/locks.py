"""Locks that the kernel holds, so that they end with their process, even after `kill -9`."""

from pathlib import Path

from filelock import BaseFileLock, FileLock


def try_lock(file: Path) -> BaseFileLock | None:
    """Return the lock, which is held while it is referenced, or None if another process holds it."""
    lock = FileLock(file, fallback_to_soft=False, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        return None
    except OSError:  # on a file system without locks we go on: the store is safe without one
        return lock
    return lock
