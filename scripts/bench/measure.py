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
SIX_STRATEGIES = ["vanilla_io", "zeroshot_cot", "vanilla_fewshot", "fewshot_cot", "cot_sc5", "cot_sc10"]
_LOOK_EVERY = 0.5  # seconds; listing processes takes time from those that are measured


class Measured(NamedTuple):
    seconds: float
    peak_gb: float  # resident memory, summed over the processes
    until_marker: float | None  # seconds until the command's output first held the marker


def measure(command: Sequence[object], folder: Path, marker: str | None = None) -> Measured:
    """Run the command in `folder`, and measure it. If it fails, exit with the end of its output."""
    log = folder / "output.log"
    peak_bytes = 0
    until_marker = None
    started = time.monotonic()
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        while process.returncode is None:
            with suppress(psutil.Error):  # one of them has just ended
                root = psutil.Process(process.pid)
                family = [root, *root.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
            if marker and until_marker is None and marker.encode() in log.read_bytes():
                until_marker = time.monotonic() - started
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LOOK_EVERY)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:\n{log.read_text()[-3000:]}")
    return Measured(time.monotonic() - started, peak_bytes / 1e9, until_marker)
