"""Sharing a machine's cores with other programs."""

import os
import time
from pathlib import Path

_STATISTICS = Path("/proc/stat")
_WATCH_SECONDS = 0.3
_FREE_SHARE = 0.75  # of the cores' time, above which the machine counts as ours
_FEW_SPINS = "1000"  # where the default is 300,000


def spin_less_if_busy() -> None:
    """Make torch's threads sleep soon when they have no work, if other programs are using this process's cores.

    A thread that spins takes up the next kernel sooner. On a busy machine it also holds the core that the thread which
    it waits for needs. OpenMP reads the setting once, so call this before torch is imported.
    """
    is_set = {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & set(os.environ)
    if not is_set and _STATISTICS.exists() and _idle_share() < _FREE_SHARE:
        os.environ["GOMP_SPINCOUNT"] = _FEW_SPINS


def _idle_share() -> float:
    before = _idle_seconds()
    started = time.monotonic()
    time.sleep(_WATCH_SECONDS)
    return (_idle_seconds() - before) / (time.monotonic() - started)


def _idle_seconds() -> float:
    """The mean time for which each of this process's cores has been idle since the machine started."""
    cores = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = map(str.split, _STATISTICS.read_text().splitlines())
    ticks = sum(int(row[4]) for row in rows if row[0] in cores)
    return ticks / os.sysconf("SC_CLK_TCK") / len(cores)
