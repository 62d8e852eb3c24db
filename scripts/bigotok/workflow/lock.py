"""One run of a study at a time.

Snakemake's own lock is a file that outlives `kill -9` and then blocks the rerun. This one is the kernel's,
and ends with its process.
"""

import fcntl
import os
from pathlib import Path

from bigotok.errors import BigotokError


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


def lock_study(results: Path) -> None:
    if try_lock(results / ".lock") is None:
        raise BigotokError(f"another run is writing {results}. Wait for it to end, or stop it.")
