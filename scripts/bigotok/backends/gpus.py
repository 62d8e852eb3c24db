"""The GPUs that a study or a site can name."""

import re

from bigotok.errors import unknown
from bigotok.files.frozen import Frozen

_GIB_PER_GB = 0.93  # the least that a driver reports for a GB on the data sheet


class Gpu(Frozen):
    """A type of GPU, with what placement and a scheduler need to know of it."""

    name: str
    gib: float  # as the driver reports it
    speed: float = 0.4  # as a share of an H100's; used only to estimate a job's time
    gres: str | None = None  # the cluster's name for it; None asks for any GPU
    per_node: int = 1  # how many a job can count on getting; it asks for more only if its model needs them

    @property
    def has_bfloat16(self) -> bool:
        return not predates_bfloat16(self.name)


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


# The brand before a name, and the unit after its memory. The g of a10g is a part of the name.
_BRAND_OR_UNIT = re.compile(r"^(nvidia|tesla|geforce)+|gb?$(?<!a10g)")
# A name and its GB of memory, as in `mi300x-192gb`, `MI300X 192 GB` or `mi300x:192`. After a colon it needs no unit.
_NAME_AND_MEMORY = re.compile(r"(?i)(?P<name>.+?)(?:[-_ ](?=\d+ ?g)|:)(?P<gb>[1-9]\d*) ?(?:gb?)?")
_BEFORE_AMPERE = re.compile(r"t4|v100|p100|p40|k80|gtx|rtx20[678]0|titan|quadrortx\d")  # as normalised


def _normalised(name: str) -> str:
    """Reduce a GPU's name to what tells it apart: `NVIDIA A100 80 GB` becomes `a10080`."""
    alphanumeric = re.sub(r"[\W_]", "", name.lower())
    return _BRAND_OR_UNIT.sub("", alphanumeric)


def predates_bfloat16(name: str) -> bool:
    """Whether this is any spelling of a common GPU whose compute capability is below 8.0."""
    return bool(_BEFORE_AMPERE.match(_normalised(name)))


def find_gpu(name: str) -> Gpu | None:
    """Find a known GPU by any spelling, such as `NVIDIA A100 80 GB`, or any other by its memory: `mi300x-192gb`.

    A plain `a100` is the smaller one.
    """
    spellings = {"a100": "a100-40gb", "h10080": "h100"}
    spellings |= {_normalised(listed_name): listed_name for listed_name in _KNOWN}
    if listed_name := spellings.get(_normalised(name)):
        gib, speed = _KNOWN[listed_name]
        gres = _USUAL_GRES.get(listed_name, listed_name.replace("-", "_"))
        return Gpu(name=listed_name, gib=gib, speed=speed, gres=gres)
    if match := _NAME_AND_MEMORY.fullmatch(name.strip()):
        full_name = f"{match['name']}-{match['gb']}gb".lower()
        return Gpu(name=full_name, gib=int(match["gb"]) * _GIB_PER_GB, gres=match["name"])
    return None


def gpu_named(name: str) -> Gpu:
    """Return the GPU that `find_gpu` finds. Raises ValueError, with the cure, for a name that it does not know."""
    if gpu := find_gpu(name):
        return gpu
    raise ValueError(f"{unknown('GPU', name, _KNOWN)} For any other, add its memory: {name}-48gb")
