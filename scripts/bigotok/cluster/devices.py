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
    """Return this machine's GPUs, by their index in nvidia-smi."""
    if not shutil.which("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=index,name,memory.total", "--format=csv,noheader,nounits"]
    listing = subprocess.run(query, capture_output=True, text=True).stdout
    gpus = {}
    for line in listing.splitlines():
        columns = line.split(", ")
        if len(columns) == 3 and columns[2].isdecimal():
            index, name, mib = columns
            gpus[index] = Gpu(name=name, gib=int(mib) / 1024)
    return gpus


def visible_devices() -> list[str]:
    """Return the devices in CUDA_VISIBLE_DEVICES, or all if it is unset. A job never uses any beyond them."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return list(_installed())
    return [device for device in map(str.strip, listed.split(",")) if device not in ("", "-1", "NoDevFiles")]


def local_gpu() -> Gpu | None:
    """Return the smallest GPU that a job on this machine could get, or None if it has none."""
    gpus = [_installed()[device] for device in visible_devices() if device in _installed()]
    smallest = min(gpus or _installed().values(), key=lambda gpu: gpu.gib, default=None)
    return smallest and smallest.model_copy(update={"per_node": max(1, len(gpus))})


def lease_devices(count: int) -> list[str]:
    """Wait for `count` devices that no other local job holds. They are held until this process ends.

    Snakemake counts GPUs but assigns none, so two local jobs would both take the first.
    """
    folder = Path(tempfile.gettempdir()) / f"bigotok-devices-{os.getuid()}"
    waited = False
    while True:
        held: dict[str, BaseFileLock] = {}
        for device in visible_devices():
            if len(held) == count:
                break
            lock = try_lock(folder / device.replace("/", "_"))
            if lock is not None:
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
    """Return the job's `count` devices. With `lease`, wait for devices that no other local job holds.

    Too few devices are an error only if they are `needed`. A model with `device: cpu` then gets none.
    """
    visible = visible_devices()
    if len(visible) >= count:
        return lease_devices(count) if lease else visible[:count]
    if needed:
        raise BigotokError(
            f"this job needs {count} GPU(s) and finds {len(visible)}. Run it where there are enough, such as with "
            "--profile slurm, or set `device: cpu` on the model."
        )
    return []
