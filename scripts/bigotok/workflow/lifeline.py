"""Ending a run's local processes when the one that started them is gone, however it went.

The first process holds a lock, which the kernel frees at its end. The others wait for that lock in a thread.
"""

import fcntl
import os
import signal
import tempfile
import threading
from contextlib import suppress
from functools import cache
from typing import IO

_VARIABLE = "BIGOTOK_LIFELINE"


@cache  # which also keeps the file open
def hold() -> IO[bytes]:
    """Take the lock, so that the processes which this one starts will end when it does."""
    file = tempfile.NamedTemporaryFile(prefix="bigotok-run-")  # noqa: SIM115
    with suppress(OSError):  # a file system without locks
        fcntl.flock(file, fcntl.LOCK_EX)
        os.environ[_VARIABLE] = file.name
    return file


def follow(ending: signal.Signals = signal.SIGTERM) -> None:
    """Send this process the signal once the lock's holder has ended, if there is a holder."""

    def wait(name: str) -> None:
        with suppress(FileNotFoundError), open(name, "rb") as file:  # noqa: PTH123
            fcntl.flock(file, fcntl.LOCK_SH)
        signal.pthread_kill(threading.main_thread().ident or 0, ending)

    if name := os.environ.get(_VARIABLE):
        threading.Thread(target=wait, args=(name,), daemon=True).start()


@cache
def follow_and_hold() -> None:
    """Make Snakemake end with the command that started it, if one did, and make its local jobs end with Snakemake.

    It is killed, since on SIGTERM it would wait for its jobs. Those on a cluster go on, and a rerun waits for them.
    """
    follow(signal.SIGKILL)
    hold()


def let_go() -> None:
    """Stop following the holder. A submitted job does so, since it must outlive a dropped connection."""
    os.environ.pop(_VARIABLE, None)
