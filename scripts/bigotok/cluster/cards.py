"""The GPUs that a study can name."""

import re
from typing import Literal

from bigotok.frozen import Frozen

GpuType = Literal["a100-40gb", "a100-80gb", "h100"]


class Card(Frozen):
    name: str
    gib: float  # as the driver reports it
    speed: float = 0.4  # of an H100's; for time requests only
    gres: str | None = None  # SLURM's name for it; None asks for any GPU


CARDS = {
    card.name: card
    for card in (
        Card(name="a100-40gb", gib=39.5, gres="a100"),
        Card(name="a100-80gb", gib=79.2, speed=0.5, gres="a100_80gb"),
        Card(name="h100", gib=79.1, speed=1.0, gres="h100"),
    )
}


def spelled(name: object) -> object:
    """`A100 80 GB` and `a100_80` are a100-80gb. A plain `a100` is the smaller one."""
    letters = re.sub(r"[\W_]|gb?$", "", str(name).lower())
    return {"a100": "a100-40gb", "a10040": "a100-40gb", "a10080": "a100-80gb", "h100": "h100"}.get(letters, name)
