"""What each step is told, as JSON on its command line."""

from typing import Any

from bigotok.backends.gpus import Gpu
from bigotok.backends.model import Decoding, Model
from bigotok.files.frozen import Frozen
from bigotok.generation.request_factory import CellSpec


class ModelSpec(Frozen):
    decoding: Decoding
    kept: str | None  # the file in which its revision is kept


class BenchmarkSpec(Frozen):
    task: str
    settings: dict[str, Any]
    seed: int
    exemplars: int


class OrderSpec(Frozen):
    store: str
    model: Model
    cells: list[CellSpec]
    gpus: list[Gpu]  # that placement may try
    allocated: int | None  # the number of GPUs, if a profile fixes it
    probe: str | None  # the file that describes the job's interpreter
    scheduler: str  # local, slurm or kubernetes
    has_torch: bool = True  # where a local job will run


class CollectSpec(Frozen):
    store: str
    cell: CellSpec
