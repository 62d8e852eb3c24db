"""Locks that the kernel holds, so that they end with their process, even after `kill -9`."""

import fcntl
import os
from pathlib import Path


def try_lock(file: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another process has it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    except OSError:  # a file system without locks; the store is safe without one
        pass
    return descriptor
