"""Checking that the device a model asks for is there."""

import torch

from bigotok.errors import BigotokError


def require_device(name: str, count: int = 1) -> None:
    """A GPU job that finds no GPU fails: on the CPU it would burn its allocation unnoticed."""
    try:
        device = torch.device(name)
        found = count if device.type == "cpu" else torch.get_device_module(device).device_count()
    except RuntimeError as error:
        raise BigotokError(f"torch has no device '{name}'. Set `device` to cpu, cuda or mps.") from error
    if found < count + (device.index or 0):
        raise BigotokError(
            f"this job needs {count} '{name}' device(s) and torch sees {found}. Run it where there is a GPU, "
            "or set `device: cpu` on the model."
        )
