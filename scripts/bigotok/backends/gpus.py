"""The GPUs that a study or a site can name."""

import re

from bigotok.errors import unknown
from bigotok.files.frozen import Frozen

_GIB_PER_GB = 0.93  # the least that a driver reports for a GB on the data sheet


class Gpu(Frozen):
    name: str
    gib: float  # as the driver reports it
    speed: float = 0.4  # of an H100's; for time requests only
    gres: str | None = None  # the cluster's name for it; None asks for any GPU


# Name: (GiB, speed). Speed is roughly in proportion to memory bandwidth.
_KNOWN = {
    "t4": (15.0, 0.08), "l4": (22.4, 0.1), "a10": (22.4, 0.18), "a10g": (22.4, 0.18), "a30": (24.0, 0.25),
    "a40": (44.9, 0.2), "l40": (44.9, 0.25), "l40s": (44.9, 0.3), "a5000": (23.9, 0.2), "a6000": (47.9, 0.23),
    "rtx3090": (24.0, 0.25), "rtx4090": (23.9, 0.3), "rtx5090": (31.8, 0.5), "rtx6000ada": (47.9, 0.3),
    "rtxpro6000": (95.5, 0.5), "a100-40gb": (39.5, 0.4), "a100-80gb": (79.2, 0.5), "h100": (79.1, 1.0),
    "h100-nvl": (93.5, 1.0), "gh200": (95.5, 1.1), "h200": (140.4, 1.3), "b200": (179.0, 2.0),
}  # fmt: skip
_USUAL_GRES = {"a100-40gb": "a100"}
ANY_GPU = Gpu(name="GPU", gib=39.5)  # what is assumed of a GPU of unknown type


def _letters(name: str) -> str:
    return re.sub(r"^(nvidia|tesla|geforce)+|gb?$(?<!a10g)", "", re.sub(r"[\W_]", "", name.lower()))


def find_gpu(name: str) -> Gpu | None:
    """A known GPU by any spelling, such as `NVIDIA A100 80 GB`; or any other by its memory, as in `mi300x-192gb`.

    A plain `a100` is the smaller one.
    """
    spellings = {"a100": "a100-40gb", "h10080": "h100"} | {_letters(known): known for known in _KNOWN}
    if known := spellings.get(_letters(name)):
        gib, speed = _KNOWN[known]
        return Gpu(name=known, gib=gib, speed=speed, gres=_USUAL_GRES.get(known, known.replace("-", "_")))
    if stated := re.fullmatch(r"(?i)(.+?)(?:[-_ ](?=\d+ ?g)|:)([1-9]\d*) ?(?:gb?)?", name.strip()):
        return Gpu(name=f"{stated[1]}-{stated[2]}gb".lower(), gib=int(stated[2]) * _GIB_PER_GB, gres=stated[1])
    return None


def gpu_named(name: str) -> Gpu:
    """As `find_gpu`, but raises ValueError, with the cure, for a name that it does not know."""
    if gpu := find_gpu(name):
        return gpu
    raise ValueError(f"{unknown('GPU', name, _KNOWN)} For any other, add its memory: {name}-48gb")
