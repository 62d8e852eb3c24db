"""Sharing a machine's cores with other programs."""

import os
import time
from pathlib import Path

_STATISTICS = Path("/proc/stat")
_WATCH_SECONDS = 0.3
_IDLE_COLUMN = 4  # in a core's line of /proc/stat, which reads: name, user, nice, system, idle, ...
_FREE_SHARE = 0.75  # if the cores are idle for this share of the time, nothing else is taken to be using them
_FEW_SPINS = "1000"  # OpenMP's default is 300,000


def spin_less_if_busy() -> None:
    """Make torch's threads sleep soon when they have no work, if other programs are using this process's cores.

    On an idle machine, a thread that spins starts its next kernel sooner. On a busy one, it takes the core from the
    very thread that it is waiting for. OpenMP reads the setting once, so call this before torch is imported.
    """
    if "OMP_WAIT_POLICY" in os.environ or "GOMP_SPINCOUNT" in os.environ:
        return
    if _STATISTICS.exists() and _idle_share() < _FREE_SHARE:
        os.environ["GOMP_SPINCOUNT"] = _FEW_SPINS


def _idle_share() -> float:
    """Watch this process's cores for a moment, and return the share of that time for which they were idle."""
    before = _idle_seconds()
    started = time.monotonic()
    time.sleep(_WATCH_SECONDS)
    return (_idle_seconds() - before) / (time.monotonic() - started)


def _idle_seconds() -> float:
    """The mean time for which each of this process's cores has been idle since the machine started."""
    cores = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = map(str.split, _STATISTICS.read_text().splitlines())
    ticks = sum(int(row[_IDLE_COLUMN]) for row in rows if row[0] in cores)
    return ticks / os.sysconf("SC_CLK_TCK") / len(cores)
