"""Which of a machine's GPUs a job, and each of its engines, may use."""

import logging
import os
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from filelock import BaseFileLock

from bigotok.backends.gpus import Gpu
from bigotok.errors import BigotokError
from bigotok.files.locks import try_lock

log = logging.getLogger(__name__)
_POLL_SECONDS = 2.0
_LEASES: list[BaseFileLock] = []  # kept until the process ends


@cache
def _installed() -> dict[str, Gpu]:
    """This machine's GPUs, by their index in nvidia-smi."""
    if not shutil.which("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=index,name,memory.total", "--format=csv,noheader,nounits"]
    rows = [line.split(", ") for line in subprocess.run(query, capture_output=True, text=True).stdout.splitlines()]
    return {row[0]: Gpu(name=row[1], gib=int(row[2]) / 1024) for row in rows if len(row) == 3 and row[2].isdecimal()}


def visible_devices() -> list[str]:
    """The devices in CUDA_VISIBLE_DEVICES, or all if it is unset. A job never uses any beyond them."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return list(_installed())
    return [device for device in map(str.strip, listed.split(",")) if device not in ("", "-1", "NoDevFiles")]


def local_gpu() -> Gpu | None:
    """The smallest GPU that a job on this machine could get."""
    gpus = [_installed()[device] for device in visible_devices() if device in _installed()]
    return min(gpus or _installed().values(), key=lambda gpu: gpu.gib, default=None)


def lease_devices(count: int) -> list[str]:
    """Wait for `count` devices that no other local job holds. They are held until this process ends.

    Snakemake counts GPUs but assigns none, so two local jobs would both take the first.
    """
    folder = Path(tempfile.gettempdir()) / f"bigotok-devices-{os.getuid()}"
    waited = False
    while True:
        held: dict[str, BaseFileLock] = {}
        for device in visible_devices():
            if len(held) < count and (lock := try_lock(folder / device.replace("/", "_"))) is not None:
                held[device] = lock
        if len(held) == count:
            _LEASES.extend(held.values())
            return list(held)
        for lock in held.values():  # two jobs that each kept one GPU would wait for ever
            lock.release()
        if not waited:
            log.info("Waiting for %d free GPU(s).", count)
        waited = True
        time.sleep(_POLL_SECONDS)


def job_devices(count: int, *, lease: bool, needed: bool) -> list[str]:
    """The job's `count` devices. If they are not `needed`, as for `device: cpu`, there may be none."""
    visible = visible_devices()
    if len(visible) >= count:
        return lease_devices(count) if lease else visible[:count]
    if needed:
        raise BigotokError(
            f"this job needs {count} GPU(s) and finds {len(visible)}. Run it where there are enough, such as with "
            "--profile slurm, or set `device: cpu` on the model."
        )
    return []
