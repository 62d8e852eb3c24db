"""Checking that the device a model asks for is there."""

import shutil
import subprocess

import torch

from bigotok.backends.diagnosis import driver_problem
from bigotok.errors import BigotokError


def require_device(name: str, count: int = 1) -> None:
    """Raise an error unless torch can use `count` such devices. A GPU job never falls back to the CPU."""
    try:
        device = torch.device(name)
        device_count = count if device.type == "cpu" else torch.get_device_module(device).device_count()
    except RuntimeError as error:
        raise BigotokError(f"torch has no device '{name}'. Set `device` to cpu, cuda or mps.") from error
    # Counting devices succeeds with a driver that is too old to use them.
    if device.type == "cuda" and device_count and not torch.cuda.is_available():
        problem = driver_problem(_driver_version(), torch.version.cuda)
        raise BigotokError(problem or "torch sees a GPU and cannot use it. Check `nvidia-smi` on this machine.")
    if device_count < count + (device.index or 0):
        raise BigotokError(
            f"this job needs {count} '{name}' device(s) and torch sees {device_count}. Run it where there is a GPU, "
            "or set `device: cpu` on the model."
        )


def _driver_version() -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=driver_version,name", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True)
    return None if listing.returncode else listing.stdout.partition(",")[0]
