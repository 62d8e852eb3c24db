"""The wall time and peak memory of a command, with all that it starts."""

import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

BIGOTOK = (sys.executable, "-m", "bigotok")


class Measured(NamedTuple):
    seconds: float
    peak_gb: float  # resident memory, summed over the processes


def measure(command: Sequence[object], folder: Path) -> Measured:
    log, peak, started = folder / "output.log", 0, time.monotonic()
    with log.open("w") as output:
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):  # one of them has just ended
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:\n{log.read_text()[-3000:]}")
    return Measured(time.monotonic() - started, peak / 1e9)
