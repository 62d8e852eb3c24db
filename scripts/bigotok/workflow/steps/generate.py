"""Filling the store."""

from pathlib import Path

from bigotok.cluster.requests import Work
from bigotok.files import stamped
from bigotok.generation.workers import run_engine, run_shard


def generate(lease: bool, shard: int, order_file: Path, work_file: Path, output: Path) -> None:
    run_shard(order_file, work_file, shard, output, lease=lease)


def engine(order_file: Path, work_file: Path, part: int, parts: int, output: Path) -> None:
    """One of the processes of a data-parallel `generate`."""
    work = stamped.read(work_file, Work)
    alone = work.placement.model_copy(update={"parallel": "data"})
    stamped.write(output, run_engine(order_file, work.model_copy(update={"placement": alone}), part, parts))
